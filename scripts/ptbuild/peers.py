# SPDX-License-Identifier: GPL-2.0
"""Programs that we did not write and that judge ours: perf and libipt."""

import shutil
from pathlib import Path

from . import cache, debian, linux, steps
from .kernel import ARCHES
from .tree import Tree

_WITHOUT = ("JEVENTS", "LIBPYTHON", "LIBPERL", "SLANG", "GTK2", "LIBBPF", "JVMTI", "LIBNUMA",
            "LIBAUDIT", "LIBCRYPTO", "LIBUNWIND", "LIBBABELTRACE", "LIBDEBUGINFOD", "LIBPFM4",
            "CAPSTONE", "LIBLLVM", "DEMANGLE", "LIBCAP", "SDT", "SHELLCHECK",
            "PERF_READ_VDSO32", "PERF_READ_VDSOX32")
_PERF_OPTIONS = {"x86_64": (), "ppc64le": ("LDFLAGS=-static", "NO_LIBELF=1", "NO_LIBTRACEEVENT=1")}


def perf(arch_name: str = "x86_64") -> Path:
    """A directory with the unmodified perf of the kernel's own source."""
    arch, source = ARCHES[arch_name], linux.source()
    debian.require(*arch.packages)
    options = [f"ARCH={arch.kbuild}", f"CROSS_COMPILE={arch.cross}", "WERROR=0",
               "EXTRA_CFLAGS=-O2 -g0", *(f"NO_{name}=1" for name in _WITHOUT),
               *_PERF_OPTIONS[arch_name]]
    name, key = f"perf-{arch_name}", cache.digest(source.key, *options)

    def fill(result: Path) -> None:
        objects = Tree(f"{name}-{key}").directory
        objects.mkdir(parents=True, exist_ok=True)
        steps.run(f"Building {name}",
                  ["make", steps.JOBS, "-C", source.directory / "tools/perf", f"O={objects}",
                   *options, objects / "perf"], cache.log(name))
        shutil.copy(objects / "perf", result)
        shutil.rmtree(objects)

    return cache.result(name, key, fill)


def libipt() -> Path:
    """A root directory with libipt 2.1, the first that knows Event Trace."""
    return debian.unpacked("trixie", ["libipt2", "libipt-dev"])
