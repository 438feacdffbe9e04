# SPDX-License-Identifier: GPL-2.0
"""
The way into a lockup or a sleep outlasts the wait for its detector.

The quick tests shorten the timeouts tenfold or more, and shrink the ring eightfold.
"""

import pytest

from harness import model, story, vm
from harness.crashes import DIRECT
from harness.failures import LOAD, trigger
from harness.record import Excerpt, guest_program, packets
from recorder.control import PRELUDE, snap

PARAMETERS = "/sys/module/ptlog_crash/parameters"
BUSY = "dd if=/dev/zero of=/dev/null bs=1"
QUICK = {
    "setup": f"""dmesg -n 1; echo 1 > /proc/sys/kernel/watchdog_thresh
        echo 64 > {PARAMETERS}/rounds; echo 3 > {PARAMETERS}/seconds""",
    "late_spin": f"""arm; until dmesg -c | grep 'soft lockup' > /dev/null; do
            taskset 1 sh -c '{trigger("late_spin")}'
        done; snap late_spin; ptlog save -o late_spin.ptlog""",
    "late_spin_irqs_off": f"""arm; until grep -q frozen $P/state; do
            taskset 1 sh -c '{trigger("late_spin_irqs_off")}'
        done; ptlog save -o late_spin_irqs_off.ptlog""",
    "busy": f"arm; taskset 1 {BUSY} count=20000 2> /dev/null; snap busy",
    # If another task preempted it on its way in, the excerpt would hold that task's trace.
    "hung": f"""arm; taskset 1 {BUSY} & busy=$!
        taskset 1 /usr/bin/chrt -f 1 sh -c '{trigger("hung")}' &
        echo 1 > /proc/sys/kernel/hung_task_timeout_secs
        until dmesg | grep 'blocked for more' > /dev/null; do sleep 0.5; done
        kill $busy; echo 0 > /proc/sys/kernel/hung_task_timeout_secs
        snap hung; ptlog save -o hung.ptlog""",
}


def quick_guest(directory, names, **options):
    guest_program(directory)
    return vm.cases(directory, {name: PRELUDE + QUICK[name] for name in ("setup", *names)},
                    append="early_pt early_pt_buf_len=256K", mem=256, smp=1,
                    qemu=model.options(log=directory / "model.log"), **options)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    return quick_guest(tmp_path_factory.mktemp("way_in"), list(QUICK)[1:])


def path_of(*words):
    report = story.report(*words)
    return report["signature"], [line.get("function") for line in report["path"]]


def check_late_spin(kind, *words):
    signature, path = path_of(*words)
    assert signature == f"{kind}:ptlog_crash_stall"
    assert path.index("ptlog_crash_last_step") < path.index("ptlog_crash_stall")


@pytest.mark.parametrize("name, kind", [("late_spin", "soft_lockup"),
                                        ("late_spin_irqs_off", "hard_lockup")])
def test_the_way_into_a_spin_that_follows_long_work_is_kept(guest, name, kind):
    guest.output(name)
    check_late_spin(kind, guest.directory / f"{name}.ptlog", "--failure", 1)


def test_that_work_and_that_spin_each_overwrote_the_ring_three_times(guest):
    record = snap(guest, "late_spin")
    (copy,) = record.copies
    excerpts = record.excerpts(copy.cpus[0])
    stall = next(excerpt.tsc for excerpt in excerpts if excerpt.kind == Excerpt.STALL)
    loop = max(excerpt.tsc for excerpt in excerpts if excerpt.kind == Excerpt.LOOP)
    quarters = [entry["tsc"] for entry in model.log(guest.directory / "model.log", "pmi")]
    # The stall is noticed two quarters after it began, and the loop one at most.
    assert sum(stall < tsc < loop for tsc in quarters) >= 12 - 2 + 1
    assert sum(loop < tsc < copy.freezes[0].tsc for tsc in quarters) >= 12


def test_a_cpu_that_makes_system_calls_has_not_stalled(guest):
    guest.output("busy")
    record = snap(guest, "busy")
    assert record.cpus[0].interrupts >= 12
    assert Excerpt.STALL not in [excerpt.kind for excerpt in record.excerpts(record.cpus[0])]


