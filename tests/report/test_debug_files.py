# SPDX-License-Identifier: GPL-2.0
"""Files of code and debug information, in each form and place, and what is said of unused ones."""

import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness import compiled, formats, memory, tool
from harness.compiled import CHAIN, shell

MODULE_ID, OTHER_ID = b"\x77" * 20, b"\xee" * 20
RELEASE = "6.12.0-built"
PACKERS = {"gz": "gzip", "bz2": "bzip2", "xz": "xz", "zst": "zstd -q", "lz4": "lz4 -q"}
SPLIT = "objcopy --only-keep-debug program program.debug; strip program\n"
LINKED = ("objcopy --only-keep-debug program linked.dbg; strip program\n"
          "objcopy --add-gnu-debuglink=linked.dbg program\n")
DWZ = "cp program twin; dwz -m common.debug -M {} program twin\n"


def listing(*words: tool.Word, **options: Any) -> str:
    """With source lines, and with no complaint."""
    done = tool.run(*words, "--source", **options)
    assert done.stderr == ""
    return done.stdout


def mounted(directory: Path, place: str) -> list[tool.Word]:
    """A command prefix under which a place of the system is that directory."""
    under: list[tool.Word] = ["unshare", "-rm", "sh", "-ec", f'mount -B "$0" {place}; "$@"',
                              directory]
    if subprocess.run([*under, "true"], capture_output=True).returncode:
        pytest.skip(f"cannot mount on {place} in a private namespace")
    return under


def by_build_id(root: Path, file: Path) -> None:
    digits = compiled.build_id(file)
    (root / ".build-id" / digits[:2]).mkdir(parents=True)
    file.rename(root / ".build-id" / digits[:2] / f"{digits[2:]}.debug")


def served(root: Path, file: Path) -> dict[str, str]:
    """The environment in which a folder stands in for a debuginfod server that has the file."""
    place = root / "server/buildid" / compiled.build_id(file)
    place.mkdir(parents=True)
    file.rename(place / "debuginfo")
    return tool.environment(DEBUGINFOD_URLS=f"file://{root}/server",
                            DEBUGINFOD_CACHE_PATH=str(root / "cache"))


@pytest.fixture(scope="module")
def original(tmp_path_factory: pytest.TempPathFactory) -> compiled.Program:
    return compiled.program(tmp_path_factory.mktemp("program"))


@pytest.fixture
def program(original: compiled.Program, tmp_path: Path) -> compiled.Program:
    return compiled.Program(Path(shutil.copy(original.path, tmp_path)), original.stream)


@pytest.mark.parametrize("script", [
    "objcopy --compress-debug-sections=zlib program",
    "objcopy --compress-debug-sections=zlib-gnu program",
    *(f"{packer} < program > packed; mv packed program" for packer in PACKERS.values()),
    SPLIT,
    LINKED,
    LINKED + "mkdir .debug; mv linked.dbg .debug",
    LINKED + "xz < linked.dbg > packed; mv packed linked.dbg",
    "objcopy -R .note.gnu.build-id program\n",
    "objcopy -R .note.gnu.build-id program\n" + LINKED,
    DWZ.format("common.debug"),
    DWZ.format("/elsewhere/common.debug") + LINKED + "mkdir .dwz; mv common.debug .dwz",
])
def test_a_program_has_the_same_lines_in_every_form(program: compiled.Program, script: str) -> None:
    plain = listing("calls", *program.arguments())
    assert f"leaf [program]  at {CHAIN}\n" in plain
    shell(script, program.path.parent)
    assert listing("calls", *program.arguments()) == plain


@pytest.mark.parametrize("compiler", [
    "gcc -g1", "gcc -gdwarf-4", "gcc -g -gsplit-dwarf", "gcc -gdwarf-4 -gsplit-dwarf",
    "gcc -g -flto", "clang -g", "clang -g -gsplit-dwarf"])
