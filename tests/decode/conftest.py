# SPDX-License-Identifier: GPL-2.0

import pytest

from harness import streams


@pytest.fixture(scope="session")
def addresses(tmp_path_factory):
    """The program of addresses.c."""
    return streams.link(tmp_path_factory.mktemp("tool") / "addresses",
                        [streams.TESTS / "addresses.c"])


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Each instruction has a label, so that a path reads as a list of them."""
    return streams.Program(tmp_path_factory.mktemp("program"), """
        start:   nop
        test:    jz skip
        call:    call leaf
        skip:    nop
        far:     jmp *%rax
        leaf:    nop
        ret:     ret
        exit:    nop
        jump:    jmp away
        spin:    pause
        again:   jmp spin
        handler: nop
        iret:    iretq
        enter:   vmresume
        trap:    int3
        system:  syscall
                 .balign 4096
        away:    nop
        back:    jmp start
    """)
