"""Calls on other stacks keep their callers and their scope, however the stack pointer is loaded."""

from collections import Counter

import pytest
from exact.calls import GRAPH, built_by_go, event_of, folded, inside, leaf, rows_of, ways_to
from exact.engine import PASSED, measure, natively
from exact.stack_cases import CASES, EXCHANGED, VISITS, costs_of_leaf
from support.recordings import record

STACKS = ("--engine=exact", "-g", "-c")


@pytest.fixture
def stacks(program):
    return program("exact/call_stacks.c", "-O2", "-no-pie", "-pthread", "-Wl,-z,now")


@pytest.fixture(scope="module", params=[(), ("-race",)], ids=["plain", "race"])
def cgo(request, tmp_path_factory):
    return built_by_go("call_cgo.go", tmp_path_factory.mktemp("go"), *request.param)


@pytest.mark.parametrize("mode", [(GRAPH,), (*STACKS, "1")], ids=["graph", "g"])
@pytest.mark.parametrize("case", CASES)
def test_callers_are_true_on_other_stacks(stacks, data, case, mode):
    record(data, *mode, "--start-at=main", stacks, case)
    assert costs_of_leaf(ways_to("leaf", data)) == CASES[case]
    assert event_of(data)["incomplete_stacks"] == []


@pytest.mark.parametrize("case", CASES)
def test_a_scope_has_the_inclusive_cost_on_other_stacks(stacks, data, case):
    record(data, GRAPH, stacks, case)
    rows = rows_of(data)
    for function in ("outer", "inner"):
        assert inside(function, stacks, case) == {rows[function]["children"]}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_signals_at_any_moment_change_no_caller_on_other_stacks(stacks, data, case):
    times = 200
    record(data, GRAPH, stacks, case, 3 * times)
    signals = rows_of(data)["tick"]["calls"]
    assert signals > 0
    assert costs_of_leaf(ways_to("leaf", data)) == {
        way: pytest.approx(times * cost, abs=2 * signals) for way, cost in CASES[case].items()
    }
    assert event_of(data)["incomplete_stacks"] == []
    (calm,) = inside("outer", stacks, case)
    for count in inside("outer", stacks, case, 3 * times):
        assert 0 <= count - times * calm < times * VISITS * leaf(1000) / 100


def test_a_moved_stack_gives_a_cause_or_is_flagged(stacks, data):
    measured = measure(stacks, "moves", flags=["--only-in=mover"])
    assert measured.outcome == PASSED
    assert "moved its stack" in measured.refusal
    record(data, GRAPH, stacks, "moves")
    assert [gap["cause"] for gap in event_of(data)["incomplete_stacks"]] == ["calls-not-seen"]
    assert not any("mover" in way for way in ways_to("leaf", data))


@pytest.mark.parametrize("function", ["by_number_passer", "by_number_adapter", "at_return_adapter"])
def test_a_scope_that_ends_unseen_gives_a_cause(stacks, function):
    measured = measure(stacks, "passes", flags=[f"--only-in={function}"])
    assert measured.outcome == PASSED
    assert "ended unseen" in measured.refusal


@pytest.mark.parametrize(
    "function", ["by_register_passer", "by_number_passer", "at_return_adapter"]
)
def test_a_call_graph_follows_a_scope_whose_return_address_moves(stacks, data, function):
    record(data, GRAPH, stacks, "passes")
    whole = rows_of(data)[function]["children"]
    record(data, GRAPH, f"--only-in={function}", stacks, "passes")
    assert event_of(data)["count"] == whole


@pytest.mark.parametrize("function", ["rewinder", "trapper"])
def test_a_change_of_context_ends_the_scope_that_it_passes(stacks, data, function):
    record(data, GRAPH, stacks, "rewinds")
    assert inside(function, stacks, "rewinds") == {rows_of(data)[function]["children"]}
    assert not any("trapper" in way for way in ways_to("leaf", data))


