# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|call_timer_fn)"


def text(size: int) -> str:
    return ("Low_tide_at_noon." * 30)[:size]


# These take the place of objects that were freed in kmalloc-512.
WRITES = f"repeat=100 write={text(400)}"


def nhgroup() -> dict[str, Bug]:
    hop, create, delete, weight, buckets, xmit, direct = commands(7)
    start = (f"open=/dev/nhgroup {hop}1 {hop}2 {hop}3 {hop}4 {create}0x3210 {create}0x41 "
             f"{weight}0x310 {xmit}0x10 {xmit}0x21 {direct}2 +1M")
    return {
        # A group with a repeated member is refused, and the unwinding puts that member twice.
        "nhgroup_1": Bug("broken_refcount", "nhg_group_create", "nhgroup",
                         f"{start} damage failing {create}0x2122 +2M {xmit}0x30 {direct}2 "
                         f"{delete}0 +8M {WRITES} {direct}1 +500k {direct}2",
                         fault_in("nhg_hop_xmit"), "calls pipes"),
        # The greatest weight wraps to zero, and with it the total of a group of one.
        "nhgroup_2": Bug("bad_value", "nhg_set_weight", "nhgroup",
                         f"{start} {weight}0x701 {xmit}0x51 elsewhere damage {weight}0xff01 +3M "
                         f"{weight}0x920 {xmit}0x40 {xmit}0x61",
                         fault_in("nhg_group_xmit", "divide error"), "tcp proc"),
        # The number of buckets is rounded up after its check, and the worker fills them all.
        "nhgroup_3": Bug("overrun", "nhg_upkeep_work|nhg_set_buckets", "nhgroup",
                         f"{start} {buckets}0x2000 sleep=1 {xmit}0x70 damage {buckets}0x4000 "
                         f"sleep=1 damaged +900k {buckets}0x4001 sleep=1 {xmit}0x11 {xmit}0x80",
                         fault_in("nhg_group_xmit"), "memory files"),
    }


def nilseg() -> dict[str, Bug]:
    dirty, forget, truncate, construct, block, extent, lookup, checkpoint, rollback = commands(9)
    start = (f"open=/dev/nilseg {dirty}3 {dirty}90 {block}0x700 {extent}0x400801 {construct}0 "
             f"{lookup}3 {checkpoint}0 {lookup}90 +1M")
    return {
        # Truncation counts the dirty blocks that it drops after it has dropped them.
        "nilseg_1": Bug("bad_value", "nseg_truncate", "nilseg",
                        f"{start} {dirty}5 {dirty}200 {dirty}7 damage {truncate}100 +70M {dirty}9 "
                        f"{forget}5 {lookup}7 {construct}0",
                        fault_in("nseg_construct", "kernel BUG at"), "files tcp"),
        # An extent does not fit in the rest of a summary, and runs into the next buffer.
        "nilseg_2": Bug("overrun", "nseg_move_extent", "nilseg",
                        f"{start} {extent}0x51401 {block}0x902 elsewhere damage "
                        f"{extent}0x1200601 +4M {block}0xa00 {extent}0x300403 {dirty}8 "
                        f"{construct}0",
                        fault_in("nseg_construct"), "proc forks"),
        # A rollback frees the page of the root node, which lookups still remember.
        "nilseg_3": Bug("use_after_free", "nseg_rollback", "nilseg",
                        f"{start} {dirty}4 damage {rollback}0 +6M {dirty}6 {construct}0 {lookup}6",
                        fault_in("nseg_lookup"), "memory pipes"),
    }


