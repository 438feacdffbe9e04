# SPDX-License-Identifier: GPL-2.0
"""A command succeeds only once the file that it writes is safe."""

import os
import socket
import subprocess
from pathlib import Path

import pytest
from dumps.built import crashed
from harness import formats, tool, vm

TO_STDOUT = [("save", "-o", "-"), ("save", "-o", "/dev/stdout"),
             ("export", "--format=perfetto", "-o", "-")]


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    """So small that all that is made of it fits the buffer of a pipe."""
    return formats.elf(tmp_path_factory.mktemp("output") / "vmcore", crashed(["alpha"]).build())


@pytest.fixture(scope="module")
def failing_disk(tmp_path_factory):
    return str(vm.compile(Path(__file__).with_name("failing_disk.c"),
                          tmp_path_factory.mktemp("disk"), "-shared", "-fPIC"))


def socket_ends():
    return [end.detach() for end in socket.socketpair()]


def start(writer, *words, **options):
    process = subprocess.Popen([tool.PTLOG, *words], stdout=writer, stderr=subprocess.PIPE,
                               text=True, **options)
    os.close(writer)
    return process


def outcome(process):
    message = process.communicate(timeout=300)[1]
    return process.returncode, message


def into_closed_pipe(*words):
    reader, writer = os.pipe()
    os.close(reader)
    return outcome(start(writer, *words))


@pytest.mark.parametrize("words", TO_STDOUT)
def test_file_into_a_closed_pipe_is_a_failure(dump, words):
    status, message = into_closed_pipe(*words, dump)
    assert status == 1 and "Broken pipe" in message


@pytest.mark.parametrize("ends", [os.pipe, socket_ends])
@pytest.mark.parametrize("words", TO_STDOUT[::2])
def test_reader_that_leaves_with_bytes_unread_is_a_failure(dump, words, ends):
    reader, writer = ends()
    process = start(writer, *words, dump)
    assert os.read(reader, 1)
    os.close(reader)
    status, message = outcome(process)
    assert status == 1 and "cannot write" in message


@pytest.mark.parametrize("ends", [os.pipe, socket_ends])
def test_reader_that_takes_every_byte_may_leave_at_once(dump, tmp_path, ends):
    tool.run("save", dump, "-o", tmp_path / "saved")
    saved = (tmp_path / "saved").read_bytes()
    reader, writer = ends()
    process = start(writer, "save", dump, "-o", "-")
    with open(reader, "rb") as file:
        assert file.read(len(saved)) == saved
    assert outcome(process) == (0, "")


def test_failure_keeps_its_status_when_nobody_reads_the_json(tmp_path):
    assert into_closed_pipe("report", "--json", tmp_path / "absent")[0] == 1


def test_selfcheck_keeps_its_status_when_nobody_reads():
    assert into_closed_pipe("selfcheck")[0] == tool.run("selfcheck", status=None).returncode


@pytest.mark.parametrize("step", ["fsync", "close", "directory"])
@pytest.mark.parametrize("name, words", [("ptlog", ["save", "-o", "saved"]), ("ptlog", ["dump"]),
                                         ("sptdump", [])])
def test_disk_that_fails_after_the_last_write_is_named(dump, failing_disk, tmp_path, name, words,
                                                       step):
    error = tool.error(*words, dump, program=tool.PTLOG.with_name(name), cwd=tmp_path,
                       env=tool.environment(LD_PRELOAD=failing_disk, FAILING=step))
    assert "Input/output error" in error["message"]
    assert step == "directory" or not os.listdir(tmp_path)


@pytest.mark.parametrize("words, step", [(TO_STDOUT[0], "fsync"), (TO_STDOUT[0], "close"),
                                         (("report",), "close")])
def test_disk_that_fails_behind_standard_output_is_named(dump, failing_disk, tmp_path, words, step):
    file = os.open(tmp_path / "output", os.O_WRONLY | os.O_CREAT)
    status, message = outcome(start(file, *words, dump,
                                    env=tool.environment(LD_PRELOAD=failing_disk, FAILING=step)))
    assert status == 1 and "Input/output error" in message
