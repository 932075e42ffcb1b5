"""Runs tally as valgrind, or the real one, and reads the files of either."""

import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from support.run import TALLY, run

REAL = shutil.which("valgrind")
needs_valgrind = pytest.mark.skipif(
    not REAL or not Path("/usr/include/valgrind/callgrind.h").exists(),
    reason="needs Valgrind, its headers and its readers",
)
CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]


class Grinder:
    """Calling it runs valgrind in a folder of its own."""

    def __init__(self, folder, path=None):
        self.folder, self.path = folder / "out", path or folder / "valgrind"
        self.folder.mkdir(parents=True)
        if not path:
            self.path.symlink_to(TALLY)

    def __call__(self, *words, status=0, **options):
        result = run(self.path, *words, cwd=self.folder, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def names(self):
        return sorted(path.name for path in self.folder.iterdir())

    def part(self, name):
        (part,) = parts_of(self.folder / name)
        return part


class Part:
    """The header, and the costs of each function, of one part of either format."""

    def __init__(self, text):
        self.header = dict(re.findall(r"^(?:desc: )?([\w ]+): *(.*)$", text, re.MULTILINE))
        self.events = self.header["events"].split()
        self.total = self.counts((self.header.get("totals") or self.header["summary"]).split())
        self.own, self.calls = defaultdict(Counter), Counter()
        self.called = defaultdict(Counter)  # the inclusive costs of the calls of each
        self.read_body(text.splitlines(), len(self.header.get("positions", "line").split()))

    def counts(self, words):
        return Counter(dict(zip(self.events, map(int, words))))

    def read_body(self, lines, positions):
        names, current, is_call = {}, {}, False
        for line in lines:
            if named := re.fullmatch(r"(c?fn)=(\(\d+\))? ?(.*)", line):
                key, number, name = named.groups()
                name = names.setdefault(number, name) if number else name
                current[key] = re.sub(r"'\d+$", "", name)
            elif line.startswith("calls="):
                self.calls[current["cfn"]] += int(line[6:].split()[0])
                is_call = True
            elif re.match(r"[\d+*-]", line):
                costs = self.called[current["cfn"]] if is_call else self.own[current["fn"]]
                costs.update(+self.counts(line.split()[positions:]))
                is_call = False


def parts_of(path):
    first, *rest = re.split(r"^(?=part:)", path.read_text(), flags=re.MULTILINE)
    return [Part(first + text) for text in rest or [""]]
