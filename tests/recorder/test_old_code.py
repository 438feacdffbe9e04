# SPDX-License-Identifier: GPL-2.0
"""With early_pt alone, the code of old trace stays known however much is patched later."""

import json

import pytest

from harness import story, tool, vm
from harness.failures import LOAD, trigger
from harness.record import Record

# The first failure has ftrace on. The second has a trampoline and a program from before the flood.
SCRIPT = LOAD + """set -e; cd /sys/kernel/tracing
mkfifo /tmp/run; taskset 1 /share/bpf_churn hold /tmp/run &
echo function > current_tracer
sh -c '{oops}' || true
echo nop > current_tracer
for i in $(seq {rounds}); do echo function > current_tracer; echo nop > current_tracer; done
echo vfs_write > set_ftrace_filter; echo function > current_tracer
sleep 11; /share/bpf_churn {programs}
echo > /tmp/run; sleep 0.1
{panic}
"""


@pytest.fixture(scope="module", params=[
    pytest.param((1, 36), id="flood"),
    pytest.param((20, 16), id="many_switches", marks=pytest.mark.full)])
def ram(request, tmp_path_factory):
    """Either makes more entries than the code store and the archive hold together."""
    rounds, programs = request.param
    directory = tmp_path_factory.mktemp("old_code")
    vm.compile(vm.CHECKOUT / "tests/recorder/bpf_churn.c", directory, "-static")
    run = vm.boot(directory, SCRIPT.format(oops=trigger("oops"), panic=trigger("panic"),
                                           rounds=rounds, programs=programs),
                  append="early_pt", ram=directory / "ram", mem=256, timeout=60 * rounds + 300)
    assert "Kernel panic" in run.console, run
    (directory / "link").hardlink_to(directory / "ram")
    (record,) = Record.all_in_ram(directory / "link")
    assert record.code.tail > record.code.size
    yield directory / "ram"
    (directory / "ram").unlink()


def test_an_oops_under_ftrace_decodes_after_it_was_switched_off_and_on(ram):
    report = story.report(ram, "--failure=1")
    assert report["signature"].endswith(":ptlog_crash_oops") and report["fault"]["in_trace"]
    assert set().union(*tool.gaps(ram, "--failure=1")) <= {"wrap", "overwritten"}
    assert {"ftrace_trampoline", "function_trace_call"} <= set(story.summary(ram, "--failure=1"))


def test_code_that_is_alive_keeps_its_name(ram):
    report = story.report(ram, "--failure=2")
    assert report["signature"] == "panic:ptlog_crash_panic"
    names = set(story.summary(ram, "--failure=2"))
    assert "ftrace_trampoline" in names
    assert any(name and name.startswith("bpf_prog_") and name.endswith("_held") for name in names)


def test_the_rings_keep_their_last_ten_seconds_and_all_while_there_is_room(ram, request):
    since = ["--since=10s"] if "many_switches" in request.node.name else []
    lines = tool.run("calls", ram, "--failure=2", "--json", *since).stdout.splitlines()
    causes = {json.loads(line)["cause"] for line in lines if '"type":"gap"' in line}
    assert len(lines) > 1000 and causes <= {"wrap", "overwritten"}


def test_a_saved_trace_knows_as_much(ram, tmp_path):
    tool.run("save", ram, "-o", tmp_path / "saved")
    assert story.summary(tmp_path / "saved", "--failure=1") == story.summary(ram, "--failure=1")
