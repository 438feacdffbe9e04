# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import Bug, commands, fault


def notes(size: int) -> str:
    """Another driver keeps texts of this size. Then the first file is used again."""
    return f"open=/dev/dxnote repeat=64 write={('Battery_is_charging.' * 26)[:size]} use=1"


def cxblk() -> dict[str, Bug]:
    select, read, write, discard, flush, verify, protect, resize, reap = commands(9)
    busy = f"repeat=100 failing {write}7 sleep=12 repeat=100 failing {read}7 sleep=12"
    start = (f"open=/dev/cxblk {select}1 {busy} sleep=40 {discard}9 {verify}7 {flush}0 "
             f"{read}5000 sleep=20 {reap}0 repeat=3 failing {reap}0 {busy}")
    return {
        # An error path puts the volume, and then frees the request, which puts it again.
        "cxblk_1": Bug("broken_refcount", "cxblk_ioctl", "cxblk",
                       f"{start} sleep=40 {protect}1 failing {write}3 damage failing {discard}3 "
                       f"failing {write}4 {protect}0 {busy} sleep=40 {select}0 {select}1",
                       fault("cxblk_ioctl", "refcount_t: addition on 0"),
                       "calls pipes", "panic_on_warn=1"),
        # A resize frees the table that the volume still points into. The thread flushes it later.
        "cxblk_2": Bug("use_after_free", "cxblk_ioctl", "cxblk",
                       f"{start} failing {resize}100 damage {resize}8192 {busy} sleep=10 "
                       f"{write}5000 failing {reap}0 {busy} sleep=10 {flush}0",
                       fault("cxblk_thread"), "tcp files"),
        # The thread frees the sense data of a failed request, which is freed again when reaped.
        "cxblk_3": Bug("double_free", "cxblk_thread cxblk_free_request", "cxblk",
                       f"{start} sleep=40 damage {verify}11 sleep=2 damaged {busy} sleep=40 "
                       f"{reap}0",
                       fault("cxblk_free_request", "BUG cxblk_sense"), "memory calls",
                       "slub_debug=FZ,cxblk_sense panic_on_taint=0x20"),
    }


def cxadc() -> dict[str, Bug]:
    scan, gain, calibrate, arm, disarm, reset, choose_range, scale = commands(8)
    reads = "repeat=120 failing read +500k elsewhere repeat=120 failing read"
    start = (f"open=/dev/cxadc {scan}0x2f {gain}0x401 {calibrate}0x2f sleep=2 {arm}1 {arm}5 "
             f"failing {arm}5 {choose_range}1 {scale}0 {reads} {disarm}1 {reset}1 +2M")
    return {
        # At the highest gain both references saturate, and a work item keeps a span of 0.
        "cxadc_1": Bug("bad_value", "cxadc_calibrate_work", "cxadc",
                       f"{start} {gain}0x4006 elsewhere damage {calibrate}0x44 sleep=2 damaged "
                       f"{reads} +4M {calibrate}0x9 {gain}0x206 {reads} {scan}0x47 +200k {reads}",
                       fault("cxadc_read", "divide error"), "calls tcp"),
        # The temperature channel is not counted, and lands on the pointer after the scan list.
        "cxadc_2": Bug("overrun", "cxadc_set_scan", "cxadc",
                       f"{start} failing {scan}0x1ff {scan}0x80f {scale}0 damage {scan}0x8ff "
                       f"{reads} +3M {scan}0x33 {reads} +5M elsewhere {scale}0",
                       fault("cxadc_get_scale"), "files memory"),
        # A reset takes a channel's window away, and leaves the channel armed for the timer.
        "cxadc_3": Bug("bad_pointer", "cxadc_reset_channel", "cxadc",
                       f"{start} {scan}0x0f {arm}2 elsewhere damage {reset}5 {reads} +2M {arm}3 "
                       f"{disarm}2 failing {disarm}2 {reset}0 {reads} +2M {scan}0x3c",
                       fault("cxadc_tick"), "proc pipes"),
    }


def dxlink() -> dict[str, Bug]:
    connect, disconnect, sniff, hold, channel, close, send, hand_over = commands(8)
    start = (f"open=/dev/dxlink {connect}1 {connect}2 {connect}3 {channel}0x20001 {send}0 "
             f"{sniff}3 +1M {disconnect}3")
    return {
        # An error path puts the link twice, so that it is freed under an open channel.
        "dxlink_1": Bug("broken_refcount", "dxlink_open_channel", "dxlink dxnote",
                        f"{start} {channel}0x10002 elsewhere damage failing {channel}0x1002 +2M "
                        f"{send}1 {send}0 {disconnect}2 +1M {notes(400)} {send}0 {send}1",
                        fault("dxlink_send"), "calls pipes"),
        # A link on hold is freed with its timer pending, and text takes its memory.
        "dxlink_2": Bug("broken_timer", "dxlink_disconnect", "dxlink dxnote",
                        f"{start} {connect}4 {hold}4 +500k damage {disconnect}4 {send}0 "
                        f"{notes(380)} {connect}5 {connect}6 {channel}0x8005 {send}1",
                        fault("__run_timers"), "files proc"),
        # Two channels move to another link, which gains only one reference.
        "dxlink_3": Bug("broken_refcount", "dxlink_hand_over", "dxlink dxnote",
                        f"{start} {connect}4 {hand_over}0x201 {channel}0x10002 {send}1 "
                        f"damage {hand_over}0x402 +3M {send}0 {disconnect}2 elsewhere {close}0 "
                        f"{send}1 {disconnect}4 {notes(330)} +600k {send}1",
                        fault("dxlink_send"), "memory files"),
    }


def fxiio() -> dict[str, Bug]:
    modules = "fxiio fxadc"
    mask, enable, disable, trigger, gain, average = commands(6)
    scan = f"{trigger}200 sleep=1"
    start = f"open=/dev/fxadc {mask}3 {enable}0 {scan} {gain}1 read {mask}15 {scan} read +1M"
    return {
        # With five channels, the core puts the timestamp behind the client's scan, in a timer.
        "fxiio_1": Bug("overrun", "fxiio_push_with_timestamp", modules,
                       f"{start} {gain}2 {mask}31 elsewhere damage {trigger}500 sleep=2 damaged "
                       f"+2M {mask}7 {scan} {disable}0 read",
                       fault("fxadc_read"), "memory pipes"),
        # The core adds a buffer that is on the list already, so that its removal leaves it there.
        "fxiio_2": Bug("broken_list", "fxiio_enable_buffer", modules,
                       f"{start} {enable}2 {scan} {disable}2 {enable}1 {scan} damage {enable}1 "
                       f"+500k {enable}2 read elsewhere {disable}1 +1M {gain}0 {scan}",
                       fault("fxiio_push_with_timestamp"), "proc files"),
        # The client turns its filter off without the lock, while the other CPU is in a read.
        "fxiio_3": Bug("race", "fxadc_ioctl", modules,
                       f"{start} {average}4 read {average}0 read {average}16 elsewhere read "
                       f"meanwhile read sleep=3 damage {average}1 {scan}",
                       fault("fxadc_read"), "files tcp"),
    }


BUGS = {**cxblk(), **cxadc(), **dxlink(), **fxiio()}
