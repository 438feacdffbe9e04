# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from collections.abc import Callable
from functools import partial

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMER_WHEEL = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|call_timer_fn)"
NO_CODE = r"(?s)BUG: unable to handle page fault.*instruction fetch.*"


def call(command: str, number: int = 0, value: int = 0, flags: int = 0) -> str:
    """An ioctl's step, with the argument packed as bugs/frontend.h says."""
    return f"{command}{number | value << 16 | flags << 32:#x}"


def ioctls(count: int) -> list[Callable[..., str]]:
    return [partial(call, command) for command in commands(count)]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={('Slow_boats_on_a_wide_river.' * 20)[:size]}"


def afscell() -> dict[str, Bug]:
    add, prefer, lookup, drop, callback = ioctls(5)
    start = (f"open=/dev/afscell {add(10)} {add(11)} {add(12)} {add(13)} {prefer(2)} {lookup(5)} "
             f"{callback(0)} sleep=1 {lookup(6)} {drop()} {lookup(7)} {writes(3, 100)} +1M")
    return {
        # The array of servers moves as it grows, and the preferred one still points into the old.
        "afscell_1": Bug("use_after_free", "afscell_add_server", "afscell",
                         f"{start} {prefer(1)} +700k damage {add(14)} {lookup(8)} "
                         f"{writes(70, 104)} {add(15)} {lookup(9)}",
                         fault_in("afscell_probe_work"), "calls tcp"),
        # A work item frees the page of a directory that has changed, and keeps the pointer.
        "afscell_2": Bug("use_after_free", "afscell_break_work", "afscell",
                         f"{start} {lookup(3)} damage {callback(2)} sleep=1 damaged +5M "
                         f"{prefer(0)} +1M {lookup(4)}",
                         fault_in("afscell_lookup"), "forks files"),
    }


def amtrelay() -> dict[str, Bug]:
    request, teardown, keepalive, join, leave, forward = ioctls(6)
    members = " ".join(f"{request(gateway, 77)} {join(gateway)}" for gateway in range(1, 9))
    start = (f"open=/dev/amtrelay {members} sleep=8 {keepalive(2)} {forward(0, 40)} {request(20)} "
             f"sleep=8 {keepalive(20)} {teardown(20)} +1M")
    return {
        # The list of members is freed without a grace period while the other CPU goes through it.
        "amtrelay_1": Bug("race", "amtrelay_leave", "amtrelay",
                          f"{start} meanwhile {forward(0, 1500)} sleep=2 damage {leave(3)} "
                          f"{writes(90, 76)}",
                          fault_in("amtrelay_forward"), "pipes files"),
        # The timer is stopped before the work that starts it, and is freed while it is pending.
        "amtrelay_2": Bug("broken_timer", "amtrelay_teardown", "amtrelay",
                          f"{start} {request(21)} sleep=8 {request(21, 5)} sleep=1 "
                          f"damage {teardown(21)} {writes(50, 170)} {keepalive(4)} "
                          f"{forward(0, 30)}",
                          fault(TIMER_WHEEL), "calls memory"),
        # A timer frees a tunnel that is still cached, and a keepalive writes over the free pointer.
        "amtrelay_3": Bug("use_after_free", "amtrelay_tunnel_expire|amtrelay_keepalive", "amtrelay",
                          f"{start} {request(22)} sleep=8 {keepalive(22)} sleep=48 damage sleep=28 "
                          f"{keepalive(22)} +300k {forward(0, 20)} {writes(60, 150)}",
                          fault_in(ALLOCATOR), "pipes calls"),
    }


