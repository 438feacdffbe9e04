# SPDX-License-Identifier: GPL-2.0
"""Call stacks, from traces in which every call and return is scripted."""

import random

import pytest

from harness import story


@pytest.fixture
def lines(world, tmp_path):
    return lambda *cpus: story.calls(*world.arguments(tmp_path, *cpus))


def outline(lines, *kinds):
    return [(line["depth"], line["function"]) for line in lines
            if line["type"] in (kinds or ("call", "tail_call", "interrupt"))]


def test_a_ring_that_starts_in_mid_stack_is_indented_by_the_returns_that_follow(world, lines):
    cpu = world.cpu("a", "b", "c")
    cpu.leaf("leaf")
    cpu.ret()
    cpu.leaf("d")
    cpu.ret()
    cpu.leaf("e")
    listing = lines(cpu)
    assert outline(listing) == [(3, "leaf"), (2, "d"), (1, "e")]
    assert outline(listing, "running", "outer") == [(2, "c"), (1, "b"), (0, "a")]


def test_a_tail_call_ends_with_its_caller(world, lines):
    cpu = world.cpu("a")
    cpu.call("b")
    cpu.jump("c")
    cpu.leaf("leaf")
    cpu.jump("d")
    cpu.ret()
    cpu.leaf("e")
    listing = lines(cpu)
    assert outline(listing) == [(1, "b"), (2, "c"), (3, "leaf"), (3, "d"), (1, "e")]
    assert outline(listing, "tail_call") == [(2, "c"), (3, "d")]


def test_functions_that_jump_in_a_circle_do_not_pile_up(world, lines):
    cpu = world.cpu("a")
    cpu.call("b")
    for _ in range(50):
        cpu.jump("c")
        cpu.jump("b")
    cpu.leaf("leaf")
    assert outline(lines(cpu), "call") == [(1, "b"), (2, "leaf")]


def test_retpolines_and_return_thunks_are_folded_away(world, lines):
    cpu = world.cpu("a")
    cpu.call("b", "retpoline")
    cpu.call("c", "retpoline")
    cpu.ret("thunk_ret")
    cpu.ret("thunk_ret")
    cpu.leaf("d")
    listing = lines(cpu)[1:]
    assert [(line["type"], line["depth"], line["from"]["function"], line["function"],
             line["indirect"]) for line in listing] == [
        ("call", 1, "a", "b", True), ("call", 2, "b", "c", True), ("call", 1, "a", "d", True)]


def test_a_stray_return_is_pointed_out(world, lines):
    cpu = world.cpu("a")
    cpu.call("b")
    cpu.ret_to("other")
    cpu.leaf("leaf")
    [stray] = [line for line in lines(cpu) if line["type"] == "stray_return"]
    assert (stray["from"]["function"], stray["function"], stray["expected"]["function"]) == (
        "b", "other", "a")


def test_a_return_that_skips_frames_closes_them(world, lines):
    cpu = world.cpu("a")
    for name in "bcd":
        cpu.call(name)
    del cpu.stack[1:]
    cpu.ret()
    cpu.leaf("e")
    listing = lines(cpu)
    assert outline(listing)[-1] == (1, "e")
    assert len(outline(listing, "stray_return")) == 1


def test_depth_is_rebuilt_after_a_gap_and_doubt_is_marked(world, lines):
    """An overflow swallows two calls. The returns that follow lead back to known frames."""
    cpu = world.cpu("a")
    cpu.call("b")
    cpu.leaf("leaf")
    with cpu.overflow():
        cpu.call("c")
        cpu.call("d")
    cpu.leaf("other")
    for _ in range(3):
        cpu.ret()
    cpu.leaf("e")
    listing = lines(cpu)
    after = listing[[line["type"] for line in listing].index("gap"):]
    by_name = {line.get("function"): line for line in after}
    assert after[0]["cause"] == "overflow"
    assert by_name["other"]["unsure"]
    assert by_name["e"]["depth"] - listing[0]["depth"] == 1 and "unsure" not in by_name["e"]
    assert not outline(listing, "stray_return")


def test_a_return_lost_in_a_gap_is_not_taken_for_a_stray_one(world, lines):
    cpu = world.cpu("a", "b")
    cpu.call("c")
    cpu.leaf("leaf")
    with cpu.overflow():
        cpu.ret()
        cpu.ret()
        cpu.call("c")
    cpu.ret()
    cpu.leaf("e")
    listing = lines(cpu)
    assert not outline(listing, "stray_return")
    assert listing[-1]["function"] == "e" and listing[-1]["unsure"]


