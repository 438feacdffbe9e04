# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import SOFT_LOCKUPS, Bug, commands, fault, fault_in

TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|timer_expire_remote)"


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={('Nine_tall_ships_left_port;' * 20)[:size]}"


def pmbhub() -> dict[str, Bug]:
    configure, update, alert = commands(3)
    modules = "pmbhub pmbfan pmbvr"
    start = (f"open=/dev/pmbhub {configure}0x40005 {configure}0x10103 {update}0 {alert}3 +1M "
             f"{configure}0x3700105 +6M {update}0 +500k")
    return {
        # A fixed duty ends the automatic mode but keeps its handler, which the exit then leaves.
        "pmbhub_1": Bug("unloaded_code", "pmbfan_configure|pmbfan_exit", modules,
                        f"{start} {configure}0x600003 {alert}3 +1M damage unload=pmbfan +3M "
                        f"{update}0 {alert}5 +1M {alert}3",
                        fault("pmbhub_alert_work"), "files pipes"),
        # The exit deletes the timer before it waits for the work item, which starts it again.
        "pmbhub_2": Bug("unloaded_code", "pmbvr_ramp_work|pmbvr_exit", modules,
                        f"{start} {configure}0x4b00105 +500k damage unload=pmbvr {update}0 "
                        f"{alert}3",
                        fault(TIMERS), "calls pipes"),
        # The regulator announces more sensors than its table describes, and the core calls NULL.
        "pmbhub_3": Bug("bad_value", "pmbvr_configure", modules,
                        f"{start} elsewhere damage {configure}0x60005 +5M {configure}0x800003 "
                        f"{alert}5 +3M {update}0",
                        fault("pmbhub_update_work"), "forks tcp"),
    }


def lorarf() -> dict[str, Bug]:
    join, key, window, ack, receive = commands(5)
    start = (f"open=/dev/lorarf {join}2 {writes(2, 30)} +300k {window}4 +2M {ack}2 {receive}40 "
             f"read {join}0 {writes(1, 12)} +300k {ack}1")
    return {
        # The headroom is worked out before the key is set, and is too small for the next frame.
        "lorarf_1": Bug("bad_value", "lorarf_set_key", "lorarf",
                        f"{start} elsewhere damage {key}3 +11M {receive}24 read {writes(1, 40)}",
                        fault("lorarf_tx_work", "skb_under_panic"), "tcp proc"),
        # The timer frees a frame that has run out of tries, and leaves it on the queue.
        "lorarf_2": Bug("use_after_free", "lorarf_window_closed", "lorarf",
                        f"{start} {writes(3, 20)} +300k {window}4 +2M damage {window}4 sleep=12 "
                        f"damaged {writes(1, 24)} +2M {receive}30 read {ack}4",
                        fault("lorarf_ack"), "calls files"),
        # A received length is checked against the chip's FIFO, and not against the buffer.
        "lorarf_3": Bug("overrun", "lorarf_rx_done", "lorarf",
                        f"{start} {receive}59 +1M read damage {receive}900",
                        fault("lorarf_rx_done", "skb_over_panic"), "pipes tcp"),
    }


def ocmem() -> dict[str, Bug]:
    alloc, free, select, query = commands(4)
    start = (f"open=/dev/ocmem {alloc}0x8010 {alloc}0x8008 {alloc}0x8020 {alloc}0x4004 {select}8 "
             f"touch=1 elsewhere touch=1 {query}0x20 {free}4 {writes(1, 20)} +1M")
    return {
        # A region over the quota is freed while it is in the tree.
        "ocmem_1": Bug("use_after_free", "ocmem_alloc", "ocmem",
                       f"{start} damage failing {alloc}0x80030 {writes(60, 80)} {query}8 +140M "
                       f"{select}0x10 {query}0x20 failing {query}0x31",
                       fault_in("ocmem_query|ocmem_lookup"), "files memory"),
        # A failed selection leaves an error pointer as the window, which the release follows.
        "ocmem_2": Bug("bad_pointer", "ocmem_select", "ocmem",
                       f"{start} open=/dev/ocmem {select}0x20 damage failing {select}0x44 "
                       f"{alloc}0x1044 use=1 {select}0x10 +300k use=2 {query}0x44 close",
                       fault_in("ocmem_release"), "proc forks"),
        # The status page is mapped without a reference, so an exit frees it under its other user.
        "ocmem_3": Bug("broken_refcount", "ocmem_fault", "ocmem",
                       f"{start} damage touch=0 touch=2 +3M {query}8 elsewhere touch=2 "
                       "elsewhere touch=0",
                       "BUG: Bad page (state|map)", "memory files",
                       "init_on_alloc=1 panic_on_taint=0x20"),
    }


def pppbond() -> dict[str, Bug]:
    attach, detach, mtu, xmit, receive, reassemble = commands(6)
    start = (f"open=/dev/pppbond {attach}0 {attach}1 {attach}2 {mtu}0x4001 repeat=3 {xmit}1400 "
             f"repeat=2 {receive}60 {reassemble}0 {detach}2 +1M")
    return {
        # Two CPUs find a channel attached before either takes the lock, and both unlink it.
        "pppbond_1": Bug("race", "pppbond_detach", "pppbond",
                         f"{start} meanwhile {detach}1 +1M {xmit}200 damage {detach}1",
                         fault_in("pppbond_detach"), "calls tcp"),
        # Two CPUs find room for one more fragment, and the second stores it behind the array.
        "pppbond_2": Bug("race", "pppbond_receive", "pppbond",
                         f"{start} repeat=3 {receive}40 meanwhile {receive}1000 +300k "
                         f"damage {receive}1400 +5M {xmit}300 {reassemble}0",
                         fault_in("pppbond_reassemble"), "files memory"),
        # An MTU may leave no room beside the header, and then sending never ends.
        "pppbond_3": Bug("endless_loop", "pppbond_set_mtu", "pppbond",
                         f"{start} damage {mtu}0x601 {xmit}500 {receive}30 +1M "
                         f"meanwhile {xmit}500",
                         fault("pppbond_xmit", "soft lockup"), "calls files", SOFT_LOCKUPS),
    }


def owbus() -> dict[str, Bug]:
    attach, detach, select, sample, alarm = commands(5)
    start = (f"open=/dev/owbus {attach}0x1128 {attach}0x122d {attach}0x1328 {attach}0x142d "
             f"{select}1 {sample}0 {detach}3 {select}2 {alarm}0x5005 {sample}0")
    return {
        # Growing the array frees the old one, into which the selection still points.
        "owbus_1": Bug("use_after_free", "owbus_attach", "owbus",
                       f"{start} repeat=5 {attach}0x2028 {sample}0 damage {attach}0x2128 "
                       f"{writes(40, 240)} +2M {attach}0x222d elsewhere {sample}0",
                       fault_in("owbus_sample"), "calls tcp"),
        # Alarm limits are set on a memory, where they overlay the pointer that its removal frees.
        "owbus_2": Bug("bad_pointer", "owbus_set_alarm", "owbus",
                       f"{start} {select}1 elsewhere damage {alarm}0x4b0a {select}0 {alarm}0x4600 "
                       f"+400M {sample}0 {detach}1",
                       fault_in("kfree"), "files pipes"),
    }


DRIVERS = (pmbhub, lorarf, ocmem, pppbond, owbus)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
