# SPDX-License-Identifier: GPL-2.0
"""What the tests on the memory of real guests share."""

import numpy as np
from harness import tool, truth

SEARCHED = 500_000


def last_instructions(count, *words):
    """At most this many, and only those after the last gap."""
    places = []
    for line in tool.lines("insns", f"--last={count}", *words):
        if line["type"] == "gap":
            places = []
        elif line["type"] == "insn":
            places.append(line["at"])
    return places


def left_out(directory, number, places):
    """How many instructions the CPU traced after these, which it has to have run in a row."""
    found = np.array([int(place["address"], 16) for place in places], "u8").tobytes()
    cpu = truth.Cpu(directory, number)
    for window in cpu.windows():
        ran = truth.kernel(cpu.addresses(window, last=SEARCHED)).tobytes()
        if found in ran:
            return (len(ran) - ran.rindex(found) - len(found)) // 8
    raise AssertionError(f"CPU {number} did not end with the {len(places)} decoded instructions")
