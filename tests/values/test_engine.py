# SPDX-License-Identifier: GPL-2.0
"""What is proven, what is assumed and what stays unknown, on kernels of a few instructions."""

import pytest
from harness import memory, tool
from harness.scripted import DATA, STACK, marked

WORD, NEXT = f"{DATA:#x}", f"{DATA + 8:#x}"
AT_DATA = f"movabs rbx, {DATA}"


def crashed(machine, body, script=lambda cpu: None, data=(), **registers):
    """One CPU runs the body, and faults at its end."""
    made = machine(f=f"{body}\nL_end: mov al, [r15]")
    if data:
        made.data(*data)
    cpu = made.cpu("f")
    script(cpu)
    made.fault(cpu, "L_end", **{"rbx": DATA, **registers})
    return made


def test_the_registers_at_the_fault_prove_what_came_before(machine):
    made = crashed(machine, "L_a: xor rax, rcx; add rax, 5; rol rax, 8", rax=0x1500, rcx=0x13)
    assert made.values("L_a") == ({"rax": "=0x3", "rcx": "=0x13"}, {"rax": "=0x10"})


def test_a_branch_proves_a_register_that_is_then_overwritten(machine):
    made = crashed(machine, "L_a: mov edx, esi; cmp edx, 7; jne 1f; nop\n"
                            "1: xor edx, edx; xor esi, esi", lambda cpu: cpu.taken(False))
    assert made.values("L_a") == ({"esi": "=0x7"}, {"rdx": "=0x7"})


def test_what_passes_through_a_stack_is_only_assumed(machine):
    made = crashed(machine, "L_a: push rcx; xor ecx, ecx; pop rdx", rdx=9)
    assert made.values("L_a") == ({"rcx": "~0x9"}, {f"{STACK - 8:#x}": "~0x9"})


def test_a_word_is_taken_from_the_dump_only_after_its_last_store(machine):
    made = crashed(machine, "L_a: mov rax, [rbx]; L_b: mov [rbx], rcx; L_c: mov rax, [rbx + 8]\n"
                            "xor eax, eax; xor ecx, ecx", data=(0x11, 0x22))
    assert made.values("L_a") == ({"rbx": "=" + WORD}, {})
    assert made.values("L_b")[1] == {WORD: "~0x11"}
    assert made.values("L_c") == ({"rbx": "=" + WORD, NEXT: "~0x22"}, {"rax": "~0x22"})


@pytest.mark.parametrize("shared, expected", [([], "~0x22"), ([(DATA, 0x11)], "~0x11")])
def test_a_word_that_was_saved_with_the_trace_is_not_taken_from_the_dump(machine, shared, expected):
    made = crashed(machine, f"{AT_DATA}; L_a: mov rax, [rbx]; xor eax, eax; xor ebx, ebx",
                   data=(0x22,))
    made.state = memory.cpu_state(shared, ip=made.labels["L_end"], sp=STACK)
    assert made.values("L_a")[1] == {"rax": expected}


def test_a_page_that_the_dump_lacks_is_unknown_and_not_zero(machine):
    made = crashed(machine, "L_a: mov rax, [rbx]; xor eax, eax")
    assert made.values("L_a") == ({"rbx": "=" + WORD}, {})
    assert made.insns()[0]["accesses"] == [
        {"access": "read", "address": WORD, "size": 8, "certainty": "proven"}]


@pytest.mark.parametrize("taken, expected", [(False, {"rdx": "~0x77"}), (True, {})])
def test_a_branch_that_contradicts_the_dump_withdraws_all_that_came_from_it(machine, taken,
                                                                            expected):
    made = crashed(machine, "mov rax, [rbx]; L_a: mov rdx, [rax]; test al, 0x10; jz 1f; nop\n"
                            "1: xor eax, eax; xor edx, edx", lambda cpu: cpu.taken(taken),
                   data=(DATA + 0x10, 0, 0x77))
    assert made.values("L_a")[1] == expected


def test_a_store_whose_address_is_found_late_replaces_the_link_before_it(machine):
    made = crashed(machine, "mov qword ptr [rbx], 1; mov rcx, [rbx + 8]; mov qword ptr [rcx], 2\n"
                            "L_a: mov rax, [rbx]; xor eax, eax; xor ecx, ecx", data=(2, DATA))
    assert made.values("L_a")[1] == {"rax": "~0x2"}


def test_a_store_and_a_load_are_linked_though_their_address_is_unknown(machine):
    made = crashed(machine, "mov dword ptr [rcx + 4], 6; L_a: mov eax, [rcx + 4]\n"
                            "xor eax, eax; xor ecx, ecx")
    assert made.values("L_a") == ({}, {"rax": "~0x6"})


