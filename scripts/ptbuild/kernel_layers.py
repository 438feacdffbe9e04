# SPDX-License-Identifier: GPL-2.0
"""Checks, in a built tree, that the kernel's lower layers do not depend on those above them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import steps

DRIVERS = "arch/x86/events/intel/trace/"
CORE = "kernel/trace/ptlog/"
SUPPORT = "arch/x86/kernel/ptlog/"
TABLE = "ptlog_recorder_ops"
# A folder, a folder above it, and the symbols of the latter that the former may use all the same.
RULES = ((CORE, DRIVERS, (TABLE,)), (SUPPORT, DRIVERS, ()), (SUPPORT, CORE, ()))


def _symbols(tree: Path, name: str) -> dict[str, str]:
    """The external symbols of an object, each with nm's letter for its type."""
    lines = steps.output(["nm", "--portability", "--extern-only", name], tree).splitlines()
    return {words[0]: words[1] for words in map(str.split, lines)}


def _headers(tree: Path, name: str) -> list[str]:
    """Every file that Kbuild saw the object's source include, directly or not."""
    record = (tree / name).with_name(f".{Path(name).name}.cmd").read_text()
    return [os.path.normpath(path) for path in re.findall(r"^  (\S+) \\$", record, re.MULTILINE)]


def violations(tree: Path, objects: Sequence[str]) -> Iterator[str]:
    """`objects` are relative to `tree`, whose lock the caller holds."""
    symbols = {name: _symbols(tree, name) for name in objects
               if name.startswith((DRIVERS, CORE, SUPPORT))}
    for lower, upper, allowed in RULES:
        owners = {symbol: name for name in symbols if name.startswith(upper)
                  for symbol, letter in symbols[name].items() if letter not in "Uwv"}
        for name in (name for name in symbols if name.startswith(lower)):
            for symbol in symbols[name]:
                if symbol in owners and symbol not in allowed:
                    yield f"{name}: error: refers to {symbol}, which {owners[symbol]} defines"
            for header in _headers(tree, name):
                if header.startswith(upper):
                    yield f"{name}: error: includes {header}"
    for name in symbols:
        if symbols[name].get(TABLE, "U") not in "UR":
            yield f"{name}: error: {TABLE} is not read-only"
