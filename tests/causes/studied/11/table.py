# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq)"


def text(size: int) -> str:
    return ("Slow_boats_pass_the_mill." * 50)[:size]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={text(size)}"


def adcseq() -> dict[str, Bug]:
    mask, stamped, oversample, reference, scan, calibrate, volts = commands(7)
    sample = f"{scan}0 sleep=2 read"
    start = (f"open=/dev/adcseq {calibrate}0 {reference}1 {oversample}2 {mask}0xff {sample} "
             f"{mask}0x0f {stamped}1 {sample} {volts}2 +1M")
    return {
        # The largest oversampling ratio does not fit its byte, and the filter divides by 0.
        "adcseq_1": Bug("bad_value", "adcseq_set_oversampling", "adcseq",
                        f"{start} {oversample}7 {sample} damage {oversample}8 +3M {mask}0x33 "
                        f"{volts}1 elsewhere {scan}0",
                        fault_in("adcseq_filter_work", "divide error"), "proc pipes"),
        # With all channels on, the timer puts the timestamp behind the scan, on a pointer.
        "adcseq_2": Bug("overrun", "adcseq_scan_done", "adcseq",
                        f"{start} {mask}0xff elsewhere damage {scan}0 sleep=2 damaged read "
                        f"{mask}0x07 {sample} +6M {reference}0 {volts}1",
                        fault_in("adcseq_get_millivolts"), "files tcp"),
        # A reference that is not fitted leaves its error pointer in the device.
        "adcseq_3": Bug("bad_pointer", "adcseq_set_reference", "adcseq",
                        f"{start} {reference}3 {volts}0 damage failing {reference}2 +70M {sample} "
                        f"+80M {calibrate}0 {sample} {volts}3",
                        fault_in("adcseq_get_millivolts"), "calls memory"),
    }


def aoeinit() -> dict[str, Bug]:
    add, down, probe, mtu, abort, receive, flush = commands(7)
    start = (f"open=/dev/aoeinit {mtu}576 {probe}0 {writes(3, 512)} {flush}0 +1M {add}1 {add}2 "
             f"{add}3 {probe}0 {down}3 sleep=1 {receive}0")
    return {
        # The reaper frees the preferred target, and a probe then stamps its free pointer.
        "aoeinit_1": Bug("use_after_free", "aoeinit_reap_work|aoeinit_probe", "aoeinit",
                         f"{start} damage {down}1 sleep=1 damaged {writes(2, 100)} +400k "
                         f"{probe}0 {flush}0 +2M repeat=40 {add}4",
                         fault_in(ALLOCATOR), "calls files"),
        # A larger MTU lets a write run over its frame, into the next one of the pool.
        "aoeinit_2": Bug("overrun", "aoeinit_write|aoeinit_set_mtu", "aoeinit",
                         f"{start} {mtu}1500 {writes(2, 400)} elsewhere damage write={text(600)} "
                         f"+900k {flush}0 {add}5 {probe}0",
                         fault_in("aoeinit_probe|aoeinit_new_frame"), "tcp proc"),
        # An aborted frame is still counted as in flight, so a flush waits for ever.
        "aoeinit_3": Bug("no_wakeup", "aoeinit_abort", "aoeinit",
                         f"{start} {writes(3, 300)} damage {abort}7 {receive}0 +4M "
                         f"{writes(2, 200)} {probe}0 {flush}0",
                         fault("aoeinit_flush", BLOCKED), "files calls", HUNG_TASKS),
    }


