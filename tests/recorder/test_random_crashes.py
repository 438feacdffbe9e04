# SPDX-License-Identifier: GPL-2.0
"""Crashes at random moments under load keep their dumps, and their reports are right.

PTLOG_CRASHES is how many, and PTLOG_SEED chooses another set. A seed fixes the load, the place
and the delay of each crash, but no two boots are alike.
"""

import json
import os
import re

import pytest

from harness import backtraces, story, strikes, vm
from harness.record import PAGE, Record
from harness.strikes import Strike

COUNT = int(os.environ.get("PTLOG_CRASHES", 300))
SEED = os.environ.get("PTLOG_SEED", "0")
KINDS = {"oops": "bad_write", "bug": "bug", "panic": "panic"}
# Any other gap means that the recorder or the decoder went wrong.
GAPS = {"wrap", "overwritten", "perf", "stopped"}
# A buffer of perf's can fill, and has a program's code too.
PERF_GAPS = {"truncated", "no_code"}
POLLING = {"cpuhp_ap_sync_alive", "check_tsc_sync_target"}
CALL_SIZE = 5

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    return vm.compile(vm.CHECKOUT / "tests/pmu/guest/record.c", tmp_path_factory.mktemp("record"),
                      "-static", "-pthread")


@pytest.fixture(scope="module")
def vmlinux():
    return vm.build("kernel", "ours") / "vmlinux"


def check_report(report, plan, record, vmlinux):
    """The kernel's own account, in its log, is what the report has to agree with."""
    function, log = f"ptlog_strike_{plan.deed}", report["log"]
    cpu, pid, comm = re.search(r"^CPU: (\d+) UID: 0 PID: (\d+) Comm: (.*?) Kdump: loaded",
                               "\n".join(log), re.M).groups()
    [scene] = [scene for scene in report["cpus"] if scene["cpu"] == int(cpu)]
    assert report["cause"]["reason"] == plan.deed
    # Only the trace knows who called panic().
    if plan.deed == "panic" and not report["fault"]["in_trace"]:
        assert report["signature"] == "panic:unknown"
    else:
        assert report["signature"] == f"{KINDS[plan.deed]}:{function}"
        assert function in report["headline"]
    for part in report["cause"], report["fault"], scene:
        assert (part["cpu"], part["pid"], part["comm"]) == (int(cpu), int(pid), comm)

    if scene["trace_end"] != "freeze":
        assert "perf" in plan.loads and not scene["stack"]
        # A buffer of perf's that is full has stopped at the end of a region.
        row = record.cpus[int(cpu)]
        assert scene["trace_end"] == "perf_pt" or (
            scene["trace_end"] == "gap" and row.perf.kind and row.perf.head % PAGE == 0)
        return
    assert report["fault"]["in_trace"]
    # A buffer of perf's does not tell the task.
    assert {line["pid"] for line in report["path"]} in ({int(pid)}, "perf" in plan.loads and {None})
    # The deed, strike() and its caller have all run since the last event that could cut a trace.
    assert backtraces.check(scene["stack"], backtraces.of_log(log, function), vmlinux) >= 3


def check_gaps(report, plan, record):
    lent = "perf" in plan.loads
    assert {gap["cause"] for gap in report["gaps"]} <= (GAPS | PERF_GAPS if lent else GAPS)
    for note in report["notes"]:
        if note["code"] == "not_frozen":
            # Only a CPU that is going offline or coming online is never asked to stop.
            cpu = int(re.search(r"CPU (\d+)", note["message"])[1])
            assert "hotplug" in plan.loads and cpu and not record.cpus[cpu].flags, note
        else:
            assert note["code"] == "no_code" and lent, note


def check_other_cpus(report, record, vmlinux):
    """The kernel prints nothing about those, but each has saved its registers and its stack."""
    for scene in report["cpus"]:
        row = record.cpus[scene["cpu"]]
        if scene["cpu"] == report["cause"]["cpu"] or scene["trace_end"] != "freeze":
            continue
        assert (scene["pid"], scene["comm"]) == (row.pid, row.comm)
        state = record.state(row)
        # A CPU in user mode saves no registers.
        if state.ip:
            # One that is not online takes no NMI, and saves its state a few calls further on.
            at = int(scene["at"]["address"], 16)
            assert at == state.ip or (scene["at"]["function"] in POLLING and
                                      (at + CALL_SIZE).to_bytes(8, "little") in state.stack)
            backtraces.check_real(scene["stack"], state, record.kernel.offset, vmlinux)


@pytest.mark.parametrize("number", range(COUNT))
def test_a_crash_at_a_random_moment(tmp_path, record, vmlinux, number):
    plan = Strike.drawn(f"{SEED}/{number}")
    run = strikes.strike(tmp_path, plan, record)
    if run.status:
        assert strikes.hotplug_had_the_kexec_lock(run), (plan, run)
    ram, vmcore = tmp_path / "ram", tmp_path / "vmcore"
    report = story.report(ram if run.status else vmcore)
    (tmp_path / "report.json").write_text(json.dumps(report))
    (crashed,) = (each for each in Record.all_in_ram(ram if ram.exists() else vmcore, keep=True)
                  if each.freezes)
    check_report(report, plan, crashed, vmlinux)
    check_gaps(report, plan, crashed)
    check_other_cpus(report, crashed, vmlinux)
    for dump in ram, vmcore:
        dump.unlink(missing_ok=True)
    if run.status:
        pytest.skip("no kdump, as with the stock kernel: CPU hotplug had the kexec lock")


def test_the_stock_kernel_loses_its_dump_while_hotplug_has_the_kexec_lock(tmp_path, record):
    run = strikes.strike(tmp_path, Strike(("hotplug",), "arch_crash_handle_hotplug_event"), record,
                         "stock")
    assert "saved no vmcore" in run.stderr and strikes.hotplug_had_the_kexec_lock(run)
    (tmp_path / "ram").unlink()
