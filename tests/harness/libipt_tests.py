# SPDX-License-Identifier: GPL-2.0
"""One of libipt's tests: what it expects of ptdump and ptxed, and what ptlog says of the same.

Each of packets(), flow() and times() returns two lists in one form: ptlog's, and libipt's.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import Any

from harness import streams
from harness.streams import Line

Pair = tuple[list[Any], list[Any]]

ERROR = "error"
_PACKET = re.compile(r"(?:(?P<offset>[0-9a-f]{16}) +|[0-9a-f]+ +)?(?P<name>[a-z<][a-z.0-9>]*)"
                     r" *(?P<fields>.*?) *(?:tsc +(?P<time>[-+]?\w+)|fcr .*)?")
_EVENT = re.compile(r"\[(?:(?P<time>[0-9a-f]{16}) +)?(?P<name>[a-z]+).*")
_EVENTS = {"enabled": "enable", "resumed": "enable", "disabled": "disable", "overflow": "overflow"}
_WAKE_REASONS = {"int": 1, "st": 4, "hw": 8}
_CFES_WITH_VECTOR = (1, 5, 9, 12)


def _ip_fields(line: Line) -> str:
    """ptdump shows only the bytes that the packet has."""
    digits = (0, 4, 8, 16, 12, 0, 16)[line["ip_bytes"]]
    shown = f"{int(line.get('ip', '0'), 16):016x}"[16 - digits:]
    return f"{line['ip_bytes']}: {shown:?>16}"


def _fields(line: Line) -> list[str]:
    """The fields of a packet as ptdump writes them, with an empty one for each flag that is off."""
    payload, ip = int(line.get("payload", "0"), 16), "ip" * line.get("fup", 0)
    match line["type"]:
        case "tnt8" | "tnt64":
            return [line["branches"].replace("T", "!").replace("N", ".")]
        case "tip" | "tip_pge" | "tip_pgd" | "fup":
            return [_ip_fields(line)]
        case "mode_exec":
            return [{16: "", 32: "cs.d", 64: "cs.l"}[line["bits"]], "if" * line["if"]]
        case "mode_tsx":
            return ["intx" * line["in_tx"], "abrt" * line["abort"]]
        case "pip":
            return [line["cr3"][2:], "nr" * line["non_root"]]
        case "vmcs":
            return [line["vmcs"][2:]]
        case "tsc" | "mnt":
            return [f"{payload:x}"]
        case "tma" | "mtc" | "cyc" | "cbr":
            return [f"{line[key]:x}" for key in ("ctc", "fast_counter", "cycles", "ratio")
                    if key in line]
        case "mwait":
            return [f"{payload & 0xffffffff:08x}", f"{payload >> 32:08x}"]
        case "pwre":
            return [f"c{line['c_state']}.{(payload >> 8) + 1 & 15}", "hw" * bool(payload & 0x88)]
        case "pwrx":
            reason, = (name for name, bit in _WAKE_REASONS.items() if payload >> 8 & bit)
            return [f"{reason}: c{(payload >> 4) + 1 & 15}", f"c{payload + 1 & 15}"]
        case "ptw":
            return [f"{int(line['bytes'] > 6)}: {payload:x}", ip]
        case "cfe" if line["cfe"] in _CFES_WITH_VECTOR:
            return [f"{line['cfe']}: " + format(line["vector"], "x" if line["cfe"] == 5 else "d"),
                    ip]
        case "cfe":
            return [str(line["cfe"]), ip]
        case "evd":
            return [f"{line['id']}: {payload:x}"]
    return [ip]


def _packet(line: Line, placed: bool) -> str | tuple[int | None, str, str]:
    offset = line["offset"] if placed else None
    if line["type"] == "gap":
        return ERROR
    if "invalid" in line:
        return offset, "<invalid>", ""
    return offset, line["type"], ", ".join(filter(None, _fields(line)))


def _step(line: Line) -> str | None:
    """An instruction's address, or the name of an event that both decoders put in its place."""
    if line["type"] == "insn":
        return str(line["at"]["address"])
    if line["type"] == "gap":
        return {"overflow": "overflow", "filtered": None}.get(line["cause"], ERROR)
    return str(line["type"]) if line["type"] in _EVENTS.values() else None


