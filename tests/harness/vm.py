# SPDX-License-Identifier: GPL-2.0
"""Runs guests through scripts/vm, as a user would."""

import fcntl
import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ptbuild import cache

CHECKOUT = cache.CHECKOUT
GUESTS_AT_ONCE = 2 * len(os.sched_getaffinity(0)) + 1
TROUBLE = re.compile(r"WARNING: (?:CPU|at|possible|inconsistent|suspicious)|BUG:|Oops|"
                     r"unchecked MSR access|general protection fault|Kernel panic")


@dataclass
class Case:
    status: int
    stdout: str
    stderr: str


@dataclass(repr=False)
class Run(Case):
    directory: Path
    console: str

    def __repr__(self) -> str:
        return f"<guest in {self.directory}: status {self.status}, stderr {self.stderr[-1500:]!r}>"

    def text(self, name: str) -> str:
        """A file that the guest left in /share."""
        return (self.directory / name).read_text(errors="replace")

    def case(self, name: str) -> Case:
        assert (self.directory / f"{name}.status").exists(), f"{name} did not finish: {self}"
        return Case(int(self.text(f"{name}.status")), self.text(f"{name}.stdout"),
                    self.text(f"{name}.stderr"))

    def output(self, name: str) -> str:
        """What a case printed, which must have succeeded."""
        case = self.case(name)
        assert case.status == 0, case
        return case.stdout

    def trouble(self) -> list[str]:
        """The console's warnings and oopses."""
        return [line for line in self.console.splitlines() if TROUBLE.search(line)]


@contextmanager
def _turn() -> Iterator[None]:
    """Keeps the guests of all test runs on this machine to about two a core."""
    with cache.lock_file("guest-queue").open("w") as queue:
        fcntl.flock(queue, fcntl.LOCK_EX)
        while True:
            for number in range(GUESTS_AT_ONCE):
                with cache.lock_file(f"guest-{number}").open("w") as slot:
                    try:
                        fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    except BlockingIOError:
                        continue
                    queue.close()
                    yield
                    return
            time.sleep(0.2)


def build(*arguments: str) -> Path:
    """The directory that scripts/build prints, as in build("kernel", "stock")."""
    done = subprocess.run([CHECKOUT / "scripts/build", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.splitlines()[-1])


def boot(directory: Path, script: str, *, qemu: Sequence[str] = (), at_end: Sequence[str] = (),
         on: Sequence[tuple[str, str]] = (), **options: Any) -> Run:
    """Other options are those of scripts/vm: cpu="icelake", kdump=True."""
    directory.mkdir(parents=True, exist_ok=True)
    words = [f"--{name}" if value is True else f"--{name}={value}"
             for name, value in options.items() if value is not None and value is not False]
    words += [f"--qemu={word}" for word in qemu] + [f"--at-end={word}" for word in at_end]
    words += [word for trigger in on for word in ("--on", *trigger)]
    if "package" not in options:
        build("kernel", options.get("kernel", "ours"), "--arch", options.get("arch", "x86_64"))
    with _turn():
        done = subprocess.run([CHECKOUT / "scripts/vm", f"--share={directory}",
                               f"--out={directory}", *words, "--", script],
                              capture_output=True, text=True, errors="replace")
    console = directory / "console.log"
    assert console.exists(), done.stderr
    return Run(done.returncode, done.stdout, done.stderr, directory,
               console.read_text(errors="replace"))


def cases(directory: Path, scripts: Mapping[str, str], **options: Any) -> Run:
    """Runs scripts in turn in one guest, each in /share and in a shell of its own."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, script in scripts.items():
        (directory / f"{name}.sh").write_text(script)
    return boot(directory, f"cd /share; for name in {' '.join(scripts)}; do "
                "sh ./$name.sh >> $name.stdout 2>> $name.stderr; echo $? > $name.status; done",
                **options)


def compile(source: Path, directory: Path, *flags: str, compiler: str = "gcc") -> Path:
    """Builds a test program into a directory, under its source's name."""
    directory.mkdir(parents=True, exist_ok=True)
    program = directory / source.stem
    done = subprocess.run([compiler, "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-o", program,
                           source, *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return program
