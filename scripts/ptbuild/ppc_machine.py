# SPDX-License-Identifier: GPL-2.0
"""The ppc64le guest: a pseries board."""

from . import debian, peers
from .machine import Machine, Request

CPUS = ("power9", "power8", "power10")
# QEMU warns at each start unless it is told to do without the Spectre aids that it cannot emulate.
BOARD = "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off"


def machine(request: Request) -> Machine:
    qemu = debian.unpacked("bookworm-backports",
                           ["qemu-system-ppc", "qemu-system-common", "qemu-system-data"])
    busybox = debian.unpacked("bookworm", ["busybox-static"], "ppc64el")
    argv = [str(qemu / "usr/bin/qemu-system-ppc64"), "-L", str(qemu / "usr/share/qemu"),
            "-machine", BOARD, "-cpu", request.cpu or CPUS[0],
            # The guest tells its firmware of a panic. Let it go on to reset, as a PC does.
            "-action", "panic=none"]
    return Machine(argv, "console=hvc0", busybox / "bin/busybox",
                   files={"opt/bin/perf": peers.perf("ppc64le") / "perf"})