def bcmcan() -> dict[str, Bug]:
    tx_setup, tx_delete, rx_setup, rx_delete, send = ioctls(5)
    extended, fd, cyclic, echo = 1, 2, 4, 8
    start = (f"open=/dev/bcmcan {rx_setup(0x10)} {tx_setup(0x10, 3, cyclic)} {rx_setup(0x11)} "
             f"{tx_setup(0x11, 2, echo)} {send(0x11, 1)} {tx_delete(0x11)} {rx_delete(0x11)} +1M")
    filters = " ".join(rx_setup(can_id) for can_id in range(0x40, 0x48))
    return {
        # The receiver is looked for by the caller's flags, not the filter's, and outlives it.
        "bcmcan_1": Bug("use_after_free", "bcmcan_rx_delete", "bcmcan",
                        f"{start} {rx_setup(0x700, 0, extended)} {send(0x700, 3, extended)} "
                        f"damage {rx_delete(0x700)} {writes(50, 160)} {send(0x10, 4)} +9M "
                        f"elsewhere {send(0x700, 5, extended)}",
                        fault("bcmcan_rx_handler"), "proc pipes"),
        # An update puts long frames into a buffer made for short ones, over the filters after it.
        "bcmcan_2": Bug("overrun", "bcmcan_tx_setup", "bcmcan",
                        f"{start} {writes(43, 160)} {tx_setup(0x30, 12)} {filters} "
                        f"{tx_setup(0x30, 10)} {send(0x42, 1)} damage {tx_setup(0x30, 10, fd)} +2M "
                        f"{send(0x10, 2)} {rx_setup(0x50)}",
                        fault_in("bcmcan_rx_setup"), "pipes memory"),
        # An operation is freed by an RCU callback with the second of its two hrtimers running.
        "bcmcan_3": Bug("broken_timer", "bcmcan_free_op_rcu|bcmcan_tx_delete", "bcmcan",
                        f"{start} {tx_setup(0x20, 2, cyclic | echo)} +500k "
                        f"damage {tx_delete(0x20)} sleep=40 damaged {writes(50, 166)} "
                        f"{send(0x10, 6)}",
                        fault(r"\w*(hrtimer|timerqueue)\w*"), "files calls"),
    }


def bnepsess() -> dict[str, Bug]:
    up, down, add, delete, migrate, xmit, receive, peer, collect = ioctls(9)
    start = (f"open=/dev/bnepsess {up(0, 200)} {up(1, 200)} {up(2, 672)} {add(0, 0)} {add(1, 1)} "
             f"{xmit(0, 60)} {receive(1, 80)} {collect(1)} {delete(1)} sleep=2 +1M")
    return {
        # A session's thread frees it when the peer goes, and the link still points to it.
        "bnepsess_1": Bug("use_after_free", "bnepsess_thread", "bnepsess",
                          f"{start} {add(2, 2)} {receive(2, 90)} sleep=1 damage {peer(2, 0)} "
                          f"sleep=2 damaged {writes(150, 170)} +3M {receive(0, 70)} {peer(2, 1)} "
                          f"{receive(2, 64)}",
                          fault_in("bnepsess_link_rx"), "tcp pipes"),
        # A session moves to a link without taking a reference, so the link is freed under it.
        "bnepsess_2": Bug("broken_refcount", "bnepsess_migrate", "bnepsess",
                          f"{start} elsewhere damage {migrate(0, 2)} +4M {xmit(0, 400)} "
                          f"{add(3, 1)} {receive(2, 50)} {collect(0)} {down(0)} +2M {down(2)} "
                          f"+200k {delete(0)}",
                          fault("bnepsess_thread", "refcount_t: underflow"), "files calls",
                          "panic_on_warn=1"),
        # A packet that is too long is freed by the link, and again by the sender.
        "bnepsess_3": Bug("double_free", "bnepsess_xmit", "bnepsess",
                          f"{start} {xmit(0, 120)} damage failing {xmit(0, 220)} +400k "
                          f"repeat=4 {receive(0, 100)} +100k {collect(0)}",
                          fault_in(ALLOCATOR), "memory proc"),
    }


