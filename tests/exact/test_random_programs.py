"""Random programs match the stepper in count, and the CPU in final state, with no tolerance.

TALLY_SEEDS=FIRST-LAST tries other programs.
"""

import os
import struct

import pytest
from exact import random_program
from exact.engine import EXACT, INSTRUCTIONS_ALONE, SMALL_CACHE, Counts, caches, eventually
from exact.engine import is_reading_input, measure, natively, session, symbols
from exact.random_program import Generator, State, rounds, rounds_at, settings
from exact.stepper import mix_of

pytestmark = pytest.mark.slow
FIRST, LAST = map(int, os.environ.get("TALLY_SEEDS", "1-12").split("-"))


def alarm_counts(executable):
    """The handler is straight code and a return; its restorer is a move and a system call."""
    address = symbols(executable)
    bounds = f"--start-address={address['on_alarm']}", f"--stop-address={address['on_alarm_end']}"
    listing = natively("objdump", "-d", "--no-show-raw-insn", *bounds, executable).output
    return Counts(listing.count(b":\t") + 2, 1)


class Subject:
    """A program, and what the stepper says of its parts."""

    def __init__(self, step, executable):
        self.executable = executable
        self.frame = step(executable, input=settings()).counts
        self.once = step(executable, input=settings() + rounds(1))
        self.each_alarm = alarm_counts(executable)
        assert self.once.outcome == natively(executable, input=settings() + rounds(1))

    def judge(self, measured, count):
        native = natively(self.executable, input=settings() + rounds(count))
        assert (native.status, measured.outcome.status) == (0, 0)
        state = State.parse(measured.outcome.output)
        assert state == State.parse(native.output)
        each_round = self.once.counts - self.frame
        expected = self.frame + each_round * count + self.each_alarm * state.alarms
        assert measured.instructions == expected.instructions
        assert len(measured.rows) == 1 or measured.counts == expected
        return state

    def check(self, count, setting=settings(), **options):
        return self.judge(measure(self.executable, input=setting + rounds(count), **options), count)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_random_program_is_exact_in_every_condition(step, tmp_path, seed):
    subject = Subject(step, random_program.build(tmp_path, seed))
    for events in EXACT, INSTRUCTIONS_ALONE:
        subject.check(1, events=events)
        subject.check(50, events=events)
        subject.check(3, env=SMALL_CACHE, events=events)
        subject.check(10, settings(checked=True), events=events)
        assert subject.check(50, settings(alarms=1000), events=events).alarms > 0
    assert subject.check(20, settings(alarms=500), flags=["--mix"]).alarms > 0
    mix = measure(subject.executable, input=settings() + rounds(1), flags=["--mix"]).mix
    assert mix.items() >= mix_of(subject.once.steps).items()


def skip_without_breakpoints(subject):
    at_body = settings(breakpoint=True) + rounds_at([symbols(subject.executable)["body"]])
    if State.parse(natively(subject.executable, input=at_body).output).alarms != 1:
        pytest.skip("this user gets no hardware breakpoints here")


def offsets_in_use(pid):
    """Every address in the caches that is at, or just before, a byte other than 0."""
    offsets = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for cache in caches(pid):
            content = os.pread(memory.fileno(), min(len(cache), 8 << 20), cache.start)
            words = enumerate(struct.iter_unpack("<Q", content))
            offsets += [cache.start + 8 * at + i for at, (word,) in words if word for i in range(8)]
    return offsets


@pytest.mark.parametrize(
    "seed, pieces, events, checked",
    [
        (1, Generator.each_piece_once, EXACT, False),
        (2, Generator.each_piece_once, (*EXACT, "--mix"), False),
        (3, Generator.each_piece_once, EXACT, True),
        (4, Generator.some_detours, EXACT, False),
        (5, Generator.each_piece_once, INSTRUCTIONS_ALONE, False),
        (6, Generator.some_detours, INSTRUCTIONS_ALONE, False),
        (7, Generator.code_that_changes, INSTRUCTIONS_ALONE, False),
        (8, Generator.tangles, EXACT, False),
    ],
    ids=["totals", "blocks", "checked", "runtime", "sum", "sum-runtime", "changing", "loops"],
)
def test_signal_at_every_offset_of_translated_code(step, tmp_path, seed, pieces, events, checked):
    """A hardware breakpoint moves through the cache, a byte each round, and sends the signal."""
    subject = Subject(step, random_program.build(tmp_path, seed, pieces))
    setting = settings(breakpoint=True, checked=checked)
    skip_without_breakpoints(subject)
    with session(subject.executable, events=events, env={"TALLY_CACHE_KB": "4096"}) as tally:
        tally.process.stdin.write(setting + rounds(3))
        eventually(lambda: is_reading_input(tally.command_pid))
        offsets = offsets_in_use(tally.command_pid)
        state = subject.judge(tally.finish(rounds_at(offsets)), 3 + len(offsets))
    print(len(offsets), state.alarms)
    assert state.alarms > len({step.pc for step in subject.once.steps})


def runtime_entry(pid):
    """The runtime is an ELF file, and its assembly begins at the entry point."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for cache in caches(pid):
            magic, entry = struct.unpack("<4s20xQ", os.pread(memory.fileno(), 32, cache.start))
            if magic == b"\x7fELF":
                return cache.start + entry
    raise AssertionError("it has no runtime")


def test_signal_at_every_offset_of_the_way_to_new_code(step, tmp_path):
    subject = Subject(step, random_program.build(tmp_path, 7, Generator.new_code_each_round))
    skip_without_breakpoints(subject)
    with session("--code-cache=none", subject.executable, events=INSTRUCTIONS_ALONE) as tally:
        tally.process.stdin.write(settings(breakpoint=True) + rounds(1))
        eventually(lambda: is_reading_input(tally.command_pid))
        entry = runtime_entry(tally.command_pid)
        state = subject.judge(tally.finish(rounds_at(range(entry, entry + 1000))), 1001)
    assert state.alarms > 50
