# SPDX-License-Identifier: GPL-2.0
"""An armed recorder that is kept from recording says why, wherever one looks."""

import re

import pytest

from harness import story, vm
from harness.failures import LOAD, trigger

WHY = "/sys/kernel/ptlog/why_stopped"


def summary(console):
    return re.findall(r"\] ptlog: (.*)", console.partition("Kernel panic")[2])


def die(directory, script, **options):
    run = vm.boot(directory, f"{LOAD}{script}; cat {WHY}; ptlog status > /share/status; "
                  f"dmesg > /share/log; {trigger('panic')}", append="early_pt", mem=256,
                  ram=directory / "ram", **options)
    assert "Kernel panic" in run.console, run
    report = story.text("report", directory / "ram")
    (directory / "ram").unlink()
    return run, report


def test_vmx_on_broadwell(tmp_path):
    run, report = die(tmp_path, trigger("vmx"), cpu="broadwell")
    assert run.stdout == "vmx\n"
    assert len(re.findall(r"not recording on .*kvm.enable_virt_at_load=0", run.text("log"))) == 1
    assert "VMX" in run.text("status") and "VMX" in report
    (line,) = summary(run.console)
    assert re.search(r"does not lead to this panic: it stopped \d+ ms ago .*VMX", line)


@pytest.mark.full
def test_perf_on_every_cpu(tmp_path):
    run, report = die(tmp_path, "perf record -e intel_pt//u -a -o /tmp/data 2> /dev/null & "
                      f"until grep -q perf {WHY}; do sleep 0.1; done; sleep 1")
    assert run.stdout == "perf_pt\n"
    assert len(re.findall("not recording on CPU .: perf", run.text("log"))) == 1
    assert "perf" in run.text("status") and "perf" in report
    (line,) = summary(run.console)
    assert re.search(r"does not lead to this panic: it stopped \d+ ms ago .*perf", line)
