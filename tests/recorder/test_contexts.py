# SPDX-License-Identifier: GPL-2.0
"""Detectors that the kernel survives, and the hooks under the checks for locks and contexts."""

import pytest

from harness import vm
from harness.failures import LOAD, trigger
from harness.record import Freeze, Reason, Record, bytes_since, guest_program

SECONDS = "/sys/module/ptlog_crash/parameters/seconds"
THRESHOLD = "echo 1 > /proc/sys/kernel/watchdog_thresh; "
RCU = "echo 3 > /sys/module/rcupdate/parameters/rcu_cpu_stall_timeout; "
STALLS = {
    "softlockup": (Reason.SOFT_LOCKUP, THRESHOLD + trigger("stall")),
    "rcu_stall": (Reason.RCU_STALL, RCU + "sleep 1; " + trigger("stall")),
    "hardlockup": (Reason.HARD_LOCKUP, THRESHOLD + trigger("stall_irqs_off")),
}


@pytest.mark.parametrize("cause", ["softlockup", pytest.param("rcu_stall", marks=pytest.mark.full),
                                   pytest.param("hardlockup", marks=pytest.mark.full)])
def test_a_stall_freezes_the_trace_and_the_kernel_goes_on(tmp_path, cause):
    reason, stall = STALLS[cause]
    guest_program(tmp_path)
    run = vm.boot(tmp_path, f"{LOAD}echo 4 > {SECONDS}; "
                  f"until grep -q frozen /sys/kernel/ptlog/state; do {stall}; done;"
                  "/share/snapshot /share/snap", smp=1, mem=256, timeout=900,
                  append=f"early_pt early_pt_buf_len=256K early_pt_freeze={cause}")
    assert run.status == 0, run
    record = Record.of_snapshot(tmp_path / "snap")
    freeze = record.freezes[0]
    assert freeze.reason == reason
    assert freeze.flags & ~Freeze.REGS == Freeze.STOPPED | Freeze.SURVIVED
    assert freeze.flags & Freeze.REGS or reason == Reason.RCU_STALL
    if freeze.flags & Freeze.REGS:
        assert bytes_since(record.trace(0), freeze.ip) <= 16 * 1024


EVERY_HOOK = f"""set -e; P=/sys/kernel/ptlog; {LOAD}
grep -q 'debug_locks: *1' /proc/lockdep_stats
insmod /opt/kernel/ptlog_first.ko; rmmod ptlog_first; /share/bpf_once
cd /sys/kernel/tracing
echo vfs_read > set_ftrace_filter; echo function > current_tracer; echo nop > current_tracer
{trigger("freeze")}; echo 1M > $P/options/buf_len; echo arm > $P/state; : > $P/hold
echo 0 > /sys/devices/system/cpu/cpu1/online; echo 1 > /sys/devices/system/cpu/cpu1/online
echo off > $P/state; echo arm > $P/state
grep -q 'debug_locks: *1' /proc/lockdep_stats
echo '<0>all was well' > /dev/kmsg; {trigger("nmi")}
"""


@pytest.mark.full
def test_no_hook_sleeps_where_it_must_not(tmp_path):
    vm.compile(vm.CHECKOUT / "tests/recorder/bpf_once.c", tmp_path, "-static")
    run = vm.boot(tmp_path, EVERY_HOOK, kernel="debug", append="early_pt early_pt_deadline=1000",
                  timeout=900)
    before, well, after = run.console.partition("all was well")
    assert well and "Kernel panic" in after, run
    assert not vm.TROUBLE.search(before)
    assert "sleeping function" not in after and "inconsistent" not in after
