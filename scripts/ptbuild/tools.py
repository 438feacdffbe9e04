# SPDX-License-Identifier: GPL-2.0
"""Our own tools, built into the checkout's build/."""

import subprocess
from pathlib import Path

from . import cache, debian, linux, steps
from .steps import Failure

BUILD = cache.CHECKOUT / "build"
SOURCE = cache.CHECKOUT / "tools/ptlog"


def make(*arguments: str, quiet: bool = True) -> Path:
    debian.require("tool")
    upstream = linux.source().directory
    for path in (cache.CHECKOUT, upstream):
        if any(character.isspace() for character in str(path)):
            raise Failure(f"make cannot build with '{path}', since that path has a space; "
                          "use a folder without one")
    command = ["make", steps.JOBS, "--no-print-directory", "-C", str(SOURCE), f"O={BUILD}",
               f"LINUX={upstream}", *arguments]
    with cache.locked(f"tools-{cache.digest(str(BUILD))}"):
        if quiet:
            steps.output(command)
        elif subprocess.run(command, env=steps.environment()).returncode:
            raise Failure("the tools did not build")
    return BUILD
