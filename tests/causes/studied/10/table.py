# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in


def text(size: int) -> str:
    return ("Slack_water_at_noon;" * 60)[:size]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={text(size)}"


def with_text(command: str, size: int) -> str:
    """The step for an ioctl that takes a string."""
    return command.replace("control", "ioctl") + text(size)


def pair(low: int, high: int) -> str:
    """An ioctl's argument, with one value in the low byte and another above it."""
    return hex(low | high << 8)


def rpmchan() -> dict[str, Bug]:
    connect, sync, restart = commands(3)
    start = (f"open=/dev/rpmchan {writes(2, 100)} {connect}16 write=S {connect}17 {writes(1, 40)} "
             f"{sync}0 repeat=4 read +1M")
    both = "rpmchan rpmdiag"
    return {
        # An endpoint that was opened on demand outlives its module.
        "rpmchan_1": Bug("unloaded_code", "rpmdiag_open_log|rpmdiag_exit", both,
                         f"{start} {connect}16 write=L {sync}0 read +1M {connect}18 "
                         f"{writes(3, 60)} {sync}0 +2M damage unload=rpmdiag {connect}1 "
                         f"{writes(2, 30)} {sync}0 read +4M {connect}18 {writes(1, 60)}",
                         fault("rpmchan_rx_work"), "files calls"),
        # Another module's hex dump is twice as long as its input, and runs over the slot's owner.
        "rpmchan_2": Bug("overrun", "rpmdiag_dump_rx", both,
                         f"{start} {connect}1 {writes(2, 128)} {connect}17 {writes(1, 70)} "
                         f"damage {sync}0 {connect}16 write=S +5M repeat=2 read +300k "
                         "elsewhere read",
                         fault_in("rpmchan_read"), "memory pipes"),
        # A restart holds the channel's mutex while it waits for the work, which wants the mutex.
        "rpmchan_3": Bug("deadlock", "rpmchan_ioctl rpmchan_rx_work", both,
                         f"{start} {restart}0 +1M {connect}1 {writes(2, 50)} damage {restart}0",
                         fault("rpmchan_ioctl|rpmchan_rx_work", BLOCKED), "calls files",
                         HUNG_TASKS),
    }


def uvcctl() -> dict[str, Bug]:
    mapping, activate, value, preset, find, move, event = commands(7)
    start = (f"open=/dev/uvcctl {writes(3, 24)} {find}2 {mapping}1 {mapping}2 {mapping}3 "
             f"{activate}2 {value}0 {move}10 sleep=80 {event}0 {value}0 +1M")
    return {
        # A descriptor of 256 bytes gets the length 0, and a search never gets past it.
        "uvcctl_1": Bug("endless_loop", "uvcctl_write", "uvcctl",
                        f"{start} damage {writes(1, 254)} {writes(1, 30)} {find}3 {value}0 +2M "
                        f"elsewhere {find}5",
                        fault_in("uvcctl_find_unit", "soft lockup"), "proc files", SOFT_LOCKUPS),
        # The array of mappings moves as it grows, and the active mapping still points into the old.
        "uvcctl_2": Bug("use_after_free", "uvcctl_add_mapping", "uvcctl",
                        f"{start} {mapping}4 {value}0 damage {mapping}5 "
                        f"repeat=50 {with_text(preset, 180)} {find}1 +11M {mapping}6 {value}0",
                        fault("uvcctl_get_value"), "pipes tcp"),
        # A file is closed while its move is under way, and the status work reports to its handle.
        "uvcctl_3": Bug("use_after_free", "uvcctl_release", "uvcctl",
                        f"{start} open=/dev/uvcctl {value}0 close open=/dev/uvcctl {move}40 +200k "
                        f"damage close use=1 repeat=90 {with_text(preset, 90)} {value}0",
                        fault_in("uvcctl_status_work"), "calls memory"),
    }


def zonedev() -> dict[str, Bug]:
    open_zone, close, finish, reset, append, unplug = commands(6)
    start = (f"open=/dev/zonedev {open_zone}0 {append}{pair(0, 8)} {open_zone}1 {writes(3, 900)} "
             f"{unplug}0 {finish}0 {reset}0 {open_zone}2 {append}{pair(2, 200)} +1M")
    return {
        # A wait for a slot times out, and leaves its entry, on the stack, in the wait queue.
        "zonedev_1": Bug("broken_list", "zonedev_open_zone", "zonedev",
                         f"{start} {open_zone}3 damage failing {open_zone}4 {append}{pair(3, 16)} "
                         f"+2M {writes(2, 600)} {unplug}0 {close}1",
                         fault("__wake_up"), "files tcp"),
        # Finishing a closed zone gives back a slot that it no longer has.
        "zonedev_2": Bug("bad_value", "zonedev_finish_zone", "zonedev",
                         f"{start} {close}1 {open_zone}3 elsewhere damage {finish}1 +3M "
                         f"{open_zone}4 {append}{pair(4, 8)} {close}4 +4M {reset}3 {close}2",
                         fault("zonedev_close_zone", "kernel BUG at"), "memory calls"),
        # The work frees a failed append, and so does its submitter. Two writes then share it.
        "zonedev_3": Bug("double_free", "zonedev_issue_work zonedev_append", "zonedev",
                         f"{start} damage failing {append}{pair(2, 100)} {finish}2 {open_zone}3 "
                         f"+1M {writes(2, 700)} +2M {unplug}0",
                         fault_in("zonedev_issue_work"), "proc pipes"),
    }


DRIVERS = (rpmchan, uvcctl, zonedev)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
