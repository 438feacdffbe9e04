# SPDX-License-Identifier: GPL-2.0
"""Bugs whose guilty functions are known. Each is recorded once, and kept in the cache.

A set of bugs is one or more table.py. Each defines BUGS, a dictionary of Bug by name.
A recording has vmcore, vmlinux, console.log, the .ko files and damage.json.
"""

import functools
import json
import re
import runpy
import shlex
import struct
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ptbuild import cache, qemu
from ptbuild.kernel import Kernel

from . import drive, nm, record, vm

CAUSES = vm.CHECKOUT / "tests/causes"
SETS = {"seen": "table.py", "studied": "studied/*/table.py", "real": "real/table.py",
        "unseen": "unseen/*/table.py"}
HANGS = ("deadlock", "lock_held", "no_wakeup", "endless_loop")
KINDS = ("bad_pointer", "bad_value", "use_after_free", "double_free", "broken_list", "broken_timer",
         "broken_refcount", "overrun", "unloaded_code", "race", *HANGS)
# All CPUs share one clock, which any instruction advances by this much. It ticks at 1 GHz.
TICKS_PER_INSTRUCTION = 8
# Before the first step, the loads fill the rings. Each holds about 30 million instructions.
MILLIONS_BEFORE = 35
# After the last step, they wait for the crash.
AFTER = "+1G"
COUNT = re.compile(r"\+([\d.]+)([kMG])")
UNITS = {"k": 1e3, "M": 1e6, "G": 1e9}
MARK = b"time of damage".ljust(16, b"\0")
HUNG_TASKS = "hung_task_panic=1 sysctl.kernel.hung_task_timeout_secs=1"
BLOCKED = "blocked for more than"
SOFT_LOCKUPS = "softlockup_panic=1 watchdog_thresh=1"
BAD_ACCESS = "(general protection fault|BUG: unable to handle|BUG: kernel NULL pointer)"


@dataclass(frozen=True)
class Bug:
    """How to set a bug off, and who is to blame for it by its source."""

    kind: str
    # ELF symbols without a compiler's suffix, with spaces between. That is the function with the
    # line that did the damage, or the one that it was inlined into. A deadlock or a double free
    # names every party. Where a module leaves something behind, the function that put it there and
    # the one that should have removed it are one party, written "first|second".
    guilty: str
    # Those to load, in order, with spaces between. NAME is built from NAME*.c and the headers.
    modules: str
    # Those of drive.c, one of which is marked "damage". A step such as +300k or +2M runs the first
    # load until all CPUs together have run so many instructions.
    steps: str
    # A regular expression that the console has to match, which shows that it is the right crash.
    symptom: str
    # The load of each CPU, with spaces between.
    loads: str = "files pipes"
    # Boot options besides "early_pt oops=panic".
    append: str = ""
    by_kdump: bool = False
    # As for scripts/vm --kernel.
    kernel: str = "ours"
    # The kbuild folder of the modules. The default is "bugs", beside the table.
    folder: Path = Path("bugs")

    def __post_init__(self) -> None:
        assert self.kind in KINDS and "damage" in shlex.split(self.steps), self

    @property
    def parties(self) -> list[set[str]]:
        return [set(party.split("|")) for party in self.guilty.split()]


@dataclass(frozen=True)
class Damage:
    """When it was done, by the clock that drive.c reads before and after the step that did it.

    The crash is the first failure that the kernel noticed after it."""

    cpu: int
    # Instructions of all CPUs from the middle of that step to the crash, and to the step's ends.
    # Of a step that the crash has cut short, only the start counts.
    distance: int
    error: int
    # Instructions of all CPUs from the start of this CPU's ring to the crash.
    ring: int

    @property
    def inside(self) -> bool:
        return self.distance <= self.ring


def commands(count: int) -> list[str]:
    """The steps for a driver's ioctls, whose numbers begin at 100. Each may have a value added."""
    return [f"control={100 + number}," for number in range(count)]


def fault(where: str, what: str = BAD_ACCESS) -> str:
    """The symptom of a failure with one of these functions in its backtrace."""
    return rf"(?s){what}.*\b(?:{where})[.+]"


def fault_in(where: str, what: str = BAD_ACCESS) -> str:
    """The same for a failure in one of these functions itself."""
    return rf"(?s){what}.*RIP: 0010:(?:{where})[.+]"


