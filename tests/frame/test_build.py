# SPDX-License-Identifier: GPL-2.0
"""Set-up, the cache and the build trees."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.vm import CHECKOUT
from ptbuild import cache, debian, kernel, steps
from ptbuild.steps import Failure
from ptbuild.tree import Source, Tree


@pytest.fixture
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "ROOT", tmp_path / "cache")


def make(*arguments, cwd=CHECKOUT):
    return subprocess.run(["make", *arguments], cwd=cwd, env=steps.environment(),
                          capture_output=True, text=True)


@pytest.mark.parametrize("target", ["all", "demo"])
def test_another_version_of_linux_stops_early_with_the_reason(tmp_path, target):
    (tmp_path / "Makefile").write_text("VERSION = 6\nPATCHLEVEL = 1\nSUBLEVEL = 0\n")
    done = make(target, f"LINUX={tmp_path}")
    assert done.returncode and "is Linux 6.1;" in done.stderr and "6.12.y" in done.stderr
    assert "Building" not in done.stderr


def test_a_folder_that_is_not_linux_is_named(tmp_path):
    done = make(f"LINUX={tmp_path}")
    assert done.returncode and f"{tmp_path} is not a Linux source tree" in done.stderr


@pytest.mark.parametrize("target", ["all", "demo"])
def test_a_path_with_a_space_is_refused_early_with_the_reason(tmp_path, target):
    place = tmp_path / "my work"
    place.mkdir()
    subprocess.run(["cp", "-r", "Makefile", "scripts", "tools", place], cwd=CHECKOUT, check=True)
    done = make(target, cwd=place)
    assert done.returncode and "has a space" in done.stderr and "Building" not in done.stderr


def test_install_takes_a_relative_destination_with_a_space(tmp_path):
    done = make("install", "PREFIX=/usr", f"DESTDIR={os.path.relpath(tmp_path, CHECKOUT)}/my root")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "my root/usr/bin/ptlog").is_file()


def test_install_refuses_a_prefix_that_the_shell_has_not_expanded(tmp_path):
    done = make("install", "PREFIX=~/.local", f"DESTDIR={tmp_path}/root")
    assert done.returncode and "must begin with /" in done.stderr and not os.listdir(tmp_path)


@pytest.mark.full
def test_a_user_who_is_not_root_builds_and_packages_with_an_empty_cache():
    user = [] if os.geteuid() else ["setpriv", "--reuid=nobody", "--regid=nogroup",
                                    "--clear-groups"]
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as home:
        steps.output(["git", "clone", "-q", f"file://{CHECKOUT}", f"{home}/ptlog"])
        if user:
            steps.output(["chown", "-R", "nobody:nogroup", home])
        printed = steps.output([*user, "env", "-i", f"HOME={home}", "PATH=/usr/bin:/bin", "sh",
                                "-ec", "cd ~/ptlog; make; make install PREFIX=$HOME/.local; "
                                "make deb; scripts/build libipt; ~/.local/bin/ptlog --version"])
        assert printed.splitlines()[-1].startswith("ptlog ")
        (package,) = Path(home).glob("ptlog/build/*.deb")
        assert re.search(r"^-rwxr-xr-x root/root .* \./usr/bin/ptlog$",
                         steps.output(["dpkg-deb", "--contents", package]), re.MULTILINE)


def test_the_help_of_each_script_has_an_example():
    def help_of(*words):
        return steps.output(["env", "COLUMNS=100", *words, "--help"], CHECKOUT)

    parts = re.findall(r"^    ([a-z-]+)\s", help_of("scripts/build"), re.MULTILINE)
    assert {"kernel", "kernel-deb", "refresh"} <= set(parts)
    for command in (*(f"scripts/{name}" for name in ("build", "demo", "lint", "series", "vm")),
                    *(f"scripts/build {part}" for part in parts)):
        assert f"example: {command}" in help_of(*command.split())
    assert "example: ptlog-kdump" in help_of("tools/ptlog/system/ptlog-kdump")


def test_without_root_the_set_up_prints_one_command(tmp_path, monkeypatch):
    (tmp_path / "absent.list").write_text("# A comment\ndpkg no-such-package\n")
    monkeypatch.setattr(debian, "LISTS", tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(Failure) as failure:
        debian.require("absent")
    assert str(failure.value).splitlines()[1:] == [
        "  sudo sh -c 'apt-get update; apt-get install -y --no-install-recommends no-such-package'"]


def test_an_interrupted_build_leaves_no_result_and_a_whole_one_is_kept(private_cache):
    def interrupted(directory):
        (directory / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.result("kind", "key", interrupted)
    result = cache.result("kind", "key", lambda directory: (directory / "whole").touch())
    assert [path.name for path in result.iterdir()] == ["whole"]
    assert cache.result("kind", "key", interrupted) == result


def test_a_key_follows_names_contents_and_their_borders():
    keys = [cache.digest({"a": b"bc"}), cache.digest({"ab": b"c"}), cache.digest({"a": b"bd"}),
            cache.digest("a", "bc"), cache.digest("ab", "c")]
    assert len(set(keys)) == len(keys)
    assert cache.digest({"a": b"1", "b": b"2"}) == cache.digest({"b": b"2", "a": b"1"})


def test_a_failed_step_shows_its_first_error_and_its_log(tmp_path):
    log = tmp_path / "step.log"
    with pytest.raises(Failure) as failure:
        steps.run("Trying", ["sh", "-c", "echo 'x.c:1: error: cause'; seq 500; exit 1"], log)
    assert "error: cause" in str(failure.value) and str(log) in str(failure.value)
    assert log.read_text().endswith("500\n")


def test_a_tree_keeps_its_objects_and_is_written_only_where_it_changed(tmp_path, private_cache):
    upstream = tmp_path / "upstream"
    upstream.mkdir()
    (upstream / "patched.c").write_text("upstream")
    source, tree = Source(upstream, "key"), Tree("tree")
    tree.update(source, {"patched.c": b"ours", "same.c": b"same", "dropped.c": b"dropped"})
    (tree.directory / "same.o").write_text("object")
    os.utime(tree.directory / "same.c", (1, 1))

    tree.update(source, {"same.c": b"same"})
    assert {path.name: path.read_text() for path in tree.directory.glob("*.[co]")} == {
        "patched.c": "upstream", "same.c": "same", "same.o": "object"}
    assert (tree.directory / "same.c").stat().st_mtime == 1


def test_the_compiler_cache_sees_a_change_in_a_file_that_is_embedded(tmp_path):
    """A bzImage gets its kernel that way, from a source that tells only the kernel's size."""
    (tmp_path / "piggy.S").write_text('.incbin "kernel"\n')
    (tmp_path / "plain.c").write_text("int plain;\n")
    # ccache keeps nothing that is made from a file of this very second.
    for name in "piggy.S", "plain.c":
        os.utime(tmp_path / name, (1, 1))
    env = steps.environment(kernel.CCACHE | {"CCACHE_DIR": str(tmp_path / "ccache")})
    for content in b"first kernel", b"other kernel":
        (tmp_path / "kernel").write_bytes(content)
        for name in "plain.c", "piggy.S":
            subprocess.run(["cached", "gcc", "-Wp,-MMD,out.d", "-c", "-o", "out.o", name],
                           cwd=tmp_path, env=env, check=True)
        assert content in (tmp_path / "out.o").read_bytes()
    assert "direct_cache_hit\t1\n" in subprocess.check_output(["ccache", "--print-stats"], env=env,
                                                              text=True)
