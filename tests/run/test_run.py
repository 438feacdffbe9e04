# SPDX-License-Identifier: GPL-2.0
"""ptlog run, as a user without privileges, on PT and on BTS."""

import functools
import json
import shutil
import signal
import subprocess

import pytest

from harness import victim, vm
from harness.victim import PTLOG

SEGV = 128 + signal.SIGSEGV
NOBODY = "/usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"

# What each case runs under trace.
PROGRAMS = {
    "null": "./victim null",
    "fixed": "./fixed null",
    "smash": "./victim smash 0x41414141",
    "smash_high": "./victim smash 0x4141414141414141",
    "load": "./victim load",
    "abort": "./victim abort",
    "long": "./victim long 20000",
    "threads": "./victim threads 3",
    "survives_then_thread": "./victim survives-then-thread 1",
    "exec": "sh -c 'exec ./victim null'",
    "thread_execs": "./victim thread-execs",
    "children": "./victim children",
    "linked": "./victim linked",
    "plugin": "./victim plugin",
    "unloaded": "./victim unloaded",
    "replaced": "./victim replaced",
    "deleted": "./doomed deleted",
    "vdso": "./victim vdso",
    "generated": "./victim generated",
    "survives": "./victim survives",
    "killed": "./victim raise 9",
}
# Enough to show that BTS, and another kernel's events, serve as well.
BRIEF = ("null", "smash", "long", "threads")
SAVED = ("null", "children", "plugin", "vdso", "generated", "survives")

SETUP = "echo 2 > /proc/sys/kernel/perf_event_paranoid" + victim.install("/tmp/work")

# The shell's side of things, which no kind of trace changes.
SHELL = {
    "streams": "echo in | ./ptlog run sh -c 'cat; echo \"$0\" >&2; exit 7' --bts",
    "text": "./ptlog run --last 5 ./victim null",
    "missing": "./ptlog run ./nothing",
    "not_executable": "./ptlog run /proc/version",
    "bad_output": "./ptlog run --json -o /nowhere/trace echo ran",
    "full_disk": "./ptlog run -o /dev/full true",
    "too_large": "./ptlog run --json --size 64M echo ran",
    "many_threads": "./ptlog run --json ./victim threads 120",
    "terminated": "mkfifo up; ./ptlog run --json sh -c 'echo > up; exec sleep 1000' & "
                  "read line < up; echo $$; kill $!; wait $!",
    "stopped": "mkfifo pid; ./ptlog run sh -c 'echo $$ > pid; kill -STOP $$; cat order' & "
               "read p < pid; until grep -q ') t' /proc/$p/stat; do :; done; "
               "echo continued > order; while kill -CONT $p 2> /dev/null; do sleep 0.1; done; "
               "wait $!",
}


def as_nobody(command):
    return f"cd /tmp/work; {NOBODY} sh <<'END'\n{command}\nEND\n"


def traced(name, source):
    options = f"{'--bts' if source == 'bts' else ''} --json --last 60 --log {source}-{name}.json"
    options += f" -o {source}-{name}.ptlog" if name in SAVED else ""
    before = "cp victim doomed; " if name == "deleted" else ""
    return as_nobody(f"{before}./ptlog run {options} -- {PROGRAMS[name]}")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("programs")
    victim.build(directory)
    return directory


def boot(directory, programs, scripts, **options):
    shutil.copytree(programs, directory / "programs")
    collect = "cp /tmp/work/*-* /share"
    run = vm.cases(directory, {"setup": SETUP, **scripts, "collect": collect}, **options)
    run.output("setup")
    assert run.trouble() == []
    return run


@pytest.fixture(scope="module")
def guests(tmp_path_factory, programs):
    @functools.cache
    def guest(kernel, everything=False):
        scripts = {f"{source}-{name}": traced(name, source) for source in ("pt", "bts")
                   for name in (PROGRAMS if everything or (kernel, source) == ("ours", "pt")
                                else BRIEF)}
        if kernel == "ours" and not everything:
            scripts |= {name: as_nobody(command) for name, command in SHELL.items()}
            scripts["recording"] = ("ptlog arm --size 64K >&2 || exit; " +
                                    as_nobody("./ptlog run --json --log pt-armed ./victim null") +
                                    "cat /sys/kernel/ptlog/state; ptlog freeze --free >&2")
            scripts["no_pt"] = ("mount -t tmpfs none /sys/bus/event_source/devices; " +
                                as_nobody("./ptlog run --json ./victim null"))
            scripts["paranoid"] = ("echo 3 > /proc/sys/kernel/perf_event_paranoid; " +
                                   as_nobody("./ptlog run --json echo ran"))
        return boot(tmp_path_factory.mktemp(kernel), programs, scripts, kernel=kernel,
                    append="early_pt" if everything else None)

    return guest


@pytest.fixture
def ours(guests):
    return guests("ours")


