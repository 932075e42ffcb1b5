"""The exact engine's time over native, with tally's own work included."""

import json
import shutil
from collections.abc import Mapping
from statistics import geometric_mean

from bench import workloads
from bench.harness import TALLY, WORK, Bench, BenchError, Command, Cost, execute
from bench.harness import interleave, print_row

COUNTS = WORK / "counts.json"
# --strict, so that a run that fell back to native code fails instead of looking fast.
STAT: Command = [TALLY, "stat", "--engine=exact", "--strict", "-e", "instructions:u"]
STAT = [*STAT, "-j", "-o", COUNTS, "--"]
# A cold run starts with an empty folder, as on a new CI runner, and fills it.
COLD_FOLDER, WARM_FOLDER = WORK / "cold-cache", WORK / "warm-cache"
COLD: Command = [*STAT[:-1], f"--code-cache={COLD_FOLDER}", "--"]
WARM: Command = [*STAT[:-1], f"--code-cache={WARM_FOLDER}", "--"]
RECORD: Command = [TALLY, "record", "--engine=exact", "--strict", "-o", "exact.data"]
RECORD = [*RECORD, f"--code-cache={COLD_FOLDER}", "--"]
CACHEGRIND = ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
CACHEGRIND += ["--cachegrind-out-file=/dev/null"]
# Java's compiled code resumes after faults, so needs true registers. Code in files is unaffected.
CACHEGRIND += ["--px-default=allregs-at-mem-access", "--px-file-backed=sp-at-mem-access"]
# Translated code is never much faster. A host can slow one file's pages threefold, until they are
# read into others.
LEAST_TRUE_RATIO = 0.75

Results = dict[str, dict[str, Cost]]  # by workload, then by tool


def check_count(tool: str) -> None:
    shutil.rmtree(COLD_FOLDER, ignore_errors=True)
    if tool not in ("cold", "warm"):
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
        shutil.rmtree(WARM_FOLDER, ignore_errors=True)
        if "warm" in commands:
            execute(commands["warm"])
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
    bench: Bench,
    table: Mapping[str, workloads.Workload],
    tools: dict[str, Command],
    *targets: float,
) -> list[float]:
    """The first tools are held to the targets. Returns the very first one's ratios of wall time."""
    results = compare(bench, table, tools, bench.runs)
    if not results:
        return []
    print_row("geometric mean", "", *(ratio_cell(results, tool) for tool in tools))
    for tool, target in zip(tools, targets):
        label = f"wall time, {tool}, geometric mean of {len(results)}"
        own = ratios(results, tool)
        slowed = [name for name, ratio in zip(results, own) if ratio < LEAST_TRUE_RATIO]
        bench.figure(
            label, geometric_mean(own), "x", at_most=None if bench.only or slowed else target
        )
        if slowed:
            print_row(f"  not judged, since the host slowed the native run of {', '.join(slowed)}")
    return ratios(results, next(iter(tools)))


def cold_and_warm(bench: Bench) -> dict[str, Command]:
    return {"cold": COLD, "warm": WARM} | peers(bench)


def ahead_of_time(bench: Bench) -> None:
    if own := compare_to_mean(bench, workloads.AHEAD_OF_TIME, cold_and_warm(bench), 1.2):
        bench.figure("wall time, cold, the worst", max(own), "x", at_most=2.2)


def others(bench: Bench) -> None:
    compare_to_mean(bench, workloads.OTHERS, cold_and_warm(bench), 1.3)


def loops(bench: Bench) -> None:
    with_branches = [*COLD[:-1], "-e", "branches:u", "--"]
    tools = {"cold": COLD, "with branches": with_branches} | peers(bench)
    compare_to_mean(bench, workloads.tight_loops(), tools, 1.3)


def jit(bench: Bench) -> None:
    compare_to_mean(bench, workloads.JIT, cold_and_warm(bench), 1.7)


def jit_tools(bench: Bench) -> None:
    compare_to_mean(bench, workloads.JIT_TOOLS, cold_and_warm(bench))


def scripts(bench: Bench) -> None:
    compare_to_mean(bench, workloads.SCRIPTS, cold_and_warm(bench), 4)


def builds(bench: Bench) -> None:
    compare_to_mean(bench, workloads.BUILDS, cold_and_warm(bench), 1.8)


def short_runs(bench: Bench) -> None:
    compare_to_mean(bench, workloads.SHORT_RUNS, cold_and_warm(bench), 2.2, 1.5)


def profile(bench: Bench) -> None:
    compare_to_mean(bench, workloads.AHEAD_OF_TIME, {"tally record": RECORD}, 2)


def startup(bench: Bench) -> None:
    results = compare(bench, workloads.STARTUP, cold_and_warm(bench), 3 * bench.runs)
    if (costs := results.get("true")) and "cachegrind" in costs:
        share = costs["cold"].wall / costs["cachegrind"].wall
        bench.figure("/bin/true, cold, over Cachegrind", share, "x", at_most=0.1)
    if costs := results.get("python3-pass"):
        ratio = costs["warm"].wall / costs["native"].wall
        bench.figure("python3 -c pass, warm, over native", ratio, "x", at_most=2.5)
