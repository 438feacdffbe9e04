# SPDX-License-Identifier: GPL-2.0
"""Writes each series as mail for git am, with a cover letter, to build/series.

example: scripts/series --build x86
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from . import cache, series, steps, stepwise
from .edit import upstream_of
from .series import Patch
from .steps import say
from .tools import BUILD


def _commit_all(git: list[str], repository: Path, patches: list[Patch], upstream: Path) -> None:
    """A history of the series, on a base of only those upstream files that it changes."""
    def commit(files: series.Files, message: str) -> None:
        series.write_files(repository, files)
        steps.output([*git, "add", "-Af"], repository)
        steps.output([*git, "commit", "-q", "--allow-empty", "-m", message], repository)

    steps.output([*git, "init", "-q"], repository)
    commit({name: (upstream / name).read_bytes() for name in series.changes(patches, upstream)
            if (upstream / name).exists()}, "Upstream")
    for patch in patches:
        series.write_files(repository, series.changes([patch], repository))
        for name, origin in patch.new.items():
            shutil.copymode(origin, repository / name)
        commit({}, patch.message)


def _write_cover(letter: Path, target: str) -> None:
    subject, _, body = (cache.CHECKOUT / "patches" / target / "cover").read_text().partition("\n\n")
    letter.write_text(letter.read_text().replace("*** SUBJECT HERE ***", subject)
                      .replace("*** BLURB HERE ***", body.rstrip()))


def export(target: str, out: Path) -> None:
    patches, (name, email) = series.load(target), series.author()
    git = ["git", "-c", f"user.name={name}", "-c", f"user.email={email}",
           "-c", "commit.gpgsign=false"]
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        _commit_all(git, Path(scratch), patches, upstream_of(target))
        steps.output([*git, "format-patch", "--cover-letter", "--no-signature", "--zero-commit",
                      "-o", out, f"-{len(patches)}"], Path(scratch))
    # Not named *.patch: it has no diff, and "git am *.patch" would stop at it.
    _write_cover((out / "0000-cover-letter.patch").rename(out / "0000-cover-letter.txt"), target)
    say(f"{out}: {len(patches)} patches")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/series", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", choices=series.TARGETS,
                        help="instead, check that the kernel, or QEMU, builds after each patch")
    parser.add_argument("--out", type=Path, default=BUILD / "series", metavar="DIR")
    arguments = parser.parse_args()
    if arguments.build:
        stepwise.link_each(arguments.build)
        return 0
    for target in series.TARGETS:
        export(target, arguments.out.resolve() / target)
    return 0
