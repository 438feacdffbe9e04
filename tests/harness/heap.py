# SPDX-License-Identifier: GPL-2.0
"""An imagined kernel that also has data: BTF, a module's BTF, a slab, tasks and a per-CPU area.

Like a kernel without CONFIG_KALLSYMS_ALL, it has "init_task" only in its table of exports.
"""

import struct
from collections.abc import Sequence
from typing import Optional

from . import memory
from .memory import PAGE, TEXT

DIRECT, VMEMMAP, STACK = 0xffff888000000000, 0xffffea0000000000, 0xffffc90000010000
BTF, DATA, EXPORTS = (TEXT + offset for offset in (0x10000, 0x20000, 0x30000))
INIT_TASK, SIGNAL, CPU_OFFSETS, BTF_MODULES = (DATA + offset for offset in (0, 0x100, 0x200, 0x210))
# The slab has two pages. Its objects have 200 bytes, and a red zone of 8 before each.
SLAB, CACHE, TASK, MODULE_BTF, PER_CPU = (DIRECT + PAGE * page for page in (2, 4, 5, 6, 7))
STRIDE, OBJECTS = 256, 32
INT, PTR, ARRAY, STRUCT, UNION, FWD, TYPEDEF, CONST = 1, 2, 3, 4, 5, 7, 8, 10
FUNC, FUNC_PROTO, VAR = 12, 13, 14


class Btf:
    """Each method returns the id of the type that it has added."""

    def __init__(self, base: Optional["Btf"] = None) -> None:
        self.types, self.strings = b"", b"" if base else b"\0"
        self.last: int = base.last if base else 0
        self.skipped: int = len(base.strings) if base else 0

    def name(self, text: str) -> int:
        at = self.skipped + len(self.strings)
        self.strings += text.encode() + b"\0" if text else b""
        return at if text else 0

    def add(self, kind: int, name: str, word: int, *more: int, count: int = 0) -> int:
        self.types += struct.pack(f"<{3 + len(more)}I", self.name(name), kind << 24 | count, word,
                                  *more)
        self.last += 1
        return self.last

    def structure(self, name: str, size: int, members: Sequence[tuple[str, int, int]],
                  kind: int = STRUCT) -> int:
        """A member is its name, its type and its offset."""
        words = [word for text, type_id, at in members
                 for word in (self.name(text), type_id, 8 * at)]
        return self.add(kind, name, size, *words, count=len(members))

    def build(self) -> bytes:
        return struct.pack("<HBB5I", 0xeb9f, 1, 0, 24, 0, len(self.types), len(self.types),
                           len(self.strings)) + self.types + self.strings


def kernel_types() -> Btf:
    btf = Btf()
    word, half = btf.add(INT, "long", 8, 1 << 24 | 64), btf.add(INT, "unsigned int", 4, 32)
    text = btf.add(ARRAY, "", 0, btf.add(INT, "char", 1, 8), half, 16)
    links = btf.structure("list_head", 16, [("next", word, 0), ("prev", word, 8)])
    shared = btf.structure("", 8, [("compound_head", word, 0), ("lru", word, 0)], UNION)
    for name, size, members in [
            ("page", 64, [("", shared, 8), ("page_type", half, 48)]),
            ("slab", 64, [("slab_cache", word, 8), ("counters", word, 40)]),
            ("kmem_cache", 32, [*((name, half, 4 * index) for index, name in enumerate(
                ["size", "object_size", "red_left_pad", "oo", "min"])), ("name", word, 24)]),
            ("task_struct", 72, [("tasks", links, 0), ("thread_node", links, 16),
                                 ("signal", word, 32), ("stack", word, 40), ("pid", half, 48),
                                 ("comm", text, 56)]),
            ("signal_struct", 16, [("thread_head", links, 0)]),
            ("btf_module", 32, [("list", links, 0), ("module", word, 16), ("btf", word, 24)]),
            ("module", 16, [("name", text, 0)]),
            ("btf", 16, [("data", word, 0), ("data_size", half, 8)])]:
        btf.structure(name, size, members)
    page = btf.add(PTR, "", btf.add(CONST, "", btf.add(FWD, "page", 0)))
    btf.add(FUNC, "alpha", btf.add(FUNC_PROTO, "", word, btf.name("page"), page, count=1))
    btf.add(VAR, "counter", btf.add(TYPEDEF, "counter_t", word), 1)
    return btf


