# SPDX-License-Identifier: GPL-2.0
"""What the solver concludes from instructions, against what this machine's CPU does with them.

semantics.c runs the cases. Nothing that the solver claims may differ from the CPU, in any case.
"""

import itertools
import os
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import streams

SEED = int(os.environ.get("PTLOG_SEED", 1))
SIZES = (8, 4, 2, 1)
# The registers in the order of their numbers, each by its size.
NAMES = [dict(zip(SIZES, names.split())) for names in (
    "rax eax ax al", "rcx ecx cx cl", "rdx edx dx dl", "rbx ebx bx bl", "rsp esp sp spl",
    "rbp ebp bp bpl", "rsi esi si sil", "rdi edi di dil",
    *(f"r{number} r{number}d r{number}w r{number}b" for number in range(8, 15)))]
A, C, D, B, _, _, SI, DI, R8, R9 = NAMES[:10]
PARTS = {name: (number, (1 << 8 * size) - 1)
         for number, names in enumerate(NAMES) for size, name in names.items()}
PARTS |= {name: (number, 0xff00) for number, name in enumerate(("ah", "ch", "dh", "bh"))}
PARTS |= {"memory": (16, (1 << 64) - 1), "": (0, 0)}
WIDTHS = dict(zip(SIZES, ("qword", "dword", "word", "byte")))
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
CPU_FEATURES = set(re.findall(r"\w+", Path("/proc/cpuinfo").read_text()))


@dataclass(frozen=True)
class Case:
    """Instructions, with ";" between them. With `forwards`, the state after them has to follow
    from that before; without `data`, only the registers. `back` names a register, or "memory",
    that has to follow the other way. A `blind` case stores where the solver need not see: what
    that assumes of memory can then be wrong, but not what it proves."""

    code: str
    forwards: bool = True
    back: str = ""
    data: bool = True
    blind: bool = False


def unmodelled(*codes):
    return [Case(code, forwards=False) for code in codes]


def blind(*codes):
    return [Case(code, forwards=False, blind=True) for code in codes]


def memory(size, address="rbx+8"):
    return f"{WIDTHS[size]} ptr [{address}]"


def immediates(size):
    return [0, 1, -1, 5, 0x7f, -0x80, *([0x1234, -0x8000] if size > 1 else []),
            *([0x7fffffff, -0x80000000] if size > 2 else [])]


def moves():
    for size in SIZES:
        a, d, m = A[size], D[size], memory(size)
        yield Case(f"mov {a}, {d}; mov edx, 0", back=d)
        yield Case(f"mov {a}, {a}", back=a)
        yield Case(f"mov {R8[size]}, {SI[size]}; mov esi, 0", back=SI[size])
        yield Case(f"mov {m}, {a}; mov eax, 0", back=a)
        yield Case(f"mov {a}, {m}; mov {m}, 0", back="memory")
        yield from (Case(f"mov {to}, {value}") for to in (a, m) for value in immediates(size))
        yield from (Case(f"xchg {to}, {a}", back=a) for to in (a, d, m))
        for other in SIZES:
            yield Case(f"mov {m}, {a}; mov {D[other]}, {memory(other, 'rbx+9')}", other < size,
                       data=False)
            yield Case(f"mov {m}, {a}; mov {memory(other, 'rsi+8')}, {D[other]}; "
                       f"mov {C[size]}, {m}", other >= size)
            for verb in ("movzx", "movsx") if other < min(size, 4) else ():
                yield Case(f"{verb} {a}, {D[other]}; mov edx, 0", back=D[other])
                yield Case(f"{verb} {a}, {A[other]}", back=A[other])
                yield Case(f"{verb} {a}, {memory(other)}")
    yield from (Case(f"{code}; mov edx, 0", back=source) for code, source in (
        ("mov ah, dl", "dl"), ("mov al, dh", "dh"), ("mov ah, dh", "dh"), ("movzx eax, dh", "dh"),
        ("movsx eax, dh", "dh"), ("mov byte ptr [rbx], dh", "dh"), ("movsxd rax, edx", "edx")))
    yield from map(Case, ("mov ah, al", "mov al, ah", "mov ah, 0x80", "mov ah, [rbx]",
                          "movabs rax, 0x8877665544332211", "movsxd rax, dword ptr [rbx]",
                          "movabs rax, [0x10000020]", "movabs [0x10000028], rax",
                          "mov rbx, [rbx]", "mov [rbx], rbx", "xchg [rbx], rbx",
                          "movnti [rbx], rax"))
    yield Case("xchg ah, al", back="rax")
    yield from (Case(code, back=source) for code, source in (
        ("cbw", "al"), ("cwde", "ax"), ("cdqe", "eax"), ("cwd", "rax"), ("cdq", "rax"),
        ("cqo", "rax"), ("bswap rax", "rax"), ("bswap eax", "eax")))


