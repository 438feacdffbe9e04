# SPDX-License-Identifier: GPL-2.0
"""ptlog save and ptlog dump, on dumps that are built on the host."""

import os
import resource
import stat
import struct
import subprocess
from pathlib import Path

import pytest
from dumps.built import SECRET, crashed, is_tail, some_calls, vmlinux
from harness import formats, memory, tool
from harness.memory import CALL_TICKS, NOP5, PAGE, START_TSC

CALLS = [some_calls(6000, 1), some_calls(300, 2, ["alpha", "in_module"])]
COMMANDS = ("report", "calls", "insns", "branches", "packets", "stats")


def busy_kernel(calls=CALLS):
    """Has some of everything that a saved trace holds."""
    kernel = memory.Kernel()
    kernel.add_module("demo", ["in_module"])
    for cpu, trace in enumerate(calls):
        kernel.add_cpu(kernel.trace(trace)).entries = [
            memory.owner(memory.STOP, 10, 2), memory.owner(memory.START, 20, 2),
            memory.switch(START_TSC + 5 * CALL_TICKS, (1, b"init"), (20 + cpu, b"worker"))]
    kernel.change(memory.TEXT_PATCH, 5, kernel.addresses["alpha"], b"\x90" * 5, NOP5)
    kernel.freeze(memory.PANIC, message="boom")
    kernel.log = [(1, b"earlier " + SECRET), (10**9, b"Kernel panic - not syncing: boom")]
    kernel.place(SECRET)
    return kernel


def blocks(data):
    """The type, file offset and frame of each block, read as the format's page describes."""
    at = 16
    while at < len(data):
        kind, _, _, _, stored, _ = struct.unpack_from("<IIQIIQ", data, at)
        yield kind, at + 32, data[at + 32:at + 32 + stored]
        at += 32 + stored


def contents(path):
    frames = b"".join(frame for _, _, frame in blocks(path.read_bytes()))
    return subprocess.run(["zstd", "-d"], input=frames, capture_output=True, check=True).stdout


@pytest.fixture
def dump(tmp_path):
    return formats.kdump(tmp_path / "vmcore", busy_kernel().build())


@pytest.fixture
def saved(tmp_path, dump):
    (tmp_path / "elsewhere").mkdir()
    tool.run("save", dump, "-o", tmp_path / "elsewhere/vmcore")
    return tmp_path / "elsewhere/vmcore"


@pytest.mark.parametrize("command", COMMANDS)
def test_saved_trace_gives_the_same_output(dump, saved, command):
    for flags in [], ["--json"]:
        before, after = (tool.run(command, "vmcore", *flags, cwd=path.parent).stdout
                         for path in (dump, saved))
        before = "".join(line for line in before.splitlines(True) if "ptlog save" not in line)
        assert before and before == after.replace('"format":"saved"', '"format":"kdump"')


def test_saved_trace_is_private_and_holds_no_secret(saved):
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert b"not syncing: boom" in contents(saved) and SECRET not in contents(saved)


def test_selection_of_cpus_is_saved_through_a_pipe(tmp_path, dump):
    with (tmp_path / "saved").open("wb") as file:
        subprocess.run([tool.PTLOG, "save", dump, "--cpu=1", "-o", "-"], stdout=file, check=True)
    assert tool.called(tmp_path / "saved") == CALLS[1]
    assert tool.error("stats", tmp_path / "saved", "--cpu=0")["code"] == "no_such_cpu"


@pytest.mark.parametrize("name", ["version-1.ptlog", "version-1.vmcore"])
def test_version_1_stays_readable(name):
    """The samples were made from busy_kernel(), with these calls, and are never made again."""
    sample = Path(__file__).with_name(name)
    assert tool.called(sample, "--cpu=0") == ["alpha", "beta"] * 5
    assert tool.called(sample, "--cpu=1") == ["in_module", "gamma"]
    assert tool.gaps(sample) == [set(), set()]
    status = tool.document("status", sample)
    assert status["kernel"]["build_id"] == memory.BUILD_ID.hex()
    assert [freeze["message"] for freeze in status["freezes"]] == ["boom"]
    assert "init" in tool.run("calls", sample).stdout