def test_the_way_into_the_sleep_of_a_hung_task_is_kept_on_a_busy_cpu(guest):
    guest.output("hung")
    signature, path = path_of(guest.directory / "hung.ptlog", "--failure", 1)
    assert signature == "hung_task:ptlog_crash_hung"
    assert path.index("ptlog_crash_last_step") < path.index("wait_for_completion")

    record = snap(guest, "hung")
    hung = record.copies[0].freezes[0]
    (sleep,) = (excerpt for excerpt in record.excerpts(record.copies[0].cpus[0])
                if excerpt.pid == hung.address)
    assert sum(sleep.tsc < entry["tsc"] < hung.tsc
               for entry in model.log(guest.directory / "model.log", "pmi")) >= 12


@pytest.mark.full
@pytest.mark.parametrize("cpu", ["broadwell", "icelake"])
def test_other_cpus_keep_the_way_in_too(tmp_path, cpu):
    run = quick_guest(tmp_path, ["late_spin_irqs_off", "hung"], cpu=cpu)
    assert run.status == 0, run
    check_late_spin("hard_lockup", tmp_path / "late_spin_irqs_off.ptlog")
    assert path_of(tmp_path / "hung.ptlog", "--failure", 1)[0] == "hung_task:ptlog_crash_hung"


def has_end_of_work(record, excerpt, compare):
    """The work calls this function through a pointer all the time, and the spin never does."""
    calls = [packet["offset"] for packet in packets(record.read(excerpt.data, excerpt.size))
             if packet["type"] == "tip" and int(packet["ip"], 16) == compare]
    return bool(calls) and calls[-1] < excerpt.size - 4096


@pytest.mark.full
@pytest.mark.parametrize("size", ["256K", "2M"])
def test_the_way_in_is_kept_wherever_in_the_ring_the_spin_begins(tmp_path, size):
    """Each round of work moves the start on by about 16 KiB."""
    rounds = range(100, 132)
    guest_program(tmp_path)
    run = vm.boot(tmp_path, PRELUDE + f"""grep 't compare.*ptlog_crash' /proc/kallsyms
        for rounds in {' '.join(map(str, rounds))}; do
            echo $rounds > {PARAMETERS}/rounds; arm; {trigger("late_freeze")}; snap $rounds
        done""", append=f"early_pt early_pt_buf_len={size}", mem=256, smp=1, cpu="icelake")
    assert run.status == 0, run
    compare = int(run.stdout.split()[0], 16)
    for number in rounds:
        record = snap(run, str(number))
        assert any(has_end_of_work(record, excerpt, compare) for excerpt
                   in record.excerpts(record.cpus[0]) if excerpt.kind == Excerpt.LOOP), number


def die_in_real_time(directory, script, panic_on, **options):
    """Every timeout and size is the default. Only the panic has to be asked for."""
    run = vm.boot(directory, LOAD + script, append=f"early_pt {panic_on}", mem=256,
                  ram=directory / "ram", timeout=3000, **options)
    assert "Kernel panic" in run.console, run
    return directory / "ram"


@pytest.mark.full
@pytest.mark.parametrize("name, kind, panic_on", [
    ("late_spin", "soft_lockup", "softlockup_panic=1"),
    ("late_spin_irqs_off", "hard_lockup", "nmi_watchdog=panic")])
def test_a_late_spin_with_the_real_timeouts(tmp_path, name, kind, panic_on):
    script = f"echo 512 > {PARAMETERS}/rounds; echo 60 > {PARAMETERS}/seconds; {trigger(name)}"
    check_late_spin(kind, die_in_real_time(tmp_path, script, panic_on, smp=1))


@pytest.mark.full
def test_a_loop_without_branches_with_the_real_timeout(tmp_path):
    ram = die_in_real_time(tmp_path, f"echo HARDLOCKUP > {DIRECT}", "nmi_watchdog=panic", smp=1,
                           cpu="icelake")
    signature, path = path_of(ram)
    assert signature == "hard_lockup:lkdtm_HARDLOCKUP" and "lkdtm_do_action" in path


@pytest.mark.full
def test_a_hung_task_with_the_real_timeout(tmp_path):
    script = f"({trigger('hung')}) & while :; do {BUSY} count=20000 2> /dev/null; sleep 2; done"
    signature, path = path_of(die_in_real_time(tmp_path, script, "sysctl.kernel.hung_task_panic=1"))
    assert signature == "hung_task:ptlog_crash_hung" and "ptlog_crash_last_step" in path
