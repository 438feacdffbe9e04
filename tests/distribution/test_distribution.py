# SPDX-License-Identifier: GPL-2.0
"""Debian's own configuration, through make kernel-deb, and a crash with all that it can patch."""

import lzma
import re
import shutil
from pathlib import Path

import pytest
from harness import nm, story, tool, vm
from harness.record import Cause, Record
from ptbuild import kernel_package, steps
from ptbuild.kernel import MODULES

pytestmark = pytest.mark.full

HERE = Path(__file__).parent
DEBIAN = Path("/usr/src/linux-config-6.12/config.amd64_none_amd64.xz")
# Its thousands of other modules would take hours.
KEPT = "NET_9P NET_9P_VIRTIO 9P_FS NETFS_SUPPORT KVM KVM_INTEL".split()


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The image, its debug information and its headers."""
    config = tmp_path_factory.mktemp("config") / "config"
    config.write_text(re.sub(
        r"^CONFIG_(\w+)=m$", lambda m: m[0] if m[1] in KEPT else f"# CONFIG_{m[1]} is not set",
        lzma.decompress(DEBIAN.read_bytes()).decode(), flags=re.MULTILINE))
    made = steps.output(["make", "kernel-deb", f"CONFIG={config}"], vm.CHECKOUT).splitlines()
    return {kind: next(Path(line) for line in made if re.search(pattern, line))
            for kind, pattern in (("image", "/linux-image-.*-ptlog_"), ("debug", "-ptlog-dbg_"),
                                  ("headers", "/linux-headers-"))}


@pytest.fixture(scope="module")
def root(packages, tmp_path_factory):
    directory = tmp_path_factory.mktemp("root")
    for package in packages.values():
        steps.output(["dpkg-deb", "-x", package, directory])
    return directory


def make_modules(root, directory):
    """With the headers' package, as a user would."""
    shutil.copytree(vm.CHECKOUT / MODULES, directory)
    shutil.copy(HERE / "ptlog_patch.c", directory)
    with (directory / "Makefile").open("a") as makefile:
        makefile.write("obj-m += ptlog_patch.o\n")
    (headers,) = root.glob("usr/src/linux-headers-*")
    steps.output(["make", "-C", headers, f"M={directory}", "ptlog_demo.ko", "ptlog_patch.ko"])


@pytest.fixture(scope="module")
def guest(packages, root, tmp_path_factory):
    """The demo's crash, with two of its functions patched and BPF programs on the way to it."""
    directory = tmp_path_factory.mktemp("guest")
    make_modules(root, directory / "modules")
    vm.compile(HERE / "trampolines.c", directory, "-lbpf")
    run = vm.boot(directory, """set -e
        uname -r; cat /sys/devices/system/cpu/vulnerabilities/retbleed
        insmod /share/modules/ptlog_demo.ko; insmod /share/modules/ptlog_patch.ko
        while grep -q 1 /sys/kernel/livepatch/ptlog_patch/transition; do sleep 0.1; done
        /share/trampolines sysfs_kf_write kernfs_fop_write_iter \\
            sh -c 'echo run > /sys/module/ptlog_demo/parameters/request'""",
                  package=packages["image"], kdump=True, mem=1792, timeout=1800,
                  append="early_pt early_pt_buf_len=256M oops=panic crashkernel=256M "
                         "spectre_v2=retpoline retbleed=stuff")
    assert run.status == 0, run
    return run


@pytest.fixture(scope="module")
def report(guest):
    return story.report(guest.directory / "vmcore")


def test_the_package_has_debians_options_and_ours_but_for_the_tests(root):
    (config,) = root.glob("boot/config-*-ptlog")
    options = kernel_package.options(config.read_text())
    assert {"DEBUG_INFO_BTF", "MODULE_SIG", "LOCK_DOWN_IN_EFI_SECURE_BOOT", "X86_KERNEL_IBT",
            *kernel_package.OPTIONS} <= set(options)
    assert "PTLOG_TEST_BOOT" not in options and len(options) > 1500


def test_kvm_links_against_our_driver(root):
    (module,) = root.glob("usr/lib/debug/lib/modules/*/kernel/arch/x86/kvm/kvm-intel.ko")
    assert nm.find(module, "intel_pt_handle_vmx").kind == "U"


def test_the_kernel_of_the_package_ran_with_stuffing(guest):
    release, retbleed = guest.stdout.splitlines()
    assert release.endswith("-ptlog") and retbleed == "Mitigation: Stuffing"


def test_there_is_no_gap_from_setup_arch_to_the_crash(guest, report):
    vmcore = guest.directory / "vmcore"
    assert report["signature"] == "wild_call:patched_complete" and report["fault"]["in_trace"]
    assert report["gaps"] == [] and report["notes"] == []
    assert tool.gaps(vmcore) == [set(), set()]
    assert {"early_cpu_init", "jump_label_init", "callthunks_patch_builtin_calls",
            "klp_enable_patch"} <= set(story.summary(vmcore))


def test_the_first_ring_holds_it_on_broadwell_too(packages, tmp_path):
    run = vm.boot(tmp_path, "true", package=packages["image"], cpu="broadwell", smp=1, mem=512,
                  ram=tmp_path / "ram", append="early_pt=once early_pt_buf_len=16M loglevel=7",
                  on=[("early_pt: recording into", "end")])
    assert run.status == 0, run
    (record,) = Record.all_in_ram(tmp_path / "ram")
    assert record.stops(0) == [Cause.MOVE]


def test_the_stack_has_the_trampolines_and_no_thunk(report):
    stack = [re.sub(r"_\d+$", "", line["function"]) for line in report["path"]
             if line["on_stack"] and line["function"]]
    assert stack[stack.index("vfs_write"):] == [
        "vfs_write", "kernfs_fop_write_iter", "bpf_trampoline", "kernfs_fop_write_iter",
        "sysfs_kf_write", "module_attr_store", "param_attr_store", "demo_submit", "demo_complete",
        "ftrace_trampoline", "patched_complete"]


def test_the_thunks_ran_and_are_folded(guest):
    vmcore = guest.directory / "vmcore"
    ran = story.text("insns", vmcore, "--last", "100000")
    assert all(name in ran for name in ("call_depth_return_thunk", "__x86_indirect_call_thunk"))
    calls = story.calls(vmcore, "--function", "__x64_sys_write")
    names = {line.get("function") or "" for line in calls}
    assert any(re.fullmatch(r"bpf_prog_\w+_at_entry", name) for name in names)
    assert [name for name in names if re.search("_thunk|^__pfx_|^__SCT__", name)] == []
    assert [line for line in calls if line["type"] == "stray_return"] == []


def test_the_report_labels_the_patched_functions_and_has_the_culprit(guest, report):
    assert {line["function"]: line["live_patch_of"] for line in report["path"]
            if line["live_patch_of"]} == {"patched_transfer": "demo_transfer",
                                          "patched_complete": "demo_complete"}
    assert "demo_cancel_request" in [line["function"] for line in report["path"]]


def test_the_debug_package_gives_source_lines(guest, root):
    (vmlinux,) = root.glob("usr/lib/debug/lib/modules/*/vmlinux")
    assert "read_write.c:" in story.text("report", guest.directory / "vmcore", "-e", vmlinux)


def test_the_headers_package_is_not_taken_for_a_kernel(packages):
    done = tool.run("--package", packages["headers"], "--", "true", status=125,
                    program=vm.CHECKOUT / "scripts/vm")
    assert "holds no kernel" in done.stderr
