# SPDX-License-Identifier: GPL-2.0
"""Crashes that the kernel dies of. Each takes a boot."""

import pytest

from harness import crashes, story, tool, vm

SAMPLE = ["CORRUPT_STACK", "double_fault", "HARDLOCKUP"]


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=() if name in SAMPLE else pytest.mark.full) for name in crashes.FATAL])
def test_the_report_shows_the_function_that_did_it(tmp_path, name):
    saved = crashes.die(tmp_path, name)
    crashes.check(saved, crashes.FATAL[name])
    if "LOCKUP" in name:
        report = story.report(saved)
        assert "overwritten" in [gap["cause"] for gap in report["gaps"]]
        assert not any(line.get("unsure") for line in report["path"] if line["on_stack"])


def test_an_int3_is_called_one(tmp_path):
    report = story.report(crashes.die(tmp_path, "int3"))
    assert report["headline"].startswith("Oops: int3 in ptlog_crash_int3+")
    assert report["fault"]["instructions"][-1]["text"] == "int3" and report["fault"]["in_trace"]


# The kernel looks for hung tasks only until its first oops, whose copy takes that one's place.
THREE_FAILURES = f"""
echo 1 > /proc/sys/kernel/hung_task_warnings
{crashes.trigger("HUNG_TASK")} &
/usr/bin/dd if=/dev/zero of=/dev/null bs=1 count=10000 2> /dev/null
echo 1 > /proc/sys/kernel/hung_task_timeout_secs
until dmesg | grep -q 'blocked for more'; do sleep 0.2; done
ptlog save --failure 1 -o /share/HUNG_TASK
{crashes.trigger("EXCEPTION")}
ptlog status > /share/status
{crashes.trigger("PANIC")}
"""


def test_a_hung_task_is_explained_and_one_dump_explains_an_oops_and_the_panic(tmp_path):
    ram, saved, hung = tmp_path / "ram", tmp_path / "saved", tmp_path / "HUNG_TASK"
    run = vm.boot(tmp_path, THREE_FAILURES, ram=ram, mem=256, smp=1,
                  append="early_pt early_pt_buf_len=256K")
    assert "Kernel panic" in run.console and "recording goes on" in run.text("status"), run
    story.text("save", ram, "-o", saved)
    ram.unlink()
    assert [other["signature"] for other in story.report(saved)["other_failures"]] == [
        "bad_write:lkdtm_EXCEPTION"]
    for signature, *words in (("hung_task:lkdtm_HUNG_TASK", hung), ("panic:lkdtm_PANIC", saved),
                              ("bad_write:lkdtm_EXCEPTION", saved, "--failure=1")):
        report = story.report(*words)
        stack = [line for line in report["path"] if line["on_stack"]]
        assert report["signature"] == signature and not any(line.get("unsure") for line in stack)
        assert "lkdtm_do_action" in [line["function"] for line in stack]
        assert ("Kernel panic" in "".join(report["log"])) == signature.startswith("panic")
    assert "overwritten" in tool.gaps(hung)[0]
    assert "pick_next_task" not in story.text("report", hung)
