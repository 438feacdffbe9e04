# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault


def gnssrx() -> dict[str, Bug]:
    interval, talker, age, fixes = commands(4)
    fix = "'write=$GPGLL,4916.45,N,12311.12,W*' sleep=2"
    start = f"open=/dev/gnssrx {interval}200 {talker}1 {fix} {fixes} {age}"
    return {
        # A helper, inlined into a work item, collects a sentence that is longer than its buffer.
        "gnssrx_1": Bug("overrun", "gnssrx_parse", "gnssrx",
                        f"{start} elsewhere damage 'write=$GPGSV{',07,79,048' * 5}*' sleep=2 "
                        f"damaged +3M {fix} {interval}100 {age} {fixes}",
                        fault("gnssrx_fixes"), "tcp files"),
        # An interval of over a second makes a rate of 0.
        "gnssrx_2": Bug("bad_value", "gnssrx_set_interval", "gnssrx",
                        f"{start} damage {interval}2000 {fix} +150M {talker}0 {fixes} {age}",
                        fault("gnssrx_age", "divide error"), "calls proc"),
        # An error path keeps the mutex.
        "gnssrx_3": Bug("lock_held", "gnssrx_set_talker", "gnssrx",
                        f"{start} elsewhere {fixes} elsewhere damage failing {talker}5 +1M {age}",
                        fault("gnssrx_age", BLOCKED), "files calls", HUNG_TASKS),
    }


def nfclink() -> dict[str, Bug]:
    bind, connect, disconnect, send, service = commands(5)
    start = f"open=/dev/nfclink {bind}4 {send} open=/dev/nfclink {bind}9 {service}700 {send}"
    return {
        # A failed connection drops a reference that it never took.
        "nfclink_1": Bug("broken_refcount", "nfclink_connect", "nfclink",
                         f"{start} elsewhere damage failing {connect}80 +1M {connect}8 {send} "
                         f"close +200k use=1 {send}", fault("nfclink_send"), "pipes memory"),
        # A link that was disconnected is freed with its timer pending.
        "nfclink_2": Bug("broken_timer", "nfclink_release", "nfclink",
                         f"{start} {connect}8 +7M {send} {disconnect} damage close use=1 {send}",
                         fault("__run_timers", "WARNING: CPU"), "calls pipes", "panic_on_warn=1"),
        # An error path leaves a freed name in the link, and closing frees it again.
        "nfclink_3": Bug("double_free", "nfclink_set_service nfclink_release", "nfclink",
                         f"{start} {service}900 {connect}8 damage failing {service}4000 {send} "
                         f"+600k {send} close", "Object already free", "calls memory",
                         "slub_debug=FZP,kmalloc-1k panic_on_taint=0x20"),
    }


def sashba() -> dict[str, Bug]:
    queue, done, busy, expire, select, probe, detach, flush = commands(8)
    start = f"open=/dev/sashba {select}1 {queue}0 {queue}1 {queue}2 {done}0 {flush}10 {busy}"
    return {
        # A timer takes a command off the list, and leaves it marked as queued.
        "sashba_1": Bug("broken_list", "sashba_timeout", "sashba",
                        f"{start} elsewhere damage {expire} sleep=12 damaged {queue}3 {done}2 "
                        f"+9M {busy} {done}1", fault("sashba_done"), "memory tcp"),
        # A target is detached without the mutex, while the other CPU probes it.
        "sashba_2": Bug("race", "sashba_detach", "sashba",
                        f"{start} {probe} {detach} {select}2 meanwhile {probe} +2M damage {detach} "
                        f"{done}1 {busy}", fault("sashba_probe_target"), "files proc"),
        # A flush that times out is freed while it is on the list.
        "sashba_3": Bug("use_after_free", "sashba_flush", "sashba",
                        f"{start} elsewhere damage failing {flush}1 +400k {done}1 {select}3 {busy}",
                        fault("sashba_busy"), "calls pipes"),
    }


def wlsta() -> dict[str, Bug]:
    join, leave, send, rate, scan, tune, noise, beacon = commands(8)
    start = (f"open=/dev/wlsta {scan}13 {tune}6 {join}0 {join}1 {join}2 {join}5 {rate}{110 << 8} "
             f"{send}0 {send}5 {beacon} {leave}2 +5M {scan}11 {noise}")
    return {
        # An RCU callback frees the group key with a station that only borrowed it.
        "wlsta_1": Bug("use_after_free", "wlsta_reclaim", "wlsta",
                       f"{start} elsewhere damage {leave}5 sleep=60 damaged {send}1 +2M {beacon}",
                       fault("wlsta_encrypt"), "calls pipes"),
        # An error pointer passes a test for NULL.
        "wlsta_2": Bug("bad_pointer", "wlsta_set_rate", "wlsta",
                       f"{start} damage {rate}{60 << 8 | 1} {send}0 {rate}{540 << 8} {beacon} "
                       f"{send}1", fault("wlsta_send"), "forks tcp"),
        # The table of channels is replaced, and a pointer into the old one stays.
        "wlsta_3": Bug("use_after_free", "wlsta_scan", "wlsta",
                       f"{start} elsewhere damage {scan}64 {send}0 +300M {beacon} {scan}13 {noise}",
                       fault("wlsta_noise"), "files memory"),
    }


