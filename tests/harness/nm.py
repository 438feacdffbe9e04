# SPDX-License-Identifier: GPL-2.0
"""The symbols of an ELF file, as nm lists them."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Symbol(NamedTuple):
    name: str
    kind: str  # nm's letter, such as T for a global function or U for an undefined symbol
    start: int  # 0 if the symbol is undefined
    size: int  # 0 if the file gives none, as for a label

    @property
    def end(self) -> int:
        return self.start + self.size


def symbols(elf: Path, cross: str = "") -> list[Symbol]:
    """Every symbol, in the order of their names. `cross` is the prefix of a cross toolchain."""
    listing = subprocess.check_output([f"{cross}nm", "--portability", elf], text=True)
    rows = ([*line.split(), "0", "0"] for line in listing.splitlines())
    return [Symbol(name, kind, int(start, 16), int(size, 16))
            for name, kind, start, size, *_ in rows]


def addresses(elf: Path) -> dict[str, int]:
    """The address of each symbol, by its name."""
    return {symbol.name: symbol.start for symbol in symbols(elf)}


def find(elf: Path, name: str) -> Symbol:
    """The symbol of this name, of which the file must have exactly one."""
    (found,) = (symbol for symbol in symbols(elf) if symbol.name == name)
    return found
