# SPDX-License-Identifier: GPL-2.0
"""What make kernel-deb refuses. tests/distribution boots what it makes."""

import subprocess

import pytest
from harness.vm import CHECKOUT
from ptbuild import steps


def kernel_deb(config):
    return subprocess.run(["make", "kernel-deb", f"CONFIG={config}"], cwd=CHECKOUT,
                          env=steps.environment(), capture_output=True, text=True)


@pytest.mark.parametrize("config, cause", [
    ("", "name a configuration"), ("/no/such/file", "is not a file"),
    (CHECKOUT / "scripts/configs/ppc64le.config", "not the configuration of an x86-64 kernel")])
def test_a_bad_configuration_is_refused_before_anything_is_built(config, cause):
    done = kernel_deb(config)
    assert done.returncode and cause in done.stderr and "Building" not in done.stderr
