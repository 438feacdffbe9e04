# SPDX-License-Identifier: GPL-2.0
"""Exports an input, and reads the result with perf or with protoc."""

import functools
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Union

from . import tool, vm

SCHEMA = vm.CHECKOUT / "tests/report/perfetto.proto"
BRANCH = re.compile(r"^ *(.+?) +(-?\d+)/(-?\d+) +\[(-?\d+)\] +([a-z][a-z ]*?) +(\w+) \S+ => +"
                    r"(\w+) (\S+)$", re.M)


class Branch(NamedTuple):
    comm: str
    pid: int
    tid: int
    cpu: int
    kind: str
    source: str
    target: str
    function: str


@functools.cache
def _perf() -> Path:
    return vm.build("perf") / "perf"


class Perf:
    def __init__(self, source: Path, directory: Path, itrace: str = "be") -> None:
        self.path = directory / "perf.data"
        tool.run("export", source, "--format", "perf", "-o", self.path)
        self.script = self.run("script", f"--itrace={itrace}",
                               "-F", "comm,pid,tid,cpu,flags,ip,sym,addr")

    def run(self, command: str, *words: str) -> str:
        return tool.run(command, "-i", self.path, *words, program=_perf()).stdout

    def branches(self) -> list[Branch]:
        return [Branch(comm, int(pid), int(tid), int(cpu), kind, f"0x{source}", f"0x{target}", name)
                for comm, pid, tid, cpu, kind, source, target, name in BRANCH.findall(self.script)]

    def calls(self) -> list[Branch]:
        return [branch for branch in self.branches() if branch.kind == "call"]

    def errors(self) -> list[str]:
        return re.findall(r"instruction trace error .* code \d+: (.*)", self.script)


class Perfetto:
    """A track goes by its thread's id, or else by its name. A later description wins."""

    def __init__(self, source: Path, directory: Path) -> None:
        self.processes: dict[int, str] = {}
        self.threads: dict[int, tuple[int, str]] = {}
        self.slices: dict[Union[int, str], list[str]] = defaultdict(list)
        self.marks: dict[Union[int, str], list[str]] = defaultdict(list)
        tool.run("export", source, "--format", "perfetto", "-o", directory / "pftrace")
        text = subprocess.check_output(["protoc", "--decode=Trace", f"-I{SCHEMA.parent}", SCHEMA],
                                       input=(directory / "pftrace").read_bytes()).decode()
        assert not re.search(r"^ *\d", text, re.M), "a field that the schema does not have"
        tracks: dict[str, Union[int, str]] = {}
        names = {}
        for packet in text.split("packet {")[1:]:
            fields = dict(re.findall(r'(\w+): "?(.*?)"?$', packet, re.M))
            if "process_name" in fields:
                self.processes[int(fields["pid"])] = fields["process_name"]
            elif "thread_name" in fields:
                self.threads[int(fields["tid"])] = int(fields["pid"]), fields["thread_name"]
                tracks[fields["uuid"]] = int(fields["tid"])
            elif "uuid" in fields:
                tracks[fields["uuid"]] = fields["name"]
            if "iid" in fields:
                names[fields["iid"]] = fields["name"]
            if fields.get("type") in ("TYPE_SLICE_BEGIN", "TYPE_INSTANT"):
                events = self.marks if fields["type"] == "TYPE_INSTANT" else self.slices
                events[tracks[fields["track_uuid"]]].append(
                    names[fields["name_iid"]] if "name_iid" in fields else fields["name"])
