"""What `stat` itself costs, beside perf."""

from bench.harness import TALLY, Bench, Command, interleave, print_row

LEAST_RUNS = 30  # each takes milliseconds


def run(bench: Bench) -> None:
    arguments = ["stat", "-e", "task-clock", "true"]
    commands: dict[str, Command] = {"perf": ["perf", *arguments], "tally": [TALLY, *arguments]}
    costs = interleave(commands, max(bench.runs, LEAST_RUNS))
    print_row("", "wall, ms", "CPU, ms", "peak, MB")
    for name, cost in costs.items():
        print_row(name, f"{1000 * cost.wall:.2f}", f"{1000 * cost.cpu:.2f}", f"{cost.peak_mb:.1f}")
    ours, perfs = costs["tally"], costs["perf"]
    label = "stat -e task-clock true, over perf's"
    bench.figure(f"{label} time", ours.wall / perfs.wall, "x", at_most=0.333)
    bench.figure(f"{label} memory", ours.peak_mb / perfs.peak_mb, "x", at_most=0.333)
