# SPDX-License-Identifier: GPL-2.0
"""The code of programs, read through the page tables that a dump has at the trace's CR3."""

import pytest
from dumps.built import link
from harness import formats, memory, streams, tool
from harness.memory import START_TSC

ENTRY = 0x401000
USER = 0x8
# nop; jz .+2; syscall
ENDED = b"\x90\x74\x00\x0f\x05"
# nop; nop; syscall
ALIVE = b"\x90\x90\x0f\x05"


@pytest.fixture(params=["dump", "saved"])
def reused(request, tmp_path):
    """Two programs ran in turn at one address and under one CR3. The dump has the second."""
    kernel = memory.Kernel()
    kernel.map(ENTRY, ALIVE)

    def stay(tsc, branches):
        return (streams.psb(None, streams.tsc(tsc) + streams.pip(kernel.root)) + streams.MODE64 +
                streams.pge(ENTRY) + streams.tnt(branches) + streams.pgd())

    kernel.add_cpu(stay(START_TSC, "T") + stay(2 * START_TSC, "N") + stay(3 * START_TSC, ""),
                   ctl=memory.CTL | USER)
    kernel.freeze(memory.PANIC)
    dump = formats.elf(tmp_path / "dump", kernel.build())
    tool.run("save", dump, "-o", tmp_path / "saved")
    return tmp_path / request.param


def flow(*words):
    """The offset of each instruction, and the cause of each gap."""
    return [line.get("cause") or int(line["at"]["address"], 16) - ENTRY
            for line in tool.lines("insns", *words) if line["type"] in ("insn", "gap")]


def test_a_program_that_has_ended_is_not_decoded_with_the_code_of_the_next(reused):
    assert flow(reused) == ["no_code", "no_code", 0, 1, 2]


def test_its_file_gives_its_code_back(reused, tmp_path):
    program = link(tmp_path / "ended", ENDED, {"main": 0}, "-static",
                   f"-Wl,-e,main,-Ttext={ENTRY:#x}")
    assert flow(reused, "-e", program)[:6] == [0, 1, 3, 0, 1, 3]
