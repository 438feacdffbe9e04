# SPDX-License-Identifier: GPL-2.0
"""Register samples on each CPU, from our kernel and from the stock one."""

import errno
import functools
import re
import shutil
import statistics
import struct
from dataclasses import dataclass

import pytest

from harness import powerpc as ppc
from harness import vm
from harness.powerpc import Event

MSR_SF, MSR_PR, MSR_EE = 1 << 63, 1 << 14, 1 << 15
MMCR0_FC, MMCR0_PMAO = 1 << 31, 1 << 7
TRAP_FAULT, TRAP_TIMER, TRAP_SYSCALL, TRAP_PMI = 0x300, 0x900, 0xc00, 0xf00
IRQS_DISABLED, IRQS_PMI_DISABLED = 1, 2
CONTEXT_USER = 2**64 - 512
FAULT_ADDRESS, DSISR_STORE = 0x200001238, 0x02000000

BOTH = ppc.IP | ppc.REGS_INTR | ppc.REGS_USER
SUBSET = sum(1 << ppc.NAMES.index(name) for name in ("r1", "nip", "link"))
STOCK_CPUS = {"power9": (), "power8": pytest.mark.full, "power10": pytest.mark.full}

# Until there is a sample: a short program can end before its first.
PERF = """
until perf record -q -o /tmp/data {record} > /dev/null || exit
      perf script -i /tmp/data {script} | grep -m 1 -A 60 ABI > /tmp/text
do :; done
cat /tmp/text
"""
PERF_CASES = {
    # perf would spend most of its time on the kernel's symbols.
    "hurry": "echo 2 > /proc/sys/kernel/kptr_restrict",
    "busy": """set -e
        perf record -I -o /tmp/data sh -c 'i=0; while [ $i -lt 500 ]; do i=$((i+1)); done; echo $i'
        cat /proc/sys/kernel/perf_event_max_sample_rate; cp /tmp/data busy.data""",
    "offered": "perf record -I? 2>&1; true",
    "ls": PERF.format(record="-I ls", script="-D"),
    "listed": PERF.format(record="--intr-regs=r1,nip,link ls", script="-F iregs"),
    "user": PERF.format(record="--user-regs=r1,nip ls", script="-F uregs"),
    # perf asks for a data source too, and the PMU's driver drops samples that have none in SIER.
    "dwarf": "perf record -q -o /tmp/data -e cpu-clock -c 1000003 --call-graph dwarf,1024 "
             "./workload nested && cp /tmp/data dwarf.data",
}


@dataclass
class Plan:
    count: int
    where: tuple[int, int]
    event: Event
    program: str


def plans(programs, cpu):
    def spin(name):
        return (ppc.symbols(programs / name)["spin"].start,) * 2

    def known(count, name, *event, mask=ppc.BASE_MASK):
        return Plan(count, spin(name), Event(*event, BOTH, mask, ppc.BASE_MASK), f"./{name}")

    everything = ppc.CPU_MASKS[cpu]
    return {
        "instructions": known(1000, "known64", *ppc.INSTRUCTIONS, mask=everything),
        "cycles": known(1000, "known64", *ppc.CYCLES, mask=everything),
        "clock": known(200, "known64", *ppc.CPU_CLOCK),
        "compat": known(200, "known32", *ppc.INSTRUCTIONS),
        "subset": known(100, "known64", *ppc.INSTRUCTIONS, mask=SUBSET),
        "kernel": Plan(1000, ppc.KERNEL, Event(*ppc.INSTRUCTIONS, BOTH, user_mask=ppc.BASE_MASK),
                       "./syscalls"),
        "excluded": Plan(500, ppc.ANYWHERE,
                         Event(*ppc.INSTRUCTIONS, ppc.IP | ppc.CALLCHAIN | ppc.REGS_INTR,
                               everything, exclude_kernel=True), "./syscalls"),
        "faults": Plan(200, ppc.ANYWHERE,
                       Event(*ppc.PAGE_FAULTS, ppc.IP | ppc.ADDR | ppc.REGS_INTR),
                       "./workload faults"),
        "kprobe": Plan(100, ppc.KERNEL, Event(0, 0, 1), "./syscalls"),
    }


