# SPDX-License-Identifier: GPL-2.0
"""The ring's interrupt is never an unknown NMI, and leaves an isolated CPU alone."""

import pytest

from harness import model, vm
from harness.failures import LOAD, trigger

# Many interrupts, each so late that it can merge with the next or outlast its owner.
HARSH = "early_pt early_pt_buf_len=64K unknown_nmi_panic"
KERNEL = 1 << 63
SKID_NS = 2_000_000
WORK = "dd if=/dev/zero of=/dev/null bs=1"
CHANGES = f"""set -e; {LOAD}dmesg -n 1; P=/sys/kernel/ptlog; O=/sys/devices/system/cpu/cpu1/online
{WORK} & busy=$!
for i in $(seq $rounds); do
    echo 0 > $O; echo 1 > $O; : > $P/hold; {trigger("warn")}
    echo off > $P/state; echo arm > $P/state
done
kill $busy
perf record -e intel_pt// -o /tmp/data -N -B --no-bpf-event -- \\
    sh -c "for i in $(seq -s ' ' $rounds); do sleep 0.01; done"
"""
# Shared folders do not outlast a suspend.
SUSPEND = f"""exec > /dev/null 2>&1; echo deep > /sys/power/mem_sleep; {WORK} &
echo mem > /sys/power/state; {WORK} count=3000; echo '<0>still alive' > /dev/kmsg; sleep 1000"""


def run_harshly(directory, script, append="", **options):
    run = vm.boot(directory, script, append=f"{HARSH} {append}", on=[("still alive", "end")],
                  qemu=model.options(skid=SKID_NS, seed=1, log=directory / "model.log"),
                  timeout=300, **options)
    assert "still alive" in run.console and "Uhhuh" not in run.console, run
    assert len(model.log(directory / "model.log", "pmi")) > 100
    return run


@pytest.mark.parametrize("watchdog, rounds, cpu", [
    (0, 3, "skylake"), pytest.param(1, 30, "icelake", marks=pytest.mark.full),
    pytest.param(0, 30, "broadwell", marks=pytest.mark.full)])
def test_across_hotplug_hand_overs_and_suspend(tmp_path, watchdog, rounds, cpu):
    """Without the watchdog, perf's own handler takes no NMI at all."""
    run_harshly(tmp_path, f"rounds={rounds}; {CHANGES}{SUSPEND}", f"nmi_watchdog={watchdog}",
                cpu=cpu, mem=256)


@pytest.mark.full
def test_across_kexec(tmp_path):
    image = vm.build("kernel", "ours") / "image"
    run_harshly(tmp_path, f"""if grep -q second_kernel /proc/cmdline; then
            {WORK} count=3000; echo '<0>still alive' > /dev/kmsg; sleep 1000
        fi
        kexec -s -l {image} --initrd=/run/vm/initramfs --append="$(cat /proc/cmdline) second_kernel"
        {WORK} & kexec -e""", "nmi_watchdog=0")


@pytest.mark.full
def test_the_nmi_button_still_works_while_the_rings_interrupt(tmp_path):
    run = vm.boot(tmp_path, f"{LOAD}{trigger('warn')}; {WORK} count=20000; "
                  "echo '<0>strike now' > /dev/kmsg; sleep 1000", mem=256,
                  append="early_pt unknown_nmi_panic", on=[("strike now", "nmi")], timeout=120)
    assert "Kernel panic - not syncing: NMI" in run.console, run


def test_a_nohz_full_cpu_in_user_mode_takes_no_nmi(tmp_path):
    """Half a second of MTC packets would fill this ring several times over."""
    run = vm.boot(tmp_path, f"""{LOAD}dmesg -n 1; taskset -p 1 $$
        taskset 2 sh -c 'echo > /tmp/spinning; while :; do :; done' &
        until [ -e /tmp/spinning ]; do sleep 0.1; done; sleep 0.2
        {model.mark("alone")}; {trigger("warn")}; sleep 0.5; {model.mark("enough")}; kill $!""",
                  kernel="debug", append="early_pt early_pt_buf_len=64K nohz_full=1",
                  qemu=model.options(log=tmp_path / "model.log"))
    assert run.status == 0, run
    entries = model.log(tmp_path / "model.log", "alone", "enough", "nmi")
    events = [entry["event"] for entry in entries]
    alone = entries[events.index("alone") + 1:events.index("enough")]
    # Whatever else interrupts that CPU is traced, and may fill a quarter of its ring.
    assert not [entry for entry in alone if entry["cpu"] == 1 and entry["ip"] < KERNEL]
    assert sum(entry["cpu"] == 0 for entry in alone) > 10
