# SPDX-License-Identifier: GPL-2.0
"""The cause that a report names, on made-up kernels: each kind of evidence, and its absence."""

from itertools import permutations

import pytest
from harness import memory, saved, scripted, tool
from harness.record import Reason
from harness.scripted import DATA, DIVIDE, INVALID

AT_DATA = f"movabs rbx, {DATA}"
CLEAR = f"{AT_DATA}; mov qword ptr [rbx + 24], 0"
USE = "mov rcx, [rbx + 24]; L_end: mov eax, [rcx + 8]"
# Far more instructions than the first window of values has.
WAIT = "nop\n" * 48 + "jnz f; "
CAUSE, SUSPECT, EVIDENCE = 29, 30, 31


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "SLOT", scripted.SLOT)
    return lambda **functions: scripted.Machine(tmp_path, **functions)


def after_waiting(cpu):
    for _ in range(10):
        cpu.taken(*[True] * 1000).sync()
    return cpu.taken(False)


def verdict(dump):
    """The kind, and each candidate with its certainty and its first evidence."""
    report = tool.document("report", dump)
    return report["diagnosis"]["kind"], [
        (each["function"], each["certainty"], each["evidence"][0]["kind"])
        for each in report["candidates"]]


@pytest.fixture
def cleared(machine):
    """Another CPU has cleared the pointer, and then a neighbour has cleared that of another."""
    made = machine(clear=f"{CLEAR}; jmp neighbour", f=WAIT + USE,
                   neighbour=f"movabs rbx, {DATA + 64}; mov qword ptr [rbx + 24], 0; sysretq")
    made.cpu("clear").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    return made


def test_a_far_store_on_another_cpu_is_first_and_its_neighbour_is_not_named(cleared):
    assert verdict(cleared.dump()) == (
        "bad_pointer", [("clear", "likely", "store"), ("f", "possible", "use")])
    first = tool.document("report", cleared.dump())["candidates"][0]
    assert int(first["address"], 16) == cleared.labels["clear"] + 10 and first["cpu"] == 0


def test_the_text_opens_with_the_cause_and_says_what_was_searched(cleared):
    lines = tool.run("report", cleared.dump()).stdout.splitlines()
    assert "Cause      bad pointer, by clear (likely)" in lines[:7]
    assert any(line.startswith("  Searched: ") and line.endswith("CPUs 0-1.") for line in lines)


def test_a_store_to_an_unknown_address_is_labelled_as_weaker(machine):
    made = machine(clear="mov qword ptr [rsi + 24], 0; sysretq", f=WAIT + USE)
    made.cpu("clear").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    assert verdict(made.dump())[1][0][::2] == ("clear", "field_store")


def test_without_a_store_the_code_that_has_one_is_only_possible(machine):
    made = machine(other="mov qword ptr [rsi + 24], 7; mov qword ptr [rsi + 40], rax; ret",
                   reset="mov qword ptr [rdi + 24], 0; ret", f=USE)
    made.fault(made.cpu("f"), "L_end", rbx=DATA)
    assert verdict(made.dump()) == (
        "not_found", [("reset", "possible", "writer"), ("f", "possible", "use")])
    assert "Cause      not found in the trace" in tool.run("report", made.dump()).stdout


def test_a_helper_passes_the_blame_to_its_caller(machine):
    made = machine(f=f"call wipe; L_back: {USE}", memset="mov qword ptr [rbx + 24], 0; ret",
                   wipe=f"{AT_DATA}; call memset; L_wiped: ret")
    made.fault(made.cpu("f").to("L_wiped", "L_back"), "L_end", rbx=DATA)
    assert verdict(made.dump())[1][0] == ("wipe", "likely", "store")


def test_who_takes_a_result_unchecked_is_before_who_returned_it_and_who_used_it(machine):
    made = machine(f="call look; L_back: mov rdi, rax; call use", look="xor eax, eax; ret",
                   use="L_end: mov eax, [rdi + 8]")
    made.fault(made.cpu("f").to("L_back"), "L_end")
    assert [each[:2] for each in verdict(made.dump())[1]] == [
        ("f", "likely"), ("look", "possible"), ("use", "possible")]


