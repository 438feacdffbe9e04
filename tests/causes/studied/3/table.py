# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import BAD_ACCESS, BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault


def text(size: int) -> str:
    """A step that writes so many bytes."""
    return f"write={('Living_room_speaker.' * 30)[:size]}"


def acmport() -> dict[str, Bug]:
    line, latency, drain, discard, attach, detach, receive, unplug = commands(8)
    used = f"open=/dev/acmport {line}19200 {text(8)} {receive}65 {drain}0 {text(8)} {discard}0"
    return {
        # The console takes no reference but drops one, so the port dies under an open file.
        "acmport_1": Bug("broken_refcount", "acm_console_attach|acm_console_detach", "acmport",
                         f"{used} {attach}0 {receive}66 +500k elsewhere damage {detach}0 +3M "
                         f"{receive}67 {unplug}0 repeat=4 {text(24)} {receive}68",
                         fault("acm_receive"), "tcp files"),
        # A request times out and is freed. Its completion then writes into a queued write.
        "acmport_2": Bug("use_after_free", "acm_set_line|acm_ctrl_complete", "acmport",
                         f"{used} {line}115200 {latency}60 damage failing {line}921600 "
                         f"repeat=70 {text(8)} +9M {receive}66 {drain}0",
                         fault("acm_drain"), "calls pipes"),
        # One CPU discards the write that the other, without the lock, remembers as its next.
        "acmport_3": Bug("race", "acm_discard|acm_drain", "acmport",
                         f"{used} repeat=3 {text(100)} meanwhile {drain}0 sleep=15 "
                         f"damage {discard}0 {receive}66",
                         fault("acm_drain"), "proc memory"),
    }


def ampdu() -> dict[str, Bug]:
    associate, key, start, stop, data, null = commands(6)
    used = (f"open=/dev/ampdu {associate}0 {key}7 {start}0 {data}0x000 {data}0x100 {null}0x203 "
            f"{start}5 {data}0x005 {stop}5")
    return {
        # The last flush of a session starts the timer again, just before the session is freed.
        "ampdu_1": Bug("broken_timer", "ba_stop", "ampdu",
                       f"{used} {start}2 {data}0x202 {data}0x502 damage {stop}2 "
                       f"repeat=40 {text(180)} {data}0x200",
                       fault("__run_timers|run_timer_softirq|__run_timer_base|__mod_timer"),
                       "files calls"),
        # The old station's RCU callback frees the key that the new one has taken over.
        "ampdu_2": Bug("use_after_free", "sta_free_rcu|sta_associate", "ampdu",
                       f"{used} {associate}0 {key}8 +6M {data}0x200 elsewhere damage {associate}1 "
                       f"sleep=60 damaged {null}0x301 +1M {data}0x300",
                       fault("sta_rx_data"), "pipes calls"),
        # A traffic identifier has four bits, but the array has eight places.
        "ampdu_3": Bug("overrun", "sta_rx_null", "ampdu",
                       f"{used} elsewhere damage {null}0x4d20b +2M {null}0x4d301 {key}9 {start}3 "
                       f"+5M {data}0x200",
                       fault("sta_rx_data"), "memory tcp"),
    }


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


def bsscan() -> dict[str, Bug]:
    beacon, response, done, join, leave, frequency = commands(6)
    used = (f"open=/dev/bsscan {beacon}0x101 {beacon}0x602 {beacon}0xb03 {text(100)} {join}3 "
            f"{frequency}3 {leave}1 {beacon}0x101 {done}5000 sleep=2")
    return {
        # The expiry takes the network that is in use off the list, and leaving it does so again.
        "bsscan_1": Bug("broken_list", "bss_expire_work", "bsscan",
                        f"{used} {join}2 +8M {beacon}0x101 elsewhere damage {done}40 sleep=3 "
                        f"damaged {beacon}0x904 +4M {frequency}1 {leave}1",
                        fault("bss_leave", f"({BAD_ACCESS}|list_del corruption)"), "proc pipes"),
        # A new beacon frees the elements that a hidden network's entry shares.
        "bsscan_2": Bug("use_after_free", "bss_rx_beacon", "bsscan",
                        f"{used} {beacon}0x305 {response}0x506 {frequency}6 damage {beacon}0x405 "
                        f"repeat=100 {text(60)} +6M {frequency}5 {beacon}0x602 {frequency}6",
                        fault("bss_get_frequency"), "memory files"),
        # An offset of eight bits never reaches the end of a long run of elements.
        "bsscan_3": Bug("endless_loop", "bsscan_write", "bsscan",
                        f"{used} read meanwhile damage {text(320)}",
                        fault("bsscan_write", "soft lockup"), "files calls", SOFT_LOCKUPS),
    }


