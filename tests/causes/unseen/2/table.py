# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|call_timer_fn)"


def text(size: int) -> str:
    return ("north_by_northeast," * 120)[:size]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={text(size)}"


def gbconn() -> dict[str, Bug]:
    manifest, find, grant, create, enable, destroy, operation, send, receive = commands(9)
    start = (f"open=/dev/gbconn {manifest}3 {grant}4 {create}0 {enable}0 {operation}0 {send}0 "
             f"{receive}0 {create}3 {destroy}3 +1M")
    return {
        # An error path puts a reference to an operation before it has been taken.
        "gbconn_1": Bug("broken_refcount", "gbconn_op_send", "gbconn",
                        f"{start} {create}1 {operation}1 damage failing {send}1 {writes(20, 900)} "
                        f"+3M {send}0 {find}2 {receive}0",
                        fault("gbconn_recv_responses")),
        # A manifest with no ports leaves the pointer of an empty allocation.
        "gbconn_2": Bug("bad_pointer", "gbconn_parse_manifest", "gbconn",
                        f"{start} elsewhere damage {manifest}0 +5M failing {find}1 {create}2 +2M "
                        f"{grant}8",
                        fault_in("gbconn_grant_control"), "tcp proc"),
        # The last run of a work item arms the timer again, and the link is freed with it.
        "gbconn_3": Bug("broken_timer", "gbconn_destroy", "gbconn",
                        f"{start} {create}2 {enable}2 +700k damage {destroy}2 {writes(24, 480)} "
                        f"{send}0 {receive}0",
                        fault(TIMERS), "calls files"),
    }


def hcisync() -> dict[str, Bug]:
    up, request, error, scan, down, add, delete, send = commands(8)
    start = f"open=/dev/hcisync {up}0 {request}3 {error}1 {request}5 {scan}0 sleep=40 +1M"
    return {
        # An error event drops the command that another CPU is waiting for, without the lock.
        "hcisync_1": Bug("race", "hcisync_hw_error", "hcisync",
                         f"{start} {add}1 meanwhile {request}0xfc01 sleep=15 damage {error}2 "
                         f"{send}1",
                         fault_in("hcisync_request"), "proc memory"),
        # Only the first of a link's children is told that it is going.
        "hcisync_2": Bug("use_after_free", "hcisync_conn_del", "hcisync",
                         f"{start} {add}4 {add}1 {add}0x102 {add}0x103 {send}3 {send}2 "
                         f"damage {delete}1 {writes(24, 400)} +9M {send}2 {send}4 "
                         f"elsewhere {send}3",
                         fault_in("hcisync_send")),
        # Closing waits for a work item, and holds the mutex that it needs.
        "hcisync_3": Bug("deadlock", "hcisync_close_dev hcisync_scan_work", "hcisync",
                         f"{start} {down}0 {up}0 {scan}0 sleep=5 meanwhile damage {down}0",
                         rf"(?s){BLOCKED}.*hcisync_(close_dev|scan_work)", "calls pipes",
                         HUNG_TASKS),
    }


def i3cbus() -> dict[str, Bug]:
    interrupt, set_rate, get_rate, status = commands(4)
    sample, gain, calibrate = commands(3)
    modules = "i3cbus i3ctemp i3cmag"
    start = f"open=/dev/i3cbus {set_rate}1000000 {status}1 {interrupt}2 +1M"
    return {
        # A thermometer that has fallen back to polling is unloaded with its handler in place.
        "i3cbus_1": Bug("unloaded_code", "i3ctemp_probe|i3ctemp_remove", modules,
                        f"{start} {interrupt}2 +1M {interrupt}2 +1M damage unload=i3ctemp +4M "
                        f"{status}2 {interrupt}1 +500k {interrupt}2",
                        fault("i3cbus_ibi_tasklet"), "files forks"),
        # A client's private data is larger than its area, and runs into the next target.
        "i3cbus_2": Bug("overrun", "i3cmag_calibrate", modules,
                        f"{start} open=/dev/i3cmag {gain}256 {sample}1 damage {calibrate}300 "
                        f"{sample}2 {gain}280 +6M use=1 {status}0 {status}2 {status}1",
                        fault_in("i3cbus_read_reg|i3cbus_get_status"), "memory tcp"),
        # A slow clock is rounded down to no kilohertz, long before the next transfer.
        "i3cbus_3": Bug("bad_value", "i3cbus_set_rate", modules,
                        f"{start} damage {set_rate}400 +150M {get_rate}0 {interrupt}2 "
                        f"open=/dev/i3cmag {gain}256 {sample}0",
                        fault_in("i3cbus_read_reg", "divide error")),
    }


