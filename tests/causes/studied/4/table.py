# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault


def text(size: int) -> str:
    return ("Routine_status_report." * 30)[:size]


def hbaq() -> dict[str, Bug]:
    queue, doorbell, abort, depth, errors = commands(5)
    start = (f"open=/dev/hbaq {depth}0x1001 {queue}0 {queue}1 {queue}0x120202 {queue}0x2801 "
             f"{queue}1 {queue}1 {queue}3 {abort}6 {doorbell}1 sleep=12 {errors}0")
    return {
        # A timer lowers the queue depth to 0 when the only command is refused.
        "hbaq_1": Bug("bad_value", "hbaq_task_set_full", "hbaq",
                      f"{start} {queue}0x2802 elsewhere damage {doorbell}1 sleep=10 damaged "
                      f"{queue}0 {depth}0x403 {doorbell}1 +5M {errors}0 {queue}1 {queue}2",
                      fault("hbaq_queue", "divide error"), "files tcp"),
        # An abort frees a command that the firmware still has. Its answer comes later.
        "hbaq_2": Bug("use_after_free", "hbaq_abort|hbaq_done", "hbaq",
                      f"{start} {queue}0 {queue}1 {queue}2 {doorbell}40 damage {abort}1 "
                      f"repeat=40 write={text(400)} {queue}3 {errors}0",
                      fault("hbaq_poll"), "calls pipes"),
        # Sense data is copied at the length that the target gives, over the pointer behind it.
        "hbaq_3": Bug("overrun", "hbaq_check_condition", "hbaq",
                      f"{start} {queue}0 {queue}0x2c0203 damage {doorbell}1 sleep=10 damaged "
                      f"{queue}0x120201 {queue}2 {doorbell}1 +3M elsewhere {errors}0",
                      fault("hbaq_errors"), "proc memory"),
    }


def mapftl() -> dict[str, Bug]:
    resize, trim, mark_bad, collect, lookup = commands(5)
    start = (f"open=/dev/mapftl {resize}8192 repeat=70 write=sector {lookup}3 {trim}0x100000 "
             f"{collect}1 {mark_bad}20")
    return {
        # A resize frees the map before it checks the new size.
        "mapftl_1": Bug("use_after_free", "mapftl_resize", "mapftl",
                        f"{start} damage failing {resize}0x200000 +120M {mark_bad}21 {collect}1 "
                        "write=sector", fault("mapftl_write"), "pipes files"),
        # A bad block's links are left poisoned, and the collector unlinks it again.
        "mapftl_2": Bug("broken_list", "mapftl_mark_bad", "mapftl",
                        f"{start} elsewhere damage {mark_bad}2 repeat=20 write=sector {collect}1 "
                        f"+6M {lookup}50 {trim}0x200010 {collect}0",
                        fault("mapftl_collect"), "memory tcp"),
        # The lookup of a sector in a bad block returns with the semaphore held for reading.
        "mapftl_3": Bug("lock_held", "mapftl_lookup", "mapftl",
                        f"{start} {mark_bad}1 {lookup}40 elsewhere damage failing {lookup}20 "
                        f"{lookup}41 +1M {lookup}60 {collect}0",
                        fault("mapftl_collect", BLOCKED), "calls files", HUNG_TASKS),
    }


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


def gembo() -> dict[str, Bug]:
    create, close, bind, submit, evict, pin, _, usage = commands(8)
    label = "ioctl=106,"
    start = (f"open=/dev/gembo {create}64 {create}100 {create}120 {create}8 {bind}1 {bind}2 "
             f"{submit}1 {pin}0x10004 {usage}0 {pin}4 {close}4 {evict}0 sleep=2 {bind}1 {bind}2")
    labels = " ".join(f"{label}{handle}:{text(300)}" for handle in range(4, 16))
    return {
        # A pinned buffer is freed while it is on the list of pinned buffers.
        "gembo_1": Bug("use_after_free", "gembo_close", "gembo",
                       f"{start} repeat=13 {create}1 {pin}0x10001 {pin}0x10010 {usage}0 "
                       f"damage {close}16 {labels} +800k {submit}1 {usage}0",
                       fault("gembo_ioctl"), "calls tcp"),
        # A submission and the eviction take a buffer's lock and the list's in opposite orders.
        "gembo_2": Bug("deadlock", "gembo_submit gembo_evict", "gembo",
                       f"{start} meanwhile {submit}2 sleep=3 damage {evict}0",
                       fault("gembo_submit|gembo_evict", BLOCKED), "proc pipes", HUNG_TASKS),
        # An error is kept as the binding of a buffer that does not fit.
        "gembo_3": Bug("bad_pointer", "gembo_bind", "gembo",
                       f"{start} damage failing {bind}3 {submit}2 {create}4 {bind}4 +9M "
                       f"{submit}4 elsewhere {evict}0", fault("gembo_evict"), "memory files"),
    }


def kmsout() -> dict[str, Bug]:
    enable, disable, capture, plug, unplug, flush = commands(6)
    blob = f"ioctl=106,{text(320)}"
    start = (f"open=/dev/kmsout {plug}0 write={text(12)} {enable}0 {flush}4 {capture}0 sleep=30 "
             f"read {disable}0 {unplug}0 {plug}0 {enable}0")
    return {
        # The plane is taken away before the work that reads it on the other CPU is cancelled.
        "kmsout_1": Bug("race", "kmsout_disable", "kmsout",
                        f"{start} {flush}100 meanwhile {capture}0 sleep=5 damage {disable}0",
                        fault("kmsout_capture"), "files calls"),
        # The size is checked in bytes of the result, so too many modes are put on the stack.
        "kmsout_2": Bug("overrun", "kmsout_write", "kmsout",
                        f"{start} write={text(16)} read +1M damage write={text(26)}",
                        fault("kmsout_write", "stack-protector"), "tcp memory"),
        # A panel is freed with its timer pending.
        "kmsout_3": Bug("broken_timer", "kmsout_unplug", "kmsout",
                        f"{start} {flush}60 damage {unplug}0 repeat=24 {blob} {plug}0 read",
                        fault("__run_timers|__run_timer_base|run_timer_softirq"), "calls proc"),
    }


