"""The programs that are measured. Each runs for 0.5 to 1 s at length 1."""

from collections.abc import Callable

from bench import inputs
from bench.harness import PROGRAMS, WORK, Command, execute

# Given a length, prepares the inputs and returns a command that does that many times the work.
Workload = Callable[[int], Command]


def logs(copies: int) -> list[str]:
    return [inputs.log().name] * copies


def java(length: int) -> Command:
    execute(["javac", "-d", WORK, PROGRAMS / "Words.java"])
    return ["java", "-cp", ".", "Words", *logs(2 * length)]


AHEAD_OF_TIME: dict[str, Workload] = {
    "gzip": lambda length: ["gzip", "-6", "-c", *logs(3 * length)],
    "xz": lambda length: ["xz", "-3", "-T1", "-c", *[inputs.short_log().name] * length],
    "sort": lambda length: ["sort", "--parallel=1", "-S64M", "-k2,2", "-k4n", *logs(8 * length)],
    "sha256sum": lambda length: ["sha256sum", *logs(48 * length)],
    "gcc": lambda length: ["gcc", "-O2", "-c", *[inputs.c_file().name] * length],
    "python3": lambda length: ["python3", PROGRAMS / "words.py", *logs(2 * length)],
    "perl": lambda length: ["perl", PROGRAMS / "words.pl", *logs(2 * length)],
    "sqlite3": lambda length: ["sqlite3", ":memory:", *[f".read '{PROGRAMS}/orders.sql'"] * length],
}
JIT: dict[str, Workload] = {
    "node": lambda length: ["node", PROGRAMS / "words.js", *logs(3 * length)],
    "java": java,
}
STARTUP: dict[str, Workload] = {
    "true": lambda _: ["/bin/true"],
    "python3-pass": lambda _: ["python3", "-c", "pass"],
    "node-0": lambda _: ["node", "-e", "0"],
}
