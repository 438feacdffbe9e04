# SPDX-License-Identifier: GPL-2.0
"""ptlog run on programs that catch signals, have many threads, or leave a daemon behind."""

import json
import signal

import pytest

from harness import exports, tool, victim, vm

NOBODY = "/usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"
SEGV, ABRT, KILL, TERM, SYS = (128 + number for number in (
    signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL, signal.SIGTERM, signal.SIGSYS))

# The scenarios of handlers.c in which bad_store() is caught: the status, and how the handler ends.
CAUGHT = {
    "raise": (SEGV, "SIGSEGV"), "raise_blocked": (SEGV, "SIGSEGV"), "reset": (SEGV, "SIGSEGV"),
    "abort": (ABRT, "SIGABRT"), "chained": (ABRT, "SIGABRT"), "kill": (KILL, "SIGKILL"),
    "fault": (SEGV, "SIGSEGV"), "other_thread": (SEGV, "SIGSEGV"),
    "exit": (41, 41), "long": (41, 41), "child": (0, 41),
}
OTHERS = ("reset_null", "overflow", "no_stack", "terminated", "jump_abort", "jump_exit",
          "jump_same", "return_abort", "many_jumps", "no_first_thread", "company", "company_exits")
# The scenarios of sandbox.c: the status, and the signal and the thread of each report.
SANDBOXED = {
    "process": (SYS, [("SIGSYS", "offender")]),
    "thread": (0, [("SIGSYS", "offender")]),
    "thread_then_abort": (ABRT, [("SIGSYS", "offender"), ("SIGABRT", "sandbox")]),
    "in_handler": (SYS, [("SIGSEGV", "offender")]),
}
ON_BTS = ("abort", "long", "company")
ROUNDS = 4
SAVED = ("abort", "long", "reset_null", "company", "company_exits")

# The program takes each signal before the next is sent. SIGRTMAX goes through ptlog, and so
# comes after whatever ptlog has forwarded.
COUNTER = """
rm -f up; mkfifo up; /usr/bin/setsid ./ptlog run ./service count & exec 3< up; read line <&3
{}
read line <&3; kill -64 $!; wait $!
"""
# "| cat" ends only once nobody holds the pipe.
DAEMON = """
rm -f up go; mkfifo up go
{{ ./ptlog run --size 8K {} ./service daemon; echo "status $?"; }} 2>&1 | cat
read pid < up; echo $pid; tracer=$(sed -n 's/^TracerPid:.//p' /proc/$pid/status)
echo > go; while grep -qs 'State:.[^Z]' /proc/$tracer/status; do sleep 0.1; done
"""
SHELL = {
    "to_group": COUNTER.format("kill -TERM -$!"),
    "to_ptlog": COUNTER.format("kill -TERM $!"),
    # Signal 40 shows that ptlog is done with its own SIGTERM, with which a second would merge.
    "to_both": COUNTER.format("kill -TERM -$!; read line <&3; kill -40 $!; read line <&3; "
                              "kill -TERM $!"),
    "realtime": COUNTER.format("kill -40 -$!"),
    "by_name": COUNTER.format("kill -TERM $(busybox pidof ptlog)"),
    "daemon": DAEMON.format("--json --log daemon.json -o daemon.ptlog"),
    "daemon_syslog": DAEMON.format(""),
    "background": "rm -f go; mkfifo go; { ./ptlog run --size 8K --json sh -c "
                  "'(read line < go; exec ./static abort) & exit 3'; echo $? > status; echo > go;"
                  "} 2>&1 | cat; cat status",
    "closes": "rm -f go; mkfifo go; ./ptlog run sh -c 'exec >&-; read line < go' | "
              "{ cat; echo > go; }",
    "text": "./ptlog run --size 8K --last 3 -o text.ptlog ./handlers abort",
    "piped": "./ptlog run --size 8K -o /dev/fd/5 ./static abort 5>&1 | cat > piped.ptlog",
}
SETUP = """
echo 2 > /proc/sys/kernel/perf_event_paranoid; [ -e /dev/fd ] || ln -s /proc/self/fd /dev/fd
busybox syslogd -O /tmp/messages; until [ -e /dev/log ]; do sleep 0.1; done
""" + victim.install("/tmp/work")