def test_of_a_pointer_and_an_index_that_are_both_zero_it_is_the_pointer(machine):
    made = machine(f="call clear; L_1: call rewind; L_2: mov ecx, [rbx]; add rcx, [rbx + 24]; "
                     "L_end: mov al, [rcx]",
                   clear=f"{CLEAR}; ret", rewind="mov dword ptr [rbx], 0; ret")
    made.fault(made.cpu("f").to("L_1", "L_2"), "L_end", rbx=DATA)
    assert verdict(made.dump())[1][0][0] == "clear"


def test_a_divisor_is_a_bad_value(machine):
    made = machine(f="call clear; L_back: mov rcx, [rbx + 24]; L_end: div rcx",
                   clear=f"{CLEAR}; ret")
    made.fault(made.cpu("f").to("L_back"), "L_end", DIVIDE, rbx=DATA)
    kind, (first, *_) = verdict(made.dump())
    assert (kind, first) == ("bad_value", ("clear", "likely", "store"))


def test_of_a_word_of_flags_it_is_the_one_that_was_tested(machine):
    made = machine(f="call die; L_1: call busy; L_2: test byte ptr [rbx], 8; jnz L_end; nop; "
                     "L_end: ud2",
                   die=f"{AT_DATA}; or byte ptr [rbx], 8; ret", busy="or byte ptr [rbx], 2; ret")
    made.fault(made.cpu("f").to("L_1", "L_2").taken(True), "L_end", INVALID, rbx=DATA)
    assert verdict(made.dump())[1][0][0] == "die"


def test_the_flag_of_a_warning_that_is_given_once_is_not_its_cause(machine):
    made = machine(f="call clear; L_1: cmp qword ptr [rbx + 24], 0; jnz 1f; "
                     "cmp byte ptr [rip + 4096], 0; jnz 1f; mov byte ptr [rip + 4087], 1; "
                     "L_end: ud2; 1:", clear=f"{CLEAR}; ret")
    made.fault(made.cpu("f").to("L_1").taken(False, False), "L_end", INVALID, rbx=DATA)
    assert verdict(made.dump())[1][0][0] == "clear"


def test_of_a_sum_and_its_limit_it_is_the_term_that_was_added(machine):
    made = machine(f="call limit; L_1: call length; L_2: mov edx, [rbx]; add edx, [rbx + 8]; "
                     "cmp [rbx + 16], edx; jb L_end; nop; L_end: ud2",
                   limit=f"{AT_DATA}; mov dword ptr [rbx + 16], 256; mov dword ptr [rbx], 0; ret",
                   length="mov dword ptr [rbx + 8], 65534; ret")
    made.fault(made.cpu("f").to("L_1", "L_2").taken(True), "L_end", INVALID, rbx=DATA)
    assert verdict(made.dump())[1][0][0] == "length"


def test_a_pointer_that_is_out_of_alignment_is_the_bad_value(machine):
    made = machine(f="call spoil; L_1: mov rdx, [rbx]; mov rcx, [rdx]; L_end: mov eax, [rcx]",
                   spoil=f"{AT_DATA}; lea rax, [rbx + 17]; mov [rbx], rax; ret")
    made.fault(made.cpu("f").to("L_1"), "L_end", rbx=DATA, rdx=DATA + 17)
    assert verdict(made.dump())[1][0] == ("spoil", "likely", "store")


def test_the_head_of_an_empty_list_is_no_entry(machine):
    made = machine(f=f"{AT_DATA}; mov rdx, [rbx]; mov rcx, [rdx + 24]; L_end: mov eax, [rcx]")
    made.data(DATA, DATA, 0, 0)
    made.fault(made.cpu("f"), "L_end", rbx=DATA, rdx=DATA)
    assert verdict(made.dump()) == ("broken_list", [("f", "possible", "load")])