@pytest.mark.parametrize("name", ["version-2.ptlog", "version-2.vmcore"])
def test_version_2_stays_readable(name):
    """These too are never made again.

    They have a survived oops in a copy, and then a panic after a sleep that restarted the TSC.
    The journal has a batch of patches, a loss and two programs at one address. There is also an
    excerpt, and a buffer of perf's whose event is scheduled out.
    """
    sample = Path(__file__).with_name(name)

    def calls(*words):
        return [(line["function"], line["comm"], line["tsc"] // START_TSC)
                for line in tool.lines("calls", sample, *words)
                if line["type"] == "call" and line["function"] != "dispatch"]

    assert calls("--failure=1") == [(function, "first", ms) for function, ms in (
        ("in_module", 1), ("beta", 1), ("alpha", 3), ("delta", 3), ("gone", 3), ("alpha", 5))]
    assert tool.gaps(sample, "--failure=1")[0] == {"journal"}
    assert calls("--cpu=0") == [("gamma", "sleeper", 8), ("delta", "sleeper", 8)] + [
        (function, "second", 10) for function in ("beta", "alive", "in_module", "gamma")]
    assert calls("--cpu=1") == [("delta", None, 9), ("beta", None, 9)]
    status = tool.document("status", sample)
    assert [failure["reason"] for failure in status["failures"]] == ["oops", "panic"]
    assert status["notes"] == []


def test_later_version_is_refused(saved):
    saved.write_bytes(b"PTLOGSAV\3" + saved.read_bytes()[9:])
    assert tool.error("report", saved)["code"] == "version"


def test_damaged_saved_trace_gives_what_it_holds(saved):
    data = saved.read_bytes()
    first, second = [at for kind, at, _ in blocks(data) if kind == 2]
    saved.write_bytes(data[:first + 50] + bytes(20) + data[first + 70:])
    assert "missing_page" in tool.gaps(saved)[0]
    assert tool.called(saved) == CALLS[1]
    saved.write_bytes(data[:second + 10])
    assert is_tail(tool.called(saved), CALLS[0], 4000)
    saved.write_bytes(data[:100])
    assert tool.error("report", saved)["code"] == "truncated"


def test_input_is_never_overwritten(dump):
    before = dump.read_bytes()
    tool.run("save", dump, "-o", dump, status=2)
    assert dump.read_bytes() == before


def test_sptdump_writes_private_streams_that_decode_by_themselves(tmp_path, dump):
    tool.run(dump, program=tool.PTLOG.with_name("sptdump"), cwd=tmp_path)
    names = ["ptout.0", "ptout.1", "ptout.meta"]
    assert sorted(path.name for path in tmp_path.glob("ptout*")) == names
    assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in names} == {0o600}
    assert tool.called("--pt", tmp_path / "ptout.1") == CALLS[1]
    both = "--pt", tmp_path / "ptout.1", "--pt", tmp_path / "ptout.0"
    assert tool.lines("branches", *both) == tool.lines("branches", dump)
    assert SECRET not in contents(tmp_path / "ptout.meta")

    other = vmlinux(tmp_path / "vmlinux", busy_kernel(), b"\xee" * 20)
    assert tool.error("stats", *both, "-e", other)["code"] == "build_id"
    os.truncate(tmp_path / "ptout.1", 100)
    assert tool.error("stats", *both)["code"] == "mismatch"


@pytest.mark.parametrize("words", [("dump", "ptout"), ("save", "-o", "ptout.0")])
def test_full_disk_is_named_and_leaves_no_half_file(tmp_path, words):
    dump = formats.elf(tmp_path / "vmcore", crashed(["alpha"], CALLS[0]).build())
    (tmp_path / "ptout.0").write_text("earlier")
    error = tool.error(words[0], dump, *words[1:], cwd=tmp_path, preexec_fn=lambda:
                       resource.setrlimit(resource.RLIMIT_FSIZE, (PAGE, PAGE)))
    assert error["code"] == "no_space" and "ptout." in error["message"]
    assert sorted(os.listdir(tmp_path)) == ["ptout.0", "vmcore"]
    assert (tmp_path / "ptout.0").read_text() == "earlier"


def test_full_standard_output_fails(dump):
    with open("/dev/full", "w") as full:
        done = subprocess.run([tool.PTLOG, "insns", dump], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_closed_pipe_makes_no_noise(dump):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([tool.PTLOG, "insns", dump], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