@pytest.mark.parametrize("fails, expected", [(False, {"rcx": "~0x11"}), (True, {})])
def test_the_branch_after_a_compare_and_exchange_tells_what_it_stored(machine, fails, expected):
    made = crashed(machine, "L_a: mov rdx, rcx; lock cmpxchg [rbx], rcx; jnz 1f; nop\n"
                            "1: xor eax, eax; xor ecx, ecx; xor edx, edx",
                   lambda cpu: cpu.taken(fails), data=(0x11,))
    assert made.values("L_a")[0] == expected


@pytest.mark.parametrize("store, is_listed", [
    ("movups [rbx], xmm0", True), ("vmovups [rbx], zmm0", True), ("stmxcsr [rbx]", True),
    ("xsaveopt64 [rbx]", False), ("xsaves64 [rbx]", False), ("fxsave64 [rbx]", False),
    ("vmovups [rbx]{k1}, zmm0", False), ("vmovss [rbx]{k1}, xmm0", False),
    ("vmaskmovps [rbx], xmm1, xmm0", False)])
def test_a_store_that_may_skip_bytes_is_not_listed_but_still_hides_the_dump(machine, store,
                                                                            is_listed):
    made = crashed(machine, f"L_a: mov ecx, [rbx]; xor ecx, ecx; {store}", data=(0x11,))
    assert made.values("L_a")[1] == {}
    assert [access["address"] for access in made.insns()[2]["accesses"]] == [WORD] * is_listed


def test_a_load_is_put_together_from_several_stores_and_through_a_copy(machine):
    made = crashed(machine, "mov dword ptr [rbx], 0x04030201; mov byte ptr [rbx + 1], 0xff\n"
                            "mov rsi, rbx; lea rdi, [rbx + 77]; mov ecx, 4; rep movsb\n"
                            "L_a: mov eax, [rbx + 77]; xor eax, eax",
                   rsi=DATA + 4, rdi=DATA + 81)
    assert made.values("L_a")[1] == {"rax": "~0x403ff01"}


def test_a_pointer_that_would_have_faulted_is_not_taken_from_the_dump(machine):
    made = crashed(machine, "L_a: mov rax, [rbx]; mov ecx, [rax]; xor eax, eax; xor ecx, ecx",
                   data=(0,))
    assert made.values("L_a")[1] == {}


def test_registers_that_contradict_the_code_prove_nothing(machine):
    made = crashed(machine, "mov eax, 1; L_a: add rdx, 1", rax=2, rdx=8)
    assert made.values("L_a") == ({"rdx": "~0x7"}, {"rdx": "~0x8"})


@pytest.mark.parametrize("insn", ["rdtsc", "pdep rax, rcx, rcx", "vmcall", "movq rax, xmm0"])
def test_an_instruction_that_is_not_modelled_passes_nothing_on(machine, insn):
    made = crashed(machine, f"mov eax, 5; {insn}; L_a: mov rsi, rax; xor eax, eax; xor esi, esi")
    assert made.values("L_a") == ({}, {})


def test_nothing_crosses_a_gap(machine):
    made = crashed(machine, f"{AT_DATA}; mov qword ptr [rbx], 1; L_a: mov rcx, [rbx + 8]; jz 1f\n"
                            "nop; 1: jmp rdx; L_b: mov rax, [rbx]; xor eax, eax",
                   lambda cpu: cpu.taken(True).lost_until("L_b"), rcx=3)
    made.data(0, 3, at=DATA + 0x1000)
    assert made.values("L_a")[1] == {} and made.values("L_b")[1] == {}


def test_an_interrupt_keeps_the_registers_and_the_stack_pointer(machine):
    made = crashed(machine, "L_a: push rcx; L_b: nop",
                   lambda cpu: cpu.interrupted("L_b").to("L_b"), rcx=4, rsp=STACK - 8)
    assert made.values("L_a") == ({"rcx": "=0x4"}, {f"{STACK - 8:#x}": "~0x4"})
    frame = made.insns()[1]
    assert frame["text"] == "iretq" and frame["reads"]["rsp"]["value"] == f"{STACK - 16 - 40:#x}"


def test_an_interrupted_rep_goes_on_with_other_registers(machine):
    made = crashed(machine, f"movabs rdi, {DATA}; mov ecx, 100; L_a: rep stosb",
                   lambda cpu: cpu.interrupted("L_a").to("L_a"), rdi=DATA + 100)
    assert made.values("L_a") == ({"rax": "=0x0"}, {"rcx": "=0x0", "rdi": f"={DATA + 100:#x}"})


@pytest.mark.parametrize("store_time, expected", [(0, {"rax": "~0x5"}), (99_900, {})])
def test_another_cpus_store_is_read_only_if_the_clock_puts_it_first(machine, store_time, expected):
    made = machine(writer=f"jz 1f; nop; 1: {AT_DATA}; mov qword ptr [rbx], 5; sysretq",
                   reader="jz 1f; nop; 1: L_a: mov rax, [rbx]; xor eax, eax; L_end: mov al, [r15]")
    made.cpu("writer").at(store_time).taken(True).leave()
    made.fault(made.cpu("reader").at(100_000).taken(True), "L_end", rbx=DATA)
    assert made.values("L_a")[1] == expected


