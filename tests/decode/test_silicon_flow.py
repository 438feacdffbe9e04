# SPDX-License-Identifier: GPL-2.0
"""Traces from a Broadwell and a Skylake Xeon with their programs, from lldb, against libipt."""

import json
from itertools import groupby
from pathlib import Path

import pytest

from harness import libipt, streams, truth
from harness.streams import MODE64, Line, fup, pge, psb
from ptbuild import peers

pytestmark = pytest.mark.full

# A bundle's description, one of its streams, and the causes of its gaps. The bundles lack libc
# and ld.so. The last two streams are cut out of rings, and have had a newline appended.
TRACES = [
    ("intelpt-trace/trace.json", "3842849.trace", []),
    ("intelpt-trace-multi-file/multi-file-no-ld.json", "multi-file.trace", ["no_code"] * 2),
    ("intelpt-multi-core-trace/trace.json", "cores/45.intelpt_trace", ["no_sync", "corrupt"]),
    ("intelpt-multi-core-trace/trace.json", "cores/51.intelpt_trace",
     ["no_sync", "no_code", "no_code", "no_code", "corrupt"]),
]


def stretches(addresses: list[int]) -> list[list[int]]:
    return [list(run) for is_gap, run in groupby(addresses, libipt.GAP.__eq__) if not is_gap]


def from_packet(data: bytes, packet: Line) -> bytes:
    """The stream from this packet on, with a PSB+ for libipt, which starts nowhere else."""
    if "ip" not in packet:
        return data[packet["offset"]:]
    ip = int(packet["ip"], 16)
    head = {"tip": psb(ip), "fup": psb(ip) + fup(ip), "tip_pge": psb() + MODE64 + pge(ip)}
    return head[packet["type"]] + data[packet["offset"] + packet["bytes"]:]


@pytest.mark.parametrize("bundle, name, causes", TRACES, ids=[name for _, name, _ in TRACES])
def test_the_flow_is_libipts(tmp_path: Path, bundle: str, name: str, causes: list[str]) -> None:
    path = peers.lldb_traces() / bundle
    description, stream = json.loads(path.read_text()), path.parent / name
    model = "{family}/{model}".format(**description["cpuInfo"])
    code, words = [], ["--pt", stream, "--model", model]
    for module in description["processes"][0]["modules"]:
        elf = path.parent / module["file"]
        bias = module["loadAddress"] - libipt.segments(elf)[0].address
        code += libipt.segments(elf, bias)
        words += ["-e", f"{elf}:{bias:x}"]

    lines = streams.ptlog("insns", *words)[1:]
    assert [line["cause"] for line in lines if line["type"] == "gap"] == causes
    # Each stretch between two gaps, by the offset of the packet at which it begins.
    ours: dict[int, list[int]] = {}
    offset = 0
    for line in lines:
        if line["type"] == "gap":
            offset = line["offset"] + line["bytes"]
        elif line["type"] == "insn":
            ours.setdefault(offset, []).append(int(line["at"]["address"], 16))
    assert ours

    # All that libipt finds is there. It finds less, since after an error it skips to a PSB.
    for theirs in stretches(libipt.decode(stream, code, model).addresses.tolist()):
        assert any(stretch[-len(theirs):] == theirs for stretch in ours.values())

    packets = {line["offset"]: line for line in streams.ptlog("packets", *words)[1:]}
    rest = tmp_path / "rest.pt"
    for offset, stretch in ours.items():
        rest.write_bytes(from_packet(stream.read_bytes(), packets[offset]))
        found = libipt.decode(rest, code, model).addresses.tolist()
        truth.assert_same(stretch, stretches(found)[0])