def test_the_lines_are_the_same_from_every_compiler(tmp_path: Path, compiler: str) -> None:
    source = compiled.NESTED.replace("noipa", "noinline").replace(
        "void outer", "__attribute__((used, externally_visible)) void outer")
    program = compiled.program(tmp_path, source, f"{compiler} -w")
    assert f"at {CHAIN}\n" in listing("calls", *program.arguments())


def test_minidebuginfo_names_the_static_functions(program: compiled.Program) -> None:
    shell(SPLIT + "objcopy -S -K leaf -K outer program.debug mini; rm program.debug; xz mini\n"
          "objcopy --add-section .gnu_debugdata=mini.xz program", program.path.parent)
    assert tool.called(*program.arguments())[0] == "leaf"


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("form", ["file", "named", "linked", "tree", "dwz"])
def test_a_debug_file_is_given_before_or_after_its_program(program: compiled.Program,
                                                           tmp_path: Path, form: str,
                                                           first: bool) -> None:
    plain, folder = listing("calls", *program.arguments()), tmp_path / "debug files"
    (folder / "deep").mkdir(parents=True)
    shell({"linked": LINKED + "mv linked.dbg debug*/",
           "dwz": DWZ.format("/elsewhere/common.debug") + "mv common.debug debug*/"}.get(
               form, SPLIT + "mv program.debug debug*/deep"), tmp_path)
    if form == "tree":
        by_build_id(folder, folder / "deep/program.debug")
    given = ["-e", str(folder / "deep/program.debug" if form == "file" else folder)]
    assert listing("calls", *given * first, *program.arguments(), *given * (not first)) == plain


def test_a_link_leads_into_usr_lib_debug(program: compiled.Program, tmp_path: Path) -> None:
    shell(LINKED + 'mkdir -p "root/$PWD"; mv linked.dbg "root/$PWD"', tmp_path)
    assert CHAIN in listing("calls", *program.arguments(),
                            under=mounted(tmp_path / "root", "/usr/lib/debug"))


def test_the_file_of_dwz_comes_from_debuginfod(program: compiled.Program, tmp_path: Path) -> None:
    shell(DWZ.format("/elsewhere/common.debug"), tmp_path)
    assert CHAIN in listing("calls", *program.arguments(),
                            env=served(tmp_path, tmp_path / "common.debug"))


def test_a_linked_file_of_another_build_is_passed_over(program: compiled.Program,
                                                       tmp_path: Path) -> None:
    (tmp_path / "other").mkdir()
    compiled.program(tmp_path / "other", "\n" + compiled.NESTED.replace("--", "-= 2"))
    shell(LINKED + "mv other/program linked.dbg", tmp_path)
    done = tool.run("calls", "--source", *program.arguments())
    assert "program.c" not in done.stdout


def test_asking_for_lines_without_debug_information_says_so(program: compiled.Program) -> None:
    shell("strip -g program", program.path.parent)
    assert "no debug information" in tool.run("calls", "--source", *program.arguments()).stderr
    assert tool.run("calls", *program.arguments()).stderr == ""


def test_a_saved_trace_takes_its_program_without_an_address(program: compiled.Program,
                                                            tmp_path: Path) -> None:
    plain, saved = listing("calls", *program.arguments()), tmp_path / "saved"
    shell("mkdir stripped other; strip program -o stripped/program", tmp_path)
    tool.run("save", *program.arguments(tmp_path / "stripped/program"), "-o", saved)
    assert listing("calls", saved, "-e", program.path) == plain
    other = compiled.program(tmp_path / "other", compiled.NESTED.replace("--", "-= 2"))
    assert "program is not used: it is of another build" in tool.run(
        "calls", saved, "-e", other.path).stderr


def test_a_pie_without_its_address_is_named(program: compiled.Program) -> None:
    assert f"{program.path} is not used: it can be loaded anywhere" in tool.run(
        "calls", "--pt", program.stream, "-e", program.path).stderr


def functions(*names: str) -> str:
    """Source for memory.functions(). Each function takes four lines."""
    return "".join(f".type {name}, @function\n{name}: {{disp8}} nopl 0(%rax,%rax,1)\nret\n"
                   f".size {name}, 6; .balign {memory.SLOT}, 0xcc\n" for name in names)


