# SPDX-License-Identifier: GPL-2.0
"""Dumps with more than one failure, and the older trace that is put before a ring or a copy."""

import shlex
import struct

import pytest
from dumps.built import SECRET, is_tail, some_calls
from dumps.test_saved import contents
from harness import formats, libipt, memory, tool
from harness.memory import (ADOPTED, BUG, CALL_TICKS, FATAL, HELD, LIST, OOPS, PAGE, PANIC, SLEEP,
                            STALL, START_TSC, STOPPED, SURVIVED, USER, WARN)

CALLS = [some_calls(500, seed) for seed in range(3)]
MANY = some_calls(20_000)


def kernel_with(*copies, rings=None, replaced=0):
    """A copy is its flags and its reasons. The Nth trace has CALLS[N], and ends at N + 1 s."""
    kernel = memory.Kernel()
    kernel.replaced = replaced
    for number, (flags, *reasons) in enumerate([*copies, rings or (0,)]):
        end = (number + 1) * 10**9
        kernel.add_cpu(kernel.trace(CALLS[number], end - 10**6)).state = SECRET
        kernel.log.append((end, b"line %d" % (number + 1)))
        for later, reason in enumerate(reasons):
            kernel.freeze(reason, SURVIVED if number < len(copies) else flags, 0,
                          end + 1000 * later, end, "boom")
        if number < len(copies):
            kernel.keep_copy(flags)
    return kernel


def dump_of(directory, kernel):
    return formats.elf(directory / "vmcore", kernel.build())


@pytest.fixture
def three(tmp_path):
    return dump_of(tmp_path, kernel_with((HELD, OOPS), (0, WARN), rings=(FATAL | STOPPED, PANIC)))


@pytest.mark.parametrize("copies, rings, shown, number", [
    ([(HELD, OOPS)], (FATAL | STOPPED, PANIC), 1, 2),
    ([(HELD, OOPS), (ADOPTED, WARN)], (FATAL | STOPPED, PANIC), 1, 2),
    ([(0, WARN), (HELD, OOPS)], (STOPPED, USER), 1, 2),
    ([(HELD, BUG), (HELD, OOPS)], None, 0, 1),
    ([(0, WARN)], (STOPPED, USER), 1, 2),
    ([(0, WARN)], None, 1, None)])
def test_default_is_the_fatal_failure_else_the_oldest_held_else_the_rings(tmp_path, copies, rings,
                                                                          shown, number):
    dump = dump_of(tmp_path, kernel_with(*copies, rings=rings))
    assert tool.called(dump) == CALLS[shown]
    assert tool.document("report", dump)["failure"] == number


def test_failures_count_by_age_and_not_by_their_rows(tmp_path):
    kernel = kernel_with((HELD, OOPS), (HELD, BUG))
    kernel.copies.reverse()
    dump = dump_of(tmp_path, kernel)
    assert [tool.called(dump, f"--failure={word}") for word in (1, 2, "rings")] == CALLS


def test_failure_that_is_not_there_gets_a_list_of_those_that_are(three):
    error = tool.error("calls", three, "--failure=4")
    assert error["code"] == "no_such_failure"
    assert "1 (oops at 1.000000 s), 2 (warn at 2.000000 s), 3 (panic" in error["remedy"]
    for word in "0", "last":
        tool.run("calls", three, f"--failure={word}", status=2)


def test_report_names_the_other_failures_and_the_commands_that_show_them(three):
    report, text = tool.document("report", three), tool.run("report", three).stdout
    assert [(other["number"], other["reason"], other["provisional"])
            for other in report["other_failures"]] == [(1, "oops", False), (2, "warn", True)]
    assert report["log"] == ["line 3"] and not report["stale"]
    for other in report["other_failures"]:
        assert other["headline"] in text and other["command"] in text
        own = tool.document(*shlex.split(other["command"])[1:])
        assert (own["headline"], own["signature"]) == (other["headline"], other["signature"])
        assert own["log"] == [f"line {other['number']}"]
        assert [each["fatal"] for each in own["other_failures"]] == [False, True]
    first = tool.run("report", three, "--failure=1").stdout
    assert first.startswith("Oops") and f"ptlog calls {three} --failure 1 " in first


def test_chain_that_ends_in_a_panic_is_one_failure_whose_trace_ends_at_its_start(tmp_path):
    dump = dump_of(tmp_path, kernel_with((ADOPTED, LIST, BUG), rings=(FATAL | STOPPED, PANIC)))
    report, text = tool.document("report", dump), tool.run("report", dump).stdout
    assert report["signature"].startswith("list:") and tool.called(dump) == CALLS[0]
    assert [freeze["reason"] for freeze in report["then"]] == ["bug", "panic"]
    assert (report["other_failures"], report["stale"]) == ([], False)
    assert report["log"] == ["line 1", "line 2"]
    assert "Then       BUG, 1.0 us later\n" in text and 'Then       Panic: "boom"' in text
    assert tool.error("report", dump, "--failure=2")["code"] == "no_such_failure"


