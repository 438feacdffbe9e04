# SPDX-License-Identifier: GPL-2.0
"""The causes of hangs, in guests that run the steps of the driver in hangs/."""

import mmap
import random
import re
import struct
from pathlib import Path

import pytest
from harness import record, story, tool, vm

DRIVER = Path(__file__).with_name("hangs")
PRELUDE = """insmod /modules/hangs.ko
taskset -p 1 $$
go() { echo $1 > /proc/hangs; }
on() { taskset -c $1 sh -c "echo $2 > /proc/hangs"; }
crash() { echo c > /proc/sysrq-trigger; }
"""
RCU_PANIC = "rcupdate.rcu_cpu_stall_timeout=3 sysctl.kernel.panic_on_rcu_stall=1"
# The name, the pid and the count of switches of each task, as khungtaskd would record them.
LIST_TASKS = "cat /proc/[0-9]*/status | grep -E '^(Name|Pid|.*ctxt_switches):' > /share/tasks"


def hang(directory, script, append="", timeout=240, **options):
    if not options.get("kdump"):
        options.update(ram=directory / "vmcore", mem=256, on=[("Kernel panic", "end")])
    run = vm.boot(directory, PRELUDE + script, modules=DRIVER, append=f"early_pt {append}",
                  timeout=timeout,
                  **options)
    assert "Kernel panic" in run.console, run
    return directory / "vmcore"


def start(steps):
    return f"for step in {steps}; do go $step & done"


def name(item):
    return item["function"].partition(".")[0]


def suspects(report):
    return [name(each) for each in report["candidates"]]


def verdict(report):
    return report["diagnosis"]["kind"], suspects(report)[0], report["diagnosis"]["certainty"]


def proven(report):
    return {int(each["address"], 16) for each in report["candidates"]
            if each["certainty"] == "proven"}


def told(report):
    return [(name(each), each["kind"]) for each in report["diagnosis"]["story"]]


class Sleepers:
    """A dump with many hung tasks, whose freeze can be made to name any of them."""

    def __init__(self, dump):
        self.dump = dump
        found = re.findall(r"Name:\t(.*)\nPid:\t(\d+)\n.*\t(\d+)\n.*\t(\d+)",
                           dump.with_name("tasks").read_text())
        self.tasks = {comm: (int(pid), int(one) + int(other)) for comm, pid, one, other in found}
        with dump.open("r+b") as file:
            self.ram = mmap.mmap(file.fileno(), 0)
        rings = record.Record.all_in_ram(dump, keep=True)[-1]
        freezes = [*rings.freezes, *(each for copy in rings.copies for each in copy.freezes)]
        heads = {struct.pack("<IIIIQ", each.reason, each.flags, each.cpu, each.culprit, each.tsc)
                 for each in freezes if each.reason == record.Reason.HUNG_TASK}
        self.places = [hit.start() for head in heads
                       for hit in re.finditer(re.escape(head), self.ram)]

    def name(self, comm, more_switches=0):
        pid, switches = self.tasks[comm]
        for at in self.places:
            struct.pack_into("<IQ", self.ram, at + 44, switches + more_switches, pid)
            struct.pack_into("16s", self.ram, at + 256, comm.encode())
        return self.dump


@pytest.fixture(scope="module")
def sleepers(tmp_path_factory):
    """The recorder is armed anew after the first hangs, so that no trace of them is left."""
    return Sleepers(hang(tmp_path_factory.mktemp("sleepers"), f"""
        (go table_add); (go index_find); (go slot_fill)
        (go registry_add; sleep 999) &
        sleep 0.05
        {start("rx_bystander rx_then_tx tx_then_rx set_config watch_links bus_claim bus_user "
               "table_show registry_list power_cycle index_rebuild slot_drain map_walk map_change "
               "link_stop stages_flush poll_stop command_send clients_notify drain_wait "
               "drain_abort session_close session_open retry_flush")}
        sleep 0.5; ptlog freeze --free; ptlog arm
        go load_wait & (go pair_right; go pair_user) &
        sleep 0.1; {LIST_TASKS}
        echo 1 > /proc/sys/kernel/hung_task_panic; echo 1 > /proc/sys/kernel/hung_task_timeout_secs
        sleep 999"""))