def traced(name, scenario, option=""):
    """A static program is the quicker to report on. Small rings are too, and soon fill."""
    program = f"-o {name}.ptlog ./handlers" if scenario in SAVED else "./static"
    return f"./ptlog run {option} --size 8K --json --log {name}.json {program} {scenario}"


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("signals")
    programs = directory / "programs"
    vm.compile(victim.SOURCES / "handlers.c", programs, "-static").rename(programs / "static")
    vm.compile(victim.SOURCES / "handlers.c", programs, "-Wl,-z,now")
    vm.compile(victim.SOURCES / "service.c", programs, "-static")
    vm.compile(victim.SOURCES / "sandbox.c", programs, "-static")
    commands = {name: traced(name, name) for name in (*CAUGHT, *OTHERS)}
    commands |= {f"bts_{name}": traced(f"bts_{name}", name, "--bts") for name in ON_BTS}
    commands |= {name: f"for _ in $(seq {ROUNDS}); do ./ptlog run --size 8K --json ./static "
                       f"{name} 2>&1; done | grep '^{{'" for name in ("together", "together_raise")}
    commands |= {f"sandbox_{name}": f"./ptlog run --size 8K --json --log sandbox_{name}.json "
                                    f"./sandbox {name}" for name in SANDBOXED}
    scripts = {name: f"cd /tmp/work; {NOBODY} sh <<'END'\n{command}\nEND\n"
               for name, command in (commands | SHELL).items()}
    collect = "cp /tmp/work/*.json /tmp/work/*.ptlog /tmp/messages /share"
    run = vm.cases(directory, {"setup": SETUP, **scripts, "collect": collect})
    run.output("setup")
    assert run.trouble() == []
    return run


def death_of(guest, name, status):
    assert guest.case(name).status == status, guest.case(name)
    [line] = guest.text(f"{name}.json").splitlines()
    return json.loads(line)


def called(calls):
    return [call["function"] or call["to"] for call in calls if call["type"] == "call"]


def stack(path):
    return [line["function"] for line in path if line["on_stack"]]


def assert_bad_store(death):
    assert (death["signal"]["name"], death["signal"]["address"]) == ("SIGSEGV", "0x1234")
    assert death["fault"]["function"] == "store_to"
    assert called(death["calls"])[-2:] == stack(death["path"])[-2:] == ["bad_store", "store_to"]


@pytest.mark.parametrize("name", [*CAUGHT, "bts_abort", "bts_long"])
def test_a_fault_is_reported_however_its_handler_ends_the_program(guest, name):
    status, ending = CAUGHT[name.removeprefix("bts_")]
    death = death_of(guest, name, status)
    assert_bad_store(death)
    handler = death["handler"]
    assert (handler["signal"]["name"] if "signal" in handler else handler["exit_status"]) == ending


def test_a_wild_call_is_found_though_a_handler_returned_to_it(guest):
    death = death_of(guest, "reset_null", SEGV)
    assert (death["fault"]["function"], death["wild_branch"]) == ("call_it", "call")


def test_a_handler_on_its_own_stack_is_seen_and_one_with_no_stack_is_not(guest):
    ran, did_not = death_of(guest, "overflow", ABRT), death_of(guest, "no_stack", SEGV)
    for death in ran, did_not:
        assert death["fault"]["function"] == "recurse" and "address" in death["signal"]
    assert (ran["handler"]["signal"]["name"], did_not["handler"]) == ("SIGABRT", None)


