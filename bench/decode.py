# SPDX-License-Identifier: GPL-2.0
"""Times the decoder beside libipt and perf. Each run is a new process, with cold caches."""

import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import decoded, formats, libipt, memory, streams, vm
from ptbuild import cache, peers

SIZE = 50_000_000
REPEATS = int(os.environ.get("REPEATS", 3))
MIB = 1 << 20
Word = str | Path

PYTHON = "import ast; ast.unparse(ast.parse(open(ast.__file__).read()))"
# Without the thunks of ITS and the vDSO, the peers have all the code too.
APPEND = "early_pt=once early_pt_buf_len=64M indirect_target_selection=off vdso=0"
RECORD = f"""
set -e
cd /tmp
ptlog freeze; sptdump boot
load() {{
    taskset 1 sh -c 'for i in $(seq $0); do ls -lR /sys/kernel; cat /proc/self/*s*
        dd if=/dev/zero of=file bs=512 count=2000; done' $1 > /dev/null 2>&1 || true
}}
ptlog arm --cpus 0 --size 52M --config tsc,mtc,mtc_period=6,psb_period=3; load 4
ptlog freeze; sptdump calls; ptlog freeze --free
echo 2 > /proc/sys/kernel/kptr_restrict
record() {{ perf record -B -N --per-thread -m,128M -e intel_pt/cyc,cyc_thresh=6/u -o "$@"; }}
record short.data /usr/bin/python3 -IS -c 'import argparse, json'
record long.data /usr/bin/python3 -IS -c '{PYTHON}'
cp boot.* calls.* *.data /share
"""


@dataclass
class Cost:
    wall: float
    cpu: float
    private: int
    output: str


@dataclass
class Trace:
    name: str
    stream: Path
    options: list[Word]
    code: list[libipt.Segment]


def private_memory(pid: int) -> int:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) << 10 if found else 0


def once(words: list[Word], threads: int, keep: bool, watch: bool) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        start, private = time.perf_counter(), 0
        child = subprocess.Popen(words, stdout=output if keep else subprocess.DEVNULL,
                                 stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                                 env={**os.environ, "PTLOG_THREADS": str(threads),
                                      "DEBUGINFOD_URLS": ""})
        while not (ended := os.wait4(child.pid, os.WNOHANG if watch else 0))[0]:
            private = max(private, private_memory(child.pid))
            time.sleep(0.002)
        wall, child.returncode = time.perf_counter() - start, ended[1]
        assert not child.returncode, words
        output.seek(0)
        return Cost(wall, ended[2].ru_utime + ended[2].ru_stime, private, output.read())


def cost(*words: Word, threads: int = 1, keep: bool = True, watch: bool = False) -> Cost:
    """The best of some runs."""
    runs = [once(list(words), threads, keep, watch) for _ in range(REPEATS)]
    return Cost(min(run.wall for run in runs), min(run.cpu for run in runs),
                max(run.private for run in runs), runs[0].output)


def row(work: str, ours: float, other: float, unit: str, remark: str = "") -> None:
    print(f"{work:44} {ours:9.3f} {other:9.3f} {unit:3} {other / ours:7.2f}  {remark}", flush=True)


def recordings() -> Path:
    def fill(directory: Path) -> None:
        run = vm.boot(directory, RECORD, append=APPEND, mem=1024, timeout=3000)
        assert run.status == 0, run

    key = cache.digest(RECORD, APPEND, str(vm.build("kernel", "ours")))
    return cache.result("bench-decode", key, fill)


