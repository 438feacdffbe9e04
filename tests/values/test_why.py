# SPDX-License-Identifier: GPL-2.0
"""Where ptlog why starts, what it passes through, and why it ends."""

import pytest
from harness import memory, tool
from harness.scripted import DATA, DIVIDE, FETCH, INVALID, PROTECTION, STACK, WRITE

WILD = 0x6b6b6b6b6b6b6b6b
AT_DATA = f"movabs rbx, {DATA}"
CLEAR = f"{AT_DATA}; mov qword ptr [rbx], 0; ret"
USE = "mov rcx, [rbx]; L_end: mov eax, [rcx + 8]"
USED = [("use", "f", "=0x0"), ("load", "f", "=0x0")]
CLEARED = [*USED, ("store", "clear", "~0x0")]


@pytest.fixture
def cleared(machine):
    made = machine(f=f"call clear; L_back: {USE}", clear=CLEAR)
    made.fault(made.cpu("f").to("L_back"), "L_end", rbx=DATA)
    return made


def test_a_null_pointer_leads_to_the_function_that_stored_it(cleared):
    assert cleared.why() == (CLEARED, "constant")
    step = tool.lines("why", cleared.dump())[2]
    assert step["memory"]["address"] == f"{DATA:#x}" and step["comm"] == "init"
    assert int(step["address"], 16) == cleared.labels["clear"] + 10 and step["cpu"] == 0
    text = tool.run("why", cleared.dump()).stdout
    assert "store    clear+0xa" in text and text.endswith("It is a constant.\n")


@pytest.mark.parametrize("what", ["rcx", "RCX", "%rcx", "$rcx", "ecx"])
def test_a_register_is_taken_as_any_tool_writes_it(cleared, what):
    assert cleared.why(what) == (CLEARED, "constant")


@pytest.mark.parametrize("what", [f"{DATA:#x}", f"{DATA:x}", f"0X{DATA:X}", f"{DATA + 4:#x}"])
def test_an_address_is_taken_as_any_tool_writes_it(cleared, what):
    assert cleared.why(what) == (CLEARED[2:], "constant")


@pytest.mark.parametrize("what, status, message", [
    ("nothing_of_that_name", 1, "nothing_of_that_name"), ("12", 2, "no register, address"),
    ("0x12g", 2, "no register, address"), ("clear+x", 2, "no register, address")])
def test_what_names_nothing_is_refused(cleared, what, status, message):
    assert message in tool.run("why", cleared.dump(), what, status=status).stderr


def test_the_steps_can_be_limited(cleared):
    assert cleared.why("--steps", "2") == (USED, "steps")


def test_a_trace_without_a_fault_needs_to_be_told_what_to_follow(machine):
    made = machine(f="call clear; L_back: sysretq", clear=CLEAR)
    made.cpu("f").to("L_back").leave()
    assert tool.error("why", made.dump())["code"] == "no_fault"
    assert made.why(f"{DATA:#x}") == (CLEARED[2:], "constant")


def test_a_store_on_another_cpu_is_found_windows_earlier(machine):
    made = machine(clear=CLEAR.replace("ret", "sysretq"), f="nop\n" * 48 + f"jnz f; {USE}")
    made.cpu("clear").leave()
    cpu = made.cpu("f").at(100_000)
    for _ in range(10):
        cpu.taken(*[True] * 1000).sync()
    made.fault(cpu.taken(False), "L_end", rbx=DATA)
    assert made.why() == (CLEARED, "constant")


def test_a_store_that_the_clock_cannot_order_is_marked(machine):
    made = machine(f=USE, clear="jz 1f; nop; 1: " + CLEAR.replace("ret", "sysretq"))
    made.fault(made.cpu("f"), "L_end", rbx=DATA)
    made.cpu("clear").at(50).taken(True).leave()
    assert made.why() == (CLEARED, "constant") and tool.lines("why", made.dump())[2]["tie"]


@pytest.mark.parametrize("before, end", [
    ("nop", "older_than_trace"), ("xsave64 [rbx - 4096]", "older_than_trace"),
    ("mov qword ptr [rbx], 1; mov qword ptr [rdx], 0; xor edx, edx", "unseen_store"),
    ("cmp qword ptr [rbx], 1; jne 1f; nop; 1:", "unseen_store")])
def test_no_bystander_is_named_where_the_store_is_not_found(machine, before, end):
    made = machine(f=f"{before}\n{USE}")
    made.fault(made.cpu("f").taken(*[False] * before.count("jne")), "L_end", rbx=DATA)
    assert made.why() == (USED, end)


@pytest.mark.parametrize("body, kinds, end", [
    ("rdtsc; mov rcx, rax", ["move", "move"], "not_modelled"),
    ("mov ecx, 4; sub rcx, 4", ["compute", "move"], "constant"),
    ("xor ecx, ecx; push rcx; mov ecx, 1; pop rcx", ["move"], "constant"),
    ("mov rcx, [rcx]", ["load"], "no_address"),
    ("cmp edx, 1; sbb ecx, ecx", ["move"], "comparison"),
    ("xor eax, eax; mov ecx, 9; test eax, eax; cmovz ecx, eax", ["move", "move"], "constant"),
    ("xor eax, eax; mov rdi, rbx; mov ecx, 8; rep stosq; mov rcx, [rbx + 24]",
     ["load", "store", "move"], "constant"),
    ("mov qword ptr [rbx + 72], 0; lea rsi, [rbx + 64]; mov rdi, rbx; mov ecx, 32; rep movsb\n"
     "mov rcx, [rbx + 8]; xor esi, esi", ["load", "copy", "store"], "constant"),
    ("mov esi, 0x1000; mov rdi, rbx; mov ecx, 32; rep movsb; mov rcx, [rbx + 8]; xor esi, esi",
     ["load", "copy"], "user_input")])
