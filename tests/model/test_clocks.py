# SPDX-License-Identifier: GPL-2.0
"""The crystal, the TSC and the serial port take the time that they take on a real machine."""

import pytest

from model import bare
from model.bare import (BASE, BUFFER, CTL, CYC, END, INT, MTC, ON, OS, SINGLE_RANGE, TABLE, TOPA,
                        TSC, USER)
from model.packets import names, parse, values

NOW = "rdtsc; result_edx_eax"
TIMED = ON | TSC | MTC | 6 << 14
# The ROM runs at CPL 0, so this is as user mode is to a trace of the kernel.
OUT_OF_CONTEXT = TIMED & ~OS | USER
RATIO = "mov $0x15, %eax; cpuid; result %rax; result %rbx"
# An interrupt about 1 ms from now, to the handler of NMIs.
ALARM = "gate 32, on_nmi; apic 0x350, 0x10000; apic 0x320, 32; apic 0x380, 1000000"


def is_unbroken(mtcs):
    return all((after - before) & 0xff == 1 for before, after in zip(mtcs, mtcs[1:]))


@pytest.mark.parametrize("cpu, hz", [("skylake", 24_000_000), ("icelake", 38_400_000),
                                     ("gracemont", 38_400_000)])
def test_the_timing_packets_agree_with_rdtsc_and_the_crystal(tmp_path, cpu, hz):
    result = bare.run(tmp_path, f"""
        {RATIO}; {SINGLE_RANGE}; {NOW}
        wr {CTL}, {ON | TSC | MTC | CYC | 3 << 14 | 5 << 24}
        {NOW}; spin 3000; {NOW}; wr {CTL}, 0""", cpu)
    denominator, numerator, before, first, last = result.results
    assert hz * numerator == 10**9 * denominator

    found = parse(result.trace)
    [tsc], [tma] = values(found, "TSC"), values(found, "TMA")
    count = tsc * hz // 10**9
    assert before < tsc < first and tma == tsc + count * 10**9 // -hz << 24 | count & 0xffff

    end = tsc + sum(values(found, "CYC"))
    assert last < end < last + 200
    assert values(found, "MTC") == [tick & 0xff for tick
                                    in range(count // 8 + 1, end * hz // 10**9 // 8 + 1)]


def test_the_crystal_keeps_its_rate_with_the_tsc_of_the_host(tmp_path):
    """Measured by ACPI's timer, which has 24 bits and runs at 3.579545 MHz."""
    timer = "mov $0x608, %dx; xor %eax, %eax; in %dx, %eax; result %rax"
    both = f"{NOW}; {timer}; {NOW}"
    result = bare.run(tmp_path, f"{RATIO}; {both}; spin 30000000; {both}", parallel=True)
    denominator, numerator, before, start, first, last, end, after = result.results
    ticks = (end - start) % (1 << 24) / 3_579_545 * 24e6 * numerator / denominator
    assert 0.995 * (last - first) < ticks < 1.005 * (after - before)


@pytest.mark.parametrize("ctl, work", [
    (TIMED, "mov $0x300000, %edi; mov $1000000, %ecx; rep stosb"),
    (OUT_OF_CONTEXT, "spin 1000000")])
def test_no_mtc_or_psb_is_missing_where_no_branch_is_traced(tmp_path, ctl, work):
    result = bare.run(tmp_path, f"{SINGLE_RANGE}; wr {CTL}, {ctl}; {NOW}; {work}; {NOW}; "
                                f"wr {CTL}, 0")
    found, (first, last) = parse(result.trace), result.results
    mtcs, stamps = values(found, "MTC"), values(found, "TSC")
    assert len(mtcs) == pytest.approx((last - first) * 24e-3 / 64, abs=2) and is_unbroken(mtcs)
    assert len(stamps) == len(result.trace) // 2048 + 1 > 2 and stamps == sorted(set(stamps))
    assert not result.flow().errors


def test_mtcs_alone_raise_the_interrupt_when_it_is_due(tmp_path):
    result = bare.run(tmp_path, f"""
        {bare.topa(BUFFER | INT, BUFFER + 4096, TABLE | END)}; wr {BASE}, {TABLE}
        wr {CTL}, {OUT_OF_CONTEXT | TOPA | 5 << 24}
        1: cmpq $0, NMIS; je 1b
        wr {CTL}, 0""")
    [enable], [nmi] = result.log("enable"), result.log("nmi")
    assert nmi["tsc"] - enable["tsc"] == pytest.approx(4096 / 750e3 * 1e9, rel=0.02)


def test_a_halted_cpu_sends_no_mtc(tmp_path):
    result = bare.run(tmp_path, f"{SINGLE_RANGE}; {ALARM}; wr {CTL}, {TIMED}; sti; hlt; "
                                f"wr {CTL}, 0")
    found = parse(result.trace)
    asleep, awake = values(found, "TSC")
    assert awake - asleep > 9e5 and names(found).count("MTC") <= 1


@pytest.mark.parametrize("ending", ["lidt 0; ud2", "port PM1_CNT, 0x2400, %ax"])
def test_the_tsc_restarts_at_a_reset_and_after_s3(tmp_path, ending):
    result = bare.run(tmp_path, f"""
        test %r15, %r15; jnz 1f
        {NOW}; spin 100000; {ending}; jmp halt
        1: {NOW}; {SINGLE_RANGE}; wr {CTL}, {ON | TSC}; wr {CTL}, 0""")
    first, second = result.results
    [stamp] = values(parse(result.trace), "TSC")
    assert second == pytest.approx(first, abs=1000) and second < stamp < second + 1000


def test_tsc_adjust_moves_rdtsc_and_the_trace_alike(tmp_path):
    stamp = f"{NOW}; wr {CTL}, {ON | TSC}; wr {CTL}, 0"
    result = bare.run(tmp_path, f"{SINGLE_RANGE}; rd 0x3b; {stamp}; wr 0x3b, 0; {stamp}",
                      tsc_adjust=1 << 40)
    adjust, first, second = result.results
    assert adjust == 1 << 40 and 0 < second - (first - adjust) < 1000
    assert values(parse(result.trace), "TSC") == pytest.approx([first, second], abs=1000)


@pytest.mark.parametrize("baud", [115200, 9600])
def test_the_serial_port_takes_ten_bits_for_a_character(tmp_path, baud):
    result = bare.run(tmp_path, f"""
        port 0x3fb, 0x80, %al; port 0x3f8, {115200 // baud}, %al; port 0x3fb, 3, %al
        {NOW}; mov $20, %ebx
        1: port 0x3f8, 65, %al
        2: mov $0x3fd, %dx; in %dx, %al; test $0x20, %al; jz 2b
        dec %ebx; jnz 1b; {NOW}
        3: mov $0x3fd, %dx; in %dx, %al; test $0x40, %al; jz 3b
        {NOW}""", qemu=["-serial", "file:sent", "-global", "serial.paced=on"])
    start, room, empty = result.results
    assert [room - start, empty - start] == pytest.approx([19e10 / baud, 20e10 / baud], rel=0.001)
    assert (tmp_path / "sent").read_text() == "A" * 20