def comedaq() -> dict[str, Bug]:
    command, cancel, resize, insn, info = ioctls(5)
    start = (f"open=/dev/comedaq {resize(0, 8)} {command(0, 4)} +2M read {insn(3, 9)} {cancel()} "
             f"{insn(1, 40, 1)} {info()}")
    return {
        # A refused command has replaced the running one, and the timer divides by its length.
        "comedaq_1": Bug("bad_value", "comedaq_ioctl", "comedaq",
                         f"{start} {command(2, 6)} +3M read elsewhere damage failing "
                         f"{command(2, 0)} {info()} read",
                         fault_in("comedaq_drain_fifo", "divide error"), "memory tcp"),
        # A refused resize leaves no buffer but the old size, long before the next command.
        "comedaq_2": Bug("bad_pointer", "comedaq_ioctl", "comedaq",
                         f"{start} damage failing {resize(0, 600)} +170M {info()} {insn(5, 7)} "
                         f"read {command(0, 8)}",
                         fault_in("comedaq_drain_fifo"), "calls files"),
        # More samples are taken than the array on the stack holds.
        "comedaq_3": Bug("overrun", "comedaq_ai_insn_read", "comedaq",
                         f"{start} {insn(2, 16)} +500k damage {insn(2, 24)}",
                         "stack-protector: Kernel stack is corrupted in: comedaq_ai_insn_read",
                         "proc forks"),
    }


def dmsnap() -> dict[str, Bug]:
    create, destroy, load, write, read, status, flush = ioctls(7)
    start = (f"open=/dev/dmsnap {create(0, 3)} {create(1, 20)} {write(0, 4)} {write(1, 4)} "
             f"sleep=1 {read(0, 4)} {load(1, 1)} {flush(0)} {destroy(1)} {create(1, 20)} +1M")
    more = " ".join(create(minor, 8) for minor in range(3, 14))
    return {
        # The table of chunks is freed when its version is wrong, and again with the snapshot.
        "dmsnap_1": Bug("double_free", "dmsnap_read_metadata dmsnap_destroy", "dmsnap",
                        f"{start} {create(2, 8)} failing {load(2, 7)} +1.5M {read(1, 9)} "
                        f"damage {destroy(2)} +800k {status(0)} {more}",
                        fault_in(ALLOCATOR), "calls pipes"),
        # The worker unlinks a copy that failed but leaves it pending, so a flush unlinks it again.
        "dmsnap_2": Bug("broken_list", "dmsnap_copy_work", "dmsnap",
                        f"{start} {write(0, 5)} {write(0, 6)} sleep=1 elsewhere damage "
                        f"{write(0, 7)} sleep=1 damaged +6M {write(1, 7)} {read(0, 5)} +6M "
                        f"{flush(1)} failing {flush(0)}",
                        fault_in("dmsnap_flush"), "files tcp"),
        # A read beyond the end returns with the semaphore held, and the next write waits for ever.
        "dmsnap_3": Bug("lock_held", "dmsnap_map_read", "dmsnap",
                        f"{start} elsewhere damage failing {read(1, 64)} +2M {status(1)} "
                        f"{read(1, 3)} {write(0, 9)} +1M {write(1, 9)}",
                        fault("dmsnap_origin_write", BLOCKED), "pipes proc", HUNG_TASKS),
    }


