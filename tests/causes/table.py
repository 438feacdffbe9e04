# SPDX-License-Identifier: GPL-2.0
"""The bugs of the drivers in bugs/. They are model-labelled, from the source alone."""

from harness.bugs import Bug, commands, fault

GPF = "general protection fault"


def reuse(size: int) -> str:
    """Another driver fills objects of this size with text, and so takes one that is free."""
    return f"open=/dev/vlog repeat=100 write={'m' * (size - 8)} use=1"


def vsound() -> dict[str, Bug]:
    (bits, channels, clock, voice, next_voice, prepare, hw_free, suspend, resume, delay,
     mute) = commands(11)
    play = "write=0123456789abcdefghijklmnopqrstuv"
    # Two streams, of which the second is used properly throughout.
    start = (f"open=/dev/vsound {prepare}0 {channels}2 {clock}44100 {play} {hw_free}0 {prepare}0 "
             f"{play} open=/dev/vsound {prepare}0 {play} use=1")
    other = (f"use=2 {channels}1 {clock}96000 {next_voice}0 {hw_free}0 {prepare}0 {play} "
             f"{delay}0 use=1")
    return {
        # Suspend frees the buffer, but leaves the stream prepared.
        "suspend_null": Bug(
            "bad_pointer", "vsnd_suspend", "vsound",
            f"{start} elsewhere damage {suspend}0 +1M {resume}0 {other} +1M {play}",
            r"RIP: 0010:vsnd_mix", "files tcp"),
        # The error is stored before it is checked, and stays.
        "clock_error_pointer": Bug(
            "bad_pointer", "vsnd_select_clock", "vsound",
            f"{start} damage failing {clock}22050 {play} {other} +100k {delay}0",
            r"RIP: 0010:vsnd_delay", "calls memory"),
        # Four bits a sample round down to frames of no bytes.
        "frame_divide": Bug(
            "bad_value", "vsnd_set_bits", "vsound",
            f"{start} damage {bits}4 +4M {other} +4M {play}", r"divide error", "pipes proc"),
        # The index is signed, and only its upper bound is checked.
        "negative_index": Bug(
            "bad_value", "vsnd_route", "vsound",
            f"{start} {next_voice}0 {mute}0 damage {voice}-400000000 {other} {delay}0 {play}",
            r"RIP: 0010:vsnd_mix", "memory forks"),
    }


def vblock() -> dict[str, Bug]:
    (submit, dispatch, complete, timeout, abort, reset, requeue, drain, park,
     promote, count) = commands(11)
    # Tags 0 to 3 end up active, and 4 to 7 pending.
    start = (f"open=/dev/vblock repeat=3 {submit}8 {dispatch}0 {requeue}1 {complete}0 {drain}0 "
             f"{complete}2 repeat=4 {submit}64 {dispatch}0 repeat=4 {submit}128")
    return {
        # The timer frees a request, but leaves its tag. The object is still free at the crash.
        "timeout_frees": Bug(
            "use_after_free", "vblk_expire", "vblock",
            f"{start} elsewhere damage {timeout}1 +1.5M damaged {complete}2 +12M {promote}3 "
            f"{complete}1 {complete}0", r"vblk_complete\+", "proc files", by_kdump=True),
        # Abort leaves the tag too. The second free ties the cache's free list into a loop.
        "abort_then_reset": Bug(
            "double_free", "vblk_abort vblk_reset", "vblock",
            f"{start} damage {abort}5 {complete}1 +2M {complete}3 {reset}0 +3M "
            f"repeat=20 {submit}8", r"vblk_submit\+", "tcp calls"),
        # A request that has not been started is on the list already.
        "added_twice": Bug(
            "broken_list", "vblk_requeue", "vblock",
            f"{start} {promote}6 damage {requeue}5 +300k {submit}8 {promote}2 {complete}1 +300k "
            f"{drain}0", GPF + ".*0xdead", "forks pipes"),
        # The first entry is added to its list again, and so leads to itself.
        "ring_of_one": Bug(
            "broken_list", "vblk_requeue", "vblock",
            "put=/proc/sys/kernel/softlockup_panic,1 put=/proc/sys/kernel/watchdog_thresh,1 "
            f"{start} {promote}5 damage {requeue}5 +300k {complete}1 aside {count}0", "soft lockup",
            "files calls"),
        # A parked request is on no list, but its completion takes it off one.
        "deleted_twice": Bug(
            "broken_list", "vblk_park", "vblock",
            f"{start} {promote}2 elsewhere damage {park}2 +15M {promote}3 {dispatch}0 {complete}1 "
            f"+15M {complete}2", GPF + ".*0xdead", "files calls"),
    }


