# SPDX-License-Identifier: GPL-2.0
"""One running kernel: the control files, failures that it survives, hotplug and suspend."""

from pathlib import Path

import pytest

from harness import model, vm
from harness.failures import trigger
from harness.record import (PSB, Cause, Cpu, Entry, Freeze, Reason, Record, Ring, State, Status,
                            bytes_since, guest_program, packets)
from recorder.control import PRELUDE, lines, snap

SCRIPTS = {
    "boot": "cat $P/state $P/why_off; snap boot",
    "hold": """arm
        mkfifo /tmp/held; (exec 3> $P/hold; echo > /tmp/held; exec sleep 1000) &
        read x < /tmp/held
        snap held_a; work 100; snap held_b; fails arm $P/state; fails off $P/state
        kill -9 $!; wait $! || true
        work 100; snap released""",
    "freeze": """arm; echo freeze > $P/state; cat $P/state; snap frozen_a; work 100; snap frozen_b
        arm; cat $P/state; snap armed""",
    "oops": f"""set_option freeze oops; arm; dmesg -c > /dev/null
        sh -c '{trigger("oops")}' || true
        cat $P/state; until dmesg | grep 'the trace is frozen' > /dev/null; do sleep 0.1; done
        sh -c '{trigger("bug")}' || true; snap oops""",
    "warn": f"""arm; {trigger("warn")}; cat $P/state
        set_option freeze warn,softlockup; {trigger("warn")}; cat $P/state; snap warn
        grep -w ptlog_crash_warn /proc/kallsyms""",
    "rearm": f"""arm; set_option rearm 1; {trigger("warn")}
        await recording; set_option rearm ''; snap rearm""",
    "call": f"arm; {trigger('freeze')}; {trigger('freeze')}; snap call",
    "notice": "arm; /share/notice",
    "refusals": """fails thaw $P/state; fails 1K $P/options/buf_len
        fails mtc_period=5 $P/options/config; fails jiffies $P/options/addr0
        set_option addr0 schedule; fails vfs_read $P/options/skip; set_option addr0 ''
        cat $P/options/buf_len $P/options/skip""",
    "modes": "cd $P; stat -c '%a %n' state directory hold options/config",
    "filter": """set_option addr0 ksys_read; set_option cpus 0; set_option config cyc,mtc=0
        arm; work 50; snap filter; grep -w ksys_read /proc/kallsyms
        set_option addr0 ''; set_option skip ksys_read; arm; work 50; snap skip
        set_option skip ''; set_option cpus ''; set_option config '' """,
    "once": """set_option mode once; set_option buf_len 64K; arm; work 2000; snap once
        work 100; snap once_later; set_option mode '' """,
    # Three regions, of 128K, 64K and 32K.
    "regions": """set_option buf_len 224K; arm
        until [ -e region_0.snap -a -e region_1.snap -a -e region_2.snap ]; do
            work $((i = i % 90 + 13)); snap region
            mv region.snap region_$(((head >= 131072) + (head >= 196608))).snap
        done""",
    "pads": """set_option addr0 __x64_sys_umask; set_option config mtc=0; arm
        exec 3> $P/hold; snap unwrapped
        /usr/bin/dd if=/dev/zero of=/dev/mem bs=$((size - head)) count=1 \\
            oflag=seek_bytes seek=$((base + head))
        exec 3>&-; snap pads; set_option addr0 ''; set_option config '' """,
    "off": """echo off > $P/state; cat $P/state $P/why_off; fails freeze $P/state; snap off
        set_option buf_len 1G; fails arm $P/state; cat $P/why_off
        set_option buf_len 9M; arm; snap large; set_option buf_len 1M; arm""",
    "hotplug": f"""O=/sys/devices/system/cpu/cpu1/online
        echo 0 > $O; snap offline; echo 1 > $O; snap online
        echo 0 > $O; set_option buf_len 512K; arm; {model.mark("replugged")}
        echo 1 > $O; taskset -c 1 true; snap replugged""",
    "selftest": f"{vm.CHECKOUT}/tools/testing/selftests/ptlog/recorder.sh",
    # Shared folders do not outlast a suspend, so this is last, and is read from the RAM.
    "suspend": f"""set_option buf_len 1M; arm; {model.mark("suspending")}
        echo deep > /sys/power/mem_sleep
        (echo mem > /sys/power/state; echo freeze > $P/state; echo '<0>awake' > /dev/kmsg)""",
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("control")
    guest_program(directory)
    vm.compile(Path(__file__).with_name("notice.c"), directory, "-static")
    return vm.cases(directory, {name: PRELUDE + script for name, script in SCRIPTS.items()},
                    append="early_pt early_pt_buf_len=256K", timeout=900,
                    ram=directory / "ram", on=[("] awake", "end")],
                    qemu=model.options(log=directory / "model.log"))


def test_every_cpu_records_from_boot(guest):
    assert lines(guest, "boot") == ["recording", "none"]
    record = snap(guest, "boot")
    assert len(record.cpus) == 2
    for number, cpu in enumerate(record.cpus):
        assert (cpu.signature, cpu.ring.size) == (0x506e3, 256 * 1024)
        assert PSB in record.trace(number)
    switches = list(record.entries(record.cpus[0].store, Entry.SWITCH))
    assert "swapper/0" in {switch.next_comm for switch in switches}
    assert [module.name for module in record.modules] == ["ptlog_crash"]


def test_a_hold_pauses_until_its_holder_is_killed(guest):
    assert lines(guest, "hold") == ["Device or resource busy"] * 2
    first, second, released = (snap(guest, name) for name in ("held_a", "held_b", "released"))
    assert first.trace(0) == second.trace(0) != released.trace(0)
    assert released.stops(0)[-1] == Cause.HOLD


def test_freeze_keeps_the_rings_and_arm_empties_them(guest):
    assert lines(guest, "freeze") == ["frozen", "recording"]
    first, second, armed = (snap(guest, name) for name in ("frozen_a", "frozen_b", "armed"))
    assert [freeze.reason for freeze in first.freezes] == [Reason.USER]
    assert all(first.trace(cpu) == second.trace(cpu) for cpu in (0, 1))
    assert not armed.freezes and armed.status.earlier == first.status.earlier + 1
    assert [cpu.flags for cpu in armed.cpus] == [0, 0]
    assert not armed.boot.data and not armed.status.flags & Status.FROM_BOOT
    times = [packet["tsc"] for packet in packets(armed.trace(0)) if packet["type"] == "psbend"]
    assert min(times) >= armed.status.armed


def test_an_oops_stops_the_rings_on_request_and_a_later_one_does_not_claim_them(guest):
    assert lines(guest, "oops") == ["frozen"]
    record = snap(guest, "oops")
    oops, bug = record.freezes
    assert (oops.reason, oops.trap, oops.address) == (Reason.OOPS, 14, 0)
    assert oops.flags == Freeze.STOPPED | Freeze.SURVIVED | Freeze.REGS | Freeze.TRAP
    assert (bug.reason, bug.flags) == (Reason.BUG, Freeze.SURVIVED | Freeze.REGS | Freeze.TRAP)
    assert [cpu.flags for cpu in record.cpus] == [Cpu.ASKED | Cpu.ANSWERED] * 2
    assert bytes_since(record.trace(oops.cpu), oops.ip) <= 16 * 1024


def test_a_warning_freezes_only_on_request(guest):
    unasked, asked, symbol = lines(guest, "warn")
    assert (unasked, asked) == ("recording", "frozen")
    record = snap(guest, "warn")
    (warn,) = record.freezes
    assert (warn.reason, warn.flags) == (Reason.WARN, Freeze.STOPPED | Freeze.SURVIVED)
    assert bytes_since(record.trace(warn.cpu), int(symbol.split()[0], 16)) <= 16 * 1024


def test_the_recorder_rearms_by_itself(guest):
    guest.output("rearm")
    before, after = snap(guest, "warn"), snap(guest, "rearm")
    assert after.status.state == State.RECORDING
    assert after.status.earlier == before.status.earlier + 2


def test_code_can_call_ptlog_freeze(guest):
    record = snap(guest, "call")
    (call,), (module,) = record.freezes, record.modules
    assert call.reason == Reason.CALL
    assert module.text <= call.ip < module.text + module.text_size


def test_a_freeze_wakes_pollers_and_sends_the_uevent_of_the_manuals_udev_rule(guest):
    assert {"woken: frozen", "ACTION=change", "SUBSYSTEM=ptlog",
            "PTLOG_STATE=frozen"} <= set(lines(guest, "notice"))


def test_a_bad_write_changes_nothing(guest):
    assert lines(guest, "refusals") == ["Invalid argument"] * 5 + ["256K", ""]
    assert "this CPU has mtc_period=0,3,6,9" in guest.console


def test_only_root_gets_at_the_trace(guest):
    assert lines(guest, "modes") == ["644 state", "400 directory", "200 hold", "600 options/config"]


def targets(record):
    return {int(packet["ip"], 16) for packet in packets(record.trace(0))
            if packet["type"] in ("tip", "tip_pge") and packet.get("ip")}


def test_a_range_holds_the_trace_to_one_function(guest):
    start = int(guest.output("filter").split()[0], 16)
    record = snap(guest, "filter")
    ring = record.cpus[0].ring
    assert ring.first0 == start and ring.ctl >> 32 == 0x1 and ring.ctl & 0x202 == 0x2
    assert start in targets(record)
    assert all(start <= target <= ring.last0 for target in targets(record))
    assert not record.cpus[1].ring.kind and record.cpus[1].cause == Cause.OFF


def test_skip_leaves_one_function_out(guest):
    function, record = snap(guest, "filter").cpus[0].ring, snap(guest, "skip")
    ring = record.cpus[0].ring
    assert (ring.last0 + 1, ring.first1 - 1) == (function.first0, function.last0)
    assert len(targets(record)) > 10
    assert not any(function.first0 <= target <= function.last0 for target in targets(record))


def test_once_stops_when_full_and_stays_stopped(guest):
    full, later = snap(guest, "once"), snap(guest, "once_later")
    cpu = later.cpus[0]
    assert cpu.ring.flags == Ring.STOPPED | Ring.ONCE | Ring.FULL and cpu.cause == Cause.FULL
    assert len(full.trace(0)) == 64 * 1024 and full.trace(0) == later.trace(0)
    assert full.trace(0).lstrip(b"\0").startswith(PSB)


@pytest.mark.parametrize("region", range(3))
def test_the_newest_packet_is_last_in_whichever_region_the_trace_stops(guest, region):
    guest.output("regions")
    record = snap(guest, f"region_{region}")
    times = [packet["tsc"] for packet in packets(record.trace(0)) if packet["type"] == "psbend"]
    last_stop = list(record.entries(record.cpus[0].store, Entry.STOP))[-1]
    assert times == sorted(times) and times[-1] <= last_stop.tsc
    assert last_stop.offset == record.cpus[0].ring.head


def test_a_ring_with_padding_after_the_write_position_still_counts_as_wrapped(guest):
    guest.output("pads")
    assert not snap(guest, "unwrapped").cpus[0].ring.flags & Ring.WRAPPED
    ring = snap(guest, "pads").cpus[0].ring
    assert ring.flags & Ring.WRAPPED and ring.valid == ring.size


def test_off_frees_everything_and_arm_allocates_again(guest):
    assert lines(guest, "off") == ["off", "not_asked", "Invalid argument",
                                   "Cannot allocate memory", "no_memory"]
    off, large = snap(guest, "off"), snap(guest, "large")
    assert not any(cpu.ring.kind or cpu.store.data for cpu in off.cpus) and not off.code.data
    assert sum(size for _, size in large.regions(1)) == 9 << 20


def since(guest, mark):
    events = model.log(guest.directory / "model.log")
    names = [event["event"] for event in events]
    return events[names.index(mark):]


def test_a_cpu_stops_when_it_goes_offline_and_resumes(guest):
    guest.output("hotplug")
    assert snap(guest, "offline").cpus[1].cause == Cause.OFFLINE
    record = snap(guest, "online")
    assert Cause.OFFLINE in [entry.cause for entry in record.entries(record.cpus[1].store,
                                                                     Entry.START)]
    assert not any(event["ctl"] & 1 for event in model.log(guest.directory / "model.log", "init"))


def test_a_cpu_that_comes_back_writes_to_its_new_ring(guest):
    record = snap(guest, "replugged")
    events = [event for event in since(guest, "replugged") if event.get("cpu") == 1]
    until_held = events[:[event["event"] for event in events].index("disable")]
    assert record.trace(1) and not model.outside(until_held, record.regions(1))


def test_after_suspend_every_register_is_programmed_again(guest):
    (record,), events = Record.all_in_ram(guest.directory / "ram"), since(guest, "suspending")
    wakeups = [event for event in events if event["event"] == "wakeup"]
    assert len(wakeups) == 2 and not any(event["ctl"] & 1 for event in wakeups)
    after = events[events.index(wakeups[-1]):]
    assert {event["cpu"] for event in after if event["event"] == "wrote"} == {0, 1}
    assert not model.outside(events, record.regions(0) + record.regions(1))
    assert Cause.SUSPEND in record.stops(0)


def test_the_kselftest_passes_without_skips(guest):
    results = [line for line in lines(guest, "selftest") if line.startswith(("ok", "not ok"))]
    assert len(results) == 7
    assert not [line for line in results if "SKIP" in line or "not ok" in line]


def test_the_hardware_refused_nothing(guest):
    assert not model.log(guest.directory / "model.log", "gp", "error")
    assert "Uhhuh" not in guest.console
