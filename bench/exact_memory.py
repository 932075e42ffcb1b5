"""What exact counting adds to a program's memory, tally's own included."""

from bench import workloads
from bench.exact_speed import STAT
from bench.harness import PROGRAMS, Bench, Command, compiled, print_row
from bench.memory import tree_peak_mb

THREADS = 1000


def added_mb(command: Command) -> float:
    return tree_peak_mb([*STAT, *command]) - tree_peak_mb(command)


def run(bench: Bench) -> None:
    added = []
    print_row("MB over native", "length 1", "length 10")
    for name in filter(bench.wants, workloads.AHEAD_OF_TIME):
        short, long = (added_mb(workloads.AHEAD_OF_TIME[name](length)) for length in (1, 10))
        added.append((short, long))
        print_row(name, f"{short:.1f}", f"{long:.1f}")
    if added:
        bench.figure("the most over native", max(short for short, _ in added), " MB", at_most=64)
        growth = max(long - short for short, long in added)
        bench.figure("the most growth at ten times the length", growth, " MB", at_most=4)
    if bench.wants("threads"):
        threads = compiled(PROGRAMS / "idle_threads.c")
        many, one = (added_mb([threads, str(count)]) for count in (THREADS + 1, 1))
        bench.figure(f"for each of {THREADS} threads", (many - one) * 1024 / THREADS, " kB")
