# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

import functools
import operator

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

TIMER_WHEEL = r"\w*run_timer\w*"


def text(size: int) -> str:
    return ("north.by.northwest-" * 30)[:size]


def writes(count: int, size: int) -> str:
    return f"repeat={count} write={text(size)}"


def ampdu() -> dict[str, Bug]:
    add, remove, addba, renegotiate, delba, rx, tx = commands(7)
    start = (f"open=/dev/ampdu {add}1 {add}2 {add}3 write=S1bdkv write=S2bdkvlrxH write=X10H "
             f"{addba}0x200001 {addba}0x000502 {addba}0x100003 {rx}0x010001 {rx}0x000001 "
             f"{rx}0x000502 {tx}1 {tx}2 {delba}3 {remove}3 +1M")
    return {
        # A session is renegotiated with a window of 0, which only the first request maps to 64.
        "ampdu_1": Bug("bad_value", "ampdu_renegotiate", "ampdu",
                       f"{start} {renegotiate}0x100502 {rx}0x010502 damage {renegotiate}0x000502 "
                       f"+400k {renegotiate}0x080001 {rx}0x020001 {tx}2 +300k "
                       f"elsewhere {rx}0x020502",
                       fault_in("ampdu_rx_data", "divide error"), "tcp files"),
        # A station's sessions are freed with their timers pending.
        "ampdu_2": Bug("broken_timer", "ampdu_sta_remove", "ampdu",
                       f"{start} damage {remove}2 {writes(60, 76)} {rx}0x020001 {tx}1",
                       fault(TIMER_WHEEL), "pipes calls"),
        # The extended rates fit the array alone, but not after the basic ones.
        "ampdu_3": Bug("overrun", "ampdu_write", "ampdu",
                       f"{start} elsewhere damage write=X20Hlm0Hlm0Hlm0Hlm +3M {tx}1 "
                       f"{rx}0x010502 write=S1bdkvlr +2M {tx}2",
                       fault("ampdu_tx_data|ampdu_ioctl|__x64_sys_ioctl"), "files memory"),
    }


def batgauge() -> dict[str, Bug]:
    profile, polling, charging, calibrate, percent = commands(5)
    (jeita,) = commands(1)
    start = (f"open=/dev/batgauge {profile}0 write=250 {calibrate}3820 {polling}1 +4M {percent}0 "
             f"{profile}2")
    return {
        # The charger takes back only one of its two callbacks when it is unloaded.
        "batgauge_1": Bug("unloaded_code", "bqc_ioctl|bqc_exit", "batgauge bqcharge",
                          f"{start} open=/dev/bqcharge {jeita}1 write=1500 close use=1 "
                          f"{charging}1 +4M damage unload=bqcharge +4M {percent}0 write=310 "
                          f"{charging}1",
                          fault("gauge_poll_work"), "calls files"),
        # An unknown profile leaves an error pointer, long before the gauge is polled again.
        "batgauge_2": Bug("bad_pointer", "gauge_select_profile", "batgauge",
                          f"{start} {polling}0 damage failing {profile}7 +150M write=280 "
                          f"{percent}0 {polling}1",
                          fault("gauge_poll_work"), "proc pipes"),
        # A calibration that is out of range returns with the mutex held.
        "batgauge_3": Bug("lock_held", "gauge_calibrate", "batgauge",
                          f"{start} {calibrate}3790 elsewhere damage failing {calibrate}4400 +1M "
                          f"{percent}0",
                          fault("gauge_get_percent|gauge_poll_work", BLOCKED), "files calls",
                          HUNG_TASKS),
    }


def fcrport() -> dict[str, Bug]:
    login, logout, block, query, begin, reissue, abort, kick = commands(8)
    start = (f"open=/dev/fcrport {login}0xfc {query}0 {logout}0xfc {login}0xfc {login}1 {login}2 "
             f"{login}3 {begin}1 {begin}2 {kick}0 {block}3 +3M {query}0")
    return {
        # The name server's port is lost and freed, but the host still points to it.
        "fcrport_1": Bug("use_after_free", "fcr_dev_loss_work", "fcrport",
                         f"{start} damage {block}0xfc +2500k damaged {writes(60, 72)} {begin}1 "
                         f"{kick}0 +5M {query}0",
                         fault("fcr_query_names"), "calls pipes"),
        # A reissued exchange takes no reference, so the responses free a port that is on the list.
        "fcrport_2": Bug("broken_refcount", "fcr_exch_reissue", "fcrport",
                         f"{start} {begin}2 {begin}1 elsewhere damage {reissue}3 +2M {kick}0 "
                         f"{writes(60, 72)} +1M {query}0 {begin}1 {login}4",
                         fault("fcr_login|fcr_rport_find"), "pipes files"),
        # An abort frees the payload, and so does the work item that takes the response.
        "fcrport_3": Bug("double_free", "fcr_exch_abort fcr_response_work", "fcrport",
                         f"{start} {begin}1 {begin}2 damage {abort}4 +2M {query}0 "
                         f"elsewhere {kick}0",
                         fault("fcr_response_work", "Object already free"), "pipes calls",
                         "slub_debug=FZP,kmalloc-256 panic_on_taint=0x20"),
    }


