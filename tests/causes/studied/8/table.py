# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

TIMER_WHEEL = r"(__run_timers|__run_timer_base|call_timer_fn|enqueue_timer|__mod_timer)"


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={('Slack_water_at_noon.' * 80)[:size]}"


def aioring() -> dict[str, Bug]:
    register, fill, deadline, sync, cancel, enter, drain = commands(7)
    start = (f"open=/dev/aioring {register}0x801 {register}0xc02 {fill}1 {fill}2 {sync}1 {sync}0 "
             f"{drain}0 +1M")
    return {
        # A buffer over the page limit is freed, and stays in the xarray.
        "aioring_1": Bug("use_after_free", "aioring_register", "aioring",
                         f"{start} failing {register}0x101 damage failing {register}0x803 +3M "
                         f"{fill}1 {drain}0 +1M {fill}2 {fill}3 {enter}0",
                         fault("aioring_work"), "memory calls", "slub_debug=P"),
        # A barrier does not set the buffer of a recycled request, which holds an old deadline.
        "aioring_2": Bug("bad_pointer", "aioring_prep_sync", "aioring",
                         f"{start} {fill}1 {deadline}50 {drain}0 +2M elsewhere damage {sync}0 "
                         f"{fill}2 {sync}2 +600k {enter}0",
                         fault_in("aioring_work"), "proc tcp"),
        # A cancelled request is still counted as in flight, so the ring never becomes idle.
        "aioring_3": Bug("no_wakeup", "aioring_cancel", "aioring",
                         f"{start} {fill}1 {fill}2 {sync}2 failing {cancel}1 damage {cancel}5 "
                         f"{enter}0 +2M {fill}1 close",
                         fault("aioring_release", BLOCKED), "calls files", HUNG_TASKS),
    }


def clkmux() -> dict[str, Bug]:
    create, remove, request, _, set_rate, get_rate, tune = commands(7)
    parent = "ioctl=103,"
    start = (f"open=/dev/clkmux {create}0 {create}1 {request}0 {parent}pll {set_rate}100000000 "
             f"open=/dev/clkmux {request}1 {parent}rtc {parent}xtal {set_rate}5000000 {tune}40 "
             f"{get_rate}0 +1M")
    return {
        # No source has the name, and the list's head is taken for the parent.
        "clkmux_1": Bug("bad_pointer", "clkmux_set_parent", "clkmux",
                        f"{start} damage {parent}pll2 use=1 +110M {parent}xtal {get_rate}0 "
                        f"{tune}48 use=2 {get_rate}0",
                        fault_in("clkmux_get_rate"), "calls tcp"),
        # A rate out of range drops a reference that the call never took.
        "clkmux_2": Bug("broken_refcount", "clkmux_set_rate", "clkmux",
                        f"{start} open=/dev/clkmux {request}1 elsewhere damage failing "
                        f"{set_rate}50 +2M {set_rate}1000000 {get_rate}0 close +1M use=1 "
                        f"{remove}1 {get_rate}0 +200k use=2 {get_rate}0",
                        fault_in("clkmux_get_rate"), "calls pipes"),
        # The mutex is kept when the PLL does not lock.
        "clkmux_3": Bug("lock_held", "clkmux_tune_pll", "clkmux",
                        f"{start} damage failing {tune}100 +3M meanwhile {get_rate}0",
                        fault("clkmux_get_rate", BLOCKED), "proc memory", HUNG_TASKS),
    }