def test_depth_is_the_same_after_a_system_call_or_an_interrupt(world, lines):
    """A program enters the kernel both ways, with an NMI on top, and goes on where it was."""
    cpu = world.cpu("main")
    cpu.call("work")
    cpu.call("entry_SYSCALL_64", "syscall")
    cpu.call("a")
    cpu.interrupt("asm_sysvec_timer")
    cpu.call("b")
    cpu.interrupt("asm_exc_nmi")
    cpu.ret("iret")
    cpu.ret()
    cpu.ret("iret")
    cpu.leaf("c")
    cpu.ret()
    cpu.ret("sysret")
    cpu.leaf("handler")
    cpu.interrupt("asm_exc_page_fault")
    cpu.ret("iret")
    cpu.ret()
    cpu.leaf("work")
    assert outline(lines(cpu), "call") == [(1, "work"), (3, "a"), (5, "b"), (4, "c"),
                                           (2, "handler"), (1, "work")]


def test_each_entry_of_a_kernel_only_trace_starts_at_the_margin(world, lines):
    cpu = world.cpu("entry_SYSCALL_64", "a", "b")
    cpu.ret()
    cpu.ret()
    for entry in ("entry_SYSCALL_64", "asm_exc_page_fault", "entry_SYSCALL_64"):
        cpu.leave_kernel()
        cpu.enter_kernel(entry)
        cpu.leaf("c")
    listing = lines(cpu)
    assert outline(listing, "call") == [(1, "c")] * 3
    assert [line["type"] for line in listing if line["depth"] == 0][-3:] == [
        "syscall", "interrupt", "syscall"]


def test_time_that_steps_back_gives_no_negative_duration(world, tmp_path):
    """A function's end is stamped a few ticks before its start."""
    cpu = world.cpu("a")
    for step in (-3, 100, -7):
        cpu.tick(50)
        cpu.call("b")
        cpu.tick(step)
        cpu.ret()
        cpu.leaf("c")
    arguments = world.arguments(tmp_path, cpu)
    times = [line["tsc"] for line in story.calls(*arguments)]
    assert times == sorted(times) and times[-1] > times[0]
    rows = [line.split() for line in story.text("calls", "--summary", *arguments).splitlines()[1:]]
    assert {row[-1]: int(row[4]) for row in rows} == {"a": 247, "b": 100, "c": 0}
    story.text("export", "--format", "perfetto", "-o", tmp_path / "out", *arguments)


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_keep_their_true_depth(world, lines, seed):
    choose = random.Random(seed)
    cpu = world.cpu("a", "b", "c")
    ways_back, expected = ["ret"] * 2, []
    for _ in range(6000):
        if ways_back and choose.random() < 0.4 + len(ways_back) / 50:
            cpu.ret(ways_back.pop())
        elif choose.random() < 0.1:
            cpu.laps(1)
            cpu.sync()
            cpu.interrupt("asm_sysvec_timer")
            ways_back.append("iret")
            expected.append((len(ways_back), "asm_sysvec_timer"))
        else:
            name = choose.choice("abcde")
            cpu.call(name, choose.choice(("call", "retpoline")))
            ways_back.append(choose.choice(("ret", "thunk_ret")))
            expected.append((len(ways_back), name))
    while ways_back:
        cpu.ret(ways_back.pop())
    listing = lines(cpu)
    assert outline(listing) == expected
    assert not outline(listing, "stray_return", "gap")


def test_a_longjmp_goes_back_to_its_caller(world, lines):
    cpu = world.cpu("a")
    for name in "bcd":
        cpu.call(name)
    cpu.jump(cpu.after(cpu.symbols["b"], "call"))
    cpu.function = cpu.symbols["b"]
    del cpu.stack[1:]
    cpu.leaf("e")
    cpu.ret()
    listing = lines(cpu)
    assert outline(listing)[-1] == (2, "e") and not outline(listing, "stray_return")


def test_a_live_patch_and_a_return_hook_are_no_stray_returns(world, lines):
    cpu = world.cpu("a")
    cpu.call("b")
    cpu.call("ftrace_trampoline")
    cpu.stack.pop()
    cpu.ret_to("c")
    cpu.ret()
    cpu.call("d")
    cpu.ret_to("return_to_handler")
    cpu.ret()
    cpu.leaf("e")
    listing = lines(cpu)
    assert outline(listing) == [(1, "b"), (2, "ftrace_trampoline"), (3, "c"), (1, "d"),
                                (2, "return_to_handler"), (1, "e")]
    assert not outline(listing, "stray_return")
