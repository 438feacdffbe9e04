# SPDX-License-Identifier: GPL-2.0
"""The virtual machine that a test plays through the model's own MSRs."""

import pytest

from model import bare
from model.bare import CTL, ON, SINGLE_RANGE, TABLE, TRACE, TSC
from model.packets import after_psb, names, parse, values

VMCS, TSC_OFFSET, GUEST_CR3, ENTRY_LOAD, EXIT_LOAD, RUN = range(0x76780000, 0x76780006)
VMX_MISC, GP, EXIT_NMI, EXIT_WRMSR = 0x485, 13, 0, 32
VMCS_PAGE, HOST_TABLES, GUEST_TABLES, OFFSET = 0x5000, 0x10000, 0x7000, 1 << 50


def run_guest(tmp_path, guest, before=""):
    result = bare.run(tmp_path, f"""
        wr {VMCS}, {VMCS_PAGE}; wr {TSC_OFFSET}, {OFFSET}; wr {GUEST_CR3}, {GUEST_TABLES}
        {SINGLE_RANGE}; {before}; wr {CTL}, {ON | TSC}
        mov $7, %ebx; mov ${RUN}, %ecx; mov $guest, %eax; xor %edx, %edx; entry: wrmsr
        host: result %rbx; rd {RUN}; wr {CTL}, 0, disable; jmp done
        guest: xor %ebx, %ebx; {guest}; exit: wrmsr""")
    labels = {address: name for name, address in result.labels.items()}
    return result, [(name, labels.get(value) if name in ("FUP", "TIP", "PGE") else value)
                    for name, value in after_psb(result)[1:-2]]


def test_a_guest_is_traced_as_non_root_and_with_its_own_time(tmp_path):
    result, found = run_guest(tmp_path, "rdtsc; result_edx_eax; spin 15000")
    now, *after = result.results
    assert OFFSET < now < OFFSET + 10**9 and after == [7, EXIT_WRMSR]
    assert found[:3] == [("FUP", "entry"), ("PIP", GUEST_TABLES >> 4 | 1), ("TIP", "guest")]
    assert found[-3:] == [("FUP", "exit"), ("PIP", HOST_TABLES >> 4), ("TIP", "host")]
    assert values(found, "PIP")[1] == GUEST_TABLES >> 4 | 1 and values(found, "TSC")[0] > now
    assert values(parse(result.trace), "VMCS") == [VMCS_PAGE >> 12] * 2
    assert not result.flow().errors


def test_the_lists_of_msrs_can_keep_a_guest_out_of_the_trace(tmp_path):
    result, found = run_guest(tmp_path, "spin 100", f"""
        {bare.topa(CTL, ON & ~TRACE | TSC, CTL, ON | TSC)}
        wr {ENTRY_LOAD}, {TABLE | 1}; wr {EXIT_LOAD}, {TABLE + 16 | 1}""")
    assert names(found) == "FUP PGD TSC CBR MODE PGE" and values(found, "TSC")[0] < OFFSET
    assert (found[0][1], found[-1][1]) == ("entry", "host")
    assert [entry["ctl"] & TRACE for entry in result.log("vm_entry", "vm_exit")] == [0, 1]


def test_an_nmi_ends_the_guest_and_goes_to_the_host(tmp_path):
    result, found = run_guest(tmp_path, "apic 0x300, 0x400; jmp .")
    assert result.results == [7, EXIT_NMI] and result.nmis == 1
    assert found[-4:] == [("TIP", "host"), ("FUP", "host"), ("TIP", "on_nmi"), ("TIP", "host")]
    assert [entry["ip"] for entry in result.log("nmi")] == [result.labels["host"]]


@pytest.mark.parametrize("cpu, expected", [("skylake", [1 << 14, ON, 0]),
                                           ("broadwell", [0, ON & ~TRACE, GP])])
def test_only_broadwell_cannot_trace_in_vmx_operation(tmp_path, cpu, expected):
    ctl = ON | bare.TOPA
    result = bare.run(tmp_path, f"""
        rd {VMX_MISC}; {bare.topa(bare.BUFFER, TABLE | bare.END)}; wr {bare.BASE}, {TABLE}
        wr {CTL}, {ctl}; wr {VMCS}, {VMCS_PAGE}; rd {CTL}; wr {CTL}, {ctl}; result %r13""", cpu)
    misc, found, fault = result.results
    assert [misc, found & ~bare.TOPA, fault] == expected
