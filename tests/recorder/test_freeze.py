# SPDX-License-Identifier: GPL-2.0
"""Fatal failures: the trace stops in time, on every CPU, and the record says why."""

import re

import pytest

from harness import model
from harness.failures import FAILURES, Failure, crash, trigger
from harness.record import THREAD_SIZE, TRACE_EN, Cause, Cpu, Freeze, Reason, Ring, State

SAMPLE = ("bug", "double_fault", "in_nmi", "two_cpus", "busy_peer", "deaf_peer", "machine_check")


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    done = {}

    def get(name):
        if name not in done:
            done[name] = crash(tmp_path_factory.mktemp(name), FAILURES[name], mem=256)
        return done[name]
    return get


def summary(console):
    return re.findall(r"\] ptlog: (.*)", console.partition("Kernel panic")[2])


@pytest.mark.parametrize("name", [name if name in SAMPLE
                                  else pytest.param(name, marks=pytest.mark.full)
                                  for name in FAILURES])
def test_freezes_in_time(crashed, name):
    result = crashed(name)
    record, first = result.record, result.record.freezes[0]
    assert record.status.state == State.FROZEN
    assert first.reason == FAILURES[name].reason
    assert first.flags & Freeze.FATAL
    assert sum(bool(freeze.flags & Freeze.STOPPED) for freeze in record.freezes) == 1
    assert Reason.PANIC in [freeze.reason for freeze in record.freezes]
    assert result.delay() <= 16 * 1024

    for cpu in [record.cpus[first.cpu]] if name == "deaf_peer" else record.cpus:
        assert cpu.flags == Cpu.ASKED | Cpu.ANSWERED | Cpu.FATAL
        assert cpu.cause == Cause.FROZEN and cpu.ring.flags & Ring.STOPPED
        assert cpu.ctl & TRACE_EN and cpu.output_base
    assert not model.log(result.run.directory / "model.log", "gp", "error")
    # The freeze's own NMIs are all claimed.
    assert result.run.console.count("NMI received for unknown reason") == (name == "outside_nmi")


def test_one_failure_is_one_entry_and_its_panic_another(crashed):
    bug, panic = crashed("bug").record.freezes
    assert bug.trap == 6 and bug.flags & Freeze.REGS and "ptlog_crash.c:" in bug.message
    assert (bug.comm, panic.message) == ("sh", "Fatal exception")


def test_a_cpu_with_interrupts_off_stops_before_anything_is_printed(crashed):
    result = crashed("busy_peer")
    (panic,) = result.record.freezes
    assert panic.message == f"ptlog_crash: a panic on CPU {panic.cpu}"
    (module,) = result.record.modules
    peer = result.record.cpus[1 - panic.cpu]
    assert module.text <= peer.freeze_ip < module.text + module.text_size

    # The TSC counts nanoseconds, and the log's stamps are cut to microseconds.
    printed = float(re.search(r"\[ *([\d.]+)\] Kernel panic", result.run.console)[1]) * 1e9
    assert peer.freeze_tsc - panic.tsc < (printed + 1000 - panic.uptime) * 1.01


def test_the_search_for_a_lost_stack_leaves_cr2_for_the_oops(crashed):
    """The search faults at the base of that stack, which is a page below the push."""
    result = crashed("double_fault")
    state = result.record.state(result.record.cpus[result.record.freezes[0].cpu])
    assert (state.sp % THREAD_SIZE, state.cr2, state.stack_size) == (4096, state.sp - 8, 0)
    assert re.search(r"CR2: (\w+)", result.run.console)[1] == f"{state.cr2:016x}"


@pytest.mark.full
def test_a_stack_that_has_overflowed_is_saved_from_its_lowest_byte(crashed):
    record = crashed("stack_overflow").record
    state = record.state(record.cpus[record.freezes[0].cpu])
    assert (state.sp + state.stack_skip) % THREAD_SIZE == 0 and state.stack_size == 7984


def test_both_of_two_crashes_at_once_are_recorded(crashed):
    record = crashed("two_cpus").record
    assert {freeze.cpu for freeze in record.freezes if freeze.reason == Reason.OOPS} == {0, 1}


def test_a_cpu_that_does_not_answer_is_marked_and_keeps_its_ring(crashed):
    record = crashed("deaf_peer").record
    peer = record.cpus[1 - record.freezes[0].cpu]
    assert peer.flags == Cpu.ASKED
    assert peer.ring.size and not peer.ring.flags & Ring.STOPPED


def test_a_panic_prints_the_last_branches_before_the_fault(crashed):
    lines = summary(crashed("in_nmi").run.console)
    assert 10 < len(lines) <= 30
    assert "ptlog_crash_oops" in lines[0]
    assert any("interrupting" in line and "asm_exc_nmi" in line for line in lines)
    assert any("ptlog_crash_nmi+0x0" in line for line in lines[-3:])


@pytest.mark.full
def test_a_stray_int3_has_its_own_trap_number_and_ends_the_last_branches(tmp_path):
    result = crash(tmp_path, Failure(Reason.OOPS, trigger("int3")), mem=256)
    assert result.record.freezes[0].trap == 3
    assert "ptlog_crash_int3+0x0" in summary(result.run.console)[-1]


def test_the_crash_stops_a_trace_that_the_driver_believes_is_off(tmp_path):
    """The module sets TraceEn behind the driver's back, after a freeze that was survived."""
    failure = Failure(Reason.PANIC, trigger("stray_trace"), "early_pt_summary=off")
    result = crash(tmp_path, failure, mem=256)
    call, panic = result.record.freezes
    assert (call.reason, call.flags) == (Reason.CALL, Freeze.STOPPED | Freeze.SURVIVED)
    assert (panic.reason, panic.flags) == (Reason.PANIC, Freeze.FATAL)
    assert result.record.cpus[panic.cpu].ctl & TRACE_EN

    events = model.log(tmp_path / "model.log", "enable", "disable")
    for cpu in 0, 1:
        assert [event["event"] for event in events if event["cpu"] == cpu][-1] == "disable"
    assert not summary(result.run.console)
