# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

import functools
import operator

from harness.bugs import BLOCKED, HUNG_TASKS, SOFT_LOCKUPS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"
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


def cmdmbox() -> dict[str, Bug]:
    identify, sanitize, fetch, clear, begin, stop, sample = commands(7)
    start = (f"open=/dev/cmdmbox {identify}0 {fetch}1 {clear}0 {writes(2, 400)} {begin}0 "
             f"{sample}1 {stop}0 {begin}0 {sample}2")
    return {
        # A command that times out stays on the list, though it lives on the caller's stack.
        "cmdmbox_1": Bug("use_after_free", "cmb_exec", "cmdmbox",
                         f"{start} damage failing {sanitize}0 {writes(1, 400)}",
                         fault("cmb_interrupt"), "files pipes"),
        # The log is freed when it cannot be fetched, and again when it is cleared.
        "cmdmbox_2": Bug("double_free", "cmb_fetch_log cmb_clear_log", "cmdmbox",
                         f"{start} damage failing {fetch}9 +1M {identify}0 {clear}0 +2M "
                         f"{writes(60, 500)}",
                         fault_in(ALLOCATOR), "calls tcp"),
        # Telemetry is stopped without the mutex, while a sample waits for the firmware.
        "cmdmbox_3": Bug("race", "cmb_telemetry_stop", "cmdmbox",
                         f"{start} aside {sample}3 sleep=3 elsewhere damage {stop}0",
                         fault_in("cmb_telemetry_sample"), "pipes proc"),
    }


def dlmspace() -> dict[str, Bug]:
    request, unlock, cancel, value, remaster = commands(5)
    start = (f"open=/dev/dlmspace {request}0x000301 {request}0x000302 {request}0x010403 "
             f"{request}0x010404 {value}0x1103 {remaster}0x0204 {unlock}3 {writes(3, 40)} +1M")
    return {
        # A refused request puts its resource twice. A later unlock frees it under the last lock.
        "dlmspace_1": Bug("broken_refcount", "dls_request", "dlmspace",
                          f"{start} damage failing {request}0x01010305 +2M {value}0x1203 "
                          f"{request}0x000406 {unlock}1 {writes(60, 76)} +3M {unlock}4 {unlock}2",
                          fault("dls_unlock"), "pipes files"),
        # A cancelled lock is taken off its queue, and unlocking takes it off again.
        "dlmspace_2": Bug("broken_list", "dls_cancel", "dlmspace",
                          f"{start} {request}0x010305 {request}0x010306 elsewhere damage {cancel}5 "
                          f"+6M {unlock}1 {unlock}2 {value}0x1303 +3M {unlock}6 {unlock}5",
                          fault_in("dls_unlock"), "memory tcp"),
        # Two paths take a resource's mutex and that of the members in opposite orders.
        "dlmspace_3": Bug("deadlock", "dls_set_value dls_remaster", "dlmspace",
                          f"{start} meanwhile {remaster}0x0103 damage {value}0x1403",
                          fault("dls_set_value|dls_remaster", BLOCKED), "calls pipes", HUNG_TASKS),
    }


def eccmem() -> dict[str, Bug]:
    inject, rate, mode, base, size, scrub = commands(6)
    start = (f"open=/dev/eccmem write=0:CPU0_A1 write=5:CPU0_C2 {inject}0x11 +2M {rate}0 "
             f"{base}0x100000 {size}0x4000 {scrub}0 +1M")
    return {
        # The timer counts an error of channel 3, in the upper half of the pointer after the counts.
        "eccmem_1": Bug("overrun", "ecm_poll", "eccmem",
                        f"{start} damage {inject}0x33 +1500k damaged {inject}0x20 +3M {scrub}0 +2M "
                        f"{rate}0",
                        fault_in("ecm_errors_per_gigabyte"), "files forks"),
        # The base of a linear scrub is set in the other mode, where the union holds a pointer.
        "eccmem_2": Bug("bad_pointer", "ecm_set_scrub_base", "eccmem",
                        f"{start} {mode}1 {scrub}0 +500k damage {base}0x240000000 "
                        f"failing {size}0x8000 +60k {rate}0 {scrub}0",
                        fault_in("ecm_scrub_work"), "calls memory"),
        # A label is written for a slot that has no module.
        "eccmem_3": Bug("bad_pointer", "ecm_write", "eccmem",
                        f"{start} write=4:CPU0_C1 damage write=6:CPU0_D1",
                        fault("ecm_write"), "proc tcp"),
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


def hidfield() -> dict[str, Bug]:
    field, feature, _, summary = commands(4)
    descriptor = "ioctl=102,"
    start = (f"open=/dev/hidfield {descriptor}{text(90)} {field}0x01000001 {field}0x02010102 "
             f"{writes(3, 8)} {feature}0x0102 {summary}0 +1M")
    return {
        # A vendor's field has no key map set, and inherits bytes of an earlier report as one.
        "hidfield_1": Bug("bad_pointer", "hdf_add_field", "hidfield",
                          f"{start} {writes(1, 60)} damage {field}0x04100203 +900k {writes(2, 8)} "
                          f"{feature}0x0103 +500k {writes(1, 24)}",
                          fault("hdf_write"), "calls tcp"),
        # A field may be larger than the feature report on the stack.
        "hidfield_2": Bug("overrun", "hdf_set_feature", "hidfield",
                          f"{start} {field}0x28040104 {writes(2, 8)} damage {feature}0x5a04",
                          fault("hdf_set_feature", "stack-protector"), "memory files"),
        # The position in a descriptor is a byte, and never reaches the end of a long one.
        "hidfield_3": Bug("endless_loop", "hdf_load_descriptor", "hidfield",
                          f"{start} meanwhile damage {descriptor}{text(300)}",
                          fault_in("hdf_load_descriptor", "soft lockup"), "files pipes",
                          SOFT_LOCKUPS),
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


def flowoff() -> dict[str, Bug]:
    add, action, replace, delete, flush, stats, expire = commands(7)
    start = (f"open=/dev/flowoff repeat=5 {add}1 {action}0x070002 {action}0x030102 "
             f"{action}0x010103 {action}0x020004 repeat=3 write=2 write=3 repeat=9 write=4 "
             f"{stats}2 {expire}0 +5M {delete}5")
    return {
        # A rule is copied with the head of its actions, whose list still leads to the old rule.
        "flowoff_1": Bug("broken_list", "flo_replace", "flowoff",
                         f"{start} damage {replace}0x0502 +2M write=3 {stats}3 +2M write=4 "
                         f"elsewhere write=2",
                         fault("flo_write"), "pipes memory"),
        # A rule is deleted while its counters are asked for. The answer lands in the free list.
        "flowoff_2": Bug("use_after_free", "flo_delete|flo_stats_done", "flowoff",
                         f"{start} {stats}4 damage {delete}4 +4M write=2 repeat=150 {add}2",
                         fault_in(ALLOCATOR), "calls pipes"),
        # A flush frees the rule that the work item is expiring on the other CPU.
        "flowoff_3": Bug("race", "flo_flush", "flowoff",
                         f"{start} elsewhere {expire}0 sleep=3 write=3 damage {flush}0",
                         fault_in("flo_expire_work"), "calls files"),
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


BUGS = {**ampdu(), **batgauge(), **cmdmbox(), **dlmspace(), **eccmem(), **fbtext(), **fcrport(),
        **flowoff(), **gnssrx(), **gtptun(), **hidfield()}
