# SPDX-License-Identifier: GPL-2.0
"""The program that ptlog run is tried on, with its libraries."""

from pathlib import Path

from harness import vm

SOURCES = vm.CHECKOUT / "tests/run"
PTLOG = vm.CHECKOUT / "build/ptlog"


def build(directory: Path) -> None:
    """Makes "victim", which is a PIE, and "fixed", which is not."""
    for name in ("linked", "plugin", "second"):
        vm.compile(SOURCES / "library.c", directory, "-shared", "-fPIC",
                   f"-DNAME=in_{name}").rename(directory / f"lib{name}.so")
    flags = ["-fno-stack-protector", f"-L{directory}", "-llinked", "-Wl,-z,now,-rpath,$ORIGIN"]
    vm.compile(SOURCES / "victim.c", directory, *flags, "-no-pie").rename(directory / "fixed")
    vm.compile(SOURCES / "victim.c", directory, *flags, "-pie", "-fPIE")


def install(place: str) -> str:
    """A guest's script that puts /share/programs and ptlog where any user can run them.

    It also hides the host's debug symbols, so that it does not matter whether there are any.
    """
    return f"""
    [ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug
    mkdir -p {place} && cp /share/programs/* {PTLOG} {place} && chmod -R a+rwx {place}
    """
