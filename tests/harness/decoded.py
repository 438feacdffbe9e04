# SPDX-License-Identifier: GPL-2.0
"""Holds what ptlog decodes against the ground truth, for traces too long to keep in memory."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from harness import libipt, truth

SLICE = 1 << 20


def slices(windows: Sequence[truth.Window]) -> Iterator[truth.Window]:
    for window in windows:
        for start in range(window.start, window.end, SLICE):
            yield truth.Window(start, min(start + SLICE, window.end))


def compare(command: Sequence[str | Path], cpu: truth.Cpu, windows: Sequence[truth.Window]) -> int:
    """Requires the kernel's instructions from tests/decode/addresses.c, and counts them."""
    count = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as decoder:
        assert decoder.stdout
        for part in slices(windows):
            expected = truth.kernel(cpu.addresses(part))
            found = np.frombuffer(decoder.stdout.read(8 * len(expected)), "u8")
            count += len(found)
            try:
                truth.assert_same(found, expected)
            except AssertionError as error:
                decoder.kill()
                raise AssertionError(f"from instruction {part.start}: {error}") from None
        assert not decoder.stdout.read(), "more was decoded than ran"
    assert decoder.returncode == 0
    return count


def final_text(addresses: Path, stream: Path) -> libipt.Segment:
    """The kernel's text as it was when sptdump wrote the stream."""
    text = stream.with_suffix(".text")
    text.write_bytes(written := subprocess.check_output([addresses, "-t", "-p", stream]))
    return libipt.Segment(text, 8, len(written) - 8, int.from_bytes(written[:8], "little"))
