# SPDX-License-Identifier: GPL-2.0
"""The values that ptlog recovers from crashes, against those that the guest really had."""

import functools
import json

import pytest

from harness import corpus, tool, values
from harness.values import claims, share

# The crash that make test records. Its store was made on CPU 1, by a process that has gone.
QUICK = "other_cpu_field"
EVERY = [pytest.param(name, marks=() if name == QUICK else pytest.mark.full)
         for name in corpus.CRASHES]

recording = functools.cache(corpus.recording)


@functools.cache
def verdicts(name):
    return values.judge(recording(name))


def misses(cpus, kind):
    return sorted((miss for cpu in cpus for miss in cpu.misses if miss.kind == kind),
                  key=lambda miss: -miss.count)[:10]


def assert_targets(cpus, excused=""):
    reads = share(cpus, "entry_reads")
    lost = sum(miss.count for cpu in cpus for miss in cpu.misses
               if miss.kind == "entry_reads" and miss.function == excused)
    assert reads.right / (reads.all - lost) >= values.READS, misses(cpus, "entry_reads")
    assert values.stores(cpus).ratio >= values.STORES, misses(cpus, "stores")
    assert claims(cpus, "assumed").ratio > 1 - values.WRONG_ASSUMED, misses(cpus, "wrong_assumed")


@pytest.mark.parametrize("name", EVERY)
def test_the_crash_is_the_one_meant_and_both_cpus_were_busy(name):
    report = tool.document("report", recording(name) / "vmcore")
    assert report["signature"].partition(":")[2] == corpus.CRASHES[name].function
    assert all(cpu.busy for cpu in verdicts(name))


@pytest.mark.parametrize("name", EVERY)
def test_no_proven_value_is_wrong(name):
    assert claims(verdicts(name), "proven").all > 100_000
    assert misses(verdicts(name), "wrong_proven") == []


def test_one_crash_meets_the_targets_outside_its_encoder():
    """Its driver turns a user's text into capitals, in place. Nothing can tell what that was."""
    assert_targets(verdicts(QUICK), excused="encode_upper")


@pytest.mark.full
def test_the_corpus_meets_the_targets():
    assert_targets([cpu for name in corpus.CRASHES for cpu in verdicts(name)])


@pytest.mark.parametrize("name", EVERY)
def test_no_proven_value_is_wrong_when_the_cpus_are_analysed_together(name):
    assert misses(values.judge(recording(name), together=True), "wrong_proven") == []


@pytest.mark.full
def test_a_long_entry_is_analysed_whole_beside_a_busy_cpu():
    cpus = values.judge(recording("read_null_string"), together=True)
    assert share(cpus, "entry_reads").ratio >= values.READS


@pytest.mark.parametrize("name, guilty", [
    (QUICK, "mailbox_detach"),
    pytest.param("other_cpu_global", "mailbox_stop_counting", marks=pytest.mark.full)])
def test_why_reaches_a_store_of_another_cpu_in_a_system_call_that_had_returned(name, guilty):
    steps = [line for line in tool.lines("why", recording(name) / "vmcore")
             if line["type"] == "step"]
    assert steps[0]["cpu"] == 0
    assert (guilty, "store", 1, "0x0") in [
        (step["function"], step["kind"], step["cpu"], step["value"]) for step in steps], steps


def test_the_registers_in_the_truth_agree_with_its_accesses():
    moves = share(verdicts(QUICK), "moves")
    assert moves.right == moves.all > 100_000


def test_a_falsified_value_is_found():
    lines = tool.lines("insns", recording(QUICK) / "vmcore", "--values", "--cpu=0", "--last=3000")
    claim = next(line["reads"]["rsp"] for line in lines
                 if line.get("reads", {}).get("rsp", {}).get("certainty") == "proven")
    claim["value"] = hex(int(claim["value"], 16) + 8)
    listing = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    verdict = values.judge_listing(values.truth_file(recording(QUICK), 0), input=listing)
    assert claims([verdict], "proven").wrong == 1
