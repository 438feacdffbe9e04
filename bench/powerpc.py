# SPDX-License-Identifier: GPL-2.0
"""Instructions that the ppc64le kernel runs to write one sample of 43 registers.

The guest's clock advances by instructions. So the time from one sample of a spinning program to
the next, less the period, is the cost of the whole interrupt. The median leaves out timer ticks.
"""

import statistics
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from harness import powerpc as ppc
from harness import vm

NS_AN_INSTRUCTION = 8
SAMPLES = 1000
PLAIN = ppc.IP | ppc.TIME
EVENTS = {"no registers": ppc.Event(*ppc.INSTRUCTIONS, PLAIN, 0),
          "43 registers": ppc.Event(*ppc.INSTRUCTIONS, PLAIN | ppc.REGS_INTR, ppc.FRAME_MASK),
          "59 registers": ppc.Event(*ppc.INSTRUCTIONS, PLAIN | ppc.REGS_INTR,
                                    ppc.CPU_MASKS["power10"])}


def cost(records: Path, event: ppc.Event) -> int:
    times = [sample.time for sample in ppc.parse(records.read_bytes(), event)]
    interval = statistics.median(later - earlier for earlier, later in pairwise(times))
    return round(interval / NS_AN_INSTRUCTION) - event.period


def measure(directory: Path, kernel: str) -> dict[str, int]:
    ppc.build_programs(directory)
    run = vm.boot(directory, " && ".join(
        ["cd /share", ppc.UNTHROTTLE,
         *(f"{ppc.sampler(SAMPLES, ppc.ANYWHERE, event, './known64')} > '{name}'"
           for name, event in EVENTS.items())]),
        arch="ppc64le", kernel=kernel, cpu="power10", smp=1)
    if run.status:
        sys.exit(f"the {kernel} guest failed: {run.stderr}")
    return {name: cost(directory / name, event) for name, event in EVENTS.items()}


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        ours, stock = (measure(Path(scratch, kernel), kernel) for kernel in ("ours", "stock"))
    print("powerpc: instructions from the interrupt to its return, in QEMU's POWER10")
    print(f"{'sample':14}{'ours':>8}{'stock':>8}{'ratio':>8}")
    for name in EVENTS:
        print(f"{name:14}{ours[name]:8}{stock[name]:8}{ours[name] / stock[name]:8.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
