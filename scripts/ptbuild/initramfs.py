# SPDX-License-Identifier: GPL-2.0
"""The guest's first file system: busybox, our init script and the test modules."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .cache import CHECKOUT
from .machine import Machine
from .series import files_under

INIT = CHECKOUT / "scripts/guest-init"


def write(archive: Path, machine: Machine, kernel: Path) -> None:
    files = {"init": INIT, "opt/busybox/busybox": machine.busybox, **machine.files,
             **{f"opt/kernel/{name}": path
                for name, path in files_under(kernel / "modules").items()}}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name, origin in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(origin, root / name)
        (root / "opt/busybox/sh").symlink_to("busybox")
        (root / "opt/bin").mkdir(exist_ok=True)
        for program in machine.programs:
            (root / "opt/bin" / program.name).symlink_to(program)
        paths = sorted(root.rglob("*"))
        for path in paths:
            if not path.is_symlink():
                path.chmod(0o755)
            os.utime(path, (0, 0), follow_symlinks=False)
        with archive.open("wb") as sink:
            subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "--reproducible"],
                           input="\n".join(str(path.relative_to(root)) for path in paths).encode(),
                           cwd=root, stdout=sink, check=True)
