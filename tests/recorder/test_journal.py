# SPDX-License-Identifier: GPL-2.0
"""The journal, replayed here without the tool: it has to turn vmlinux into the text that ran."""

import struct
import subprocess
from collections import Counter

import pytest

from harness import vm
from harness.record import PSB, Cause, Entry, Record, Ring, Status

SCRIPT = """set -e; cd /sys/kernel/tracing
echo 1 > events/sched/sched_switch/enable
echo 'vfs_*' > set_ftrace_filter; echo function > current_tracer; echo nop > current_tracer
echo vfs_read > set_ftrace_filter; echo function > current_tracer; echo nop > current_tracer
echo 'p:probe vfs_write+9' > kprobe_events; echo 1 > events/kprobes/probe/enable
echo 0 > events/kprobes/probe/enable; echo > kprobe_events
/share/bpf_once
for name in first second; do insmod /opt/kernel/ptlog_$name.ko; rmmod ptlog_$name; done
echo 'vfs_*' > set_ftrace_filter; echo function > current_tracer
echo freeze > /sys/kernel/ptlog/state
"""
TEXT = (Entry.PATCH, Entry.LOAD, Entry.FREE, Entry.SITES)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("journal")
    vm.compile(vm.CHECKOUT / "tests/recorder/bpf_once.c", directory, "-static")
    run = vm.boot(directory, SCRIPT, ram=directory / "ram", mem=256,
                  append="early_pt=once early_pt_buf_len=16M nokaslr")
    assert run.status == 0 and not run.trouble(), run
    return run


@pytest.fixture(scope="module")
def record(guest):
    return Record.all_in_ram(guest.directory / "ram")[0]


@pytest.fixture(scope="module")
def changes(record):
    return sorted((entry for store in (record.boot, record.code)
                   for entry in record.entries(store, *TEXT)), key=lambda entry: entry.sequence)


def section(guest, name):
    """The address and the bytes of one of vmlinux's."""
    vmlinux = guest.directory / "vmlinux"
    table = subprocess.run(["objdump", "-hw", vmlinux], capture_output=True, text=True).stdout
    fields = next(line.split() for line in table.splitlines() if line.split()[1:2] == [name])
    with vmlinux.open("rb") as file:
        file.seek(int(fields[5], 16))
        return int(fields[3], 16), bytearray(file.read(int(fields[2], 16)))


def constants(guest):
    """The operands that the kernel fills in at boot. They change no instruction's length."""
    for name, size in (("runtime_shift_d_hash_shift", 1), ("runtime_ptr_dentry_hashtable", 8),
                       ("runtime_ptr_USER_PTR_MAX", 8)):
        start, table = section(guest, name)
        for index, (offset,) in enumerate(struct.iter_unpack("<i", table)):
            yield start + 4 * index + offset, size


def at_site(stored, address):
    if len(stored) != 5 or stored[0] not in b"\xe8\xe9":
        return stored
    return stored[:1] + struct.pack("<I", (struct.unpack("<I", stored[1:])[0] - address) % 2**32)


def patches(change):
    """The address, the old and the new bytes of each."""
    if change.kind == Entry.PATCH:
        yield change.address, change.bytes[:change.length], change.bytes[change.length:]
    if change.kind != Entry.SITES:
        return
    words = iter(struct.unpack_from(f"<{change.words}H", change.body))
    old, length = change.body[2 * change.words:], 0
    for word in words:
        if not word:
            offset, = struct.unpack("<i", struct.pack("<2H", next(words), next(words)))
            address, old, length = change.address + offset, old[length:], next(words)
        address += word
        yield address, at_site(old[:length], address), at_site(old[change.size:][:length], address)


def replay(start, text, changes):
    for address, old, new in (patch for change in changes for patch in patches(change)):
        at = address - start
        if 0 <= at < len(text):
            assert text[at:at + len(old)] == old, hex(address)
            text[at:at + len(old)] = new


