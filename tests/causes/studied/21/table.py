# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|call_timer_fn)"


def text(size: int) -> str:
    return ("Low_tide_at_the_north_pier." * 40)[:size]


def write(size: int, count: int = 1) -> str:
    return f"repeat={count} write={text(size)}"


def string(command: str, size: int) -> str:
    """The step for an ioctl that takes a string."""
    return command.replace("control", "ioctl") + text(size)


def nfcllcp() -> dict[str, Bug]:
    bind, connect, receive, turn = commands(4)
    socket = "open=/dev/nfcllcp"
    start = f"{socket} {bind}16 {receive}0x20040 sleep=1 {write(60, 3)} {turn}8 read +1M"
    return {
        # A refused connect drops its reference and keeps the pointer, so close drops it again.
        "nfcllcp_1": Bug("broken_refcount", "nfcllcp_connect|nfcllcp_release", "nfcllcp",
                         f"{start} {socket} {connect}16 {write(40)} {turn}1 {socket} damage "
                         f"failing {connect}20 close +2M use=2 close +1M use=1 {write(40)} "
                         f"{turn}1 close {socket} {bind}17 {write(150, 200)} elsewhere "
                         f"{write(150, 200)} +300k {turn}4",
                         fault_in("nfcllcp_turn"), "calls pipes"),
        # A second bind fails, and leaves the length of the name without the name.
        "nfcllcp_2": Bug("bad_pointer", "nfcllcp_bind", "nfcllcp",
                         f"{start} {socket} {bind}17 read elsewhere damage failing {bind}16 +3M "
                         f"{write(50)} {turn}1 use=1 read {bind}18 read +1M use=2 read",
                         fault("nfcllcp_getname"), "proc tcp"),
        # The peer's frame size of 256 is stored in a byte, and a later send divides by it.
        "nfcllcp_3": Bug("bad_value", "nfcllcp_rx_work", "nfcllcp",
                         f"{start} {write(90, 2)} elsewhere damage {receive}0x20080 sleep=1 "
                         f"damaged +2M {receive}0x30064 sleep=1 {turn}2 {receive}0x40004 +5M "
                         f"{write(30)}",
                         fault_in("nfcllcp_sendmsg", "divide error"), "files memory"),
    }


def mmchost() -> dict[str, Bug]:
    event, raw, erase, tune = commands(4)
    start = f"open=/dev/mmchost {event}1 sleep=30 {tune}0x3f0 {raw}0xd0100 {erase}3 +1M"
    return {
        # The card is removed on another CPU without a claim of the host, during an erase.
        "mmchost_1": Bug("race", "mmchost_rescan", "mmchost",
                         f"{start} elsewhere damage {event}0 {erase}200",
                         fault_in("mmchost_erase"), "memory files"),
        # A command times out, and the host keeps its request, which was on the stack.
        "mmchost_2": Bug("use_after_free", "mmchost_wait_for_cmd", "mmchost",
                         f"{start} damage failing {raw}0x6c000 read",
                         r"(?s)(Oops|BUG:).*\b(mmchost_irq|__hrtimer_run_queues)\+", "files pipes"),
        # Tuning finds no phase, and returns with the host claimed.
        "mmchost_3": Bug("lock_held", "mmchost_tune", "mmchost",
                         f"{start} elsewhere damage failing {tune}0 +2M read {event}1 +2M "
                         f"{raw}0xd0100",
                         fault("mmchost_raw_cmd", BLOCKED), "tcp calls", HUNG_TASKS),
    }


def ptpclk() -> dict[str, Bug]:
    enable, adjust = commands(2)
    stamps, pps, perout, reset = commands(4)
    start = f"open=/dev/ptpclk {enable}1 open=/dev/ptpphy {stamps}1 {pps}1 {perout}0x103e8 +4M"
    return {
        # Pulses are enabled twice, so one of two alarms stays after the PHY's module has gone.
        "ptpclk_1": Bug("unloaded_code", "ptpphy_enable_pps|ptpphy_exit", "ptpclk ptpphy",
                        f"{start} {pps}0 {pps}1 damage {pps}1 +3M {stamps}0 {stamps}1 close "
                        f"use=1 read {adjust}40 unload=ptpphy",
                        fault("ptpclk_tick|call_timer_fn"), "proc pipes"),
        # The PHY accepts one pin too many, and its period lands on the clock's counter.
        "ptpclk_2": Bug("overrun", "ptpphy_perout", "ptpclk ptpphy",
                        f"{start} use=1 {enable}0 use=2 elsewhere damage {perout}0x401f4 +2M "
                        f"{reset}0 {perout}0x20064 use=1 {adjust}900 read +6M {enable}1",
                        fault_in("ptpclk_tick"), "forks files"),
        # A read takes an overflowed queue off the list, and close does so again.
        "ptpclk_3": Bug("broken_list", "ptpclk_read", "ptpclk ptpphy",
                        f"{start} open=/dev/ptpclk sleep=300 use=1 read sleep=300 use=3 damage "
                        "failing read +4M use=1 read open=/dev/ptpclk +4M read close use=3 close",
                        fault_in("ptpclk_release"), "calls memory"),
    }


