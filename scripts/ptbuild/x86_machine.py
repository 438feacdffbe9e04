# SPDX-License-Identifier: GPL-2.0
"""The x86 guest: a q35 board with one of the modelled CPUs."""

from pathlib import Path

from . import peers, qemu, tools
from .machine import Machine, Request

CPUS = ("skylake", "broadwell", "icelake", "gracemont", "mixed", "none")
# This gives only the instruction set. The model sets the signature and all that concerns tracing.
BASE_CPU = "Skylake-Client,check=off"
FIRMWARES = ("bios", "uefi")
ROMS = ("/usr/share/qemu", "/usr/share/seabios")
OVMF = Path("/usr/share/OVMF")
# The port takes its time, so the boot prints only warnings; guest-init does the rest.
CONSOLE = "console=ttyS0,115200 loglevel=5"
# TCG has no invariant TSC, without which perf cannot convert trace time.
APPEND = f"{CONSOLE} tsc=reliable no_timer_check"


def machine(request: Request) -> Machine:
    programs = [peers.perf() / "perf"]
    if tools.SOURCE.exists():
        build = tools.make()
        programs += [build / name for name in ("ptlog", "sptdump", "sptdecode")]
    argv = [str(qemu.build() / qemu.EMULATOR), "-machine", "q35,sata=off,smbus=off",
            "-cpu", BASE_CPU, "-device", f"x86-trace,cpu={request.cpu or CPUS[0]}",
            "-global", "serial.paced=on", *(word for path in ROMS for word in ("-L", path))]
    variables = None
    if request.firmware == "uefi":
        argv += ["-drive", f"if=pflash,format=raw,readonly=on,file={OVMF}/OVMF_CODE_4M.fd"]
        variables = OVMF / "OVMF_VARS_4M.fd"
    return Machine(argv, APPEND, Path("/bin/busybox"), host_root=True, programs=programs,
                   variables=variables)
