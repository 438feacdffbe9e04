# SPDX-License-Identifier: GPL-2.0
"""The memory of an imagined kernel with the recorder, laid out as include/uapi/linux/ptlog.h says.

Its code is a loop, "dispatch", that calls functions through a register; each returns at once.

    kernel = Kernel()
    kernel.add_cpu(kernel.trace(["alpha", "beta"]))
    kernel.freeze(PANIC, message="boom")
    formats.elf(path, kernel.build())
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Optional, Union

PAGE = 4096
LINK_ADDRESS, KASLR_OFFSET, TEXT_PHYS = 0xffffffff81000000, 0x1c00000, 0x100000
TEXT = LINK_ADDRESS + KASLR_OFFSET
MODULE_TEXT = 0xffffffffc0120000
BUILD_ID = bytes(range(1, 21))
FUNCTIONS = ("dispatch", "alpha", "beta", "gamma", "delta")
SLOT = 0x40
NOP5 = bytes.fromhex("0f1f440000")
POISON = b"\xa5"
PSB = b"\x02\x82" * 8
START_TSC, CALL_TICKS = 1_000_000, 100

USER, OOPS, BUG, PANIC, NMI, HARD_LOCKUP, WARN, HUNG_TASK, LIST = 1, 3, 4, 5, 9, 10, 13, 18, 20
FATAL, STOPPED, SURVIVED = 1, 2, 4
HELD, ADOPTED = 2, 4
STALL, LOOP, SLEEP = 1, 2, 3
STOP_COPY, STOP_REPORT = 15, 16
RECORDER, PERF_PT, PERF_BTS = 1, 2, 3
SP, GS_BASE, NOTE_COUNTER = 0xffffc90000003f00, 0xffff888007c00000, 0x26148
CTL = 0x2504  # branches and time stamps, in the kernel, through ToPA
TEXT_PATCH, TEXT_LOAD, TEXT_FREE, SYMBOL_ADD, SYMBOL_REMOVE = 2, 3, 4, 5, 6
MODULE_LOAD, MODULE_UNLOAD, MODULE_SECTION, SWITCH, STOP, START = 7, 8, 9, 10, 11, 12

Task = tuple[int, bytes]


def checksum(data: bytes) -> int:
    total = 0xcbf29ce484222325
    for word, in struct.iter_unpack("<Q", data):
        total = (total ^ word) * 0x100000001b3 % 2**64
    return total


def padded(data: bytes, unit: int, fill: bytes = b"\0") -> bytes:
    return data + fill * (-len(data) % unit)


def _task(task: Task) -> bytes:
    return struct.pack("<II16s", task[0], task[0], task[1])


def entry(kind: int, tsc: int, body: bytes, cpu: int = 0) -> bytes:
    body = padded(body, 8)
    return struct.pack("<IHHQ", 16 + len(body), kind, cpu, tsc) + body


def switch(tsc: int, before: Task, after: Task, count: int = 0) -> bytes:
    """count is how often the task before has left a CPU; version 1 does not tell."""
    more = struct.pack("<16xII", 1, count) if count else b""
    return entry(SWITCH, tsc, _task(before) + _task(after) + more)


def owner(kind: int, tsc: int, cause: int, task: Task = (1, b"init")) -> bytes:
    return entry(kind, tsc, struct.pack("<QII", 0, cause, 0) + _task(task))


def cpu_state(shared: Sequence[tuple[int, int]] = (), **changes: Union[int, bytes]) -> bytes:
    """For Cpu.state. It has every piece of memory, but no notes. `shared` has words by address."""
    fields = dict(tsc=1, ip=TEXT, cs=0x10, sp=SP, gs_base=GS_BASE, stack_size=16, stack_skip=0,
                  stack=b"s" * 16 + b"t" * 8, task_sp=SP + PAGE, task_stack_size=8,
                  per_cpu_size=64, per_cpu_address=GS_BASE + 64, per_cpu=b"p" * 64,
                  counter=NOTE_COUNTER, slots=0, nr_slots=0, count=0, nr_valid=0,
                  nr_shared=len(shared),
                  words=b"".join(struct.pack("<2Q", *word) for word in shared))
    return struct.pack("<Q128x2Q8xQ8xQ16x2I7984sQ2IQ64s2Q3I12xI4x1024s",
                       *{**fields, **changes}.values())


def clock_mark(number: int, offset: int, end: int) -> bytes:
    return b"".join(b"\x02\xc3\x88" + struct.pack("<Q", payload % 2**64)
                    for payload in (number << 32 | 0x4b4d5450, offset, end))


def symbol(kind: int, tsc: int, address: int, size: int, name: str, module: str) -> bytes:
    return entry(kind, tsc, struct.pack("<QI", address, size) + f"{name}\0{module}\0".encode())


def module_row(name: str, load_tsc: int = 1, build_id: bytes = b"", symbols: int = 0,
               symtab: int = 0, strtab: int = 0) -> bytes:
    return struct.pack("<56s20sI7Q", name.encode(), build_id, symbols, load_tsc, MODULE_TEXT, PAGE,
                       0, 0, symtab, strtab)


def functions(count: int) -> bytes:
    return (NOP5 + b"\xc3").ljust(SLOT, b"\xcc") * count


class Memory:
    """Pages by their physical address. Those that are not here are in no dump of it."""

    def __init__(self) -> None:
        self.pages: dict[int, bytes] = {}
        self.info = ""

    def write(self, address: int, data: bytes) -> None:
        done = 0
        while done < len(data):
            page, skip = divmod(address + done, PAGE)
            part = data[done:done + PAGE - skip]
            old = self.pages.get(page * PAGE, bytes(PAGE))
            self.pages[page * PAGE] = old[:skip] + part + old[skip + len(part):]
            done += len(part)

    def runs(self) -> list[tuple[int, bytes]]:
        runs: list[tuple[int, list[bytes]]] = []
        for address in sorted(self.pages):
            if not runs or runs[-1][0] + PAGE * len(runs[-1][1]) != address:
                runs.append((address, []))
            runs[-1][1].append(self.pages[address])
        return [(address, b"".join(pages)) for address, pages in runs]


@dataclass
class Cpu:
    """regions are the physical addresses of the ring's pieces, and tables those of its ToPA."""
    buffer: bytes
    regions: list[int]
    tables: list[int]
    kind: int
    entries: list[bytes] = field(default_factory=list)
    task: Task = (1, b"init")
    flags: int = 3
    stop_cause: int = 7
    freeze_tsc: int = 0
    freeze_ip: int = TEXT
    msrs: bytes = bytes(48)
    lost_tsc: int = 0
    excerpts: list[bytes] = field(default_factory=list)
    state: bytes = b""
    clock_offset: int = 0
    clock_marks: int = 0


