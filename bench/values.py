# SPDX-License-Identifier: GPL-2.0
"""Judges ptlog's values by the ground truth of a corpus of crashes, and times them.

example: PYTHONPATH=scripts:tests /usr/bin/python3 bench/values.py --accuracy --misses 20 demo
"""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from harness import corpus, tool, values
from harness.values import MILLION, Miss, Share, Verdict, claims, share
from support.timing import MIB, Command, Word, heading, race, row

Verdicts = dict[str, list[Verdict]]
MISSES = {"wrong_proven": "Proven and wrong", "wrong_assumed": "Assumed and wrong",
          "unchecked": "Accesses that QEMU does not show",
          "entry_reads": "Reads not recovered in the entry that faulted",
          "stores": "Addresses of stores not recovered", "reads": "Other reads not recovered"}


def percent(part: Share) -> str:
    return f"{part.ratio:.1%}" if part.all else "-"


def crash_row(name: str, cpus: list[Verdict]) -> None:
    assumed = claims(cpus, "assumed")
    print(f"{name:22} {sum(cpu.counts['entry'] for cpu in cpus):7}",
          *(f"{percent(share(cpus, reads)):>7}"
            for reads in ("entry_reads", "recent_reads", "reads")),
          *(f"{percent(values.stores([cpu])):>7}" for cpu in cpus),
          f"{claims(cpus, 'proven').wrong:7} {assumed.wrong / (assumed.all or 1):8.3%}", flush=True)


def judge_all(recordings: dict[str, Path], ptlog: Path, together: bool) -> Verdicts:
    print(f"{'':22} {'entry:':>7} {'reads recovered in':^23} {'stores of':^15} {'wrong':^16}\n"
          f"{'crash':22} {'insns':>7} {'entry':>7} {'100,000':>7} {'million':>7} {'CPU 0':>7} "
          f"{'CPU 1':>7} {'proven':>7} {'assumed':>8}")
    verdicts = {}
    with ThreadPoolExecutor(2) as pool:
        judged = pool.map(lambda path: values.judge(path, ptlog, together), recordings.values())
        for name, cpus in zip(recordings, judged):
            crash_row(name, cpus)
            verdicts[name] = cpus
    return verdicts


def spread(title: str, shares: dict[str, Share], target: float) -> None:
    shares = {name: part for name, part in shares.items() if part.all}
    pooled, worst = sum(shares.values(), Share()), min(shares, key=lambda name: shares[name].ratio)
    print(f"{title} (target {target:.0%}): {percent(pooled)} of {pooled.all:,}; for a crash, "
          f"mean {mean(part.ratio for part in shares.values()):.1%}, "
          f"worst {percent(shares[worst])} ({worst})")


def summarize(verdicts: Verdicts) -> None:
    cpus = [cpu for each in verdicts.values() for cpu in each]
    print(f"\n{len(verdicts)} crashes, {sum(cpu.busy for cpu in cpus)} busy CPUs")
    spread("reads in the entry that faulted",
           {name: share(each, "entry_reads") for name, each in verdicts.items()}, values.READS)
    spread("addresses of stores", {name: values.stores(each) for name, each in verdicts.items()},
           values.STORES)
    for certainty in ("proven", "assumed"):
        parts = {kind: share(cpus, f"{certainty}_{kind}") for kind in values.CLAIMS}
        for kind, part in {**parts, "in all": claims(cpus, certainty)}.items():
            print(f"wrong, of {certainty + ' ' + kind + ':':18} {part.wrong:9,} of {part.all:11,}"
                  f" {part.wrong / (part.all or 1):8.3%}")
    print(f"not judged: {sum(cpu.counts['unchecked'] for cpu in cpus):,} accesses that QEMU does "
          f"not show, {sum(cpu.counts['undecoded'] for cpu in cpus):,} instructions that Capstone "
          "does not know")


