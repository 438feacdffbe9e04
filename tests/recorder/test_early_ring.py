# SPDX-License-Identifier: GPL-2.0
"""The first ring, which has to last until setup_arch() can allocate memory."""

import json
import math

import pytest

from harness import nm, tool, vm
from harness.record import Cause, Entry, Record, Ring

# Counted in the image of Debian's 6.12.122, and rounded up.
DEBIAN = {"jump_label_init": 10000, "static_call_init": 8000}
TABLES = {"jump_label_init": ("__jump_table", 16), "static_call_init": ("static_call_sites", 8)}
BROADWELL_RING = 2 << 20


def table_size(vmlinux, name, entry_size):
    symbols = nm.addresses(vmlinux)
    return (symbols[f"__stop_{name}"] - symbols[f"__start_{name}"]) // entry_size


def bytes_by_function(ram):
    """How much trace each call from setup_arch() makes. Each PSB gives an offset its time."""
    packets = tool.run("packets", ram, "--json").stdout.splitlines()
    psbs = [json.loads(line) for line in packets if '"psb"' in line]
    calls = [line for line in tool.lines("calls", ram, "--function=setup_arch", "--depth=2")
             if line["type"] == "call"]
    offsets = [max((psb["offset"] for psb in psbs if psb["tsc"] <= call["tsc"]), default=0)
               for call in calls]
    return {call["function"]: after - before
            for call, before, after in zip(calls, offsets, offsets[1:])}


@pytest.mark.parametrize("append", [
    pytest.param("", marks=pytest.mark.full), "earlyprintk=ttyS0,115200"])
def test_on_broadwell_it_would_hold_a_distributions_tables_too(tmp_path, append):
    run = vm.boot(tmp_path, "true", cpu="broadwell", smp=1, mem=256, ram=tmp_path / "ram",
                  append=f"early_pt=once early_pt_buf_len=4M loglevel=7 {append}",
                  on=[("early_pt: recording into", "end")])
    assert run.status == 0, run
    written = bytes_by_function(tmp_path / "ram")
    (record,) = Record.all_in_ram(tmp_path / "ram")
    move = next(record.entries(record.cpus[0].store, Entry.STOP))
    assert move.cause == Cause.MOVE and not record.cpus[0].ring.flags & Ring.WRAPPED

    total = move.offset
    for function, entries in DEBIAN.items():
        ours = table_size(tmp_path / "vmlinux", *TABLES[function])
        total += written[function] * (entries * math.log(entries) / (ours * math.log(ours)) - 1)
    print(f"{move.offset} bytes; with Debian's tables, {total:.0f}")
    assert total < BROADWELL_RING * 3 / 4
