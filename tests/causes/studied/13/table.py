# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
WARNINGS = "panic_on_warn=1"


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={('Low_tide_at_noon,' * 80)[:size]}"


def each(command: str, values: range) -> str:
    return " ".join(f"{command}{value}" for value in values)


def udptun() -> dict[str, Bug]:
    key, options, pad_to, skip, purge = commands(5)
    start = (f"open=/dev/udptun {key}77 {options}2 {pad_to}96 {writes(4, 90)} read {skip}1500 "
             f"{purge}0 +1M")
    return {
        # More options lengthen the header, but not the room that packets get for it.
        "udptun_1": Bug("bad_value", "udptun_set_options", "udptun",
                        f"{start} {writes(2, 100)} elsewhere damage {options}12 +6M read "
                        f"{pad_to}0 read {writes(1, 200)}",
                        fault("udptun_xmit", "skb_under_panic"), "tcp memory"),
        # A packet that is over the limit is freed while it is still queued.
        "udptun_2": Bug("use_after_free", "udptun_skip", "udptun",
                        f"{start} {writes(3, 300)} {skip}1500 damage failing {skip}128 "
                        f"repeat=4 send=ping +700k {key}78 read read",
                        fault("udptun_read"), "tcp pipes"),
        # Padding runs past the end of a short packet, over its shared information.
        "udptun_3": Bug("overrun", "udptun_xmit", "udptun",
                        f"{start} {pad_to}460 {writes(2, 500)} damage {writes(1, 40)} "
                        f"{writes(1, 480)} +3M read read elsewhere {purge}0",
                        fault("udptun_purge"), "files tcp"),
    }


def xcvrbus() -> dict[str, Bug]:
    insert, eject, up, down, alarms, diag, signal = commands(7)
    modules = "xcvrbus xcvrsfp"
    start = (f"open=/dev/xcvrbus {insert}0 {insert}1 {insert}2 {up}0 {alarms}0x10 {signal}0x10 "
             f"+4M {diag}0 {alarms}0 {down}0 {eject}0")
    return {
        # The handler for a loss of signal stays in the port when its module goes.
        "xcvrbus_1": Bug("unloaded_code", "xcvrsfp_set_alarms|xcvrsfp_remove", modules,
                         f"{start} {alarms}0x11 {signal}0x11 +4M damage unload=xcvrsfp "
                         f"{signal}0x12 +5M {signal}1",
                         fault("xcvrbus_poll"), "memory pipes"),
        # A port that is up is removed without stopping its thread, which wakes in freed text.
        "xcvrbus_2": Bug("unloaded_code", "xcvrsfp_start|xcvrsfp_remove", modules,
                         f"{start} {up}1 {up}2 +1M {down}1 damage unload=xcvrsfp {signal}0x12",
                         r"(?s)BUG: unable to handle.*Comm: xcvrsfp/2", "calls files"),
        # A transfer gets the port as its context, and its callback takes it for the transceiver.
        "xcvrbus_3": Bug("bad_pointer", "xcvrsfp_diag_done|xcvrsfp_read_diag", modules,
                         f"{start} {up}1 {diag}1 +1M damage {diag}2 sleep=1 damaged {insert}3",
                         fault_in("xcvrbus_poll"), "proc tcp"),
    }