def test_a_child_whose_stack_is_in_an_outer_frame_stays_in_the_scope(program):
    (count,) = inside("spawner", program("exact/call_clones.c", "-O2", "-Wl,-z,now"))
    assert leaf(10000) < count < leaf(10000) + 200


@pytest.fixture
def exchanges(program):
    return program("exact/call_exchanges.c", "-O2", "-Wl,-z,now")


@pytest.mark.parametrize("mode", [(GRAPH,), (*STACKS, "1")], ids=["graph", "g"])
def test_exchanged_stacks_are_flagged_and_have_no_false_caller(exchanges, data, mode):
    record(data, *mode, "--start-at=main", exchanges, "jump")
    assert ways_to("leaf", data) == EXCHANGED | {"main": leaf(10000)}
    assert [gap["cause"] for gap in event_of(data)["incomplete_stacks"]] == ["calls-not-seen"]


@pytest.mark.parametrize("ending", [(), ("jump",)], ids=["return", "longjmp"])
def test_a_scope_that_holds_all_exchanges_is_counted(exchanges, data, ending):
    record(data, GRAPH, "--only-in=holder", exchanges, *ending)
    assert ways_to("leaf", data) == EXCHANGED
    assert inside("holder", exchanges, *ending) == {sum(folded(data).values())}


@pytest.mark.parametrize("function", ["ping", "pong"])
def test_a_scope_that_an_exchange_leaves_gives_a_cause(exchanges, function):
    measured = measure(exchanges, flags=[f"--only-in={function}"])
    assert measured.outcome == PASSED
    assert "exchanged its stack" in measured.refusal


def test_greenlet_leaves_all_of_a_scope_in_its_call_graph(data):
    python = "/usr/bin/python3", "-c"
    if natively(*python, "import greenlet").status:
        pytest.skip("needs python3-greenlet")
    script = "from greenlet import greenlet; greenlet(abs).switch(1); sum(range(100000))"
    record(data, GRAPH, "--only-in=Py_BytesMain", *python, script)
    assert sum(folded(data).values()) == sum(row["self"] for row in event_of(data)["rows"])
    assert [gap["cause"] for gap in event_of(data)["incomplete_stacks"]] == ["calls-not-seen"]


# How often each goroutine spins with exactly these of the three among its callers.
SPINS = {
    "system": {"": 1, "main.inside": 1},
    "shrink": {"": 1, "main.inside": 1},
    "callback": {"": 1, "main.inside": 1, "main.inside in_c main.inGo": 2},
    "panic": {"": 1, "main.inside": 1, "main.inside in_c main.inGo": 1},
    "thread": {"": 1, "main.inside": 1, "in_c main.inGo": 2},
}
SCOPES = ("main.inside", "in_c", "main.inGo")


def shares_of_spin(data):
    ways = Counter()
    for way, cost in ways_to("main.spin", data).items():
        ways[" ".join(name for name in way.split(";") if name in SCOPES)] += cost
    return {way: cost / ways[""] for way, cost in ways.items()}


@pytest.mark.slow
@pytest.mark.parametrize("case", SPINS)
def test_go_keeps_its_callers_and_its_scope_on_the_system_stack_and_through_c(cgo, data, case):
    record(data, GRAPH, cgo, case)
    assert shares_of_spin(data) == pytest.approx(SPINS[case], rel=0.001)
    assert event_of(data)["incomplete_stacks"] == []
    once = rows_of(data)["main.spin"]["self"] / sum(SPINS[case].values())
    for function in {name for way in SPINS[case] for name in way.split()}:
        record(data, "--engine=exact", f"--only-in={function}", cgo, case)
        spins = sum(times for way, times in SPINS[case].items() if function in way.split())
        assert rows_of(data)["main.spin"]["self"] == pytest.approx(spins * once, rel=0.001)
    if case != "thread":  # -g reads no names, so it cannot tell which goroutine such a thread has
        record(data, *STACKS, "10007", cgo, case)
        assert shares_of_spin(data) == pytest.approx(SPINS[case], rel=0.05)
