# SPDX-License-Identifier: GPL-2.0
"""A trace gets a snapshot only if it ends at that state, and damage gives less, never more."""

import struct

import pytest

from dumps.built import crashed, some_calls
from harness import formats, memory, snapshots
from harness.memory import GS_BASE, NOTE_COUNTER, PAGE, SP

DATA = 0xffff888000100000
SLOTS = 4 * PAGE // 8
# The count has just wrapped.
COUNT = 700
STOP_PERF_PT, STOP_HOLD = 2, 6
FILTER, HAS_REGS = 1 << 32, 8


@pytest.fixture(scope="module")
def printer(tmp_path_factory):
    return snapshots.program(tmp_path_factory.mktemp("printer"))


def note(number):
    return DATA + number % 2**32


def machine(ring=None, **changes):
    """One CPU with a whole state, but for `changes` to its fields."""
    kernel = crashed(some_calls(3000), ring=ring)
    kernel.version = 2
    slots = sorted(range(COUNT - SLOTS, COUNT), key=lambda number: number % SLOTS)
    kernel.places["notes"] = kernel.place(struct.pack(f"<{SLOTS}Q", *map(note, slots)))
    kernel.cpus[0].state = memory.cpu_state(**{
        "slots": kernel.places["notes"], "nr_slots": SLOTS, "count": COUNT, "nr_valid": SLOTS,
        **changes})
    return kernel


@pytest.fixture
def read(printer, tmp_path):
    def first_stream(kernel, without=()):
        image = kernel.build()
        for page in without:
            del image.pages[page]
        return snapshots.read(printer, formats.kdump(tmp_path / "dump", image)).streams[0]
    return first_stream


def is_empty(end):
    return not (end.has_regs or end.notes or end.counter or any(data for _, data in end.pieces))


def test_the_notes_come_oldest_first_across_a_wrap_of_the_count(read):
    end = read(machine())
    assert (end.has_regs, end.sp, end.gs_base) == (1, SP, GS_BASE)
    assert (end.counter, end.taken) == (NOTE_COUNTER, COUNT)
    assert end.notes == [note(number) for number in range(COUNT - SLOTS, COUNT)]
    assert [(piece.address, piece.data) for piece in (end.stack, end.task_stack, end.per_cpu)] == [
        (SP, b"s" * 16), (SP + PAGE, b"t" * 8), (GS_BASE + 64, b"p" * 64)]
    assert read(machine(shared=[(DATA, 5), (DATA + 8, 6)])).shared == {DATA: 5, DATA + 8: 6}
    assert read(machine(stack_skip=24)).stack.address == SP + 24


def test_the_notes_end_at_a_missing_page(read):
    kernel = machine()
    end = read(kernel, without=[kernel.places["notes"] + 2 * PAGE])
    assert end.notes == [note(number) for number in range(-PAGE // 8, COUNT)]


@pytest.mark.parametrize("damage", [{"nr_slots": 0}, {"nr_slots": SLOTS + 1}, {"nr_slots": 2**31},
                                    {"nr_valid": SLOTS + 1}, {"slots": 2**64 - 8}], ids=str)
def test_an_impossible_ring_gives_no_notes(read, damage):
    end = read(machine(**damage))
    assert end.has_regs and not end.notes


@pytest.mark.parametrize("damage", [{"stack_size": 7984}, {"task_stack_size": 2**32 - 8},
                                    {"per_cpu_size": 65}, {"stack_skip": 2**31}, {"tsc": 2**60},
                                    {"tsc": 0}, {"nr_shared": 65}], ids=str)
def test_a_state_that_is_impossible_or_later_than_the_trace_gives_nothing(read, damage):
    assert is_empty(read(machine(**damage)))


@pytest.mark.parametrize("cause", [STOP_PERF_PT, STOP_HOLD])
def test_a_trace_that_had_stopped_earlier_gets_nothing(read, cause):
    kernel = machine()
    kernel.cpus[0].entries = [memory.owner(memory.STOP, memory.START_TSC, cause)]
    assert is_empty(read(kernel))


@pytest.mark.parametrize("ring", [{"once": True, "full": True}, {"stopped": False},
                                  {"ctl": memory.CTL | FILTER}], ids=str)
def test_nor_does_a_ring_that_was_full_or_never_stopped_or_left_the_end_out(read, ring):
    assert is_empty(read(machine(ring)))


def test_nor_does_a_trace_whose_last_page_is_missing(read):
    kernel = machine()
    head = len(kernel.trace(some_calls(3000)))
    assert is_empty(read(kernel, without=[kernel.cpus[0].regions[0] + head // PAGE * PAGE]))


def test_data_is_read_across_pages_and_never_from_a_hole(printer, tmp_path):
    """There are more pages than the cache holds, and each is read twice."""
    kernel, pages = machine(), range(600)
    kernel.map(DATA, b"".join(struct.pack("<Q", page) * (PAGE // 8) for page in pages))
    ends = [DATA + (page + 1) * PAGE - 8 for page in pages]
    found = snapshots.read(printer, formats.kdump(tmp_path / "dump", kernel.build()), "",
                           [*ends, *ends, 0x400000, 2**64 - 8])
    expected = [struct.pack("<2Q", page, page + 1) for page in pages[:-1]] + [b""]
    assert found.data == 2 * expected + [b"", b""]


def test_version_1_has_the_registers_of_the_cpu_that_failed_and_each_gs_base(printer, tmp_path):
    kernel = memory.Kernel(names=(*memory.FUNCTIONS, "__per_cpu_offset"))
    for _ in range(2):
        kernel.add_cpu(kernel.trace(some_calls(100)))
    kernel.freeze(memory.OOPS, memory.FATAL | memory.STOPPED | HAS_REGS, cpu=1,
                  regs=struct.pack("<128x2Q8xQ", memory.TEXT, 0x10, SP))
    table = bytes(kernel.addresses["__per_cpu_offset"] - memory.TEXT)
    kernel.map(memory.TEXT, table + struct.pack("<2Q", GS_BASE, GS_BASE + PAGE))
    ends = snapshots.read(printer, formats.elf(tmp_path / "dump", kernel.build())).streams
    assert [(end.has_regs, end.sp, end.gs_base, end.notes) for end in ends] == [
        (0, 0, GS_BASE, []), (1, SP, GS_BASE + PAGE, [])]
