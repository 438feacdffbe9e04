# SPDX-License-Identifier: GPL-2.0
"""Programs whose functions do whatever a test says, and the PT packets of their doing it.

Every function has the same body: a chain of conditional branches, each of which guards one
action. So the packets alone decide what is called, and where a return goes.
"""

import struct
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from . import nm

KERNEL = 0xffffffff81000000
USER = 0x400000
PSB, PSBEND, OVF, MODE_64 = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x99\x01"
TIP, PGE, FUP, PGD_NOWHERE = 0xcd, 0xd1, 0xdd, b"\x01"

ACTIONS = {"call": "call *%rax", "jump": "jmp *%rax", "ret": "ret", "iret": "iretq",
           "syscall": "syscall", "sysret": "sysretq", "lap": "nop",
           "retpoline": "call __x86_indirect_thunk_rax", "thunk_ret": "jmp __x86_return_thunk"}
# Each action has a slot: a two-byte branch over it, the action, and a jump back to the top.
SLOT = 16
THUNKS = """
.balign 256, 0xcc
.type __x86_indirect_thunk_rax, @function
__x86_indirect_thunk_rax: call 1f; int3
1:  mov %rax, (%rsp); jmp __x86_return_thunk
.size __x86_indirect_thunk_rax, . - __x86_indirect_thunk_rax
.balign 256, 0xcc
.type __x86_return_thunk, @function
__x86_return_thunk: ret; int3
.size __x86_return_thunk, . - __x86_return_thunk
"""


def link(path: Path, names: Sequence[str], *flags: str) -> dict[str, int]:
    """Builds a file with these functions, and returns where its symbols are."""
    lines = [".text"]
    for name in names:
        lines += [".balign 256, 0xcc", f".type {name}, @function", f"{name}:"]
        for action in ACTIONS.values():
            lines += ["jz 1f", action, f"jmp {name}", f".balign {SLOT}, 0xcc", "1:"]
        lines += ["int3", f".size {name}, . - {name}"]
    source = path.with_suffix(".s")
    source.write_text("\n".join(lines) + THUNKS)
    subprocess.run(["gcc", "-g", "-nostdlib", "-Wl,-e0", "-o", path, source, *flags], check=True)
    return {symbol.name: symbol.start for symbol in nm.symbols(path) if symbol.kind in "tT"}


def link_at(path: Path, names: Sequence[str], address: int) -> dict[str, int]:
    return link(path, names, "-static", "-no-pie", f"-Wl,-Ttext-segment={address:#x}")


class Cpu:
    """Writes a stream. It keeps the true stack, of which the stream may show only part."""

    def __init__(self, symbols: dict[str, int], *stack: str, tsc: int = 1_000_000) -> None:
        """Starts at the top of the last function of stack, which the others have called."""
        self.symbols, self.tsc, self.data = symbols, tsc, bytearray()
        self.stack = self.callers(*stack[:-1])
        self.function = self.ip = symbols[stack[-1]]
        self.sync()

    @staticmethod
    def site(function: int, action: str) -> int:
        return function + SLOT * list(ACTIONS).index(action) + 2

    def after(self, function: int, action: str) -> int:
        return self.site(function, action) + (5 if action == "retpoline" else 2)

    def callers(self, *names: str) -> list[tuple[int, int]]:
        """The stack of a task that is inside a call by each of these."""
        return [(self.symbols[name], self.after(self.symbols[name], "call")) for name in names]

    def _packet(self, header: int, address: int) -> None:
        self.data += struct.pack("<BQ", header, address)

    def _choose(self, action: str) -> None:
        self.data += b"\x06" * list(ACTIONS).index(action) + b"\x04"

    def _enter(self, target: str | int) -> None:
        self.function = self.ip = self.symbols[target] if isinstance(target, str) else target
        self._packet(TIP, self.ip)

    def sync(self) -> None:
        self.data += PSB
        self.tick(0)
        self.data += MODE_64
        self._packet(FUP, self.ip)
        self.data += PSBEND

    def tick(self, ticks: int) -> None:
        self.tsc += ticks
        self.data += b"\x19" + self.tsc.to_bytes(7, "little")

    def call(self, target: str | int, how: str = "call") -> None:
        self._choose(how)
        self.stack.append((self.function, self.after(self.function, how)))
        self._enter(target)

    def jump(self, target: str | int) -> None:
        self._choose("jump")
        self._enter(target)

    def ret(self, how: str = "ret") -> None:
        self._choose(how)
        self.function, self.ip = self.stack.pop()
        self._packet(TIP, self.ip)

    def ret_to(self, target: str | int) -> None:
        """Returns through a spoiled return address."""
        self._choose("ret")
        self._enter(target)

    def leaf(self, *names: str) -> None:
        for name in names:
            self.call(name)
            self.ret()

    def laps(self, count: int) -> None:
        """Goes round a loop within the function."""
        for _ in range(count):
            self._choose("lap")
        self.ip = self.function

    def interrupt(self, handler: str) -> None:
        self._packet(FUP, self.ip)
        self.stack.append((self.function, self.ip))
        self._enter(handler)

    def switch(self, stack: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Goes on with another task's stack, and returns that of the task which left."""
        self.call("__switch_to")
        left, self.stack = self.stack, stack
        self.ret()
        return left

    def leave_kernel(self, how: str = "sysret") -> None:
        """Returns from a system call or an interrupt to code that is not traced."""
        self._choose(how)
        self.data += PGD_NOWHERE
        self.stack = []

    def enter_kernel(self, entry: str) -> None:
        self.function = self.ip = self.symbols[entry]
        self.data += MODE_64
        self._packet(PGE, self.ip)

    @contextmanager
    def overflow(self) -> Iterator[None]:
        """What is done inside is lost."""
        kept = len(self.data)
        yield
        self.data[kept:] = OVF
        self._packet(FUP, self.ip)

    def save(self, path: Path) -> Path:
        path.write_bytes(self.data)
        return path
