# SPDX-License-Identifier: GPL-2.0
"""Each line of the report against what really ran, for each state of a CPU and its ring.

The CPU under test has the past that misleads most. Another task spun in the very function of the
fault, and was interrupted at its very address. A ring that ends early ends in that interrupt.
"""

import re
import shlex
import struct
import subprocess
from dataclasses import dataclass

import pytest

from harness import memory, puppet, story, tool

OLD, NEW, BUSY, IDLE = (30, b"earlier"), (812, b"later"), (7, b"busy"), (0, b"swapper")
PAGE_FAULT, SECOND, ROW_SIZE = (14, 0, 8), 10**9, 424
PERF_PT, PERF_BTS, LBR, VMX, HOLD, FROZEN, OFFLINE, FULL, ERROR = 2, 3, 4, 5, 6, 7, 8, 11, 12
MTC = 1 << 9


@dataclass(frozen=True)
class State:
    """`end` is the report's word for it, and `words` are in the text."""

    end: str
    words: str = ""
    pause: int = 0


STATES = {
    "recording": State("freeze"),
    "wrapped": State("freeze"),
    "resumed": State("freeze", pause=HOLD),
    "hole": State("freeze"),
    "held": State("hold", "the recorder was paused", HOLD),
    "lent_to_perf": State("perf_pt", "lent to perf", PERF_PT),
    "lent_to_bts": State("lbr", "LBR or BTS", PERF_BTS),
    "lent_to_lbr": State("lbr", "LBR or BTS", LBR),
    "in_vmx": State("vmx", "VMX", VMX),
    "full": State("full", "its buffer was full"),
    "error": State("error", "reported an error"),
    "held_with_no_journal": State("unknown"),
    "end_missing": State("gap", "not in the dump"),
    "end_zeroed": State("gap", "zeros"),
    "end_overflowed": State("unknown"),
    "empty": State("none"),
    "record_overwritten": State("damaged", "record is damaged"),
    "record_zeroed": State("damaged", "record is damaged"),
}


def work(cpu, pages):
    goal = len(cpu.data) + pages * memory.PAGE
    while len(cpu.data) < goal:
        cpu.tick(100)
        cpu.leaf(*["leaf"] * 20)
        cpu.sync()


class Scenario:
    """CPU 0 is under test. The fault is there, or else on CPU 1. CPU 2 is idle."""

    def __init__(self, machine, state, at_fault):
        self.machine, self.state = machine, state
        self.cpu = cpu = machine.cpu(OLD, "a")
        other, idle = machine.cpu(BUSY, "d"), machine.cpu(IDLE, "do_idle")
        self.begin, self.handler = cpu.tsc, "asm_exc_page_fault" if at_fault else "asm_exc_nmi"
        self.run_before()
        self.run_after()
        other.tick(cpu.tsc - other.tsc)
        idle.tick(cpu.tsc - idle.tsc)
        other.call("e")
        for each in (cpu, other, idle):
            each.record |= {"freeze_ip": each.ip, "freeze_tsc": each.tsc + 200}
            faults = each is (cpu if at_fault else other)
            if faults:
                machine.freeze(memory.OOPS, each, each.ip, fault=PAGE_FAULT)
            self.stop(each, "asm_exc_page_fault" if faults else "asm_exc_nmi")
        self.end = cpu.tsc + 100
        self.spoil_ring()
        self.dump = machine.dump(damage=self.spoil_memory)

    def run_before(self):
        cpu = self.cpu
        work(cpu, 20 if self.state == "wrapped" else 1)
        cpu.call("b")
        cpu.laps(200)
        cpu.interrupt(self.handler)
        cpu.leaf("other")
        self.cut = len(cpu.data)
        if STATES.get(self.state, State("")).pause:
            cpu.entries.append(memory.owner(memory.STOP, cpu.tsc + 1, STATES[self.state].pause))
        # From here on, the store of a CPU that does not record gets no entries.
        self.entries = list(cpu.entries)
        cpu.tick(SECOND)
        self.machine.switch(cpu, NEW, cpu.callers("c"))

    def run_after(self):
        cpu = self.cpu
        if self.state == "resumed":
            del cpu.data[self.cut:]
            cpu.entries = [*self.entries, memory.owner(memory.START, cpu.tsc - 1, HOLD, NEW)]
        if self.state in ("resumed", "hole"):
            self.begin = cpu.tsc
        cpu.sync()
        work(cpu, 3)
        cpu.call("d")
        cpu.call("b")

    def stop(self, cpu, handler):
        if cpu is self.cpu and self.state == "end_overflowed":
            with cpu.overflow():
                cpu.interrupt(handler)
        else:
            cpu.interrupt(handler)
        cpu.leaf("other")

    def spoil_ring(self):
        cpu, state = self.cpu, self.state
        if state == "end_zeroed":
            cpu.data[self.cut:] = bytes(len(cpu.data) - self.cut)
        elif state in ("full", "error", "held_with_no_journal", "offline") or (
                STATES[state].pause and state != "resumed"):
            del cpu.data[self.cut:]
            cpu.entries = self.entries
        if state == "empty":
            cpu.data.clear()
        elif state == "full":
            cpu.ring = {"once": True, "full": True}
        elif state == "error":
            cpu.record["stop_cause"] = ERROR
        elif state == "offline":
            cpu.record |= {"stop_cause": OFFLINE, "flags": 0}
        elif state == "held_with_no_journal":
            self.machine.kernel.tsc_per_crystal, cpu.ring = (100, 1), {"ctl": memory.CTL | MTC}

    def spoil_memory(self, image):
        kernel = self.machine.kernel
        ring, last = kernel.cpus[0].regions[0], len(self.cpu.data) // memory.PAGE
        if self.state == "hole":
            del image.pages[ring + 2 * memory.PAGE]
        elif self.state == "end_missing":
            del image.pages[ring + last * memory.PAGE]
        elif self.state == "record_overwritten":
            image.write(kernel.places["cpus"], b"XXXX")
        elif self.state == "record_zeroed":
            image.write(kernel.places["cpus"], bytes(ROW_SIZE))


