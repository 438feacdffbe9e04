# SPDX-License-Identifier: GPL-2.0
"""The pristine Linux source: Debian's, or the tree that LINUX names."""

import functools
import os
import re
from pathlib import Path

from . import cache, debian, steps
from .steps import Failure
from .tree import Source

TARBALL = Path("/usr/src/linux-source-6.12.tar.xz")


def _check_version(directory: Path) -> None:
    makefile = directory / "Makefile"
    text = makefile.read_text(errors="replace") if makefile.is_file() else ""
    found = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)$", text, re.MULTILINE)
    if not found:
        raise Failure(f"LINUX={directory} is not a Linux source tree")
    if found.groups() != ("6", "12"):
        raise Failure(f"LINUX={directory} is Linux {found[1]}.{found[2]}; the series patches "
                      "the files of 6.12.y, and applies to no other version")


def _own(directory: Path) -> Source:
    _check_version(directory)
    listing = steps.output(["find", ".", "-name", ".git", "-prune", "-o", "-type", "f",
                            "-printf", "%p %s %T@\n"], cwd=directory)
    return Source(directory, cache.digest(listing))


def _debians() -> Source:
    debian.require("tool")
    if not TARBALL.exists():
        raise Failure(f"{TARBALL} is missing; set LINUX to a Linux 6.12.y source tree")
    key = cache.digest_of_file(TARBALL)

    def fill(root: Path) -> None:
        steps.run("Unpacking Linux", ["tar", "-xvf", TARBALL, "--strip-components=1",
                                      "--no-same-owner"], cache.log("linux-source"), cwd=root)

    return Source(cache.result("linux-source", key, fill), key)


@functools.cache
def source() -> Source:
    own = os.environ.get("LINUX")
    return _own(Path(own).expanduser().resolve()) if own else _debians()
