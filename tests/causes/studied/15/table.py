# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
TIMERS = r"(__run_timers|__run_timer_base|run_timer_base|run_timer_softirq|call_timer_fn)"


def text(size: int) -> str:
    return ("still-waters-run-deep." * 80)[:size]


def with_text(count: int) -> list[str]:
    """As commands(), for ioctls that take a string."""
    return [command.replace("control", "ioctl") for command in commands(count)]


def imufifo() -> dict[str, Bug]:
    sample, watermark, scaled, offer, drop, use, fire = commands(7)
    start = (f"open=/dev/imufifo {watermark}12 write=0:96:3 write=3:64:5 {sample}24 read "
             f"{scaled}0 {scaled}3 {offer}30 {use}0 {fire}0 +1M read +500k")
    return {
        # The FIFO holds more than the array on the stack that it is drained into.
        "imufifo_1": Bug("overrun", "imu_read", "imufifo",
                         f"{start} {sample}18 read {sample}20 +200k {sample}20 damage read",
                         r"stack-protector: Kernel stack is corrupted in: imu_read", "proc pipes"),
        # The number of points is checked against the curve's size in bytes. The next axis is hit.
        "imufifo_2": Bug("overrun", "imu_write", "imufifo",
                         f"{start} elsewhere damage write=1:104:7 +3M write=4:96:2 {sample}12 read "
                         f"{scaled}1 {scaled}4 +6M {scaled}0 {scaled}2",
                         fault_in("imu_ioctl"), "files memory"),
        # The work puts its trigger twice when the FIFO overflows.
        "imufifo_3": Bug("broken_refcount", "imu_trigger_work", "imufifo",
                         f"{start} {sample}240 damage {fire}0 sleep=2 damaged +2M {fire}0 +1M read "
                         f"{drop}0 +400k {scaled}5 {fire}0",
                         fault_in("imu_ioctl"), "calls tcp"),
    }


def irproto() -> dict[str, Bug]:
    key, idle, last = commands(3)
    modules = "irproto irpnec irpsharp irpaircon"
    start = (f"open=/dev/irproto {key}0x040873 {key}0x86051072 {key}0x011674 write=N04fb08f7 "
             f"write=X860510ef write=S0116 write=S01e9 write=A11da0601f2 {last}0 +1M")
    return {
        # The module registers two decoders, and takes one back.
        "irproto_1": Bug("unloaded_code", "irnec_init|irnec_exit", modules,
                         f"{start} damage unload=irpnec +70M write=S0116 write=S01e9 {last}0 "
                         "failing write=N04fb08f7 +300k elsewhere write=X860510ef",
                         fault("irp_write"), "files calls"),
        # The module goes while the receiver has its function to call when the line is quiet.
        "irproto_2": Bug("unloaded_code", "irsharp_decode|irsharp_exit", modules,
                         f"{start} write=S0116 +4M {idle}100 write=S0220 damage unload=irpsharp "
                         f"{last}0 {key}0x040971",
                         fault("irp_idle"), "pipes proc"),
        # A long frame runs over the receiver's bytes into the pointer to its keymap.
        "irproto_3": Bug("overrun", "irac_decode", modules,
                         f"{start} elsewhere failing damage write=A{'11da27f0' * 6}5c3e9147 +2M "
                         f"write=A11da0601f2 {last}0 +700k write=N04fb08f7",
                         fault_in("irp_keydown"), "tcp files"),
    }


def jbodenc() -> dict[str, Bug]:
    attach, detach, locate, monitor = commands(4)
    disk = "0x5000c50012ab340"
    start = (f"open=/dev/jbodenc {attach}{disk}0 {attach}{disk}1 {attach}{disk}4 "
             f"write=left:middle:right {monitor}1 {locate}1 read +4M")
    return {
        # A long descriptor is printed over the start of the next slot.
        "jbodenc_1": Bug("overrun", "jbod_write", "jbodenc",
                         f"{start} {monitor}0 damage write=top::::{text(34)} +1M {locate}4 "
                         f"write=front:rear {detach}1 {monitor}1",
                         fault_in("jbod_poll"), "memory pipes"),
        # A disk that is not identified leaves an error pointer in its slot.
        "jbodenc_2": Bug("bad_pointer", "jbod_attach", "jbodenc",
                         f"{start} {monitor}0 elsewhere failing damage {attach}0x1236 +200M "
                         f"{attach}{disk}2 {detach}0 {locate}2 {monitor}1",
                         fault_in("jbod_bay_status"), "files forks"),
        # Locating an empty slot returns with the mutex held.
        "jbodenc_3": Bug("lock_held", "jbod_locate", "jbodenc",
                         f"{start} {detach}4 read failing damage {locate}4 +1M meanwhile read",
                         fault("jbod_poll|jbod_read", BLOCKED), "calls files", HUNG_TASKS),
    }


