# SPDX-License-Identifier: GPL-2.0
"""The rules by which the judge counts, on truths that are made up."""

import json
import struct
import subprocess
from dataclasses import dataclass, field

import pytest

from harness import values
from harness.values import Share

RSP = 4
PAGE_FAULT, TIMER = 14, 236
# Register N holds 0x1100 + N throughout, but for the stack pointer at a switch.
RAX, RBX, RSI = 0x1100, 0x1103, 0x1106
COPY, STORE, PUSH, IRET, SWITCH = "4889d8", "488903", "ff33", "48cf", "488ba600100000"


@dataclass
class Insn:
    code: str
    claims: dict = field(default_factory=dict)
    # (address, value, size, is_store)
    accesses: tuple = ()
    vector: int = 0
    from_user: bool = False
    stacks: tuple = (0, 0)


def claim(value, certainty="proven", **more):
    return {"value": hex(value), "certainty": certainty, **more}


def judge(directory, insns, skew=0):
    truth, listing = b"", ""
    for number, insn in enumerate(insns):
        address, code = 0x1000 + 16 * number, bytes.fromhex(insn.code)
        before = [insn.stacks[0] if each == RSP else 0x1100 + each for each in range(16)]
        truth += struct.pack("<QHH5B15s17Q", address, 0xffff, 1 << RSP, len(insn.accesses),
                             bool(insn.vector), insn.vector, insn.from_user, len(code), code,
                             *before, insn.stacks[1])
        truth += b"".join(struct.pack("<QQII", *access) for access in insn.accesses)
        listing += json.dumps({"type": "insn", "at": {"address": hex(address + skew)},
                               **insn.claims}, separators=(",", ":")) + "\n"
    (directory / "truth").write_bytes(truth)
    subprocess.run(["zstd", "-qf", directory / "truth"], check=True)
    return values.judge_listing(directory / "truth.zst", input=listing)


@pytest.mark.parametrize("code, reads", [
    (COPY, 1), (STORE, 2), ("4801c0", 1), ("31c0", 0), ("19c0", 0), ("0f1f0418", 0), ("50", 1),
    ("58", 0), ("480f44c3", 1), ("f3a4", 3), ("48f7f3", 3), ("f0480fb10b", 3), ("d3e0", 2)])
def test_each_register_that_an_instruction_reads_counts_once(tmp_path, code, reads):
    accesses = ((RBX, RAX, 8, True),) if code == STORE else ()
    verdict = judge(tmp_path, [Insn("90"), Insn(code, accesses=accesses)])
    assert values.share([verdict], "reads") == Share(0, reads)


def test_a_read_is_recovered_only_if_all_its_bits_are_right(tmp_path):
    verdict = judge(tmp_path, [Insn(code, {"reads": reads}) for code, reads in (
        (COPY, {"rbx": claim(RBX)}), (COPY, {"ebx": claim(RBX)}), ("89d8", {"ebx": claim(RBX)}),
        ("88f8", {"bh": claim(0x11)}), (COPY, {"rbx": claim(RAX, "assumed")}))])
    assert values.share([verdict], "reads") == Share(3, 5)
    assert values.claims([verdict], "proven") == Share(4, 4)
    assert values.claims([verdict], "assumed") == Share(0, 1)


def test_stores_count_unless_they_go_through_the_stack_pointer(tmp_path):
    def address(to, access="write"):
        return {"accesses": [{"access": access, "address": hex(to), "size": 8,
                              "certainty": "proven"}]}

    stored = ((RBX, RAX, 8, True),)
    verdict = judge(tmp_path, [
        Insn(STORE, address(RBX), stored), Insn(STORE, address(RSI), stored),
        Insn(STORE, address(RBX, "read"), stored), Insn(STORE, {}, stored),
        Insn(STORE, {"writes": {hex(RBX): claim(RSI, size=8)}}, stored),
        Insn(PUSH, {}, ((RBX, 0, 8, False), (8, 0, 8, True)))])
    assert values.share([verdict], "stores") == Share(1, 5)
    assert values.claims([verdict], "proven") == Share(1, 4)


def test_the_entry_has_its_interrupts_but_no_other_task(tmp_path):
    earlier = [Insn(COPY)] * 3
    begins = [Insn(COPY, from_user=True), Insn(COPY, vector=TIMER), Insn(IRET), Insn(COPY),
              Insn(SWITCH, accesses=((RSI + 0x1000, 2, 8, False),), stacks=(1, 2))]
    other_task = [Insn(COPY, from_user=True),
                  Insn(SWITCH, accesses=((RSI + 0x1000, 1, 8, False),), stacks=(2, 1))]
    oops = [Insn(COPY, vector=PAGE_FAULT), Insn(COPY, vector=PAGE_FAULT), Insn(IRET), Insn(COPY)]
    verdict = judge(tmp_path, [*earlier, *begins, *other_task, Insn(COPY), *oops])
    assert verdict.counts["faulted"] and verdict.counts["entry"] == len(begins) + 1


def test_a_rep_in_which_the_truth_begins_is_not_judged(tmp_path):
    rep = Insn("f3a4", {"reads": {"rcx": claim(5)}})
    assert values.claims([judge(tmp_path, [rep, Insn(COPY), rep])], "proven") == Share(0, 1)


def test_a_listing_of_other_instructions_is_refused(tmp_path):
    with pytest.raises(AssertionError, match="ptlog lists 0x1001"):
        judge(tmp_path, [Insn(COPY)], skew=1)


def test_a_truth_with_stale_registers_is_refused(tmp_path):
    with pytest.raises(AssertionError, match="contradicts itself"):
        judge(tmp_path, [Insn(STORE, accesses=((RSI, RAX, 8, True),))])
