# SPDX-License-Identifier: GPL-2.0
"""CPUID, the #GP rules of the RTIT MSRs, and what resets do to those."""

import subprocess

import pytest

from model import bare, packets
from model.bare import (ADDR0_A, BASE, BRANCH, BUFFER, CR3_MATCH, CTL, CYC, END, EVENT, FABRIC,
                        MASK, MTC, NO_TNT, ON, POWER, PTW, SINGLE_RANGE, STATUS, STOPPED, TABLE,
                        TOPA, TRACE, TSC)

GP = 13
RING = f"{bare.topa(BUFFER, TABLE | END)}; wr {BASE}, {TABLE}"
START_CPU_1 = "apic 0x310, 1 << 24; apic 0x300, 0x4500; pause; apic 0x300, 0x46f0"


def cpuid(leaf, subleaf, *registers):
    return f"mov ${leaf}, %eax; mov ${subleaf}, %ecx; cpuid;" + "".join(
        f"result %r{register};" for register in registers)


def await_results(count):
    return f"1: pause; cmpq ${count}, RESULTS; jne 1b"


@pytest.mark.parametrize("cpu, expected", {
    "broadwell": [0x306d4, 0, 1, 1, 0, 0],
    "skylake": [0x506e3, 1, 0xf, 7, 0x02490002, 0x003f3fff],
    "icelake": [0x706e5, 1, 0xf, 7, 0x02490002, 0x003f1fff],
    "gracemont": [0xb06e0, 1, 0x1ff, 0x80000007, 0x02490002, 0x003fffff],
    "none": [0x506e3, 0, 0, 0, 0, 0],
}.items())
def test_cpuid_is_that_of_the_real_part(tmp_path, cpu, expected):
    source = cpuid(1, 0, "ax") + cpuid(0x14, 0, "ax", "bx", "cx") + cpuid(0x14, 1, "ax", "bx")
    *found, features = bare.run(tmp_path, source + cpuid(7, 0, "bx"), cpu).results
    assert found == expected
    assert features >> 25 & 1 == (cpu != "none")


def test_the_cores_of_mixed_differ(tmp_path):
    result = bare.run(tmp_path, f"""
        {cpuid(0x14, 0, "bx")}; wr {CTL}, {EVENT}; result %r13
        test %r15, %r15; jnz halt
        {START_CPU_1}; {await_results(4)}""", "mixed", smp=2)
    assert result.results == [0x1ff, 0, 0xf, GP]


# For each CPU in turn: an access, and whether it faults. A value of None is a read.
ACCESSES = {
    "none": [(CTL, None, True), (CTL, 0, True), (BASE, None, True), (0x600, None, True)],
    "broadwell": [
        (ADDR0_A, None, True), (CR3_MATCH, 0x1000, False), (STATUS, 1 << 32, True),
        *((CTL, bit, True) for bit in (CYC, MTC, 1 << 14, 1 << 19, 1 << 24, 1 << 32)),
        (CTL, ON, True), (CTL, TRACE | TOPA, True), (CTL, TRACE | TOPA | BRANCH, False)],
    "skylake": [
        (ADDR0_A + 3, 0xffff800000000000, False), (ADDR0_A + 4, None, True),
        (ADDR0_A, 1 << 47, True), (CR3_MATCH, 0x10, True), (BASE, 0x40, True),
        (BASE, 1 << 52, True), (STATUS, 8, True), (STATUS, 0x40, True), (STATUS, 1 << 49, True),
        (STATUS, 1 << 48 | 7, False),
        *((CTL, bit, True) for bit in (POWER, FABRIC, PTW, EVENT, NO_TNT, 1 << 18, 1 << 23,
                                       1 << 28, 1 << 40, 1 << 48, 1 << 56, 1 << 63)),
        (CTL, 1 << 14, True), (CTL, 9 << 14, False), (CTL, 14 << 19, True), (CTL, 13 << 19, False),
        (CTL, 6 << 24, True), (CTL, 5 << 24, False), (CTL, 3 << 36, True), (CTL, 2 << 36, False),
        # While TraceEn is set, even though Stopped has ended the trace.
        (STATUS, STOPPED, False), (CTL, ON, False), (CTL, ON, False), (CTL, ON | TSC, True),
        *((msr, 0, True) for msr in (STATUS, BASE, MASK, CR3_MATCH, ADDR0_A)),
        (STATUS, None, False), (CTL, TSC, False), (STATUS, 0, False)],
    "icelake": [(CTL, 13 << 19, True), (CTL, 12 << 19, False)],
    "gracemont": [(CTL, POWER | PTW | EVENT | NO_TNT | 1 << 56 | 15 << 19, False),
                  (STATUS, 0xc0, False), (CTL, FABRIC, True)],
}