def lidsw() -> dict[str, Bug]:
    edge, resume, mask = commands(3)
    wakeup, tablet, keymap, report = commands(4)
    start = (f"open=/dev/padmux {edge}0 {resume} {mask}1 {edge}1 {mask}1 open=/dev/lidsw "
             f"{keymap}0x00420 {report}")
    return {
        # The module leaves the handler of a pin that it claimed on request.
        "lidsw_1": Bug("unloaded_code", "lidsw_enable_wakeup|lidsw_exit", "padmux lidsw",
                       f"{start} {wakeup} close use=1 {edge}2 damage unload=lidsw +12M {edge}0 "
                       f"{resume} {edge}2", fault("padmux_raise"), "proc pipes"),
        # The controller is given a table on the stack of a task, which then ends.
        "lidsw_2": Bug("bad_pointer", "lidsw_enable_tablet", "padmux lidsw",
                       f"{start} elsewhere damage {tablet}0 {report} use=1 {edge}3 +6M {edge}0 "
                       f"repeat=2000 {resume}", fault("padmux_resume"), "calls forks"),
        # The start and the count of a range are each checked, but not their sum.
        "lidsw_3": Bug("overrun", "lidsw_map", "padmux lidsw",
                       f"{start} damage {keymap}0x30440 +800k {keymap}0x00210 use=1 {resume} "
                       f"{edge}1", fault("lidsw_edge"), "tcp calls"),
    }


def ecpoll() -> dict[str, Bug]:
    begin, stop, suspend, query, label, limit = commands(6)
    start = (f"open=/dev/ecpoll {label}0x100 {label}0x201 {limit}0x5002 {begin}8 +3M {query}0 "
             f"{query}2 {stop}")
    return {
        # The module flushes its work item, and does not cancel the timer of it.
        "ecpoll_1": Bug("unloaded_code", "ecpoll_start|ecpoll_exit", "ecpoll",
                        f"{start} {begin}160 {query}1 close damage unload=ecpoll",
                        fault("__run_timers|run_timer_softirq|__run_timer_base|enqueue_timer"),
                        "memory files"),
        # A work item is cancelled under the mutex that it waits for.
        "ecpoll_2": Bug("deadlock", "ecpoll_suspend ecpoll_sample", "ecpoll",
                        f"{start} elsewhere {begin}12 +2M {query}1 damage {suspend}",
                        fault("ecpoll_suspend|ecpoll_sample", BLOCKED),
                        "calls proc", HUNG_TASKS),
        # A union gets a number, and its tag still says that it holds text.
        "ecpoll_3": Bug("bad_pointer", "ecpoll_set_limit", "ecpoll",
                        f"{start} {begin}20 elsewhere damage {limit}0x5f01 {limit}0x4602 +18M "
                        f"{label}0x300 {query}0 {query}2 {query}1", fault("ecpoll_query"),
                        "pipes tcp"),
    }


def tsdemux() -> dict[str, Bug]:
    add, begin, stop, packet, buffer, section = commands(6)
    indexes = range(8)
    start = (f"open=/dev/tsdemux {' '.join(f'{add}{256 + index}' for index in indexes)} {begin}0 "
             f"{begin}1 {begin}2 {buffer}0x201 write=1program {packet}257 {stop}0 {section}1")
    sections = " ".join(f"failing {section}{index}" for index in indexes)
    return {
        # A feed that is running is added to the list again, which makes a cycle.
        "tsdemux_1": Bug("endless_loop", "tsdemux_start", "tsdemux",
                         f"{start} elsewhere damage {begin}1 +1M {section}1 {packet}258",
                         fault("tsdemux_packet", "soft lockup"), "files calls", SOFT_LOCKUPS),
        # A buffer is replaced without the mutex, while the other CPU is about to fill it.
        "tsdemux_2": Bug("race", "tsdemux_set_buffer", "tsdemux",
                         f"{start} meanwhile {section}1 +1M damage {buffer}0x801",
                         fault("tsdemux_section"), "calls tcp"),
        # A count of words is checked against a size in bytes, so the next object is overwritten.
        "tsdemux_3": Bug("overrun", "tsdemux_write", "tsdemux",
                         f"{start} elsewhere damage write=4{'pattern_' * 6} +2M write=2news "
                         f"{packet}258 {sections}", fault("tsdemux_section"), "calls pipes"),
    }


def usbeth() -> dict[str, Bug]:
    mtu, receive, send, complete, reset, backlog, framing = commands(7)
    start = (f"open=/dev/usbeth {mtu}1400 {framing}1 {receive}1400 {send}200 {send}900 sleep=1 "
             f"{complete} sleep=1 {complete} {backlog}")
    return {
        # A larger MTU does not enlarge the buffers.
        "usbeth_1": Bug("bad_value", "usbeth_change_mtu", "usbeth",
                        f"{start} damage {mtu}9000 {receive}300 {send}4000 +500k {receive}8000",
                        fault("usbeth_receive", "skb_over_panic"), "tcp proc"),
        # A reset clears the head of a queue, and does not set it up again.
        "usbeth_2": Bug("broken_list", "usbeth_reset", "usbeth",
                        f"{start} {send}60 {send}60 elsewhere damage {reset} {receive}500 +600M "
                        f"{backlog} {send}100", fault("usbeth_send"), "memory files"),
        # A reserved framing is accepted, and a tasklet calls the operation that it lacks.
        "usbeth_3": Bug("bad_pointer", "usbeth_set_framing", "usbeth",
                        f"{start} damage {framing}2 {receive}700 +40k {backlog} {send}300",
                        fault("usbeth_transmit"), "proc memory"),
    }


BUGS = {**gnssrx(), **nfclink(), **sashba(), **wlsta(), **lidsw(), **ecpoll(), **tsdemux(),
        **usbeth()}
