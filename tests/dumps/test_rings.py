# SPDX-License-Identifier: GPL-2.0
"""From a buffer in memory to its bytes in order, and the journal that goes with them."""

import struct

import pytest
from dumps.built import crashed, is_tail, some_calls
from harness import formats, memory, tool
from harness.memory import CALL_TICKS, MODULE_TEXT, NOP5, PAGE, START_TSC

SIZE = 16 * PAGE
CALLS = some_calls(20000)


def unrolled(tmp_path, kernel, name="ptout.0"):
    dump = formats.elf(tmp_path / "dump", kernel.build())
    tool.run("dump", dump, tmp_path / "ptout")
    return (tmp_path / name).read_bytes()


@pytest.mark.parametrize("head", [0, 100, 2 * PAGE, 7 * PAGE + 5, SIZE - 1])
def test_a_ring_of_several_regions_is_unrolled_wherever_it_stopped(tmp_path, head):
    kernel = memory.Kernel()
    trace = kernel.trace(CALLS)[:2 * SIZE + head]
    kernel.add_cpu(trace, region=2 * PAGE)
    assert unrolled(tmp_path, kernel) == trace[-SIZE:]


def test_pads_at_the_write_position_do_not_hide_the_older_part(tmp_path):
    kernel = memory.Kernel()
    older, newer = kernel.trace(CALLS[:500]), kernel.trace(CALLS[:3000], 2 * START_TSC)
    trace = older + bytes(SIZE - len(older) - len(newer)) + older + newer
    kernel.add_cpu(trace)
    assert trace[-SIZE:].startswith(bytes(64))
    assert unrolled(tmp_path, kernel) == trace[-SIZE:]


def test_a_running_ring_with_pads_at_the_write_position_comes_out_whole(tmp_path):
    kernel = memory.Kernel()
    calls = kernel.trace(CALLS[:4000], 2 * START_TSC)
    kernel.add_cpu(bytes(SIZE - 3000) + calls, stopped=False)
    assert tool.called(formats.elf(tmp_path / "dump", kernel.build())) == CALLS[:4000]


@pytest.mark.parametrize("ending", [b"", b"\x2d\xa5\xa5"], ids=["plain", "like poison"])
def test_running_ring_that_has_not_wrapped_ends_at_the_poison(tmp_path, ending):
    kernel = memory.Kernel()
    trace = kernel.trace(CALLS[:700]) + ending
    kernel.add_cpu(trace, stopped=False)
    assert unrolled(tmp_path, kernel) == trace