def i2spcm() -> dict[str, Bug]:
    attach, params, free, start, stop, drain = commands(6)
    play = f"write={text(256)}"
    used = (f"open=/dev/i2spcm {attach}0 {params}1024 {play} {play} {start}0 {drain}100 {stop}0 "
            f"{free}0 {params}1024")
    return {
        # The buffer is freed and replaced while a writer on the other CPU waits for room in it.
        "i2spcm_1": Bug("race", "i2spcm_hw_free", "i2spcm",
                        f"{used} repeat=4 {play} meanwhile {play} sleep=6 damage {free}0 "
                        f"{params}16384 {play} +1M {start}0", fault("i2spcm_write"),
                        "pipes files"),
        # A drain that times out leaves the entry on its stack in the wait queue.
        "i2spcm_2": Bug("broken_list", "i2spcm_drain", "i2spcm",
                        f"{used} {play} damage failing {drain}4 {play} {play} {start}0 sleep=20",
                        fault("i2spcm_period"), "calls memory"),
        # Closing a file that was never attached clears the playback stream of another.
        "i2spcm_3": Bug("bad_pointer", "i2spcm_release", "i2spcm",
                        f"{used} open=/dev/i2spcm {attach}1 {params}512 close use=1 repeat=3 "
                        f"{play} elsewhere {start}0 sleep=12 open=/dev/i2spcm failing {attach}0 "
                        f"damage close use=1 {play}", fault("i2spcm_period"), "proc tcp"),
    }


def mdma() -> dict[str, Bug]:
    select, prepare, issue, terminate, residue, chain = commands(6)
    start = (f"open=/dev/mdma {prepare}5000 {prepare}100 {chain}0 {prepare}24576 {residue}0 "
             f"{issue}0 sleep=2 {terminate}0")
    return {
        # The number of segments is rounded down, and the last one lands in the next descriptor.
        "mdma_1": Bug("overrun", "mdma_prepare", "mdma",
                      f"{start} repeat=40 {prepare}512 {select}1 {prepare}64 {select}0 "
                      f"{prepare}8192 {select}1 {issue}0 sleep=2 damage {prepare}25000 +3M "
                      f"{residue}0 {select}0 {prepare}300 {issue}0",
                      fault("mdma_complete"), "calls pipes"),
        # The list of submitted descriptors is spliced away, and its head is left as it was.
        "mdma_2": Bug("broken_list", "mdma_terminate", "mdma",
                      f"{start} repeat=3 {prepare}9000 elsewhere damage {terminate}0 +70M "
                      f"{select}1 {residue}0 {select}0 {residue}0",
                      fault("mdma_residue"), "files memory"),
        # Flags are set in a descriptor just freed, where the allocator keeps its link.
        "mdma_3": Bug("use_after_free", "mdma_chain", "mdma",
                      f"{start} {prepare}4096 {prepare}8000 damage {chain}0x7000 {residue}0 "
                      f"+500k repeat=60 {prepare}700", fault("kmem_cache_alloc_noprof"),
                      "calls tcp"),
    }


def ibsoft() -> dict[str, Bug]:
    (create_cq, destroy_cq, create_qp, destroy_qp, set_cq, post, connect, reg_mr, dma_mr,
     dereg_mr) = commands(10)
    start = (f"open=/dev/ibsoft {create_cq}0 {create_cq}1 {create_qp}0 {create_qp}1 "
             f"{set_cq}0x101 {connect}0 sleep=36 {post}0 {post}1 {reg_mr}0x400 {dereg_mr}0")
    return {
        # Setting the queue that a pair already has drops a reference, and takes none.
        "ibsoft_1": Bug("broken_refcount", "ibsoft_set_recv_cq", "ibsoft",
                        f"{start} {create_qp}0x102 elsewhere damage {set_cq}0x102 {post}2 +2M "
                        f"{destroy_qp}2 {post}1 failing {destroy_cq}0 {post}0 {destroy_qp}1 "
                        f"{create_qp}0x103",
                        fault("ibsoft_create_qp", "refcount_t"), "calls files", "panic_on_warn=1"),
        # A queue pair is freed while its work sleeps on the other CPU.
        "ibsoft_2": Bug("use_after_free", "ibsoft_destroy_qp", "ibsoft",
                        f"{start} {create_qp}2 elsewhere {connect}2 sleep=4 damage {destroy_qp}2 "
                        f"repeat=32 write={text(380)} {post}0",
                        fault("ibsoft_connect_work"), "memory pipes"),
        # One kind of region leaves a pointer as it came from the allocator.
        "ibsoft_3": Bug("bad_pointer", "ibsoft_get_dma_mr", "ibsoft",
                        f"{start} repeat=32 write={text(88)} repeat=32 write={text(200)} "
                        f"{reg_mr}0x801 damage {dma_mr}0x702 {post}0 +7M {dereg_mr}1 {dereg_mr}2",
                        fault("ibsoft_dereg_mr"), "pipes proc"),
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


BUGS = {**hbaq(), **mapftl(), **jrnl(), **metafs(), **gembo(), **kmsout(), **i2spcm(), **mdma(),
        **ibsoft(), **lapwmi()}
