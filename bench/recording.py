"""What `record` costs, beside perf."""

from pathlib import Path
from statistics import median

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


def workload(seconds: float) -> Command:
    program = compiled(PROGRAMS / "stacks.c", "-fno-omit-frame-pointer")
    rounds = 100_000
    return [program, str(int(rounds * seconds / measure([program, str(rounds)]).cpu))]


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


def overhead(bench: Bench) -> None:
    """The workload's own time, taken inside the recording, so that start-up is left out."""
    stopwatch = compiled(PROGRAMS / "stopwatch.c", "-static")
    timed = [stopwatch, *workload(1)]
    commands = {"native": timed} | {tool: recording(tool, "-F", "4000", *timed) for tool in TOOLS}
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(max(bench.runs, 7)):
        for name, command in commands.items():
            times[name].append(float(execute(command).split()[0]))
    native = min(times["native"])
    percent = {tool: 100 * (min(times[tool]) / native - 1) for tool in TOOLS}
    noise = 100 * (median(times["native"]) / native - 1)
    bench.figure("noise: the median native run over the best", noise, "%")
    bench.figure("perf's overhead at 4 kHz", percent["perf"], "%")
    label = "tally's, against perf's plus the noise"
    bench.figure(label, percent["tally"], "%", at_most=round(percent["perf"] + noise, 3))


def record(bench: Bench) -> None:
    start_up(bench)
    start_up_in_user_mode(bench)
    overhead(bench)
