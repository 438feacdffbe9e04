# SPDX-License-Identifier: GPL-2.0
"""What outlives this kernel: kept memory, the deadline, and no trace after a kexec."""

import struct

import pytest

from harness import model, vm
from harness.failures import LOAD, trigger
from harness.record import (PAGE, Cpu, Entry, Freeze, Reason, Record, Ring, Status,
                            bytes_since, checksum)
from ptbuild.x86_machine import APPEND

START, SIZE = 128 << 20, 32 << 20
KEPT = "early_pt_mem=32M@128M early_pt_buf_len=256K "
OTHER_BIOS = ["-smbios", "type=0,vendor=Other"]


def two_boots(directory, append, script="true", then="true", **options):
    run = vm.boot(directory, script, then=then, append=append, ram=directory / "ram", mem=256,
                  **options)
    assert run.status == 0, run
    first, second = [record for record in Record.all_in_ram(directory / "ram") if record.kept.size]
    assert (first.head.generation, second.head.generation) == (1, 2)
    assert second.kept.previous == first.head.phys and not first.kept.previous
    return run, first, second


def spoiled_pages(record):
    sums = struct.iter_unpack("<Q", record.read(record.kept.seal, 8 * record.kept.pages))
    checked = {page: value for page, (value,) in enumerate(sums) if value}
    assert record.status.flags & Status.SEALED and len(checked) > 500
    return [page for page, value in checked.items()
            if value != checksum(record.read(record.head.phys + page * PAGE, PAGE))]


def in_half(record):
    places = [record.boot.data, record.code.data,
              *(place for cpu in record.cpus for place in (cpu.ring.base, cpu.store.data))]
    return all(0 <= place - record.head.phys < record.kept.size // 2 for place in places)


def test_the_deadline_ends_a_deadlock_with_interrupts_off(tmp_path):
    """On one CPU, so that only an NMI can do it."""
    _, first, second = two_boots(tmp_path, KEPT + "early_pt_deadline=4 ptlog_test_boot=deadlock",
                                 smp=1)
    deadline = first.freezes[0]
    assert deadline.reason == Reason.DEADLINE and deadline.tsc >= 4e9
    assert bytes_since(first.trace(0), deadline.ip) <= 16 * 1024
    assert (first.head.phys, second.head.phys) == (START, START + SIZE // 2)
    assert in_half(first) and in_half(second) and not spoiled_pages(first)


def test_after_a_triple_fault_the_next_boot_finds_the_end_of_the_ring(tmp_path):
    run, first, _ = two_boots(tmp_path, KEPT + "ptlog_test_boot=triple_fault", smp=1,
                              qemu=model.options(log=tmp_path / "model.log"))
    cpu = first.cpus[0]
    assert not first.freezes and not first.status.flags & Status.SEALED
    assert cpu.flags == Cpu.MSRS_RESET and cpu.ring.flags & Ring.STOPPED
    events = model.log(tmp_path / "model.log", "wrote", "reset")
    reset = next(i for i, event in enumerate(events) if event["event"] == "reset" and event["ctl"])
    # The model logs the last stretch along with the reset.
    last = [event for event in events[:reset + 2] if event["event"] == "wrote"][-1]
    assert (last["address"] + last["size"] - cpu.ring.base) % cpu.ring.size == cpu.ring.head


@pytest.mark.full
def test_memory_by_name_keeps_a_panic_in_a_module_with_its_code(tmp_path):
    _, first, _ = two_boots(tmp_path, "reserve_mem=32M:2M:trace early_pt_mem=trace nokaslr",
                            LOAD + trigger("panic"))
    assert first.freezes[0].reason == Reason.PANIC and in_half(first) and not spoiled_pages(first)
    (module,) = first.modules
    assert module.text in [entry.address for entry in first.entries(first.archive, Entry.LOAD)]


@pytest.mark.full
def test_a_boot_that_is_late_again_is_not_reset_again(tmp_path):
    """No boot is that fast. Nothing is kept either, as with firmware that wipes the memory."""
    run = vm.boot(tmp_path, "true", then="cat /sys/kernel/ptlog/state", mem=256,
                  append="early_pt_deadline=1")
    assert (run.status, run.stdout) == (0, "frozen\n")
    assert run.console.count("Kernel panic - not syncing") == 1 and "no reset" in run.console


def test_a_bios_that_may_forget_the_reset_gets_none(tmp_path):
    run = vm.boot(tmp_path, "cat /sys/kernel/ptlog/state", mem=256, smp=1, qemu=OTHER_BIOS,
                  append="early_pt_deadline=1")
    assert (run.status, run.stdout) == (0, "frozen\n") and "no reset" in run.console


@pytest.mark.full
def test_under_that_bios_the_record_of_a_good_boot_allows_a_reset(tmp_path):
    """kexec gives the second boot other options."""
    image = vm.build("kernel", "ours") / "image"
    late = f"{APPEND} {KEPT} early_pt_deadline=1"
    run = vm.boot(tmp_path, f"kexec -s -l {image} --append='{late}' && kexec -e", mem=256, smp=1,
                  qemu=OTHER_BIOS, append=KEPT)
    assert "early_pt_deadline: init has not started" in run.console, run


@pytest.mark.full
def test_a_spin_is_blamed_on_its_cpu_and_a_clean_reboot_is_sealed(tmp_path):
    _, first, second = two_boots(tmp_path, KEPT + "early_pt_deadline=6 ptlog_test_boot=spin",
                                 then="true")
    deadline = first.freezes[0]
    assert deadline.flags & Freeze.FATAL and first.cpus[deadline.culprit].pid == 1
    assert not second.freezes and not spoiled_pages(second)


@pytest.mark.full
@pytest.mark.parametrize("value, reason", [("32M@16M", "in use"), ("4M@128M", "too small"),
                                           ("absent", "no reserve_mem=")])
def test_a_range_that_cannot_be_had_is_refused_and_the_recorder_runs(tmp_path, value, reason):
    run = vm.boot(tmp_path, "cat /sys/kernel/ptlog/state", mem=256, smp=1,
                  append=f"early_pt_mem={value} nokaslr")
    (line,) = [line for line in run.console.splitlines() if "early_pt: refused" in line]
    assert reason in line and run.stdout == "recording\n"


def test_no_cpu_traces_into_the_kernel_that_kexec_starts(tmp_path):
    image = vm.build("kernel", "ours") / "image"
    options = "console=ttyS0,115200 tsc=reliable no_timer_check next_kernel"
    script = f"kexec -l {image} --append='{options}' && {model.mark('kexec')} && kexec -e"
    run = vm.boot(tmp_path, script, append="early_pt early_pt_buf_len=64K",
                  mem=256, on=[("next_kernel", "info status"), ("smp: Brought up", "end")],
                  qemu=model.options(log=tmp_path / "model.log"))
    assert run.status == 0 and "left running" not in run.console, run
    events = model.log(tmp_path / "model.log")
    after = events[[event["event"] for event in events].index("kexec"):]
    for cpu in 0, 1:
        mine = [event["event"] for event in after if event.get("cpu") == cpu]
        assert mine.count("disable") == 1
        assert not {"enable", "wrote", "region"} & set(mine[mine.index("disable") + 1:])