def drmgem() -> dict[str, Bug]:
    create, close, pin, unpin, submit, flip = ioctls(6)
    clear = 1
    start = (f"open=/dev/drmgem {create(0, 4, clear)} {create(0, 4)} {create(0, 2)} {pin(1)} "
             f"{submit(1, 900)} {flip(1)} {pin(3)} {submit(3, 64)} sleep=1 {unpin(3)} {close(3)} "
             "+2M")
    return {
        # A refused job puts its buffer twice, so that closing the handle frees it on the display.
        "drmgem_1": Bug("broken_refcount", "drmgem_submit_ioctl", "drmgem",
                        f"{start} {flip(2)} damage failing {submit(2, 5000)} +3M {submit(2, 300)} "
                        f"{pin(2)} +2M {unpin(2)} {submit(1, 40)} elsewhere {close(2)}",
                        fault_in("drmgem_vblank"), "tcp calls"),
        # A handle is published before its buffer is cleared, and the other CPU closes it.
        "drmgem_2": Bug("race", "drmgem_bo_put|drmgem_create_ioctl", "drmgem",
                        f"{start} meanwhile {create(0, 8, clear)} sleep=5 {submit(2, 30)} "
                        f"damage {close(3)}",
                        fault("drmgem_create_ioctl"), "memory pipes"),
        # An error is left as the scatter list of a buffer, which is closed much later.
        "drmgem_3": Bug("bad_pointer", "drmgem_pin_ioctl", "drmgem",
                        f"{start} {create(0, 24)} damage failing {pin(3)} +400M {submit(3, 700)} "
                        f"{pin(2)} {unpin(2)} +1M {close(2)} {close(3)}",
                        fault_in("sg_free_table|__sg_free_table"), "pipes files"),
    }


def encses() -> dict[str, Bug]:
    add, remove, set_fault, locate, attach = ioctls(5)
    slots = " ".join(add(slot, 8 + slot) for slot in range(6))
    start = (f"open=/dev/encses {slots} write=2Front_left {attach(0, 9)} {attach(0, 10)} "
             f"{set_fault(2, 1)} {locate(1, 1)} +2M")
    return {
        # A long name runs over the slot's pointer to its enclosure.
        "encses_1": Bug("overrun", "encses_write", "encses",
                        f"{start} damage write=4Rear_drive_cage_B,_bay_4_of_12 +32M "
                        f"write=3Rear_right {attach(0, 12)} {set_fault(3, 1)} {set_fault(4, 1)}",
                        fault_in("encses_set_fault"), "files memory"),
        # The slot that is to blink is not checked to exist.
        "encses_2": Bug("bad_pointer", "encses_set_locate", "encses",
                        f"{start} {locate(4, 1)} +300k {set_fault(5, 0)} damage {locate(9, 1)}",
                        fault_in("encses_set_locate"), "forks tcp"),
        # An error number serves as an index, and a disk's address replaces the status page.
        "encses_3": Bug("bad_value", "encses_attach_disk", "encses",
                        f"{start} {remove(5)} +3.5M elsewhere damage {attach(0, 13)} "
                        f"{attach(0, 11)} write=0Front_right",
                        fault_in("encses_poll"), "proc calls pipes"),
    }


def fpgamgr() -> dict[str, Bug]:
    (bridges,) = ioctls(1)
    partial_mode, speed, autosuspend = ioctls(3)
    modules, state = "fpgamgr fpgaspi", "get=/sys/class/misc/fpgamgr/state"
    image = f"write=S{'0123456789abcdef' * 10}"
    start = (f"open=/dev/fpgamgr open=/dev/fpgaspi {speed(0, 20000)} {partial_mode(0, 1)} use=1 "
             f"{image} {state} {bridges(0, 1)} +1M use=2")
    return {
        # A port that has left partial mode is unloaded with its bridge still registered.
        "fpgamgr_1": Bug("unloaded_code", "fpgaspi_set_partial|fpgaspi_exit", modules,
                         f"{start} {partial_mode(0, 0)} close use=1 {image} damage unload=fpgaspi "
                         f"+7M {state} {bridges(0, 0)}",
                         NO_CODE + "fpgamgr_ioctl", "calls proc"),
        # The reset after a bad image is still waiting when its module is unloaded.
        "fpgamgr_2": Bug("unloaded_code", "fpgaspi_write_complete|fpgaspi_exit", modules,
                         f"{start} close use=1 failing write=Not_an_image {state} {image} "
                         f"damage unload=fpgaspi {state} {bridges(0, 1)}",
                         NO_CODE + "worker_thread", "tcp memory"),
        # The port stores its own data in the manager's device, and sysfs takes it for the manager.
        "fpgamgr_3": Bug("bad_pointer", "fpgaspi_set_autosuspend", modules,
                         f"{start} damage {autosuspend(0, 1)} {speed(0, 8000)} +5M use=1 {image} "
                         f"+5M elsewhere {state}",
                         fault_in("fpgamgr_state_show"), "files forks"),
    }