class Guest:
    def __init__(self, directory, programs, kernel, cpu):
        shutil.copytree(programs, directory, dirs_exist_ok=True)
        self.cpu, self.plans = cpu, plans(programs, cpu)
        scripts = {name: ppc.sampler(plan.count, plan.where, plan.event, plan.program) +
                   f" > {name}.records" for name, plan in self.plans.items()}
        scripts["kprobe"] = f"KPROBE=sys_getppid {scripts['kprobe']}"
        self.samples = functools.cache(self._samples)
        self.run = vm.cases(directory, {**PERF_CASES, "unthrottle": ppc.UNTHROTTLE, **scripts,
                                        "masks": "./masks"},
                            arch="ppc64le", kernel=kernel, cpu=cpu, smp=1,
                            append="kunit.enable=1")

    def _samples(self, name):
        """Those of a case that lie where its plan wants them."""
        plan = self.plans[name]
        self.run.output(name)
        records = (self.run.directory / f"{name}.records").read_bytes()
        samples = [sample for sample in ppc.parse(records, plan.event)
                   if plan.where[0] <= sample.ip <= plan.where[1]]
        assert len(samples) == plan.count
        return samples

    def values(self, name, register):
        return {sample.regs[register] for sample in self.samples(name)}

    def usual(self, name, register):
        return statistics.mode(sample.regs[register] for sample in self.samples(name))

    def errnos(self):
        rows = [line.split() for line in self.run.output("masks").splitlines()]
        return {(event, kind, int(mask, 16)): int(error) for event, kind, mask, error in rows}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("programs")
    ppc.build_programs(directory)
    return directory


@pytest.fixture(scope="module")
def guests(tmp_path_factory, programs):
    return functools.cache(lambda kernel, cpu: Guest(tmp_path_factory.mktemp(f"{kernel}-{cpu}"),
                                                     programs, kernel, cpu))


@pytest.fixture(params=ppc.CPU_MASKS)
def ours(request, guests):
    return guests("ours", request.param)


@pytest.fixture(params=[pytest.param(cpu, marks=marks) for cpu, marks in STOCK_CPUS.items()])
def both(request, guests):
    return guests("ours", request.param), guests("stock", request.param)


@pytest.fixture(params=[*(("ours", cpu) for cpu in ppc.CPU_MASKS),
                        *(pytest.param(("stock", cpu), marks=marks)
                          for cpu, marks in STOCK_CPUS.items())], ids="-".join)
def either(request, guests):
    return guests(*request.param)


def among(registers, names):
    return {name: registers[name] for name in names}


@pytest.mark.parametrize("case, trap", [("instructions", TRAP_PMI), ("cycles", TRAP_PMI),
                                        ("clock", TRAP_TIMER)])
def test_a_program_gets_its_known_values(either, case, trap):
    known = ppc.known_values(64)
    for sample in either.samples(case):
        expected = {**known, "nip": sample.ip, "trap": trap, "softe": 0}
        assert among(sample.regs, expected) == among(sample.user, expected) == expected
        assert ~sample.regs["msr"] & (MSR_SF | MSR_PR | MSR_EE) == 0
        assert sample.abi == sample.user_abi == ppc.ABI_64


def test_a_32_bit_task_has_its_abi_and_values(either):
    known = ppc.known_values(32)
    for sample in either.samples("compat"):
        assert sample.abi == sample.user_abi == ppc.ABI_32
        assert among(sample.regs, known) == known
        assert sample.regs["msr"] & (MSR_SF | MSR_PR) == MSR_PR


def test_a_subset_has_just_its_registers(either):
    known = ppc.known_values(64)
    for sample in either.samples("subset"):
        assert sample.regs == {"r1": known["r1"], "nip": sample.ip, "link": known["link"]}


