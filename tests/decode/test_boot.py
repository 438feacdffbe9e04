# SPDX-License-Identifier: GPL-2.0
"""A whole boot, and then every kind of change to code, against the ground truth."""

import shutil
import subprocess

import numpy as np
import pytest

from harness import decoded, libipt, nm, streams, truth, vm

CHANGES = """
set -e
cp workload /tmp
cd /sys/kernel/tracing
busy() { taskset 1 cat /proc/version & taskset 2 cat /proc/version; wait; }
place() {
    insmod /opt/kernel/ptlog_$1.ko
    awk '/^ptlog_/ { print $6 }' /proc/modules
    rmmod ptlog_$1
}
for try in $(seq 20); do
    first=$(place first); second=$(place second)
    if [ "$first" = "${second:?}" ]; then echo one address; break; fi
done
echo 1 > events/sched/enable; busy; echo 0 > events/sched/enable
echo '*sched*' > set_ftrace_filter
echo function > current_tracer; busy; echo nop > current_tracer
# Past the ENDBR and the call of ftrace, so that it takes a breakpoint.
echo 'p:probe vfs_read+9' > kprobe_events
echo 1 > events/kprobes/enable; busy; echo 0 > events/kprobes/enable
/tmp/workload bpf
ptlog freeze
cd /tmp; sptdump boot; cp boot.* /share
"""
RANGES = """
set -e
ptlog arm --size 1M --addr0 __do_sys_getppid --addr1 __task_pid_nr_ns > /dev/null
taskset 1 /tmp/workload clock > /tmp/clock
ptlog freeze
cd /tmp; sptdump ranges; cp ranges.* clock /share
"""


@pytest.fixture(scope="module",
                params=["skylake", pytest.param("broadwell", marks=pytest.mark.full)])
def run(request, tmp_path_factory):
    cpu = request.param
    directory = tmp_path_factory.mktemp(cpu)
    vm.compile(streams.TESTS / "workload.c", directory, "-static")
    scripts = {"changes": CHANGES}
    if cpu != "broadwell":
        scripts["ranges"] = RANGES
    run = vm.cases(directory, scripts, cpu=cpu, append="early_pt=once early_pt_buf_len=64M",
                   qemu=truth.plugin(directory), timeout=1800)
    run.cpu = cpu
    yield run
    shutil.rmtree(directory / "truth")


def of_boot(run):
    run.output("changes")
    return [word for cpu in (0, 1) for word in ("--pt", run.directory / f"boot.{cpu}")]


@pytest.fixture(scope="module")
def stats(run):
    return streams.ptlog("stats", *of_boot(run))[0]["streams"]


@pytest.fixture(scope="module")
def places(run):
    return [line["start"] for line in streams.ptlog("insns", "--blocks", *of_boot(run))[1:]]


def has_filter(window):
    return window.control >> 32 & 0xf


def test_there_is_no_gap(stats):
    causes = [[gap["cause"] for gap in stream["gaps"]] for stream in stats]
    assert causes == [[], []]


@pytest.mark.parametrize("number", [0, 1])
def test_it_equals_the_ground_truth(run, stats, addresses, number):
    cpu = truth.Cpu(run.directory, number)
    windows = [window for window in cpu.windows() if not has_filter(window)]
    command = [addresses, "-p", run.directory / f"boot.{number}"]
    assert decoded.compare(command, cpu, windows) > 1_000_000
    assert stats[number]["unsure"] < 100


def test_it_covers_the_boot_and_each_kind_of_change(run, places):
    assert "one address" in run.output("changes")
    assert {place["function"] for place in places} >= {
        "setup_arch", "apply_alternatives", "apply_returns", "start_secondary", "free_initmem",
        "run_init_process", "trace_event_raw_event_sched_switch", "function_trace_call",
        "kprobe_dispatcher", "ptlog_first_step", "ptlog_second_step"}


def test_bpf_programs_are_decoded(places):
    assert len({place["function"] for place in places if place["module"] == "bpf"}) >= 2


def test_with_ranges_only_their_code_is_traced(run):
    if run.cpu == "broadwell":
        pytest.skip("Broadwell has no address ranges")
    run.output("ranges")
    lines = streams.ptlog("insns", "--pt", run.directory / "ranges.0")[1:]
    assert {line["cause"] for line in lines if line["type"] == "gap"} == {"filtered"}
    insns = [line["at"] for line in lines if line["type"] == "insn"]
    assert {at["function"] for at in insns} == {"__do_sys_getppid", "__task_pid_nr_ns"}

    cpu = truth.Cpu(run.directory, 0)
    found = np.array([int(at["address"], 16) for at in insns], "u8")
    ran = cpu.addresses(cpu.windows()[-1])
    within = np.zeros(len(ran), bool)
    for name, start in {(at["function"], int(at["address"], 16) - int(at["offset"], 16))
                        for at in insns}:
        within |= ran - np.uint64(start) < nm.find(run.directory / "vmlinux", name).size
    truth.assert_same(found, ran[within])


def test_times_follow_the_guests_clock(run):
    if run.cpu == "broadwell":
        pytest.skip("Broadwell has no MTC packets")
    run.output("ranges")
    stream = run.directory / "ranges.0"
    ticks = [line["tsc"] for line in streams.ptlog("packets", "--pt", stream)[1:]
             if line["type"] == "mtc"]
    period = int(np.diff(ticks).min()) + 1
    entries = np.array([line["tsc"] for line in streams.ptlog("branches", "--pt", stream)[1:]
                        if line["type"] == "enable" and line["to"]["offset"] == "0x0" and
                        line["to"]["function"] == "__do_sys_getppid"])
    readings = [tuple(map(int, line.split())) for line in run.text("clock").splitlines()]
    assert len(readings) == 200 and period < 20_000
    for before, after in readings:
        assert np.any((before - period <= entries) & (entries <= after)), (before, after)


@pytest.mark.full
def test_libipt_cannot_follow_it_with_the_final_text(run, addresses):
    """With -rP, pytest prints how often it fails."""
    of_boot(run)
    code = decoded.final_text(addresses, run.directory / "boot.0")
    for number in 0, 1:
        done = subprocess.run([libipt.program(), run.directory / f"boot.{number}",
                               libipt.MODELS[run.cpu], code.file, *map(str, (
                                   code.offset, code.size, code.address))],
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
        errors = done.stderr.count(b"\n")
        print(f"{run.cpu}, CPU {number}: libipt reports {errors} errors")
        assert errors
