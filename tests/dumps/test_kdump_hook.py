# SPDX-License-Identifier: GPL-2.0
"""ptlog-kdump: no failure that passes keeps a dump from its report."""

import gzip
import json
import os

import pytest
from dumps.built import crashed
from harness import formats, memory, tool, vm

HOOK = vm.CHECKOUT / "tools/ptlog/system/ptlog-kdump"
FINISHED = ["dump.1", "ptlog-report.1", "trace.1.ptlog"]


def fails_with(code):
    document = json.dumps({"error": {"code": code, "message": "trouble"}}, separators=(",", ":"))
    return f"echo '{document}'; echo trouble >&2; exit 1"


# What the shell does before it runs ptlog.
FAILURES = {
    "missing": "exit 127",
    "killed": "kill -KILL $$",
    "no_memory": fails_with("no_memory"),
    "read_error": fails_with("system"),
    "no_space": "ulimit -f 0",
    "report_killed": "[ $1 = save ] || kill -KILL $$",
}


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "crash/1").mkdir(parents=True)
    return formats.elf(tmp_path / "crash/1/dump.1", crashed(["alpha"]).build())


def hook(dump, before="", status=0):
    wrapper = dump.parents[2] / "ptlog"
    wrapper.write_text(f'#!/bin/sh\n{before}\nexec {tool.PTLOG} "$@"\n')
    wrapper.chmod(0o755)
    return tool.run(dump.parents[1], program=HOOK, status=status,
                    env=tool.environment(PATH=f"{wrapper.parent}:{os.environ['PATH']}"))


def report(dump):
    return dump.with_name("ptlog-report.1").read_text()


def assert_next_run_finishes(dump):
    assert "Wrote" in hook(dump).stdout
    assert sorted(os.listdir(dump.parent)) == FINISHED and "boom" in report(dump)
    assert hook(dump, "exit 1").stdout == ""


@pytest.mark.parametrize("failure", FAILURES)
def test_failure_of_the_machine_leaves_no_report_and_is_tried_again(dump, failure):
    assert "tries again" in hook(dump, FAILURES[failure], status=1).stderr
    assert not dump.with_name("ptlog-report.1").exists()
    assert_next_run_finishes(dump)


def test_dump_that_was_still_arriving_is_tried_again_even_after_another_failure(dump):
    whole = dump.read_bytes()
    dump.write_bytes(whole[:100])
    hook(dump)
    assert tool.error("report", dump)["message"] in report(dump)
    dump.write_bytes(whole)
    hook(dump, FAILURES["report_killed"], status=1)
    assert_next_run_finishes(dump)


@pytest.mark.parametrize("text", ["", "ptlog: out of memory\n"])
def test_report_that_is_empty_or_only_a_failure_is_replaced(dump, text):
    dump.with_name("ptlog-report.1").write_text(text)
    assert_next_run_finishes(dump)


def test_dump_that_was_written_after_its_report_gets_a_new_one(dump):
    formats.elf(dump, memory.Kernel().build())
    hook(dump)
    os.utime(dump.with_name("ptlog-report.1"), (0, 0))
    formats.elf(dump, crashed(["alpha"]).build())
    assert_next_run_finishes(dump)


def test_files_of_a_run_that_was_killed_are_removed(dump):
    (dump.parent / ".ptlog.AbC123").mkdir()
    (dump.parent / ".ptlog.AbC123/unpacked").write_text("as large as the dump")
    assert_next_run_finishes(dump)


def test_dump_without_a_trace_is_read_only_once(dump):
    formats.elf(dump, memory.Kernel().build())
    hook(dump)
    assert tool.error("report", dump)["message"] in report(dump)
    assert hook(dump, "exit 1").stdout == ""


def test_packed_dump_is_unpacked_beside_itself(dump):
    packed = dump.with_name("dump.1.gz")
    packed.write_bytes(gzip.compress(dump.read_bytes(), 1))
    dump.unlink()
    hook(packed, f'[ $1 != save ] || [ "${{TMPDIR%/*}}" = {dump.parent} ] || exit 1')
    assert "boom" in report(packed)
