# SPDX-License-Identifier: GPL-2.0
"""Inputs that are compressed, are in an archive, or come through a pipe."""

import bz2
import gzip
import json
import os
import random
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from dumps.built import CALLS, assert_whole, crashed, notes, vmlinux
from harness import formats, tool
from harness.memory import PAGE

COMPRESSORS = ["gzip", "xz -0", "zstd", "lz4", "bzip2"]
ARCHIVERS = ["tar c", "tar cz", "tar c --zstd", "tar c --format=v7",
             "/usr/bin/python3 -m zipfile -c /dev/stdout"]
MIB = 1 << 20


def shell(script, directory, status=0, **variables):
    """Runs bash, with ptlog in its path."""
    env = tool.environment(**{"PATH": f"{tool.PTLOG.parent}:{os.environ['PATH']}", **variables})
    return tool.run("-ec", script, program=Path("bash"), cwd=directory, env=env, status=status,
                    stdin=subprocess.DEVNULL)


@pytest.fixture
def kernel():
    return crashed(*CALLS)


@pytest.fixture
def dump(tmp_path, kernel):
    return formats.elf(tmp_path / "dump", kernel.build())


@pytest.mark.parametrize("packer", [*(f"{name} -c" for name in COMPRESSORS), *ARCHIVERS])
def test_packed_dump_is_read_whatever_its_name(tmp_path, dump, packer):
    shell(f"{packer} dump > packed", tmp_path)
    assert_whole(tmp_path / "packed")
    assert notes(tmp_path / "packed") == []


@pytest.mark.parametrize("packer", ["gzip -c", "tar c", "tar cS", "tar cz"])
@pytest.mark.parametrize("kind", ["kdump", "flattened", "raw", "saved"])
def test_each_kind_of_input_may_be_packed(tmp_path, kernel, dump, kind, packer):
    """The RAM begins with zeros, as an empty tar file does."""
    if kind == "saved":
        tool.run("save", dump, "-o", tmp_path / kind)
    else:
        getattr(formats, kind)(tmp_path / kind, dump if kind == "flattened" else kernel.build())
    shell(f"{packer} {kind} > packed", tmp_path)
    assert tool.document("status", tmp_path / "packed")["format"] == kind
    assert tool.called(tmp_path / "packed", "--cpu=1") == CALLS[1]


def test_sparse_member_keeps_the_hole_at_its_end(tmp_path, kernel):
    pages = kernel.build()
    pages.write(0x800000, bytes(MIB))
    formats.elf(tmp_path / "dense", pages)
    shell("cp --sparse=always dense dump; tar cSf packed dump", tmp_path)
    assert (tmp_path / "packed").stat().st_size < MIB and notes(tmp_path / "packed") == []


@pytest.mark.parametrize("script", [
    "cat dump | ptlog @ -", "ptlog @ - < dump", "ptlog @ < dump", "cat dump | ptlog @ /dev/stdin",
    "ptlog @ <(cat dump)", "gzip -c dump | ptlog @ -", "tar cz dump | ptlog @ -",
    "xz -0 dump; ptlog @ < dump.xz", "ptlog save dump -o - | ptlog @ -",
    "(echo text; cat dump) > both; (read -r; ptlog @ -) < both",
    "mkfifo fifo; ptlog @ fifo & timeout 60 cp dump fifo; wait $!"])
def test_input_comes_through_standard_input_or_a_pipe(tmp_path, dump, script):
    expected = tool.run("branches", dump).stdout
    done = shell(script.replace("@", "branches"), tmp_path)
    assert (done.stdout, done.stderr) == (expected, "")


def test_pipe_is_left_alone_without_a_dash_and_the_user_is_told(tmp_path, dump):
    done = shell("cat dump | (ptlog status > /dev/null || true; wc -c)", tmp_path)
    assert int(done.stdout) == dump.stat().st_size and "INPUT is '-'" in done.stderr


def test_terminal_is_not_waited_for():
    ours, theirs = os.openpty()
    assert "terminal" in tool.run("report", "-", stdin=theirs, status=2).stderr
    os.close(ours)
    os.close(theirs)


def test_dump_on_standard_input_is_not_written_over(tmp_path, dump):
    shell("ptlog save - -o dump < dump", tmp_path, status=2)
    shell("ptlog save -o dump < dump", tmp_path, status=2)


@pytest.mark.parametrize("script", [
    "tar czf packed ./202601020304", "tar cf - 2026* | xz -0 > packed",
    "xz -0 2026*/dump.* 2026*/vmlinux; tar cf packed 2026*",
    "tar czf inner.tgz 2026*; touch README; /usr/bin/python3 -m zipfile -c packed README inner.tgz",
    "mkdir packed; tar czf packed/crash.tgz 2026*"])