@functools.cache
def table(name: str) -> dict[str, Bug]:
    """The bugs of a set."""
    return {key: replace(bug, folder=path.parent / bug.folder)
            for path in sorted(CAUSES.glob(SETS[name]))
            for key, bug in runpy.run_path(str(path))["BUGS"].items()}


def _script(bug: Bug) -> str:
    loads = bug.loads.split()

    def step(word: str) -> str:
        if not (count := COUNT.fullmatch(word)):
            return word
        return f"{loads[0]}={float(count[1]) * UNITS[count[2]] * TICKS_PER_INSTRUCTION / 1e6:g}"

    behind = [f"behind={cpu},{load}" for cpu, load in enumerate(loads)]
    steps = [f"+{MILLIONS_BEFORE * len(loads)}M", *shlex.split(bug.steps), AFTER]
    return drive.script([f"/modules/{module}.ko" for module in bug.modules.split()],
                        [*behind, *map(step, steps)])


def _sources(bug: Bug) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for module in bug.modules.split()
            for path in (*bug.folder.glob(f"{module}*.c"), *bug.folder.glob("*.h"))}


def _mark(ram: Path) -> tuple[int, ...]:
    with ram.open("rb") as file:
        while page := file.read(record.PAGE):
            if page.startswith(MARK):
                return struct.unpack_from("<3Q", page, len(MARK))
    raise AssertionError(f"{ram} has no mark")


def _first_failure(kept: record.Record, cpu: int, after: int) -> tuple[int, bytes]:
    """Its time and this CPU's trace. Of a failure that the kernel survived, there is a copy."""
    for copy in kept.copies:
        if copy.freezes[0].tsc > after:
            return copy.freezes[0].tsc, kept.copied_trace(copy, cpu)
    return min(each.freeze_tsc for each in kept.cpus if each.freeze_tsc), kept.trace(cpu)


def _measure(ram: Path, keep: bool) -> Damage:
    cpu, begin, end = _mark(ram)
    # A crash kernel has a record too.
    (kept,) = (each for each in record.Record.all_in_ram(ram, keep) if each.freezes)
    crash, trace = _first_failure(kept, cpu, begin)
    assert 0 < begin < crash, "the guest crashed before the damage"
    end = end if 0 < end < crash else begin
    first = next(packet["tsc"] for packet in record.packets(trace[:4 * record.PAGE])
                 if packet["type"] == "tsc")
    return Damage(cpu, *(ticks // TICKS_PER_INSTRUCTION for ticks in (
        crash - (begin + end) // 2, (end - begin) // 2, crash - first)))


def _fill(bug: Bug, directory: Path) -> None:
    ram = directory / ("ram" if bug.by_kdump else "vmcore")
    drive.crash(directory, _script(bug), bug.by_kdump, ram=ram, kernel=bug.kernel,
                modules=bug.folder if bug.modules else None, smp=len(bug.loads.split()),
                append=f"early_pt oops=panic {bug.append}")
    for path in directory.glob("*.ko"):
        if path.stem not in bug.modules.split():
            path.unlink()
    (directory / "damage.json").write_text(json.dumps(asdict(_measure(ram, not bug.by_kdump))))
    _check(bug, directory)


def _check(bug: Bug, directory: Path) -> None:
    console = (directory / "console.log").read_text(errors="replace")
    assert re.search(bug.symptom, console), f"{directory}/console.log lacks {bug.symptom}"
    missing = set().union(*bug.parties)
    for path in (*directory.glob("*.ko"), directory / "vmlinux"):
        if missing:
            missing -= {symbol.name.partition(".")[0] for symbol in nm.symbols(path)}
    assert not missing, f"{missing} are no symbols"


def recording(name: str, bug: Bug) -> Path:
    key = cache.digest(_script(bug), bug.append, str(bug.by_kdump), _sources(bug),
                       drive.SOURCE.read_bytes(), Kernel(bug.kernel).build().name,
                       qemu.build().name)
    return cache.result(f"bug-{name}", key, functools.partial(_fill, bug), keep=1)


def last_recording(name: str) -> Path | None:
    return drive.last_recording(f"bug-{name}")


def damage(recording: Path) -> Damage:
    return Damage(**json.loads((recording / "damage.json").read_text()))