def test_who_wrote_what_a_branch_has_tested_is_a_suspect(machine):
    made = machine(f="call idle; L_1: call choose; L_2: call idle; L_3: xor ecx, ecx; "
                     "cmp dword ptr [rbx + 8], 0; jz 1f; L_end: div rcx; 1:",
                   choose=f"{AT_DATA}; mov dword ptr [rbx + 8], 2; ret",
                   idle=f"{AT_DATA}; mov dword ptr [rbx + 16], 2; ret")
    made.fault(made.cpu("f").to("L_1", "L_2", "L_3").taken(False), "L_end", DIVIDE, rbx=DATA)
    named = verdict(made.dump())[1]
    assert ("choose", "possible", "input") in named and "idle" not in str(named)


def test_who_wrote_the_pointer_to_a_word_that_nobody_wrote_is_before_who_used_it(machine):
    made = machine(f="call choose; L_1: mov rdx, [rbx]; mov rcx, [rdx + 24]; add rcx, rcx; "
                     "L_end: div rcx",
                   choose=f"{AT_DATA}; lea rax, [rbx + 64]; mov [rbx], rax; ret")
    made.data(DATA + 64, *[0] * 15)
    made.fault(made.cpu("f").to("L_1"), "L_end", DIVIDE, rbx=DATA, rdx=DATA + 64)
    assert verdict(made.dump())[1][0][0] == "choose"


@pytest.mark.parametrize("failing", ["one", "other"])
def test_of_two_stores_that_fit_it_is_the_one_before_an_error(machine, failing):
    made = machine(**{name: f"mov qword ptr [{pointer} + 24], 0; "
                            f"mov eax, {-22 if name == failing else 0}; ret"
                      for name, pointer in (("one", "rsi"), ("other", "rdi"))},
                   g="call one; L_1: call other; L_2: sysretq", f=WAIT + USE)
    made.cpu("g").to("L_1", "L_2").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    first = tool.document("report", made.dump())["candidates"][0]
    assert (first["function"], first["evidence"][-1]["kind"]) == (failing, "error")


def test_a_store_to_an_array_is_no_suspect_if_its_value_is_another(machine):
    made = machine(clear=f"{AT_DATA}; mov [rbx + rsi * 8], rdi; jmp fill",
                   fill="mov qword ptr [rbx + rdx * 8], 7; sysretq", f=WAIT + USE)
    made.cpu("clear").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    assert [each[0] for each in verdict(made.dump())[1] if each[2] == "field_store"] == ["clear"]


def test_a_store_to_an_array_is_no_suspect_if_its_stride_passes_over_the_word(machine):
    store = "mov [rbx + rax * 8], rdi"
    made = machine(clear=f"{AT_DATA}; lea rax, [rsi + rsi * 2]; {store}; jmp other",
                   other=f"lea rax, [rdx + rdx * 4]; {store}; sysretq", f=WAIT + USE)
    made.cpu("clear").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    assert [each[0] for each in verdict(made.dump())[1] if each[2] == "field_store"] == ["clear"]


def test_of_a_sum_with_a_number_it_is_the_other_term(machine):
    made = machine(f="call clear; L_back: mov ecx, 0x80000000; add rcx, [rbx + 24]; "
                     "L_end: mov eax, [rcx]", clear=f"{CLEAR}; ret")
    made.fault(made.cpu("f").to("L_back"), "L_end", rbx=DATA, rcx=0x80000000)
    assert verdict(made.dump())[1][0][0] == "clear"


def test_a_store_before_the_last_good_use_leaves_no_doubt(machine):
    made = machine(early="mov qword ptr [rsi + 24], 0; jmp good",
                   good=f"{AT_DATA}; mov rcx, [rbx + 24]; mov eax, [rcx]; jmp late",
                   late="mov qword ptr [rdi + 24], 0; sysretq", f=WAIT + USE)
    made.cpu("early").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    assert verdict(made.dump())[1][0] == ("late", "likely", "field_store")


