# SPDX-License-Identifier: GPL-2.0
"""The packets of each operation, in their order."""

import numpy as np
import pytest

from harness import libipt, truth
from model import bare
from model.bare import (ADDR0_A, BRANCH, CR3_FILTER, CR3_MATCH, CTL, EVENT, FUP_ON_PTW, MTC,
                        NO_RETC, NO_TNT, ON, POWER, PTW, SINGLE_RANGE, STATUS, STOPPED, TSC)
from model.packets import after_psb, names, parse, values

MODE_64, MODE_IF = 1, 4
CFE_INTR, CFE_IRET, CFE_SMI, CFE_RSM, CFE_FUP = 1, 2, 3, 4, 0x80
PML4, OTHER_PML4 = 0x10000, 0x20000


def traced(tmp_path, body, ctl=ON, cpu="skylake", before="", **options):
    return bare.run(tmp_path, f"""
        {SINGLE_RANGE}; {before}
        wr {CTL}, {ctl}, enable; first: {body}
        wr {CTL}, 0, disable; rd {STATUS}""", cpu, **options)


def within(result):
    """The packets between those of the enable and those of the disable, with labels for IPs."""
    labels = {address: name for name, address in result.labels.items()}
    found = after_psb(result)
    first = found.index(("PGE", result.labels["first"]))
    assert found[-2:] == [("FUP", result.labels["disable"]), ("PGD", None)]
    return [(name, labels.get(value, value) if name in ("FUP", "TIP", "PGE", "PGD") else value)
            for name, value in found[first + 1:-2]]


@pytest.mark.parametrize("cpu, first", [
    ("skylake", "PSB MODE MODE FUP PIP TSC TMA CBR PSBEND PGE"),
    ("gracemont", "PSB MODE PIP TSC TMA CBR PSBEND MODE PGE")])
def test_only_the_first_enable_has_a_psb(tmp_path, cpu, first):
    ctl = ON | TSC | MTC | 9 << 14
    found = parse(traced(tmp_path, f"wr {CTL}, 0; wr {CTL}, {ctl}", ctl, cpu).trace)
    assert names(packet for packet in found if packet[0] != "MTC") == (
        f"{first} FUP PGD TSC TMA CBR MODE PGE FUP PGD")


@pytest.mark.parametrize("field", [0, 2])
def test_the_psb_period(tmp_path, field):
    trace = traced(tmp_path, "spin 300000", ON | field << 24).trace
    assert trace.index(b"\x02\x82" * 8, 16) == 2048 << field


def test_the_ip_in_a_psb_is_whole(tmp_path):
    second = traced(tmp_path, "spin 30000").trace.split(b"\x02\x82" * 8)[2]
    # After MODE.TSX and MODE.Exec: the header of a FUP with six bytes.
    assert second[4] == 0x7d


@pytest.mark.parametrize("ctl, expected", [
    (ON, "TNT TIP TIP TNT"), (ON | NO_RETC, "TIP TIP TIP TNT"), (ON | NO_TNT, "TIP TIP")])
def test_only_a_matching_return_is_compressed(tmp_path, ctl, expected):
    result = traced(tmp_path, """
        call 1f; call 2f; ud2; lea 3f(%rip), %rax; jmp *%rax
        1: ret
        2: addq $2, (%rsp); ret
        3: spin 2""", ctl, "gracemont")
    assert names(within(result)) == expected


def test_the_cr3_filter(tmp_path):
    result = traced(tmp_path, f"""
        spin 3; mov ${OTHER_PML4}, %eax; mov %rax, %cr3; inside: spin 2
        mov ${PML4}, %eax; mov %rax, %cr3; spin 3""", ON | CR3_FILTER,
                    before=f"put {OTHER_PML4}, PDPT + 3; wr {CR3_MATCH}, {OTHER_PML4}")
    assert after_psb(result) == [("PIP", OTHER_PML4 >> 4), ("MODE", MODE_64),
                                 ("PGE", result.labels["inside"]), ("TNT", "TN"), ("PGD", None)]


def ranged(tmp_path, use):
    bounds = "".join(f"mov ${ADDR0_A + n}, %ecx; mov ${label}, %eax; xor %edx, %edx; wrmsr;"
                     for n, label in enumerate(["inside", "last"]))
    return traced(tmp_path, "spin 3; call inside; back: jmp 1f; inside: spin 2; last: ret; 1:",
                  ON | use << 32, before=bounds)


def test_an_address_filter(tmp_path):
    result = ranged(tmp_path, 1)
    assert after_psb(result) == [("MODE", MODE_64), ("PGE", result.labels["inside"]),
                                 ("TNT", "TN"), ("PGD", result.labels["back"])]


def test_trace_stop(tmp_path):
    result = ranged(tmp_path, 2)
    assert after_psb(result)[1:] == [("TNT", "TTN"), ("PGD", result.labels["inside"]), ("STOP", 0)]
    assert result.results[0] & STOPPED and not result.nmis


def test_ptwrite(tmp_path):
    result = traced(tmp_path, """
        movabs $0x1122334455667788, %rax; wide: ptwrite %rax; push %rax; narrow: ptwritel (%rsp)""",
                    ON | PTW | FUP_ON_PTW, "gracemont")
    assert within(result) == [("PTW+", 0x1122334455667788), ("FUP", "wide"),
                              ("PTW+", 0x55667788), ("FUP", "narrow")]
    assert not result.flow().errors


