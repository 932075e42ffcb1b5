"""What depends on order under the exact engine: scopes, stacks, call graphs, and their files."""

from statistics import geometric_mean

from bench import exact_speed, workloads
from bench.exact_speed import STAT
from bench.harness import PROGRAMS, TALLY, WORK, Bench, Command, compiled, execute, interleave
from bench.harness import print_row

RECORD: Command = [TALLY, "record", "--engine=exact", "--strict", "-o", "exact.data"]
CALLGRIND = ["valgrind", "-q", "--tool=callgrind", "--trace-children=yes"]
CALLGRIND += ["--callgrind-out-file=/dev/null"]
WHOLE_RUN = "__libc_start_main"  # the programs are stripped of `main`


def only_in(function: str) -> Command:
    return [*STAT[:-1], f"--only-in={function}", "--"]


def over_plain_count(bench: Bench, command: Command, function: str) -> float:
    commands = {"plain": [*STAT, *command], "scoped": [*only_in(function), *command]}
    costs = interleave(commands, bench.runs)
    return costs["scoped"].wall / costs["plain"].wall


def go_program() -> Command:
    execute(["go", "build", "-o", WORK / "entered_go", PROGRAMS / "entered.go"])
    return ["./entered_go"]


def scopes(bench: Bench) -> None:
    ratios = []
    for name in filter(bench.wants, workloads.AHEAD_OF_TIME):
        ratios.append(over_plain_count(bench, workloads.AHEAD_OF_TIME[name](1), WHOLE_RUN))
        bench.figure(f"{name}, all inside, over a plain count", ratios[-1], "x")
    if ratios:
        bench.figure(f"geometric mean of {len(ratios)}", geometric_mean(ratios), "x", at_most=1.2)
    if bench.wants("entered"):
        ratio = over_plain_count(bench, [compiled(PROGRAMS / "entered.c")], "hash")
        bench.figure("a function that is entered 10 million times", ratio, "x", at_most=1.2)
    if bench.wants("go"):
        ratio = over_plain_count(bench, go_program(), "main.work")
        bench.figure("a Go function, in four goroutines", ratio, "x", at_most=1.2)


def recording(bench: Bench, option: str, target: float) -> None:
    tools: dict[str, Command] = {option: [*RECORD, option, "--"]}
    tools |= {"callgrind": CALLGRIND} if bench.cachegrind else {}
    exact_speed.compare_to_mean(bench, workloads.AHEAD_OF_TIME, tools, target)
    exact_speed.compare_to_mean(bench, workloads.JIT, tools)


def stacks(bench: Bench) -> None:
    recording(bench, "-g", 3)


def call_graphs(bench: Bench) -> None:
    recording(bench, "--call-graph=exact", 5)


def record_and_read(bench: Bench, command: Command, options: list[str]) -> list[str]:
    commands: dict[str, Command] = {
        "native": command,
        "record": [*RECORD, *options, "--", *command],
    }
    commands["report"] = [TALLY, "report", "--stdio", "-i", "exact.data"]
    costs = interleave(commands, bench.runs)
    return [
        f"{costs['record'].wall / costs['native'].wall:.1f}x",
        f"{(WORK / 'exact.data').stat().st_size / 1e6:.0f}",
        f"{costs['report'].wall:.1f} / {costs['report'].peak_mb:.0f}",
    ]


def large(bench: Bench) -> None:
    table = workloads.SHORT_RUNS | workloads.BUILDS
    modes: dict[str, list[str]] = {"complete": [], "call graph": ["--call-graph=exact"]}
    for title, options in modes.items():
        print_row(title, "record", "file, MB", "report, s / MB")
        for name in filter(bench.wants, table):
            print_row(name, *record_and_read(bench, table[name](1), options))


def size(bench: Bench) -> None:
    for name, build in workloads.BUILDS.items():
        execute([*RECORD, "--", *build(1)])
        megabytes = (WORK / "exact.data").stat().st_size / 1e6
        bench.figure(f"the complete profile of {name}", megabytes, " MB", at_most=30)