def test_a_pointer_is_not_taken_from_the_dump_if_it_has_changed_since(machine):
    made = machine(aim=f"{AT_DATA}; mov [rbx + 8], rbx; sysretq",
                   clear=f"{AT_DATA}; mov rax, [rbx + 8]; mov qword ptr [rax + 24], 0; sysretq",
                   move=f"{AT_DATA}; lea rax, [rbx + 64]; mov [rbx + 8], rax; sysretq",
                   f=WAIT + USE)
    made.data(0, DATA + 64, *[0] * 14)
    for time, name in enumerate(("aim", "clear", "move"), 1):
        made.cpu(name).at(20_000 * time).leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    assert verdict(made.dump())[1][0] == ("clear", "likely", "store")


def test_a_pointer_that_is_out_of_its_bounds_has_been_moved_too_far(machine):
    made = machine(f="call room; L_1: call place; L_2: mov rax, [rbx]; mov ecx, [rbx + 16]; "
                     "sub rax, rcx; cmp rax, [rbx + 8]; jb L_end; nop; L_end: ud2",
                   room=f"{AT_DATA}; mov dword ptr [rbx + 16], 48; ret",
                   place="lea rax, [rbx + 96]; mov [rbx], rax; sub rax, 32; mov [rbx + 8], rax; "
                         "ret")
    made.fault(made.cpu("f").to("L_1", "L_2").taken(True), "L_end", INVALID, rbx=DATA,
               rax=DATA + 48, rcx=48)
    assert verdict(made.dump())[1][0][0] == "room"


def test_who_kept_the_end_of_a_list_for_an_entry_is_to_blame(machine):
    made = machine(f="call search; L_1: mov rdx, [rbx + 32]; mov rcx, [rdx + 24]; "
                     "L_end: mov eax, [rcx]",
                   search=f"{AT_DATA}; mov rax, rbx; 1: mov rax, [rax]; cmp rax, rbx; jne 1b; "
                          "mov [rbx + 32], rax; ret")
    made.data(DATA + 64, DATA + 64, 0, 7, DATA, 0, 0, 0, DATA, DATA)
    made.fault(made.cpu("f").taken(True, False).to("L_1"), "L_end", rbx=DATA, rdx=DATA, rcx=7)
    kind, (first, *_) = verdict(made.dump())
    assert (kind, first) == ("broken_list", ("search", "likely", "store"))


@pytest.mark.parametrize("head, guilty", [("", "splice"), ("mov [rbx + 8], rbx;", "delete")])
def test_who_moved_a_list_and_left_its_head_is_before_who_deleted_the_entry(machine, head, guilty):
    made = machine(f="call splice; L_1: call delete; L_2: mov rdx, [rbx]; cmp rdx, rbx; je f; "
                     "mov rcx, [rdx]; L_end: mov eax, [rcx]",
                   splice=f"{AT_DATA}; mov rax, [rbx]; mov rcx, [rbx + 8]; lea rdx, [rbx + 16]; "
                          f"mov [rax + 8], rdx; mov [rcx], rdx; {head} ret",
                   delete="mov qword ptr [rbx + 64], 0; ret")
    made.data(DATA + 64, DATA + 64, *[0] * 14)
    made.fault(made.cpu("f").to("L_1", "L_2").taken(False), "L_end", rbx=DATA, rdx=DATA + 64)
    assert verdict(made.dump())[1][0] == (guilty, "likely", "store")


@pytest.mark.parametrize("marked, guilty", [(32, "one"), (40, "other")])
def test_of_two_stores_that_fit_it_is_the_one_whose_neighbour_the_dump_has(machine, marked, guilty):
    made = machine(one="mov qword ptr [rsi + 24], 0; mov byte ptr [rsi + 32], 1; jmp other",
                   other="mov qword ptr [rdi + 24], 0; mov byte ptr [rdi + 40], 1; sysretq",
                   f=WAIT + USE)
    made.data(*[offset == marked for offset in range(0, 48, 8)])
    made.cpu("one").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    assert verdict(made.dump())[1][0][0] == guilty


def test_a_number_in_a_pointer_is_before_a_store_that_may_have_spilt(machine):
    made = machine(narrow=f"{AT_DATA}; mov eax, esi; mov [rbx + 24], rax; jmp element",
                   element="mov [rbx + rdx * 2], di; sysretq", f=WAIT + USE)
    made.cpu("narrow").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA, rcx=0x200)
    assert verdict(made.dump())[1][0][::2] == ("narrow", "store")


