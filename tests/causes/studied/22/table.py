# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from collections.abc import Callable

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|call_timer_fn)"


def calls(count: int) -> list[Callable[..., str]]:
    """The steps for ioctls that take an id and a value, as ctlnode.h packs them."""
    def call(command: str) -> Callable[..., str]:
        return lambda number=0, value=0: f"{command}{number | value << 8}"
    return [call(command) for command in commands(count)]


def text(size: int, first: str = "") -> str:
    return (first + "Low_tide_at_the_old_pier-" * 60)[:size]


def qosched() -> dict[str, Bug]:
    create, delete, limit, quantum, bind, change, unbind, kick = calls(8)
    start = (f"open=/dev/qosched {create(1, 64)} {create(2, 64)} {create(3, 64)} {bind(1, 1)} "
             f"{bind(2, 2)} {bind(3, 3)} {quantum(2, 600)} write={text(90, '1')} "
             f"write={text(700, '2')} {limit(1, 48)} {kick()} {unbind(3)} {delete(3)} +1M")
    return {
        # A filter is replaced and unbinds the class that its copy still uses.
        "qosched_1": Bug("broken_refcount", "qos_filter_change", "qosched",
                         f"{start} elsewhere damage {change(2, 5)} +2M write={text(80, '2')} "
                         f"{kick()} +500k {delete(2)} repeat=30 write={text(400, '1')} +700k "
                         f"write={text(60, '2')}",
                         fault_in("qos_write"), "files calls"),
        # A lower limit empties a class, which stays on the active list.
        "qosched_2": Bug("broken_list", "qos_set_limit", "qosched",
                         f"{start} repeat=3 write={text(200, '1')} repeat=5 write={text(90, '2')} "
                         f"{limit(1, 2)} damage {limit(2, 0)} +4M {limit(2, 32)} "
                         f"{quantum(1, 3000)} +300k elsewhere {kick()}",
                         fault_in("qos_transmit"), "tcp proc"),
        # A quantum of 64 KiB is cut to zero, and the class never earns its next packet.
        "qosched_3": Bug("endless_loop", "qos_set_quantum", "qosched",
                         f"{start} damage {quantum(2, 65536)} +3M {quantum(1, 900)} "
                         f"write={text(90, '1')} write={text(300, '2')} {kick()}",
                         fault("qos_transmit", "soft lockup"), "calls files", SOFT_LOCKUPS),
    }


def sndtick() -> dict[str, Bug]:
    run, stop, tempo, ppq, queue, notify = commands(6)
    start = (f"open=/dev/sndtick {tempo}600000 {queue}2048 {run}0 {notify}0 open=/dev/sndtick "
             f"{ppq}192 {run}0 +1M read")
    return {
        # A slow tempo with very fine ticks gives a resolution of zero.
        "sndtick_1": Bug("bad_value", "snt_set_tempo", "sndtick",
                         f"{start} {stop}0 {tempo}1500000 damage {ppq}2000000 +5M read use=1 "
                         f"{ppq}480 read use=2 {run}0",
                         fault_in("snt_interrupt", "divide error"), "files tcp"),
        # Closing flushes a work item after it has stopped the timer that the work arms.
        "sndtick_2": Bug("broken_timer", "snt_release", "sndtick",
                         f"{start} open=/dev/sndtick {notify}500 +200k damage close use=1 "
                         f"write={text(230)} use=2 write={text(230)} {tempo}400000 +1M read",
                         fault(TIMERS, "(BUG: |general protection fault)"), "calls pipes"),
        # The queue shrinks and keeps its old tail, which lies beyond the new end. It is inlined.
        "sndtick_3": Bug("overrun", "snt_ioctl", "sndtick",
                         f"{start} sleep=330 read {stop}0 elsewhere damage {queue}256 +900k read "
                         f"{tempo}450000 use=1 read use=2 {run}0",
                         fault_in("snt_interrupt"), "pipes proc"),
    }


def vsmux() -> dict[str, Bug]:
    connect, buffer = commands(2)
    start = f"open=/dev/vsmux {connect}1 write=hello read {buffer}4096 write=again read +1M"
    return {
        # A transport of two kinds is taken out of only one slot before its module goes.
        "vsmux_1": Bug("unloaded_code", "vsm_register_transport|vsm_unregister_transport",
                       "vsmux vsloop",
                       f"{start} close open=/dev/vsmux {connect}2 write=ping read close "
                       f"damage unload=vsloop +3M open=/dev/vsmux failing {connect}1 {connect}2",
                       fault_in("vsm_ioctl"), "proc calls"),
        # The transport leaves an error where the receive buffer was, long before the next read.
        "vsmux_2": Bug("bad_pointer", "vsl_set_buffer", "vsmux vsloop",
                       f"{start} elsewhere damage failing {buffer}64 +250M open=/dev/vsmux "
                       f"{connect}2 write=other read use=1 read",
                       fault_in("vsm_read"), "pipes files"),
        # The monitor is unloaded while the report of a burst is still to come.
        "vsmux_3": Bug("unloaded_code", "vst_packet_seen|vst_exit", "vsmux vsloop vstap",
                       f"{start} sleep=130 write=more read damage unload=vstap write=last read",
                       fault("process_one_work|process_scheduled_works|worker_thread"),
                       "memory pipes"),
    }


