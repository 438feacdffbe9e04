# SPDX-License-Identifier: GPL-2.0
"""Reports that need what a ring has lost: lockups and hung tasks, on built dumps with excerpts."""

import struct

import pytest
from dumps.test_saved import contents
from harness import memory, puppet, story, tool
from harness.memory import HARD_LOCKUP, HUNG_TASK, LOOP, NMI, SLEEP, STALL
from report.test_report import DEADLINE, IDLE, NOWHERE, TASK, fault_at, path, stop

OTHER, CHECKER = (9, b"other"), (40, b"khungtaskd")
SECRET_WORD, DATA_ADDRESS = 0x7365637265742121, 0xffffffff9abcdef0
SPIN = "native_queued_spin_lock_slowpath"


@pytest.fixture(autouse=True)
def version_2(machine):
    machine.kernel.version = 2


def sure(report):
    """The frames of the path that are certain."""
    return [line["function"] for line in report["path"]
            if line["on_stack"] and not line.get("unsure")]


def fill(cpu, *calls):
    """More than a ring of a loop, which takes two seconds."""
    for _ in range(200):
        cpu.tick(10**7)
        cpu.laps(60)
        cpu.leaf(*calls)
        cpu.sync()


def keep(machine, cpu, kind, start=0, task=TASK, since=0, tsc=0, switches=0):
    """An excerpt of the trace from the offset start up to here."""
    cpu.record.setdefault("excerpts", []).append(machine.kernel.excerpt(
        kind, bytes(cpu.data[start:]), tsc or cpu.tsc, since, task, switches))


def catch(machine, cpu, reason=HARD_LOCKUP):
    address = cpu.ip
    stop(cpu)
    machine.freeze(reason, cpu, address)


def enter(machine, *calls, task=TASK):
    cpu = machine.cpu(task, "a")
    for name in calls:
        cpu.call(name)
    cpu.laps(60)
    return cpu


def spin_on_lock(machine, caller="c", task=TASK):
    cpu = enter(machine, "b", caller, "_raw_spin_lock", SPIN, task=task)
    keep(machine, cpu, STALL, task=task)
    fill(cpu)
    return cpu


@pytest.mark.parametrize("reason, kind", [(HARD_LOCKUP, "hard_lockup"), (12, "rcu_stall"),
                                          (DEADLINE, "deadline"), (NMI, "nmi")])
def test_a_spin_on_a_lock_is_blamed_on_its_caller_from_the_excerpt(machine, tmp_path, reason, kind):
    catch(machine, spin_on_lock(machine), reason)
    dump = machine.dump(ring=4 * memory.PAGE)
    tool.run("save", dump, "-o", tmp_path / "saved")
    for report in story.report(dump), story.report(tmp_path / "saved"):
        assert report["signature"] == f"{kind}:c"
        assert sure(report)[-4:] == ["b", "c", "_raw_spin_lock", SPIN]
        assert [gap["cause"] for gap in report["gaps"]] == ["overwritten"]
        assert 0 < report["covered_ns"] < 1.6e9 and not report["fault"]["way_in_lost"]


def test_the_other_side_of_a_deadlock_has_its_callers_too(machine):
    catch(machine, spin_on_lock(machine))
    stop(spin_on_lock(machine, "e", OTHER))
    text = story.text("report", machine.dump(ring=4 * memory.PAGE))
    assert f"{SPIN} <- _raw_spin_lock <- e <- b, spinning for at least 2.0 s" in text


def test_a_loop_that_begins_late_is_entered_from_the_frames_of_the_stall(machine):
    cpu = enter(machine, "b", "c", "d")
    keep(machine, cpu, STALL)
    keep(machine, cpu, LOOP)
    fill(cpu, "leaf")
    start = len(cpu.data)
    cpu.call("leaf")
    cpu.sync()
    cpu.ret()
    cpu.ret()
    cpu.call("e")
    cpu.laps(60)
    keep(machine, cpu, LOOP, start)
    fill(cpu, "other")
    catch(machine, cpu)
    report = story.report(machine.dump(ring=4 * memory.PAGE))
    assert report["signature"] == "hard_lockup:e" and not report["fault"]["way_in_lost"]
    assert sure(report)[-3:] == ["b", "c", "e"]
    assert 2e9 <= report["fault"]["stuck_ns"] < 2.1e9