def wwanport() -> dict[str, Bug]:
    submit, answer, collect, carrier, wait, flow, drain = commands(7)
    start = (f"open=/dev/wwanport {submit}1 {submit}2 {answer}1 {collect}1 failing {collect}2 "
             f"meanwhile {wait}500 sleep=4 {carrier}1 {writes(3, 80)} {drain}0 +6M")
    return {
        # A command that times out is left with poison in its node, where others leave it empty.
        "wwanport_1": Bug("broken_list", "wwanport_watchdog", "wwanport",
                          f"{start} {submit}3 {submit}4 {answer}4 +4M damage +2.5M {submit}5 "
                          f"{answer}5 +5M {collect}4 {collect}5 elsewhere failing {collect}3",
                          fault_in("wwanport_collect"), "files calls"),
        # A wait that times out leaves its entry, which is on the stack, in the queue.
        "wwanport_2": Bug("broken_list", "wwanport_wait_carrier", "wwanport",
                          f"{start} {carrier}0 damage failing {wait}8 {writes(2, 40)} +2M "
                          f"{submit}3 {answer}3 {collect}3 elsewhere {carrier}1",
                          fault("wwanport_set_carrier"), "proc memory"),
        # A frame that flow control refuses stays counted, and a drain waits for it.
        "wwanport_3": Bug("no_wakeup", "wwanport_write", "wwanport",
                          f"{start} {flow}0 damage failing {writes(1, 50)} {flow}1 +1M "
                          f"{writes(4, 70)} meanwhile {drain}0 +1M {writes(2, 30)}",
                          fault("wwanport_drain", BLOCKED), "pipes tcp", HUNG_TASKS),
    }


def uacstream() -> dict[str, Bug]:
    attach, detach, unit, rate, params, free, play, stop, volume = commands(9)
    start = (f"open=/dev/uacstream {attach}0 {unit}0x0105 {unit}0x050206 {rate}0xbb8006 "
             f"{params}8192 {writes(2, 256)} {play}0 {volume}40 +15M {stop}0 {free}0 "
             f"{params}16384")
    return {
        # The input of a clock selector does not exist, and is followed unchecked.
        "uacstream_1": Bug("bad_pointer", "uacstream_set_rate", "uacstream",
                           f"{start} {unit}0x090207 {rate}0xac4405 +1M damage {rate}0xac4407",
                           fault_in("uacstream_set_rate"), "memory files"),
        # The buffer is freed from another CPU while the timer still drains it.
        "uacstream_2": Bug("race", "uacstream_hw_free", "uacstream",
                           f"{start} {writes(8, 1000)} {play}0 +2M {stop}1 "
                           f"elsewhere damage {free}0",
                           fault("uacstream_frame"), "calls pipes"),
        # The workqueue is destroyed while the timer of a delayed work is pending for it.
        "uacstream_3": Bug("broken_timer", "uacstream_detach", "uacstream",
                           f"{start} {volume}55 {volume}60 +1M damage {detach}0",
                           fault_in("__queue_work", "(WARNING|BUG|general protection)"),
                           "tcp proc", WARNINGS),
    }


def zcpool() -> dict[str, Bug]:
    store, load, invalidate, readahead, limit, codec, shrink = commands(7)
    start = (f"open=/dev/zcpool {each(store, range(1, 11))} {load}1 {readahead}3 {limit}0x500140 "
             f"{invalidate}4 {shrink}1 +2M")
    return {
        # An entry is freed while it is read from the device. The data lands on the free pointer.
        "zcpool_1": Bug("use_after_free", "zcpool_invalidate|zcpool_refill", "zcpool",
                        f"{start} {readahead}9 sleep=3 damage {invalidate}9 {load}5 +4M "
                        f"{load}6 {each(store, range(20, 26))}",
                        fault_in(ALLOCATOR), "files forks"),
        # No class has the size, so the list's head is taken for one and the codec gets the limit.
        "zcpool_2": Bug("bad_pointer", "zcpool_set_limit", "zcpool",
                        f"{start} {codec}1 {store}12 damage {limit}0x600200 {load}12 +420M "
                        f"{invalidate}6 {limit}0x300280 {store}13",
                        fault_in("zcpool_store"), "pipes calls"),
        # The shrinker goes on from the entry that it has just freed.
        "zcpool_3": Bug("use_after_free", "zcpool_shrink", "zcpool",
                        f"{start} {load}3 {store}11 +500k damage {shrink}4",
                        fault_in("zcpool_shrink"), "proc files"),
    }


DRIVERS = (udptun, xcvrbus, wwanport, uacstream, zcpool)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