def addresses():
    for address in ("rbx", "rbx-8", "rbx+rcx*8-16", "rsp+8", "rbp", "r12", "r13+r9*8",
                    "ebx+ecx*8"):
        yield from map(Case, (f"mov rax, [{address}]", f"mov [{address}], rax"))
    for address in ("rbx+rcx", "rbx+rcx*2+3", "rbx+rcx*4"):
        yield Case(f"mov [{address}], al; mov dl, [{address}]", data=False)
    for size, address in itertools.product((8, 4, 2), (
            "rdx", "rdx+0x7fffffff", "rdx-0x80000000", "rdx+rcx", "rdx+rcx*8-5", "rdx*4+7",
            "rdx+rdx", "rdx+rdx*2", "rax+rax*4", "rax+rdx", "edx+ecx*2-1", "edx-1", "rip+0x100",
            "0x1234")):
        yield Case(f"lea {A[size]}, [{address}]")
    yield Case("lea rax, [rax+rdx*8+5]", back="rax")
    yield Case("lea eax, [rax-1]", back="eax")
    yield Case("lea rax, [rdx+rcx]; mov edx, 0", back="rdx")
    yield Case("lea rax, [rax+0x7fffffff]; lea rax, [rax+0x7fffffff]; add rax, 9", back="rax")


def arithmetic():
    for size, verb in itertools.product(SIZES, ("add", "sub", "xor", "and", "or", "cmp", "test")):
        a, d, m = A[size], D[size], memory(size)
        keeps = verb not in ("and", "or")
        for source in (d, m, *immediates(size)):
            yield Case(f"{verb} {a}, {source}", back=a * keeps)
        for source in (d, 5, -1):
            yield Case(f"{verb} {m}, {source}", back="memory" * keeps)
        yield Case(f"{verb} {a}, {a}")
        yield Case(f"mov {d}, {a}; {verb} {a}, {d}")
        if size == 1:
            yield from (Case(f"{verb} ah, {source}", back="ah" * keeps)
                        for source in ("al", "dh", 0x81))
            yield from (Case(f"{verb} al, ah", back="al" * keeps), Case(f"{verb} ah, ah"))
        if verb not in ("cmp", "test"):
            yield Case(f"lock {verb} {m}, {d}", back="memory" * keeps)
    for size in SIZES:
        a, d, m = A[size], D[size], memory(size)
        for verb in ("inc", "dec", "neg", "not"):
            yield from (Case(f"{verb} {a}", back=a), Case(f"{verb} {m}", back="memory"))
        yield from (Case(f"xadd {d}, {a}", back=a), Case(f"lock xadd {m}, {a}", back=a))
        yield Case(f"xadd {a}, {a}")
        yield Case(f"lock cmpxchg {m}, {d}")
        yield from unmodelled(f"cmpxchg {C[size]}, {d}", f"cmpxchg {a}, {d}", f"cmpxchg {m}, {a}")
        for verb, source in itertools.product(("adc", "sbb"), (d, a, m, 0, -1)):
            yield Case(f"cmp rsi, rdi; {verb} {a}, {source}")
            yield from unmodelled(f"{verb} {a}, {source}", f"stc; {verb} {a}, {source}",
                                  f"add rsi, rdi; {verb} {a}, {source}; {verb} {C[size]}, 0")
    yield from (Case(f"{verb} ah", back="rax") for verb in ("inc", "dec", "neg", "not"))


def products():
    for size in SIZES:
        for verb, source in itertools.product(("mul", "imul", "div", "idiv"),
                                              (C[size], A[size], D[size], memory(size))):
            if "div" not in verb or source != D[size]:
                yield Case(f"{verb} {source}", forwards=verb == "mul" and size >= 4)
    for size in (8, 4):
        yield Case(f"xor edx, edx; div {C[size]}")
        yield Case(f"{'cqo' if size == 8 else 'cdq'}; idiv {C[size]}")
    for size in (8, 4, 2):
        a, d = A[size], D[size]
        yield from (Case(f"imul {a}, {source}") for source in (d, a, memory(size)))
        yield from (Case(f"imul {a}, {source}, {factor}") for source in (a, d, memory(size))
                    for factor in (0, 1, -1, 24, 0x1235))
        yield Case(f"imul {a}, {a}, 0x1235", back=a)


