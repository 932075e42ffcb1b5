"""Running the single-stepper of tests/programs/exact/stepper.c, and reading its trace."""

import struct
import tempfile
from collections import Counter
from enum import IntEnum
from typing import NamedTuple

from exact.engine import Counts, natively

STEPPING_TIMEOUT = 280  # each step waits for the scheduler twice


class Kind(IntEnum):
    PLAIN = ord("p")
    REPEATED = ord("R")
    SYSTEM_CALL = ord("s")
    JUMP = ord("j")
    CALL = ord("c")
    RETURN = ord("r")
    TAKEN = ord("t")
    NOT_TAKEN = ord("n")


BRANCHES = {Kind.JUMP, Kind.CALL, Kind.RETURN, Kind.TAKEN, Kind.NOT_TAKEN}
MIX_ROWS = {
    "calls": Kind.CALL,
    "returns": Kind.RETURN,
    "conditional-taken": Kind.TAKEN,
    "conditional-not-taken": Kind.NOT_TAKEN,
    "system-calls": Kind.SYSTEM_CALL,
}


class Step(NamedTuple):
    pc: int
    tid: int
    kind: Kind


def counts_of(steps):
    return Counts(len(steps), sum(step.kind in BRANCHES for step in steps))


class Trace(NamedTuple):
    outcome: tuple
    steps: list[Step]

    @property
    def counts(self):
        return counts_of(self.steps)


def trace(stepper, *command, start=0, **options):
    with tempfile.NamedTemporaryFile() as file:
        outcome = natively(stepper, file.name, start, *command, timeout=STEPPING_TIMEOUT, **options)
        return Trace(outcome, list(map(Step._make, struct.iter_unpack("<Qii", file.read()))))


def mix_of(steps):
    """The rows of --mix that the stepper can tell."""
    kinds = Counter(step.kind for step in steps)
    return {name: kinds[kind] for name, kind in MIX_ROWS.items()}
