# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in


def ioctls(count: int) -> list[str]:
    """The steps for a driver's ioctls, whose numbers begin at 100. Each may have a number added."""
    return [f"ioctl={100 + number}," for number in range(count)]


def print_jobs(size: int, back: int = 1) -> str:
    """The spool keeps text of this size from both CPUs. Then an earlier file is used again."""
    jobs = f"repeat=80 write={('Quarterly_figures.' * 30)[:size]}"
    return f"open=/dev/spool {jobs} elsewhere {jobs} use={back}"


def seclink() -> dict[str, Bug]:
    (add_key, use_key, delete_key, add_peer, connect, mtu, keepalive, remove_peer, reset_windows,
     settle) = ioctls(10)
    send = "write=a-packet-of-some-length"
    start = (f"open=/dev/seclink {add_key}1 {add_key}2 {add_key}3 {use_key}1 {add_peer}1 "
             f"{add_peer}2 {connect}1 {send} {keepalive}1 {use_key}2 {delete_key}1 {settle} {send}")
    return {
        # An RCU callback on the other CPU frees the key that is still used for sending.
        "seclink_1": Bug("use_after_free", "seclink_key_reclaim", "seclink",
                         f"{start} elsewhere damage {delete_key}2 {settle} damaged {delete_key}3 "
                         f"{settle} +5M {keepalive}1 {send}",
                         fault_in("seclink_encrypt"), "files calls", by_kdump=True),
        # A query puts a reference that it never took. A correct put then frees the peer too early.
        "seclink_2": Bug("broken_refcount", "seclink_set_mtu", "seclink",
                         f"{start} {mtu}0x10500 elsewhere damage {mtu}0x10000 +300k {keepalive}1 "
                         f"{send} {keepalive}2 {remove_peer}1 {reset_windows} +100k {send}",
                         fault_in("seclink_write"), "calls files"),
    }


def vidcap() -> dict[str, Bug]:
    probe, standard, capture, stream_off = ioctls(4)
    hotplug = "put=/sys/module/edid/parameters/hotplug,"
    start = f"open=/dev/vidcap {probe} {hotplug}2 {standard}1 {capture} {stream_off}"
    return {
        # The module that set two hooks clears only one when it is unloaded.
        "vidcap_1": Bug("unloaded_code", "scale_attach|scale_exit", "vidcap edid vidscale",
                        f"{start} damage put=/sys/module/vidscale/parameters/input,6 {capture} "
                        f"{stream_off} +1M {capture} unload=vidscale +8M {capture} {stream_off}",
                        r"(?s)supervisor instruction fetch.*vidcap_stream_off", "proc calls"),
        # Another module trusts a length from its device, and writes into the next slab object.
        # It does so for two inputs, as either description may be the last object of its slab.
        "vidcap_2": Bug("overrun", "edid_fetch", "vidcap edid",
                        f"{start} elsewhere damage {hotplug}20 elsewhere {hotplug}21 damaged "
                        f"{hotplug}3 +15M {capture}",
                        fault_in("vidcap_capture"), "forks pipes", by_kdump=True),
    }


def pwmgen() -> dict[str, Bug]:
    period, duty, enable, fade, curve = commands(5)
    start = (f"open=/dev/pwmgen {curve}64 {period}2000 {duty}500 {enable}1 open=/dev/pwmgen "
             f"{curve}128 {period}20000 {fade}900 +2M {enable}0")
    return {
        # The period is cut to 16 bits.
        "pwmgen_1": Bug(
            "bad_value", "pg_set_period", "pwmgen",
            f"{start} elsewhere damage {period}131072 use=1 {period}4000 {duty}100 +14M use=2 "
            f"{duty}300 {enable}1", fault("pg_tick", "divide error"), "forks calls",
            by_kdump=True),
        # The timer of a channel that fades is not cancelled.
        "pwmgen_2": Bug(
            "use_after_free", "pg_release", "pwmgen spool",
            f"{start} {fade}5000 +1M damage close use=1 {duty}700 +2M {print_jobs(380)}",
            fault(r"\w*hrtimer\w*"), "calls tcp"),
        # A counter of eight bits never reaches 256.
        "pwmgen_3": Bug(
            "endless_loop", "pg_set_curve", "pwmgen", f"{start} meanwhile damage {curve}256",
            fault("pg_set_curve", "soft lockup"), "pipes memory", SOFT_LOCKUPS),
    }


def meters() -> dict[str, Bug]:
    rail, calibrate, clear = commands(3)
    wiring, debug = commands(2)
    modules = "meter shunt hallamp"
    start = (f"open=/dev/meter open=/dev/shunt repeat=96 {rail}7 {calibrate}2200 {clear}3 "
             f"{calibrate}1603 use=1 read control=100,2 elsewhere read")
    return {
        # The number of points is checked against the table's size in bytes. Two late rails
        # are calibrated, as one of them is sure to lie before its channel in a fresh slab.
        "meter_1": Bug(
            "overrun", "sh_calibrate", modules,
            f"{start} use=2 elsewhere damage {calibrate}2692 elsewhere {calibrate}2693 damaged "
            f"{calibrate}2201 +9M use=1 control=100,1 +9M read", fault("meter_scan"),
            "tcp proc", by_kdump=True),
        # The fourth channel is not removed.
        "meter_2": Bug(
            "unloaded_code", "ha_set_wiring|ha_exit", modules,
            f"{start} open=/dev/hallamp {wiring}4 close use=1 read +2M damage unload=hallamp +6M "
            f"elsewhere read", fault("meter_scan"), "forks files"),
        # The file in /proc is not removed.
        "meter_3": Bug(
            "unloaded_code", "ha_set_debug|ha_exit", modules,
            f"{start} open=/dev/hallamp {debug}1 close get=/proc/driver/hallamp use=1 "
            f"elsewhere damage unload=hallamp read +110M get=/proc/driver/hallamp",
            fault("seq_read_iter"), "calls proc"),
    }


