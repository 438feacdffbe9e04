# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|call_timer_fn)"


def text(size: int) -> str:
    return ("Low_tide_at_the_north_pier," * 60)[:size]


def rfcdlc() -> dict[str, Bug]:
    connect, close, ua, dm, disc, pn, kick, suspend = commands(8)
    start = (f"open=/dev/rfcdlc {connect}1 {ua}1 {connect}2 {ua}2 write=1{text(40)} {connect}5 "
             f"{disc}5 {connect}6 {pn}6 {ua}6 {dm}6 {kick}1 sleep=10 {suspend}1 +1M")
    return {
        # A channel is disconnected during negotiation, and freed with its timer pending.
        "rfcdlc_1": Bug("broken_timer", "rfcdlc_unlink|rfcdlc_recv_disc", "rfcdlc",
                        f"{start} {connect}3 {ua}3 {pn}3 +300k damage {disc}3 "
                        f"repeat=50 write=1{text(160)} write=2{text(30)}",
                        fault_in(TIMERS), "pipes memory"),
        # A refused connection drops the session twice, so a later close frees it too early.
        "rfcdlc_2": Bug("broken_refcount", "rfcdlc_recv_dm", "rfcdlc",
                        f"{start} {connect}3 elsewhere damage {dm}3 +3M write=2{text(50)} "
                        f"{connect}4 {ua}4 +2M {close}4 write=1{text(20)} {close}1 +100k "
                        f"write=2{text(50)}",
                        fault_in("rfcdlc_write"), "calls files"),
        # Suspend holds the session's mutex and waits for the worker, which wants that mutex.
        "rfcdlc_3": Bug("deadlock", "rfcdlc_suspend rfcdlc_tx_work", "rfcdlc",
                        f"{start} write=2{text(60)} {kick}2 sleep=1 meanwhile damage {suspend}1",
                        fault("rfcdlc_suspend|rfcdlc_tx_work", BLOCKED), "files calls",
                        HUNG_TASKS),
    }


def tapechg() -> dict[str, Bug]:
    insert, move, inventory, mode_select, locate = commands(5)
    start = (f"open=/dev/tapechg {insert}700 {insert}711 {insert}722 {inventory}1 {move}0x107 "
             f"{mode_select}0x1d {locate}71 write={text(100)} +1M")
    return {
        # The inventory worker leaves an error where an unreadable label's tag should be.
        "tapechg_1": Bug("bad_pointer", "tapechg_inventory", "tapechg",
                         f"{start} {insert}739 damage {inventory}1 +80M {move}0x208 {locate}70 "
                         f"{insert}744 {inventory}1 +2M {locate}72",
                         fault_in("tapechg_locate"), "files forks"),
        # An unknown mode page frees the client's buffer, and close frees it again.
        "tapechg_2": Bug("double_free", "tapechg_mode_select tapechg_release", "tapechg",
                         f"{start} open=/dev/tapechg {mode_select}0x1e failing {mode_select}0x2a "
                         f"+700k {locate}70 damage close use=1 {move}0x709 "
                         f"repeat=40 write={text(420)}",
                         fault_in(ALLOCATOR), "calls memory"),
        # A move to a full slot returns with the mutex held.
        "tapechg_3": Bug("lock_held", "tapechg_move", "tapechg",
                         f"{start} failing {move}0x405 damage failing {move}0x2 +2M "
                         f"{inventory}0 meanwhile {locate}72",
                         fault("tapechg_inventory|tapechg_locate", BLOCKED), "calls proc",
                         HUNG_TASKS),
    }


def uhidrep() -> dict[str, Bug]:
    declare, field, touch, leds, battery = commands(5)
    start = (f"open=/dev/uhidrep {declare}1 {field}0x8000801 {declare}2 {field}0x9010002 "
             f"{touch}0x2004001200300 {leds}0x301 write=2{text(30)} {battery}0 +1M")
    return {
        # A tasklet accepts a contact one past the array, and stores it over the battery's pointer.
        "uhidrep_1": Bug("overrun", "uhidrep_input", "uhidrep",
                         f"{start} {touch}0x9003001100280 {battery}0 "
                         f"elsewhere damage {touch}0xa005202100344 +5M {touch}0x1004001300310 "
                         f"{leds}0x101 +2M {battery}0",
                         fault_in("uhidrep_query_battery"), "pipes proc"),
        # The LED report is all padding, and its first field is used without a check.
        "uhidrep_2": Bug("bad_pointer", "uhidrep_set_leds", "uhidrep",
                         f"{start} {declare}3 {field}0x803 +2M {leds}0x201 damage {leds}0x203",
                         fault_in("uhidrep_set_leds"), "tcp memory"),
        # A feature report is as long as the descriptor says, and longer than the stack's buffer.
        "uhidrep_3": Bug("overrun", "uhidrep_write", "uhidrep",
                         f"{start} {field}0xa020002 write=2{text(50)} +1M "
                         f"damage write=2{text(76)}",
                         r"stack-protector: Kernel stack is corrupted in: uhidrep_write",
                         "files pipes"),
    }


