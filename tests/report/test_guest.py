# SPDX-License-Identifier: GPL-2.0
"""Real traces of a kernel that survives its crashes, judged by its own unwinder and by perf."""

import json
import re
import subprocess

import pytest

from harness import crashes, exports, story, tool, vm

SAMPLE = ["BUG", "WARNING", "WRITE_RO", "EXEC_NULL", "EXEC_DATA", "demo", "use_after_free"]
OTHERS = [name for name in crashes.SURVIVED if name not in SAMPLE]
# Until the second module is loaded where the first was.
REUSE = """
place() {
    insmod /opt/kernel/ptlog_$1.ko; awk '/^ptlog_/ { print $6 }' /proc/modules; rmmod ptlog_$1
}
for try in $(seq 20); do
    echo arm > /sys/kernel/ptlog/state
    [ $(place first) != $(place second) ] || break
done
ptlog save -o /tmp/saved && cp /tmp/saved reuse.ptlog
"""
SPTDECODE = tool.PTLOG.with_name("sptdecode")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    return crashes.survive(tmp_path_factory.mktemp("sample"), SAMPLE, first={
        "boot": "cd /tmp && sptdump && cp ptout.* /share", "reuse": REUSE
    }, last={"live": "ptlog report --json"})


@pytest.fixture(scope="module")
def other_guest(tmp_path_factory):
    return crashes.survive(tmp_path_factory.mktemp("others"), OTHERS)


def check(guest, name):
    saved = guest.directory / f"{name}.ptlog"
    backtrace = crashes.backtrace(guest.output(name))
    crashes.check(saved, crashes.SURVIVED[name])
    report = story.report(saved)
    [stack] = [cpu["stack"] for cpu in report["cpus"] if cpu["cpu"] == report["fault"]["cpu"]]
    # The trace also has the functions that left by a tail call, and not the entry code's labels.
    ours = ((frame["function"] or "").partition(".")[0] for frame in reversed(stack))
    assert all(function in ours for function in backtrace if not function.startswith("entry_"))
    # From code that it has no tables for, the unwinder can only guess.
    assert "do_syscall_64" in backtrace or report["fault"]["kind"] == "wild_call"


@pytest.mark.parametrize("name", SAMPLE)
def test_the_report_shows_the_function_that_did_it(guest, name):
    check(guest, name)


@pytest.mark.full
@pytest.mark.parametrize("name", OTHERS)
def test_the_report_shows_the_function_that_did_it_for_the_rest(other_guest, name):
    check(other_guest, name)


def test_the_report_has_the_function_that_spoiled_the_pointer_and_the_oops_has_not(guest):
    modules = vm.build("kernel", "ours")
    report = story.report(guest.directory / "demo.ptlog", "-e", modules)
    [spoiler] = [line for line in report["path"] if line.get("function") == "demo_cancel_request"]
    assert not spoiler["on_stack"]
    assert "demo_cancel_request" not in crashes.backtrace(guest.output("demo"))
    assert "demo_cancel_request" in [line["function"] for line in report["candidates"]]
    place = spoiler["from"]["source"][0]
    source = vm.CHECKOUT / "tools/testing/selftests/ptlog/test_modules/ptlog_demo.c"
    assert "demo_cancel_request(request)" in source.read_text().splitlines()[place["line"] - 1]


def test_the_timeline_has_the_free_on_one_cpu_before_the_use_on_the_other(guest):
    saved = guest.directory / "use_after_free.ptlog"
    lines = [line for line in story.calls(saved, "--function", "ptlog_crash_*")
             if line.get("function") in ("kfree_sensitive", "ptlog_crash_use")]
    assert [line["function"] for line in lines] == ["kfree_sensitive", "ptlog_crash_use"]
    free, use = lines
    assert free["cpu"] != use["cpu"] and free["time_ns"] < use["time_ns"]
    # The use may come so soon that the other CPU has not yet left the function.
    report = story.report(saved)
    seen = report["candidates"] + report["cpus"][free["cpu"]]["stack"]
    assert "ptlog_crash_free" in [line["function"] for line in seen]


