# SPDX-License-Identifier: GPL-2.0
"""A user's own modules, built against a test kernel. A result holds their .ko files."""

import fnmatch
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import cache, steps
from .kernel import ENVIRONMENT, Kernel
from .series import Files, write_files
from .steps import Failure

MAKEFILES = ("Kbuild", "Makefile")
# What a build for another kernel, or an earlier guest, may have left in the folder.
NOT_SOURCE = (".*", "*.o", "*.ko", "*.mod", "*.mod.c", "modules.order", "Module.symvers",
              "vmlinux", "vmcore", "console.log")


def _sources(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if any(fnmatch.fnmatch(path.name, pattern) for pattern in NOT_SOURCE):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
            yield from _sources(path)


def _make(kernel: Kernel, folder: Path, files: Files, result: Path) -> None:
    # Kbuild writes beside the source, and cannot work in a path with a space. So it gets a copy.
    with tempfile.TemporaryDirectory(prefix="ptlog-modules-") as name:
        copy = Path(name)
        write_files(copy, files)
        steps.run(f"Building the modules of {folder}",
                  kernel.command(f"M={copy}", f"KCPPFLAGS=-ffile-prefix-map={copy}/=", "modules"),
                  cache.log("modules"), cwd=kernel.build() / "headers", env=ENVIRONMENT)
        built = (copy / "modules.order").read_text().split()
        if not built:
            raise Failure(f"{folder} builds no module; its Kbuild or Makefile needs a line such "
                          "as 'obj-m += NAME.o'")
        for module in built:
            shutil.copy(Path(module).with_suffix(".ko"), result)


def build(kernel: Kernel, folder: Path) -> Path:
    files = {os.path.relpath(path, folder): path.read_bytes() for path in _sources(folder)}
    return cache.result("modules", cache.digest(kernel.build().name, files),
                        lambda result: _make(kernel, folder, files, result))
