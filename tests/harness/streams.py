# SPDX-License-Identifier: GPL-2.0
"""Streams written packet by packet, small programs for them, and C programs that use libptlog."""

import json
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ptbuild import cache, linux, tools

from . import nm

PTLOG = tools.BUILD / "ptlog"
TESTS = cache.CHECKOUT / "tests/decode"
# Only clang objects to a null pointer plus 0, which is how an empty array is walked.
FUZZ_VARIABLES = ["CC=clang", "SANITIZE=fuzz", "warn=", "sanitize=-fsanitize=address,undefined "
                  "-fno-sanitize=pointer-overflow -fno-sanitize-recover=all"]
Line = dict[str, Any]

PSB, PSBEND, OVF, STOP, PAD = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x02\x83", b"\x00"
MODE64, MODE32, ABORT = b"\x99\x01", b"\x99\x02", b"\x99\x22"
PWRE, PWRX, EXSTOP_IP = b"\x02\x22\x80\x00", b"\x02\xa2\x00\x01\x00\x00\x00", b"\x02\xe2"


def _number(value: int, size: int) -> bytes:
    return value.to_bytes(size, "little")


def _ip(header: int, address: int | None) -> bytes:
    return bytes([header]) if address is None else bytes([0xc0 | header]) + _number(address, 8)


def tip(address: int) -> bytes:
    return _ip(0x0d, address)


def pge(address: int) -> bytes:
    return _ip(0x11, address)


def pgd(address: int | None = None) -> bytes:
    return _ip(0x01, address)


def fup(address: int) -> bytes:
    return _ip(0x1d, address)


def tnt(results: str) -> bytes:
    """As in tnt("TNT")."""
    bits = results.replace("T", "1").replace("N", "0")
    return bytes(int(f"1{bits[at:at + 6]}0", 2) for at in range(0, len(bits), 6))


def tsc(value: int) -> bytes:
    return b"\x19" + _number(value, 7)


def tma(ctc: int, fast: int = 0) -> bytes:
    return b"\x02\x73" + _number(ctc, 3) + _number(fast, 2)


def mtc(value: int) -> bytes:
    return bytes([0x59, value])


def cyc(cycles: int) -> bytes:
    return bytes([cycles << 3 | 3])


def cbr(ratio: int) -> bytes:
    return bytes([2, 3, ratio, 0])


def pip(cr3: int, guest: bool = False) -> bytes:
    return b"\x02\x43" + _number(cr3 >> 4 | guest, 6)


def vmcs(address: int) -> bytes:
    return b"\x02\xc8" + _number(address >> 12, 5)


def cfe(kind: int, vector: int = 0, with_fup: bool = False) -> bytes:
    return bytes([2, 0x13, with_fup << 7 | kind, vector])


def evd(kind: int, payload: int) -> bytes:
    return bytes([2, 0x53, kind]) + _number(payload, 8)


def psb(address: int | None = None, status: bytes = b"") -> bytes:
    """A whole PSB+; with an address, tracing is on there."""
    return PSB + status + (b"" if address is None else MODE64 + fup(address)) + PSBEND


def ptlog(*arguments: object) -> list[Line]:
    """The lines of a command's JSON."""
    done = subprocess.run([PTLOG, *map(str, arguments), "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


class Program:
    """Assembly, linked at a fixed address. program["name"] is the address of a label."""

    def __init__(self, directory: Path, source: str) -> None:
        self.elf, self.stream = directory / "program", directory / "stream.pt"
        subprocess.run(["gcc", "-nostdlib", "-static", "-Wl,-e0", "-o", self.elf,
                        "-xassembler", "-"], input=source.encode(), check=True)
        self._labels = nm.addresses(self.elf)
        self._names = {address: name for name, address in self._labels.items()}

    def __getitem__(self, label: str) -> int:
        return self._labels[label]

    def name(self, address: int) -> str:
        return self._names.get(address, hex(address))

    def list(self, command: str, stream: bytes, *options: object) -> Sequence[Line]:
        """What a command lists of a stream, but for its first line."""
        self.stream.write_bytes(stream)
        return ptlog(command, "--pt", self.stream, "-e", self.elf, *options)[1:]

    def path(self, stream: bytes, *options: object) -> str:
        """The label of each instruction that ran, and the cause of each gap in brackets."""
        return " ".join(f"[{line['cause']}]" if line["type"] == "gap" else
                        self.name(int(line["at"]["address"], 16))
                        for line in self.list("insns", stream, *options)
                        if line["type"] in ("insn", "gap"))


def link(program: Path, sources: Iterable[Path], *flags: str, fuzz: bool = False) -> Path:
    """Builds a program on libptlog; with fuzz, on a copy under ASan, UBSan and libFuzzer."""
    objects = tools.BUILD / "fuzz" if fuzz else tools.BUILD
    variables = [f"O={objects}", *(FUZZ_VARIABLES if fuzz else [])]
    tools.make("lib", *variables)
    settings = [shlex.split(subprocess.check_output(
        ["make", "-s", "--no-print-directory", "-C", tools.SOURCE, target, *variables,
         f"LINUX={linux.source().directory}"], text=True)) for target in ("cflags", "libs")]
    done = subprocess.run(["clang" if fuzz else "gcc", *settings[0], "-Wall", "-Werror",
                           f"-I{Path(__file__).parent}", "-o", program, *sources, *flags,
                           objects / "libptlog-cli.a", objects / "libptlog.a", *settings[1]],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return program
