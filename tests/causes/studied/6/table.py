# SPDX-License-Identifier: GPL-2.0
"""Bugs that were written apart from the analysis. They are model-labelled, from the source."""

from harness.bugs import BAD_ACCESS, BLOCKED, HUNG_TASKS, Bug, commands, fault_in


def text(size: int) -> str:
    return "write=" + ("Sphinx_of_black_quartz." * 30)[:size]


def ovlplane() -> dict[str, Bug]:
    enable, disable, width, flip, layout = commands(5)
    used = (f"open=/dev/ovlplane {layout}2 {text(64)} {width}640 elsewhere {enable}720 {flip}720 "
            "+2M")
    return {
        # The buffer is taken away before the other CPU's vblank timer is stopped.
        "ovlplane_1": Bug("race", "ovl_disable", "ovlplane",
                          f"{used} {flip}600 {width}1280 damage {disable}1",
                          fault_in("ovl_vblank"), "memory calls"),
        # Scaling up makes the step 0, which matters once the plane is on again.
        "ovlplane_2": Bug("bad_value", "ovl_set_width", "ovlplane",
                          f"{used} {disable}0 damage {width}1920 {layout}1 +9M {text(32)} "
                          f"{enable}1080",
                          fault_in("ovl_vblank", "divide error"), "proc pipes"),
        # The palette's length is checked in bytes, and filled in colours.
        "ovlplane_3": Bug("overrun", "ovl_write", "ovlplane",
                          f"{used} elsewhere damage {text(72)} {width}320 +150M {text(64)} "
                          f"{flip}720",
                          fault_in(r"ovl_flip|ovl_fb_create"), "files calls"),
    }


def opptab() -> dict[str, Bug]:
    add, floor, request = commands(3)
    knob = "put=/sys/module/oppcool/parameters/"
    used = (f"open=/dev/opptab {add}200000 {add}400000 {add}800000 {floor}200000 {request}500000 "
            f"{knob}cap,600000 {request}900000 {knob}cap,0 {request}900000 read")
    both = "opptab oppcool"
    return {
        # One of a module's two notifiers stays registered when it is unloaded.
        "opptab_1": Bug("unloaded_code", "cool_start_stats|cool_exit", both,
                        f"{used} {knob}stats,1 {request}200000 damage unload=oppcool +4M "
                        f"{floor}400000 elsewhere {request}800000",
                        rf"(?s){BAD_ACCESS}.*notifier_call_chain", "pipes proc"),
        # Another module keeps an error as the policy's cap.
        "opptab_2": Bug("bad_pointer", "cool_set_cap", both,
                        f"{used} elsewhere damage {knob}cap,100000 +2M read {floor}400000 "
                        f"{add}1000000 {request}400000",
                        fault_in("opp_update_work"), "forks tcp"),
        # A search that finds nothing ends on the head of the list, which is kept as a point.
        "opptab_3": Bug("bad_pointer", "opp_set_min", both,
                        f"{used} damage {floor}900000 {request}400000 +60M {request}800000 read "
                        f"elsewhere {request}100000",
                        fault_in("opp_update_work"), "calls files"),
    }


def pdport() -> dict[str, Bug]:
    attach, detach, keepalive, mode, swap = commands(5)
    offer = "2c910108"
    used = (f"open=/dev/pdport {attach}0 write=3{offer * 3} {keepalive}4 {mode}0xff01 {swap}0 "
            f"sleep=15 {detach}0 {attach}1 write=7{offer * 7} +1M")
    return {
        # A message may count more objects than the array on the stack holds.
        "pdport_1": Bug("overrun", "pd_write", "pdport",
                        f"{used} damage write=a{offer * 10}",
                        r"stack-protector: .* pd_write", "tcp memory"),
        # A swap of roles and the entry to a mode take two locks in opposite orders.
        "pdport_2": Bug("deadlock", "pd_swap_work pd_enter_mode", "pdport",
                        f"{used} {swap}0 damage {mode}0x8087",
                        rf"(?s){BLOCKED}.*pd_(enter_mode|swap_work)", "calls pipes", HUNG_TASKS),
        # A second attach sets up the delayed work again while it is pending.
        "pdport_3": Bug("broken_timer", "pd_attach", "pdport",
                        f"{used} {keepalive}80 +500k elsewhere damage {attach}0 "
                        f"write=2{offer * 2} {keepalive}8 {mode}0xff01",
                        fault_in(r"\w*run_timer\w*|expire_timers"), "files proc"),
    }


def rcinput() -> dict[str, Bug]:
    decode, key, keyup, report = commands(4)
    power, mute = "write=10100101", "write=00001111"
    start = f"open=/dev/rcinput {key}0x1a5 {key}0x10f {keyup}8"
    used = f"{start} {power} {mute} {decode}8 {report}0 +2M"
    both = "rcinput rcwidth"
    return {
        # The decoder is unloaded with its timer pending.
        "rcinput_1": Bug("unloaded_code", "width_decode|width_exit", both,
                         f"{used} {keyup}900 {power} elsewhere {decode}1 {report}0 "
                         f"damage unload=rcwidth {mute} {decode}1 {report}0",
                         rf"(?s){BAD_ACCESS}.*call_timer_fn", "memory pipes"),
        # The decoder pads a full frame, into the links of the next one.
        "rcinput_2": Bug("overrun", "width_decode", both,
                         f"{start} {power} {decode}1 {power}{'01' * 20} {mute} {power} "
                         f"elsewhere damage {decode}1 +900k {mute} {keyup}12 {decode}8",
                         fault_in("rc_decode"), "calls tcp"),
        # A scancode that is not in the keymap is taken to be there.
        "rcinput_3": Bug("bad_pointer", "rc_report", both,
                         f"{used} repeat=20 {power} write=11110000 {decode}30 +100k "
                         f"damage {report}0",
                         fault_in("rc_report"), "files forks"),
    }


def raidmap() -> dict[str, Bug]:
    add, remove, submit, complete, cancel, rename = commands(6)
    writes = f"{submit}81920 {submit}1638400 {submit}409600"
    used = (f"open=/dev/raidmap {add}0 {add}1 {add}2 {rename}1 {writes} {complete}0 {cancel}0 "
            f"{text(100)} {remove}2 +1M")
    return {
        # The disk that is preferred for the superblock is removed, and a note takes its memory.
        "raidmap_1": Bug("use_after_free", "rm_remove_disk", "raidmap",
                         f"{used} {writes} damage {remove}0 repeat=30 {text(300)} {rename}1 +10M "
                         f"{writes} elsewhere {complete}0",
                         fault_in("rm_complete"), "calls files"),
        # Without a disk, a request is freed by an inlined helper and again by its caller.
        "raidmap_2": Bug("double_free", "rm_submit", "raidmap",
                         f"{used} {remove}0 {remove}1 damage failing {submit}2048 +2M {add}0 "
                         f"{add}1 {rename}0 {writes}",
                         fault_in(r"kmem_cache_alloc\w*"), "pipes proc"),
        # The pending list is spliced away, but its head is not emptied.
        "raidmap_3": Bug("broken_list", "rm_cancel", "raidmap",
                         f"{used} {writes} elsewhere damage {cancel}0 {rename}0 +600k {text(60)} "
                         f"{complete}0",
                         fault_in("rm_complete"), "tcp memory"),
    }


DRIVERS = (ovlplane, opptab, pdport, rcinput, raidmap)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
