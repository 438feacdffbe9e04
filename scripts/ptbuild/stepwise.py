# SPDX-License-Identifier: GPL-2.0
"""Checks that each patch builds by itself, so that a bisection never meets a broken one."""

from collections.abc import Iterator
from pathlib import Path

from . import cache, qemu, series
from .kernel import ARCHES, Kernel
from .series import Files, Patch
from .steps import say


def _steps(target: str) -> Iterator[list[Patch]]:
    patches = series.load(target)
    for count, patch in enumerate(patches, 1):
        say(f"{target} {count}/{len(patches)}: {patch.path.name}")
        yield patches[:count]


def _kernel_steps(kernel: Kernel) -> Iterator[tuple[Patch, Files]]:
    """Each patch that changes the kernel, and the files as they are after it."""
    before: Files = {}
    for patches in _steps(kernel.arch.series):
        files = series.kernel_files(patches, kernel.source.directory)
        if files != before:
            yield patches[-1], files
        before = files


def link_each(target: str) -> None:
    """Builds a whole kernel, or QEMU, with the options that exist after each patch."""
    if target == "qemu":
        for patches in _steps(target):
            qemu.build(patches)
        return
    kernel = Kernel("ours", next(name for name, arch in ARCHES.items() if arch.series == target))
    for _, kernel.files in _kernel_steps(kernel):
        with cache.locked(kernel.tree.name):
            kernel.prepare()
            kernel.make("Building", Path(kernel.arch.image).name)


def compile_each(kernel: Kernel) -> None:
    """Compiles only what each patch touches, in the kernel's built tree, whose lock is held.

    Makefiles and Kconfig files are those of the whole series. So a new file is compiled with the
    patch that brings it, though a later one turns it on.
    """
    wiring = {name: data for name, data in kernel.files.items()
              if Path(name).name.startswith(("Makefile", "Kconfig"))}
    for patch, files in _kernel_steps(kernel):
        if objects := kernel.objects_of([*patch.touched, *patch.new]):
            kernel.tree.update(kernel.source, files | wiring)
            kernel.make("Compiling", *objects)