def ntbxport() -> dict[str, Bug]:
    create, free, peer, window, doorbell, spad = commands(6)
    start = (f"open=/dev/ntbxport {peer}0x7 {create}0 {create}1 {create}2 {window}0x801 "
             f"{doorbell}7 {spad}0x50100 +1M {free}2")
    return {
        # A window is freed before its replacement is refused, and the link stays up.
        "ntbxport_1": Bug("bad_pointer", "ntbx_set_mw", "ntbxport",
                          f"{start} elsewhere damage failing {window}0x10001 +1.5M {window}0x1000 "
                          f"{doorbell}1 +200k {doorbell}3",
                          fault_in("ntbx_rx_tasklet"), "pipes tcp"),
        # A queue whose link never came up is freed with its timer pending.
        "ntbxport_2": Bug("broken_timer", "ntbx_free_queue", "ntbxport",
                          f"{start} +3M {create}3 +300k damage {free}3 {WRITES} {doorbell}3 "
                          f"{spad}0x60201",
                          fault(TIMERS), "calls files"),
        # A write to the scratchpad of a link that is down returns with the mutex held.
        "ntbxport_3": Bug("lock_held", "ntbx_spad_write", "ntbxport",
                          f"{start} {create}3 elsewhere damage failing {spad}0x10003 +2M "
                          f"{peer}0xf {doorbell}9",
                          fault("ntbx_doorbell", BLOCKED), "proc calls", HUNG_TASKS),
    }


def ppshub() -> dict[str, Bug]:
    pulse, mode, echo, resolution = commands(4)
    start = f"open=/dev/ppshub {mode}2 {echo}1 {pulse}0 {echo}0 {mode}1 {pulse}0 +1M"
    return {
        # A source's module goes while it echoes, and its listener stays on the chain.
        "ppshub_1": Bug("unloaded_code", "ppsl_set_echo|ppsl_exit", "ppshub ppsline",
                        f"{start} {echo}1 {pulse}0 damage unload=ppsline +5M {resolution}0 "
                        f"{pulse}0",
                        fault_in("notifier_call_chain"), "files forks"),
        # A source registers capabilities that lie in its init section.
        "ppshub_2": Bug("unloaded_code", "ppsl_init", "ppshub ppsline",
                        f"{start} unload=ppsline +2M damage 'sh=insmod /modules/ppsline.ko' "
                        f"{pulse}0 sleep=60 {mode}2 {pulse}0 {resolution}0",
                        fault_in("ppsh_get_resolution"), "calls pipes"),
        # A source stores an error as its unsigned edge, which the core takes as an index.
        "ppshub_3": Bug("bad_value", "ppsl_set_mode", "ppshub ppsline",
                        f"{start} damage {mode}3 +40k {echo}1 {pulse}0",
                        fault_in("ppsh_pulse"), "tcp memory"),
    }


def qrtrns() -> dict[str, Bug]:
    register, bridge, unregister, send, server, withdraw, bye, lookup, cancel = commands(9)
    start = (f"open=/dev/qrtrns {register}1 {register}2 {register}3 {lookup}0x40000500 "
             f"{server}0x501 {server}0x602 {server}0x701 {send}0x902 {cancel}0 {withdraw}7 +1M")
    return {
        # The timer poisons the links of an expired lookup, which then looks as if it were listed.
        "qrtrns_1": Bug("broken_list", "qns_expire_lookups", "qrtrns",
                        f"{start} {lookup}0x40000802 damage {lookup}0x80801 sleep=16 damaged +2M "
                        f"{server}0x803 {cancel}2 {cancel}1",
                        fault_in("qns_del_lookup"), "pipes proc"),
        # The servers of a node are freed in a loop that goes on from the freed one.
        "qrtrns_2": Bug("use_after_free", "qns_node_bye", "qrtrns",
                        f"{start} {bye}3 {server}0x903 +300k damage {bye}2",
                        fault_in("qns_node_bye"), "files calls"),
        # An endpoint is freed, and the route of a node behind it stays.
        "qrtrns_3": Bug("use_after_free", "qns_endpoint_unregister", "qrtrns",
                        f"{start} {bridge}0x902 {bridge}0x803 {send}0x109 {unregister}8 "
                        f"damage {unregister}2 {WRITES} +150M {send}0x201 {send}0x303 {send}0x409",
                        fault("qns_send"), "proc tcp"),
    }


