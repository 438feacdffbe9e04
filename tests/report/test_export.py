# SPDX-License-Identifier: GPL-2.0
"""What an export carries of tasks, code and gaps, as perf and protoc read it."""

import struct

import pytest

from harness import exports, formats, memory, tool
from harness.memory import CALL_TICKS, MODULE_TEXT, PAGE, START_TSC

OLD_ID = bytes(range(100, 120))
PROGRAM = MODULE_TEXT + 16 * PAGE


def dump_of(kernel, directory):
    kernel.freeze(memory.PANIC, message="boom")
    return formats.elf(directory / "dump", kernel.build())


def thread(pid, tgid, name):
    return struct.pack("<II16s", pid, tgid, name)


def switch(call, before, after):
    return memory.entry(memory.SWITCH, START_TSC + call * CALL_TICKS - 10, before + after)


def tasks(calls):
    return [(call.comm, call.pid, call.tid) for call in calls]


@pytest.fixture
def execs(tmp_path):
    """Task 7 comes as sh and leaves as ls. Task 9 is renamed too, and is there at the freeze."""
    kernel = memory.Kernel()
    cpu = kernel.add_cpu(kernel.trace(["alpha"] * 8))
    cpu.entries = [switch(2, thread(1, 1, b"init"), thread(7, 7, b"sh")),
                   switch(4, thread(7, 7, b"ls"), thread(8, 5, b"worker")),
                   switch(6, thread(8, 5, b"worker"), thread(9, 9, b"sh"))]
    cpu.task = (9, b"cat")
    return dump_of(kernel, tmp_path)


def test_perf_has_each_task_by_its_ids_and_its_name_after_exec(execs, tmp_path):
    perf = exports.Perf(execs, tmp_path)
    assert tasks(perf.calls()[1::2]) == [("init", 1, 1), ("ls", 7, 7), ("worker", 5, 8),
                                         ("cat", 9, 9)]
    assert "PERF_RECORD_COMM: sh:7/7" in perf.run("script", "--show-task-events", "--no-itrace")


def test_perf_names_the_frozen_task_of_a_cpu_that_never_switched(tmp_path):
    kernel = memory.Kernel()
    kernel.add_cpu(kernel.trace(["alpha"] * 3)).task = (33, b"spinner")
    kernel.add_cpu(kernel.trace(["beta"] * 3), kind=memory.PERF_PT).task = (44, b"latest")
    calls = exports.Perf(dump_of(kernel, tmp_path), tmp_path).calls()
    assert {(call.cpu, call.comm, call.tid) for call in calls} == {(0, "spinner", 33),
                                                                   (1, ":-1", -1)}


@pytest.fixture
def replaced(tmp_path):
    """A module and a BPF program each give their place to another, whose code differs."""
    kernel, gone = memory.Kernel(), 2 * START_TSC
    kernel.addresses.update(old_function=MODULE_TEXT, bpf_prog_1=PROGRAM,
                            bpf_trampoline_2=PROGRAM + 2)
    kernel.journal += [
        memory.symbol(memory.SYMBOL_ADD, 9, PROGRAM, 6, "bpf_prog_1", "bpf"),
        memory.symbol(memory.SYMBOL_REMOVE, gone, PROGRAM, 6, "bpf_prog_1", "bpf"),
        memory.symbol(memory.SYMBOL_REMOVE, gone, MODULE_TEXT, 1, "old_function", "old")]
    kernel.change(memory.TEXT_FREE, gone, PROGRAM, memory.functions(1))
    kernel.change(memory.TEXT_FREE, gone, MODULE_TEXT, b"\xc3")
    kernel.journal += [
        memory.entry(memory.MODULE_UNLOAD, gone + 1, memory.module_row("old", build_id=OLD_ID)),
        memory.symbol(memory.SYMBOL_ADD, gone + 50, PROGRAM + 2, 2, "bpf_trampoline_2", "bpf")]
    kernel.add_module("new", ["new_function"], load_tsc=gone + 2)
    kernel.map(PROGRAM, b"\xcc\xcc\x90\xc3")
    kernel.change(memory.TEXT_PATCH, gone + 99, kernel.addresses["alpha"], b"\x90" * 5, memory.NOP5)
    kernel.add_cpu(kernel.trace(["old_function", "bpf_prog_1", "alpha"])
                   + kernel.trace(["alpha", "new_function", "bpf_trampoline_2"], 3 * START_TSC))
    return dump_of(kernel, tmp_path)


def test_perf_has_the_code_and_the_name_of_each_time(replaced, tmp_path):
    perf = exports.Perf(replaced, tmp_path)
    assert perf.errors() == []
    assert [call.function.lstrip("_") for call in perf.calls()] == tool.called(replaced) == [
        "old_function", "bpf_prog_1", "alpha", "alpha", "new_function", "bpf_trampoline_2"]
    assert [branch.source for branch in perf.branches() if branch.kind == "return"] == [
        line["from"]["address"] for line in tool.lines("branches", replaced)
        if line["type"] == "return"]


def test_perf_has_the_build_ids_and_the_release(replaced, tmp_path):
    perf = exports.Perf(replaced, tmp_path)
    assert perf.run("buildid-list").split() == [memory.BUILD_ID.hex(), "[kernel.kallsyms]",
                                                OLD_ID.hex(), "[old]"]
    assert "6.12.0-built" in perf.run("report", "--header-only")


def test_perfetto_marks_the_code_and_the_crash(replaced, tmp_path):
    marks = exports.Perfetto(replaced, tmp_path).marks
    assert marks["Crash"] == ["panic on CPU 0 in init/1: boom"]
    old = f"old at {MODULE_TEXT:#x}, build id {OLD_ID.hex()}"
    assert marks["Code"] == [
        f"present: Linux 6.12.0-built at {memory.TEXT:#x}, build id {memory.BUILD_ID.hex()}",
        f"present: {old}", f"present: bpf_prog_1 [bpf] at {PROGRAM:#x}",
        f"unloaded: bpf_prog_1 [bpf] at {PROGRAM:#x}", f"unloaded: {old}",
        f"loaded: new_function [new] at {MODULE_TEXT:#x}",
        f"loaded: bpf_trampoline_2 [bpf] at {PROGRAM + 2:#x}",
        "patched: 5 bytes at alpha+0x0/0x40"]


def test_perf_is_told_of_a_wiped_page_and_makes_up_no_call(tmp_path):
    kernel = memory.Kernel()
    trace = kernel.trace(["alpha", "beta", "beta"] * 600)
    kernel.add_cpu(trace[:2 * PAGE] + bytes(PAGE) + trace[3 * PAGE:])
    dump = dump_of(kernel, tmp_path)
    perf = exports.Perf(dump, tmp_path)
    assert perf.errors() == ["Lost trace data"]
    assert [call.function for call in perf.calls()] == tool.called(dump)


def test_perfetto_has_a_task_by_its_last_name_and_marks_the_one_before(machine, tmp_path):
    cpu = machine.cpu((0, b"swapper"), "do_idle")
    for came, left in (b"sh", b"sh"), (b"sh", b"ls"):
        cpu.call("schedule")
        idle = machine.switch(cpu, (42, came), cpu.callers("b"))
        cpu.tick(10_000)
        cpu.call("schedule")
        cpu.task = (42, left)
        machine.switch(cpu, (0, b"swapper"), idle)
        cpu.tick(10_000)
    trace = exports.Perfetto(machine.dump(), tmp_path)
    assert (trace.processes, trace.threads) == ({42: "ls"}, {42: (42, "ls")})
    assert trace.marks[42] == ["sh is now called ls"]