def gtptun() -> dict[str, Bug]:
    primary, secondary, delete, xmit, _ = commands(5)
    extension = "ioctl=104,"
    start = (f"open=/dev/gtptun {primary}7 {primary}8 {primary}0x109 {xmit}1 {xmit}3 "
             f"{extension}2:{text(16)} {xmit}2 {delete}3 {writes(2, 200)} +6M")
    return {
        # The RCU callback of a secondary context frees the route, which is its primary's.
        "gtptun_1": Bug("use_after_free", "gtt_pdp_reclaim|gtt_add_secondary", "gtptun",
                        f"{start} {secondary}1 {xmit}4 damage {delete}4 +6M damaged "
                        f"{writes(150, 44)} {xmit}2 +1M elsewhere {xmit}1",
                        fault_in("gtt_xmit"), "calls files"),
        # A context is in the table before it has a route, and another CPU sends through it.
        "gtptun_2": Bug("race", "gtt_add_primary", "gtptun",
                        f"{start} meanwhile damage {primary}0x20a sleep=6 {xmit}1 {xmit}4",
                        fault_in("gtt_xmit"), "tcp memory"),
        # The check of an extension's length leaves out the base header. The next context is hit.
        "gtptun_3": Bug("overrun", "gtt_set_extension", "gtptun",
                        f"{start} repeat=100 {primary}9 {extension}90:{text(40)} "
                        f"damage {extension}95:{text(96)} +8M {xmit}103 {delete}2",
                        fault("gtt_delete|gtt_xmit"), "pipes proc"),
    }


def fbtext() -> dict[str, Bug]:
    resize, font, region, goto, cursor = commands(5)
    start = (f"open=/dev/fbtext {cursor}1 {font}8 {region}0x1402 {goto}0x1200 {writes(4, 100)} +3M "
             f"{resize}0x1050 {writes(1, 30)} +3M")
    return {
        # A larger screen replaces the old one, and the hidden cursor still points into the old.
        "fbtext_1": Bug("use_after_free", "fbt_resize", "fbtext",
                        f"{start} {cursor}0 damage {resize}0x3084 +400M {font}16 {region}0x2000 "
                        f"{cursor}1",
                        fault_in("fbt_blink"), "files tcp"),
        # A region whose top is below its bottom makes the length of a scroll negative.
        "fbtext_2": Bug("bad_value", "fbt_set_region", "fbtext",
                        f"{start} elsewhere damage {region}0x060a {goto}0x0100 {writes(2, 60)} "
                        f"+10M {font}14 {writes(5, 100)}",
                        fault_in(r"\w*memmove|\w*memcpy\w*"), "proc calls"),
        # The old font is dropped before the new one is found to be too tall.
        "fbtext_3": Bug("bad_pointer", "fbt_set_font", "fbtext",
                        f"{start} damage failing {font}48 {goto}0 {region}0x0c00 +12k "
                        f"{writes(1, 20)}",
                        fault("fbt_write"), "calls forks"),
    }


def gnssrx() -> dict[str, Bug]:
    power, take = commands(2)
    body = "GPGGA,101530,5130.12,N,00007.45,W,1,09,0.8,31.0,M,47.0,M,,"
    checksum = functools.reduce(operator.xor, body.encode())
    good, bad = (f"write={body}:{each:02X}" for each in (checksum, checksum ^ 4))
    start = (f"open=/dev/gnssrx {power}0 +1M {power}1 repeat=2 {good} write=noise "
             f"repeat=3 {take}0 +1M")
    return {
        # The protocol is unloaded while the receiver is off, and its timer is still running.
        "gnssrx_1": Bug("unloaded_code", "nmea_set_power|nmea_init|nmea_exit", "gnssrx gpsnmea",
                        f"{start} {power}0 +2M damage unload=gpsnmea {good} {take}0",
                        fault(r"__hrtimer_run_queues|hrtimer_interrupt"), "memory pipes"),
        # The protocol frees a message with a bad checksum, which the core goes on to queue.
        "gnssrx_2": Bug("use_after_free", "nmea_inspect", "gnssrx gpsnmea",
                        f"{start} {good} damage {bad} {good} +90M repeat=4 {take}0",
                        fault_in("gnr_next_message"), "calls proc"),
    }


DRIVERS = (ampdu, batgauge, fcrport, gtptun, fbtext, gnssrx)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