def quotadq() -> dict[str, Bug]:
    acquire, charge, limit, grace = commands(4)
    start = (f"open=/dev/quotadq {acquire}5 {acquire}0x101 {acquire}0x102 {charge}0x80005 "
             f"{charge}0x40101 {grace}0x3c0005 {limit}0x4000102 +1M")
    return {
        # A quota is hashed before its limits are read, and the other CPU finds it.
        "quotadq_1": Bug("race", "qdq_acquire", "quotadq",
                         f"{start} meanwhile damage {acquire}6 +1.5M {charge}0x10005 {acquire}6 "
                         f"{charge}0x20006",
                         fault_in("qdq_charge"), "files memory"),
        # A grace time is set on a project, whose parent shares the union with it.
        "quotadq_2": Bug("bad_pointer", "qdq_set_grace", "quotadq",
                         f"{start} elsewhere damage {grace}0x780102 +45M {grace}0x100005 "
                         f"{limit}0x8000102 {charge}0x10101 {charge}0x10102",
                         fault_in("qdq_charge"), "forks pipes"),
    }


def rprocfw() -> dict[str, Bug]:
    boot, shutdown, crash, carveout, translate, _, check = commands(7)
    name = "ioctl=105,"
    start = (f"open=/dev/rprocfw {carveout}0x10000 {name}modem.mdt {check}0 {boot}1 {crash}0 "
             f"sleep=40 {translate}0x10010 {shutdown}0 +1M")
    return {
        # A failed boot frees the table and so does shutdown, when it has become a carveout.
        "rprocfw_1": Bug("double_free", "rpf_boot rpf_shutdown", "rprocfw",
                         f"{start} failing {boot}2 {carveout}0x20000 +700k {translate}0x20020 "
                         f"damage {shutdown}0 {WRITES} +2M {translate}0x10030 {translate}0x20040",
                         fault_in("rpf_translate"), "calls tcp"),
        # A long name of firmware overruns a path on the stack.
        "rprocfw_2": Bug("overrun", "rpf_check_segment", "rprocfw",
                         f"{start} {name}{text(44)} +500k damage {check}1",
                         fault("rpf_check_segment", "stack-protector"), "pipes files"),
        # Shutdown holds the mutex and waits for the crash handler, which wants it.
        "rprocfw_3": Bug("deadlock", "rpf_shutdown rpf_crash_work", "rprocfw",
                         f"{start} {boot}1 elsewhere {crash}0 sleep=4 damage {shutdown}0",
                         fault("rpf_shutdown|rpf_crash_work", BLOCKED), "memory calls", HUNG_TASKS),
    }


def rtcalm() -> dict[str, Bug]:
    freq, periodic, alarm, wait, wake, no_wake = commands(6)
    start = (f"open=/dev/rtcalm {freq}64 {periodic}1 {wake}1 {alarm}8 {wait}100 {no_wake}0 "
             f"{freq}256 +1M")
    return {
        # A wait times out, and its entry on the stack stays on the list.
        "rtcalm_1": Bug("broken_list", "rtca_wait_alarm", "rtcalm",
                        f"{start} damage failing {wait}4 +2M {freq}128 {alarm}12",
                        fault("rtca_alarm"), "proc pipes"),
        # A high frequency gives a period of zero, with which the tick never catches up.
        "rtcalm_2": Bug("endless_loop", "rtca_set_freq", "rtcalm",
                        f"{start} damage {freq}2048 {wake}2",
                        fault("rtca_tick", "soft lockup"), "files calls", SOFT_LOCKUPS),
        # An error is left as the wakeup source, and the alarm counts an event in it.
        "rtcalm_3": Bug("bad_pointer", "rtca_enable_wake", "rtcalm",
                        f"{start} elsewhere damage failing {wake}7 +6M {freq}32 {alarm}20",
                        fault_in("rtca_alarm"), "tcp forks"),
    }


