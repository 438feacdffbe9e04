# SPDX-License-Identifier: GPL-2.0
"""Performance-monitor interrupts that arrive as NMIs, under the lock checks."""

import pytest

from harness import powerpc as ppc
from harness import vm

RECORD = "cp workload /tmp; perf record -q -I -o /tmp/data {events} /tmp/workload execs {count}"
EVENTS = "-e instructions/period=100003/,cycles/period=1000003/u"
SOFT_MASKED = "perf script -i /tmp/data -F iregs | grep -c -m 100 softe:0x1"


def boot(directory, kernel, scripts, **options):
    ppc.build_programs(directory)
    return vm.cases(directory, scripts, arch="ppc64le", kernel=kernel, **options)


@pytest.mark.parametrize("cpu", ppc.CPU_MASKS)
def test_a_thousand_execs_leave_no_warning(tmp_path, cpu):
    run = boot(tmp_path, "ours", {"execs": RECORD.format(events=EVENTS, count=1000),
                                  "masked": SOFT_MASKED,
                                  "state": "cat /proc/sys/kernel/tainted /proc/lockdep_stats"},
               cpu=cpu, timeout=1800)
    assert run.output("execs") == "execs done\n"
    assert run.output("masked") == "100\n"
    assert run.trouble() == []
    state = run.output("state").split()
    assert state[0] == "0" and state[state.index("debug_locks:") + 1] == "1"


@pytest.mark.full
@pytest.mark.parametrize("cpu", ppc.CPU_MASKS)
def test_the_stock_kernel_warns(tmp_path, cpu):
    """The window is a few instructions wide, so go on until an interrupt has hit it."""
    record = RECORD.format(events=EVENTS, count=50)
    run = boot(tmp_path, "stock",
               {"execs": f"while grep -qx 0 /proc/sys/kernel/tainted; do {record} || exit; done"},
               cpu=cpu)
    run.output("execs")
    assert "perf_event_overflow" in run.trouble()[0]
    assert "performance_monitor_exception_nmi" in run.console
