"""Running tally, and building the programs that tests measure."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PROGRAMS = ROOT / "tests" / "programs"
TALLY = Path(os.environ.get("TALLY_UNDER_TEST", BUILD / "tally"))


def run(*command, **options):
    """Runs a command to its end, with its output captured as text."""
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 240}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    return subprocess.run([str(word) for word in command], **(defaults | options))


def tally(*arguments, **options):
    return run(TALLY, *arguments, **options)


def json_rows(text):
    """The objects in the output of `stat -j`."""
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def compile_program(source, output, *flags):
    """Builds one C, C++ or assembly file. Assembly gives a static program with no libc."""
    compiler = "g++" if source.suffix == ".cc" else "gcc"
    usual = ["-nostdlib", "-static"] if source.suffix == ".S" else ["-O2", "-g", "-pthread"]
    if source.suffix == ".c":
        usual.append("-D_GNU_SOURCE")
    result = run(compiler, *usual, "-I", ROOT / "include", source, "-o", output, *flags)
    assert result.returncode == 0, result.stderr
    return output


def peak_of_tally(*arguments):
    """Its memory, in kB. A process begins with its parent's peak, so a small one starts it."""
    script = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    return int(run(sys.executable, "-Sc", script, TALLY, *arguments).stdout)
