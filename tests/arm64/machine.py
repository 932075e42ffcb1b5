"""Runs many shell commands on arm64: on this machine if it is one, or in one boot of a guest."""

import io
import os
import pickle
import platform
import re
import struct
import subprocess
import tarfile
from pathlib import Path
from typing import NamedTuple

from exact.engine import ENVIRONMENT, EXACT, Measurement, Outcome
from exact.stepper import Step, Trace
from guest import arm64
from guest.debian import ARM64
from guest.host import locked, must, require
from support.run import PROGRAMS, ROOT, TALLY, json_rows

IS_NATIVE = platform.machine() == "aarch64"
FEATURES = (
    re.search(r"^Features.*|$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[0].split()
    if IS_NATIVE
    else ["crc32", "atomics", "paca", "bti", "sve"]
)
PAGE = os.sysconf("SC_PAGESIZE") if IS_NATIVE else int(os.environ.get("TALLY_GUEST_PAGE", 4096))
# The bytes of an SVE register.
LENGTH_FILE = Path("/proc/sys/abi/sve_default_vector_length")
VECTOR = int(LENGTH_FILE.read_text()) if LENGTH_FILE.exists() else 32
KERNEL = os.environ.get("TALLY_GUEST_KERNEL")
# Each job has a folder, $job, which comes back. Two shells take every other job.
RUNNER = """
work() {
    for job in $(ls jobs | sed -n "$1~2p"); do
        export job=out/$job; mkdir -p $job
        timeout -s KILL $limit sh jobs/${job#out/} >$job/stdout 2>$job/stderr; echo $? >$job/status
    done
}
work 1 & work 2; wait; tar -cC out .
"""
SURROUNDINGS = f"setarch -R env GLIBC_TUNABLES={ENVIRONMENT['GLIBC_TUNABLES']}"


def compile_for_arm64(source, output, *flags, page=PAGE):
    require(ARM64.compiler)
    usual = ["-O2", "-D_GNU_SOURCE", f"-DPAGE={page}", "-pthread", f"-I{ROOT}/include"]
    must(ARM64.compiler, *usual, PROGRAMS / source, "-o", output, *flags)
    return output


def address_of(executable, symbol):
    listing = must(f"{ARM64.triplet}-nm", executable)
    return int(re.search(rf"^(\w+) . {symbol}$", listing, re.MULTILINE)[1], 16)


def natively(command):
    return f"{SURROUNDINGS} {command}"


def measured(command, flags="", events=" ".join(EXACT)):
    return natively(f"tally stat {events} -j -o $job/counts {flags} -- {command}")


def stepped(command, start=0, states=False):
    return natively(f"./stepper {'-r $job/states' * states} $job/trace {start} {command}")


class Result(NamedTuple):
    """The files that a job left."""

    files: dict[str, bytes]

    @property
    def outcome(self):
        print(self.files["stderr"].decode(errors="replace"), end="")
        return Outcome(int(self.files["status"]), self.files["stdout"])

    @property
    def measurement(self):
        return Measurement(self.outcome, json_rows(self.files["counts"].decode()))

    @property
    def trace(self):
        steps = struct.iter_unpack("<Qii", self.files["trace"])
        return Trace(self.outcome, list(map(Step._make, steps)))


def run_jobs(folder, jobs, page=PAGE, job_seconds=1500, **settings):
    """The result of each job, by its name. They run among the files of the folder."""
    (folder / "jobs").mkdir()
    for number, command in enumerate(jobs.values()):
        (folder / "jobs" / f"{number:03}").write_text(command)
    runner = ["sh", "-c", f"limit={job_seconds}{RUNNER}"]
    if IS_NATIVE:
        environment = ENVIRONMENT | {"PATH": f"{TALLY.parent}:/usr/bin:/bin", "HOME": str(folder)}
        ran = subprocess.run(runner, cwd=folder, env=environment, capture_output=True)
    else:
        kernel = Path(KERNEL) if KERNEL else None
        machine = arm64.Machine(page_kib=page // 1024, kernel=kernel, **settings)
        ran = arm64.run(runner, list(folder.iterdir()), machine, timeout=3000)
    results = [Result({}) for _ in jobs]
    with tarfile.open(fileobj=io.BytesIO(ran.stdout)) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = Path(member.name)
            results[int(path.parts[0])].files[path.name] = archive.extractfile(member).read()
    return dict(zip(jobs, results))


def once(factory, name, make):
    """What make(folder) gives. It is called for one of pytest's workers, and all get its answer."""
    base = factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    saved = folder.with_suffix(".pickle")
    with locked(folder.with_suffix(".lock")):
        if not saved.exists():
            folder.mkdir()
            saved.write_bytes(pickle.dumps(make(folder)))
    return pickle.loads(saved.read_bytes())
