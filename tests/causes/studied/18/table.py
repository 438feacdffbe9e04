# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|kmem_cache_alloc)\w*"
TIMERS = r"__run_timers|__run_timer_base|run_timer_base|run_timer_softirq"


def text(size: int) -> str:
    return ("Slack_water_at_the_pier." * 50)[:size]


def write(size: int, count: int = 1) -> str:
    return f"repeat={count} write={text(size)}"


def iscsess() -> dict[str, Bug]:
    create, bind, teardown, queue, complete, abort, reset, select, logout = commands(9)
    start = (f"open=/dev/iscsess {create}0 {create}1 {create}2 {bind}1 repeat=5 {queue}512 "
             f"{complete}0 {abort}1 {reset}0 +1M")
    return {
        # A name that is too long is refused after the old one was freed. Logout frees it again.
        "iscsess_1": Bug("double_free", "isc_set_name isc_logout", "iscsess",
                         f"{start} {write(200, 2)} {logout}0 {write(210)} {select}0 "
                         f"damage failing {write(300)} {queue}64 +300k {logout}0 {queue}64 "
                         f"{write(204, 4)}",
                         fault_in(ALLOCATOR), "calls pipes"),
        # The end of a second connection clears the pointer to the leading one.
        "iscsess_2": Bug("bad_pointer", "isc_conn_teardown", "iscsess",
                         f"{start} {queue}4096 elsewhere damage {teardown}2 +4M {complete}5 "
                         f"{create}3 {write(40)} +2M {queue}512",
                         fault_in("isc_queuecommand"), "tcp files"),
        # The abort of a task that has just completed returns with the error handler's mutex.
        "iscsess_3": Bug("lock_held", "isc_eh_abort", "iscsess",
                         f"{start} repeat=3 {queue}512 {abort}5 {complete}6 damage {abort}6 +3M "
                         f"{queue}512 {complete}7 meanwhile {reset}0",
                         fault("isc_eh_reset", BLOCKED), "files proc", HUNG_TASKS),
    }


def j1939tp() -> dict[str, Bug]:
    rts, finish, status, release, claim = commands(5)
    start = (f"open=/dev/j1939tp {claim}0x7701 {rts}0xfa001 write=11coolant write=12_temp_9 "
             f"{finish}1 {status}1 {release}1 {rts}0xfa002 write=21oil_bar +1M")
    return {
        # The timer of an aborted transfer drops one reference too many: that of the socket.
        "j1939tp_1": Bug("broken_refcount", "jtp_rxtimer", "j1939tp",
                         f"{start} {rts}0x0c03 write=31fuel_lo {status}3 sleep=20 "
                         f"damage sleep=28 write=22_4.5_ok +2M {status}2 {finish}2 {status}3",
                         fault_in("jtp_ioctl"), "memory pipes"),
        # A repeated request to send sets up a timer that is pending.
        "j1939tp_2": Bug("broken_timer", "jtp_ioctl", "j1939tp",
                         f"{start} {rts}0x5004 write=41axle_kg +1M damage {rts}0x7804 "
                         f"write=22_4.5_ok {status}4",
                         fault_in(TIMERS), "files calls"),
        # Packet number 0 wraps round, and is stored over the pointer behind the data.
        "j1939tp_3": Bug("overrun", "jtp_rx_data", "j1939tp",
                         f"{start} {rts}0xfa005 write=51vin_WDB elsewhere damage write=509634031 "
                         f"+700k write=52L738215 write=22_4.5_ok {finish}2 +200k {finish}5",
                         fault_in("jtp_ioctl"), "proc tcp"),
    }


def kmsfence() -> dict[str, Bug]:
    create, destroy, submit, modeset, flip, wait = commands(6)
    start = (f"open=/dev/kmsfence repeat=3 {create}0 {submit}0 {flip}1 {wait}1 {modeset}1 "
             f"{wait}2 {destroy}2 +1M")
    return {
        # A wait times out, and leaves its callback, which is on the stack, in the list.
        "kmsfence_1": Bug("use_after_free", "kms_fence_wait", "kmsfence",
                          f"{start} {flip}3 damage failing {wait}3 +2M {write(60)} {submit}1 "
                          "sleep=40",
                          fault("kms_retire_work"), "files memory"),
        # A context is destroyed while a mode set, which has no reference to it, sleeps.
        "kmsfence_2": Bug("race", "kms_context_destroy|kms_modeset", "kmsfence",
                          f"{start} {create}0 {submit}2 meanwhile {modeset}2 sleep=10 {submit}0 "
                          f"damage {destroy}2 {write(96, 8)} {submit}1",
                          fault_in("kms_modeset|kms_emit"), "calls pipes"),
    }


