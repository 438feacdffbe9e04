# SPDX-License-Identifier: GPL-2.0
"""--previous-boot, on memory that is built on the host."""

import random
import struct
import subprocess

import pytest
from dumps.built import crashed, some_calls, vmlinux
from harness import formats, memory, tool
from harness.memory import MODULE_TEXT, NOP5, PAGE, START_TSC

CALLS = some_calls(3000)
MODULE = """
        .text
        .globl work
        .type work, @function
work:   call gamma
        ret
"""


def reboot(earlier):
    """The next boot's text and records take the place of all but the kept half."""
    later = memory.Kernel(earlier.build(), base=0x300000, kept=True)
    later.previous, later.sealed, later.text = earlier.directory, False, b"\xcc" * PAGE
    later.add_cpu(later.trace(["delta"]))
    return later.build()


def previous(tmp_path, kernel, pages):
    return (formats.elf(tmp_path / "dump", pages), "--previous-boot",
            "-e", vmlinux(tmp_path / "vmlinux", kernel))


def test_previous_boot_is_replayed_forward_from_the_vmlinux(tmp_path):
    kernel = memory.Kernel(kept=True)
    alpha, beta = kernel.addresses["alpha"], kernel.addresses["beta"]
    kernel.change(memory.TEXT_PATCH, 2 * START_TSC, alpha, NOP5,
                  b"\xe8" + struct.pack("<i", beta - alpha - 5))
    kernel.add_cpu(kernel.trace(["alpha"]) + kernel.trace(["alpha+"], 3 * START_TSC))
    words = previous(tmp_path, kernel, reboot(kernel))
    assert tool.called(*words) == ["alpha", "alpha", "beta"]
    assert tool.gaps(*words) == [set()]


def test_without_a_vmlinux_it_is_asked_for_and_can_be_given_after_saving(tmp_path):
    kernel = crashed(CALLS, kept=True)
    words = previous(tmp_path, kernel, reboot(kernel))
    assert memory.BUILD_ID.hex() in tool.run("save", *words[:2], "-o", tmp_path / "saved").stderr
    assert tool.called(tmp_path / "saved", *words[1:]) == CALLS


@pytest.mark.parametrize("give", ["file", "folder"])
def test_module_is_linked_again_from_its_file(tmp_path, give):
    build_id, file = b"\x77" * 20, tmp_path / "modules/big-one.ko"
    file.parent.mkdir()
    subprocess.run(["gcc", "-r", "-nostdlib", "-x", "assembler", "-", "-o", file,
                    f"-Wl,--build-id=0x{build_id.hex()}"], input=MODULE, text=True, check=True)
    kernel = memory.Kernel(kept=True)
    kernel.addresses["work"] = MODULE_TEXT + 0x100
    kernel.journal += [
        memory.entry(memory.MODULE_LOAD, 5, memory.module_row("big_one", 5, build_id)),
        memory.symbol(memory.MODULE_SECTION, 6, MODULE_TEXT + 0x100, 6, ".text", "big_one")]
    kernel.add_cpu(kernel.trace(["work+", "beta"]))
    words = previous(tmp_path, kernel, reboot(kernel))
    assert "big_one" in tool.run("stats", *words).stderr
    assert tool.called(*words, "-e", file if give == "file" else file.parent) == [
        "work", "gamma", "beta"]


def test_spoiled_page_is_reported_and_the_rest_is_read(tmp_path):
    kernel = crashed(CALLS, CALLS, kept=True)
    pages = reboot(kernel)
    pages.write(kernel.cpus[0].regions[0] + PAGE + 77, bytes(8))
    words = previous(tmp_path, kernel, pages)
    assert [note["code"] for note in tool.document("status", *words[:2])["notes"]] == ["spoiled"]
    assert tool.gaps(*words) == [{"missing_page"}, set()]
    assert tool.called(*words, "--cpu=0")[-2000:] == CALLS[-2000:]


def test_spoiled_directory_is_reported(tmp_path):
    kernel = crashed(CALLS, kept=True)
    pages = reboot(kernel)
    pages.write(kernel.directory + 64, random.Random(1).randbytes(64))
    assert tool.error("report", *previous(tmp_path, kernel, pages))["code"] == "spoiled"


@pytest.mark.parametrize("kept", [True, False])
def test_first_boot_has_no_previous_trace(tmp_path, kept):
    kernel = crashed(CALLS, kept=kept)
    error = tool.error("report", *previous(tmp_path, kernel, kernel.build()))
    assert error["code"] == "no_previous_trace" and "early_pt_mem" in error["remedy"]


def test_record_is_found_in_the_dump_of_a_kernel_without_the_recorder(tmp_path):
    kernel = crashed(CALLS, kept=True)
    pages = kernel.build()
    pages.write(memory.TEXT_PHYS, bytes(2 * PAGE))
    pages.info = ""
    words = previous(tmp_path, kernel, pages)
    assert "--previous-boot" in tool.error("report", words[0])["remedy"]
    assert tool.called(*words) == CALLS
