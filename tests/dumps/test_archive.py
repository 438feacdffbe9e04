# SPDX-License-Identifier: GPL-2.0
"""The journal's batches, folds, losses and names, in memory that is built on the host."""

import struct
import sys

import pytest
from dumps.built import vmlinux
from harness import formats, memory, tool
from harness.memory import MODULE_TEXT, NOP5, PAGE, START_TSC

SITES, GONE, LOSS = 32, 33, 34
LIVE, FOLDED = 1, 4
MS = START_TSC
PEAK = ("import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")


def sites(addresses, old, new, sequence, begin, end, flags=0, trapped=0, last=None):
    """One run. Bytes that are a number stand for a call of that address."""
    steps = [after - before for before, after in zip(addresses, addresses[1:])]
    words = struct.pack(f"<{4 + len(steps)}H", 0, 0, 0, 5, *steps)
    old, new = (each if isinstance(each, bytes) else b"\xe8" + struct.pack("<I", (each - 5) % 2**32)
                for each in (old, new))
    return memory.entry(SITES, begin, struct.pack(
        "<3Q3I2H", addresses[0], trapped, end, sequence, last or sequence, flags, len(words) // 2,
        5) + words + old + new)


def loss(address, until, size=PAGE, forward=0):
    return memory.entry(LOSS, until, struct.pack("<3Q", address, size, forward))


def traced(kernel, **calls):
    """at3="alpha beta" are calls at 3 ms."""
    kernel.version = 2
    kernel.add_cpu(b"".join(kernel.trace(names.split(), int(time[2:]) * MS, per_psb=1)
                            for time, names in calls.items()))


@pytest.fixture(params=["dump", "saved"])
def open_back(request, tmp_path):
    def words(kernel):
        dump = formats.elf(tmp_path / "dump", kernel.build())
        if request.param == "dump":
            return [dump]
        tool.run("save", dump, "-o", tmp_path / "saved")
        return [tmp_path / "saved"]
    return words


@pytest.fixture
def open_forward(tmp_path):
    def words(kernel):
        later = memory.Kernel(kernel.build(), base=0x300000, kept=True)
        later.previous, later.sealed, later.text = kernel.directory, False, b"\xcc" * PAGE
        later.add_cpu(later.trace(["delta"]))
        return [formats.elf(tmp_path / "dump", later.build()), "--previous-boot",
                "-e", vmlinux(tmp_path / "vmlinux", kernel)]
    return words


def returned_from(words):
    return [line["from"]["function"] for line in tool.lines("branches", *words)
            if line["type"] == "return"]


def test_a_batch_gives_each_site_the_call_of_its_time(open_back):
    kernel = memory.Kernel()
    both, delta = [kernel.addresses["alpha"], kernel.addresses["beta"]], kernel.addresses["delta"]
    kernel.journal = [sites(both, NOP5, delta, 0, 2 * MS, 2 * MS + 20, LIVE, 2 * MS + 10),
                      sites(both, delta, NOP5, 1, 4 * MS, 4 * MS + 20, LIVE, 4 * MS + 10)]
    traced(kernel, at1="alpha beta", at3="alpha+ beta+", at5="alpha beta")
    words = open_back(kernel)
    assert tool.called(*words) == "alpha beta alpha delta beta delta alpha beta".split()
    assert tool.gaps(*words) == [set()]


def test_a_batch_that_a_crash_cut_short_is_undone(open_back):
    kernel = memory.Kernel()
    kernel.text = kernel.text[:0x40] + b"\xcc" + kernel.text[0x41:]
    kernel.journal = [sites([kernel.addresses["alpha"], kernel.addresses["beta"]], NOP5,
                            kernel.addresses["delta"], 0, 2 * MS, 0, LIVE)]
    traced(kernel, at1="alpha beta gamma")
    assert returned_from(open_back(kernel)) == ["alpha", "beta", "gamma"]


def folded(kernel):
    """alpha called delta until 2 ms, and has been a NOP again since 4 ms."""
    kernel.archive = [sites([kernel.addresses["alpha"]], kernel.addresses["delta"], NOP5, 0,
                            2 * MS, 4 * MS, FOLDED, last=9)]
    traced(kernel, at1="alpha+ gamma", at3="beta alpha beta", at5="alpha gamma")
    return kernel


def test_within_a_fold_only_its_own_sites_are_unknown(open_back, open_forward):
    for way, kept in (open_back, False), (open_forward, True):
        words = way(folded(memory.Kernel(kept=kept)))
        assert returned_from(words) == "delta alpha gamma beta beta alpha gamma".split()
        assert tool.gaps(*words) == [{"journal"}]


def test_a_fold_that_the_clock_cannot_rule_out_makes_a_block_unsure(open_back):
    """Without MTC, nothing tells when the end of a trace was."""
    kernel = memory.Kernel()
    kernel.archive = [sites([kernel.addresses["alpha"]], NOP5, NOP5, 0, 2 * MS, 4 * MS, FOLDED,
                            last=9)]
    traced(kernel, at1="beta alpha")
    words = open_back(kernel)
    assert returned_from(words) == ["beta", "alpha"]
    assert tool.document("stats", *words)["streams"][0]["unsure"] == 1