def test_kernel_samples_agree_with_themselves(either):
    samples = either.samples("kernel")
    text = ppc.symbols(either.run.directory / "vmlinux")
    for sample in samples:
        regs = sample.regs
        assert text["_stext"].start <= regs["nip"] == sample.ip < text["_etext"].start
        assert regs["msr"] & (MSR_PR | MSR_EE) == MSR_EE
        assert regs["trap"] == TRAP_PMI
        assert regs["softe"] in (0, IRQS_DISABLED, IRQS_DISABLED | IRQS_PMI_DISABLED)
        assert regs["r1"] >= ppc.KERNEL[0] and sample.user["msr"] & MSR_PR
    # The lock checks do this work with interrupts soft-masked.
    masked = [sample.regs["softe"] for sample in samples if sample.ip in text["__lock_acquire"]]
    assert masked and all(softe & IRQS_DISABLED for softe in masked)
    assert any(not sample.regs["softe"] for sample in samples)


def test_user_registers_of_a_kernel_sample_are_those_of_the_system_call(either, programs):
    spin = ppc.symbols(programs / "syscalls")["spin"].start
    expected = {**among(ppc.known_values(64), ppc.NAMES[14:32]), "nip": spin, "orig_r3": 0x777}
    in_call = [sample.user for sample in either.samples("kernel")
               if (sample.user["trap"], sample.user["nip"]) == (TRAP_SYSCALL, spin)]
    assert in_call
    assert all(among(user, expected) == expected for user in in_call)


def test_masks_are_refused_as_documented(ours):
    errnos = ours.errnos()
    assert len(errnos) == 4 * 66
    for (event, _, mask), error in errnos.items():
        if not mask or mask & ~ppc.CPU_MASKS[ours.cpu]:
            assert error == errno.EINVAL, hex(mask)
        elif event == "software" and mask & ~ppc.BASE_MASK:
            assert error == errno.EOPNOTSUPP, hex(mask)
        else:
            assert error == 0, hex(mask)


def test_masks_and_errnos_are_those_of_stock(both):
    ours, stock = both
    assert ours.errnos() == stock.errnos()
    assert ours.run.output("offered") == stock.run.output("offered")


@pytest.mark.parametrize("case", ["instructions", "cycles"])
def test_the_pmu_registers_are_those_of_stock(both, case):
    ours, stock = both
    names = [name for name in ours.samples(case)[0].regs
             if ppc.NAMES.index(name) >= ppc.NAMES.index("sier") and not name.startswith("pmc")]
    for name in ["msr", *names]:
        assert ours.usual(case, name) == stock.usual(case, name), name


@pytest.mark.parametrize("cpu", ["power9", "power10"])
def test_extended_registers_show_the_overflow(guests, cpu):
    ours = guests("ours", cpu)
    assert ~ours.usual("instructions", "mmcr0") & (MMCR0_FC | MMCR0_PMAO) == 0
    for sample in ours.samples("instructions"):
        assert any(sample.regs[f"pmc{n}"] >> 31 for n in range(1, 7))


def test_a_timer_sample_holds_nothing_stale(both):
    ours, stock = both
    for name in ("orig_r3", "dar", "dsisr", "sier", "mmcra"):
        assert ours.values("clock", name) == {0}, name
    # The program's first instruction faulted, long before.
    assert stock.values("clock", "dar") == stock.values("clock", "sier") != {0}


def test_a_pmu_sample_has_no_fault_registers(both):
    ours, stock = both
    for name in ("orig_r3", "dar", "dsisr"):
        assert ours.values("instructions", name) == ours.values("kernel", name) == {0}, name
    assert stock.values("instructions", "dsisr") == stock.values("instructions", "mmcra")