def names(frames):
    return [frame["function"] for frame in frames]


def check_what_all_share(scenario, tmp_path):
    report, text = story.report(scenario.dump), story.text("report", scenario.dump)
    state, cpu = STATES[scenario.state], report["cpus"][0]
    assert cpu["trace_end"] == state.end and state.words in text
    assert not cpu["spinning"] and "spinning" not in text and "!!" not in text
    assert "earlier" not in text
    if state.end == "freeze":
        assert names(cpu["stack"])[-3:] == ["c", "d", "b"]
        assert not any(frame["function"] == "a" and not frame["unsure"] for frame in cpu["stack"])
        assert 0 < report["covered_ns"] <= scenario.end - scenario.begin
    else:
        assert cpu["stack"] == [] and report["covered_ns"] is None and "covers" not in text
    assert ("all stopped within" in text) == (state.end != "damaged")
    assert report["cpus"][2]["idle"] and re.search(r"^  2 +idle +do_idle", text, re.M)

    for command in re.findall(r"^  ptlog (.*)", text, re.M):
        tool.run(*shlex.split(command, comments=True), cwd=tmp_path)
    saved = story.report(tmp_path / "crash.ptlog")
    assert {**saved, "notes": None} == {**report, "notes": None}
    return report, text


@pytest.mark.parametrize("state", STATES)
def test_the_cpu_at_fault(machine, tmp_path, state):
    report, text = check_what_all_share(Scenario(machine, state, True), tmp_path)
    fault, reached = report["fault"], STATES[state].end == "freeze"
    assert (report["signature"], fault["cpu"], fault["pid"]) == ("bad_read:b", 0, 812)
    assert "\nCPU 0, task later (pid 812)\n" in text
    assert fault["in_trace"] == ("goes up to the fault" in text) == reached
    assert ("Path to the fault" in text) == reached
    assert {line["pid"] for line in report["path"]} <= {812}
    sure = names(line for line in report["path"] if line["on_stack"] and not line.get("unsure"))
    assert sure[-2:] == (["d", "b"] if reached else [])
    assert reached or len(fault["instructions"]) == 1


@pytest.mark.parametrize("state", STATES)
def test_another_cpu(machine, tmp_path, state):
    report, text = check_what_all_share(Scenario(machine, state, False), tmp_path)
    assert report["signature"] == "bad_read:e" and report["fault"]["in_trace"]
    cpu, [line] = report["cpus"][0], re.findall(r"^  0 .*", text, re.M)
    if STATES[state].end == "damaged":
        assert cpu["pid"] is None and "unknown" in line
    else:
        assert (cpu["pid"], cpu["at"]["function"]) == (812, "b") and "later/812" in line
        assert ("b <- d <- c" in line) == (STATES[state].end == "freeze")


def test_a_panic_that_is_not_in_the_trace_is_not_blamed_on_panic(machine):
    cpu = machine.cpu(NEW, "a")
    cpu.leaf("leaf")
    cpu.ring = {"full": True}
    machine.freeze(memory.PANIC, cpu, cpu.symbols["panic"] + 4)
    dump = machine.dump()
    assert story.report(dump)["signature"] == "panic:unknown"
    assert "It had got to panic+0x4" in story.text("report", dump)


def test_a_cpu_that_went_offline_is_doing_nothing(machine):
    dump = Scenario(machine, "offline", False).dump
    report = story.report(dump)
    cpu = report["cpus"][0]
    assert (cpu["trace_end"], cpu["pid"], cpu["stack"], cpu["spinning"]) == (
        "offline", None, [], False)
    assert report["covered_ns"]
    assert re.search(r"^  0 +- +offline$", story.text("report", dump), re.M)


def test_the_path_of_a_bystander_does_not_lead_to_the_fault(machine):
    dump = Scenario(machine, "recording", False).dump
    text = story.text("report", dump, "--cpu", 0)
    assert not story.report(dump, "--cpu", 0)["fault"]["in_trace"]
    assert "to the fault" not in text and "every CPU" not in text


