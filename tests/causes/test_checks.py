# SPDX-License-Identifier: GPL-2.0
"""Bugs of the corpus, in kernels whose own checks notice them before they crash."""

from dataclasses import replace

import pytest

from harness import bugs, causes

pytestmark = pytest.mark.full

LISTS = {"kernel": "debug", "symptom": "list_(add|del) (corruption|double add)"}
KFENCE = {"kernel": "debug", "symptom": "BUG: KFENCE: ", "append": "panic_on_warn=1"}
KASAN = {"kernel": "kasan", "symptom": "BUG: KASAN: ", "append": "panic_on_warn=1"}
# During the boot, objects that stay would use up its pool.
GUARD_ALL = ("put=/sys/module/kfence/parameters/burst,1000 "
             "put=/sys/module/kfence/parameters/sample_interval,1 sleep=20")
CASES = {"lists": (LISTS, "added_twice"),
         "kfence": (KFENCE, "freed_with_work"),
         "kasan": (KASAN, "freed_with_work tsdemux_3 abort_then_reset")}


@pytest.mark.parametrize("check, name", [(check, name) for check, (_, names) in CASES.items()
                                         for name in names.split()])
def test_the_guilty_function_is_first_and_not_the_check(check, name):
    bug = replace({**bugs.table("seen"), **bugs.table("studied")}[name], **CASES[check][0])
    if check == "kfence":
        bug = replace(bug, steps=f"{GUARD_ALL} {bug.steps}")
    found = causes.judge(bug, bugs.recording(f"{check}-{name}", bug))
    assert found.first and not found.wrongly_proven, (bug.guilty, found.candidates[:3])
