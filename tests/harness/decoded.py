# SPDX-License-Identifier: GPL-2.0
"""Holds what ptlog decodes against the ground truth, for traces too long to keep in memory."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from harness import libipt, truth
from harness.truth import Array

SLICE = 1 << 20
# What tests/decode/addresses.c writes before an unsure block.
UNSURE = 99
# A block has at most so many instructions.
BLOCK = 64
# Two versions of the code must be on one path again within DETOUR instructions, for JOINED more.
DETOUR, JOINED = 1024, 32


class _Sequence:
    """Addresses that come in parts. `ahead` are those from `place` on that have been read."""

    def __init__(self, parts: Iterable[Array]) -> None:
        self._parts, self.place, self.ahead = iter(parts), 0, np.zeros(0, "u8")
        self.unsure: list[int] = []

    def fill(self, count: int) -> Array:
        while len(self.ahead) < count and (part := next(self._parts, None)) is not None:
            marks = np.flatnonzero(part == UNSURE)
            self.unsure += (self.place + len(self.ahead) + marks - np.arange(len(marks))).tolist()
            part = np.delete(part, marks) if len(marks) else part
            self.ahead = np.concatenate([self.ahead, part]) if len(self.ahead) else part
        return self.ahead[:count]

    def skip(self, count: int) -> None:
        self.place, self.ahead = self.place + count, self.ahead[count:]


def _detours(found: Array, expected: Array) -> tuple[int, int] | None:
    """The fewest instructions to skip in each, after which they agree again or both end."""
    starts = {expected[at:at + JOINED].tobytes(): at
              for at in reversed(range(min(len(expected), DETOUR) + 1))}
    skips = [(at, starts[key]) for at in range(min(len(found), DETOUR) + 1)
             if (key := found[at:at + JOINED].tobytes()) in starts]
    return min(skips, key=sum, default=None)


def match(decoded: Iterable[Array], ran: Iterable[Array]) -> int:
    """Requires the same addresses, but where an unsure block took another way. Counts them."""
    found, expected, count = _Sequence(decoded), _Sequence(ran), 0
    while len(found.fill(1)) + len(expected.fill(1)):
        common = min(len(found.ahead), len(expected.ahead))
        differing = np.flatnonzero(found.ahead[:common] != expected.ahead[:common])
        same = int(differing[0]) if len(differing) else common
        count += same
        skips: tuple[int, int] | None = same, same
        if not same:
            ours, theirs = found.fill(DETOUR + JOINED), expected.fill(DETOUR + JOINED)
            excused = any(0 <= found.place - mark <= BLOCK for mark in found.unsure)
            skips = _detours(ours, theirs) if excused else None
        assert skips, (f"at instruction {expected.place}, decoded {list(map(hex, ours[:4]))} "
                       f"for {list(map(hex, theirs[:4]))}")
        found.skip(skips[0])
        expected.skip(skips[1])
    return count


def slices(windows: Sequence[truth.Window]) -> Iterator[truth.Window]:
    for window in windows:
        for start in range(window.start, window.end, SLICE):
            yield truth.Window(start, min(start + SLICE, window.end))


def compare(command: Sequence[str | Path], cpu: truth.Cpu, windows: Sequence[truth.Window]) -> int:
    """Requires the kernel's instructions from tests/decode/addresses.c, and counts them."""
    with subprocess.Popen([*command, "-u"], stdout=subprocess.PIPE) as decoder:
        output = decoder.stdout
        assert output
        parts = iter(lambda: output.read(8 * SLICE), b"")
        count = match((np.frombuffer(part, "u8") for part in parts),
                      (truth.kernel(cpu.addresses(part)) for part in slices(windows)))
    assert decoder.returncode == 0
    return count


def final_text(addresses: Path, stream: Path) -> libipt.Segment:
    """The kernel's text as it was when sptdump wrote the stream."""
    text = stream.with_suffix(".text")
    text.write_bytes(written := subprocess.check_output([addresses, "-t", "-p", stream]))
    return libipt.Segment(text, 8, len(written) - 8, int.from_bytes(written[:8], "little"))
