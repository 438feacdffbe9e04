# SPDX-License-Identifier: GPL-2.0
"""Intel's decoder as an oracle: a raw stream and its code in, instruction addresses out."""

import struct
import subprocess
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from harness import vm
from harness.truth import Array
from ptbuild import cache, peers

MODELS = {"broadwell": "6/61", "skylake": "6/94", "icelake": "6/126", "gracemont": "6/190",
          "mixed": "6/190"}
# Among the addresses, an overflow or an error.
GAP = 0
PT_LOAD, PF_X = 1, 1


@dataclass(frozen=True)
class Segment:
    file: Path
    offset: int
    size: int
    address: int


@dataclass
class Flow:
    addresses: Array
    errors: list[str]


def segments(elf: Path, bias: int = 0) -> list[Segment]:
    """The code of a 64-bit ELF file: a program, or the kcore of perf record --kcore."""
    with elf.open("rb") as file:
        table, size, count = struct.unpack("<32xQ14xHH", file.read(58))
        file.seek(table)
        headers = [struct.unpack_from("<IIQQ8xQ", file.read(size)) for _ in range(count)]
    return [Segment(elf, offset, length, address + bias)
            for kind, flags, offset, address, length in headers
            if kind == PT_LOAD and flags & PF_X and length]


def program() -> Path:
    source, flags = Path(__file__).with_name("libipt_flow.c"), peers.libipt_flags()

    def fill(result: Path) -> None:
        vm.compile(source, result, *flags)

    key = cache.digest(*flags, source.read_bytes())
    return cache.result("libipt-flow", key, fill) / source.stem


def decode(stream: Path, code: Iterable[Segment], cpu: str = "skylake") -> Flow:
    """The CPU, a name or FAMILY/MODEL, selects libipt's workarounds for errata."""
    words = [str(word) for segment in code for word in astuple(segment)]
    done = subprocess.run([program(), stream, MODELS.get(cpu, cpu), *words], capture_output=True)
    assert done.returncode == 0, done.stderr
    return Flow(np.frombuffer(done.stdout, "u8"), done.stderr.decode().splitlines())
