# SPDX-License-Identifier: GPL-2.0
"""Runs the programs of guest/, and reads the traces of their workload."""

import json
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

from harness import libipt, model, nm, vm

SOURCES = Path(__file__).with_name("guest")
PAGE = 4096
BTS_RECORD = 24
PERF_RECORD = "perf record -B -N --no-bpf-event --synth=no -o /tmp/data"
# perf would spend most of its time reading the kernel's symbols.
HIDE_SYMBOLS = "echo 2 > /proc/sys/kernel/kptr_restrict"
SHOW_SYMBOLS = "echo 0 > /proc/sys/kernel/kptr_restrict"
# Legal behaviour that loses nothing.
AWKWARD = {"seed": 7, "skid": 400, "defer": True, "vary": True, "hold": True}


def run(directory, programs, scripts, qemu=(), model_options=None, **options):
    """The scripts find the programs in /tmp. The model's log is model.log."""
    for name in programs:
        vm.compile(SOURCES / f"{name}.c", directory, "-static", "-pthread")
    misbehaviour = AWKWARD if model_options is None else model_options
    scripts = {"install": f"cp {' '.join(programs)} /tmp; {HIDE_SYMBOLS}"} | scripts
    return vm.cases(directory, scripts, **options,
                    qemu=[*model.options(log=directory / "model.log", **misbehaviour), *qemu])


def record(name, options, program="record"):
    """A script that leaves NAME.trace. It records to memory: the shared folder would sleep."""
    return f"/tmp/{program} out=/tmp/{name}.trace {options} && mv /tmp/{name}.trace /share"


def counts(guest, name):
    return json.loads(guest.output(name))


def log_between(guest, first, last=None):
    """The model's entries from one mark to another, or to the end."""
    entries = model.log(guest.directory / "model.log")
    events = [entry["event"] for entry in entries]
    return entries[events.index(first) + 1:events.index(last) if last else None]


def faults(guest):
    """Kernel warnings, and what the model saw a driver do wrong."""
    return guest.trouble() + [
        entry for entry in model.log(guest.directory / "model.log", "gp", "error", "bts_unmapped")
        if entry["event"] != "gp" or 0x560 <= entry["msr"] <= 0x587]


@cache
def symbols(program):
    """The first address of each symbol, and that after its last."""
    return {symbol.name: (symbol.start, symbol.end)
            for symbol in nm.symbols(program) if symbol.size}


def within(addresses, program, *functions):
    """Which addresses are in these functions; by default, in the workload."""
    found = np.zeros(addresses.shape, bool)
    for name in functions or ("run_round", "step_add", "step_mix", "step_loop"):
        start, end = symbols(program)[name]
        found |= (addresses >= start) & (addresses < end)
    return found


def decode(guest, name, cpu):
    return libipt.decode(guest.directory / f"{name}.trace",
                         libipt.segments(guest.directory / "record"), cpu)


def instructions(guest, name, cpu):
    """The workload's part of a PT trace, which must decode without an error."""
    flow = decode(guest, name, cpu)
    assert flow.errors == []
    return flow.addresses[within(flow.addresses, guest.directory / "record")]


def workload_branches(pairs, program):
    return pairs[within(pairs, program).all(axis=1)]


def branches(guest, name, program="record", ring_pages=None):
    """The workload's (from, to) pairs in a BTS trace. A ring's size is no multiple of a record."""
    data = (guest.directory / f"{name}.trace").read_bytes()
    if ring_pages:
        lap = ring_pages * PAGE
        data = b"".join(data[start:start + lap - lap % BTS_RECORD]
                        for start in range(0, len(data), lap))
    pairs = np.frombuffer(data, "u8").reshape(-1, 3)[:, :2]
    return workload_branches(pairs, guest.directory / program)


def rounds(addresses, program):
    """Splits the workload's instructions at each round."""
    return np.split(addresses, np.flatnonzero(addresses == symbols(program)["run_round"][0]))[1:]


def is_part(part, whole):
    return part.tobytes() in whole.tobytes()


def perf(*words):
    """What perf prints on the host."""
    return subprocess.run([vm.build("perf") / "perf", *words], capture_output=True, text=True,
                          errors="replace", check=True).stdout


def numbers(text):
    """The addresses that perf script printed."""
    return np.array([int(word, 16) for word in text.split() if word != "=>"], "u8")


def halted(options):
    """A script that leaves a task behind whose event has run, and is scheduled out."""
    return (f"/tmp/record {options} halt=1 &\n"
            "while grep -q 'State:.[^TZ]' /proc/$!/status; do sleep 0.01; done")