def vtunnel() -> dict[str, Bug]:
    (add, delete, bind, accept, unbind, rekey, ping, age, set_route, del_route, flush,
     mtu) = commands(12)
    peers = (f"open=/dev/vtunnel {add}1 {add}2 {add}3 {ping}1 {ping}2 {bind}2 {rekey}0x2002 "
             f"{unbind}0 {delete}3")
    routes = f"open=/dev/vtunnel {set_route}0 send=one {set_route}0 {set_route}1 send=two"
    return {
        # An error path puts twice. The last two puts, which free and underflow, are both right.
        "extra_put": Bug(
            "broken_refcount", "vtun_rekey", "vtunnel",
            f"{peers} {bind}1 damage failing {rekey}0x1001 +2M {ping}1 {ping}2 +2M {ping}1 "
            f"{unbind}0 {delete}1", "refcount_t: underflow", "pipes tcp", "panic_on_warn=1"),
        # The file keeps a peer without a reference, and later drops one.
        "missing_get": Bug(
            "broken_refcount", "vtun_accept", "vtunnel",
            f"{peers} damage {accept}1 +500k {ping}1 {rekey}0x2001 {ping}2 {unbind}0 +20k {mtu}1",
            r"RIP: 0010:vtun_mtu", "calls files"),
        # A work item drops the table's reference, but not its entry.
        "aged_peer": Bug(
            "use_after_free", "vtun_age", "vtunnel",
            f"{peers} {add}4 {mtu}4 damage {age}0 sleep=1 damaged +10M {ping}1 {delete}2 +10M "
            f"{mtu}4", r"RIP: 0010:vtun_mtu", "pipes memory"),
        # The route stays in a cache of the last one, after RCU has freed it for somebody else.
        "cached_route": Bug(
            "use_after_free", "vtun_del_route", "vtunnel vlog",
            f"{routes} damage {del_route}1 +12M {reuse(1024)} +1M send=three",
            r"RIP: 0010:vtun_receive", "calls tcp"),
        # The same by kfree_rcu(), which takes its time.
        "flushed_route": Bug(
            "use_after_free", "vtun_flush_routes", "vtunnel",
            f"{routes} damage {flush}0 +1G send=three", GPF + ".*0x6b6b", "pipes calls",
            "slub_debug=P,kmalloc-1k"),
    }


def vserial() -> dict[str, Bug]:
    (create, probe, status, remove, hangup, unplug, dial, flush, set_line, clear,
     send_break) = commands(11)
    start = (f"open=/dev/vserial {create}0 {create}1 {create}2 {probe}96003 {dial}5003 "
             f"{flush}5003 {status}0 {remove}3 {dial}100 {flush}100")
    return {
        # The port is freed with its timer pending, and somebody else gets the memory.
        "freed_with_timer": Bug(
            "use_after_free", "vser_hangup", "vserial vlog",
            f"{start} {dial}1501 damage {hangup}1 {remove}2 {reuse(1024)} {status}0", GPF,
            "calls proc", by_kdump=True),
        # The port is freed with its work pending.
        "freed_with_work": Bug(
            "use_after_free", "vser_unplug", "vserial",
            f"{start} {flush}401 elsewhere damage {unplug}1 +1M {remove}2 {status}0",
            r"RIP: 0010:vser_drain", "files pipes"),
        # An error path frees the port, which is on the list by then.
        "freed_on_list": Bug(
            "use_after_free", "vser_probe", "vserial",
            f"{start} damage failing {probe}70004 +5k {dial}501 {status}0", GPF + ".*0x6b6b",
            "calls forks", "slub_debug=FZP"),
        # The same, long ago, and the memory has a new owner.
        "freed_on_list_long_ago": Bug(
            "use_after_free", "vser_probe", "vserial vlog",
            f"{start} damage failing {probe}70004 {reuse(1024)} +250M {dial}501 {status}0",
            r"RIP: 0010:vser_status", "files tcp"),
        # A pending timer is set up anew, so that the next start puts it on a second list.
        "timer_set_up_again": Bug(
            "broken_timer", "vser_set_line", "vserial",
            f"{start} {dial}801 {send_break}0 damage {set_line}192001 +1M {dial}201 {dial}302 "
            f"{status}0", GPF + ".*0xdead", "proc memory"),
        # The counters are cleared together with the pending timer beside them.
        "timer_cleared": Bug(
            "broken_timer", "vser_clear", "vserial",
            f"{start} {dial}3001 {dial}502 elsewhere damage {clear}1 {send_break}2 {status}0",
            r"kernel/time/timer.c|NULL pointer", "tcp files", "panic_on_warn=1"),
    }


