# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq)"


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={('Slack_water_at_noon,' * 100)[:size]}"


def acmtty() -> dict[str, Bug]:
    line, get_line, latency, send, suspend, resume, hangup, status = commands(8)
    start = (f"open=/dev/acmtty {line}115200 {latency}20000 {send}40 {suspend}0 {send}60 "
             f"{resume}0 write=RING write=ING. {status}0 {hangup}0 +1M")
    return {
        # At a high rate, the time of a character is rounded down to zero.
        "acmtty_1": Bug("bad_value", "acmtty_set_line", "acmtty",
                        f"{start} elsewhere damage {line}12000000 +3M {get_line}0 {send}20 "
                        f"{status}0 +2M {latency}4000",
                        fault_in("acmtty_set_latency", "divide error"), "tcp files"),
        # A buffer that cannot be sent is taken off its list, but still looks queued.
        "acmtty_2": Bug("broken_list", "acmtty_resume", "acmtty",
                        f"{start} {suspend}0 {send}30 {send}900 {send}50 damage {resume}0 +700k "
                        f"{send}10 {suspend}0 {send}20 {resume}0 +200k {hangup}0",
                        fault_in("acmtty_hangup")),
        # The fragments of a notification run over the pointer behind their buffer.
        "acmtty_3": Bug("overrun", "acmtty_ctrl_irq", "acmtty",
                        f"{start} write=SERIAL_STATE_carrier_on damage write=_ring_off_break_off_. "
                        f"+4M write=RING. {get_line}0 {line}9600 elsewhere {status}0",
                        fault_in("acmtty_softint"), "calls proc"),
    }


def ashpool() -> dict[str, Bug]:
    map_area, name, touch, unpin, pin, purge, grow, age = commands(8)
    start = (f"open=/dev/ashpool {name}1 {map_area}1 {touch}1 {unpin}8 {unpin}20 {purge}0 {pin}0 "
             f"{grow}1000 {age}1000 {grow}2000 +1M")
    return {
        # An area that is mapped gets a name, which shares a union with its backing.
        "ashpool_1": Bug("bad_pointer", "ashpool_default_name", "ashpool",
                         f"{start} damage {name}1 +90k {name}2 {map_area}2 {touch}2 {touch}1",
                         fault_in("ashpool_fault"), "memory pipes"),
        # The shrinker stamps a range that it has freed, over the allocator's free pointer.
        "ashpool_2": Bug("use_after_free", "ashpool_shrink", "ashpool",
                         f"{start} {unpin}0 {unpin}5 damage {purge}0 +6M {touch}1 {age}4 "
                         f"repeat=30 {unpin}3",
                         fault_in(ALLOCATOR), "files tcp"),
        # The table of ages moves, and the clock hand stays in the old one.
        "ashpool_3": Bug("use_after_free", "ashpool_grow", "ashpool",
                         f"{start} {age}70 elsewhere damage {grow}6000 +140M {unpin}4 {touch}1 "
                         f"{age}10",
                         fault_in("ashpool_age"), "pipes calls"),
    }


def bindnode() -> dict[str, Bug]:
    node, transact, looper, leave, reserve, unreserve = commands(6)
    start = (f"open=/dev/bindnode {node}0 {node}1 {looper}0 {transact}0x4000 {looper}0 {leave}0 "
             f"failing {transact}0x900001 {reserve}512 {unreserve}512 +1M")
    return {
        # A transaction of an odd size drops its reference to the node twice.
        "bindnode_1": Bug("broken_refcount", "bindnode_transact", "bindnode",
                          f"{start} {node}2 {transact}0x2002 damage failing {transact}0x2102 "
                          f"{writes(40, 120)} +2M {transact}0x800 elsewhere {transact}0x802",
                          fault_in("bindnode_transact"), "calls pipes"),
        # A polling thread is freed while it is on the list of waiting threads.
        "bindnode_2": Bug("use_after_free", "bindnode_thread_exit", "bindnode",
                          f"{start} {looper}0x103 damage {leave}3 +300k {writes(40, 400)} +8M "
                          f"{reserve}64 {transact}0x1001",
                          fault_in("bindnode_transact|bindnode_wake_thread"), "files proc"),
        # A reservation that is too large returns with the mutex held.
        "bindnode_3": Bug("lock_held", "bindnode_reserve", "bindnode",
                          f"{start} elsewhere damage failing {reserve}9000 +2M {transact}0x400 "
                          f"{unreserve}100",
                          fault("bindnode_unreserve", BLOCKED), append=HUNG_TASKS),
    }