def test_a_loop_whose_start_is_in_no_excerpt_gets_no_callers_from_another(machine):
    cpu = enter(machine, "b", "c")
    keep(machine, cpu, STALL)
    fill(cpu)
    cpu.ret()
    cpu.call("e")
    fill(cpu)
    catch(machine, cpu)
    report = story.report(machine.dump(ring=4 * memory.PAGE))
    assert report["signature"] == "hard_lockup:e" and report["fault"]["way_in_lost"]
    assert {"b", "c"} <= set(path(report, on_stack=True, unsure=True))


def save_stack(cpu):
    """As the kernel saves it, with data between the return addresses."""
    words = [word for _, ret in reversed(cpu.stack) for word in (ret, SECRET_WORD, DATA_ADDRESS)]
    cpu.record["state"] = struct.pack(f"<Q128xQ32x24xI4x{len(words)}Q", 1, cpu.ip, 8 * len(words),
                                      *words).ljust(2 * memory.PAGE, b"\0")


@pytest.mark.parametrize("caller", ["c", "e"])
def test_the_real_stack_tells_whether_a_spin_is_the_one_in_the_excerpt(machine, tmp_path, caller):
    cpu = spin_on_lock(machine)
    for _ in range(3):
        cpu.ret()
    for name in caller, "_raw_spin_lock", SPIN:
        cpu.call(name)
    fill(cpu)
    save_stack(cpu)
    catch(machine, cpu)
    dump, saved = machine.dump(ring=4 * memory.PAGE), tmp_path / "saved"
    tool.run("save", dump, "-o", saved)
    for report in story.report(dump), story.report(saved):
        assert report["signature"] == ("hard_lockup:c" if caller == "c" else f"hard_lockup:{SPIN}")
        assert ("c" in sure(report), report["fault"]["way_in_lost"]) == (
            caller == "c", caller != "c")
    for word in SECRET_WORD, DATA_ADDRESS:
        assert word.to_bytes(8, "little") not in contents(saved)


def test_the_next_tasks_stack_does_not_refute_a_cpu_that_is_caught_in_a_switch(machine):
    cpu = enter(machine, "b", "c")
    keep(machine, cpu, STALL)
    fill(cpu)
    cpu.call("schedule")
    cpu.call("__switch_to")
    cpu.stack = cpu.callers("d", "e")
    save_stack(cpu)
    catch(machine, cpu)
    assert {"b", "c"} <= set(sure(story.report(machine.dump(ring=4 * memory.PAGE))))


def test_frames_do_not_hold_across_a_gap_of_another_kind(machine):
    cpu = spin_on_lock(machine)
    with cpu.overflow():
        cpu.laps(10)
    cpu.laps(10)
    catch(machine, cpu)
    report = story.report(machine.dump(ring=4 * memory.PAGE))
    assert {"b", "c"} <= set(path(report, on_stack=True, unsure=True))


def test_an_interrupt_on_either_side_of_the_gap_is_not_taken_for_one(machine):
    cpu = enter(machine, "b", "c", "leaf")
    cpu.interrupt("asm_sysvec_timer")
    cpu.laps(5)
    keep(machine, cpu, STALL)
    cpu.ret("iret")
    cpu.ret()
    cpu.interrupt("asm_sysvec_timer")
    fill(cpu)
    cpu.ret("iret")
    cpu.laps(500)
    catch(machine, cpu)
    report = story.report(machine.dump(ring=4 * memory.PAGE))
    assert path(report, on_stack=True) == ["a", "b", "c"]


