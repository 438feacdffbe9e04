# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

TIMERS = r"\w*timer\w*"


def text(size: int) -> str:
    return ("Pack_my_box_with_five_dozen_jugs." * 20)[:size]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={text(size)}"


def l2chan() -> dict[str, Bug]:
    up, down, connect, encrypted, mode, iframe, sframe, acked, credits, info = commands(10)
    start = (f"open=/dev/l2chan {up}11 {info}0 {connect}1 {encrypted}0 {mode}1 {credits}3 "
             f"repeat=3 {iframe}40 +3M {acked}3")
    return {
        # The link is freed, and a channel that waits for encryption still points to it.
        "l2chan_1": Bug("use_after_free", "l2chan_conn_del", "l2chan",
                        f"{start} open=/dev/l2chan {connect}1 use=1 +500k damage {down}19 "
                        f"{writes(80, 250)} +3M failing {iframe}10 {up}12 {connect}0 {iframe}10 "
                        f"{acked}4 use=2 elsewhere {iframe}20",
                        fault("l2chan_queue|l2chan_send_iframe"), "calls proc"),
        # A channel that has left the reliable mode is freed with its timer pending.
        "l2chan_2": Bug("broken_timer", "l2chan_release|l2chan_set_mode", "l2chan",
                        f"{start} open=/dev/l2chan {connect}0 {mode}1 {iframe}8 close "
                        f"open=/dev/l2chan {connect}0 {mode}1 {credits}4 {iframe}64 {mode}0 "
                        f"{iframe}64 +500k damage close use=1 {writes(120, 90)}",
                        fault_in(TIMERS), "files pipes"),
        # The link's teardown holds the mutex, and waits for a work item that wants it.
        "l2chan_3": Bug("deadlock", "l2chan_conn_del l2chan_info_timeout", "l2chan",
                        f"{start} {down}19 {up}12 {connect}0 {mode}0 {iframe}30 {info}0 "
                        f"damage {down}8", fault("l2chan_conn_del|l2chan_info_timeout", BLOCKED),
                        "pipes calls", HUNG_TASKS),
        # A control frame is queued with no room for the link's header.
        "l2chan_4": Bug("bad_value", "l2chan_send_sframe", "l2chan",
                        f"{start} {iframe}100 damage {sframe}0 {iframe}100 {acked}5 +1500k "
                        f"elsewhere {credits}8", fault("l2chan_tx_work", "skb_under_panic"),
                        "tcp tcp"),
    }


def ledhub() -> dict[str, Bug]:
    trigger, brightness, blinks, activity = commands(4)
    start = (f"open=/dev/ledhub {brightness}0x140 {trigger}0x001 {trigger}0x102 {trigger}0x301 "
             f"repeat=5 {activity}90 {blinks}0x201 +6M")
    return {
        # A trigger leaves its curve in an LED, which blinks after the module is gone.
        "ledhub_1": Bug("unloaded_code", "ledpulse_meter_activate|ledpulse_deactivate",
                        "ledhub ledpulse",
                        f"{start} damage unload=ledpulse +2M {brightness}0x080 {activity}5 "
                        f"{blinks}0x102", fault("ledhub_blink"), "proc pipes"),
        # A trigger that refuses an LED stays attached to it, without its data.
        "ledhub_2": Bug("bad_pointer", "ledhub_ioctl", "ledhub ledpulse",
                        f"{start} elsewhere damage failing {trigger}0x302 {trigger}0x202 "
                        f"{brightness}0x301 +250M {activity}20", fault_in("ledpulse_meter"),
                        "calls memory"),
    }


def mcsnoop() -> dict[str, Bug]:
    join, leave, fast, forward, router, down, option, query, count = commands(9)
    start = (f"open=/dev/mcsnoop {join}0x10005 {join}0x20005 {join}0x20006 {join}0x20007 "
             f"{join}0x30006 {router}0x40000 {forward}5 {down}0x40000 {option}0x10004 "
             f"{option}0x20020 {query}0 {leave}0x30006 {count}0x20000 +3M")
    return {
        # A fast leave has RCU free a member that is still on the list of its port.
        "mcsnoop_1": Bug("use_after_free", "mcsnoop_leave|mcsnoop_member_free", "mcsnoop",
                         f"{start} {fast}0x20001 damage {leave}0x20006 {forward}5 +8M "
                         f"{writes(150, 80)} {forward}7 {count}0x10000 elsewhere {count}0x20000",
                         fault_in("mcsnoop_count"), "files tcp"),
        # A timer takes a port off the routers with list_del(), but others test list_empty().
        "mcsnoop_2": Bug("broken_list", "mcsnoop_router_expired", "mcsnoop",
                         f"{start} elsewhere {router}0x50000 {forward}6 +4M damage +3M "
                         f"{router}0x60000 {forward}5 +2M {down}0x60000 {down}0x50000",
                         fault_in("mcsnoop_port_down"), "memory calls pipes"),
        # An option's length of 256 is stored in a byte, and the querier never gets past it.
        "mcsnoop_3": Bug("endless_loop", "mcsnoop_add_option", "mcsnoop",
                         f"{start} damage {option}0x300fc {option}0x10008 {forward}5 +1M "
                         f"elsewhere {query}0", fault("mcsnoop_send_queries", "soft lockup"),
                         "calls files", SOFT_LOCKUPS),
    }


