# SPDX-License-Identifier: GPL-2.0
"""The running kernel, and selfcheck."""

import json
import random
from pathlib import Path

import pytest
from harness import model, tool, vm
from harness.failures import trigger

STATE = "cat /sys/kernel/ptlog/state"
LATE_OOPS = f"FAILURE='{trigger('oops')}' LD_PRELOAD=/share/late_failure"
SCRIPTS = {
    "off": "ptlog report --json",
    "selfcheck_off": f"ptlog selfcheck --json; {STATE}",
    "arm": "ptlog arm --size 128K --json && ptlog status --json",
    "refused": "ptlog arm --size 256K --config mtc_period=5 --json; "
               "cat /sys/kernel/ptlog/options/buf_len",
    "reader": "ptlog packets | { read line; ptlog arm --json; }",
    "oops": "insmod /opt/kernel/ptlog_crash.ko; "
            "sh -c 'echo oops > /sys/module/ptlog_crash/parameters/trigger'; "
            f"ptlog selfcheck --json; {STATE}",
    "report": "ptlog report",
    "no_memory": "ptlog arm --size 1G --mode once --json; "
                 f"cat /sys/kernel/ptlog/options/mode /sys/kernel/ptlog/options/buf_len; {STATE}",
    "pipe": "{ ptlog save --rearm -o -; echo $? > status; } | dd bs=1 count=1 of=/dev/null; "
            f"cat status; {STATE}",
    "no_room": "mkdir /tmp/small; mount -t tmpfs -o size=160k none /tmp/small; cd /tmp/small; "
               f"sptdump --json; ptlog save --rearm -o saved --json; ls; {STATE}",
    "rearm": f"ptlog save --rearm -o saved > /dev/null; {STATE}; "
             "ptlog save --wait --rearm --cpu 0 -o - | cat > awaited & "
             f"echo freeze > /sys/module/ptlog_crash/parameters/trigger; wait $! && {STATE}",
    "late_freeze": "{ ptlog save --rearm -o -; echo $? > status; } | "
                   "{ dd bs=1 count=1; ptlog freeze; cat; } > /dev/null; " f"cat status; {STATE}",
    "replaced": f"ptlog arm > /dev/null; {trigger('warn')}; "
                f"{LATE_OOPS} ptlog status --failure 1 --json",
    "second_oops": f"{LATE_OOPS} ptlog save --wait --rearm --cpu 0 -o /tmp/first --json; "
                   "ptlog status --json",
    "any_order": "set -e; ptlog arm --skip vfs_read; ptlog arm --addr0 vfs_read --skip ''; "
                 "ptlog arm --skip vfs_read --addr0 ''; ptlog arm --skip '' --size '128.0 KiB'",
    "user": "cp $(command -v ptlog) /tmp/ptlog; cd /tmp; for command in dump status freeze arm; "
            "do /usr/bin/setpriv --reuid=65534 /tmp/ptlog $command --json; done",
    "integrity": "set -e; echo integrity > /sys/kernel/security/lockdown; ptlog arm > /dev/null; "
                 "sleep 0.1; cd /tmp; sptdump > /dev/null; stat -c %a ptout.*; cp ptout.* /share; "
                 "ptlog status --json; ptlog freeze --json",
    "confidentiality": "echo confidentiality > /sys/kernel/security/lockdown; "
                       "for command in dump arm; do ptlog $command --json; done",
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("live")
    vm.compile(Path(__file__).with_name("late_failure.c"), directory, "-shared", "-fPIC")
    return vm.cases(directory, SCRIPTS)


def printed(guest, name):
    return [json.loads(line) if line.startswith("{") else line
            for line in guest.case(name).stdout.splitlines()]


def verdicts(result):
    return {check["name"]: check["verdict"] for check in result["checks"]}


def test_recorder_that_is_off_is_named_with_the_remedy(guest):
    error = printed(guest, "off")[0]["error"]
    assert error["code"] == "not_recording" and "ptlog arm" in error["remedy"]


def test_selfcheck_passes_and_leaves_the_recorder_off(guest):
    result, state = printed(guest, "selfcheck_off")
    assert (result["result"], state) == ("works", "off")
    assert {name for name, verdict in verdicts(result).items() if verdict != "ok"} == {"kdump"}
    assert [check["span_ns"] > 0 for check in result["checks"] if check["name"] == "ring"] == [True]


def test_selfcheck_times_the_interrupts_of_the_ring(guest):
    checks = {check["name"]: check for check in printed(guest, "selfcheck_off")[0]["checks"]}
    assert 0 < checks["interrupts"]["percent"] < 100
    assert 0 < checks["longest_nmi"]["longest_ns"] < checks["ring"]["span_ns"] / 4


def test_arm_starts_a_kernel_that_was_booted_without_the_option(guest):
    armed, status = printed(guest, "arm")
    assert armed["state"] == status["state"] == "recording"
    assert [(cpu["state"], cpu["buffers"][0]["size"]) for cpu in status["cpus"]] == [
        ("recording", 128 << 10)] * 2
    assert any(cpu["buffers"][0]["span_ns"] for cpu in status["cpus"])


def test_refused_setting_changes_none(guest):
    refusal, size = printed(guest, "refused")
    assert (refusal["error"]["code"], size) == ("refused", "128K")


def test_reader_that_waits_for_its_output_does_not_hold_the_recorder(guest):
    assert printed(guest, "reader") == [{"schema": 1, "state": "recording"}]


def test_selfcheck_leaves_a_frozen_trace_alone(guest):
    result, state = printed(guest, "oops")
    assert (result["result"], verdicts(result)["recorder"], state) == (
        "unchecked", "warning", "frozen")


def test_report_works_after_a_failure_that_the_kernel_survived(guest):
    assert "ptlog_crash_oops" in guest.output("report").splitlines()[0]


def test_arm_without_memory_keeps_the_settings_and_the_frozen_trace(guest):
    refusal, *rest = printed(guest, "no_memory")
    assert (refusal["error"]["code"], rest) == ("no_memory", ["", "128K", "frozen"])


def test_settings_that_exclude_each_other_are_exchanged_in_one_arm(guest):
    assert guest.output("any_order") == "The recorder is recording.\n" * 4


def test_save_does_not_rearm_if_the_reader_of_its_pipe_leaves(guest):
    assert printed(guest, "pipe") == ["1", "frozen"]


def test_save_does_not_rearm_over_a_freeze_that_it_has_not_saved(guest):
    assert printed(guest, "late_freeze") == ["1", "frozen"]


def test_copy_that_is_replaced_during_the_read_is_read_again(guest):
    status, = printed(guest, "replaced")
    assert [failure["reason"] for failure in status["failures"]] == ["oops"]


def test_save_that_waits_leaves_a_failure_that_it_has_not_saved_to_the_next(guest):
    saved, status = printed(guest, "second_oops")
    assert not saved["rearmed"] and (status["state"], status["recording"]) == ("frozen", True)
    assert [freeze["reason"] for freeze in status["freezes"]] == ["oops", "oops"]


def test_a_full_disk_leaves_no_file_and_keeps_the_trace(guest):
    dump, save, state = printed(guest, "no_room")
    assert (dump["error"]["code"], save["error"]["code"], state) == (
        "no_space", "no_space", "frozen")


def test_save_keeps_the_failure_and_rearms(guest):
    assert guest.output("rearm") == "recording\n" * 2
    awaited = tool.document("status", guest.directory / "awaited")
    assert [freeze["reason"] for freeze in awaited["freezes"]] == ["call"]
    report = tool.run("report", guest.directory / "saved").stdout
    assert report.splitlines()[0] == guest.output("report").splitlines()[0]


def test_user_who_is_not_root_gets_the_reason(guest):
    assert [line["error"]["code"] for line in printed(guest, "user")] == ["permission"] * 4


def test_sptdump_works_under_integrity_and_the_recorder_carries_on(guest):
    *modes, status, frozen = printed(guest, "integrity")
    assert modes == ["600"] * 3 and frozen["state"] == "frozen"
    assert {cpu["state"] for cpu in status["cpus"]} == {"recording"}
    streams = [word for cpu in (0, 1) for word in ("--pt", guest.directory / f"ptout.{cpu}")]
    assert all(causes <= {"wrap"} for causes in tool.gaps(*streams))
    assert len(tool.called(*streams, "--last=5000")) > 100


def test_under_confidentiality_it_says_why_not(guest):
    assert [line["error"]["code"] for line in printed(guest, "confidentiality")] == ["lockdown"] * 2


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Its CPU corrupts the trace, and its RAM starts as noise where the record would be."""
    directory = tmp_path_factory.mktemp("faulty")
    with (directory / "ram").open("wb") as ram:
        ram.seek(128 << 20)
        ram.write(random.Random(1).randbytes(32 << 20))
        ram.truncate(256 << 20)
    run = vm.cases(directory, {"selfcheck": "ptlog selfcheck --json",
                               "noise": "ptlog report --previous-boot --json"},
                   ram=directory / "ram", mem=256, qemu=model.options(seed=1, corrupt=10),
                   append="early_pt_mem=32M@128M early_pt_buf_len=256K")
    (directory / "ram").unlink()
    return run


def test_selfcheck_fails_on_a_cpu_that_corrupts_the_trace(faulty):
    result, = printed(faulty, "selfcheck")
    assert (faulty.case("selfcheck").status, result["result"]) == (1, "failed")
    assert verdicts(result)["user_trace"] == verdicts(result)["kernel_trace"] == "failed"


def test_range_full_of_noise_is_no_previous_trace(faulty):
    assert printed(faulty, "noise")[0]["error"]["code"] == "no_previous_trace"


def test_the_tool_says_that_the_cpu_has_no_pt(tmp_path):
    run = vm.cases(tmp_path, {name: f"ptlog {name} --json" for name in
                              ("report", "arm", "status", "selfcheck")},
                   cpu="none", append="early_pt", smp=1)
    assert {printed(run, name)[0]["error"]["code"] for name in ("report", "arm")} == {"no_pt"}
    assert printed(run, "status")[0]["why_off"] == "no_pt"
    assert printed(run, "selfcheck")[0]["result"] == "no_hardware"


def test_on_a_stock_kernel_selfcheck_says_that_it_is_worth_patching(tmp_path):
    run = vm.cases(tmp_path, {name: f"ptlog {name} --json" for name in ("report", "selfcheck")},
                   kernel="stock", smp=1)
    assert printed(run, "report")[0]["error"]["code"] == "no_recorder"
    assert printed(run, "selfcheck")[0]["result"] == "worth_patching"
