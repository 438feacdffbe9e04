# SPDX-License-Identifier: GPL-2.0
"""Built dumps in which the TSC has stepped, or a guest has written its own into the ring."""

import pytest
from dumps.built import notes, some_calls
from harness import formats, memory, streams, tool
from harness.memory import CALL_TICKS, PAGE, TEXT
from harness.record import Cpu

SIZE = 16 * PAGE
UPTIME, RESTART = 10**11, 10**6
BEFORE, AFTER = some_calls(1000, 1), some_calls(1000, 2)
ASLEEP = UPTIME + len(BEFORE) * CALL_TICKS
OFFSET = ASLEEP - RESTART
OLD_TASK, NEW_TASK = (7, b"old"), (8, b"new")
ANSWERED = Cpu.ASKED | Cpu.ANSWERED
MTC_CTL = memory.CTL | 0x200


def dump(tmp_path, kernel):
    return formats.elf(tmp_path / "dump", kernel.build())


def timed(*words):
    """Each call, with its time."""
    return [(line["to"]["function"], line["tsc"]) for line in tool.lines("branches", *words)
            if line["type"] == "call"]


def at(calls, start):
    return [(name, start + index * CALL_TICKS) for index, name in enumerate(calls)]


def stretch(kernel, calls, tsc):
    """From a start of the recorder to its stop."""
    return kernel.trace(calls, tsc) + streams.fup(TEXT) + streams.pgd()


def resumed_kernel():
    kernel = memory.Kernel()
    kernel.version, kernel.clock_offset = 2, OFFSET
    return kernel


def add_resumed_cpu(kernel, **options):
    cpu = kernel.add_cpu(stretch(kernel, BEFORE, UPTIME) + memory.clock_mark(1, 0, ASLEEP) +
                         kernel.trace(AFTER, RESTART), **options)
    cpu.clock_offset, cpu.clock_marks = OFFSET, 1
    return cpu


@pytest.mark.parametrize("stopped", [True, False])
def test_a_ring_that_spans_a_resume_has_one_scale_in_every_form(tmp_path, stopped):
    kernel = resumed_kernel()
    add_resumed_cpu(kernel, stopped=stopped)
    image = dump(tmp_path, kernel)
    tool.run("save", image, "-o", tmp_path / "saved")
    tool.run("dump", image, tmp_path / "ptout")
    for words in ([image], [tmp_path / "saved"], ["--pt", tmp_path / "ptout.0"]):
        assert timed(*words) == at(BEFORE, UPTIME) + at(AFTER, ASLEEP)


def test_a_ring_that_has_lapped_its_mark_has_the_offset_of_its_row(tmp_path):
    kernel = resumed_kernel()
    add_resumed_cpu(kernel, size=2 * PAGE)
    found = timed(dump(tmp_path, kernel))
    assert len(found) > 400 and found == at(AFTER, ASLEEP)[-len(found):]


@pytest.mark.parametrize("restart", [RESTART, UPTIME - 50_000, 2 * UPTIME])
def test_a_ring_that_never_stopped_is_ordered_across_two_resumes(tmp_path, restart):
    """The TSC comes back far behind the oldest trace, among it, or ahead of it."""
    kernel = resumed_kernel()
    calls = [some_calls(count, count) for count in (5000, 700, 5000)]
    second = UPTIME + 5000 * CALL_TICKS
    third = second + 700 * CALL_TICKS
    older = (stretch(kernel, calls[0], UPTIME) + memory.clock_mark(1, 0, second) +
             stretch(kernel, calls[1], UPTIME) +
             memory.clock_mark(2, second - UPTIME, UPTIME + 700 * CALL_TICKS))
    counts = range(60, 5000, 811)
    for count in counts:
        cpu = kernel.add_cpu(older + kernel.trace(calls[2][:count], restart), stopped=False)
        cpu.clock_offset, cpu.clock_marks = third - restart, 2
    image = dump(tmp_path, kernel)

    for cpu, count in enumerate(counts):
        whole = at(calls[0], UPTIME) + at(calls[1], second) + at(calls[2][:count], third)
        found = timed(image, f"--cpu={cpu}")[:-2]
        start = whole.index(found[0])
        assert len(found) > 4200 and found == whole[start:start + len(found)]
        assert start + len(found) > len(whole) - 60