def test_no_spill_has_left_an_error_pointer(machine):
    made = machine(element=f"{AT_DATA}; mov [rbx + rdx * 2], di; sysretq",
                   attach="mov qword ptr [rdi + 24], -74; ret", f=WAIT + USE)
    made.cpu("element").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA, rcx=2**64 - 74)
    assert verdict(made.dump())[1][0][::2] == ("attach", "writer")


def test_who_counts_in_a_word_is_after_who_took_it_for_a_pointer(machine):
    made = machine(f=f"call count; L_1: {USE}", count=f"{AT_DATA}; inc qword ptr [rbx + 24]; ret")
    made.fault(made.cpu("f").to("L_1"), "L_end", rbx=DATA, rcx=8)
    assert [each[0] for each in verdict(made.dump())[1]] == ["f", "count"]


def far_fault(made, first, **registers):
    made.cpu(first).leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA, **registers)
    return verdict(made.dump())[1]


@pytest.mark.parametrize("limit, suspects", [(2, ["wild"]), (3, ["checked", "wild"])])
def test_a_store_to_an_array_is_no_suspect_if_its_index_was_checked(machine, limit, suspects):
    made = machine(wild=f"{AT_DATA}; mov [rbx + rsi * 8], rdi; jmp checked",
                   checked=f"cmp rdx, {limit}; ja f; mov [rbx + rdx * 8], rdi; sysretq",
                   f=WAIT + USE)
    made.cpu("wild").taken(False).leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", rbx=DATA)
    assert [each[0] for each in verdict(made.dump())[1] if each[2] == "field_store"] == suspects


def test_of_two_stores_that_fit_it_is_the_one_whose_source_has_the_value(machine):
    copy = "mov rax, [rbx + {}]; mov [{} + 24], rax"
    made = machine(one=f"{AT_DATA}; {copy.format(0, 'rsi')}; jmp other",
                   other=f"{copy.format(8, 'rdi')}; sysretq", f=WAIT + USE)
    made.data(0x1234, 0x5678, 0, 0x1234)
    assert far_fault(made, "one", rcx=0x1234)[0][0] == "one"


def test_one_short_store_has_not_changed_all_of_a_pointer(machine):
    made = machine(wide=f"{AT_DATA}; mov [rbx + rsi * 8], rdi; jmp short_",
                   short_="mov [rbx + rdx * 2], di; sysretq", f=WAIT + USE)
    assert far_fault(made, "wide", rcx=0x123456789)[0][0] == "wide"


def test_a_function_has_its_pointer_again_after_a_long_call(machine):
    made = machine(clear=f"{AT_DATA}; call rest; L_1: mov qword ptr [rbx + 24], 0; sysretq",
                   rest="push rbx; mov rbx, rsi; 1:" + "nop\n" * 48 + "jnz 1b; pop rbx; ret",
                   f=WAIT + USE)
    made.cpu("clear").taken(*[True] * 1000, False).to("L_1").leave()
    made.fault(after_waiting(made.cpu("f").at(10**6)), "L_end", rbx=DATA)
    assert verdict(made.dump())[1][0] == ("clear", "likely", "store")


def test_an_exchange_that_has_failed_is_no_store(machine):
    made = machine(f="call spoil; L_1: call lock_; L_2: " + USE,
                   spoil=f"{AT_DATA}; mov qword ptr [rbx + 24], 0x1234; ret",
                   lock_="xor eax, eax; lock cmpxchg [rbx + 24], rdx; je f; ret")
    made.fault(made.cpu("f").to("L_1").taken(False).to("L_2"), "L_end", rbx=DATA, rcx=0x1234)
    assert verdict(made.dump())[1][0] == ("spoil", "possible", "store")


