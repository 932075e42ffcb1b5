"""The model: its speed, memory and misses beside Cachegrind, and how well it follows time."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from bench import exact_speed, inputs, workloads
from bench.harness import PROGRAMS, TALLY, WORK, Bench, Command, compiled, execute, interleave
from bench.harness import measure, print_row
from bench.memory import tree_peak_mb

COUNTS = WORK / "model.json"
CACHEGRIND = ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes"]
CACHEGRIND += ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64", "--trace-children=yes"]
PARTS = "model/l1d-streamed/,model/ll-streamed/,model/string-steps/,model/fresh-pages/"
CLEAR_DIFFERENCE = 1.2


def stat(*flags: str) -> Command:
    events = ["--engine=exact", "--strict", "-e", "instructions:u", "--model"]
    return [TALLY, "stat", *events, *flags, "-j", "-o", COUNTS, "--"]


def counts(command: Command) -> dict[str, int]:
    measure([*stat("--reproducible", "-e", PARTS), *command])
    rows = [json.loads(line) for line in COUNTS.read_text().splitlines() if line.startswith("{")]
    return {row["event"]: row["count"] for row in rows}


def as_valgrind() -> Path:
    link = WORK / "in-place" / "valgrind"
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(TALLY)
    return link


def speed(bench: Bench) -> None:
    flags = [*CACHEGRIND[1:], "--cachegrind-out-file=/dev/null"]
    tools: dict[str, Command] = {"model": stat(), "as valgrind": [as_valgrind(), *flags]}
    if bench.cachegrind:
        tools["both simulations"] = [CACHEGRIND[0], *flags]
    results = exact_speed.compare(bench, workloads.AHEAD_OF_TIME, tools, bench.runs)
    if not results:
        return
    print_row("geometric mean", "", *(exact_speed.ratio_cell(results, tool) for tool in tools))
    if bench.cachegrind:
        gains = [row["both simulations"].wall / row["model"].wall for row in results.values()]
        bench.figure("times as fast as Cachegrind", geometric_mean(gains), "x", at_least=5)


def memory(bench: Bench) -> None:
    added = []
    print_row("MB over a count", "length 1", "length 4")
    for name in filter(bench.wants, workloads.AHEAD_OF_TIME):
        commands = (workloads.AHEAD_OF_TIME[name](length) for length in (1, 4))
        short, long = (
            tree_peak_mb([*stat(), *command]) - tree_peak_mb([*exact_speed.STAT, *command])
            for command in commands
        )
        added.append((short, long))
        print_row(name, f"{short:.1f}", f"{long:.1f}")
    if added:
        most = max(size for pair in added for size in pair)
        bench.figure("the most over a plain count", most, " MB", at_most=64)
        growth = max(long - short for short, long in added)
        bench.figure("the most growth at four times the length", growth, " MB", at_most=4)


def cachegrind_totals(command: Command) -> dict[str, int]:
    """Summed over the command's processes."""
    totals: dict[str, int] = {}
    measure([*CACHEGRIND, "--cachegrind-out-file=cachegrind.%p", *command])
    for file in WORK.glob("cachegrind.[0-9]*"):
        fields = dict(line.split(":", 1) for line in summary_lines(file))
        for name, value in zip(fields["events"].split(), fields["summary"].split()):
            totals[name] = totals.get(name, 0) + int(value)
        file.unlink()
    return totals


def summary_lines(file: Path) -> Iterator[str]:
    with file.open(errors="replace") as lines:
        yield from (line for line in lines if line.startswith(("events:", "summary:")))


def misses(bench: Bench) -> None:
    gaps: list[tuple[float, float]] = []
    print_row("", "data misses", "over Cachegrind", "last level", "over Cachegrind")
    for name in filter(bench.wants, workloads.AHEAD_OF_TIME):
        command = workloads.AHEAD_OF_TIME[name](1)
        own, peer = counts(command), cachegrind_totals(command)
        first, last = own["model/l1d-misses/"], own["model/ll-misses/"]
        first_gap = 100 * first / (peer["D1mr"] + peer["D1mw"]) - 100
        last_gap = 100 * last / (peer["ILmr"] + peer["DLmr"] + peer["DLmw"]) - 100
        gaps.append((abs(first_gap), abs(last_gap)))
        print_row(name, f"{first:,}", f"{first_gap:+.2f}%", f"{last:,}", f"{last_gap:+.2f}%")
    for level, each in zip(("data", "last-level"), zip(*gaps)):
        bench.figure(f"{level} misses, the largest difference", max(each), "%", at_most=5)


def kernels(source: str) -> dict[str, Command]:
    program = compiled(PROGRAMS / source, "-lm")
    return {name: [program, name] for name in execute([program]).split()}