def sgreq() -> dict[str, Bug]:
    _, complete, timeout, reserve, verify = commands(5)
    submit = "ioctl=100,"
    start = (f"open=/dev/sgreq {reserve}16 {submit}INQUIRY {submit}READ_10 {verify}1 {complete}1 "
             f"{complete}0x200 +1M")
    return {
        # The reserved buffer is replaced while the other CPU reads it.
        "sgreq_1": Bug("race", "sgr_set_reserved", "sgreq",
                       f"{start} {reserve}2048 meanwhile repeat=4 {verify}2 +1M {submit}SEEK "
                       f"damage {reserve}32 {complete}0",
                       fault("sgr_verify"), "calls files"),
        # A request that times out is freed but stays under its tag, and the answer comes late.
        "sgreq_2": Bug("use_after_free", "sgr_timeout_work", "sgreq",
                       f"{start} {submit}REWIND {timeout}4 damage {submit}FORMAT sleep=24 damaged "
                       f"{WRITES} +3M {complete}0 {complete}1",
                       fault("sgr_complete"), "pipes memory"),
        # A long command overruns its field, and the callback after it.
        "sgreq_3": Bug("overrun", "sgr_submit", "sgreq",
                       f"{start} {submit}WRITE_16 elsewhere damage {submit}{text(60)} +10M "
                       f"{submit}SYNC {complete}0 {complete}2 {complete}1",
                       fault("sgr_complete"), "forks proc"),
    }


def smclink() -> dict[str, Bug]:
    add, reset, test, connect, switch, close, send, cursor = commands(8)
    start = (f"open=/dev/smclink {add}0 {add}1 {reset}1 {connect}0 {connect}0x101 {connect}2 "
             f"{send}0x4100 {send}0x4201 {cursor}0 {close}2 +1M")
    return {
        # A connection is freed while a sender on the other CPU waits for credit.
        "smclink_1": Bug("race", "smcl_conn_free|smcl_sendmsg", "smclink",
                         f"{start} meanwhile repeat=5 {send}0x4300 +2M damage {close}0 +250k "
                         f"{send}0x4401 {cursor}1 {cursor}0",
                         fault_in("smcl_sendmsg"), "tcp pipes"),
        # A connection moves to a link without a reference, so that the link is freed in use.
        "smclink_2": Bug("broken_refcount", "smcl_switch_link", "smclink",
                         f"{start} damage {switch}0x100 +2M {send}0x4500 {close}0 +1M "
                         f"{send}0x4601 {close}1 +1M {test}0x100000 {test}0x100001",
                         fault_in("smcl_link_test"), "files proc", "slub_debug=P"),
        # A reset sets up a pending timer again, which then is in two buckets.
        "smclink_3": Bug("broken_timer", "smcl_link_reset", "smclink",
                         f"{start} {test}0x6400 {test}0x40001 +500k damage {reset}0 {send}0x4700 "
                         f"{test}0x1000",
                         fault_in(TIMERS), "memory calls"),
    }


def spimsg() -> dict[str, Bug]:
    setup, speed, submit, flush = commands(4)
    start = (f"open=/dev/spimsg {setup}1 {submit}0x1003 {flush}0 {setup}0 {submit}0x802 "
             f"{submit}0x2001 {flush}0 +1M")
    return {
        # The pump stamps a message that its callback has freed, over the free pointer.
        "spimsg_1": Bug("use_after_free", "spim_pump_work", "spimsg",
                        f"{start} damage {submit}0x1007 {flush}0 damaged +100k {submit}0x803 "
                        f"{flush}0 repeat=100 write={text(160)}",
                        fault_in(ALLOCATOR), "calls pipes"),
        # A copy of the settings shares their buffer, which the RCU callback of the old ones frees.
        "spimsg_2": Bug("use_after_free", "spim_config_free_rcu|spim_set_speed", "spimsg",
                        f"{start} damage {speed}500000 sleep=60 damaged {submit}0x1003 {flush}0 "
                        f"+2M {submit}0x1002",
                        fault_in("spim_xfer_msb"), "pipes forks"),
        # With the lowest bit first, a message that only receives is read for data to send.
        "spimsg_3": Bug("bad_pointer", "spim_xfer_lsb", "spimsg",
                        f"{start} {setup}1 {submit}0x1001 {flush}0 +400k damage {submit}0x1002",
                        fault_in("spim_xfer_lsb"), "proc tcp"),
    }


BUGS = {**nhgroup(), **nilseg(), **ntbxport(), **ppshub(), **qrtrns(), **quotadq(), **rprocfw(),
        **rtcalm(), **sgreq(), **smclink(), **spimsg()}
