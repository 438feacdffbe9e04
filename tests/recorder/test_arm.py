# SPDX-License-Identifier: GPL-2.0
"""Arming applies all of its settings or none, however they are spelled."""

import pytest

from harness import vm
from harness.record import State, Status, guest_program
from recorder.control import PRELUDE, lines, snap

KEPT_START, KEPT_SIZE = 256 << 20, 40 << 20

# What is written to each file, and what it then prints.
SPELLINGS = [("mode", "ONCE", "once"), ("buf_len", '"4 MiB"', "4 MiB"), ("cpus", "0-N", "0-N"),
             ("config", "CYC=on, MTC-Period=3,user=0", "cyc=on, mtc_period=3,user=0"),
             ("config", "cyc," * 63 + "cyc", "cyc," * 63 + "cyc"),
             ("addr0", "VFS-read", "VFS-read"), ("freeze", "Soft-Lockup", "soft_lockup"),
             ("rearm", "off", "off"), ("rearm", "60 s", "60 s"), ("summary", "No", "no")]
SIZES = {"128kb": 128 << 10, "0x30000": 192 << 10, "0.25 MiB": 256 << 10, "65536B": 64 << 10}
BAD_VALUES = [("buf_len", "4MBs"), ("buf_len", "4Mi"), ("buf_len", "M"),
              ("buf_len", "17179869185G"), ("buf_len", str(2**64 + 2**20)), ("summary", "once"),
              ("rearm", "on"), ("rearm", "5ms")]
BAD_WORDS = ["config=mtc_period=5", "cpus=7", "colour=red", "buf_len",
             "addr0=ksys_read skip=schedule"]

SCRIPTS = {
    "recording": """snap boot; fails 'arm buf_len=1G' $P/state
        set_option buf_len 1G; fails arm $P/state; set_option buf_len 256K; snap still_boot""",
    # The rings are within the limit, and the memory runs out after the first.
    "frozen": """echo freeze > $P/state; snap frozen; grep . $P/options/* > options
        mkdir /tmp/full; mount -t tmpfs -o size=100% none /tmp/full
        free() { echo 3 > /proc/sys/vm/drop_caches; awk '/^MemFree/ { print $2 }' /proc/meminfo; }
        fallocate -l $(($(free) - 100000))K /tmp/full/file; before=$(free)
        fails 'arm freeze=warn mode=once buf_len=64M' $P/state
        echo $((before - $(free))) > leaked; umount /tmp/full
        """ + "".join(f"fails 'arm freeze=warn {words}' $P/state\n" for words in BAD_WORDS) +
    "grep . $P/options/* | cmp - options; snap still_frozen",
    "kept": "for size in 896K 1M; do echo arm buf_len=$size > $P/state; snap kept_$size; done",
    "together": """for words in addr0=schedule 'skip=vfs_read addr0=' 'ADDR0=schedule skip='; do
            echo arm $words > $P/state; echo $(cat $P/options/addr0)/$(cat $P/options/skip)
        done; echo arm early-pt-addr0= > $P/state""",
    "sizes": "".join(f"""echo 'arm buf_len="{size}"' > $P/state; snap size; echo $size\n"""
                     for size in SIZES),
    "spellings": "".join(f"set_option {name} '{value}'; cat $P/options/{name}; "
                         f'set_option {name} "$(cat $P/options/{name})"; set_option {name} ""\n'
                         for name, value, _ in SPELLINGS),
    "bad_values": "".join(f"fails {value} $P/options/{name}\n" for name, value in BAD_VALUES),
    "states": """echo ARM buf_len=64K > $P/state; snap armed
        echo recording > $P/state; snap still_armed
        for state in frozen frozen off off recording; do
            echo $state > $P/state; cat $P/state
        done""",
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    directory = tmp_path_factory.mktemp("arm")
    guest_program(directory)
    run = vm.cases(directory, {name: PRELUDE + script for name, script in SCRIPTS.items()},
                   append=f"early_pt_mem={KEPT_SIZE}@{KEPT_START} early_pt_buf_len=256K nokaslr")
    assert not run.trouble()
    return run


def test_a_recorder_that_gets_no_memory_goes_on_with_the_same_trace(guest):
    assert lines(guest, "recording") == ["Cannot allocate memory"] * 2
    before, after = snap(guest, "boot"), snap(guest, "still_boot")
    assert after.status.state == State.RECORDING and after.status.flags & Status.FROM_BOOT
    assert after.status.armed == before.status.armed
    assert [after.regions(cpu) for cpu in (0, 1)] == [before.regions(cpu) for cpu in (0, 1)]
    assert after.trace(0) != before.trace(0)


def test_a_failed_arm_keeps_the_options_and_the_frozen_trace_and_leaks_nothing(guest):
    assert lines(guest, "frozen") == ["Cannot allocate memory",
                                      *["Invalid argument"] * len(BAD_WORDS)]
    before, after = snap(guest, "frozen"), snap(guest, "still_frozen")
    assert (after.status, after.freezes) == (before.status, before.freezes)
    assert after.status.state == State.FROZEN
    assert all(after.trace(cpu) == before.trace(cpu) for cpu in (0, 1))
    assert int(guest.text("leaked")) < 4096


def test_new_rings_take_the_place_of_the_old_in_kept_memory(guest):
    guest.output("kept")
    before, after = snap(guest, "kept_896K"), snap(guest, "kept_1M")
    assert [cpu.ring.size for cpu in after.cpus] == [1 << 20] * 2
    # With its store, copies and excerpts, a ring takes over three times its size.
    assert 3 * sum(cpu.ring.size for cpu in before.cpus + after.cpus) > \
        KEPT_SIZE // 2 - after.boot.size - after.code.size - after.archive.size, "both would fit"
    assert all(0 <= place - KEPT_START < KEPT_SIZE // 2
               for cpu in after.cpus for place in (cpu.ring.base, cpu.store.data))
    assert "too small" not in guest.console


def test_options_that_exclude_each_other_are_exchanged_in_either_order(guest):
    assert lines(guest, "together") == ["schedule/", "/vfs_read", "schedule/"]


def test_a_size_may_have_any_usual_unit(guest):
    assert list(map(int, lines(guest, "sizes"))) == list(SIZES.values())


def test_each_file_takes_any_spelling_and_what_it_prints(guest):
    assert lines(guest, "spellings") == [printed for _, _, printed in SPELLINGS]


def test_a_value_that_only_begins_well_or_overflows_is_refused(guest):
    assert lines(guest, "bad_values") == ["Invalid argument"] * len(BAD_VALUES)


def test_the_state_file_takes_what_it_prints_and_keeps_the_trace(guest):
    assert lines(guest, "states") == ["frozen", "frozen", "off", "off", "recording"]
    assert snap(guest, "still_armed").status.armed == snap(guest, "armed").status.armed