def search(flags: str) -> Command:
    """With its output thrown away, grep would stop at the first match, so there is none."""
    return ["sh", "-c", f"! grep {flags} 'e[a-z]*r_' {inputs.log().name}"]


def pairs() -> dict[str, tuple[Command, Command]]:
    log = inputs.log().name
    loop = "s = {}(range(500))\nfor i in range(20000): i in s"
    return {name: (first, [*first, "b"]) for name, first in kernels("model_pairs.c").items()} | {
        "grep-case": (search("-F"), search("-iE")),
        "dd-block": (["dd", f"if={log}", "bs=64K"], ["dd", f"if={log}", "bs=128"]),
        "python-set": (
            ["python3", "-c", loop.format("set")],
            ["python3", "-c", loop.format("list")],
        ),
        "shell-fork": (
            ["bash", "-c", "for i in {1..100}; do x=$i; done"],
            ["bash", "-c", "for i in {1..100}; do x=$(echo $i); done"],
        ),
    }


def judge(bench: Bench) -> None:
    verdicts = []
    print_row("second / first", "time", "model/cycles/", "instructions")
    for name, (first, second) in pairs().items():
        if not bench.wants(name):
            continue
        times = interleave({"first": first, "second": second}, bench.runs)
        time = times["second"].cpu / times["first"].cpu
        before, after = counts(first), counts(second)
        cycles, plain = (after[key] / before[key] for key in ("model/cycles/", "instructions:u"))
        is_clear = max(time, 1 / time) >= CLEAR_DIFFERENCE
        if is_clear:
            verdicts.append((moves_alike(time, cycles), moves_alike(time, plain)))
        remark = "too close" if not is_clear else "" if verdicts[-1][0] else "wrong"
        print_row(name, f"{time:.2f}x", f"{cycles:.2f}x", f"{plain:.2f}x", remark)
    if verdicts:
        modelled, counted = (100 * sum(each) / len(each) for each in zip(*verdicts))
        bench.figure("pairs whose times differ by 20% or more", len(verdicts), at_least=20)
        bench.figure("of those, model/cycles/ moves the same way", modelled, "%", at_least=90)
        bench.figure("and instructions do", counted, "%")


def moves_alike(time: float, estimate: float) -> bool:
    """A change of under 1% would pass most gates, so it is no move."""
    return estimate > 1.01 if time > 1 else estimate < 0.99


def terms(count: Mapping[str, int]) -> dict[str, int]:
    """The rows of the formula in docs/model.md."""
    streamed, deep = count["model/l1d-streamed/"], count["model/ll-streamed/"]
    return {
        "instruction": count["instructions:u"],
        "string step": count["model/string-steps/"],
        "I1 miss": count["model/l1i-misses/"],
        "D1 miss": count["model/l1d-misses/"] - streamed,
        "streamed D1 miss": streamed,
        "LL miss": count["model/ll-misses/"] - deep,
        "streamed LL miss": deep,
        "branch miss": count["model/branch-misses/"],
        "system call": count["system-calls"],
        "fresh page": count["model/fresh-pages/"],
    }


def dot(left: Sequence[float], right: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(left, right))


def solve(rows: Sequence[Sequence[float]]) -> list[float]:
    """The weights that bring each row's sum nearest to 1.

    The error is that of its logarithm. Beyond a quarter it pulls no harder, so that no one program
    sets a weight.
    """
    weights = [1 / (max(column) or 1) for column in zip(*rows)]
    for _ in range(2000):
        for index, column in enumerate(zip(*rows)):
            sums = [dot(row, weights) for row in rows]
            errors = [max(-0.25, min(0.25, math.log(total))) for total in sums]
            shares = [amount / total for amount, total in zip(column, sums)]
            weights[index] /= math.exp(dot(shares, errors) / (sum(shares) or 1))
    return weights


def fit(bench: Bench) -> None:
    programs = kernels("model_fit.c")
    programs |= {name: workload(1) for name, workload in workloads.AHEAD_OF_TIME.items()}
    times = interleave(programs, bench.runs)
    amounts = {name: terms(counts(command)) for name, command in programs.items()}
    rows = {name: [n / times[name].cpu for n in amounts[name].values()] for name in programs}
    weights = solve(list(rows.values()))
    print_row("", "time, ms", "fitted / time")
    for name, row in rows.items():
        print_row(name, f"{times[name].cpu * 1e3:.0f}", f"{dot(row, weights):.2f}")
    print_row("", "ns", "instructions")
    for term, weight in zip(next(iter(amounts.values())), weights):
        print_row(term, f"{weight * 1e9:.3f}", f"{weight / weights[0]:.1f}")
