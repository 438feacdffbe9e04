# SPDX-License-Identifier: GPL-2.0
"""ptlog calls: the timeline, its selectors, loops and the summary, on scripted traces."""

import json
import os
import pty
import re
import subprocess

import pytest

from harness import story, tool


def names(lines):
    return [line["function"] for line in lines if line["type"] == "call"]


@pytest.fixture
def nested(world, tmp_path):
    cpu = world.cpu("a")
    for outer in ("b", "c", "b"):
        cpu.call(outer)
        cpu.call("d")
        cpu.leaf("leaf")
        cpu.ret()
        cpu.ret()
    return world.arguments(tmp_path, cpu)


def test_cpus_are_merged_by_time(world, tmp_path):
    first, second = world.cpu("a"), world.cpu("b", tsc=1_000_050)
    for cpu, order in ((first, "ce"), (second, "d")):
        for name in order:
            cpu.tick(100)
            cpu.leaf(name)
    arguments = world.arguments(tmp_path, first, second)
    merged = [line for line in story.calls(*arguments) if line["type"] == "call"]
    assert [(line["cpu"], line["function"]) for line in merged] == [(0, "c"), (1, "d"), (0, "e")]
    # Bare packets do not tell how fine their clock is.
    assert merged[1]["tie"]
    assert names(story.calls("--cpu", 1, *arguments)) == ["d"]


def test_function_selects_its_calls_and_all_below_them(nested):
    lines = story.calls("--function", "b", *nested)
    assert [(line["depth"], line["function"]) for line in lines] == [
        (0, "b"), (1, "d"), (2, "leaf")] * 2
    assert names(story.calls("--function", "[bc]", "--depth", 1, *nested)) == list("bcb")


def test_depth_last_and_reverse(nested):
    assert names(story.calls("--depth", 2, *nested)) == list("bcb")
    everything = story.calls(*nested)
    assert story.calls("--last", 4, *nested) == everything[-4:]
    assert story.calls("--last", 4, "--reverse", *nested) == everything[:-5:-1]
    assert story.calls("--last", 1000, *nested) == everything


def test_last_reads_back_as_far_as_it_must(world, tmp_path):
    cpu = world.cpu("a")
    cpu.leaf("b", "c")
    for _ in range(300):
        cpu.tick(10)
        cpu.laps(200)
        cpu.sync()
    cpu.leaf("d")
    assert len(cpu.data) > 400_000
    assert names(story.calls("--last", 3, *world.arguments(tmp_path, cpu))) == list("bcd")


@pytest.mark.parametrize("body", [["b"], ["b", "c", "d"], ["b", "c", "c", "c"]])
def test_a_loop_is_one_line_and_a_count(world, tmp_path, body):
    cpu = world.cpu("a")
    cpu.leaf(*body * 20_000, "e")
    arguments = world.arguments(tmp_path, cpu)
    folded = story.text("calls", *arguments)
    assert len(folded.splitlines()) < 10 and folded.endswith(" e\n")
    assert "19999 more times" in folded
    assert len(story.text("calls", "--no-fold", *arguments).splitlines()) == 20_000 * len(body) + 3


def test_the_summary_counts_own_and_total_cost(world, tmp_path):
    cpu = world.cpu("a")
    cpu.call("b")
    cpu.call("b")
    cpu.leaf("leaf", "leaf", "leaf")
    cpu.ret()
    cpu.ret()
    cpu.leaf("c")
    rows = story.summary(*world.arguments(tmp_path, cpu))
    # A call takes two instructions and a jump back; a return, three branches and itself.
    keys = ("calls", "own_instructions", "instructions")
    assert [rows["leaf"][key] for key in keys] == [3, 12, 12]
    assert [rows["b"][key] for key in keys] == [2, 20, 32]
    assert rows["a"]["instructions"] == sum(row["own_instructions"] for row in rows.values())


def test_source_lines_come_from_the_debug_information(world, nested):
    source = world.kernel.with_suffix(".s").read_text().splitlines()
    [place] = story.calls("--source", "--last", 1, *nested)[0]["from"]["source"]
    assert source[place["line"] - 1] == "call *%rax" and source[place["line"] - 3] == "d:"
    assert f"kernel.s:{place['line']}" in story.text("calls", "--source", *nested)


@pytest.mark.parametrize("words, status, code", [
    (["--function", "nothing"], 1, "no_such_function"),
    (["--since", "1ms"], 1, "no_time"),
    (["--since", "1"], 2, "usage"),
    (["--depth", "0"], 2, "usage"),
    (["--sort", "time"], 2, "usage"),
    (["--summary", "--sort", "size"], 2, "usage"),
    (["--summary", "--last", "3"], 2, "usage"),
])
def test_what_cannot_be_done_is_refused(nested, words, status, code):
    done = tool.run("calls", "--json", *words, *nested, status=status)
    assert json.loads(done.stdout)["error"]["code"] == code


def test_colour_is_for_a_terminal_only(world, tmp_path):
    cpu = world.cpu("a")
    cpu.interrupt("asm_exc_nmi")
    arguments = ["calls", "--no-pager", *world.arguments(tmp_path, cpu)]
    assert "\x1b" not in story.text(*arguments)
    ours, theirs = pty.openpty()
    subprocess.run([tool.PTLOG, *arguments], stdout=theirs, check=True,
                   env={"TERM": "xterm"})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = b""
        while b"nmi" not in shown:
            shown += terminal.read(4096)
    assert re.search(rb"\x1b\[[0-9;]+m\[nmi", shown)
