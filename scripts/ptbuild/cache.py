# SPDX-License-Identifier: GPL-2.0
"""Results of builds, kept outside the checkout under a digest of what went into them."""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .steps import say

CHECKOUT = Path(__file__).resolve().parents[2]
_DEFAULT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ptlog"
ROOT = Path(os.environ.get("PTLOG_CACHE") or _DEFAULT).resolve()

# Of each kind, the most recently used results stay, and any that a running guest may still read.
KEEP_RESULTS = 6
KEEP_SECONDS = 3600


def digest(*parts: str | bytes | Mapping[str, bytes]) -> str:
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, Mapping):
            part = digest(*(digest(name, part[name]) for name in sorted(part)))
        data = part.encode() if isinstance(part, str) else part
        state.update(b"%d:" % len(data) + data)
    return state.hexdigest()[:16]


def digest_of_file(path: Path) -> str:
    """Every guest asks for that of a large file, so it is kept for as long as the file stays."""
    status = path.stat()

    def fill(directory: Path) -> None:
        with path.open("rb") as file:
            (directory / "digest").write_text(hashlib.file_digest(file, "sha256").hexdigest()[:16])

    key = digest(str(path), f"{status.st_size} {status.st_ctime_ns}")
    return (result("digest", key, fill) / "digest").read_text()


def log(name: str) -> Path:
    return ROOT / "log" / f"{name}.log"


def lock_file(name: str) -> Path:
    (ROOT / "lock").mkdir(parents=True, exist_ok=True)
    return ROOT / "lock" / name


@contextmanager
def locked(name: str) -> Iterator[None]:
    with lock_file(name).open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another build of {name}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def whole(directory: Path) -> Iterator[Path]:
    """A directory to fill, which gets its name only when it is complete."""
    partial = directory.with_name(directory.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    yield partial
    partial.rename(directory)


def _prune(kind: Path, keep: int) -> None:
    for old in sorted(kind.iterdir(), key=lambda path: -path.stat().st_mtime)[keep:]:
        if time.time() - old.stat().st_mtime > KEEP_SECONDS:
            shutil.rmtree(old)


def result(kind: str, key: str, fill: Callable[[Path], None], keep: int = KEEP_RESULTS) -> Path:
    """The directory of a result; `fill` makes it, under the kind's lock, if it is not there."""
    directory = ROOT / "results" / kind / key
    if not directory.is_dir():
        with locked(kind):
            if not directory.is_dir():
                with whole(directory) as partial:
                    fill(partial)
                _prune(directory.parent, keep)
    os.utime(directory)
    return directory