def list_misses(title: str, misses: list[tuple[str, Miss]], most: int) -> None:
    functions: Counter[str] = Counter()
    sites: dict[str, Counter[str]] = {}
    examples = {}
    for where, miss in misses:
        site = f"+{miss.offset:6} {miss.text}"
        functions[miss.function] += miss.count
        sites.setdefault(miss.function, Counter())[site] += miss.count
        examples[miss.function, site] = f"{miss.detail.strip()} ({where})"
    print(f"\n{title}: {functions.total():,}")
    for function, count in functions.most_common(most):
        print(f"{count:9} {function}")
        for site, count in sites[function].most_common(4):
            print(f"{count:13} {site:52} {examples[function, site]}")


def measure_accuracy(recordings: dict[str, Path], ptlog: Path, together: bool, misses: int) -> None:
    print("\nBoth CPUs analysed together" if together else "Each CPU analysed by itself")
    verdicts = judge_all(recordings, ptlog, together)
    summarize(verdicts)
    for kind, title in MISSES.items() if misses else ():
        list_misses(title, [(f"{name}, CPU {number}", miss) for name, cpus in verdicts.items()
                            for number, cpu in enumerate(cpus) for miss in cpu.misses
                            if miss.kind == kind], misses)


def measure_cost(ptlog: Path, dump: Path, demo: Path) -> None:
    def insns(count: int, *more: Word, watch: bool = False) -> Command:
        return Command(ptlog, "insns", dump, "--cpu=0", f"--last={count}", *more, keep=False,
                       watch=watch)

    listed = tool.document("stats", dump, program=ptlog)["streams"][0]["instructions"]
    assert listed >= 10 * MILLION, f"the long recording has only {listed} instructions"
    print()
    heading()
    for form in ((), ("--json",)):
        plain, valued = race(insns(MILLION, *form), insns(MILLION, "--values", *form))
        row(" ".join(("a million: insns", *form)) + "; with --values", plain.cpu, valued.cpu,
            remark="target: at most 3")
    one, ten = race(insns(MILLION, "--values"), insns(10 * MILLION, "--values"))
    row("insns --values: a million; ten million", one.cpu, ten.cpu, remark="target: at most 12")
    for count in (MILLION, 10 * MILLION):
        row(f"memory of insns --values, {count:,}; 256 MiB",
            insns(count, "--values", watch=True).run().private / MIB, 256, "MiB")
    report, why = race(Command(ptlog, "report", demo), Command(ptlog, "why", demo))
    assert "demo_cancel_request" in why.output, why.output
    row("the demo: report; why", report.cpu, why.cpu, remark="target: at most 2")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("crash", nargs="*", help=f"default: all, which are {', '.join(corpus.CRASHES)}")
    add("--ptlog", type=Path, default=tool.PTLOG, metavar="FILE", help="the program to judge")
    add("--accuracy", action="store_true", help="leave out the times")
    add("--cost", action="store_true", help="leave out the accuracy")
    add("--misses", type=int, default=0, metavar="N",
        help="list the N functions with the most wrong and the most unrecovered values")
    add("--recorded", action="store_true",
        help="boot nothing: take the newest recording of each crash, of whatever kernel")
    options = parser.parse_args()
    if unknown := set(options.crash) - set(corpus.CRASHES):
        parser.error(f"there is no crash '{unknown.pop()}'")
    return options


def main() -> None:
    options = arguments()
    find = corpus.last_recording if options.recorded else corpus.recording
    if not options.cost:
        names = options.crash or corpus.CRASHES
        with ThreadPoolExecutor(2) as pool:
            recordings = {name: path for name, path in zip(names, pool.map(find, names)) if path}
        if not recordings:
            raise SystemExit("none of these crashes has been recorded")
        for together in False, True:
            measure_accuracy(recordings, options.ptlog, together, options.misses)
    if not options.accuracy:
        long, demo = find(corpus.LONG), find(corpus.DEMO)
        if not long or not demo:
            raise SystemExit("the dumps to time have not been recorded")
        measure_cost(options.ptlog, long / "vmcore", demo / "vmcore")


if __name__ == "__main__":
    main()
