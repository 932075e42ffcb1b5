"""Reads the callers in exact recordings, and counts within a function."""

import json
import shutil
import subprocess
from collections import Counter

import pytest
from exact.engine import EXACT, INSTRUCTIONS_ALONE, PASSED, measure
from support.run import PROGRAMS, tally

GRAPH = "--call-graph=exact"


def leaf(turns):
    return 2 * turns + 1


def built_by_go(name, folder, *options):
    if not shutil.which("go"):
        pytest.skip("needs go")
    settings = {"GOCACHE": str(folder / "cache"), "HOME": str(folder), "PATH": "/usr/bin:/bin"}
    build = [shutil.which("go"), "build", *options, "-o", folder / "go", PROGRAMS / "exact" / name]
    subprocess.run(build, env=settings, check=True)
    return folder / "go"


def report(data, *options):
    result = tally("report", "-i", data, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def event_of(data):
    (event,) = json.loads(report(data, "--format=json", "--sort=symbol"))["events"]
    return event


def rows_of(data):
    return {row["symbol"]: row for row in event_of(data)["rows"]}


def stacks_in(text):
    lines = (line.rsplit(" ", 1) for line in text.splitlines())
    return {stack: int(count) for stack, count in lines}


def folded(data):
    return stacks_in(report(data, "--format=folded", "--no-inline"))


def ways_in(stacks, function):
    """Its own cost by its callers, from `main` or the start of the stack on."""
    ways = Counter()
    for stack, count in stacks.items():
        if stack.endswith(f";{function}"):
            ways[stack.split(";", 1)[1].removesuffix(f";{function}").split(";main;")[-1]] += count
    return ways


def ways_to(function, data):
    return ways_in(folded(data), function)


def inside(function, *command):
    """The counts by both ways of counting: one, if they agree."""
    flags = [f"--only-in={function}"]
    runs = [measure(*command, flags=flags, events=each) for each in (EXACT, INSTRUCTIONS_ALONE)]
    assert {each.outcome for each in runs} == {PASSED}
    return {each.instructions for each in runs}
