# SPDX-License-Identifier: GPL-2.0
"""Traces from a Skylake, against the counts that libipt's packet decoder gives for them."""

from collections import Counter

import pytest

from harness import streams, vm

TRACES = vm.CHECKOUT.parent / "shared/traces"
FIRST, PIPED = "perf.data.intel_pt-4.14", "perf.data.piped.intel_pt-4.14"
COLUMNS = ("psb", "tnt8", "tip", "tip_pge", "fup", "pip", "mode", "tsc", "mtc", "pad")
# File, offset, bytes; the counts; the results of branches, and how many are "taken".
STREAMS = [
    (FIRST, 0x29f0, 12240, (1, 8242, 505, 1, 10, 15, 2, 1, 325, 874), 47456, 27035),
    (FIRST, 0x77b8, 137728, (9, 61274, 11534, 9, 139, 426, 32, 23, 2477, 19142), 329792, 159092),
    (PIPED, 0x7f90, 76400, (5, 42799, 6289, 1, 59, 143, 16, 10, 1561, 6487), 235510, 113024),
    (PIPED, 0x1c8c0, 68192, (5, 26671, 5589, 7, 85, 285, 16, 11, 1489, 11138), 141357, 73779),
]

pytestmark = pytest.mark.skipif(not TRACES.is_dir(), reason=f"the traces are not in {TRACES}")


def cut(directory, name, offset, size):
    stream = directory / "stream.pt"
    stream.write_bytes((TRACES / name).read_bytes()[offset:offset + size])
    return stream


@pytest.mark.parametrize("name, offset, size, counts, results, taken", STREAMS)
def test_packet_counts(tmp_path, name, offset, size, counts, results, taken):
    stream = cut(tmp_path, name, offset, size)
    expected = dict(zip(COLUMNS, counts))
    expected |= {"psbend": expected["psb"], "tip_pgd": expected["tip_pge"],
                 "tma": expected["tsc"], "cbr": expected["tsc"]}

    stats = streams.ptlog("stats", "--pt", stream)[0]["streams"][0]
    counted = +Counter(stats["packets"])
    packets = streams.ptlog("packets", "--pt", stream)[1:]
    assert Counter(packet["type"] for packet in packets) == counted

    counted["mode"] = counted.pop("mode_exec") + counted.pop("mode_tsx")
    assert counted == expected
    assert stats["bytes"] == size
    assert {gap["cause"] for gap in stats["gaps"]} == {"no_code"}
    branches = "".join(packet.get("branches", "") for packet in packets)
    assert (len(branches), branches.count("T")) == (results, taken)


def test_mtc_packets_lead_up_to_each_psb(tmp_path):
    """Time by MTC alone ends up a period behind at most, or two if an MTC is inside the PSB+."""
    stream = cut(tmp_path, *STREAMS[1][:3])
    packets = streams.ptlog("packets", "--pt", stream,
                            "--config", "mtc_period=3,tsc_art_ratio=100:2")[1:]
    lags, tracing = [], False
    for before, packet in zip(packets, packets[1:]):
        tracing = packet["type"] == "tip_pge" or tracing and packet["type"] != "tip_pgd"
        if packet["type"] == "psb" and tracing:
            lags.append(packet["tsc"] - before["tsc"])
    assert len(lags) >= 6
    assert all(0 <= lag < 2 * 400 for lag in lags), lags