@pytest.mark.parametrize("reason", [DEADLINE, NMI])
def test_a_livelock_that_schedules_is_said_to_have_lost_its_way_in(machine, reason):
    cpu = enter(machine, "b", "c")
    fill(cpu, "schedule")
    cpu.call("schedule")
    catch(machine, cpu, reason)
    dump = machine.dump(ring=4 * memory.PAGE)
    text = story.text("report", dump)
    assert story.report(dump)["fault"]["way_in_lost"]
    assert "The way in is lost" in text and "early_pt_skip" not in text


def block(machine, cpu, task, *calls, switches=5, kept=True):
    """The task comes onto the CPU, calls its way into a sleep, and gives way to OTHER again."""
    start = len(cpu.data)
    cpu.sync()
    cpu.tick(10**5)
    since = cpu.tsc + 1
    other = machine.switch(cpu, task, cpu.callers("a"))
    for name in *calls, "rwsem_down_read_slowpath", "schedule":
        cpu.tick(10**4)
        cpu.call(name)
    tsc = cpu.tsc + 1
    machine.switch(cpu, OTHER, other, count=switches)
    cpu.tick(10**5)
    cpu.leaf("leaf")
    if kept:
        keep(machine, cpu, SLEEP, start, task, since, tsc, switches)


def forget_switches(cpu):
    cpu.entries, cpu.record["lost_tsc"] = [], cpu.tsc
    fill(cpu, "leaf")


def find_hung(machine, switches=5):
    cpu = machine.cpu(CHECKER, "d", tsc=max(each.tsc for each in machine.cpus))
    cpu.call("ptlog_alarm")
    machine.freeze(HUNG_TASK, cpu, cpu.stack[-1][1], hung=(switches, TASK[0]), message=TASK[1])
    for other in machine.cpus[:-1]:
        stop(other)
    return machine.dump(ring=4 * memory.PAGE)


@pytest.mark.parametrize("overwritten", [False, True])
def test_a_hung_task_is_shown_on_its_way_into_the_sleep(machine, tmp_path, overwritten):
    cpu = machine.cpu(OTHER, "e")
    block(machine, cpu, (77, b"bystander"), "d", kept=overwritten)
    block(machine, cpu, TASK, "b", "c", kept=overwritten)
    block(machine, cpu, (78, b"bystander"), "e", kept=overwritten)
    if overwritten:
        forget_switches(cpu)
    dump = find_hung(machine)
    tool.run("save", dump, "-o", tmp_path / "saved")
    for report in story.report(dump), story.report(tmp_path / "saved"):
        assert report["signature"] == "hung_task:c" and not report["fault"]["way_in_lost"]
        assert report["headline"].startswith("Hung task demo-ctl (pid 812) in c+")
        assert (report["fault"]["pid"], report["fault"]["cpu"]) == (812, 0)
        assert sure(report)[1:4] == ["b", "c", "rwsem_down_read_slowpath"]
        assert (report["fault"]["stuck_ns"] > 2e9) == overwritten


@pytest.mark.parametrize("overwritten", [False, True])
def test_an_earlier_sleep_of_a_hung_task_is_not_taken_for_this_one(machine, overwritten):
    cpu = machine.cpu(OTHER, "e")
    block(machine, cpu, TASK, "b", "c", kept=overwritten)
    if overwritten:
        forget_switches(cpu)
    dump = find_hung(machine, switches=6)
    report = story.report(dump)
    assert (report["signature"], report["path"]) == ("hung_task:unknown", [])
    assert report["fault"]["way_in_lost"] and report["fault"]["pid"] == 812
    assert "The way in is lost" in story.text("report", dump)


def test_a_boot_that_has_waited_for_longer_than_a_ring_shows_where(machine):
    cpu = machine.cpu(OTHER, "e")
    block(machine, cpu, (1, b"swapper/0"), "b", "c")
    machine.switch(cpu, IDLE, cpu.callers("do_idle"))
    fill(cpu)
    catch(machine, cpu, DEADLINE)
    report = story.report(machine.dump(ring=4 * memory.PAGE))
    assert report["fault"]["pid"] == 1 and {"b", "c"} <= set(sure(report))