def test_a_page_fault_has_its_address_and_cause_and_no_pmu_registers(both):
    ours, stock = both

    def stores(guest):
        return [sample.regs for sample in guest.samples("faults") if sample.addr == FAULT_ADDRESS]

    assert stores(ours) and stores(stock)
    for regs in stores(ours) + stores(stock):
        assert (regs["trap"], regs["dar"]) == (TRAP_FAULT, FAULT_ADDRESS)
        assert regs["dsisr"] & DSISR_STORE
    assert all(regs["sier"] == regs["mmcra"] == 0 for regs in stores(ours))
    assert all((regs["sier"], regs["mmcra"]) == (regs["dar"], regs["dsisr"])
               for regs in stores(stock))


def test_a_kprobe_at_a_function_entry_holds_nothing_stale(ours):
    function = ppc.symbols(ours.run.directory / "vmlinux")["sys_getppid"]
    for sample in ours.samples("kprobe"):
        assert sample.regs["nip"] in function
        unsaved = ("trap", "softe", "orig_r3", "dar", "dsisr", "sier", "mmcra")
        assert among(sample.regs, unsaved) == dict.fromkeys(unsaved, 0)


def test_an_event_that_excludes_the_kernel_sees_none_of_it(both):
    ours, stock = both
    samples = ours.samples("excluded")
    for sample in samples:
        assert sample.regs["msr"] & MSR_PR
        assert sample.callchain[0] == CONTEXT_USER
        assert not [value for value in (sample.ip, *sample.callchain[1:], *sample.regs.values())
                    if value >> 52 == 0xc00]
    assert TRAP_SYSCALL in ours.values("excluded", "trap"), "no interrupt landed in the kernel"
    assert max(stock.values("excluded", "r1")) >= ppc.KERNEL[0]


def test_perf_at_its_default_frequency_is_throttled_and_lets_a_busy_shell_finish(either):
    """An emulated interrupt takes about as long as the time between two."""
    count, rate = map(int, either.run.output("busy").split())
    assert count == 500 and rate < 4000
    samples = ppc.parse_perf_data(either.run.directory / "busy.data")
    assert any(sample.regs["msr"] & MSR_PR for sample in samples)


def test_perf_shows_every_register_of_the_cpu(either):
    mask = ppc.CPU_MASKS[either.cpu]
    first = either.run.output("ls").partition(f"intr regs: mask {mask:#x} ABI 64-bit\n")[2]
    names = [name for bit, name in enumerate(ppc.NAMES) if mask >> bit & 1]
    assert [line.split()[1] for line in first.splitlines()[:len(names)]] == names


@pytest.mark.parametrize("case, names", [("listed", ["r1", "nip", "link"]),
                                         ("user", ["r1", "nip"])])
def test_perf_shows_the_registers_that_were_asked_for(either, case, names):
    rows = {tuple(re.findall(r"(\w+):0x", line)) for line in either.run.output(case).splitlines()}
    assert rows == {tuple(names)}


def test_dwarf_samples_lead_back_to_main(either, programs):
    either.run.output("dwarf")
    functions = ppc.symbols(programs / "workload")
    samples = [sample for sample in ppc.parse_perf_data(either.run.directory / "dwarf.data")
               if sample.user["nip"] in functions["innermost"]]
    assert samples
    for sample in samples:
        assert sample.user["link"] in functions["middle"]
        # Each frame starts with its caller's address, and that has the saved link register.
        frame = sample.user["r1"]
        for caller in ("outer", "main"):
            frame, = struct.unpack_from("<Q", sample.stack, frame - sample.user["r1"])
            link, = struct.unpack_from("<Q", sample.stack, frame - sample.user["r1"] + 16)
            assert link in functions[caller]


def test_kunit_checks_the_table(ours):
    console = ours.run.console
    assert re.search(r"\] ok \d+ powerpc_sample_regs", console) and "not ok" not in console
    rows = ppc.CPU_MASKS[ours.cpu].bit_count()
    assert f" {rows * (rows - 1) // 2} pairs of rows swapped" in console


def test_our_kernel_gives_no_warning(ours):
    assert ours.run.trouble() == []
