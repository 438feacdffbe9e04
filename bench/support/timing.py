# SPDX-License-Identifier: GPL-2.0
"""Times whole commands. Each run is a new process, which has decoded nothing yet."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

REPEATS = int(os.environ.get("REPEATS", 7))
# A pair of commands that has taken this long in all is not run again.
PATIENCE_SECONDS = 15
MIB = 1 << 20
Word = str | Path


@dataclass
class Cost:
    wall: float
    cpu: float
    private: int
    output: str


def _private_memory(pid: int) -> int:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) << 10 if found else 0


class Command:
    """Without `keep`, the output is thrown away. With `watch`, the memory is sampled."""

    def __init__(self, *words: Word, threads: int = 1, keep: bool = True,
                 watch: bool = False) -> None:
        self.words, self.keep, self.watch = words, keep, watch
        self.environment = {**os.environ, "PTLOG_THREADS": str(threads), "DEBUGINFOD_URLS": ""}

    def run(self) -> Cost:
        with tempfile.TemporaryFile("w+") as output:
            start, private = time.perf_counter(), 0
            child = subprocess.Popen(self.words, stdout=output if self.keep else subprocess.DEVNULL,
                                     stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                     env=self.environment)
            while not (ended := os.wait4(child.pid, os.WNOHANG if self.watch else 0))[0]:
                private = max(private, _private_memory(child.pid))
                time.sleep(0.002)
            wall, child.returncode = time.perf_counter() - start, ended[1]
            assert not child.returncode, self.words
            output.seek(0)
            return Cost(wall, ended[2].ru_utime + ended[2].ru_stime, private, output.read())


def _median(runs: Sequence[Cost]) -> Cost:
    return Cost(median(run.wall for run in runs), median(run.cpu for run in runs),
                max(run.private for run in runs), runs[0].output)


def race(first: Command, second: Command) -> tuple[Cost, Cost]:
    """Their medians. They take turns, so that a change in the machine's speed touches both."""
    end = time.monotonic() + PATIENCE_SECONDS
    pairs: list[tuple[Cost, Cost]] = []
    while len(pairs) < REPEATS and time.monotonic() < end:
        pairs.append((first.run(), second.run()))
    return _median([pair[0] for pair in pairs]), _median([pair[1] for pair in pairs])


def heading() -> None:
    print(f"{'':48} {'first':>9} {'second':>9} {'':3} {'ratio':>7}")


def row(work: str, ours: float, other: float, unit: str = "s", remark: str = "") -> None:
    print(f"{work:48} {ours:9.3f} {other:9.3f} {unit:3} {other / ours:7.2f}  {remark}", flush=True)