def test_with_the_record_of_the_freeze_lost_the_kernel_is_not_said_to_run(machine):
    for task, function, handler, tsc in ((IDLE, "do_idle", "asm_exc_nmi", 500),
                                         (NEW, "b", "asm_exc_page_fault", 100)):
        cpu = machine.cpu(task, function)
        cpu.record = {"freeze_ip": cpu.ip, "freeze_tsc": cpu.tsc + tsc}
        cpu.interrupt(handler)
    report = story.report(machine.dump(
        damage=lambda image: image.write(machine.kernel.places["status"], b"XXXX")))
    assert report["signature"] == "unknown:b" and not report["fault"]["in_trace"]
    assert report["headline"].startswith("Frozen, but")


def test_a_hang_is_not_blamed_on_a_cpu_whose_trace_ended_long_before(machine):
    lent, stuck = machine.cpu(OLD, "a"), machine.cpu(NEW, "c")
    lent.laps(500)
    lent.entries.append(memory.owner(memory.STOP, lent.tsc + 1, PERF_PT))
    stuck.tick(SECOND)
    stuck.call("d")
    lent.record = stuck.record = {"flags": 0, "stop_cause": 0}
    report = story.report(machine.dump())
    assert (report["signature"], report["cpus"][0]["trace_end"]) == ("no_freeze:d", "perf_pt")


@pytest.mark.parametrize("state", ["full", "lent", "damaged"])
def test_a_task_that_ran_unseen_on_another_cpu_makes_no_stray_return(machine, state):
    cpu, unseen = machine.cpu(NEW, "a"), machine.cpu(IDLE, "do_idle")
    cpu.call("b")
    cpu.call("schedule")
    machine.switch(cpu, IDLE, cpu.callers("do_idle"))
    cpu.tick(SECOND)
    machine.switch(cpu, NEW, cpu.callers("c", "d", "schedule"))
    cpu.ret()
    machine.freeze(memory.OOPS, cpu, cpu.ip, fault=PAGE_FAULT)
    cpu.interrupt("asm_exc_page_fault")
    unseen.leaf("leaf")
    unseen.ring = {"full": state == "full"}
    unseen.entries = [memory.owner(memory.STOP, unseen.tsc + 1, PERF_PT)] * (state == "lent")
    dump = machine.dump(damage=lambda image: image.write(
        machine.kernel.places["cpus"] + ROW_SIZE, b"X" * (state == "damaged")))
    assert story.report(dump)["signature"] == "bad_read:d"
    assert "!!" not in story.text("report", dump) + story.text("calls", dump)


@pytest.mark.parametrize("left", [False, True])
def test_a_cpu_spins_only_until_it_leaves_the_loop(tmp_path, left):
    subprocess.run(["gcc", "-nostdlib", "-static", "-Wl,-Ttext=0x401000,-e0", "-xassembler", "-",
                    "-o", tmp_path / "program"], check=True, text=True,
                   input="spin: jnz spin; .rept 100; nop; .endr")
    begin, end = (struct.pack("<BQ", puppet.FUP, 0x401000 + offset) for offset in (0, 100 * left))
    (tmp_path / "trace").write_bytes(puppet.PSB + puppet.MODE_64 + begin + puppet.PSBEND +
                                     b"\x06" * 200 + b"\x04" * left + end + puppet.PGD_NOWHERE)
    [cpu] = story.report("--pt", tmp_path / "trace", "-e", tmp_path / "program")["cpus"]
    assert cpu["spinning"] != left


def test_the_time_of_a_lockup_counts_from_the_last_gap(machine):
    cpu = machine.cpu(NEW, "a")
    cpu.call("b")
    cpu.laps(200)
    with cpu.overflow():
        cpu.tick(SECOND)
    # The CPU tells the time between the OVF and the FUP.
    cpu.data, fup = cpu.data[:-9], cpu.data[-9:]
    cpu.tick(0)
    cpu.data += fup
    cpu.laps(200)
    cpu.tick(SECOND)
    cpu.laps(200)
    machine.freeze(memory.HARD_LOCKUP, cpu, cpu.ip)
    cpu.interrupt("asm_exc_nmi")
    assert story.report(machine.dump())["fault"]["stuck_ns"] == SECOND + 100


@pytest.mark.parametrize("name, trap, stale, words", [
    (b"int3", 3, 0, "int3"), (b"int3", 3, 14, "int3"), (b"bounds", 5, 0, "bounds"),
    (b"unexpected #NM exception", 7, 13, "device not available"),
    (b"Split lock detected\n", 17, 0, "alignment check"),
    (b"invalid or fatal FRED event", None, 0, "invalid or fatal FRED event"),
    (b"VE fault", 20, 20, "VE fault"), (b"divide error", 0, 0, "divide error")])
def test_an_exception_has_the_name_that_the_kernel_gave_it(machine, name, trap, stale, words):
    cpu = machine.cpu(NEW, "a")
    machine.freeze(memory.OOPS, cpu, cpu.ip, fault=(stale, 0, 0), message=name)
    cpu.interrupt("asm_exc_page_fault")
    report = story.report(machine.dump())
    assert report["headline"].startswith(f"Oops: {words} in a+")
    assert (report["signature"], report["cause"].get("trap")) == ("oops:a", trap)
