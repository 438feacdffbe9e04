# SPDX-License-Identifier: GPL-2.0
"""Times ptlog report on a large dump, as it is and flattened as by makedumpfile -F."""

import os
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import formats, memory
from harness.streams import PTLOG
from support.timing import MIB, Command, heading, race, row

CPUS, RING = 8, 2 * MIB
# What is left of a server's memory after filtering. Its pages compress to a third.
KEPT_MEMORY = 3 << 30
PAGE = random.Random(1).randbytes(memory.PAGE // 3).ljust(memory.PAGE, b"\0")
# The size of makedumpfile's buffers.
WRITE = 64 << 10


def write_dump(path: Path) -> Path:
    kernel = memory.Kernel()
    calls = kernel.trace(["alpha+", "beta"] * (RING // 24))
    for _ in range(CPUS):
        kernel.add_cpu(calls, size=RING)
    kernel.freeze(memory.PANIC, tsc=memory.START_TSC + RING // 12 * memory.CALL_TICKS)
    image, packed = kernel.build(), formats.zlib_page(0, PAGE)
    image.pages.update(dict.fromkeys(range(1 << 32, (1 << 32) + KEPT_MEMORY, memory.PAGE), PAGE))
    return formats.kdump(path, image, pack=lambda address, page:
                         packed if page is PAGE else formats.zlib_page(address, page))


def writes_of(dump: Path) -> Iterator[tuple[int, bytes]]:
    """They go to the first hundredth, where the descriptors are, in between the others."""
    offsets = list(range(0, dump.stat().st_size, WRITE))
    early = len(offsets) // 100
    with dump.open("rb") as file:
        for offset in sorted(offsets, key=lambda at: at * 100 if at < early * WRITE else at):
            yield offset, os.pread(file.fileno(), WRITE, offset)


def counters(dump: Path) -> dict[str, int]:
    """Those of /proc/PID/io. A shell's include its children's."""
    text = Command("sh", "-c", '"$0" report "$1" > /dev/null && cat /proc/$$/io', PTLOG, dump).run()
    return {name: int(value) for name, value in re.findall(r"(\w+): (\d+)", text.output)}


def from_disk(dump: Path) -> float:
    with dump.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return Command(PTLOG, "report", dump).run().wall


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        plain = write_dump(Path(name, "dump"))
        flat = formats.writes(Path(name, "flat"), writes_of(plain))
        first, second = race(Command(PTLOG, "report", plain, watch=True),
                             Command(PTLOG, "report", flat, watch=True))
        assert "alpha" in first.output
        assert first.output.replace(str(plain), str(flat)) == second.output
        heading()
        row("report: a dump; the same, flattened", first.cpu, second.cpu,
            remark=f"{flat.stat().st_size / MIB:.0f} MiB")
        row("  memory", first.private / MIB, second.private / MIB, "MiB")
        row("  written", counters(plain)["wchar"] / 1024, counters(flat)["wchar"] / 1024, "KiB",
            "the report itself")
        row("  not yet in the page cache (wall clock)", from_disk(plain), from_disk(flat))


if __name__ == "__main__":
    main()
