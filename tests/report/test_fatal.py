# SPDX-License-Identifier: GPL-2.0
"""Crashes that the kernel dies of. Each takes a boot."""

import pytest

from harness import crashes, story

SAMPLE = ["CORRUPT_STACK", "double_fault", "HARDLOCKUP"]


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=() if name in SAMPLE else pytest.mark.full) for name in crashes.FATAL])
def test_the_report_shows_the_function_that_did_it(tmp_path, name):
    crashes.check(crashes.die(tmp_path, name), crashes.FATAL[name])


def test_an_int3_is_called_one(tmp_path):
    report = story.report(crashes.die(tmp_path, "int3"))
    assert report["headline"].startswith("Oops: int3 in ptlog_crash_int3+")
    assert report["fault"]["instructions"][-1]["text"] == "int3" and report["fault"]["in_trace"]
