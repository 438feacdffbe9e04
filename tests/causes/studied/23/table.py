# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

TIMERS = r"\w*(run_timer|call_timer_fn|next_timer|timer_recalc|enqueue_timer|mod_timer)\w*"
TEXT = "A_mackerel_sky_is_never_long_dry." * 40


def sdioif() -> dict[str, Bug]:
    _, size, enable, irq, retune, phase = commands(6)

    def cis(length: int) -> str:
        return f"'ioctl=100,\"{chr(length)}{TEXT[:length]}'"

    start = (f"open=/dev/sdioif {cis(42)} {size}64 {size}512 {enable}1 {retune}0xf0 "
             f"write={TEXT[:30]} {irq}0 sleep=1 +1M")
    return {
        # A refused block size leaves an enabled function without its buffer.
        "sdioif_1": Bug("bad_pointer", "sdioif_set_blksz", "sdioif",
                        f"{start} elsewhere damage failing {size}4096 +2M write={TEXT[:50]} "
                        f"{retune}0x3c +3M {irq}0",
                        fault("sdioif_irq_work"), "tcp files"),
        # A long tuple is copied over the pointer that follows its field.
        "sdioif_2": Bug("overrun", "sdioif_read_cis", "sdioif",
                        f"{start} damage {cis(54)} +4M {cis(42)} {size}256 {phase}0 +5M "
                        f"elsewhere write={TEXT[:20]}",
                        fault_in("sdioif_write"), "proc memory"),
        # Tuning fails and returns with the host claimed.
        "sdioif_3": Bug("lock_held", "sdioif_retune", "sdioif",
                        f"{start} elsewhere damage failing {retune}0x10 +1M {phase}0 "
                        f"write={TEXT[:20]}",
                        fault("sdioif_write", BLOCKED), "calls files", HUNG_TASKS),
    }


def senshub() -> dict[str, Bug]:
    period, value, report = commands(3)
    proximity, frequency, interval = commands(3)
    start = (f"open=/dev/senshub {period}8 open=/dev/alsif {proximity}1 {frequency}50 "
             f"{interval}2 +3M {proximity}0 {proximity}1 +2M")
    return {
        # A client is unloaded with its second sensor still on the hub's list.
        "senshub_1": Bug("unloaded_code", "alsif_enable_prox|alsif_exit", "senshub alsif",
                         f"{start} close use=1 {period}0 +2M damage unload=alsif +3M "
                         f"{value}0x11 {period}8",
                         fault("senshub_poll"), "files tcp"),
        # A client rounds its interval down to zero, and the hub's timer divides by it.
        "senshub_2": Bug("bad_value", "alsif_set_frequency", "senshub alsif",
                         f"{start} use=1 {period}60 use=2 elsewhere damage {frequency}200 "
                         f"{interval}3 use=1 {value}0x41",
                         fault_in("senshub_poll", "divide error"), "pipes proc"),
        # A faulty sensor is taken off the list, and much later its driver removes it.
        "senshub_3": Bug("broken_list", "senshub_report_fault", "senshub alsif",
                         f"{start} use=1 damage {report}0x11 +70M {value}0x41 use=2 "
                         f"{interval}4 +1M {proximity}0",
                         fault_in("senshub_remove"), "calls memory"),
    }


def tpmif() -> dict[str, Bug]:
    load, flush, sign, unseal, save, begin, end, random, extend = commands(9)
    start = (f"open=/dev/tpmif {load}0x101 {load}0x202 {load}0x303 {sign}0x101 {unseal}0x202 "
             f"failing {sign}0x202 {save}0 {begin}1 {random}2 {end}0 {extend}0xb07 +1M")
    return {
        # A refused key is put by the check and by its caller, and is freed inside the table.
        "tpmif_1": Bug("broken_refcount", "tpmif_unseal", "tpmif",
                       f"{start} elsewhere damage failing {unseal}0x101 +500k {sign}0x303 "
                       f"{unseal}0x202 {flush}0x303 +300k {save}0",
                       fault("tpmif_save_contexts"), "files proc"),
        # A session is ended without the lock while another CPU is in a command.
        "tpmif_2": Bug("race", "tpmif_end_session", "tpmif",
                       f"{start} {begin}3 meanwhile {random}60 +2M damage {end}0 "
                       f"failing {sign}0x404",
                       fault_in("tpmif_get_random"), "tcp calls"),
        # A lookup returns an error pointer, and its caller tests for NULL.
        "tpmif_3": Bug("bad_pointer", "tpmif_extend_pcr", "tpmif",
                       f"{start} {extend}0x410 {sign}0x303 damage {extend}0xc0a",
                       fault_in("tpmif_extend_pcr"), "pipes forks"),
    }