def btadv() -> dict[str, Bug]:
    add, pause, remove, privacy, rotate, sync, receive, lost = commands(8)
    start = (f"open=/dev/btadv {add}0x8000 {remove}0 {privacy}0x5a5a {rotate}0 {sync}2 {receive}1 "
             f"{lost}0 +1M")
    return {
        # A paused instance is freed with its timer pending.
        "btadv_1": Bug("broken_timer", "btadv_remove", "btadv",
                       f"{start} {add}0x5001 {pause}1 damage {remove}1 {writes(24, 300)} "
                       f"{rotate}0",
                       fault_in(TIMERS), "calls files"),
        # A key that is rejected stays behind as an error pointer, for a work item to use.
        "btadv_2": Bug("bad_pointer", "btadv_set_privacy", "btadv",
                       f"{start} {rotate}60 elsewhere damage failing {privacy}3 {add}0x802 "
                       f"{sync}4",
                       fault_in("btadv_rotate"), "proc tcp"),
        # An event clears the sync without the lock, while another CPU receives through it.
        "btadv_3": Bug("race", "btadv_sync_lost", "btadv",
                       f"{start} {sync}5 meanwhile {receive}50 +2M damage {lost}8",
                       fault_in("btadv_sync_receive"), "files memory"),
    }


def capsense() -> dict[str, Bug]:
    trigger, press, lift, add_slider, del_slider = commands(5)
    start = (f"open=/dev/capsense {add_slider}2 {press}1 {press}1 {trigger}1 +3M {lift}1 "
             f"{trigger}1 +3M {del_slider}0")
    return {
        # A key that is lifted before the next scan is added to the list a second time.
        "capsense_1": Bug("broken_list", "capsense_lift", "capsense",
                          f"{start} {press}2 {press}5 elsewhere damage {lift}5 +500k {lift}6 "
                          f"{trigger}20",
                          fault_in("capsense_scan"), "pipes tcp"),
        # A slider is published before its baseline, and the timer of another CPU scans it.
        "capsense_2": Bug("race", "capsense_add_slider", "capsense",
                          f"{start} {press}3 {trigger}40 meanwhile damage {add_slider}32",
                          fault_in("capsense_scan"), "calls files"),
    }


def cdcncm() -> dict[str, Bug]:
    tx_max, parameters, xmit, set_filter, stop, ndp, fixup = commands(7)
    start = (f"open=/dev/cdcncm {parameters}8192 {tx_max}2048 repeat=4 {xmit}900 {set_filter}4 "
             f"{stop}0 {writes(2, 60)} {ndp}0x20201 {ndp}0x10002 {fixup}1 +1M")
    return {
        # The device's block size is taken although it is smaller than a datagram.
        "cdcncm_1": Bug("bad_value", "cdcncm_ntb_parameters", "cdcncm",
                        f"{start} damage {parameters}256 +5M repeat=6 {xmit}64 +6M "
                        f"elsewhere {xmit}1500",
                        fault("cdcncm_xmit", "skb_over_panic"), "tcp proc"),
        # The filter is freed on an error path, and again when the device stops.
        "cdcncm_2": Bug("double_free", "cdcncm_set_filter cdcncm_stop", "cdcncm",
                        f"{start} {set_filter}9 failing {set_filter}500 +400k {xmit}80 "
                        f"damage {stop}0 +150k {writes(40, 1400)}",
                        fault_in(ALLOCATOR), "calls pipes"),
        # The chain of datagram pointers may lead back to itself, and is followed without a limit.
        "cdcncm_3": Bug("endless_loop", "cdcncm_rx_ndp|cdcncm_rx_fixup", "cdcncm",
                        f"{start} {ndp}0x30302 damage {ndp}0x40103 +1M {xmit}100 {fixup}1",
                        fault("cdcncm_rx_fixup", "soft lockup"), append=SOFT_LOCKUPS),
    }