def lengthened(data: bytes, path: Path, size: int = SIZE) -> Path:
    """A trace that is too short is repeated. The OVF tells decoders not to join the copies."""
    data = data[:data.rindex(streams.PSB)] + streams.OVF
    with path.open("wb") as file:
        file.writelines([data] * -(-size // len(data)))
    return path


def aux_data(path: Path) -> bytes:
    data, parts = path.read_bytes(), []
    offset, size = struct.unpack_from("<QQ", data, 40)
    end = offset + size
    while offset < end:
        kind, _, length = struct.unpack_from("<IHH", data, offset)
        offset += length
        if kind == 71:  # PERF_RECORD_AUXTRACE
            length, = struct.unpack_from("<Q", data, offset - length + 8)
            parts.append(data[offset:offset + length])
            offset += length
    return b"".join(parts)


def user_trace(data: Path, stream: Path) -> Trace:
    events = once([peers.perf() / "perf", "script", "-f", "-i", data, "--no-itrace",
                   "--show-mmap-events"], 1, True, False).output
    trace = Trace("python, CYC", stream, ["--config", "mtc_period=3,tsc_art_ratio=334:2,"
                                          "max_nonturbo_ratio=40"], [])
    for start, offset, name in re.findall(r"\[(0x\w+)\(\w+\) @ (\w+) .*r-xp (/.*)", events):
        text, = libipt.segments(Path(name))
        bias = int(start, 16) - int(offset, 0) - (text.address - text.offset)
        trace.options += ["-e", f"{name}:{bias:#x}"]
        trace.code += libipt.segments(Path(name), bias)
    return trace


def kernel_trace(name: str, source: Path, work: Path) -> Trace:
    addresses = streams.link(work / "addresses", [streams.TESTS / "addresses.c"])
    for path in source, source.with_suffix(".meta"):
        shutil.copy(path, work)
    return Trace(name, work / source.name, [], [decoded.final_text(addresses, work / source.name)])


def compare_with_libipt(trace: Trace, peer: Path) -> None:
    stats: list[Word] = [streams.PTLOG, "stats", "--json", "--pt", trace.stream, *trace.options]
    print(f"{trace.name}: {trace.stream.stat().st_size / 1e6:.0f} MB")

    # Under another name, its code and symbols are not found, and so not loaded.
    bare = trace.stream.with_name("bare")
    os.link(trace.stream, bare)
    ours = cost(streams.PTLOG, "stats", "--json", "--packets", "--pt", bare)
    other = cost(peer, bare)
    bare.unlink()
    packets = json.loads(ours.output)["streams"][0]["packets"]
    assert json.loads(other.output) == {"packets": sum(packets.values()), "tip": packets["tip"]}
    row("  counting packets; libipt", ours.cpu, other.cpu, "s")

    ours = cost(*stats)
    other = cost(peer, trace.stream, *(str(word) for each in trace.code for word in
                                       (each.file, each.offset, each.size, each.address)))
    found, theirs = json.loads(ours.output)["streams"][0], json.loads(other.output)
    differences = ", ".join(f"{theirs[key] - found[key]:+} of {found[key]} {key}"
                            for key in ("instructions", "calls", "returns"))
    row("  calls and returns; libipt's blocks", ours.cpu, other.cpu, "s",
        f"libipt: {theirs['errors']} errors, {differences}")

    two = cost(*stats, threads=2)
    assert two.output == ours.output
    row("  two threads; one, by the wall clock", two.wall, ours.wall, "s")


def compare_with_perf(data: Path, work: Path) -> None:
    stream = work / "short.pt"
    stream.write_bytes(aux_data(data))
    words: list[Word] = ["--pt", stream, *user_trace(data, stream).options]
    script: list[Word] = [peers.perf() / "perf", "script", "-f", "-i", data]
    calls = once([*script, "--itrace=c", "-F", "flags,ip"], 1, True, False).output.count(" call ")
    found = streams.ptlog("stats", *words)[0]["streams"][0]["calls"]
    row("calls as text; perf script --call-trace",
        cost(streams.PTLOG, "calls", "--no-fold", *words, keep=False).cpu,
        cost(*script, "--call-trace", keep=False).cpu, "s", f"{found} calls; perf has {calls}")


def built_dump(path: Path, cpus: int, ring: int, filler: int) -> Path:
    kernel = memory.Kernel()
    calls = kernel.trace(["alpha+", "beta"] * (ring // 24))
    for _ in range(cpus):
        kernel.add_cpu(calls, size=ring)
    kernel.freeze(memory.PANIC, tsc=memory.START_TSC + ring // 12 * memory.CALL_TICKS)
    image = kernel.build()
    return formats.elf(path, image, [*image.runs(), (1 << 32, b"\1" * filler)])


def measure_growth(trace: Trace, work: Path) -> None:
    small, large = (cost(streams.PTLOG, "report", built_dump(work / "core", 2, 2 * MIB, size))
                    for size in (64 * MIB, 640 * MIB))
    row("report: a dump; one 10 times as large", small.cpu, large.cpu, "s")

    data = trace.stream.read_bytes()[:10_000_000]
    short, long = (cost(streams.PTLOG, "stats", "--pt", lengthened(data, work / "long.pt", size),
                        *trace.options, watch=True) for size in (9_000_000, 99_000_000))
    row("stats: a trace; one 10 times as long", short.cpu, long.cpu, "s")
    row("  their private memory", short.private / MIB, long.private / MIB, "MiB")

    core = built_dump(work / "core", 256, 2 * MIB, 1)
    many = once([streams.PTLOG, "report", core], 2, True, True)
    row("report of 256 CPUs of 2 MiB: memory; limit", many.private / MIB, 256, "MiB")


def main() -> None:
    source = recordings()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        peer = vm.compile(Path(__file__).with_name("decode_libipt.c"), work,
                          *streams.libipt_flags())
        user = user_trace(source / "long.data",
                          lengthened(aux_data(source / "long.data"), work / "user.pt"))
        print(f"{'':44} {'first':>9} {'second':>9} {'':3} {'ratio':>7}")
        for trace in (kernel_trace("boot", source / "boot.0", work),
                      kernel_trace("system calls", source / "calls.0", work), user):
            compare_with_libipt(trace, peer)
        compare_with_perf(source / "short.data", work)
        measure_growth(user, work)


if __name__ == "__main__":
    main()
