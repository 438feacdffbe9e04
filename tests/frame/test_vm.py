# SPDX-License-Identifier: GPL-2.0
"""scripts/vm."""

import subprocess

import pytest
from harness.vm import CHECKOUT, boot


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
        exit 7""", smp=3, mem=384, append="an_option=1")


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
    (["--smp", "0"], "not a positive number"),
    (["--share", "/no/such/folder"], "not a folder")])
def test_wrong_usage_names_its_cause(options, cause):
    done = subprocess.run([CHECKOUT / "scripts/vm", *options, "--", "true"], capture_output=True,
                          text=True)
    assert done.returncode == 2 and cause in done.stderr
