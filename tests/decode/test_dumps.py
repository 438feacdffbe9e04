# SPDX-License-Identifier: GPL-2.0
"""What only a dump can hold: BTS records, and pauses of the recorder."""

import struct

import pytest

from harness import formats, memory, tool
from harness.memory import SLOT, START_TSC, TEXT

# The dispatcher is "call *%rax; jmp dispatch", and each function "nop; ret".
ALPHA, BETA, UNKNOWN = TEXT + SLOT, TEXT + 2 * SLOT, 0xffffffffd0000000
ROUND = [(TEXT, ALPHA), (ALPHA + 5, TEXT + 2), (TEXT + 2, TEXT)]


def bts(path, records):
    kernel = memory.Kernel()
    data = b"".join(struct.pack("<3Q", *record, 0) for record in records)
    kernel.add_cpu(data, size=48 * memory.PAGE, kind=memory.PERF_BTS)
    kernel.freeze(memory.PANIC)
    return formats.elf(path / "core", kernel.build())


def branches(core, *options):
    return [(line["type"], int(line["from"]["address"], 16), int(line["to"]["address"], 16))
            for line in tool.lines("branches", core, *options) if line.get("from") and line["to"]]


def test_bts_records_are_classified_and_the_code_between_them_walked(tmp_path):
    """They fill several chunks, and some are padding."""
    core = bts(tmp_path, (ROUND + [(0, 0)]) * 1000)
    expected = [(kind, *record) for kind, record in zip(("call", "return", "jump"), ROUND)]
    assert branches(core) == expected * 1000
    assert branches(core, "--last=2", "--reverse") == expected[:0:-1]
    stats, = tool.document("stats", core)["streams"]
    assert [stats[key] for key in ("format", "records", "instructions", "gaps")] == [
        "bts", 3000, 4000, []]
    assert len(tool.lines("packets", core)) == 3000


def test_a_bts_record_that_no_branch_explains_is_an_interrupt(tmp_path):
    core = bts(tmp_path, [(TEXT, ALPHA), (ALPHA, BETA), (BETA + 5, TEXT + 2), (TEXT + 2, BETA)])
    assert [kind for kind, _, _ in branches(core)] == ["call", "interrupt", "return", "interrupt"]


def test_bts_records_are_listed_where_code_is_missing_or_does_not_fit(tmp_path):
    records = [(TEXT, UNKNOWN), (UNKNOWN + 4, UNKNOWN + 9), (UNKNOWN + 12, TEXT + 2),
               (TEXT + 2, TEXT), (BETA + 5, TEXT + 2)]
    core = bts(tmp_path, records)
    assert [branch[1:] for branch in branches(core)] == records
    assert [gap["cause"] for gap in tool.document("stats", core)["streams"][0]["gaps"]] == [
        "no_code", "mismatch"]


@pytest.mark.parametrize("stop_cause, cause",
                         [(2, "perf"), (4, "lbr_bts"), (5, "vmx"), (6, "stopped")])
def test_a_pause_is_a_gap_with_its_cause_and_times(tmp_path, stop_cause, cause):
    """The output stops in the middle of a TIP, as it can when a buffer is full."""
    kernel, begin, end = memory.Kernel(), 2 * START_TSC, 3 * START_TSC
    cpu = kernel.add_cpu(kernel.trace(["alpha"]) + b"\x4d\x40" +
                         kernel.trace(["beta"], tsc=end + 10))
    cpu.entries = [memory.owner(memory.STOP, begin, stop_cause),
                   memory.owner(memory.START, end, stop_cause)]
    kernel.freeze(memory.PANIC)
    core = formats.elf(tmp_path / "core", kernel.build())
    gap, = tool.document("stats", core)["streams"][0]["gaps"]
    assert (gap["cause"], gap["begin_tsc"], gap["end_tsc"]) == (cause, begin, end)
    assert tool.called(core) == ["alpha", "beta"]
