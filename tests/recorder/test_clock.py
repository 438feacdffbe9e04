# SPDX-License-Identifier: GPL-2.0
"""Time stays known when the TSC restarts in a sleep, or is stepped in a boot."""

import re
from pathlib import Path

import pytest

from harness import model, tool, vm
from harness.record import Record
from pmu import guests

# What bad firmware has left in IA32_TSC_ADJUST: some minutes.
ADJUST = 2**39
TSC_AND_TMA = re.compile(rb"\x19(.{7})\x02\x73..\0.[\0\1]", re.DOTALL)
CRASH = "echo run > /sys/module/ptlog_demo/parameters/request"
# One module takes the place of another, so that only time tells which code ran.
BEFORE = """cp /opt/kernel/ptlog_*.ko /tmp; cd /tmp
    echo arm > /sys/kernel/ptlog/state
    insmod ptlog_crash.ko; insmod ptlog_first.ko; rmmod ptlog_first; insmod ptlog_demo.ko"""
WARN = "echo warn > /sys/module/ptlog_crash/parameters/trigger"
OPTIONS = "early_pt early_pt_buf_len=32M oops=panic"
DEADLINE, READ_KIB_A_SECOND = 60, 4096


def stamps(image):
    """For each stream of "ptlog dump", its TSC packets. Listing all packets would take minutes."""
    files = tool.document("dump", image, image.with_name("out"))["streams"]
    return {(file["cpu"], file["kind"]): [int.from_bytes(value, "little") for value in
                                          TSC_AND_TMA.findall(Path(file["file"]).read_bytes())]
            for file in files}


def expect_one_scale(image):
    found = stamps(image)
    assert found and all(times and times == sorted(times) for times in found.values())
    return found


def expect_the_demo(image):
    report = tool.document("report", image)
    assert report["signature"] == "wild_call:demo_complete"
    assert "demo_cancel_request" in tool.run("report", image).stdout
    assert all({gap["cause"] for gap in stream["gaps"]} <= {"wrap", "stopped", "perf"}
               for stream in tool.document("stats", image)["streams"]
               if stream["buffer"] == "recorder")


@pytest.fixture(scope="module")
def suspended(tmp_path_factory):
    """A warning and a perf event come before the sleep, and a crash soon after it."""
    directory = tmp_path_factory.mktemp("suspended")
    guest = guests.run(directory, ["record"], {
        "before": f"{BEFORE}; {WARN}",
        "perf": guests.halted("kernel=1 config=0xc600 pages=64 rounds=2 on=1"),
        "sleep": f"cd /tmp; (echo mem > /sys/power/state; {CRASH}) > /dev/console 2>&1",
    }, append=OPTIONS, ram=directory / "ram", model_options={"tsc_adjust": ADJUST})
    assert "demo_complete" in guest.console and "unchecked MSR" not in guest.console, guest
    return directory / "ram"


def test_a_crash_after_a_resume_is_explained(suspended):
    expect_the_demo(suspended)


def expect_both_sides_of_the_sleep(image, sleep):
    """Each has its own code, task and place in time."""
    first, asleep, crash = (
        [line for line in tool.lines("calls", image, f"--function={name}", "--depth=1")
         if line.get("function") == name][-1]
        for name in ("ptlog_first_step", sleep, "demo_complete"))
    assert first["tsc"] < asleep["tsc"] < crash["tsc"]
    assert (first["comm"], asleep["comm"], crash["comm"]) == ("rmmod", "sh", "sh")
    expect_one_scale(image)


def test_a_ring_that_spans_a_resume_has_its_calls_in_order(suspended):
    expect_both_sides_of_the_sleep(suspended, "pm_suspend")


def test_a_copy_from_before_a_resume_still_explains_its_warning(suspended):
    assert tool.document("report", suspended, "--failure=1")["signature"] == "warn:ptlog_crash_warn"


def test_a_buffer_of_perf_from_before_a_resume_lies_within_its_gap(suspended):
    times = stamps(suspended)[1, "perf_pt"]
    gaps = [gap for gap in tool.document("stats", suspended, "--cpu=1")["streams"][0]["gaps"]
            if gap["cause"] == "perf"]
    assert gaps[0]["begin_tsc"] < times[0] <= times[-1] < gaps[-1]["end_tsc"]


def test_perf_reads_an_export_that_spans_a_resume_in_order(suspended, tmp_path):
    tool.run("export", suspended, "--format=perf", "-o", tmp_path / "export")
    text = guests.perf("script", "-i", tmp_path / "export", "--itrace=i100000i", "-F", "time",
                       "--cpu=0")
    times = [float(word.rstrip(":")) for word in text.split()]
    assert len(times) > 5 and times == sorted(times)
    uptime = tool.document("status", suspended)["freezes"][0]["uptime_ns"] / 1e9
    assert 0 < times[0] < times[-1] < uptime + 0.01


def test_a_boot_stays_known_when_the_kernel_steps_the_tsc_of_each_cpu(tmp_path):
    run = vm.boot(tmp_path, "true", append="early_pt=once early_pt_buf_len=16M",
                  ram=tmp_path / "ram", qemu=model.options(tsc_adjust=ADJUST))
    assert "force to 0" in run.console and not run.trouble(), run
    found = expect_one_scale(tmp_path / "ram")
    boot, other = found[0, "recorder"], found[1, "recorder"]
    assert boot[0] < other[0] < boot[0] + ADJUST // 8
    assert tool.gaps(tmp_path / "ram") == [{"stopped"}, {"stopped"}]


@pytest.fixture(scope="module")
def hibernated(tmp_path_factory):
    """The image is read so slowly that the deadline of the kernel that loads it passes."""
    directory = tmp_path_factory.mktemp("hibernated")
    with (directory / "disk").open("wb") as disk:
        disk.truncate(512 << 20)
    script = (f"mkswap /dev/vda; swapon /dev/vda; echo reboot > /sys/power/disk; sleep 20\n"
              f"{BEFORE}\n(echo disk > /sys/power/state; {CRASH}) > /dev/console 2>&1")
    return vm.boot(directory, script, kernel="kasan", mem=1024, then="false",
                   disk=directory / "disk", ram=directory / "ram", timeout=3000,
                   append=f"{OPTIONS} resume=/dev/vda hibernate=nocompress "
                          f"early_pt_deadline={DEADLINE}",
                   qemu=[*model.options(log=directory / "model.log"),
                         "-set", f"drive.disk.throttling.bps-read={READ_KIB_A_SECOND << 10}"])


@pytest.mark.full
def test_the_deadline_does_not_end_a_boot_that_loads_an_image(hibernated):
    booting = float(re.search(r"([\d.]+)\] Run /init", hibernated.console)[1])
    loading = int(re.search(r"Wrote (\d+) kbytes", hibernated.console)[1]) / READ_KIB_A_SECOND
    assert booting < DEADLINE < booting + loading
    assert "init has not started" not in hibernated.console
    assert "no init after" not in hibernated.console


@pytest.mark.full
def test_time_stays_known_across_hibernation_with_a_reboot(hibernated):
    """The kernel that loads the image records too, and its memory is still there."""
    ram = hibernated.directory / "ram"
    assert "demo_complete" in hibernated.console, hibernated
    assert not model.log(hibernated.directory / "model.log", "gp", "error")
    assert tool.document("status", ram)["notes"] == []
    expect_the_demo(ram)
    expect_one_scale(ram)
    assert len(Record.all_in_ram(ram)) == 1
