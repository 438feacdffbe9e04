# SPDX-License-Identifier: GPL-2.0
"""Each format of dump, whole and damaged, on dumps that are built on the host."""

import ctypes
import gzip
import os
import struct
import subprocess
import zlib

import pytest
from dumps.built import CALLS, assert_whole, crashed, is_tail, notes, some_calls, vmlinux
from harness import formats, memory, tool
from harness.memory import PAGE


@pytest.fixture
def kernel():
    return crashed(*CALLS)


@pytest.mark.parametrize("name", ["elf", "kdump", "raw"])
def test_format_is_read(tmp_path, kernel, name):
    dump = getattr(formats, name)(tmp_path / "dump", kernel.build())
    assert tool.document("status", dump)["format"] == name
    assert_whole(dump)


def zstd_page(address, page):
    return 0x20, subprocess.run(["zstd", "-c"], input=page, capture_output=True, check=True).stdout


def snappy_page(address, page):
    packed, size = ctypes.create_string_buffer(2 * PAGE), ctypes.c_size_t(2 * PAGE)
    ctypes.CDLL("libsnappy.so.1").snappy_compress(page, ctypes.c_size_t(PAGE), packed,
                                                  ctypes.byref(size))
    return 4, packed.raw[:size.value]


def lzo_page(address, page):
    packed, size = ctypes.create_string_buffer(2 * PAGE), ctypes.c_size_t()
    ctypes.CDLL("liblzo2.so.2").lzo1x_1_compress(page, ctypes.c_size_t(PAGE), packed,
                                                 ctypes.byref(size),
                                                 ctypes.create_string_buffer(1 << 18))
    return 2, packed.raw[:size.value]


@pytest.mark.parametrize("pack", [zstd_page, snappy_page, lzo_page])
def test_compression_is_read(tmp_path, kernel, pack):
    assert_whole(formats.kdump(tmp_path / "dump", kernel.build(), pack=pack))


def test_split_dump_is_read_in_any_order_and_a_missing_part_is_named(tmp_path, kernel):
    pages, border = kernel.build(), kernel.cpus[1].regions[0] + PAGE
    low = formats.kdump(tmp_path / "low", pages, part=(0, border))
    high = formats.kdump(tmp_path / "high", pages, part=(border, 2**40))
    assert_whole(high, low)
    assert tool.error("stats", low)["code"] == "split_dump"
    tool.run("stats", low, low, status=2)
    high.write_bytes(high.read_bytes().replace(b"#1", b"#2", 1))
    assert str(high) in tool.run("stats", low, high, status=2).stderr


@pytest.mark.parametrize("hole", [2**30, 2**31])
def test_ram_file_of_a_large_guest_has_a_hole(tmp_path, hole):
    kernel = crashed(*CALLS, base=2**32 + PAGE)
    assert_whole(formats.raw(tmp_path / "ram", kernel.build(), hole))


@pytest.mark.parametrize("levels", [4, 5])
def test_module_is_read_through_page_tables(tmp_path, levels):
    kernel = memory.Kernel(levels=levels)
    kernel.add_module("demo", ["first", "second"])
    kernel.add_cpu(kernel.trace(["second", "alpha", "first"]))
    dump = formats.kdump(tmp_path / "dump", kernel.build())
    assert tool.called(dump) == ["second", "alpha", "first"]
    assert tool.gaps(dump) == [set()]


def test_missing_file(tmp_path):
    error = tool.error("report", tmp_path / "absent")
    assert error["code"] == "not_found" and "absent" in error["message"] and error["remedy"]


@pytest.mark.parametrize("content", [b"", b"hello\n", bytes(1 << 20), gzip.compress(b"vmcore"),
                                     tool.PTLOG], ids=["empty", "text", "zeros", "gzip", "program"])
def test_file_that_is_no_dump(tmp_path, content):
    if isinstance(content, bytes):
        (tmp_path / "file").write_bytes(content)
        content = tmp_path / "file"
    error = tool.error("report", content)
    assert error["code"] == "not_a_dump" and error["remedy"]


@pytest.mark.parametrize("write", [formats.elf, formats.kdump])
@pytest.mark.parametrize("info", ["OSRELEASE=6.1.0\nCRASHTIME=1\n", ""])
def test_kernel_without_the_recorder(tmp_path, write, info):
    pages = memory.Memory()
    pages.write(0x100000, b"kernel" * 5000)
    pages.info = info
    error = tool.error("report", write(tmp_path / "dump", pages))
    assert error["code"] == "no_recorder" and "CONFIG_EARLY_PT" in error["remedy"]