def test_packed_crash_folder_is_read_with_its_vmlinux(tmp_path, kernel, script):
    pages, folder = kernel.build(), tmp_path / "202601020304"
    del pages.pages[kernel.places["kallsyms"]]
    folder.mkdir()
    formats.elf(folder / "dump.202601020304", pages)
    (folder / "dmesg.202601020304").write_text("[    0.000000] Linux version 6.12\n")
    vmlinux(folder / "vmlinux", kernel)
    shell(script, tmp_path)
    assert tool.called(tmp_path / "packed", "--cpu=0") == CALLS[0]


def test_archive_of_two_crashes_names_both(tmp_path, dump):
    shell("mkdir a b; cp dump a; cp dump b; tar czf two.tgz b a", tmp_path)
    error = tool.error("report", "two.tgz", cwd=tmp_path)
    assert error["code"] == "ambiguous" and "two.tgz/a/dump, two.tgz/b/dump" in error["message"]


def test_parts_of_a_split_dump_may_be_packed(tmp_path, kernel):
    pages, border = kernel.build(), kernel.cpus[1].regions[0] + PAGE
    formats.kdump(tmp_path / "low", pages, part=(0, border))
    formats.kdump(tmp_path / "high", pages, part=(border, 2**40))
    shell("tar cf both low high; gzip low; tar cf high.tar high", tmp_path)
    assert_whole(tmp_path / "both")
    assert_whole(tmp_path / "high.tar", tmp_path / "low.gz")


@pytest.mark.parametrize("script", [
    "gzip ptout.?; ptlog @ --pt ptout.0.gz --pt ptout.1.gz",
    "zstd -q --rm ptout.*; ptlog @ --pt ptout.0.zst --pt ptout.1.zst",
    "tar czf all ptout.1 ptout.meta ptout.0; rm ptout.*; ptlog @ --pt all",
    "ptlog @ --pt ptout.*", "mkdir all; mv ptout.* all; ptlog @ --pt all",
    "lz4 -c ptout.0 | ptlog @ --pt - --pt ptout.1 --pt ptout.meta"])
def test_streams_may_be_packed_with_their_companion(tmp_path, dump, script):
    tool.run("dump", dump, cwd=tmp_path)
    expected = tool.run("branches", "--pt", "ptout.0", "--pt", "ptout.1", cwd=tmp_path).stdout
    done = shell(script.replace("@", "branches"), tmp_path)
    assert "alpha" in expected and (done.stdout, done.stderr) == (expected, "")


@pytest.mark.parametrize("packer", ["xz -c", "tar c"])
@pytest.mark.parametrize("lead", [b"", b"\x06" * 3 * PAGE], ids=["at_psb", "wrapped"])
def test_bare_stream_may_be_packed(tmp_path, kernel, packer, lead):
    (tmp_path / "stream").write_bytes(lead + kernel.trace(CALLS[0]))
    shell(f"{packer} stream > packed", tmp_path)
    plain, packed = (tool.document("stats", "--packets", "--pt", tmp_path / name)["streams"]
                     for name in ("stream", "packed"))
    assert packed == plain and plain[0]["packets"]["psb"] == 60


def with_filler(path, kernel, filler):
    pages = kernel.build()
    pages.write(0x800000, filler)
    return formats.elf(path, pages)


@pytest.mark.parametrize("packer", ["gzip -c", "tar c", "tar cz"])
def test_cut_packed_dump_gives_what_it_holds_and_says_so(tmp_path, kernel, packer):
    with_filler(tmp_path / "dump", kernel, random.Random(1).randbytes(MIB))
    shell(f"{packer} dump | head -c -200000 > packed", tmp_path)
    assert notes(tmp_path / "packed") == ["damaged", "truncated"]
    assert_whole(tmp_path / "packed")


@pytest.mark.parametrize("packer", ["gzip -c", "xz -c", "tar cz"])
def test_packed_dump_of_which_nothing_is_left_is_called_damaged(tmp_path, dump, packer):
    shell(f"{packer} dump | head -c 100 > packed", tmp_path)
    assert tool.error("report", tmp_path / "packed")["code"] == "damaged"


def test_copy_is_private_nameless_and_sparse(tmp_path, kernel):
    packed, spare = tmp_path / "packed", tmp_path / "spare"
    packed.write_bytes(gzip.compress(with_filler(tmp_path / "dump", kernel,
                                                 bytes(16 * MIB)).read_bytes(), 1))
    spare.mkdir()
    # The listing is more than a pipe holds, so ptlog stays until it is read.
    with subprocess.Popen([tool.PTLOG, "insns", packed], stdout=subprocess.PIPE, umask=0,
                          env=tool.environment(TMPDIR=str(spare))) as child:
        child.stdout.read(1)
        copy, = (link.stat() for link in Path(f"/proc/{child.pid}/fd").iterdir()
                 if spare in link.readlink().parents)
        assert not os.listdir(spare)
    assert copy.st_mode & 0o777 == 0o600 and copy.st_size > 16 * MIB > 16 * 512 * copy.st_blocks


@pytest.mark.parametrize("script", ["gzip dump; ptlog @ dump.gz", "cat dump | ptlog @ -"])
@pytest.mark.parametrize("setup, code", [("ulimit -f 8", "no_space"),
                                         ("export TMPDIR=absent", "not_found")])
