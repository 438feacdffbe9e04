# SPDX-License-Identifier: GPL-2.0
"""A stack for each task, across switches and CPUs, and the exports that show them."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from harness import memory, story, tool

IDLE, WORKER = (0, b"swapper"), (42, b"worker")


@pytest.fixture
def migration(machine):
    """The worker sleeps on CPU 0 and wakes on CPU 1, whose trace has the older time stamp."""
    first = machine.cpu(IDLE, "do_idle", tsc=1_000_500)
    second = machine.cpu(IDLE, "do_idle", tsc=1_000_000)
    first.call("a")
    first.call("schedule")
    second.call("schedule")
    first_idle = machine.switch(first, WORKER, first.callers("b"))
    first.tick(10_000)
    first.call("c")
    first.call("schedule")
    worker = machine.switch(first, IDLE, first_idle)
    second_idle = machine.switch(second, WORKER, worker, at=first.tsc + 5000)
    second.ret()
    second.leaf("d")
    second.tick(30_000)
    second.call("schedule")
    machine.switch(second, IDLE, second_idle)
    first.ret()
    first.leaf("e")
    second.ret()
    second.leaf("other")
    machine.freeze(memory.USER, second, 0)
    return machine.dump()


def outline(lines):
    return [(line["cpu"], line["depth"], line["function"]) for line in lines
            if line["type"] == "call" and line["function"] not in ("schedule", "__switch_to")]


def test_a_stack_follows_its_task_to_another_cpu(migration):
    assert outline(story.calls(migration, "--task", 42)) == [(0, 1, "c"), (1, 2, "d")]
    assert story.calls(migration, "--task", "work*") == story.calls(migration, "--task", 42)


def test_each_cpu_has_an_idle_task_of_its_own(migration):
    """Both idle tasks have pid 0 and sleep at different depths; each goes on at its own."""
    lines = story.calls(migration, "--task", 0)
    assert outline(lines) == [(0, 1, "a"), (0, 2, "e"), (1, 1, "other")]
    assert {line["type"] for line in lines} == {"switch", "running", "call"}


def test_since_counts_back_from_the_freeze(migration):
    lines = story.calls(migration, "--since", "5us")
    assert outline(lines) == [(1, 1, "other")]
    assert all(-5000 <= line["time_ns"] <= 0 for line in lines)


def test_the_summary_tells_time_on_a_cpu_from_time_asleep(migration):
    row = story.summary(migration, "--task", 42)["c"]
    assert row["calls"] == 1
    assert row["elapsed_ns"] - row["time_ns"] == pytest.approx(5000, abs=5)


def perfetto_tracks(path):
    """Each track's slices as (depth, name), as protoc reads them."""
    schema = Path(__file__).with_name("perfetto.proto")
    with path.open("rb") as trace:
        text = subprocess.check_output(["protoc", "--decode=Trace", f"-I{schema.parent}", schema],
                                       stdin=trace, text=True)
    assert not re.search(r"^ *\d", text, re.M), "a field that the schema does not have"
    titles, names, clocks = {}, {}, {}
    depths, tracks = defaultdict(int), defaultdict(list)
    for packet in text.split("packet {")[1:]:
        fields = dict(re.findall(r'(\w+): "?(.*?)"?$', packet, re.M))
        if "uuid" in fields:
            titles[fields["uuid"]] = fields.get("name") or "{thread_name}/{tid}".format(**fields)
        if "iid" in fields:
            names[fields["iid"]] = fields["name"]
        if "type" not in fields:
            continue
        track = titles[fields["track_uuid"]]
        assert int(fields["timestamp"]) > clocks.get(track, 0)
        clocks[track] = int(fields["timestamp"])
        if fields["type"] == "TYPE_SLICE_BEGIN":
            name = names[fields["name_iid"]] if "name_iid" in fields else fields["name"]
            tracks[track].append((depths[track], name))
        depths[track] += {"TYPE_SLICE_BEGIN": 1, "TYPE_SLICE_END": -1}.get(fields["type"], 0)
        assert depths[track] >= 0
    assert not any(depths.values())
    return tracks


def test_the_export_for_perfetto_has_a_track_for_each_cpu_and_task(migration, tmp_path):
    tool.run("export", migration, "--format", "perfetto", "-o", tmp_path / "trace")
    tracks = perfetto_tracks(tmp_path / "trace")
    assert set(tracks) == {"CPU 0", "CPU 1", "worker/42", "idle task of CPU 0",
                           "idle task of CPU 1"}
    assert tracks["CPU 0"] == tracks["CPU 1"] == [(0, "swapper"), (0, "worker/42"), (0, "swapper")]
    assert tracks["worker/42"] == [(0, "b"), (1, "c"), (2, "schedule"), (3, "__switch_to"),
                                   (2, "d"), (2, "schedule"), (3, "__switch_to")]


@pytest.mark.parametrize("format", ["perf", "perfetto"])
def test_an_export_destroys_nothing(migration, tmp_path, format):
    before = migration.read_bytes()
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/data").write_text("precious")
    tool.run("export", migration, "--format", format, "-o", migration, status=2)
    tool.error("export", migration, "--format", format, "-o", tmp_path / "folder")
    tool.error("export", migration, "--format", format, "-o", tmp_path / "no/such/place")
    for _ in range(2):
        tool.run("export", migration, "--format", format, "-o", tmp_path / "out")
    assert migration.read_bytes() == before and (tmp_path / "folder/data").read_text() == "precious"
    assert {path.name for path in tmp_path.iterdir()} == {"vmcore", "folder", "out"}
