# SPDX-License-Identifier: GPL-2.0
"""What packets, insns, branches and stats share: --last, --reverse, text, threads."""

import json
import os
import random
import re
import select
import subprocess

import pytest

from harness.streams import PAD, PTLOG, psb, ptlog, tip, tnt, tsc

ROUNDS = 150
COUNTED = {"packets": None, "insns": ("insn",), "branches": ("taken", "call", "return", "jump")}


def segment(program, time, choices):
    rounds = b"".join(tnt("NT" if call else "T") + tip(program["start"]) for call in choices)
    return psb(program["start"], tsc(time)) + rounds


@pytest.fixture(scope="module")
def choices():
    """For each round of the program, whether it calls its leaf."""
    draw = random.Random(1)
    return [[draw.random() < 0.5 for _ in range(ROUNDS)] for _ in range(30)]


@pytest.fixture(scope="module")
def stream(program, choices):
    """Three chunks."""
    return b"".join(segment(program, 1000 * (1 + n), each) for n, each in enumerate(choices))


@pytest.mark.parametrize("command", COUNTED)
def test_last_and_reverse(program, stream, command):
    def items(*options):
        return [line for line in program.list(command, stream, *options)
                if not COUNTED[command] or line["type"] in COUNTED[command]]

    whole = items()
    assert items("--reverse") == whole[::-1]
    for last in (6, len(whole) // 2, len(whole) + 1):
        assert items("--last", last) == whole[-last:]
        assert items("--last", last, "--reverse") == whole[::-1][:last]


@pytest.mark.parametrize("command", COUNTED)
def test_text_has_a_line_for_each_of_json(program, stream, command):
    lines = program.list(command, stream, "--last", 50)
    text = subprocess.check_output([PTLOG, command, "--pt", program.stream, "-e", program.elf,
                                    "--last=50"], text=True).splitlines()[2:]
    assert len(text) == len(lines)
    for line, words in zip(lines, text):
        assert line.get("text", line["type"]) in words


def test_instructions_are_disassembled(program):
    lines = program.list("insns", psb(program["call"]) + tnt("T"))[1:]
    assert [(line["code"][:2], line["text"]) for line in lines] == [
        ("e8", f"call {program['leaf']:#x}"), ("90", "nop"), ("c3", "ret")]


def test_blocks_are_counted(program, stream, choices):
    rounds, calls = ROUNDS * len(choices), sum(map(sum, choices))
    found = [(program.name(int(line["start"]["address"], 16)), line["instructions"], line["count"])
             for line in program.list("insns", stream, "--blocks")]
    assert found == [("start", 2, rounds), ("call", 1, calls), ("skip", 2, rounds),
                     ("leaf", 2, calls)]


def test_stats_are_the_same_with_threads(program, stream, choices, monkeypatch):
    program.stream.write_bytes((stream + b"\xa5") * 30)
    answers = []
    for threads in "1", "4":
        monkeypatch.setenv("PTLOG_THREADS", threads)
        answers += ptlog("stats", "--pt", program.stream, "-e", program.elf)[0]["streams"]
    rounds, calls = 30 * ROUNDS * len(choices), 30 * sum(map(sum, choices))
    assert answers[0] == answers[1]
    assert (answers[0]["calls"], answers[0]["returns"]) == (calls, calls)
    assert answers[0]["instructions"] == 4 * rounds + 3 * calls
    assert [gap["cause"] for gap in answers[0]["gaps"]] == ["corrupt"] * 30


@pytest.mark.parametrize("form", [[], ["--json"], ["--json", "--packets"]],
                         ids=["text", "json", "packets"])
def test_stats_of_many_cpus_are_the_same_with_threads(program, stream, tmp_path, form):
    """The gaps of the later ones are too many to be kept until their turn."""
    words = [PTLOG, "stats", *form, "-e", program.elf]
    for cpu in range(12):
        (tmp_path / f"{cpu}").write_bytes(stream + (b"\xa5" + psb(program["start"])) * 8 * cpu)
        words += ["--pt", tmp_path / f"{cpu}"]
    one, three = (subprocess.check_output(words, env={**os.environ, "PTLOG_THREADS": threads})
                  for threads in "13")
    assert one == three
    if form == ["--json"]:
        assert [len(each["gaps"]) for each in json.loads(three)["streams"]] == [*range(0, 96, 8)]


@pytest.mark.parametrize("command", ["calls", "insns --blocks"])
def test_listings_are_the_same_with_threads(program, stream, command):
    program.stream.write_bytes((stream + b"\xa5") * 15)
    one, four = (subprocess.check_output(
        [PTLOG, *command.split(), "--json", "--pt", program.stream, "-e", program.elf],
        env={**os.environ, "PTLOG_THREADS": threads}) for threads in "14")
    assert one == four and one.count(b"\n") > 4


def test_the_reader_does_all_the_work_when_no_thread_can_be_had(program, stream):
    program.stream.write_bytes(stream * 15)
    words = [PTLOG, "stats", "--json", "--pt", program.stream, "-e", program.elf]
    # A thread's stack is as large as the limit on stacks.
    limited = ["env", "PTLOG_THREADS=4", "prlimit", f"--stack={4 << 30}", f"--as={2 << 30}"]
    assert subprocess.check_output(limited + words, timeout=120) == subprocess.check_output(words)


@pytest.fixture
def huge(program, stream, tmp_path):
    """The terabyte between its ends is a hole, which nothing could get through in a test's time."""
    path = tmp_path / "huge.pt"
    with path.open("wb") as file:
        file.write(stream * 60)
        file.seek(1 << 40)
        file.write(PAD + stream * 60)
    yield ["--pt", path, "-e", program.elf]
    path.unlink()


@pytest.mark.parametrize("command, heading", [("insns", 2), ("calls --no-fold", 1)])
def test_only_the_ends_of_a_huge_trace_are_read(huge, command, heading):
    words = [PTLOG, *command.split(), *huge]
    tail = subprocess.check_output([*words, "--last=10"], timeout=60)
    head = subprocess.check_output(["sh", "-c", '"$@" | head -12', "-", *words], timeout=60)
    assert (tail.count(b"\n"), head.count(b"\n")) == (heading + 10, 12)


def test_long_work_shows_its_progress_on_a_terminal(stream, tmp_path):
    """The pieces are far enough apart to make hours of work of a few megabytes."""
    path, (screen, terminal) = tmp_path / "long.pt", os.openpty()
    with path.open("wb") as file:
        for offset in range(0, 1 << 38, 1 << 26):
            file.seek(offset)
            file.write(stream[:100])
    with subprocess.Popen([PTLOG, "stats", "--pt", path], stderr=terminal,
                          env={**os.environ, "TERM": "xterm", "PTLOG_THREADS": "1"}) as child:
        os.close(terminal)
        shown = select.select([screen], [], [], 120)[0] and os.read(screen, 100)
        child.kill()
    os.close(screen)
    path.unlink()
    assert re.match(rb"decoding: +\d+%", shown)