def test_copy_that_cannot_be_written_is_an_error(tmp_path, dump, script, setup, code):
    script = script.replace("ptlog @", f"{{ {setup}; ptlog report --json") + "; }"
    error = json.loads(shell(script, tmp_path, status=1).stdout)["error"]
    assert error["code"] == code and "TMPDIR" in error["remedy"]


def test_copy_leaves_some_of_the_disk_to_others(tmp_path, kernel):
    size = with_filler(tmp_path / "dump", kernel, b"\1" * 8 * MIB).stat().st_size
    mount = f"unshare -rm sh -ec 'mount -t tmpfs -o size={size * 1.01:.0f} none small"
    (tmp_path / "small").mkdir()
    if shell(f"{mount}'", tmp_path, status=None).returncode:
        pytest.skip("cannot mount a tmpfs in a private namespace")
    done = shell(f"{mount}; cat dump | TMPDIR=small ptlog report -'", tmp_path, status=1)
    assert "No space left" in done.stderr


def test_file_that_unpacks_without_end_is_refused(tmp_path):
    (tmp_path / "packed").write_bytes(bz2.compress(bytes(4 * MIB)) * 1000)
    assert tool.error("report", tmp_path / "packed")["code"] == "too_large"


def test_archives_within_archives_have_an_end(tmp_path, dump):
    shell("for n in 1 2 3; do tar cf next dump; mv next dump; done; tar cf deep dump", tmp_path)
    assert_whole(dump)
    assert tool.error("report", tmp_path / "deep")["code"] == "too_large"


def test_archive_may_have_more_files_than_can_be_open(tmp_path, kernel, dump):
    elf = vmlinux(tmp_path / "vmlinux", kernel).read_bytes()
    with zipfile.ZipFile(tmp_path / "packed", "w") as archive:
        for number in range(1100):
            archive.writestr(f"{number}.log", "text")
        for number in range(300):
            archive.writestr(f"{number}.ko", elf)
        archive.write(dump, "vmcore")
    done = tool.run("branches", tmp_path / "packed", under=["prlimit", "--nofile=1024"])
    assert "alpha" in done.stdout and "only 256 are used" in done.stderr


def test_names_in_an_archive_are_only_text(tmp_path, dump):
    (tmp_path / "work").mkdir()
    with tarfile.open(tmp_path / "work/packed", "w") as archive:
        archive.add(dump, "../escaped\033[31m")
        archive.add(dump, "../other")
    done = tool.run("report", "packed", cwd=tmp_path / "work", status=1)
    assert r"escaped\x1b[31m" in done.stderr and sorted(os.listdir(tmp_path)) == ["dump", "work"]


def test_zip_member_with_a_wrong_checksum_is_told(tmp_path, dump):
    with zipfile.ZipFile(tmp_path / "packed", "w") as archive:
        archive.write(with_filler(dump, crashed(*CALLS), b"filler" * MIB), "dump")
    data = (tmp_path / "packed").read_bytes()
    (tmp_path / "packed").write_bytes(data.replace(b"filler", b"FILLER", 1))
    assert "damaged" in notes(tmp_path / "packed")


def test_encrypted_zip_is_not_called_no_dump(tmp_path, dump):
    member = zipfile.ZipInfo("dump")
    with zipfile.ZipFile(tmp_path / "packed", "w") as archive:
        archive.writestr(member, dump.read_bytes())
        member.flag_bits |= 1
    data = (tmp_path / "packed").read_bytes()
    (tmp_path / "packed").write_bytes(data[:6] + b"\1" + data[7:])
    assert "Passphrase" in tool.error("report", tmp_path / "packed")["message"]


@pytest.mark.parametrize("program, magic", [
    ("lrzip", b"LRZI\0\6"), ("lzop", b"\x89LZO\0\r\n\x1a\n"), ("grzip", b"GRZipII\0\2\4:)")])
def test_no_outside_program_is_run(tmp_path, program, magic):
    """libarchive has no codec of its own for these."""
    (tmp_path / program).write_text("#!/bin/sh\n: > ran\n")
    (tmp_path / program).chmod(0o755)
    (tmp_path / "packed").write_bytes(magic + bytes(100))
    error = tool.error("report", "packed", cwd=tmp_path, env=tool.environment(PATH=str(tmp_path)))
    assert error["code"] == "not_a_dump" and not (tmp_path / "ran").exists()


def test_libarchive_is_loaded_only_for_what_may_be_packed(tmp_path, kernel, dump):
    """With its own libraries it is 35 MB, which a crash kernel has no room for."""
    def loads(*words):
        return "libarchive.so" in tool.run(*words, cwd=tmp_path,
                                           env=tool.environment(LD_DEBUG="files")).stderr

    shell("ptlog dump dump; gzip -k dump", tmp_path)
    assert not loads("save", dump, "-o", "saved") and not loads("report", "saved")
    assert not loads("stats", "--pt", "ptout.0", "-e", vmlinux(tmp_path / "vmlinux", kernel))
    assert loads("report", "dump.gz")
