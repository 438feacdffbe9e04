# SPDX-License-Identifier: GPL-2.0
"""Dumps of a kernel that a test has written in assembly, with the branches that the test scripts.

The registers at the fault are in the record of the freeze, as in a dump of version 1,
unless a test gives the first CPU a Machine.state.
"""

import struct
from pathlib import Path

from . import compiled, formats, memory, nm, puppet, tool

SLOT = 0x100
DATA = 0xffff888000100000
STACK = 0xffffc90000013f00
REGISTERS = ("r15", "r14", "r13", "r12", "rbp", "rbx", "r11", "r10", "r9", "r8", "rax", "rcx",
             "rdx", "rsi", "rdi")
DIVIDE, INVALID, PROTECTION, PAGE_FAULT = 0, 6, 13, 14
FETCH, WRITE = 0x10, 0x2
HAS_REGS_AND_TRAP = 0x18
MTC = 1 << 9
ENTRIES = {"asm_exc_page_fault": "hlt", "asm_sysvec_timer": "iretq",
           "entry_SYSCALL_64": "jmp r11",
           "__x86_indirect_thunk_rax": "call 1f; int3; 1: mov [rsp], rax; ret"}


class Cpu(puppet.Cpu):
    def taken(self, *outcomes):
        self.data += bytes(0x06 if outcome else 0x04 for outcome in outcomes)
        return self

    def to(self, *targets):
        """The targets of indirect branches and returns, by label or by number."""
        for target in targets:
            self._enter(target)
        return self

    def interrupted(self, label, handler="asm_sysvec_timer"):
        self._packet(puppet.FUP, self.symbols.get(label, label))
        return self.to(handler)

    def leave(self):
        """At a SYSRET."""
        self.data += puppet.PGD_NOWHERE
        return self

    def lost_until(self, label):
        self.data += puppet.OVF
        self._packet(puppet.FUP, self.symbols[label])
        return self

    def at(self, tsc):
        self.tick(memory.START_TSC + tsc - self.tsc)
        return self


class Machine:
    """Each function is in Intel's syntax. A label that begins with L_ is no symbol of the dump."""

    def __init__(self, directory: Path, **functions: str):
        functions |= ENTRIES
        (directory / "text.s").write_text(".intel_syntax noprefix\n" + "".join(
            f".balign {SLOT}, 0xcc\n{name}:\n{body}\n" for name, body in functions.items()) +
            f".balign {SLOT}, 0xcc\n")
        compiled.shell(f"gcc -nostdlib -static -no-pie -Wl,-e0,-Ttext={memory.TEXT:#x} text.s "
                       "-o text && objcopy -Obinary -j.text text text.bin", directory)
        self.labels = {symbol.name: symbol.start for symbol in nm.symbols(directory / "text")}
        self.kernel = memory.Kernel(names=tuple(functions))
        self.kernel.text = (directory / "text.bin").read_bytes()
        self.kernel.tsc_per_crystal = (100, 1)
        self.path, self.cpus, self.record = directory / "vmcore", [], b""
        self.state = b""

    def cpu(self, function):
        self.cpus.append(Cpu(self.labels, function))
        return self.cpus[-1]

    def data(self, *words, at=DATA):
        self.kernel.map(at, struct.pack(f"<{len(words)}Q", *words), executable=False)

    def fault(self, cpu, label, trap=PAGE_FAULT, error=0, reason=memory.OOPS, **registers):
        """The handler's name does not matter, since nothing runs in it."""
        ip, number = self.labels.get(label, label), self.cpus.index(cpu)
        cpu.interrupted(label, "asm_exc_page_fault")
        regs = struct.pack("<21Q", *(registers.get(name, 0) for name in REGISTERS), 0, ip, 0x10, 0,
                           registers.get("rsp", STACK), 0x18)
        self.record = struct.pack(
            "<4I3Q2I2Q2I16s168s128x", reason, memory.FATAL | memory.STOPPED | HAS_REGS_AND_TRAP,
            number, number, cpu.tsc + 100, 10**9, ip, trap, error, 0, 0, 1, 1, b"init", regs)

    def dump(self):
        if not self.kernel.cpus:
            for cpu in self.cpus:
                size = len(memory.padded(bytes(cpu.data), memory.PAGE)) + memory.PAGE
                self.kernel.add_cpu(bytes(cpu.data), size=size, ctl=memory.CTL | MTC)
            if self.state:
                self.kernel.version, self.kernel.cpus[0].state = 2, self.state
            self.kernel.freezes += [self.record] if self.record else []
            formats.elf(self.path, self.kernel.build())
        return self.path

    def insns(self, *options):
        return [line for line in tool.lines("insns", self.dump(), "--values", *options)
                if line["type"] == "insn"]

    def values(self, label, which=-1):
        """What that run of an instruction has read and written, as the text marks it."""
        line = [line for line in self.insns()
                if int(line["at"]["address"], 16) == self.labels[label]][which]
        return tuple({name: marked(value) for name, value in line[side].items() if name != "rsp"}
                     for side in ("reads", "writes"))

    def why(self, *what):
        """The steps as (kind, function, value), and why they end."""
        *steps, end = tool.lines("why", self.dump(), *what)
        return ([(step["kind"], step["function"], marked(step)) for step in steps],
                end["cause"] or end["reason"])


def marked(word):
    return word["value"] and {"proven": "=", "assumed": "~"}[word["certainty"]] + word["value"]
