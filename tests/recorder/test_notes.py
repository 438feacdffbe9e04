# SPDX-License-Identifier: GPL-2.0
"""The notes and the state at the end of a trace, as the kernel keeps them and libptlog reads them.

The notes are numbered here as the format says, by counting instructions in the trace. Each is then
held against what the dump or the CPU's store says of that pointer.
"""

import functools
import struct
from types import SimpleNamespace

import pytest

from harness import nm, snapshots, tool, vm
from harness.failures import trigger
from harness.record import THREAD_SIZE, Entry, Record
from recorder.control import PRELUDE

RING = 256 * 1024
LAST = 200_000
# Where x86-64 has these with nokaslr.
DIRECT_MAP, VMALLOC, VMEMMAP = 0xffff888000000000, 0xffffc90000000000, 0xffffea0000000000
STRUCT_PAGE = 64
# In struct file, in the timekeeper, in struct printk_ringbuffer and in struct console.
F_OP, TK_CLOCK, LAST_FINALIZED, SEQ = 16, 8, 40, 88
# Enough to go round the ring of notes, then a little of each kind.
LOAD = """work 5000; exec 3< /dev/zero
    taskset -p 1 $$ > /dev/null; /opt/busybox/true; read -n 5 -t 0.001 x <&3 || true
"""


def live(symbols):
    return f"/share/print_snapshots '' '' {symbols['linux_banner']:x} {symbols['jiffies']:x}"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("notes")
    printer = snapshots.program(directory)
    symbols = nm.addresses(vm.build("kernel", "ours") / "vmlinux")
    scripts = {
        "recording": live(symbols),
        "frozen": f"echo off > $P/state; arm; work 100; echo freeze > $P/state; {live(symbols)}",
        "crash": f"""arm; {LOAD}{trigger("warn")}; {LOAD}
            taskset -c 1 sh -c 'echo > /tmp/spins; while :; do :; done' &
            until [ -e /tmp/spins ]; do sleep 0.01; done; {LOAD}{trigger("irq")}""",
    }
    ram = directory / "ram"
    run = vm.cases(directory, {name: PRELUDE + script for name, script in scripts.items()},
                   append=f"early_pt early_pt_buf_len={RING} nokaslr", mem=256, ram=ram)
    assert "Fatal exception in interrupt" in run.console, run
    (record,) = Record.all_in_ram(ram, keep=True)
    yield SimpleNamespace(run=run, ram=ram, record=record, symbols=symbols,
                          read=functools.partial(snapshots.read, printer, ram))
    ram.unlink()


def numbered(guest, failure, end):
    """The number, the function and the value of each note in the end of CPU 0's trace."""
    lines = tool.lines("insns", guest.ram, "--cpu=0", f"--failure={failure}", f"--last={LAST}")
    assert not [line for line in lines if line["type"] == "gap"]
    functions = []
    for line in lines:
        if line["type"] == "insn" and line["text"].startswith("xadd") and "gs:" in line["text"]:
            code = bytes.fromhex(line["code"])
            target = int(line["at"]["address"], 16) + len(code) + struct.unpack("<i", code[-4:])[0]
            if target % 2**64 == end.counter:
                functions.append(line["at"]["function"])
    assert 0 < len(functions) <= len(end.notes)
    return list(zip(range(end.taken - len(functions), end.taken), functions,
                    end.notes[-len(functions):]))


