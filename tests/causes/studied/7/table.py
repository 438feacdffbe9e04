# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import HUNG_TASKS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|call_timer_fn)"


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={('Rain_before_seven,' * 80)[:size]}"


def ubivol() -> dict[str, Bug]:
    make, resize, map_leb, fastmap, erase, worn, scrub = commands(7)
    start = (f"open=/dev/ubivol {make}200 {resize}600 {fastmap}0 {map_leb}3 {erase}2 sleep=1 "
             f"{scrub}0 +1M")
    return {
        # A volume shrinks, and all of its old table is copied over the next heap objects.
        "ubivol_1": Bug("overrun", "ubi_resize_volume", "ubivol",
                        f"{start} {writes(40, 1200)} {make}1000 damage {resize}0x10190 +600k "
                        f"{map_leb}7 repeat=24 {make}400",
                        fault_in(ALLOCATOR), "proc pipes"),
        # An error is left where the fastmap should be, long before the next use.
        "ubivol_2": Bug("bad_pointer", "ubi_attach_fastmap", "ubivol",
                        f"{start} elsewhere damage failing {fastmap}2 +120M {erase}4 {make}50 "
                        f"{scrub}0 {map_leb}9",
                        fault_in("ubi_map"), "tcp files"),
        # The erase worker frees a worn block's entry, and leaves it in the table.
        "ubivol_3": Bug("use_after_free", "ubi_erase_worker", "ubivol",
                        f"{start} {worn}9 damage {erase}9 sleep=1 damaged {writes(200, 90)} "
                        f"elsewhere {writes(50, 90)} +4M {erase}5 {map_leb}1 {scrub}0",
                        fault_in("ubi_scrub_all"), "calls memory"),
    }


def wdog() -> dict[str, Bug]:
    run, stop, ping, governor, pretimeout = commands(5)
    modules = "wdog wdchip wdgov"
    start = f"open=/dev/wdog {run}0 {ping}0 {governor}0 {pretimeout}0 {stop}0 +1M"
    return {
        # The device keeps the callback of a governor that has been unloaded.
        "wdog_1": Bug("unloaded_code", "wdog_set_governor|wdog_unregister_governor", modules,
                      f"{start} {run}0 elsewhere damage unload=wdgov +3M {ping}0 {pretimeout}0",
                      fault("wdog_notify_pretimeout"), "calls tcp"),
        # A chip that may not be stopped is unloaded with its timer running.
        "wdog_2": Bug("unloaded_code", "wdchip_start|wdchip_exit|wdog_unregister_chip", modules,
                      f"{start} {run}1 {ping}0 damage unload=wdchip {ping}0 {pretimeout}0",
                      fault(TIMERS), "proc files"),
        # A governor puts its state in the chip's field. Its module is not on the stack.
        "wdog_3": Bug("bad_pointer", "wdgov_stamp_attach", modules,
                      f"{start} {run}0 {ping}0 elsewhere damage {governor}1 +2M {pretimeout}0 "
                      f"{governor}0 {pretimeout}0 +4M {ping}0",
                      fault_in("wdchip_ping"), "forks pipes"),
    }


def xfrmsa() -> dict[str, Bug]:
    add, delete, lifetime, window, receive, route, send = commands(7)
    start = (f"open=/dev/xfrmsa {add}1 {add}5 {add}9 {add}2 {window}0x8005 {receive}0x705 "
             f"{route}1 {send}500 {delete}2 sleep=40")
    return {
        # An RCU callback frees an association that the cached route still uses.
        "xfrmsa_1": Bug("use_after_free", "xsa_destroy|xsa_delete", "xfrmsa",
                        f"{start} elsewhere damage {delete}1 sleep=60 damaged {receive}0x905 "
                        f"+1M {send}800",
                        fault_in("xsa_output"), "pipes calls"),
        # The lifetime's timer unlinks an association, which then does not look unlinked.
        "xfrmsa_2": Bug("broken_list", "xsa_expire", "xfrmsa",
                        f"{start} elsewhere damage {lifetime}0x405 sleep=16 damaged +60M "
                        f"{receive}0x309 {add}6 {send}100 {delete}9 {delete}5",
                        fault_in("xsa_delete"), "memory tcp"),
        # The window is checked against bytes for words, so a packet flips a bit of a pointer.
        "xfrmsa_3": Bug("overrun", "xsa_input|xsa_set_window", "xfrmsa",
                        f"{start} {window}0x20001 {receive}0x1001 {send}60 +500k "
                        f"elsewhere damage {receive}0xd401 +1.5M {receive}0x2005 {send}900",
                        fault_in("xsa_output"), "tcp files"),
    }


def thermzone() -> dict[str, Bug]:
    update, poll, lower, limit, boost, resume = commands(6)
    start = (f"open=/dev/thermzone {resume}0 {update}0 {lower}60000 {limit}3 {boost}4 {poll}4 "
             f"+3M")
    return {
        # No trip lies above the temperature, and -1 is used as the index.
        "thermzone_1": Bug("overrun", "tz_lower_trip", "thermzone",
                           f"{start} damage {lower}105000 {lower}70000 {boost}20 {poll}900",
                           fault("tz_update"), "files forks"),
        # The fan's limit takes the two locks in the opposite order to an update.
        "thermzone_2": Bug("deadlock", "tz_set_fan_limit tz_update", "thermzone",
                           f"{start} meanwhile {update}0 sleep=1.5 damage {limit}1",
                           "blocked for more than", "calls pipes", HUNG_TASKS),
        # A resume sets up a timer that is pending, which then gets into two buckets.
        "thermzone_3": Bug("broken_timer", "tz_resume", "thermzone",
                           f"{start} {boost}90 {update}0 damage {resume}0 +300k {boost}30 "
                           f"{update}0",
                           fault(TIMERS), "proc memory"),
    }


DRIVERS = (ubivol, wdog, xfrmsa, thermzone)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
