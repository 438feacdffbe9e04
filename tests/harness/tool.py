# SPDX-License-Identifier: GPL-2.0
"""Runs ptlog on the host, and reads what it prints."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Optional, Union

from .vm import CHECKOUT

PTLOG = CHECKOUT / "build/ptlog"

Word = Union[str, Path]


def environment(**more: str) -> dict[str, str]:
    """No test may reach a debuginfod server that the machine happens to know."""
    return {**os.environ, "DEBUGINFOD_URLS": "", **more}


def run(*words: Word, status: Optional[int] = 0, program: Path = PTLOG, under: Sequence[Word] = (),
        **options: Any) -> "subprocess.CompletedProcess[str]":
    options.setdefault("env", environment())
    done = subprocess.run([*under, program, *words], capture_output=True, text=True, timeout=300,
                          **options)
    assert status in (None, done.returncode), (words, done.returncode, done.stderr)
    return done


def document(*words: Word, **options: Any) -> Any:
    return json.loads(run(*words, "--json", **options).stdout)


def lines(*words: Word, **options: Any) -> list[Any]:
    """A listing, without its first line."""
    return [json.loads(line) for line in run(*words, "--json", **options).stdout.splitlines()][1:]


def error(*words: Word, **options: Any) -> Any:
    """The error of a command that has to fail, and to say so on stderr too."""
    done = run(*words, "--json", status=1, **options)
    found = json.loads(done.stdout)["error"]
    assert found["message"] in done.stderr
    return found


def called(*words: Word, **options: Any) -> list[Optional[str]]:
    """The functions that were called, in order."""
    return [line["to"] and line["to"].get("function")
            for line in lines("branches", *words, **options) if line["type"] == "call"]


def gaps(*words: Word, **options: Any) -> list[set[str]]:
    """For each stream, the causes of its gaps."""
    return [{gap["cause"] for gap in stream["gaps"]}
            for stream in document("stats", *words, **options)["streams"]]