# The task that is named, the function of the signature, the kind, how sure, the first suspects.
SLEEPS = [
    ("rx_bystander", "rx_bystander", "deadlock", "proven", "rx_then_tx tx_then_rx"),
    ("set_config", "reset_config", "deadlock", "likely", "set_config reset_config"),
    ("watch_links", "register_netdevice_notifier", "deadlock", "likely", "watch_links"),
    ("map_change", "map_change", "deadlock", "likely", "map_walk map_lookup map_change"),
    ("link_stop", "link_stop", "deadlock", "likely", "link_stop link_check"),
    ("stages_flush", "stages_flush", "deadlock", "likely", "first_stage"),
    ("retry_flush", "retry_flush", "deadlock", "likely", "retry_give_up"),
    ("poll_stop", "poll_stop", "deadlock", "likely", "poll_stop poll_thread"),
    ("command_send", "command_send", "deadlock", "likely", "command_send reply_arrived"),
    ("clients_notify", "client_remove", "deadlock", "likely", "clients_notify client_remove"),
    ("table_show", "table_enter", "lock_held", "likely", "table_add"),
    ("registry_list", "registry_list", "lock_held", "likely", "registry_add"),
    ("power_cycle", "power_cycle", "lock_held", "likely", "power_up"),
    ("index_rebuild", "index_rebuild", "lock_held", "likely", "index_find"),
    ("slot_drain", "slot_drain", "lock_held", "likely", "slot_fill"),
    ("bus_user", "bus_transfer", "no_wakeup", "possible", "bus_claim"),
    ("drain_wait", "drain_wait", "no_wakeup", "possible", "drain_wait drain_abort drain_done"),
    ("session_open", "session_open", "endless_loop", "possible", "session_close"),
]


@pytest.mark.parametrize("task, site, kind, certainty, first", SLEEPS,
                         ids=[row[0] for row in SLEEPS])
def test_a_hung_task_is_explained_with_no_trace_of_it(sleepers, task, site, kind, certainty, first):
    report = story.report(sleepers.name(task))
    assert report["fault"]["way_in_lost"] and report["signature"] == f"hung_task:{site}"
    assert verdict(report) == (kind, first.split()[0], certainty)
    assert suspects(report)[:len(first.split())] == first.split()


def test_the_story_goes_from_the_named_task_round_the_cycle(sleepers):
    report = story.report(sleepers.name("rx_bystander"))
    assert told(report) == [
        ("rx_bystander", "wait"), ("rx_then_tx", "hold"), ("rx_then_tx", "wait"),
        ("tx_then_rx", "hold"), ("tx_then_rx", "wait"), ("rx_then_tx", "hold")]
    assert [each["comm"] for each in report["diagnosis"]["story"]] == [
        function for function, _ in told(report)]
    assert "rx_bystander" not in suspects(report)


@pytest.mark.parametrize("task, words", [("rx_bystander", "mutex device_state.rx at 0xffff"),
                                         ("registry_list", "mutex registry_lock [hangs]"),
                                         ("watch_links", "mutex rtnl_mutex")])
def test_a_lock_is_named_by_its_symbol_or_its_member(sleepers, task, words):
    assert f"waits for {words}" in story.text("report", sleepers.name(task))


def test_the_trace_tells_which_of_two_functions_has_kept_a_lock(sleepers):
    report = story.report(sleepers.name("pair_user"))
    assert verdict(report) == ("lock_held", "pair_right", "likely")
    assert report["candidates"][0]["pid"] == sleepers.tasks["pair_user"][0]