def kvpool() -> dict[str, Bug]:
    string, number, watch, size, stage, commit, roll_back = with_text(7)
    start = (f"open=/dev/kvpool {string}host:larch {string}os:linux {number}cpus:2 "
             f"{stage}KVP1/zone:north/rack:b7 {commit} {watch}os {size} repeat=5 read +1M")
    return {
        # The records move when they grow, and the pointer to the watched one stays.
        "kvpool_1": Bug("use_after_free", "kvp_find_or_add", "kvpool",
                        f"{start} {number}a:1 {number}b:2 {string}c:three {size} "
                        f"damage {number}d:4 "
                        + "".join(f"{string}note{n}:{text(230)} " for n in range(7))
                        + f"+1500k repeat=4 read elsewhere {size}",
                        fault("kvp_watched_size"), "calls pipes"),
        # A number replaces a string, and the record's type still says string.
        "kvpool_2": Bug("bad_pointer", "kvp_set_number", "kvpool",
                        f"{start} {string}booted:unknown {number}cpus:4 "
                        f"elsewhere damage {number}booted:1767225600 +11M {string}host:rowan "
                        f"{number}cpus:8 {size} repeat=7 read",
                        fault("kvp_read"), "proc tcp"),
        # A refused batch is freed, and again by the rollback, when its memory is a session.
        "kvpool_3": Bug("double_free", "kvp_commit kvp_roll_back", "kvpool",
                        f"{start} {stage}KVP0/motd:{text(150)} failing {commit} open=/dev/kvpool "
                        f"read +600k use=1 damage {roll_back} "
                        + "".join(f"{string}note{n}:{text(170)} " for n in range(3))
                        + "+2M read use=2 read",
                        fault_in("kvp_read"), "calls files"),
    }


def linsched() -> dict[str, Bug]:
    define, add, remove, switch, node, select, request = commands(7)
    start = (f"open=/dev/linsched {define}1 {define}2 {define}3 {define}9 {add}0x001 {add}0x002 "
             f"{add}0x103 {add}0x109 {node}10 {node}11 {select}10 {request}0xb2 write=F! "
             "repeat=5 write=Cabcdefg read +2M")
    return {
        # A frame is added to a second table without leaving the first.
        "linsched_1": Bug("broken_list", "lins_add_slot", "linsched",
                          f"{start} {remove}2 {add}0x202 damage {add}0x203 +5M {define}4 "
                          f"{add}0x004 {request}0xb2 {switch}1",
                          fault("lins_master"), "files pipes"),
        # The search for an unknown node ends at the list's head, which is kept as the target.
        "linsched_2": Bug("bad_pointer", "lins_select_node", "linsched",
                          f"{start} {select}11 {request}0xb2 damage {select}12 +40k {node}13 "
                          f"{switch}1 {request}0xb6",
                          fault("lins_request"), "tcp memory"),
        # An abort frees the answer, and more of it is still expected.
        "linsched_3": Bug("bad_pointer", "lins_write", "linsched",
                          f"{start} write=F0 repeat=2 write=Cabcdefg damage write=A read "
                          f"{request}0xb2 +8k write=Chijklmn",
                          fault("lins_write"), "calls proc"),
    }


