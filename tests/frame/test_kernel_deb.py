# SPDX-License-Identifier: GPL-2.0
"""make kernel-deb."""

import subprocess

import pytest
from harness.vm import CHECKOUT, boot, build
from ptbuild import steps


def kernel_deb(config, **environment):
    return subprocess.run(["make", "kernel-deb", f"CONFIG={config}"], cwd=CHECKOUT,
                          env=steps.environment(environment), capture_output=True, text=True)


@pytest.mark.parametrize("config, cause", [
    ("", "name a configuration"), ("/no/such/file", "is not a file"),
    (CHECKOUT / "scripts/configs/ppc64le.config", "not the configuration of an x86-64 kernel")])
def test_a_bad_configuration_is_refused_before_anything_is_built(config, cause):
    done = kernel_deb(config)
    assert done.returncode and cause in done.stderr and "Building" not in done.stderr


@pytest.mark.full
def test_a_configuration_without_our_options_gives_a_kernel_that_records(tmp_path):
    # With the flag of the test kernels, ccache has most objects already.
    done = kernel_deb(build("kernel", "stock") / "config", KCFLAGS="-g1")
    assert done.returncode == 0, done.stderr
    (package,) = [line for line in done.stdout.splitlines()
                  if "/linux-image-" in line and "-dbg_" not in line]
    steps.output(["dpkg-deb", "-x", package, tmp_path])
    (image,) = tmp_path.glob("boot/vmlinuz-*")
    run = boot(tmp_path, "uname -r; cat /sys/kernel/ptlog/state", append="early_pt",
               qemu=["-kernel", str(image)])
    assert run.stdout.split() == [image.name.removeprefix("vmlinuz-"), "recording"]
    assert image.name.endswith("-ptlog")
