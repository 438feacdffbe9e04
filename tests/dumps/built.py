# SPDX-License-Identifier: GPL-2.0
"""What the tests on built dumps share."""

import random
import subprocess

from harness import memory, tool

SECRET = b"correct horse battery staple"


def some_calls(count, seed=1, names=memory.FUNCTIONS[1:]):
    return random.Random(seed).choices(names, k=count)


def crashed(*traces, ring=None, **options):
    """A kernel that panicked, with a CPU for each list of calls."""
    kernel = memory.Kernel(**options)
    for calls in traces:
        kernel.add_cpu(kernel.trace(calls), **ring or {})
    kernel.freeze(memory.PANIC, message="boom")
    return kernel


CALLS = [some_calls(3000, seed) for seed in (1, 2)]


def assert_whole(*words, **options):
    """The input has the trace of crashed(*CALLS)."""
    for cpu, calls in enumerate(CALLS):
        assert tool.called(*words, f"--cpu={cpu}", **options) == calls
    assert tool.gaps(*words, **options) == [set(), set()]


def notes(*words, **options):
    return [note["code"] for note in tool.document("status", *words, **options)["notes"]]


def link(path, code, symbols, *flags):
    """An ELF file with these bytes as its text, and functions at these offsets."""
    lines = [".text", ".Lbase:", f".byte {','.join(map(str, code))}"]
    for name, offset in symbols.items():
        lines += [f".globl {name}", f".type {name}, @function", f".set {name}, .Lbase + {offset}"]
    subprocess.run(["gcc", "-nostdlib", "-x", "assembler", "-", "-o", path, *flags],
                   input="\n".join(lines) + "\n", text=True, check=True)
    return path


def vmlinux(path, kernel, build_id=memory.BUILD_ID):
    symbols = {name: memory.SLOT * index for index, name in enumerate(memory.FUNCTIONS)}
    return link(path, kernel.text, {**symbols, "_etext": len(kernel.text)}, "-static",
                f"-Wl,-e,dispatch,-Ttext={memory.LINK_ADDRESS:#x},--build-id=0x{build_id.hex()}")


def is_tail(found, calls, least):
    return len(found) >= least and found == calls[-len(found):]
