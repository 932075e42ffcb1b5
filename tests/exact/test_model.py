"""The model gives what a plain simulator behind the stepper gives, with no tolerance."""

import json
import re
from collections import Counter

import pytest
from exact import plain_model, random_program
from exact.engine import SMALL_CACHE, measure, natively
from exact.random_program import State, rounds, settings
from support.run import ROOT, TALLY

PARTS = "model/l1d-streamed/,model/ll-streamed/,model/string-steps/,model/fresh-pages/"
EVENTS = ["system-calls", *PARTS.split(",")]
EVENTS += [f"model/{name}-misses/" for name in ("l1i", "l1d", "ll", "branch")]
ALL = ("-e", ",".join([*EVENTS, "model/cycles/"]))
NO_COMPILER = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-BMI1"}
USUAL = (32768, 8, 64), (32768, 8, 64), (8 << 20, 16, 64)
GEOMETRIES = {
    "usual": USUAL,
    "tiny": ((256, 2, 64), (1024, 2, 64), (4096, 4, 64)),
    "direct": ((512, 1, 16), (512, 1, 16), (2048, 1, 32)),
    "odd": ((1536, 3, 128), (3840, 5, 256), (43008, 7, 512)),
}


def caches_flag(caches):
    return "--model-caches=" + ",".join(":".join(map(str, cache)) for cache in caches)


def modelled(measurement):
    rows = [measurement.row(name) for name in EVENTS]
    assert {row["status"] for row in rows} == {"counted"}, rows
    return Counter({row["event"]: row["count"] for row in rows})


@pytest.fixture(scope="module")
def stepper(program):
    return program("exact/stepper.c")


def accesses(program, count):
    return program("exact/accesses.S", "-march=native", f"-DROUNDS={count}")


@pytest.fixture(scope="module")
def stepped(program, stepper):
    executable = accesses(program, 40)
    return executable, plain_model.states(stepper, executable)


@pytest.mark.parametrize("caches", GEOMETRIES.values(), ids=GEOMETRIES)
def test_every_kind_of_access_equals_the_plain_simulator(stepped, caches):
    expected = plain_model.Model(caches).follow(*stepped).totals
    assert all(expected[name] for name in EVENTS)
    assert modelled(measure(stepped[0], flags=[*ALL, caches_flag(caches)])) == expected


@pytest.mark.parametrize("caches", GEOMETRIES.values(), ids=GEOMETRIES)
def test_compiled_steps_give_what_interpreted_ones_do(program, caches):
    """The program has no libc, so only the simulator loses the feature."""
    executable, flags = accesses(program, 3000), [*ALL, caches_flag(caches)]
    interpreted = measure(executable, flags=flags, env=NO_COMPILER)
    assert modelled(measure(executable, flags=flags)) == modelled(interpreted)


@pytest.mark.slow
def test_steps_give_the_same_when_the_room_for_compiled_ones_is_full_or_emptied(program):
    executable = program("exact/many_steps.S")
    interpreted = measure(executable, flags=ALL, env=NO_COMPILER)
    assert modelled(measure(executable, flags=ALL)) == modelled(interpreted)


def test_a_profile_has_each_cost_at_its_instruction(stepped, data):
    natively(TALLY, "record", "-o", data, "-e", ",".join(EVENTS), stepped[0])
    text = natively(TALLY, "script", "-i", data, "-F", "event,period,ip").output.decode()
    found = {name: Counter() for name in EVENTS}
    for period, event, pc in map(str.split, text.splitlines()):
        found[event.rstrip(":")][int(pc, 16)] += int(period)
    assert found == plain_model.Model().follow(*stepped).costs


def test_cycles_are_the_published_formula(stepped):
    page = (ROOT / "docs" / "model.md").read_text()
    terms = re.findall(r"^\|[^|]+\| `(\S+)`(?: less `(\S+)`)? \| ([\d,]+) \|$", page, re.MULTILINE)
    count = {row["event"]: row["count"] for row in measure(stepped[0], flags=ALL).rows} | {"": 0}
    assert len(terms) == 10
    assert count["model/cycles/"] == sum(
        (count[event] - count[less]) * int(weight.replace(",", "")) for event, less, weight in terms
    )


@pytest.mark.slow
def test_a_program_with_libc_equals_the_plain_simulator(program, stepper):
    executable = program("exact/allocating.c", "-static")
    steps = plain_model.states(stepper, executable)
    expected = plain_model.Model(GEOMETRIES["tiny"]).follow(executable, steps).totals
    assert modelled(measure(executable, flags=[*ALL, caches_flag(GEOMETRIES["tiny"])])) == expected


def test_stops_at_any_moment_change_nothing(program):
    """Each interval stops the program wherever it is, in a log that has filled many times."""
    executable = accesses(program, 20000)
    whole = measure(executable, flags=ALL)
    assert whole.outcome.status == 0
    pieces = measure(executable, flags=[*ALL, "-I1"])
    sums = Counter()
    for row in pieces.rows:
        sums[row["event"]] += row["count"]
    assert len(pieces.rows) > 3 * len(whole.rows)
    assert sums == Counter({row["event"]: row["count"] for row in whole.rows})


def test_calls_returns_and_loops_that_set_no_flags_are_followed(program):
    counts = modelled(measure(program("exact/no_flags.S"), flags=ALL))
    assert counts["model/fresh-pages/"] == -(-(16 * 500_000 - 8) // 4096)


def test_reproducible_numbers_are_the_same_cold_and_warm(tmp_path):
    def numbers(cache):
        flags = ["--model", "--reproducible"]
        env = {"XDG_CACHE_HOME": str(cache)}
        rows = measure("sort", ROOT / "README.md", flags=flags, under=(), env=env).rows
        return json.dumps([(row["event"], row["count"]) for row in rows])

    first = numbers(tmp_path)
    assert "null" not in first
    assert numbers(tmp_path) == numbers(tmp_path) == first


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 5))
def test_the_log_leaves_a_random_program_as_it_is(tmp_path, seed):
    executable = random_program.build(tmp_path, seed)
    for setting, count, options in (
        (settings(), 3, {"env": SMALL_CACHE}),
        (settings(checked=True), 5, {}),
        (settings(alarms=1000), 30, {}),
    ):
        given = setting + rounds(count)
        plain = measure(executable, input=given)
        measured = measure(executable, input=given, flags=ALL, **options)
        state = State.parse(measured.outcome.output)
        assert state == State.parse(natively(executable, input=given).output)
        assert modelled(measured)["model/l1d-misses/"] > 0
        assert state.alarms or measured.counts == plain.counts


@pytest.mark.parametrize("seed", range(1, 3))
def test_a_random_programs_profile_is_the_same_with_no_compiler(tmp_path, data, seed):
    def profile(env):
        flags = ["--reproducible", "-o", data, "-e", ",".join(EVENTS)]
        natively(TALLY, "record", *flags, executable, input=settings() + rounds(200), env=env)
        text = natively(TALLY, "script", "-i", data, "-F", "event,period,ip").output.decode()
        found = Counter()
        for period, event, pc in map(str.split, text.splitlines()):
            found[event, pc] += int(period)
        return found

    executable = random_program.build(tmp_path, seed)
    compiled = profile({"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-NONE"})
    assert len(compiled) > 50
    assert compiled == profile(NO_COMPILER)