def shifts():
    for size, verb in itertools.product(SIZES, ("shl", "shr", "sar", "rol", "ror", "rcl", "rcr")):
        a, modelled = A[size], not verb.startswith("rc")
        for count in (0, 1, 3, 7, 8, 9, 16, 17, 31, 32, 33, 63, 64, "cl"):
            yield Case(f"{verb} {a}, {count}", modelled, a * verb.startswith("ro"))
        yield from (Case(f"{verb} {to}, {count}", modelled) for count in (3, "cl")
                    for to in (memory(size), C[size], *["ah"] * (size == 1)))
    for size, verb, count in itertools.product((8, 4, 2), ("shld", "shrd"), (0, 1, 12, "cl")):
        yield from unmodelled(f"{verb} {A[size]}, {D[size]}, {count}",
                              f"{verb} {memory(size)}, {D[size]}, {count}")


def bits():
    for size in (8, 4, 2):
        a, d = A[size], D[size]
        for verb in ("bt", "bts", "btr", "btc"):
            yield from (Case(f"{verb} {a}, {bit}; setc cl") for bit in (d, a, 0, 15, 31, 63, 200))
            yield from (Case(f"{verb} {memory(size)}, {bit}; setc cl") for bit in (0, 15, 63))
            # The bit's number selects the word too, and is signed.
            yield Case(f"movsx {d}, dl; {verb} {memory(size)}, {d}; setc cl", size == 8,
                       blind=True)
        for verb in ("bsf", "bsr", "tzcnt", "lzcnt", "popcnt"):
            yield Case(f"or {d}, 0x100; {verb} {a}, {d}",
                       verb == "popcnt" or size > 2 and verb != "lzcnt")
            yield from unmodelled(*(f"{verb} {a}, {source}" for source in (d, a, memory(size))))


def stack():
    yield from (Case(code, back="rsp") for code in (
        "push rax", "push -5", "push 0x12345678", "push rsp", "push qword ptr [rbx]",
        "push qword ptr [rsp+8]", "pop rax", "pop qword ptr [rbx]", "pop qword ptr [rsp+8]",
        "call .+5", "call .+7; jmp .+3; ret", "call .+7; jmp .+5; ret 8",
        "lea rax, [rip+2]; call rax", "lea rax, [rip+2]; push rax; ret",
        "lea rax, [rip+5]; mov [rbx], rax; call [rbx]"))
    yield from (Case("push rax; mov eax, 0", back="rax"), Case("push rax; pop rdx; mov eax, 0",
                                                               back="rax"))
    yield from map(Case, ("pop rsp", "leave", "lea rax, [rip+2]; jmp rax", "jmp .+3; nop"))
    yield from unmodelled("pushfq; pop rax", "cmp rax, rdx; pushfq; cmp rsi, rdi; popfq; sete cl",
                          "pop ax", "loop .+3; nop", "loope .+3; nop", "jrcxz .+3; nop",
                          "jecxz .+3; nop")
    yield from blind("push ax", "enter 16, 0")


def strings():
    for letter, rep in itertools.product("qdwb", ("", "rep ")):
        for verb in ("movs", "stos"):
            code = f"{rep}{verb}{letter}"
            yield Case(code, back="" if rep else "rdi", data=not rep)
            yield from blind(f"std; {code}; cld", f"std; mov eax, 1; {code}; {code}; cld",
                             f"std; cld; {code}", f"addr32 {code}")
        yield from unmodelled(f"{rep}lods{letter}")
    for letter, rep, verb in itertools.product("qdwb", ("", "repe ", "repne "), ("scas", "cmps")):
        yield from unmodelled(f"cmp rax, rdx; {rep}{verb}{letter}; sete dl")


