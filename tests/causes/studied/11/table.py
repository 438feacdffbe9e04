# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"


def text(size: int) -> str:
    return ("Slow_boats_pass_the_mill." * 50)[:size]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={text(size)}"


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


DRIVERS = (aoeinit, cipherq, ecbus)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
