# SPDX-License-Identifier: GPL-2.0
"""A made-up kernel and program, for traces whose true stacks are known."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import puppet

KERNEL_FUNCTIONS = ["a", "b", "c", "d", "e", "leaf", "other", "entry_SYSCALL_64", "asm_exc_nmi",
                    "asm_exc_page_fault", "asm_sysvec_timer", "__switch_to", "schedule", "do_idle",
                    "panic"]


@dataclass
class World:
    kernel: Path
    program: Path
    symbols: dict[str, int]

    def cpu(self, *stack, **options):
        return puppet.Cpu(self.symbols, *stack, **options)

    def arguments(self, directory, *cpus):
        streams = [word for number, cpu in enumerate(cpus)
                   for word in ("--pt", cpu.save(directory / f"cpu{number}"))]
        return [*streams, "-e", self.kernel, "-e", self.program]


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    directory = tmp_path_factory.mktemp("world")
    kernel, program = directory / "kernel", directory / "program"
    symbols = puppet.link_at(program, ["main", "work", "handler"], puppet.USER)
    symbols |= puppet.link_at(kernel, KERNEL_FUNCTIONS, puppet.KERNEL)
    return World(kernel, program, symbols)
