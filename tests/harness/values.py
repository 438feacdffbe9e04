# SPDX-License-Identifier: GPL-2.0
"""Judges the values that ptlog recovers from a recording of the corpus (see corpus.py)."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ptbuild import cache, steps
from ptbuild.series import files_under

from . import tool, vm

JUDGE = vm.CHECKOUT / "tests/values/judge"
MILLION = 1_000_000
# --last counts interrupts too, so this many items hold a million instructions.
LAST = 1_010_000
CLAIMS = ("reads", "writes", "memory", "addresses")
# The targets.
READS, STORES, WRONG_ASSUMED = 0.92, 0.50, 0.01


@dataclass(frozen=True)
class Share:
    right: int = 0
    all: int = 0

    def __add__(self, other: "Share") -> "Share":
        return Share(self.right + other.right, self.all + other.all)

    @property
    def wrong(self) -> int:
        return self.all - self.right

    @property
    def ratio(self) -> float:
        return self.right / self.all if self.all else float("nan")


@dataclass(frozen=True)
class Miss:
    """How often ptlog has missed something at one instruction."""

    kind: str
    count: int
    function: str
    offset: str
    text: str
    detail: str


@dataclass(frozen=True)
class Verdict:
    """On one CPU. The names of the counts are those of tests/values/judge/main.c."""

    counts: dict[str, Any]
    misses: list[Miss]

    @property
    def busy(self) -> bool:
        return bool(self.counts["recorded"] >= MILLION)


def share(verdicts: Iterable[Verdict], *names: str) -> Share:
    return sum((Share(*verdict.counts["shares"][name]) for verdict in verdicts for name in names),
               Share())


def stores(verdicts: Iterable[Verdict]) -> Share:
    return share((verdict for verdict in verdicts if verdict.busy), "stores")


def claims(verdicts: Iterable[Verdict], certainty: str) -> Share:
    return share(verdicts, *(f"{certainty}_{kind}" for kind in CLAIMS))


def judge_program() -> Path:
    sources = {**files_under(JUDGE), "values.h": vm.CHECKOUT / "tools/testing/qemu/truth/values.h"}

    def fill(result: Path) -> None:
        steps.output(["gcc", "-O2", "-flto", "-Wall", "-Wextra", "-Werror", "-o", result / "judge",
                      *JUDGE.glob("*.c"), "-lcapstone", "-lzstd"])

    key = cache.digest({name: path.read_bytes() for name, path in sources.items()})
    return cache.result("judge", key, fill) / "judge"


def judge_listing(truth: Path, **source: Any) -> Verdict:
    """The listing is the `stdin` or the `input` of subprocess.run()."""
    done = subprocess.run([judge_program(), truth, "--sites"], capture_output=True, text=True,
                          **source)
    assert done.returncode == 0, f"{truth}: {done.stderr}"
    counts, *misses = map(json.loads, done.stdout.splitlines())
    verdict = Verdict(counts, [Miss(*miss) for miss in misses])
    assert not share([verdict], "moves").wrong, f"{truth} contradicts itself"
    return verdict


def truth_file(recording: Path, cpu: int) -> Path:
    return recording / f"truth/values.{cpu}.zst"


def judge_cpu(recording: Path, cpu: int, ptlog: Path, together: bool) -> Verdict:
    selection = [] if together else [f"--cpu={cpu}"]
    with subprocess.Popen([ptlog, "insns", recording / "vmcore", "--values", "--json",
                           f"--last={LAST}", *selection], stdout=subprocess.PIPE,
                          env=tool.environment()) as listing, \
         subprocess.Popen(["grep", "-F", f'"cpu":{cpu},'], stdin=listing.stdout,
                          stdout=subprocess.PIPE) as own:
        verdict = judge_listing(truth_file(recording, cpu), stdin=own.stdout)
    assert listing.returncode == 0, f"{listing.args} ended with {listing.returncode}"
    return verdict


def judge(recording: Path, ptlog: Path = tool.PTLOG, together: bool = False) -> list[Verdict]:
    """Each CPU is analysed by itself, unless they are to be analysed `together`."""
    verdicts = [judge_cpu(recording, cpu, ptlog, together) for cpu in range(2)]
    assert sum(verdict.counts["faulted"] for verdict in verdicts) == 1, recording
    return verdicts