def mboxipi() -> dict[str, Bug]:
    open_, close, suspend, post, transact = commands(5)
    start = (f"open=/dev/mboxipi {open_}1 {open_}2 {open_}3 {post}0x71 {transact}0x42 "
             f"write={text(40)} {close}3 +1M")
    return {
        # A call that times out stays on the list, though it was on the stack.
        "mboxipi_1": Bug("use_after_free", "mbi_transact", "mboxipi",
                         f"{start} {transact}0x41 failing damage {transact}0x3c1 {post}0x52 "
                         f"write={text(60)} sleep=100",
                         fault("mbi_reply"), "files tcp"),
        # A suspended channel is freed while its last keepalive is pending.
        "mboxipi_2": Bug("broken_timer", "mbi_chan_close", "mboxipi",
                         f"{start} {suspend}0x12 {suspend}0x02 {post}0x52 {suspend}0x12 "
                         f"damage {close}2 repeat=120 write={text(120)} {post}0x61",
                         fault_in(TIMERS), "pipes calls"),
        # A channel can be found before it has a ring, and another CPU posts to it.
        "mboxipi_3": Bug("race", "mbi_chan_open", "mboxipi",
                         f"{start} meanwhile damage {open_}5 sleep=8 {post}0x91 {post}0x95",
                         fault("mbi_post"), "memory files"),
    }


def nfcllc() -> dict[str, Bug]:
    up, down, _, connect, field, acknowledge, _ = commands(7)
    advertise, receive = with_text(7)[2], with_text(7)[6]
    start = (f"open=/dev/nfcllc {up}0 {up}1 {advertise}urn:nfc:sn:snep {connect}0x010 "
             f"{receive}011102f00304 +500k repeat=3 write={text(90)} {acknowledge}2 +1M")
    return {
        # A refused connection puts its link and keeps the pointer, so the close puts it again.
        "nfcllc_1": Bug("broken_refcount", "nfcl_release|nfcl_connect", "nfcllc",
                        f"{start} open=/dev/nfcllc {connect}0x110 write=hello close "
                        f"open=/dev/nfcllc failing {connect}0x033 damage close use=1 +3M "
                        f"write=hello {acknowledge}4 {down}0 repeat=120 {advertise}{text(120)} "
                        "+1M write=goodbye",
                        fault_in("nfcl_write"), "files pipes"),
        # With the field off, a packet is freed by the layer below and by its sender.
        "nfcllc_2": Bug("double_free", "nfcl_dep_xmit nfcl_write", "nfcllc",
                        f"{start} {field}0 failing damage write={text(60)} +300k {field}1 "
                        f"repeat=8 write={text(100)}",
                        fault_in(ALLOCATOR), "calls memory"),
        # The peer's MIU is smaller than the header, so a length is no longer limited.
        "nfcllc_3": Bug("bad_value", "nfcl_rx_work", "nfcllc",
                        f"{start} damage {receive}011202020302 sleep=2 damaged +4M write=ping "
                        f"{acknowledge}3 {receive}0305 +2M write={text(900)}",
                        fault("nfcl_write", "skb_over_panic"), "proc tcp"),
    }


def offlow() -> dict[str, Bug]:
    add, delete, reprioritize, rate, bind, unbind, query = commands(7)
    start = (f"open=/dev/offlow {add}6 {add}17 {add}1 {bind}6 {bind}17 send=first {rate}0x6411 "
             f"{query}17 {delete}1 +2M")
    return {
        # A flow's replacement shares its action, which an RCU callback frees with the old flow.
        "offlow_1": Bug("use_after_free", "ofl_flow_free_rcu|ofl_reprioritize", "offlow",
                        f"{start} damage {reprioritize}0x311 send=second sleep=50 damaged +1M "
                        f"{rate}0x3206 send=third",
                        fault("ofl_receive"), "calls tcp"),
        # Aging leaves a flow's links poisoned, and deletion takes it for listed.
        "offlow_2": Bug("broken_list", "ofl_age", "offlow",
                        f"{start} {add}0xffff32 {add}0xffff33 damage {add}0x0a2f sleep=25 damaged "
                        f"+5M {rate}0x102f {delete}0x33 send=second elsewhere {delete}0x2f",
                        fault_in("ofl_delete"), "tcp files"),
        # A counter is unbound without the firmware's mutex, while a query of it sleeps.
        "offlow_3": Bug("race", "ofl_unbind_counter", "offlow",
                        f"{start} {unbind}17 {bind}17 meanwhile {query}6 sleep=10 "
                        f"damage {unbind}6 {rate}0x2006 send=second",
                        fault_in("ofl_query"), "pipes tcp"),
    }


