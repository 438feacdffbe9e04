# SPDX-License-Identifier: GPL-2.0
"""Trees to build in. Only files whose content changed are written, so rebuilds stay short."""

import json
from dataclasses import dataclass
from pathlib import Path

from . import cache, steps
from .series import Files, write_files

# What a user's own source tree may hold besides source.
NOT_SOURCE = (".git", "*.o", "*.a", "*.ko", ".*.cmd", "/.config", "/vmlinux", "/include/config",
              "/include/generated", "/arch/*/include/generated")


@dataclass(frozen=True)
class Source:
    directory: Path
    key: str


class Tree:
    """A copy of a source with files laid over it. The caller holds the lock of its name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.directory = cache.ROOT / "trees" / name
        self._source_key = self.directory / ".ptlog-source"
        self._overlaid = self.directory / ".ptlog-overlay"

    def copy_of(self, other: "Tree") -> None:
        """Starts from another tree's objects, most of which will not need to be built again."""
        with cache.whole(self.directory) as partial:
            steps.run(f"Copying {other.name} to {self.name}",
                      ["cp", "-a", "--reflink=auto", f"{other.directory}/.", partial],
                      cache.log(self.name))
            # objtool's build records whole paths. If it is linked again, so is every object made.
            for record in (partial / "tools/objtool").rglob(".*.cmd"):
                record.write_text(record.read_text().replace(str(other.directory),
                                                             str(self.directory)))

    def _follow(self, source: Source) -> None:
        if self._source_key.exists() and self._source_key.read_text() == source.key:
            return
        self.directory.mkdir(parents=True, exist_ok=True)
        # By content and without times: a file that changed must look newer than its object.
        steps.run(f"Copying the source of {self.name}",
                  ["rsync", "-rlpv", "--checksum", *(f"--exclude={name}" for name in NOT_SOURCE),
                   f"{source.directory}/", self.directory], cache.log(self.name))
        self._source_key.write_text(source.key)

    def _write(self, name: str, data: bytes) -> None:
        path = self.directory / name
        if not path.exists() or path.read_bytes() != data:
            write_files(self.directory, {name: data})

    def _record(self, names: set[str]) -> None:
        fresh = self._overlaid.with_suffix(".new")
        fresh.write_text(json.dumps(sorted(names)))
        fresh.replace(self._overlaid)

    def update(self, source: Source, files: Files) -> None:
        self._follow(source)
        before = set(json.loads(self._overlaid.read_text())) if self._overlaid.exists() else set()
        self._record(before | set(files))
        for name in before - set(files):
            if (source.directory / name).exists():
                self._write(name, (source.directory / name).read_bytes())
            else:
                (self.directory / name).unlink(missing_ok=True)
        for name, data in files.items():
            self._write(name, data)
        self._record(set(files))
