# SPDX-License-Identifier: GPL-2.0
"""Options as people type them and as the tool prints them, and text as editors save it."""

import codecs
import re

import pytest
from dumps.built import crashed, link, some_calls
from harness import formats, memory, tool
from harness.streams import cbr, mtc, psb, tma, tsc

SPTDECODE = tool.PTLOG.with_name("sptdecode")


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    kernel = crashed(["alpha"], ["beta"], ["gamma"], some_calls(2000, names=["delta"]))
    kernel.freezes.clear()
    kernel.freeze(memory.PANIC, tsc=memory.START_TSC + 2000 * memory.CALL_TICKS)
    return formats.elf(tmp_path_factory.mktemp("typed") / "dump", kernel.build())


@pytest.mark.parametrize("lists", [
    ["0,2"], ["0", "2"], ["2", "0", "2"], ["0, 2"], ["0 2"], [" 2,0,\n"], ["CPU 0", "cpu2"],
    ["0 - 0,2-2"]])
def test_lists_of_cpus_add_up(dump, lists):
    assert sorted(tool.called(dump, *(f"--cpu={text}" for text in lists))) == ["alpha", "gamma"]


def test_cpu_without_a_trace_is_told(dump):
    assert tool.run("stats", dump, "--cpu=3-7,9", "--cpu=11-12,").stderr.splitlines() == [
        "ptlog: there is no trace of CPU 9", "ptlog: there is no trace of CPUs 11-12"]


def test_all_cpus(dump):
    assert tool.called(dump, "--cpu=all") == tool.called(dump)


@pytest.mark.parametrize("text", ["45 us", "45US", "45\u00b5s", "45\u03bcs", "45usec", "-45.0 us",
                                  "0.045ms", ".045 ms", "45000ns", "4.5e-5s", " 45us "])
def test_duration(dump, text):
    expected = tool.lines("calls", dump, "--since=45us")
    assert 400 < len(expected) < 1000
    assert tool.lines("calls", dump, f"--since={text}") == expected


@pytest.mark.parametrize("text, bytes_", [
    ("100K", 102400), ("100kb", 102400), ("100KiB", 102400), ("100 kib", 102400),
    ("3MB", 3 << 20), ("3.0 MiB", 3 << 20), ("1.5g", 3 << 29), ("1000 bytes", 1000)])
def test_size(text, bytes_):
    """None is a power of two, so that "ptlog run" ends before it needs a tracer."""
    assert (tool.run("run", f"--size={text}", "true", status=2).stderr ==
            tool.run("run", f"--size={bytes_}", "true", status=2).stderr)


@pytest.mark.parametrize("words", [
    "calls --since=45", "calls --since=1,5ms", "calls --since=us", "calls --since=infs",
    "calls --since=1e30s", "calls --since=45us,", "calls --cpu=,", "calls --cpu=0x1",
    "calls --cpu=1-", "calls --last=1.5", "run --size=4MX true", "run --size=-4M true",
    "run --size=M true", "run --size=99999999999G true"])
def test_value_that_could_mean_something_else_is_refused(words):
    option, value = words.split()[1].split("=")
    assert re.search(f"{option} takes .*'{value}'", tool.run(*words.split(), status=2).stderr)


def test_second_value_does_not_drop_the_first(tmp_path, dump):
    done = tool.run("save", dump, "-o", "one", "-o", "two", cwd=tmp_path, status=2)
    assert "both 'one' and 'two'" in done.stderr and not list(tmp_path.iterdir())
    tool.run("save", dump, "-o", "one", "--output=one", cwd=tmp_path)


def test_later_setting_overrides_that_of_an_alias(dump):
    assert "\033[" in tool.run("report", dump, "--color=never", "--color=Always").stdout
    assert len(tool.lines("packets", dump, "--cpu=3", "--last=9", "--last=2")) == 2


@pytest.mark.parametrize("configs", [
    ["mtc_period=3", "tsc_art_ratio=100:2"], ["TSC-ART-RATIO = 100 : 2, Mtc_Period=0x3,"],
    ["mtc_period=3,tsc_art_ratio=100:2", "ctl=0x3E60C"]])
def test_terms_add_up_in_any_order(tmp_path, configs):
    stream = tmp_path / "stream"
    stream.write_bytes(psb(0x1000, tsc(1000) + tma(0) + cbr(20)) + mtc(1) + mtc(2))

    def packets(*texts):
        return tool.lines("packets", "--pt", stream, *(f"--config={text}" for text in texts))

    assert packets(*configs) == packets("mtc_period=3,tsc_art_ratio=100:2")
    assert packets(*configs) != packets("mtc_period=4,tsc_art_ratio=100:2")
    assert "twice" in tool.run("packets", "--pt", stream, "--config=mtc_period=4",
                               *(f"--config={text}" for text in configs), status=2).stderr


@pytest.fixture(scope="module")
def sideband(tmp_path_factory):
    """Gives a function that decodes a stream with a sideband file, saved in some way."""
    folder = tmp_path_factory.mktemp("sideband")
    program = link(folder / "pr\u00f6gram", b"\xe8\0\0\0\0\x90", {"caller": 0, "callee": 5},
                   "-static", "-Wl,-e,caller,-Ttext=0x401000")
    (folder / "stream").write_bytes(psb(0x401000, tsc(5000)) + b"\x01")

    def decode(save, status=0):
        (folder / "sideband").write_bytes(save(f"meta nom_freq 20\n1.5 7 0 0 0 0\t{program}\n"))
        done = tool.run("-a", "-s", folder / "sideband", "--pt", folder / "stream",
                        program=SPTDECODE, status=status)
        return done.stdout + done.stderr

    return decode


@pytest.mark.parametrize("encoding, mark", [
    ("utf-8", b""), ("utf-8", codecs.BOM_UTF8), ("utf-16-le", codecs.BOM_UTF16_LE),
    ("utf-16-be", codecs.BOM_UTF16_BE)])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \t\r\n"])
def test_sideband_reads_the_same_however_it_was_saved(sideband, encoding, mark, end):
    def save(text):
        return mark + text.replace("\n", end).encode(encoding)

    expected = sideband(str.encode)
    assert "callee" in expected and "2.500" in expected
    assert sideband(save) == expected
    assert sideband(lambda text: save(text.rstrip())) == expected
    assert "sideband:3:" in sideband(lambda text: save(text + "nonsense"), status=1)


def test_empty_sideband_is_told(sideband):
    assert "sideband is not used: it is empty" in sideband(lambda text: b"\r\n")


def test_sideband_in_an_unmarked_or_broken_encoding_is_refused(sideband):
    assert "UTF-8" in sideband(lambda text: text.encode("utf-16-le"), status=1)
    assert "UTF-16" in sideband(lambda text: text.encode("utf-16")[:-1], status=1)
