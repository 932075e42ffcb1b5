"""Call graphs, stacks and scopes agree with the stepper, Callgrind, and what the programs do."""

import json
import re
import shutil
from collections import Counter

import pytest
from exact import random_program
from exact.calls import GRAPH, built_by_go, event_of, folded, inside, leaf, report, rows_of, ways_to
from exact.calls import stacks_in, ways_in
from exact.engine import eventually, natively, started, symbols
from exact.stepper import Kind
from support.counting import needs_perf
from support.recordings import record
from support.run import TALLY, peak_of_tally, run, tally

needs_callgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")


@pytest.fixture
def graph(program):
    return program("exact/call_graph.c", "-O2", "-no-pie", "-pthread", "-Wl,-z,now")


@pytest.fixture(params=["libgcc_s.so.1", "libunwind.so.8"])
def throws(program, request):
    unwinder = "-Wl,--no-as-needed", f"-l:{request.param}"
    return program("exact/call_throws.cc", "-O2", "-fno-reorder-blocks-and-partition", *unwinder)


@pytest.fixture(scope="module")
def goroutines(tmp_path_factory):
    return built_by_go("call_goroutines.go", tmp_path_factory.mktemp("go"))


def calls_in(path):
    """The calls and their cost in a Callgrind file, by caller and callee."""
    names, edges, current, calls = {}, {}, {}, None
    for line in path.read_text().splitlines():
        if named := re.match(r"(c?fn)=\((\d+)\)(?: (.*))?", line):
            current[named[1]] = names.setdefault(named[2], named[3]).split("'")[0]
        elif line.startswith("calls="):
            calls = int(line[6:].split()[0])
        elif calls is not None:
            before = edges.get((current["fn"], current["cfn"]), (0, 0))
            edges[current["fn"], current["cfn"]] = (
                before[0] + calls,
                before[1] + int(line.split()[1]),
            )
            calls = None
    return edges


def test_calls_and_inclusive_costs_are_the_steppers(step, graph, data):
    steps = step(graph, "recursion", start=symbols(graph)["recursion"]).steps
    names = {
        symbols(graph)[name]: name for name in ("fib", "even", "odd", "middle", "last", "leaf")
    }
    stack, calls, inclusive = [[]], Counter(), Counter()
    for before, now in zip(steps, steps[1:]):
        if before.kind == Kind.CALL:
            stack.append([])
        if before.kind == Kind.RETURN and len(stack) > 1:
            stack.pop()
        if now.pc in names and before.kind in (Kind.CALL, Kind.JUMP):
            stack[-1].append(names[now.pc])
            calls[names[now.pc]] += 1
        inclusive.update({name for frame in stack for name in frame})
    record(data, GRAPH, graph, "recursion")
    rows = rows_of(data)
    assert calls["fib"] == 177 and calls["last"] == 10
    assert {name: (rows[name]["calls"], rows[name]["children"]) for name in calls} == {
        name: (calls[name], inclusive[name]) for name in calls
    }
    for name in ("fib", "odd", "last"):
        assert inside(name, graph, "recursion") == {inclusive[name]}


@needs_callgrind
@pytest.mark.parametrize("case", ["recursion", "jumps"])
def test_the_callgrind_export_has_callgrinds_calls(graph, data, tmp_path, case):
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    run("valgrind", "--tool=callgrind", f"--callgrind-out-file={theirs}", graph, case)
    record(data, GRAPH, graph, case)
    report(data, "--format=callgrind", "-o", ours)
    own = set(symbols(graph)) - {"_start"}
    expected = {edge: sums for edge, sums in calls_in(theirs).items() if set(edge) <= own}
    del expected["leaf", "leaf"]  # to Callgrind, a loop that begins a function is recursion
    found = calls_in(ours)
    assert len(expected) >= 4
    assert {edge: found[edge][0] for edge in expected} == {
        edge: expected[edge][0] for edge in expected
    }
    assert all(found[edge] == expected[edge] for edge in expected if edge[1] in ("leaf", "last"))


def test_a_recording_with_no_calls_says_so_and_invents_none(graph, data):
    record(data, "--engine=exact", "-g", "-c", "100", graph, "recursion", "20")
    result = tally("report", "-i", data, "--format=callgrind")
    assert "no call counts" in result.stderr and "no call counts" in result.stdout
    assert set(re.findall(r"calls=(\d+)", result.stdout)) == {"1"}
    assert "calls" not in rows_of(data)["fib"]


WAYS = {
    "jumps": {"jumps": 10 * leaf(100)},
    "escapes": {"escapes": 10 * leaf(100), "escapes;signalled;.*;escaping_handler": 10 * leaf(10)},
    "coroutine": {
        ".*run_coroutine;resumer": 10 * leaf(1000),
        "generator;yielder": 19 * leaf(100),
    },
    "nested_stack": {
        ".*run_coroutine;resumer": 10 * leaf(1000),
        "generator;yielder": 19 * leaf(100),
    },
}