def wlscan() -> dict[str, Bug]:
    channels, tune, scan, abort, beacon, join, roam, expire, survey, status = commands(10)
    start = (f"open=/dev/wlscan {channels}11 {channels}2 {beacon}1 {beacon}2 {join}1 {scan}4 "
             f"sleep=12 {survey}0 write={text(60)} {status}0 +1M")
    return {
        # The channel table moves as it grows, and the tuned channel still points into the old one.
        "wlscan_1": Bug("use_after_free", "wlscan_add_channels", "wlscan",
                        f"{start} {tune}5 {status}0 damage {channels}24 "
                        f"repeat=40 write={text(480)} +7M {beacon}3 {survey}0 {status}0",
                        fault_in("wlscan_status"), "pipes files"),
        # An abort frees the request, and the scan's worker writes over the allocator's link in it.
        "wlscan_2": Bug("use_after_free", "wlscan_abort|wlscan_scan_work", "wlscan",
                        f"{start} {channels}30 {scan}16 +200k damage {abort}0 sleep=30 {beacon}2 "
                        f"{status}0 +1M repeat=40 write={text(900)}",
                        fault_in(ALLOCATOR), "calls pipes"),
        # Roaming takes no reference on the new network, which expires while it is in use.
        "wlscan_3": Bug("broken_refcount", "wlscan_roam", "wlscan",
                        f"{start} {beacon}3 elsewhere damage {roam}3 {status}0 +50M {beacon}1 "
                        f"{beacon}2 {status}0 {expire}0 repeat=200 {survey}0 +1M {status}0",
                        fault_in("wlscan_status"), "calls memory"),
    }


def ynlcore() -> dict[str, Bug]:
    dump, dump_next, watch, _, subscribe, alert, count = commands(7)
    modules = "ynlcore ynlstat ynlmon"
    start = (f"open=/dev/ynlcore {subscribe}3 {alert}4 open=/dev/ynlcore {watch}1 {dump}0 "
             f"{dump_next}0 {watch}0 sleep=12 {count}0 +1M")
    return {
        # A module goes, and leaves its notifier on the chain of the network devices.
        "ynlcore_1": Bug("unloaded_code", "ynlstat_watch|ynlstat_exit|cleanup_module", modules,
                         f"{start} {watch}1 {dump_next}0 +1M damage unload=ynlstat +2M {count}0 "
                         "'sh=ip link set lo mtu 9000'",
                         fault_in("notifier_call_chain|raw_notifier_call_chain"), "files pipes"),
        # A module goes while an alert's delayed work is pending.
        "ynlcore_2": Bug("unloaded_code", "ynlmon_raise|ynlmon_exit|cleanup_module", modules,
                         f"{start} elsewhere {alert}120 +500k damage unload=ynlmon {dump_next}0",
                         fault("process_one_work|process_scheduled_works|worker_thread"),
                         "proc tcp"),
        # One family takes over a socket's private pointer in the middle of another's dump.
        "ynlcore_3": Bug("bad_pointer", "ynlmon_subscribe", modules,
                         f"{start} {dump_next}0 elsewhere damage {subscribe}0x1c +3M {alert}4 "
                         f"use=1 {count}0 use=2 +1M {dump_next}0",
                         fault_in("ynlstat_dump_next"), "forks files"),
    }


def zwback() -> dict[str, Bug]:
    store, seek, pin, lookup, level, recompress, writeback = commands(7)
    start = (f"open=/dev/zwback {level}1 {store}0x300000 {seek}640 write={text(320)} {pin}3 "
             f"{lookup}11 {level}2 {writeback}0 sleep=4 +1M")
    return {
        # A write from the middle of a block runs over the head of the next object in the slab.
        "zwback_1": Bug("overrun", "zwback_write", "zwback",
                        f"{start} {seek}{29 * 320 + 200} damage write={text(180)} +2M "
                        f"{seek}1280 write={text(100)} {lookup}12 +1M {writeback}0",
                        fault_in("zwback_writeback"), "memory files"),
        # A new level frees the workspace that the second stream shares.
        "zwback_2": Bug("use_after_free", "zwback_ioctl", "zwback",
                        f"{start} {recompress}3 {writeback}0 sleep=4 elsewhere damage {level}4 "
                        f"+150M {seek}320 write={text(200)} {writeback}0",
                        fault_in("zwback_writeback"), "files tcp"),
        # Pinning the first block of a chain links it to itself, and the worker never ends.
        "zwback_3": Bug("endless_loop", "zwback_ioctl", "zwback",
                        f"{start} damage {pin}45 +1M {lookup}45 {lookup}6 {writeback}0",
                        fault("zwback_writeback", "soft lockup"), "calls pipes", SOFT_LOCKUPS),
    }


def xumem() -> dict[str, Bug]:
    grow, shrink, fill, bind, tx_ring, send, complete = commands(7)
    start = (f"open=/dev/xumem {grow}12 {bind}0 {fill}0 {fill}1 write=0{text(64)} "
             f"write=0{text(200)} {shrink}8 +1M")
    return {
        # A frame is freed while in the fill ring. Its page becomes the send ring, and is filled.
        "xumem_1": Bug("use_after_free", "xumem_shrink", "xumem",
                       f"{start} {fill}2 {fill}7 damage {shrink}7 {tx_ring}0 repeat=4 {send}0 "
                       f"{complete}2 +1M write=0{text(100)} elsewhere write=0{text(300)} +2M "
                       f"{send}0 {complete}8",
                       fault_in("xumem_complete"), "tcp calls"),
        # A queue is published before it is complete, and a packet arrives on another CPU.
        "xumem_2": Bug("race", "xumem_bind", "xumem",
                       f"{start} {fill}2 {fill}3 meanwhile damage {bind}1 sleep=4 "
                       f"write=0{text(80)} write=1{text(80)}",
                       fault_in("xumem_write"), "pipes proc"),
    }


DRIVERS = (rfcdlc, tapechg, uhidrep, wlscan, ynlcore, zwback, xumem)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
