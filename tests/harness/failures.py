# SPDX-License-Identifier: GPL-2.0
"""Each way in which the kernel reaches a fatal freeze, for the tests and the benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import model, vm
from .record import Reason, Record, bytes_since

LOAD = "insmod /opt/kernel/ptlog_crash.ko; "
TRIGGER = "/sys/module/ptlog_crash/parameters/trigger"
FROM_OUTSIDE = "mkfifo /tmp/never; echo '<0>strike now' > /dev/kmsg; read x < /tmp/never"
# Valid, uncorrected, enabled, and the processor's context is corrupt.
FATAL_MCE = "mce -b 0 1 0xb200000000000000 0x5 0 0"


def trigger(name: str) -> str:
    return f"echo {name} > {TRIGGER}"


@dataclass(frozen=True)
class Failure:
    reason: int
    command: str
    append: str = ""
    # Where to measure from, if the fault is a call or may come in user mode, and so is no packet.
    function: str = ""
    monitor: str = ""


FAILURES = {
    "oops": Failure(Reason.OOPS, trigger("oops"), "oops=panic"),
    "bug": Failure(Reason.BUG, trigger("bug"), "oops=panic"),
    "panic": Failure(Reason.PANIC, trigger("panic"), function="ptlog_crash_panic"),
    "post_notifiers": Failure(Reason.PANIC, trigger("panic"), "crash_kexec_post_notifiers",
                              "ptlog_crash_panic"),
    "panic_on_warn": Failure(Reason.WARN, trigger("warn"), "panic_on_warn=1", "ptlog_crash_warn"),
    "sysrq": Failure(Reason.SYSRQ, "echo c > /proc/sysrq-trigger", function="write_sysrq_trigger"),
    "double_fault": Failure(Reason.DOUBLE_FAULT, trigger("double_fault")),
    "stack_overflow": Failure(Reason.STACK_OVERFLOW,
                              "echo EXHAUST_STACK > /sys/kernel/debug/provoke-crash/DIRECT",
                              "oops=panic quiet"),
    "in_irq": Failure(Reason.OOPS, trigger("irq")),
    "in_nmi": Failure(Reason.OOPS, trigger("nmi")),
    "two_cpus": Failure(Reason.OOPS, trigger("two_cpus"), "oops=panic"),
    "busy_peer": Failure(Reason.PANIC, trigger("busy_peer"), function="ptlog_crash_busy_peer"),
    "deaf_peer": Failure(Reason.PANIC, trigger("deaf_peer"), function="ptlog_crash_deaf_peer"),
    "outside_nmi": Failure(Reason.NMI, "echo 0 > /proc/sys/kernel/nmi_watchdog; " + FROM_OUTSIDE,
                           "unknown_nmi_panic", "asm_exc_nmi", "nmi"),
    "machine_check": Failure(Reason.MACHINE_CHECK, FROM_OUTSIDE, "", "asm_exc_machine_check",
                             FATAL_MCE),
    "hard_lockup": Failure(Reason.HARD_LOCKUP,
                           "echo 1 > /proc/sys/kernel/watchdog_thresh; "
                           "echo HARDLOCKUP > /sys/kernel/debug/provoke-crash/DIRECT",
                           "nmi_watchdog=panic"),
}


@dataclass(repr=False)
class Crash:
    run: vm.Run
    record: Record
    function: int

    def delay(self) -> int:
        """The bytes of trace from the fault to the freeze of its CPU."""
        first = self.record.freezes[0]
        trace = self.record.trace(first.cpu)
        return bytes_since(trace, self.function or first.ip)


def crash(directory: Path, failure: Failure, before: str = "", qemu: Sequence[str] = (),
          **options: object) -> Crash:
    find = (f"grep -m1 -w {failure.function} /proc/kallsyms > /share/function; "
            if failure.function else "")
    run = vm.boot(directory, LOAD + before + find + failure.command, ram=directory / "ram",
                  append=f"early_pt early_pt_buf_len=256K {failure.append}",
                  qemu=[*model.options(log=directory / "model.log"), *qemu],
                  on=[("strike now", failure.monitor)] if failure.monitor else [], **options)
    records = Record.all_in_ram(directory / "ram")
    record = next(record for record in records if record.freezes)
    return Crash(run, record, int(run.text("function").split()[0], 16) if find else 0)