def test_a_signal_that_is_raised_again_keeps_its_sender(guest):
    death = death_of(guest, "terminated", TERM)
    assert death["signal"]["sender"] != death["pid"] == death["handler"]["signal"]["sender"]


@pytest.mark.parametrize("name", ["jump_abort", "return_abort"])
def test_a_fault_that_was_survived_is_not_blamed_for_an_abort(guest, name):
    death = death_of(guest, name, ABRT)
    assert (death["signal"]["name"], death["handler"]) == ("SIGABRT", None)
    assert "aborts" in stack(death["path"])


def test_a_fault_that_was_survived_makes_no_death_of_an_exit(guest):
    assert (guest.case("jump_exit").status, guest.text("jump_exit.json")) == (5, "")


def test_a_fault_that_was_survived_is_not_taken_for_a_later_one(guest):
    death = death_of(guest, "jump_same", SEGV)
    assert called(death["calls"])[-3] == "second_try" and death["handler"] is None
    death = death_of(guest, "many_jumps", ABRT)
    assert death["signal"]["address"] == "0x5678"


@pytest.mark.parametrize("name", ["together", "together_raise"])
def test_threads_that_fault_together_give_one_report(guest, name):
    deaths = [json.loads(line) for line in guest.output(name).splitlines()]
    assert len({death["pid"] for death in deaths}) == len(deaths) == ROUNDS
    for death in deaths:
        assert_bad_store(death)


def test_a_process_outlives_its_first_thread(guest):
    assert_bad_store(death_of(guest, "no_first_thread", SEGV))


@pytest.mark.parametrize("name", SANDBOXED)
def test_a_kill_by_seccomp_is_laid_on_the_thread_that_made_the_call(guest, name):
    deaths = [json.loads(line) for line in guest.text(f"sandbox_{name}.json").splitlines()]
    told = [(death["signal"]["name"], death["comm"]) for death in deaths]
    assert (guest.case(f"sandbox_{name}").status, told) == SANDBOXED[name]
    assert "offender" in stack(deaths[0]["path"])


def without_source(value):
    if isinstance(value, dict):
        return {key: without_source(item) for key, item in value.items() if key != "source"}
    return [without_source(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", ["abort", "long", "reset_null", "company", "bts_abort",
                                  "bts_company"])
def test_a_saved_trace_tells_of_the_same_death(guest, name):
    death = without_source(json.loads(guest.text(f"{name}.json")))
    report = without_source(tool.document("report", guest.directory / f"{name}.ptlog"))
    assert "signal" in report["death"]
    assert report["death"] == {key: death[key] for key in report["death"]}
    assert report["path"] == death["path"] != []


def test_the_text_has_the_fault_then_the_path_then_the_listings(guest):
    text = guest.case("text").stderr
    places = [text.index(words) for words in (
        "died of SIGSEGV: Segmentation fault at address 0x1234", "in store_to+", "SIGABRT",
        "Path to the fault", "bad_store", "Last calls", "Last branches")]
    assert places == sorted(places)
    report = tool.run("report", guest.directory / "text.ptlog").stdout
    assert report.splitlines()[0] == text.splitlines()[0] and "SIGABRT" in report


@pytest.mark.parametrize("name", ["abort", "bts_abort"])
def test_a_saved_trace_goes_on_through_the_handler(guest, name):
    saved = guest.directory / f"{name}.ptlog"
    calls = called(tool.lines("calls", saved))
    assert calls.count("bad_store") == 1 and calls.index("bad_store") < calls.index("abort")


@pytest.mark.parametrize("name", ["long", "bts_long"])
def test_a_handler_that_fills_the_ring_leaves_a_gap_after_the_fault(guest, name):
    lines = tool.lines("calls", guest.directory / f"{name}.ptlog")
    fault = [line.get("function") for line in lines].index("store_to")
    assert lines[fault + 1]["type"] == "gap" and "_exit" in called(lines[fault:])