def modinfo(name: str) -> str:
    return f'.section .modinfo, "a"\n.asciz "license=GPL"\n.asciz "name={name}"\n'


def link_module(path: Path, name: str = "big_one", build_id: bytes = MODULE_ID) -> None:
    path.with_name("module.s").write_text(functions("probe", "work") + modinfo(name))
    shell(f"gcc -g -r -nostdlib -Wl,--build-id=0x{build_id.hex()} module.s -o {path.name}\n"
          "rm module.s", path.parent)


def with_module(kernel: memory.Kernel, names: list[str]) -> memory.Kernel:
    kernel.add_module("big_one", names)
    row = kernel.modules.pop()
    kernel.modules.append(row[:56] + MODULE_ID + row[76:])
    return kernel


@dataclass
class Crash:
    """Dumps of a kernel with a module, and of the boot after it. files has vmlinux and the .ko."""

    dump: Path
    later: Path
    files: Path


@pytest.fixture(scope="module")
def crash(tmp_path_factory: pytest.TempPathFactory) -> Crash:
    directory = tmp_path_factory.mktemp("crash")
    kernel, kept = with_module(memory.Kernel(), ["probe", "work"]), memory.Kernel(kept=True)
    kernel.add_cpu(kernel.trace(["alpha", "work"]))
    kernel.freeze(memory.PANIC)
    kept.add_cpu(kept.trace(["alpha", "beta"]))
    later = memory.Kernel(kept.build(), base=0x300000, kept=True)
    later.previous, later.sealed = kept.directory, False
    later.add_cpu(later.trace(["delta"]))

    (directory / "files").mkdir()
    (directory / "kernel.s").write_text(
        f"dispatch: call *%rax\njmp dispatch\n.balign {memory.SLOT}, 0xcc\n" +
        functions(*memory.FUNCTIONS[1:]) + "_etext:\n")
    shell(f"gcc -g -nostdlib -static kernel.s -o files/vmlinux -Wl,-e0,"
          f"-Ttext={memory.LINK_ADDRESS:#x},--build-id=0x{memory.BUILD_ID.hex()}", directory)
    link_module(directory / "files/big-one.ko")
    return Crash(formats.elf(directory / "dump", kernel.build()),
                 formats.elf(directory / "later", later.build()), directory / "files")


@pytest.fixture
def files(crash: Crash, tmp_path: Path) -> Path:
    return Path(shutil.copytree(crash.files, tmp_path / "files"))


def has_all_lines(text: str) -> bool:
    return "kernel.s:5\n" in text and "module.s:6\n" in text


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_kernel_and_its_modules_may_be_compressed(crash: Crash, files: Path, suffix: str) -> None:
    shell(f"for file in *; do {PACKERS[suffix]} < $file > $file.{suffix}; rm $file; done", files)
    assert has_all_lines(listing("insns", crash.dump, "-e", files))
    assert has_all_lines(listing("insns", crash.dump, *(f"-e{file}" for file in files.iterdir())))


@pytest.mark.parametrize("script", [
    "objcopy --only-keep-debug $file $file.debug; strip -g $file",
    "objcopy --only-keep-debug $file $file.debug; rm $file",
    "objcopy --only-keep-debug $file x$file; strip -g $file; xz $file\n"
    "mkdir -p .debug; mv x$file .debug/$file",
    "mkdir -p .debug; objcopy --only-keep-debug $file .debug/x$file; strip -g $file\n"
    "objcopy --add-gnu-debuglink=.debug/x$file $file",
    "objcopy --compress-debug-sections=zlib $file",
], ids=["beside", "alone", "packed", "linked", "sections"])
def test_their_debug_information_may_be_apart(crash: Crash, files: Path, script: str) -> None:
    shell(f"for file in *; do {script}; done", files)
    assert has_all_lines(listing("insns", crash.dump, "-e", files))


