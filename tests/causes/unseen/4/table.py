# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"\w*(run_timer|timer_base|call_timer_fn|enqueue_timer|next_timer|timer_recalc)\w*"


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={('Low_tide_at_noon.' * 130)[:size]}"


def teeshm() -> dict[str, Bug]:
    alloc, free, invoke, result, rpc_alloc, rpc_free, lend = commands(7)
    start = (f"open=/dev/teeshm {alloc}1 {alloc}2 {alloc}3 {invoke}0x1201 {rpc_alloc}2 {lend}3 "
             f"{result}1 {rpc_free}0 +1M")
    return {
        # An error path puts the parameter that it refused, of which it has no reference.
        "teeshm_1": Bug("broken_refcount", "tsh_invoke", "teeshm",
                        f"{start} damage failing {invoke}0x7201 {writes(80, 400)} +5M "
                        f"{invoke}0x0301 {result}1 {result}2",
                        fault_in("tsh_result"), "files tcp"),
        # An error pointer stays in a global, long before the buffer is given back.
        "teeshm_2": Bug("bad_pointer", "tsh_rpc_alloc", "teeshm",
                        f"{start} damage failing {rpc_alloc}900 +150M {invoke}0x0302 {free}3 "
                        f"{rpc_free}0",
                        fault("tsh_rpc_free"), "memory pipes"),
        # An error path frees a page list, and so does the release of its buffer.
        "teeshm_3": Bug("double_free", "tsh_lend tsh_free", "teeshm",
                        f"{start} failing {lend}0x1002 {result}2 damage {free}2 +300k {invoke}1 "
                        f"{writes(60, 2000)}",
                        fault_in(ALLOCATOR), "calls pipes"),
    }


def ucsiport() -> dict[str, Bug]:
    connect, disconnect, read_pdos, hard_reset, attention = commands(5)
    enter, configure, leave = commands(3)
    start = (f"open=/dev/ucsiport {connect}0x1912c open=/dev/ucsidp {enter}1 {configure}4 use=1 "
             f"{attention}0x80 use=2 {leave}0 +1M")
    both = "ucsiport ucsidp"
    return {
        # A module that is unloaded in one of its states leaves its notifier on the chain.
        "ucsiport_1": Bug("unloaded_code", "ucdp_enter|ucdp_exit", both,
                          f"{start} {enter}2 {configure}8 close damage unload=ucsidp +6M use=1 "
                          f"{read_pdos}0x1912c {attention}0",
                          fault("ucp_attention")),
        # Another module indexes from 1, and so stores over the pointer after the port's array.
        "ucsiport_2": Bug("overrun", "ucdp_configure", both,
                          f"{start} {enter}6 elsewhere damage {configure}4 +4M use=1 "
                          f"{attention}0x80 {disconnect}0",
                          fault_in("ucp_power_work"), "tcp proc"),
        # A reset takes the partner away without the lock, while another CPU reads from it.
        "ucsiport_3": Bug("race", "ucp_hard_reset", both,
                          f"{start} use=1 {read_pdos}0x1912c meanwhile {read_pdos}0x2d12c sleep=8 "
                          f"damage {hard_reset}0",
                          fault_in("ucp_read_pdos"), "files calls"),
    }


def usbipvh() -> dict[str, Bug]:
    _, submit, unlink, giveback, wait = commands(5)
    start = (f"open=/dev/usbipvh ioctl=100,01-1.2 ioctl=100,23-4 {submit}1 {submit}2 {submit}3 "
             f"sleep=25 {unlink}2 {giveback}2 meanwhile {wait}1 sleep=3 {giveback}1 +1M")
    return {
        # A wait that times out leaves its waiter, which is on the stack, on a list.
        "usbipvh_1": Bug("broken_list", "uvh_wait", "usbipvh",
                         f"{start} {submit}4 damage failing {wait}4 +2M {submit}5 {giveback}3",
                         fault_in("uvh_giveback")),
        # An unlink leaves poison in a link that is later tested for being empty.
        "usbipvh_2": Bug("broken_list", "uvh_unlink", "usbipvh",
                         f"{start} {submit}6 {submit}7 damage {unlink}6 +12M {giveback}7 "
                         f"{giveback}3 elsewhere {giveback}6",
                         fault_in("uvh_giveback"), "forks pipes"),
        # A long bus id runs over the list head of the next port.
        "usbipvh_3": Bug("overrun", "uvh_attach", "usbipvh",
                         f"{start} damage ioctl=100,112-1.4.3.2.1.4.2:1.0/port4.2 +2M "
                         f"{giveback}3 {submit}8",
                         fault_in("uvh_tx_work"), "proc memory"),
    }


