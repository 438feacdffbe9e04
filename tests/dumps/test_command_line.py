# SPDX-License-Identifier: GPL-2.0
"""Options, help, terminals, files of code, and installation."""

import os
import pty
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from dumps.built import crashed
from harness import formats, memory, nm, tool
from harness.vm import CHECKOUT

BIAS = 0x555555554000
PROGRAM = """\
static inline __attribute__((always_inline)) void inner(void)
{
    asm volatile("nop");
}
void outer(void)
{
    inner();
}
int main(void)
{
    return 0;
}
"""


def commands():
    return re.findall(r"^  (\w+) ", tool.run("--help").stdout, re.MULTILINE)


def test_every_command_has_help_with_an_example():
    assert {"report", "dump", "save", "status", "freeze", "arm", "selfcheck"} <= set(commands())
    for name in commands():
        text = tool.run(name, "--help").stdout
        assert re.search(rf"^example: .*ptlog {name}", text, re.MULTILINE)
        assert tool.run("help", name).stdout == text
    for name in "sptdump", "sptdecode":
        assert "example: " in tool.run("--help", program=tool.PTLOG.with_name(name)).stdout


@pytest.mark.parametrize("words", [
    "", "nonsense", "stats --nonsense", "stats --cpu", "stats --cpu x", "stats --cpu 3-1",
    "stats --json=1", "insns --last -1", "insns --color sometimes", "stats --model 6",
    "stats -e file:xyz", "stats --pt stream --previous-boot",
    "stats --pt stream --config mtc_period=16", "stats --config notnt", "save", "freeze now",
    "save dump --rearm -o file", "save dump --json -o -", "dump dump folder/"])
def test_wrong_usage(tmp_path, words):
    done = tool.run(*words.split(), status=2, cwd=tmp_path)
    assert "--help" in done.stderr and not os.listdir(tmp_path)


def test_wrong_usage_is_json_too():
    assert tool.document("stats", "--nonsense", status=2)["error"]["code"] == "usage"


@pytest.fixture
def dump(tmp_path):
    return formats.elf(tmp_path / "dump", crashed(["alpha"], ["beta"], ["gamma"]).build())


def test_cpus_are_selected(dump):
    assert sorted(tool.called(dump, "--cpu", "0,2")) == ["alpha", "gamma"]
    assert sorted(tool.called(dump, "--cpu", "1-2", "--cpu", "9")) == ["beta", "gamma"]
    assert tool.error("stats", dump, "--cpu", "3")["code"] == "no_such_cpu"


def on_terminal(*words, **variables):
    ours, theirs = pty.openpty()
    env = tool.environment(**{"TERM": "xterm", "NO_COLOR": "", "PTLOG_PAGER": "sed s/^/paged:/",
                              **variables})
    text = b""
    with subprocess.Popen([tool.PTLOG, *words], stdout=theirs, env=env), open(ours, "rb", 0) as end:
        os.close(theirs)
        try:
            while chunk := end.read(4096):
                text += chunk
        except OSError:
            pass
    return text.decode()


def test_colour_and_pager_only_on_a_terminal(dump):
    def traits(text):
        return "\033[" in text, text.startswith("paged:")

    assert traits(on_terminal("report", dump)) == (True, True)
    assert traits(on_terminal("report", dump, "--no-pager")) == (True, False)
    assert traits(on_terminal("report", dump, NO_COLOR="1")) == (False, True)
    env = tool.environment(TERM="xterm", PTLOG_PAGER="sed s/^/paged:/")
    assert traits(tool.run("report", dump, env=env).stdout) == (False, False)
    assert traits(tool.run("report", dump, "--color=always").stdout) == (True, False)


@pytest.fixture
def program(tmp_path):
    """A PIE, and a stream that runs its function "outer" between two addresses of no file."""
    (tmp_path / "program.c").write_text(PROGRAM)
    subprocess.run("gcc -g -O1 -pie -fPIE -Wl,--build-id -o program program.c", shell=True,
                   cwd=tmp_path, check=True)
    outer = BIAS + nm.find(tmp_path / "program", "outer").start
    (tmp_path / "stream").write_bytes(b"".join(
        memory.PSB + b"\x99\x01\x7d" + ip.to_bytes(6, "little") + b"\x02\x23" + rest
        for ip, rest in [(0x7f0000001000, b"\x06"), (outer, b"\x01")]))
    return tmp_path / "program"


def decoded(program, *words, **options):
    return tool.run("insns", "--pt", program.with_name("stream"), "-e", f"{program}:{BIAS:#x}",
                    *words, **options)


def test_missing_image_is_named_with_the_remedy_and_the_rest_decodes(program):
    done = decoded(program)
    assert "0x7f0000001000" in done.stderr and "-e ELF" in done.stderr
    assert "outer" in done.stdout


def test_stream_is_read_from_a_pipe(program):
    stream = program.with_name("stream").read_bytes()
    done = subprocess.run([tool.PTLOG, "stats", "--json", "--pt", "/dev/stdin"], input=stream,
                          capture_output=True, check=True)
    assert b'"psb":2' in done.stdout


def test_file_that_is_no_elf_is_refused(program):
    stream = program.with_name("stream")
    assert tool.error("stats", "--pt", stream, "-e", stream)["code"] == "not_elf"


def test_source_lines_and_inlined_functions(program):
    text = decoded(program, "--json", "--source").stdout
    assert '"inner"' in text and '"line":3' in text and '"line":7' in text


def build_id_of(program):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def test_debug_file_comes_from_the_folder_of_build_ids(tmp_path, program):
    build_id = build_id_of(program)
    folder = tmp_path / "debug/.build-id" / build_id[:2]
    folder.mkdir(parents=True)
    shutil.copy(program, folder / f"{build_id[2:]}.debug")
    subprocess.run(["strip", program], check=True)
    private = ["unshare", "-rm", "sh", "-ec", 'mount -B "$0" /usr/lib/debug; "$@"',
               tmp_path / "debug"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount on /usr/lib/debug in a private namespace")
    assert "program.c:3" in decoded(program, "--source", under=private).stdout


def test_debug_file_comes_from_debuginfod(tmp_path, program):
    served = tmp_path / "served/buildid" / build_id_of(program)
    served.mkdir(parents=True)
    shutil.copy(program, served / "debuginfo")
    subprocess.run(["strip", program], check=True)
    assert "outer" not in decoded(program).stdout

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        text = decoded(program, "--source", env=tool.environment(
            DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}", no_proxy="127.0.0.1",
            DEBUGINFOD_CACHE_PATH=str(tmp_path / "cache"))).stdout
        server.shutdown()
    assert "outer" in text and "program.c:3" in text


def test_install_honours_prefix_and_destdir(tmp_path, dump):
    subprocess.run(["make", "-C", CHECKOUT, "install", "PREFIX=/opt/p", f"DESTDIR={tmp_path}"],
                   check=True, capture_output=True)
    prefix = tmp_path / "opt/p"
    tool.run(dump, program=prefix / "bin/sptdump", cwd=tmp_path)
    assert "alpha" in tool.run("--pt", "ptout.0", program=prefix / "bin/sptdecode",
                               cwd=tmp_path).stdout
    pages = {path.stem for path in (prefix / "share/man/man1").iterdir()}
    assert {"ptlog", "sptdump", "ptlog-dump", "ptlog-save", "ptlog-status"} <= pages
