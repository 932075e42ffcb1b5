"""The memory of a whole process tree, in which a shared page counts once."""

import contextlib
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.harness import ENVIRONMENT, WORK, BenchError, Command


def read_proc(path: Path) -> str:
    """Empty once the process has gone."""
    try:
        return path.read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def tree(pid: int) -> Iterator[int]:
    yield pid
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in read_proc(thread / "children").split():
                yield from tree(int(child))


def process_mb(pid: int) -> float:
    """Its share of the pages that it maps, and its page tables."""
    text = "".join(read_proc(Path(f"/proc/{pid}/{name}")) for name in ("smaps_rollup", "status"))
    return sum(map(int, re.findall(r"^(?:Pss|VmPTE):\s+(\d+) kB", text, re.MULTILINE))) / 1024


def tree_peak_mb(command: Command) -> float:
    """The most seen in samples 10 ms apart. Sampling slows the run, so it is never timed."""
    peak, null = 0.0, subprocess.DEVNULL
    with subprocess.Popen(command, cwd=WORK, env=ENVIRONMENT, stdin=null, stdout=null) as process:
        while process.poll() is None:
            peak = max(peak, sum(map(process_mb, tree(process.pid))))
            time.sleep(0.01)
    if process.returncode:
        raise BenchError(f"{command[0]} exited with {process.returncode}")
    return peak
