# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from harness.bugs import SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"


def text(size: int) -> str:
    return ("still-waters-run-deep." * 80)[:size]


def with_text(count: int) -> list[str]:
    """As commands(), for ioctls that take a string."""
    return [command.replace("control", "ioctl") for command in commands(count)]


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


DRIVERS = (irproto, pcmloop, pinbuf)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
