# SPDX-License-Identifier: GPL-2.0
"""The same cases on the stock drivers and on ours, with the recorder running beside ours.

libipt decodes the traces. The reference is the stock driver's plain trace of the workload.
"""

from dataclasses import dataclass

import numpy as np
import pytest

from harness import model, truth, vm
from pmu import guests

CONFIGS = 10_000
SAMPLES, SAMPLE_BYTES = 8, 8192
EVERY_TERM = {"broadwell": 0x2c01, "skylake": 0x108ee03, "icelake": 0x108ee03,
              "gracemont": 0x8108fe33}

# Each of these has to give the whole workload.
WHOLE = {
    "plain": "pages=256 read=0",
    "wrapping": "pages=16 watermark=16384",
    "scattered": "pages=16 watermark=4096",
    "migrating": "pages=64 cpus=2",
    "large_snapshot": "pages=256 snapshot=1",
}
PT = WHOLE | {
    "snapshot": "pages=4 snapshot=1",
    "one_page_snapshot": "pages=1 snapshot=1",
    "slow_reader": "pages=4 read=0",
    "one_page": "pages=1 read=0",
    "paused": "pause=1",
    "samples": f"pages=16 snapshot=1 samples={SAMPLES}",
}
FILTERED = {
    "filter": "filter=1",
    "stop": "stop=1",
    "stop_in_one_page": "stop=1 pages=1 snapshot=1 rounds=2",
}
BTS = {
    "bts_plain": "pages=256 read=0",
    "bts_wrapping": "pages=64 watermark=16384",
    "bts_migrating": "pages=64 cpus=2",
    "bts_snapshot": "pages=4 snapshot=1",
    "bts_slow_reader": "pages=4 read=0",
}
SYSFS = """cd /sys/bus/event_source/devices
files=$(find intel_pt/ intel_bts/ -type f ! -name type ! -path '*/power/*' | sort)
stat -c '%n %a' $files; grep . $files"""


@dataclass
class Pair:
    cpu: str
    stock: vm.Run
    ours: vm.Run

    def __iter__(self):
        return iter((self.stock, self.ours))

    @property
    def program(self):
        return self.ours.directory / "record"


@pytest.fixture(scope="module", params=[
    "broadwell", "gracemont", pytest.param("skylake", marks=pytest.mark.full),
    pytest.param("icelake", marks=pytest.mark.full)])
def pair(request, tmp_path_factory):
    cpu = request.param
    options = PT | {"every_term": f"pages=256 config={EVERY_TERM[cpu]:#x}"}
    options |= {name: f"pmu=intel_bts rounds=20 {text}" for name, text in BTS.items()}
    options |= {} if cpu == "broadwell" else FILTERED
    scripts = {name: guests.record(name, text) for name, text in options.items()}
    scripts |= {"sysfs": SYSFS, "verdicts": f"/tmp/verdicts configs={CONFIGS} > /tmp/v; cat /tmp/v"}
    return Pair(cpu, *(guests.run(tmp_path_factory.mktemp(f"{cpu}-{kernel}"),
                                  ["record", "verdicts"], scripts, cpu=cpu, kernel=kernel,
                                  append="nopti early_pt") for kernel in ("stock", "ours")))


@pytest.fixture(scope="module")
def reference(pair):
    addresses = guests.instructions(pair.stock, "plain", pair.cpu)
    assert len(guests.rounds(addresses, pair.program)) == 100
    return addresses


@pytest.fixture(scope="module")
def bts_reference(pair):
    pairs = guests.branches(pair.stock, "bts_plain")
    assert len(pairs) > 20 * 200 * 3
    return pairs


def verdicts(guest):
    return [tuple(line.split()) for line in guest.output("verdicts").splitlines()]


def test_no_warning_and_no_fault(pair):
    assert guests.faults(pair.ours) == []


def test_sysfs_is_the_same(pair):
    assert "intel_pt/format/psb_period:config:24-27" in pair.ours.output("sysfs")
    assert "intel_bts/" in pair.ours.output("sysfs")
    assert pair.ours.output("sysfs") == pair.stock.output("sysfs")


def test_verdicts_are_the_same(pair):
    ours, stock = verdicts(pair.ours), verdicts(pair.stock)
    assert [(a, b) for a, b in zip(ours, stock, strict=True) if a != b] == []
    on_configs = [verdict for question, verdict in ours if question.startswith("config=")]
    assert len(on_configs) == CONFIGS
    assert min(on_configs.count("OK"), on_configs.count("EINVAL")) > 500


def test_exclusion_and_privilege(pair):
    found = dict(verdicts(pair.ours))
    assert found["pt-then-bts"] == ("EBUSY" if pair.cpu in ("broadwell", "skylake") else "OK")
    assert found["bts-then-branches"] == "EBUSY"
    assert found["intel_pt-unprivileged"] == "OK"
    assert found["intel_bts-unprivileged"] == "EACCES"