def lecarp() -> dict[str, Bug]:
    update, remove, qos, flags, connect, xmit, flush = commands(7)
    start = (f"open=/dev/lecarp {update}1 {update}2 {update}10 {update}5 {qos}5 {xmit}5 "
             f"{flags}0x101 {connect}0x20a {remove}5 {flush}0 {xmit}10 {xmit}18 +1M")
    return {
        # An entry's copy shares its parameters, which the RCU callback of the original frees.
        "lecarp_1": Bug("use_after_free", "lec_entry_free_rcu|lec_change_flags", "lecarp",
                        f"{start} {qos}2 {xmit}2 damage {flags}0x402 {xmit}2 {flush}0 damaged "
                        f"{write(180, 12)} +3M {xmit}1 {xmit}10 {xmit}2",
                        fault_in("lec_start_xmit"), "calls memory"),
        # A known address is hashed again. Its chain is now a ring, which a miss never leaves.
        "lecarp_2": Bug("endless_loop", "lec_arp_update", "lecarp",
                        f"{start} damage {update}2 +2M {xmit}2 {xmit}10 {update}3 {xmit}26",
                        fault("lec_start_xmit|lec_find", "soft lockup"), "pipes files",
                        SOFT_LOCKUPS),
        # A worker leaves an error in place of an entry's circuit, long before the next packet.
        "lecarp_3": Bug("bad_pointer", "lec_signal_work", "lecarp",
                        f"{start} damage {connect}0x902 {flush}0 damaged {xmit}1 +90M "
                        f"{connect}0x301 {flush}0 {xmit}1 {xmit}2",
                        fault_in("lec_start_xmit"), "tcp proc"),
    }


def mtpanel() -> dict[str, Bug]:
    limits, suspend, resume, feature, position = commands(5)
    send = feature.replace("control", "ioctl")
    start = (f"repeat=4 open=/dev/mtpanel {write(16)} read use=2 {limits}0x107fff {write(80)} "
             f"read {send}{text(12)} {position}0 +1M")
    return {
        # A report has more contacts than there are slots, and runs into the next panel.
        "mtpanel_1": Bug("overrun", "mtp_raw_event", "mtpanel",
                         f"{start} sleep=41 damage {write(88)} read use=1 {write(24)} read",
                         fault_in("mtp_expire"), "files forks"),
        # A long feature report overruns a packet on the stack of the function that sends it.
        "mtpanel_2": Bug("overrun", "mtp_ioctl", "mtpanel",
                         f"{start} {send}{text(28)} +500k damage {send}{text(44)}",
                         fault("mtp_ioctl", "stack-protector"), "proc pipes"),
        # A range of one value is accepted. Much later, a position is divided by its width.
        "mtpanel_3": Bug("bad_value", "mtp_ioctl", "mtpanel",
                         f"{start} use=3 {suspend}0 elsewhere damage {limits}0x2000200 +250M "
                         f"{resume}0 use=2 read use=3 {write(8)} {position}0 read",
                         fault_in("mtp_read", "divide error"), "memory calls"),
    }


def nictxq() -> dict[str, Bug]:
    up, down, poll, ring, timeout, stats = commands(6)
    start = (f"open=/dev/nictxq {up}0 {write(60, 8)} {poll}0 {down}0 {ring}512 {up}0 "
             f"{write(90, 4)} {timeout}0 sleep=40 +1M")
    return {
        # The ring shrinks, and its indexes stay where they were, beyond its end.
        "nictxq_1": Bug("bad_value", "nic_set_ringparam", "nictxq",
                        f"{start} {write(64, 300)} {poll}0 elsewhere damage {ring}256 +5M "
                        f"{stats}0 {poll}0 {write(64)}",
                        fault_in("nic_xmit_frame"), "tcp files"),
        # A frame that cannot be mapped is freed, but stays in the ring, whose cleaning frees it.
        "nictxq_2": Bug("double_free", "nic_xmit_frame nic_clean_tx", "nictxq",
                        f"{start} {write(100, 2)} {poll}0 damage failing {write(300)} +400k "
                        f"{stats}0 {poll}0 +100k {write(120, 8)}",
                        fault_in(ALLOCATOR), "calls proc"),
        # Closing waits for the reset task, with the mutex that the task is about to take.
        "nictxq_3": Bug("deadlock", "nic_close nic_reset_task", "nictxq",
                        f"{start} {write(70, 3)} {timeout}0 sleep=4 {stats}0 "
                        f"meanwhile damage {down}0",
                        fault("nic_close|nic_reset_task", BLOCKED), "pipes memory", HUNG_TASKS),
    }