@pytest.mark.parametrize("failure, slots", [("1", RING // 256), ("2", RING // 32)],
                         ids=["copy", "freeze"])
def test_each_note_is_the_pointer_that_its_place_in_the_trace_says(guest, failure, slots):
    end = guest.read(failure).streams[0]
    assert len(end.notes) == slots < end.taken
    notes = numbered(guest, failure, end)

    def of(*prefixes):
        found = [note for _, function, note in notes if function.startswith(prefixes)]
        assert found, prefixes
        return found

    row = (guest.record.copies[0] if failure == "1" else guest.record).cpus[0]
    switches = {entry.notes: entry for entry in guest.record.entries(row.store, Entry.SWITCH)}
    taken = [(number, note) for number, function, note in notes if function == "__switch_to"]
    assert len(taken) >= 5
    for first in range(len(taken) % 5, len(taken), 5):
        (number, task), (_, sp), (_, previous), (_, current), (_, top) = taken[first:first + 5]
        entry = switches[number]
        assert previous == current != task and 0 < top - entry.prev_sp <= THREAD_SIZE
        assert sp // THREAD_SIZE == entry.next_sp // THREAD_SIZE
        assert task == guest.symbols["init_task"] if entry.next == 0 else task < VMALLOC
        assert [number, entry.next] in end.switches

    assert all(VMEMMAP <= page and page % STRUCT_PAGE == 0 for page in of("__alloc_pages"))
    made, freed = of("kmem_cache_alloc", "__kmalloc"), of("kfree", "kmem_cache_free")
    assert all(DIRECT_MAP <= pointer < VMALLOC for pointer in made + freed + of("fdget"))
    assert set(made) & set(freed)
    if failure == "2":
        operations = guest.read(failure, {file + F_OP for file in of("fdget")}).data
        assert guest.symbols["zero_fops"] in [struct.unpack_from("<Q", f)[0] for f in operations]


def test_a_cpu_in_an_interrupt_keeps_its_task_s_stack_and_its_per_cpu_data(guest):
    end = guest.read().streams[0]
    assert end.has_regs and end.ip == guest.record.freezes[0].ip and end.stack.address == end.sp
    assert end.per_cpu.address == end.gs_base + guest.symbols["pcpu_hot"]
    task, preempt_count = struct.unpack_from("<QI", end.per_cpu.data)
    assert preempt_count & 0xf0000 == 0x10000
    ring, count = struct.unpack("<QI", end.cursor.data)
    assert count == end.taken and end.cursor.address + 8 == end.gs_base + end.counter
    assert guest.read(addresses=[ring]).data[0][:4] == struct.pack("<I", len(end.notes) - 1)

    # The first two notes of the last switch say which task it is, and where its stack lies.
    at = end.switches[-1][0] - end.taken
    assert end.notes[at] == task
    assert end.task_stack.address // THREAD_SIZE == end.notes[at + 1] // THREAD_SIZE
    assert (end.task_stack.address + len(end.task_stack.data)) % THREAD_SIZE == 0
    # The irq stack's top word links to it.
    assert end.stack.data[-8:] == struct.pack("<Q", end.task_stack.address)


@pytest.mark.parametrize("failure", ["1", "2"], ids=["copy", "freeze"])
def test_the_clocks_and_the_log_are_saved_as_they_were_before_the_report(guest, failure):
    def in_dump(address):
        return struct.unpack_from("<Q", guest.read(addresses=[address]).data[0])[0]

    saved, symbols = guest.read(failure).streams[0].shared, guest.symbols
    assert 0 <= in_dump(symbols["jiffies_64"]) - saved[symbols["jiffies_64"]] < 100_000
    assert in_dump(symbols["tk_core"] + TK_CLOCK) == saved[symbols["tk_core"] + TK_CLOCK] != 0
    finalized, printed = in_dump(symbols["prb"]) + LAST_FINALIZED, symbols["univ8250_console"] + SEQ
    assert saved[finalized] + 1 == saved[printed] < in_dump(printed) - 20


def test_a_cpu_in_user_mode_keeps_no_registers_but_its_notes(guest):
    end, state = guest.read().streams[1], guest.record.state(guest.record.cpus[1])
    if guest.record.cpus[1].freeze_ip >> 63:
        pytest.skip("the freeze met the spinning task in an interrupt")
    assert not end.has_regs and not end.stack.data and not state.ip and not state.r12
    assert end.per_cpu.address == end.gs_base + guest.symbols["pcpu_hot"]
    assert end.notes[end.switches[-1][0] - end.taken] == struct.unpack_from("<Q",
                                                                            end.per_cpu.data)[0]


def test_a_running_kernel_gives_only_what_has_not_moved_on(guest):
    recording, frozen = (snapshots.parse(guest.run.output(name))
                         for name in ("recording", "frozen"))
    assert recording.data == frozen.data == [b"Linux version 6.", b""]
    assert not any(end.has_regs or end.notes or end.gs_base for end in recording.streams)

    # The reader has taken notes by the thousand since. None is from before the arming.
    end = frozen.streams[0]
    assert 200 <= len(end.notes) < RING // 32 < end.taken
    first = end.taken - len(end.notes)
    assert end.switches and all(count >= first for count, _ in end.switches)
    assert all(end.notes[count - first + 1] >= VMALLOC for count, _ in end.switches)
