"""Debian's programs, tally's options and the guest itself."""

import json
import re
import shutil

import pytest
from arm64.machine import IS_NATIVE, compile_for_arm64, measured, natively, once, run_jobs, stepped
from arm64.machine import FEATURES, address_of
from exact.calls import stacks_in, ways_in
from exact.engine import PASSED, Counts, exact_count
from exact.stack_cases import CASES as STACK_CASES
from exact.stack_cases import EXCHANGED, costs_of_leaf
from guest.host import must
from support.run import PROGRAMS, ROOT, json_rows, run

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3000)]
MILLION = Counts(1_000_000, 499_997)
DEBIAN = {
    "shell": "sh -c 'for i in 1 2; do (echo $i); done | sort -r; exit 3'",
    "coreutils": "sha256sum /bin/sh",
    "python": "python3 -S -c 'print(sorted(str(2**200)), sum(x / 7 for x in range(999)))'",
}
GO = {"go": "exact/arm64_growth.go", "preempted": "exact/arm64_preempted.go"}
ATTACH = f"""
mkfifo $job/in; ./scopes wait <$job/in & waiter=$!; exec 3>$job/in; sleep 1
{natively("tally stat --engine=exact -e instructions:u,branches:u -j -o $job/counts")} -p $! &
until grep -q memfd /proc/$waiter/maps; do sleep 0.2; done; echo >&3; wait
"""
RECORD = "tally record --engine=exact -e instructions:u -o $job/data {} 2>/dev/null"
SCOPED = ["leaf", "recursive", "jumps_out", "signalled", "interrupted_leaf", "after_switch"]


def run_programs(folder):
    compile_for_arm64("exact/stepper.c", folder / "stepper", "-static")
    compile_for_arm64("arm_loop.S", folder / "million", "-static", "-nostdlib")
    protected = ["-static", "-g", "-mbranch-protection=standard"]
    scopes = compile_for_arm64("exact/arm64_scopes.c", folder / "scopes", *protected)
    compile_for_arm64("exact/call_stacks.c", folder / "stacks", "-static")
    compile_for_arm64("exact/call_exchanges.c", folder / "exchanges", "-static")
    commands = dict(DEBIAN)
    if shutil.which("go"):
        build = ["env", "GOARCH=arm64", "CGO_ENABLED=0", "go", "build", "-o"]
        for name, source in GO.items():
            must(*build, folder / name, PROGRAMS / source)
        commands["go"] = "./go 2>&1"
    modelled = "--engine=exact -e instructions:u,model/cycles/"
    jobs = {
        "million": measured("./million"),
        "allocations": measured(
            "./scopes allocate", "--only-in=allocate", "-e allocations,allocated-bytes,system-calls"
        ),
        "callgrind": "valgrind -q --tool=callgrind --cache-sim=yes --branch-sim=yes "
        "--collect-atstart=no --callgrind-out-file=$job/out ./scopes request; cat $job/out",
        "gather": measured("./scopes gather", events=modelled),
        "length": measured("./scopes length", events=modelled),
        "attach": ATTACH,
        "stepped": stepped("./scopes run", address_of(scopes, "main")),
        "regions": measured("./scopes run"),
        "profile": RECORD.format("./million") + "; tally script -i $job/data -F period,sym",
        "sampled": RECORD.format("-c 1000 ./million") + "; tally script -i $job/data -F period",
        "calls": RECORD.format("--call-graph=exact ./scopes run")
        + "; tally report -i $job/data --format=callgrind",
        "exchanges": RECORD.format("--call-graph=exact --only-in=holder ./exchanges")
        + "; tally report -i $job/data --format=folded --no-inline",
        "exchanged": measured("./exchanges", "--only-in=ping"),
        "passed": measured("./stacks passes", "--only-in=by_number_passer"),
        "again": "; ".join(
            measured("ls /", "--reproducible --code-cache=$job/kept").replace("counts", name)
            for name in ("first", "counts")
        ),
    }
    if "go" in commands:
        jobs["go-scope"] = measured("./go", "--only-in=main.large")
        for name in GO:
            jobs[f"{name}-calls"] = RECORD.format(f"--call-graph=exact ./{name}")
            jobs[f"{name}-calls"] += "; tally report -i $job/data --format=json --sort=symbol"
    for case in STACK_CASES:
        jobs[case, "calls"] = RECORD.format(f"--call-graph=exact ./stacks {case}")
        jobs[case, "calls"] += "; tally report -i $job/data --format=folded --no-inline"
        jobs[case, "scope"] = measured(f"./stacks {case}", "--only-in=outer")
    jobs |= {name: measured("./scopes run", f"--only-in={name}") for name in SCOPED}
    for name, command in commands.items():
        jobs |= {name: measured(command), (name, "native"): natively(command)}
    addresses = {name: address_of(scopes, name) for name in SCOPED}
    return run_jobs(folder, jobs), addresses


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    return once(tmp_path_factory, "arm64-programs", run_programs)


@pytest.fixture
def results(ran):
    return ran[0]


def test_million_loop_counts_1000000(results):
    assert results["million"].measurement.counts == MILLION


@pytest.mark.parametrize("name", [*DEBIAN, "go"])
def test_program_gives_its_native_output(results, name):
    if name not in results:
        pytest.skip("there is no go")
    measurement = results[name].measurement
    assert measurement.outcome == results[name, "native"].outcome
    assert measurement.outcome.output and measurement.counts.instructions > 50_000