def ipoibmc() -> dict[str, Bug]:
    join, leave, rate, send, reserve, add, flush = commands(7)
    start = (f"open=/dev/ipoibmc {join}16 {join}32 {join}48 sleep=1 {write(20, 2)} {send}32 "
             f"{rate}0x30010 {send}16 +1M")
    return {
        # The array of neighbours grows and moves while their timers are pending.
        "ipoibmc_1": Bug("broken_timer", "ipoibmc_neigh_reserve", "ipoibmc",
                         f"{start} {reserve}2 {add}1 {flush}0 {reserve}6 {add}2 {add}3 +1M damage "
                         f"{reserve}24 {write(480, 60)} {send}48",
                         fault(TIMERS), "pipes files"),
        # The join worker frees a group that was refused, and leaves it in the tree.
        "ipoibmc_2": Bug("use_after_free", "ipoibmc_join_task", "ipoibmc",
                         f"{start} {leave}16 {join}8 sleep=1 damage {join}0x7000 sleep=1 damaged "
                         f"{write(72, 200)} +5M {send}32 {send}8 +1M {join}0x100",
                         fault("ipoibmc_join"), "proc tcp"),
        # An error is left as a group's address handle, long before the next send to it.
        "ipoibmc_3": Bug("bad_pointer", "ipoibmc_set_rate", "ipoibmc",
                         f"{start} elsewhere damage failing {rate}0xc0030 +90M {rate}0x40020 "
                         f"{write(100, 3)} {send}32 {join}64 +1M {send}48",
                         fault_in("ipoibmc_send"), "forks pipes"),
    }


def joyff() -> dict[str, Bug]:
    upload, update, wave, play, erase = commands(5)
    start = f"open=/dev/joyff {upload}0x10000 {play}0x10000 {upload}0x30001"
    return {
        # An update stores a type before it refuses it, and the mixer meets that type.
        "joyff_1": Bug("bad_value", "joyff_update", "joyff",
                       f"{start} {update}0x20001 {play}0x10001 +3M {play}1 elsewhere damage "
                       f"failing {update}0x40001 +4M {update}0x20000 {upload}0x10002 read +3M "
                       f"{play}0x10001",
                       fault_in("joyff_mix", "kernel BUG at"), "tcp memory"),
        # Choosing the same waveform again drops the reference on its module, which is unloaded.
        "joyff_2": Bug("unloaded_code", "joyff_set_wave", "joyff joysaw",
                       f"{start} {wave}1 {play}0x10001 +3M {play}1 damage {wave}1 +1M "
                       f"unload=joysaw +2M read {update}0x20000 {play}0x10001",
                       fault_in("joyff_mix"), "calls forks"),
        # Samples of odd length are refused after the old ones are freed. Erase frees those again.
        "joyff_3": Bug("double_free", "joyff_set_samples joyff_erase", "joyff",
                       f"{start} {write(400)} {play}0x10001 +2M {write(420)} damage failing "
                       f"{write(41)} +600k {erase}1 +300k {upload}0x30002 {write(440)} "
                       f"{upload}0x30003 {write(440)} {upload}0x30004 {write(440)} "
                       f"{upload}0x30005 {write(440)}",
                       fault_in(ALLOCATOR), "calls pipes"),
    }


def looppg() -> dict[str, Bug]:
    configure, capacity, seek, sync, read_only, reserve = commands(6)
    start = f"open=/dev/looppg {configure}1024 {write(200, 8)} {sync}0 +1M"
    return {
        # The fault handler takes no reference, so a page of the disk is freed with the mapping.
        "looppg_1": Bug("broken_refcount", "looppg_fault", "looppg",
                        f"{start} elsewhere damage touch=3 elsewhere {reserve}600 +2M {seek}0 "
                        f"{write(100, 2)} {sync}0 +1M {write(100, 4)}",
                        fault_in("looppg_write"), "files calls"),
        # The disk grows and its bitmap does not, long before a write to the new part.
        "looppg_2": Bug("overrun", "looppg_set_capacity|looppg_write", "looppg",
                        f"{start} damage {capacity}60000 +60M {seek}900 {write(300, 4)} {sync}0 "
                        f"+1M {seek}40000 {write(300)}",
                        fault_in("looppg_write"), "pipes tcp"),
        # Writeback is flushed under the mutex that it takes.
        "looppg_3": Bug("deadlock", "looppg_set_read_only looppg_writeback", "looppg",
                        f"{start} {read_only}1 {read_only}0 +1M elsewhere {write(100, 3)} damage "
                        f"{read_only}1",
                        fault("looppg_set_read_only|looppg_writeback", BLOCKED), "memory proc",
                        HUNG_TASKS),
    }


def ninepcl() -> dict[str, Bug]:
    version, readdir, open_fid, clone, clunk = commands(5)
    start = (f"open=/dev/ninepcl {version}0x40000 sleep=30 {write(12)} {open_fid}0 {clone}0 "
             f"{clunk}0 +1M")
    return {
        # A new message size replaces the reply buffer, without the lock, during a directory read.
        "ninepcl_1": Bug("race", "ninepcl_negotiate", "ninepcl",
                         f"{start} {readdir}0 elsewhere damage {version}0x20000 {readdir}0",
                         fault(r"crc32_le\w*|crc32_body"), "pipes calls"),
        # The clone of an uncached file has its cache pointer from whatever used the memory before.
        "ninepcl_2": Bug("bad_pointer", "ninepcl_ioctl", "ninepcl",
                         f"{start} {open_fid}1 {write(60)} damage {clone}0 +3M {open_fid}0 "
                         f"{clone}0 {write(20)} +1M {clunk}0",
                         fault_in("ninepcl_clunk"), "proc files"),
    }


DRIVERS = (nfcllcp, mmchost, ptpclk, ipoibmc, joyff, looppg, ninepcl)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
