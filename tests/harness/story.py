# SPDX-License-Identifier: GPL-2.0
"""Runs the commands that print calls, and reads their JSON."""

import json
import subprocess
from typing import Any

from ptbuild import cache


def run(*words: Any, program: str = "ptlog", **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run([cache.CHECKOUT / "build" / program, *map(str, words)],
                          capture_output=True, text=True, timeout=600, **options)


def text(*words: Any, **options: Any) -> str:
    done = run(*words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def calls(*words: Any) -> list[dict[str, Any]]:
    heading, *lines = map(json.loads, text("calls", "--json", *words).splitlines())
    assert heading["schema"] == 1
    return lines


def summary(*words: Any) -> dict[str, dict[str, Any]]:
    rows = json.loads(text("calls", "--summary", "--json", *words))["functions"]
    return {row["function"]: row for row in rows}


def report(*words: Any) -> Any:
    return json.loads(text("report", "--json", *words))