def irblast() -> dict[str, Bug]:
    protocols, key, keydown, queue, transmit, flush, wakeup, suspend = commands(8)
    start = (f"open=/dev/irblast {protocols}7 {wakeup}1 {key}11 {key}12 {key}13 {keydown}12 "
             f"{keydown}99 {queue}5 {transmit}0 {queue}6 {flush}0 {suspend}3 {wakeup}2")
    return {
        # The names of seven protocols do not fit into the summary.
        "irblast_1": Bug(
            "overrun", "ib_set_protocols", "irblast",
            f"{start} damage {protocols}0xbf {keydown}11 {queue}4 +40k {suspend}3",
            fault("ib_suspend"), "files forks"),
        # A full key map has no NULL at its end.
        "irblast_2": Bug(
            "bad_pointer", "ib_keydown", "irblast",
            f"{start} repeat=5 {key}20 +1M {keydown}20 damage {keydown}77", fault("ib_keydown"),
            "pipes tcp"),
        # The queue is flushed without the lock, while another CPU sends from it.
        "irblast_3": Bug(
            "race", "ib_flush", "irblast",
            f"{start} repeat=20 {queue}9 meanwhile {transmit}0 +2M damage {flush}0",
            fault("ib_transmit"), "memory calls"),
    }


def heatzone() -> dict[str, Bug]:
    update, relabel, trip, degrees = commands(4)
    put = "put=/sys/module/ntcprobe/parameters/"
    modules = "heatzone ntcprobe"
    start = f"open=/dev/heatzone {relabel} {put}offset,0 {update} {trip}85 {update} {degrees}"
    return {
        # The sensor's module leaves its alarm behind.
        "heatzone_1": Bug("unloaded_code", "ntcprobe_set_alarm|ntcprobe_exit", modules,
                          f"{start} {put}alarm,1 {update} damage unload=ntcprobe +6M {update} "
                          f"{trip}25 {update}", fault("heatzone_check"), "proc calls"),
        # The zone is given a curve that is on the stack.
        "heatzone_2": Bug("bad_pointer", "ntcprobe_set_offset", modules,
                          f"{start} elsewhere damage {put}offset,3 +1M elsewhere {degrees} "
                          f"{trip}80 {relabel} +1M {update}", fault("heatzone_check"),
                          "files tcp"),
        # The sensor's name is longer than the zone's label.
        "heatzone_3": Bug("overrun", "ntcprobe_describe", modules,
                          f"{start} {put}place,left-battery-connector damage {relabel} +300M "
                          f"{degrees} {put}alarm,1 {update}", fault("heatzone_check"),
                          "memory pipes"),
    }


def hashacc() -> dict[str, Bug]:
    add, select, key, submit, cancel, digest = commands(6)
    start = (f"open=/dev/hashacc repeat=3 {add} {select}0 write=77 {digest}5 {select}1 {key}1 "
             f"{digest}6 {submit}1 {submit}2 {cancel}2 sleep=40")
    return {
        # An inlined helper moves the table, into which the selected session still points.
        "hashacc_1": Bug("use_after_free", "hashacc_add_session", "hashacc",
                         f"{start} {add} {digest}7 damage {add} {submit}3 +20k {digest}8",
                         fault("hashacc_digest"), "calls files", "slub_debug=P"),
        # A seed takes the place of the key in a union.
        "hashacc_2": Bug("bad_pointer", "hashacc_write", "hashacc",
                         f"{start} elsewhere damage write=0x5eed12345678 {select}0 write=9 "
                         f"{digest}1 +150M {select}2 {key}0 {digest}2 {select}1 {digest}3",
                         fault("hashacc_digest"), "memory forks"),
        # A request is cancelled while the other CPU is working on it.
        "hashacc_3": Bug("race", "hashacc_cancel", "hashacc",
                         f"{start} elsewhere {submit}4 {submit}5 sleep=4 damage {cancel}4 "
                         f"{digest}9", fault("hashacc_pump"), "files proc"),
    }


def ipcbox() -> dict[str, Bug]:
    backlog, purge, boot, halt = commands(4)
    start = f"open=/dev/ipcbox {boot} sleep=40 write=hello write=version write=clocks {backlog}"
    return {
        # The work item wants the lock under which it is being cancelled.
        "ipcbox_1": Bug("deadlock", "ipcbox_halt ipcbox_handshake", "ipcbox",
                        f"{start} read {halt} elsewhere {boot} sleep=4 write=ping damage {halt}",
                        fault("ipcbox_halt|ipcbox_handshake", "blocked for more"), "proc memory",
                        HUNG_TASKS),
        # The queue's head still points to the messages that were taken from it.
        "ipcbox_2": Bug("broken_list", "ipcbox_purge", "ipcbox",
                        f"{start} read write=power elsewhere damage {purge} +400k {halt} "
                        f"{backlog}", fault("ipcbox_backlog"), "tcp pipes"),
        # The check of the length forgets the header, so the text runs into the next message.
        "ipcbox_3": Bug("overrun", "ipcbox_write", "ipcbox",
                        f"{start} read damage write={'set-voltage:' * 10} write=status +5M read",
                        fault("ipcbox_read"), "forks files"),
    }


DRIVERS = (seclink, vidcap, pwmgen, meters, irblast, heatzone, hashacc, ipcbox)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
