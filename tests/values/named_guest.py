# SPDX-License-Identifier: GPL-2.0
"""One guest with named/named.ko, which the tests of names and of saved values share."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import streams, tool, vm

HERE = Path(__file__).parent
# The first crash is survived, and keeps a copy of the trace. The second ends in a panic.
SCRIPT = """
cd /share; insmod /modules/named.ko; mount -t debugfs none /sys/kernel/debug 2> /dev/null
taskset -c 1 cat /sys/kernel/debug/named > addresses; cat /proc/$$/comm > comm
awk '{ print "pointer", $2 }' addresses | ./names > live
./secrets copied
echo 1 > /proc/sys/kernel/panic_on_oops
./secrets kept; exit 1
"""


@dataclass
class Guest:
    """dump is alone in its folder. addresses has what the module itself has listed."""
    run: vm.Run
    dump: Path
    addresses: dict[str, list[int]]

    def __getitem__(self, name: str) -> int:
        return self.addresses[name][0]


@functools.cache
def program(base: Path) -> Path:
    return streams.link(base / "names", [HERE / "names.c"])


def ask(base: Path, questions: list[str], *words: tool.Word) -> list[str]:
    """The answers of names.c."""
    done = tool.run(*words, program=program(base), input="".join(f"{line}\n" for line in questions))
    assert not done.stderr
    return done.stdout.splitlines()


@functools.cache
def crash(base: Path) -> Guest:
    directory = base / "named"
    vm.compile(HERE / "secrets.c", directory, "-static")
    shutil.copy(program(base), directory)
    dump = base / "alone/ram"
    dump.parent.mkdir()
    run = vm.boot(directory, SCRIPT, modules=HERE / "named", ram=dump, mem=256,
                  append="early_pt early_pt_buf_len=256K")
    assert "Kernel panic" in run.console, run
    addresses: dict[str, list[int]] = {}
    for name, value in map(str.split, run.text("addresses").splitlines()):
        addresses.setdefault(name, []).append(int(value, 0))
    return Guest(run, dump, addresses)
