# SPDX-License-Identifier: GPL-2.0
"""What we did not write and what judges ours: perf, libipt, its tests, and real CPUs' traces."""

import re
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


def libipt_flags() -> list[str]:
    """What the compiler needs for a program that uses libipt."""
    root = libipt()
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [f"-I{root}/usr/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lipt"]


def libipt_tests() -> Path:
    """libipt's tests. For each NAME.ptt, the stream is NAME.pt, the code NAME.elf, and what
    libipt's tools must print is NAME-ptdump.exp and NAME-ptxed.exp."""
    debian.require("vm", "test")
    source = debian.source("trixie", "intel-processor-trace")

    def fill(result: Path) -> None:
        pttc = result / "pttc"
        steps.run("Building pttc",
                  ["gcc", "-o", pttc, *(f"-I{source / name}" for name in (
                      "include", "pttc/include", "libipt/internal/include")),
                   *(f"-DPT_VERSION_{part}=0" for part in ("MAJOR", "MINOR", "PATCH", "BUILD")),
                   '-DPT_VERSION_EXT=""', *source.glob("pttc/src/*.c"),
                   source / "pttc/src/posix/util.c", source / "libipt/src/pt_cpu.c",
                   *libipt_flags()], cache.log("pttc"))
        for test in source.glob("test/src/*.ptt"):
            shutil.copy(test, result)
            steps.output([pttc, test.name], cwd=result)
            origin, = re.findall(r"^org (\w+)", test.read_text(), re.M)
            (result / "code.s").write_text(f'.incbin "{test.stem}.bin"\n')
            steps.output(["gcc", "-nostdlib", "-static", "-o", f"{test.stem}.elf", "code.s",
                          f"-Wl,-N,-e0,--build-id=none,-Ttext={origin}"], cwd=result)

    key = cache.digest((source / "debian/changelog").read_bytes())
    return cache.result("libipt-tests", key, fill)


def lldb_traces() -> Path:
    """The traces from real CPUs that lldb is tested with, and their programs."""
    return debian.source_folder("trixie", "llvm-toolchain-19", "lldb/test/API/commands/trace")
