# SPDX-License-Identifier: GPL-2.0
"""What only a dump tells, given in a file: code that is patched as it runs, and address ranges."""

import subprocess
from array import array

import numpy as np
import pytest

from harness import decoded, streams
from harness.streams import OVF, fup, pgd, pge, psb, tip, tnt, tsc

NOP, JUMP = "0f1f440000", "e902000000"
GAPS = {1: "[overflow]", 5: "[mismatch]", 7: "[journal]", 11: "[filtered]"}
MS = 10**6


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The key is patched into a jump to "on", and the twin into one that no packet shows."""
    return streams.Program(tmp_path_factory.mktemp("program"), """
        key:   .byte 0x0f, 0x1f, 0x44, 0, 0
        off:   jmp *%rax
        on:    jz join
        join:  jmp *%rax
        twin:  .byte 0x0f, 0x1f, 0x44, 0, 0
        extra: xchg %ax, %ax
        end:   jmp *%rax
        site:  nop
        next:  jmp twin
    """)


@pytest.fixture
def decode(program, addresses, tmp_path):
    def run(stream, *journal):
        program.stream.write_bytes(stream)
        (tmp_path / "journal").write_text("".join(
            " ".join(word if isinstance(word, str) else f"{word:x}" for word in line) + "\n"
            for line in journal))
        done = subprocess.run([addresses, "-p", program.stream, "-e", program.elf,
                               "-j", tmp_path / "journal"], capture_output=True, check=True)
        path = " ".join(GAPS.get(each) or program.name(each) for each in array("Q", done.stdout))
        return path, int(done.stderr.split()[-1])
    return run


def test_each_run_has_the_bytes_of_its_time(program, decode):
    again = tip(program["twin"])
    stream = (psb(program["twin"], tsc(MS)) + again + tsc(MS + 1) +
              psb(program["twin"], tsc(3 * MS)) + again + again)
    change = ("change", program["twin"], NOP, JUMP, 1, 2 * MS, 2 * MS + 10, 0)
    assert decode(stream, change) == ("twin extra end twin end twin end", 0)


def test_bytes_that_the_journal_lost_are_a_gap(program, decode):
    again = tip(program["twin"])
    stream = psb(program["twin"], tsc(MS)) + again + again + tsc(3 * MS) + again + again
    assert decode(stream, ("known", 2 * MS, 0)) == ("[journal] twin extra end", 0)
    assert decode(stream, ("known", 0, 2 * MS)) == ("twin extra end " * 3 + "[journal]", 0)


def test_a_change_that_the_journal_missed_is_a_gap_if_packets_show_it(program, decode):
    stream = (psb(program["key"], tsc(MS)) + tnt("T") + fup(program["join"]) + tip(program["end"]) +
              tip(program["key"]))
    assert decode(stream) == ("[mismatch] end", 0)


def test_within_a_live_patch_the_packets_choose(program, decode):
    key = program["key"]
    stages = [("change", key, "0f", "cc", 1, 2 * MS, 2 * MS + 10, 0),
              ("change", key + 1, NOP[2:], JUMP[2:], 1, 3 * MS, 3 * MS + 10, 0),
              ("change", key, "cc", "e9", 1, 4 * MS, 4 * MS + 10, 0)]
    old, trapped, new = tip(key), fup(key) + tip(program["end"]) + tip(key), tnt("T") + tip(key)
    stream = psb(key, tsc(MS)) + old + old + trapped + new + new + psb(key, tsc(5 * MS))
    assert decode(stream, *stages)[0] == "key off key off end key on join key on join"


def test_versions_that_packets_cannot_tell_apart_are_marked(program, decode):
    stream = (psb(program["twin"], tsc(MS)) + tip(program["twin"]) +
              psb(program["twin"], tsc(3 * MS)))
    change = ("change", program["twin"], NOP, JUMP, 1, 2 * MS, 2 * MS + 10, 0)
    assert decode(stream, change) == ("twin extra end", 1)


def test_only_an_unsure_block_may_differ_from_the_ground_truth(program, addresses, decode,
                                                               tmp_path):
    twin, extra, end, key, off = (program[name] for name in "twin extra end key off".split())
    stream = psb(twin, tsc(MS)) + tip(key) * 1000 + psb(key, tsc(3 * MS))
    decode(stream, ("change", twin, NOP, JUMP, 1, 2 * MS, 2 * MS + 10, 0))
    found = np.frombuffer(subprocess.check_output(
        [addresses, "-u", "-p", program.stream, "-e", program.elf, "-j", tmp_path / "journal"]),
        "u8")
    rest = [key, off] * 999
    assert decoded.match([found], [np.array([twin, extra, end, *rest], "u8")]) == 2001
    assert decoded.match(np.array_split(found, 7), [np.array([twin, end, *rest], "u8")]) == 2000
    for wrong in rest[:-2], rest + rest[:2], [*rest[:500], extra, *rest[500:]]:
        with pytest.raises(AssertionError):
            decoded.match([found], [np.array([twin, end, *wrong], "u8")])


def test_a_cpus_own_patches_are_dated_by_counting(program, decode):
    """No timing packet lies between them, and none of the versions shows in the packets."""
    site, twin = program["site"], program["twin"]
    changes = [("change", twin, old, new, 0, time, time + 10, site) for old, new, time in
               [(NOP, JUMP, 2 * MS), (JUMP, JUMP, 3 * MS), (JUMP, NOP, 4 * MS)]]
    stream = psb(twin, tsc(MS)) + tip(site) * 4 + psb(site, tsc(5 * MS))
    assert decode(stream, *changes) == (
        "twin extra end site next twin end site next twin end site next twin extra end", 0)


def test_skl014_a_direct_jump_leaves_a_range_without_an_ip(program, decode):
    stream, ends = psb(program["site"]) + pgd(), (program["site"], program["next"])
    assert decode(stream, ("filter", 0x5e, *ends))[0] == "site next [filtered]"
    assert decode(stream, ("filter", 0xbe, *ends))[0] == "site next twin extra end"


def test_apl12_a_fup_outside_the_ranges_follows_an_overflow(program, decode):
    ends = program["twin"], program["end"]
    stream = psb(ends[0]) + OVF + fup(program["key"]) + pge(ends[0]) + tip(ends[0])
    assert decode(stream, ("filter", 0x5c, *ends))[0] == "[overflow] twin extra end"
