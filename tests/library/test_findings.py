# SPDX-License-Identifier: GPL-2.0
"""A program that uses only <libptlog.h> finds what the commands print."""

import pytest
from harness import compiled, formats, memory, nm, tool
from harness.vm import CHECKOUT

SAMPLES = sorted((CHECKOUT / "tests/dumps").glob("version-*"))
NEWEST = CHECKOUT / "tests/dumps/version-2.vmcore"
BRANCH_KINDS = ["", "gap", "taken", "jump", "call", "return", "far_call", "far_return", "iret",
                "far_jump", "interrupt", "target"]
CALL_KINDS = ["call", "tail_call", "interrupt", "syscall", "stray_return", "running", "outer",
              "return", "switch", "gap"]

each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def fields(*values):
    return ["" if value is None else str(value + 0 if isinstance(value, bool) else value)
            for value in values]


def place(found):
    found = found or {}
    return fields(found.get("address", "0x0"), found.get("function"), found.get("module"),
                  int(found.get("offset") or "0", 0))


def of_kind(lines, *kinds):
    return [line[1:] for line in lines if line[0] in kinds]


@each_sample
def test_packets(client, sample):
    found, printed = client("list", "P", sample), tool.lines("packets", sample)
    assert [line[:-1] for line in found] == [
        fields("packet", line["type"], line.get("cause"), line["tsc"] or 0, line["offset"],
               line["bytes"]) for line in printed]
    assert ([line[-1] for line in found if line[1] == "tip"]
            == [line["ip"] for line in printed if line["type"] == "tip"] != [])


@each_sample
def test_branches(client, sample):
    def source(line):
        """The command gives only the address of a gap."""
        return places[line["address"]] if line.get("address") else line.get("from")

    places = {line["at"]["address"]: line["at"] for line in tool.lines("insns", sample)
              if line["type"] == "insn"}
    assert client("list", "B", sample) == [
        fields("branch", BRANCH_KINDS.index(line["type"]) if line["type"] in BRANCH_KINDS else 0,
               line["type"], line.get("cause"), line["tsc"] or 0, line.get("indirect", False),
               *place(source(line)), *place(line.get("to")))
        for line in tool.lines("branches", sample)] != []


@each_sample
def test_instructions(client, sample):
    assert client("list", "I", sample) == [
        fields("insn", line.get("cause"), line["tsc"] or 0, line.get("text"), line.get("code"),
               *place(line.get("at")))
        for line in tool.lines("insns", sample) if line["type"] in ("insn", "gap")] != []


def call_summary(kind, gap, tsc, cpu, comm, depth, *places):
    return fields(CALL_KINDS[int(kind)], gap, tsc, cpu, comm, places[5])


def printed_call(line):
    return fields(line["type"], line.get("cause"), line["tsc"] or 0, line["cpu"], line["comm"],
                  line.get("function"))


@each_sample
def test_calls_come_in_order_of_time_and_each_frame_that_closes_was_opened(client, sample):
    found = [call_summary(*line) for line in of_kind(client("list", "C", sample), "call")]
    assert [line for line in found if line[0] != "return"] == [
        printed_call(line) for line in tool.lines("calls", sample)] != []
    opened = sum(CALL_KINDS.index(line[0]) < CALL_KINDS.index("return") for line in found)
    assert 0 < sum(line[0] == "return" for line in found) <= opened


@pytest.mark.parametrize("sample, options", [
    *((sample, []) for sample in SAMPLES), (NEWEST, ["-f", "1"]), (NEWEST, ["-c", "0"])])
def test_the_report(client, sample, options):
    found = client("list", "R", *options, sample)
    spelt_out = {"-f": "--failure", "-c": "--cpu"}
    report = tool.document("report", sample, *(spelt_out.get(word, word) for word in options))
    fault = report["fault"]
    assert of_kind(found, "report") == [[report["headline"], report["signature"]]]
    assert of_kind(found, "fault") == [fields(fault["kind"], fault["cpu"], fault["comm"],
                                              fault["in_trace"], *place(fault["site"]))]
    assert [[line[0] == "on_stack", int(line[6]), call_summary(*line[1:])]
            for line in found if line[0] in ("on_stack", "returned")] == [
        [line["on_stack"], line["depth"], printed_call(line)] for line in report["path"]]
    assert of_kind(found, "end") == [
        fields(cpu["cpu"], cpu["trace_end"], cpu["idle"],
               *(frame["function"] for frame in cpu["stack"])) for cpu in report["cpus"]]
    assert of_kind(found, "gaps") == [fields(gap["cause"], gap["count"]) for gap in report["gaps"]]


def test_a_report_changes_nothing_that_is_read_after_it(client):
    assert client("list", "RPC", NEWEST) == [
        line for part in "RPC" for line in client("list", part, NEWEST)]


def test_cpus_streams_failures_and_notes(client):
    found = client("list", "O", NEWEST)
    assert of_kind(found, "info")[0][:2] == ["kdump", "6.12.0-built"]
    assert of_kind(found, "cpu") == [["0", "0", "1"], ["1", "1", "2"]]
    assert of_kind(found, "stream") == [["0", "recorder"], ["1", "recorder"], ["1", "perf_pt"]]
    assert of_kind(found, "failure") == [["1", "oops", "0"], ["2", "panic", "1"]]

    found = client("list", "O", "-c", "1,7", NEWEST)
    assert of_kind(found, "cpu") == [["0", "0", "0"], ["1", "0", "2"]]
    assert ["no_match", "there is no trace of CPU 7"] in of_kind(found, "note")


def test_symbols_and_source_lines(client, tmp_path):
    program = compiled.program(tmp_path)
    found = client("list", "S", "-p", program.stream, "-e", f"{program.path}:{compiled.BIAS:#x}")
    outer = compiled.BIAS + nm.find(program.path, "outer").start
    assert of_kind(found, "symbol") == [[hex(outer), "outer", "program", "0",
                                         hex(outer + 1), "outer", "program", "1"]]
    assert ["inner:2", "middle:6", "outer:10"] in of_kind(found, "source")
    assert client("list", "S", NEWEST) == []


@pytest.mark.parametrize("words, code, message", [
    (["O", "/no/such/file"], "not_found", "cannot open /no/such/file"),
    (["O", "/no/\x1b[31mfile"], "not_found", "cannot open /no/?[31mfile"),
    (["O", __file__], "not_a_dump", "is not a dump"),
    (["O", "-f", "9", NEWEST], "no_such_failure", "has no failure 9"),
    (["O", "-c", "one", NEWEST], "usage", "not 'one'"),
    (["O", "-e", "program:here", NEWEST], "usage", "not 'here'"),
    (["O", "-s", "0", NEWEST], "usage", "size is not set"),
    (["?", NEWEST], "usage", "there is no stream 1048576; the input has 3"),
])
def test_an_error_is_returned_and_not_printed(client, words, code, message):
    (found,) = client("list", *words)
    assert found[:2] == ["error", code] and message in found[2]


def test_text_from_a_dump_is_safe_to_print(client, tmp_path):
    kernel = memory.Kernel()
    kernel.add_cpu(kernel.trace(memory.FUNCTIONS[1:]))
    kernel.freeze(memory.PANIC, message="\x1b[2Jboom\nnext")
    dump = formats.elf(tmp_path / "vmcore", kernel.build())
    (headline, _), = of_kind(client("list", "R", dump), "report")
    assert headline.startswith('Panic: "?[2Jboom?next"')
