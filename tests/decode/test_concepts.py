# SPDX-License-Identifier: GPL-2.0
"""The worked example of the manual's page on concepts, run from the text of the page."""

import os
import re
import subprocess

from harness import tool
from harness.vm import CHECKOUT

PAGE = CHECKOUT / "Documentation/trace/ptlog/concepts.rst"
# An indented command, and the indented lines up to the next command or the end of the block.
COMMAND = re.compile(r"^  \$ (.+)\n((?:  (?!\$ ).*\n)*)", re.MULTILINE)


def test_each_command_prints_what_the_page_shows(tmp_path):
    """Where the page shows a file with cat, the file is made from the page."""
    environment = tool.environment(PATH=f"{tool.PTLOG.parent}:{os.environ['PATH']}")
    listings = []
    for command, indented in COMMAND.findall(PAGE.read_text()):
        shown = re.sub(r"^  ", "", indented, flags=re.MULTILINE)
        program, operand, *_ = command.split()
        if program == "cat":
            (tmp_path / operand).write_text(shown)
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=tmp_path,
                              env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), command
        assert [line.rstrip() for line in done.stdout.splitlines()] == shown.splitlines(), command
        if program == "ptlog":
            listings.append(operand)
    assert listings == ["packets", "insns", "calls"] * 2
