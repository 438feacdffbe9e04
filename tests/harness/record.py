# SPDX-License-Identifier: GPL-2.0
"""Reads the recorder's memory as the format page describes it, sharing no code with the tool."""

import json
import mmap
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from enum import IntEnum, IntFlag
from pathlib import Path
from types import SimpleNamespace as Row

from . import vm

MAGIC = b"PTLOGDIR"
PAGE = 4096
THREAD_SIZE = 16384
POISON = 0xa5
PSB = b"\x02\x82" * 8
TRACE_EN = 1

State = IntEnum("State", "OFF RECORDING FROZEN", start=0)
Reason = IntEnum("Reason", "USER CALL OOPS BUG PANIC DOUBLE_FAULT STACK_OVERFLOW MACHINE_CHECK NMI "
                 "HARD_LOCKUP SOFT_LOCKUP RCU_STALL WARN KASAN SYSRQ DEADLINE KDUMP HUNG_TASK "
                 "SCHEDULE_BUG LIST USERCOPY SLAB BAD_PAGE KFENCE UBSAN")
Cause = IntEnum("Cause", "NONE OFF PERF_PT PERF_BTS LBR VMX HOLD FROZEN OFFLINE SUSPEND SHUTDOWN "
                "FULL ERROR MOVE EARLY_FULL COPY REPORT", start=0)
Entry = IntEnum("Entry", [
    *zip("PAD PATCH LOAD FREE SYMBOL_ADD SYMBOL_REMOVE MODULE_LOAD MODULE_UNLOAD MODULE_SECTION "
         "SWITCH STOP START".split(), range(1, 32)), ("SITES", 32), ("GONE", 33), ("LOSS", 34)])
Freeze = IntFlag("Freeze", "FATAL STOPPED SURVIVED REGS TRAP")
Cpu = IntFlag("Cpu", "ASKED ANSWERED FATAL MSRS_RESET AUX_LOST")
Ring = IntFlag("Ring", "STOPPED WRAPPED ONCE FULL")
Status = IntFlag("Status", "SEALED FROM_BOOT")
Copy = IntFlag("Copy", "VALID HELD ADOPTED")
Excerpt = IntEnum("Excerpt", "STALL LOOP SLEEP")

_STORE = "Q:data Q:size Q:tail Q:head Q:lost Q:lost_tsc"
_MODULE = "56s:name 20s:build_id I:nr_symbols Q:load_tsc Q:text Q:text_size Q:init Q:init_size"
_FREEZE = ("I:reason I:flags I:cpu I:culprit Q:tsc Q:uptime Q:ip I:trap I:error_code Q:address "
           "Q:taint I:pid I:tgid 16s:comm 168x 128s:message")
_CPU = ("I:magic I:flags I:signature I:cause 32x Q:freeze_tsc Q:freeze_ip I:pid I:tgid 16s:comm "
        "Q:ctl Q:status Q:output_base Q:output_mask")
_BUFFER = ("I:kind I:layout I:flags I:pid Q:base Q:size Q:head Q:valid Q:ctl "
           "Q:first0 Q:last0 Q:first1 Q:last1")
_AREAS = "Q:state Q:excerpts I:nr_excerpts I:excerpt_size Q:interrupts Q:longest_interrupt"
_EXCERPT = "I:kind I:size Q:data Q:tsc Q:since I:pid I:tgid 16s:comm"
_STATE = ("Q:tsc Q:r15 Q:r14 Q:r13 Q:r12 96x Q:ip Q:cs Q:flags Q:sp Q:ss Q:gs_base Q:cr2 Q:cr3 "
          "I:stack_size I:stack_skip")
_ENTRIES = {Entry.SWITCH: "I:prev I:prev_tgid 16s:prev_comm I:next I:next_tgid 16s:next_comm "
                          "Q:prev_sp Q:next_sp 8x I:notes",
            Entry.SITES: "Q:address Q:trapped Q:end I:sequence I:last I:flags H:words H:size",
            Entry.GONE: "Q:since Q:address I:length", Entry.LOSS: "Q:address Q:size Q:forward",
            Entry.MODULE_LOAD: _MODULE, Entry.MODULE_UNLOAD: _MODULE,
            **dict.fromkeys([Entry.STOP, Entry.START], "Q:offset I:cause 4x I:pid"),
            **dict.fromkeys([Entry.PATCH, Entry.LOAD, Entry.FREE],
                            "Q:address I:sequence I:duration I:site H:length"),
            **dict.fromkeys([Entry.SYMBOL_ADD, Entry.SYMBOL_REMOVE, Entry.MODULE_SECTION],
                            "Q:address I:length")}


