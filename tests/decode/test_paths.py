# SPDX-License-Identifier: GPL-2.0
"""Random programs and paths, encoded by libipt under random legal choices: see paths/."""

import subprocess

import pytest

from harness import streams
from ptbuild import peers


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return streams.link(tmp_path_factory.mktemp("paths") / "paths",
                        sorted((streams.TESTS / "paths").glob("*.c")), *peers.libipt_flags())


@pytest.mark.parametrize("first, count, size", [
    pytest.param(1, 300, 20_000, id="short"),
    pytest.param(1000, 3, 900_000, id="long enough for three threads"),
    pytest.param(2000, 5000, 20_000, id="many", marks=pytest.mark.full),
])
def test_the_path_comes_back(paths, first, count, size):
    done = subprocess.run([paths, *map(str, (first, count, size))], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > count * size // 10
