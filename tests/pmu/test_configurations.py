# SPDX-License-Identifier: GPL-2.0
"""The drivers in kernels that the test machine does not boot: i386, with KVM, and switched off."""

import os
import subprocess

import pytest

from harness import vm
from ptbuild import series

pytestmark = pytest.mark.full
BASE = ["PERF_EVENTS", "SMP", "SUSPEND", "HOTPLUG_CPU", "CRASH_DUMP", "KEXEC", "HIGH_RES_TIMERS"]
OURS = ["INTEL_TRACE_PT_PMU", "INTEL_TRACE_BTS_PMU"]
TRACE = "arch/x86/events/intel/trace/"
CALLERS = ["arch/x86/events/core.o", "arch/x86/kernel/smpboot.o", "arch/x86/kernel/reboot.o",
           "arch/x86/power/cpu.o"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Links to the upstream files, but for those of the series."""
    upstream, tree = vm.build("path", "linux"), tmp_path_factory.mktemp("source") / "linux"
    subprocess.run(["cp", "-as", upstream, tree], check=True)
    files = series.overlay("x86", upstream)
    for name in files:
        (tree / name).unlink(missing_ok=True)
    series.write_files(tree, files)
    return tree


def build(source, out, options, targets):
    """Compiles the targets, which must give no warning. Returns the options in force."""
    def make(*words):
        done = subprocess.run(["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "-C", source,
                               f"O={out}", "ARCH=x86", *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    make("tinyconfig")
    with (out / ".config").open("a") as config:
        config.writelines(f"CONFIG_{name}=y\n" for name in BASE + options)
    make("olddefconfig")
    assert "warning" not in make(*targets)
    return {line[7:-2] for line in (out / ".config").read_text().splitlines()
            if line.endswith("=y")}


def hooks(objects, which):
    listing = subprocess.run(["nm", which, *objects], capture_output=True, text=True, check=True)
    return {word for word in listing.stdout.split() if word.startswith("intel_pt_")}


def test_d7_the_drivers_build_on_i386(source, tmp_path):
    options = build(source, tmp_path, OURS, [TRACE, *CALLERS])
    assert {"X86_32", *OURS} <= options
    objects = list((tmp_path / TRACE).glob("*.o"))
    # The kernel has no helper for a division of 64 bits there.
    assert "di3" not in subprocess.check_output(["nm", "-u", *objects], text=True)
    wanted = hooks([tmp_path / name for name in CALLERS], "--undefined-only")
    assert len(wanted) == 5 and wanted <= hooks(objects, "--defined-only")


def test_kvm_finds_its_hooks(source, tmp_path):
    kvm = ["arch/x86/kvm/vmx/vmx.o", "arch/x86/kvm/x86.o"]
    wanted = [*OURS, "64BIT", "VIRTUALIZATION", "KVM", "KVM_INTEL"]
    assert set(wanted) <= build(source, tmp_path, wanted, [TRACE, *kvm])
    used = hooks([tmp_path / name for name in kvm], "--undefined-only")
    assert len(used) == 3 and used <= hooks((tmp_path / TRACE).glob("*.o"), "--defined-only")


def test_with_the_options_off_the_drivers_are_stock(source, tmp_path):
    stock = ["arch/x86/events/intel/pt.o", "arch/x86/events/intel/bts.o"]
    assert not set(OURS) & build(source, tmp_path, [], [*stock, *CALLERS])
    assert not (tmp_path / TRACE).exists()
    assert hooks([tmp_path / name for name in CALLERS], "--undefined-only") == set()