def vradio() -> dict[str, Bug]:
    start = ("open=/proc/vradio write=ssid:home write=band:5 write=beacon write=join:0 "
             "write=join:1 write=join:2 write=elements:0short write=scan:11 write=survey "
             f"write=key:{'5a' * 32} write=firmware:VRAD-1.0 write=boot")
    other = "write=rates:0abcdef write=elements:2fine write=scan:3"
    return {
        # The name runs into the next field.
        "long_name": Bug(
            "overrun", "vrad_set_ssid", "vradio",
            f"{start} damage write=ssid:the-guest-network-on-the-2nd-floor +400k write=scan:3 "
            "write=survey +400k write=beacon", r"RIP: 0010:vrad_beacon", "memory pipes"),
        # The elements of one station run into the next object, which is another station.
        "next_object": Bug(
            "overrun", "vrad_set_elements", "vradio",
            f"{start} elsewhere damage write=elements:0{'e' * 103} +3M {other} +3M write=survey",
            r"RIP: 0010:vrad_survey", "tcp proc"),
        # A loop goes one too far, into the next global.
        "next_global": Bug(
            "overrun", "vrad_scan", "vradio",
            f"{start} damage write=scan:16 +20M write=elements:2fine write=survey +20M "
            "write=beacon", r"RIP: 0010:vrad_beacon", "pipes files"),
        # The parser runs over the buffer of its caller.
        "stack_canary": Bug(
            "overrun", "vrad_parse_hex", "vradio", f"{start} damage write=key:{'c3' * 40}",
            "stack-protector", "forks tcp"),
        # An error path frees the image, and keeps the pointer. The allocator's checks notice.
        "image_freed_twice": Bug(
            "double_free", "vrad_boot vrad_power_off", "vradio",
            f"{start} write=firmware:{'f' * 300} damage failing write=boot +200k {other} "
            "write=off", "Object already free", "calls pipes",
            "slub_debug=FZP panic_on_taint=0x20"),
        # The same without checks, so that another driver is given the object twice.
        "image_given_twice": Bug(
            "double_free", "vrad_boot vrad_power_off", "vradio vlog",
            f"{start} write=firmware:{'f' * 1500} damage failing write=boot +150M {other} "
            f"write=off +1M {reuse(2048)}", GPF, "calls memory"),
    }


def vsensor() -> dict[str, Bug]:
    read, sample, mean, limit, follow, restart = commands(6)
    start = f"open=/dev/vsensor {follow}1 {sample}4 +1M {mean}0 {restart}0 {read}1 {limit}240001"
    speed = "put=/sys/module/vfan/parameters/speed,900"
    period = "put=/sys/module/vbattery/parameters/period,"
    return {
        # In an interrupt, inlined code wraps its index one too late, and hits the next field.
        "history_overrun": Bug(
            "overrun", "vsen_tick", "vsensor",
            f"{start} {sample}12 +3M damage {sample}1 +300k damaged +4M {read}2 {restart}0 "
            f"{mean}0", r"RIP: 0010:vsen_mean", "files memory"),
        # The module leaves its operation in another module's object.
        "operation_left": Bug(
            "unloaded_code", "vfan_set_speed|vfan_exit|cleanup_module", "vsensor vfan vbattery",
            f"{start} {speed} {read}1 unload=vbattery damage unload=vfan +3M {read}0 {read}2 "
            f"{read}1", r"vsen_update\+", "calls tcp"),
        # The module leaves its timer pending.
        "timer_left": Bug(
            "unloaded_code", "vbat_set_period|vbat_exit|cleanup_module", "vsensor vfan vbattery",
            f"{start} {period}10 +3M {read}2 {period}200 damage unload=vbattery unload=vfan",
            r"call_timer_fn\+", "pipes proc", by_kdump=True),
        # The module leaves one of its two notifiers on a chain.
        "notifier_left": Bug(
            "unloaded_code", "vled_init|init_module|vled_exit|cleanup_module", "vlight",
            "'sh=ip address add 127.0.1.1/8 dev lo' damage unload=vlight +150M "
            "'sh=ip address add 127.0.2.1/8 dev lo'", r"notifier_call_chain\+", "files pipes"),
    }


