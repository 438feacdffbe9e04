# SPDX-License-Identifier: GPL-2.0
"""The Debian package of the tools and the library, left in build/."""

import tempfile
from pathlib import Path

from . import debian, series, steps, tools

LIBDIR = "usr/lib/x86_64-linux-gnu"
# ptlog loads libarchive by itself, where dpkg does not see it.
CONTROL = """\
Package: ptlog
Version: {version}
Architecture: amd64
Maintainer: {maintainer}
Installed-Size: {size}
Depends: {depends}, libarchive13
Suggests: kdump-tools, makedumpfile
Section: devel
Priority: optional
Description: the calls that led to a kernel crash, from Intel PT
 With the ptlog series, each CPU records its branches from the first moments
 of boot. These tools read that record from a crash dump or from the running
 kernel, and show how the kernel got to where it died. The package also has
 libptlog, with its header, for programs that read the same record.
"""
COPYRIGHT = """\
ptlog is free software under the GNU General Public License, version 2:
see /usr/share/common-licenses/GPL-2.
"""


def _libraries(root: Path, binaries: list[Path]) -> str:
    """The dependencies of the binaries under a root, as dpkg finds them."""
    series.write_files(root.parent, {"debian/control": b"Source: ptlog\n\nPackage: ptlog\n"
                                                       b"Architecture: amd64\n"})
    found = steps.output(["dpkg-shlibdeps", "-O", *binaries], root.parent)
    return found.strip().partition("=")[2]


def build() -> Path:
    debian.require("package")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        tools.make("install", "PREFIX=/usr", f"LIBDIR=/{LIBDIR}", f"DESTDIR={root}")
        binaries = [root / "usr/bin/ptlog", (root / LIBDIR / "libptlog.so").resolve()]
        steps.output(["strip", *binaries])
        steps.output(["gzip", "-9nrf", root / "usr/share/man"])
        version = steps.output([root / "usr/bin/ptlog", "--version"]).split()[-1]
        control = CONTROL.format(version=version, maintainer="{} <{}>".format(*series.author()),
                                 size=steps.output(["du", "-sk", root]).split()[0],
                                 depends=_libraries(root, binaries))
        shlibs = f"libptlog {version.partition('.')[0]} ptlog (>= {version})\n"
        series.write_files(root, {"DEBIAN/control": control.encode(),
                                  "DEBIAN/shlibs": shlibs.encode(),
                                  "DEBIAN/triggers": b"activate-noawait ldconfig\n",
                                  "usr/share/doc/ptlog/copyright": COPYRIGHT.encode()})
        steps.output(["chmod", "-R", "u=rwX,go=rX", root])
        package = tools.BUILD / f"ptlog_{version}_amd64.deb"
        steps.output(["dpkg-deb", "--root-owner-group", "--build", root, package])
    return package
