# SPDX-License-Identifier: GPL-2.0
"""perf's traces across CPU hotplug, suspend to RAM and kexec."""

import base64
import re
from itertools import takewhile

import pytest

from harness import model, truth, vm
from pmu import guests

WORKLOAD = "pages=256 rounds=10 cpus=2"
OFF_AND_ON = "/sys/devices/system/cpu/cpu1/online:0,/sys/devices/system/cpu/cpu1/online:1"
KERNEL = 0x4
TRACE_LINE = re.compile(r"\] trace: (\S+)")
NEXT_KERNEL = "console=ttyS0,115200 tsc=reliable no_timer_check panic=-1 the_next_kernel=1"
ENDLESS = "on=1 kernel=1 snapshot=1 pages=4 read=0 rounds=1000000000"
# The shared folders do not wake up, so the trace leaves through the log.
SUSPEND_THEN_KEXEC = f"""{model.mark("suspend")}; cd /tmp; {{
    ./record {WORKLOAD} write=/sys/power/state:mem out=trace
    base64 -w 600 trace | while read line; do echo "trace: $line" > /dev/kmsg; done

    ./record {ENDLESS} &
    ./record {ENDLESS} pmu=intel_bts &
    until [ $(cat /proc/[0-9]*/maps | grep -c 'r--s.*perf_event') = 2 ]; do :; done
    ./record kernel=1 snapshot=1 pages=4 rounds=2 kexec=1
}} > /dev/console 2>&1"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    image = vm.build("kernel", "stock") / "image"
    return guests.run(tmp_path_factory.mktemp("power"), ["record"], {
        "plain": guests.record("plain", WORKLOAD),
        "hotplug": guests.record("hotplug", f"{WORKLOAD} write={OFF_AND_ON}"),
        "load": f"kexec -s -l {image} --append='{NEXT_KERNEL}'",
        "suspend": SUSPEND_THEN_KEXEC,
    }, cpu="icelake", append="printk.devkmsg=on")


def expect_the_workload(guest, name):
    plain = guests.instructions(guest, "plain", "icelake")
    assert len(guests.rounds(plain, guest.directory / "record")) == 10
    truth.assert_same(guests.instructions(guest, name, "icelake"), plain)


def test_a_trace_goes_on_after_its_cpu_was_offline(guest):
    expect_the_workload(guest, "hotplug")


def test_a_trace_goes_on_after_suspend_has_reset_the_registers(guest):
    """The CPU that suspends has the event scheduled in. The other had it before, and again."""
    text = "".join(TRACE_LINE.findall(guest.console))
    (guest.directory / "suspend.trace").write_bytes(base64.b64decode(text))
    expect_the_workload(guest, "suspend")
    wakeups = model.log(guest.directory / "model.log", "wakeup")
    assert len(wakeups) == 2 and not any(entry["ctl"] & 1 for entry in wakeups)


def test_no_byte_goes_outside_the_buffer_around_suspend(guest):
    entries = list(takewhile(lambda entry: not entry.get("ctl", 0) & KERNEL,
                             guests.log_between(guest, "suspend")))
    events = [entry["event"] for entry in entries]
    assert "wrote" in events[events.index("wakeup"):]
    first = entries[events.index("region")]
    # The whole trace fits the region that it began in.
    assert first["address"] and model.outside(entries, [(first["address"], first["size"])]) == []


def test_kexec_leaves_no_trace_running(guest):
    """The next kernel is stock, and would say so."""
    before, _, after = guest.console.partition("the_next_kernel")
    assert "No working init found" in after and "PT is enabled at boot time" not in after
    assert not vm.TROUBLE.search(TRACE_LINE.sub("", before))

    last = {(entry["cpu"], entry["event"].startswith("bts")): entry["event"]
            for entry in guests.log_between(guest, "suspend") if "able" in entry["event"]}
    assert set(last.values()) <= {"disable", "bts_disable"}
    assert not any(entry["ctl"] & 1 for entry in model.log(guest.directory / "model.log", "init"))


def test_the_model_saw_no_fault(guest):
    assert [fault for fault in guests.faults(guest) if isinstance(fault, dict)] == []
