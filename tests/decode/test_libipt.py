# SPDX-License-Identifier: GPL-2.0
"""All of libipt's own tests, on each CPU that they name: packets, flow and time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest

from harness.libipt_tests import ERROR, Case, cases
from ptbuild import peers


@dataclass
class Difference:
    """holds(ours, theirs) says whether the two differ in just the way that reason excuses."""

    aspect: str
    tests: str
    reason: str
    holds: Callable[[list[Any], list[Any]], bool]


def one_more(longer: list[Any], shorter: list[Any]) -> bool:
    return any(longer[:at] + longer[at + 1:] == shorter for at in range(len(longer)))


def only_overshoots(ours: list[int], theirs: list[int]) -> bool:
    """Ours never runs backwards, and differs only where theirs is going to."""
    return ours == sorted(ours) and all(
        our == their or their > max(our, min(theirs[at:]))
        for at, (our, their) in enumerate(zip(ours, theirs)))


DIFFERENCES = [
    Difference("packets", "dump-all-packets",
               "It begins before the first PSB, where nothing shows that bytes are packets.",
               lambda ours, theirs: ours == theirs[1:]),
    Difference("packets", "ptdump-trunc-resync",
               "An MNT is cut off by a PSB. libipt shows half of the PSB as its payload.",
               lambda ours, theirs: ours == [theirs[0], *theirs[2:]]),
    Difference("flow", "int-iret int-iret-cpl_3 ptet-int-iret ptet-int-iret-cpl_3",
               "The INT ran, since the flow goes on after it. libipt never lists an INT.",
               one_more),
    Difference("flow", "pip-pip_mov_cr3-fail",
               "No branch or IP follows the PIPs. libipt walks on until it runs out of code.",
               lambda ours, theirs: not ours and theirs[-1] == ERROR),
    Difference("times", "cbr-cyc cbr-mtc-cyc-mtc mtc mtc-cyc_calibrate",
               "With no TSC packet the time is unknown. The tests ask libipt to count from 0.",
               lambda ours, theirs: set(ours) == {None}),
    Difference("times", "tsc-tma-cbr-cyc-mtc tsc-tma-cbr-mtc-cyc-mtc tsc-tma-cbr-mtc-cyc-tsc "
               "tsc-tma-cbr-mtc-cyc_calibrate",
               "An estimate cannot lie beyond the next MTC. libipt's does, and then runs back.",
               only_overshoots),
    Difference("times", "mtc-ovf_reset-cyc",
               "An overflow does not change the core's clock, so ours goes on counting cycles. "
               "libipt does that on request: mtc-ovf_keep-cyc has the same stream, and agrees.",
               lambda ours, theirs: ours[:8] == theirs[:8]),
    Difference("times", "tsc-cyc_calibrate",
               "libipt estimates with a rate from before the PSB. Ours stays at the last TSC, so "
               "that a packet has the same time at whichever PSB decoding began.",
               lambda ours, theirs: ours == [time for time in theirs[::2] for _ in range(2)]),
]


@pytest.fixture(scope="module")
def all_cases() -> list[Case]:
    return [case for source in sorted(peers.libipt_tests().glob("*.ptt")) for case in cases(source)]


@pytest.mark.parametrize("aspect, at_least", [("packets", 190), ("flow", 140), ("times", 30)])
def test_each_agrees_or_is_in_the_table(all_cases: list[Case], aspect: str, at_least: int) -> None:
    listed = {name: difference for difference in DIFFERENCES if difference.aspect == aspect
              for name in difference.tests.split()}
    compared, faults = set(), []
    for case in all_cases:
        name, (ours, theirs) = case.source.stem, getattr(case, aspect)()
        if theirs:
            compared.add(name)
        if name in listed and ours == theirs:
            faults.append(f"{name} agrees now, so it has no place in the table")
        elif not (listed[name].holds(ours, theirs) if name in listed else ours == theirs):
            faults.append(f"{name} on CPU {case.model}:\n  ours   {ours}\n  libipt {theirs}")
    assert not faults, "\n".join(faults)
    assert compared >= set(listed) and len(compared) >= at_least
