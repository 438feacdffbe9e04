# SPDX-License-Identifier: GPL-2.0
"""QEMU with the model of the trace hardware. A result holds the emulator and qemu-plugin.h."""

import shutil
from pathlib import Path

from . import cache, debian, series, steps
from .tree import Source, Tree

EMULATOR = "qemu-system-x86_64"
OPTIONS = ("--target-list=x86_64-softmmu", "--without-default-features", "--enable-tcg",
           "--enable-fdt=system", "--enable-plugins", "--enable-virtfs", "--enable-attr",
           "--disable-download", "--disable-docs", "--disable-install-blobs",
           "--disable-debug-info", "--disable-qom-cast-debug", "--python=/usr/bin/python3",
           "--without-default-devices", "--with-devices-x86_64=ptlog")
# Only the devices of our guests, which saves most of the build.
DEVICES = {"configs/devices/x86_64-softmmu/ptlog.mak":
           b"".join(b"CONFIG_%s=y\n" % name for name in (
               b"Q35", b"VIRTIO_PCI", b"VIRTIO_9P", b"VIRTIO_BLK", b"HPET", b"FW_CFG_DMA"))}


def source() -> Source:
    debian.require("vm")
    directory = debian.source("trixie", "qemu")
    return Source(directory, cache.digest((directory / "debian/changelog").read_bytes()))


def build(patches: list[series.Patch] | None = None) -> Path:
    """With `patches`, only that much of the series."""
    upstream = source()
    files = series.changes(patches or series.load("qemu"), upstream.directory) | DEVICES
    tree = Tree("qemu")

    def fill(result: Path) -> None:
        tree.update(upstream, files)
        meson = debian.unpacked("trixie", ["meson", "python3-pycotap"])
        env = {"PYTHONPATH": str(meson / "usr/lib/python3/dist-packages")}
        objects = tree.directory / f"build-{cache.digest(*OPTIONS)}"
        if not (objects / "build.ninja").exists():
            objects.mkdir(exist_ok=True)
            steps.run("Configuring QEMU", ["../configure", *OPTIONS], cache.log("qemu"),
                      cwd=objects, env=env)
        steps.run("Building QEMU", ["ninja", steps.JOBS, EMULATOR], cache.log("qemu"),
                  cwd=objects, env=env)
        shutil.copy(objects / EMULATOR, result)
        shutil.copy(tree.directory / "include/qemu/qemu-plugin.h", result)

    return cache.result(tree.name, cache.digest(upstream.key, files, *OPTIONS), fill)


def truth_plugin() -> Path:
    """The TCG plugin that records what a guest really ran."""
    emulator = build()
    files = series.files_under(cache.CHECKOUT / "tools/testing/qemu/truth")

    def fill(result: Path) -> None:
        glib = steps.output(["pkg-config", "--cflags", "glib-2.0"]).split()
        steps.run("Building the ground-truth plugin",
                  ["gcc", "-O2", "-flto", "-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter",
                   "-shared", "-fPIC", "-fvisibility=hidden", f"-I{emulator}", *glib,
                   "-o", result / "truth.so",
                   *(path for path in files.values() if path.suffix == ".c")], cache.log("truth"))

    key = cache.digest(source().key, {name: path.read_bytes() for name, path in files.items()})
    return cache.result("truth", key, fill) / "truth.so"
