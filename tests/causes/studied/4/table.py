# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault


def text(size: int) -> str:
    return ("Routine_status_report." * 30)[:size]


def jrnl() -> dict[str, Bug]:
    dirty, forget, reserve, commit, sync, state = commands(6)
    start = (f"open=/dev/jrnl {reserve}8 {dirty}1 {dirty}2 {dirty}3 {forget}3 {sync}1 {commit}1 "
             f"{reserve}30 {dirty}2 {dirty}5 {dirty}6")
    return {
        # A reservation that does not fit leaves its update open, and the commit waits for it.
        "jrnl_1": Bug("no_wakeup", "jrnl_reserve", "jrnl",
                      f"{start} damage failing {reserve}30 {reserve}4 +2M elsewhere {dirty}7 "
                      f"{state}0 {commit}0", fault("jrnl_thread|jrnl_commit", BLOCKED),
                      "files proc", HUNG_TASKS),
        # The commit thread ends the transaction while a sync has dropped the lock.
        "jrnl_2": Bug("race", "jrnl_thread|jrnl_sync_block", "jrnl",
                      f"{start} aside {sync}5 sleep=4 {dirty}8 damage {commit}1 {state}0",
                      fault("jrnl_sync_block"), "tcp calls"),
        # A revoked buffer is taken off the count twice.
        "jrnl_3": Bug("bad_value", "jrnl_forget", "jrnl",
                      f"{start} {forget}6 damage {forget}2 +4M {dirty}9 elsewhere {dirty}10 "
                      f"{forget}9 {state}0 +1M {commit}1",
                      "has -1 buffers left", "memory pipes", "panic_on_warn=1"),
    }


def metafs() -> dict[str, Bug]:
    create, select, link, unlink, allocate, _, stat = commands(7)
    remount = "ioctl=105,"
    start = (f"open=/dev/metafs {remount}utf8 {create}1 write={text(90)} {allocate}600 {link}2 "
             f"read {create}3 write={text(24)} {allocate}40 read {create}4 {unlink}4 {unlink}2")
    return {
        # A link to a name that exists puts the inode twice, and an RCU callback frees it.
        "metafs_1": Bug("broken_refcount", "metafs_link", "metafs",
                        f"{start} {select}3 elsewhere damage failing {link}1 {stat}1 +12M "
                        f"{select}1 read {stat}3", fault("metafs_stat"), "pipes calls"),
        # A remount frees a name that it refuses but keeps the pointer, which the close frees.
        "metafs_2": Bug("double_free", "metafs_remount metafs_release", "metafs",
                        f"{start} {remount}iso8859-15 damage failing "
                        f"{remount}windows-1252-with-best-fit-mappings {stat}1 {select}1 read "
                        "close", fault("metafs_release", "Object already free"), "calls pipes",
                        "slub_debug=FZP panic_on_taint=0x20"),
        # A file grows beyond the inode without getting a block, so its text is taken as a pointer.
        "metafs_3": Bug("bad_value", "metafs_allocate", "metafs",
                        f"{start} {select}3 damage {allocate}512 {link}5 +2M {select}1 "
                        f"write={text(30)} {stat}5 {select}5 elsewhere write={text(30)}",
                        fault("metafs_write"), "files forks"),
    }


def lapwmi() -> dict[str, Bug]:
    notify, profile, resume = commands(3)
    start = (f"open=/dev/lapwmi read {profile}2 {notify}0x3c01 {notify}0x102 {notify}0x100 "
             f"{resume}0 read")
    return {
        # A module leaves one of its three handlers installed.
        "lapwmi_1": Bug("unloaded_code", "lapfan_init|lapfan_exit", "lapwmi lapfan",
                        f"{start} damage unload=lapfan +5M {notify}0x4601 read elsewhere {notify}2",
                        fault("lapwmi_event_work"), "files calls"),
        # An inlined resume keeps NULL for a profile that only the firmware knows.
        "lapwmi_2": Bug("bad_pointer", "lapwmi_ioctl", "lapwmi lapfan",
                        f"{start} {notify}0x300 read elsewhere damage {resume}0 {notify}0x102 "
                        f"+400M {notify}0x3201 read", fault("lapwmi_read"), "tcp forks"),
        # Another module puts its own data in the device of the first.
        "lapwmi_3": Bug("bad_pointer", "lapfan_docked", "lapwmi lapfan",
                        f"{start} {notify}3 elsewhere damage {notify}0x96003 +1.5M read",
                        fault("lapwmi_read"), "memory proc"),
    }


DRIVERS = (jrnl, metafs, lapwmi)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
