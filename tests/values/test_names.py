# SPDX-License-Identifier: GPL-2.0
"""Types and names for data: of a real kernel, which says what they are, and of an imagined one."""

import mmap
import os
import shutil
import struct
import subprocess

import pytest
from harness import formats, heap, memory, tool
from harness.heap import CACHE, PER_CPU, SLAB, STACK, STRIDE, TASK, VMEMMAP
from values import named_guest

MEMBERS = {
    (0, 4): ".count is int:s32",
    (0, 8): ".{count,ready,busy}",
    (4, 1): ".{ready,busy}",
    (5, 1): ".busy",
    (8, 0): ".inner is struct named_inner[2]",
    (16, 2): ".inner[1].low is short int:s16",
    (16, 8): ".inner[1] is struct named_inner",
    (21, 1): ".inner[1].bytes[3] is unsigned char:u8",
    (24, 8): ".{whole|pointer|halves}",
    (28, 4): ".halves[1] is unsigned int:u32",
    (32, 4): ".users.counter is int:s32",
    (36, 4): None,
    (40, 8): ".done is long int (*)()",
    (44, 4): ".done",
    (54, 1): ".grid",
    (62, 2): ".tail[3] is short unsigned int:u16",
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    return named_guest.crash(tmp_path_factory.getbasetemp())


@pytest.fixture
def check(tmp_path_factory):
    def answers_are(expected, *words):
        answers = named_guest.ask(tmp_path_factory.getbasetemp(), list(expected), *words)
        assert dict(zip(expected, answers)) == expected

    return answers_are


@pytest.fixture(params=["btf", "dwarf"])
def source(request, guest):
    files = ["-n", "-e", guest.run.directory / "vmlinux", "-e", guest.run.directory / "named.ko"]
    return [*files * (request.param == "dwarf"), guest.dump]


def names_of(guest):
    shell = f"{guest.run.text('comm').strip()}/{guest['pid']}"
    return {
        "sample": "variable: sample [named]", "done": "code: named_done [named]",
        "counts": "per_cpu: named_counts [named] of CPU 1", "hot": "per_cpu: pcpu_hot of CPU 1",
        "init_task": "variable: init_task", "plain": "slab: kmalloc-128 object",
        "irq_stack": "irq_stack: interrupt stack of CPU 1", "object": "slab: named_cache object",
        "task": f"task: task_struct of {shell}", "stack": f"task_stack: stack of {shell}",
        "string": "-", "mapped": "-"}


def test_each_kind_of_address_has_the_name_that_the_kernel_gives_it(guest, check, source):
    check({f"pointer {address}": text for name, text in names_of(guest).items()
           for address in guest.addresses[name]}, *source)


def test_the_running_kernel_gives_the_names_that_rest_on_constant_memory(guest):
    kinds = [line.split()[0] for line in guest.run.text("addresses").splitlines()]
    found = dict(zip(kinds, guest.run.text("live").splitlines()))
    assert {name: found[name] for name in names_of(guest)} == {
        name: text if text.startswith(("variable", "code", "per_cpu")) else "-"
        for name, text in names_of(guest).items()}


def test_a_slab_object_ends_where_its_red_zones_begin(guest, check):
    expected = {}
    for base in guest.addresses["object"]:
        expected |= {f"slab {base + 999}": f"{base:#x} 1000", f"slab {base + 1000}": "-",
                     f"slab {base - 1}": "-",
                     f"pointer {base + 1000}": "slab: named_cache object+0x3e8 (outside it)",
                     f"pointer {base - 8}": "slab: named_cache object-0x8 (outside it)"}
    check(expected, guest.dump)


def test_members_are_found_by_offset_and_by_name(guest, check, source):
    # BTF makes one dimension of two.
    grid = ".grid[1][2] is char:u8" if "-n" in source else ".grid[6] is char:u8"
    expected = {f"member named named_sample {offset} {size}":
                f"struct named_sample{text}" if text else "-"
                for (offset, size), text in {**MEMBERS, (54, 1): grid}.items()}
    check({**expected, "offset named named_sample halves": "24 8",
           "offset named named_sample users.counter": "32 4", "offset named named_sample busy": "-",
           "offset named task_struct comm": f"{guest['comm_offset']} 16",
           "offset - task_struct tasks.next": f"{guest['next_offset']} 8",
           "offset - task_struct tasks.none": "-", "offset - named_sample count": "-"}, *source)


def test_prototypes_have_names_sizes_and_signs(check, source):
    check({"function named_done": "long int:s64; which struct named_sample *",
           "function named_format":
           "void; seq struct seq_file *; width signed char:s8; on _Bool; fmt char *; ...",
           "function vfs_read": "long int:s64; file struct file *; buf char *; "
                                "count long unsigned int:u64; pos long long int *",
           "function entry_SYSCALL_64": "-"}, *source)


def test_a_module_has_its_types_in_a_dump_without_slabs(guest, check, tmp_path):
    """BPF's copy of them is in a slab, and the recorder's is alone in its page."""
    dump = shutil.copy(guest.dump, tmp_path)
    section = tmp_path / "btf"
    subprocess.run(["objcopy", f"--dump-section=.BTF={section}", guest.run.directory / "named.ko",
                    tmp_path / "unused"], check=True)
    types = section.read_bytes()
    with open(dump, "r+b") as file, mmap.mmap(file.fileno(), 0) as ram:
        at = -1
        while (at := ram.find(types, at + 1)) >= 0:
            if at % memory.PAGE or any(ram[at + len(types):at + memory.PAGE]):
                ram[at:at + len(types)] = bytes(len(types))
    check({"offset named named_sample done": "40 8"}, dump)
    os.unlink(dump)


def test_variables_have_types_where_btf_or_dwarf_has_them(guest, check):
    per_cpu = {f"type {guest['hot']}": "struct pcpu_hot",
               f"type {guest['task']}": "struct task_struct"}
    check({**per_cpu, f"type {guest['sample']}": "-"}, guest.dump)
    check({**per_cpu, f"type {guest['sample']}": "struct named_sample",
           f"type {guest['calls']}": "long int:s64", f"type {guest['counts']}": "long int[2]"},
          "-e", guest.run.directory / "named.ko", guest.dump)


def test_variables_are_found_by_name(guest, check, tmp_path_factory):
    check({"find named:sample 0": f"{guest['sample']:#x} 56",
           "find named_calls 0": f"{guest['calls']:#x} 8",
           "find named_counts 1": f"{guest['counts']:#x} 16",
           "find vmlinux:pcpu_hot 1": f"{guest['hot']:#x} 64",
           "find pcpu_hot 9": "no_symbol: pcpu_hot is per CPU, and the area of CPU 9 is not known",
           "find named_done 0": "no_symbol: named_done is a function, and not a variable",
           "find named:jiffies 0": "no_symbol: no variable is called named:jiffies"}, guest.dump)
    answer, = named_guest.ask(tmp_path_factory.getbasetemp(), ["find __key 0"], guest.dump)
    assert answer.startswith("ambiguous: ") and "such as vmlinux:__key" in answer


def test_values_that_point_nowhere_are_named_without_any_memory(tmp_path, check):
    dump = formats.elf(tmp_path / "dump", heap.Kernel().build())
    tool.run("save", dump, "-o", tmp_path / "saved")
    freed, deleted = "(a freed slab object)", "of a deleted list entry)"
    check({"pointer 0": "null: NULL", "pointer 0x18": "null: NULL+0x18", "number 0x18": "-",
           "pointer -12": "error_pointer: ERR_PTR(-ENOMEM)", "number -1": "-", "number -999": "-",
           "number -517": "error: -EPROBE_DEFER", "number 0x7f0000001000": "-",
           "pointer 0x7f0000001000": "user: a user address", "pointer 0x800000001000": "-",
           "number 0x6b6b6b6b6b6b6b7b": f"poison: POISON_FREE+0x10 {freed}",
           "number 0x6b6b6b6b": f"poison: POISON_FREE {freed}", "number 0x6b6b6b6b6b6c6b6b": "-",
           "pointer 0xdead0000000000f0": f"poison: LIST_POISON1-0x10 (the next {deleted}",
           "pointer 0xdead000000000128": f"poison: LIST_POISON1+0x28 (the next {deleted}",
           "pointer 0xdead00000000012a": f"poison: LIST_POISON2+0x8 (the prev {deleted}",
           "pointer 0xdead000000000300":
           "poison: TIMER_ENTRY_STATIC (a timer that was never started)",
           f"pointer {SLAB + 8}": "-", f"pointer {STACK}": "-", "function alpha": "-"},
          tmp_path / "saved")


IMAGINED = {
    f"pointer {SLAB + 17 * STRIDE + 24}": "slab: things object+0x10",
    f"pointer {STACK + 0x3ff8}": "task_stack: stack of work?[er/8",
    f"pointer {TASK + 8}": "task: task_struct+0x8 of leader/7",
    f"pointer {PER_CPU + 0x44}": "per_cpu: counter+0x4 of CPU 0",
    f"pointer {heap.BTF + 8}": "-",
    "function alpha": "long:s64; page struct page *",
    "function in_module": "void; request struct request *",
}


def test_a_kernel_that_lists_no_variables_still_has_types_slabs_and_tasks(tmp_path, check):
    check(IMAGINED, formats.elf(tmp_path / "dump", heap.Kernel().build()))


def test_a_missing_page_takes_names_away_and_changes_none(tmp_path, tmp_path_factory):
    for page in heap.Kernel().physical.values():
        image = heap.Kernel().build()
        del image.pages[page]
        answers = named_guest.ask(tmp_path_factory.getbasetemp(), list(IMAGINED),
                                  formats.elf(tmp_path / "dump", image))
        assert {answer for answer, whole in zip(answers, IMAGINED.values())
                if answer != whole} == {"-"}


@pytest.mark.parametrize("page, offset, value", [
    (CACHE, 0, 0), (CACHE, 0, 264), (CACHE, 4, 300), (CACHE, 8, 64), (CACHE, 12, 33),
    (CACHE, 32, 0x1b5b1b5b), (VMEMMAP, 128 + 40, 31 << 16), (VMEMMAP, 128 + 48, 0),
    (VMEMMAP, 192 + 8, 0x89)])
def test_a_slab_that_disagrees_with_its_cache_has_no_name(tmp_path, check, page, offset, value):
    kernel = heap.Kernel()
    kernel.memory.write(kernel.physical[page] + offset, struct.pack("<I", value))
    check({f"pointer {SLAB + memory.PAGE + 8}": "-"},
          formats.elf(tmp_path / "dump", kernel.build()))


def test_types_that_contain_themselves_end_in_no_answer(tmp_path, check):
    btf = heap.kernel_types()
    btf.structure("nested", 8, [(name, btf.last + 1, 0) for name in ("", "", "a", "b")], heap.UNION)
    alias = btf.add(heap.TYPEDEF, "again", btf.last + 1)
    array = btf.add(heap.ARRAY, "", 0, btf.last + 1, 1, 2)
    btf.structure("odd", 24, [("alias", alias, 0), ("array", array, 8), ("wild", 2**31, 16)])
    check({"member - nested 0 4": "-", "offset - nested c": "-", "function alpha":
           IMAGINED["function alpha"], **{f"member - odd {at} 8": "-" for at in (0, 8, 16)}},
          formats.elf(tmp_path / "dump", heap.Kernel(types=btf).build()))