def vduseq() -> dict[str, Bug]:
    post, used, cancel, room, negotiate, bounce, transfer, reset = commands(8)
    start = (f"open=/dev/vduseq {negotiate}0 {negotiate}1 {bounce}2 repeat=6 {post}0 {post}1 "
             f"{used}1 {cancel}2 {room}0 {transfer}1 +1M")
    return {
        # A reset frees a buffer under the read lock, while another CPU fills it.
        "vduseq_1": Bug("race", "vdq_reset", "vduseq",
                        f"{start} {bounce}24 meanwhile {transfer}7 sleep=9 damage {reset}0",
                        fault("vdq_transfer"), "tcp pipes"),
        # A bound is off by one, and the function itself follows the empty slot.
        "vduseq_2": Bug("bad_pointer", "vdq_negotiate", "vduseq",
                        f"{start} {post}1 damage {negotiate}2",
                        fault_in("vdq_negotiate"), "memory files"),
        # A descriptor that is free already is cancelled, which closes the free list to a ring.
        "vduseq_3": Bug("endless_loop", "vdq_cancel", "vduseq",
                        f"{start} {used}3 damage {cancel}1 +1M {used}4 {room}1 {room}0",
                        fault("vdq_room", "soft lockup"), "files calls", SOFT_LOCKUPS),
    }


def vxfdb() -> dict[str, Bug]:
    add, delete, flood, dynamic, group, xmit = commands(6)
    start = (f"open=/dev/vxfdb {add}0x10011 {add}0x20012 {add}0x30013 {add}0x14 {flood}0x14 "
             f"{group}0x70013 {xmit}0x13 {xmit}0x55 {delete}0x14 +5M")
    return {
        # An entry ages out and is freed by an RCU callback, while it is still the flood entry.
        "vxfdb_1": Bug("use_after_free", "vxf_free_rcu|vxf_age", "vxfdb",
                       f"{start} {add}0x10015 {flood}0x15 {xmit}0x66 {dynamic}0x15 damage sleep=60 "
                       f"{writes(100, 400)} +2M {xmit}0x11 {xmit}0x66",
                       fault_in("vxf_xmit"), "calls proc"),
        # An error path frees an entry that is already in the hash table.
        "vxfdb_2": Bug("use_after_free", "vxf_add", "vxfdb",
                       f"{start} damage failing {add}0x90021 {writes(80, 400)} +70M {xmit}0x12 "
                       f"{delete}0x13 elsewhere {xmit}0x11",
                       fault_in("vxf_xmit|vxf_find"), "pipes tcp"),
        # A request is refused after its number has replaced the pointer in a union.
        "vxfdb_3": Bug("bad_pointer", "vxf_set_group", "vxfdb",
                       f"{start} {dynamic}0x12 damage failing {group}0x2c0012 +40k {xmit}0x11 "
                       f"{xmit}0x13 {xmit}0x12",
                       fault_in("vxf_xmit"), "calls memory"),
    }


def wmdsp() -> dict[str, Bug]:
    _, run, stop, power_down, bank, gain = commands(6)
    start = (f"open=/dev/wmdsp ioctl=100,spk-prot {run}0 {bank}64 {bank}48 {gain}1 {stop}0 "
             f"{power_down}0 ioctl=100,mbc-vss {run}0 +1M")
    return {
        # A long name overruns a buffer on the stack of the function that then fails.
        "wmdsp_1": Bug("overrun", "wmd_load", "wmdsp",
                       f"{start} damage ioctl=100,spk-prot-17aa22f1-amp2-left-tweeter",
                       fault("wmd_load", "stack-protector"), "tcp files"),
        # A bank is allocated for packed words and filled with whole ones.
        "wmdsp_2": Bug("overrun", "wmd_add_bank", "wmdsp",
                       f"{start} {writes(70, 1000)} {bank}250 damage {bank}0x10200 +500k {gain}0 "
                       f"{writes(20, 1000)}",
                       fault_in(ALLOCATOR), "calls pipes"),
        # The state is cleared while the timer in it is pending.
        "wmdsp_3": Bug("broken_timer", "wmd_power_down", "wmdsp",
                       f"{start} {bank}32 +6M damage {power_down}0 ioctl=100,mbc-vss {bank}32 "
                       f"+1M {run}0 +200k {stop}0",
                       fault(TIMERS), "proc files"),
    }


def wgpeer() -> dict[str, Bug]:
    create, remove, initiate, confirm, persist, mtu, send = commands(7)
    start = (f"open=/dev/wgpeer {create}0 {create}1 {create}2 {initiate}0 {confirm}0 {initiate}1 "
             f"{confirm}1 {mtu}1400 {send}0x20000 {send}0x40001 {remove}2 +1M")
    return {
        # A peer is freed with one of its two timers pending.
        "wgpeer_1": Bug("broken_timer", "wgp_remove", "wgpeer",
                        f"{start} {create}3 {initiate}3 {persist}3 +1M damage {remove}3 "
                        f"{writes(80, 400)} {send}0x8000",
                        fault(TIMERS), "files memory"),
        # One way to confirm a key puts the reference that it has just handed on.
        "wgpeer_2": Bug("broken_refcount", "wgp_confirm", "wgpeer",
                        f"{start} {initiate}1 elsewhere damage {confirm}0x101 +8M {send}0x10000 "
                        f"{send}0x10001",
                        fault_in("wgp_send"), "pipes calls"),
        # The MTU grows, and the size of the buffers for it does not.
        "wgpeer_3": Bug("bad_value", "wgp_set_mtu", "wgpeer",
                        f"{start} damage {mtu}8920 +400M {send}0x40000 {initiate}1 {confirm}1 "
                        f"{send}0x200001",
                        fault("wgp_send", "skb_over_panic"), "tcp calls"),
    }