@pytest.mark.parametrize(
    "mode", [(GRAPH,), ("--engine=exact", "-g", "-c", "1")], ids=["graph", "g"]
)
@pytest.mark.parametrize("case", WAYS)
def test_stacks_are_true_after_jumps_and_changes_of_stack(graph, data, case, mode):
    record(data, *mode, "--start-at=main", graph, case)
    ways = ways_to("leaf", data)
    for pattern, cost in WAYS[case].items():
        assert [ways[way] for way in ways if re.fullmatch(pattern, way)] == [cost], ways
    assert len(ways) == len(WAYS[case])
    assert event_of(data)["incomplete_stacks"] == []


@pytest.mark.parametrize(
    "case, function",
    [
        ("jumps", "thrower"),
        ("escapes", "signalled"),
        ("coroutine", "yielder"),
        ("coroutine", "resumer"),
        ("nested_stack", "yielder"),
        ("tasks", "tasks"),
    ],
)
def test_a_scope_has_the_inclusive_cost(graph, data, case, function):
    record(data, GRAPH, f"--only-in={function}", graph, case)
    event = event_of(data)
    assert sum(folded(data).values()) == event["count"] == rows_of(data)[function]["children"]
    if case != "tasks":  # a join takes other paths from run to run
        record(data, GRAPH, graph, case)
        assert event["count"] == rows_of(data)[function]["children"]
        assert inside(function, graph, case) == {event["count"]}


def test_a_jump_to_a_function_with_no_name_is_a_tail_call(program, data):
    record(data, GRAPH, program("exact/call_nameless.c", "-O2", "-s", "-rdynamic"))
    rows, stacks = rows_of(data), folded(data)
    own = sum(cost for stack, cost in stacks.items() if stack.endswith(";to_nameless"))
    assert own == rows["to_nameless"]["self"] == 1
    assert rows["to_nameless"]["children"] > 100_000
    by_cold_part = {way: cost for way, cost in ways_to("leaf", data).items() if "cold" in way}
    assert by_cold_part == {"[call_nameless];with_cold_part": leaf(1) + leaf(100)}
    below = sum(cost for stack, cost in stacks.items() if "[call_nameless]" in stack.split(";"))
    assert below <= rows["[call_nameless]"]["children"] < below + 100


def test_a_warm_part_is_no_function_of_its_own(program, data):
    built = program("exact/call_parts.c", "-O2")
    record(data, GRAPH, built)
    rows = rows_of(data)
    assert (rows["split"]["calls"], rows["split.warm"]["calls"]) == (1, 0)
    assert inside("split*", built) == {rows["split"]["children"]} == {leaf(100) + 7}
    assert "no function" in tally("stat", "--only-in=*.warm", built).stderr


def test_a_line_counts_once_in_its_own_children(program, data):
    built = program("exact/call_graph.c", "-O1", "-g", "-pthread")
    record(data, GRAPH, "--only-in=fib", built, "recursion", "20")
    (event,) = json.loads(report(data, "--format=json", "--sort=srcline"))["events"]
    whole = sum(row["self"] for row in event["rows"])
    recursive = max((row for row in event["rows"] if row["self"]), key=lambda row: row["children"])
    assert 0.99 * whole < recursive["children"] <= whole


def test_a_throw_ends_the_calls_that_it_passes(throws, data):
    record(data, GRAPH, throws)
    ways = ways_to("leaf", data)
    assert sum(cost for way, cost in ways.items() if way.endswith("main")) == 10 * leaf(100000)
    assert sum(cost for way, cost in ways.items() if way.endswith("thrower")) == 30 * leaf(10)
    rows = rows_of(data)
    assert (rows["thrower"]["calls"], rows["__cxa_throw"]["calls"]) == (30, 10)
    assert max(inside("thrower", throws)) < 10 * leaf(100000) < min(inside("main", throws))
    assert all(way.endswith(";__libc_start_call_main;main") for way in ways if way.endswith("main"))


def test_threads_and_children_have_their_own_callers(graph, data):
    record(data, GRAPH, graph, "tasks")
    ways = ways_to("leaf", data)
    assert ways.pop("tasks;worker;middle;last") == 20 * leaf(100)
    ((way, cost),) = ways.items()
    assert way.endswith(";worker;middle;last") and cost == 10 * leaf(100)
    assert rows_of(data)["worker"]["calls"] == 3


