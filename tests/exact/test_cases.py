"""Signals, tasks, changing code and refusals. Each case is a function in a C program."""

import pytest
from exact.cases import cases_in
from exact.engine import PASSED, measure, natively, symbols

CASES = cases_in("signals.c", "tasks.c", "memory.c", "refusals.c", "ignored.c")
CASES += cases_in("guards.c", "guard_faults.c", "guard_races.c", "segments.c")
FROM_MAIN = ["--start-at=main"]  # libc's start-up would be nine tenths of the steps


def each(kind):
    chosen = [case for case in CASES if case.kind == kind]
    return pytest.mark.parametrize("case", chosen, ids=[case.name for case in chosen])


def stepped_counts(step, command):
    trace = step(*command, start=symbols(command[0])["main"])
    assert trace.outcome == PASSED
    return trace.counts


@each("STEPPED")
def test_count_is_the_steppers(program, step, case):
    measured = measure(*case.command(program), flags=FROM_MAIN)
    assert measured.outcome == PASSED
    assert measured.counts == stepped_counts(step, case.command(program))


@each("SCALED")
@pytest.mark.slow
def test_count_of_many_rounds_is_the_steppers(program, step, case):
    rounds = int(case.parameter)
    once, twice = (stepped_counts(step, case.command(program, few)) for few in (1, 2))
    measured = measure(*case.command(program, rounds), flags=FROM_MAIN)
    assert measured.outcome == PASSED
    assert measured.counts == once + (twice - once) * (rounds - 1)


@each("UNSTEPPED")
def test_runs_as_natively_and_is_counted(program, case):
    assert natively(*case.command(program)) == PASSED
    measured = measure(*case.command(program))
    assert measured.outcome == PASSED
    assert measured.counts.instructions > measured.counts.branches > 0


@each("REFUSED")
def test_runs_as_natively_and_gets_a_cause(program, case):
    assert natively(*case.command(program)) == PASSED
    measured = measure(*case.command(program))
    assert measured.outcome == PASSED
    assert measured.refusal.startswith("exact-unsupported")
    assert case.parameter in measured.refusal