@pytest.fixture
def long_loop(machine):
    """Many windows of a counter in a register and one in memory."""
    made = machine(f="L_a: add rax, 3; inc qword ptr [rbx]; mov rcx, [rbx]\n" + "nop\n" * 45 +
                     "rdrand rsi; jnz f; L_end: mov al, [r15]")
    cpu = made.cpu("f")
    for _ in range(50):
        cpu.taken(*[True] * 1000).sync()
    made.fault(cpu.taken(False), "L_end", rax=3 * 50_001, rbx=DATA, rcx=70_001)
    return made


def test_values_are_carried_from_window_to_window_and_listed_in_either_order(long_loop, tmp_path):
    def listed(*options):
        with open(tmp_path / "listing", "w+") as out:
            tool.subprocess.run([tool.PTLOG, "insns", long_loop.dump(), "--values", *options],
                                stdout=out, check=True)
            out.seek(0)
            return [line.split()[-1] for line in out if " add " in line or " inc " in line]

    forwards = listed()
    assert forwards[::2] == [f"rax={3 * lap:#x}" for lap in range(1, 50_002)]
    assert forwards[1::2] == [f"[{WORD}]~{20_000 + lap:#x}" for lap in range(1, 50_002)]
    assert listed("--reverse") == forwards[::-1]
    assert listed("--last", "5000") == forwards[-200:]


@pytest.mark.parametrize("between, expected", [
    ("nop", {"rax": "~0x2a"}), ("mov [rbx], rsi", {})])
def test_the_newest_window_reads_what_an_older_one_has_stored(machine, between, expected):
    made = machine(f=f"mov qword ptr [rbx], 42; {between}; xor esi, esi\n1:" + "nop\n" * 99 +
                     "rdrand rcx; jc 1b; L_a: mov rax, [rbx]; xor eax, eax; L_end: mov al, [r15]")
    cpu = made.cpu("f")
    for _ in range(7):
        cpu.taken(*[True] * 1000)
    made.fault(cpu.taken(False), "L_end", rbx=DATA)
    line = made.insns("--last", "2")[0]
    assert {name: marked(value) for name, value in line["writes"].items()} == expected


def test_save_keeps_a_page_that_only_an_older_window_leads_the_newest_to(machine, tmp_path):
    far = DATA + 0x10000
    made = machine(f=f"movabs rdx, {far}; mov [rbx], rdx; xor edx, edx\n1:" + "nop\n" * 99 +
                     "rdrand rcx; jc 1b; mov rax, [rbx]; mov rax, [rax]; xor eax, eax\n"
                     "L_end: mov al, [r15]")
    made.data(42, at=far)
    cpu = made.cpu("f")
    for _ in range(7):
        cpu.taken(*[True] * 1000)
    made.fault(cpu.taken(False), "L_end", rbx=DATA)
    tool.run("save", made.dump(), "--values", "-o", tmp_path / "saved")
    for source in made.dump(), tmp_path / "saved":
        load = next(line for line in tool.lines("insns", source, "--values", "--last", "2")
                    if line["type"] == "insn")
        assert marked(load["writes"]["rax"]) == "~0x2a"


def test_the_time_of_the_trace_gives_the_upper_half_of_rdtsc(machine):
    made = machine(f="jz 1f; nop; 1: L_a: rdtsc; xor eax, eax; xor edx, edx; L_end: mov al, [r15]")
    cpu = made.cpu("f").at(1 << 20).taken(True)
    made.fault(cpu, "L_end")
    assert made.values("L_a")[1] == {"rdx": f"~{cpu.tsc >> 32:#x}"}


def test_calls_have_their_arguments_and_results(machine):
    made = machine(f="mov edi, 20; mov esi, 22; call sum; L_back: mov rdi, rax; call last",
                   sum="lea rax, [rdi + rsi]; ret", last="nop; L_end: mov al, [r15]")
    made.fault(made.cpu("f").to("L_back"), "L_end", rdi=42, rsi=22, rax=42)
    calls = {line["function"]: line for line in tool.lines("calls", made.dump(), "--values")
             if line["type"] == "call"}
    assert [(each["register"], each["value"]) for each in calls["sum"]["arguments"][:2]] == [
        ("rdi", "0x14"), ("rsi", "0x16")]
    assert calls["sum"]["returns"] == {"register": "rax", "value": "0x2a", "certainty": "proven"}
    assert calls["last"]["arguments"][0]["value"] == "0x2a" and "returns" not in calls["last"]
    assert "sum (rdi=0x14, rsi=0x16," in tool.run("calls", made.dump(), "--values").stdout
