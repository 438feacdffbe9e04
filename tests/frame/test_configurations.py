# SPDX-License-Identifier: GPL-2.0
"""The x86 series in kernels that the test machine does not boot. tests/distribution has KVM."""

import re

import pytest
from harness import nm
from ptbuild import cache, steps
from ptbuild.kernel import Kernel
from ptbuild.tree import Tree

pytestmark = pytest.mark.full

# Each option, and a symbol that only it brings.
PT, BTS, RECORDER, TEST_BOOT = ("INTEL_TRACE_PT_PMU", "INTEL_TRACE_BTS_PMU", "EARLY_PT",
                                "PTLOG_TEST_BOOT")
MARKS = {PT: "intel_pt_suspend", BTS: "bts_session_freeze", RECORDER: "early_pt_start",
         TEST_BOOT: "ptlog_test_triple_fault"}


def on(options):
    return "".join(f"CONFIG_{name}=y\n" for name in options.split())


def vmlinux_of(kernel):
    with cache.locked(kernel.tree.name):
        kernel.prepare()
        assert "warning" not in kernel.make("Building", "vmlinux").lower()
    return kernel.tree.directory / "vmlinux"


def link(base, *ours):
    """Returns a vmlinux that has these of our options and no other."""
    kernel = Kernel()
    kernel.tree = Tree("linux-x86-configs")
    kernel.fragment = base + "".join(f"CONFIG_{name}={'y' if name in ours else 'n'}\n"
                                     for name in MARKS)
    vmlinux = vmlinux_of(kernel)
    symbols = nm.addresses(vmlinux)
    assert {name for name, mark in MARKS.items() if mark in symbols} == set(ours)
    return vmlinux


def code(vmlinux):
    """Each section that can run, before the last link fills in the addresses."""
    whole = vmlinux.with_suffix(".o")
    image, table = whole.read_bytes(), steps.output(["readelf", "--sections", "--wide", whole])
    return {name: image[int(offset, 16):][:int(size, 16)] for name, offset, size
            in re.findall(r"(\S+) +PROGBITS +\w+ (\w+) (\w+) \w+ +\w*X", table)}


def test_with_our_options_off_the_code_is_stock_but_for_a_line_number():
    kernel = Kernel("stock")
    ours, stock = code(link(kernel.fragment)), code(vmlinux_of(kernel))
    assert len(stock[".text"]) > 4 << 20
    assert {name: len(ours[name]) for name in ours} == {name: len(stock[name]) for name in stock}
    changed = [(name, hex(offset)) for name in stock
               for offset, (old, new) in enumerate(zip(stock[name], ours[name])) if old != new]
    assert len(changed) == 1, changed[:20]
    # Our hook there lies above a call that passes __LINE__.
    assert "do_kernel_cp_fault" in steps.output(
        ["addr2line", "-fie", kernel.tree.directory / "vmlinux.o", "-j", *changed[0]])


@pytest.mark.parametrize("ours", [(PT,), (PT, RECORDER)], ids="+".join)
def test_the_kernel_links_with_some_options_off(ours):
    """scripts/series --build passes through the two drivers without the recorder."""
    link(Kernel("stock").fragment, *ours)


def test_the_recorder_links_with_no_more_than_it_depends_on():
    """No second CPU, modules, kexec or BUG()."""
    link(on("64BIT PERF_EVENTS KALLSYMS PRINTK PROC_FS PROC_KCORE SYSFS"), PT, RECORDER)


def test_the_drivers_link_on_i386():
    """The kernel has no helper for a division of 64 bits there, so one would not link."""
    vmlinux = link(on("PERF_EVENTS SMP SUSPEND HOTPLUG_CPU CRASH_DUMP KEXEC HIGHMEM4G MODULES BUG "
                      "X86_MCE"), PT, BTS)
    assert "Intel 80386" in steps.output(["readelf", "--file-header", vmlinux])