def test_held_failure_reads_as_frozen_while_recording_goes_on(tmp_path):
    dump = dump_of(tmp_path, kernel_with((HELD, OOPS), (0, WARN), replaced=2))
    status = tool.document("status", dump)
    assert (status["state"], status["recording"], status["replaced_failures"]) == (
        "frozen", True, 2)
    assert [(freeze["reason"], freeze["survived"], freeze["ends_trace"])
            for freeze in status["freezes"]] == [("oops", True, True)]
    assert [failure["reason"] for failure in status["failures"]] == ["oops", "warn"]
    assert "recording goes on" in tool.run("status", dump).stdout
    for command in "status", "report":
        assert "2 more failures' traces are lost" in tool.run(command, dump).stdout
    assert tool.document("status", dump_of(tmp_path, kernel_with((0, WARN))))["state"] == (
        "recording")


def test_saved_trace_keeps_every_failure_and_the_rings_but_no_stack(tmp_path):
    dump = dump_of(tmp_path, kernel_with((HELD, OOPS), (0, WARN)))
    (tmp_path / "saved").mkdir()
    saved = tmp_path / "saved/vmcore"
    assert tool.document("save", dump, "-o", saved)["failures"] == 2
    assert SECRET in dump.read_bytes() and SECRET not in contents(saved)
    for flags in [], ["--failure=2"], ["--failure=rings"]:
        for command in "report", "branches":
            before, after = (tool.run(command, "vmcore", "--json", *flags, cwd=path.parent).stdout
                             for path in (dump, saved))
            assert before == after.replace('"format":"saved"', '"format":"elf"')


def test_failure_that_was_selected_is_the_one_that_its_files_show(tmp_path, three):
    tool.run("save", three, "--failure=2", "-o", tmp_path / "saved")
    assert tool.called(tmp_path / "saved") == CALLS[1]
    assert tool.called(tmp_path / "saved", "--failure=3") == CALLS[2]
    tool.run("dump", three, "--failure=1", tmp_path / "ptout")
    assert tool.called("--pt", tmp_path / "ptout.0") == CALLS[0]
    assert "its trace is not in this input" in tool.run("report", "--pt",
                                                        tmp_path / "ptout.0").stdout


def test_many_cpus_with_copies_are_saved_in_32_mib(tmp_path):
    kernel = memory.Kernel()
    trace = kernel.trace(MANY) * 8
    entries = [memory.switch(START_TSC + step, (step, b"one"), (step + 1, b"two"), 1)
               for step in range(4000)]
    for flags in HELD, HELD, None:
        first = kernel.add_cpu(trace, size=2 << 20)
        first.entries = entries
        kernel.cpus = [first] * 48
        kernel.freeze(OOPS)
        if flags:
            kernel.keep_copy(flags)
    kernel.memory.write(256 << 20, b"The end of its memory")
    tool.run("save", dump_of(tmp_path, kernel), "-o", tmp_path / "saved",
             under=["prlimit", f"--data={32 << 20}"])
    for number in 1, 2, 3:
        status = tool.document("status", tmp_path / "saved", f"--failure={number}")
        assert [len(cpu["buffers"]) for cpu in status["cpus"]] == [1] * 48


def tsc_of(call):
    return START_TSC + call * CALL_TICKS


def copy_and_ring(copied, ring_size, calls=15_000):
    """The failure came after so many of the 20,000 calls."""
    kernel = memory.Kernel()
    copy = kernel.add_cpu(kernel.trace(MANY[:calls]), size=4 * PAGE)
    if not copied:
        copy.buffer, copy.flags = b"", 1
    kernel.freeze(OOPS, SURVIVED, tsc=tsc_of(calls))
    kernel.keep_copy(HELD)
    return kernel, copy, kernel.add_cpu(kernel.trace(MANY), size=ring_size * PAGE)


def test_ring_that_reaches_further_back_than_the_copy_is_used(tmp_path):
    kernel, copy, ring = copy_and_ring(True, 128)
    ring.entries = [memory.switch(tsc_of(call), (call, b"early"), (call + 1, b"late"))
                    for call in (100, 14_900, 16_000)]
    copy.entries, copy.lost_tsc = ring.entries[1:2], tsc_of(100)
    dump = dump_of(tmp_path, kernel)
    assert tool.called(dump) == MANY[:15_000] and tool.gaps(dump) == [set()]
    assert {line["comm"] for line in tool.lines("calls", dump)[:20]} == {"early"}


def test_ring_that_has_moved_on_adds_nothing_to_the_copy(tmp_path):
    found = tool.called(dump_of(tmp_path, copy_and_ring(True, 8)[0]))
    assert is_tail(found, MANY[:15_000], 900) and len(found) < 1200


def test_ring_stands_in_for_the_copy_of_a_cpu_that_did_not_answer(tmp_path):
    dump = dump_of(tmp_path, copy_and_ring(False, 128, 15_020)[0])
    assert tool.called(dump) == MANY[:15_020]


