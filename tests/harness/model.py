# SPDX-License-Identifier: GPL-2.0
"""Options of the hardware model, for the qemu argument of boot(), and its log."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

CPUS = ("broadwell", "skylake", "icelake", "gracemont")
LA57 = ["-global", "x86_64-cpu.la57=on"]

Entry = dict[str, Any]


def options(**values: int | Path) -> list[str]:
    """As in options(seed=1, overflow=5000, defer=True, log=directory / "model.log")."""
    words = []
    for name, value in values.items():
        text = ("on" if value else "off") if isinstance(value, bool) else str(value)
        words += ["-global", f"x86-trace.{name.replace('_', '-')}={text}"]
    return words


def mark(name: str) -> str:
    """A guest's command that adds an event of this name to /share/model.log."""
    return f"""echo '{{"event": "{name}"}}' >> /share/model.log"""


def log(path: Path, *events: str) -> list[Entry]:
    """The entries in their order; with events given, only those."""
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    return [entry for entry in entries if not events or entry["event"] in events]


def outside(entries: Iterable[Entry], buffers: Iterable[tuple[int, int]]) -> list[Entry]:
    """The writes of PT that are not within these (physical address, size) pairs.

    A region that PT entered counts as written, since it may still have been tracing at the end.
    """
    merged: list[list[int]] = []
    for address, size in sorted(buffers):
        if merged and address <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], address + size)
        else:
            merged.append([address, address + size])
    return [entry for entry in entries if entry["event"] in ("region", "wrote")
            and not any(start <= entry["address"] <= end - entry["size"] for start, end in merged)]
