# SPDX-License-Identifier: GPL-2.0
"""Debian packages of the tools and of a user's own kernel, left in build/."""

import re
import shutil
import tempfile
from pathlib import Path

from . import cache, debian, linux, series, steps, tools
from .kernel import CCACHE, CONFIGS
from .steps import Failure, say
from .tree import Tree

CONTROL = """\
Package: ptlog
Version: {version}
Architecture: amd64
Maintainer: {maintainer}
Installed-Size: {size}
Depends: {depends}
Suggests: kdump-tools, makedumpfile
Section: devel
Priority: optional
Description: the calls that led to a kernel crash, from Intel PT
 With the ptlog series, each CPU records its branches from the first moments
 of boot. These tools read that record from a crash dump or from the running
 kernel, and show how the kernel got to where it died.
"""
COPYRIGHT = """\
ptlog is free software under the GNU General Public License, version 2:
see /usr/share/common-licenses/GPL-2.
"""
# Options that name files of a distribution's own build, which a user does not have.
KEYS = {"MODULE_SIG_KEY": "certs/signing_key.pem", "SYSTEM_TRUSTED_KEYS": "",
        "SYSTEM_REVOCATION_KEYS": ""}


def _libraries(root: Path) -> str:
    """The dependencies of the programs under a root, as dpkg finds them."""
    series.write_files(root.parent, {"debian/control": b"Source: ptlog\n\nPackage: ptlog\n"
                                                       b"Architecture: amd64\n"})
    found = steps.output(["dpkg-shlibdeps", "-O", root / "usr/bin/ptlog"], root.parent)
    return found.strip().partition("=")[2]


def tools_deb() -> Path:
    debian.require("package")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        tools.make("install", "PREFIX=/usr", f"DESTDIR={root}")
        steps.output(["strip", root / "usr/bin/ptlog"])
        steps.output(["gzip", "-9nrf", root / "usr/share/man"])
        version = steps.output([root / "usr/bin/ptlog", "--version"]).split()[-1]
        control = CONTROL.format(version=version, maintainer="{} <{}>".format(*series.author()),
                                 size=steps.output(["du", "-sk", root]).split()[0],
                                 depends=_libraries(root))
        series.write_files(root, {"DEBIAN/control": control.encode(),
                                  "usr/share/doc/ptlog/copyright": COPYRIGHT.encode()})
        steps.output(["chmod", "-R", "u=rwX,go=rX", root])
        package = tools.BUILD / f"ptlog_{version}_amd64.deb"
        steps.output(["dpkg-deb", "--root-owner-group", "--build", root, package])
    return package


def _options(text: str) -> dict[str, str]:
    return dict(re.findall(r"^CONFIG_(\w+)=(.*)$", text, re.MULTILINE))


def _users_config(path: Path) -> str:
    if not path.is_file():
        raise Failure(f"CONFIG={path} is not a file; the running kernel's is "
                      "/boot/config-$(uname -r)")
    text = steps.output(["zcat", "-f", "--", path]).removeprefix("\ufeff")
    if _options(text).get("X86_64") != "y":
        raise Failure(f"CONFIG={path} is not the configuration of an x86-64 kernel")
    return text


def _configure(directory: Path, config: str) -> None:
    ours = (CONFIGS / "x86_64-ours.config").read_text()
    given = _options(config)
    for name, default in KEYS.items():
        file = given.get(name, "").strip('"')
        if file and file != default and ":" not in file and not (directory / file).exists():
            say(f"CONFIG_{name} names {file}, which is not here; using '{default}'")
            config += f'\nCONFIG_{name}="{default}"'
    (directory / ".config").write_text(f"{config}\n{ours}")
    steps.run("Configuring the kernel", ["make", "olddefconfig"], cache.log("linux-package"),
              cwd=directory)
    lost = _options(ours).keys() - _options((directory / ".config").read_text()).keys()
    if lost:
        raise Failure(f"this configuration lacks what {', '.join(sorted(lost))} depend on; "
                      f"'make -C {directory} menuconfig' shows that under '/'")


def kernel_deb(config_file: str) -> None:
    if not config_file:
        raise Failure("name a configuration: make kernel-deb CONFIG=/boot/config-$(uname -r)")
    config = _users_config(Path(config_file).expanduser())
    source = linux.source()
    debian.require("vm", "package")
    tree = Tree("linux-package")
    with cache.locked(tree.name):
        tree.update(source, series.overlay("x86", source.directory))
        _configure(tree.directory, config)
        steps.run("Building the kernel's packages",
                  ["make", steps.JOBS, "CC=ccache gcc", "LOCALVERSION=-ptlog", "bindeb-pkg"],
                  cache.log(tree.name), cwd=tree.directory, env=CCACHE)
        tools.BUILD.mkdir(exist_ok=True)
        for package in sorted(tree.directory.parent.glob("*.deb")):
            print(shutil.move(package, tools.BUILD / package.name))
