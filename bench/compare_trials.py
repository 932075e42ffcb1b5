"""How often compare is right, with a busy loop beside it."""

import contextlib
import json
import subprocess
from collections.abc import Iterator
from typing import Any

from bench.harness import ENVIRONMENT, PROGRAMS, TALLY, WORK, Bench, BenchError, execute

TRIALS = 50
TIME_TRIALS = 200  # the share that covers zero then has a standard error of 1.5 points
PLANTED_PERCENT = 0.1


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def build(name: str, turns: int) -> str:
    execute(["gcc", "-O2", f"-DPLANTED={turns}", PROGRAMS / "planted.c", "-o", name])
    return f"./{name}"


def compare(*arguments: str) -> Any:
    command = [str(TALLY), "compare", "--format=json", *arguments]
    result = subprocess.run(command, cwd=WORK, env=ENVIRONMENT, capture_output=True, text=True)
    if result.returncode > 1:
        raise BenchError(result.stderr)
    return json.loads(result.stdout)


def metric(report: Any, event: str) -> Any:
    return next(each for each in report["metrics"] if each["event"] == event)


def plant(original: str) -> str:
    """A build that runs PLANTED_PERCENT more instructions."""
    probe = metric(compare("--runs=1", original, build("planted-b", 1000)), "instructions:u")
    return build("planted-b", round(1000 * PLANTED_PERCENT / probe["change_percent"]))


def is_caught(report: Any) -> bool:
    return bool(
        report["verdict"] == "regression" and report["functions"][0]["symbol"] == "checksum"
    )


def run(bench: Bench) -> None:
    original = build("planted-a", 0)
    slower = plant(original)
    with busy_core():
        planted = [compare("--fail-above=0.05", original, slower) for _ in range(TRIALS)]
        same = [compare("--fail-above=0", original, original) for _ in range(TRIALS)]
        timed = same + [
            compare("--engine=kernel", original, original) for _ in range(TIME_TRIALS - TRIALS)
        ]
    bench.figure("the planted change", metric(planted[0], "instructions:u")["change_percent"], "%")
    caught = sum(map(is_caught, planted))
    bench.figure(f"caught and its function named, of {TRIALS}", caught, at_least=TRIALS)
    alarms = sum(report["verdict"] != "pass" or bool(report["functions"]) for report in same)
    bench.figure(f"false alarms, of {TRIALS}", alarms, at_most=0)
    for event in "wall-time", "cpu-time":
        covering = sum(not metric(report, event)["significant"] for report in timed)
        label = f"95% intervals of {event} that cover 0, of {TIME_TRIALS}"
        bench.figure(label, 100 * covering / TIME_TRIALS, "%", at_least=90)