@pytest.mark.parametrize("cpu", ACCESSES)
def test_gp_rules(tmp_path, cpu):
    source = "".join(
        "xor %r13, %r13;" + (f"mov ${msr}, %ecx; rdmsr" if value is None else f"wr {msr}, {value}")
        + "; result %r13\n" for msr, value, _ in ACCESSES[cpu])
    result = bare.run(tmp_path, source, cpu)
    assert [(msr, value, vector == GP) for (msr, value, _), vector
            in zip(ACCESSES[cpu], result.results, strict=True)] == ACCESSES[cpu]
    assert len(result.log("gp")) == result.results.count(GP)


def test_read_only_bits_ignore_writes(tmp_path):
    source = f"wr {STATUS}, 7; rd {STATUS}; wr {MASK}, 0; rd {MASK}"
    assert bare.run(tmp_path, source).results == [0, 0x7f]


def across(tmp_path, cpu, ending):
    """Starts tracing, runs the ending, and reads the MSRs at the next start."""
    return bare.run(tmp_path, f"""
        test %r15, %r15; jnz 1f
        {RING}; wr {CTL}, {ON | TOPA}; spin 100; {ending}; jmp halt
        1: rd {CTL}; rd {BASE}; rd {MASK}""", cpu)


TRIPLE_FAULT = "lidt 0; ud2"


def test_a_warm_reset_clears_only_trace_en(tmp_path):
    result = across(tmp_path, "skylake", TRIPLE_FAULT)
    assert result.results == [ON & ~TRACE | TOPA, TABLE, len(result.trace) << 32 | 0x7f]
    assert "".join(packets.values(packets.parse(result.trace), "TNT")) == "T" * 99 + "N"
    assert [entry["ctl"] for entry in result.log("reset")] == [ON | TOPA]


def test_a_warm_reset_clears_everything_on_broadwell(tmp_path):
    assert across(tmp_path, "broadwell", TRIPLE_FAULT).results == [0, 0, 0x7f]


def test_s3_clears_everything(tmp_path):
    result = across(tmp_path, "skylake", "port PM1_CNT, 0x2400, %ax")
    assert result.results == [0, 0, 0x7f]
    assert [entry["ctl"] for entry in result.log("wakeup")] == [ON | TOPA]


def test_init_is_traced_and_changes_no_msr(tmp_path):
    result = bare.run(tmp_path, f"""
        cmp $1, %r15; je 2f; ja 3f
        {START_CPU_1}; {await_results(1)}; {START_CPU_1}; {await_results(3)}; jmp done
        2: {SINGLE_RANGE}; wr {CTL}, {ON}; result $0; waiting: jmp waiting
        3: rd {CTL}; wr {CTL}, 0; rd {BASE}; jmp halt""", smp=2)
    assert result.results == [0, ON, BUFFER]
    found = packets.after_psb(result)
    first = found.index(("FUP", result.labels["waiting"]))
    assert found[first + 1:first + 4] == [("PIP", 0), ("MODE", 0), ("TIP", 0)]


def test_firmware_can_leave_trace_en_set(tmp_path):
    result = bare.run(tmp_path, f"rd {CTL}; wr {BASE}, 0; result %r13; wr {CTL}, 0; rd {CTL}",
                      left_on=True)
    assert result.results == [ON | TOPA, GP, 0]


def test_an_unknown_cpu_is_refused_with_the_known_ones():
    done = subprocess.run([bare.emulator(), "-machine", "q35,sata=off,smbus=off", "-nodefaults",
                           "-bios", "/usr/share/seabios/bios.bin", "-display", "none",
                           "-device", "x86-trace,cpu=pentium"],
                          capture_output=True, text=True, timeout=bare.TIMEOUT)
    assert done.returncode == 1 and "'pentium'" in done.stderr and "gracemont" in done.stderr
