# SPDX-License-Identifier: GPL-2.0
"""Builds a part of the test machine if it is missing, and prints where it is.

example: scripts/build kernel stock
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from . import debian, edit, kernel_package, linux, package, peers, qemu, tools
from .kernel import ARCHES, FLAVOURS, Kernel

Action = Callable[[argparse.Namespace], Path | None]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/build", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(example: str, text: str, action: Action, arch: bool = False
                ) -> argparse.ArgumentParser:
        sub = commands.add_parser(example.split()[0], help=text, description=text,
                                  epilog=f"example: scripts/build {example}")
        sub.set_defaults(action=action)
        if arch:
            sub.add_argument("--arch", choices=ARCHES, default="x86_64")
        return sub

    command("setup tool vm", "install the Debian packages of scripts/packages (default: all)",
            lambda a: debian.require(*(a.group or debian.groups()))
            ).add_argument("group", nargs="*")
    command("tools man", "run make for ptlog, sptdump and sptdecode",
            lambda a: tools.make(*a.argument, quiet=False)).add_argument("argument", nargs="*")
    command("kernel stock", "a test kernel", lambda a: Kernel(a.flavour, a.arch).build(),
            arch=True).add_argument("flavour", choices=FLAVOURS, nargs="?", default="ours")
    objects = command("objects kernel/trace/ptlog/", "compile a part of a kernel with W=1",
                      lambda a: Kernel(a.kernel, a.arch).compile(["W=1", *a.target]), arch=True)
    objects.add_argument("--kernel", choices=FLAVOURS, default="ours")
    objects.add_argument("target", nargs="+")
    command("qemu", "QEMU with the hardware model", lambda a: qemu.build())
    command("perf --arch ppc64le", "unmodified perf", lambda a: peers.perf(a.arch), arch=True)
    command("libipt", "Intel's decoder library", lambda a: peers.libipt())
    command("libipt-tests", "its tests, compiled", lambda a: peers.libipt_tests())
    command("trixie makedumpfile", "unpack packages of Debian 13",
            lambda a: debian.unpacked("trixie", a.package)).add_argument("package", nargs="+")
    command("path linux", "a pristine source tree",
            lambda a: (qemu.source() if a.source == "qemu" else linux.source()).directory
            ).add_argument("source", choices=("linux", "qemu"))
    command("deb", "a Debian package of the tools", lambda a: package.build())
    command("kernel-deb .config", "Debian packages of a kernel with the series",
            lambda a: kernel_package.build(a.config)).add_argument("config", metavar="FILE")
    editor = command("edit x86/trace-unit", "open a patch's files in build/edit",
                     lambda a: edit.edit(a.patch, a.file))
    editor.add_argument("patch", metavar="SERIES/NAME")
    editor.add_argument("file", nargs="*", help="upstream files to add to the patch")
    command("refresh", "write build/edit back to its patch", lambda a: edit.refresh())
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    result = arguments.action(arguments)
    if result:
        print(result)
    return 0
