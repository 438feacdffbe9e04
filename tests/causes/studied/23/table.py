# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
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


def nciif() -> dict[str, Bug]:
    create, close, discover, standby, exchange = commands(5)
    send = f"write={TEXT[:80]}"
    start = (f"open=/dev/nciif {create}0 {create}1 {create}2 {discover}0x4a1 {discover}0x4b2 "
             f"{send} {exchange}0 {close}1 +1M")
    return {
        # The response worker frees the RF connection, which the device still points to.
        "nciif_1": Bug("use_after_free", "nciif_rsp_work", "nciif",
                       f"{start} damage {close}0 repeat=40 {send} +2M {discover}0x4c3 "
                       f"{exchange}0",
                       fault("nciif_exchange"), "calls pipes"),
        # The transport, inlined into its caller, frees a frame that the caller frees too.
        "nciif_2": Bug("double_free", "nciif_write", "nciif",
                       f"{start} {standby}1 damage failing {send} {standby}0 +700k "
                       f"repeat=6 {send} {exchange}0",
                       fault("nciif_write"), "calls tcp"),
        # One target too many is stored over the head of the list of connections.
        "nciif_3": Bug("overrun", "nciif_discover_ntf", "nciif",
                       f"{start} {discover}0x4c3 {discover}0x4d4 damage {discover}0x4e5 +6M "
                       f"{send} {exchange}0 {discover}0x4a1 +6M {close}2",
                       fault("nciif_rsp_work"), "memory files"),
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


def ptpif() -> dict[str, Bug]:
    run, enable, disable, alarm, clear, reset = commands(6)
    start = (f"open=/dev/ptpif {enable}1 {run}1 {alarm}8 write=pps_in open=/dev/ptpif +2M close "
             f"use=1 {clear}0 {disable}0 +1M")
    return {
        # A reset frees the alarm with its timer pending, and a pin's name takes its place.
        "ptpif_1": Bug("broken_timer", "ptpif_reset", "ptpif",
                       f"{start} {alarm}60 damage {reset}0 repeat=14 write={TEXT[:60]}",
                       fault(TIMERS), "calls files"),
        # A reader that is closed while the clock stands still is freed on the list.
        "ptpif_2": Bug("use_after_free", "ptpif_release", "ptpif",
                       f"{start} open=/dev/ptpif +1M {run}0 damage close use=1 +90M {alarm}20 "
                       f"{enable}2 {run}1",
                       fault_in("ptpif_tick"), "files memory"),
        # An output is published before it is set up, and the tick on another CPU finds it.
        "ptpif_3": Bug("race", "ptpif_perout_enable", "ptpif",
                       f"{start} elsewhere damage {enable}2",
                       fault_in("ptpif_tick"), "proc tcp"),
    }


def dmaif() -> dict[str, Bug]:
    prepare, reusable, submit, issue, discard, terminate, residue = commands(7)

    def prepared(*slots: int, offset: int = 0, length: int = 9000) -> str:
        return " ".join(f"{prepare}{length << 16 | offset << 4 | slot}" for slot in slots)

    start = (f"open=/dev/dmaif {prepared(0, 1, 2, 3, 4)} {submit}0 {residue}0 {issue}0 "
             f"{terminate}0 +1M")
    return {
        # The tasklet frees a reusable descriptor, which is submitted again.
        "dmaif_1": Bug("use_after_free", "dmaif_complete", "dmaif",
                       f"{start} {reusable}2 {submit}2 elsewhere damage {issue}0 +3M {submit}3 "
                       f"{residue}0 {submit}2",
                       fault_in("dmaif_submit"), "tcp pipes", "slub_debug=P"),
        # An unaligned buffer takes one segment more than there is, in the next descriptor.
        "dmaif_2": Bug("overrun", "dmaif_prepare", "dmaif",
                       f"{start} damage {prepared(0, offset=0x200, length=21 * 4096)} +2M "
                       f"{submit}3 {issue}0 {discard}4 +3M elsewhere {submit}1",
                       fault_in("dmaif_submit"), "forks files"),
        # Termination splices the submitted list away and does not reset its head.
        "dmaif_3": Bug("broken_list", "dmaif_terminate", "dmaif",
                       f"{start} {submit}1 {submit}2 damage {terminate}0 +200k {discard}4 "
                       f"{reusable}3 +100k {residue}0",
                       fault_in("dmaif_residue"), "memory proc"),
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


def sshub() -> dict[str, Bug]:
    configure, connect, unplug, eject, status, latency = commands(6)
    start = (f"open=/dev/sshub {configure}80 {latency}4 {connect}1 {connect}2 {connect}3 "
             f"{status}1 {eject}1 {unplug}2 +1M")
    plugs = " ".join(f"{connect}{port}" for port in range(4, 70))
    return {
        # A device is unplugged while another CPU waits to eject it.
        "sshub_1": Bug("race", "sshub_event|sshub_eject", "sshub",
                       f"{start} {connect}4 meanwhile {eject}3 +1M damage {unplug}3",
                       fault_in("sshub_eject"), "calls tcp"),
        # A counter of eight bits never passes the last of 255 ports.
        "sshub_2": Bug("endless_loop", "sshub_configure", "sshub",
                       f"{start} damage {configure}255",
                       fault("sshub_configure", "soft lockup"), "files calls", SOFT_LOCKUPS),
        # A transfer is freed on timeout, and its late completion stores over the free pointer.
        "sshub_3": Bug("use_after_free", "sshub_port_status|sshub_giveback", "sshub",
                       f"{start} {latency}40 damage failing {status}3 +5M {plugs}",
                       fault_in(ALLOCATOR), "pipes files"),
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


BUGS = (sdioif() | nciif() | senshub() | tpmif() | vhostif() | ptpif() | dmaif() | tapif()
        | blkif() | sshub() | mboxhub())