def test_a_waker_that_was_seen_to_skip_the_wake_up_comes_before_the_waiter(sleepers):
    report = story.report(sleepers.name("load_wait"))
    assert suspects(report)[:2] == ["load_firmware", "load_wait"]
    assert report["candidates"][0]["context"] == "work"


def test_a_task_that_has_run_since_the_warning_gets_no_cause(sleepers):
    report = story.report(sleepers.name("rx_bystander", more_switches=-1))
    assert (report["signature"], report["diagnosis"]) == ("hung_task:unknown", None)


def same_when_saved(dump, report, directory):
    tool.run("save", dump, "-o", directory / "saved")
    saved = story.report(directory / "saved")
    for field in "headline", "signature", "diagnosis", "path":
        assert saved[field] == report[field]


def test_a_saved_trace_keeps_the_signature_and_the_cause(sleepers, tmp_path):
    dump = sleepers.name("link_stop")
    same_when_saved(dump, story.report(dump), tmp_path)


def report_of_damaged(sleepers, places):
    """Of the deadlock of two mutexes, with some bytes of the dump replaced for a moment."""
    before = {at: sleepers.ram[at:at + len(data)] for at, data in places.items()}
    try:
        for at, data in places.items():
            sleepers.ram[at:at + len(data)] = data
        return story.report(sleepers.name("rx_bystander"))
    finally:
        for at, data in before.items():
            sleepers.ram[at:at + len(data)] = data


def test_without_types_there_is_no_cause(sleepers):
    magic = re.escape(struct.pack("<HBBI", 0xeb9f, 1, 0, 24))
    report = report_of_damaged(sleepers, {
        hit.start(): b"\0\0" for hit in re.finditer(magic, sleepers.ram)})
    assert (report["signature"], report["diagnosis"]) == ("hung_task:unknown", None)


