# SPDX-License-Identifier: GPL-2.0
"""Event Trace and notnt on a Gracemont that overflows, defers TIPs and varies its packets."""

import subprocess

import numpy as np
import pytest

from harness import model, streams, truth, vm

CONFIGS = {"event": "tsc,mtc,mtc_period=6,cyc,event", "notnt": "tsc,notnt,noretcomp"}
SESSION = """
set -e
ptlog arm --cpus 0 --mode once --size 8M --config {config}
taskset 1 sh -c 'for i in 1 2 3; do cat /proc/version; sleep 0.01; done'
echo freeze > /sys/kernel/ptlog/state
ptlog save -o /tmp/{name}.ptlog
cp /tmp/{name}.ptlog .
"""
OVERFLOW = 1

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("features")
    habits = model.options(seed=1, overflow=5000, defer=True, vary=True)
    return vm.cases(directory, {name: SESSION.format(name=name, config=config)
                                for name, config in CONFIGS.items()},
                    cpu="gracemont", qemu=truth.plugin(directory) + habits, timeout=1800)


def session(run, name):
    run.output(name)
    cpu = truth.Cpu(run.directory, 0)
    assert len(cpu.windows()) == len(CONFIGS)
    return run.directory / f"{name}.ptlog", cpu, cpu.windows()[list(CONFIGS).index(name)]


def is_subsequence(some, whole):
    rest = iter(whole)
    return all(each in rest for each in some)


def address(place):
    return int(place["address"], 16)


def test_all_between_overflows_is_exact(run, addresses):
    saved, cpu, window = session(run, "event")
    found = np.frombuffer(subprocess.check_output([addresses, saved]), "u8")
    assert set(found[found < 100]) == {OVERFLOW}
    ran, place = truth.kernel(cpu.addresses(window)).tobytes(), 0
    for piece in np.split(found, np.flatnonzero(found == OVERFLOW)):
        exact = piece[piece != OVERFLOW].tobytes()
        place = ran.index(exact, place) + len(exact)
    assert found.nbytes > len(ran) // 2


def test_each_interrupt_has_its_vector(run):
    saved, cpu, window = session(run, "event")
    named = [line for line in streams.ptlog("branches", saved)[1:] if "vector" in line]
    events = cpu.events(window)
    assert is_subsequence([line["vector"] for line in named], [event.vector for event in events])
    assert is_subsequence([(line["vector"], address(line["from"]), address(line["to"]))
                           for line in named if line["type"] == "interrupt"],
                          [(event.vector, event.source, event.handler) for event in events])
    assert len(named) > len(events) // 2
    assert {"page fault", "local timer"} <= {line["name"] for line in named}
    assert all("fault_address" in line for line in named if line["name"] == "page fault")


def test_without_tnt_the_targets_are_still_true(run):
    saved, cpu, window = session(run, "notnt")
    lines = streams.ptlog("branches", saved)[1:]
    assert {line["cause"] for line in lines if line["type"] == "gap"} == {"no_tnt", "overflow"}
    targets = [address(line["to"]) for line in lines if line["type"] == "target"]
    assert len(targets) > 1000
    assert is_subsequence(targets, cpu.branches(window)[:, 1].tolist())
    assert streams.ptlog("stats", saved)[0]["streams"][0]["instructions"] == 0
