# SPDX-License-Identifier: GPL-2.0
"""A wiped page of a buffer is a gap, and the padding of CPUs and drivers is not."""

import struct
from pathlib import Path
from typing import Any

import pytest

from harness import formats, memory, tool
from harness.memory import CALL_TICKS, PAGE, SLOT, START_TSC, TEXT
from harness.streams import MODE64, PAD, PSB, PSBEND, Program, fup, psb, tip, tnt, tsc

CALLS = ["alpha", "beta", "beta"] * 1500
RECORD = 24
ALPHA, BETA = TEXT + SLOT, TEXT + 2 * SLOT
# The dispatcher calls alpha, which returns, and the dispatcher jumps back.
ROUND = [(TEXT, ALPHA), (ALPHA + 5, TEXT + 2), (TEXT + 2, TEXT)]


def wiped(data: bytes, *pages: int) -> bytes:
    for page in pages:
        data = data[:page * PAGE] + bytes(PAGE) + data[(page + 1) * PAGE:]
    return data


def dump_of(directory: Path, data: bytes, kind: int = memory.RECORDER) -> Path:
    kernel = memory.Kernel()
    kernel.add_cpu(data, size=48 * PAGE, kind=kind)
    kernel.freeze(memory.PANIC)
    return formats.elf(directory / "dump", kernel.build())


def gaps(*words: tool.Word) -> list[Any]:
    return list(tool.document("stats", *words)["streams"][0]["gaps"])


def extents(lines: list[Any]) -> list[tuple[str, int, int]]:
    return [(line["cause"], line["offset"], line["bytes"]) for line in lines if "cause" in line]


def records(rows: list[tuple[int, int]], flags: int = 0) -> bytes:
    return b"".join(struct.pack("<3Q", *row, flags) for row in rows)


@pytest.mark.parametrize("form", ["dump", "saved", "stream"])
def test_each_wiped_page_is_a_gap_and_no_call_is_made_up(tmp_path: Path, form: str) -> None:
    """The second pair of pages lies across the start of a chunk."""
    trace = memory.Kernel().trace(CALLS)
    words: list[tool.Word] = [dump_of(tmp_path, wiped(trace, 1, 3, 4, 9))]
    if form == "saved":
        tool.run("save", *words, "-o", tmp_path / "saved")
        words = [tmp_path / "saved"]
    elif form == "stream":
        tool.run("dump", *words, tmp_path / "ptout")
        words = ["--pt", tmp_path / "ptout.0"]

    found = gaps(*words)
    assert [gap["cause"] for gap in found] == ["zeros"] * 3
    for gap, (first, end) in zip(found, [(1, 2), (3, 5), (9, 10)]):
        assert first * PAGE - 8 < gap["offset"] <= first * PAGE
        assert gap["offset"] + gap["bytes"] >= trace.index(PSB, end * PAGE)
        assert gap["end_tsc"] - gap["begin_tsc"] > 250 * CALL_TICKS
    assert [cause for cause, _, _ in extents(tool.lines("packets", *words))] == ["zeros"] * 3

    calls = [line for line in tool.lines("branches", *words) if line["type"] == "call"]
    assert len(calls) > len(CALLS) // 2
    for call in calls:
        assert call["to"]["function"] == CALLS[(call["tsc"] - START_TSC) // CALL_TICKS]


def test_zeros_at_any_place_cut_the_flow_and_are_not_blamed_on_the_code(program: Program) -> None:
    head = psb(program["start"], tsc(0x0101_0101_0101)) + tnt("T") + tip(program["start"])
    tail = tnt("N") + psb(program["start"], tsc(2 << 40)) + tnt("T")
    for cut in range(len(PSB), len(head) + 1):
        stream = head[:cut] + bytes(PAGE) + tail
        assert program.path(stream).removeprefix("start test ") == "[zeros] start test", cut
        assert [cause for cause, _, _ in extents(list(program.list("packets", stream)))] == [
            "zeros"]


def test_a_psb_does_not_end_beyond_zeros(program: Program) -> None:
    stream = PSB + tsc(5) + bytes(PAGE) + MODE64 + fup(program["start"]) + PSBEND + tnt("T")
    assert program.path(stream) == "[zeros]"


def test_zeros_are_a_gap_at_the_end_and_alone(program: Program) -> None:
    assert program.path(psb(program["start"]) + tnt("T") + bytes(PAGE)) == "start test [zeros]"
    assert program.path(bytes(PAGE)) == "[zeros]"


def test_padding_and_the_unused_part_of_a_buffer_are_no_gap(program: Program) -> None:
    stream = (bytes(3 * PAGE) + psb(program["start"], PAD * 600) + PAD * 600 + tnt("T") +
              (PAD * 600 + tip(program["start"]) + tnt("T")) * 10)
    assert program.path(stream) == "start test" + " skip far start test" * 10
    assert not extents(list(program.list("packets", stream)))


@pytest.mark.parametrize("pages", [(1,), (2,), (3,), (3, 4), (5, 6, 7, 8, 9, 10)], ids=str)
@pytest.mark.parametrize("flags", [0, 0x10])
def test_wiped_bts_records_are_a_gap(tmp_path: Path, pages: tuple[int, ...], flags: int) -> None:
    """Without flags, page 3 looks like padding, and only the code shows that it is none."""
    rows = ([ROUND[0], (ALPHA, BETA), (BETA + 5, TEXT + 2), ROUND[2]] + ROUND) * 400
    dump = dump_of(tmp_path, wiped(records(rows, flags), *pages), memory.PERF_BTS)
    (cause, offset, size), = extents(gaps(dump))
    assert cause == "zeros"
    assert abs(offset - pages[0] * PAGE) < RECORD and abs(size - len(pages) * PAGE) < 2 * RECORD
    assert {(int(line["from"]["address"], 16), int(line["to"]["address"], 16))
            for line in tool.lines("branches", dump) if line.get("from")} == set(rows)
    if flags or pages != (3,):
        assert {cause for cause, _, _ in extents(tool.lines("packets", dump))} == {"zeros"}


def test_the_longest_padding_of_a_bts_driver_is_no_gap(tmp_path: Path) -> None:
    dump = dump_of(tmp_path, records((ROUND * 100 + [(0, 0)] * 171) * 5 + ROUND), memory.PERF_BTS)
    assert not gaps(dump)
    assert len(tool.called(dump)) == 501