def jpegm2m() -> dict[str, Bug]:
    queue, run, stop, set_format, free_line = commands(5)
    start = (f"open=/dev/jpegm2m {set_format}1 write=H{'b' * 16}{text(40)} {queue}0x40000 {run}0 "
             f"sleep=2 {stop}0 +1M")
    return {
        # The counts of a Huffman table add up to more symbols than there is room for.
        "jpegm2m_1": Bug("overrun", "jpegm2m_write", "jpegm2m",
                         f"{start} elsewhere damage write=H{'q' * 16}{text(280)} +2M "
                         f"write=Q{text(64)} {queue}0x40001 {run}0",
                         fault_in("jpegm2m_device_run"), "pipes proc"),
        # A short buffer is taken off the list but still marked as queued.
        "jpegm2m_2": Bug("broken_list", "jpegm2m_device_run", "jpegm2m",
                         f"{start} {queue}0x202 {queue}0x40001 damage {run}0 sleep=2 damaged "
                         f"{run}0 +1.5M {queue}0x40003 {stop}0",
                         fault_in("jpegm2m_streamoff"), "tcp calls"),
        # A refused format frees the line buffer and keeps the pointer, which is freed again.
        "jpegm2m_3": Bug("double_free", "jpegm2m_s_fmt jpegm2m_free_line", "jpegm2m",
                         f"{start} {set_format}0 failing {set_format}7 +200k damage {free_line}0 "
                         f"+400k {writes(40, 1800)}",
                         fault_in(ALLOCATOR)),
    }


def kvmslot() -> dict[str, Bug]:
    create, delete, map_gfn, log, clear, routing, inject = commands(7)
    start = (f"open=/dev/kvmslot {create}0 {create}1 {create}2 {log}0 {map_gfn}5 {clear}0 "
             f"{routing}24 {routing}48 {inject}3 +1M")
    return {
        # A refused routing table leaves an error pointer, which the same function reads next time.
        "kvmslot_1": Bug("bad_pointer", "kvmslot_set_routing", "kvmslot",
                         f"{start} damage failing {routing}4096 +60k failing {inject}3 "
                         f"{map_gfn}9 {routing}32",
                         fault_in("kvmslot_set_routing"), "calls memory"),
        # A slot is freed after a grace period, and stays cached as the last one used.
        "kvmslot_2": Bug("use_after_free", "kvmslot_free_rcu|kvmslot_delete", "kvmslot",
                         f"{start} {map_gfn}1030 damage {delete}1 +12M {clear}0 {inject}1 "
                         f"elsewhere {map_gfn}7",
                         fault_in("kvmslot_map_gfn"), "files proc"),
        # The mutex stays locked when a slot has no dirty log.
        "kvmslot_3": Bug("lock_held", "kvmslot_clear_dirty", "kvmslot",
                         f"{start} damage failing {clear}2 +1M {inject}2 meanwhile {map_gfn}6",
                         rf"(?s){BLOCKED}.*kvmslot_map_gfn", "calls files", HUNG_TASKS),
    }


