# SPDX-License-Identifier: GPL-2.0
"""The series on kinds of powerpc that the test machine does not boot."""

import pytest

from ptbuild import cache
from ptbuild.kernel import Kernel
from ptbuild.tree import Tree

EVERYWHERE = "PERF_EVENTS DEBUG_KERNEL PROVE_LOCKING FTRACE FUNCTION_TRACER DYNAMIC_FTRACE"
OURS = "PPC_PERF_SAMPLE_REGS"
BOOK3S_64 = "PPC64 PPC_BOOK3S_64 CPU_BIG_ENDIAN PPC_PSERIES PPC_POWERNV"

# Options, and the objects of arch/powerpc/perf that the series touches under them.
CONFIGS = {
    "big-endian": (f"{BOOK3S_64} {OURS} KUNIT {OURS}_KUNIT_TEST", "sample_regs core-book3s"),
    "option-off": (BOOK3S_64, "perf_regs core-book3s"),
    "book3e-64": (f"PPC64 PPC_BOOK3E_64 FSL_EMB_PERFMON {OURS}", "sample_regs core-fsl-emb"),
    "book3s-32": (f"PPC_BOOK3S_32 PPC_BOOK3S_604 {OURS}", "sample_regs core-book3s"),
    "e500-32": (f"PPC_85xx FSL_EMB_PERFMON {OURS}", "sample_regs core-fsl-emb"),
    "8xx-32": (f"PPC_8xx SYSFS {OURS}", "sample_regs"),
}
# A user of the NMI entry code, and the ftrace frame.
ENTRY = ["kernel/traps", "kernel/trace/ftrace_entry"]


@pytest.mark.full
@pytest.mark.parametrize("name", CONFIGS)
def test_the_touched_objects_compile_without_warnings(name):
    options, objects = (words.split() for words in CONFIGS[name])
    wanted = [f"CONFIG_{option}=y" for option in (*EVERYWHERE.split(), *options)]
    kernel = Kernel("ours", "ppc64le")
    kernel.tree = Tree("linux-powerpc-configs")
    kernel.fragment = "".join(f"{line}\n" for line in wanted)
    targets = [f"arch/powerpc/{stem}.o" for stem in (*ENTRY, *(f"perf/{o}" for o in objects))]
    for target in targets:
        (kernel.tree.directory / target).unlink(missing_ok=True)

    kernel.compile(["W=1", *targets])

    assert set(wanted) <= set((kernel.tree.directory / ".config").read_text().splitlines())
    log = cache.log(f"{kernel.tree.name}-compiling").read_text()
    assert all(target in log for target in targets)
    assert "warning" not in log.lower()