@pytest.mark.parametrize("why, code", [(0, "not_recording"), (1, "no_pt"), (4, "lockdown")])
def test_recorder_that_was_off(tmp_path, why, code):
    kernel = memory.Kernel()
    kernel.why_off = why
    dump = formats.elf(tmp_path / "dump", kernel.build())
    assert tool.error("report", dump)["code"] == code
    assert tool.document("status", dump)["state"] == "off"


def test_bitmaps_for_far_more_memory_than_the_dump_has_are_refused(tmp_path, kernel):
    dump = formats.kdump(tmp_path / "dump", kernel.build())
    with dump.open("r+b") as file:
        file.seek(436)
        file.write((1 << 16).to_bytes(4, "little"))
        file.truncate(1 << 30)
    assert tool.error("report", dump)["code"] == "damaged"


def uncompressed(path, pages):
    return formats.kdump(path, pages, pack=lambda address, page: (0, page))


@pytest.mark.parametrize("write", [formats.elf, formats.kdump])
@pytest.mark.parametrize("size", [20, 100, 4200, 9000])
def test_dump_cut_off_before_the_trace(tmp_path, kernel, write, size):
    dump = write(tmp_path / "dump", kernel.build())
    os.truncate(dump, size)
    error = tool.error("report", dump)
    assert error["code"] == "truncated" and error["remedy"]


@pytest.mark.parametrize("write", [formats.elf, uncompressed])
def test_cut_dump_gives_what_it_holds_and_never_zeros(tmp_path, write):
    kernel = memory.Kernel()
    tables, kernel.free = kernel.free, 0x400000
    for calls in CALLS:
        kernel.add_cpu(kernel.trace(calls))
    kernel.free = tables
    dump = write(tmp_path / "dump", kernel.build())

    os.truncate(dump, dump.stat().st_size - 11 * PAGE - 100)
    assert "truncated" in notes(dump)
    assert tool.called(dump, "--cpu=0") == CALLS[0]
    found = tool.called(dump, "--cpu=1")
    assert len(found) > 1000 and found == CALLS[1][:len(found)]
    assert tool.gaps(dump) == [set(), {"missing_page"}]
    assert all(stream["packets"]["pad"] == 0 for stream in tool.document("stats", dump)["streams"])

    os.truncate(dump, dump.stat().st_size - 21 * PAGE)
    assert tool.error("stats", dump)["code"] == "truncated"


@pytest.mark.parametrize("write", [formats.elf, formats.kdump])
def test_excluded_page_is_reported_as_excluded(tmp_path, kernel, write):
    pages = kernel.build()
    del pages.pages[kernel.cpus[0].regions[0] + 2 * PAGE]
    dump = write(tmp_path / "dump", pages)
    assert notes(dump) == ["excluded"]
    assert tool.gaps(dump) == [{"missing_page"}, set()]
    found = tool.called(dump, "--cpu=0")
    assert found[:500] == CALLS[0][:500] and found[-2000:] == CALLS[0][-2000:]


def test_unknown_version_is_refused(tmp_path, kernel):
    kernel.version = 3
    for write in formats.elf, formats.raw:
        assert tool.error("report", write(tmp_path / "dump", kernel.build()))["code"] == "version"


def test_segments_that_end_inside_a_page_are_read_to_their_last_byte(tmp_path, kernel):
    pages = kernel.build()
    runs = [(address + at, data[at:at + 1001]) for address, data in pages.runs()
            for at in range(0, len(data), 1001)]
    assert_whole(formats.elf(tmp_path / "dump", pages, runs))


def test_unknown_compression_fails_at_that_page(tmp_path, kernel):
    pages = kernel.build()
    dump = formats.kdump(tmp_path / "dump", pages, pack=lambda address, page: (0x40, page[:99]))
    error = tool.error("report", dump)
    assert error["code"] == "unsupported" and "compression" in error["message"]
    assert f"{kernel.directory:#x}" in error["message"] and "makedumpfile" in error["remedy"]


@pytest.mark.parametrize("packed", [
    *((flags, b"no such stream") for flags in (0, 1, 2, 4, 0x20)), (1, bytes(3 * PAGE)),
    (1, zlib.compress(bytes(100))), (1, zlib.compress(bytes(2 * PAGE)))],
    ids=["plain", "zlib", "lzo", "snappy", "zstd", "large", "unpacks_short", "unpacks_long"])
