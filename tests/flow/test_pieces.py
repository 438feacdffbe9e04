# SPDX-License-Identifier: GPL-2.0
"""The pieces of the decoder, each alone. Each TEST() in the C files here is one case."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import streams

SOURCES = sorted(Path(__file__).parent.glob("*.c"))
CASES = [pytest.param(name, id=f"{source.stem}: {name.replace('_', ' ')}")
         for source in SOURCES for name in re.findall(r"^TEST\((\w+)\)", source.read_text(), re.M)]


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    return streams.link(tmp_path_factory.mktemp("flow") / "unit", SOURCES, "-O0", "-rdynamic")


@pytest.mark.parametrize("name", CASES)
def test_piece(unit, name):
    done = subprocess.run([unit, f"test_{name}"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
