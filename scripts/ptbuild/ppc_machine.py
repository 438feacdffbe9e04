# SPDX-License-Identifier: GPL-2.0
"""The ppc64le guest: a pseries board."""

from . import debian, peers
from .machine import Machine, Request

CPUS = ("power9", "power8", "power10")


def machine(request: Request) -> Machine:
    qemu = debian.unpacked("bookworm-backports",
                           ["qemu-system-ppc", "qemu-system-common", "qemu-system-data"])
    busybox = debian.unpacked("bookworm", ["busybox-static"], "ppc64el")
    argv = [str(qemu / "usr/bin/qemu-system-ppc64"), "-L", str(qemu / "usr/share/qemu"),
            "-machine", "pseries,x-vof=on", "-cpu", request.cpu or CPUS[0]]
    return Machine(argv, "console=hvc0", busybox / "bin/busybox",
                   files={"opt/bin/perf": peers.perf("ppc64le") / "perf"})
