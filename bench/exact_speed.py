"""The exact engine's time over native, with tally's own work included."""

import json
from collections.abc import Mapping
from statistics import geometric_mean

from bench import workloads
from bench.harness import TALLY, WORK, Bench, BenchError, Command, Cost, interleave, print_row

COUNTS = WORK / "counts.json"
# --strict, so that a run that fell back to native code fails instead of looking fast.
STAT: Command = [TALLY, "stat", "--engine=exact", "--strict", "-e", "instructions:u"]
STAT = [*STAT, "-j", "-o", COUNTS, "--"]
RECORD: Command = [TALLY, "record", "--engine=exact", "--strict", "-o", "exact.data", "--"]
CACHEGRIND = ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
CACHEGRIND += ["--cachegrind-out-file=/dev/null"]
# Java's compiled code resumes after faults, so needs true registers. Code in files is unaffected.
CACHEGRIND += ["--px-default=allregs-at-mem-access", "--px-file-backed=sp-at-mem-access"]

Results = dict[str, dict[str, Cost]]  # by workload, then by tool


def check_count(tool: str) -> None:
    if tool != "tally":
        return
    row = json.loads(COUNTS.read_text().splitlines()[-1])
    if (row["source"], row["status"]) != ("exact", "counted"):
        raise BenchError(f"tally gave no exact count: {row}")


def peers(bench: Bench) -> dict[str, Command]:
    return {**bench.peers, **({"cachegrind": CACHEGRIND} if bench.cachegrind else {})}


def compare(
    bench: Bench, table: Mapping[str, workloads.Workload], tools: Mapping[str, Command], runs: int
) -> Results:
    """Prints a row for each workload as it is measured."""
    results: Results = {}
    print_row("wall / CPU", "native, ms", *tools)
    for name in filter(bench.wants, table):
        command = table[name](1)
        commands = {"native": command} | {tool: [*tools[tool], *command] for tool in tools}
        results[name] = costs = interleave(commands, runs, check_count, may_fail=peers(bench))
        native = costs["native"]
        cells = [ratio_cell({name: costs}, tool) for tool in tools]
        print_row(name, f"{native.wall * 1e3:.1f} / {native.cpu * 1e3:.1f}", *cells)
    return results


def ratios(results: Results, tool: str, clock: str = "wall") -> list[float]:
    return [getattr(row[tool], clock) / getattr(row["native"], clock) for row in results.values()]


def ratio_cell(results: Results, tool: str) -> str:
    if any(tool not in row for row in results.values()):
        return "failed"
    wall, cpu = (geometric_mean(ratios(results, tool, clock)) for clock in ("wall", "cpu"))
    return f"{wall:.2f}x / {cpu:.2f}x"


def compare_to_mean(
    bench: Bench, table: Mapping[str, workloads.Workload], tools: dict[str, Command], target: float
) -> list[float]:
    """The first tool is held to the target, and its ratios of wall time are returned."""
    results = compare(bench, table, tools, bench.runs)
    if not results:
        return []
    print_row("geometric mean", "", *(ratio_cell(results, tool) for tool in tools))
    own = ratios(results, next(iter(tools)))
    label = f"wall time, geometric mean of {len(own)}"
    bench.figure(label, geometric_mean(own), "x", at_most=target if not bench.only else None)
    return own


def ahead_of_time(bench: Bench) -> None:
    if own := compare_to_mean(bench, workloads.AHEAD_OF_TIME, {"tally": STAT} | peers(bench), 1.4):
        bench.figure("wall time, the worst", max(own), "x", at_most=2.2)


def jit(bench: Bench) -> None:
    compare_to_mean(bench, workloads.JIT, {"tally": STAT} | peers(bench), 3)


def profile(bench: Bench) -> None:
    compare_to_mean(bench, workloads.AHEAD_OF_TIME, {"tally record": RECORD}, 2)


def startup(bench: Bench) -> None:
    results = compare(bench, workloads.STARTUP, {"tally": STAT} | peers(bench), 3 * bench.runs)
    if (costs := results.get("true")) and "cachegrind" in costs:
        share = costs["tally"].wall / costs["cachegrind"].wall
        bench.figure("/bin/true, over Cachegrind", share, "x", at_most=0.1)
    if costs := results.get("python3-pass"):
        ratio = costs["tally"].wall / costs["native"].wall
        bench.figure("python3 -c pass, over native", ratio, "x", at_most=12)
