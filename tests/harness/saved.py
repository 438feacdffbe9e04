# SPDX-License-Identifier: GPL-2.0
"""The records of a saved trace, read and written as saved-format.rst describes them."""

import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Union

from . import memory

HEADER, BLOCK, RECORDS = 16, "<IIQII", 1


def _zstd(data: bytes, *options: str) -> bytes:
    return subprocess.run(["zstd", *options], input=data, capture_output=True, check=True).stdout


def _blocks(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = HEADER
    while at < len(data):
        kind, _, _, _, stored = struct.unpack_from(BLOCK, data, at)
        yield kind, at, data[at + 32:at + 32 + stored]
        at += 32 + stored


def number(value: int) -> bytes:
    groups = [value >> shift & 0x7f for shift in range(0, value.bit_length() or 1, 7)]
    return bytes(group | 0x80 for group in groups[:-1]) + bytes(groups[-1:])


def record(kind: int, *fields: Union[int, bytes]) -> bytes:
    body = b"".join(number(field) if isinstance(field, int) else number(len(field)) + field
                    for field in fields)
    return number(kind) + number(len(body)) + body


def records(path: Path) -> Iterator[tuple[int, bytes]]:
    """The type and the fields of each."""
    data = _zstd(b"".join(frame for kind, _, frame in _blocks(path.read_bytes())
                          if kind == RECORDS), "-d")
    at = 0

    def take() -> int:
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
            if data[at - 1] < 0x80:
                return value

    while at < len(data):
        kind, size = take(), take()
        at += size
        yield kind, data[at - size:at]


def append(path: Path, more: bytes) -> None:
    """Adds a block of records before the one that ends the file."""
    data, frame = path.read_bytes(), _zstd(more)
    *_, (_, end, _) = _blocks(data)
    head = struct.pack(BLOCK, RECORDS, 0, 0, len(more), len(frame))
    path.write_bytes(data[:end] + head + struct.pack("<Q", memory.checksum(head)) + frame +
                     data[end:])
