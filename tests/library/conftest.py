# SPDX-License-Identifier: GPL-2.0
from pathlib import Path

import pytest
from harness import compiled, streams, tool

HERE = Path(__file__).parent
ALLOCATORS = "malloc", "calloc", "reallocarray", "aligned_alloc", "strdup", "vasprintf"


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """Runs main.c under ASan and UBSan, and returns its lines as lists of fields."""
    program = streams.link(tmp_path_factory.mktemp("client") / "client",
                           HERE.glob("*.c"), "-no-pie",
                           *(f"-Wl,--wrap={name}" for name in ALLOCATORS), fuzz=True)

    def run(*words):
        done = tool.run(*words, program=program)
        assert not done.stderr
        return [line.split("\t") for line in done.stdout.splitlines()]
    return run


@pytest.fixture(scope="session")
def long_trace(tmp_path_factory):
    """The options for a program with source lines, and for a trace that two threads share."""
    program = compiled.program(tmp_path_factory.mktemp("program"))
    program.stream.write_bytes(program.stream.read_bytes() * 18000)
    return ["-p", program.stream, "-e", f"{program.path}:{compiled.BIAS:#x}"]
