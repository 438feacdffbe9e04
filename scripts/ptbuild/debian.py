# SPDX-License-Identifier: GPL-2.0
"""Debian packages: those installed on the machine, and others unpacked into the cache."""

import functools
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from . import cache, steps
from .steps import Failure

LISTS = cache.CHECKOUT / "scripts/packages"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
INDEX_SECONDS = 24 * 3600


def groups() -> list[str]:
    return sorted(path.stem for path in LISTS.glob("*.list"))


def missing(names: Sequence[str]) -> list[str]:
    wanted = {word for name in names for line in (LISTS / f"{name}.list").read_text().splitlines()
              for word in line.partition("#")[0].split()}
    if os.environ.get("LINUX"):
        wanted.discard("linux-source-6.12")
    listing = subprocess.run(["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package}\n",
                              *wanted], capture_output=True, text=True).stdout
    return sorted(wanted - {line.split()[1] for line in listing.splitlines()
                            if line.startswith("installed ")})


@functools.cache
def require(*names: str) -> None:
    """Installs the packages of these groups, or says how to."""
    if not shutil.which("dpkg-query"):
        return  # Not Debian: the build says what it lacks, and the lists name the rest.
    packages = missing(names)
    if not packages:
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *packages]
    if os.geteuid():
        raise Failure("some packages are missing. Run this, then try again:\n"
                      f"  sudo sh -c 'apt-get update; {' '.join(install)}'")
    with cache.locked("packages"):
        # One unreachable third-party source must not stop us: the install reports what matters.
        steps.run(f"Installing {len(packages)} Debian packages",
                  ["sh", "-c", 'apt-get update; exec "$@"', "sh", *install],
                  cache.log("packages"), env={"DEBIAN_FRONTEND": "noninteractive"})


def _mirror() -> str:
    listing = steps.output(["apt-get", "indextargets", "--format", "$(LABEL)|$(REPO_URI)"])
    for line in listing.splitlines():
        label, _, uri = line.partition("|")
        if label == "Debian":
            return uri
    raise Failure("apt knows no Debian mirror; run 'apt-get update' as root, and try again")


def _apt(suite: str, arch: str, title: str, arguments: Sequence[str], cwd: Path) -> None:
    """Runs apt-get on a state of our own, which leaves the machine's sources alone."""
    name = f"apt-{suite}-{arch}"
    state = cache.ROOT / name
    settings = {"Dir::Etc::sourcelist": state / "sources.list", "Dir::Etc::sourceparts": "-",
                "Dir::State::lists": state / "lists", "Dir::State::status": os.devnull,
                "Dir::Cache": state, "APT::Architecture": arch, "APT::Architectures": arch,
                "Acquire::Languages": "none", "Acquire::Retries": 3, "APT::Sandbox::User": "root"}
    apt = ["apt-get", *(f"-o{key}={value}" for key, value in settings.items())]
    with cache.locked(name):
        stamp = state / "updated"
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > INDEX_SECONDS:
            (state / "lists/partial").mkdir(parents=True, exist_ok=True)
            source = f"[arch={arch} signed-by={KEYRING}] {_mirror()} {suite} main\n"
            (state / "sources.list").write_text(f"deb {source}deb-src {source}")
            steps.run(f"Reading the index of {suite}", [*apt, "update", "--error-on=any"],
                      cache.log(name))
            stamp.touch()
        steps.run(title, [*apt, *arguments], cache.log(name), cwd=cwd)


def unpacked(suite: str, packages: Sequence[str], arch: str = "amd64") -> Path:
    """A root directory with the files of these packages, without their dependencies."""
    def fill(root: Path) -> None:
        _apt(suite, arch, f"Fetching {' '.join(packages)}", ["download", *packages], root)
        for archive in root.glob("*.deb"):
            steps.output(["dpkg", "-x", archive, root])
            archive.unlink()

    return cache.result(f"{suite}-{arch}-{packages[0]}", cache.digest(*packages), fill)


def source(suite: str, package: str) -> Path:
    """The source of a package, with Debian's patches applied."""
    def fill(root: Path) -> None:
        _apt(suite, "amd64", f"Fetching the source of {package}", ["source", package], root)
        next(path for path in root.iterdir() if path.is_dir()).rename(root / "source")

    return cache.result(f"{package}-source", suite, fill) / "source"


def source_folder(suite: str, package: str, folder: str) -> Path:
    """One folder of a package's upstream source, for a package too large to unpack whole."""
    def fill(root: Path) -> None:
        _apt(suite, "amd64", f"Fetching the source of {package}",
             ["source", "--tar-only", package], root)
        archive, = root.glob("*.orig.tar.*")
        steps.run(f"Unpacking {folder}", ["tar", "-xf", archive, "--no-same-owner",
                                          "--strip-components=1", "--wildcards", f"*/{folder}"],
                  cache.log(package), cwd=root)
        archive.unlink()

    return cache.result(f"{package}-source", cache.digest(suite, folder), fill) / folder
