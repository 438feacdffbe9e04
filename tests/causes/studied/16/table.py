# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import SOFT_LOCKUPS, Bug, commands, fault, fault_in


def text(size: int) -> str:
    return ("Low_tide_at_the_north_pier." * 60)[:size]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={text(size)}"


def qtreefs() -> dict[str, Bug]:
    chown, charge, limit, get_next, grace, shrink, sync = commands(7)
    start = (f"open=/dev/qtreefs {grace}0x93a800 {grace}0x151801 {chown}0x6400 {chown}0x0a10 "
             f"{chown}0x6501 {chown}0x0a11 {chown}0x6602 {limit}0x400064 {charge}0x2000 "
             f"{charge}0x0801 {chown}0x6402 {get_next}100 {sync}0 +1M {shrink}8")
    return {
        # An unused record is taken without leaving its list, and is then added a second time.
        "qtreefs_1": Bug("broken_list", "qtr_get_next", "qtreefs",
                         f"{start} {limit}0x1000c8 {limit}0x1000c9 {limit}0x1000d2 {get_next}101 "
                         f"damage {get_next}205 +6M {charge}0x0402 {sync}0 +2M "
                         f"elsewhere {shrink}16",
                         fault_in("qtr_shrink"), "pipes calls"),
        # A change to an owner that is out of range leaves an error code in the inode.
        "qtreefs_2": Bug("bad_pointer", "qtr_chown", "qtreefs",
                         f"{start} damage failing {chown}0xfffe11 +300k {chown}0x0b12 "
                         f"{charge}0x0400 {charge}0x0402 {sync}0 +500k elsewhere {charge}0x0401",
                         fault_in("qtr_charge"), "tcp memory"),
        # A grace time for one type too many lands on the pointer to the format.
        "qtreefs_3": Bug("overrun", "qtr_set_grace", "qtreefs",
                         f"{start} damage {grace}0x2a3002 {grace}0x2a3001 +150M {charge}0x4000 "
                         f"{chown}0x6703 {sync}0",
                         fault_in("qtr_writeback"), "files forks"),
    }


def wirebus() -> dict[str, Bug]:
    attach, command, reset, power = commands(4)
    modules = "wirebus wiretemp wireprom"
    start = (f"open=/dev/wirebus {attach}0x28 {attach}0x2d {attach}0x28 {command}0x00 "
             f"{command}0x410311 {command}0x21 {command}0x01 {reset}0 {command}0x02 +1M")
    return {
        # The notifier that the first alarm registered is still on the chain after the unload.
        "wirebus_1": Bug("unloaded_code", "wiretemp_command|wiretemp_exit", modules,
                         f"{start} {command}0x4610 {reset}0 {command}0x00 +1M "
                         f"damage unload=wiretemp +5M {command}0x01 elsewhere {reset}0",
                         fault_in("notifier_call_chain"), "calls files"),
        # The work that programs the cells is still pending when its module goes.
        "wirebus_2": Bug("unloaded_code", "wireprom_command|wireprom_unbind", modules,
                         f"{start} {command}0x5a0711 damage unload=wireprom {command}0x00 "
                         f"{reset}0 {command}0x02",
                         fault("process_one_work|process_scheduled_works"), "pipes proc"),
        # A measurement that times out leaves its transfer, which is on the stack, in the queue.
        "wirebus_3": Bug("use_after_free", "wiretemp_command", modules,
                         f"{start} {power}0 failing {command}0x01 damage failing {command}0x02 "
                         f"+2M {reset}0 {power}1",
                         fault("wirebus_pump"), "tcp calls"),
    }


