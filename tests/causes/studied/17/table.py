# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from collections.abc import Callable
from functools import partial

from harness.bugs import SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
NO_CODE = r"(?s)BUG: unable to handle page fault.*instruction fetch.*"


def call(command: str, number: int = 0, value: int = 0, flags: int = 0) -> str:
    """An ioctl's step, with the argument packed as bugs/frontend.h says."""
    return f"{command}{number | value << 16 | flags << 32:#x}"


def ioctls(count: int) -> list[Callable[..., str]]:
    return [partial(call, command) for command in commands(count)]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={('Slow_boats_on_a_wide_river.' * 20)[:size]}"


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


DRIVERS = (bnepsess, comedaq, drmgem, fpgamgr, hsrnode)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
