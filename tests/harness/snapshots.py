# SPDX-License-Identifier: GPL-2.0
"""What libptlog gives of the end of each trace, through tests/recorder/print_snapshots.c."""

import json
import struct
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

from . import streams, tool, vm


def program(directory: Path) -> Path:
    return streams.link(directory / "print_snapshots",
                        [vm.CHECKOUT / "tests/recorder/print_snapshots.c"])


def parse(text: str) -> SimpleNamespace:
    found: SimpleNamespace = json.loads(text, object_hook=lambda fields: SimpleNamespace(**fields))
    found.data = [bytes.fromhex(data) for data in found.data]
    for end in found.streams:
        end.notes = [note for (note,) in struct.iter_unpack("<Q", bytes.fromhex(end.notes))]
        end.shared = dict(struct.iter_unpack("<2Q", bytes.fromhex(end.shared)))
        end.stack, end.task_stack, end.per_cpu, end.cursor = (
            SimpleNamespace(address=address, data=bytes.fromhex(data))
            for address, data in end.pieces)
    return found


def read(printer: Path, dump: Path, failure: str = "",
         addresses: Iterable[int] = ()) -> SimpleNamespace:
    return parse(tool.run(dump, failure, *map(hex, addresses), program=printer).stdout)
