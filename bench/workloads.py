"""The programs that are measured. Each runs for 0.5 to 1 s at length 1."""

import functools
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


@functools.cache
def built_by(compiler: str, source: str) -> str:
    output = f"{(PROGRAMS / source).stem}-{compiler}"
    execute([compiler, "-O2", PROGRAMS / source, "-o", output])
    return f"./{output}"


def tight_loops() -> dict[str, Workload]:
    def workload(compiler: str, name: str) -> Workload:
        return lambda _: [built_by(compiler, "loops.c"), name]

    names = execute([built_by("gcc", "loops.c")]).split()
    return {f"{name}-{cc}": workload(cc, name) for cc in ("gcc", "clang") for name in names}


def shell_loop(shell: str, rounds: int, body: str) -> Workload:
    def command(length: int) -> Command:
        return [shell, "-c", f"i=0; while [ $((i += 1)) -le {rounds * length} ]; do {body}; done"]

    return command


AWK_WORDS = "{ for (i = 5; i <= NF; i++) seen[$i]++; bytes[$3] += $4 } END { print bytes[200] }"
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
OTHERS: dict[str, Workload] = {
    "lua": lambda length: ["lua5.4", PROGRAMS / "words.lua", *logs(2 * length)],
    "awk": lambda length: ["mawk", AWK_WORDS, *logs(6 * length)],
    "bash": shell_loop("bash", 100_000, "text=${text:0:9}$i"),
    "virtual-calls": lambda length: [built_by("g++", "shapes.cc"), str(40_000 * length)],
    "std-regex": lambda length: [built_by("g++", "patterns.cc"), *logs(6 * length)],
    "sed": lambda length: ["sed", "-E", r"s/([a-z]+) ([0-9]+)/\2 \1/", *logs(length)],
    "zstd": lambda length: ["zstd", "-9", "--single-thread", "-c", *logs(3 * length)],
    "bzip2": lambda length: ["bzip2", "-c", *logs(length)],
}
SCRIPTS: dict[str, Workload] = {
    "commands": shell_loop("sh", 400, "/bin/true"),
    "subshells": shell_loop("bash", 600, "text=$(echo $i)"),
    "pipelines": shell_loop("sh", 100, "echo a $i | grep a | sed s/a/b/ | cut -c1"),
}
BUILDS: dict[str, Workload] = {
    "make-j2": lambda _: ["make", "-j2", "-B", "-s", "-f", inputs.project().name],
}
SHORT_RUNS: dict[str, Workload] = {
    "g++": lambda _: ["g++", "-O0", "-c", PROGRAMS / "shapes.cc"],
    "clang": lambda _: ["clang++", "-O0", "-c", PROGRAMS / "shapes.cc"],
    "rustc": lambda _: ["rustc", "-O", "--emit=obj", PROGRAMS / "words.rs"],
    "pytest": lambda _: ["python3", "-m", "pytest", "-qc/dev/null", inputs.python_tests().name],
}
JIT: dict[str, Workload] = {
    "node": lambda length: ["node", PROGRAMS / "words.js", *logs(3 * length)],
    "java": java,
}
JIT_TOOLS: dict[str, Workload] = {
    "javac": lambda _: ["javac", "-d", ".", PROGRAMS / "Words.java"],
    "javadoc": lambda _: ["javadoc", "-quiet", "-package", "-d", "pages", PROGRAMS / "Words.java"],
}
STARTUP: dict[str, Workload] = {
    "true": lambda _: ["/bin/true"],
    "python3-pass": lambda _: ["python3", "-c", "pass"],
    "node-0": lambda _: ["node", "-e", "0"],
}