def with_excerpts(directory, *pieces):
    """A ring of 16 KiB, and an excerpt for each function of the whole trace."""
    kernel = memory.Kernel()
    trace = kernel.trace(MANY)
    kernel.add_cpu(trace, size=4 * PAGE).excerpts = [kernel.excerpt(STALL, piece(trace))
                                                     for piece in pieces]
    kernel.freeze(PANIC, tsc=tsc_of(len(MANY)))
    return dump_of(directory, kernel)


def test_excerpts_that_overlap_join_without_a_gap(tmp_path):
    dump = with_excerpts(tmp_path, lambda trace: trace[-30_001:-5000],
                         lambda trace: trace[-50_003:-25_000], lambda trace: trace[-45_000:-40_000])
    assert is_tail(tool.called(dump), MANY, 3300) and tool.gaps(dump) == [{"wrap"}]


def test_excerpt_that_ends_before_the_ring_is_followed_by_a_gap(tmp_path):
    dump = with_excerpts(tmp_path, lambda trace: trace[:10_005])
    tool.run("save", dump, "-o", tmp_path / "saved")
    (tmp_path / "plain").mkdir()
    plain = with_excerpts(tmp_path / "plain")
    ring = tool.called(plain)
    for path in dump, tmp_path / "saved":
        found = tool.called(path)
        assert found == MANY[:len(found) - len(ring)] + ring and len(found) > len(ring) + 600
        assert tool.gaps(path) == [{"wrap", "overwritten"}]
        assert tool.document("status", path)["cpus"] == tool.document("status", plain)["cpus"]


def test_another_decoder_sees_that_gap_as_an_overflow(tmp_path):
    dump = with_excerpts(tmp_path, lambda trace: trace[:10_005], lambda trace: trace[20_000:30_002])
    tool.run("dump", dump, tmp_path / "ptout")
    (tmp_path / "text").write_bytes(memory.Kernel().text)
    flow = libipt.decode(tmp_path / "ptout.0",
                         [libipt.Segment(tmp_path / "text", 0, 5 * memory.SLOT, memory.TEXT)])
    names = {address: name for name, address in memory.Kernel().addresses.items()}
    theirs = [names[address] for address in flow.addresses if names.get(address, "dispatch") !=
              "dispatch"]
    assert list(flow.addresses).count(libipt.GAP) == 2
    assert not [error for error in flow.errors if "overflow" not in error]
    assert theirs[:600] == MANY[:600] and theirs[-1000:] == MANY[-1000:]


def test_excerpt_whose_start_was_overwritten_gives_only_true_trace(tmp_path):
    dump = with_excerpts(tmp_path, lambda trace: trace[-12_000:-9995] + trace[-28_000:-10_000])
    assert is_tail(tool.called(dump), MANY, 1800) and tool.gaps(dump) == [{"wrap"}]


def test_copy_has_its_own_excerpts_and_those_of_the_ring_from_before_it(tmp_path):
    kernel, copy, ring = copy_and_ring(True, 8)

    def excerpt(kind, name, call, tsc):
        return kernel.excerpt(kind, kernel.trace([name] * 10, tsc_of(call)), tsc_of(tsc))

    copy.excerpts = [excerpt(STALL, "alpha", 200, 210)]
    ring.excerpts = [excerpt(SLEEP, "beta", 100, 110), excerpt(SLEEP, "gamma", 16_000, 16_010)]
    found = tool.called(dump_of(tmp_path, kernel))
    assert found[:20] == ["beta"] * 10 + ["alpha"] * 10 and is_tail(found[20:], MANY[:15_000], 900)


def test_impossible_excerpt_costs_only_itself(tmp_path):
    kernel = memory.Kernel()
    good = kernel.excerpt(STALL, kernel.trace(["alpha"] * 10, 1000))
    kernel.add_cpu(kernel.trace(CALLS[0])).excerpts = [
        good[:4] + b"\xff" * 4 + good[8:], good[:8] + b"\xf0" * 8 + good[16:], good]
    kernel.freeze(PANIC)
    dump = dump_of(tmp_path, kernel)
    assert tool.called(dump) == ["alpha"] * 10 + CALLS[0]
    assert "impossible excerpt" in tool.run("stats", dump).stderr


def test_copy_that_is_damaged_leaves_the_other_failures(tmp_path):
    kernel = kernel_with((HELD, OOPS), (HELD, BUG))
    image = kernel.build()
    image.write(kernel.places["copies"] + 8, struct.pack("<Q", 1 << 50))
    dump = formats.elf(tmp_path / "vmcore", image)
    assert tool.document("report", dump)["other_failures"][0]["reason"] == "bug"
    tool.run("save", dump, "-o", tmp_path / "saved")
    assert tool.called(tmp_path / "saved", "--failure=2") == CALLS[1]
    for path in dump, tmp_path / "saved":
        assert tool.error("export", path, "--format=perf", "-o", tmp_path / "perf.data")[
            "code"] == "no_trace"
