"""What every suite uses: timed runs, interleaving, and figures beside their targets."""

import functools
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
TALLY = Path(os.environ.get("TALLY_UNDER_TEST", ROOT / "build" / "tally"))
PROGRAMS = ROOT / "bench" / "programs"
WORK = ROOT / "build" / "bench"  # generated inputs and all outputs; commands run here
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "HOME": str(WORK)}
# So that two runs of an interpreter do the same work.
ENVIRONMENT |= {"PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0"}

Command = Sequence[str | Path]


class BenchError(Exception):
    """A measurement could not be made, so there is no figure."""


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, user and system, of the command and all that it waited for
    peak_mb: float  # of its largest process; memory.tree_peak_mb() sums a whole tree


def execute(command: Command) -> str:
    """Runs a command that is not being timed, and returns its standard output."""
    WORK.mkdir(parents=True, exist_ok=True)
    try:
        result = subprocess.run(
            command, cwd=WORK, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise BenchError(f"{command[0]}: {error.strerror}") from error
    if result.returncode:
        last_words = result.stderr.decode(errors="replace")[-2000:]
        words = shlex.join(map(str, command))
        raise BenchError(f"{words} exited with {result.returncode}\n{last_words}")
    return result.stdout.decode(errors="replace")


@functools.cache
def compiled(source: Path, *flags: str) -> Path:
    """Builds one C file into WORK."""
    output = WORK / source.stem
    execute(["gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", source, "-o", output, *flags])
    return output


def measure(command: Command) -> Cost:
    """One run, with its standard output thrown away. A command that fails is an error."""
    stopwatch = compiled(PROGRAMS / "stopwatch.c", "-static")
    return Cost(*map(float, execute([stopwatch, *command]).split()))


def interleave(
    commands: Mapping[str, Command],
    runs: int,
    check: Callable[[str], None] | None = None,
    may_fail: Collection[str] = (),
) -> dict[str, Cost]:
    """Each command's typical cost. They take turns, so that drift of the machine hits all alike.

    `check` gets the command's name after each run, and raises if the run did not do its job.
    A command named in `may_fail` that fails even once is reported, and left out of the result.
    """
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(runs):
        for name in list(costs):
            try:
                costs[name].append(measure(commands[name]))
            except BenchError as error:
                if name not in may_fail:
                    raise
                print(f"bench: {name}: {error}".rstrip(), file=sys.stderr)
                del costs[name]
            if check:
                check(name)
    first = next(iter(costs.values()))
    return {name: typical(each, first) for name, each in costs.items()}


def typical(costs: Sequence[Cost], first: Sequence[Cost]) -> Cost:
    """A time is the first command's median, by the median of the rounds' ratios to it.

    A shared host changes speed every few seconds, so best runs would not have had the same luck.
    """

    def time(own: Sequence[float], firsts: Sequence[float]) -> float:
        return median(firsts) * median(mine / theirs for mine, theirs in zip(own, firsts))

    return Cost(
        time([cost.wall for cost in costs], [cost.wall for cost in first]),
        time([cost.cpu for cost in costs], [cost.cpu for cost in first]),
        min(cost.peak_mb for cost in costs),
    )


def print_row(label: str, *cells: str) -> None:
    print(f"{label:18}" + "".join(f" {cell:>17}" for cell in cells), flush=True)


@dataclass
class Bench:
    """The user's options, and the score so far."""

    runs: int
    only: list[str]
    peers: dict[str, list[str]]
    cachegrind: bool
    trials: int | None
    met: int = 0
    missed: int = 0

    def wants(self, workload: str) -> bool:
        return not self.only or workload in self.only

    def figure(
        self,
        label: str,
        value: float,
        unit: str = "",
        *,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        """Prints a measured figure, and whether it meets its target if it has one."""
        line = f"{label:56}{value:10.{0 if isinstance(value, int) else 3}f}{unit:4}"
        if at_most is not None:
            line += f"  target: at most {at_most:g}{unit}, {self.score(value <= at_most)}"
        if at_least is not None:
            line += f"  target: at least {at_least:g}{unit}, {self.score(value >= at_least)}"
        print(line.rstrip(), flush=True)

    def score(self, is_met: bool) -> str:
        self.met += is_met
        self.missed += not is_met
        return "met" if is_met else "MISSED"
