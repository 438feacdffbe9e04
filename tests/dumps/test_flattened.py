# SPDX-License-Identifier: GPL-2.0
"""Flattened dumps are read where they lie: whole, cut off and hostile."""

import os
import random
import struct

import pytest
from dumps.built import CALLS, assert_whole, crashed, notes
from harness import formats, memory, tool
from harness.memory import PAGE

EITHER = pytest.mark.parametrize("write", [formats.elf, formats.kdump])


def in_pieces(data, size):
    return [(at, data[at:at + size]) for at in range(0, len(data), size)]


@pytest.fixture
def kernel():
    return crashed(*CALLS)


@EITHER
def test_it_is_read_with_no_copy(tmp_path, kernel, write):
    pieces = in_pieces(write(tmp_path / "dump", kernel.build()).read_bytes(), 777)
    random.Random(1).shuffle(pieces)
    flat = formats.writes(tmp_path / "flat", pieces)
    assert_whole(flat, under=["prlimit", "--fsize=0"])
    status = tool.document("status", flat)
    assert (status["format"], status["notes"]) == ("flattened", [])


@EITHER
@pytest.mark.parametrize("seed", range(3))
def test_later_write_replaces_an_earlier_one(tmp_path, kernel, write, seed):
    data, draw = write(tmp_path / "dump", kernel.build()).read_bytes(), random.Random(seed)
    pieces = [(0, b"\x55" * len(data)), (0, data)]
    for _ in range(300):
        start, size = draw.randrange(len(data)), draw.choice([1, 50, 9000])
        around = max(start - draw.choice([0, 1, 70]), 0)
        cut = start + draw.randrange(size)
        pieces += [(start, b"\x55" * len(data[start:start + size])), (cut, data[cut:start + size]),
                   (around, data[around:cut])]
    flat = formats.writes(tmp_path / "flat", [piece for piece in pieces if piece[1]])
    assert_whole(flat)
    assert notes(flat) == []


def test_blank_stretches_of_the_bitmap_need_not_be_written(tmp_path):
    pages = crashed(*CALLS, base=1 << 30).build()
    data = formats.kdump(tmp_path / "dump", pages).read_bytes()
    pieces = [piece for piece in in_pieces(data, PAGE) if any(piece[1])]
    assert len(pieces) + 10 < len(data) // PAGE
    assert_whole(formats.writes(tmp_path / "flat", pieces))


def test_memory_that_was_never_written_is_a_gap_and_not_zeros(tmp_path, kernel):
    pages = kernel.build()
    data = formats.elf(tmp_path / "dump", pages).read_bytes()
    lost = data.index(pages.pages[kernel.cpus[1].regions[0] + PAGE]) + 500
    flat = formats.writes(tmp_path / "flat", [(0, data[:lost]), (lost + 9, data[lost + 9:])])
    assert notes(flat) == ["damaged"] and tool.gaps(flat) == [set(), {"missing_page"}]
    assert all(stream["packets"]["pad"] == 0 for stream in tool.document("stats", flat)["streams"])


def test_cut_one_gives_what_it_holds(tmp_path):
    kernel = memory.Kernel()
    tables, kernel.free = kernel.free, 0x400000
    for calls in CALLS:
        kernel.add_cpu(kernel.trace(calls))
    kernel.free = tables
    data = formats.elf(tmp_path / "dump", kernel.build()).read_bytes()
    flat = formats.writes(tmp_path / "flat", in_pieces(data, 5000))
    os.truncate(flat, flat.stat().st_size - 11 * PAGE)
    assert "truncated" in notes(flat)
    assert tool.called(flat, "--cpu=0") == CALLS[0]
    found = tool.called(flat, "--cpu=1")
    assert 1000 < len(found) < 3000 and found == CALLS[1][:len(found)]


@EITHER
@pytest.mark.parametrize("size", [12, PAGE, PAGE + 9, PAGE + 50, 3 * PAGE + 100, 5 * PAGE])
def test_one_cut_before_its_trace_says_so(tmp_path, kernel, write, size):
    data = write(tmp_path / "dump", kernel.build()).read_bytes()
    flat = formats.writes(tmp_path / "flat", in_pieces(data, 1000))
    os.truncate(flat, size)
    assert tool.error("report", flat)["code"] == "truncated"


def test_one_without_its_end_is_told_to_be_cut(tmp_path, kernel):
    flat = formats.flattened(tmp_path / "flat", formats.kdump(tmp_path / "dump", kernel.build()))
    os.truncate(flat, flat.stat().st_size - 16)
    assert notes(flat) == ["truncated"]
    assert_whole(flat)


@pytest.mark.parametrize("offset, size", [(2**64 - 9, 20), (2**63, 1), (2**24, 2**64 - 2), (0, 0)])
def test_absurd_write_ends_it(tmp_path, kernel, offset, size):
    flat = formats.flattened(tmp_path / "flat", formats.elf(tmp_path / "dump", kernel.build()))
    flat.write_bytes(flat.read_bytes()[:-16] + struct.pack(">QQ", offset, size) + b"\xff" * 36)
    assert notes(flat) == ["truncated"]
    assert_whole(flat)


def test_endless_tiny_writes_are_refused(tmp_path):
    flat = formats.writes(tmp_path / "flat", ((at, b"x") for at in range(100_000)))
    assert "far more pieces" in tool.error("report", flat)["message"]


def test_small_one_cannot_claim_gigabytes_of_bitmaps(tmp_path, kernel):
    data = formats.kdump(tmp_path / "dump", kernel.build()).read_bytes()
    # The last write would leave a hole where the bitmaps are.
    flat = formats.writes(tmp_path / "flat", [
        (0, data), (436, struct.pack("<I", 1 << 21)), (PAGE + 96, struct.pack("<Q", 1 << 35)),
        (9 << 30, b"\0")])
    assert tool.error("report", flat, under=["prlimit", f"--as={1 << 30}"])["code"] == "truncated"