def test_nothing_is_lost_and_the_order_is_whole(record, changes):
    assert record.status.flags & Status.FROM_BOOT
    assert (record.boot.lost, record.code.lost, record.code.tail) == (0, 0, 0)
    assert [change.sequence for change in changes] == list(range(len(changes)))
    assert len(changes) > 20_000
    assert len({change.site for change in changes if change.kind == Entry.PATCH}) == 1


def test_a_batch_takes_two_bytes_a_site(changes):
    batches = [change for change in changes if change.kind == Entry.SITES]
    assert len(batches) >= 3
    for batch in batches[-3:]:
        assert batch.tsc < batch.trapped < batch.end
        assert len(batch.body) < 3 * len(list(patches(batch))) + 200


def test_replaying_it_on_vmlinux_gives_the_final_text(guest, record, changes):
    start, text = section(guest, ".text")
    replay(start, text, changes)
    final = record.read(record.kernel.text_phys, len(text))
    for address, size in constants(guest):
        at = address - start
        if at < len(text):
            text[at:at + size] = final[at:at + size]
    differing = [hex(start + at) for at in range(0, len(text), 64)
                 if text[at:at + 64] != final[at:at + 64]]
    assert not differing


def test_freed_init_text_is_kept(guest, record, changes):
    freed = [change for change in changes if change.kind == Entry.FREE
             and record.kernel.init <= change.address < record.kernel.end]
    kept = b"".join(change.bytes for change in freed)
    start, text = section(guest, ".altinstr_aux")
    replay(start, text, changes)
    assert freed[0].address == record.kernel.init
    assert kept[start - record.kernel.init:] == text


def test_two_modules_at_one_address_each_leave_their_code_and_names(record):
    entries = list(record.entries(record.code))
    comings = [(entry.kind, entry.name) for entry in entries
               if entry.kind in (Entry.MODULE_LOAD, Entry.MODULE_UNLOAD)]
    assert comings == [(kind, f"ptlog_{name}") for name in ("first", "second")
                       for kind in (Entry.MODULE_LOAD, Entry.MODULE_UNLOAD)]
    names = {entry.name: entry for entry in entries if entry.kind == Entry.SYMBOL_REMOVE}
    for name in "first", "second":
        step = names[f"ptlog_{name}_step"]
        assert step.owner == names[f"ptlog_{name}_init"].owner == f"ptlog_{name}"
        assert any(entry.kind == Entry.FREE and entry.tsc >= step.tsc
                   and 0 <= step.address - entry.address < entry.length for entry in entries)
    assert not record.modules


def test_generated_code_has_names(record):
    alive = list(record.entries(record.names, Entry.SYMBOL_ADD))
    gone = list(record.entries(record.code, Entry.GONE))
    assert "ftrace_trampoline" in [entry.name for entry in alive]
    assert gone and all(0 < entry.since < entry.tsc for entry in gone)
    owners = Counter(entry.owner for entry in alive + gone)
    assert owners["bpf"] and owners["ftrace"] and owners["kprobes"]


def test_the_early_buffer_moves_to_the_ring_without_a_loss(record):
    first, stop, start, *_ = record.entries(record.cpus[0].store)
    assert (first.kind, first.offset) == (Entry.START, 0)
    assert (stop.kind, stop.cause, start.kind) == (Entry.STOP, Cause.MOVE, Entry.START)
    assert 0 < stop.offset == start.offset
    for offset in 0, stop.offset:
        assert record.trace(0)[offset:].lstrip(b"\0").startswith(PSB)
    assert not record.cpus[0].ring.flags & Ring.WRAPPED


def test_task_switches_form_a_chain(record):
    for cpu in record.cpus:
        switches = list(record.entries(cpu.store, Entry.SWITCH))
        assert len(switches) > 10
        assert [switch.next for switch in switches[:-1]] == [switch.prev for switch in switches[1:]]