def vhostif() -> dict[str, Bug]:
    memory, kick, set_base, get_base, drain = commands(5)
    start = (f"open=/dev/vhostif {memory}1024 {set_base}16 {kick}5 {drain}0 {memory}4096 +6M "
             f"{kick}2000 {drain}0 +1M")
    return {
        # A smaller map shares the dirty log, and the old map's RCU callback frees it.
        "vhostif_1": Bug("use_after_free", "vhostif_memory_reclaim|vhostif_set_memory", "vhostif",
                         f"{start} damage {memory}2048 {kick}9 {drain}0 +8M {get_base}0 "
                         f"{kick}11",
                         fault_in("vhostif_handle_kick"), "files pipes"),
        # A base beyond the ring is accepted, and the worker stores there.
        "vhostif_2": Bug("bad_value", "vhostif_set_base", "vhostif",
                         f"{start} elsewhere damage {set_base}256 +7M {get_base}0 {memory}8192 "
                         f"+4M {kick}77",
                         fault_in("vhostif_handle_kick"), "memory tcp"),
        # The worker drops a bad request without counting it, so the queue never drains.
        "vhostif_3": Bug("no_wakeup", "vhostif_handle_kick", "vhostif",
                         f"{start} damage {kick}5000 sleep=1 damaged +1M {kick}12 +1M {drain}0",
                         fault("vhostif_drain", BLOCKED), "pipes calls", HUNG_TASKS),
    }


def tapif() -> dict[str, Bug]:
    tunnel, option, _, attach, limit, purge = commands(6)
    short, long = f"write={TEXT[:10]}", f"write={TEXT[:300]}"
    start = (f"open=/dev/tapif {tunnel}4 {option}1 {attach}0x114 {short} {long} {long} read "
             f"{purge}0 +1M")
    return {
        # A packet that is too long to read is freed while it is still queued.
        "tapif_1": Bug("use_after_free", "tapif_read", "tapif",
                       f"{start} {long} {long} {limit}128 damage failing read {long} +2M "
                       f"{limit}2048 {short} read +1M {purge}0",
                       fault("tapif_purge"), "tcp calls"),
        # An option makes the header longer than the room that is kept for it.
        "tapif_2": Bug("bad_value", "tapif_add_option", "tapif",
                       f"{start} {tunnel}6 {long} elsewhere damage {option}6 +8M read {short} "
                       f"{attach}0x120 +2M {long}",
                       fault("tapif_write", "skb_under_panic"), "pipes memory"),
        # A filter without counters keeps the bytes of an earlier allocation as their address.
        "tapif_3": Bug("bad_pointer", "tapif_attach_filter", "tapif",
                       f"{start} ioctl=102,{TEXT[:90]} damage {attach}0x40 +1M {long} read +1M "
                       f"elsewhere {short}",
                       fault_in("tapif_write"), "calls forks"),
    }


def blkif() -> dict[str, Bug]:
    connect, disconnect, stats, queue, split, end, flush, resize, suspend = commands(9)
    start = (f"open=/dev/blkif {connect}2 {queue}0 {queue}1 {end}0 write={TEXT[:100]} {flush}0 "
             f"{end}1 {resize}8192 +1M")
    return {
        # A failed handshake frees the ring. The disconnect frees it again, under its new owner.
        "blkif_1": Bug("double_free", "blkif_connect blkif_disconnect", "blkif",
                       f"{start} {disconnect}0 failing {connect}1 {stats}0 {flush}0 +2M "
                       f"damage {disconnect}0 repeat=20 write={TEXT[:1200]} +3M {connect}2 "
                       f"{queue}2 {flush}0",
                       fault_in("blkif_flush"), "files calls"),
        # The second half of a split request takes no reference to the grant.
        "blkif_2": Bug("broken_refcount", "blkif_split", "blkif",
                       f"{start} {queue}2 elsewhere damage {split}2 +2M {queue}5 {end}2 {end}5 "
                       f"+1M {end}3 repeat=60 write={TEXT[:150]} +1M {queue}0",
                       fault("blkif_queue"), "calls pipes"),
        # Resize and suspend take two mutexes in opposite orders.
        "blkif_3": Bug("deadlock", "blkif_resize blkif_suspend", "blkif",
                       f"{start} {suspend}0 meanwhile {resize}4096 sleep=5 damage {suspend}0",
                       fault("blkif_resize|blkif_suspend", BLOCKED), "files proc", HUNG_TASKS),
    }


def mboxhub() -> dict[str, Bug]:
    (asleep,) = commands(1)
    sensor, clock, monitor = commands(3)
    start = (f"open=/dev/mboxhub open=/dev/scpif {sensor}1 {clock}2 {monitor}8 +2M {monitor}0 "
             f"use=1 {asleep}1 use=2 failing {sensor}2")
    return {
        # A call times out and leaves its message, which is on the stack, in the mailbox's queue.
        "mboxhub_1": Bug("use_after_free", "scpif_set_clock", "mboxhub scpif",
                         f"{start} damage failing {clock}3 +3M use=1 {asleep}0",
                         fault("mboxhub_transmit"), "files tcp"),
        # A client flushes its delayed work instead of cancelling it, and is unloaded.
        "mboxhub_2": Bug("unloaded_code", "scpif_set_monitor|scpif_exit", "mboxhub scpif",
                         f"{start} use=1 {asleep}0 use=2 {clock}1 {monitor}110 close "
                         "damage unload=scpif",
                         fault(TIMERS), "memory pipes"),
    }


DRIVERS = (sdioif, senshub, tpmif, vhostif, tapif, blkif, mboxhub)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