def test_the_last_to_count_is_not_called_likely_and_the_others_are_named(machine):
    count = f"{AT_DATA}; mov eax, [rbx]; sub eax, 1; mov [rbx], eax; ret"
    made = machine(f="call one; L_1: call other; L_2: cmp dword ptr [rbx], 0; jz L_end; nop; "
                     "L_end: ud2", one=count, other=count)
    made.fault(made.cpu("f").to("L_1", "L_2").taken(True), "L_end", INVALID, rbx=DATA)
    assert [each[:2] for each in verdict(made.dump())[1][:2]] == [
        ("other", "possible"), ("one", "possible")]


def test_a_store_leaves_doubt_if_another_may_have_set_the_word_since(machine):
    made = machine(first=f"{AT_DATA}; mov [rbx + 24], eax; jmp second",
                   second="mov [rsi + 24], edx; sysretq",
                   f=WAIT + "mov ecx, [rbx + 24]; L_end: div ecx")
    made.cpu("first").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", DIVIDE, rbx=DATA)
    assert [each[:2] for each in verdict(made.dump())[1][:2]] == [
        ("first", "possible"), ("second", "possible")]


def test_a_store_of_another_number_has_not_made_a_divisor_zero(machine):
    made = machine(first=f"{AT_DATA}; mov dword ptr [rbx + 24], 5; jmp second",
                   second="mov [rsi + 24], edx; sysretq",
                   f=WAIT + "L_end: div dword ptr [rbx + 24]")
    made.cpu("first").leave()
    made.fault(after_waiting(made.cpu("f").at(100_000)), "L_end", DIVIDE, rbx=DATA)
    assert verdict(made.dump())[1][0][0] == "second"


def test_a_count_in_an_array_may_have_spoilt_a_pointer(machine):
    made = machine(count="inc dword ptr [rsi + rdx * 4]; sysretq", f=WAIT + USE)
    assert far_fault(made, "count", rcx=1 << 32)[0][::2] == ("count", "field_store")


@pytest.mark.parametrize("mask, is_passed_over", [(0xffff00, True), (1, False)])
def test_a_test_for_an_interrupt_is_not_the_cause_of_a_warning(machine, mask, is_passed_over):
    made = machine(f="call clear; L_1: call flag; L_2: cmp qword ptr [rbx + 24], 0; jnz 1f; "
                     f"test dword ptr gs:[64], {mask}; jnz 1f; L_end: ud2; 1:",
                   clear=f"{CLEAR}; ret", flag="mov dword ptr gs:[64], 0; ret")
    made.fault(made.cpu("f").to("L_1", "L_2").taken(False, False), "L_end", INVALID, rbx=DATA)
    assert (verdict(made.dump())[1][0][0] == "clear") == is_passed_over


def test_a_saved_cause_is_untrusted(cleared, tmp_path):
    path, address = tmp_path / "saved", cleared.labels["clear"]
    tool.run("save", cleared.dump(), "-o", path)
    assert verdict(path) == verdict(cleared.dump())
    act = address, 10**6, 0, 0, b"\x1b]0;task\x07" * 9, b"\x1b[2J" * 9
    saved.append(path, saved.record(CAUSE, 0, 2, b"\x1b[2J\n" * 900, b"\xff", b"a;\x1b[2J") +
                 saved.record(SUSPECT, 2, *act) + saved.record(SUSPECT, 77, *act) +
                 saved.record(EVIDENCE, 200, *act, b"x") +
                 saved.record(EVIDENCE, 2, *act, b"\x1b[31mred"))
    assert "\x1b" not in tool.run("report", path).stdout
    assert verdict(path) == ("bad_pointer", [("clear", "possible", "store")])


@pytest.mark.parametrize("first, second", permutations(["slab-use-after-free",
                                                        "slab-out-of-bounds"]))
def test_only_the_first_report_of_a_sanitizer_tells_what_was_caught(machine, first, second):
    made = machine(f="L_end: mov eax, [rbx]")
    made.fault(made.cpu("f"), "L_end", reason=Reason.KASAN, rbx=DATA)
    made.kernel.log = [(10**9 + 1, line.encode()) for what in (first, second)
                       for line in ("=" * 66, f"BUG: KASAN: {what} in f+0x0/0x100", "=" * 66)]
    assert (verdict(made.dump())[0] == "overrun") == first.endswith("bounds")
