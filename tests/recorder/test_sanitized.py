# SPDX-License-Identifier: GPL-2.0
"""The kernel with KASAN and UBSAN, which can also hibernate."""

import pytest

from harness import crashes, model, tool, vm
from harness.crashes import Expected
from harness.record import Cause, Record

pytestmark = pytest.mark.full

PRELUDE = "set -e; P=/sys/kernel/ptlog\n"
REPORTED = ["READ_AFTER_FREE", "SLAB_LINEAR_OVERFLOW"]
SCRIPTS = {
    "use": """insmod /opt/kernel/ptlog_first.ko; rmmod ptlog_first; /share/bpf_once
        cd /sys/kernel/tracing
        echo vfs_read > set_ftrace_filter; echo function > current_tracer; echo nop > current_tracer
        echo 0 > /sys/devices/system/cpu/cpu1/online; echo 1 > /sys/devices/system/cpu/cpu1/online
        cd /tmp
        perf record -B -N -e intel_pt// true; perf record -B -N -e intel_pt//u -S true
        perf record -B -N --per-thread -e intel_bts//k true
        echo off > $P/state; echo 1M > $P/options/buf_len; echo arm > $P/state
        ptlog save -o saved; dmesg""",
    "unasked": f"{crashes.trigger(REPORTED[0])}; cat $P/state",
    **{name: f"""echo kasan > $P/options/freeze; echo arm > $P/state; {crashes.trigger(name)}
        ptlog save -o /tmp/saved; cp /tmp/saved {name}.ptlog""" for name in REPORTED},
}
# The image is written, read back and restored without a reboot. Shared folders do not outlast that.
HIBERNATE = f"""mkswap /dev/ram0; swapon /dev/ram0; echo /dev/ram0 > /sys/power/resume
    echo test_resume > /sys/power/disk; {model.mark("hibernating")}
    (echo disk > /sys/power/state; echo freeze > $P/state; echo '<0>awake' > /dev/kmsg)"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sanitized")
    vm.compile(vm.CHECKOUT / "tests/recorder/bpf_once.c", directory, "-static")
    return vm.cases(directory, {name: PRELUDE + script for name, script in SCRIPTS.items()},
                    kernel="kasan", cpu="icelake", append="early_pt kasan_multi_shot", mem=1024,
                    timeout=3000)


def test_the_recorder_and_the_drivers_set_off_no_sanitizer(guest):
    log = guest.output("use")
    assert "KernelAddressSanitizer initialized" in log
    assert "UBSAN" not in log and not vm.TROUBLE.search(log)


def test_a_report_of_kasan_freezes_only_on_request(guest):
    assert "BUG: KASAN: slab-use-after-free" in guest.console
    assert guest.output("unasked") == "recording\n"


@pytest.mark.parametrize("name", REPORTED)
def test_the_report_blames_the_access_and_not_kasan(guest, name):
    guest.output(name)
    crashes.check(guest.directory / f"{name}.ptlog", Expected("kasan", f"lkdtm_{name}"))


def test_recording_goes_on_after_hibernation(tmp_path):
    log = tmp_path / "model.log"
    run = vm.boot(tmp_path, PRELUDE + HIBERNATE, kernel="kasan", append="early_pt", mem=1024,
                  ram=tmp_path / "ram", on=[("] awake", "end")], qemu=model.options(log=log),
                  timeout=3000)
    assert "Image loading done" in run.console and "] awake" in run.console, run
    assert not run.trouble() and not model.log(log, "gp", "error")
    for stream in tool.document("stats", tmp_path / "ram")["streams"]:
        assert stream["calls"] > 100
        assert {gap["cause"] for gap in stream["gaps"]} <= {"wrap", "stopped"}

    (record,), events = Record.all_in_ram(tmp_path / "ram"), model.log(log)
    start = events.index({"event": "hibernating"})
    assert not model.outside(events[start:], record.regions(0) + record.regions(1))
    assert Cause.SUSPEND in record.stops(0)
