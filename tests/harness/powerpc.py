# SPDX-License-Identifier: GPL-2.0
"""Register samples from a ppc64le guest: the programs that take them, and their records."""

import struct
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from pathlib import Path

from harness import nm, vm

SOURCES = vm.CHECKOUT / "tests/powerpc"
CROSS = "powerpc64le-linux-gnu-"

# The order of asm/perf_regs.h.
NAMES = [*(f"r{n}" for n in range(32)), *"nip msr orig_r3 ctr link xer ccr softe trap dar dsisr "
         "sier mmcra mmcr0 mmcr1 mmcr2 mmcr3 sier2 sier3 pmc1 pmc2 pmc3 pmc4 pmc5 pmc6 sdar "
         "siar".split()]
FRAME_MASK = 0x7ffffffffff
BASE_MASK = 0x1fffffffffff
CPU_MASKS = {"power8": BASE_MASK, "power9": 0x7f8ffffffffffff, "power10": 0x7ffffffffffffff}

IP, TID, TIME, ADDR, CALLCHAIN, PERIOD = 1, 2, 4, 8, 0x20, 0x100
REGS_USER, STACK_USER, REGS_INTR = 0x1000, 0x2000, 0x40000
RECORD_SAMPLE = 9
ABI_32, ABI_64 = 1, 2

KERNEL = (0xc000000000000000, 0xffffffffffffffff)
ANYWHERE = (0, KERNEL[1])

# An event's type, config and period. The primes keep in step with no loop.
CYCLES = (0, 0, 200003)
INSTRUCTIONS = (0, 1, 5003)
CPU_CLOCK = (1, 0, 200003)
PAGE_FAULTS = (1, 2, 1)

# For sampler.c at those periods, which the kernel would throttle. It stops by itself; perf at its
# default frequency would flood the guest. The kernel may have lowered the rate already.
UNTHROTTLE = ("echo 100000 > /proc/sys/kernel/perf_event_max_sample_rate && "
              "echo 0 > /proc/sys/kernel/perf_cpu_time_max_percent")


def known_values(bits: int) -> dict[str, int]:
    """What known.S puts into the registers."""
    def value(index: int) -> int:
        return (0x1100220033004400 + 0x0001000100010001 * index) % (1 << bits)

    return {**{name: value(NAMES.index(name)) for name in [*NAMES[:32], "ctr", "link"]},
            "xer": 0x6000005b, "ccr": 0x12345678}


def build_programs(directory: Path) -> None:
    def build(source: str, name: str, *flags: str) -> None:
        vm.compile(SOURCES / source, directory, "-static", *flags,
                   compiler=f"{CROSS}gcc").rename(directory / name)

    for name in ("masks", "sampler", "workload"):
        build(f"{name}.c", name)
    build("known.S", "known64", "-nostdlib")
    build("known.S", "known32", "-nostdlib", "-m32")
    build("known.S", "syscalls", "-nostdlib", "-DSYSCALLS")


def symbols(program: Path) -> dict[str, range]:
    """The addresses of each symbol. One without a size has only its first."""
    return {symbol.name: range(symbol.start, symbol.start + (symbol.size or 1))
            for symbol in nm.symbols(program, CROSS)}


@dataclass
class Event:
    """An event of sampler.c."""

    type: int
    config: int
    period: int
    sample_type: int = IP | REGS_INTR
    intr_mask: int = BASE_MASK
    user_mask: int = 0
    exclude_kernel: bool = False


@dataclass
class Sample:
    ip: int = 0
    time: int = 0
    addr: int = 0
    callchain: list[int] = field(default_factory=list)
    user_abi: int = 0
    user: dict[str, int] = field(default_factory=dict)
    stack: bytes = b""
    abi: int = 0
    regs: dict[str, int] = field(default_factory=dict)


def sampler(count: int, where: tuple[int, int], event: Event, program: str) -> str:
    """The command that samples a program until `count` samples lie in `where`."""
    words = [",".join(f"{number:x}" for number in numbers)
             for numbers in [(count, *where), astuple(event)]]
    return f"./sampler {' '.join(words)} {program}"


def _registers(words: Iterator[int], mask: int) -> tuple[int, dict[str, int]]:
    abi = next(words)
    return abi, {name: next(words) for bit, name in enumerate(NAMES) if abi and mask >> bit & 1}


def _sample(body: bytes, event: Event) -> Sample:
    words = iter(struct.unpack(f"<{len(body) // 8}Q", body))
    fixed = {flag: next(words) for flag in (IP, TID, TIME, ADDR, PERIOD)
             if event.sample_type & flag}
    sample = Sample(fixed[IP], fixed.get(TIME, 0), fixed.get(ADDR, 0))
    if event.sample_type & CALLCHAIN:
        sample.callchain = [next(words) for _ in range(next(words))]
    if event.sample_type & REGS_USER:
        sample.user_abi, sample.user = _registers(words, event.user_mask)
    if event.sample_type & STACK_USER and (size := next(words)):
        stack = b"".join(next(words).to_bytes(8, "little") for _ in range(size // 8))
        sample.stack = stack[:next(words)]
    if event.sample_type & REGS_INTR:
        sample.abi, sample.regs = _registers(words, event.intr_mask)
    rest = list(words)
    assert len(rest) == (event.sample_type >> 15 & 1), "only a data source may be left over"
    return sample


def parse(records: bytes, event: Event) -> list[Sample]:
    samples, offset = [], 0
    while offset < len(records):
        kind, _, size = struct.unpack_from("<IHH", records, offset)
        if kind == RECORD_SAMPLE:
            samples.append(_sample(records[offset + 8:offset + size], event))
        offset += size
    return samples


def parse_perf_data(path: Path) -> list[Sample]:
    """The samples of a perf.data with one event."""
    data = path.read_bytes()
    attr, _, start, size = struct.unpack_from("<4Q", data, 24)
    sample_type, user_mask, intr_mask = (struct.unpack_from("<Q", data, attr + offset)[0]
                                         for offset in (24, 80, 96))
    return parse(data[start:start + size], Event(0, 0, 0, sample_type, intr_mask, user_mask))