def gsmmux() -> dict[str, Bug]:
    open_dlci, hangup, queue, kick, config, modem, control = ioctls(7)
    test, power = 0x11, 0x21
    start = (f"open=/dev/gsmmux {config(0, 120)} {open_dlci(1)} {open_dlci(2)} {open_dlci(3)} "
             f"{modem(1, 3)} {queue(1, 30)} {queue(3, 20)} {kick()} {control(0, test)} "
             f"{hangup(3)} +1M")
    return {
        # A hangup drops frames without the queue's lock, while the other CPU is sending them.
        "gsmmux_1": Bug("race", "gsmmux_dlci_hangup", "gsmmux",
                        f"{start} {queue(1, 40)} repeat=14 {queue(2, 110)} {queue(1, 40)} "
                        f"meanwhile {kick()} sleep=3 damage {hangup(2)}",
                        fault_in("gsmmux_data_kick"), "calls files"),
        # A command that timed out stays pending on a stack that is used again; its answer comes.
        "gsmmux_2": Bug("use_after_free", "gsmmux_control_command", "gsmmux",
                        f"{start} damage failing {control(0, power)} +1M {queue(1, 16)} {kick()} "
                        "sleep=200",
                        fault("gsmmux_rx_work"), "files pipes"),
        # The line's mutex and a channel's are taken in both orders.
        "gsmmux_3": Bug("deadlock", "gsmmux_config gsmmux_set_modem", "gsmmux",
                        f"{start} {modem(2, 1)} meanwhile {config(0, 64)} sleep=5 {queue(1, 20)} "
                        f"damage {modem(2, 0)}",
                        fault("gsmmux_config|gsmmux_set_modem", BLOCKED), "memory calls",
                        HUNG_TASKS),
    }


def hsrnode() -> dict[str, Bug]:
    add, delete, data, announce, tagging, vlan, xmit = ioctls(7)
    start = (f"open=/dev/hsrnode {add(0)} {add(1)} {add(2)} {tagging(0, 1)} {announce(0, 50)} "
             f"{data(0, 50)} {data(1, 51)} {data(0, 52)} {xmit(0, 100)} {delete(2)} +1M")
    return {
        # A port is freed while a node points to it, and the timer forgets that node a second later.
        "hsrnode_1": Bug("use_after_free", "hsrnode_del_port", "hsrnode",
                         f"{start} damage {delete(1)} +60M {data(0, 50)} {data(0, 52)} "
                         f"{xmit(0, 64)}",
                         fault_in("hsrnode_prune"), "pipes memory", "slub_debug=P"),
        # A node that restarts is added to the list that it is on, which then has no end.
        "hsrnode_2": Bug("endless_loop", "hsrnode_rx_announce", "hsrnode",
                         f"{start} {data(1, 51)} elsewhere damage {announce(1, 51)} +200k "
                         f"{xmit(0, 80)} {data(0, 53)}",
                         fault("hsrnode_rx_data|hsrnode_get_peer", "soft lockup"), "files calls",
                         SOFT_LOCKUPS),
        # A VLAN makes the header longer but not the room for it.
        "hsrnode_3": Bug("bad_value", "hsrnode_set_vlan", "hsrnode",
                         f"{start} {tagging(0, 0)} {xmit(0, 46)} elsewhere damage {vlan(0, 12)} "
                         f"+14M {data(1, 51)} {add(2)} {xmit(0, 300)}",
                         fault("hsrnode_xmit", "skb_under_panic"), "tcp proc"),
    }


BUGS = {**afscell(), **amtrelay(), **bcmcan(), **bnepsess(), **comedaq(), **dmsnap(), **drmgem(),
        **encses(), **fpgamgr(), **gsmmux(), **hsrnode()}