def watchq() -> dict[str, Bug]:
    watch, remove, allow, changed, gone = calls(5)
    start = (f"open=/dev/watchq {watch(1)} {watch(2)} {watch(3)} {allow(1, 5)} {allow(1, 76)} "
             f"{changed(1, 5)} {changed(2, 6)} write={text(30)}. repeat=2 read {remove(3)} +1M")
    return {
        # A filter's type is checked against too high a bound, and sets a bit in a pointer.
        "watchq_1": Bug("overrun", "wcq_set_filter", "watchq",
                        f"{start} {changed(1, 5)} damage {allow(1, 174)} {allow(1, 9)} +14M read "
                        f"{watch(4)} {allow(0, 5)} elsewhere {changed(4, 9)}",
                        fault_in("wcq_post"), "files forks"),
        # Two CPUs find the same watch, and both remove it after they have lingered.
        "watchq_2": Bug("race", "wcq_remove_watch", "watchq",
                        f"{start} {changed(2, 5)} meanwhile {remove(2, 60)} sleep=4 "
                        f"damage {remove(2, 8)} {changed(1, 5)}",
                        fault_in("wcq_remove_watch"), "calls tcp"),
        # A note's release hook is never set, and holds what a refused message left there.
        "watchq_3": Bug("bad_pointer", "wcq_object_gone", "watchq",
                        f"{start} {changed(1, 5)} failing write={text(180)} damage {gone(2)} "
                        f"{changed(1, 5)} +2.5M write={text(40)}. repeat=3 read",
                        fault("wcq_read"), "proc memory"),
    }


def x25link() -> dict[str, Bug]:
    up, down, call, clear, acked = calls(5)
    start = (f"open=/dev/x25link {up(0, 256)} {up(1, 256)} {call(0, 0)} {call(1, 1)} {call(2, 1)} "
             f"ioctl=105,0W3P8 write={text(100, '0')} write={text(60, '1')} {acked(0, 1)} "
             f"{acked(1, 1)} {clear(2)} +1M")
    return {
        # A link goes down and leaves its call connected, without a neighbour.
        "x25link_1": Bug("bad_pointer", "x2l_link_down", "x25link",
                         f"{start} elsewhere damage {down(1)} +70M {up(1, 128)} "
                         f"write={text(50, '0')} {acked(0, 1)} write={text(50, '1')}",
                         fault("x2l_write"), "tcp calls"),
        # An address in a facility is longer than its place on the stack. The parser is inlined.
        "x25link_2": Bug("overrun", "x2l_ioctl", "x25link",
                         f"{start} ioctl=105,1W7 damage ioctl=105,1P9A0{text(48)}{'W2P7' * 45}",
                         fault("x2l_ioctl", "stack-protector"), "files memory"),
        # A frame is sent again after the MTU has shrunk, and is freed while it is still queued.
        "x25link_3": Bug("use_after_free", "x2l_t2_expired", "x25link",
                         f"{start} write={text(200, '1')} write={text(40, '1')} +4M "
                         f"damage {up(1, 128)} sleep=20 damaged write={text(90, '0')} "
                         f"{acked(0, 1)} +300k {acked(1, 2)}",
                         fault("x2l_frames_acked"), "calls pipes"),
    }


def zpgdev() -> dict[str, Bug]:
    size, reset, codec, store, discard, idle, writeback = calls(7)
    start = (f"open=/dev/zpgdev {size(0, 512)} {codec(200)} {codec(255)} write=aaaaaaabbbc "
             f"{store(0, 8)} {idle(0, 4)} write=Sandbars {store(8, 8)} {discard(14, 2)} +1M")
    return {
        # A reset frees the table that the writeback is still walking.
        "zpgdev_1": Bug("use_after_free", "zpg_reset", "zpgdev",
                        f"{start} {writeback()} +5M {discard(2, 2)} elsewhere damage {reset()} "
                        f"{codec(128)}",
                        fault_in("zpg_writeback_work"), "files tcp"),
        # Marking slots idle drops the flag that says that they hold a word and no pointer.
        "zpgdev_2": Bug("bad_value", "zpg_mark_idle", "zpgdev",
                        f"{start} damage {idle(6, 4)} +45M write=xxxxxyz {store(20, 4)} "
                        f"{discard(11, 2)} {discard(5, 5)}",
                        fault("zpg_discard"), "forks calls"),
        # The codec is replaced under another mutex than the one that a long store holds.
        "zpgdev_3": Bug("race", "zpg_set_codec", "zpgdev",
                        f"{start} write={'a' * 90}b meanwhile {store(16, 400)} sleep=25 "
                        f"damage {codec(64)}",
                        fault("zpg_store"), "proc pipes"),
    }


def rfswitch() -> dict[str, Bug]:
    query, block, switch, power_save, suspend = calls(5)
    start = (f"open=/dev/rfswitch {query(0, 100)} {block(1, 1)} {block(0, 1)} {block(0, 0)} "
             f"{suspend()} {query(1, 100)} +1M")
    return {
        # A query times out and is freed, while it still waits for the firmware's answer.
        "rfswitch_1": Bug("use_after_free", "rfs_query_state", "rfswitch",
                          f"{start} {power_save(0, 1)} damage failing {query(2, 8)} "
                          f"repeat=15 write={text(60)} {block(2, 1)} {suspend()}",
                          fault_in("rfs_firmware_event"), "calls files"),
        # A change that the hardware switch refuses is never counted as done.
        "rfswitch_2": Bug("no_wakeup", "rfs_change_work", "rfswitch",
                          f"{start} {switch(1, 1)} damage {block(1, 0)} sleep=2 damaged +2M "
                          f"{block(2, 1)} {query(2, 100)} meanwhile {suspend()}",
                          fault("rfs_suspend", BLOCKED), "tcp memory", HUNG_TASKS),
    }


DRIVERS = (qosched, sndtick, vsmux, watchq, x25link, zpgdev, rfswitch)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
