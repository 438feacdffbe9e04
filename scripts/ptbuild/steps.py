# SPDX-License-Identifier: GPL-2.0
"""Long commands: each keeps a log, shows progress, and explains its failure."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]
JOBS = f"-j{len(os.sched_getaffinity(0))}"


class Failure(Exception):
    """An error whose message tells the user all there is to know."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, less what an outer make would pass on to an unrelated inner one."""
    inherited = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "PYTHONPATH", "O", "V",
                 "ARCH", "CROSS_COMPILE", "PREFIX", "DESTDIR", "CONFIG")
    return {k: v for k, v in os.environ.items() if k not in inherited} | dict(extra or {})


def output(command: Command, cwd: Path | None = None) -> str:
    """What a short command prints."""
    done = subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"{command[0]} failed:\n{(done.stderr or done.stdout).rstrip()}")
    return done.stdout


def _follow(title: str, process: subprocess.Popen[bytes], log: Path) -> None:
    terminal = sys.stderr.isatty()
    start = time.monotonic()
    while True:
        try:
            process.wait(1 if terminal else 60)
            break
        except subprocess.TimeoutExpired:
            minutes, seconds = divmod(int(time.monotonic() - start), 60)
            lines = log.read_bytes().count(b"\n")
            text = f"  {title}: {minutes}:{seconds:02}, {lines} steps"
            print(f"\r{text}\033[K" if terminal else text, end="" if terminal else "\n",
                  file=sys.stderr, flush=True)
    if terminal:
        print("\r\033[K", end="", file=sys.stderr, flush=True)


def _cause(log: Path) -> str:
    """The end of a log, or the lines from its first error on if that has scrolled away."""
    lines = log.read_text(errors="replace").splitlines()
    first = next((i for i, line in enumerate(lines) if "error:" in line.lower()), len(lines))
    return "\n".join(lines[max(0, min(first - 3, len(lines) - 40)):][:60])


def run(title: str, command: Command, log: Path, cwd: Path | None = None,
        env: Mapping[str, str] | None = None) -> None:
    say(f"{title} (log: {log})")
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as sink, subprocess.Popen(
            command, cwd=cwd, env=environment(env), stdin=subprocess.DEVNULL, stdout=sink,
            stderr=subprocess.STDOUT) as process:
        _follow(title, process, log)
    if process.returncode:
        raise Failure(f"{title} failed:\n{_cause(log)}\nThe whole log is {log}")


def main(name: str, body: Callable[[], int], failed: int = 1) -> None:
    """Runs a script's body, and turns what can go wrong into one message."""
    try:
        sys.exit(body())
    except (Failure, OSError) as error:
        say(f"{name}: {error}")
        sys.exit(failed)
    except KeyboardInterrupt:
        say(f"\n{name}: interrupted; the same command goes on from here")
        sys.exit(130)
