"""Parts of Python's own test suite, natively and under the exact engine."""

import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from bench.harness import ENVIRONMENT, TALLY, Bench, BenchError, Command, print_row

MODULES = ("signal", "threading", "subprocess", "os", "mmap", "ctypes")
LONGEST_S = 1800


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    return next((tag for tag in ("error", "failure", "skipped") if tag in tags), "passed")


def outcomes(module: str, folder: Path, wrapper: Command) -> dict[str, str]:
    """By the test's name."""
    report = folder / "report.xml"
    report.unlink(missing_ok=True)
    suite = ["/usr/bin/python3", "-m", "test", "--junit-xml", str(report), f"test_{module}"]
    result = subprocess.run(
        [*wrapper, *suite],
        cwd=folder,
        env=ENVIRONMENT | {"HOME": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=LONGEST_S,
    )
    if not report.exists():
        raise BenchError(f"test_{module} gave no report\n{result.stderr.decode()[-2000:]}")
    cases = ElementTree.parse(report).iter("testcase")
    return {case.attrib["name"]: outcome(case) for case in cases if "name" in case.attrib}


def compare(module: str) -> tuple[int, list[str], int | str]:
    """The number of tests that pass natively, those that differ, and the count or its cause."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        counts = folder / "counts.json"
        stat = ["stat", "--engine=exact", "-e", "instructions:u", "-j", "-o", str(counts), "--"]
        native, exact = outcomes(module, folder, []), outcomes(module, folder, [TALLY, *stat])
        row = json.loads(counts.read_text().splitlines()[-1])
    differences = [
        f"{test}: {native.get(test)} natively, {exact.get(test)} under the engine"
        for test in sorted(native.keys() | exact.keys())
        if native.get(test) != exact.get(test)
    ]
    return list(native.values()).count("passed"), differences, row["count"] or row["detail"]


def run(bench: Bench) -> None:
    modules = list(filter(bench.wants, MODULES))
    differing = uncounted = 0
    print_row("module", "pass natively", "differ", "instructions")
    with ThreadPoolExecutor() as pool:  # the tests mostly sleep
        for module, (passed, differences, count) in zip(modules, pool.map(compare, modules)):
            print_row(module, str(passed), str(len(differences)), f" {count}")
            print(*(f"  {line}\n" for line in differences), sep="", end="")
            differing += len(differences)
            uncounted += isinstance(count, str)
    bench.figure("tests whose result differs", differing, at_most=0)
    bench.figure("modules with no count", uncounted, at_most=0)