def pcmloop() -> dict[str, Bug]:
    channels, period, prepare, trigger, capture, route, delay = commands(7)
    start = (f"open=/dev/pcmloop {capture}0 open=/dev/pcmloop {channels}2 {period}2048 "
             f"{prepare}0 {route}0 {trigger}1 +3M use=1 {delay}0 use=2")
    return {
        # The frames of a prepared stream get wider, and its buffer does not.
        "pcmloop_1": Bug("bad_value", "pcl_set_channels", "pcmloop",
                         f"{start} {trigger}0 {channels}1 {prepare}0 elsewhere damage {channels}2 "
                         f"+1M {period}4096 {trigger}1",
                         fault("pcl_tick"), "files calls"),
        # A period shorter than a frame becomes 0, and the work never gets through the frames.
        "pcmloop_2": Bug("endless_loop", "pcl_set_period", "pcmloop",
                         f"{start} {period}1024 +1M damage {period}3",
                         fault("pcl_elapsed", "soft lockup"), "calls pipes", SOFT_LOCKUPS),
        # A closed capture stream is still a sink, and the timer writes over its free pointer.
        "pcmloop_3": Bug("use_after_free", "pcl_release|pcl_tick", "pcmloop",
                         f"{start} use=1 damage close +2M use=2 {trigger}0 +500k "
                         "repeat=60 open=/dev/pcmloop",
                         fault_in(ALLOCATOR), "calls pipes"),
    }


def pinbuf() -> dict[str, Bug]:
    create, view, destroy, resize, submit, sync, select, _ = commands(8)
    name = with_text(8)[7]
    start = (f"open=/dev/pinbuf {create}4 {create}2 {create}1 {select}1 {name}weights "
             f"write={text(200)} {submit}1 {sync}1 {resize}0x302 {destroy}3 +1M")
    return {
        # Resizing frees the page of a directory that a view still has.
        "pinbuf_1": Bug("use_after_free", "pnb_resize", "pinbuf",
                        f"{start} {view}1 {select}4 write=input {sync}4 damage {resize}0x801 "
                        f"{destroy}2 {create}16 +90M {select}5 write={text(300)} {sync}1 {sync}5 "
                        f"{sync}4",
                        fault_in("pnb_sync"), "files memory"),
        # A buffer is destroyed while another CPU waits for it with the mutex dropped.
        "pinbuf_2": Bug("race", "pnb_destroy|pnb_sync", "pinbuf",
                        f"{start} {submit}2 meanwhile {sync}2 sleep=12 damage {destroy}2 "
                        f"write=more {submit}1",
                        fault_in("pnb_sync"), "calls proc"),
        # A view's fence is not initialized, and holds a piece of an old name.
        "pinbuf_3": Bug("bad_pointer", "pnb_create_view", "pinbuf",
                        f"{start} {name}{text(90)} {name}biases damage {view}1 +900k {select}4 "
                        f"write=input {submit}2 {submit}4",
                        fault_in("pnb_submit"), "pipes files"),
    }


def ptpaux() -> dict[str, Bug]:
    run, stop, subscribe, mask, step, source = commands(6)
    start = (f"open=/dev/ptpaux {source}1 {subscribe}0 {run}0 open=/dev/ptpaux {subscribe}0 "
             f"{mask}5 +4M read close open=/dev/ptpaux {subscribe}0 {step}500 +2M read")
    return {
        # A reader that has masked every channel is freed while it is on the list.
        "ptpaux_1": Bug("use_after_free", "ptpx_release", "ptpaux",
                        f"{start} {stop}0 {mask}0 damage close use=1 read +6M {mask}3 {run}0",
                        fault_in("ptpx_pulse"), "memory pipes"),
        # The work is cancelled under the mutex that it is waiting for.
        "ptpaux_2": Bug("deadlock", "ptpx_select_source ptpx_refresh", "ptpaux",
                        f"{start} meanwhile damage {source}2 +5M read",
                        fault("ptpx_select_source|ptpx_refresh", BLOCKED), "files tcp",
                        HUNG_TASKS),
    }


BUGS = {**imufifo(), **irproto(), **jbodenc(), **kvpool(), **linsched(), **mboxipi(), **nfcllc(),
        **offlow(), **pcmloop(), **pinbuf(), **ptpaux()}