def test_the_running_kernel_gives_the_same_report_as_its_saved_trace(guest):
    live = json.loads(guest.output("live"))
    saved = story.report(guest.directory / f"{SAMPLE[-1]}.ptlog")
    assert [live[key] for key in ("headline", "path", "cpus")] == [
        saved[key] for key in ("headline", "path", "cpus")]


@pytest.fixture
def boot_streams(guest):
    guest.output("boot")
    return [word for cpu in (0, 1) for word in ("--pt", guest.directory / f"ptout.{cpu}")]


def test_the_returns_of_a_healthy_kernel_match_their_calls(boot_streams):
    listing = story.text("calls", *boot_streams)
    assert listing.count("\n") > 50_000 and listing.count("__switch_to_asm") > 20
    # A ring may start within a thunk or a task switch; a mistake would show hundreds of times.
    assert len(re.findall(r"!!|__x86_\w+_thunk|__SCT__|__pfx_", listing)) <= 10


def test_sptdecode_reads_what_sptdump_wrote(guest, boot_streams):
    listing = "".join(story.text("--pt", stream, "-e", guest.directory / "vmlinux",
                                 program=SPTDECODE) for stream in boot_streams[1::2])
    calls = re.findall(r"^.{24}\[\+ *\d+\] ((?:    )*)(\S+?)(?:\+\d+)? -> (\S+)$", listing, re.M)
    assert len(calls) > 10_000 and len({indent for indent, _, _ in calls}) > 10
    assert ("schedule", "__schedule") in {(caller, callee) for _, caller, callee in calls}


def test_sptdecode_refuses_the_vmlinux_of_another_build(boot_streams):
    other = vm.build("kernel", "stock") / "vmlinux"
    assert "build" in tool.error(*boot_streams[:2], "-e", other, program=SPTDECODE)["message"]


def test_perf_script_decodes_an_export_to_the_same_calls(guest, tmp_path):
    saved = guest.directory / "BUG.ptlog"
    tool.run("export", saved, "--format", "perf", "-o", tmp_path / "perf.data")
    script = subprocess.run([vm.build("perf") / "perf", "script", "-i", tmp_path / "perf.data",
                             "--itrace=ce", "-F", "comm,tid,cpu,flags,ip,sym,addr"],
                            capture_output=True, text=True, check=True).stdout
    assert "instruction trace error" not in script
    theirs = re.findall(r"(\d+) \[(\d+)\] +call +(\w+) .*=> +(\w+) (\S+)", script)
    ours = [line for line in tool.lines("branches", saved) if line["type"] == "call"]
    for cpu in (0, 1):
        expected = [line["from"]["address"] for line in ours if line["cpu"] == cpu]
        assert [f"0x{call[2]}" for call in theirs if int(call[1]) == cpu] == expected
    assert [call[4] for call in theirs].count("lkdtm_do_action") == 1
    assert story.report(saved)["fault"]["pid"] in {int(call[0]) for call in theirs}


def test_perf_tells_two_modules_at_one_address_apart_and_names_their_tasks(guest, tmp_path):
    guest.output("reuse")
    saved = guest.directory / "reuse.ptlog"
    perf = exports.Perf(saved, tmp_path, itrace="ce")
    steps = ("ptlog_first_step", "ptlog_second_step")
    ours = [(line["comm"], line["pid"], line["to"], line["function"]) for line in story.calls(saved)
            if line["type"] == "call" and line["function"] in steps]
    assert {(comm, name) for comm, _, _, name in ours} == {
        (comm, name) for comm in ("insmod", "rmmod") for name in steps}
    assert len({address for _, _, address, _ in ours}) == 1
    assert [(call.comm, call.tid, call.target, call.function) for call in perf.calls()
            if call.function in steps] == ours
    assert set(perf.errors()) <= {"Lost trace data"}
