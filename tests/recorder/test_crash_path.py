# SPDX-License-Identifier: GPL-2.0
"""What the freeze may and may not do on the way to the dump."""

import struct

import pytest

from harness import backtraces, model, nm, story, tool, vm
from harness.failures import Failure, crash, trigger
from harness.record import THREAD_SIZE, Entry, Reason, Record

MARK = 0x1122334455667788
MIB = 1 << 20
# Where a bzImage's header has the memory that it needs.
INIT_SIZE = 0x260
RECORDER = ("recorder", "recorder_rings", "pt_session")
EVERYTHING = (*RECORDER, "bts_session", "pt_unit", "progress", "cpu_stall", "store_reader", "pause",
              "last_stop")
# The status and the copies follow the directory, whose record of the CPUs leads to their rows.
# The delay gives a CPU whose trace was not stopped the time to raise a PMI, which meets the poison.
TABLES = """root=$(cat /sys/kernel/ptlog/directory)
rows=$(/usr/bin/od -A n -t u8 -j $((root + 624)) -N 8 /dev/mem)
phys=phys=$((root + 4096)),8192,$((rows)),928
echo 100 > /proc/sys/kernel/printk_delay
"""


def per_cpu(names):
    """The offset and the size of each of these per-CPU variables, whose addresses start at 0."""
    found = [symbol for symbol in nm.symbols(vm.build("kernel", "ours") / "vmlinux")
             if symbol.name in names and symbol.kind in "dD" and symbol.start < 1 << 48]
    assert len(found) == len(names)
    return ",".join(f"{symbol.start:#x},{symbol.size:#x}" for symbol in found)


@pytest.mark.parametrize("names, before, byte", [
    pytest.param(RECORDER, "", 0x6b, id="pointers"),
    *(pytest.param(EVERYTHING, TABLES, byte, id=f"all_{byte:x}", marks=pytest.mark.full)
      for byte in (0x6b, 0x00, 0xff))])
def test_poison_in_the_recorder_and_on_the_stack_does_not_cost_the_dump(tmp_path, names, before,
                                                                        byte):
    run = vm.boot(tmp_path, f"{before}insmod /opt/kernel/ptlog_poison.ko stack=1 byte={byte} "
                  f"percpu={per_cpu(names)} $phys", append="early_pt oops=panic", kdump=True,
                  capture="test -s /proc/vmcore", timeout=300)
    assert run.status == 0, run
    assert "Kernel panic - not syncing: ptlog_poison: poisoned" in run.console
    assert "Oops" not in run.console and "unchecked MSR" not in run.console


def test_without_the_recorder_a_panic_sends_no_nmi(tmp_path):
    run = vm.boot(tmp_path, f"{model.mark('crashing')}; echo c > /proc/sysrq-trigger", mem=256,
                  append="nmi_watchdog=0", qemu=model.options(log=tmp_path / "model.log"))
    assert "Kernel panic" in run.console, run
    events = [entry["event"] for entry in model.log(tmp_path / "model.log", "crashing", "nmi")]
    assert events[-1] == "crashing"


def test_a_cpu_that_waits_to_come_online_stops_its_own_trace(tmp_path):
    """It ignores NMIs, and the CPU that was to let it go on has crashed."""
    ram = tmp_path / "ram"
    run = vm.boot(tmp_path, """online=/sys/devices/system/cpu/cpu1/online; echo 0 > $online
        insmod /opt/kernel/ptlog_strike.ko context=irq_lock_sparse deed=oops us=20000
        echo 20 > /proc/sys/kernel/printk_delay; echo 1 > $online""",
                  append="early_pt oops=panic", mem=256, ram=ram)
    assert "ptlog_strike_oops" in run.console, run
    report = story.report(ram)
    waiting = report["cpus"][1]
    assert report["notes"] == []
    assert (waiting["trace_end"], waiting["at"]["function"]) == ("freeze", "cpuhp_ap_sync_alive")
    assert "take_cpu_down" in [line.get("function") for line in
                               tool.lines("calls", ram, "--cpu=1", "--function=take_cpu_down")]


def test_the_crash_kernel_is_not_put_into_the_room_of_the_first_ring(tmp_path):
    """/proc/vmcore has a segment for all of the image, which could not be read then.

    KASLR seldom picks such a place, so kexec loads the kernel there. The range that is asked for
    begins 2 MiB into the brk area, and ends with the image, since kexec's own data follows.
    """
    kernel = vm.build("kernel", "ours")
    symbols = nm.addresses(kernel / "vmlinux")
    text, brk, end = symbols["_text"], symbols["__brk_base"], symbols["_end"]
    image = kernel / "image"
    base = 208 * MIB
    start = base - 2 * MIB - (brk - text)
    size = start + end - text - base
    room = struct.unpack_from("<I", image.read_bytes(), INIT_SIZE)[0] + MIB
    run = vm.boot(tmp_path, f"kexec -c -l {image} --mem-min={start} --mem-max={start + room} "
                  f"--append='console=ttyS0,115200 panic=-1 nokaslr crashkernel={size}@{base}' && "
                  "kexec -e", mem=384, smp=1)
    assert "crashkernel reservation failed - memory is in use" in run.console, run


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    failure = Failure(Reason.OOPS, trigger("moving_peer"), "oops=panic")
    return crash(tmp_path_factory.mktemp("moved"), failure, mem=256).record


def test_each_cpu_keeps_its_registers_and_stack_as_they_were_at_the_freeze(moved):
    oops = moved.freezes[0]
    own, peer = (moved.state(moved.cpus[cpu]) for cpu in (oops.cpu, 1 - oops.cpu))
    assert (own.ip, own.cr2) == (oops.ip, 0)
    assert peer.ip == moved.cpus[1 - oops.cpu].freeze_ip and peer.r12 == MARK
    assert struct.pack("<Q", MARK ^ (2**64 - 1)) in peer.stack[:64]
    assert own.gs_base != peer.gs_base and own.cr3 and peer.cr3
    # A copy ends where its stack does.
    assert (own.sp + own.stack_size) % 4096 == 0


def test_a_switch_logs_the_stack_pointers(moved):
    oops = moved.freezes[0]
    row = moved.cpus[oops.cpu]
    last = list(moved.entries(row.store, Entry.SWITCH))[-1]
    assert last.next == oops.pid
    assert last.next_sp // THREAD_SIZE == moved.state(row).sp // THREAD_SIZE
    assert last.next_sp and last.prev_sp // THREAD_SIZE != last.next_sp // THREAD_SIZE


def test_a_cpu_keeps_its_stack_in_the_middle_of_a_task_switch(tmp_path):
    """It is on the next task's stack then, while `current` is still the previous task."""
    ram = tmp_path / "ram"
    run = vm.boot(tmp_path, "insmod /opt/kernel/ptlog_strike.ko context=__ptlog_switch deed=oops; "
                  "sleep 10", append="early_pt oops=panic", mem=256, smp=1, ram=ram)
    assert "ptlog_strike_oops" in run.console, run
    (record,) = Record.all_in_ram(ram, keep=True)
    state = record.state(record.cpus[0])
    assert state.stack_size and (state.sp + state.stack_size) % THREAD_SIZE == 0
    stack = story.report(ram)["cpus"][0]["stack"]
    assert "__switch_to" in [frame["function"] for frame in stack]
    backtraces.check_real(stack, state, record.kernel.offset, tmp_path / "vmlinux")
