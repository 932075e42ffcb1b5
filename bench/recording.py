"""What `record` and `script` cost, beside perf on the same input."""


import subprocess
from pathlib import Path
from statistics import median

from bench.harness import (
    PROGRAMS,
    TALLY,
    WORK,
    Bench,
    Command,
    compiled,
    execute,
    interleave,
    measure,
    print_row,
)

STACKS = 300_000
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


def record_stacks(count: int) -> Path:
    """A recording of about that many call stacks, made by perf."""
    path = WORK / f"script-{count}.data"
    if not path.exists():
        rate = min(50_000, int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()))
        options = ["-q", "-N", "-g", "-e", "cpu-clock:u", "-F", str(rate), "-o", str(path)]
        execute(["perf", "record", *options, *workload(count / rate)])
    return path


def count_samples(path: Path) -> int:
    lines = subprocess.check_output([TALLY, "script", "-F", "tid", "-i", path])
    return lines.count(b"\n")


def script(bench: Bench) -> None:
    large, small = record_stacks(STACKS), record_stacks(STACKS // 10)
    commands: dict[str, Command] = {tool: [TOOLS[tool], "script", "-i", large] for tool in TOOLS}
    costs = interleave(commands | {"tenth": [TALLY, "script", "-i", small]}, bench.runs)
    bench.figure("stacks in the recording", count_samples(large))
    print_row("script, s", *(f"{tool} {costs[tool].wall:.2f}" for tool in TOOLS))
    print_row("script, CPU s", *(f"{tool} {costs[tool].cpu:.2f}" for tool in TOOLS))
    print_row("script, MB", *(f"{tool} {costs[tool].peak_mb:.0f}" for tool in TOOLS))
    speed = costs["perf"].wall / costs["tally"].wall
    bench.figure("script, times faster than perf", speed, "x", at_least=3)
    slowing = costs["tally"].cpu / costs["tenth"].cpu
    bench.figure("script, CPU time at ten times the samples", slowing, "x", at_most=12)
    growth = costs["tally"].peak_mb / costs["tenth"].peak_mb
    bench.figure("script, memory at ten times the samples", growth, "x", at_most=1.5)


def record(bench: Bench) -> None:
    start_up(bench)
    overhead(bench)
