# SPDX-License-Identifier: GPL-2.0
"""The end of each ring in a vmcore, with KASLR and makedumpfile -c -d 31, against the truth."""

import shutil

import pytest

from harness import streams, truth, vm

LAST = 100_000
# Each CPU goes round its ring, whichever of them did the work of booting.
CRASH = """
for cpus in 1 2; do taskset $cpus dd if=/dev/zero of=/dev/null bs=1 count=20000 2> /dev/null; done
insmod /opt/kernel/ptlog_demo.ko
echo run > /sys/module/ptlog_demo/parameters/request
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("crash")
    run = vm.boot(directory, CRASH, kdump=True, append="early_pt early_pt_buf_len=512K oops=panic",
                  qemu=truth.plugin(directory), timeout=1800)
    assert run.status == 0, run
    yield run
    shutil.rmtree(directory / "truth")


def test_the_rings_have_wrapped_and_lose_nothing_else(run):
    assert (run.directory / "vmcore").read_bytes().startswith((b"KDUMP", b"makedumpfile"))
    found = streams.ptlog("stats", run.directory / "vmcore")[0]["streams"]
    assert [[gap["cause"] for gap in stream["gaps"]] for stream in found] == [["wrap"], ["wrap"]]


@pytest.mark.parametrize("number", [0, 1])
def test_the_last_instructions_equal_the_ground_truth(run, number):
    found, listed = [], 0
    core = run.directory / "vmcore"
    for line in streams.ptlog("insns", core, "--cpu", number, "--last", LAST)[1:]:
        if line["type"] == "insn":
            found.append(int(line["at"]["address"], 16))
            listed += 1
        elif line.get("software"):
            # The ground truth leaves out INT3.
            del found[-1:]
    assert listed == LAST

    cpu = truth.Cpu(run.directory, number)
    ran = truth.kernel(cpu.addresses(cpu.windows()[-1], last=200 * LAST))
    truth.assert_same(found, ran[-len(found):])
