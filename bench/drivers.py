# SPDX-License-Identifier: GPL-2.0
"""Counts the instructions and MSR accesses of the PT and BTS drivers, ours beside stock."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import truth, vm

PROGRAM = vm.CHECKOUT / "tests/pmu/guest/record.c"
TOGGLE = "/tmp/record pages=256 rounds=20 toggles=5"
SWITCH = "/tmp/record pages=256 rounds=100 yield=1"
SCENES = {
    "toggle": TOGGLE,
    "switch": f"{SWITCH} & {SWITCH}; wait",
    "pmi": "/tmp/record pages=32 watermark=16384 rounds=600",
    "bts_toggle": f"{TOGGLE} pmu=intel_bts",
    "bts_pmi": "/tmp/record pmu=intel_bts pages=64 watermark=65536 rounds=100",
    "hand_over": f"echo arm > /sys/kernel/ptlog/state && {TOGGLE}",
}
# The scene, and the functions whose costs add up. Both kernels have these names.
ROWS = {
    "PT start": ("toggle", ["pt_event_add"]),
    "PT stop": ("toggle", ["pt_event_del"]),
    "PT context switch": ("switch", ["pt_event_del", "pt_event_add"]),
    "PT PMI": ("pmi", ["intel_pt_interrupt"]),
    "BTS start": ("bts_toggle", ["bts_event_add"]),
    "BTS stop": ("bts_toggle", ["bts_event_del"]),
    "BTS PMI": ("bts_pmi", ["intel_bts_disable_local", "intel_bts_interrupt",
                            "intel_bts_enable_local"]),
}
HAND_OVERS = {"recorder to perf": "pt_event_add", "perf to recorder": "pt_event_del"}
# What any driver has to call in the perf core.
CORE = ("perf_aux_output_begin", "perf_aux_output_end", "perf_aux_output_skip",
        "perf_event_addr_filters_sync")
# The guest calls this between scenes.
SEPARATOR = "ksys_sync"
LONGEST_CALL = 20_000


@dataclass
class Cost:
    msr_accesses: int = 0
    instructions: int = 0
    own_instructions: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.msr_accesses + other.msr_accesses, self.instructions + other.instructions,
                    self.own_instructions + other.own_instructions)


def until_return(insns: truth.Array) -> truth.Array:
    """The instructions of the call that begins with the first."""
    kinds = insns["kind"][:LONGEST_CALL]
    calls = np.isin(kinds, [truth.Kind.CALL, truth.Kind.INDIRECT_CALL]).astype(int)
    depths = np.cumsum(calls - (kinds == truth.Kind.RETURN))
    return insns[:int(np.argmax(depths < 0)) + 1]


class Profile:
    """Every instruction that one guest ran, by scene."""

    def __init__(self, kernel: str, directory: Path) -> None:
        vm.compile(PROGRAM, directory, "-static")
        script = "".join(f"{{ {scene}; }} > /dev/null; sync; " for scene in SCENES.values())
        run = vm.boot(directory, f"cp /share/record /tmp; {script}", kernel=kernel, cpu="icelake",
                      smp=1, append="nokaslr mitigations=off nmi_watchdog=0",
                      qemu=truth.plugin(directory, keep=True))
        assert run.status == 0, run

        listing = subprocess.run(["nm", directory / "vmlinux"], capture_output=True, text=True,
                                 check=True).stdout.splitlines()
        self.symbols = {line[19:]: np.uint64(int(line[:16], 16)) for line in listing
                        if line[17] in "tT"}
        cpu = truth.Cpu(directory, 0)
        insns = cpu.instructions(cpu.everything)
        self.scenes = dict(zip(SCENES, np.split(insns, self.entries(insns, SEPARATOR))))

    def entries(self, insns: truth.Array, function: str) -> truth.Array:
        return np.flatnonzero(insns["address"] == self.symbols[function])

    def cost_of(self, call: truth.Array) -> Cost:
        core = sum(len(until_return(call[start:]))
                   for function in CORE for start in self.entries(call, function))
        accesses = np.isin(call["kind"], [truth.Kind.RDMSR, truth.Kind.WRMSR]).sum()
        return Cost(int(accesses), len(call), len(call) - core)

    def cost(self, scene: str, functions: list[str]) -> Cost:
        """The sum of each function's median call."""
        insns, total = self.scenes[scene], Cost()
        for function in functions:
            costs = [self.cost_of(until_return(insns[start:]))
                     for start in self.entries(insns, function)]
            assert len(costs) >= 20, f"{function} ran {len(costs)} times in {scene}"
            total += sorted(costs, key=lambda cost: cost.instructions)[len(costs) // 2]
        return total


def measure(kernel: str) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as directory:
        profile = Profile(kernel, Path(directory))
    rows = dict(ROWS)
    if kernel == "ours":
        rows |= {name: ("hand_over", [function]) for name, function in HAND_OVERS.items()}
    return {name: profile.cost(*row) for name, row in rows.items()}


def beside(ours: int, stock: int) -> str:
    return f"{ours:6} {stock:5} {ours / stock:5.2f}  "


def main() -> None:
    ours, stock = measure("ours"), measure("stock")
    print("The drivers, in QEMU: the median call, with the recorder off")
    print(f"{'':18}{'MSR accesses':>18}  {'instructions':>18}  {'less the perf core':>18}")
    print(f"{'':18}" + "  ours stock ratio  " * 3)
    for name in ROWS:
        print(f"{name:18}" + "".join(map(beside, vars(ours[name]).values(),
                                         vars(stock[name]).values())))
    print("\nA start and a stop with the recorder on, which hand the unit over")
    for name in HAND_OVERS:
        print(f"{name:18}" + "".join(f"{value:6}{'':14}" for value in vars(ours[name]).values()))


if __name__ == "__main__":
    main()
