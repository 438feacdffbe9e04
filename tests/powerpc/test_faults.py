# SPDX-License-Identifier: GPL-2.0
"""Faults that have been shipped before."""

import errno
import struct

from harness import powerpc as ppc
from harness import vm

PERF = """
until perf record -q -I -e cpu-clock -o /tmp/data ./workload nested || exit
      perf script -i /tmp/data -F iregs | grep -m 1 ABI
do :; done
"""


def sample(directory, source, **options):
    ppc.build_programs(directory)
    spin = ppc.symbols(directory / "known64")["spin"].start
    event = ppc.Event(*source)
    run = vm.cases(directory,
                   {"known": ppc.sampler(100, (spin, spin), event, "./known64 > records"),
                    "perf": PERF, "masks": "./masks",
                    "pmu": "cat /sys/bus/event_source/devices/cpu/caps/pmu_name"},
                   arch="ppc64le", smp=1, **options)
    run.output("known")
    known = {**ppc.known_values(64), "sier": 0}
    assert [{name: taken.regs[name] for name in known}
            for taken in ppc.parse((directory / "records").read_bytes(), event)
            if taken.ip == spin] == [known] * 100
    assert " sier:0x0 mmcra:0x0" in run.output("perf")
    mmcr0 = 1 << ppc.NAMES.index("mmcr0")
    assert f"software intr {mmcr0:#x} {errno.EINVAL}\n" in run.output("masks")
    assert run.trouble() == []
    return run


def test_sier_is_sampled_with_no_pmu_driver(tmp_path):
    """With no driver there is nobody to ask whether the CPU has SIER."""
    run = sample(tmp_path, ppc.CPU_CLOCK, append="initcall_blacklist=init_ppc64_pmu")
    assert run.case("pmu").status != 0


def without_power9_driver(path):
    """QEMU has no CPU that the kernel does not know, so make a kernel that does not know one."""
    vmlinux = vm.build("kernel", "ours", "--arch", "ppc64le") / "vmlinux"
    image = bytearray(vmlinux.read_bytes())
    first_segment, = struct.unpack_from("<Q", image, 32)
    offset, address = struct.unpack_from("<2Q", image, first_segment + 8)
    place = ppc.symbols(vmlinux)["init_power9_pmu"].start - address + offset
    # li r3,-ENODEV; blr, after the four instructions that set the TOC and call ftrace.
    struct.pack_into("<2I", image, place + 16, 0x38600000 | -errno.ENODEV & 0xffff, 0x4e800020)
    path.write_bytes(image)
    return str(path)


def test_sier_is_sampled_with_the_generic_pmu_driver(tmp_path):
    """The driver for an unknown CPU has SIER, and offers no extended registers."""
    run = sample(tmp_path, ppc.INSTRUCTIONS, cpu="power9",
                 qemu=["-kernel", without_power9_driver(tmp_path / "image")])
    assert run.output("pmu") == "ISAv3"
