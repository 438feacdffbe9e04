# SPDX-License-Identifier: GPL-2.0
"""Times the listings of calls without source lines and with them. The ratio should be 2 at most."""

import tempfile
from pathlib import Path

from harness import vm
from harness.streams import PTLOG
from report import real_dump
from support import traces
from support.timing import Command, Word, heading, race, row

SPTDECODE = PTLOG.with_name("sptdecode")


def compare(work: str, words: list[Word], option: str) -> None:
    bare, with_lines = race(Command(*words, keep=False), Command(*words, option, keep=False))
    row(f"{work}; with {option}", bare.cpu, with_lines.cpu)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        vmlinux = vm.build("kernel", "ours") / "vmlinux"
        given: list[Word] = ["--pt", traces.system_calls(Path(name)).stream, "-e", vmlinux]
        dump = real_dump()
        assert "(inlined " in Command(PTLOG, "calls", *given, "--source", "--last=999").run().output
        heading()
        compare("calls", [PTLOG, "calls", *given], "--source")
        compare("calls --json", [PTLOG, "calls", "--json", *given], "--source")
        compare("sptdecode", [SPTDECODE, *given], "-d")
        compare("calls, of a dump with default rings", [PTLOG, "calls", dump, "-e", vmlinux],
                "--source")


if __name__ == "__main__":
    main()