def test_each_kind_of_step_is_passed(machine, body, kinds, end):
    made = machine(f=f"{body}; xor edi, edi; L_end: mov eax, [rcx]")
    made.fault(made.cpu("f"), "L_end", rbx=DATA)
    steps, found = made.why()
    assert ([kind for kind, _, _ in steps], found) == (["use", *kinds], end)


def test_an_argument_of_a_system_call_is_user_input(machine):
    made = machine(before="sysretq", f="mov rcx, rsi; L_end: mov [rcx], eax")
    cpu = made.cpu("before").leave()
    cpu.enter_kernel("entry_SYSCALL_64")
    made.fault(cpu.to("f"), "L_end", error=WRITE, rcx=0x1234, rsi=0x1234, r11=made.labels["f"])
    assert made.why() == ([("use", "f", "=0x1234"), ("move", "f", "=0x1234")], "user_input")


def test_a_register_that_comes_out_of_a_gap_is_unknown(machine):
    made = machine(f="xor ecx, ecx; jmp rdx; L_b: nop; L_end: mov eax, [rcx]")
    made.fault(made.cpu("f").lost_until("L_b"), "L_end")
    assert made.why() == (USED[:1], "gap")


def test_an_address_in_the_instruction_is_a_constant(machine):
    made = machine(f="nop; L_end: mov dword ptr [8], 1")
    made.fault(made.cpu("f"), "L_end", error=WRITE)
    assert made.why() == ([("use", "f", "=0x8")], "constant")


def test_a_wild_index_is_blamed_and_not_its_base(machine):
    made = machine(f=f"{AT_DATA}; call index; L_back: L_end: mov eax, [rbx + rcx * 8]",
                   index="mov ecx, 0x7fffffff; ret")
    made.fault(made.cpu("f").to("L_back"), "L_end", rbx=DATA, rcx=0x7fffffff)
    assert made.why()[0][1] == ("move", "index", "=0x7fffffff")


@pytest.mark.parametrize("insn, suggested", [
    ("mov al, [rbx]", True), ("rep stosb", True), ("nop", False)])
def test_the_report_suggests_it_if_there_is_a_value_to_follow(machine, insn, suggested):
    made = machine(f=f"xor ebx, ebx; xor edi, edi; L_end: {insn}")
    made.fault(made.cpu("f"), "L_end")
    assert ("  ptlog why " in tool.run("report", made.dump()).stdout) == suggested
    tool.run("why", made.dump(), status=0 if suggested else 1)


@pytest.mark.parametrize("call, text", [
    ("call rax", "call rax"), ("call __x86_indirect_thunk_rax", "call rax (retpoline)"),
    ("call [rbx]", "call [rbx]")])
def test_a_null_call_starts_at_the_call_whatever_its_form(machine, call, text):
    made = machine(f=f"call clear; L_back: mov rax, [rbx]; {call}", clear=CLEAR)
    made.fault(made.cpu("f").to("L_back", 0), 0, error=FETCH, rbx=DATA)
    assert tool.lines("why", made.dump())[0]["text"] == text
    steps, end = made.why()
    assert (steps[0], steps[-1], end) == (USED[0], CLEARED[2], "constant")
    assert made.why("rip") == (steps, end)


@pytest.mark.parametrize("branch, depth", [("ret", 0), ("pop rcx; L_c: call rcx", 8)])
def test_a_branch_that_the_cpu_refuses_leads_to_the_store_of_its_target(machine, branch, depth):
    made = machine(f=f"call smash; L_back: L_ret: {branch}",
                   smash=f"movabs rax, {WILD}; mov [rsp + 8], rax; ret")
    made.fault(made.cpu("f").to("L_back"), "L_c" if depth else "L_ret", PROTECTION, rax=WILD,
               rcx=WILD, rsp=STACK + depth)
    assert made.why()[0][-2:] == [("store", "smash", f"~{WILD:#x}"),
                                  ("move", "smash", f"~{WILD:#x}")]


def test_a_divide_error_follows_the_divisor(machine):
    made = machine(f="call clear; L_back: mov eax, 5; xor edx, edx; L_end: div qword ptr [rbx]",
                   clear=CLEAR)
    made.fault(made.cpu("f").to("L_back"), "L_end", DIVIDE, rax=5, rbx=DATA)
    assert made.why() == ([("use", "f", None), CLEARED[2]], "constant")


def test_a_bug_follows_the_value_that_was_tested(machine):
    made = machine(f="call clear; L_back: cmp qword ptr [rbx], 0; jne 1f; L_end: ud2; 1:",
                   clear=CLEAR)
    made.fault(made.cpu("f").to("L_back").taken(False), "L_end", INVALID, reason=memory.BUG,
               rbx=DATA)
    assert made.why() == ([USED[0], CLEARED[2]], "constant")