class Runs:
    def __init__(self, run, source):
        self.run, self.source = run, source

    def deaths(self, name, status):
        case = self.run.case(f"{self.source}-{name}")
        assert case.status == status, case
        lines = self.run.text(f"{self.source}-{name}.json").splitlines()
        deaths = [json.loads(line) for line in lines]
        assert all(death["trace"] == self.source for death in deaths)
        return deaths

    def death(self, name, status=SEGV):
        death, = self.deaths(name, status)
        return death

    def saved(self, name):
        return self.run.directory / f"{self.source}-{name}.ptlog"


@pytest.fixture(params=["pt", pytest.param("bts", marks=pytest.mark.full)])
def runs(request, guests):
    return Runs(guests("ours", True) if request.param == "bts" else guests("ours"), request.param)


@pytest.fixture(params=["ours-pt", "ours-bts", "stock-pt", "stock-bts"])
def anywhere(request, guests):
    kernel, source = request.param.split("-")
    return Runs(guests(kernel), source)


def called(calls):
    """The function that each call went to, or else its address."""
    return [call["function"] or call["to"] for call in calls if call.get("type") == "call"]


def saved_calls(path, last=60):
    done = subprocess.run([PTLOG, "calls", "--json", f"--last={last}", path],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return called(map(json.loads, done.stdout.splitlines()))


def fault(death):
    return death["fault"]["function"], death["fault"]["module"]


def assert_null_call(death, program="victim"):
    assert (death["signal"]["name"], death["signal"]["address"]) == ("SIGSEGV", "0x0")
    assert (fault(death), death["wild_branch"]) == (("call_it", program), "call")
    assert called(death["calls"])[-3:] == ["harmless", "call_it", "0x0"]
    last = [branch for branch in death["branches"] if branch["type"] == "call"][-1]
    assert last["from"]["address"] == death["fault"]["address"]


def error_code(case):
    assert case.status == 1, case
    return json.loads(case.stdout)["error"]["code"]


def test_a_call_through_a_null_pointer_names_the_caller(anywhere):
    death = anywhere.death("null")
    assert_null_call(death)
    assert death["pid"] == death["tid"] and death["comm"] == "victim"
    assert death["fault"]["source"][0]["file"].endswith("victim.c")
    assert death["notes"] == []


def test_a_smashed_stack_names_the_function_that_returned(anywhere):
    death = anywhere.death("smash")
    assert (fault(death), death["wild_branch"]) == (("overrun", "victim"), "return")
    assert death["ip"]["address"] == "0x41414141"
    assert called(death["calls"])[-3:] == ["smash", "overrun", "harmless"]


def test_so_does_a_return_address_that_is_not_canonical(runs):
    assert fault(runs.death("smash_high")) == ("overrun", "victim")


def test_a_ring_that_has_wrapped_ends_with_the_newest_calls(anywhere):
    death = anywhere.death("long")
    assert_null_call(death)
    assert called(death["calls"])[-10:-4] == ["call_it", "harmless"] * 3


def test_a_program_at_a_fixed_address(runs):
    assert_null_call(runs.death("fixed"), "fixed")


def test_a_wild_load_names_its_function_and_address(runs):
    death = runs.death("load")
    assert (fault(death), death["wild_branch"]) == (("load_from", "victim"), None)
    assert death["signal"]["address"] == "0x1234"
    code = (runs.run.directory / "programs/victim").read_bytes()[int(death["ip_file_offset"], 16):]
    assert code.startswith(b"\x8b\x07"), "mov (%rdi),%eax"


def test_abort_shows_who_called_it(runs):
    death = runs.death("abort", 128 + signal.SIGABRT)
    assert (death["signal"]["name"], death["signal"]["sender"]) == ("SIGABRT", death["pid"])
    calls = called(death["calls"])
    assert calls.index("aborts") < calls.index("abort")
    assert death["ip_file"].endswith("/libc.so.6")


def test_sigkill_is_reported_too(runs):
    assert runs.death("killed", 128 + signal.SIGKILL)["signal"]["name"] == "SIGKILL"


def test_the_trace_is_that_of_the_thread_that_died(anywhere):
    death = anywhere.death("threads")
    assert_null_call(death)
    assert death["tid"] != death["pid"]
    assert "thread_at_fault" in called(death["calls"])


def test_a_thread_that_survived_the_same_signal_is_not_blamed(runs):
    death = runs.death("survives_then_thread")
    assert_null_call(death)
    assert death["tid"] != death["pid"]


def test_a_signal_that_is_handled_is_no_death(runs):
    assert runs.deaths("survives", 0) == []
    assert "load_from" in saved_calls(runs.saved("survives"), last=1000)


@pytest.mark.parametrize("name", ["exec", "thread_execs", "deleted"])
def test_the_program_may_change(runs, name):
    assert_null_call(runs.death(name), "doomed" if name == "deleted" else "victim")


def test_children_that_crash_are_reported_and_saved(runs):
    first, second = runs.deaths("children", 3)
    assert_null_call(first)
    assert fault(second) == ("load_from", "victim")
    saved = runs.saved("children")
    assert saved_calls(saved)[-1] == "0x0"
    assert saved_calls(f"{saved}.{second['pid']}")[-1] == "load_from"


def test_a_shared_library(runs):
    assert fault(runs.death("linked")) == ("in_linked", "liblinked.so")


def test_a_library_from_dlopen(runs):
    assert fault(runs.death("plugin")) == ("in_plugin", "libplugin.so")


def test_a_call_into_an_unloaded_library_names_both_ends(runs):
    death = runs.death("unloaded")
    assert (fault(death), death["wild_branch"]) == (("unloaded", "victim"), "call")
    assert (death["ip"]["function"], death["ip"]["module"]) == ("in_plugin", "libplugin.so")


def test_a_library_in_the_place_of_another_is_pointed_out(runs):
    death = runs.death("replaced")
    assert fault(death) == ("in_second", "libsecond.so")
    assert "replaced_code" in [note["code"] for note in death["notes"]]


def test_the_vdso(runs):
    function, module = fault(runs.death("vdso"))
    assert module == "vdso" and function in ("time", "__vdso_time")


def test_generated_code_is_decoded(runs):
    death = runs.death("generated")
    generated, *rest = called(death["calls"])[-3:]
    assert generated.startswith("0x") and rest == ["wild_load", "load_from"]
    call = [call for call in death["calls"] if call.get("function") == "wild_load"][0]
    assert call["from"]["address"] == hex(int(generated, 16) + 1)


@pytest.mark.parametrize("name", ["null", "plugin", "vdso", "generated"])
def test_a_saved_trace_gives_the_same_calls_elsewhere(runs, name):
    assert saved_calls(runs.saved(name)) == called(runs.death(name)["calls"])


def test_arguments_streams_and_status_are_the_programs(ours):
    assert ours.case("streams") == vm.Case(7, "in\n", "--bts\n")


def test_the_report_is_on_standard_error(ours):
    case = ours.case("text")
    assert (case.status, case.stdout) == (SEGV, "")
    for words in ("died of SIGSEGV", "in call_it+", "by a call to", "Path to the fault",
                  "Last calls", "Last branches"):
        assert words in case.stderr


def test_a_program_that_cannot_run_ends_as_in_a_shell(ours):
    assert (ours.case("missing").status, ours.case("not_executable").status) == (127, 126)
    assert "./nothing" in ours.case("missing").stderr


def test_what_would_fail_later_fails_before_the_program_runs(ours):
    assert error_code(ours.case("bad_output")) == "not_found"
    assert error_code(ours.case("too_large")) == "locked_memory"


def test_a_trace_that_cannot_be_saved_is_a_failure(ours):
    case = ours.case("full_disk")
    assert case.status == 1 and "/dev/full" in case.stderr


def test_many_threads_fit_into_a_users_locked_memory(ours):
    case = ours.case("many_threads")
    assert case.status == SEGV
    assert_null_call(json.loads(case.stderr.splitlines()[0]))


def test_a_signal_to_ptlog_goes_to_the_program(ours):
    case = ours.case("terminated")
    assert case.status == 128 + signal.SIGTERM
    sent = json.loads(case.stderr.splitlines()[0])["signal"]
    assert (sent["name"], sent["sender"]) == ("SIGTERM", int(case.stdout))


def test_a_stopped_program_waits_to_be_continued(ours):
    assert ours.output("stopped") == "continued\n"


def test_it_borrows_the_hardware_from_the_recorder(ours):
    assert ours.output("recording") == "recording\n"
    assert_null_call(json.loads(ours.text("pt-armed")))


def test_without_permission_it_names_the_setting(ours):
    case = ours.case("paranoid")
    assert error_code(case) == "permission"
    assert "perf_event_paranoid=2" in case.stderr


def test_without_the_hardware_it_says_so(tmp_path):
    run = vm.cases(tmp_path, {"any": "ptlog run --json echo ran",
                              "bts": "ptlog run --json --bts echo ran"}, cpu="none", smp=1)
    assert error_code(run.case("any")) == error_code(run.case("bts")) == "no_hardware"


def test_without_pt_it_takes_bts(ours):
    death = json.loads(ours.case("no_pt").stderr.splitlines()[0])
    assert death["trace"] == "bts"
    assert_null_call(death)


@pytest.mark.parametrize("arguments", [[], ["--size", "100K", "true"], ["-o", "-", "true"],
                                       ["--last", "0", "true"]])
def test_wrong_usage(arguments):
    assert subprocess.run([PTLOG, "run", *arguments], capture_output=True).returncode == 2