@dataclass
class Case:
    """source is a .ptt file in peers.libipt_tests(), and model one of its CPUs, or None."""

    source: Path
    model: str | None

    @cached_property
    def _options(self) -> list[str]:
        words = " ".join(re.findall(r"opt:pt\w+ +(.*)", self.source.read_text()))
        given = {name: int(value, 0) for name, value in re.findall(r"--(\S+) +(\d\w*)", words)}
        terms = []
        if "mtc-freq" in given:
            terms += [f"mtc_period={given['mtc-freq']}",
                      f"tsc_art_ratio={given['cpuid-0x15.ebx']}:{given['cpuid-0x15.eax']}"]
        if "nom-freq" in given:
            terms += [f"max_nonturbo_ratio={given['nom-freq']}"]
        if "filter:addr0_cfg" in given:
            terms += [f"addr0={given['filter:addr0_a']:x}-{given['filter:addr0_b']:x}"]
        return [*(["--config", ",".join(terms)] if terms else []),
                *(["--model", self.model] if self.model else [])]

    def _list(self, command: str) -> list[Line]:
        return streams.ptlog(command, "--pt", self.source.with_suffix(".pt"),
                             "-e", self.source.with_suffix(".elf"), *self._options)[1:]

    def _output_of(self, tool: str) -> Path:
        return self.source.with_name(f"{self.source.stem}-{tool}.exp")

    def _expected(self, tool: str) -> list[str]:
        return [line.strip() for line in self._output_of(tool).read_text().splitlines()]

    def _asks_for(self, option: str) -> bool:
        return bool(re.search(rf"opt:.* {option}\s", self.source.read_text()))

    @cached_property
    def _packets(self) -> list[Line]:
        hidden = "cyc" if self._asks_for("--no-cyc") else None
        return [line for line in self._list("packets") if line["type"] != hidden]

    @cached_property
    def _insns(self) -> list[Line]:
        return self._list("insns")

    def packets(self) -> Pair:
        """The offset, type and fields of each from the first PSB on, and the errors."""
        placed = not self._asks_for("--no-offset")
        ours = [_packet(line, placed)
                for line in dropwhile(lambda line: line["type"] != "psb", self._packets)]
        theirs: list[Any] = []
        for text in self._expected("ptdump"):
            if "error decoding packet" in text:
                theirs.append(ERROR)
            elif packet := _PACKET.fullmatch(text):
                # After the fields, some options repeat what they mean.
                fields = re.sub(r"(^| +)((cr3|vmcs|ip) +[0-9a-f]{16}|em +\d+-bit)", "",
                                packet["fields"])
                theirs.append((int(packet["offset"], 16) if placed else None,
                               packet["name"].replace("tnt.", "tnt").replace(".", "_"), fields))
        return ours, theirs

    def flow(self) -> Pair:
        """The instructions, with where tracing went on and off, overflows and errors."""
        if not self._output_of("ptxed").exists():
            return [], []
        expected = self._expected("ptxed")
        ours = list(filter(None, map(_step, self._insns)))
        if self._asks_for("--quiet"):
            return [sum(step.startswith("0x") for step in ours)], [int(expected[0][5:-1])]
        theirs = []
        for text in expected:
            if re.fullmatch(r"(\? )?[0-9a-f]{16}", text):
                theirs.append(hex(int(text[-16:], 16)))
            elif re.match(r"\[\w+, \w+: error", text):
                theirs.append(ERROR)
            elif (event := _EVENT.fullmatch(text)) and event["name"] in _EVENTS:
                theirs.append(_EVENTS[event["name"]])
        # After an error ptxed skips to the next PSB, and ptlog only to the next IP.
        if theirs[-1:] == [ERROR] and ERROR in ours:
            del ours[ours.index(ERROR) + 1:]
        return ours, theirs

    def times(self) -> Pair:
        """The time at each packet, and at each instruction or event, for which libipt has one."""
        ours, theirs, now = [], [], 0
        at_offset = {line["offset"]: line["tsc"] for line in self._packets}
        for packet in filter(None, map(_PACKET.fullmatch, self._expected("ptdump"))):
            if packet["time"]:
                now = int(packet["time"], 16) + now * (packet["time"][0] in "+-")
                ours.append(at_offset.get(int(packet["offset"], 16)))
                theirs.append(now)

        steps, last = (line for line in self._insns if _step(line)), {}
        for text in self._expected("ptxed") if self._asks_for("--event:time") else []:
            event = _EVENT.fullmatch(text)
            if not event or event["name"] != "tick":
                last = next(steps, {})
            if event:
                ours.append(last.get("end_tsc", last.get("tsc")))
                theirs.append(int(event["time"], 16))
        return ours, theirs


def cases(source: Path) -> list[Case]:
    """A test runs once for each CPU that it names."""
    models = re.findall(r"^;\s*cpu\s+(\d+/\d+)", source.read_text(), re.M)
    return [Case(source, model) for model in models or [None]]
