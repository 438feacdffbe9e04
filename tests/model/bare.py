# SPDX-License-Identifier: GPL-2.0
"""Runs a few lines of assembly on the bare model (see firmware.S), and reads the RAM they leave."""

import socket
import struct
import subprocess
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness import libipt, model, nm, vm
from ptbuild import qemu, x86_machine
from ptbuild.monitor import Monitor

BASE, MASK, CTL, STATUS, CR3_MATCH, ADDR0_A = 0x560, 0x561, 0x570, 0x571, 0x572, 0x580
TRACE, CYC, OS, USER, POWER, FUP_ON_PTW, FABRIC, CR3_FILTER = (1 << bit for bit in range(8))
TOPA, MTC, TSC, NO_RETC, PTW, BRANCH = (1 << bit for bit in range(8, 14))
EVENT, NO_TNT = 1 << 31, 1 << 55
ON = TRACE | OS | BRANCH
ERROR, STOPPED = 0x10, 0x20
END, INT, STOP = 1, 4, 16

ROM, RAM_SIZE, NMIS, RESULTS = 0xffff0000, 4 << 20, 0x1008, 0x1010
# Below TABLE, RAM is the firmware's.
TABLE, BUFFER, BUFFER_SIZE = 0x100000, 0x200000, 0x100000
SINGLE_RANGE = f"wr {BASE}, {BUFFER}; wr {MASK}, {BUFFER_SIZE - 1}"
TIMEOUT = 300


@dataclass(repr=False)
class Result:
    directory: Path
    cpu: str
    ram: bytes
    labels: dict[str, int]

    def words(self, address, count):
        return list(struct.unpack_from(f"<{count}Q", self.ram, address))

    @property
    def results(self):
        return self.words(RESULTS + 8, *self.words(RESULTS, 1))

    @property
    def nmis(self):
        return self.words(NMIS, 1)[0]

    def log(self, *events):
        return model.log(self.directory / "model.log", *events)

    @property
    def trace(self):
        """What PT wrote, in its order, if it did not wrap."""
        return b"".join(self.ram[entry["address"]:][:entry["size"]] for entry in self.log("wrote"))

    def flow(self):
        (self.directory / "trace").write_bytes(self.trace)
        return libipt.decode(self.directory / "trace",
                             [libipt.Segment(self.directory / "rom", 0, 0x10000, ROM)], self.cpu)


def _assemble(directory, source):
    (directory / "test.s").write_text(source + "\n")
    for command in (["as", "-o", "rom.o", Path(__file__).with_name("firmware.S")],
                    ["ld", f"-Ttext={ROM:#x}", "-o", "rom.elf", "rom.o"],
                    ["objcopy", "-O", "binary", "-j", ".text", "rom.elf", "rom"]):
        subprocess.run(command, cwd=directory, check=True)
    return nm.addresses(directory / "rom.elf")


@cache
def emulator():
    return vm.build("qemu") / qemu.EMULATOR


def _await_power_off(monitor):
    deadline = time.monotonic() + TIMEOUT
    monitor.call("qmp_capabilities")
    monitor.call("cont")
    while not monitor.closed:
        assert time.monotonic() < deadline, "the test did not end"
        if any(event["event"] == "SUSPEND" for event in monitor.events(0.05)):
            monitor.call("system_wakeup")


def run(directory, source, cpu="skylake", smp=1, parallel=False, qemu=(), **options):
    """Other options are the model's."""
    labels = _assemble(directory, source)
    ram = directory / "ram"
    ours, theirs = socket.socketpair()
    argv = [emulator(), "-machine", "q35,sata=off,smbus=off,memory-backend=ram", "-bios", "rom",
            "-object", f"memory-backend-file,id=ram,size={RAM_SIZE},share=on,mem-path=ram",
            "-cpu", x86_machine.BASE_CPU, "-smp", str(smp),
            *(["-accel", "tcg,thread=multi"] if parallel else ["-icount", "shift=3,sleep=off"]),
            "-device", f"x86-trace,cpu={cpu},log=model.log", *model.options(**options),
            "-global", "apic.vapic=off", "-nodefaults", "-display", "none", "-S", *qemu,
            "-chardev", f"socket,id=monitor,fd={theirs.fileno()}", "-mon", "monitor,mode=control"]
    with ours, subprocess.Popen(argv, cwd=directory, pass_fds=[theirs.fileno()]) as process:
        theirs.close()
        try:
            _await_power_off(Monitor(ours))
            assert process.wait() == 0
        finally:
            process.kill()
    result = Result(directory, cpu, ram.read_bytes(), labels)
    ram.unlink()
    return result


def topa(*entries, table=TABLE):
    """Source that writes a table."""
    return "\n".join(f"put {table + 8 * index}, {entry}" for index, entry in enumerate(entries))
