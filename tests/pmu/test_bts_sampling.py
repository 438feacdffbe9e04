# SPDX-License-Identifier: GPL-2.0
"""branches:u with a period of 1, which mainline's ds.c serves with BTS, beside the recorder.

On this CPU, BTS and PT exclude each other, and page-table isolation is on.
"""

import json

import numpy as np
import pytest

from harness import model, truth
from pmu import guests

FAULTS = 15
PERF = f"{guests.PERF_RECORD} -e branches:u -c 1 -d"
STATE = "/sys/kernel/ptlog/state"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sampling")
    return guests.run(directory, ["sample", "loop"], {
        "pmus": "ls /sys/bus/event_source/devices",
        "recorder_off": guests.record("recorder_off", "", "sample"),
        "arm": f"echo 64K > /sys/kernel/ptlog/options/buf_len; echo arm > {STATE}",
        "recorder_on": guests.record("recorder_on", "", "sample"),
        "backward": guests.record("backward", "backward=64", "sample"),
        "two_counters": guests.record("two_counters", f"faults={FAULTS}", "sample"),
        "perf": f"taskset 1 {PERF} -m1024 -- /tmp/loop 20 && cp /tmp/data perf.data",
        "status": f"{guests.SHOW_SYMBOLS}; /tmp/sample rounds=0 run='ptlog status --json >&2'",
        "off": f"{model.mark('end')}; echo off > {STATE}",
    }, cpu="skylake", qemu=truth.plugin(directory))


def ran(guest, program):
    """What BTS should have stored of the first run of a program's workload."""
    cpu, path = truth.Cpu(guest.directory, 0), guest.directory / program
    pairs = np.concatenate([cpu.branches(window) for window in cpu.windows(truth.BTS)])
    return guests.workload_branches(pairs, path)


@pytest.fixture(scope="module")
def reference(guest):
    return guests.branches(guest, "recorder_off", "sample")


def test_intel_bts_is_refused_under_page_table_isolation(guest):
    assert "intel_pt" in guest.output("pmus") and "intel_bts" not in guest.output("pmus")
    assert "intel_bts: not available under page-table isolation" in guest.console
    assert guests.faults(guest) == []


def test_every_branch_is_sampled(guest, reference):
    assert len(reference) > 20 * 200 * 3
    truth.assert_same(reference, ran(guest, "sample")[:len(reference)])


def test_the_recorder_yields_and_comes_back(guest, reference):
    truth.assert_same(guests.branches(guest, "recorder_on", "sample"), reference)
    cpus = json.loads(guest.case("status").stderr)["cpus"]
    assert [cpu["state"] for cpu in cpus] == ["recording", "recording"], "its event was disabled"

    entries = model.log(guest.directory / "model.log", "enable", "disable", "end")
    before_end = entries[:entries.index({"event": "end"})]
    assert {entry["cpu"]: entry["event"] for entry in before_end} == {0: "enable", 1: "enable"}


def test_perf_record_has_every_branch(guest):
    guest.output("perf")
    text = guests.perf("script", "-F", "ip,addr", "-i", guest.directory / "perf.data")
    pairs = guests.numbers(text).reshape(-1, 2)
    found = guests.workload_branches(pairs, guest.directory / "loop")
    assert len(found) > 20 * 200 * 3
    assert guests.is_part(found, ran(guest, "loop"))


def test_an_overwrite_buffer_keeps_the_newest_branches(guest, reference):
    """ds.c writes each batch oldest first, so only the batches come newest first."""
    found = guests.branches(guest, "backward", "sample")
    assert 4000 < len(found) < len(reference)
    end = len(reference)
    while len(found) > 2 * 2730:
        size = max(size for size in range(1, 2731)
                   if np.array_equal(found[:size], reference[end - size:end]))
        found, end = found[size:], end - size
    assert len(reference) - end > 2000


def test_two_counters_share_a_buffer(guest, reference):
    truth.assert_same(guests.branches(guest, "two_counters", "sample"), reference)
    assert guests.counts(guest, "two_counters")["others"] >= FAULTS
