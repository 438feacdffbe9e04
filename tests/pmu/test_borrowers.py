# SPDX-License-Identifier: GPL-2.0
"""What an unprivileged user's events and a KVM guest cost the recorder.

On this CPU, BTS and PT exclude each other. CPU 0 runs only what is to be looked at. At the end it
is in a guest, and a traced task of the user crashes CPU 1 in a system call.
"""

import json

import pytest

from harness import model, tool
from pmu import guests

NOBODY = "/usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"
OOPS = "/sys/module/ptlog_crash/parameters/trigger"
GUEST = "/sys/module/ptlog_guest/parameters"
ENTRIES = 5


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("borrowers")
    return guests.run(directory, ["record", "sample"], {
        "modules": f"insmod /opt/kernel/ptlog_crash.ko; chmod 666 {OOPS}\n"
                   "insmod /opt/kernel/ptlog_guest.ko; echo arm > /sys/kernel/ptlog/state",
        "bts": f"{model.mark('bts')}; {NOBODY} /tmp/sample rounds=2 run='sleep 0.01'\n"
               f"{model.mark('bts done')}",
        "intel_bts": "/tmp/record pmu=intel_bts rounds=2",
        "guest": f"echo {ENTRIES} > {GUEST}/entries; echo 0 > {GUEST}/cpu",
        "crash": f"echo 1 > {GUEST}/endless; chmod 666 {GUEST}/cpu; {model.mark('crash')}\n"
                 f"{NOBODY} /tmp/record on=1 pages=16 rounds=2 write={GUEST}/cpu:0,{OOPS}:oops",
    }, cpu="skylake", ram=directory / "ram", append="oops=panic isolcpus=0 nopti")


@pytest.fixture(scope="module")
def ram(guest):
    assert "ptlog_crash_oops" in guest.console, guest
    return guest.directory / "ram"


def gaps(image, cpu, cause, *words):
    return [line for line in tool.lines("calls", image, f"--cpu={cpu}", *words)
            if line["type"] == "gap" and line["cause"] == cause]


def test_bts_stops_the_recorder_only_while_its_task_runs_with_the_event_enabled(guest):
    assert json.loads(guest.output("bts"))["branches"] > 1000
    entries = guests.log_between(guest, "bts", "bts done")
    first, second = ([entry["event"] for entry in entries if entry["cpu"] == cpu and
                      entry["event"] in ("enable", "disable", "bts_enable")] for cpu in (0, 1))
    assert first[:2] == ["disable", "bts_enable"] and first[-1] == "enable" and second == []


def test_the_recorder_yields_to_intel_bts_too(guest):
    assert guests.counts(guest, "intel_bts")["bytes"] > 1000 * guests.BTS_RECORD


def test_the_gap_names_the_task_that_had_the_unit(ram):
    assert {gap["borrower"]["comm"] for gap in gaps(ram, 0, "lbr_bts")} == {"sample", "record"}


def test_the_report_of_a_crash_in_a_traced_system_call_names_who_had_the_unit(ram, tmp_path):
    task = tool.document("status", ram)["freezes"][0]
    tool.run("save", ram, "-o", tmp_path / "saved")
    for image in (ram, tmp_path / "saved"):
        text = " ".join(tool.run("report", image).stdout.split())
        assert f"lent to perf, for an event of record/{task['pid']}" in text
        gap = gaps(image, 1, "perf", "--last=20")[-1]
        assert gap["borrower"] == {"pid": task["pid"], "comm": "record"}
    assert "ptlog_crash_oops" in text


def test_no_flow_of_a_guest_is_in_the_ring(guest, ram):
    entries = model.log(guest.directory / "model.log", "vm_entry")
    assert len(entries) > ENTRIES and not any(entry["ctl"] & 1 for entry in entries)
    packets = tool.lines("packets", ram, "--cpu=0")
    assert {packet["non_root"] for packet in packets if packet["type"] == "pip"} == {0}


def test_a_guest_is_a_gap_that_leaves_the_stack_as_it_was(ram):
    lines = tool.lines("calls", ram, "--cpu=0")
    assert sum(line.get("cause") == "guest" for line in lines) == ENTRIES + 1
    exits = [line for line in lines if line.get("function") == "ptlog_guest_handle_exit"]
    enters = [line for line in lines if line.get("function") == "intel_pt_guest_enter"]
    assert [line["depth"] for line in exits] == [enters[0]["depth"]] * ENTRIES
    assert not any(line.get("unsure") for line in exits)


def test_an_exit_from_a_guest_does_not_undo_the_freeze(guest, ram):
    events = [entry["event"] for entry in guests.log_between(guest, "crash") if entry["cpu"] == 0]
    after = events[events.index("vm_exit"):]
    assert "vm_entry" in after and "enable" not in after
    assert "(its trace ends early: a virtual machine ran)" in tool.run("report", ram).stdout
