"""Many processes, many threads and long runs: tally must not grow, or leave anything behind."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench.harness import PROGRAMS, TALLY, Bench, BenchError, compiled, print_row
from bench.memory import read_proc
from bench.sessions import started, survivors, tracer_of

BATCHES = 10
MOST_GROWTH_KB = 512
STEADY_LOOKS = 30  # twice as long as record takes to see a mapping, whose file it then holds
KERNEL = ["--engine=kernel", "-e", "page-faults:u,task-clock"]
EXACT = ["--engine=exact", "-e", "instructions:u,page-faults:u"]
USES = {
    "stat": ["stat", "-j", *KERNEL],
    "stat -I": ["stat", "-j", "-I", "100", *KERNEL],
    "stat --only-in": ["stat", "-j", "--only-in=work", *KERNEL],
    "exact stat": ["stat", "-j", *EXACT],
    "exact stat -I": ["stat", "-j", "-I", "100", *EXACT],
    "record": ["record", "-g", "-e", "cpu-clock:u"],
    # With its own choice of compression, a large recording fills a window of 128 MiB.
    "exact record": ["record", "--engine=exact", "-z1"],
}


class Holdings(NamedTuple):
    """Of the process that does tally's work."""

    kb: int
    descriptors: int
    threads: int


class Result(NamedTuple):
    first: Holdings  # after the first batch
    last: Holdings
    survivors: int

    @property
    def growth(self) -> Holdings:
        return Holdings(*(last - first for first, last in zip(self.first, self.last)))


def holdings(pid: int) -> Holdings:
    status = read_proc(Path(f"/proc/{pid}/status"))
    sizes = re.findall(r"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+) kB", status, re.MULTILINE)
    listed = (len(os.listdir(f"/proc/{pid}/{name}")) for name in ("fd", "task"))
    return Holdings(sum(map(int, sizes)), *listed)


def holdings_at_rest(pid: int) -> Holdings:
    """tally can still be clearing up after the last task, so this waits for them to be steady."""
    seen = [holdings(pid)]
    while len(seen) < 200 and (len(seen) < STEADY_LOOKS or len(set(seen[-STEADY_LOOKS:])) > 1):
        time.sleep(0.02)
        seen.append(holdings(pid))
    return seen[-1]


def check_output(use: str, output: Path) -> None:
    if USES[use][0] == "record":
        report = subprocess.run([TALLY, "report", "-i", output], capture_output=True, text=True)
        if report.returncode:
            raise BenchError(f"{use}: {report.stderr}")
        return
    rows = list(map(json.loads, output.read_text().splitlines()))
    if lost := [row for row in rows if row["count"] is None]:
        raise BenchError(f"{use}: no count of {lost[0]['event']}: {lost[0]['detail']}")
    if not any(row["count"] for row in rows):
        raise BenchError(f"{use}: nothing was counted")


def endure(use: str, churn: Path, kind: str, size: int) -> Result:
    """Runs BATCHES batches of that kind and size."""
    with tempfile.TemporaryDirectory() as name:
        folder, seen = Path(name), []
        command = [str(TALLY), *USES[use], "-o", "output", "--", str(churn), kind, str(size)]
        with started(command, folder) as tally:
            assert tally.stdin and tally.stdout
            for batch in range(BATCHES):
                tally.stdin.write(b".")
                if not tally.stdout.read(1):
                    break
                if batch in (0, BATCHES - 1):
                    seen.append(holdings_at_rest(tracer_of(tally.pid) or tally.pid))
            tally.stdin.close()
            if tally.wait() or len(seen) < 2:
                errors = (folder / "errors").read_text()
                raise BenchError(f"{use} exited with {tally.returncode}\n{errors}")
            left = survivors(tally.pid)
        check_output(use, folder / "output")
    return Result(seen[0], seen[1], len(left))


def show(bench: Bench, title: str, results: Iterable[tuple[str, Result]]) -> None:
    print_row(title, "kB at a tenth", "kB at the end", "new descriptors", "new threads")
    growths, left = [], 0
    for use, result in results:
        print_row(use, *map(str, (result.first.kb, result.last.kb, *result.growth[1:])))
        growths.append(result.growth)
        left += result.survivors + max(0, result.growth.descriptors) + max(0, result.growth.threads)
    most = max(growth.kb for growth in growths)
    bench.figure("the most growth after the first tenth", most, " kB", at_most=MOST_GROWTH_KB)
    bench.figure("descriptors, threads and processes leaked", left, at_most=0)


def churn_program() -> Path:
    return compiled(PROGRAMS / "churn.c", "-static")


def side_by_side(bench: Bench, title: str, uses: list[str], kind: str, size: int) -> None:
    churn = churn_program()
    with ThreadPoolExecutor(len(uses)) as pool:
        show(bench, title, zip(uses, pool.map(lambda use: endure(use, churn, kind, size), uses)))


def many_tasks(bench: Bench) -> None:
    for kind, title in ("threads", "10 x 1,000 threads"), ("processes", "10,000 processes"):
        if bench.wants(kind):
            side_by_side(bench, title, list(USES), kind, 1000)


def ten_minutes(bench: Bench) -> None:
    uses = ["stat -I", "record", "exact stat -I", "exact record"]
    side_by_side(bench, "ten minutes", uses, "seconds", 600 // BATCHES)