def phybus() -> dict[str, Bug]:
    attach, detach, interrupt, cable = commands(4)
    enable, poll = commands(2)
    modules = "phybus phygig phyt1 phystamp"
    start = (f"open=/dev/phybus {attach}0x1000 {attach}0x1101 {attach}0x2002 {interrupt}0 "
             f"sleep=1 {detach}1 +1M")
    return {
        # A PHY's driver takes back only one of its two fixups when it is unloaded.
        "phybus_1": Bug("unloaded_code", "gig_init|gig_exit", modules,
                        f"{start} damage unload=phygig +3M {interrupt}0 {attach}0x1000 "
                        f"{attach}0x2003 {attach}0x1101",
                        fault("phybus_attach"), "forks files"),
        # A driver is unloaded during a cable test, whose end it has left to a delayed work.
        "phybus_2": Bug("unloaded_code", "t1_start_cable_test|t1_remove", modules,
                        f"{start} {cable}2 sleep=140 {interrupt}0 {cable}2 damage unload=phyt1 "
                        f"{interrupt}0 {attach}0x1101",
                        fault("process_one_work|process_scheduled_works"), "calls tcp"),
        # Another module takes the private pointer of the PHY's driver for its own clock.
        "phybus_3": Bug("bad_pointer", "stamp_enable", modules,
                        f"{start} open=/dev/phystamp {enable}0x302 {poll}2 "
                        f"elsewhere damage {enable}0x300 +8M {poll}0 use=1 {attach}0x1101 "
                        f"{interrupt}0",
                        fault_in("gig_read_status"), "pipes proc"),
    }


def ksmbsrv() -> dict[str, Bug]:
    negotiate, setup, logoff, tree, create, close, oplock = commands(7)
    start = (f"open=/dev/ksmbsrv {negotiate}0 {setup}0 {tree}0 repeat=3 {create}0 {oplock}1 "
             f"sleep=24 {close}1 {write(30)} +1M")
    return {
        # Logoff frees the session's user, and keeps the pointer that later requests go by.
        "ksmbsrv_1": Bug("use_after_free", "smb_logoff", "ksmbsrv",
                         f"{start} {negotiate}1 {setup}1 {tree}1 damage {logoff}1 "
                         f"{write(88, 24)} +11M {tree}0 elsewhere {tree}1",
                         fault("smb_tree_connect"), "calls files"),
        # Two CPUs set up one session. The first to finish clears the hash that the other needs.
        "ksmbsrv_2": Bug("race", "smb_session_setup", "ksmbsrv",
                         f"{start} {negotiate}2 meanwhile damage {setup}2 sleep=12 {tree}0 "
                         f"{setup}2",
                         fault("smb_session_setup"), "tcp memory"),
        # A file is closed during an oplock break, whose end stores into the allocator's free list.
        "ksmbsrv_3": Bug("use_after_free", "smb_close|smb_break_timeout", "ksmbsrv",
                         f"{start} repeat=2 {create}0 {oplock}3 damage {close}3 sleep=24 "
                         f"{tree}0 +1M repeat=20 {create}0",
                         fault_in(ALLOCATOR), "calls pipes"),
    }