def cipherq() -> dict[str, Bug]:
    key, save, load, _, encrypt, digest = commands(6)
    aad = "ioctl=103,"
    device = "open=/dev/cipherq"
    start = (f"{device} {key}7 {aad}header {writes(3, 64)} {encrypt}0 {save}0 close "
             f"{device} {writes(2, 90)} {encrypt}0 +1M")
    return {
        # Refused data leaves the old buffer freed. The close frees it again, now another's key.
        "cipherq_1": Bug("double_free", "cipherq_set_aad cipherq_release", "cipherq",
                         f"{start} {device} {aad}{text(230)} damage failing {aad}{text(300)} "
                         f"use=2 {key}12 {writes(2, 50)} {encrypt}0 +1500k use=3 close use=2 "
                         f"{writes(40, 240)} +300k {encrypt}0",
                         fault_in("cipherq_encrypt|cipherq_mix"), "calls pipes"),
        # A session takes the default key without a reference, and frees it when it closes.
        "cipherq_2": Bug("broken_refcount", "cipherq_load_defaults", "cipherq",
                         f"{start} {device} damage {load}0 {writes(2, 70)} {encrypt}0 +110M "
                         f"{writes(1, 70)} {encrypt}0 close +2M use=2 {writes(2, 40)} {encrypt}0",
                         fault_in("cipherq_encrypt|cipherq_mix"), "tcp forks"),
        # A digest leaves its end mark in the scatterlist, and a longer request walks off it.
        "cipherq_3": Bug("bad_pointer", "cipherq_digest", "cipherq",
                         f"{start} {writes(3, 120)} damage {digest}1 {writes(2, 30)} {encrypt}0 "
                         f"+250k {key}4 {writes(5, 100)} {encrypt}0",
                         fault_in("cipherq_encrypt"), "memory files"),
    }


def ecbus() -> dict[str, Bug]:
    event, poke, suspend, resume = commands(4)
    alarm = "put=/sys/module/ecpack/parameters/alarm,"
    start = (f"open=/dev/ecbus {poke}0x050 {poke}0x103 {event}0 {event}1 +3M read {suspend}0 "
             f"{resume}0 {alarm}15 {event}2 +3M {alarm}0")
    return {
        # The battery's module goes, and leaves the handler for its alarm behind.
        "ecbus_1": Bug("unloaded_code", "ecpack_set_alarm|ecpack_exit", "ecbus ecpack",
                       f"{start} {alarm}10 {event}2 +3M damage unload=ecpack {event}0 +4M read "
                       f"elsewhere {event}2",
                       fault("ecbus_event_work"), "calls files"),
        # On an error path, the battery's handler frees a block that the controller keeps.
        "ecbus_2": Bug("use_after_free", "ecpack_swap_event", "ecbus ecpack",
                       f"{start} {poke}0x106 damage {event}1 sleep=20 damaged {writes(60, 180)} "
                       f"{event}0 +5M read",
                       fault_in("ecbus_read"), "pipes memory"),
        # Suspend flushes the event work while it holds the mutex that the work takes.
        "ecbus_3": Bug("deadlock", "ecbus_ioctl ecbus_event_work", "ecbus ecpack",
                       f"{start} {event}0 damage {suspend}0",
                       fault("ecbus_ioctl|ecbus_event_work", BLOCKED), "tcp pipes", HUNG_TASKS),
    }


def gadgetep() -> dict[str, Bug]:
    enable, burst, queue, dequeue, token, streams, reset = commands(7)
    start = (f"open=/dev/gadgetep {enable}0x1000 {enable}0x2008 {burst}0x1004 {streams}0x1040 "
             f"{queue}0x1001 {queue}0x1002 {queue}0x1003 {queue}0x2001 {token}0x1000 "
             f"{token}0x2000 sleep=1 {dequeue}0x1003 +1M")
    return {
        # The active request is unlinked when it is dequeued, and again when its transfer ends.
        "gadgetep_1": Bug("broken_list", "gadgetep_dequeue", "gadgetep",
                          f"{start} {queue}0x1004 damage {dequeue}0x1002 {queue}0x1005 "
                          f"{queue}0x2002 {token}0x2000 +60k {token}0x1000",
                          fault_in("gadgetep_transfer_done|gadgetep_giveback"), "files proc"),
        # The streams are replaced without the mutex, while another CPU resets one.
        "gadgetep_2": Bug("race", "gadgetep_alloc_streams", "gadgetep",
                          f"{start} {reset}0x1003 {streams}0x1080 meanwhile {reset}0x1005 "
                          f"sleep=8 damage {streams}0x1100 {queue}0x1006 {token}0x1000",
                          fault_in("gadgetep_reset_stream"), "tcp pipes"),
        # A burst is set on an isochronous endpoint, whose union holds a pointer there.
        "gadgetep_3": Bug("bad_pointer", "gadgetep_set_burst", "gadgetep",
                          f"{start} elsewhere damage {burst}0x2002 {burst}0x1008 {token}0x1000 "
                          f"+15M {queue}0x2003 {token}0x2000",
                          fault_in("gadgetep_transfer_done"), "pipes calls memory proc"),
    }


DRIVERS = (adcseq, aoeinit, cipherq, ecbus, gadgetep)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
