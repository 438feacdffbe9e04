# SPDX-License-Identifier: GPL-2.0
"""What a guest really ran, from the plugin in tools/testing/qemu/truth (see its truth.h).

    run = boot(directory, script, qemu=truth.plugin(directory))
    cpu = truth.Cpu(directory, 0)
    truth.assert_same(decoded, cpu.addresses(cpu.windows()[-1], last=100_000))

As in libipt and perf, these are not listed: an instruction that faulted, INT n and INT3, and
the WRMSRs at the ends of a window. A REP instruction is listed once.
"""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from ptbuild import qemu

Array = np.ndarray[Any, Any]
Kind = IntEnum("Kind", "OTHER CONDITIONAL JUMP CALL INDIRECT_JUMP INDIRECT_CALL RETURN FAR IRET "
               "RDMSR WRMSR", start=0)
EVENT, WRMSR, RESET = range(3)
# An MSR, and the bit of it that switches the unit on.
PT, BTS = (0x570, 0x1), (0x1d9, 0x40)
KERNEL = np.uint64(1 << 63)

_INSN = np.dtype({"names": ["address", "length", "kind", "begins_run"],
                  "formats": ["u8", "u1", "u1", "u1"], "itemsize": 16})
_MARK = np.dtype([("runs", "i8"), ("insns", "i8"), ("type", "u4"), ("number", "u4"),
                  ("value", "u8"), ("to", "u8")])


def plugin(directory: Path, keep: bool = False) -> list[str]:
    """QEMU's arguments. A CPU is recorded while PT or BTS is on; with keep, from then on."""
    out = directory / "truth"
    out.mkdir(parents=True, exist_ok=True)
    file, folder = (str(path).replace(",", ",,") for path in (qemu.truth_plugin(), out))
    return ["-plugin", f"{file},out={folder}" + (",keep=on" if keep else "")]


def values_plugin(directory: Path) -> list[str]:
    """QEMU's arguments to record registers and memory instead (see values.h there)."""
    option, value = plugin(directory)
    return [option, f"{value},values=on"]


