# SPDX-License-Identifier: GPL-2.0
"""The stock kernel and perf run on the model, and perf and libipt decode what really ran.

The buffers hold all of a trace, so nothing depends on how soon perf reads them.
"""

import re
from functools import cache

import numpy as np
import pytest

from harness import model, nm, truth
from model import recording

NMI, PAGE_FAULT, LOCAL_TIMER = 2, 14, 236
# Broadwell's regions are of 4 MiB with this, and its trace has to fit in the first.
EVERYTHING = "--kcore -m,16M -e intel_pt/%s/"
USER = "-m,4M -e intel_pt/%s/u"
SESSIONS = {
    "broadwell": {},
    "skylake": {"cyc": (USER % "cyc,noretcomp,psb_period=0", 2),
                "filter": (USER % "" + " --filter 'filter compare @ ./workload'", 2)},
    "icelake": {"bts": ("--per-thread -m,16M -e intel_bts//", 20),
                "samples": ("-m 4M -d --sample-cpu -e branches:u -c 1", 2)},
    "gracemont": {"events": (USER % "event,pwr_evt", 4)},
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    @cache
    def boot(cpu):
        return recording.boot(tmp_path_factory.mktemp(cpu),
                              {"everything": (EVERYTHING % "", 4), **SESSIONS[cpu]}, cpu)
    return boot


def assert_libipt_is_exact(session):
    for cpu in (0, 1):
        flow = session.libipt(cpu)
        assert not flow.errors
        truth.assert_same(flow.addresses, session.ran(cpu))


def assert_perf_is_exact(session):
    decoded, errors = session.perf
    assert not errors
    for cpu in (0, 1):
        truth.assert_same(decoded[cpu], session.ran(cpu))


def assert_it_had_everything(session, instructions):
    ran = [session.ran(cpu) for cpu in (0, 1)]
    assert sum(map(len, ran)) >= instructions
    assert all(len(truth.user(each)) and len(truth.kernel(each)) for each in ran)
    assert {event.vector for cpu in (0, 1) for event in session.events(cpu)} >= {
        NMI, PAGE_FAULT, LOCAL_TIMER}


@pytest.mark.parametrize("cpu", model.CPUS)
def test_libipt_and_perf_decode_what_ran(guest, cpu):
    session = guest(cpu)["everything"]
    assert_it_had_everything(session, 500_000)
    assert_libipt_is_exact(session)
    assert_perf_is_exact(session)


@pytest.mark.full
@pytest.mark.parametrize("cpu", model.CPUS)
def test_ten_million_instructions(tmp_path, cpu):
    terms = "event,pwr_evt,cyc" if cpu == "gracemont" else ""
    session = recording.boot(tmp_path, {"long": (EVERYTHING % terms, 115)}, cpu)["long"]
    assert_it_had_everything(session, 10_000_000)
    assert_libipt_is_exact(session)
    assert_perf_is_exact(session)


def test_user_mode_with_cyc_and_without_ret_compression(guest):
    assert_libipt_is_exact(guest("skylake")["cyc"])
    assert_perf_is_exact(guest("skylake")["cyc"])


def test_a_filter_traces_one_function(guest):
    session = guest("skylake")["filter"]
    compare = nm.find(session.directory / "workload", "compare")
    for cpu in (0, 1):
        ran, flow = session.ran(cpu), session.libipt(cpu)
        assert len(flow.addresses) and not flow.errors
        truth.assert_same(flow.addresses, ran[(ran >= compare.start) & (ran < compare.end)])


def test_event_trace_leaves_the_flow_exact(guest):
    assert_libipt_is_exact(guest("gracemont")["events"])
    assert_perf_is_exact(guest("gracemont")["events"])


def test_perf_sees_the_vector_of_each_event(guest):
    session = guest("gracemont")["events"]
    text = session.script("--itrace=I", "-F", "cpu,event,synth")
    for cpu in (0, 1):
        vectors = re.findall(rf"^\[00{cpu}\].* cfe: INTR +IP: \d vector: (\d+)", text, re.M)
        assert list(map(int, vectors)) == [event.vector for event in session.events(cpu)
                                           if event.source < 1 << 63]


def test_bts_has_each_branch_and_event(guest):
    session = guest("icelake")["bts"]
    [data] = recording.aux_data(session.data).values()
    records = np.frombuffer(data, "u8", len(data) // 24 * 3).reshape(-1, 3)
    # More than the driver's first 4 MiB, so the threshold has interrupted.
    assert len(data) > 4 << 20 and any(entry["event"] == "pmi" for entry in session.log[1])
    truth.assert_same(records[records.any(axis=1), :2], session.branches(0))


def test_bts_samples_are_the_branches_within_user_mode(guest):
    session = guest("icelake")["samples"]
    text = session.script("-F", "cpu,ip,addr")
    for cpu in (0, 1):
        samples = re.findall(rf"^\[00{cpu}\] +(\w+) => +(\w+)$", text, re.M)
        ran = session.branches(cpu)
        assert len(samples) > 5000
        truth.assert_same([(int(source, 16), int(target, 16)) for source, target in samples],
                          ran[(ran < truth.KERNEL).all(axis=1)])


@pytest.mark.full
def test_odd_encodings_on_parallel_cpus_with_five_level_paging(tmp_path):
    options = model.options(seed=1, defer=True, vary=True, hold=True, skid=5000) + model.LA57
    session = recording.boot(tmp_path, {"odd": (EVERYTHING % "", 4)}, "skylake", options,
                             parallel=True)["odd"]
    assert_libipt_is_exact(session)
    assert_perf_is_exact(session)
