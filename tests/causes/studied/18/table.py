# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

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


DRIVERS = (iscsess, j1939tp, phybus, ivcrypt)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