def test_processes_that_go_the_same_way_add_up_and_can_be_told_apart(graph, data):
    record(data, GRAPH, graph, "recursion")
    one = rows_of(data)["fib"]
    record(data, GRAPH, "sh", "-c", '"$0" recursion & "$0" recursion; "$0" recursion; wait', graph)
    all_three = rows_of(data)["fib"]
    (event,) = json.loads(report(data, "--format=json", "--sort=pid,symbol"))["events"]
    each = [row for row in event["rows"] if row["symbol"] == "fib"]
    for column in ("self", "children", "calls"):
        assert all_three[column] == 3 * one[column]
        assert [row[column] for row in each] == 3 * [one[column]]


def test_calls_are_an_event_of_their_own_when_asked_for(graph, data):
    record(data, GRAPH, "--only-in=fib", graph, "recursion")
    (event,) = json.loads(report(data, "--format=json", "--event=calls"))["events"]
    assert (event["count"], event["complete"]) == (177, True)
    assert {row["symbol"]: row["self"] for row in event["rows"] if row["self"]} == {"fib": 177}
    stacks = stacks_in(report(data, "--format=folded", "-e", "calls"))
    assert ways_in(stacks, "fib") == {"recursion": 1, "recursion;fib": 176}


def test_a_report_of_a_large_graph_takes_no_more_memory_for_its_depth(program, data):
    fan, peaks = program("exact/call_fan.c", "-O2", "-fno-ipa-icf"), []
    for depth in ([], ["deep"]):
        record(data, GRAPH, fan, *depth)
        rows = rows_of(data)
        assert rows["tip"]["calls"] == 2**16
        below = sum(row["self"] for name, row in rows.items() if re.match("fan|tip$", name))
        assert rows["fan"]["children"] == below
        peaks.append(peak_of_tally("report", "--stdio", "-i", data))
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("mode", ["--engine=exact", GRAPH])
def test_a_function_has_the_sum_of_its_addresses_as_script_prints_them(data, mode):
    record(data, mode, "sh", "-c", "ls / | sort")
    periods, samples = Counter(), Counter()
    lines = tally("script", "-i", data, "-G", "-F", "event,period,ip,sym,dso").stdout
    for period, name, dso in re.findall(r"(\d+) +instructions:u: +\w+ (.*) \(.*/(.*)\)", lines):
        place = name.replace("[unknown]", f"[{dso}]"), dso
        periods[place] += int(period)
        samples[place] += 1
    (event,) = json.loads(report(data, "--format=json", "--sort=symbol,dso"))["events"]
    assert len(periods) > 20
    for row in event["rows"]:
        periods[row["symbol"], row["dso"]] -= row["self"]
        samples[row["symbol"], row["dso"]] -= row["self_samples"]
    assert not any(periods.values()) and not any(samples.values())


