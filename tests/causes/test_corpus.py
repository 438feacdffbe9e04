# SPDX-License-Identifier: GPL-2.0
"""The causes that ptlog report names, against the labels of a corpus of bugs."""

import functools
import re

import pytest

from harness import bugs, causes, tool, vm

# For each kind, a bug that is quick to record.
QUICK = {"bad_pointer": "suspend_null", "bad_value": "frame_divide",
         "use_after_free": "freed_with_work", "double_free": "abort_then_reset",
         "broken_list": "added_twice", "broken_timer": "timer_set_up_again",
         "broken_refcount": "extra_put", "overrun": "next_object",
         "unloaded_code": "operation_left", "race": "paused_in_wait", "deadlock": "both_orders",
         "lock_held": "mutex_kept", "no_wakeup": "never_completed",
         "endless_loop": "empty_descriptor"}
# Every module has these.
ALIASES = {"init_module", "cleanup_module"}
DEFINITION = re.compile(r"^\w[^(;=\n]*?(\w+)\([^;{]*\)\n\{", re.MULTILINE)


@functools.cache
def verdict(title, name):
    bug = bugs.table(title)[name]
    return causes.judge(bug, bugs.recording(name, bug))


def verdicts(*titles):
    return {name: verdict(title, name) for title in titles for name in bugs.table(title)}


@pytest.mark.parametrize("kind", bugs.KINDS)
def test_the_guilty_function_is_the_first_candidate(kind):
    found = verdict("seen", QUICK[kind])
    assert found.bug.kind == kind
    assert found.first and not found.wrongly_proven, (found.bug.guilty, found.candidates[:3])


@pytest.mark.parametrize("name, kind, evidence", [
    ("freed_with_work", "use_after_free", "free"), ("abort_then_reset", "double_free", "free"),
    ("added_twice", "broken_list", "store"), ("extra_put", "broken_refcount", "store"),
    ("next_object", "overrun", "store"), ("operation_left", "unloaded_code", "store"),
    ("paused_in_wait", "race", "store"), ("left_on_stack", "use_after_free", "store")])
def test_the_cause_has_its_kind_and_its_evidence(name, kind, evidence):
    found = verdict("seen", name)
    assert found.first and found.diagnosis["kind"] == kind
    assert found.candidates[0]["evidence"][0]["kind"].endswith(evidence)
    times = [fact["tsc"] for fact in found.diagnosis["story"] if fact["tsc"]]
    assert len(times) > 1 and times == sorted(times)


@pytest.mark.full
@pytest.mark.parametrize("name, places, text", [
    ("ampdu_1", 1, "made a store that fits"), ("gnssrx_2", 1, "freed it"),
    ("lorarf_2", 1, "freed it"), ("qtreefs_1", 1, "was the last to link the entry"),
    ("uacstream_3", 1, "gave it back"), ("gtptun_2", 1, "made the object"),
    ("pcmloop_1", 1, "wrote"), ("pinbuf_2", 1, "freed an object while"),
    ("tickmux_1", 1, "made a store that fits"), ("phybus_2", 1, "ran at the unload"),
    ("bnepsess_2", 1, "replaced a pointer"), ("rfcdlc_2", 1, "dropped 2 references"),
    ("drmgem_1", 1, "dropped"), ("fpgamgr_3", 3, "wrote"),
    ("ivcrypt_1", 1, "may have written to it"), ("xumem_1", 3, "gave back such memory"),
    ("ffsep_2", 1, "freed it"), ("ipoibmc_2", 1, "freed it"), ("x25link_3", 1, "freed it"),
    ("vhostif_2", 1, "stored"), ("watchq_1", 1, "made a store that fits")])
def test_a_rule_that_needs_a_real_kernel_names_the_guilty_function(name, places, text):
    """The totals of the corpus would hide the loss of one rule."""
    found = verdict("studied", name)
    named = [each for each in found.candidates[:places] if found.is_guilty(each["function"])]
    assert named and named[0]["evidence"][0]["text"].startswith(text), found.candidates[:3]
    assert found.first or not found.sure


def test_a_saved_trace_has_the_cause_that_took_the_memory_of_the_dump(tmp_path):
    found = verdict("seen", "freed_with_work")
    tool.run("save", bugs.recording("freed_with_work", found.bug) / "vmcore", "-o", tmp_path / "a")
    tool.run("save", tmp_path / "a", "-o", tmp_path / "b")
    for name in "ab":
        report = tool.document("report", tmp_path / name)
        assert [(fact["function"], fact["text"]) for fact in report["diagnosis"]["story"]] == [
            (fact["function"], fact["text"]) for fact in found.diagnosis["story"]]
        assert [(each["function"], each["certainty"]) for each in report["candidates"]] == [
            (each["function"], each["certainty"]) for each in found.candidates]


@pytest.mark.full
@pytest.mark.parametrize("titles", [("seen", "studied", "real"), ("unseen",)], ids="+".join)
def test_the_corpus_meets_the_targets(titles):
    found = verdicts(*titles)
    rows = causes.table(list(found.values()))
    assert all(row.total for row in rows)
    assert [row for row in rows if not row.holds] == [], \
        {name: each.rank for name, each in found.items() if not each.first}


@pytest.mark.full
def test_the_damage_is_from_a_thousand_to_a_billion_instructions_old():
    damages = [each.damage for each in verdicts("seen").values()]
    distances = sorted(damage.distance for damage in damages)
    assert distances[0] < 10**4 and distances[-1] > 10**9
    assert sum(not damage.inside for damage in damages) >= len(damages) / 5


@pytest.mark.parametrize("title", [
    pytest.param(title, marks=() if title == "seen" else pytest.mark.full) for title in bugs.SETS])
def test_ptlog_knows_no_function_of_the_corpus(title):
    table = bugs.table(title).values()
    sources = {path for bug in table if bug.modules for path in bug.folder.glob("*.c")}
    names = {name for path in sources for name in DEFINITION.findall(path.read_text())}
    names = names.union(*(party for bug in table for party in bug.parties)) - ALIASES
    words = {word for path in (vm.CHECKOUT / "tools/ptlog").rglob("*.[ch]")
             for word in re.findall(r"\w+", path.read_text())}
    assert names and not names & words
