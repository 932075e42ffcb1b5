"""JITs and runtimes. No stepper can follow them, so their counts are held to a known least."""

import re
import shutil

import pytest
from exact.calls import GRAPH, built_by_go, report
from exact.engine import ENVIRONMENT, measure, natively
from support.recordings import record
from support.run import PROGRAMS

SOURCES = PROGRAMS / "exact" / "runtimes"
WORKERS = 3
pytestmark = pytest.mark.slow


def tool(name):
    return shutil.which(name, path=ENVIRONMENT["PATH"]) or pytest.skip(f"{name} is not installed")


def compiled(*command, **options):
    assert natively(*command, **options).status == 0


def check(command, rounds, least_per_round):
    """The main thread alone would not reach the least, so the workers have been counted."""
    native, measured = natively(*command, rounds, under=()), measure(*command, rounds, under=())
    assert native.status == 0 and native.output
    assert measured.outcome == native
    assert measured.counts.instructions >= WORKERS * rounds * least_per_round
    return measured.counts


def test_node_with_workers():
    check([tool("node"), SOURCES / "workers.js"], 20_000_000, 10)


@pytest.fixture
def java(tmp_path):
    compiled(tool("javac"), "-J-XX:TieredStopAtLevel=1", "-d", tmp_path, SOURCES / "Threads.java")
    return [tool("java"), "-cp", tmp_path, "Threads"]


def test_java(java):
    check(java, 50_000_000, 3)


def check_stacks(data, mode, *command):
    """Each thread begins in libc. Only the loader's stacks and the deepest do not show that."""
    record(data, *mode, *command)
    text = report(data, "--stdio", "-g", "none", "--sort=dso")
    assert "lack calls" not in text
    assert float(re.search(r"^ *([\d.]+)% .* libc\.so\.6$", text, re.MULTILINE)[1]) > 60
    assert ("Calls are low" in text) == (GRAPH in mode)


WITH_STACKS = pytest.mark.parametrize(
    "mode", [(GRAPH,), ("--engine=exact", "-g")], ids=["graph", "g"]
)


@WITH_STACKS
def test_node_keeps_its_callers(data, mode):
    check_stacks(data, mode, tool("node"), SOURCES / "workers.js", 200_000)


@WITH_STACKS
def test_java_keeps_its_callers(java, data, mode):
    check_stacks(data, mode, *java, 2_000_000)


@pytest.mark.parametrize("command", [("java", "--version"), ("node", "-p", "/a+/.test('ba')")])
def test_runtime_whose_code_is_all_checked(program, command):
    """A process that opens its own memory for writing gets no write protection."""
    library = program("exact/opens_memory.c", "-shared", "-fPIC")
    words = "env", f"LD_PRELOAD={library}", tool(command[0]), *command[1:]
    measured = measure(*words, under=())
    assert measured.outcome == natively(*words, under=())
    assert measured.outcome.status == 0 and measured.instructions > 1_000_000


def test_go(tmp_path):
    check([built_by_go("runtimes/goroutines.go", tmp_path)], 100_000_000, 4)


def test_rust(tmp_path):
    compiled(tool("rustc"), "-O", "-o", tmp_path / "rust", SOURCES / "threads.rs")
    rounds = 200_000_000
    counts = check([tmp_path / "rust"], rounds, 2)
    assert counts.instructions - WORKERS * rounds * 2 < 2_000_000


def test_python_multiprocessing():
    check(["/usr/bin/python3", SOURCES / "pool.py"], 3_000_000, 50)


def test_parallel_make(program, tmp_path):
    """Each job is the million loop, and make itself costs a few of those."""
    jobs = 200
    (tmp_path / "Makefile").write_text(
        f"all: {' '.join(f'{n}.job' for n in range(jobs))}\n\t@echo done\n"
        f"%.job:\n\t@{program('exact/million.S')}\n"
    )
    command = tool("make"), "-rs", "-j8", "-C", tmp_path
    measured = measure(*command)
    assert measured.outcome == natively(*command) == (0, b"done\n")
    assert jobs < measured.counts.instructions / 1_000_000 < jobs * 1.2
