# SPDX-License-Identifier: GPL-2.0
"""A series: patches to upstream files, in order, and the new files that each introduces."""

import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .cache import CHECKOUT
from .steps import Failure, environment

TARGETS = ("x86", "powerpc", "qemu")
Files = dict[str, bytes]


@dataclass
class Patch:
    path: Path
    # Where each new file goes in the tree, and where it is in the checkout.
    new: dict[str, Path] = field(default_factory=dict)

    @property
    def message(self) -> str:
        return self.path.read_text().partition("\n---\n")[0].strip() + "\n"

    @property
    def diff(self) -> str:
        return self.path.read_text().partition("\n---\n")[2].lstrip("\n")

    @property
    def touched(self) -> list[str]:
        return re.findall(r"^diff --git a/(\S+) ", self.diff, re.MULTILINE)


def author() -> tuple[str, str]:
    """Name and address of whoever will send the series, or else of the last commit's author."""
    for query in (["var", "GIT_AUTHOR_IDENT"], ["log", "-1", "--format=%an <%ae>"]):
        answer = subprocess.run(["git", *query], cwd=CHECKOUT, capture_output=True, text=True)
        if found := re.match(r"(.+) <(.+)>", answer.stdout):
            return found[1], found[2]
    raise Failure("patches and packages need an author; set user.name and user.email with "
                  "git config")


def files_under(directory: Path) -> dict[str, Path]:
    return {str(path.relative_to(directory)): path
            for path in sorted(directory.rglob("*")) if path.is_file()}


def _new_files(entry: str, series: Path) -> dict[str, Path]:
    origin, _, target = (part.strip() for part in entry.partition(" -> "))
    path, target = CHECKOUT / origin, target or origin
    if not path.exists():
        raise Failure(f"{series} lists {origin}, which does not exist")
    if path.is_dir():
        return {str(Path(target, name)): file for name, file in files_under(path).items()}
    return {target: path}


def patch_path(target: str, name: str) -> Path:
    return CHECKOUT / "patches" / target / f"{name.removesuffix('.patch')}.patch"


def load(target: str) -> list[Patch]:
    series = CHECKOUT / "patches" / target / "series"
    patches: list[Patch] = []
    for line in series.read_text().splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not line[0].isspace():
            patches.append(Patch(patch_path(target, line.strip())))
        elif patches:
            patches[-1].new |= _new_files(line, series)
        else:
            raise Failure(f"{series} lists {line.strip()} before any patch")
    return patches


def write_files(directory: Path, files: Files) -> None:
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)


def _apply(patch: Patch, directory: Path) -> None:
    done = subprocess.run(["git", "apply", "-"], input=patch.diff, text=True, cwd=directory,
                          capture_output=True,
                          env=environment({"GIT_CEILING_DIRECTORIES": str(directory.parent)}))
    if done.returncode:
        raise Failure(f"{patch.path} does not apply:\n{done.stderr.rstrip()}")


def patched(patches: list[Patch], upstream: Path) -> Files:
    """The upstream files that these patches touch, with the patches applied."""
    names = {name for patch in patches for name in patch.touched}
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch), {name: (upstream / name).read_bytes() for name in names})
        for patch in patches:
            if patch.touched:
                _apply(patch, Path(scratch))
        return {name: Path(scratch, name).read_bytes() for name in names}


def _with_entry(maintainers: bytes, entry: bytes) -> bytes:
    """Upstream's MAINTAINERS with ours in its alphabetical place.

    A patch could not do this: its context would be other people's entries, which change often.
    """
    head, mark, rest = maintainers.partition(b"\n3C59X")
    entries = (mark[1:] + rest).split(b"\n\n")
    place = next(i for i, other in enumerate(entries) if other.upper() > entry.upper())
    entries.insert(place, entry.rstrip())
    return head + b"\n" + b"\n\n".join(entries)


def changes(patches: list[Patch], upstream: Path) -> Files:
    """Every file in which a tree with these patches differs from upstream."""
    files = patched(patches, upstream)
    for patch in patches:
        for name, path in patch.new.items():
            files[name] = path.read_bytes()
            if name == "MAINTAINERS":
                files[name] = _with_entry((upstream / name).read_bytes(), files[name])
            elif (upstream / name).exists():
                raise Failure(f"{patch.path.name} adds {name}, which {upstream} has already")
    return files


def kernel_files(patches: list[Patch], upstream: Path) -> Files:
    """The changes, less the manual and the tools, which no kernel is made of."""
    return {name: data for name, data in changes(patches, upstream).items()
            if not name.startswith(("Documentation/", "tools/", "MAINTAINERS"))}


def overlay(target: str, upstream: Path) -> Files:
    return changes(load(target), upstream)