def dccpfeat() -> dict[str, Bug]:
    connect, receive, send, accept, disconnect, info = commands(6)
    start = (f"open=/dev/dccpfeat write=2,3 {connect}0 {accept}1 {send}1 {receive}1 {info}1 "
             f"{disconnect}1 +1M")
    return {
        # A child inherits the listener's receiving half, and frees it when it disconnects.
        "dccpfeat_1": Bug("use_after_free", "dccpfeat_accept|dccpfeat_disconnect", "dccpfeat",
                          f"{start} {receive}0 {accept}2 {send}2 {receive}2 +2M "
                          f"damage {disconnect}2 +30k {send}0 {receive}0",
                          fault("dccpfeat_receive"), "calls tcp"),
        # The receiving half is read before the peer has sent anything.
        "dccpfeat_2": Bug("bad_pointer", "dccpfeat_get_info", "dccpfeat",
                          f"{start} {connect}3 {send}3 +500k damage {info}3",
                          fault_in("dccpfeat_get_info"), "forks files"),
        # A long list of preferences runs over an array on the stack.
        "dccpfeat_3": Bug("overrun", "dccpfeat_set_prefs", "dccpfeat",
                          f"{start} write=3,2,4 {send}0 damage write={'2,3,4,' * 8}",
                          fault("dccpfeat_set_prefs", "stack-protector"), "proc memory"),
    }


def devtrap() -> dict[str, Bug]:
    packet, stats, bind, delete = commands(4)
    detail, total = commands(2)
    start = (f"open=/dev/devtrap open=/dev/dropmon {detail}1 use=1 {bind}0 {packet}0x4000 "
             f"{packet}0x8001 {stats}1 {delete}0 +1M")
    return {
        # The monitor is unloaded with its second listener still registered.
        "devtrap_1": Bug("unloaded_code", "dropmon_set_detail|dropmon_exit", "devtrap dropmon",
                         f"{start} use=2 {total}0 close use=1 damage unload=dropmon +3M "
                         f"{stats}0 {packet}0x6002",
                         fault("devtrap_packet"), "pipes files"),
        # The monitor's note of a large packet runs over the trap's pointer to its group.
        "devtrap_2": Bug("overrun", "dropmon_describe", "devtrap dropmon",
                         f"{start} elsewhere damage {packet}0x232802 +12M {packet}0x5001 "
                         f"{stats}1 {stats}2",
                         fault_in("devtrap_stats"), "memory tcp"),
        # A policer is unbound from the first of its groups only, and freed after a grace period.
        "devtrap_3": Bug("use_after_free", "devtrap_policer_del|devtrap_policer_free",
                         "devtrap dropmon",
                         f"{start} {bind}0x101 {bind}0x301 {packet}0x4003 damage {delete}1 +5M "
                         f"sleep=60 {packet}0x4001 {stats}3 {packet}0x4003",
                         fault_in("devtrap_packet"), "pipes proc"),
    }


def erclust() -> dict[str, Bug]:
    grab, decompress, read, invalidate, drop, prefix, xattrs = commands(7)
    start = (f"open=/dev/erclust {grab}0 {grab}1 {grab}2 {decompress}0x8000 {read}0 "
             f"{invalidate}0 {drop}0 {prefix}0x81 {xattrs}0 {grab}0 {grab}1 {grab}2 +1M")
    return {
        # A long match is copied past the end of a cluster, into the next one.
        "erclust_1": Bug("overrun", "erclust_decompress", "erclust",
                         f"{start} damage {decompress}0x10401 +1.5M {decompress}0x4002 {read}0 "
                         f"{read}1 elsewhere {read}2",
                         fault_in("erclust_read"), "forks pipes"),
        # A prefix without an infix keeps what the memory held before.
        "erclust_2": Bug("bad_pointer", "erclust_load_prefix", "erclust",
                         f"{start} {writes(1, 110)} damage {prefix}2 +2.5M {read}1 {xattrs}0",
                         fault("erclust_listxattr"), "calls files"),
        # A cluster that is invalidated twice is counted twice, long before the count is checked.
        "erclust_3": Bug("bad_value", "erclust_invalidate", "erclust",
                         f"{start} {invalidate}1 +1M damage {invalidate}1 +100M {grab}4 {grab}1 "
                         f"{read}4 {drop}0",
                         fault_in("erclust_reclaim", "kernel BUG at"), "tcp memory"),
    }


