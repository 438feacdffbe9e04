# SPDX-License-Identifier: GPL-2.0
"""The library as a guest in a program: threads, cancellation and a lack of memory."""

import gzip

import pytest
from harness import formats, memory
from harness.vm import CHECKOUT

DUMP = CHECKOUT / "tests/dumps/version-2.vmcore"
SAVED = CHECKOUT / "tests/dumps/version-1.ptlog"
ALL = "OPBICRS"


@pytest.fixture
def packed(tmp_path):
    path = tmp_path / "vmcore.gz"
    path.write_bytes(gzip.compress(DUMP.read_bytes()))
    return path


def test_inputs_are_used_by_several_threads_at_once(client, packed):
    assert client("threads", ALL, DUMP, SAVED, packed, DUMP) == [["4"]]


@pytest.mark.parametrize("part", "PBICR")
def test_work_can_be_cancelled_anywhere_and_leaves_the_input_whole(client, long_trace, part):
    (counts,), = client("cancel", part, *long_trace)
    assert int(counts.split()[1]) >= 3


def test_calls_can_be_cancelled_after_the_first_stream_has_ended(client, long_trace, tmp_path):
    (tmp_path / "short").write_bytes(memory.PSB + b"\x02\x23")
    (counts,), = client("cancel", "C", "-p", tmp_path / "short", *long_trace)
    assert int(counts.split()[1]) >= 6


def test_opening_can_be_cancelled(client, packed):
    (counts,), = client("cancel", "OR", packed)
    assert int(counts.split()[0]) >= 1


def test_an_iterator_can_be_closed_before_its_end(client, long_trace):
    assert len(client("list", "PBIC", "-l", "10", *long_trace)) == 40


@pytest.fixture
def unfrozen(tmp_path):
    kernel = memory.Kernel()
    kernel.add_cpu(kernel.trace(memory.FUNCTIONS[1:] * 50), stopped=False)
    return formats.elf(tmp_path / "unfrozen", kernel.build())


@pytest.mark.parametrize("name", ["dump", "saved", "packed", "unfrozen", "program"])
def test_any_allocation_may_fail(client, long_trace, packed, unfrozen, name):
    words = {"dump": [DUMP], "saved": [SAVED], "packed": [packed], "unfrozen": [unfrozen],
             "program": long_trace}[name]
    (failures,), = client("starve", ALL, "-l", "3000", *words)
    assert int(failures) >= 100
