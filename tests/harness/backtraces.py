# SPDX-License-Identifier: GPL-2.0
"""Holds the stack of a report against the backtrace that the kernel's own unwinder printed."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

# A report names the entry code for its event, and passes over thunks and ftrace's trampolines.
UNNAMED = re.compile(r"asm_|entry_|error_entry|error_return|paranoid_|common_interrupt_return|"
                     r"(first|repeat|end_repeat|nested)_nmi|nmi_(restore|swapgs)|swapgs_|"
                     r"ret_from_fork_asm|common_startup_64|syscall_return_via|restore_regs|"
                     r"native_irq_return|ftrace_(regs_)?call|ftrace_trampoline|"
                     r"__fentry__|__SCT__|.*_thunk")
# A backtrace that has one of these is whole.
ROOTS = {"do_syscall_64", "ret_from_fork", "start_secondary", "start_kernel"}
SURE_FRAME = re.compile(r"(?: |RIP: 0010:)([\w.]+)\+0x")


def _plain(name: str) -> str:
    return name.partition(".")[0]


def of_log(log: Sequence[str], innermost: str) -> list[str]:
    """The functions that the unwinder is sure of, from this one outwards."""
    found = [_plain(match[1]) for match in map(SURE_FRAME.match, log[:log.index(" </TASK>")])
             if match]
    return [name for name in found[found.index(innermost):] if not UNNAMED.match(name)]


def has_tail_call(vmlinux: Path, function: str) -> bool:
    symbols = subprocess.check_output(["nm", "-S", vmlinux], text=True)
    for start, size in re.findall(rf"^(\w+) (\w+) [tTW] {function}(?:\.\S+)?$", symbols, re.M):
        code = subprocess.check_output(
            ["objdump", "-d", f"--start-address=0x{start}",
             f"--stop-address={int(start, 16) + int(size, 16):#x}", vmlinux], text=True)
        targets = re.findall(r"\tj\w+ +\w+ <([\w.]+)>", code)
        if any(_plain(target) != function and "return_thunk" not in target for target in targets):
            return True
    return False


def check(stack: Sequence[dict], backtrace: Sequence[str], vmlinux: Path) -> int:
    """Returns how many frames agree. `stack` is as in a report's JSON.

    The stack may end sooner, where the trace does. It also has the functions that left by a tail
    call, which the code must bear out. Frames that it calls unsure may be anything.
    """
    ours = [_plain(frame["function"] or "?") for frame in reversed(stack) if not frame["unsure"]]
    ours = [name for name in ours[ours.index(backtrace[0]):] if not UNNAMED.match(name)]
    agreed = 0
    for name in ours:
        if agreed < len(backtrace) and name == backtrace[agreed]:
            agreed += 1
        elif agreed < len(backtrace) or ROOTS & set(backtrace):
            assert name not in backtrace[agreed:] and has_tail_call(vmlinux, name), \
                f"{name} is out of place in {ours}; the kernel has {backtrace}"
    return agreed
