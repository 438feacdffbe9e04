# SPDX-License-Identifier: GPL-2.0
"""sptdecode with simple-pt's flags and sideband files, on a PIE and its library."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import puppet, story, tool

SPTDECODE = tool.PTLOG.with_name("sptdecode")
PROGRAM_BIAS, LIBRARY_BIAS = 0x55aa00000000, 0x7fbb00000000
PROGRAM_TEXT, LIBRARY_TEXT = 0x10000, 0x1a000
EXPECTED = ["[+   0] main", "[+   2] main+2 -> work", "[+   2]     work+2 -> helper",
            "[+   3]     work+2 -> helper", "[+   3]     work+2 -> helper",
            "[+   3] main+2 -> helper"]


@dataclass
class Recording:
    directory: Path
    sideband: str

    def run(self, *words, sideband=None):
        path = self.directory / "ptout.sideband"
        path.write_bytes((sideband or self.sideband).encode())
        return tool.run("--sideband", path, "--pt", self.directory / "ptout.0", *words,
                        program=SPTDECODE, status=None)

    def lines(self, *words, **options):
        done = self.run(*words, **options)
        assert (done.returncode, done.stderr) == (0, "")
        heading, *lines = done.stdout.splitlines()
        assert heading.split() == ["TIME", "DELTA", "INSNs", "OPERATION"]
        return lines


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("simple pt")
    symbols, mappings = {}, ""
    for name, functions, kind, bias, text in (
            ("program", ["main", "work"], "-pie", PROGRAM_BIAS, PROGRAM_TEXT),
            ("library.so", ["helper"], "-shared", LIBRARY_BIAS, LIBRARY_TEXT)):
        linked = puppet.link(directory / name, functions, kind,
                             f"-Wl,-z,separate-code,-z,max-page-size=0x20000,-Ttext={text:#x}")
        sections = subprocess.check_output(["readelf", "-SW", directory / name], text=True)
        assert int(re.search(r"\.text +PROGBITS +\w+ (\w+)", sections)[1], 16) % 0x20000 == text
        offset = re.search(r"\.text +PROGBITS +\w+ 0*(\w+)", sections)[1]
        symbols |= {function: linked[function] + bias for function in functions}
        mappings += f"12.5 812 3a5f000 {bias + text:x} {offset} 1000\t{directory / name}\n"
    cpu = puppet.Cpu(symbols, "main", tsc=3_000_000)
    cpu.call("work")
    cpu.leaf("helper", "helper", "helper")
    cpu.ret()
    cpu.tick(4500)
    cpu.leaf("helper")
    cpu.save(directory / "ptout.0")
    return Recording(directory, "meta family 6\nmeta model 94\nmeta stepping 3\nmeta mtc_freq 0\n"
                                "meta tsc_ratio 2 250\nmeta nom_freq 30\n" + mappings)


def operations(lines):
    return [line[24:] for line in lines]


def test_file_offsets_in_the_sideband_are_hexadecimal(recording):
    """Code lies at offsets 0x10000 and 0x1a000; read as decimal, one is wrong and one no number."""
    assert re.findall(r" (\w+) 1000\t", recording.sideband) == ["10000", "1a000"]
    assert operations(recording.lines()) == EXPECTED


@pytest.mark.parametrize("fields", [
    lambda offset: f" {offset} 1000\t", lambda offset: f" {offset:08x} 4096 \t"],
    ids=["new_mapping", "old_mapping"])
def test_numbers_that_simple_pt_writes_in_decimal(recording, fields):
    sideband = re.sub(r" (\w+) 1000\t", lambda match: fields(int(match[1], 16)), recording.sideband)
    assert operations(recording.lines(sideband=sideband)) == EXPECTED


def test_times(recording):
    def times(*words):
        return [line[:24].split() for line in recording.lines(*words) if line[:24].strip()]

    assert times() == [["0.000", "[+0.000]"], ["1.500", "[+1.500]"]]
    assert times("-a") == [["1000.000", "[+0.000]"], ["1001.500", "[+1.500]"]]
    assert times("--tsc") == [["0", "[+0]"], ["4500", "[+4500]"]]


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: "\n" + text.replace("\n", " \n\n").rstrip(),
    lambda text: re.sub(r"812 .*\t", lambda match: match[0].upper(), text),
    lambda text: text.replace(" 1000\t", "\t"),
], ids=["crlf", "byte_order_mark", "blank_lines", "upper_case", "no_length"])
def test_a_sideband_reads_the_same_however_it_was_saved(recording, change):
    assert recording.lines(sideband=change(recording.sideband)) == recording.lines()


@pytest.mark.parametrize("line", ["12.5 812 xyz 0 0 /bin/sh", "meta model", "12.5 812 1 2 3",
                                  "meta mtc_freq 99", "\0"])
def test_a_bad_sideband_is_refused(recording, line):
    done = recording.run("--json", sideband=recording.sideband + line)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "bad_sideband")
    assert "ptout.sideband:9:" in done.stderr or line == "\0"


def test_a_file_that_is_gone_costs_only_its_own_code(recording):
    done = recording.run(sideband=recording.sideband.replace("library.so", "gone.so"))
    assert done.returncode == 0 and "gone.so" in done.stderr
    assert done.stdout.count("main+2 -> ") >= 1


def test_files_can_be_named_without_a_sideband(recording):
    directory = recording.directory
    shown = story.text("-p", directory / "ptout.0", "-e", f"{directory}/program:{PROGRAM_BIAS:#x}",
                       "-e", f"{directory}/library.so:{LIBRARY_BIAS:#x}", program=SPTDECODE)
    assert operations(shown.splitlines()[1:]) == EXPECTED


def test_instructions_source_lines_and_loops(recording):
    lines = recording.lines("--insn")
    assert re.fullmatch(rf"{PROGRAM_BIAS + PROGRAM_TEXT + 2:x} 3000000  call insn: ff d0 +call rax",
                        lines[2])
    assert operations(line for line in lines if " insn: " not in line) == EXPECTED
    assert re.search(r"main\+2 -> work at program\.s:\d+$", recording.lines("--dwarf")[1])
    assert [line.strip() for line in operations(recording.lines("--loop"))[2:]] == [
        EXPECTED[2], "loop of 1, 2 more iterations", EXPECTED[-1]]


def test_a_folder_of_several_streams_is_refused(recording, tmp_path):
    for name in "ptout.0", "ptout.1":
        (tmp_path / name).write_bytes((recording.directory / "ptout.0").read_bytes())
    assert "2 streams" in tool.run("--pt", tmp_path, program=SPTDECODE, status=2).stderr


def test_a_stream_is_required():
    assert "--pt" in tool.run("-e", "vmlinux", program=SPTDECODE, status=2).stderr
