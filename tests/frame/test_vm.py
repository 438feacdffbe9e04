# SPDX-License-Identifier: GPL-2.0
"""scripts/vm."""

import subprocess

import pytest
from harness.vm import CHECKOUT, boot
from ptbuild import modules
from ptbuild.kernel import Kernel
from ptbuild.series import files_under

DRIVER = """\
#include <linux/module.h>
#include "parts/answer.h"
struct own_type { int answer; } own_data = { ANSWER };
module_param_named(answer, own_data.answer, int, 0444);
MODULE_DESCRIPTION("A user's driver");
MODULE_LICENSE("GPL");
"""


def driver(folder, answer="42", kbuild="obj-m += mine.o"):
    (folder / "parts").mkdir(parents=True, exist_ok=True)
    (folder / "parts/answer.h").write_text(f"#define ANSWER {answer}\n")
    (folder / "mine.c").write_text(DRIVER)
    (folder / "mine.o").write_text("left by a build for another kernel")
    (folder / "Makefile").write_text(f"{kbuild}\n")
    return folder


def contents(folder):
    return {name: path.read_bytes() for name, path in files_under(folder).items()}


def vm(*options):
    return subprocess.run([CHECKOUT / "scripts/vm", *options, "--", "true"], capture_output=True,
                          text=True)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("vm") / "a folder, with a comma"
    directory.mkdir()
    (directory / "in").write_text("from the host")
    return boot(directory, """
        tr a-z A-Z < /share/in > /share/out
        nproc; echo complaint >&2
        cp /proc/cmdline /proc/meminfo /proc/net/dev /share
        { which perf; which ptlog; which sptdump; which sptdecode; } > /share/programs
        insmod /modules/mine.ko
        cp /sys/module/mine/parameters/answer /share; cat /sys/kernel/btf/mine > /share/btf
        exit 7""", smp=3, mem=384, append="an_option=1", modules=driver(directory / "my driver"))


def test_output_and_status_are_those_of_the_command(guest):
    assert (guest.status, guest.stdout) == (7, "3\n") and guest.stderr.endswith("complaint\n")


def test_the_guest_reads_and_writes_the_shared_folder(guest):
    assert guest.text("out") == "FROM THE HOST"


def test_the_guest_is_as_asked(guest):
    assert "an_option=1" in guest.text("cmdline").split()
    assert 256 << 10 < int(guest.text("meminfo").split()[1]) <= 384 << 10
    assert len(guest.text("programs").splitlines()) == 4


def test_the_guest_has_no_network(guest):
    assert [line.split()[0] for line in guest.text("dev").splitlines()[2:]] == ["lo:"]


def test_the_console_and_vmlinux_are_left_behind(guest):
    assert "Linux version 6.12." in guest.console and guest.trouble() == []
    with (guest.directory / "vmlinux").open("rb") as file:
        assert file.read(4) == b"\x7fELF"


def test_a_users_module_is_built_with_btf_and_loads(guest):
    assert guest.text("answer") == "42\n" and "own_type" in guest.text("btf")
    assert (guest.directory / "mine.ko").read_bytes().startswith(b"\x7fELF")


def test_the_folder_of_a_module_is_left_as_it_was(guest, tmp_path):
    assert contents(guest.directory / "my driver") == contents(driver(tmp_path))


def test_modules_are_built_again_only_if_their_content_has_changed(guest, tmp_path):
    first = modules.build(Kernel(), guest.directory / "my driver")
    assert modules.build(Kernel(), driver(tmp_path)) == first
    other = modules.build(Kernel(), driver(tmp_path, answer="43"))
    assert (other / "mine.ko").read_bytes() != (first / "mine.ko").read_bytes()


@pytest.mark.parametrize("fault, cause", [({"answer": "no_such_name"}, "no_such_name"),
                                          ({"kbuild": "all:"}, "builds no module")])
def test_a_module_that_does_not_build_names_its_cause(tmp_path, fault, cause):
    done = vm("--modules", driver(tmp_path, **fault))
    assert done.returncode == 125 and cause in done.stderr and "Traceback" not in done.stderr


def test_a_guest_that_hangs_is_ended_and_reported(tmp_path):
    run = boot(tmp_path, "sleep 1000000", timeout=1)
    assert run.status == 124 and "the guest hung" in run.stderr


def test_a_guest_that_dies_is_no_success(tmp_path):
    run = boot(tmp_path, "echo c > /proc/sysrq-trigger", smp=1)
    assert run.status == 125 and "before its command had finished" in run.stderr


def test_kdump_without_a_crash_is_no_success(tmp_path):
    (tmp_path / "vmcore").write_text("of an earlier run")
    run = boot(tmp_path, "true", kdump=True, smp=1)
    assert run.status == 125 and "saved no vmcore" in run.stderr
    assert not (tmp_path / "vmcore").exists()


def test_after_a_reset_the_status_is_that_of_the_second_command(tmp_path):
    run = boot(tmp_path, "echo first; reboot -f", then="echo second; exit 3", smp=1)
    assert (run.status, run.stdout) == (3, "first\nsecond\n")


@pytest.mark.parametrize("options, cause", [
    (["--cpu", "power9"], "x86_64 has no CPU 'power9'"),
    (["--arch", "ppc64le", "--kdump"], "x86_64 only"),
    (["--package", "/no/such/file"], "not a file"),
    (["--modules", "/no/such/folder"], "not a folder"),
    (["--modules", CHECKOUT / "patches"], "has no Kbuild or Makefile"),
    (["--modules", CHECKOUT, "--package", __file__], "cannot be used with --package"),
    (["--modules", CHECKOUT, "--arch", "ppc64le"], "x86_64 only"),
    (["--smp", "0"], "not a positive number"),
    (["--share", "/no/such/folder"], "not a folder")])
def test_wrong_usage_names_its_cause(options, cause):
    done = vm(*options)
    assert done.returncode == 2 and cause in done.stderr
