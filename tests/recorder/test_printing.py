# SPDX-License-Identifier: GPL-2.0
"""The trace is safe before a report prints its first line, however the report ends."""

import re
from dataclasses import dataclass

import pytest

from harness import story, vm
from harness.crashes import DIRECT
from harness.failures import LOAD, trigger
from harness.record import Copy, Reason, Record

RCU = ("cd /sys/module; echo 3 > rcupdate/parameters/rcu_cpu_stall_timeout; sleep 1; "
       "echo 30 > ptlog_crash/parameters/seconds; "
       "sysctl kernel.panic_on_rcu_stall=1 kernel.max_rcu_stall_to_panic=2; ")


@dataclass(frozen=True)
class Report:
    reason: int
    command: str
    function: str
    append: str = ""
    kernel: str = "ours"


def lkdtm(reason, name, function="", **rest):
    return Report(reason, f"echo {name} > {DIRECT}", function or f"lkdtm_{name}", **rest)


REPORTS = {
    "slab": lkdtm(Reason.SLAB, "SLAB_LINEAR_OVERFLOW", append="slab_debug=FZ,kmalloc-1k "
                  "panic_on_warn=1"),
    "schedule_bug": Report(Reason.SCHEDULE_BUG, trigger("sleep_atomic"),
                           "ptlog_crash_sleep_atomic", "panic_on_warn=1"),
    "warn_limit": Report(Reason.WARN, f"sysctl kernel.warn_limit=2; {trigger('warn_storm')}",
                         "ptlog_crash_warn"),
    "rcu_stall": Report(Reason.RCU_STALL, RCU + trigger("stall"), "ptlog_crash_stall"),
    "list": lkdtm(Reason.LIST, "CORRUPT_LIST_ADD", append="oops=panic", kernel="debug"),
    "usercopy": lkdtm(Reason.USERCOPY, "USERCOPY_KERNEL", append="oops=panic", kernel="debug"),
    "kfence": lkdtm(Reason.KFENCE, "KFENCE_READ_AFTER_FREE", kernel="debug",
                    append="kfence.sample_interval=10 panic_on_warn=1"),
    "kasan": lkdtm(Reason.KASAN, "SLAB_LINEAR_OVERFLOW", append="panic_on_warn=1", kernel="kasan"),
    "ubsan": lkdtm(Reason.UBSAN, "ARRAY_BOUNDS", append="panic_on_warn=1", kernel="kasan"),
}


def die(directory, command, append="", kernel="ours"):
    """The ring is so small that a few lines on the serial console overwrite it."""
    run = vm.boot(directory, f"{LOAD}dmesg -n 8; {command}", ram=directory / "ram", smp=1,
                  mem=256 if kernel == "ours" else 512, kernel=kernel,
                  append=f"early_pt early_pt_buf_len=128K {append}")
    assert "Kernel panic" in run.console, run
    report = story.report(directory / "ram")
    (record,) = Record.all_in_ram(directory / "ram")
    return run, record, report


def functions(report):
    return [(line.get("function") or "").partition(".")[0] for line in report["path"]]


@pytest.mark.parametrize("name", [name if name == "slab" else
                                  pytest.param(name, marks=pytest.mark.full) for name in REPORTS])
def test_a_panic_adopts_the_copy_from_before_the_first_line(tmp_path, name):
    expected = REPORTS[name]
    run, record, report = die(tmp_path, expected.command, expected.append, expected.kernel)
    assert expected.function in functions(report)
    (copy,) = (copy for copy in record.copies if copy.flags & Copy.ADOPTED)
    assert copy.freezes[0].reason == expected.reason
    summary = re.findall(r"\] ptlog: (.*)", run.console.partition("Kernel panic")[2])
    assert "went by" in summary[0] and "panic" not in summary[0]
    assert not any("ptlog_keep_trace" in line for line in summary[-3:])


def test_a_warning_past_the_bound_on_copies_keeps_its_trace_if_it_panics(tmp_path):
    _, record, report = die(tmp_path, f"sysctl kernel.warn_limit=7; {trigger('warn_storm')}")
    assert report["signature"] == "warn:ptlog_crash_warn" and report["fault"]["in_trace"]
    assert "ptlog_crash_last_step" in functions(report)
    assert record.status.copies < 7
    assert [freeze.reason for freeze in record.freezes] == [Reason.WARN, Reason.PANIC]