def test_a_copy_and_an_excerpt_from_before_a_resume_keep_their_own_offsets(tmp_path):
    kernel = resumed_kernel()
    earlier = some_calls(200, 3)
    kernel.add_cpu(kernel.trace(BEFORE[500:], UPTIME + 500 * CALL_TICKS))
    kernel.freeze(memory.WARN, 0, tsc=ASLEEP)
    kernel.keep_copy()
    cpu = add_resumed_cpu(kernel)
    cpu.excerpts = [kernel.excerpt(memory.SLEEP, kernel.trace(earlier, RESTART), tsc=UPTIME // 2,
                                   clock_offset=UPTIME // 4)]
    kernel.freeze(memory.PANIC, tsc=2 * UPTIME)
    image = dump(tmp_path, kernel)

    before = at(earlier, RESTART + UPTIME // 4) + at(BEFORE, UPTIME)
    assert timed(image, "--failure=1") == before
    assert timed(image, "--failure=2") == before + at(AFTER, ASLEEP)


def perf_calls(tmp_path, kernel, flags=ANSWERED):
    kernel.add_cpu(b"").flags = flags
    kernel.freeze(memory.PANIC, tsc=2 * UPTIME)
    return timed(dump(tmp_path, kernel))


def test_a_buffer_of_perf_that_has_not_run_since_a_resume_keeps_its_offset(tmp_path):
    kernel = resumed_kernel()
    trace = kernel.trace(BEFORE, UPTIME)
    kernel.add_aux(trace, steps=(len(trace), 5, 1))
    assert perf_calls(tmp_path, kernel) == at(BEFORE, UPTIME + 5)


def test_a_buffer_of_perf_is_dated_back_to_its_last_resume_but_one(tmp_path):
    kernel = resumed_kernel()
    oldest = some_calls(100, 3)
    older = stretch(kernel, oldest, 3 * UPTIME) + stretch(kernel, BEFORE, UPTIME - 5)
    kernel.add_aux(older + kernel.trace(AFTER, RESTART), steps=(len(older), 5, 2))
    assert perf_calls(tmp_path, kernel) == \
        [(name, None) for name in oldest] + at(BEFORE, UPTIME) + at(AFTER, ASLEEP)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_buffer_of_perf_in_which_the_tsc_has_caught_up_is_never_misdated(tmp_path, wrapped):
    """Once it has wrapped, what lies before the step's place may be a later lap."""
    kernel = resumed_kernel()
    older, size = stretch(kernel, BEFORE, RESTART), (5 if wrapped else 16) * PAGE
    kernel.add_aux(older + kernel.trace(AFTER, 2 * RESTART), size, steps=(len(older), 5, 1))
    found = perf_calls(tmp_path, kernel)
    before = [(name, None) for name in BEFORE] if wrapped else at(BEFORE, RESTART + 5)
    assert len(found) > 1200 and found == (before + at(AFTER, ASLEEP + RESTART))[-len(found):]


@pytest.mark.parametrize("damage, code", [("loop", "damaged"), ("magic", "damaged"),
                                          ("open", "not_frozen")])
def test_a_bad_row_in_the_list_of_buffers_costs_no_earlier_one(tmp_path, damage, code):
    kernel = memory.Kernel()
    last = kernel.add_aux(b"", room=damage == "open")
    first = kernel.add_aux(kernel.trace(BEFORE, UPTIME))
    if damage == "loop":
        kernel.memory.write(last + 8, first.to_bytes(8, "little"))
    elif damage == "magic":
        kernel.memory.write(last, b"junk")
    assert perf_calls(tmp_path, kernel) == at(BEFORE, UPTIME)
    assert notes(tmp_path / "dump") == [code]


@pytest.mark.parametrize("flags, found", [(Cpu.FATAL, []),
                                          (Cpu.FATAL | Cpu.AUX_LOST, ["not_frozen"])])
def test_an_open_buffer_of_a_frozen_cpu_is_read_unless_the_freeze_missed_it(tmp_path, flags, found):
    kernel = memory.Kernel()
    kernel.add_aux(kernel.trace(AFTER, ASLEEP), room=PAGE)
    kernel.add_aux(kernel.trace(BEFORE, UPTIME))
    assert set(perf_calls(tmp_path, kernel, ANSWERED | flags)) == \
        set(at(BEFORE, UPTIME) + ([] if found else at(AFTER, ASLEEP)))
    assert notes(tmp_path / "dump") == found


CALLS = some_calls(9000)
ENTRY, EXIT = 1010, 7010


def with_guest(kernel, offset):
    """The guest takes the place of some calls, for longer than a chunk, with a TSC of its own."""
    code = 0xffffffff88000000
    parts = [kernel.trace(CALLS[:ENTRY], UPTIME, mtc=True), streams.fup(TEXT),
             streams.pip(PAGE, guest=True), streams.tip(code)]
    for index in range(ENTRY, EXIT):
        stamp = streams.tsc(UPTIME + offset + index * CALL_TICKS) + streams.tma(index)
        parts += [streams.mtc(index % 256), streams.tnt("TN" * 6),
                  streams.psb(code, stamp + streams.pip(PAGE, guest=True)) * (index % 50 == 0)]
    whole, skipped = (kernel.trace(calls, UPTIME, mtc=True) for calls in (CALLS, CALLS[:EXIT]))
    return b"".join([*parts, streams.fup(code), streams.pip(PAGE), streams.tip(TEXT),
                     whole[len(skipped):]])


@pytest.mark.parametrize("offset", [-UPTIME // 2, UPTIME])
@pytest.mark.parametrize("stopped", [True, False])
def test_the_time_of_a_guest_does_not_date_the_host(tmp_path, offset, stopped):
    kernel = memory.Kernel()
    kernel.tsc_per_crystal = (CALL_TICKS, 1)
    trace = with_guest(kernel, offset)
    cpu = kernel.add_cpu(trace, size=len(trace) // PAGE * PAGE, stopped=stopped, ctl=MTC_CTL)
    cpu.entries = [memory.switch(UPTIME, OLD_TASK, NEW_TASK)]
    image = dump(tmp_path, kernel)

    host = at(CALLS, UPTIME)
    found = timed(image)[:-2]
    start = host.index(found[0])
    assert start < ENTRY and len(found) > len(host) - EXIT
    assert found == (host[start:ENTRY] + host[EXIT:])[:len(found)]
    calls = [line for line in tool.lines("calls", image) if line["type"] == "call"]
    assert {line["comm"] for line in calls} == {"new"}
    stamps = [line["tsc"] for line in tool.lines("packets", image) if line["tsc"]]
    assert stamps == sorted(stamps) and stamps[-1] <= host[-1][1]
