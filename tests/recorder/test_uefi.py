# SPDX-License-Identifier: GPL-2.0
"""Kept memory and the deadline under UEFI firmware."""

import re

import pytest

from harness import vm
from harness.record import Reason, Record
from ptbuild.x86_machine import APPEND

STATE = "cat /sys/kernel/ptlog/state"
# Without KASLR the stub takes the lowest free memory, which is in this range.
IN_THE_WAY = "nokaslr early_pt_mem=32M@32M early_pt_buf_len=256K"
KEPT = "early_pt_mem=32M@96M early_pt_buf_len=256K"
WARM_RESET = 6


def boot(directory, append, script="true", **options):
    return vm.boot(directory, script, append=append, firmware="uefi", smp=1, mem=256, **options)


def panics(run):
    return run.console.count("Kernel panic - not syncing")


@pytest.fixture(scope="module")
def late_twice(tmp_path_factory):
    """No boot is that fast. Nothing is kept either, as with firmware that wipes the memory."""
    return boot(tmp_path_factory.mktemp("late"), "early_pt_deadline=1", then=STATE,
                qemu=["-trace", "memory_region_ops_write", "-D", "writes.log"])


def test_a_boot_that_is_late_again_is_not_reset_again(late_twice):
    assert (late_twice.status, late_twice.stdout) == (0, "frozen\n")
    assert panics(late_twice) == 1 and "no reset" in late_twice.console


def test_the_reset_is_asked_for_as_a_warm_one(late_twice):
    """ACPI's reset register would get 0xf, which cycles the power."""
    writes = re.findall(r"value (\w+) size 1 name 'lpc-reset-control'",
                        late_twice.text("writes.log"))
    assert {int(value, 16) for value in writes if int(value, 16) & 4} == {WARM_RESET}


def test_the_stub_keeps_the_kernel_out_of_kept_memory(tmp_path):
    run = boot(tmp_path, IN_THE_WAY, "echo c > /proc/sysrq-trigger", then=STATE,
               ram=tmp_path / "ram")
    assert run.stdout == "recording\n" and "early_pt: refused" not in run.console
    first, second = [record for record in Record.all_in_ram(tmp_path / "ram") if record.kept.size]
    assert first.freezes[0].reason == Reason.SYSRQ and second.kept.previous == first.head.phys


@pytest.mark.full
def test_a_range_that_leaves_the_kernel_no_room_does_not_stop_the_boot(tmp_path):
    run = boot(tmp_path, "early_pt_mem=224M@16M", STATE)
    assert run.stdout == "recording\n" and "early_pt: refused" in run.console


@pytest.mark.full
def test_without_a_place_for_the_mark_the_first_late_boot_is_not_reset(tmp_path):
    run = boot(tmp_path, "efi=noruntime early_pt_deadline=1", STATE)
    assert run.stdout == "frozen\n" and not panics(run) and "no reset" in run.console


@pytest.mark.full
@pytest.mark.parametrize("first, second", [("early_pt_deadline=600", ""), (KEPT, KEPT)],
                         ids=["mark", "record"])
def test_a_late_boot_after_one_that_was_in_time_is_reset(tmp_path, first, second):
    """kexec gives the second boot other options."""
    image = vm.build("kernel", "ours") / "image"
    late = f"{APPEND} {second} early_pt_deadline=1"
    run = boot(tmp_path, first, f"kexec -s -l {image} --append='{late}' && kexec -e")
    assert panics(run) == 1 and "early_pt_deadline: init has not started" in run.console, run
