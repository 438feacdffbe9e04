# SPDX-License-Identifier: GPL-2.0
"""Boots our kernel in QEMU, crashes it, lets kdump save a vmcore, and prints the report.

example: scripts/demo
"""

import argparse
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from . import cache, debian, linux, peers, qemu, tools
from .kernel import Kernel
from .steps import Failure, say

OUT = tools.BUILD / "demo"
CRASH = "insmod /opt/kernel/ptlog_demo.ko && echo run > /sys/module/ptlog_demo/parameters/request"


def _build() -> None:
    """Two at a time, so that one fills the cores while another configures or links."""
    linux.source()
    debian.require("tool", "vm")
    # First, since it is short, and refuses a checkout that cannot be built in.
    tools.make()
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(Kernel().build), pool.submit(qemu.build), pool.submit(peers.perf)]
    for job in jobs:
        job.result()


def main() -> int:
    argparse.ArgumentParser(prog="scripts/demo", description=__doc__,
                            formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    _build()
    out = os.path.relpath(OUT)
    say(f"Booting with early_pt, and crashing (console: {out}/console.log)")
    if subprocess.run([cache.CHECKOUT / "scripts/vm", "--kdump", "--out", OUT,
                       "--append", "early_pt oops=panic", "--", CRASH]).returncode:
        raise Failure(f"the guest left no vmcore; see {out}/console.log")
    report = [os.path.relpath(tools.BUILD / "ptlog"), "report", f"{out}/vmcore"]
    say(f"\n$ {' '.join(report)}")
    return subprocess.run(report, executable=tools.BUILD / "ptlog").returncode
