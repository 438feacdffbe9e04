# SPDX-License-Identifier: GPL-2.0
"""Compiled programs that run straight through, so that their trace is known without running them.

The function "outer" has no conditional branch, and its callees have none either. Its trace is
then one taken bit for each return.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import memory, nm
from .tool import Word

BIAS = 0x55aa00000000

NESTED = """\
#include "inner.h"
volatile int counter;
static __attribute__((noipa)) void leaf(void) { counter++; }
__attribute__((noipa)) void other(void) { counter--; }
static inline __attribute__((always_inline)) void middle(void) {
    inner(leaf);
    counter++;
}
void outer(void) {
    middle();
    other();
    counter++;
}
int main(void) { return 0; }
"""
HEADER = """\
static inline __attribute__((always_inline)) void inner(void (*call)(void)) {
    call();
}
"""
CHAIN = "inner.h:2 (inlined inner) from program.c:6 (inlined middle) from program.c:10"


def shell(script: str, directory: Path) -> str:
    return subprocess.run(["bash", "-ec", script], cwd=directory, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def build_id(path: Path) -> str:
    return str(re.findall(r"Build ID: (\w+)", shell(f"readelf -n '{path}'", path.parent))[0])


@dataclass
class Program:
    path: Path
    stream: Path

    def arguments(self, path: Word = "") -> list[Word]:
        return ["--pt", self.stream, "-e", f"{path or self.path}:{BIAS:#x}"]


def program(directory: Path, source: str = NESTED, compiler: str = "gcc -g",
            name: str = "program.c", returns: int = 2) -> Program:
    """A PIE, and the trace of its function "outer", in which so many calls return."""
    (directory / name).write_text(source)
    (directory / "inner.h").write_text(HEADER)
    shell(f"{compiler} -O1 -fPIE -c {name} -o program.o\n"
          f"{compiler} -pie program.o -o program", directory)
    outer = BIAS + nm.find(directory / "program", "outer").start
    (directory / "stream").write_bytes(memory.PSB + b"\x99\x01\x7d" + outer.to_bytes(6, "little") +
                                       b"\x02\x23" + b"\x06" * returns + b"\x01")
    return Program(directory / "program", directory / "stream")
