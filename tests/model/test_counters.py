# SPDX-License-Identifier: GPL-2.0
"""BTS, the PMU, and the plugin's count of what a function costs."""

import pytest

from harness import truth
from model import bare
from model.bare import BUFFER, CTL, ON, SINGLE_RANGE, TABLE

DEBUGCTL, DS_AREA = 0x1d9, 0x600
BTS_ON, BTINT, OFF_OS, OFF_USER = 0xc0, 1 << 8, 1 << 9, 1 << 10
RECORD, STORE = 24, 0x180000
PMC0, SELECT0, FIXED1, FIXED_CTRL = 0xc1, 0x186, 0x30a, 0x38d
GLOBAL_STATUS, GLOBAL_CTRL = 0x38e, 0x38f
USER, OS, INTERRUPT, ENABLE = 1 << 16, 1 << 17, 1 << 20, 1 << 22
CYCLES, INSTRUCTIONS, BRANCHES = 0x3c, 0xc0, 0xc4
# Under -icount shift=3.
CYCLES_AN_INSTRUCTION = 8
JUMPS = "".join(f"jump{n}: jmp jump{n + 1}; " for n in range(6)) + "jump6:"


def stored(tmp_path, debugctl, threshold=99, body=JUMPS, cpu="icelake", before=""):
    """Runs with room for four records; gives the run, the index, and the sources stored."""
    fields = [STORE, STORE, STORE + 4 * RECORD, STORE + threshold * RECORD]
    result = bare.run(tmp_path, f"""
        {bare.topa(*fields)}; wr {DS_AREA}, {TABLE}; {before}
        wr {DEBUGCTL}, {debugctl}; {body}; wr {DEBUGCTL}, 0; rd {GLOBAL_STATUS}""", cpu)
    labels = {address: name for name, address in result.labels.items()}
    return (result, (result.words(TABLE + 8, 1)[0] - STORE) / RECORD,
            [labels.get(source) for source in result.words(STORE, 15)[::3] if source])


def test_bts_is_circular_without_btint(tmp_path):
    result, *found = stored(tmp_path, BTS_ON)
    assert found == [2, ["jump4", "jump5", "jump2", "jump3"]] and not result.nmis


def test_bts_drops_what_does_not_fit_with_btint(tmp_path):
    assert stored(tmp_path, BTS_ON | BTINT)[1:] == (4, ["jump0", "jump1", "jump2", "jump3"])


@pytest.mark.parametrize("btint", [0, BTINT])
def test_the_threshold_interrupts_and_sets_no_status(tmp_path, btint):
    result, _, sources = stored(tmp_path, BTS_ON | btint, 1, "jump0: jmp jump1; jump1:")
    assert result.nmis == 1 and result.results == [0] and sources[:2] == ["jump0", "jump1"]


@pytest.mark.parametrize("debugctl, index", [
    (BTS_ON | OFF_OS, 0), (BTS_ON | OFF_USER, 2), (0x80, 0)])
def test_when_bts_stores_at_cpl_0(tmp_path, debugctl, index):
    assert stored(tmp_path, debugctl)[1] == index


@pytest.mark.parametrize("cpu, index", [("skylake", 0), ("icelake", 2)])
def test_pt_suspends_bts_on_older_cpus(tmp_path, cpu, index):
    result, found, _ = stored(tmp_path, BTS_ON, cpu=cpu, before=f"{SINGLE_RANGE}; wr {CTL}, {ON}")
    assert found == index and result.ram[BUFFER]


def test_an_unmapped_debug_store_is_logged(tmp_path):
    result, index, _ = stored(tmp_path, BTS_ON, before=f"wr {DS_AREA}, 1 << 40")
    assert index == 0 and {entry["address"] for entry in result.log("bts_unmapped")} == {1 << 40}


@pytest.mark.parametrize("select, count", [
    (INSTRUCTIONS | OS, 1005), (BRANCHES | OS, 1000), (CYCLES | OS, 1005 * CYCLES_AN_INSTRUCTION),
    (CYCLES | USER, 0)])
def test_counts(tmp_path, select, count):
    result = bare.run(tmp_path, f"""
        wr {SELECT0}, {select | ENABLE}; spin 1000; wr {SELECT0}, 0
        rd {PMC0}; xor %ecx, %ecx; rdpmc; result_edx_eax""")
    assert result.results == [count, count]


@pytest.mark.parametrize("setup, bit, instructions", [
    (f"wr {PMC0}, -8000; wr {SELECT0}, {CYCLES | OS | INTERRUPT | ENABLE}", 0, 1000),
    (f"wr {PMC0}, -1000; wr {SELECT0}, {INSTRUCTIONS | OS | INTERRUPT | ENABLE}", 0, 1000),
    (f"wr {FIXED1}, -8000; wr {FIXED_CTRL}, 0x90; wr {GLOBAL_CTRL}, 1 << 33", 33, 1000)])
def test_an_overflow_interrupts(tmp_path, setup, bit, instructions):
    result = bare.run(tmp_path, f"""
        xor %ebx, %ebx; {setup}
        1: add $3, %ebx; cmpq $0, NMIS; je 1b
        result %rbx; rd {GLOBAL_STATUS}""")
    ran, status = result.results
    assert status == 1 << bit and instructions - 10 < ran < 2 * instructions


def test_the_plugin_counts_a_call_with_its_callees(tmp_path):
    result = bare.run(tmp_path, f"""
        {SINGLE_RANGE}; wr {CTL}, {ON}; wr {CTL}, 0; call outer; call outer; jmp done
        outer: wr {CTL}, 0; call inner; ret
        inner: rdmsr; rdmsr; spin 2000; ret""", qemu=truth.plugin(tmp_path, keep=True))
    assert truth.Cpu(tmp_path, 0).costs(result.labels["outer"]) == [truth.Cost(2010, 2, 1)] * 2