def llcsap() -> dict[str, Bug]:
    socket, bind, listen, accept, send, release = commands(6)
    start = (f"open=/dev/llcsap {socket}0 {bind}0x50000 {send}0 {socket}5 {bind}0x60105 "
             f"{listen}5 {release}5 +4M")
    return {
        # An accepted socket shares its listener's access point without a reference.
        "llcsap_1": Bug("broken_refcount", "llcsap_accept|llcsap_release", "llcsap",
                        f"{start} {socket}1 {bind}0x80101 {listen}1 {accept}0x80002 {send}2 "
                        f"damage {release}2 {writes(24, 450)} +2M {send}0 {send}1",
                        fault_in("llcsap_send"), "proc pipes"),
        # A failed second bind clears the interface of a bound socket, whose timer then runs.
        "llcsap_2": Bug("bad_pointer", "llcsap_bind", "llcsap",
                        f"{start} {socket}1 elsewhere damage failing {bind}0x50200 "
                        f"{bind}0x70101 {send}1 +1M {send}0",
                        fault_in("llcsap_ack_timeout"), "memory files"),
        # A second listen hashes a socket again, and its chain becomes a circle.
        "llcsap_3": Bug("endless_loop", "llcsap_listen", "llcsap",
                        f"{start} {listen}0 failing {accept}0x90003 damage {listen}0 +1M {send}0 "
                        f"+4M meanwhile failing {accept}0x90003",
                        fault("llcsap_accept", "soft lockup"), "calls calls", SOFT_LOCKUPS),
    }


def mpathpg() -> dict[str, Bug]:
    add, remove, activate, fail, select, queue, dispatch, suspend = commands(8)
    start = (f"open=/dev/mpathpg {add}0 {activate}0 {select}8 +4M {queue}8 {dispatch}0 {suspend}0 "
             f"+1M")
    return {
        # A path is freed during its activation, whose end writes over the allocator's link.
        "mpathpg_1": Bug("use_after_free", "mpathpg_remove_path|mpathpg_init_done", "mpathpg",
                         f"{start} {add}1 {activate}1 damage {remove}1 +6M {select}3 "
                         f"{writes(40, 400)}",
                         fault_in(ALLOCATOR), "calls pipes"),
        # The queue is spliced away, and its head still points at the requests.
        "mpathpg_2": Bug("broken_list", "mpathpg_presuspend", "mpathpg",
                         f"{start} {queue}16 {queue}24 {queue}32 damage {suspend}0 +800k {add}1 "
                         f"{select}1 {dispatch}0",
                         fault_in("mpathpg_dispatch"), "files tcp"),
        # The last path fails after another CPU has checked the count, and before it divides by it.
        "mpathpg_3": Bug("race", "mpathpg_fail_path|mpathpg_select", "mpathpg",
                         f"{start} {add}1 {fail}1 {activate}0 "
                         f"meanwhile {select}5 sleep=15 damage {fail}0 {queue}5",
                         fault_in("mpathpg_select", "divide error"), "pipes memory"),
    }


def gfsquota() -> dict[str, Bug]:
    hold, unhold, shrink, reserve, allocate, evict, get_slot, put_slot, sync = commands(9)
    start = (f"open=/dev/gfsquota {hold}0 {reserve}0x1000 {allocate}0 {hold}3 {unhold}3 {shrink}0 "
             f"{sync}0 +1M")
    return {
        # An entry that is in use again stays on the list of unused ones, and a worker frees it.
        "gfsquota_1": Bug("use_after_free", "gfsquota_reap|gfsquota_hold", "gfsquota",
                          f"{start} {hold}1 {unhold}1 {hold}1 {reserve}0x401 damage {shrink}0 "
                          f"{writes(24, 800)} +70M {reserve}0x400 {allocate}0 {reserve}0x401",
                          fault_in("gfsquota_reserve"), "proc files"),
        # A refused allocation gives its reservation back and keeps its claim.
        "gfsquota_2": Bug("bad_value", "gfsquota_allocate", "gfsquota",
                          f"{start} {hold}2 {reserve}0x80002 {reserve}0x800 "
                          f"elsewhere damage failing {allocate}2 +2M {allocate}0 {reserve}0x400 "
                          f"{evict}0 +2M {evict}2",
                          fault_in("gfsquota_evict", "kernel BUG"), "forks pipes"),
        # A full bitmap hands out one slot more, which is the low bit of the next pointer.
        "gfsquota_3": Bug("overrun", "gfsquota_slot_get", "gfsquota",
                          f"{start} repeat=64 {get_slot}0 {sync}0 damage {get_slot}0 +11M "
                          f"{put_slot}9 {get_slot}0 {reserve}0x200 {sync}0",
                          fault("gfsquota_sync"), "tcp memory"),
    }