@pytest.mark.parametrize("name", SCOPED)
def test_scope_is_the_steppers(ran, name):
    """main calls each once, and its call ends where main goes on."""
    results, addresses = ran
    pcs = [step.pc for step in results["stepped"].trace.steps]
    entry = pcs.index(addresses[name])
    in_main = range(pcs[0], pcs[0] + 0x200)
    end = next(index for index in range(entry, len(pcs)) if pcs[index] in in_main)
    measurement = results[name].measurement
    assert measurement.outcome == PASSED
    assert exact_count(measurement.rows[0]) == end - entry


@pytest.mark.parametrize("case", STACK_CASES)
def test_calls_on_other_stacks_keep_their_callers_and_their_scope(results, case):
    stacks = stacks_in(results[case, "calls"].outcome.output.decode())
    assert costs_of_leaf(ways_in(stacks, "leaf")) == STACK_CASES[case]
    within = sum(cost for stack, cost in stacks.items() if "outer" in stack.split(";"))
    assert exact_count(results[case, "scope"].measurement.rows[0]) == within


def test_a_scope_that_ends_unseen_gives_a_cause(results):
    assert "ended unseen" in results["passed"].measurement.refusal


def test_exchanges_of_the_stack_give_no_false_caller_and_no_false_scope(results):
    assert ways_in(stacks_in(results["exchanges"].outcome.output.decode()), "leaf") == EXCHANGED
    assert "exchanged its stack" in results["exchanged"].measurement.refusal


def test_region_has_the_instructions_between_its_markers(results):
    rows = results["regions"].measurement.rows
    assert [row["count"] for row in rows if row.get("region") == "loop"] == [201, 100]


def test_allocations_and_system_calls_are_counted(results):
    counts = [row["count"] for row in results["allocations"].measurement.rows]
    assert counts == [3, 100 + 7 * 9 + 500, 1]


def test_valgrind_link_counts_what_a_client_request_brackets(results):
    text = results["callgrind"].outcome.output.decode()
    events, totals = (
        re.search(f"^{key}: (.*)", text, re.M)[1].split() for key in ("events", "totals")
    )
    costs = dict(zip(events, map(int, totals)))
    assert (costs["Dr"], costs["Dw"], costs["Bc"]) == (200, 100, 100)


@pytest.mark.parametrize("name", ["gather", "length"])
def test_what_the_model_cannot_follow_gives_a_cause(results, name):
    if "sve" not in FEATURES:
        pytest.skip("this CPU has no SVE")
    measurement = results[name].measurement
    assert measurement.outcome == PASSED
    assert {"gather": "cannot be translated", "length": "length of SVE"}[
        name
    ] in measurement.refusal


def go_functions(results, name):
    if "go" not in results:
        pytest.skip("there is no go")
    rows = json.loads(results[f"{name}-calls"].outcome.output)["events"][0]["rows"]
    return {row["symbol"]: row for row in rows}


def test_preemption_adds_no_call_of_a_go_function(results):
    rows = go_functions(results, "preempted")
    assert rows["runtime.gopreempt_m"]["calls"] > 0
    assert rows["main.leaf"]["calls"] == 1_000_000


def test_go_function_keeps_its_scope_and_its_callers_while_its_stack_grows(results):
    rows = go_functions(results, "go")
    assert [rows[f"main.{name}"]["calls"] for name in ("large", "spin")] == [1, 2]
    spun = rows["main.spin"]["self"] / 2
    assert spun < rows["main.large"]["children"] < 1.5 * spun
    assert spun < exact_count(results["go-scope"].measurement.rows[0]) < 1.5 * spun


def test_profile_sums_to_the_count(results):
    lines = [line.split() for line in results["profile"].outcome.output.splitlines()]
    assert sum(int(line[0]) for line in lines) == MILLION.instructions


def test_every_thousandth_instruction_is_sampled(results):
    assert results["sampled"].outcome.output.split() == [b"1000"] * 1000


def test_call_graph_counts_calls(results):
    assert b"calls=37 " in results["calls"].outcome.output


def test_reproducible_count_is_the_same_from_kept_translations(results):
    first = json_rows(results["again"].files["first"].decode())
    assert results["again"].measurement.counts == Counts(*(row["count"] for row in first[:2]))
    assert len(results["again"].files) > 5


def test_attached_process_is_counted_and_its_wait_goes_on(results):
    measurement = results["attach"].measurement
    assert measurement.outcome.output == b"woken\n"
    assert 2_000_000 < measurement.counts.instructions < 2_005_000


@pytest.mark.skipif(IS_NATIVE, reason="this machine needs no guest")
def test_guest_passes_on_output_and_status_and_both_engines_agree(tmp_path):
    million = compile_for_arm64("arm_loop.S", tmp_path / "a million", "-static", "-nostdlib")
    stat = "tally stat -j -e instructions:u --engine=$engine './a million'"
    script = rf"for engine in kernel exact; do {stat}; done; printf '\0\377'; exit 7"
    command = [ROOT / "dev", "guest", "arm64", "--pmu", million, "--", "sh", "-c", script]
    result = run(*command, text=False, timeout=2000)
    assert (result.returncode, result.stdout) == (7, b"\0\xff")
    rows = json_rows(result.stderr.decode())
    assert [row["count"] for row in rows] == [MILLION.instructions] * 2
    assert [row["source"] == "exact" for row in rows] == [False, True]
