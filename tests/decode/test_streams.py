# SPDX-License-Identifier: GPL-2.0
"""Streams that we write: damage, time, errata, Event Trace, and what the model never emits."""

import pytest

from harness import tool
from harness.streams import (ABORT, EXSTOP_IP, MODE32, MODE64, OVF, PAD, PSB, PWRE, PWRX, STOP,
                             Program, cbr, cfe, cyc, evd, fup, mtc, pgd, pge, pip, psb, ptlog, tip,
                             tma, tnt, tsc, vmcs)

TIMED = ("--config", "mtc_period=3,tsc_art_ratio=100:2,max_nonturbo_ratio=20")
PERIOD = 8 * 50
UNKNOWN = 0x7000_0000


def of_type(lines, *types):
    return [line for line in lines if line["type"] in types]


def test_time_and_ratio_are_unknown_until_their_packets(program):
    stream = (psb(program["start"]) + mtc(1) + cyc(9) + tnt("T") + tip(program["start"]) +
              tsc(5000) + cyc(20) + tnt("T") + cbr(10) + cyc(20) + tip(program["start"]))
    lines = of_type(program.list("branches", stream, *TIMED), "taken", "jump", "frequency")
    assert [(line["type"], line["tsc"]) for line in lines] == [
        ("taken", None), ("jump", None), ("taken", 5000), ("frequency", 5000), ("jump", 5040)]


def test_time_goes_on_after_an_overflow_without_tsc(program):
    stream = (psb(program["start"], tsc(80_010) + tma(1600, 10)) + mtc(201) + tnt("T") + OVF +
              mtc(255) + fup(program["start"]) + mtc(3) + tnt("T"))
    lines = of_type(program.list("branches", stream, *TIMED), "taken")
    assert [line["tsc"] for line in lines] == [80_000 + PERIOD, 80_000 + 59 * PERIOD]


def test_mtc_of_the_longest_period_has_a_bit_that_tma_lacks(program):
    stream = psb(program["start"], tsc(10**6) + tma(0x0100)) + mtc(0x81) + tnt("T")
    lines = program.list("branches", stream, "--config", "mtc_period=9,tsc_art_ratio=50:1")
    assert of_type(lines, "taken")[0]["tsc"] == 10**6 + 0x100 * 50


def test_cycles_never_overtake_the_next_mtc(program):
    stream = (psb(program["start"], tsc(80_000) + tma(1600) + cbr(1)) + cyc(5) + tnt("T") +
              cyc(31) + tip(program["start"]) + mtc(201) + tnt("T"))
    lines = of_type(program.list("branches", stream, *TIMED), "taken", "jump")
    assert [line["tsc"] - 80_000 for line in lines] == [100, PERIOD, PERIOD]


def test_cycles_that_began_before_an_mtc_count_from_there(program):
    """A cycle is 20 ticks. The second CYC covers a period and a half, the third follows a sleep."""
    stream = (psb(program["start"], tsc(80_000) + tma(1600) + cbr(1)) + cyc(20) + mtc(201) +
              mtc(202) + cyc(30) + tnt("T") + mtc(203) + mtc(204) + cyc(1) + tip(program["start"]) +
              cyc(5) + tnt("T"))
    lines = of_type(program.list("branches", stream, *TIMED), "taken", "jump")
    assert [(line["tsc"] - 80_000) / PERIOD for line in lines] == [2.5, 4, 4.25]


def test_the_filter_workaround_is_off_in_a_trace_without_filters(program):
    """SKL014 would end the flow at the first direct branch."""
    assert program.path(psb(program["call"]) + pgd(), "--model", "6/94") == "call leaf ret"


def test_the_flow_ends_with_the_last_packet(program):
    assert program.path(psb(program["start"]) + tnt("N")) == "start test"
    assert program.path(psb(program["start"]) + tnt("T") + tip(UNKNOWN)[:4]) == "start test"
    assert program.path(psb(program["start"])) == ""


def test_a_first_psb_without_its_psbend_is_a_corrupt_gap(program):
    damaged = PSB + MODE64 + fup(program["start"]) + tnt("TTT")
    stream = damaged + psb(program["start"]) + tnt("T")
    assert program.path(stream) == "[corrupt] start test"
    gap, = of_type(program.list("insns", stream), "gap")
    assert (gap["offset"], gap["bytes"]) == (0, len(damaged))


@pytest.mark.parametrize("command", ["packets", "insns", "branches"])
def test_packets_with_no_psb_are_a_no_sync_gap(program, command):
    stream = pge(program["start"]) + tnt("TNT")
    gap, = program.list(command, stream)
    assert (gap["cause"], gap["offset"], gap["bytes"]) == ("no_sync", 0, len(stream))


