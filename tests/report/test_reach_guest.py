# SPDX-License-Identifier: GPL-2.0
"""The states of a real recorder at an oops. The oops itself tells what is true."""

import re

import pytest

from harness import crashes, story, vm

DEFAULTS = "--mode= --size= --cpus= --addr0= --skip="
HOLD = "exec 3> /sys/kernel/ptlog/hold"
PERF = ("mkfifo /tmp/go; perf record -B -N -o /tmp/perf -a -e intel_pt//k -- "
        "sh -c 'echo > /tmp/go; exec sleep 100' 2> /dev/null & helper=$!; read x < /tmp/go")
ONLINE = "/sys/devices/system/cpu/cpu1/online"

# The options of "ptlog arm", what comes before the oops on CPU 0, and how each CPU's trace ends.
STATES = {
    "recording": ("", "", ["freeze", "freeze"]),
    "resumed": ("", f"{HOLD}; sleep 0.1; echo resumed > /dev/kmsg; exec 3>&-", ["freeze"] * 2),
    "held": ("", f"{HOLD}; sleep 0.1", ["hold", "hold"]),
    "full": ("--mode once --size 64K", "for cpu in 1 2; do taskset $cpu ls -lR /sys/bus; done",
             ["full", "full"]),
    "no_ring": ("--cpus 1", "", ["none", "freeze"]),
    "filtered": ("--addr0 vfs_write", "taskset 2 sh -c 'echo > /dev/null'", ["gap", "gap"]),
    "skipped": ("--skip kernel_param_unlock", "", ["freeze", "freeze"]),
    "lent": ("", PERF, ["perf_pt", "perf_pt"]),
    "offline": ("", f"echo 0 > {ONLINE}", ["freeze", "offline"]),
}


def script(name, options, before):
    """CPU 1 spins in user mode, in a task that started after all that could fill its ring.

    That is a real-time task, so that no kernel thread has taken its place at the oops.
    """
    return f"""
        taskset -p 1 $$; dmesg -c; ptlog arm {DEFAULTS}; ptlog arm {options}
        {before}
        if [ $(cat {ONLINE}) = 1 ]; then
            mkfifo /tmp/{name}
            taskset 2 /usr/bin/chrt -f 1 sh -c 'echo > /tmp/{name}; while :; do :; done' >&- &
            spinner=$!; read x < /tmp/{name}; sleep 0.02
        fi
        {crashes.trigger("oops")}
        exec 3>&-; dmesg > {name}.log; echo $spinner > {name}.spinner
        kill $spinner $helper; wait
        ptlog save -o /tmp/saved && cp /tmp/saved {name}.ptlog"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    scripts = {"load": "insmod /opt/kernel/ptlog_crash.ko",
               **{name: script(name, *state[:2]) for name, state in STATES.items()}}
    return vm.cases(tmp_path_factory.mktemp("states"), scripts, append="early_pt", timeout=1200)


@pytest.mark.parametrize("name", STATES)
def test_the_report_agrees_with_the_oops(guest, name):
    guest.output(name)
    saved, log, ends = guest.directory / f"{name}.ptlog", guest.text(f"{name}.log"), STATES[name][2]
    report, text = story.report(saved), story.text("report", saved)
    fault, (first, second) = report["fault"], report["cpus"]
    assert [first["trace_end"], second["trace_end"]] == ends

    cpu, pid, comm = re.search(r"CPU: (\d+) .*PID: (\d+) Comm: (\S+)", log).groups()
    assert f"\nCPU {cpu}, task {comm} (pid {pid})\n" in text
    assert report["headline"].endswith(" in " + re.search(r"RIP: 0010:(.*)", log)[1])
    assert fault["in_trace"] == ("goes up to the fault" in text) == (ends[0] == "freeze")
    assert {line["pid"] for line in report["path"]} <= {int(pid)} and "!!" not in text
    stack = [frame["function"] for frame in first["stack"]]
    backtrace = {function for function in crashes.backtrace(log) if "entry_" not in function}
    assert backtrace <= set(stack) if fault["in_trace"] else not stack

    assert str(second["pid"] or "") == guest.text(f"{name}.spinner").strip()
    assert (report["covered_ns"] is not None) == ({*ends} <= {"freeze", "offline"})
    if name == "resumed":
        resumed = float(re.search(r"([\d.]+)\] resumed", log)[1]) * 1e9
        assert report["covered_ns"] <= report["cause"]["uptime_ns"] - resumed