@pytest.mark.parametrize("mtc", [False, True])
def test_running_ring_that_has_wrapped_ends_within_a_few_bytes_of_its_head(tmp_path, mtc):
    kernel = memory.Kernel()
    whole = kernel.trace(CALLS, mtc=mtc)
    lengths = [2 * SIZE - 40 + step for step in range(0, 80, 3)] + list(range(70000, 140000, 997))
    for length in lengths:
        kernel.add_cpu(whole[:length], stopped=False)
    dump = formats.elf(tmp_path / "dump", kernel.build())
    assert "inferred" in tool.run("dump", dump, tmp_path / "ptout").stderr
    lost = []
    for cpu, length in enumerate(lengths):
        found = (tmp_path / f"ptout.{cpu}").read_bytes()
        start = whole.index(found[:-30])
        assert length - SIZE <= start < length - SIZE + 1000
        lost.append(length - start - len(found))
    assert -30 < min(lost) and max(lost) < 1000 and sorted(lost)[len(lost) * 3 // 4] < 10


def test_perf_buffer_loses_only_what_was_never_written(tmp_path):
    kernel = memory.Kernel()
    trace = kernel.trace(CALLS[:700])
    records = b"".join(struct.pack("<3Q", 0x400000 + 256 * n, 0x500000, 0) for n in range(99))
    kernel.add_cpu(trace, kind=memory.PERF_PT)
    kernel.add_cpu(records, size=3 * PAGE, kind=memory.PERF_BTS)
    assert unrolled(tmp_path, kernel) == trace
    assert (tmp_path / "ptout.1.bts").read_bytes() == records


@pytest.mark.parametrize("target", [0, 1], ids=["to the first", "to itself"])
def test_loop_in_topa_tables_is_a_gap(tmp_path, target):
    kernel = crashed(CALLS[:4000], ring={"region": PAGE})
    tables = kernel.cpus[0].tables
    kernel.memory.write(tables[1] + 16 * (1 - target), struct.pack("<Q", tables[target] | 1))
    dump = formats.elf(tmp_path / "dump", kernel.build())
    assert "missing_page" in tool.gaps(dump)[0]
    found = tool.called(dump)
    assert len(found) > 500 and found == CALLS[:len(found)]


def tsc_of(call):
    return START_TSC + call * CALL_TICKS - CALL_TICKS // 2


def test_code_is_read_as_it_was_before_a_patch(tmp_path):
    kernel = memory.Kernel()
    alpha, beta = kernel.addresses["alpha"], kernel.addresses["beta"]
    call = b"\xe8" + struct.pack("<i", beta - alpha - 5)
    kernel.change(memory.TEXT_PATCH, 5, alpha, NOP5, call)
    kernel.change(memory.TEXT_PATCH, 2 * START_TSC, alpha, call, NOP5)
    kernel.add_cpu(kernel.trace(["alpha+"]) + kernel.trace(["alpha"], 3 * START_TSC))
    dump = formats.elf(tmp_path / "dump", kernel.build())
    assert tool.called(dump) == ["alpha", "beta", "alpha"]
    assert tool.gaps(dump) == [set()]


def test_two_modules_at_one_address_keep_their_own_names(tmp_path):
    kernel = memory.Kernel()
    gone, program = 2 * START_TSC, MODULE_TEXT + 16 * PAGE
    kernel.addresses.update(old_function=MODULE_TEXT, bpf_prog_1=program)
    kernel.journal += [memory.symbol(memory.SYMBOL_ADD, 9, program, 6, "bpf_prog_1", "bpf"),
                       memory.symbol(memory.SYMBOL_REMOVE, gone, program, 6, "bpf_prog_1", "bpf"),
                       memory.symbol(memory.SYMBOL_REMOVE, gone, MODULE_TEXT, 1, "old_function",
                                     "old")]
    kernel.change(memory.TEXT_FREE, gone, program, memory.functions(1))
    kernel.change(memory.TEXT_FREE, gone, MODULE_TEXT, b"\xc3")
    kernel.journal.append(memory.entry(memory.MODULE_UNLOAD, gone + 1, memory.module_row("old")))
    kernel.add_module("new", ["new_function"], load_tsc=gone + 2)
    kernel.add_cpu(kernel.trace(["old_function", "bpf_prog_1"])
                   + kernel.trace(["new_function"], 3 * START_TSC))
    dump = formats.elf(tmp_path / "dump", kernel.build())
    assert [(line["from"]["function"], line["from"]["module"], line["from"]["offset"])
            for line in tool.lines("branches", dump) if line["type"] == "return"] == [
        ("old_function", "old", "0x0"), ("bpf_prog_1", "bpf", "0x5"),
        ("new_function", "new", "0x5")]


def test_trace_older_than_what_the_journal_lost_is_a_gap(tmp_path):
    kernel = crashed(CALLS[:4000])
    kernel.lost_tsc = tsc_of(2000)
    kernel.change(memory.TEXT_PATCH, tsc_of(2001), kernel.addresses["alpha"], NOP5, NOP5)
    dump = formats.elf(tmp_path / "dump", kernel.build())
    assert len(tool.gaps(dump)[0]) == 1
    assert is_tail(tool.called(dump), CALLS[:4000], 1000) and len(tool.called(dump)) <= 2000


def test_escape_codes_in_names_stay_text(tmp_path):
    evil = b'a\x1b[2J"\\\x9b\xff\n'
    kernel = memory.Kernel(names=("dispatch", evil, "long" * 50))
    cpu = kernel.add_cpu(kernel.trace([evil.decode("latin-1"), "long" * 50]))
    cpu.task = (7, evil)
    cpu.entries = [memory.switch(5, (1, evil), (7, evil))]
    kernel.freeze(memory.PANIC, message=evil)
    kernel.log = [(10**9, evil)]
    dump = formats.elf(tmp_path / "dump", kernel.build())
    for command in "status", "report", "calls", "insns", "branches":
        text = tool.run(command, dump).stdout
        assert '[2J"' in text and text.replace("\n", "").isprintable()
        assert tool.run(command, dump, "--json").stdout.replace("\n", "").isprintable()
    assert tool.called(dump) == ['a\\x1b[2J"\\\\x9b\\xff\\x0a', "long" * 50]


def test_status_tells_what_each_ring_holds_and_who_keeps_it_out(tmp_path):
    kernel = memory.Kernel()
    kernel.add_cpu(kernel.trace(CALLS[:1001])).stop_cause = 5
    kernel.add_cpu(kernel.trace(CALLS))
    kernel.freeze(memory.OOPS, memory.STOPPED | memory.SURVIVED)
    kernel.freeze(memory.PANIC, memory.FATAL, message="boom")
    status = tool.document("status", formats.elf(tmp_path / "dump", kernel.build()))
    assert [(freeze["reason"], freeze["ends_trace"], freeze["fatal"])
            for freeze in status["freezes"]] == [("oops", True, False), ("panic", False, True)]
    first, second = status["cpus"]
    assert first["state"] == "vmx" and "kvm" in first["remedy"]
    assert first["buffers"][0]["span_ns"] == 1000 * CALL_TICKS
    assert not first["buffers"][0]["wrapped"] and second["buffers"][0]["wrapped"]
    assert second["buffers"][0]["bytes"] == SIZE
