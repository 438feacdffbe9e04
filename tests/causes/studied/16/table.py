# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq)"


def text(size: int) -> str:
    return ("Low_tide_at_the_north_pier." * 60)[:size]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={text(size)}"


def rxreord() -> dict[str, Bug]:
    addba, delba, select, skip, set_pn = commands(5)
    start = (f"open=/dev/rxreord {addba}0x2001 {addba}0x1002 {select}2 {writes(4, 90)} {skip}1 "
             f"{writes(2, 90)} repeat=3 read {delba}2 {select}1 {writes(3, 200)} read +1M")
    return {
        # A session is freed while its idle timer is pending, and a frame takes its memory.
        "rxreord_1": Bug("broken_timer", "rxr_delba", "rxreord",
                         f"{start} {addba}0x644003 {select}3 {writes(3, 120)} +1M damage {delba}3 "
                         f"{select}1 {writes(40, 800)} read",
                         fault_in(TIMERS), "calls pipes"),
        # A second request sets the window to 0, and the release timer divides by it.
        "rxreord_2": Bug("bad_value", "rxr_addba", "rxreord",
                         f"{start} {addba}0x1001 {skip}2 {writes(3, 60)} +2M "
                         f"elsewhere damage {addba}0x0001 {select}0 {writes(3, 60)} repeat=4 read",
                         fault_in("rxr_release_expired", "divide error"), "files tcp"),
        # A replayed frame is freed but stays in its slot, so the end of the session frees it too.
        "rxreord_3": Bug("double_free", "rxr_write rxr_delba", "rxreord",
                         f"{start} {addba}0x2004 {select}4 {writes(2, 1400)} {skip}1 {set_pn}2 "
                         f"damage failing write={text(1400)} {set_pn}500 {writes(2, 70)} +3M "
                         f"{delba}4 +1M {select}1 {writes(40, 1400)}",
                         fault_in(ALLOCATOR), "memory files"),
    }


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


def yconsole() -> dict[str, Bug]:
    switch, resize, move, erase, font, cursor = commands(6)
    start = (f"open=/dev/yconsole {writes(2, 70)} {switch}1 {writes(2, 50)} {switch}2 "
             f"{move}0x1846 {resize}0x1440 {writes(1, 30)} {switch}3 {font}0x200100 "
             f"{erase}0x0502 {writes(1, 90)} +1M")
    return {
        # The map of a font with 512 glyphs runs over into the next console.
        "yconsole_1": Bug("overrun", "ycon_set_font", "yconsole",
                          f"{start} {switch}1 damage {font}0x25000200 {writes(2, 40)} +9M "
                          f"{switch}0 {writes(1, 40)} {switch}2 elsewhere write=login:",
                          fault_in("ycon_write"), "forks calls"),
        # The last row to erase wraps in a byte, and the loop runs off the end of the screen.
        "yconsole_2": Bug("overrun", "ycon_erase", "yconsole",
                          f"{start} {cursor}1 {erase}0x1900 {writes(2, 60)} +2M "
                          f"damage {erase}0xfa0a",
                          fault_in("ycon_erase"), "memory pipes"),
        # A resize frees the screen and leaves the cursor's pointer in it, for the blink timer.
        "yconsole_3": Bug("use_after_free", "ycon_resize", "yconsole",
                          f"{start} {cursor}1 +12M {move}0x0304 elsewhere damage {resize}0x3284 "
                          f"{erase}0x0a14",
                          fault_in("ycon_blink"), "files pipes calls"),
    }


def zwmesh() -> dict[str, Bug]:
    add, remove, route, change, rehash, transmit, ack = commands(7)
    start = (f"open=/dev/zwmesh {add}1 {add}2 {add}0x103 {route}0x105 {route}0x206 {route}0x307 "
             f"{route}0x108 {rehash}5 {writes(3, 100)} {transmit}5 {transmit}6 {transmit}8 "
             f"{ack}5 {ack}6 {ack}8 read +1M")
    return {
        # A changed route holds no reference to its new neighbour, which an RCU callback frees.
        "zwmesh_1": Bug("use_after_free", "zwm_neigh_reclaim|zwm_route_change", "zwmesh",
                        f"{start} {add}4 {change}0x408 {writes(1, 100)} {transmit}8 {ack}8 +1M "
                        f"damage {remove}4 sleep=50 damaged {writes(120, 140)} {transmit}5 +1M "
                        f"{transmit}8",
                        fault_in("zwm_transmit"), "calls pipes"),
        # A frame is stamped after the radio has freed it, which spoils the slab's free list.
        "zwmesh_2": Bug("use_after_free", "zwm_transmit|zwm_xmit_beam", "zwmesh",
                        f"{start} {writes(2, 20)} {transmit}6 damage {transmit}7 +600k "
                        f"{writes(150, 20)}",
                        fault_in(ALLOCATOR), "proc calls"),
        # A table that could not be grown keeps the new number of bits.
        "zwmesh_3": Bug("bad_value", "zwm_rehash", "zwmesh",
                        f"{start} elsewhere damage failing {rehash}28 {add}9 {writes(4, 80)} +70M "
                        f"read {transmit}5",
                        fault("zwm_transmit"), "tcp files"),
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


DRIVERS = (rxreord, qtreefs, wirebus, yconsole, zwmesh, xferring, tickmux, tlsoffl)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
