# SPDX-License-Identifier: GPL-2.0
"""The names of functions and tasks: demangled, inlined, and as filters."""

import re
import subprocess
from pathlib import Path
from typing import Any

import pytest

from harness import compiled, formats, memory, puppet, story, tool
from harness.compiled import CHAIN

SPTDECODE = tool.PTLOG.with_name("sptdecode")
DEMANGLED = {
    "_ZN4shop4Cart3addEPc": "shop::Cart::add(char*)",
    "_ZN4shop4Cart3addEPKc": "shop::Cart::add(char const*)",
    "_ZN4shop4CartixEi.cold": "shop::Cart::operator[](int) [clone .cold]",
    "_ZN4shop8checkout17h0123456789abcdefE": "shop::checkout",
    "_RNvCs1234_4shop6refund": "shop::refund",
}
CXX = """\
volatile int counter;
namespace shop {
__attribute__((noipa)) void pay(int) { counter++; }
struct Cart {
    __attribute__((always_inline)) void add(int n) { pay(n); }
};
}
extern "C" void outer() {
    struct Local {
        __attribute__((noipa)) static void run() { shop::Cart().add(1); counter++; }
    };
    Local::run();
    counter++;
}
int main() { return 0; }
"""


def dump_of(directory: Path, *names: str) -> Path:
    """Each of these is called once."""
    kernel = memory.Kernel(names=("dispatch", *names))
    kernel.add_module("ext4", ["ext4_read", "shared"])
    kernel.add_cpu(kernel.trace([*names, "ext4_read", "shared"]))
    kernel.freeze(memory.PANIC)
    return formats.elf(directory / "dump", kernel.build())


def called(*words: Any) -> list[str]:
    return [line["function"] for line in story.calls(*words) if line["type"] == "call"]


