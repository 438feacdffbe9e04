# SPDX-License-Identifier: GPL-2.0
"""Debian packages of a user's own kernel with the series: built, and unpacked for a guest."""

import re
import shutil
import tempfile
from pathlib import Path

from . import cache, debian, linux, series, steps, tools
from .kernel import CCACHE
from .steps import Failure, say
from .tree import Tree

OPTIONS = ("INTEL_TRACE_PT_PMU", "INTEL_TRACE_BTS_PMU", "EARLY_PT")
# Options that name files of a distribution's own build, which a user does not have.
KEYS = {"MODULE_SIG_KEY": "certs/signing_key.pem", "SYSTEM_TRUSTED_KEYS": "",
        "SYSTEM_REVOCATION_KEYS": ""}
# What a guest needs to reach the host's folders.
GUEST_MODULES = ("virtio_pci", "9pnet_virtio", "9p")


def options(config: str) -> dict[str, str]:
    return dict(re.findall(r"^CONFIG_(\w+)=(.*)$", config, re.MULTILINE))


def _users_config(name: str) -> str:
    if not name:
        raise Failure("name a configuration: make kernel-deb CONFIG=/boot/config-$(uname -r)")
    path = Path(name).expanduser()
    if not path.is_file():
        raise Failure(f"CONFIG={path} is not a file; the running kernel's is "
                      "/boot/config-$(uname -r)")
    text = steps.output(["zcat", "-f", "--", path]).removeprefix("\ufeff")
    if options(text).get("X86_64") != "y":
        raise Failure(f"CONFIG={path} is not the configuration of an x86-64 kernel")
    return text


def _configure(directory: Path, config: str) -> None:
    given, lines = options(config), [config, *(f"CONFIG_{name}=y" for name in OPTIONS)]
    for name, default in KEYS.items():
        file = given.get(name, "").strip('"')
        if file and file != default and ":" not in file and not (directory / file).exists():
            say(f"CONFIG_{name} names {file}, which is not here; using '{default}'")
            lines.append(f'CONFIG_{name}="{default}"')
    (directory / ".config").write_text("\n".join(lines) + "\n")
    steps.run("Configuring the kernel", ["make", "CC=cached gcc", "olddefconfig"],
              cache.log("linux-package"), cwd=directory, env=CCACHE)
    lost = set(OPTIONS) - options((directory / ".config").read_text()).keys()
    if lost:
        raise Failure(f"this configuration lacks what {', '.join(sorted(lost))} depend on; "
                      f"'make -C {directory} menuconfig' shows that under '/'")


def build(config_file: str) -> None:
    """Leaves the packages in build/, and prints their paths."""
    config, source = _users_config(config_file), linux.source()
    debian.require("vm", "package")
    tree, files = Tree("linux-package"), series.kernel_files(series.load("x86"), source.directory)

    def fill(result: Path) -> None:
        tree.update(source, files)
        _configure(tree.directory, config)
        # xz, the default, is slow on gigabytes of debug information.
        steps.run("Building the kernel's packages",
                  ["make", steps.JOBS, "CC=cached gcc", "LOCALVERSION=-ptlog", "KDEB_COMPRESS=zstd",
                   "bindeb-pkg"], cache.log(tree.name), cwd=tree.directory, env=CCACHE)
        for package in tree.directory.parent.glob("*.deb"):
            shutil.move(package, result)

    built = cache.result(tree.name, cache.digest(source.key, files, config, *OPTIONS), fill)
    tools.BUILD.mkdir(exist_ok=True)
    for package in sorted(built.iterdir()):
        print(shutil.copy(package, tools.BUILD))


def _guest_modules(root: Path, release: str) -> list[Path]:
    """In the order in which they can be loaded."""
    steps.output(["/sbin/depmod", "-b", root, release])
    listing = steps.output(["/sbin/modprobe", "-C", "/dev/null", "-d", root, "-S", release,
                            "--show-depends", "--all", *GUEST_MODULES])
    return list(dict.fromkeys(map(Path, re.findall(r"^insmod (.*?) *$", listing, re.MULTILINE))))


def unpacked(package: Path) -> Path:
    """A linux-image package, laid out as a test kernel is, with early/ for its guest's modules."""
    debian.require("vm", "package")

    def fill(result: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            steps.output(["dpkg-deb", "-x", package, scratch])
            image = next(Path(scratch).glob("boot/vmlinuz-*"), None)
            if not image:
                raise Failure(f"{package} holds no kernel; name the linux-image package, "
                              "not that with -dbg")
            shutil.copy(image, result / "image")
            early, release = result / "modules/early", image.name.removeprefix("vmlinuz-")
            early.mkdir(parents=True)
            for order, module in enumerate(_guest_modules(Path(scratch), release)):
                # zstd reads xz and gzip too.
                steps.output(["zstd", "-d", "--pass-through", module, "-o",
                              early / f"{order:02}.ko"])

    return cache.result("linux-package-unpacked", cache.digest_of_file(package), fill)