@pytest.mark.full
def test_damaged_stacks_and_tasks_prove_nothing_wrong(sleepers):
    """Words are mixed in the pages that have a party's name, or an address in the driver."""
    guilty = sorted(proven(story.report(sleepers.name("rx_bystander"))))
    pattern = re.escape(struct.pack("<Q", guilty[0])[2:]) + b"|rx_then_tx\0|tx_then_rx\0"
    pages = sorted({hit.start() // record.PAGE for hit in re.finditer(pattern, sleepers.ram)})
    chance, kinds = random.Random(1), set()

    def word():
        return chance.choice(pages) * record.PAGE + 8 * chance.randrange(record.PAGE // 8)

    for _ in range(60):
        report = report_of_damaged(sleepers, {
            word(): sleepers.ram[(at := word()):at + 8] for _ in range(len(pages) * 12)})
        kinds.add(report["diagnosis"] and report["diagnosis"]["certainty"])
        assert proven(report) <= set(guilty)
    assert len(kinds) > 1


@pytest.fixture(scope="module")
def spinners(tmp_path_factory):
    return hang(tmp_path_factory.mktemp("spinners"), """
        (sleep 1; crash) &
        on 1 ring_then_queue & on 2 queue_then_ring & on 3 stats_read & on 4 watch_stop &
        on 6 filter_match & on 7 reset_retry & wait""", smp=8)


def test_sysrq_on_a_machine_with_stuck_cpus_is_about_one_of_them(spinners):
    report = story.report(spinners)
    assert (report["signature"], report["fault"]["cpu"]) == ("sysrq:ring_then_queue", 1)
    assert report["headline"].startswith("Crash by SysRq; ring_then_queue (pid ")
    assert verdict(report) == ("deadlock", "ring_then_queue", "likely")
    assert suspects(report)[1] == "queue_then_ring"


@pytest.mark.full
def test_a_saved_trace_keeps_which_cpu_is_stuck(spinners, tmp_path):
    same_when_saved(spinners, story.report(spinners), tmp_path)


@pytest.mark.parametrize("cpu, kind, first", [
    (3, "deadlock", ["stats_read", "stats_tick"]), (4, "deadlock", ["watch_stop", "watch_tick"]),
    (6, "deadlock", ["filter_match", "filter_drop"]), (7, "endless_loop", ["reset_retry"])])
def test_a_cpu_that_spins_is_explained(spinners, cpu, kind, first):
    report = story.report(spinners, "--cpu", cpu)
    assert verdict(report) == (kind, first[0], "likely" if kind == "deadlock" else "possible")
    assert suspects(report)[:len(first)] == first


def test_an_rcu_stall_is_blamed_on_the_reader_that_sleeps(tmp_path):
    report = story.report(hang(tmp_path, "go route_lookup & sleep 999", RCU_PANIC))
    assert report["signature"] == "rcu_stall:route_lookup"
    assert verdict(report) == ("lock_held", "route_lookup", "likely")


@pytest.mark.full
def test_readers_that_take_turns_to_wait_for_input_are_no_hang(tmp_path):
    report = story.report(hang(tmp_path, "go line_read & go line_read & sleep 1; crash"))
    assert (report["signature"], report["diagnosis"]) == ("sysrq:__handle_sysrq", None)


def busy(pause=""):
    return ("for cpu in 0 1; do taskset -c $cpu "
            f"sh -c 'while :; do ls -lR /sys/kernel; {pause} done' > /dev/null & done")


# The script, the boot options, the signature, the kind and the first suspect.
DETECTORS = {
    "sysrq_on_sleepers": (
        f"{start('rx_then_tx tx_then_rx')}; {busy()}; sleep 1; crash", "",
        "sysrq:(rx_then_tx|tx_then_rx)", "deadlock", "rx_then_tx|tx_then_rx"),
    "two_minutes_with_load": (
        f"go set_config & {busy('sleep 10;')}; sleep 999", "hung_task_panic=1",
        "hung_task:reset_config", "deadlock", "set_config"),
    "soft_lockup_by_default": (
        "on 1 reset_retry", "softlockup_panic=1", "soft_lockup:reset_retry", "endless_loop",
        "reset_retry"),
    "hard_lockup_on_a_kept_lock": (
        "on 0 fifo_push; on 1 fifo_pop", "nmi_watchdog=panic watchdog_thresh=1",
        "hard_lockup:fifo_pop", "lock_held", "fifo_push"),
    "rcu_stall_of_another_cpu": (
        "on 1 irqs_off_poll & sleep 0.09; go route_replace & while :; do :; done",
        f"nmi_watchdog=0 {RCU_PANIC}", "rcu_stall:irqs_off_poll", "endless_loop", "irqs_off_poll"),
    "soft_lockup_of_a_bystander": (
        "on 1 irqs_off_poll & sleep 0.05; on 0 call_all_cpus",
        "nmi_watchdog=0 watchdog_thresh=1 softlockup_panic=1", "soft_lockup:call_all_cpus",
        "endless_loop", "irqs_off_poll"),
    "timer_that_never_stops": (
        "on 1 sample_start; sleep 999", "nmi_watchdog=panic watchdog_thresh=1", "hard_lockup:.*",
        "endless_loop", "sample_tick"),
    "grace_period_that_never_ends": (
        "sleep 0.5; go route_lookup & go route_replace & sleep 1; crash", "",
        "sysrq:route_replace", "lock_held", "route_lookup"),
}


@pytest.mark.full
@pytest.mark.parametrize("case", DETECTORS)
def test_each_way_to_a_dump_has_the_signature_of_what_is_stuck(tmp_path, case):
    script, append, signature, kind, guilty = DETECTORS[case]
    report = story.report(hang(tmp_path, script, append, 900, kdump=case == "sysrq_on_sleepers"))
    assert re.fullmatch(signature, report["signature"])
    assert report["diagnosis"]["kind"] == kind and re.fullmatch(guilty, suspects(report)[0])
