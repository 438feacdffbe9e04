# SPDX-License-Identifier: GPL-2.0
"""Where a buffer of perf was full, the dump has a gap that says so."""

import itertools

import numpy as np
import pytest

from harness import tool, truth
from pmu import guests

# The event is disabled when its buffer fills, and a toggle enables it again.
PT = "config=0x400 toggles=1"
TRAP = "/sys/module/ptlog_trap/parameters/place"
ROUNDS = 400
# The buffers are found by their sizes, in pages.
MOVING, LARGE, CRASHING = 4, 32, 1


@pytest.fixture(scope="module",
                params=["icelake", pytest.param("broadwell", marks=pytest.mark.full)])
def ram(request, tmp_path_factory):
    """Some tasks have read too seldom, and sleep. Another crashes in a PMI."""
    directory = tmp_path_factory.mktemp("truncation")
    # Broadwell cannot have events of both PT and BTS.
    pmu = "pmu=intel_bts toggles=1 rounds=40 read=8" if request.param == "icelake" else \
        f"{PT} rounds=700 read=300"
    guests.run(directory, ["record"], {
        "module": "insmod /opt/kernel/ptlog_trap.ko",
        "reference": f"/tmp/record rounds={ROUNDS}",
        # Half of these go on after their loss on the other CPU.
        **{f"moving{read}": guests.halted(f"{PT} pages={MOVING} rounds=52 read={read} cpus=2")
           for read in range(18, 24)},
        "large": guests.halted(f"{pmu} pages={LARGE}"),
        "crash": f"/tmp/record {PT} pages={CRASHING} write={TRAP}:pmi",
    }, cpu=request.param, append="oops=panic nmi_watchdog=0", ram=directory / "ram",
        model_options=guests.AWKWARD | {"skid": 20000}, qemu=truth.plugin(directory))
    return directory / "ram"


def decoded(ram, pages, command="insns"):
    """The lines of the buffers of one size, by way of the files that ptlog dump makes."""
    sizes = [-(-buffer["size"] // guests.PAGE)
             for cpu in tool.document("status", ram)["cpus"] for buffer in cpu["buffers"]]
    files = tool.document("dump", ram, ram.with_name("out"))["streams"]
    return [line for size, file in zip(sizes, files) if size == pages
            for line in tool.lines(command, "--pt", file["file"], "-e", ram.with_name("record"))]


def causes(lines):
    return [line["cause"] for line in lines if line["type"] == "gap" and line["cause"] != "wrap"]


@pytest.mark.parametrize("pages", [MOVING, LARGE])
def test_a_gap_stands_where_trace_was_lost_and_nowhere_else(ram, pages):
    program = ram.with_name("record")
    lines = decoded(ram, pages)
    assert set(causes(lines)) == {"truncated"}

    pieces = [np.array([int(line["at"]["address"], 16) for line in group if line["type"] == "insn"],
                       "u8")
              for gap, group in itertools.groupby(lines, lambda line: line["type"] == "gap")
              if not gap]
    pieces = [piece[guests.within(piece, program)] for piece in pieces]
    pieces = [piece for piece in pieces if len(piece)]
    # The first task ran all of those rounds in turn on CPU 0, and lost nothing.
    ran = truth.Cpu(ram.parent, 0).addresses()
    ran = np.concatenate(guests.rounds(ran[guests.within(ran, program)], program)[:ROUNDS])
    assert len(pieces) > 1 and all(guests.is_part(piece, ran) for piece in pieces)
    for pair in itertools.pairwise(pieces):
        assert not guests.is_part(np.concatenate(pair), ran)


def test_only_the_packet_that_was_cut_is_skipped_though_the_task_goes_on_on_another_cpu(ram):
    lines = decoded(ram, MOVING, "packets")
    assert set(causes(lines)) == {"truncated"}
    assert max(line["bytes"] for line in lines if line.get("cause") == "truncated") < 16


@pytest.mark.parametrize("ram", ["icelake"], indirect=True)
def test_a_buffer_that_is_full_at_the_crash_ends_in_a_gap(ram):
    """Broadwell's PMI comes before the end of the region."""
    assert decoded(ram, CRASHING)[-1]["cause"] == "truncated"


def test_a_saved_trace_has_the_same_gaps(ram):
    tool.run("save", ram, "-o", ram.with_name("saved"))
    assert tool.gaps(ram.with_name("saved")) == tool.gaps(ram)
    assert any("truncated" in found for found in tool.gaps(ram))
