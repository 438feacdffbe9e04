# SPDX-License-Identifier: GPL-2.0
"""Holds the stack of a report against the kernel's own backtrace, or against the real stack."""

import bisect
import functools
import re
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

from . import nm

# A report names the entry code for its event, and passes over thunks and ftrace's trampolines.
UNNAMED = re.compile(r"asm_|entry_|error_entry|error_return|paranoid_|common_interrupt_return|"
                     r"(first|repeat|end_repeat|nested)_nmi|nmi_(restore|swapgs)|swapgs_|"
                     r"ret_from_fork_asm|common_startup_64|syscall_return_via|restore_regs|"
                     r"native_irq_return|ftrace_(regs_)?call|ftrace_trampoline|"
                     r"__fentry__|__SCT__|.*_thunk")
# A function that has jumped to one of these has left no address, so any may be in that place.
RETURN_THUNK = re.compile(r"\w*return_thunk")
RETURNING = "(returning)"
# A backtrace that has one of these is whole.
ROOTS = {"do_syscall_64", "ret_from_fork", "start_secondary", "start_kernel"}
# These call on with the stack pointer in another stack, and a CPU saves only one.
STACK_SWITCHES = re.compile(r"sysvec_\w+|common_interrupt|do_softirq|__switch_to_asm")
# An NMI can come before an entry from user mode has reached the task's stack.
OUTERMOST_STACKS = (" </TASK>", " </ENTRY_TRAMPOLINE>")
SURE_FRAME = re.compile(r"(?: |RIP: 0010:)([\w.]+)\+0x")


def _plain(name: str) -> str:
    return name.partition(".")[0]


def of_log(log: Sequence[str], innermost: str) -> list[str]:
    """The functions that the unwinder is sure of, from this one outwards."""
    end = min(log.index(line) for line in OUTERMOST_STACKS if line in log)
    found = [_plain(match[1]) for match in map(SURE_FRAME.match, log[:end]) if match]
    return [RETURNING if RETURN_THUNK.fullmatch(name) else name
            for name in found[found.index(innermost):]
            if RETURN_THUNK.fullmatch(name) or not UNNAMED.match(name)]


@functools.cache
def _functions(vmlinux: Path) -> list[tuple[int, int, str]]:
    """The start, the end and the name of each, in order."""
    return sorted((symbol.start, symbol.end, _plain(symbol.name))
                  for symbol in nm.symbols(vmlinux) if symbol.size and symbol.kind in "tTW")


@functools.cache
def has_tail_call(vmlinux: Path, function: str) -> bool:
    for start, end, _ in (each for each in _functions(vmlinux) if each[2] == function):
        code = subprocess.check_output(["objdump", "-d", f"--start-address={start:#x}",
                                        f"--stop-address={end:#x}", vmlinux], text=True)
        targets = re.findall(r"\tj\w+ +\w+ <([\w.]+)>", code)
        if any(_plain(target) != function and "return_thunk" not in target for target in targets):
            return True
    return False


def check(stack: Sequence[dict], backtrace: list[str], vmlinux: Path) -> int:
    """Returns how many frames agree. `stack` is as in a report's JSON.

    The stack may end sooner, where the trace does. It also has the functions that left by a tail
    call, which the code must bear out. Frames that it calls unsure may be anything.
    """
    ours = [_plain(frame["function"] or "?") for frame in reversed(stack) if not frame["unsure"]]
    ours = [name for name in ours[ours.index(backtrace[0]):] if not UNNAMED.match(name)]
    agreed = 0
    for name in ours:
        # What is returning may be one of those that have no name here.
        agreed += backtrace[agreed:agreed + 2] == [RETURNING, name]
        if agreed < len(backtrace) and backtrace[agreed] in (name, RETURNING):
            agreed += 1
        elif agreed < len(backtrace) or ROOTS & set(backtrace):
            assert name not in backtrace[agreed:] and has_tail_call(vmlinux, name), \
                f"{name} is out of place in {ours}; the kernel has {backtrace}"
    return agreed


def _names_at(vmlinux: Path, address: int) -> set[str]:
    """With the aliases. A call that never returns can be the last instruction of its function."""
    functions = _functions(vmlinux)
    after = bisect.bisect(functions, (address + 1,))
    return {name for _, end, name in functions[max(after - 8, 0):after] if address <= end}


def check_real(stack: Sequence[dict], state: SimpleNamespace, offset: int, vmlinux: Path) -> None:
    """Holds `stack` against the registers and stack that a CPU saved. `offset` is KASLR's.

    Each sure frame of the kernel's own code has to have an address there, in order.
    """
    words = [state.ip, *struct.unpack_from(f"<{len(state.stack) // 8}Q", state.stack)]
    real = [names for word in words if (names := _names_at(vmlinux, word - offset))]
    ours = [_plain(frame["function"]) for frame in reversed(stack)
            if frame["function"] and not frame["module"] and not frame["unsure"]]
    ours = [name for name in ours if not UNNAMED.match(name)]
    returning = any(map(RETURN_THUNK.fullmatch, _names_at(vmlinux, state.ip - offset)))
    for name in ours[returning:]:
        if STACK_SWITCHES.fullmatch(name):
            break
        place = next((at for at, names in enumerate(real) if name in names), None)
        # An address of one that has left by a tail call can still be there, but out of order.
        if not has_tail_call(vmlinux, name):
            assert place is not None, f"{name} of {ours} is not in the rest of the stack: {real}"
            del real[:place + 1]