def test_they_come_from_a_tree_of_build_ids(crash: Crash, files: Path) -> None:
    for file in list(files.iterdir()):
        by_build_id(files, file)
    assert has_all_lines(listing("insns", crash.dump, "-e", files))
    assert has_all_lines(listing("insns", crash.dump, under=mounted(files, "/usr/lib/debug")))


def test_they_come_from_debuginfod(crash: Crash, files: Path, tmp_path: Path) -> None:
    served(tmp_path, files / "vmlinux")
    assert has_all_lines(listing("insns", crash.dump, env=served(tmp_path, files / "big-one.ko")))


def test_without_a_server_a_dump_does_not_load_the_debuginfod_client(crash: Crash) -> None:
    loaded = tool.run("report", crash.dump, env=tool.environment(LD_DEBUG="files")).stderr
    assert "libdw" in loaded and "libdebuginfod" not in loaded


@pytest.mark.parametrize("vmlinux, module", [
    (f"boot/vmlinux-{RELEASE}", "big-one.ko"),
    (f"boot/vmlinux-{RELEASE}.debug", "big_one.ko.debug"),
    (f"lib/modules/{RELEASE}/vmlinux.xz", "big-one.ko.xz")])
def test_they_come_from_where_distributions_put_them(crash: Crash, files: Path, vmlinux: str,
                                                     module: str) -> None:
    place, copy = f"lib/modules/{RELEASE}/kernel/drivers", "xz" if ".xz" in module else "cat"
    shell(f"mkdir -p boot {place}; {copy} < vmlinux > {vmlinux}\n"
          f"{copy} < big-one.ko > {place}/{module}", files)
    assert has_all_lines(listing("insns", crash.dump, under=mounted(files, "/usr/lib/debug")))


@pytest.mark.parametrize("packer", ["gzip", "xz -0", "zstd -q", "lz4 -ql"])
def test_a_bzimage_has_the_code_of_the_previous_boot(crash: Crash, files: Path,
                                                     packer: str) -> None:
    # As large as a kernel: after lz4's last block, a smaller size would pass for another block's.
    shell(f"objcopy -S vmlinux bare; truncate -s 9M bare; {packer} < bare > payload\n"
          "objcopy --only-keep-debug vmlinux symbols", files)
    payload = (files / "payload").read_bytes() + struct.pack("<I", (files / "bare").stat().st_size)
    # The boot protocol: one setup sector, the two signatures, a version, the payload's place.
    setup = struct.pack("<497xB12xH2x4sH64xII", 1, 0xaa55, b"HdrS", 0x20f, 64, len(payload))
    (files / "bzImage").write_bytes(setup.ljust(1024 + 64, b"\0") + payload + b"\x90" * 999)
    words: list[tool.Word] = [crash.later, "--previous-boot", "-e", files / "bzImage"]
    assert tool.gaps(*words) == [set()]
    assert "symbols are not in this input" in tool.run("calls", *words).stderr
    assert "beta  at kernel.s:1\n" in listing("calls", *words, "-e", files / "symbols")


def test_static_functions_of_one_name_each_have_their_own_lines(tmp_path: Path) -> None:
    names = ["first", "twin", "second", "twin"]
    kernel = with_module(memory.Kernel(), names)
    kernel.addresses["earlier"] = memory.MODULE_TEXT + memory.SLOT
    kernel.add_cpu(kernel.trace(["earlier", "twin"]))
    (tmp_path / "a.s").write_text(functions(*names[:2]))
    (tmp_path / "b.s").write_text(functions(*names[2:]))
    shell(f"gcc -g -r -nostdlib -Wl,--build-id=0x{MODULE_ID.hex()} a.s b.s -o big_one.ko", tmp_path)
    lines = tool.lines("insns", "--source", formats.elf(tmp_path / "dump", kernel.build()),
                       "-e", tmp_path / "big_one.ko")
    places = [line["at"] for line in lines if line["type"] == "insn"]
    assert [Path(place["source"][0]["file"]).name for place in places
            if (place["function"], place["offset"]) == ("twin", "0x0")] == ["a.s", "b.s"]


