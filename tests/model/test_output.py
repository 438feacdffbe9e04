# SPDX-License-Identifier: GPL-2.0
"""Single-range and ToPA output, its interrupts and errors, and the log of what was written."""

import pytest

from harness import model
from model import bare, packets
from model.bare import (BASE, BUFFER, CTL, END, ERROR, INT, MASK, ON, SINGLE_RANGE, STATUS, STOP,
                        STOPPED, TABLE, TOPA, topa)

PAGE, TWO_PAGES = 4096, 1 << 6
GLOBAL_STATUS, TOPA_PMI = 0x38e, 1 << 55
TRIGGER_EN = 4


def fill(size):
    """Source that yields a little more than this many bytes."""
    return f"spin {6 * size}"


def written_pages(result):
    return [address for address in range(BUFFER - 0x80000, bare.RAM_SIZE, PAGE)
            if any(result.ram[address:address + PAGE])]


def test_a_single_range_wraps_in_silence(tmp_path):
    result = bare.run(tmp_path, f"""
        wr {BASE}, {BUFFER + 256}; wr {MASK}, 255; wr {CTL}, {ON}; {fill(1000)}; wr {CTL}, 0
        rd {MASK}; rd {STATUS}""")
    mask, status = result.results
    total = sum(entry["size"] for entry in result.log("wrote"))
    assert total > 1000 and mask == total % 256 << 32 | 255 and status == total << 32
    assert not any(result.ram[BUFFER:BUFFER + 256] + result.ram[BUFFER + 512:]) and not result.nmis


@pytest.mark.parametrize("hold", [False, True])
def test_topa_follows_its_tables_and_stops_at_the_last_byte(tmp_path, hold):
    regions = [(BUFFER + 9 * PAGE, PAGE), (BUFFER + 2 * PAGE, 2 * PAGE), (BUFFER, PAGE)]
    result = bare.run(tmp_path, f"""
        {topa(regions[0][0], regions[1][0] | TWO_PAGES, TABLE + PAGE | END)}
        {topa(regions[2][0] | STOP, TABLE | END, table=TABLE + PAGE)}
        wr {BASE}, {TABLE}; wr {CTL}, {ON | TOPA}; {fill(5 * PAGE)}
        rd {STATUS}; wr {CTL}, 0; rd {BASE}; rd {MASK}
        wr {STATUS}, 0; wr {CTL}, {ON | TOPA}; rd {STATUS}""", hold=hold)
    status, base, mask, again = result.results
    assert status & (STOPPED | ERROR | TRIGGER_EN) == STOPPED and again & ERROR
    assert (base, mask) == (TABLE + PAGE, PAGE << 32 | 0x7f)
    assert [(entry["address"], entry["size"]) for entry in result.log("wrote")] == regions
    assert not result.flow().errors and not result.nmis

    # The log can stand for the memory: it names every page that changed.
    assert written_pages(result) == [BUFFER + n * PAGE for n in (0, 2, 3, 9)]
    assert not model.outside(result.log(), regions)
    assert {entry["address"] for entry in model.outside(result.log(), regions[:2])} == {BUFFER}


def interrupted(tmp_path, entries, cpu="skylake", **options):
    """Fills a ring once, then reads the global status and the LVT entry."""
    return bare.run(tmp_path, f"""
        {topa(*entries, TABLE | END)}; wr {BASE}, {TABLE}; wr {CTL}, {ON | TOPA}
        1: cmpq $0, NMIS; je 1b
        wr {CTL}, 0; rd {MASK}; rd {GLOBAL_STATUS}; wr 0x390, {TOPA_PMI}; rd {GLOBAL_STATUS}
        mov $APIC + 0x340, %eax; mov (%rax), %eax; result %rax""", cpu, **options)


def test_int_raises_a_pmi_and_masks_the_lvt_entry(tmp_path):
    result = interrupted(tmp_path, [BUFFER | INT, BUFFER + PAGE])
    mask, *others = result.results
    assert mask & 0xffffffff == 1 << 7 | 0x7f and mask >> 32 < 64
    assert others == [TOPA_PMI, 0, 0x10400] and result.nmis == 1


def test_with_a_single_entry_the_pmi_comes_early(tmp_path):
    result = interrupted(tmp_path, [BUFFER | INT | STOP], "broadwell")
    assert PAGE - 512 <= result.results[0] >> 32 < PAGE and not result.log("stopped")


def test_skid_delays_the_pmi_as_the_seed_says(tmp_path):
    offsets = [interrupted(tmp_path, [BUFFER | INT, BUFFER + PAGE], seed=seed, skid=100_000
                           ).results[0] >> 32 for seed in (1, 2, 3, 1)]
    assert max(offsets) > 200 and len(set(offsets)) == 3 and offsets[0] == offsets[3]


def test_held_output_shows_only_at_the_disable(tmp_path):
    result = bare.run(tmp_path, f"""
        {SINGLE_RANGE}; wr {CTL}, {ON}; mov {BUFFER}, %rax; result %rax; rd {MASK}
        wr {CTL}, 0; rd {MASK}""", hold=True)
    first, before, after = result.results
    assert first == before >> 32 == 0 and after >> 32 == len(result.trace)
    assert packets.parse(result.trace)[-1] == ("PGD", None)


@pytest.mark.parametrize("cpu, base, mask, entries", [
    pytest.param("skylake", BUFFER, 0x2ff, None, id="a mask with holes"),
    pytest.param("skylake", BUFFER + 128, 0xff, None, id="a misaligned range"),
    pytest.param("skylake", BUFFER, 256 << 32 | 0xff, None, id="an offset past the range"),
    pytest.param("skylake", TABLE + 128, 0, [BUFFER] * 20, id="a misaligned table"),
    pytest.param("skylake", TABLE, 0, [BUFFER | 2], id="a reserved bit"),
    pytest.param("skylake", TABLE, 0, [BUFFER | 1 << 60], id="an address too wide"),
    pytest.param("skylake", TABLE, 0, [BUFFER + PAGE | TWO_PAGES], id="a misaligned region"),
    pytest.param("skylake", TABLE, PAGE << 32, [BUFFER], id="an offset past the region"),
    pytest.param("skylake", TABLE, 0, [TABLE | END], id="END first"),
    pytest.param("skylake", TABLE, 0, [BUFFER, TABLE | END | INT], id="END with INT"),
    pytest.param("skylake", TABLE, 0, [BUFFER, TABLE | END | STOP], id="END with STOP"),
    pytest.param("broadwell", TABLE, 0, [BUFFER, BUFFER + PAGE], id="a second entry"),
    pytest.param("broadwell", TABLE, 0, [BUFFER, TABLE + PAGE | END], id="a second table"),
])
def test_operational_errors(tmp_path, cpu, base, mask, entries):
    result = bare.run(tmp_path, f"""
        {topa(*entries or [])}; wr {BASE}, {base}; wr {MASK}, {mask}
        wr {CTL}, {ON | (TOPA if entries else 0)}; {fill(2 * PAGE)}
        rd {STATUS}; result %r13""", cpu)
    status, fault = result.results
    assert status & (ERROR | STOPPED | TRIGGER_EN) == ERROR and not fault
    # A bad second entry is found only when it is reached.
    assert written_pages(result) == ([BUFFER] if len(entries or []) == 2 else [])
