# SPDX-License-Identifier: GPL-2.0
"""The path of a report against the calls that were really made."""

import random
import re

import pytest

from harness import memory, story

NAMES = "abcde"


class Program:
    """Makes random calls. Each has a time of its own, by which a line of the path is known."""

    def __init__(self, cpu, seed):
        self.cpu, self.random, self.calls = cpu, random.Random(seed), []

    def call(self, depth):
        self.cpu.tick(1000)
        # No two calls in a row are alike, nor is any short series, so nothing is folded.
        self.cpu.call(NAMES[len(self.calls) % 5], self.random.choice(["call", "retpoline"]))
        self.calls.append((self.cpu.tsc, depth))

    def busy(self, depth):
        for _ in range(self.random.randrange(4 if depth < 7 else 1)):
            self.call(depth)
            self.busy(depth + 2)
            self.cpu.ret()


def accounted(path, line):
    """How many calls from that line on it stands for: itself, and those that it counts."""
    expanded = line is not path[-1] and path[path.index(line) + 1]["depth"] > line["depth"]
    return 1 + (0 if line["on_stack"] or expanded else line["calls"])


@pytest.mark.parametrize("lines", [8, 30])
@pytest.mark.parametrize("seed", range(8))
def test_every_call_is_shown_or_counted_or_marked_as_left_out(machine, seed, lines):
    cpu = machine.cpu((812, b"task"), "other")
    program = Program(cpu, seed)
    for depth in range(4):
        program.busy(depth)
        program.call(depth)
    program.busy(4)
    machine.freeze(memory.OOPS, cpu, cpu.ip, fault=(14, 0, 0))
    cpu.interrupt("asm_exc_page_fault")
    dump = machine.dump()
    report = story.report(dump, "--lines", lines)

    times, path = [tsc for tsc, _ in program.calls], report["path"][1:]
    assert not any(line["repeats"] for line in path)
    marks, next_call = [], 0
    for line in path:
        marks.append(times.index(line["tsc"]) != next_call)
        next_call = times.index(line["tsc"]) + accounted(path, line)
    marks.append(next_call != len(times))
    assert [*(line["omitted_before"] for line in path), report["omitted_last"]] == marks

    text = story.text("report", dump, "--lines", lines)
    shown = re.search(r"time us\n.*\n((?:.+\n)+)", text)[1].splitlines()
    assert [line.strip() == "..." for line in shown] == [
        dots for marked in marks for dots in [True] * marked + [False]]


def test_a_path_of_one_line_has_both_ends_of_the_stack(machine):
    cpu = machine.cpu((1, b"init"), "a")
    for name in "bcde":
        cpu.call(name)
    path = story.report(machine.dump(), "--lines", 1)["path"]
    assert [(line["function"], line["frames_within"]) for line in path] == [
        ("a", 2), ("d", 0), ("e", 0)]