def unused(crash: Crash, *paths: Path) -> list[str]:
    notes = tool.document("report", crash.dump, *(f"-e{path}" for path in paths))["notes"]
    return [note["message"] for note in notes if note["code"] == "unused_file"]


def test_a_module_of_another_build_is_named_with_both_ids(crash: Crash, files: Path) -> None:
    link_module(files / "renamed.ko", build_id=OTHER_ID)
    [note] = unused(crash, files / "renamed.ko")
    assert "renamed.ko is not used: it is of another build" in note
    assert OTHER_ID.hex() in note and MODULE_ID.hex() in note


def test_so_is_one_in_a_folder(crash: Crash, files: Path) -> None:
    link_module(files / "big-one.ko", build_id=OTHER_ID)
    said = tool.run("insns", "--source", crash.dump, "-e", files).stderr
    assert "big-one.ko is not used: it is of another build" in said


def test_a_module_that_was_not_loaded_is_named(crash: Crash, files: Path) -> None:
    link_module(files / "idle.ko", "idle", OTHER_ID)
    assert unused(crash, files / "idle.ko", files / "big-one.ko", files / "vmlinux") == [
        f"{files}/idle.ko is not used: no such module was loaded"]


def test_many_of_them_leave_room_for_the_one_that_matters(crash: Crash, files: Path) -> None:
    link_module(files / "idle.ko", "idle", OTHER_ID)
    link_module(files / "big-one.ko", build_id=OTHER_ID)
    copies = [Path(shutil.copy(files / "idle.ko", files / f"{i}.ko")) for i in range(50)]
    *_, stale, rest = unused(crash, *copies, files / "big-one.ko")
    assert "big-one.ko is not used" in stale and rest.startswith("46 more")


@pytest.mark.parametrize("name", ["vmlinux", "big-one.ko"])
def test_a_file_without_debug_information_is_named(crash: Crash, files: Path, name: str) -> None:
    shell(f"strip -g {name}", files)
    note = f"{files / name} is not used: it has no debug information"
    assert unused(crash, files / name) == [note]
    assert note in tool.run("insns", "--source", crash.dump, "-e", files).stderr


def test_debug_information_that_cannot_be_read_is_named(crash: Crash, files: Path) -> None:
    shell("objcopy --compress-debug-sections=zlib -j .debug_info -j .note* -j .text vmlinux", files)
    data = (files / "vmlinux").read_bytes()
    assert b"\x78\x9c" in data
    (files / "vmlinux").write_bytes(data.replace(b"\x78\x9c", b"\xff\xff"))
    assert "cannot read its debug information" in tool.run(
        "calls", "--source", crash.dump, "-e", files / "vmlinux").stderr


def test_a_folder_with_nothing_that_matches_is_named(crash: Crash, files: Path) -> None:
    shell("echo text > vmlinux; mkfifo big_one.ko", files)
    link_module(files / "big-one.ko", build_id=OTHER_ID)
    folder, module = unused(crash, files)
    assert folder == f"{files} is not used: no file in it is of a build that was traced"
    assert "big-one.ko is not used: it is of another build" in module


def test_a_program_is_of_no_use_to_a_trace_of_the_kernel(crash: Crash,
                                                         original: compiled.Program) -> None:
    [note] = unused(crash, original.path)
    assert "only the kernel was traced" in note


def test_a_command_that_reads_no_code_says_so(crash: Crash) -> None:
    assert "reads no code" in tool.run("status", crash.dump, "-e", crash.files).stderr


@pytest.mark.parametrize("script", [
    "echo text > bad", ": > bad", "echo text | xz > bad", "xz < vmlinux | head -c 300 > bad",
    "zstd -q < vmlinux | head -c 300 > bad", "zstd -q < $DUMP > bad"])
def test_what_is_no_code_is_refused(crash: Crash, files: Path, script: str) -> None:
    shell(f"DUMP={crash.dump}; {script}", files)
    error = tool.error("report", crash.dump, "-e", files / "bad")
    assert error["code"] == "not_elf" and str(files / "bad") in error["message"]