def ivcrypt() -> dict[str, Bug]:
    init, exit_tfm, setkey, encrypt, decrypt, suspend, resume = commands(7)
    start = (f"open=/dev/ivcrypt {init}0 {init}1 {init}2 {setkey}0x800 {setkey}1 {encrypt}0x20000 "
             f"{decrypt}0x21001 {suspend}0 {resume}0 sleep=20 {exit_tfm}2 +1M")
    return {
        # The backlog is spliced into the queue and not emptied, so the next resume does it again.
        "ivcrypt_1": Bug("broken_list", "ivc_resume", "ivcrypt",
                         f"{start} {suspend}0 {encrypt}0x4000 {decrypt}0x5001 {encrypt}0x8001 "
                         f"damage {resume}0 +2M {setkey}0 {suspend}0 +500k {resume}0",
                         fault_in("ivc_pump_requests"), "calls pipes"),
        # A message is shorter than its tag. The length wraps, and the worker leaves its buffer.
        "ivcrypt_2": Bug("bad_value", "ivc_decrypt", "ivcrypt",
                         f"{start} {encrypt}0x10000 damage {decrypt}0xc01 {encrypt}0x4001 "
                         f"{decrypt}0x8000",
                         fault_in("ivc_pump_requests"), "memory tcp"),
        # A transform is wiped and freed while the timer for its key is pending.
        "ivcrypt_3": Bug("broken_timer", "ivc_exit_tfm", "ivcrypt",
                         f"{start} {init}3 {setkey}0x6403 {encrypt}0x10003 sleep=20 "
                         f"elsewhere damage {exit_tfm}3 {encrypt}0x10000 {setkey}1",
                         fault_in(TIMERS, "WARNING: CPU"), "pipes calls", "panic_on_warn=1"),
    }


def ispcap() -> dict[str, Bug]:
    request, clone, dup, export, close, done, add, cluster, control, drop = commands(10)
    start = (f"open=/dev/ispcap {request}1 {request}0 {dup}0 {done}2 {close}2 {add}6 "
             f"{control}0x4002 {done}1 +1M")
    return {
        # An exported handle takes no reference, so the buffer goes when the first is closed.
        "ispcap_1": Bug("broken_refcount", "isp_expbuf", "ispcap",
                        f"{start} {request}1 damage {export}2 {done}3 +1M {done}2 {close}2 "
                        f"{write(900, 6)} +2M {done}0 {done}3",
                        fault_in("isp_buffer_done"), "proc files"),
        # The array of controls grows and moves, and a pointer into the old one is kept.
        "ispcap_2": Bug("use_after_free", "isp_add_ctrls", "ispcap",
                        f"{start} {cluster}2 {add}1 {done}0 damage {add}8 {write(500, 8)} "
                        f"{control}0x2009 +50M {control}0x1002 {done}1",
                        fault_in("isp_buffer_done"), "calls tcp"),
        # A cloned buffer's pointer to its fence is not set, and has the bytes of an old table.
        "ispcap_3": Bug("bad_pointer", "isp_clone_buf", "ispcap",
                        f"{start} {write(800, 3)} {done}0 {drop}0 damage {clone}0 +40k {done}1 "
                        f"{done}0 {done}2",
                        fault_in("isp_buffer_done"), "calls forks"),
    }


def midiseq() -> dict[str, Bug]:
    create, delete, set_filter, subscribe, event, tick = commands(6)
    start = (f"open=/dev/midiseq {create}1 {create}2 {create}3 {set_filter}0x502 {subscribe}0x1400 "
             f"{subscribe}0x1401 {event}0x13c01 {event}0x94002 {tick}0 {delete}3 +1M")
    return {
        # Two CPUs both find room for one more subscriber. The second is stored over a list's head.
        "midiseq_1": Bug("race", "midiseq_subscribe", "midiseq",
                         f"{start} {subscribe}0x1800 meanwhile {subscribe}0x8000 sleep=2 "
                         f"damage {subscribe}0x8100 +1500k {set_filter}0x101 {event}0x14301 "
                         f"{tick}0",
                         fault_in("midiseq_dispatch"), "files pipes"),
        # No port matches, and the filter is stored through the loop's cursor into the client.
        "midiseq_2": Bug("bad_pointer", "midiseq_set_filter", "midiseq",
                         f"{start} damage {set_filter}0xab503 +14M {set_filter}0x201 {create}4 "
                         f"{tick}0 elsewhere {event}0x24004",
                         fault_in("midiseq_enqueue"), "forks tcp"),
        # A port's events are freed in a loop that then follows the link of the freed one.
        "midiseq_3": Bug("broken_list", "midiseq_delete_port", "midiseq",
                         f"{start} repeat=150 {event}0x84501 {tick}0 {create}5 {event}0x53005 "
                         f"+300k damage {delete}5",
                         fault_in("midiseq_delete_port"), "memory proc"),
    }


BUGS = {**iscsess(), **j1939tp(), **kmsfence(), **lecarp(), **mtpanel(), **nictxq(), **phybus(),
        **ksmbsrv(), **ivcrypt(), **ispcap(), **midiseq()}