def others():
    yield from (Case(code, back="rax") for code in (
        "nop", "xchg ax, ax", "nop dword ptr [rax+rax]", "endbr64", "pause", "lfence", "mfence",
        "sfence", "prefetcht0 [rbx]", "clflush [rbx]", "cld", "clc", "stc", "cmc"))
    yield from unmodelled(
        "rdtsc", "cpuid", "lahf", "mov eax, ds", "mov ax, cs", "movzx eax, al; and al, 7; xlatb",
        "cmpxchg8b [rbx]; sete sil", "and rsi, -16; lock cmpxchg16b [rsi]; sete dil",
        "and rsi, -16; mov rax, [rsi]; mov rdx, [rsi+8]; cmpxchg16b [rsi]; sete dil",
        "movq xmm0, rdx; movq rax, xmm0", "movups xmm0, [rsi]; movups [rbx], xmm0",
        "movq xmm0, rdx; movd [rbx], xmm0", "pmovmskb eax, xmm0", "cvttsd2si rax, xmm0",
        "stmxcsr [rbx]", "fnstcw [rbx]", "fnstsw ax")
    for feature, codes in {
            "bmi1": ("andn rax, rdx, rcx", "blsr rax, rdx", "blsi eax, edx", "bextr rax, rdx, rcx"),
            "bmi2": ("shlx rax, rdx, rcx", "sarx eax, edx, ecx", "rorx rax, rdx, 5",
                     "mulx rax, rsi, rcx", "bzhi rax, rdx, rcx", "pdep rax, rdx, rcx"),
            "adx": ("adcx rax, rdx", "adox rax, rdx"),
            "movbe": ("movbe rax, [rbx]", "movbe [rbx], ax"),
            "sse4_2": ("crc32 eax, dl", "crc32 rax, qword ptr [rbx]"),
            "rdtscp": ("rdtscp",), "rdrand": ("rdrand rax", "rdrand ax"),
            "fsgsbase": ("rdfsbase rax",)}.items():
        yield from unmodelled(*codes) if feature in CPU_FEATURES else ()


def flag_setters():
    """Each with the conditions that have to be recovered after it."""
    result = {"e", "ne", "s", "ns"}
    carry, every = result | {"b", "ae"}, set(CONDITIONS) - {"p", "np", "o", "no"}
    for size in SIZES:
        a, d, m = A[size], D[size], memory(size)
        for verb in ("cmp", "sub", "test", "and", "or", "xor", "add"):
            for operands in (f"{a}, {d}", f"{a}, {a}", f"{a}, 0", f"{a}, 5", f"{a}, -1",
                             f"{a}, -128", f"{m}, {a}"):
                yield f"{verb} {operands}", carry if verb == "add" else every
        yield from ((f"{verb} {a}", result) for verb in ("inc", "dec", "neg"))
        yield from ((f"{verb} {a}, {count}", set()) for verb in ("shl", "shr", "sar", "rol")
                    for count in (1, 7))
        yield from ((f"xadd {m}, {a}", result), (f"cmpxchg {m}, {d}", {"e", "ne"}))
        # These keep some flags, or all, or may.
        for code in (f"inc {a}", f"dec {a}", f"shl {a}, cl", f"shr {a}, 0", f"sar {a}, 32",
                     f"ror {a}, 1", f"adc {a}, {d}", f"sbb {a}, {d}", f"sbb {a}, {a}", f"mul {d}"):
            yield f"cmp rsi, rdi; {code}", set()
    yield from ((f"{verb} ah, {source}", every) for verb in ("cmp", "test") for source in ("dl", 1))
    yield from ((f"cmp rax, rdx; {code}", every)
                for code in ("mov eax, 1", "not rdx", "lea rax, [rax+1]", "xchg rax, rdx"))
    yield from ((f"cmp rsi, rdi; {code}", set()) for code in (
        "bt rax, rdx", "btr eax, 3", "bsf rax, rdx", "bsr eax, edx", "tzcnt rax, rdx",
        "lzcnt eax, edx", "popcnt rax, rdx", "imul rax, rdx", "imul eax, edx, 3", "stc", "clc",
        "cmc", "sahf", "shld rax, rdx, cl", "rcr rax, 1", "movq xmm0, rax; ucomisd xmm0, xmm1"))


def conditions():
    for (setter, modelled), condition in itertools.product(flag_setters(), CONDITIONS):
        yield Case(f"{setter}; set{condition} r8b", condition in modelled)
        yield Case(f"{setter}; j{condition} .+3; nop", forwards=False)
    for size, condition in itertools.product((8, 4, 2), CONDITIONS):
        yield from (Case(f"cmp {A[size]}, {D[size]}; cmov{condition} {to}, {source}",
                         condition not in ("p", "np", "o", "no"))
                    for to, source in ((A[size], D[size]), (R8[size], R9[size]),
                                       (A[size], A[size]), (A[size], memory(size))))
    yield from map(Case, ("cmp rax, rdx; setb ah", "cmp rax, rdx; sete byte ptr [rbx]"))
    # Only the outcome of the branch tells what the register held. The other way divides by 0.
    for size in SIZES:
        for compare in (f"cmp {A[size]}, 5", f"test {A[size]}, {A[size]}", f"dec {A[size]}",
                        f"cmp {A[size]}, {SI[size]}"):
            yield Case(f"mov ecx, 0; {compare}; je .+4; div ecx; mov eax, 0", back=A[size])