def ctexpect() -> dict[str, Bug]:
    new, delete, select, zone, timeout = commands(5)
    modules = "ctexpect ctsip"
    start = (f"open=/dev/ctexpect {new}5060 {new}5062 {new}53 {select}5060 write=INVITE:7078 "
             f"{new}7078 write=REGISTER:5070:60000 {timeout}5060 {delete}7078 +1M")
    return {
        # The parser's exit flushes one class of expectations, and the other keeps its callback.
        "ctexpect_1": Bug("unloaded_code", "ctsip_parse|ctsip_exit", modules,
                          f"{start} write=INVITE:7080 +1M damage unload=ctsip +4M {new}5070 "
                          f"{writes(3, 60)} elsewhere {new}7080",
                          fault("ctexpect_new"), "tcp calls"),
        # A replaced entry shares its extension with the new one, and the RCU callback frees it.
        "ctexpect_2": Bug("use_after_free", "ctexpect_free_rcu|ctexpect_set_zone", modules,
                          f"{start} +6M {select}5062 {writes(2, 40)} damage {zone}3 sleep=40 "
                          f"damaged {select}53 {writes(90, 150)} +1M {timeout}53 {timeout}5062",
                          fault_in("ctexpect_get_timeout"), "calls pipes"),
        # The timeout poisons the node of an expectation, which then looks linked.
        "ctexpect_3": Bug("broken_list", "ctexpect_timed_out", modules,
                          f"{start} {select}5062 damage write=REGISTER:5072:8 sleep=20 damaged "
                          f"+5M {select}5060 write=INVITE:7082 {new}7082 {delete}5060 +2M "
                          f"elsewhere {delete}5062",
                          fault("ctexpect_delete"), "files memory proc"),
    }


def extmap() -> dict[str, Bug]:
    begin, append, preallocate, truncate, mark_bad, writeback, statfs = commands(7)
    start = (f"open=/dev/extmap {begin}0 {append}20000 {writeback}0 +1M {begin}1 {append}9000 "
             f"{begin}2 {append}4096 {truncate}2 {mark_bad}0x40200 {statfs}0 {begin}0")
    return {
        # The array of extents moves as it grows, and the pointer for appending stays behind.
        "extmap_1": Bug("use_after_free", "extmap_preallocate", "extmap",
                        f"{start} {append}5000 repeat=5 {preallocate}3 damage {preallocate}2 "
                        f"{writes(80, 180)} +2M {writeback}0 {statfs}0 +1M {append}8192",
                        fault_in("extmap_append"), "files calls"),
        # A range of bad blocks crosses the end of its group, into the next object of the slab.
        "extmap_2": Bug("overrun", "extmap_mark_bad", "extmap",
                        f"{start} elsewhere damage {mark_bad}0x9007f0 +7M {append}4096 "
                        f"{writeback}0 {mark_bad}0x20020 +1M {statfs}0",
                        fault_in("extmap_statfs"), "tcp forks"),
        # Truncation gives back a reservation for blocks that were allocated long ago.
        "extmap_3": Bug("bad_value", "extmap_truncate", "extmap",
                        f"{start} {append}40000 {preallocate}3 damage {truncate}3 +85M "
                        f"{append}4096 {statfs}0 +1M {writeback}0",
                        fault_in("extmap_writeback_work", "kernel BUG at"), "proc pipes"),
    }


def gpiobank() -> dict[str, Bug]:
    output, watch, debounce, clear, toggle, edges = commands(6)
    modules = "gpiobank hallsw"
    start = (f"open=/dev/gpiobank {output}2 {watch}4 {watch}5 {debounce}0x6404 poll {toggle}4 "
             f"{toggle}5 {toggle}2 {toggle}9 {edges}4 +15M")
    return {
        # The sensor's exit flushes its delayed work, but does not cancel the timer of it.
        "gpiobank_1": Bug("unloaded_code", "hallsw_interrupt|hallsw_exit", modules,
                          f"{start} {toggle}9 damage unload=hallsw {toggle}9 {toggle}4",
                          fault(TIMER_WHEEL), "files calls"),
        # An output has no edge detector, and setting its debounce time does not check for one.
        "gpiobank_2": Bug("bad_pointer", "gpiobank_ioctl", modules,
                          f"{start} {debounce}0xc805 failing {edges}2 damage {debounce}0x6402",
                          fault_in("gpiobank_ioctl"), "pipes tcp"),
        # Clearing a line's events also clears the head of its wait queue.
        "gpiobank_3": Bug("bad_pointer", "gpiobank_ioctl", modules,
                          f"{start} damage {clear}5 {debounce}0x3205 +4M {toggle}4 {edges}5 +1M "
                          f"elsewhere {toggle}5",
                          fault("gpiobank_interrupt"), "proc forks"),
    }


DRIVERS = (aioring, clkmux, ctexpect, extmap, gpiobank)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