def test_a_mismatch_costs_only_the_stretch_to_the_next_ip(program):
    head, wrong = psb(program["leaf"]), tnt("NTTTTTTTTTTT")
    stream = head + wrong + tip(program["start"]) + tnt("NT") + tip(program["start"])
    assert program.path(stream) == "[mismatch] start test call leaf ret skip far"
    gap, = of_type(program.list("insns", stream), "gap")
    assert (gap["offset"], gap["bytes"]) == (len(head), len(wrong))


def test_unknown_code_is_named_and_skipped(program):
    lost = tnt("TNTN") + tip(UNKNOWN + 8) + tnt("T")
    stream = (psb(program["skip"]) + tip(UNKNOWN) + lost + (psb(UNKNOWN) + lost * 2000) * 3 +
              tip(program["start"]) + tnt("T"))
    assert program.path(stream) == "skip far [no_code] start test"
    gap, = of_type(program.list("insns", stream), "gap")
    assert int(gap["address"], 16) == UNKNOWN
    assert gap["bytes"] > 6000 * len(lost)


def test_a_vmcs_packet_is_seven_bytes(program):
    lines = program.list("packets", psb() + vmcs(0x1234_5000) + mtc(7))
    assert [(line["type"], line["offset"]) for line in lines[2:]] == [("vmcs", 18), ("mtc", 25)]
    assert lines[2]["vmcs"] == "0x12345000"


def test_a_wild_jump_is_no_gap(program):
    stream = psb(program["skip"]) + tip(UNKNOWN) + fup(UNKNOWN) + tip(program["handler"])
    assert [line["type"] for line in program.list("branches", stream)] == [
        "sync", "jump", "interrupt"]


def test_a_null_target_is_not_an_unknown_one(program):
    null = program.list("branches", psb(program["far"]) + tip(0) + fup(0) + pgd(UNKNOWN))
    assert null[1]["to"]["address"] == null[2]["from"]["address"] == "0x0"
    assert program.list("branches", psb(program["system"]) + pgd())[1]["to"] is None


def test_damage_loses_only_the_stretch_to_the_next_psb(program):
    """The last of the bad bytes is the header of a TIP that would swallow that PSB."""
    whole = psb(program["start"]) + tnt("T")
    for damage in (b"\xa5\x06", b"\x02\xff", b"\xcd"):
        assert program.path(whole + damage + whole) == "start test [corrupt] start test"


def test_a_payload_may_lengthen_a_psb(program):
    stream = psb() + tsc(0x8202_8202_8202_00) + psb(program["start"]) + tnt("T")
    assert program.path(stream) == "start test"


def test_a_loop_without_packets(program):
    stream = psb(program["spin"]) + fup(program["again"]) + tip(program["handler"])
    assert of_type(program.list("branches", stream), "interrupt")[0]["spinning"]
    path = program.path(psb(program["spin"]) + tnt("T")).split()
    assert path[-1] == "[mismatch]" and len(path) < 1000


def test_a_chain_of_jumps_has_no_limit_but_must_end(tmp_path):
    chain = Program(tmp_path, """
        first: .rept 100000; jmp 1f; int3; 1:; .endr
        last:  jmp *%rax
        ring:  .rept 20000; jmp 1f; int3; 1:; .endr
               jmp ring
        data:  .zero 2 << 20
               ret
    """)

    def stats(stream):
        chain.stream.write_bytes(stream)
        found, = ptlog("stats", "--pt", chain.stream, "-e", chain.elf)[0]["streams"]
        return found["instructions"], [gap["cause"] for gap in found["gaps"]]

    assert stats(psb(chain["first"]) + tip(chain["first"]) + pgd()) == (200_002, [])
    count, gaps = stats(psb(chain["ring"]) + pgd())
    assert count < 3 * 20_001 and gaps == ["mismatch"]
    assert stats(psb(chain["data"]) + pgd())[1] == ["mismatch"]
    spin = chain.list("branches", psb(chain["ring"]) + fup(chain["ring"]) + tip(chain["last"]))
    assert spin[-1]["spinning"]


def test_an_instruction_that_the_disassembler_lacks_is_shown_as_its_bytes(tmp_path):
    apx = Program(tmp_path, "mov: .byte 0xd5, 0x18, 0x89, 0xc0; ret: ret")
    move, leave = of_type(apx.list("insns", psb(apx["mov"]) + pgd()), "insn")
    assert (move["text"], leave["text"]) == (".byte 0xd5, 0x18, 0x89, 0xc0", "ret")
    assert move["text"] in tool.run("insns", "--pt", apx.stream, "-e", apx.elf).stdout


