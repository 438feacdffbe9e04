# SPDX-License-Identifier: GPL-2.0
"""With early_pt alone, a failure that the kernel survives costs no later one its trace."""

import re
from pathlib import Path

import pytest

from harness import story, vm
from harness.crashes import DIRECT
from harness.failures import trigger
from harness.record import Cause, Copy, Reason, State, bytes_since, guest_program
from recorder.control import PRELUDE, lines, snap

ROUNDS = "/sys/module/ptlog_crash/parameters/rounds"


def killed(name):
    return f"sh -c '{trigger(name)}' || true"


# Nothing else is to wait for the CPU that gets stuck: no device, no worker that the
# scheduler has put there, and no late work of the boot.
CPU_0_ALONE = """until dmesg | grep 'Switched to clocksource tsc$' > /dev/null; do sleep 0.2; done
    taskset -p 1 $$ > /dev/null; arm
"""
THE_END = "cat $P/state $P/why_stopped; echo '<0>all done' > /dev/kmsg; sleep 1000"
SCRIPTS = {
    "warn": f"""dmesg -n 1; cat /sys/kernel/uevent_seqnum; {trigger("warn")}; snap warn_1
        {trigger("warn")}; snap warn_2; cat /sys/kernel/uevent_seqnum $P/state""",
    "storm": f"""arm; snap calm; echo 60 > {ROUNDS}; {trigger("warn_storm")}; snap storm
        cat $P/why_stopped""",
    "oops": f"""arm; {trigger("warn")}; /share/notice sh -c '{trigger("oops")}'; snap oops
        {trigger("warn")}; snap oops_warn; {killed("bug")}; {trigger("warn")}; snap two
        {killed("oops")}; snap three; cat $P/why_stopped""",
    "written_back": """echo frozen > $P/state; cat $P/why_stopped
        echo freeze > $P/state; cat $P/why_stopped; arm; cat $P/state""",
    "rearm": f"""set_option rearm 1; snap before_rearm; {killed("oops")}; cat $P/state
        await recording; set_option rearm ''; snap rearm""",
    # The other CPU never comes back, so this is last. No patch for the notes may wait for it.
    "stuck": f"""{CPU_0_ALONE}{trigger("halt_peer")}; {killed("oops")}
        snap stuck; arm; snap stuck_armed; echo off > $P/state; arm; {THE_END}""",
}


def run_cases(directory, scripts, append="", **options):
    guest_program(directory)
    vm.compile(Path(__file__).with_name("notice.c"), directory, "-static")
    return vm.cases(directory, {name: PRELUDE + script for name, script in scripts.items()},
                    append=f"early_pt early_pt_buf_len=256K isolcpus=1 irqaffinity=0 {append}",
                    mem=256, on=[("all done", "end")], **options)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("survived"), SCRIPTS, timeout=300)


def reasons(record):
    return [(copy.freezes[0].reason, bool(copy.flags & Copy.HELD)) for copy in record.copies]


def test_a_warning_gets_a_copy_that_the_next_replaces_and_sends_no_uevent(guest):
    before, after, state = lines(guest, "warn")
    assert before == after and state == "recording"
    first, second = snap(guest, "warn_1"), snap(guest, "warn_2")
    assert reasons(first) == reasons(second) == [(Reason.WARN, False)]
    assert second.copies[0].sequence == first.copies[0].sequence + 1


def test_a_storm_of_warnings_costs_a_bounded_number_of_copies(guest):
    assert lines(guest, "storm") == ["none"]
    calm, storm = snap(guest, "calm"), snap(guest, "storm")
    assert 1 <= storm.status.copies - calm.status.copies <= 5


def test_an_oops_is_announced_and_kept_while_the_rings_go_on(guest):
    assert {"woken: frozen", "PTLOG_STATE=frozen", "none"} <= set(lines(guest, "oops"))
    record = snap(guest, "oops")
    assert record.status.state == State.RECORDING and not record.freezes
    assert reasons(record) == [(Reason.OOPS, True)]
    (copy,) = record.copies
    oops = copy.freezes[0]
    assert bytes_since(record.copied_trace(copy, oops.cpu), oops.ip) <= 16 * 1024
    assert all(cpu.ring.size == 192 * 1024 for cpu in copy.cpus if cpu.ring.flags & 2)


def test_the_first_oops_stays_and_the_newest_takes_the_other_copy(guest):
    first, two, three = (snap(guest, name) for name in ("oops", "two", "three"))
    assert reasons(snap(guest, "oops_warn")) == [(Reason.OOPS, True), (Reason.WARN, False)]
    assert reasons(two) == [(Reason.OOPS, True), (Reason.BUG, True)]
    assert reasons(three) == [(Reason.OOPS, True)] * 2
    assert (two.status.replaced, three.status.replaced) == (0, 1)
    for cpu in 0, 1:
        assert three.copied_trace(three.copies[0], cpu) == first.copied_trace(first.copies[0], cpu)


def test_writing_back_frozen_stops_nothing_but_a_freeze_does(guest):
    assert lines(guest, "written_back") == ["none", "frozen", "recording"]


def test_the_time_to_rearm_drops_the_copy_and_leaves_the_rings(guest):
    assert lines(guest, "rearm") == ["frozen"]
    record = snap(guest, "rearm")
    assert not record.copies and record.status.armed == snap(guest, "before_rearm").status.armed


def test_a_cpu_that_takes_no_interrupt_is_held_and_armed_all_the_same(guest):
    assert "all done" in guest.console, guest
    assert guest.text("stuck.stdout").splitlines() == ["recording", "none"]
    before, armed = snap(guest, "stuck"), snap(guest, "stuck_armed")
    assert before.stops(1)[-1] == Cause.HOLD and before.copies[0].cpus[1].ring.size
    assert not armed.copies and 0 < len(armed.trace(1)) < len(before.trace(1))


@pytest.mark.full
def test_a_hard_lockup_is_announced_read_and_rearmed_while_its_cpu_is_stuck(tmp_path):
    guest = run_cases(tmp_path, {"stuck": f"""{CPU_0_ALONE}
        /share/notice taskset 2 sh -c 'echo HARDLOCKUP > {DIRECT}'
        ptlog report --json > stuck.json; ptlog save --rearm -o stuck.ptlog 2> /dev/null
        {THE_END}"""}, append="watchdog_thresh=1")
    assert "all done" in guest.console, guest
    printed = guest.text("stuck.stdout").splitlines()
    assert "PTLOG_STATE=frozen" in printed and printed[-2:] == ["recording", "none"]
    assert '"hard_lockup:lkdtm_HARDLOCKUP"' in guest.text("stuck.json")
    report = story.report(guest.directory / "stuck.ptlog")
    assert report["signature"] == "hard_lockup:lkdtm_HARDLOCKUP"
    assert "lkdtm_do_action" in [line.get("function") for line in report["path"]]
    assert not re.search("soft lockup|Uhhuh", guest.console)


def test_one_dump_explains_an_oops_and_the_panic_after_it(tmp_path):
    run = vm.boot(tmp_path, f"sh -c 'echo EXCEPTION > {DIRECT}'; "
                  f"dd if=/dev/zero of=/dev/null bs=1 count=30000; echo PANIC > {DIRECT}",
                  kdump=True, append="early_pt")
    assert run.status == 0, run
    panic, oops = (story.report(tmp_path / "vmcore", *words) for words in ([], ["--failure", 1]))
    assert panic["signature"] == "panic:lkdtm_PANIC" and panic["fault"]["in_trace"]
    assert oops["signature"] == "bad_write:lkdtm_EXCEPTION" and oops["fault"]["in_trace"]