class Kernel:
    """kept=True starts the directory's memory as a half of an early_pt_mem= range would."""

    def __init__(self, memory: Optional[Memory] = None, base: int = 0x200000, levels: int = 4,
                 kept: bool = False, names: tuple[Union[str, bytes], ...] = FUNCTIONS) -> None:
        self.memory = memory or Memory()
        self.directory, self.free, self.levels, self.kept = base, base + PAGE, levels, kept
        self.names = [name.encode() if isinstance(name, str) else name for name in names]
        self.addresses = {name.decode("latin-1"): TEXT + SLOT * index
                          for index, name in enumerate(self.names)}
        self.text = b"\xff\xd0\xeb\xfc".ljust(SLOT, b"\xcc") + functions(len(names) - 1)
        self.cpus: list[Cpu] = []
        self.freezes: list[bytes] = []
        self.copies: list[tuple[int, list[Cpu], list[bytes]]] = []
        self.replaced, self.aux, self.clock_offset = 0, 0, 0
        self.modules: list[bytes] = []
        self.journal: list[bytes] = []
        self.archive: list[bytes] = []
        self.live_names: list[bytes] = []
        self.losses: list[bytes] = []
        self.log: list[tuple[int, bytes]] = []
        self.version, self.why_off, self.boot_id, self.previous, self.lost_tsc = 1, 0, base, 0, 0
        self.sealed, self.tsc_khz, self.tsc_per_crystal = kept, 10**6, (0, 0)
        self.root = self.place(bytes(PAGE))
        self.places: dict[str, int] = {}

    def place(self, data: bytes) -> int:
        address, data = self.free, padded(data or b"\0", PAGE)
        self.memory.write(address, data)
        self.free += len(data)
        return address

    def map(self, address: int, data: bytes, executable: bool = True) -> None:
        for skip in range(0, len(data), PAGE):
            table = self.root
            for level in range(self.levels, 0, -1):
                index = (address + skip >> 3 + 9 * level) % 512
                value, = struct.unpack_from("<Q", self.memory.pages[table], 8 * index)
                if level == 1:
                    value = self.place(data[skip:skip + PAGE]) | 1 | (not executable) << 63
                value = value or self.place(b"") | 1
                self.memory.write(table + 8 * index, struct.pack("<Q", value))
                table = value & 2**52 - PAGE

    def add_module(self, name: str, symbols: list[str], load_tsc: int = 1) -> None:
        strings, table = b"\0", bytes(24)
        for index, function in enumerate(symbols):
            self.addresses[function] = MODULE_TEXT + SLOT * index
            table += struct.pack("<IBBHQQ", len(strings), 2, 0, 1, self.addresses[function], 6)
            strings += function.encode() + b"\0"
        self.map(MODULE_TEXT, functions(len(symbols)))
        self.map(MODULE_TEXT + PAGE, table + strings, executable=False)
        self.modules.append(module_row(name, load_tsc, b"", len(table) // 24, MODULE_TEXT + PAGE,
                                       MODULE_TEXT + PAGE + len(table)))

    def change(self, kind: int, tsc: int, address: int, *versions: bytes) -> None:
        self.journal.append(entry(kind, tsc, struct.pack(
            "<QIIIH", address, len(self.journal), 1, 0, len(versions[0])) + b"".join(versions)))

    def trace(self, calls: list[str], tsc: int = START_TSC, per_psb: int = 50,
              mtc: bool = False) -> bytes:
        """Call n is at tsc + n * CALL_TICKS. "a+" is a call of a that makes one direct call."""
        parts = []
        for index, name in enumerate(calls):
            stamp = b"\x19" + (tsc + index * CALL_TICKS).to_bytes(7, "little")
            if index % per_psb == 0:
                stamp += struct.pack("<2sH3x", b"\x02\x73", index % 2**16) * mtc
                parts += [PSB, stamp, b"\x99\x01\x7d", TEXT.to_bytes(8, "little")[:6], b"\x02\x23"]
            else:
                parts += [bytes([0x59, index % 256]) if mtc else stamp]
            target = self.addresses[name.rstrip("+")]
            parts += [b"\x4d", target.to_bytes(8, "little")[:4],
                      b"\x0e" if name.endswith("+") else b"\x06"]
        return b"".join(parts)

    def add_cpu(self, trace: bytes, size: int = 16 * PAGE, region: int = 0, stopped: bool = True,
                kind: int = RECORDER, once: bool = False, full: bool = False,
                ctl: int = CTL) -> Cpu:
        """With region, the ring is in scattered pieces of that size, two to a ToPA table."""
        head, wrapped = len(trace) % size, len(trace) >= size
        ring = (trace[len(trace) - head:] + trace[-size:len(trace) - head] if wrapped
                else trace.ljust(size, POISON if kind == RECORDER else b"\0"))
        pieces = [ring[at:at + (region or size)] for at in range(0, size, region or size)]
        regions = [self.place(piece) for piece in reversed(pieces)][::-1]
        tables = [self.place(b"") for _ in regions[::2]] if region else []
        for index, table in enumerate(tables):
            order = (region // PAGE).bit_length() - 1
            entries = [address | order << 6 for address in regions[2 * index:2 * index + 2]]
            entries.append(tables[(index + 1) % len(tables)] | 1)
            self.memory.write(table, struct.pack(f"<{len(entries)}Q", *entries))
        valid = size if kind != RECORDER else min(len(trace), size)
        buffer = struct.pack("<4I5Q64x", kind, 2 if region else 1,
                             (1 | wrapped << 1 if stopped else 0) | once << 2 | full << 3, 0,
                             (tables or regions)[0], size, head * stopped, valid * stopped, ctl)
        self.cpus.append(Cpu(buffer, regions, tables, kind, flags=3 * stopped,
                             stop_cause=7 * stopped))
        return self.cpus[-1]

    def freeze(self, reason: int, flags: int = FATAL | STOPPED, cpu: int = 0, tsc: int = 0,
               uptime_ns: int = 10**9, message: Union[str, bytes] = "", regs: bytes = b"") -> None:
        text = message.encode() if isinstance(message, str) else message
        self.freezes.append(struct.pack("<4I3Q2I2Q24s168s128s", reason, flags, cpu, cpu,
                                        tsc or 100 * START_TSC, uptime_ns, TEXT, 0, 0, 0, 0,
                                        _task(self.cpus[cpu].task), regs, text))

    def keep_copy(self, flags: int = 0) -> None:
        """The CPUs and freezes so far become a copy. Those that are added next are the rings'."""
        self.copies.append((flags, self.cpus, self.freezes))
        self.version, self.cpus, self.freezes = 2, [], []

    def excerpt(self, kind: int, trace: bytes, tsc: int = 1, since: int = 0,
                task: Task = (1, b"init"), switches: int = 0, clock_offset: int = 0) -> bytes:
        """A row for Cpu.excerpts."""
        self.version = 2
        return struct.pack("<2I3Q24sI4xQ", kind, len(trace), self.place(trace), tsc, since,
                           _task(task), switches, clock_offset)

    def add_aux(self, trace: bytes, size: int = 16 * PAGE, cpu: int = 0, room: int = 0,
                steps: tuple[int, int, int] = (0, 0, 0)) -> int:
        """Lists a buffer of perf whose event is scheduled out. steps is (head, offset, count)."""
        self.add_cpu(trace, size, kind=PERF_PT, stopped=False)
        words = self.place(struct.pack("<2Q", len(trace), room))
        self.version = 2
        self.aux = self.place(struct.pack("<2I6QI4x24x120s", 0x58415450, cpu, self.aux, words,
                                          words + 8, size, *steps, self.cpus.pop().buffer))
        return self.aux

    def _store(self, entries: list[bytes], lost_tsc: int = 0) -> bytes:
        """The entries go round the end of the store, as they do once it has been full."""
        older, newer = b"".join(entries[:len(entries) // 2]), b"".join(entries[len(entries) // 2:])
        older += struct.pack("<IHH", 8, 1, 0)
        data = newer + bytes(64) + older
        self.places["store"] = self.place(data) if entries else 0
        return struct.pack("<6Q", self.places["store"], len(data), len(data) - len(older),
                           len(data) + len(newer), bool(lost_tsc), lost_tsc)

    def _journal(self) -> list[bytes]:
        later = [self.archive, self.live_names, self.losses]
        rows = [self._store(entries) for entries in later] if any(later) else []
        return [self._store([]), self._store(self.journal, self.lost_tsc), *rows]

    def _table(self, kind: int, name: str, rows: list[bytes]) -> tuple[int, bytes]:
        self.places[name] = self.place(b"".join(rows))
        return kind, struct.pack("<QII", self.places[name], len(rows), len(rows[0]) if rows else 0)

    def _cpu_row(self, cpu: Cpu) -> bytes:
        buffers = (cpu.buffer, b"") if cpu.kind == RECORDER else (b"", cpu.buffer)
        row = struct.pack("<4I32x2Q24s48s120s120s48s", 0x55435450, cpu.flags, 0x906a3,
                          cpu.stop_cause, cpu.freeze_tsc, cpu.freeze_ip, _task(cpu.task),
                          cpu.msrs, *buffers, self._store(cpu.entries, cpu.lost_tsc))
        if self.version == 1:
            return row
        excerpts = self.place(b"".join(cpu.excerpts))
        if cpu.excerpts:
            self.places["excerpts"] = excerpts
        return row + struct.pack("<2Q2I16xQ2I24x", self.place(cpu.state), excerpts,
                                 len(cpu.excerpts), len(cpu.excerpts[0]) if cpu.excerpts else 0,
                                 cpu.clock_offset % 2**64, cpu.clock_marks, len(cpu.state))

    def _copy_row(self, sequence: int, flags: int, cpus: list[Cpu], freezes: list[bytes]) -> bytes:
        self.places["copied_cpus"] = self.place(b"".join(map(self._cpu_row, cpus)))
        return struct.pack("<2IQ768s", 1 | flags, sequence, self.places["copied_cpus"],
                           b"".join(freezes))

    def _kallsyms(self) -> bytes:
        names = [b"T" + name for name in [*self.names, b"_etext"]]
        packed = b"".join((bytes([len(name)]) if len(name) < 128 else
                           bytes([len(name) & 127 | 128, len(name) >> 7])) + name for name in names)
        offsets = b"".join(struct.pack("<i", -1 - SLOT * index) for index in range(len(names)))
        self.places["kallsyms"] = self.place(packed)
        return struct.pack("<II5Q", 2, len(names), TEXT, self.place(offsets),
                           self.places["kallsyms"],
                           self.place(b"".join(bytes([code, 0]) for code in range(256))),
                           self.place(struct.pack("<256H", *range(0, 512, 2))))

    def _printk(self) -> bytes:
        descs, infos, text = b"", b"", b""
        for number, (ns, line) in enumerate(self.log):
            block = padded(struct.pack("<Q", number) + line, 8)
            descs += struct.pack("<3Q", 2 << 62 | number, len(text), len(text) + len(block))
            infos += struct.pack("<QQH70x", number, ns, len(line))
            text += block
        ids = self.place(struct.pack("<QQ", max(len(self.log) - 1, 0), 0))
        return struct.pack("<5Q4I", self.place(descs), self.place(infos), self.place(text), ids,
                           ids + 8, 10, 16, 24, 88)

    def _status(self) -> bytes:
        state = 0 if not self.cpus else 2 if self.freezes else 1
        more = struct.pack("<2I2Q", len(self.copies), self.replaced, self.aux, self.clock_offset)
        return struct.pack("<4IQII3072s", 0x54535450, state, self.why_off, 2 | self.sealed, 1, 0,
                           len(self.freezes), b"".join(self.freezes)) + more * (self.version > 1)

    def build(self) -> Memory:
        self.memory.write(TEXT_PHYS, self.text)
        end = TEXT + len(padded(self.text, PAGE))
        boot_id = TEXT_PHYS + end - TEXT
        self.memory.write(boot_id, struct.pack("<Q", self.boot_id))
        records = [
            (1, struct.pack("<10QI20s72s72s128s", TEXT, TEXT_PHYS, TEXT + len(self.text), end, end,
                            end + PAGE, KASLR_OFFSET, self.root, 0, boot_id, self.levels, BUILD_ID,
                            b"6.12.0-built", b"#1 SMP", b"A machine")),
            (1000, b"from a later kernel....."),
            (2, self._kallsyms()), (3, self._printk()),
            (4, struct.pack("<4I2Q", self.tsc_khz, *self.tsc_per_crystal, 0, 0, 0)),
            self._table(5, "status", [self._status()]),
            self._table(6, "cpus", [self._cpu_row(cpu) for cpu in self.cpus]),
            self._table(7, "modules", self.modules),
            self._table(8, "journal", self._journal())]
        if self.copies:
            records.append(self._table(10, "copies", [
                self._copy_row(index + 1, *copy) for index, copy in enumerate(self.copies)]))
        seal, pages = self.free, (self.free - self.directory) // PAGE
        if self.kept:
            records.append((9, struct.pack("<5Q", self.directory, 0x200000, self.previous, seal,
                                           pages)))
        body = b"".join(struct.pack("<II", kind, 8 + len(data)) + data for kind, data in records)
        body = struct.pack("<II3Q", self.version, 48 + len(body), self.directory, self.boot_id,
                           bool(self.previous)) + body
        self.memory.write(self.directory, b"PTLOGDIR" + struct.pack("<Q", checksum(body)) + body)
        if self.sealed:
            self.place(b"".join(struct.pack("<Q", checksum(self.memory.pages[page]))
                                for page in range(self.directory, seal, PAGE)))
        self.memory.info = ("OSRELEASE=6.12.0-built\nPAGESIZE=4096\n"
                            f"PTLOG_DIRECTORY={self.directory:x}\nCRASHTIME=1\n")
        return self.memory