def btacl() -> dict[str, Bug]:
    up, down, connect, response, close, start, more = commands(7)
    used = (f"open=/dev/btacl {up}1 {up}2 {connect}0x2a00101 {response}1 {start}0x602001 "
            f"{more}0x4001 {text(20)} {down}2")
    return {
        # An error path drops the link's reference twice. Closing the last channel frees the link.
        "btacl_1": Bug("broken_refcount", "acl_chan_connect", "btacl",
                       f"{used} {up}3 {connect}0x2a00303 {response}3 "
                       f"elsewhere damage failing {connect}0x170503 +2M {start}0x202003 "
                       f"{close}0x303 repeat=90 {text(90)} +1M {start}0x202001 {down}3",
                       fault("acl_link_down"), "pipes proc"),
        # A first fragment is longer than its frame, so the count of missing bytes wraps.
        "btacl_2": Bug("bad_value", "acl_recv_start", "btacl",
                       f"{used} damage {start}0x101801 +600k {up}4 {more}0x1b01 +200k "
                       f"repeat=4 {more}0xfb01",
                       fault("acl_recv_more", "skb_over_panic"), "tcp calls"),
        # A channel is closed while the link still waits for the answer to its request.
        "btacl_3": Bug("use_after_free", "acl_chan_close", "btacl",
                       f"{used} {connect}0x2a00301 {response}1 {close}0x301 {connect}0x2a01101 "
                       f"damage {close}0x1101 repeat=100 {text(50)} +120M {start}0x202001 "
                       f"elsewhere {response}1",
                       fault("acl_connect_response"), "files memory"),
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


def cdcagg() -> dict[str, Bug]:
    resume, suspend, changed, halt, align, block, speed = commands(7)
    used = (f"open=/dev/cdcagg {resume}0 {changed}0 {align}0x20008 repeat=3 {text(300)} sleep=40 "
            f"{speed}0")
    return {
        # A datagram for a halted endpoint is freed there, and by the caller too.
        "cdcagg_1": Bug("double_free", "agg_halted_xmit cdcagg_write", "cdcagg",
                        f"{used} {halt}1 damage failing {text(300)} {halt}0 {speed}0 "
                        f"repeat=6 {text(300)}",
                        fault(r"\w*kmalloc\w*"), "pipes calls"),
        # 0 passes for a power of two, and the timer divides by it.
        "cdcagg_2": Bug("bad_value", "agg_set_alignment", "cdcagg",
                        f"{used} elsewhere damage {align}0 +11M {block}8192 {speed}0 {text(90)}",
                        fault("agg_tx_timeout", "divide error"), "memory proc"),
        # Suspending takes away what a work item on the other CPU has already checked.
        "cdcagg_3": Bug("race", "agg_suspend", "cdcagg",
                        f"{used} {suspend}0 {resume}0 elsewhere {changed}0 sleep=6 "
                        f"damage {suspend}0 {speed}0 {text(90)}",
                        fault("agg_link_work"), "proc tcp"),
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


def dlcmux() -> dict[str, Bug]:
    channel, close, disconnect, keepalive, encoding, modem = commands(6)
    used = (f"open=/dev/dlcmux {channel}0 {channel}1 {channel}2 write=~1CATZ. {modem}0x301 read "
            f"{close}2")
    return {
        # The peer closes the control channel, and the timer that probes it runs on.
        "dlcmux_1": Bug("bad_pointer", "mux_peer_disconnect", "dlcmux",
                        f"{used} {keepalive}40 +8M {disconnect}1 elsewhere damage {disconnect}0 "
                        f"{channel}3 write=~3CATI. read",
                        fault("mux_keepalive"), "memory pipes"),
        # The encoding changes in the middle of a frame, which is already longer than it should be.
        "dlcmux_2": Bug("overrun", "mux_receive_basic|mux_set_encoding", "dlcmux",
                        f"{used} {encoding}1 write=~1AT+CSQ~1AT+CGDCONT {encoding}0 "
                        f"elsewhere damage {text(66)} +700k {modem}0x701 {channel}4 read",
                        fault("dlcmux_read"), "tcp forks"),
        # Setting the modem lines to what they are returns with the mutex held.
        "dlcmux_3": Bug("lock_held", "mux_set_modem", "dlcmux",
                        f"{used} {keepalive}100 {modem}0x701 damage {modem}0x701 +2M "
                        f"meanwhile write=~1CATH.",
                        fault("dlcmux_write", BLOCKED), "calls proc", HUNG_TASKS),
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


BUGS = {**acmport(), **ampdu(), **bondlag(), **bsscan(), **btacl(), **camq(), **cdcagg(),
        **cecbus(), **dlcmux(), **dvbfe()}
