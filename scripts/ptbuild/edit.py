# SPDX-License-Identifier: GPL-2.0
"""Edits a patch by way of the files that it changes, so that nobody edits a diff by hand."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import linux, qemu, series
from .series import Files, Patch
from .steps import Failure, environment, say
from .tools import BUILD

EDIT = BUILD / "edit"
OPEN_PATCH = BUILD / "edit-patch"


def upstream_of(target: str) -> Path:
    return (qemu.source() if target == "qemu" else linux.source()).directory


def _find(name: str) -> tuple[list[Patch], Patch, Path]:
    """The patches before the named one, that patch, and the source that they apply to."""
    target, _, short = name.partition("/")
    if target not in series.TARGETS or not short:
        raise Failure(f"name a patch as SERIES/NAME, where SERIES is {', '.join(series.TARGETS)}")
    patches = series.load(target)
    for index, patch in enumerate(patches):
        if patch.path == series.patch_path(target, short):
            return patches[:index], patch, upstream_of(target)
    raise Failure(f"patches/{target}/series does not list {short}; add it there first")


def _after(patches: list[Patch], upstream: Path, names: Sequence[str]) -> Files:
    for name in names:
        if not (upstream / name).is_file():
            raise Failure(f"{name} is no upstream file; a new file is listed in the series")
    changed = series.patched(patches, upstream)
    return {name: changed.get(name) or (upstream / name).read_bytes() for name in names}


def _diff(before: Files, after: Files) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        series.write_files(Path(scratch, "a"), before)
        series.write_files(Path(scratch, "b"), after)
        text = subprocess.run(["git", "diff", "--no-index", "--no-prefix", "--no-color",
                               "--no-ext-diff", "-U3", "a", "b"], cwd=scratch, env=environment(),
                              capture_output=True, text=True).stdout
    # The blob ids would change with each point release.
    return "".join(line for line in text.splitlines(True) if not line.startswith("index "))


def edit(name: str, more: Sequence[str]) -> None:
    if OPEN_PATCH.exists() and OPEN_PATCH.read_text() != name:
        raise Failure(f"{OPEN_PATCH.read_text()} is open in {EDIT}; run 'make refresh' to keep "
                      f"its changes, or remove {OPEN_PATCH} to drop them")
    earlier, patch, upstream = _find(name)
    if not patch.path.exists():
        patch.path.write_text("Subject of the patch\n\nWhy it is needed.\n---\n")
    files = _after([*earlier, patch], upstream, [*patch.touched, *more])
    if not OPEN_PATCH.exists():
        shutil.rmtree(EDIT, ignore_errors=True)
    EDIT.mkdir(parents=True, exist_ok=True)
    series.write_files(EDIT, {key: data for key, data in files.items()
                              if not (EDIT / key).exists()})
    OPEN_PATCH.write_text(name)
    say(f"Edit the files in {EDIT}, then run 'make refresh'. The message is in {patch.path}")


def refresh() -> None:
    if not OPEN_PATCH.exists():
        raise Failure("no patch is open; run 'make edit P=SERIES/NAME' first")
    earlier, patch, upstream = _find(OPEN_PATCH.read_text())
    after = {name: path.read_bytes() for name, path in series.files_under(EDIT).items()}
    diff = _diff(_after(earlier, upstream, list(after)), after)
    patch.path.write_text(f"{patch.message}---\n{diff}")
    OPEN_PATCH.unlink()
    shutil.rmtree(EDIT)
    say(f"Wrote {patch.path}")
