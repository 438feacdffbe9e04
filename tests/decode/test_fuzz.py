# SPDX-License-Identifier: GPL-2.0
"""Damaged inputs under ASan and UBSan. FUZZ_SECONDS sets the time of each libFuzzer run."""

import gzip
import io
import os
import random
import struct
import subprocess
import tarfile
import zipfile

import pytest

from harness import formats, heap, memory, saved, streams, tool
from harness.streams import (OVF, cbr, cfe, cyc, evd, fup, mtc, pgd, pge, pip, psb, tip, tma, tnt,
                             tsc)

FUZZ = streams.TESTS / "fuzz"
ASAN = "allocator_may_return_null=1"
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


def crashed_kernel(rounds=200):
    """It has some of everything that the tool parses."""
    kernel, start = memory.Kernel(), memory.START_TSC
    kernel.add_module("extra", ["extra_one", "extra_two"])
    calls = kernel.trace(["alpha+", "beta", "extra_one"] * rounds)
    kernel.add_cpu(calls, size=memory.PAGE).entries = [
        *(memory.switch(start + 100 * step, (step, b"one"), (step + 1, b"two"))
          for step in range(8)),
        memory.owner(memory.STOP, start + 900, 2), memory.owner(memory.START, start + 950, 2)]
    kernel.add_cpu(calls, size=4 * memory.PAGE, region=memory.PAGE)
    kernel.add_cpu(calls, size=memory.PAGE, stopped=False)
    for step in range(8):
        kernel.change(memory.TEXT_PATCH, start + rounds * 25 * step, memory.TEXT + 8, b"\xcc",
                      b"\xcc")
    gone = memory.MODULE_TEXT + 0x800
    kernel.change(memory.TEXT_LOAD, start + 200, gone, memory.NOP5)
    kernel.journal += [
        memory.entry(memory.MODULE_LOAD, start, memory.module_row("gone", start)),
        memory.symbol(memory.MODULE_SECTION, start, gone, 6, ".text", "gone"),
        memory.symbol(memory.SYMBOL_ADD, start, gone, 6, "gone_one", "gone"),
        memory.symbol(memory.SYMBOL_REMOVE, start + 500, gone, 6, "gone_one", "gone"),
        memory.entry(memory.MODULE_UNLOAD, start + 500, memory.module_row("gone", start))]
    kernel.change(memory.TEXT_FREE, start + 600, gone, memory.NOP5)
    kernel.log = [(10**9, b"Kernel panic - not syncing: test")]
    kernel.freeze(memory.PANIC, message="test")
    return kernel


def file_seeds(directory):
    image = crashed_kernel().build()
    core = formats.elf(directory / "elf", image)
    formats.flattened(directory / "flattened", formats.kdump(directory / "kdump", image))
    tool.run("save", core, "-o", directory / "saved")
    assert tool.called(directory / "saved")
    # Damage gets furthest in these two.
    for name in "elf", "saved":
        for copy in range(2):
            os.link(directory / name, directory / f"{name}.{copy}")


def packed_seeds(directory):
    """Stored as they are, an archive's headers and its members are both within reach."""
    core = formats.elf(directory.with_name("core"), crashed_kernel(10).build())
    (directory / "gzip").write_bytes(gzip.compress(core.read_bytes(), mtime=0))
    with (tarfile.open(directory / "tar", "w") as tar,
          zipfile.ZipFile(directory / "zip", "w") as zipped):
        for name, data in ("crash/dmesg", b"text"), ("crash/dump", core.read_bytes()):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
            zipped.writestr(zipfile.ZipInfo(name), data)
    assert all(tool.called(seed) for seed in directory.iterdir())


def kernel_with_copies(rounds):
    """It has a copy for each of two failures, and excerpts and a state with each trace."""
    kernel = memory.Kernel()
    calls = kernel.trace(["alpha+", "beta"] * rounds * 40, per_psb=20)
    third, pid = len(calls) // 3, (7, b"sleeper")
    for reason, flags in (memory.OOPS, memory.HELD), (memory.HUNG_TASK, 0), (memory.PANIC, None):
        cpu = kernel.add_cpu(calls, size=memory.PAGE * (2 if flags is None else 1))
        cpu.entries = [memory.switch(memory.START_TSC + 100, pid, (1, b"init"), 3)]
        cpu.excerpts = [kernel.excerpt(kind, calls[start:start + 900], memory.START_TSC, 5, pid, 3)
                        for kind, start in ((memory.SLEEP, 0), (memory.STALL, third))]
        cpu.state = memory.cpu_state(slots=cpu.regions[0], nr_slots=64, count=70, nr_valid=64)
        kernel.freeze(reason, memory.FATAL | memory.STOPPED if flags is None else 0)
        if flags is not None:
            kernel.keep_copy(flags)
    return kernel


def saved_seeds(directory):
    core = formats.elf(directory.with_name("core"), kernel_with_copies(10).build())
    tool.run("save", core, "-o", directory / "copies")
    core = formats.elf(directory.with_name("core"), crashed_kernel(10).build())
    tool.run("save", core, "-o", directory / "saved")