@dataclass(frozen=True)
class Window:
    """The instructions from start up to end, by their place among all that a CPU recorded."""

    start: int
    end: int
    # What the enabling WRMSR wrote.
    control: int = 0

    def __len__(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Event:
    """An interrupt or exception, after `place` instructions of its window."""

    place: int
    vector: int
    source: int
    handler: int


@dataclass(frozen=True)
class Cost:
    instructions: int
    msr_reads: int
    msr_writes: int


def _indices(firsts: Array, counts: Array) -> Array:
    """The ranges that begin at firsts, end to end."""
    return np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


class Cpu:
    def __init__(self, directory: Path, number: int) -> None:
        folder = directory / "truth"
        self._insns = np.fromfile(folder / "runs", _INSN)
        self._firsts = np.flatnonzero(self._insns["begins_run"])
        self._counts = np.diff(self._firsts, append=len(self._insns))
        self._flow = np.fromfile(folder / f"flow.{number}", "u4")
        self._marks = np.fromfile(folder / f"marks.{number}", _MARK)
        self._ends = self._counts[self._flow]
        np.cumsum(self._ends, out=self._ends)
        self.everything = Window(0, int(self._ends[-1]) if len(self._ends) else 0)

    def windows(self, unit: tuple[int, int] = PT) -> list[Window]:
        """From each enable to the disable, reset or end of the run that followed it."""
        msr, bit = unit
        kinds = self._marks["type"]
        marks = self._marks[(kinds == RESET) | (kinds == WRMSR) & (self._marks["number"] == msr)]
        windows, start, control = [], None, 0
        for _, place, kind, _, value, _ in marks.tolist():
            if start is None and value & bit:
                start, control = place, value
            elif start is not None and not value & bit:
                windows.append(Window(start, place - (kind == WRMSR), control))
                start = None
        return windows + ([] if start is None else [Window(start, self.everything.end, control)])

    def _select(self, window: Window) -> Array:
        if not window:
            return np.zeros(0, int)
        first, last = np.searchsorted(self._ends, [window.start, window.end - 1], side="right")
        runs = self._flow[first:last + 1]
        skip = window.start - (self._ends[first] - self._counts[runs[0]])
        return _indices(self._firsts[runs], self._counts[runs])[skip:skip + len(window)]

    def instructions(self, window: Window) -> Array:
        """Records with an address, a length and a kind."""
        return self._insns[self._select(window)]

    def addresses(self, window: Window | None = None, last: int | None = None) -> Array:
        """Those of one window, or of its last instructions; by default, of every PT window."""
        if window is None:
            parts = [self.addresses(each) for each in self.windows()]
            return np.concatenate([np.zeros(0, "u8"), *parts])[-(last or 0):]
        if last is not None:
            window = Window(max(window.start, window.end - last), window.end)
        return self._insns["address"][self._select(window)]

    def _marks_of(self, window: Window, kind: int) -> Array:
        first, end = np.searchsorted(self._marks["insns"], [window.start, window.end + 1])
        marks = self._marks[first:end]
        return marks[marks["type"] == kind]

    def events(self, window: Window) -> list[Event]:
        return [Event(place - window.start, vector, source, handler)
                for _, place, _, vector, source, handler in self._marks_of(window, EVENT).tolist()]

    def msr_writes(self, window: Window) -> list[tuple[int, int]]:
        """(MSR, value) for each WRMSR that did not fault."""
        marks = self._marks_of(Window(window.start + 1, window.end), WRMSR)
        return list(zip(marks["number"].tolist(), marks["value"].tolist()))

    def branches(self, window: Window) -> Array:
        """A (from, to) row for each taken branch and each event, as BTS has them."""
        # With the next instruction, where the last one went.
        insns = self.instructions(Window(window.start, min(window.end + 1, self.everything.end)))
        events = self._marks_of(window, EVENT)
        places = events["insns"] - window.start
        targets = insns["address"][1:].copy()
        for place, source in zip(places[::-1], events["value"][::-1]):
            targets[max(place - 1, 0):place] = source
        insns = insns[:-1]
        kinds = insns["kind"]
        taken = np.flatnonzero((kinds >= Kind.JUMP) & (kinds <= Kind.IRET)
                               | (kinds == Kind.CONDITIONAL)
                               & (targets != insns["address"] + insns["length"]))
        return np.insert(np.column_stack([insns["address"][taken], targets[taken]]),
                         np.searchsorted(taken, places),
                         np.column_stack([events["value"], events["to"]]), axis=0)

    def _cost(self, start: int) -> Cost | None:
        span = 1024
        while True:
            window = Window(start, min(start + span, self.everything.end))
            kinds = self.instructions(window)["kind"]
            calls = np.isin(kinds, [Kind.CALL, Kind.INDIRECT_CALL])
            ends = np.flatnonzero(np.cumsum(calls.astype(int) - (kinds == Kind.RETURN)) < 0)
            events = [event.place for event in self.events(window) if event.place]
            if len(ends) and not (events and events[0] <= ends[0]):
                kinds = kinds[:ends[0] + 1]
                return Cost(len(kinds), int(sum(kinds == Kind.RDMSR)),
                            int(sum(kinds == Kind.WRMSR)))
            if events or window.end == self.everything.end:
                return None
            span *= 8

    def costs(self, function: int) -> list[Cost]:
        """For each call of the function at this address that no event interrupted, with its
        callees. It needs plugin(keep=True)."""
        begins_there = self._insns["address"][self._firsts] == np.uint64(function)
        calls = np.flatnonzero(begins_there[self._flow])
        starts = self._ends[calls] - self._counts[self._flow[calls]]
        return [cost for cost in map(self._cost, starts.tolist()) if cost]


def kernel(addresses: Array) -> Array:
    return addresses[addresses >= KERNEL]


def user(addresses: Array) -> Array:
    return addresses[addresses < KERNEL]


def assert_same(found: Any, expected: Any) -> None:
    """Compares addresses, or rows of them, and shows where they part."""
    found, expected = np.asarray(found, "u8"), np.asarray(expected, "u8")
    if not len(expected):
        raise ValueError("nothing is expected, so the comparison would prove nothing")
    if np.array_equal(found, expected):
        return
    common = min(len(found), len(expected))
    differing = np.nonzero(found[:common] != expected[:common])[0]
    place = int(differing[0]) if len(differing) else common

    def near(values: Array) -> str:
        return " ".join(f"{value:x}" for value in values[max(place - 4, 0):place + 4].flat)

    raise AssertionError(f"{len(found)} found and {len(expected)} expected; they part at {place}:"
                         f"\nfound    {near(found)}\nexpected {near(expected)}")