def test_page_that_does_not_decompress_is_an_error_with_its_address(tmp_path, kernel, packed):
    bad = kernel.cpus[1].regions[0] + PAGE
    dump = formats.kdump(tmp_path / "dump", kernel.build(), pack=lambda address, page:
                         packed if address == bad else formats.zlib_page(address, page))
    assert f"{bad:#x}" in tool.run("stats", dump).stderr
    assert tool.gaps(dump) == [set(), {"missing_page"}]
    assert tool.called(dump, "--cpu=1")[-2000:] == CALLS[1][-2000:]


def test_recorded_kaslr_offset_places_the_symbols_of_a_vmlinux(tmp_path, kernel):
    pages = kernel.build()
    del pages.pages[kernel.places["kallsyms"]]
    dump = formats.elf(tmp_path / "dump", pages)
    assert tool.run("branches", dump).stderr.count(memory.BUILD_ID.hex()) == 1
    assert set(tool.called(dump)) == {None}
    assert_whole(dump, "-e", vmlinux(tmp_path / "vmlinux", kernel))


@pytest.mark.parametrize("write", [formats.elf, formats.kdump])
def test_without_vmcoreinfo_the_live_directory_is_found_among_stale_ones(tmp_path, write):
    pages = crashed(["delta"], base=0x180000).build()
    kernel = crashed(*CALLS, memory=pages)
    kernel.build()
    pages.write(0x1f0000, pages.pages[kernel.directory])
    pages.info = ""
    assert_whole(write(tmp_path / "dump", pages))


def test_vmlinux_of_another_build_is_refused_with_both_ids(tmp_path, kernel):
    dump, other = formats.elf(tmp_path / "dump", kernel.build()), b"\xee" * 20
    error = tool.error("report", dump, "-e", vmlinux(tmp_path / "vmlinux", kernel, other))
    assert error["code"] == "build_id"
    assert other.hex() in error["message"] and memory.BUILD_ID.hex() in error["message"]


def test_damaged_directory_is_refused(tmp_path, kernel):
    pages = kernel.build()
    pages.write(kernel.directory + 100, b"\x55")
    assert tool.error("report", formats.elf(tmp_path / "dump", pages))["code"] == "damaged"


def test_report_of_a_wrapped_ring_with_no_code_and_a_damaged_cpu(tmp_path):
    """The ring's tail alone gives an address to start from, and the whole of it gives none."""
    kernel = crashed(some_calls(30_000), ring={"size": 64 * PAGE})
    pages = kernel.build()
    del pages.pages[memory.TEXT_PHYS]
    pages.write(kernel.places["cpus"] + 8, bytes(4))
    dump = formats.elf(tmp_path / "dump", pages)
    fault = tool.document("report", dump)["fault"]
    assert (fault["in_trace"], fault["function"], fault["instructions"]) == (False, None, [])
    assert "the code is unknown" in tool.run("report", dump).stdout


def test_absurd_rate_of_the_clock_gives_no_time_that_wraps_around(tmp_path):
    kernel = memory.Kernel()
    kernel.add_cpu(kernel.trace(["alpha"], tsc=1 << 50))
    kernel.freeze(memory.PANIC)
    kernel.tsc_khz = 1
    calls = tool.lines("calls", formats.elf(tmp_path / "dump", kernel.build()))
    assert calls and all(call["time_ns"] > 0 for call in calls)


def test_absurd_size_of_a_symbol_takes_no_room_in_an_export(tmp_path, kernel):
    kernel.journal.append(memory.symbol(memory.SYMBOL_ADD, memory.START_TSC, memory.MODULE_TEXT,
                                        200 << 20, "program", "bpf"))
    tool.run("export", formats.elf(tmp_path / "dump", kernel.build()), "--format=perf",
             "-o", tmp_path / "export")
    kcore = tmp_path / "export/kcore_dir/kcore"
    assert kcore.stat().st_size > 200 << 20 and kcore.stat().st_blocks * 512 < 8 << 20
    with kcore.open("rb") as file:
        assert kernel.text in file.read(2 * PAGE)


@pytest.mark.parametrize("offset, value", [(0, 0x41414141), (160, 2**62), (168, 2**40)],
                         ids=["magic", "size", "head"])
def test_damage_to_one_cpu_leaves_the_other(tmp_path, kernel, offset, value):
    pages = kernel.build()
    pages.write(kernel.places["cpus"] + offset, struct.pack("<Q", value))
    dump = formats.elf(tmp_path / "dump", pages)
    assert notes(dump) == ["damaged"]
    assert is_tail(tool.called(dump), CALLS[1], len(CALLS[1]))
