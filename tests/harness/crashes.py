# SPDX-License-Identifier: GPL-2.0
"""Crashes of a guest by name: LKDTM's in upper case, those of our test modules in lower case."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import story, vm

DIRECT = "/sys/kernel/debug/provoke-crash/DIRECT"
WATCHDOG = "echo 1 > /proc/sys/kernel/watchdog_thresh"


@dataclass(frozen=True)
class Expected:
    """The kind of fault, the function that it is in, and those that the path must have too."""

    kind: str
    function: str
    also: tuple[str, ...] = ()


def _in(kind: str, *names: str) -> dict[str, Expected]:
    return {name: Expected(kind, f"lkdtm_{name}") for name in names}


# The kernel kills the task and goes on, so one boot serves for all of these.
SURVIVED = {
    **_in("bug", "BUG"),
    **_in("warn", "WARNING", "WARNING_MESSAGE", "REFCOUNT_INC_OVERFLOW", "REFCOUNT_DEC_ZERO",
          "REFCOUNT_INC_ZERO", "REFCOUNT_SUB_AND_TEST_NEGATIVE"),
    **_in("bad_write", "EXCEPTION", "WRITE_RO", "WRITE_RO_AFTER_INIT", "WRITE_KERN",
          "VMALLOC_LINEAR_OVERFLOW"),
    **_in("bad_read", "ACCESS_NULL", "ACCESS_USERSPACE", "STACK_GUARD_PAGE_TRAILING"),
    **_in("stack_overflow", "STACK_GUARD_PAGE_LEADING"),
    **{f"EXEC_{place}": Expected("wild_call", "execute_location", (f"lkdtm_EXEC_{place}",))
       for place in ("DATA", "STACK", "KMALLOC", "VMALLOC", "RODATA", "NULL")},
    **_in("wild_call", "EXEC_USERSPACE"),
    "demo": Expected("wild_call", "demo_complete", ("demo_cancel_request",)),
    "use_after_free": Expected("wild_call", "ptlog_crash_use"),
}
FATAL = {
    **_in("panic", "PANIC"),
    "PANIC_STOP_IRQOFF": Expected("panic", "panic_stop_irqoff_fn"),
    "CORRUPT_STACK": Expected("panic", "lkdtm_CORRUPT_STACK", ("__lkdtm_CORRUPT_STACK",)),
    "CORRUPT_STACK_STRONG": Expected("panic", "lkdtm_CORRUPT_STACK_STRONG",
                                     ("__lkdtm_CORRUPT_STACK",)),
    "EXHAUST_STACK": Expected("stack_overflow", "recursive_loop", ("lkdtm_EXHAUST_STACK",)),
    **{name: Expected(kind, f"lkdtm_{name}", ("lkdtm_do_action", "direct_entry"))
       for name, kind in (("SOFTLOCKUP", "soft_lockup"), ("SPINLOCKUP", "soft_lockup"),
                          ("HARDLOCKUP", "hard_lockup"))},
    "double_fault": Expected("double_fault", "ptlog_crash_double_fault"),
}


def trigger(name: str) -> str:
    """A command that causes the crash, and of which the shell survives a killed task."""
    if name == "demo":
        return ("insmod /opt/kernel/ptlog_demo.ko; "
                "sh -c 'echo run > /sys/module/ptlog_demo/parameters/request'")
    if name.islower():
        return ("[ -e /sys/module/ptlog_crash ] || insmod /opt/kernel/ptlog_crash.ko; "
                f"sh -c 'echo {name} > /sys/module/ptlog_crash/parameters/trigger'")
    if name == "SPINLOCKUP":
        return f"/share/write_twice {DIRECT} {name}"
    return f"sh -c 'echo {name} > {DIRECT}'"


def survive(directory: Path, names: Iterable[str], first: Mapping[str, str] = {},
            last: Mapping[str, str] = {}) -> vm.Run:
    """Leaves NAME.ptlog for each, and its oops as the output of the case."""
    scripts = {name: f"dmesg -c > /dev/null; echo arm > /sys/kernel/ptlog/state; {trigger(name)}\n"
                     f"dmesg; ptlog save -o /tmp/saved && cp /tmp/saved {name}.ptlog"
               for name in names}
    return vm.cases(directory, {**first, **scripts, **last}, timeout=3000,
                    append="early_pt early_pt_freeze=warn")


def backtrace(log: str) -> list[str]:
    """The functions that the kernel's unwinder is sure of in the first trace, innermost first."""
    lines = log.partition("Call Trace:")[2].partition("</TASK>")[0]
    return re.findall(r"\]  (\w+)\S*\+0x", lines)


def die(directory: Path, name: str) -> Path:
    """Returns a trace that was saved from the RAM of the dead guest."""
    ram, saved = directory / "ram", directory / f"{name}.ptlog"
    append = "early_pt oops=panic softlockup_panic=1 nmi_watchdog=panic"
    # The watchdog is ten times as quick as by default, so the ring is smaller too.
    if "LOCKUP" in name:
        append += " early_pt_buf_len=256K"
    if name == "SPINLOCKUP":
        vm.compile(vm.CHECKOUT / "tests/report/write_twice.c", directory, "-static")
    # A second CPU that waits for the stuck one could be the first that the watchdog catches.
    script, cpus = (f"{WATCHDOG}; {trigger(name)}", 1) if "LOCKUP" in name else (trigger(name), 2)
    run = vm.boot(directory, script, ram=ram, mem=256, smp=cpus, timeout=3000, append=append)
    assert "Kernel panic" in run.console, run
    story.text("save", ram, "-o", saved)
    ram.unlink()
    return saved


def check(saved: Path, expected: Expected) -> None:
    report = story.report(saved)
    path = [line["function"] for line in report["path"] if line.get("function")]
    shown = {name.partition(".")[0] for name in path}
    assert report["signature"] == f"{expected.kind}:{expected.function}", report["fault"]
    assert report["fault"]["in_trace"]
    assert {expected.function, *expected.also} <= shown
    text = story.text("report", saved)
    assert expected.function in text.splitlines()[0] and len(text.splitlines()) <= 80