@pytest.fixture(scope="module")
def dump(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return dump_of(tmp_path_factory.mktemp("names"), "alpha", *DEMANGLED, "beta.isra.0")


@pytest.mark.parametrize("words", [
    ["calls"], ["calls", "--summary"], ["branches"], ["insns"], ["insns", "--blocks"], ["report"]])
def test_names_are_demangled_in_every_output(dump: Path, words: list[str]) -> None:
    text = story.text(*words, dump)
    assert [name for name in DEMANGLED.values() if name not in text] == []
    assert not re.search("_[ZR]N", text)


def test_also_in_sptdecode_and_for_perfetto(dump: Path, tmp_path: Path) -> None:
    tool.run("export", dump, "--format=perfetto", "-o", tmp_path / "trace")
    assert b"shop::Cart::add(char*)" in (tmp_path / "trace").read_bytes()
    tool.run(dump, program=SPTDECODE.with_name("sptdump"), cwd=tmp_path)
    assert "-> shop::refund\n" in story.text("--pt", tmp_path / "ptout.0", program=SPTDECODE)


def test_json_has_both_names_also_after_saving(dump: Path, tmp_path: Path) -> None:
    tool.run("save", dump, "-o", tmp_path / "saved")
    for source in dump, tmp_path / "saved":
        assert {line["symbol"]: line["function"] for line in story.calls(source)
                if "symbol" in line} == DEMANGLED


def nested_templates(levels: int) -> str:
    """A template whose two arguments are both the one before, and so on."""
    text = "IiiE"
    for level in range(levels):
        text = f"IS_{text}S{'0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ'[level]}_E"
    return "1A" + text


@pytest.mark.parametrize("name, shown", [
    ("_Z1f" + nested_templates(36), "f"),
    ("_Z1fDp" + nested_templates(36), None),
    ("_RNvMINvC1a1bFGzzzzzzzzz_EuEu1c", None),
    ("_Z" + "P" * 900, None),
    ("_ZN6a$u7f$17h0123456789abcdefE", "a\\x7f"),
], ids=["long", "slow", "slow_rust", "deep", "control"])
def test_a_crafted_name_does_no_harm(tmp_path: Path, name: str, shown: str | None) -> None:
    assert called(dump_of(tmp_path, name))[0] == (shown or name)


@pytest.mark.parametrize("mangled, printed", DEMANGLED.items())
def test_a_function_is_selected_by_either_name(dump: Path, mangled: str, printed: str) -> None:
    assert called(dump, "--function", mangled) == [printed]
    assert called(dump, "--function", printed) == [printed]


@pytest.mark.parametrize("typed, functions", [
    ("shop::Cart::add", list(DEMANGLED.values())[:2]),
    ("shop::*", list(DEMANGLED.values())),
    ("shop::Cart::operator[](int)", [DEMANGLED["_ZN4shop4CartixEi.cold"]]),
    ("ext4_read [ext4]", ["ext4_read"]),
    ("ext4_read+0x9/0x40 [ext4]", ["ext4_read"]),
    ("* [ext4]", ["ext4_read", "shared"]),
    ("alpha+0x9/0x40", ["alpha"]),
    ("alpha+9", ["alpha"]),
    (" alpha() ", ["alpha"]),
    ("beta", ["beta.isra.0"]),
    (hex(memory.MODULE_TEXT + 5), ["ext4_read"]),
    (f"{memory.MODULE_TEXT:x}", ["ext4_read"]),
])
def test_a_function_is_taken_as_it_is_printed(dump: Path, typed: str, functions: list[str]) -> None:
    assert called(dump, "--function", typed) == functions


def test_an_interrupt_is_taken_as_it_is_printed(world: Any, tmp_path: Path) -> None:
    cpu = world.cpu("other")
    cpu.leaf("b")
    cpu.interrupt("asm_exc_page_fault")
    cpu.leaf("c")
    assert called(*world.arguments(tmp_path, cpu), "--function=[page fault]") == ["c"]


def test_code_without_a_name_is_selected_by_its_address(tmp_path: Path) -> None:
    program = compiled.program(tmp_path)
    compiled.shell("strip program", tmp_path)
    last = story.text("calls", *program.arguments()).splitlines()[-1]
    [address, *_] = re.findall(r"0x\w+", last)
    assert [line["to"] for line in story.calls(*program.arguments(), "--function", address)] == [
        address]


def test_repeated_functions_add_up(dump: Path) -> None:
    both = ["--function=shared", "--function=alpha"]
    assert called(dump, *both) == ["alpha", "shared"]
    assert set(story.summary(dump, *both)) == {"alpha", "shared"}


@pytest.mark.parametrize("typed, nearest", [
    ("alhpa", "alpha"), ("ALPHA", "alpha"), ("refund", "shop::refund"), ("ext4_rd", "ext4_read"),
    ("alpha [ext4]", "alpha")])
@pytest.mark.parametrize("words", [[], ["--summary"]])
def test_an_unknown_function_is_refused_with_the_nearest(dump: Path, typed: str, nearest: str,
                                                         words: list[str]) -> None:
    error = tool.error("calls", dump, *words, "--function", typed)
    assert error["code"] == "no_such_function" and typed in error["message"]
    assert f"'{nearest}'" in error["remedy"]


def test_a_filter_that_adds_nothing_is_named(dump: Path) -> None:
    done = tool.run("calls", dump, "--function=alpha", "--function=sharde")
    assert "alpha" in done.stdout and re.search("'sharde'.*'shared'", done.stderr)


def test_a_function_that_never_ran_is_named(world: Any, tmp_path: Path) -> None:
    cpu = world.cpu("a")
    cpu.leaf("leaf")
    said = tool.run("calls", *world.arguments(tmp_path, cpu), "--function=panic").stderr
    assert "'panic' is not called in the trace" in said


@pytest.fixture
def tasks(machine: Any) -> Path:
    """Task 76 calls b as sh and, after an exec, e as cat. Three others call c, d and leaf."""
    cpu = machine.cpu((76, b"sh"), "a")
    for function, task in (("b", (1, b"ksoftirqd/76")), ("c", (0, b"swapper/0")),
                           ("d", (77, b"sh")), ("leaf", (76, b"cat"))):
        cpu.leaf(function)
        cpu.tick(10_000)
        machine.switch(cpu, task, cpu.callers("schedule"))
        cpu.tick(10_000)
    cpu.leaf("e")
    return Path(machine.dump())


@pytest.mark.parametrize("typed, functions", [
    (["76"], "b e"), (["sh/76"], "b e"), (["sh (pid 76)"], "b e"), (["sh"], "b leaf"),
    (["ksoftirqd/76"], "c"), (["ksoftirqd/76/1"], "c"), (["swapper/0"], "d"), (["idle"], "d"),
    (["sh/77", "idle", "k*"], "c d leaf")])
def test_tasks_are_taken_as_printed_and_add_up(tasks: Path, typed: list[str],
                                               functions: str) -> None:
    found = called(tasks, *(f"--task={word}" for word in typed))
    assert [name for name in found if name != "__switch_to"] == functions.split()


@pytest.mark.parametrize("typed, nearest", [
    ("softirq", "ksoftirqd/76/1"), ("cta", "cat/76"), ("cat/77", "cat/76"), ("777", "sh/77")])
def test_an_unknown_task_is_refused_with_the_nearest(tasks: Path, typed: str, nearest: str) -> None:
    error = tool.error("calls", tasks, "--task=sh", "--task", typed)
    assert error["code"] == "no_such_task" and typed in error["message"]
    assert f"'{nearest}'" in error["remedy"]


def test_filters_that_exclude_each_other_say_so(tasks: Path) -> None:
    assert "passes all the filters" in tool.run("calls", tasks, "--task=cat", "--function=b").stderr


@pytest.fixture(scope="module")
def program(tmp_path_factory: pytest.TempPathFactory) -> compiled.Program:
    return compiled.program(tmp_path_factory.mktemp("inlined"))


def test_the_whole_chain_of_inlined_functions_is_shown(program: compiled.Program) -> None:
    assert f"leaf [program]  at {CHAIN}\n" in story.text("calls", "--source", *program.arguments())
    assert f"-> leaf at {CHAIN}\n" in story.text("-d", *program.arguments(), program=SPTDECODE)
    source = story.calls("--source", *program.arguments())[1]["from"]["source"]
    assert [(line["function"], Path(line["file"]).name, line["line"]) for line in source] == [
        ("inner", "inner.h", 2), ("middle", "program.c", 6), ("outer", "program.c", 10)]


def test_a_long_chain_is_not_cut(tmp_path: Path) -> None:
    source = "volatile int n; __attribute__((noipa)) void f0(void) { n++; }\n" + "".join(
        f"static inline __attribute__((always_inline)) void f{i + 1}(void) {{ f{i}(); n++; }}\n"
        for i in range(70)) + "void outer(void) { f70(); }\nint main(void) { return 0; }\n"
    program = compiled.program(tmp_path, source, returns=1)
    text = story.text("calls", "--source", *program.arguments())
    assert re.findall(r"inlined f(\d+)", text) == [str(i + 1) for i in range(70)]


@pytest.mark.parametrize("name", ["inner", "middle", "mid*", "inner [program]"])
def test_an_inlined_function_selects_the_calls_that_it_makes(program: compiled.Program,
                                                             name: str) -> None:
    assert [(line["depth"], line["function"])
            for line in story.calls(*program.arguments(), "--function", name)] == [(0, "leaf")]


def test_an_inlined_function_is_suggested_too(program: compiled.Program) -> None:
    assert "'middle'" in tool.error("calls", *program.arguments(), "--function=midle")["remedy"]


@pytest.mark.parametrize("compiler", ["g++ -g", "clang++ -g -w"])
def test_inlined_methods_are_demangled_and_selected(tmp_path: Path, compiler: str) -> None:
    program = compiled.program(tmp_path, CXX.replace("noipa", "noinline"), compiler, "program.cc")
    for name in "shop::Cart::add", "shop::Cart::add(int)", "_ZN4shop4Cart3addEi":
        [_, line] = story.text("calls", "--source", *program.arguments(),
                               "--function", name).splitlines()
        assert line.endswith("at program.cc:5 (inlined shop::Cart::add(int)) from program.cc:10")


@pytest.mark.parametrize("names", [("__text_end", "__thunk"), ("__thunk", "__text_end")])
def test_a_label_goes_before_the_bound_of_a_section_at_its_address(tmp_path, names):
    program, stream = tmp_path / "program", tmp_path / "stream"
    source = "".join(f"{name}:\n" for name in names) + "call *%rax\n"
    subprocess.run(["gcc", "-nostdlib", "-static", "-Wl,-e0,-Ttext=0x401000", "-x", "assembler",
                    "-", "-o", program], input=source, text=True, check=True)
    cpu = puppet.Cpu({"__thunk": 0x401000}, "__thunk")
    stream.write_bytes(cpu.data + b"\xcd" + (0x401000).to_bytes(8, "little"))
    assert tool.called("--pt", stream, "-e", program) == ["__thunk"]