@pytest.mark.slow
def test_signals_at_any_moment_change_no_call_and_no_cost(graph, data):
    rounds = 100000
    record(data, GRAPH, graph, "storm", rounds)
    rows = rows_of(data)
    assert rows["tick"]["calls"] > 0
    assert [rows[name]["calls"] for name in ("fib", "last", "leaf")] == [
        177 * rounds,
        rounds,
        rounds,
    ]
    assert sum(folded(data).values()) == event_of(data)["count"]
    assert ways_to("leaf", data) == {
        "storm;middle;last": pytest.approx(rounds * leaf(100), abs=2 * rows["tick"]["calls"])
    }
    each_signal = rows["tick"]["self"] // rows["tick"]["calls"] + 2  # and its restorer
    for count in inside("leaf", graph, "storm", 10 * rounds):
        assert count >= 10 * rounds * leaf(100)
        assert (count - 10 * rounds * leaf(100)) % each_signal == 0
    record(data, "--engine=exact", "--only-in=leaf", graph, "storm", 10 * rounds // 4)
    assert rows_of(data)["leaf"]["self"] == 10 * rounds // 4 * leaf(100)
    result = record(data, "--engine=exact", "-g", "-c", "10007", graph, "storm", rounds)
    assert (
        event_of(data)["samples"]
        == int(re.search(r"(\d+) instructions", result.stderr)[1]) // 10007
    )
    assert set(ways_to("leaf", data)) == {"storm"}


@pytest.mark.parametrize("seed", [111, 112])
def test_a_random_program_runs_the_same_with_a_call_graph(step, data, seed):
    executable = random_program.build(data.parent, seed)
    orders = random_program.settings() + random_program.rounds(1)
    trace = step(executable, input=orders)
    for environment in ({}, {"TALLY_CACHE_KB": "64"}):
        command = (TALLY, "record", "-q", GRAPH, "-o", data, executable)
        assert natively(*command, env=environment, input=orders) == trace.outcome
        assert sum(folded(data).values()) == event_of(data)["count"] == len(trace.steps)


@pytest.mark.slow
def test_goroutines_keep_their_stacks_and_their_scope(goroutines, data):
    record(data, GRAPH, goroutines)
    rows = rows_of(data)
    assert [rows[f"main.{name}"]["calls"] for name in ("inside", "descend", "spin")] == [8, 808, 32]
    ways = ways_to("main.spin", data)
    assert all(
        re.search(r"main.main.func1;main.(outside|inside(;main.descend)*)$", way) for way in ways
    ), ways
    within = sum(cost for way, cost in ways.items() if "inside" in way)
    assert within == pytest.approx(rows["main.spin"]["self"] / 7, rel=0.001)
    assert all(within < count < 1.02 * within for count in inside("main.inside", goroutines))
    record(data, "--engine=exact", "-g", goroutines)
    assert all(
        re.match(r"main.main.func1;main.(outside|inside)", way)
        for way in ways_to("main.spin", data)
    )


@needs_perf
def test_perf_reads_the_calls_and_the_instructions(graph, data):
    record(data, GRAPH, "--only-in=fib", graph, "recursion")
    output = natively("perf", "report", "-f", "--stdio", "-g", "none", "-i", data).output.decode()
    counts = re.findall(r"of event '(\S+)'\n# Event count \(approx.\): (\d+)", output)
    assert counts == [("instructions:u", str(event_of(data)["count"])), ("calls", "177")]


@needs_perf
@pytest.mark.slow
def test_a_large_complete_profile_is_compressed_and_perf_reads_it(data):
    result = record(data, "--engine=exact", "sh", "-c", "for i in $(seq 40); do ls /; done")
    count, samples = re.search(r"(\d+) instructions.*\((\d+) samples", result.stderr, re.S).groups()
    assert data.stat().st_size < 10 * int(samples)
    output = natively("perf", "report", "-f", "--stdio", "-s", "comm", "-i", data).output.decode()
    assert f"Event count (approx.): {count}\n" in output


def test_a_disk_that_fills_while_a_profile_is_compressed_gives_an_error(data):
    room = 4_500_000  # the first megabytes are not compressed
    script = f"""import os, resource, json, argparse
resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, ({room}, {room}))
print("finished")"""
    result = tally("record", "-o", data, GRAPH, "/usr/bin/python3", "-c", script)
    assert (result.returncode, result.stdout) == (125, "finished\n")
    assert f"cannot write {data}: File too large" in result.stderr
    assert data.stat().st_size == room
    assert "python3" in tally("report", "-i", data, "--stdio", "--sort=comm").stdout


@pytest.mark.parametrize("delay", [0, 0.4])  # the first flush finds that one too young
def test_a_complete_profile_is_written_as_it_goes(graph, data, delay):
    script = f"sleep {delay}; exec {graph} recursion 80"
    with started(TALLY, "record", "-q", GRAPH, "-o", data, "sh", "-c", script):
        eventually(
            lambda: data.exists()
            and ";fib " in tally("report", "-i", data, "--format=folded").stdout
        )


def test_compare_shows_how_calls_changed(graph, tmp_path):
    commands = (f"{graph} recursion 10", f"{graph} recursion 11")
    result = tally("compare", "--runs=3", f"--export=json:{tmp_path / 'out'}", *commands)
    assert re.search(
        r"calls +baseline +candidate +function\n +\+110 +177 +287 +fib\n", result.stdout
    )
    functions = {
        each["symbol"]: each for each in json.loads((tmp_path / "out").read_text())["functions"]
    }
    assert (functions["last"]["baseline_calls"], functions["last"]["candidate_calls"]) == (10, 11)


def test_compare_s_flame_graph_has_exact_changes_whatever_the_programs_are_called(graph, tmp_path):
    for name in ("old", "new"):
        run("strip", "-o", tmp_path / name, graph, check=True)
    exports = "--export=json:out", "--export=flamegraph:page"
    tally("compare", "--runs=3", *exports, "./old recursion 10", "./new recursion 11", cwd=tmp_path)
    text = (tmp_path / "page").read_text()
    page = json.loads(re.search(r'"application/json">(.*?)</script>', text, re.S)[1])
    (event,), names = page["events"], [None] + [page["names"][n][0] for n in page["nodes"][1::2]]
    own = [
        sum(period for node, period in zip(stacks[::4], stacks[2::4]) if names[node] == "[new]")
        for stacks in (side["stacks"] for side in event["sides"])
    ]
    changed = json.loads((tmp_path / "out").read_text())["functions"][0]
    assert (changed["symbol"], changed["delta"]) == ("[new]", own[0] - own[1])
    assert not event["sampled"]


@pytest.mark.parametrize("option", ["-c1000", "-F99", "--engine=kernel"])
def test_a_call_graph_with_sampling_is_refused(data, option):
    result = tally("record", GRAPH, option, "-o", data, "true")
    assert result.returncode and GRAPH in result.stderr and not data.exists()