@pytest.mark.parametrize("name", ["company", "bts_company", "company_exits"])
def test_a_saved_trace_has_every_thread_with_its_task(guest, name):
    lines = tool.lines("calls", guest.directory / f"{name}.ptlog")
    tasks = {line["function"]: (line["comm"], line["pid"]) for line in lines
             if line["type"] == "call"}
    functions = ["early_work", "waiting_work", "main_work"]
    assert [tasks[function][0] for function in functions] == ["early", "waiting", "handlers"]
    if name != "company_exits":
        functions.append("bad_store")
        assert tasks["bad_store"][1] == death_of(guest, name, SEGV)["tid"]
    assert len({tasks[function][1] for function in functions}) == len(functions)


@pytest.mark.parametrize("name", ["company", "bts_company", "long"])
def test_perf_decodes_each_thread_of_an_export_with_no_file_of_the_program(guest, name, tmp_path):
    saved = guest.directory / f"{name}.ptlog"
    perf, death = exports.Perf(saved, tmp_path), json.loads(guest.text(f"{name}.json"))
    threads = {line["cpu"]: (line["comm"], death["pid"], line["pid"])
               for line in tool.lines("calls", saved)}
    ours = [line for line in tool.lines("branches", saved) if line["type"] == "call"]
    for number, task in threads.items():
        assert [(call.source, call.target) for call in perf.calls() if call[:3] == task] == [
            (line["from"]["address"], line["to"]["address"]) for line in ours
            if line["cpu"] == number] != []
    assert "bad_store" in [call.function for call in perf.calls()]
    assert perf.errors() == (["Lost trace data"] if name == "long" else [])
    assert " /tmp/work/handlers\n" in perf.run("buildid-list")
    exports.Perf(saved, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["perf.data"]


def test_perfetto_has_the_threads_in_their_process_and_no_cpu(guest, tmp_path):
    death = death_of(guest, "company", SEGV)
    trace = exports.Perfetto(guest.directory / "company.ptlog", tmp_path)
    assert trace.processes == {death["pid"]: "handlers"}
    assert sorted(trace.threads.values()) == [(death["pid"], name) for name in (
        "early", "handlers", "handlers", "waiting")]
    assert set(trace.slices) == set(trace.threads)
    assert trace.slices[death["tid"]][-1] == "store_to [handlers]"
    assert "died of SIGSEGV" in trace.marks["Crash"][0]
    assert any(mark.startswith("mapped: /tmp/work/handlers at") for mark in trace.marks["Code"])


def test_a_trace_can_be_saved_into_a_pipe(guest):
    report = tool.document("report", guest.directory / "piped.ptlog")
    assert report["death"]["fault"]["function"] == "store_to"


@pytest.mark.parametrize("name, taken", [("to_group", [15]), ("to_ptlog", [15]), ("by_name", [15]),
                                         ("to_both", [15, 40, 15]), ("realtime", [40])])
def test_the_program_gets_each_signal_once(guest, name, taken):
    assert [int(word) for word in guest.output(name).split()] == taken


def test_a_daemon_lets_the_shell_go_on_and_its_crash_is_reported(guest):
    status, pid = guest.output("daemon").splitlines()
    death = json.loads(guest.text("daemon.json"))
    assert (status, death["pid"], death["fault"]["function"]) == ("status 0", int(pid), "serve")
    assert tool.document("report", guest.directory / "daemon.ptlog")["death"]["pid"] == int(pid)


def test_a_daemon_with_no_log_is_reported_to_syslog(guest):
    pid = guest.output("daemon_syslog").splitlines()[-1]
    assert f"ptlog: service (pid {pid}) died of SIGSEGV" in guest.text("messages")


def test_a_job_that_outlives_the_program_is_reported_where_it_prints(guest):
    line, status = guest.output("background").splitlines()
    assert_bad_store(json.loads(line))
    assert status == "3"


def test_a_pipe_ends_when_the_program_closes_it(guest):
    assert guest.output("closes") == ""
