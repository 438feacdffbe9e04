# SPDX-License-Identifier: GPL-2.0
"""Failures that leave no vmcore: the RAM of a dead guest, and what a warm reset keeps."""

import json
import shutil

import pytest
from dumps.guests import last_instructions, left_out
from harness import story, tool, truth, vm

KEPT = "early_pt_mem=32M@128M early_pt_buf_len=256K"
QEMU_DUMPS = ["dump-guest-memory elf", "dump-guest-memory -z flattened"]


@pytest.fixture(autouse=True)
def remove_large_files(tmp_path):
    yield
    shutil.rmtree(tmp_path / "truth", ignore_errors=True)
    for name in "ram", "elf", "flattened":
        (tmp_path / name).unlink(missing_ok=True)


def boot(directory, script, **options):
    return vm.boot(directory, script, ram=directory / "ram", mem=256,
                   qemu=truth.plugin(directory), **options)


def test_dumps_of_a_triple_fault_before_the_console_can_be_read(tmp_path):
    boot(tmp_path, "true", append="early_pt early_pt_buf_len=32M ptlog_test_boot=triple_fault",
         smp=1, at_end=QEMU_DUMPS)
    places = last_instructions(5000, tmp_path / "ram")
    assert len(places) == 5000 and left_out(tmp_path, 0, places) < 50
    for name in "ram", "elf", "flattened":
        assert tool.document("status", tmp_path / name)["freezes"] == []
        assert last_instructions(5000, tmp_path / name) == places
        assert "ptlog_test_triple_fault" in tool.run("report", tmp_path / name).stdout


@pytest.mark.full
def test_dumps_of_a_guest_that_hangs_with_no_freeze(tmp_path):
    run = vm.boot(tmp_path, "true", ram=tmp_path / "ram", mem=256, smp=1, at_end=QEMU_DUMPS,
                  append="early_pt early_pt_buf_len=32M ptlog_test_boot=spin softlockup_panic=0 "
                         "watchdog_thresh=1", on=[("soft lockup", "end")])
    assert run.status == 0, run
    for name in "ram", "elf", "flattened":
        assert tool.document("status", tmp_path / name)["freezes"] == []
        assert "ptlog_test_spin" in tool.run("report", tmp_path / name).stdout


@pytest.mark.parametrize("failure, options", [
    pytest.param("triple_fault", "", id="triple_fault"),
    pytest.param("deadlock", "early_pt_deadline=3", id="deadlock", marks=pytest.mark.full),
    pytest.param("spin", "early_pt_deadline=3", id="spin", marks=pytest.mark.full)])
def test_previous_boot_names_the_function_that_ended_it(tmp_path, failure, options):
    run = boot(tmp_path, "true", then="true", smp=1,
               append=f"{KEPT} {options} ptlog_test_boot={failure}")
    assert run.status == 0, run
    words = tmp_path / "ram", "--previous-boot", "-e", tmp_path / "vmlinux"
    assert f"ptlog_test_{failure}" in tool.run("report", *words).stdout
    if failure == "deadlock":
        assert story.report(*words)["signature"] == "deadline:ptlog_test_lock_again"
    assert all(causes <= {"wrap", "overwritten"} for causes in tool.gaps(*words))
    places = last_instructions(20000, *words)
    assert len(places) > 100 and left_out(tmp_path, 0, places) < 50


def test_previous_boot_shows_an_early_exception_once_reset_is_pressed(tmp_path):
    run = boot(tmp_path, "true", then="true", smp=1,
               on=[("PANIC: early exception", "system_reset")],
               append=f"{KEPT} earlyprintk=ttyS0,115200 ptlog_test_boot=exception")
    assert run.status == 0, run
    report = story.report(tmp_path / "ram", "--previous-boot", "-e", tmp_path / "vmlinux")
    assert report["signature"].endswith(":ptlog_test_exception") and report["fault"]["in_trace"]
    stack = [line["function"] for line in report["path"] if line["on_stack"]]
    assert stack[stack.index("ptlog_test_setup") + 1] == "ptlog_test_exception"
    step = tool.lines("why", tmp_path / "ram", "--previous-boot", "-e", tmp_path / "vmlinux")[0]
    assert (step["function"], step["certainty"]) == ("ptlog_test_exception", "proven")


@pytest.mark.full
def test_previous_boot_of_the_running_kernel_shows_a_panic_in_a_module(tmp_path):
    run = boot(tmp_path, "ptlog report --previous-boot --json > /share/cold; "
               "insmod /opt/kernel/ptlog_crash.ko; "
               "echo panic > /sys/module/ptlog_crash/parameters/trigger",
               then="ptlog save --previous-boot -e /share/vmlinux -o /share/saved", append=KEPT)
    assert run.status == 0, run
    assert json.loads(run.text("cold"))["error"]["code"] == "no_previous_trace"
    saved = tmp_path / "saved"
    assert "ptlog_crash_panic" in tool.run("report", saved).stdout.splitlines()[0]
    assert all(causes <= {"wrap"} for causes in tool.gaps(saved))
    for cpu in 0, 1:
        places = last_instructions(20000, saved, f"--cpu={cpu}")
        assert len(places) == 20000 and left_out(tmp_path, cpu, places) == 0
