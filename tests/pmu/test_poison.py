# SPDX-License-Identifier: GPL-2.0
"""What a freeze may not depend on: the pointers of perf's sessions, and ftrace."""

import re
import subprocess

import pytest

from harness import nm, tool, vm
from pmu import guests

PARAMETERS = "/sys/module/ptlog_trap/parameters"
# Where struct pt_session and struct bts_session have their event and their buffer.
POINTERS = (8, 16)
TRACED = "kernel=1 snapshot=1 pages=16 rounds=20"
# The freeze's way into the drivers, and that of kdump.
ROOTS = ("intel_trace_freeze_perf", "intel_trace_in_use", "cpu_emergency_stop_pt",
         "pt_unit_stop_recorder", "pt_unit_peek")


@pytest.fixture(scope="module")
def vmlinux():
    return vm.build("kernel", "ours") / "vmlinux"


@pytest.fixture(scope="module")
def guest(vmlinux, tmp_path_factory):
    """The whole CPU is traced with BTS, and the crashing task with PT. Two other tasks sleep."""
    symbols = guests.symbols(vmlinux)
    words = ",".join(str(symbols[name][0] + offset)
                     for name in ("pt_session", "bts_session") for offset in POINTERS)
    return guests.run(tmp_path_factory.mktemp("poison"), ["record"], {
        "module": f"insmod /opt/kernel/ptlog_trap.ko words={words}",
        "stream": guests.halted("kernel=1 config=0x400 pages=256 rounds=6 read=0"),
        "snapshot": guests.halted(f"{TRACED} config=0x400"),
        "bts": guests.halted(f"{TRACED} pmu=intel_bts cpu=0"),
        "crash": f"/tmp/record {TRACED} config=0x400 write={PARAMETERS}/poison:1",
    }, cpu="icelake", kdump=True, append="early_pt early_pt_buf_len=256K oops=panic nmi_watchdog=0",
        timeout=300)


@pytest.fixture(scope="module")
def vmcore(guest):
    assert guest.status == 0, guest
    return guest.directory / "vmcore"


def streams(vmcore):
    """For each of CPU 0's buffers of PT: whether it was scheduled out, and its last calls."""
    buffers = tool.document("status", vmcore)["cpus"][0]["buffers"]
    files = tool.document("dump", vmcore, "--cpu=0", vmcore.with_name("out"))["streams"]
    assert len({file["file"] for file in files}) == len(buffers)
    return [(buffer["scheduled_out"],
             [line.get("function")
              for line in tool.lines("calls", "--pt", file["file"], "--last=500")])
            for buffer, file in zip(buffers, files) if buffer["kind"] == "perf_pt"]


def test_poisoned_sessions_cost_neither_the_dump_nor_the_trace(vmcore):
    assert tool.document("status", vmcore)["freezes"][0]["reason"] == "sysrq"
    lines = tool.lines("branches", vmcore, "--cpu=0", "--last=3000")
    assert {line["buffer"] for line in lines if (line.get("to") or {}).get("function") ==
            "ptlog_trap_poison"} == {"perf_pt", "perf_bts"}
    assert "ptlog_trap_poison" in tool.run("report", vmcore).stdout


def test_the_dump_has_the_buffers_of_events_that_are_scheduled_out(vmcore):
    asleep = [calls for scheduled_out, calls in streams(vmcore) if scheduled_out]
    assert len(asleep) == 2
    for calls in asleep:
        assert "do_signal_stop" in calls and "pt_event_del" in calls[-20:]


def test_a_freeze_runs_no_function_that_ftrace_can_hook(vmlinux):
    symbols = guests.symbols(vmlinux)
    first, last = (nm.find(vmlinux, f"__{end}_mcount_loc").start for end in ("start", "stop"))
    table = subprocess.run(["objdump", "-s", f"--start-address={first:#x}",
                            f"--stop-address={last:#x}", vmlinux],
                           capture_output=True, text=True, check=True).stdout
    data = bytes.fromhex("".join(re.findall(r"^ \w{16} (.{35})", table, re.MULTILINE)))
    sites = {int.from_bytes(data[at:at + 8], "little") for at in range(0, len(data), 8)}

    def is_hooked(name):
        return not sites.isdisjoint(range(symbols[name][0], symbols[name][0] + 8))

    def callees(name):
        code = subprocess.run(["objdump", "-d", f"--start-address={symbols[name][0]}",
                               f"--stop-address={symbols[name][1]}", vmlinux],
                              capture_output=True, text=True, check=True).stdout
        return set(re.findall(r"\t(?:call|j\w+) +\w+ <([\w.]+)>", code)) & symbols.keys()

    assert is_hooked("pt_event_add")
    seen, waiting = set(), set(ROOTS)
    while waiting:
        name = waiting.pop()
        seen.add(name)
        # The recorder's own part, and the tracepoints of MSRs, are not the drivers'.
        if not name.startswith(("pt_recorder_", "do_trace_", "__stack_chk")):
            waiting |= callees(name) - seen
    assert {"pt_buffer_tell", "bts_buffer_tell", "topa_tell"} <= seen
    assert [name for name in seen if is_hooked(name) and not name.startswith("do_trace_")] == []
