"""The cases of the programs that are built on tests/programs/exact/cases.h."""

import re
from typing import NamedTuple

from support.run import PROGRAMS

DECLARATION = re.compile(
    r'^(CASE|STEPPED|SCALED|UNSTEPPED|REFUSED)\((\w+)(?:,\s+"?(.*?)"?)?\)$', re.M
)


class Case(NamedTuple):
    source: str
    kind: str
    name: str
    parameter: str

    def command(self, program, rounds=1):
        """Every number of rounds has the same length, and so costs the same to read."""
        return program(self.source, "-static"), self.name, f"{rounds:09}"


def cases_in(*names):
    return [
        Case(f"exact/{name}", *declaration)
        for name in names
        for declaration in DECLARATION.findall((PROGRAMS / "exact" / name).read_text())
    ]


def named(source, name):
    (case,) = (case for case in cases_in(source) if case.name == name)
    return case