def xferring() -> dict[str, Bug]:
    configure, disable, queue, doorbell, cancel, trim = commands(6)
    start = (f"open=/dev/xferring write={text(30)} {configure}0x20 {configure}0x41 "
             f"{configure}0x22 repeat=5 {queue}0x110 repeat=5 {queue}0x121 {cancel}0x121 "
             f"{doorbell}0 +500k {trim}1 {disable}2 {configure}0x32 +1M")
    return {
        # A refused configuration leaves the endpoint enabled and without a ring.
        "xferring_1": Bug("bad_pointer", "xfr_configure", "xferring",
                          f"{start} elsewhere damage failing {configure}0x102 +50k "
                          f"repeat=3 {queue}0x130 {doorbell}0",
                          fault_in("xfr_handle_events"), "files memory"),
        # The first segment is trimmed out of the circle, so a search never comes back to it.
        "xferring_2": Bug("endless_loop", "xfr_trim", "xferring",
                          f"{start} repeat=36 {queue}0x142 {doorbell}0 +500k damage {trim}2 +2M "
                          f"repeat=2 {queue}0x152 {cancel}0x110 elsewhere {cancel}0x152",
                          fault("xfr_cancel", "soft lockup"), "calls pipes", SOFT_LOCKUPS),
        # A long serial number overflows a buffer on the stack, in an inlined function.
        "xferring_3": Bug("overrun", "xfr_write", "xferring",
                          f"{start} write={text(50)} +1M damage write={text(84)}",
                          r"stack-protector: Kernel stack is corrupted in: xfr_write",
                          "pipes forks"),
    }


def tickmux() -> dict[str, Bug]:
    period, reset, run, stop, log, preset = commands(6)
    start = (f"open=/dev/tickmux {period}0x20 {preset}1000 {run}0x10 open=/dev/tickmux {log}1 "
             f"{run}0x20 +2M read {stop}0 {reset}1 +500k")
    return {
        # A clock is cleared while its timer is in the tree of pending timers.
        "tickmux_1": Bug("broken_timer", "tmx_reset", "tickmux",
                         f"{start} {period}0x61 {run}0x11 +3M read {stop}0 damage {reset}1 use=1 "
                         "read",
                         fault(r"\w*hrtimer\w*"), "calls files"),
        # The tick unlinks a one-shot client and poisons its node, which the close unlinks again.
        "tickmux_2": Bug("broken_list", "tmx_clock_tick", "tickmux",
                         f"{start} damage {run}0x22 sleep=6 damaged +7M read use=1 {stop}0 "
                         f"{run}0x30 +1M use=2 close",
                         fault("tmx_release"), "memory tcp"),
        # A preset count overwrites the pointer to the log, with which it shares a union.
        "tickmux_3": Bug("bad_pointer", "tmx_preset", "tickmux",
                         f"{start} {run}0x80 +3M elsewhere damage {preset}48000 use=1 {preset}0 "
                         "read",
                         fault_in("tmx_clock_tick"), "pipes files proc calls"),
    }


def tlsoffl() -> dict[str, Bug]:
    rekey, session, resume, invalidate = commands(4)
    start = (f"open=/dev/tlsoffl {rekey}0x1234080 {session}0xea6001 {session}0x0802 {resume}1 "
             f"{writes(2, 100)} open=/dev/tlsoffl {rekey}0x77080 {rekey}0x78100 {resume}1 "
             f"{writes(2, 100)} repeat=4 read +3M")
    return {
        # A refused key leaves the old one freed; the close frees it again, as another's record.
        "tlsoffl_1": Bug("double_free", "tlo_rekey tlo_release", "tlsoffl",
                         f"{start} damage failing {rekey}0x790c0 use=1 {writes(60, 400)} +2M "
                         "use=2 close +1M use=1 repeat=60 read",
                         fault_in("tlo_read"), "calls memory"),
        # The timer drops the cache's reference to a session that has already left the cache.
        "tlsoffl_2": Bug("broken_refcount", "tlo_session_expire", "tlsoffl",
                         f"{start} {session}0x2803 {resume}3 use=1 {resume}3 {writes(2, 100)} "
                         f"{invalidate}3 +3M damage sleep=30 +4M repeat=2 read {resume}1 +2M "
                         "use=2 close",
                         fault("tlo_release", "refcount_t: underflow"), "files pipes",
                         "panic_on_warn=1"),
    }


DRIVERS = (qtreefs, wirebus, xferring, tickmux, tlsoffl)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
