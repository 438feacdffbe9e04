# SPDX-License-Identifier: GPL-2.0
import pytest
from harness import memory, scripted


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Makes a scripted.Machine of some functions."""
    monkeypatch.setattr(memory, "SLOT", scripted.SLOT)
    return lambda **functions: scripted.Machine(tmp_path, **functions)