def _row(layout: str, data: bytes, offset: int = 0) -> Row:
    fields = [field.partition(":") for field in layout.split()]
    values = struct.unpack_from("<" + "".join(field[0] for field in fields), data, offset)
    names = [field[2] for field in fields if field[2]]
    return Row(**{name: value.rstrip(b"\0").partition(b"\0")[0].decode(errors="replace")
                  if isinstance(value, bytes) and name != "build_id" else value
                  for name, value in zip(names, values)})


def _cpu(row: bytes) -> Row:
    return Row(**vars(_row(_CPU, row)), **vars(_row(_AREAS, row, 424)),
               ring=_row(_BUFFER, row, 136), perf=_row(_BUFFER, row, 256),
               store=_row(_STORE, row, 376))


def checksum(data: bytes) -> int:
    total = 0xcbf29ce484222325
    for (word,) in struct.iter_unpack("<Q", data):
        total = (total ^ word) * 0x100000001b3 % 2**64
    return total


class Record:
    """The directory at one address, and all that it leads to."""

    def __init__(self, pieces: dict[int, bytes | mmap.mmap], phys: int) -> None:
        self._pieces = pieces
        page = self.read(phys, PAGE)
        self.head = _row("8x Q:checksum I:version I:size Q:phys Q:boot_id Q:generation", page)
        assert self.head.checksum == checksum(page[16:self.head.size])
        self._records, at = {}, 48
        while at < self.head.size:
            kind, size = struct.unpack_from("<II", page, at)
            self._records[kind] = page[at + 8:at + size]
            at += size

        self.kernel = _row("Q:text Q:text_phys Q:text_end Q:init Q:init_end Q:end Q:offset",
                           self._records[1])
        self.kept = _row("Q:start Q:size Q:previous Q:seal Q:pages", self._records[9])
        (status,) = self._rows(5)
        self.status = _row("4x I:state I:why_off I:flags Q:armed I:earlier I:count", status)
        self.freezes = [_row(_FREEZE, status, 32 + 384 * i) for i in range(self.status.count)]
        self.status.copies, self.status.replaced = struct.unpack_from("<II", status, 32 + 384 * 8)
        rows = self._rows(6)
        self.cpus = [_cpu(row) for row in rows]
        self.copies = sorted((self._copy(row, len(rows), len(rows[0])) for row in self._rows(10)
                              if row[0] & Copy.VALID), key=lambda copy: copy.sequence)
        self.modules = [_row(_MODULE, row) for row in self._rows(7) if row[0]]
        self.boot, self.code, *later = (_row(_STORE, row) for row in self._rows(8))
        self.archive, self.names, self.losses = later or (None, None, None)

    @classmethod
    def of_snapshot(cls, path: Path) -> "Record":
        """From tests/recorder/snapshot.c."""
        data, pieces, at = path.read_bytes(), {}, 0
        while at < len(data):
            phys, size = struct.unpack_from("<QQ", data, at)
            pieces[phys] = data[at + 16:at + 16 + size]
            at += 16 + size
        return cls(dict(pieces), next(iter(pieces)))

    @classmethod
    def all_in_ram(cls, path: Path, keep: bool = False) -> list["Record"]:
        """From the file of scripts/vm --ram, oldest generation first. It is removed unless kept."""
        with path.open("rb") as file:
            ram = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if not keep:
            path.unlink()
        found = [cls({0: ram}, phys) for phys in range(0, len(ram), PAGE)
                 if ram[phys:phys + 8] == MAGIC
                 and ram[phys + 24:phys + 32] == struct.pack("<Q", phys)]
        return sorted(found, key=lambda record: record.head.generation)

    def read(self, phys: int, size: int) -> bytes:
        for start, data in self._pieces.items():
            if start <= phys and phys + size <= start + len(data):
                return data[phys - start:phys - start + size]
        assert not size, f"{size} bytes at {phys:#x} are not there"
        return b""

    def _rows(self, kind: int) -> list[bytes]:
        phys, count, size = struct.unpack("<QII", self._records[kind])
        return [self.read(phys + i * size, size) for i in range(count)]

    def _copy(self, row: bytes, nr_cpus: int, cpu_size: int) -> Row:
        copy = _row("I:flags I:sequence Q:rows", row)
        copy.freezes = [freeze for at in (16, 400) if (freeze := _row(_FREEZE, row, at)).reason]
        copy.cpus = [_cpu(self.read(copy.rows + cpu * cpu_size, cpu_size))
                     for cpu in range(nr_cpus)]
        return copy

    def copied_trace(self, copy: Row, cpu: int) -> bytes:
        return self.read(copy.cpus[cpu].ring.base, copy.cpus[cpu].ring.size)

    def excerpts(self, cpu: Row) -> list[Row]:
        rows = (_row(_EXCERPT, self.read(cpu.excerpts + i * cpu.excerpt_size, cpu.excerpt_size))
                for i in range(cpu.nr_excerpts))
        return [row for row in rows if row.kind]

    def state(self, cpu: Row) -> Row:
        data = self.read(cpu.state, 2 * PAGE)
        state = _row(_STATE, data)
        state.stack = data[208:208 + state.stack_size]
        return state

    def entries(self, store: Row, *kinds: int) -> Iterator[Row]:
        data, at = self.read(store.data, min(store.head, store.size)), store.tail
        while at < store.head:
            size, kind, cpu = struct.unpack_from("<IHH", data, at % store.size)
            assert size and size % 8 == 0
            raw = data[at % store.size:at % store.size + size]
            at += size
            if kind == Entry.PAD or kinds and kind not in kinds:
                continue
            entry = _row("8x Q:tsc " + _ENTRIES[Entry(kind)], raw)
            entry.kind, entry.cpu = kind, cpu
            if hasattr(entry, "site"):
                entry.bytes = raw[38:38 + entry.length * (2 if kind == Entry.PATCH else 1)]
            elif hasattr(entry, "length"):
                names = raw[36 if kind == Entry.GONE else 28:]
                entry.name, entry.owner = names.decode().split("\0")[:2]
            elif kind == Entry.SITES:
                entry.body = raw[56:]
            yield entry

    def stops(self, cpu: int) -> list[int]:
        return [entry.cause for entry in self.entries(self.cpus[cpu].store, Entry.STOP)]

    def regions(self, cpu: int) -> list[tuple[int, int]]:
        ring = self.cpus[cpu].ring
        if ring.layout != 2:
            return [(ring.base, ring.size)]
        entries = [entry for (entry,) in struct.iter_unpack("<Q", self.read(ring.base, PAGE))]
        end = next(i for i, entry in enumerate(entries) if entry & 1)
        return [(entry & ~0xfff, PAGE << (entry >> 6 & 15)) for entry in entries[:end]]

    def trace(self, cpu: int) -> bytes:
        """Oldest byte first."""
        ring = self.cpus[cpu].ring
        assert ring.flags & Ring.STOPPED
        data = b"".join(self.read(*region) for region in self.regions(cpu))
        return (data[ring.head:] + data[:ring.head])[len(data) - ring.valid:]


def packets(trace: bytes) -> list[dict]:
    """Those from the first PSB on, as ptlog lists them."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(trace)
        file.flush()
        done = subprocess.run([vm.CHECKOUT / "build/ptlog", "packets", "--json", "--pt", file.name],
                              capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()[1:]]


def bytes_since(trace: bytes, address: int) -> int:
    """How much trace follows the last interrupt at, or indirect branch to, this address."""
    tail = trace[-40 * 1024:]
    places = [packet["offset"] for packet in packets(tail)
              if packet["type"] in ("fup", "tip", "tip_pge")
              and packet.get("ip") and int(packet["ip"], 16) == address]
    assert places, f"{address:#x} is not in the last {len(tail)} bytes"
    return len(tail) - places[-1]


def guest_program(directory: Path) -> Path:
    """Gives a guest /share/snapshot."""
    return vm.compile(vm.CHECKOUT / "tests/recorder/snapshot.c", directory, "-static")