def evgrab() -> dict[str, Bug]:
    inject, hold, grab, revoke, resize, leds, upload, reset = commands(8)
    start = (f"open=/dev/evgrab {resize}1024 {grab}1 {inject}30 {hold}1 {leds}2 {upload}9 "
             f"{reset}0 {grab}0 +1M")
    return {
        # A revoked client is freed while it holds the grab, and the repeat timer writes to it.
        "evgrab_1": Bug("use_after_free", "evgrab_revoke|evgrab_release", "evgrab",
                        f"{start} open=/dev/evgrab {grab}1 {inject}4 {revoke}0 damage close "
                        f"use=1 {inject}5 {hold}12",
                        fault_in("evgrab_repeat|evgrab_pass"), "pipes calls"),
        # The ring shrinks, and its head stays beyond the end.
        "evgrab_2": Bug("bad_value", "evgrab_resize", "evgrab",
                        f"{start} repeat=300 {inject}17 damage {resize}256 +250k {leds}1 "
                        f"{grab}1 {inject}18",
                        fault_in("evgrab_inject|evgrab_pass"), "proc files"),
        # An upload and a reset take the same two mutexes in opposite orders.
        "evgrab_3": Bug("deadlock", "evgrab_upload_effect evgrab_reset", "evgrab",
                        f"{start} meanwhile {upload}40 sleep=4 damage {reset}0",
                        fault("evgrab_upload_effect|evgrab_reset", BLOCKED), "tcp calls",
                        append=HUNG_TASKS),
    }


def fuseq() -> dict[str, Bug]:
    send, interrupt, read_interrupt, reply, syncfs, sync_done, backing = commands(7)
    start = (f"open=/dev/fuseq {send}1 {interrupt}0 {read_interrupt}0 {reply}0 "
             f"meanwhile {syncfs}900 sleep=10 {sync_done}0 {backing}0x8002 +1M")
    return {
        # A wait times out and leaves its entry, which is on the stack, in the list.
        "fuseq_1": Bug("broken_list", "fuseq_syncfs", "fuseq",
                       f"{start} damage failing {syncfs}4 +900k {send}3 {reply}0 "
                       f"elsewhere {sync_done}0",
                       fault("fuseq_sync_done"), "files pipes"),
        # Two CPUs both find the last slot free, and the second stores beyond the array.
        "fuseq_2": Bug("race", "fuseq_backing_open", "fuseq",
                       f"{start} repeat=2 {backing}0x8002 meanwhile {backing}0x8002 sleep=8 "
                       f"damage {backing}0x8002 +4M {sync_done}0 {send}14",
                       fault("fuseq_send"), "memory proc"),
        # A fatal interrupt is queued without a reference, so reading it frees the request.
        "fuseq_3": Bug("broken_refcount", "fuseq_interrupt|fuseq_read_interrupt", "fuseq",
                       f"{start} {send}15 {send}16 {interrupt}1 +600k damage {read_interrupt}0 "
                       f"+40k {sync_done}0 {reply}0",
                       fault("fuseq_reply", "refcount_t: underflow"), "calls tcp",
                       append="panic_on_warn=1"),
    }


BUGS = {**acmtty(), **ashpool(), **bindnode(), **btadv(), **capsense(), **cdcncm(), **dccpfeat(),
        **devtrap(), **erclust(), **evgrab(), **fuseq()}
