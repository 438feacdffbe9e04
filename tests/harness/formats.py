# SPDX-License-Identifier: GPL-2.0
"""Writes a Memory in the formats of dumps. Each function returns its path."""

import struct
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Optional

from .memory import PAGE, Memory, padded

DESCRIPTOR = struct.Struct("<QIIQ")


def _note(info: str) -> bytes:
    text = info.encode()
    return text and struct.pack("<III12s", 11, len(text), 0, b"VMCOREINFO") + padded(text, 4)


def raw(path: Path, memory: Memory, hole: int = 0) -> Path:
    """With hole, the file lacks that many bytes below 4 GiB, as a large guest's RAM does."""
    with path.open("wb") as file:
        for address, data in memory.runs():
            file.seek(address - hole * (address >= 2**32))
            file.write(data)
    return path


def elf(path: Path, memory: Memory, runs: Optional[list[tuple[int, bytes]]] = None) -> Path:
    """What lies between two runs counts as excluded."""
    runs, note = runs or memory.runs(), _note(memory.info)
    offset = 64 + 56 * (1 + len(runs))
    with path.open("wb") as file:
        file.write(struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56,
                               1 + len(runs), 0, 0, 0))
        file.write(struct.pack("<II6Q", 4, 0, offset, 0, 0, len(note), len(note), 0))
        offset += len(note)
        ends = [address for address, _ in runs[1:]] + [runs[-1][0] + len(runs[-1][1])]
        for (address, data), end in zip(runs, ends):
            file.write(struct.pack("<II6Q", 1, 7, offset, 0xffff888000000000 + address, address,
                                   len(data), end - address, 0))
            offset += len(data)
        file.write(note)
        file.writelines(data for _, data in runs)
    return path


def zlib_page(address: int, page: bytes) -> tuple[int, bytes]:
    packed = zlib.compress(page, 1)
    return (1, packed) if len(packed) < PAGE else (0, page)


def kdump(path: Path, memory: Memory, part: Optional[tuple[int, int]] = None,
          pack: Callable[[int, bytes], tuple[int, bytes]] = zlib_page) -> Path:
    """part is the range of addresses in this file of a split dump; pack gives flags and bytes."""
    max_pfn, note = max(memory.pages) // PAGE + 1, _note(memory.info)
    start, end = part or (0, max_pfn * PAGE)
    bitmap = bytearray(padded(bytes((max_pfn + 7) // 8), PAGE))
    for address in memory.pages:
        bitmap[address // PAGE // 8] |= 1 << address // PAGE % 8
    names = b"".join(name.ljust(65, b"\0") for name in
                     (b"Linux", b"", b"6.12.0-built", b"#1", b"x86_64", b""))
    header = struct.pack("<8sI412s10I", b"KDUMP   ", 6, names, 1, PAGE, 1, 2 * len(bitmap) // PAGE,
                         max_pfn, 0, 0, 0, 0, 1)
    sub = struct.pack("<QII11Q", 0, 31, bool(part), 0, 0, PAGE + 128, len(memory.info), PAGE + 104,
                      len(note), 0, 0, start // PAGE, min(end // PAGE, max_pfn), max_pfn)
    pages = [pack(address, memory.pages[address]) for address in sorted(memory.pages)
             if start <= address < end]
    offset = 2 * PAGE + 2 * len(bitmap) + DESCRIPTOR.size * len(pages)
    with path.open("wb") as file:
        file.writelines([padded(header, PAGE), padded(sub + note, PAGE), bitmap, bitmap])
        for flags, data in pages:
            file.write(DESCRIPTOR.pack(offset, len(data), flags, 0))
            offset += len(data)
        file.writelines(data for _, data in pages)
    return path


def writes(path: Path, pieces: Iterable[tuple[int, bytes]]) -> Path:
    """The flattened form of writing each of these pieces at its offset, in this order."""
    with path.open("wb") as file:
        file.write(struct.pack(">16sQQ", b"makedumpfile", 1, 1).ljust(PAGE, b"\0"))
        for offset, data in pieces:
            file.write(struct.pack(">QQ", offset, len(data)) + data)
        file.write(b"\xff" * 16)
    return path


def flattened(path: Path, dump: Path) -> Path:
    """The second half comes first, since makedumpfile too writes out of order."""
    data = dump.read_bytes()
    half = len(data) // 2
    return writes(path, [(half, data[half:]), (0, data[:half])])