def module_types(base: Btf) -> Btf:
    btf = Btf(base)
    request = btf.add(PTR, "", btf.structure("request", 16, [("size", 2, 0), ("tag", 1, 8)]))
    btf.add(FUNC, "in_module", btf.add(FUNC_PROTO, "", 0, btf.name("request"), request, count=1))
    return btf


class Kernel(memory.Kernel):
    """btf_pages and heap_pages are the physical pages of those, once it is built."""

    def __init__(self, rounds: int = 10, types: Optional[Btf] = None) -> None:
        super().__init__()
        self.add_module("extra", ["in_module"])
        self.add_cpu(self.trace(["alpha", "in_module"] * rounds), size=PAGE)
        self.freeze(memory.PANIC)
        base = types or kernel_types()
        own, split = base.build(), module_types(base).build()
        self.data_symbols = {"__start_BTF": BTF, "__stop_BTF": BTF + len(own),
                             "btf_modules": BTF_MODULES, "__start___ksymtab": EXPORTS,
                             "__stop___ksymtab": EXPORTS + 24}
        self.physical: dict[int, int] = {}
        self._put(BTF, own)
        self._put(MODULE_BTF, split)
        self._put(EXPORTS, struct.pack("<6i", CPU_OFFSETS - EXPORTS, 20, 0,
                                       INIT_TASK - EXPORTS - 12, 25, 0) +
                  b"__per_cpu_offset\0init_task\0")
        self._put_tasks()
        self._put(CPU_OFFSETS, struct.pack("<Q8x2Q", PER_CPU, CACHE + 0x100, CACHE + 0x100))
        self._put(CACHE + 0x100, struct.pack("<4Q16sQI", BTF_MODULES, BTF_MODULES, CACHE + 0x120,
                                             CACHE + 0x130, b"extra", MODULE_BTF, len(split)))
        self._put(CACHE, struct.pack("<5I4xQ8s", STRIDE, 200, 8, 1 << 16 | OBJECTS, OBJECTS // 2,
                                     CACHE + 32, b"things"))
        self._put(VMEMMAP + 2 * 64, struct.pack("<8xQ24xQI12x8xQ", CACHE, OBJECTS << 16, 0xf5 << 24,
                                                VMEMMAP + 2 * 64 + 1))
        self.btf_pages = [self.physical[page] for page in (BTF, MODULE_BTF)]
        self.heap_pages = [self.physical[page] for page in (DATA, EXPORTS, CACHE, TASK, VMEMMAP)]

    def _put(self, address: int, data: bytes) -> None:
        page = address - address % PAGE
        if page not in self.physical:
            self.map(page, bytes(PAGE), executable=False)
            self.physical[page] = self.root
            for level in range(4, 0, -1):
                entry, = struct.unpack_from("<Q", self.memory.pages[self.physical[page]],
                                            (page >> 3 + 9 * level) % 512 * 8)
                self.physical[page] = entry & 2**52 - PAGE
        self.memory.write(self.physical[page] + address % PAGE, data)

    def _put_tasks(self) -> None:
        """After the first task comes a process, at TASK, whose second thread has STACK."""
        thread, layout = TASK + 0x100, "<6QI4x16s"
        self._put(INIT_TASK, struct.pack(layout, TASK, TASK, 0, 0, 0, 0, 0, b"swapper"))
        self._put(TASK, struct.pack(layout, INIT_TASK, INIT_TASK, thread + 16, SIGNAL, SIGNAL, 0, 7,
                                    b"leader"))
        self._put(thread, struct.pack(layout, 0, 0, SIGNAL, TASK + 16, SIGNAL, STACK, 8,
                                      b"work\x1b[er"))
        self._put(SIGNAL, struct.pack("<2Q", TASK + 16, thread + 16))

    def _kallsyms(self) -> bytes:
        symbols = {"counter": 0x40, "__per_cpu_end": 0x48}
        offsets = {**symbols, **{name: TEXT - 1 - address for name, address in {
            **{name: self.addresses[name] for name in memory.FUNCTIONS},
            "_etext": TEXT + len(self.text), **self.data_symbols}.items()}}
        names = b"".join(bytes([len(name) + 1]) + b"T" + name.encode() for name in offsets)
        return struct.pack("<II5Q", 2, len(offsets), TEXT,
                           self.place(struct.pack(f"<{len(offsets)}i", *offsets.values())),
                           self.place(names),
                           self.place(b"".join(bytes([code, 0]) for code in range(256))),
                           self.place(struct.pack("<256H", *range(0, 512, 2))))
