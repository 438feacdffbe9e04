# SPDX-License-Identifier: GPL-2.0
"""Times the decoder beside libipt and perf, beside itself with two threads, and on long traces."""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from harness import streams, vm
from harness.streams import PTLOG
from ptbuild import peers
from support import traces
from support.timing import MIB, Command, Cost, Word, heading, race, row
from support.traces import Trace

COUNTS = ("instructions", "calls", "returns")
THREAD_ROUNDS = 41


def totals(stats: Cost) -> dict[str, int]:
    found = json.loads(stats.output)["streams"][0]
    return {"gaps": len(found["gaps"]), **{key: found[key] for key in COUNTS}}


def compare_packets(trace: Trace, peer: Path, work: Path) -> None:
    # Under another name, its code and symbols are not found, and so not loaded.
    bare = work / "bare"
    bare.write_bytes(trace.stream.read_bytes())
    ours, other = race(Command(PTLOG, "stats", "--json", "--packets", "--pt", bare),
                       Command(peer, bare))
    packets = json.loads(ours.output)["streams"][0]["packets"]
    assert json.loads(other.output) == {"packets": sum(packets.values()), "tip": packets["tip"]}
    row("  counting packets; libipt", ours.cpu, other.cpu)


def compare_calls(trace: Trace, peer: Path) -> dict[str, int]:
    code = [str(word) for each in trace.code
            for word in (each.file, each.offset, each.size, each.address)]
    ours, other = race(Command(PTLOG, "stats", "--json", "--pt", trace.stream, *trace.options),
                       Command(peer, trace.stream, *code))
    found, theirs = totals(ours), json.loads(other.output)
    # Only where the code changes may libipt lose its way.
    assert not found["gaps"] and (theirs["errors"] or found["calls"] == theirs["calls"])
    differences = ", ".join(f"{theirs[key] / found[key]:.2%} of {found[key]} {key}"
                            for key in COUNTS)
    row("  calls and returns; libipt's blocks", ours.cpu, other.cpu,
        remark=f"libipt: {theirs['errors']} errors, {differences}")
    return found


def compare_text(trace: Trace, calls: int) -> None:
    script: list[Word] = [peers.perf() / "perf", "script", "-f", "-i", trace.perf_data]
    with subprocess.Popen([*script, "--itrace=ce", "-F", "flags,ip"], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as perf:
        theirs, errors = map(int, subprocess.check_output(
            ["awk", "/ call / { calls++ } /error/ { errors++ } END { print +calls, +errors }"],
            stdin=perf.stdout).split())
    ours, other = race(
        Command(PTLOG, "calls", "--no-fold", "--pt", trace.stream, *trace.options, keep=False),
        Command(*script, "--call-trace", keep=False))
    row("  calls as text; perf script --call-trace", ours.cpu, other.cpu,
        remark=f"perf: {errors} errors, {theirs / calls:.2%} of the calls")


def compare_threads(work: str, *words: Word) -> None:
    """A virtual core's speed changes from second to second, so each round has its own ratio."""
    commands = (Command(PTLOG, *words, threads=2), Command(PTLOG, *words),
                Command("sh", "-c", '"$@" & "$@"; wait', "-", PTLOG, *words))
    rounds = [[command.run() for command in commands] for _ in range(THREAD_ROUNDS)]
    assert all(two.output == one.output for two, one, _ in rounds)
    rounds.sort(key=lambda costs: costs[1].wall / costs[0].wall)
    two, one, _ = rounds[THREAD_ROUNDS // 2]
    processes = median(2 * alone.wall / pair.wall for _, alone, pair in rounds)
    row(f"  {work}: two threads; one (wall clock)", two.wall, one.wall,
        remark=f"two processes side by side reach {processes:.2f}")


def as_rings(trace: Trace, work: Path) -> list[Word]:
    """The options for a machine whose CPUs each have 2 MiB of the trace."""
    data = trace.stream.read_bytes()
    words: list[Word] = []
    for cpu, start in enumerate(range(0, len(data), 2 * MIB)):
        (work / f"ring{cpu}").write_bytes(data[start:start + 2 * MIB])
        words += ["--pt", work / f"ring{cpu}"]
    return words


def repeated(trace: Trace, path: Path, size: int) -> list[Word]:
    """Its first 10 MB, over and over. The OVF tells a decoder not to join the copies."""
    data = trace.stream.read_bytes()[:10_000_000]
    data = data[:data.rindex(streams.PSB)] + streams.OVF
    with path.open("wb") as file:
        file.writelines([data] * -(-size // len(data)))
    return ["--pt", path, *trace.options]


def measure_growth(trace: Trace, work: Path) -> None:
    inputs = repeated(trace, work / "short", 9_000_000), repeated(trace, work / "long", 99_000_000)
    for command in "stats", "calls":
        short, long = race(*(Command(PTLOG, command, *words, watch=True, keep=False)
                             for words in inputs))
        row(f"{command}: a trace; one 10 times as long", short.cpu, long.cpu)
        row("  their private memory", short.private / MIB, long.private / MIB, "MiB")

    words = repeated(trace, work / "long", 1 << 30)
    whole = Command(PTLOG, "stats", *words).run().wall
    head, last = race(Command("sh", "-c", '"$@" | head', "-", PTLOG, "calls", *words),
                      Command(PTLOG, "calls", "--last=9", *words))
    assert head.output.count("\n") == last.output.count("\n") == 10
    row("1 GiB: calls | head; stats", head.wall, whole)
    row("1 GiB: calls --last; stats", last.wall, whole)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        peer = vm.compile(Path(__file__).with_name("decode_libipt.c"), work,
                          *peers.libipt_flags())
        python = traces.python(work)
        all_traces = traces.boot(work), traces.system_calls(work), python
        heading()
        for trace in all_traces:
            print(f"{trace.name}: {trace.stream.stat().st_size / 1e6:.0f} MB")
            compare_packets(trace, peer, work)
            compare_text(trace, compare_calls(trace, peer)["calls"])
            compare_threads("one stream", "stats", "--pt", trace.stream, *trace.options)
        compare_threads("a CPU each 2 MiB", "stats", *as_rings(python, work), *python.options)
        measure_growth(python, work)


if __name__ == "__main__":
    main()