def test_switches_of_ftrace_between_two_traces_take_little_memory(tmp_path):
    """As a crash kernel has. The first switch comes before the old trace."""
    kernel, second = memory.Kernel(), 1000 * MS
    delta = kernel.addresses["delta"]
    for switch in range(14):
        for batch in range(200):
            addresses = [MODULE_TEXT + 16 * (256 * batch + site) for site in range(256)]
            begin = (switch + 2 * bool(switch)) * second + 100 * batch + 1
            kernel.archive.append(sites(
                addresses if batch else [kernel.addresses["alpha"]],
                *[(NOP5, delta), (delta, NOP5)][switch % 2], len(kernel.archive), begin,
                begin + 20, LIVE, begin + 10))
    traced(kernel, at1000="alpha+ beta")
    kernel.freeze(memory.OOPS, memory.SURVIVED, tsc=1001 * MS)
    kernel.keep_copy(memory.HELD)
    traced(kernel, at20000="alpha beta")
    kernel.freeze(memory.PANIC, tsc=20001 * MS)
    dump = formats.elf(tmp_path / "dump", kernel.build())
    assert tool.called(dump, "--failure=1") == ["alpha", "delta", "beta"]
    assert tool.called(dump, "--failure=2") == ["alpha", "beta"]
    used = tool.run("save", dump, "-o", tmp_path / "saved", under=[sys.executable, "-c", PEAK])
    assert int(used.stdout.split()[-1]) < 64 << 10


def with_module():
    kernel = memory.Kernel()
    kernel.add_module("one", ["work"])
    traced(kernel, at1="alpha work beta", at3="alpha work beta")
    return kernel


@pytest.mark.parametrize("below", [0, 2**29], ids=["page", "all_modules"])
def test_a_loss_costs_only_the_trace_in_its_own_pages(open_back, below):
    kernel = with_module()
    kernel.losses = [loss(MODULE_TEXT - below, 2 * MS, below + PAGE)]
    words = open_back(kernel)
    assert returned_from(words) == "alpha beta alpha work beta".split()
    assert tool.gaps(*words) == [{"journal"}]


def test_what_a_change_wrote_before_a_loss_is_not_believed_after_it(open_back):
    kernel = with_module()
    kernel.archive = [sites([MODULE_TEXT], NOP5, kernel.addresses["delta"], 0, 10, 20)]
    kernel.losses = [loss(MODULE_TEXT, 2 * MS)]
    assert returned_from(open_back(kernel))[-3:] == ["alpha", "work", "beta"]


def test_going_forward_a_page_stays_lost_if_a_change_in_force_is(open_forward):
    kernel = memory.Kernel(kept=True)
    kernel.losses = [loss(memory.TEXT, 0, forward=2 * MS)]
    traced(kernel, at1="alpha beta", at3="gamma delta")
    words = open_forward(kernel)
    assert returned_from(words) == ["alpha", "beta"] and tool.gaps(*words) == [{"journal"}]


def test_a_module_without_a_file_does_not_run_the_code_of_its_forerunner(open_forward):
    kernel = memory.Kernel(kept=True)
    kernel.addresses["work"] = MODULE_TEXT
    kernel.change(memory.TEXT_LOAD, 10, MODULE_TEXT, memory.functions(1))
    kernel.modules = [memory.module_row("later", 20)]
    traced(kernel, at1="alpha work beta")
    words = open_forward(kernel)
    assert tool.gaps(*words) == [{"no_code"}] and "later" in tool.run("stats", *words).stderr


def test_two_programs_at_one_address_have_the_names_of_their_times(open_back):
    kernel = memory.Kernel()
    kernel.addresses["program"] = MODULE_TEXT
    kernel.map(MODULE_TEXT, memory.functions(1))
    kernel.live_names = [memory.symbol(memory.SYMBOL_ADD, 2 * MS, MODULE_TEXT, 6, "alive", "bpf")]
    kernel.archive = [memory.entry(GONE, 2 * MS - 1,
                                   struct.pack("<2QI", 5, MODULE_TEXT, 6) + b"gone\0bpf\0")]
    traced(kernel, at1="program", at3="program")
    assert returned_from(open_back(kernel)) == ["gone", "alive"]


@pytest.mark.parametrize("words", [(7,), (0, 0, 0), (0, 0, 0, 60000), (0, 0, 0, 0, 1)],
                         ids=["no_run", "cut", "too_long", "empty"])
def test_sites_that_make_no_sense_change_nothing(open_back, words):
    kernel = memory.Kernel()
    kernel.journal = [memory.entry(SITES, 2 * MS, struct.pack(
        f"<3Q3I2H{len(words)}H", kernel.addresses["alpha"], 0, 2 * MS, 0, 0, 0, len(words), 5,
        *words) + b"\xcc" * 10)]
    traced(kernel, at1="alpha beta")
    assert returned_from(open_back(kernel)) == ["alpha", "beta"]
