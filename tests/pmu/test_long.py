# SPDX-License-Identifier: GPL-2.0
"""The kernel's own test script, the largest buffers, overflow, and BTS sampling under load."""

import re

import numpy as np
import pytest

from harness import libipt, model, truth, vm
from pmu import guests

pytestmark = pytest.mark.full


def outcomes(directory, cpu, kernel):
    """The script exits with 0 when its cases skip, so each case is read from its output."""
    path = vm.build("path", "linux") / "tools/perf/tests/shell/test_intel_pt.sh"
    script = f"cd /tmp; PATH=/opt/bin:/usr/bin /usr/bin/dash {path} > log 2>&1; cat log"
    guest = guests.run(directory, ["loop"], {"script": script},
                       cpu=cpu, kernel=kernel, append="early_pt", timeout=3000)
    assert guests.faults(guest) == []
    cases = re.findall(r"^--- (Test .*?) +---\n(.*?)(?=^--- )", guest.output("script"), re.M | re.S)
    return {name: "passed" if text.rstrip().endswith("OK") else
            "skipped" if re.search("SKIP|skipping", text) else "failed" for name, text in cases}


def test_the_kernels_script_passes_as_on_stock(tmp_path):
    stock, ours = (outcomes(tmp_path / kernel, "gracemont", kernel) for kernel in ("stock", "ours"))
    print(stock, ours)
    assert len(ours) == len(stock) >= 14 and list(stock.values()).count("passed") >= 10
    assert [name for name in stock if stock[name] == "passed" != ours[name]] == []


def test_large_and_scattered_buffers(tmp_path):
    """A watermark of a page makes the core allocate single pages, and so several tables."""
    cases = {"small": "pages=1024 rounds=2500", "gibibyte": "pages=262144 rounds=2500",
             "gibibyte_snapshot": "pages=262144 samples=1 snapshot=1",
             "scattered": "pages=1024 watermark=4096 rounds=2500"}
    guest = guests.run(tmp_path, ["record"],
                       {name: guests.record(name, f"config=0x800 {options}")
                        for name, options in cases.items()}, mem=2048)
    assert guests.faults(guest) == []
    reference = guests.instructions(guest, "small", "skylake")
    assert guests.counts(guest, "scattered")["bytes"] > 507 * guests.PAGE
    assert guests.counts(guest, "gibibyte_snapshot")["samples"] > 0
    for name in "gibibyte", "scattered":
        truth.assert_same(guests.instructions(guest, name, "skylake"), reference)


@pytest.mark.parametrize("cpu", model.CPUS)
def test_overflow_and_late_pmis_lose_only_what_they_must(tmp_path, cpu):
    guest = guests.run(tmp_path, ["record"],
                       {"trace": guests.record("trace", "pages=16 watermark=16384")}, cpu=cpu,
                       append="early_pt=once early_pt_buf_len=64K", qemu=truth.plugin(tmp_path),
                       model_options=guests.AWKWARD | {"overflow": 5000})
    assert guests.faults(guest) == [] and guests.counts(guest, "trace")["truncated"] == 0
    ran = truth.Cpu(tmp_path, 0).addresses()
    ran = ran[guests.within(ran, tmp_path / "record")]
    found = guests.decode(guest, "trace", cpu).addresses
    stretches = np.split(found, np.flatnonzero(found == libipt.GAP))
    stretches = [each[guests.within(each, tmp_path / "record")] for each in stretches]
    assert len(stretches) > 3 and sum(map(len, stretches)) > len(ran) // 2
    assert all(guests.is_part(each, ran) for each in stretches)


def test_36_million_samples_complete_and_any_loss_is_reported(tmp_path):
    guest = guests.run(tmp_path, ["sample"], {"run": "/tmp/sample rounds=42000 read=20"},
                       append="early_pt", timeout=6000)
    counts = guests.counts(guest, "run")
    assert guests.faults(guest) == []
    assert counts["branches"] >= 36_000_000 and counts["lost"] == 0


@pytest.mark.parametrize("append", ["", "early_pt"])
def test_sampling_and_perf_top_both_get_their_data(tmp_path, append):
    guest = guests.run(tmp_path, ["loop"], {"both": f"""cd /tmp; mkfifo keys
        perf top --stdio -d 1 -F 200 < keys > top 2>&1 &
        exec 3> keys
        until grep -q PerfTop top; do sleep 1; done
        {guests.PERF_RECORD} -e branches:u -c 1 -m1024 -- ./loop 40 || exit
        until grep -q run_round top; do ./loop 2000; done
        kill $!; cp top data /share"""}, append=append, timeout=3000)
    guest.output("both")
    assert guests.faults(guest) == []
    sources = guests.numbers(guests.perf("script", "-F", "ip", "-i", tmp_path / "data"))
    assert guests.within(sources, tmp_path / "loop").sum() > 40 * 200 * 3
