# SPDX-License-Identifier: GPL-2.0
"""Three traces of over 50 MB, recorded in QEMU and kept in the cache."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

from harness import decoded, libipt, streams, vm
from ptbuild import cache, peers

from .timing import Command, Word

# Without the thunks of ITS and the vDSO, the peers have all the code too.
APPEND = "indirect_target_selection=off vdso=0"

BOOT = "ptlog freeze; sptdump /share/trace"
SYSTEM_CALLS = """
cd /tmp
ptlog arm --mode once --cpus 0 --size 52M --config tsc,mtc,mtc_period=6,psb_period=3
taskset 1 sh -c 'for i in 1 2 3 4 5; do ls -lR /sys/kernel; cat /proc/self/*s*
    dd if=/dev/zero of=file bs=512 count=2000; done' > /dev/null 2>&1
ptlog freeze; sptdump /share/trace
"""
PYTHON = """
cd /tmp
echo 2 > /proc/sys/kernel/kptr_restrict
perf record -B -N --per-thread -m,128M -e intel_pt/cyc,cyc_thresh=6/u /usr/bin/python3 -IS -c '
import ast, shlex, string
for module in ast, shlex, string: ast.unparse(ast.parse(open(module.__file__).read()))'
cp perf.data /share
"""


@dataclass
class Trace:
    """`options` give ptlog the code, and `code` libipt; `perf_data` is the same trace for perf."""

    name: str
    stream: Path
    options: list[Word]
    code: list[libipt.Segment]
    perf_data: Path


def _recording(script: str, kernel: str = "ours", append: str = "", smp: int = 2) -> Path:
    def fill(directory: Path) -> None:
        run = vm.boot(directory, script, kernel=kernel, append=f"{APPEND} {append}", mem=2048,
                      smp=smp, timeout=3000)
        assert run.status == 0, run

    key = cache.digest(script, APPEND, append, str(smp), str(vm.build("kernel", kernel)),
                       str(vm.build("qemu")))
    return cache.result("bench-decode", key, fill)


def _aux_data(path: Path) -> bytes:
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


def _of_kernel(name: str, source: Path, work: Path) -> Trace:
    stream, export = source / "trace.0", work / f"{name}.perf"
    addresses = streams.link(work / "addresses", [streams.TESTS / "addresses.c"])
    Command(streams.PTLOG, "export", "--format=perf", "--pt", stream, "-o", export).run()
    return Trace(name, stream, [], [decoded.final_text(addresses, stream)], export)


def boot(work: Path) -> Trace:
    """With lockdep and more, as on the hunt for a bug. A plain boot writes only 10 MB."""
    source = _recording(BOOT, "debug", "slub_debug initcall_debug early_pt=once "
                        "early_pt_buf_len=64M", smp=1)
    return _of_kernel("boot", source, work)


def system_calls(work: Path) -> Trace:
    return _of_kernel("system calls", _recording(SYSTEM_CALLS), work)


def python(work: Path) -> Trace:
    data = _recording(PYTHON) / "perf.data"
    trace = Trace("Python, with CYC", work / "python.pt",
                  ["--config", "mtc_period=3,tsc_art_ratio=334:2,max_nonturbo_ratio=40"], [], data)
    trace.stream.write_bytes(_aux_data(data))
    events = Command(peers.perf() / "perf", "script", "-f", "-i", data, "--no-itrace",
                     "--show-mmap-events").run().output
    for start, offset, name in re.findall(r"\[(0x\w+)\(\w+\) @ (\w+) .*r-xp (/.*)", events):
        text, = libipt.segments(Path(name))
        bias = int(start, 16) - int(offset, 0) - (text.address - text.offset)
        trace.options += ["-e", f"{name}:{bias:#x}"]
        trace.code += libipt.segments(Path(name), bias)
    return trace