def mixtures():
    """Random runs of the other cases, in which one instruction's results feed another."""
    chance = random.Random(SEED)
    groups = [[case.code for case in group()
               if not any(needs(case.code)) and "div" not in case.code]
              for group in (moves, addresses, arithmetic, arithmetic, products, shifts, bits,
                            conditions, conditions)]
    for _ in range(2000):
        yield from unmodelled("; ".join(chance.choice(chance.choice(groups))
                                        for _ in range(chance.randint(2, 6))))


GROUPS = (moves, addresses, arithmetic, products, shifts, bits, stack, strings, others, conditions,
          mixtures)
IMPLIED_POINTERS = {r"\b(push|pop\b|call|ret|enter)|\[0x1000": "rsp", "leave|enter": "rbp",
                    r"\b(movs|stos|lods|scas|cmps)[qdwb]\b": "rsi rdi", "xlat": "rbx"}


def needs(code):
    """The registers that have to be pointers and those that have to be small, a bit for each."""
    pointers = [name for pattern, names in IMPLIED_POINTERS.items() if re.search(pattern, code)
                for name in names.split()]
    counts = ["rcx"] if re.search(r"\brep", code) else []
    for insn in code.split("; "):
        found = re.search(r"\[([er]\w+)(?:\+([er]\w+))?", insn)
        if found and not insn.startswith(("lea ", "nop")):
            pointers.append(found[1])
            counts += filter(None, [found[2]])
    return [sum({1 << PARTS[name][0] for name in names}) for names in (pointers, counts)]


def grain(code):
    """The size of its narrowest access to memory."""
    return min((size for size, width in WIDTHS.items()
                if re.search(rf"\b({width} ptr|(movs|stos){width[0]})\b", code)), default=8)


def describe(case, code):
    """As semantics.c reads it."""
    numbers = (*needs(case.code), grain(case.code), case.blind, case.forwards * (1 + case.data),
               *PARTS[case.back])
    return " ".join([*(f"{number:x}" for number in numbers),
                     *(code[insn] for insn in case.code.split("; "))])


def assemble(insns, directory):
    """The bytes of each instruction, in hexadecimal."""
    source = "".join(f".byte 2f - 1f\n1: {insn}\n2:\n" for insn in insns)
    subprocess.run(["as", "-o", directory / "code.o"], text=True, check=True,
                   input=f".intel_syntax noprefix\n{source}")
    subprocess.run(["objcopy", "-Obinary", "-j.text", "code.o", "code"], cwd=directory, check=True)
    with (directory / "code").open("rb") as code:
        return {insn: code.read(code.read(1)[0]).hex() for insn in insns}


@pytest.fixture(scope="module")
def semantics(tmp_path_factory):
    return streams.link(tmp_path_factory.mktemp("semantics") / "semantics",
                        [Path(__file__).with_name("semantics.c")])


def failures(semantics, cases, rounds, directory):
    code = assemble(sorted({insn for case in cases for insn in case.code.split("; ")}), directory)
    lines = [describe(case, code) for case in cases]
    done = subprocess.run([semantics, str(SEED), str(rounds)], input="\n".join(lines), text=True,
                          capture_output=True)
    verdicts = done.stdout.splitlines()
    assert done.returncode == 0, (cases[len(verdicts):][:1], done.returncode, done.stderr)
    return [f"{case.code}: {verdict}" for case, verdict in zip(cases, verdicts, strict=True)
            if verdict != "ok"]


@pytest.mark.parametrize("effort", [1, pytest.param(10, marks=pytest.mark.full)])
@pytest.mark.parametrize("group", GROUPS)
def test_the_solver_agrees_with_the_cpu(semantics, group, effort, tmp_path):
    cases = list(group())
    # The large groups have many cases of each instruction.
    found = failures(semantics, cases, effort * (8 if len(cases) > 1500 else 40), tmp_path)
    (tmp_path / "failures").write_text("".join(f"{line}\n" for line in found))
    assert not found, f"{len(found)} of {len(cases)}:\n" + "\n".join(found[:20])


def test_a_value_that_is_not_recovered_is_noticed(semantics, tmp_path):
    found = failures(semantics, [Case("rdtsc"), Case("mov eax, 1", back="rax")], 1, tmp_path)
    assert [line.split(": ")[1] for line in found] == ["not recovered, given the state before",
                                                       "not recovered, given the state after"]
