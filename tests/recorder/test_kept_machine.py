# SPDX-License-Identifier: GPL-2.0
"""The guide's kept memory on a machine of 8 CPUs and 100 modules, read after a reset."""

import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from dumps.built import some_calls, vmlinux
from harness import memory, story, tool, vm
from harness.failures import TRIGGER
from harness.record import Record

# The crash comes from the last module, of which there is no room for a copy.
SCRIPT = """set -e; cp -r /share/modules /tmp
for file in /tmp/modules/ptlog_m*.ko /tmp/modules/ptlog_crash.ko; do insmod $file; done
cd /sys/kernel/tracing; echo function > current_tracer; echo nop > current_tracer
/share/bpf_churn {programs}
taskset -c {cpu} sh -c 'echo panic > {trigger}'
"""


def make_modules(directory):
    built = vm.build("kernel", "ours") / "modules"
    directory.mkdir(parents=True)
    for name in "first", "crash":
        subprocess.run(["gcc", "-r", "-nostdlib", "-Wl,--build-id=none", "-o",
                        directory / f"ptlog_{name}.ko", built / f"ptlog_{name}.ko",
                        vm.CHECKOUT / "tests/recorder/many_functions.S"], check=True)
    first = directory / "ptlog_first.ko"
    subprocess.run(["strip", "--strip-debug", first], check=True)
    data = first.read_bytes()
    at = data.index(b"\x03\0\0\0GNU\0") + 8
    for number in range(99):
        copy = data[:at] + bytes([number]) + data[at + 1:]
        (directory / f"ptlog_m{number:04}.ko").write_bytes(
            copy.replace(b"ptlog_first", b"ptlog_m%04d" % number))
    first.unlink()


@pytest.fixture(scope="module", params=[
    pytest.param(dict(cpu=7), id="bios"),
    pytest.param(dict(cpu=5, firmware="uefi"), id="uefi", marks=pytest.mark.full),
    pytest.param(dict(cpu=0, model="broadwell"), id="broadwell", marks=pytest.mark.full)])
def machine(request, tmp_path_factory):
    directory, case = tmp_path_factory.mktemp("kept_machine"), request.param
    make_modules(directory / "modules")
    vm.compile(vm.CHECKOUT / "tests/recorder/bpf_churn.c", directory, "-static")
    run = vm.boot(directory, SCRIPT.format(cpu=case["cpu"], trigger=TRIGGER, programs=14),
                  then="ptlog save --previous-boot -e /share/vmlinux -e /share/modules "
                       "-o /share/saved" if "firmware" in case else "true",
                  smp=8, mem=512, ram=directory / "ram", append="early_pt_mem=48M@256M",
                  cpu=case.get("model"), firmware=case.get("firmware"), timeout=1200)
    assert run.status == 0, run
    words = [directory / "saved"] if "firmware" in case else [
        directory / "ram", "--previous-boot", "-e", directory / "vmlinux",
        "-e", directory / "modules"]
    (directory / "link").hardlink_to(directory / "ram")
    first, _ = [record for record in Record.all_in_ram(directory / "link") if record.kept.size]
    yield SimpleNamespace(run=run, words=words, record=first, cpu=case["cpu"])
    shutil.rmtree(directory)


def test_all_of_each_cpu_is_kept_and_the_log_says_at_what_size(machine):
    record = machine.record
    size = int(re.search(r"rings have (\d+)K so that 8 CPUs", machine.run.console)[1]) << 10
    assert "kept memory is too small" not in machine.run.console
    assert len(record.modules) == 100 and size >= 256 << 10
    for cpu in record.cpus:
        assert cpu.ring.size == size
        assert 0 < cpu.ring.base - record.head.phys < record.kept.size // 2


def test_the_panic_and_every_other_cpu_decode(machine):
    report = story.report(*machine.words)
    assert report["signature"] == "panic:ptlog_crash_panic" and report["notes"] == []
    assert machine.record.freezes[0].cpu == machine.cpu
    assert "vfs_write" in [line["function"] for line in report["path"] if line["on_stack"]]
    streams = tool.document("stats", *machine.words)["streams"]
    assert len(streams) == 8
    for stream in streams:
        assert stream["instructions"] > 10000
        assert {gap["cause"] for gap in stream["gaps"]} <= {"wrap", "overwritten"}


def test_a_record_of_version_1_opens_and_the_rings_stay_kept_when_armed_again(tmp_path):
    start, calls = 128 << 20, some_calls(3000)
    old = memory.Kernel(base=start, kept=True)
    old.add_cpu(old.trace(calls))
    old.freeze(memory.PANIC)
    (data,) = [data for address, data in old.build().runs() if address == start]
    with (tmp_path / "ram").open("wb") as ram:
        ram.truncate(256 << 20)
        ram.seek(start)
        ram.write(data)
    vmlinux(tmp_path / "old-vmlinux", old)
    run = vm.boot(tmp_path, "cd /share; ptlog save --previous-boot -e old-vmlinux -o saved && "
                  "ptlog arm --size 64K && ptlog arm --size 2M", smp=4, mem=256,
                  append="early_pt_mem=40M@128M", ram=tmp_path / "ram")
    (tmp_path / "ram").unlink()
    assert run.status == 0 and old.version == 1, run
    assert tool.called(tmp_path / "saved") == calls

    at_boot, armed = re.findall(r"rings have (\d+)K so that 4 CPUs", run.console)
    assert at_boot == armed and "kept memory is too small" not in run.console
