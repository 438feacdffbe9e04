# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import BAD_ACCESS, BLOCKED, HUNG_TASKS, Bug, commands, fault


def text(size: int) -> str:
    """A step that writes so many bytes."""
    return f"write={('Living_room_speaker.' * 30)[:size]}"


def bondlag() -> dict[str, Bug]:
    add, remove, primary, reselect, carrier, mode, burst = commands(7)
    send = text(60)
    used = f"open=/dev/bondlag {add}1 {add}2 {add}3 {send} {primary}2 {reselect}0 {send}"
    return {
        # A port is freed while it is still the primary one, and later becomes active again.
        "bondlag_1": Bug("use_after_free", "lag_remove_port", "bondlag",
                         f"{used} {remove}3 damage {remove}2 {send} +1M {carrier}0x101 {send} "
                         f"{reselect}0 +300k {send}",
                         fault("bondlag_write"), "tcp proc", "slub_debug=P"),
        # With every port down, the monitor takes the head of the list for a port.
        "bondlag_2": Bug("bad_pointer", "lag_monitor", "bondlag",
                         f"{used} {carrier}2 sleep=12 {send} {carrier}3 sleep=12 "
                         f"elsewhere damage {carrier}1 sleep=12 damaged {primary}3 +2M {send}",
                         fault("bondlag_write"), "files tcp"),
        # An option of one mode is set in another, whose pointer shares a union with it.
        "bondlag_3": Bug("bad_pointer", "lag_set_burst", "bondlag",
                         f"{used} {mode}1 {burst}2 repeat=5 {send} {mode}2 {send} "
                         f"damage {burst}4 +400M {add}4 {reselect}0 elsewhere {send}",
                         fault("bondlag_write"), "calls forks"),
    }


def camq() -> dict[str, Bug]:
    request, free, size, queue, start, stop, exposure, suspend = commands(8)
    used = (f"open=/dev/camq {size}0x300040 {request}3 {queue}0 {queue}1 {start}1024 sleep=40 "
            f"{queue}0 {stop}0")
    return {
        # A failed start gives the buffers back, but leaves them on the list. Two are added again.
        "camq_1": Bug("broken_list", "cam_start_streaming", "camq",
                      f"{used} {queue}0 {queue}1 {queue}2 damage failing {start}4096 +1M "
                      f"{exposure}500 {queue}0 {queue}1 elsewhere {start}2048 sleep=60 {stop}0",
                      fault("cam_frame_work|cam_stop_streaming|cam_queue_buffer",
                            f"({BAD_ACCESS}|list_... corruption)"), "calls files"),
        # The picture grows while the buffers for the smaller one exist.
        "camq_2": Bug("overrun", "cam_set_format|cam_frame_work", "camq",
                      f"{used} {free}0 {size}0x3c0050 {request}4 damage {size}0xf00140 +3M "
                      f"{exposure}800 {queue}2 {queue}3 elsewhere {start}2048",
                      fault("cam_frame_work"), "forks pipes"),
        # Suspending waits for the work item with the mutex that the work item wants.
        "camq_3": Bug("deadlock", "cam_suspend|camq_ioctl cam_frame_work", "camq",
                      f"{used} {suspend}0 {exposure}60000 {queue}0 elsewhere {start}1024 sleep=25 "
                      f"aside damage {suspend}0",
                      fault("cam_suspend|cam_frame_work", BLOCKED), "pipes memory", HUNG_TASKS),
    }


def cecbus() -> dict[str, Bug]:
    announce, receive, source, standby, plug, unplug = commands(6)
    used = (f"open=/dev/cecbus {plug}1 {announce}0 {announce}4 {source}4 {receive}0x14404 "
            f"{standby}0 +18M")
    both = "cecbus ceckeys"
    return {
        # A failed read of the EDID frees it. Unplugging frees it again, when it is a device.
        "cecbus_1": Bug("double_free", "cec_plug cec_unplug", both,
                        f"{used} {unplug}0 failing {plug}0 {announce}8 {receive}0x8f08 +1M "
                        f"damage {unplug}0 repeat=40 {text(120)} {announce}11 {receive}0x8f0b",
                        fault("cec_announce|cec_receive"), "calls tcp"),
        # An error is kept as the active source.
        "cecbus_2": Bug("bad_pointer", "cec_set_source", both,
                        f"{used} {source}0 damage failing {source}9 {receive}0x8f04 +40k "
                        f"{announce}9 {standby}0",
                        fault("cec_standby"), "files pipes"),
        # The module goes while the work item that lets go of a key still waits.
        "cecbus_3": Bug("unloaded_code", "keys_received|keys_exit", both,
                        f"{used} elsewhere {receive}0x24400 damage unload=ceckeys "
                        f"{receive}0x34400 {standby}0",
                        fault("process_one_work|process_scheduled_works|worker_thread"),
                        "proc calls"),
    }


def dvbfe() -> dict[str, Bug]:
    wake, sleep, tune, taps, monitor, status = commands(6)
    used = f"open=/dev/dvbfe {wake}0 {tune}474000 {taps}16 {monitor}0 sleep=5 {status}0"
    both = "dvbfe e4tuner"
    return {
        # The tuner's module clears its operations, but not the one that it set outside them.
        "dvbfe_1": Bug("unloaded_code", "e4_attach|e4_detach", both,
                       f"{used} damage unload=e4tuner +250M failing {tune}522000 {status}0 "
                       f"elsewhere {monitor}10",
                       fault("dvbfe_monitor"), "pipes files"),
        # The longest filter does not fit the message on the stack.
        "dvbfe_2": Bug("overrun", "e4_set_filter", both,
                       f"{used} {taps}20 {tune}610000 elsewhere damage {taps}32",
                       fault("e4_set_filter", "stack-protector"), "forks calls"),
        # The tuner frees its own state, and clears the demodulator's pointer instead.
        "dvbfe_3": Bug("bad_pointer", "e4_sleep", both,
                       f"{used} elsewhere {monitor}50 damage {sleep}0 {status}0",
                       fault("dvbfe_monitor"), "tcp memory"),
    }


DRIVERS = (bondlag, camq, cecbus, dvbfe)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
