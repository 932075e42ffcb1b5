"""What `record` costs, beside perf."""

import functools
from pathlib import Path
from statistics import mean, stdev

from bench.harness import (
    PROGRAMS,
    TALLY,
    Bench,
    Command,
    compiled,
    execute,
    interleave,
    measure,
    print_row,
)

TOOLS: dict[str, str | Path] = {"perf": "perf", "tally": TALLY}
OVERHEAD_ROUNDS = 40  # a few percent only show in the mean of many


@functools.cache
def rounds_per_second(program: Path) -> float:
    rounds = 100_000
    return rounds / min(measure([program, str(rounds)]).cpu for _ in range(10))


def workload(seconds: float) -> Command:
    program = compiled(PROGRAMS / "stacks.c", "-fno-omit-frame-pointer")
    return [program, str(int(seconds * rounds_per_second(program)))]


def recording(tool: str, *arguments: str | Path) -> Command:
    return [TOOLS[tool], "record", "-q", "-e", "cpu-clock", "-o", f"{tool}.data", *arguments]


def start_up(bench: Bench) -> None:
    costs = interleave({tool: recording(tool, "true") for tool in TOOLS}, max(bench.runs, 5))
    print_row("record true, ms", *(f"{tool} {1000 * costs[tool].wall:.1f}" for tool in TOOLS))
    share = costs["tally"].wall / costs["perf"].wall
    bench.figure("record true, over perf's time", share, "x", at_most=0.2)


def start_up_in_user_mode(bench: Bench) -> None:
    """As root, perf spends most of its time on the kernel's symbols and on BPF."""
    options = ["--all-user", "--no-bpf-event", "true"]
    costs = interleave({tool: recording(tool, *options) for tool in TOOLS}, max(bench.runs, 5))
    print_row("in user mode, ms", *(f"{tool} {1000 * costs[tool].wall:.1f}" for tool in TOOLS))
    share = costs["tally"].wall / costs["perf"].wall
    bench.figure("record true in user mode, over perf's time", share, "x", at_most=0.2)


def mean_percent(ratios: list[float]) -> tuple[float, float]:
    """The excess over 1, and half the width of its 95% interval."""
    return 100 * (mean(ratios) - 1), 100 * 1.96 * stdev(ratios) / len(ratios) ** 0.5


def overhead(bench: Bench) -> None:
    """The workload's own time, taken inside the recording, so that start-up is left out."""
    stopwatch = compiled(PROGRAMS / "stopwatch.c", "-static")
    timed = [stopwatch, *workload(0.5)]
    commands = {"native": timed} | {tool: recording(tool, "-F", "4000", *timed) for tool in TOOLS}
    rounds = [
        {name: float(execute(command).split()[0]) for name, command in commands.items()}
        for _ in range(max(bench.runs, OVERHEAD_ROUNDS))
    ]
    for tool in TOOLS:
        percent, margin = mean_percent([times[tool] / times["native"] for times in rounds])
        bench.figure(f"{tool}'s overhead at 4 kHz, give or take {margin:.1f}", percent, "%")
    percent, margin = mean_percent([times["tally"] / times["perf"] for times in rounds])
    label = "the time under tally, over that under perf"
    bench.figure(label, percent, "%", at_most=round(margin, 3))


def record(bench: Bench) -> None:
    start_up(bench)
    start_up_in_user_mode(bench)
    overhead(bench)