def vdma() -> dict[str, Bug]:
    request, prepare, issue, terminate, pause, residue, wait, sync = commands(8)
    start = (f"open=/dev/vdma {request}0 {request}1 repeat=3 {prepare}40 repeat=3 {prepare}81 "
             f"{issue}0 {residue}0 {wait}0 {issue}1 {wait}1")
    return {
        # Without the lock, a descriptor is taken away between another CPU's check and its use.
        "paused_in_wait": Bug(
            "race", "vdma_pause", "vdma",
            f"{start} {issue}0 {issue}1 meanwhile {wait}200 +1M {wait}1 damage {pause}0",
            r"RIP: 0010:vdma_wait", "tcp files"),
        # Without the lock, a list is emptied while another CPU walks it.
        "terminated_in_sync": Bug(
            "race", "vdma_terminate", "vdma",
            f"{start} meanwhile {sync}300 +1M {issue}1 damage {terminate}0 {wait}1",
            r"RIP: 0010:vdma_sync", "calls pipes memory files"),
        # A channel is published before it is whole.
        "published_early": Bug(
            "race", "vdma_request", "vdma",
            f"{start} damage meanwhile {request}5002 +1M damaged {prepare}41 {prepare}42",
            r"RIP: 0010:vdma_prepare", "proc calls"),
    }


def vcamera() -> dict[str, Bug]:
    (create, import_, clone, snapshot, query, capture, destroy, set_format, standby, expose,
     retire) = commands(11)
    start = (f"open=/dev/vcamera {set_format}1 {create}1 {create}2 {capture}1 {query}2 "
             f"{snapshot}4 {destroy}2 {create}3 {expose}100")
    other = f"{capture}1 {query}3 {snapshot}2"
    return {
        # The function that faults has not checked what its lookup returned.
        "unchecked_lookup": Bug(
            "bad_pointer", "vcam_query", "vcamera", f"{start} damage {query}2",
            r"RIP: 0010:vcam_query", "forks files"),
        # Nor has this one checked its allocation, and the fault is in memset().
        "unchecked_allocation": Bug(
            "bad_pointer", "vcam_snapshot", "vcamera", f"{start} damage {snapshot}1000000",
            r"vcam_snapshot\+", "tcp memory"),
        # One way to make a buffer leaves a callback as the last owner of the memory had it.
        "callback_not_set": Bug(
            "bad_pointer", "vcam_import", "vcamera",
            f"{start} write={'g' * 1400} damage {import_}4 +700k {other} {create}5 +700k "
            f"{capture}4", r"vcam_capture\+", "pipes calls"),
        # Another leaves a wait queue zeroed.
        "queue_not_set_up": Bug(
            "bad_pointer", "vcam_clone", "vcamera",
            f"{start} elsewhere damage {clone}4 +8M {other} {create}5 +8M {capture}4",
            r"RIP: 0010:__wake_up", "memory tcp"),
        # An RCU callback clears the preview, whichever buffer that is by then.
        "cleared_by_callback": Bug(
            "bad_pointer", "vcam_reclaim", "vcamera",
            f"{start} elsewhere damage {retire}1 +6M damaged +30M {query}3 {capture}3 {expose}50",
            r"RIP: 0010:vcam_expose", "files proc"),
        # A timer has cleared the format, long ago.
        "cleared_long_ago": Bug(
            "bad_pointer", "vcam_idle", "vcamera",
            f"{start} damage {standby}1 +1.5M damaged +180M {capture}1 {query}3 {expose}50",
            r"RIP: 0010:vcam_expose", "calls files"),
    }