def xhring() -> dict[str, Bug]:
    run, add, expand, halt, clear = commands(5)
    start = f"open=/dev/xhring {add}0 {add}1 {expand}0 {halt}1 {clear}1"
    return {
        # A segment that is put into the middle of a ring has no successor.
        "xhring_1": Bug("bad_pointer", "xhr_expand", "xhring",
                        f"{start} elsewhere {run}1 +9M {halt}0 {clear}0 damage {expand}0 {halt}1 "
                        f"{clear}1",
                        fault_in("xhr_frame_tick"), "memory tcp"),
        # An early return keeps the mutex.
        "xhring_2": Bug("lock_held", "xhr_clear_halt", "xhring",
                        f"{start} {run}1 +1M elsewhere damage {clear}0 +2M {halt}1 {expand}1",
                        fault("xhr_expand", BLOCKED), "calls files", HUNG_TASKS),
        # An endpoint is published before it has a ring, and the other CPU's timer finds it.
        "xhring_3": Bug("race", "xhr_add_endpoint", "xhring",
                        f"{start} elsewhere {run}1 +3M damage {add}2",
                        fault_in("xhr_frame_tick"), "proc pipes"),
    }


def ymfseq() -> dict[str, Bug]:
    on, off, bend, play, pause = commands(5)
    start = f"open=/dev/ymfseq {play}0 {on}0 {on}1 {on}2 {bend}3 {off}1 +1M"
    return {
        # A module that is unloaded while paused leaves its timer pending.
        "ymfseq_1": Bug("unloaded_code", "ymf_play|ymf_exit", "ymfseq",
                        f"{start} {play}0 {pause}0 close damage unload=ymfseq",
                        fault(TIMERS), "pipes files"),
        # An error number is kept as the index of a voice.
        "ymfseq_2": Bug("bad_value", "ymf_note_on", "ymfseq",
                        f"{start} {on}4 {on}5 damage {on}9 +14M {off}0 {on}1 elsewhere {bend}2",
                        fault_in("ymf_bend"), "forks proc"),
    }


def zswpool() -> dict[str, Bug]:
    store, load, invalidate, write_back, count, compact, compressor, disable = commands(8)
    start = (f"open=/dev/zswpool {compressor}2 {store}0 elsewhere {store}1 {store}4 {compact}0 "
             f"{load}1 {invalidate}4 {compressor}4 {count}0 +1M")
    return {
        # The buffers of all CPUs are freed, and the pointer of only one is cleared.
        "zswpool_1": Bug("use_after_free", "zsp_disable", "zswpool",
                         f"{start} damage {disable}0 +2M failing {store}5 {load}0 "
                         f"elsewhere {store}6",
                         fault("zsp_store"), "tcp pipes"),
        # A page is freed while its header is on the list.
        "zswpool_2": Bug("use_after_free", "zsp_write_back", "zswpool",
                         f"{start} {store}8 {store}9 damage {write_back}8 +3M {count}0",
                         fault_in("zsp_count"), "memory files"),
        # A work item moves an object by two chunks and its handle by one.
        "zswpool_3": Bug("bad_value", "zsp_compact_work", "zswpool",
                         f"{start} {store}2 {load}2 elsewhere damage {compact}0 +6M {load}0 "
                         f"{store}12 {load}1 {load}2",
                         fault_in("zsp_load", "kernel BUG"), "files proc"),
    }


def zcryptq() -> dict[str, Bug]:
    request, online, reset, key, sign, zeroize = commands(6)
    start = (f"open=/dev/zcryptq {request}1 {online}1 {reset}0 {key}7 {sign}1 {zeroize}0 {key}9 "
             f"{request}2 +1M")
    return {
        # Two mutexes are taken in both orders.
        "zcryptq_1": Bug("deadlock", "zcq_set_online zcq_reset_queue", "zcryptq",
                         f"{start} meanwhile {reset}0 damage {online}0",
                         fault("zcq_set_online|zcq_reset_queue", BLOCKED), "calls pipes",
                         HUNG_TASKS),
        # A work item counts a failed request, and does not complete it.
        "zcryptq_2": Bug("no_wakeup", "zcq_reply_work", "zcryptq",
                         f"{start} meanwhile damage {request}11 sleep=5 damaged {request}3 {sign}1",
                         fault("zcq_request", BLOCKED), "files calls", HUNG_TASKS),
        # A key is wiped and freed under the wrong mutex, while another CPU signs with it.
        "zcryptq_3": Bug("race", "zcq_zeroize", "zcryptq",
                         f"{start} meanwhile {sign}12 sleep=14 damage {zeroize}0 {request}4",
                         fault_in("zcq_sign"), "memory proc"),
    }


BUGS = {**teeshm(), **ucsiport(), **usbipvh(), **vduseq(), **vxfdb(), **wmdsp(),
        **wgpeer(), **xhring(), **ymfseq(), **zswpool(), **zcryptq()}