def values_seeds(directory):
    """Saved traces with a snapshot, notes and pages; and with a history, as the format has it."""
    kernel = heap.Kernel()
    kernel.version = 2
    kernel.cpus[0].state = memory.cpu_state(slots=kernel.place(b"notes..." * 16), nr_slots=16,
                                            count=16, nr_valid=16, shared=[(memory.SP, 1)])
    core = formats.elf(directory.with_name("core"), kernel.build())
    tool.run("save", core, "-o", directory / "values", "--values")
    assert {kind for kind, _ in saved.records(directory / "values")} >= {21, 23, 24, 25, 26}

    tool.run("save", core, "-o", directory / "history")
    step = saved.record(22, 1, 0, bytes(24), 0, memory.START_TSC, memory.TEXT, b"mov rax, [rdi]",
                        2, 0, 5, b"five", 1, 1, 1, 0, b"", b"struct request.tag")
    saved.append(directory / "history", saved.record(21, 0, b"a value", 1, 99, 7) + step * 3)
    assert [line.get("name") for line in tool.lines("why", directory / "history")] == [
        "five", "five", "five", None]


def write_part(directory, dump, places):
    """For fuzz/part.c."""
    assert tool.called(dump)
    dump.with_name("places").write_text("".join(f"{at} {size}\n" for at, size in places))
    data = dump.read_bytes()
    (directory / "part").write_bytes(b"".join(data[at:at + size] for at, size in places))


def structure_seeds(pages_of, make=crashed_kernel):
    """For a structure that is in the pages which pages_of(kernel) lists."""
    def write(directory):
        kernel = make(10)
        image = kernel.build()
        dump = formats.elf(directory.with_name("dump"), image)
        # The last run of pages ends the file.
        start, run = image.runs()[-1]
        bias = dump.stat().st_size - len(run) - start
        write_part(directory, dump, [
            (bias + page, min(len(image.pages[page].rstrip(b"\0")) + 32, memory.PAGE))
            for page in pages_of(kernel)])

    return write


def flattened_seeds(directory):
    plain = formats.kdump(directory.with_name("plain"), crashed_kernel(10).build())
    half = plain.stat().st_size // 2
    dump = formats.flattened(directory.with_name("dump"), plain)
    second = dump.stat().st_size - 32 - half
    # Its own headers; then the dump's header, sub-header and first page descriptors.
    inner = [(0, 16), (424, 40), (memory.PAGE, 104), (4 * memory.PAGE, 240)]
    write_part(directory, dump, [(0, 32), (memory.PAGE, 16), (second, 16), (second + 16 + half, 16),
                                 *((second + 16 + at, size) for at, size in inner if at < half)])


def sideband_seeds(directory):
    (directory / "sideband").write_text(
        "meta family 6\nmeta model 94\nmeta mtc_freq 4\nmeta nom_freq 20\nmeta tsc_ratio 2 100\n"
        "12.5 812 1a000 400000 10000 1a000\t/usr/bin/true\n13.0 0 0 ffffffffc0000000 0 0 a.ko\n")


# For each target, its files in fuzz/ and what writes its seeds.
TARGETS = {
    "stream": ("stream", stream_seeds),
    "sideband": ("sideband", sideband_seeds),
    "file": ("file dump", file_seeds),
    "saved": ("file dump", saved_seeds),
    "values": ("file dump", values_seeds),
    "packed": ("file dump", packed_seeds),
    "flattened": ("part dump", flattened_seeds),
    "directory": ("part dump", structure_seeds(lambda kernel: [
        kernel.directory, *(kernel.places[name] for name in ("status", "cpus", "modules"))])),
    "copies": ("part dump", structure_seeds(lambda kernel: [
        kernel.places[name] for name in ("copies", "copied_cpus", "excerpts", "cpus")],
        kernel_with_copies)),
    "topa": ("part dump", structure_seeds(lambda kernel: [
        *kernel.cpus[1].tables, kernel.places["cpus"]])),
    # The first CPU's store is placed just after the table of the freezes.
    "journal": ("part dump", structure_seeds(lambda kernel: [
        kernel.places["journal"], kernel.places["store"], kernel.places["status"] + memory.PAGE])),
    # Names, offsets, tokens and their index.
    "kallsyms": ("part dump", structure_seeds(lambda kernel: [
        kernel.places["kallsyms"] + index * memory.PAGE for index in range(4)])),
    "btf": ("part names", structure_seeds(lambda kernel: kernel.btf_pages, heap.Kernel)),
    "heap": ("part names", structure_seeds(lambda kernel: kernel.heap_pages, heap.Kernel)),
}


def fuzz(directory, target, *driver):
    """Builds a target. Returns what runs it, and the folder of its seeds."""
    sources, write_seeds = TARGETS[target]
    seeds = directory / "seeds"
    seeds.mkdir()
    write_seeds(seeds)
    # As a PIE, it can be loaded where ASan wants its heap.
    program = streams.link(directory / target,
                           [FUZZ / f"{name}.c" for name in ("common", *sources.split())],
                           "-no-pie", *driver, fuzz=True)

    def run(*words):
        done = subprocess.run([program, *words], cwd=directory, capture_output=True, text=True,
                              errors="replace", env=tool.environment(ASAN_OPTIONS=ASAN))
        assert done.returncode == 0, f"in {directory}: {done.stderr[-4000:]}"

    return run, seeds


@pytest.mark.parametrize("target, runs", [
    *((target, 1000 if target == "stream" else 200) for target in TARGETS),
    pytest.param("file", 10_000, marks=pytest.mark.full),
])
def test_seeded_damage(tmp_path, target, runs):
    run, seeds = fuzz(tmp_path, target, FUZZ / "damage.c")
    run(str(runs), *sorted(seeds.iterdir()))


@pytest.mark.full
@pytest.mark.parametrize("target", TARGETS)
def test_libfuzzer(tmp_path, target):
    run, seeds = fuzz(tmp_path, target, "-fsanitize=fuzzer")
    run(f"-max_total_time={os.environ.get('FUZZ_SECONDS', 1200)}", "-seed=1", "-timeout=120",
        "-close_fd_mask=2", seeds)