def vmodem() -> dict[str, Bug]:
    (ask, reply, log, mute, dial, power_off, queue, send, carrier, ring, stop_counting, count,
     mode, fail, run) = commands(15)
    start = f"open=/dev/vmodem {log}1 {dial}2 {queue}0 {send}0 {carrier}1 {count}0 {mode}1 {run}0"
    other = f"{ring}0 {carrier}1"
    trap = "Oops: "
    return {
        # After a timeout, a question on the stack stays on the list.
        "left_on_stack": Bug(
            "use_after_free", "vmod_ask", "vmodem",
            f"{start} damage failing {ask}0 +2M {other} {reply}0", r"vmod_reply\+", "files calls"),
        # The log is unmapped, and still written to.
        "log_unmapped": Bug(
            "use_after_free", "vmod_mute", "vmodem",
            f"{start} elsewhere damage {mute}0 +5M {other} {log}2", r"RIP: 0010:vmod_log"),
        # The page of the line is freed, and a hardened kernel clears it. A load may then take it.
        "page_freed": Bug(
            "use_after_free", "vmod_power_off", "vmodem",
            f"{start} damage {power_off}0 +3M {other} {dial}4", fault("vmod_ioctl|vmod_dial"),
            "memory pipes", "init_on_free=1"),
        # The first entry of an empty list is its head.
        "empty_list": Bug(
            "broken_list", "vmod_send", "vmodem", f"{start} {other} damage {send}0",
            r"RIP: 0010:vmod_send"),
        # The loss of a carrier sets the wrong flag. Others of that word change later.
        "wrong_flag": Bug(
            "bad_value", "vmod_carrier", "vmodem",
            f"{start} damage {carrier}0 +1M {ring}0 {ring}0 +1M {ring}0 {run}0",
            "kernel BUG at .*vmodem"),
        # A write to freed counters spoils the allocator's list, and anybody may trip over it.
        "written_after_free": Bug(
            "use_after_free", "vmod_stop_counting", "vmodem vlog",
            f"open=/dev/vmodem {count}0 damage {stop_counting}0 {count}4660 {reuse(64)}",
            trap, "calls pipes"),
        # A mode for errors has no handler.
        "mode_outside_table": Bug(
            "bad_value", "vmod_fail", "vmodem",
            f"{start} elsewhere damage {fail}0 +6M {other} {run}0", trap),
    }


def vhub() -> dict[str, Bug]:
    (enumerate_, autosuspend, set_power, get_power, ack, events, watch, transfer, describe,
     blink) = commands(10)
    start = (f"open=/dev/vhub {enumerate_}0 {enumerate_}1 {set_power}2001 {get_power}1 "
             f"{autosuspend}1 {transfer}0 {watch}10 +2M {events}0 {ack}0 write=4i..3e.3e. "
             f"{describe}0 {blink}0")
    sysctl = "put=/proc/sys/kernel/"
    hung = f"{sysctl}hung_task_panic,1 {sysctl}hung_task_timeout_secs,1 {start}"
    locked = f"{sysctl}softlockup_panic,1 {sysctl}watchdog_thresh,1 {start}"
    return {
        # Two mutexes are taken in both orders.
        "both_orders": Bug(
            "deadlock", "vhub_enumerate vhub_autosuspend", "vhub",
            f"{hung} meanwhile {enumerate_}302 +1M {get_power}0 damage aside {autosuspend}0",
            "hung_task: blocked tasks", "files pipes"),
        # A timer wants the lock that the code which it interrupts holds with softirqs on.
        "timer_wants_lock": Bug(
            "deadlock", "vhub_blink vhub_watch", "vhub",
            f"{locked} {watch}120 damage aside {blink}200", "soft lockup", "calls tcp"),
        # An error path keeps the mutex. Its task lives on, and another waits.
        "mutex_kept": Bug(
            "lock_held", "vhub_set_power", "vhub",
            f"{hung} damage failing {set_power}9000 +1M {transfer}0 meanwhile {get_power}0",
            "hung_task: blocked tasks", "proc calls"),
        # An error path keeps the spinlock, and another CPU spins.
        "spinlock_kept": Bug(
            "lock_held", "vhub_ack", "vhub",
            f"{locked} elsewhere damage failing {ack}2 +1M {get_power}0 {events}0", "soft lockup",
            "pipes files"),
        # The worker's error path does not complete.
        "never_completed": Bug(
            "no_wakeup", "vhub_run_transfer", "vhub",
            f"{hung} damage aside {transfer}1 +1M damaged {get_power}0",
            "hung_task: blocked tasks", "tcp memory"),
        # A descriptor of no length is never left.
        "empty_descriptor": Bug(
            "endless_loop", "vhub_count_endpoints", "vhub",
            f"{locked} write=4i..0e.3e. damage aside {describe}0", "soft lockup", "files calls"),
    }


BUGS = (vsound() | vblock() | vtunnel() | vserial() | vradio() | vsensor() | vdma() | vcamera()
        | vmodem() | vhub())
