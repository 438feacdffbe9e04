# SPDX-License-Identifier: GPL-2.0
"""A panic while perf records: the dump leads to the AUX area, up to its newest byte."""

import numpy as np
import pytest

from harness import tool, truth
from pmu import guests

full = pytest.mark.full
OOPS = "/sys/module/ptlog_crash/parameters/trigger"
TRAP = "/sys/module/ptlog_trap/parameters/place"
MODULES = "insmod /opt/kernel/ptlog_crash.ko; insmod /opt/kernel/ptlog_trap.ko"
# The tsc term, which a reader needs in order to place the trace.
TSC = "config=0x400"


def crash(directory, script, kdump, append="", **options):
    """Returns the image: a vmcore after makedumpfile -d 31, or else the guest's RAM."""
    image = directory / ("vmcore" if kdump else "ram")
    guest = guests.run(directory, ["record"], {"modules": MODULES, "crash": script},
                       append=f"oops=panic {append}", kdump=kdump, ram=None if kdump else image,
                       **options)
    # Not from the console: kdump starts before an oops in an NMI has reached that.
    assert image.exists() and tool.document("status", image)["freezes"][0]["reason"] == "oops", \
        guest
    return image


def crashed_cpu(image):
    return tool.document("status", image)["freezes"][0]["cpu"]


def expect_the_way_to_the_fault(image, cpu, buffer):
    lines = [line for line in tool.lines("branches", image, f"--cpu={cpu}", "--last=20000")
             if line["buffer"] == buffer and line.get("from") and line.get("to")]
    assert "vfs_write" in [line["to"]["function"] for line in lines]
    assert tool.document("status", image)["freezes"][0]["ip"] in \
        [line["from"]["address"] for line in lines if line["type"] == "interrupt"]


def after_last_gap(lines):
    gaps = [number for number, line in enumerate(lines) if line["type"] == "gap"]
    return lines[gaps[-1] + 1:] if gaps else lines


@pytest.mark.parametrize("mode, append", [
    ("", "early_pt"), pytest.param("", "", marks=full), pytest.param("-S", "", marks=full),
    pytest.param("-S", "early_pt", marks=full)])
def test_the_report_reaches_the_fault_through_the_buffer_of_perf_record(tmp_path, mode, append):
    """The buffer has room for all of the command, since perf may be too late to empty it."""
    script = f"{guests.PERF_RECORD} {mode} -m16,1024 -e intel_pt//k -- sh -c 'echo oops > {OOPS}'"
    image = crash(tmp_path, script, True, append)
    cpu = crashed_cpu(image)
    streams = tool.document("stats", image, f"--cpu={cpu}")["streams"]
    assert [stream["buffer"] for stream in streams] == ["recorder"] * bool(append) + ["perf_pt"]
    expect_the_way_to_the_fault(image, cpu, "perf_pt")
    assert "ptlog_crash_oops" in tool.run("report", image).stdout
    load = tool.lines("why", image)[1]
    assert (load["kind"], load["value"], load["memory"]["name"]) == (
        "load", "0x0", "nowhere [ptlog_crash]")


@pytest.fixture(scope="module")
def tidied(tmp_path_factory):
    """CPU 1 runs on while the oops prints.

    It ends a task that has a buffer, tries to arm, and wakes another such task, which spins.
    """
    directory = tmp_path_factory.mktemp("tidied")
    traced = f"kernel=1 {TSC} snapshot=1 pages=16 rounds=20 on=1"
    image = crash(directory, f"""taskset -p 2 $$; echo 20 > /proc/sys/kernel/printk_delay
        {guests.halted(f"{traced} samples=1000000000")}
        spinner=$!
        {guests.halted(traced)}
        owner=$!; taskset 1 sh -c 'echo oops > {OOPS}' &
        until read state < /sys/kernel/ptlog/state; [ $state = frozen ]; do :; done
        kill -9 $owner; wait $owner
        for word in arm off; do echo $word > /sys/kernel/ptlog/state; done; : > done
        chrt -f -p 1 $spinner; kill -CONT $spinner; wait""", False, "early_pt")
    assert (directory / "done").exists()
    return image


def test_a_dying_kernel_does_not_give_up_its_rings(tidied):
    assert tool.document("report", tidied)["fault"]["in_trace"]


def test_a_dump_keeps_the_buffers_that_a_dying_kernel_frees_or_schedules_in(tidied, tmp_path):
    assert tool.document("status", tidied)["notes"] == []
    files = tool.document("dump", tidied, "--cpu=1", tmp_path / "out")["streams"]
    assert [file["kind"] for file in files] == ["recorder", "perf_pt", "perf_pt"]
    for file in files[1:]:
        assert "do_signal_stop" in [line.get("function") for line in
                                    tool.lines("calls", "--pt", file["file"], "--last=500")]


@pytest.mark.parametrize("place, cpu, buffer, kdump", [
    ("pmi", "broadwell", "pages=16 watermark=16384", False),
    pytest.param("pmi", "skylake", "pages=16 watermark=16384", True, marks=full),
    pytest.param("start", "skylake", "pages=64 cpus=2", True, marks=full),
    pytest.param("stop", "gracemont", "pages=1024 watermark=4096 cpus=2", True, marks=full),
    pytest.param("start", "broadwell", "pages=4 snapshot=1 cpus=2", False, marks=full),
    pytest.param("stop", "icelake", "pages=4 snapshot=1 cpus=2", False, marks=full)])
def test_a_crash_inside_the_driver_loses_no_instruction(tmp_path, place, cpu, buffer, kdump):
    image = crash(tmp_path, f"/tmp/record kernel=1 {TSC} {buffer} write={TRAP}:{place}", kdump,
                  cpu=cpu, qemu=truth.plugin(tmp_path))
    number = crashed_cpu(image)
    lines = after_last_gap(tool.lines("insns", image, f"--cpu={number}", "--last=2000"))
    found = [int(line["at"]["address"], 16) for line in lines if line["type"] == "insn"]

    ran = truth.Cpu(tmp_path, number)
    expected = ran.addresses(ran.windows()[-1], last=len(found))
    assert len(expected) > 100
    truth.assert_same(found[-len(expected):], expected)


@pytest.mark.parametrize("buffer, kdump", [
    ("pages=16 snapshot=1", False), pytest.param("pages=1024", True, marks=full)])
def test_the_last_branches_of_bts_are_in_the_dump(tmp_path, buffer, kdump):
    image = crash(tmp_path, f"/tmp/record pmu=intel_bts kernel=1 rounds=20 {buffer} "
                  f"write={OOPS}:oops", kdump, cpu="icelake", qemu=truth.plugin(tmp_path))
    expect_the_way_to_the_fault(image, 0, "perf_bts")

    tool.run("dump", image, tmp_path / "out")
    found = np.fromfile(tmp_path / "out.0.bts", "u8").reshape(-1, 3)[-2000:, :2]
    ran = truth.Cpu(tmp_path, 0)
    truth.assert_same(found, ran.branches(ran.windows(truth.BTS)[-1])[-2000:])