def test_the_mode_in_a_psb_holds_while_tracing_is_off(tmp_path):
    """In 64-bit code, each INC would be a prefix."""
    old = Program(tmp_path, ".code32; one: inc %eax; two: inc %eax; ret: ret")
    for stray in b"", fup(old["one"]):
        assert old.path(psb(None, MODE32 + stray) + pge(old["one"]) + pgd()) == "one two ret"


def test_a_mov_to_cr3_ends_tracing_unless_it_wrote_a_pip(tmp_path):
    switch = Program(tmp_path, "one: mov %rax, %cr3; two: mov %rbx, %cr3; ret: ret")
    for pips, path in enumerate(["one", "one two", "one two ret"]):
        for options in (), TIMED:
            assert switch.path(psb(switch["one"]) + pip(0x1000) * pips + pgd(), *options) == path


def test_remarks_do_not_multiply_a_gap(program):
    again = pge(program["start"]) + tnt("T")
    assert program.path(psb() + OVF + PWRE + PWRX + again) == "[overflow] start test"
    assert program.path(psb() + OVF + PWRE + OVF + again) == "[overflow] [overflow] start test"
    assert program.path(psb(program["leaf"]) + tnt("N") + PWRE + PWRX + tip(program["start"]) +
                        tnt("T")) == "[mismatch] start test"
    assert program.path(psb(UNKNOWN) + tnt("N") + PWRE + PWRX + tnt("N") + tip(program["start"]) +
                        tnt("T")) == "[no_code] [no_code] start test"


def test_the_fup_of_a_remark_does_not_turn_tracing_on(program):
    sleep = EXSTOP_IP + fup(program["away"]) + EXSTOP_IP + fup(program["back"])
    again = pge(program["start"]) + tnt("T")
    assert program.path(psb(program["jump"]) + pgd(program["away"]) + sleep + again) == (
        "jump [filtered] start test")
    assert program.path(psb() + OVF + sleep + again) == "[overflow] start test"


def test_int3_runs_unless_tracing_comes_back_to_it(program):
    entry = psb(program["trap"]) + fup(program["trap"]) + pgd()
    assert program.path(entry + pge(program["system"]) + pgd()) == "trap system"
    assert program.path(entry + pge(program["trap"])) == ""


def test_a_stop_range_is_told(program):
    stream = psb(program["exit"]) + pgd(program["away"]) + STOP
    assert [line["type"] for line in program.list("branches", stream)] == [
        "sync", "jump", "disable", "gap", "stop"]


def test_a_return_is_compressed_across_filtered_code(program):
    stream = (psb(program["call"]) + fup(program["ret"]) + pgd(UNKNOWN) + pge(program["ret"]) +
              tnt("T") + tip(program["start"]))
    assert program.path(stream) == "call leaf [filtered] ret skip far"


def test_bdm70_a_psb_claims_an_ip_before_tracing_is_on(program):
    stream = psb(program["leaf"]) + PAD + pge(program["start"]) + tnt("T")
    assert program.path(stream) == "start test"


def test_bdm64_a_wrong_target_before_an_abort(program):
    stream = (psb(program["far"]) + tip(program["leaf"]) + ABORT + fup(program["start"]) +
              tip(program["handler"]) + tip(program["start"]))
    assert program.path(stream, "--model", "6/61") == "far handler iret"
    assert "[mismatch]" in program.path(stream, "--model", "6/94")


def test_skd022_a_vm_entry_ran_unless_tracing_comes_back_to_it(program):
    entry = psb(program["enter"]) + fup(program["enter"]) + pgd()
    for model in "6/94", "6/0xd5", "18/3", "19/1":
        assert program.path(entry, "--model", model) == "enter"
    assert program.path(entry + pge(program["enter"]), "--model", "6/94") == ""
    assert program.path(entry, "--model", "6/92") == ""


def test_skd007_an_overflow_inside_a_cyc(program):
    stream = psb(program["start"]) + b"\x07" + OVF + fup(program["leaf"]) + tip(program["start"])
    assert program.path(stream, "--model", "6/94") == "[overflow] leaf ret"
    assert "overflow" not in program.path(stream, "--model", "6/126")


def test_skd010_and_apl11_no_fup_after_an_overflow(program):
    head = psb(program["start"]) + OVF
    for resumption in tnt("TN") + tip(program["start"]), pgd() + pge(program["start"]):
        assert program.path(head + resumption + tnt("T")) == "[overflow] start test"


@pytest.mark.parametrize("spoilt", [tma(0x5a_1234) + b"\0", tma(0x1234) + b"\xa5"])
def test_skz84_a_spoilt_tma_in_a_guest_costs_nothing_of_the_host(program, spoilt):
    stream = (psb(UNKNOWN, pip(0x9000, True) + tsc(990_000) + spoilt + cbr(20)) + mtc(9) +
              fup(UNKNOWN) + pip(0x1000) + tip(program["start"]) + tsc(80_000) + tnt("T"))
    assert program.path(stream, "--model", "6/85") == "[guest] start test"
    taken, = of_type(program.list("branches", stream, "--model", "6/85", *TIMED), "taken")
    assert taken["tsc"] == 80_000


