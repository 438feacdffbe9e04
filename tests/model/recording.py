# SPDX-License-Identifier: GPL-2.0
"""Records the workload with the stock driver and perf, and decodes it with perf and libipt."""

import re
import struct
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from harness import libipt, model, truth, vm

PERF_RECORD_AUXTRACE = 71
CTL_OS = 0x4
# perf record --kcore does not copy the thunks that this mitigation allocates.
APPEND = "indirect_target_selection=off"
# Told of switches, perf stops decoding at __switch_to() until it has seen the event, and waits for
# ever if that came first by the trace's coarse clock. The workload has one address space anyway.
COMMON = "-q -B -N --no-bpf-event --no-switch-events"


def aux_data(path):
    """The AUX bytes of a perf.data file, by CPU."""
    data = path.read_bytes()
    offset, size = struct.unpack_from("<QQ", data, 40)
    end, streams = offset + size, defaultdict(bytes)
    while offset < end:
        kind, _, size = struct.unpack_from("<IHH", data, offset)
        if kind == PERF_RECORD_AUXTRACE:
            length, cpu = struct.unpack_from("<Q24xi", data, offset + 8)
            streams[cpu] += data[offset + size:offset + size + length]
            size += length
        offset += size
    return streams


@dataclass
class Recording:
    """One of the perf sessions of a guest that ran with the plugin and the model's log."""

    directory: Path
    name: str
    cpu: str

    @property
    def data(self):
        path = self.directory / self.name
        return path / "data" if path.is_dir() else path

    @cached_property
    def log(self):
        """The model's entries before this session's mark, and those up to the next mark."""
        entries = model.log(self.directory / "model.log")
        first = entries.index({"event": self.name}) + 1
        end = next((i for i in range(first, len(entries)) if "cpu" not in entries[i]), None)
        return entries[:first], entries[first:end]

    def windows(self, number, unit=truth.PT):
        """A CPU's truth, and those of its windows that belong to this session."""
        event = "enable" if unit == truth.PT else "bts_enable"
        before, during = (sum(entry["event"] == event and entry["cpu"] == number for entry in part)
                          for part in self.log)
        cpu = truth.Cpu(self.directory, number)
        return cpu, cpu.windows(unit)[before:before + during]

    def ran(self, number):
        cpu, windows = self.windows(number)
        addresses = np.concatenate([cpu.addresses(window) for window in windows])
        return addresses if windows[0].control & CTL_OS else truth.user(addresses)

    def branches(self, number):
        cpu, windows = self.windows(number, truth.BTS)
        return np.concatenate([cpu.branches(window) for window in windows])

    def events(self, number):
        cpu, windows = self.windows(number)
        return [event for window in windows for event in cpu.events(window)]

    def libipt(self, number):
        stream = self.directory / f"{self.name}.{number}.pt"
        stream.write_bytes(aux_data(self.data)[number])
        kcore = self.directory / self.name / "kcore_dir/kcore"
        code = libipt.segments(self.directory / "workload")
        return libipt.decode(stream, code + (libipt.segments(kcore) if kcore.exists() else []),
                             self.cpu)

    def script(self, *arguments):
        """What perf script prints on the host."""
        done = subprocess.run([vm.build("perf") / "perf", "script", *arguments,
                               "-i", self.directory / self.name],
                              capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stderr
        return done.stdout

    @cached_property
    def perf(self):
        """The instructions that perf decodes by CPU, and its errors."""
        text = self.script("--itrace=i1ie", "-F", "cpu,ip")
        errors = re.findall(r".*trace error.*", text)
        return {number: np.array([int(ip, 16) for ip in
                                  re.findall(rf"^\[00{number}\] +(\w+)$", text, re.M)], "u8")
                for number in (0, 1)}, errors


def _script(directory, name, arguments, rounds):
    # Most of perf's time goes into kallsyms, so it is hidden unless the kernel is to be decoded.
    return f"""echo {0 if "--kcore" in arguments else 2} > /proc/sys/kernel/kptr_restrict
        {model.mark(name)}
        ./with_nmis perf record {COMMON} {arguments} -o /tmp/{name} -- \\
            {directory}/workload {rounds} && mv /tmp/{name} /share/"""


def boot(directory, sessions, cpu, options=(), **others):
    """Each session is the arguments of perf record, and the rounds of the workload."""
    for source in ("workload.c", "with_nmis.c"):
        vm.compile(Path(__file__).with_name(source), directory, "-static", "-pthread")
    scripts = {name: _script(directory, name, *session) for name, session in sessions.items()}
    run = vm.cases(directory, scripts, kernel="stock", cpu=cpu, append=APPEND, **others,
                   qemu=[*truth.plugin(directory), *options,
                         *model.options(log=directory / "model.log")])
    for name in scripts:
        run.output(name)
    assert not run.trouble()
    return {name: Recording(directory, name, cpu) for name in scripts}
