# SPDX-License-Identifier: GPL-2.0
"""Unmodified perf and gdb on our drivers, with the recorder running."""

import re

import numpy as np
import pytest

from harness import truth, vm
from pmu import guests

ROUNDS = 20
RECORD = f"taskset 1 {guests.PERF_RECORD}"
SESSIONS = {
    "plain": "-e intel_pt/cyc/u --per-thread",
    "system_wide": "-a -e intel_pt/event/u",
    "snapshot": "-Se -m,4 -e intel_pt/psb_period=0/u --per-thread",
    "samples": "--aux-sample=8192 -e '{intel_pt/psb_period=0/u,cycles/period=40009/u}'",
    "bts": "-e intel_bts//u -m,256 --per-thread",
}
FILTERED = "__x64_sys_exit_group"
# The libipt in Debian's gdb does not know this CPU, and so needs to be told to ignore errata.
GDB = ["set record btrace cpu none", "break main", "break finished"]
BACKWARDS = ["run", "record btrace {}", "continue", "info record", "tbreak step_loop",
             "reverse-continue", "info symbol $pc", "reverse-stepi", "info symbol $pc",
             "record stop"]


@pytest.fixture(scope="module")
def filtered():
    return guests.symbols(vm.build("kernel", "ours") / "vmlinux")[FILTERED]


@pytest.fixture(scope="module")
def guest(tmp_path_factory, filtered):
    directory = tmp_path_factory.mktemp("tools")
    start, end = filtered
    sessions = SESSIONS | {"filter": f"-e intel_pt//k --filter 'filter {start:#x}/{end - start}'"}
    # The program has the same path on the host, where perf decodes.
    scripts = {name: f"{RECORD} {options} -- {directory}/loop {ROUNDS} && cp /tmp/data {name}.data"
               for name, options in sessions.items()}
    commands = GDB + [command.format(format) for format in ("pt", "bts") for command in BACKWARDS]
    scripts["gdb"] = "gdb -nx -batch /tmp/loop" + "".join(f" -ex '{each}'" for each in commands)
    return guests.run(directory, ["loop"], scripts, cpu="gracemont", append="early_pt nokaslr")


def script(guest, name, *options):
    guest.output(name)
    return guests.perf("script", "-i", guest.directory / f"{name}.data", *options)


def instructions(guest, name):
    addresses = guests.numbers(script(guest, name, "--itrace=i1i", "-F", "ip"))
    return addresses[guests.within(addresses, guest.directory / "loop")]


@pytest.fixture(scope="module")
def reference(guest):
    addresses = instructions(guest, "plain")
    assert len(guests.rounds(addresses, guest.directory / "loop")) == ROUNDS
    return addresses


def test_no_warning_and_no_fault(guest):
    assert guests.faults(guest) == []


def test_system_wide(guest, reference):
    """perf assigns the trace to tasks by time, so it may lose a little at a switch."""
    found = instructions(guest, "system_wide")
    rounds = guests.rounds(reference, guest.directory / "loop")
    assert sum(guests.is_part(each, found) for each in rounds) > ROUNDS // 2


def test_perf_script_shows_event_trace(guest):
    assert re.search(r"cfe: INTR .* vector: 14 .*PFA", script(guest, "system_wide", "--itrace=I"))


def test_snapshot(guest, reference):
    found = instructions(guest, "snapshot")
    assert 10_000 < len(found) < len(reference)
    truth.assert_same(found, reference[-len(found):])


def test_aux_samples_decode(guest, reference):
    found = guests.numbers(script(guest, "samples", "--itrace=i1i", "-F", "ip"))
    found = found[guests.within(found, guest.directory / "loop")]
    assert len(found) > 1000 and np.isin(found, reference).all()


def test_a_kernel_filter_lets_one_function_through(guest, filtered):
    entries = re.findall(r"TIP\.PGE (0x\w+)", script(guest, "filter", "-D"))
    # The packets have only the low bits of an address.
    offsets = [(int(entry, 16) - filtered[0]) & 0xffff for entry in entries]
    assert offsets and max(offsets) < filtered[1] - filtered[0]


def test_bts_agrees_with_pt(guest):
    pt, bts = (guests.workload_branches(
        guests.numbers(script(guest, name, "--itrace=b", "-F", "ip,addr")).reshape(-1, 2),
        guest.directory / "loop") for name in ("plain", "bts"))
    assert len(pt) > ROUNDS * 200 * 3
    truth.assert_same(bts, pt)


@pytest.mark.parametrize("format", ["Intel Processor Trace", "Branch Trace Store"])
def test_gdb_steps_backwards(guest, format):
    session, = [part for part in guest.output("gdb").split("Recording format: ")
                if part.startswith(format)]
    assert re.findall(r"^(\w+)(?: \+ \d+)? in section", session, re.MULTILINE) == \
        ["step_loop", "run_round"]