def hfsbtree() -> dict[str, Bug]:
    insert, seek, attributes, parent, symlink, set_flags, touch, bmap = commands(8)
    start = (f"open=/dev/hfsbtree repeat=8 {insert}0 {seek}2 {attributes}0 {bmap}0 "
             f"{set_flags}0x400 +1M")
    return {
        # A key from the disk is longer than its buffer on the stack.
        "hfsbtree_1": Bug("overrun", "hfsbtree_find_parent", "hfsbtree",
                          f"{start} repeat=120 {insert}1 write=%{text(37)} failing {parent}0 "
                          f"write=8{text(56)} +300k damage failing {parent}0",
                          fault("hfsbtree_find_parent", "stack-protector")),
        # Setting a user's flags drops the one that says a union holds text.
        "hfsbtree_2": Bug("bad_pointer", "hfsbtree_set_flags", "hfsbtree",
                          f"{start} {symlink}1 {bmap}1 elsewhere damage {set_flags}0x201 +90M "
                          f"{touch}1 {bmap}0 {bmap}1",
                          fault_in("hfsbtree_bmap"), "memory proc"),
        # The records move as they grow, and the cursor stays in the old array.
        "hfsbtree_3": Bug("use_after_free", "hfsbtree_insert", "hfsbtree",
                          f"{start} {seek}5 damage {insert}2 {writes(40, 500)} +250k {insert}3 "
                          f"{touch}0 {attributes}0",
                          fault_in("hfsbtree_getattr"), "calls files"),
    }


def ipmset() -> dict[str, Bug]:
    attach, resize, add, test, listing = commands(5)
    start = (f"open=/dev/ipmset {resize}64 write=gateway {add}10 write=printer {add}77 {test}10 "
             f"{resize}128 {listing}0 +1M")
    return {
        # A resize frees the table that a listing on another CPU is part of the way through.
        "ipmset_1": Bug("race", "ipmset_resize", "ipmset",
                        f"{start} {resize}2048 meanwhile {listing}0 sleep=25 damage {resize}4096 "
                        f"{test}77",
                        fault_in("ipmset_list"), "files pipes"),
        # A set keeps an extension's function without a reference to its module.
        "ipmset_2": Bug("unloaded_code", "ipmset_attach_ext|ipmset_unregister_ext|ipmcount_exit",
                        "ipmset ipmcount",
                        f"{start} {attach}0 {test}10 damage unload=ipmcount +7M {test}11 "
                        f"{listing}0 elsewhere {test}77",
                        fault("ipmset_test"), "pipes tcp"),
        # An element without a comment keeps what the heap held in that field.
        "ipmset_3": Bug("bad_pointer", "ipmset_add", "ipmset",
                        f"{start} failing write={text(400)} damage {add}33 +1.2M {test}33 "
                        f"write=scanner {add}34 {resize}200 {listing}0",
                        fault("ipmset_list"), "calls proc"),
    }


def mhichan() -> dict[str, Bug]:
    command, power_up, transfer, recover, state = commands(5)
    start = f"open=/dev/mhichan {power_up}0 {command}4 {transfer}4 sleep=20 {recover}0 +1M"
    return {
        # A command times out and is freed, but is still pending when the answer comes.
        "mhichan_1": Bug("use_after_free", "mhichan_send_cmd", "mhichan",
                         f"{start} damage failing {command}120 {writes(24, 480)} "
                         f"{state}0 {transfer}8",
                         fault("mhichan_event"), "calls pipes"),
        # Recovery sets up a timer that is pending, and the next transfer queues it a second time.
        "mhichan_2": Bug("broken_timer", "mhichan_recover", "mhichan",
                         f"{start} {transfer}60 +500k damage {recover}0 {state}0 +500k "
                         f"{transfer}12 {command}4",
                         fault(TIMERS), "proc tcp"),
    }


BUGS = {name: bug for driver in (gbconn, gfsquota, hcisync, hfsbtree, i3cbus, ipmset, jpegm2m,
                                 kvmslot, llcsap, mhichan, mpathpg)
        for name, bug in driver().items()}