def test_bts_refuses_a_precise_event_with_call_chains(pair):
    assert dict(verdicts(pair.ours))["precise-branches-with-call-chains"] != "OK"


@pytest.mark.parametrize("name", [*WHOLE, "every_term"])
def test_the_whole_workload_is_traced(pair, reference, name):
    """With "wrapping" on Broadwell, this shows that single-entry tables wrap correctly."""
    for guest in pair:
        truth.assert_same(guests.instructions(guest, name, pair.cpu), reference)
        counts = guests.counts(guest, name)
        assert (counts["truncated"], counts["partial"], counts["starts"]) == (0, 0, 1)


def test_the_ring_did_wrap(pair):
    assert guests.counts(pair.ours, "wrapping")["bytes"] > 16 * guests.PAGE


@pytest.mark.parametrize("name, pages", [("snapshot", 4), ("one_page_snapshot", 1)])
def test_a_snapshot_has_the_end(pair, reference, name, pages):
    for guest in pair:
        found = guests.instructions(guest, name, pair.cpu)
        assert len(found) > 1000 * pages
        truth.assert_same(found, reference[-len(found):])
        counts = guests.counts(guest, name)
        assert counts["overwrite"] == counts["records"] > 0


@pytest.mark.parametrize("name, pages", [("slow_reader", 4), ("one_page", 1)])
def test_a_slow_reader_gets_the_start_and_is_told(pair, reference, name, pages):
    for guest in pair:
        # The last packet may be cut short, so an error is allowed.
        found = guests.decode(guest, name, pair.cpu).addresses
        found = found[guests.within(found, pair.program)]
        assert len(found) > 1000 * pages
        truth.assert_same(found, reference[:len(found)])
        assert guests.counts(guest, name)["bytes"] == pages * guests.PAGE
    # On Broadwell, the stock driver fills the ring and sets no flag.
    assert guests.counts(pair.ours, name)["truncated"] > 0


def test_pause_and_resume(pair, reference):
    odd_rounds = np.concatenate(guests.rounds(reference, pair.program)[1::2])
    for guest in pair:
        truth.assert_same(guests.instructions(guest, "paused", pair.cpu), odd_rounds)


def test_each_aux_sample_is_a_stretch_of_the_workload(pair, reference):
    twice = np.concatenate([reference, reference])
    for guest in pair:
        data = (guest.directory / "samples.trace").read_bytes()
        assert len(data) >= SAMPLES * SAMPLE_BYTES
        for number in range(1, SAMPLES):
            (guest.directory / "sample.trace").write_bytes(
                data[number * SAMPLE_BYTES:][:SAMPLE_BYTES])
            found = guests.instructions(guest, "sample", pair.cpu)
            assert len(found) > 1000 and guests.is_part(found, twice)


def test_address_filters(pair, reference):
    """The case "stop_in_one_page" shows that TraceStop works in the smallest kind of buffer."""
    if pair.cpu == "broadwell":
        assert dict(verdicts(pair.ours))["two-filters"] != "OK"
        return
    rounds = guests.rounds(reference, pair.program)
    for guest in pair:
        truth.assert_same(guests.decode(guest, "filter", pair.cpu).addresses,
                          reference[guests.within(reference, pair.program, "step_loop")])
        for name, half in ("stop", 50), ("stop_in_one_page", 1):
            # A context switch starts the trace again, so more may follow.
            found = guests.decode(guest, name, pair.cpu).addresses
            assert not guests.within(found, pair.program, "half_way").any()
            before = np.concatenate(rounds[:half])
            truth.assert_same(found[guests.within(found, pair.program)][:len(before)], before)
            assert guests.counts(guest, name)["truncated"] == 0


def test_output_is_never_a_single_range(pair):
    """Some CPUs write wrong data to a single range above a page, so ours always uses ToPA."""
    enables = model.log(pair.ours.directory / "model.log", "enable")
    assert enables and all(entry["ctl"] & 0x100 for entry in enables)


@pytest.mark.parametrize("name", ["bts_plain", "bts_wrapping", "bts_migrating"])
def test_bts_has_every_branch(pair, bts_reference, name):
    for guest in pair:
        pages = None if name == "bts_plain" else 64
        truth.assert_same(guests.branches(guest, name, ring_pages=pages), bts_reference)
        assert guests.counts(guest, name)["truncated"] == 0
    assert guests.counts(pair.ours, name)["bytes"] > 64 * guests.PAGE


def test_a_bts_snapshot_has_the_end(pair, bts_reference):
    for guest in pair:
        found = guests.branches(guest, "bts_snapshot")
        assert len(found) > 500
        truth.assert_same(found, bts_reference[-len(found):])


def test_a_slow_reader_of_bts_gets_the_start_and_is_told(pair, bts_reference):
    for guest in pair:
        found = guests.branches(guest, "bts_slow_reader", ring_pages=4)
        assert len(found) > 200
        truth.assert_same(found[:200], bts_reference[:200])
    assert guests.counts(pair.ours, "bts_slow_reader")["truncated"] > 0
