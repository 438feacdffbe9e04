# SPDX-License-Identifier: GPL-2.0
"""What a guest is asked to be and to do, and what an architecture supplies for that."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Request:
    """The options of scripts/vm, which describes them."""

    command: str
    arch: str = "x86_64"
    kernel: str = "ours"
    package: Path | None = None
    modules: Path | None = None
    cpu: str | None = None
    firmware: str | None = None
    smp: int = 2
    mem: int = 512
    append: str = ""
    timeout: float = 600
    share: Path | None = None
    out: Path | None = None
    kdump: bool = False
    capture: str | None = None
    then: str | None = None
    parallel: bool = False
    ram: Path | None = None
    disk: Path | None = None
    on: list[tuple[str, str]] = field(default_factory=list)
    at_end: list[str] = field(default_factory=list)
    qemu: list[str] = field(default_factory=list)


@dataclass
class Machine:
    # QEMU, with the options that choose the board and its CPUs.
    argv: list[str]
    # Boot options, the console among them.
    append: str
    # A static busybox for the guest.
    busybox: Path
    # Files of the initramfs, by their path in it.
    files: dict[str, Path] = field(default_factory=dict)
    # Whether the guest can run the host's programs, and which of them go on its PATH.
    host_root: bool = False
    programs: list[Path] = field(default_factory=list)
    # The firmware's variables as they leave the factory. Each run gets a copy to change.
    variables: Path | None = None