def test_the_sleeps_of_other_tasks_stay_out_of_the_report_of_an_oops(machine):
    cpu = machine.cpu(OTHER, "e")
    block(machine, cpu, TASK, "b", "c")
    forget_switches(cpu)
    cpu.call(NOWHERE)
    fault_at(machine, cpu)
    dump = machine.dump(ring=4 * memory.PAGE)
    report = story.report(dump)
    assert report["gaps"] == [] and report["covered_ns"] < 1.6e9
    assert "only its last" not in story.text("report", dump)
    assert {line["pid"] for line in story.calls(dump) if line.get("function") == "c"} == {812}


def nmi(cpu, *calls):
    cpu.interrupt("asm_exc_nmi")
    cpu.leaf(*calls)
    cpu.call("ptlog_arch_guard")
    cpu.call("pt_unit_peek")
    cpu.data += b"\xdd" + cpu.ip.to_bytes(8, "little") + puppet.PGD_NOWHERE
    cpu.entries += [memory.owner(kind, cpu.tsc + 1, memory.STOP_COPY, cpu.task)
                    for kind in (memory.STOP, memory.START)]
    cpu.tick(1000)
    cpu.data += b"\xd1" + (cpu.ip + puppet.SLOT * 2).to_bytes(8, "little") + b"\x04"
    cpu.function, cpu.ip = cpu.stack.pop()
    cpu.data += b"\xcd" + cpu.ip.to_bytes(8, "little")
    cpu.ret()
    cpu.ret("iret")


def test_the_recorders_own_interrupts_leave_no_line_no_gap_and_no_doubt(machine):
    cpu = enter(machine, "b", "c")
    nmi(cpu)
    cpu.leaf("leaf")
    nmi(cpu, "__perf_event_overflow")
    nmi(cpu)
    cpu.call(NOWHERE)
    fault_at(machine, cpu)
    dump = machine.dump()
    report = story.report(dump)
    assert path(report, on_stack=False) == ["leaf", "asm_exc_nmi", "__perf_event_overflow"]
    assert path(report, unsure=True) == [] and report["gaps"] == []
    assert [line.get("function") for line in story.calls(dump)].count("asm_exc_nmi") == 3


def warn(machine, cpu, reason, **options):
    cpu.call("ptlog_alarm")
    machine.freeze(reason, cpu, cpu.stack[-1][1], **options)


@pytest.mark.parametrize("reason, checker, signature", [
    (19, ["rwsem_down_read_slowpath", "schedule"], "schedule_bug:c"),
    (22, ["kfree", "d", "e"], "slab:c"), (24, ["kfree", "d"], "kfence:c"),
    (25, ["__ubsan_handle_out_of_bounds", "d"], "ubsan:c")])
def test_a_check_blames_the_code_that_it_was_made_for(machine, reason, checker, signature):
    warn(machine, enter(machine, "b", "c", *checker), reason)
    assert story.report(machine.dump())["signature"] == signature


def test_a_warning_that_got_no_copy_and_turned_fatal_still_ends_its_cpus_trace(machine):
    cpu, paused = enter(machine, "b", "c"), enter(machine, "e", task=OTHER)
    warn(machine, cpu, memory.WARN)
    for each in cpu, paused:
        each.entries.append(memory.owner(memory.STOP, each.tsc + 200, memory.STOP_REPORT))
    machine.freeze(memory.PANIC, cpu, 0, flags=memory.FATAL, later=10**9)
    dump = machine.dump()
    report, text = story.report(dump), story.text("report", dump)
    assert report["signature"] == "warn:c" and report["fault"]["in_trace"]
    assert [each["trace_end"] for each in report["cpus"]] == ["freeze", "report"]
    assert "Then       Panic" in text and "paused while a warning was printed" in text


def test_a_cpu_without_a_ring_is_said_to_have_none(machine):
    catch(machine, enter(machine, "b"))
    machine.cpu(OTHER, "e").record.update(buffer=b"", stop_cause=1)
    dump = machine.dump()
    assert "(no trace: the recorder has no ring for it)" in story.text("report", dump)
    assert "off: it has no ring" in story.text("status", dump)
