# SPDX-License-Identifier: GPL-2.0
"""The peak memory of ptlog run, for a program and for one that does a hundred times its work.

The shorter program has already filled its ring.
"""

import re
import sys
import tempfile
from pathlib import Path

from harness import victim, vm

FACTOR = 100
# The turns of the shorter program's loop. The kernel's work on each branch makes BTS slow.
SOURCES = {"PT": ("", 100000), "BTS": ("--bts", 1000)}


def peak_memory(run: vm.Run, name: str) -> int:
    report = run.case(name).stderr
    peak = re.search(r"Maximum resident set size \(kbytes\): (\d+)", report)
    if not peak or "call_it" not in report:
        sys.exit(f"{name} failed: {report}")
    return int(peak[1])


def main() -> int:
    scripts = {f"{name}-{factor}": f"cd /tmp; busybox time -v ./ptlog run {option} "
                                   f"./victim long {turns * factor}"
               for name, (option, turns) in SOURCES.items() for factor in (1, FACTOR)}
    with tempfile.TemporaryDirectory() as scratch:
        victim.build(Path(scratch, "programs"))
        run = vm.cases(Path(scratch), {"setup": victim.install("/tmp"), **scripts}, smp=1)
        print(f"ptlog run: peak memory for {FACTOR} times the work, as a ratio, in QEMU")
        for name in SOURCES:
            short, long = (peak_memory(run, f"{name}-{factor}") for factor in (1, FACTOR))
            print(f"{name:8}{long / short:8.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
