# SPDX-License-Identifier: GPL-2.0
"""Crashes a guest under load with ptlog_strike.ko, and finds out what became of its kdump."""

import random
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path

from . import nm, vm

TRACING = "/sys/kernel/tracing"
# What perf record chooses: pt, branch, tsc, mtc, and 3 for mtc_period and psb_period.
PERF_DEFAULTS = 0x300e601
# Each is run over and over.
LOADS = {
    "hotplug": "for state in 0 1; do for cpu in /sys/devices/system/cpu/cpu[1-9]; do "
               "echo $state > $cpu/online; usleep 10000; done; done",
    "modules": "for name in first second; do insmod /tmp/ptlog_$name.ko; rmmod ptlog_$name; done",
    "perf": "for event in kernel=1 'kernel=1 snapshot=1' kernel=0 'kernel=1 samples=3'; do "
            f"/tmp/record $event config={PERF_DEFAULTS:#x} rounds=20; usleep 20000; done",
    "ftrace": f"for on in 1 0; do echo $on > {TRACING}/events/sched/enable; done; "
              f"for tracer in function nop; do echo $tracer > {TRACING}/current_tracer; done",
}
LONGEST_DELAY_US = 2_000_000
# The rest of /proc/vmcore is the old kernel's memory, which the host has in the file of the RAM.
SAVE_HEADERS = "dd if=/proc/vmcore of=/out/headers bs=4096 count=16"
PT_NOTE = 4


@dataclass(frozen=True)
class Strike:
    loads: tuple[str, ...]
    context: str
    deed: str = "panic"
    us: int = 0
    cpu: int = 0
    smp: int = 2
    model: str = "skylake"
    makedumpfile: bool = False

    @classmethod
    def drawn(cls, seed: str) -> "Strike":
        dice = random.Random(seed)
        smp = dice.choice([2, 3])
        return cls(tuple(name for name in LOADS if dice.random() < 0.7),
                   dice.choice(["task", "irq", "nmi"]), dice.choice(["oops", "bug", "panic"]),
                   dice.randrange(LONGEST_DELAY_US), dice.randrange(smp), smp,
                   dice.choice(["skylake", "icelake", "gracemont"]), dice.random() < 0.05)

    def script(self) -> str:
        return "\n".join([
            "cp /share/record /share/*.ko /tmp; grep 'Kernel code' /proc/iomem > /share/code",
            *(f"while :; do {LOADS[name]}; done > /dev/null &" for name in self.loads),
            f"insmod /tmp/ptlog_strike.ko context={self.context} deed={self.deed} us={self.us} "
            f"cpu={self.cpu} && sleep 1000"])


def _make_vmcore(ram: Path, headers: bytes, vmcore: Path) -> None:
    """Puts the headers in the first page, which is no part of a dump, and the notes at the end."""
    first = bytearray(headers[:4096])
    table, size, count = struct.unpack_from("<32xQ14xHH", first)
    with ram.open("r+b") as file:
        for at in range(table, table + size * count, size):
            kind, _, offset, _, place, length = struct.unpack_from("<IIQQQQ", first, at)
            if kind == PT_NOTE:
                assert offset + length <= len(headers)
                place = file.seek(0, 2)
                file.write(headers[offset:offset + length])
            struct.pack_into("<Q", first, at + 8, place)
        file.seek(0)
        file.write(first)
    ram.rename(vmcore)


def strike(directory: Path, plan: Strike, record: Path, kernel: str = "ours") -> vm.Run:
    """Leaves vmcore if there is one, and ram unless that is made into it.

    `record` is the program of tests/pmu/guest.
    """
    shutil.copy(record, directory)
    ours = vm.build("kernel", "ours")
    for name in "strike", "first", "second":
        shutil.copy(ours / f"modules/ptlog_{name}.ko", directory)
    ram = directory / "ram"
    run = vm.boot(directory, plan.script(), kernel=kernel, cpu=plan.model, smp=plan.smp, mem=384,
                  append="early_pt oops=panic", kdump=True, ram=ram,
                  capture=None if plan.makedumpfile else SAVE_HEADERS)
    if run.status == 0 and not plan.makedumpfile:
        _make_vmcore(ram, (directory / "headers").read_bytes(), directory / "vmcore")
    return run


def _variable(run: vm.Run, name: str, layout: str) -> int:
    symbols = nm.addresses(run.directory / "vmlinux")
    with (run.directory / "ram").open("rb") as file:
        file.seek(int(run.text("code").partition("-")[0], 16) + symbols[name] - symbols["_text"])
        return struct.unpack(layout, file.read(struct.calcsize(layout)))[0]


def hotplug_had_the_kexec_lock(run: vm.Run) -> bool:
    """Whether the dump was lost as Linux itself loses it.

    __crash_kexec() gives up if its lock is taken, and panic() then goes on to its notifiers,
    which print the kernel's offset. crash_handle_hotplug_event() takes that lock inside its
    mutex, and the dead kernel's memory has to show both still held.
    """
    return ("Kernel Offset:" in run.console and _variable(run, "__kexec_lock", "<i") == 1
            and _variable(run, "__crash_hotplug_lock", "<Q") != 0)
