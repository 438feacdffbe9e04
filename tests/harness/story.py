# SPDX-License-Identifier: GPL-2.0
"""Runs the commands that print calls, and reads their JSON."""

from typing import Any

from . import tool


def text(*words: Any, **options: Any) -> str:
    return tool.run(*map(str, words), **options).stdout


def calls(*words: Any) -> list[Any]:
    return tool.lines("calls", *map(str, words))


def summary(*words: Any) -> dict[str, Any]:
    rows = tool.document("calls", "--summary", *map(str, words))["functions"]
    return {row["function"]: row for row in rows}


def report(*words: Any) -> Any:
    return tool.document("report", *map(str, words))