def nandoob() -> dict[str, Bug]:
    interface, identify, add, erase, erases, select, sync = commands(7)
    pages = " ".join(f"{select}{page << 8} write={text(20)}" for page in range(1, 7))
    start = (f"open=/dev/nandoob {identify}8 {add}0 {add}1 {add}3 {pages} {sync}0 +1M {erase}1 "
             f"{erases}1")
    return {
        # A write from a late column runs into the list head of the next page in the slab.
        "nandoob_1": Bug("overrun", "nandoob_write", "nandoob",
                         f"{start} {select}0x328 damage write={text(48)} read {erases}0 +120M "
                         f"{identify}5 {sync}0", fault_in("nandoob_writeback"), "tcp calls"),
        # An erase does not check that the partition exists.
        "nandoob_2": Bug("bad_pointer", "nandoob_erase", "nandoob",
                         f"{start} {erase}3 failing {erases}2 +1M elsewhere damage {erase}2",
                         fault_in("nandoob_erase"), "proc files"),
        # At double data rate, a long ID runs over the buffer on the caller's stack.
        "nandoob_3": Bug("overrun", "nandoob_ddr_read_id", "nandoob",
                         f"{start} {interface}1 {identify}4 read +1M damage {identify}8",
                         "stack-protector: Kernel stack is corrupted in: nandoob_identify",
                         "memory pipes"),
    }


def irqroute() -> dict[str, Bug]:
    vcpu, route, share, listen, signal, mask, reset = commands(7)
    start = (f"open=/dev/irqroute {vcpu}0 {vcpu}1 {vcpu}2 {route}0x004 {route}0x105 {listen}4 "
             f"{share}0x106 repeat=3 {signal}4 {signal}6 +1M")
    return {
        # Two CPUs both find room for a last processor, and the second is stored over the chip.
        "irqroute_1": Bug("race", "irqroute_create_vcpu", "irqroute",
                          f"{start} meanwhile {vcpu}3 sleep=8 damage {vcpu}4 {listen}5 +3M "
                          f"{signal}9 {signal}5", fault("irqroute_raise"), "pipes proc"),
        # A route is copied from the old table after the table has grown.
        "irqroute_2": Bug("use_after_free", "irqroute_share_route|irqroute_new_entry", "irqroute",
                          f"{start} {route}0x207 {signal}7 +500k damage {share}0x008",
                          fault_in("irqroute_share_route"), "tcp files", "slub_debug=P"),
        # A reset clears the head of the listeners with the rest of the bank.
        "irqroute_3": Bug("broken_list", "irqroute_reset", "irqroute",
                          f"{start} elsewhere damage {reset}0 {signal}4 +600k {route}0x209 "
                          f"{mask}0xff {signal}5 +100k {listen}9", fault_in("irqroute_listen"),
                          "calls forks"),
    }


def psyhub() -> dict[str, Bug]:
    get, put, refresh, capacity = commands(4)
    start = f"open=/dev/psyhub {put}0x20000 {put}0x102ee {refresh}0 +13M {get}1 {capacity}0"
    return {
        # The charger's module is unloaded with the work that raises the current still pending.
        "psyhub_1": Bug("unloaded_code", "pmicchg_set|pmicchg_exit", "psyhub pmicchg",
                        f"{start} {put}0x107d0 +1M damage unload=pmicchg failing {get}0",
                        fault_in(TIMERS), "memory calls"),
        # The charger frees a profile whose curve it has handed to the hub.
        "psyhub_2": Bug("use_after_free", "pmicchg_set", "psyhub pmicchg",
                        f"{start} damage {put}0x210fe {get}2 +400M {capacity}0 {get}0 "
                        f"elsewhere {refresh}0", fault_in("psyhub_update"), "pipes files"),
    }


DRIVERS = (l2chan, ledhub, mcsnoop, nandoob, irqroute, psyhub)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