def test_skz84_leaves_sound_packets_and_other_cpus_alone(program):
    for between in b"", PAD, cyc(3), mtc(2) + cyc(0):
        stream = psb(program["start"], tsc(1) + tma(0xffff, 0x1ff) + between + cbr(20)) + tnt("T")
        assert program.list("packets", stream, "--model", "6/85") == program.list("packets", stream)
    stream = psb(program["start"], tsc(1) + tma(1) + b"\xa5" + cbr(20)) + tnt("T")
    assert program.path(stream, "--model", "6/94") == "[corrupt]"


def test_goldmont_puts_the_next_ip_in_a_fup(program):
    stream = psb(program["skip"]) + fup(program["leaf"]) + tip(program["handler"]) + pgd()
    assert program.path(stream, "--model", "6/92") == "skip handler iret"
    assert "[mismatch]" in program.path(stream, "--model", "6/94")


def test_an_interrupt_is_named_with_its_vector_and_address(program):
    stream = (psb(program["start"]) + evd(0, 0xdead0) + cfe(1, 14) + fup(program["test"]) +
              tip(program["handler"]) + cfe(2, with_fup=True) + fup(program["iret"]) + b"\x99\x05" +
              tip(program["test"]))
    _, fault, leaving, iret, flag = program.list("branches", stream)
    assert (fault["name"], fault["vector"], fault["fault_address"]) == ("page fault", 14, "0xdead0")
    assert (leaving["name"], int(leaving["from"]["address"], 16)) == ("IRET", program["iret"])
    assert (iret["type"], flag["type"], flag["value"]) == ("iret", "irq_flag", 1)


def test_vm_entry_and_exit_are_told_and_the_guest_is_not_decoded(program):
    guest = tip(program["start"]) + tnt("TNT") + psb(program["start"], pip(0x9000, True)) + tnt("T")
    stream = (psb(program["enter"], pip(0x1000)) + cfe(7, with_fup=True) + fup(program["enter"]) +
              vmcs(0x5000) + pip(0x9000, True) + guest + evd(1, 0x181) + evd(2, 48) + cfe(8) +
              fup(program["start"]) + pip(0x1000) + tip(program["handler"]) + pgd())
    assert program.path(stream) == "enter [guest] [guest] handler iret"
    entry, exit = of_type(program.list("branches", stream), "event")
    assert entry["name"] == "VM entry"
    assert (exit["name"], exit["exit_reason"], exit["qualification"]) == ("VM exit", 48, "0x181")


@pytest.mark.parametrize("before", [0, 50])
def test_a_guest_is_not_decoded_whether_or_not_its_addresses_ran_before(program, before):
    lap = tnt("T") + tip(program["start"])
    stream = psb(program["start"], pip(0x1000)) + lap * before + pip(0x9000, True) + lap * 50
    lines = of_type(program.list("branches", stream), "taken", "gap")
    assert [line.get("cause") for line in lines] == [None] * (before + 1) + ["guest"]


def test_every_type_of_event_has_a_name_of_its_own(program):
    types = [*range(1, 11), *range(12, 16)]
    lines = program.list("branches", psb() + b"".join(cfe(kind, 0x31) for kind in types))
    assert [line["cfe"] for line in lines] == types
    assert len({line["name"] for line in lines} - {None}) == len(types)
    assert [line["cfe"] for line in lines if line.get("vector") == 0x31] == [1, 5, 9, 12, 14]


def test_without_tnt_only_targets_events_and_time_are_shown(program):
    stream = (psb(program["start"], tsc(1000)) + tip(program["leaf"]) + tsc(2000) + cfe(1, 2) +
              fup(program["ret"]) + tip(program["handler"]))
    gap, _, target, nmi = program.list("branches", stream, "--config", "notnt")
    assert gap["cause"] == "no_tnt"
    assert (target["type"], target["from"], target["tsc"]) == ("target", None, 1000)
    assert int(target["to"]["address"], 16) == program["leaf"]
    assert (nmi["name"], nmi["tsc"]) == ("NMI", 2000)
    assert program.path(stream, "--config", "notnt") == "[no_tnt]"


def test_an_empty_stream_has_nothing(tmp_path):
    (tmp_path / "pads.pt").write_bytes(PAD * 100)
    stream, = ptlog("stats", "--pt", tmp_path / "pads.pt")[0]["streams"]
    assert (stream["packets"]["pad"], stream["instructions"], stream["gaps"]) == (100, 0, [])
