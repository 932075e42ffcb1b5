"""The table of suites."""

from collections.abc import Callable
from typing import NamedTuple

from bench import compare_trials, exact_memory, exact_speed, kills, library, load, python_tests
from bench import flamegraph, reading, recording, stat_cost
from bench import differential, exact_calls
from bench import suite_trials
from bench import arm64, model
from bench.harness import Bench


class Suite(NamedTuple):
    run: Callable[[Bench], None]
    summary: str
    by_default: bool = True


SUITES = {
    "exact": Suite(exact_speed.ahead_of_time, "exact counts of eight programs, over native"),
    "others": Suite(exact_speed.others, "interpreters, virtual calls, patterns and compressors"),
    "loops": Suite(exact_speed.loops, "tight loops, from gcc and from clang"),
    "scripts": Suite(exact_speed.scripts, "shell loops of commands, subshells and pipelines"),
    "builds": Suite(exact_speed.builds, "make -j2 of many small files"),
    "short-runs": Suite(exact_speed.short_runs, "one short run of a compiler, or of pytest"),
    "jit": Suite(exact_speed.jit, "exact counts of node and java, over native"),
    "jit-tools": Suite(exact_speed.jit_tools, "Java's tools, whose generated code hardly gets hot"),
    "startup": Suite(exact_speed.startup, "exact counts of programs that do next to nothing"),
    "memory": Suite(exact_memory.run, "the exact engine's memory, over native"),
    "exact-profile": Suite(exact_speed.profile, "complete exact profiles, over native"),
    "only-in": Suite(exact_calls.scopes, "--only-in, over a plain exact count"),
    "exact-stacks": Suite(exact_calls.stacks, "record --engine=exact -g, over native"),
    "call-graph": Suite(exact_calls.call_graphs, "record --call-graph=exact, over native"),
    "large-profiles": Suite(
        exact_calls.large, "recording and reading those of compilers and builds"
    ),
    "profile-size": Suite(exact_calls.size, "the file of a build's complete profile"),
    "model": Suite(model.speed, "the model on eight programs, beside Cachegrind"),
    "model-memory": Suite(model.memory, "the model's memory, over a plain count"),
    "model-misses": Suite(model.misses, "the model's misses, beside Cachegrind's"),
    "model-pairs": Suite(model.judge, "whether model/cycles/ moves as time does"),
    "model-fit": Suite(model.fit, "fits the weights of model/cycles/", False),
    "stat": Suite(stat_cost.run, "the time and memory of stat itself, beside perf"),
    "record": Suite(recording.record, "the start-up and the overhead of record, beside perf"),
    "script": Suite(reading.script, "script on 300,000 stacks, beside perf"),
    "report": Suite(reading.report, "report on 300,000 stacks, beside perf"),
    "report-dwarf": Suite(reading.dwarf, "report on 10,000 DWARF samples of cc1, beside perf"),
    "flamegraph": Suite(flamegraph.run, "redrawing a flame graph of 100,000 frames"),
    "compare": Suite(compare_trials.run, "what compare catches, with the other core busy"),
    "suite": Suite(suite_trials.run, "compare --suite on each framework: its verdicts", False),
    "suite-time": Suite(suite_trials.run_times, "the same: its time", False),
    "library": Suite(library.run, "a reading through libtally, beside a bare read"),
    "arm64": Suite(arm64.run, "instructions that the engine adds on arm64, in a guest", False),
    "load": Suite(load.many_tasks, "10,000 processes and 1,000 threads", False),
    "long": Suite(load.ten_minutes, "ten minutes of stat -I and of record", False),
    "kills": Suite(kills.run, "tally and the program, killed at random moments", False),
    "stressors": Suite(differential.stressors, "stress-ng, native and exact", False),
    "generated": Suite(differential.generated, "generated programs, native and exact", False),
    "races": Suite(differential.races, "10,000 races of exec, exit and kill, cold and warm", False),
    "python-tests": Suite(python_tests.run, "Python's own tests, native and exact", False),
}
