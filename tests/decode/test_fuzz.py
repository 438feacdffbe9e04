# SPDX-License-Identifier: GPL-2.0
"""Damaged inputs under ASan and UBSan. FUZZ_SECONDS sets the time of each libFuzzer run."""

import os
import random
import struct
import subprocess

import pytest

from harness import formats, memory, streams, tool
from harness.streams import (OVF, cbr, cfe, cyc, evd, fup, mtc, pgd, pge, pip, psb, tip, tma, tnt,
                             tsc)

FUZZ = streams.TESTS / "fuzz"
# libkdumpfile leaks when it fails, and copes with a malloc() that does.
ASAN = "detect_leaks=0:allocator_may_return_null=1"
# nop; jz; call; ret; jmp *rax; call *rax; jmp; int3; nop
INSNS = [b"\x90", b"\x74\x02", b"\x75\xf0", b"\xe8\x08\0\0\0", b"\xc3", b"\xff\xe0", b"\xff\xd0",
         b"\xeb\x04", b"\xcc", b"\x0f\x1f\x44\0\0"]


def stream_seeds(directory):
    draw = random.Random(1)

    def place():
        return 0x1000 + draw.randrange(256)

    def packets(time):
        return draw.choice([
            psb(place(), tsc(time) + tma(time // 50) + cbr(20)), OVF + fup(place()),
            mtc(time % 256), cyc(7),
            evd(0, 1) + cfe(1, 14) + fup(place()) + tip(place()), pgd() + pge(place()),
            pip(0x2000, draw.random() < 0.1), tip(place()), tip(place()), tnt("TTN"), tnt("T")])

    for number in range(16):
        bts = number % 4 == 3
        setup = (b"".join(draw.choices(INSNS, k=256))[:256] +
                 bytes([2 * number | bts, draw.choice([0x3d, 0x5e, 0x5c])]) +
                 (0x2600 | number % 2 << 32).to_bytes(6, "little") +
                 draw.randbytes(40 if number % 3 else 0).ljust(40, b"\0"))
        body = (b"".join(struct.pack("<3Q", place(), place(), 0) for _ in range(60)) if bts else
                psb(place()) + b"".join(packets(200 * step) for step in range(1, 300)))
        (directory / f"{number}").write_bytes(setup + body)


def input_seeds(directory):
    kernel = memory.Kernel()
    kernel.add_module("extra", ["extra_one", "extra_two"])
    calls = kernel.trace(["alpha+", "beta", "extra_one"] * 200)
    kernel.add_cpu(calls, size=memory.PAGE).entries = [
        memory.switch(memory.START_TSC + 100 * step, (step, b"one"), (step + 1, b"two"))
        for step in range(8)]
    kernel.add_cpu(calls, size=4 * memory.PAGE, region=memory.PAGE)
    kernel.add_cpu(calls, size=memory.PAGE, stopped=False)
    for step in range(8):
        kernel.change(2, memory.START_TSC + 5000 * step, memory.TEXT + 8, b"\xcc", b"\xcc")
    kernel.log = [(10**9, b"Kernel panic - not syncing: test")]
    kernel.freeze(memory.PANIC, message="test")
    image = kernel.build()
    core = formats.elf(directory / "elf", image)
    formats.flattened(directory / "flattened", formats.kdump(directory / "kdump", image))
    tool.run("save", core, "-o", directory / "saved")
    assert tool.called(directory / "saved")
    # Damage gets furthest in these two.
    for name in "elf", "saved":
        for copy in range(2):
            os.link(directory / name, directory / f"{name}.{copy}")


def sideband_seeds(directory):
    (directory / "sideband").write_text(
        "meta family 6\nmeta model 94\nmeta mtc_freq 4\nmeta nom_freq 20\nmeta tsc_ratio 2 100\n"
        "12.5 812 1a000 400000 10000 1a000\t/usr/bin/true\n13.0 0 0 ffffffffc0000000 0 0 a.ko\n")


SEEDS = {"stream": stream_seeds, "input": input_seeds, "sideband": sideband_seeds}


def fuzz(directory, target, *driver):
    """Builds a target. Returns what runs it, and the folder of its seeds."""
    seeds = directory / "seeds"
    seeds.mkdir()
    SEEDS[target](seeds)
    # As a PIE, it can be loaded where ASan wants its heap.
    program = streams.link(directory / target, [*FUZZ.glob(f"{target}*.c"), FUZZ / "common.c"],
                           "-no-pie", *driver, fuzz=True)

    def run(*words):
        done = subprocess.run([program, *words], cwd=directory, capture_output=True, text=True,
                              errors="replace", env=tool.environment(ASAN_OPTIONS=ASAN))
        assert done.returncode == 0, f"in {directory}: {done.stderr[-4000:]}"

    return run, seeds


@pytest.mark.parametrize("target, runs", [
    ("stream", 1000), ("input", 300), ("sideband", 500),
    pytest.param("input", 10_000, marks=pytest.mark.full),
])
def test_seeded_damage(tmp_path, target, runs):
    run, seeds = fuzz(tmp_path, target, FUZZ / "damage.c")
    run(str(runs), *sorted(seeds.iterdir()))


@pytest.mark.full
@pytest.mark.parametrize("target", SEEDS)
def test_libfuzzer(tmp_path, target):
    run, seeds = fuzz(tmp_path, target, "-fsanitize=fuzzer")
    run(f"-max_total_time={os.environ.get('FUZZ_SECONDS', 30)}", "-seed=1", "-timeout=120",
        "-close_fd_mask=2", seeds)
