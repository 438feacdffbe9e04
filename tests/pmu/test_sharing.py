# SPDX-License-Identifier: GPL-2.0
"""The KUnit suites, and perf taking turns with the recorder, on a kernel with lockdep."""

import re

import pytest

from harness import model, tool, truth, vm
from pmu import guests

CPUS, ROUNDS, TOGGLES = 4, 100, 25
CASES = [name for path in sorted((vm.CHECKOUT / "arch/x86/events/intel/trace/tests").glob("*.c"))
         for name in re.findall(r"KUNIT_CASE\((\w+)\)", path.read_text())]
USER = 0x8


@pytest.fixture(scope="module", params=["mixed", pytest.param("broadwell", marks=pytest.mark.full)])
def cpu(request):
    return request.param


@pytest.fixture(scope="module")
def guest(cpu, tmp_path_factory):
    directory = tmp_path_factory.mktemp(f"sharing-{cpu}")
    at_once = "".join(f"/tmp/record out=/tmp/{n}.trace on={n} toggles={TOGGLES} pages=256 &\n"
                      for n in range(CPUS))
    return guests.run(directory, ["record", "verdicts"], {
        "plain": guests.record("plain", "pages=256"),
        "caps": "cat /sys/bus/event_source/devices/intel_pt/caps/event_trace",
        "verdicts": "/tmp/verdicts configs=300",
        "hand_overs": f"{model.mark('hand-overs')}\n{at_once}wait\n"
                      "echo freeze > /sys/kernel/ptlog/state; mv /tmp/*.trace /share",
    }, kernel="debug", cpu=cpu, smp=CPUS, ram=directory / "ram",
        append="early_pt early_pt_buf_len=1M kunit.enable=1 kunit.filter_glob=intel_trace_*")


@pytest.mark.parametrize("name", CASES)
def test_kunit(guest, name):
    """Each KUnit case of the drivers has run once, and has passed without being skipped."""
    results = re.findall(rf"\] +((?:not )?ok) \d+ {name}\b(.*)", guest.console)
    assert [(verdict, rest.strip()) for verdict, rest in results] == [("ok", "")]


def test_no_warning_and_no_fault(guest):
    assert guest.status == 0
    assert guests.faults(guest) == []


def test_only_what_every_core_has_is_offered(guest):
    """The mixed CPU has Event Trace on its even cores. Accepted configs ran on an odd one too."""
    assert guest.output("caps") == "0\n"
    found = dict(line.split() for line in guest.output("verdicts").splitlines())
    verdicts = {verdict for question, verdict in found.items()
                if question.startswith("config=") and int(question[7:], 0) & 1 << 31}
    assert verdicts == {"EINVAL"}


def test_ten_thousand_hand_overs_lose_nothing_of_perf(guest, cpu):
    entries = [entry for entry in guests.log_between(guest, "hand-overs")
               if entry["event"] == "enable"]
    reference = guests.instructions(guest, "plain", cpu)
    assert len(guests.rounds(reference, guest.directory / "record")) == ROUNDS
    for number in range(CPUS):
        owners = "".join("P" if entry["ctl"] & USER else "R"
                         for entry in entries if entry["cpu"] == number)
        assert owners.count("RP") >= ROUNDS * TOGGLES and owners.endswith("R")
        truth.assert_same(guests.instructions(guest, str(number), cpu), reference)


def test_the_recorder_decodes_around_its_labelled_gaps(guest):
    streams = tool.document("stats", guest.directory / "ram")["streams"]
    assert len(streams) == CPUS
    assert all(stream["instructions"] > 100_000 for stream in streams)
    # A CPU that finished early may have overwritten its hand-overs.
    causes = [gap["cause"] for stream in streams for gap in stream["gaps"]]
    assert set(causes) <= {"wrap", "perf"} and causes.count("perf") > 10