@pytest.mark.parametrize("cpu, prefix, vector", [
    ("gracemont", "", 0), ("gracemont", ".byte 0x66", 6), ("gracemont", ".byte 0xf0", 6),
    ("skylake", "", 6)])
def test_where_ptwrite_is_undefined(tmp_path, cpu, prefix, vector):
    source = f"lea 1f(%rip), %r12; {prefix}; ptwrite %eax; 1: result %r13"
    assert bare.run(tmp_path, source, cpu).results == [vector]


# An interrupt 100 microseconds from now, to the handler of NMIs.
ALARM = "gate 32, on_nmi; apic 0x350, 0x10000; apic 0x320, 32; apic 0x380, 50000"
WITH_MWAIT = ["-global", "x86_64-cpu.monitor=on"]


@pytest.mark.parametrize("sleep, hints", [("hlt", []), ("mwait", [("MWAIT", 0)])])
def test_power_events(tmp_path, sleep, hints):
    result = traced(tmp_path, f"xor %eax, %eax; xor %ecx, %ecx; sti; sleep: {sleep}; awake:",
                    ON | POWER, "gracemont", before=ALARM, qemu=WITH_MWAIT)
    assert within(result) == [
        *hints, ("PWRE", 0), ("EXSTOP+", 0), ("FUP", "sleep"), ("CBR", 0x11), ("PWRX", 0x100),
        ("FUP", "awake"), ("TIP", "on_nmi"), ("TIP", "awake")]
    assert not result.flow().errors


EVENTS = """
    sti; open: nop; lea after(%rip), %r12; movabs $1 << 40, %rax; fault: mov (%rax), %al
    after: cli; masked: cli"""


def test_event_trace(tmp_path):
    result = traced(tmp_path, EVENTS, ON | EVENT, "gracemont",
                    before="apic 0x350, 0x10000")
    assert within(result) == [
        ("MODE", MODE_64 | MODE_IF), ("FUP", "open"),
        ("EVD", 1 << 40 << 8), ("CFE", 14 << 8 | CFE_INTR), ("FUP", "fault"), ("MODE", MODE_64),
        ("TIP", "on_pf"), ("TNT", "N"),
        ("CFE", CFE_IRET | CFE_FUP), ("FUP", "return_from_fault"), ("MODE", MODE_64 | MODE_IF),
        ("TIP", "after"), ("MODE", MODE_64), ("FUP", "masked")]


def test_event_trace_without_branches(tmp_path):
    result = traced(tmp_path, EVENTS, ON & ~BRANCH | EVENT, "gracemont",
                    before="apic 0x350, 0x10000")
    assert names(after_psb(result)) == "MODE FUP EVD CFE FUP CFE FUP MODE FUP"
    assert values(after_psb(result), "CFE")[0] == 14 << 8 | CFE_INTR | CFE_FUP


def test_smm_is_not_traced(tmp_path):
    # The handler is RSM, at the default SMBASE.
    result = traced(tmp_path, "apic 0x300, 0x200; 1: mov $0x34, %ecx; rdmsr; dec %eax; jnz 1b",
                    ON | EVENT, "gracemont", before="put 0x38000, 0xaa0f")
    found = [packet for packet in within(result) if packet[0] != "TNT"]
    where = found[1][1]
    assert found == [("CFE", CFE_SMI), ("FUP", where), ("PGD", None), ("CBR", 0x11),
                     ("CFE", CFE_RSM), ("MODE", MODE_64), ("PGE", where)]


BUSY = """
    mov $3000, %ebx
    1: lea 3f(%rip), %rax; call *%rax; lea 2f(%rip), %rax; jmp *%rax
    3: test $5, %bl; jz 4f; spin 9; 4: ret
    2: dec %ebx; jnz 1b"""


def busy(tmp_path, **options):
    """The trace, libipt's flow, and the truth."""
    result = traced(tmp_path, BUSY, ON | TSC | MTC | 3 << 14, qemu=truth.plugin(tmp_path),
                    **options)
    return parse(result.trace), result.flow(), truth.Cpu(tmp_path, 0).addresses()


@pytest.mark.parametrize("option, sign", [("defer", "TNT TIP TIP TIP"), ("vary", "TNT64")])
def test_legal_oddities_leave_the_flow_exact(tmp_path, option, sign):
    assert sign not in names(busy(tmp_path)[0])
    found, flow, ran = busy(tmp_path, **{option: True})
    assert sign in names(found) and not flow.errors
    truth.assert_same(flow.addresses, ran)


def test_the_flow_is_exact_without_icount(tmp_path):
    _, flow, ran = busy(tmp_path, parallel=True, smp=2)
    assert len(ran) > 30_000 and not flow.errors
    truth.assert_same(flow.addresses, ran)


def test_overflows_lose_only_some_of_the_flow(tmp_path):
    found, flow, ran = busy(tmp_path, overflow=300)
    gaps = np.flatnonzero(flow.addresses == libipt.GAP)
    assert names(found).count("OVF FUP") == len(gaps) > 10 and not flow.errors
    assert 0.8 * len(ran) < len(flow.addresses) < len(ran)
    for piece in np.split(flow.addresses, gaps):
        assert piece[piece != libipt.GAP].tobytes() in ran.tobytes()


def test_a_corrupted_trace_is_not_what_ran(tmp_path):
    _, flow, ran = busy(tmp_path, corrupt=1000)
    with pytest.raises(AssertionError):
        truth.assert_same(flow.addresses, ran)
