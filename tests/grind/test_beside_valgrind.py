"""The same command lines under tally and under Valgrind, and Valgrind's readers on both."""

import re
import signal
from collections import Counter

import pytest
from support.counting import needs_exact
from support.grinding import CACHES, needs_valgrind, parts_of
from support.run import run

pytestmark = [needs_exact, needs_valgrind]
CALLGRIND = ["--tool=callgrind", "--callgrind-out-file=out"]
CACHEGRIND = ["--tool=cachegrind", "--cachegrind-out-file=out"]
FUNCTIONS = ["work", "bench_inner", "bench_outer", "walk"]
SHAPES = [
    "returns",
    "jumps_to_a_return",
    "jumps_by_register",
    "calls",
    "branches",
    "asks_the_cpu",
    "asks_the_kernel",
]


@pytest.fixture
def both(ours, real):
    """both(*words)(view) runs the two, requires that they look alike, and gives that look."""

    def run_both(*words, **options):
        ours(*words, **options)
        real(*words, **options)

        def alike(view):
            assert view(ours) == view(real)
            return view(ours)

        return alike

    return run_both


def work_by_part(grinder):
    return {
        name: [
            (part.header["part"], part.header["Trigger"], part.own["work"]["Ir"])
            for part in parts_of(grinder.folder / name)
        ]
        for name in grinder.names()
        if (grinder.folder / name).stat().st_size
    }


def read(reader, *words, cwd):
    result = run(reader, *words, cwd=cwd)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def annotated(grinder, reader, *words):
    text = read(reader, "--auto=no", "--show=Ir", "--show-percs=no", *words, cwd=grinder.folder)
    rows = re.findall(r"^ *(-?[\d,]+) +\S*grind_client\.c:([\w']+)", text, re.MULTILINE)
    return {name: int(count.replace(",", "")) for count, name in rows if name in FUNCTIONS}


@pytest.mark.parametrize("tool", [CACHEGRIND, CALLGRIND], ids=["cachegrind", "callgrind"])
@pytest.mark.slow
def test_functions_have_the_same_costs(both, client, tool):
    alike = both(*tool, *CACHES, "--cache-sim=yes", "--branch-sim=yes", client, "calls")
    assert len(alike(lambda each: each.part("out").events)) == 13
    for name in FUNCTIONS:
        for event in ("Ir", "Dr", "Dw", "Bc"):
            alike(lambda each: each.part("out").own[name][event])
    walk = alike(lambda each: [each.part("out").own["walk"][e] // 100 for e in ("D1mr", "DLmr")])
    assert walk == [2 * 16384 // 100, 16384 // 100]


@pytest.mark.parametrize("flags", [CACHEGRIND, [*CALLGRIND, "--dump-instr=yes", *CACHES]], ids=len)
def test_lines_add_up_to_the_total(ours, client, flags):
    ours(*flags, "--branch-sim=yes", client, "threads")
    part = ours.part("out")
    assert all(part.total.values())
    assert {e: sum(own[e] for own in part.own.values()) for e in part.events} == part.total


@pytest.mark.slow
def test_calls_cost_what_their_lines_do_in_a_crowded_profile(ours, program):
    """Lines and calls are summed apart, and each is handed over several times on the way."""
    caches = [CACHES[0], "--D1=16384,8,64", CACHES[2]]
    ours(*CALLGRIND, *caches, "--branch-sim=yes", program("grind_crowded.c"))
    part, below = ours.part("out"), Counter()
    for level in range(9):
        below += part.own[f"level{level}"]
        assert part.called[f"level{level}"] == below
    assert part.calls["level0"] == 8 * 4**8
    assert all(below[event] for event in ("Dr", "Dw", "D1mr", "DLmr", "Bc", "Bcm"))
    assert part.called["wide"] == part.own["wide"]
    assert abs(part.own["wide"]["D1mr"] - 8 * 160000) < 8 * 256


def test_cg_annotate_and_cg_diff_read_it(both, ours, real, client):
    alike = both(*CACHEGRIND, *CACHES, client, "calls")
    shown = alike(lambda each: annotated(each, "cg_annotate", "--threshold=0", "out"))
    assert set(shown) == set(FUNCTIONS)
    ours(*CACHEGRIND, *CACHES, "--cachegrind-out-file=less", client, "nothing")
    (ours.folder / "diff").write_text(read("cg_diff", "less", "out", cwd=ours.folder))
    assert annotated(ours, "cg_annotate", "--threshold=0", "diff") == shown
    assert "sum += i;" in read("cg_annotate", "--auto=yes", "out", cwd=ours.folder)


@pytest.mark.parametrize("inclusive", ["yes", "no"])
@pytest.mark.slow
def test_callgrind_annotate_reads_it(both, ours, client, inclusive):
    alike = both(*CALLGRIND, "--dump-instr=yes", client, "calls")
    words = ["callgrind_annotate", "--threshold=100", f"--inclusive={inclusive}", "out"]
    # Callgrind puts the deeper levels of a recursion under another name.
    for name in FUNCTIONS if inclusive == "yes" else ["work", "bench_inner", "walk"]:
        assert alike(lambda each: annotated(each, *words)[name])
    assert alike(lambda each: [each.part("out").calls[name] for name in FUNCTIONS]) == [
        20,
        5,
        15,
        2,
    ]
    assert "sum += i;" in read("callgrind_annotate", "--auto=yes", "out", cwd=ours.folder)


@pytest.mark.parametrize("flag", ["--combine-dumps=no", "--combine-dumps=yes", "--dump-line=no"])
def test_requests_dump_zero_and_toggle(both, client, flag):
    files = both(*CALLGRIND, flag, client, "dumps")(work_by_part)
    triggers = [trigger for parts in files.values() for _, trigger, work in parts if work]
    assert sorted(triggers) == [
        "Client Request",
        "Client Request: first part",
        "Program termination",
    ]


@pytest.mark.parametrize("flag", ["--dump-before", "--dump-after", "--zero-before"])
@pytest.mark.slow
def test_functions_dump_and_zero(both, client, flag):
    files = both(*CALLGRIND, f"{flag}=bench_outer", client, "calls")(work_by_part)
    assert len(files) == (1 if flag == "--zero-before" else 6)


@pytest.mark.parametrize(
    "mode, function, status", [("exits", "exits", 0), ("dies", "main", -signal.SIGUSR1)]
)
def test_a_call_that_never_returns_is_dumped_after(both, client, mode, function, status):
    files = both(*CALLGRIND, f"--dump-after={function}", client, mode, status=status)(work_by_part)
    assert [(trigger, work > 0) for _, trigger, work in files["out.1"] + files["out"]] == [
        (f"--dump-after={function}", True),
        ("Program termination", False),
    ]


@pytest.mark.parametrize("function", SHAPES)
@pytest.mark.slow
def test_a_function_that_begins_with_a_branch_is_one_call(both, program, function):
    def totals(grinder):
        """Valgrind leaves out the block that exits."""
        return [part.total["Ir"] for part in parts_of(grinder.folder / "out")][:-1]

    flags = ["--combine-dumps=yes", f"--dump-after={function}", f"--toggle-collect={function}"]
    parts = both(*CALLGRIND, *flags, program("grind_shapes.S", "-g"))(totals)
    assert len(parts) >= 3 and all(parts)


def test_the_return_that_ends_a_part_reads_once(both, client):
    def reads_by_part(grinder):
        parts = [part for name in grinder.names() for part in parts_of(grinder.folder / name)]
        return [part.own["bench_outer"]["Dr"] for part in parts]

    flags = [*CACHES, "--cache-sim=yes", "--dump-after=bench_outer"]
    assert any(both(*CALLGRIND, *flags, client, "calls")(reads_by_part))


def test_a_return_that_spans_two_pages_reads_once(both, program):
    def reads_by_part(grinder):
        return [part.own["spans_pages"]["Dr"] for part in parts_of(grinder.folder / "out")]

    flags = [*CACHES, "--cache-sim=yes", "--combine-dumps=yes", "--dump-after=spans_pages"]
    assert both(*CALLGRIND, *flags, program("grind_shapes.S", "-g"))(reads_by_part) == [1, 1, 1, 0]


def test_the_longjmp_that_ends_a_part_counts_once(both, client):
    def totals(grinder):
        parts = parts_of(grinder.folder / "out")
        return [sum(part.total[e] for part in parts) for e in ("Ir", "Dr", "Dw", "Bc", "Bi")]

    flags = [*CALLGRIND, *CACHES, "--cache-sim=yes", "--branch-sim=yes", "--combine-dumps=yes"]
    whole = []
    both(*flags, "--dump-after=none", client, "leaps")(lambda each: whole.append(totals(each)))
    alike = both(*flags, "--dump-after=leap", client, "leaps")
    assert alike(lambda each: len(parts_of(each.folder / "out"))) == 6
    assert alike(lambda each: totals(each) in whole)


@pytest.mark.parametrize(
    "patterns", [["work"], ["bench_outer"], ["bench_*"], ["bench_o*", "*_outer"]], ids=" ".join
)
def test_toggle_collect_gives_the_same_total_and_calls(both, client, patterns):
    alike = both(*CALLGRIND, *(f"--toggle-collect={each}" for each in patterns), client, "calls")
    assert alike(lambda each: each.part("out").total["Ir"])
    assert alike(lambda each: each.part("out").calls["work"])


def test_threads_get_files_of_their_own(both, client):
    files = both(*CALLGRIND, "--separate-threads=yes", client, "threads")(work_by_part)
    assert list(files) == ["out-01", "out-02"]


def test_instrumentation_starts_with_empty_caches(both, client):
    alike = both(*CALLGRIND, *CACHES, "--instr-atstart=no", client, "instruments")
    assert alike(lambda each: each.part("out").own["work"]["Ir"])
    assert alike(lambda each: each.part("out").own["walk"]["DLmr"]) == 256


@pytest.mark.parametrize(
    "flags, followed",
    [
        ([], False),
        (["--trace-children=yes"], True),
        (["--trace-children=yes", "--trace-children-skip=/nothing,*/grind_cl?ent"], False),
        (["--trace-children=yes", "--trace-children-skip-by-arg=ask*"], False),
    ],
    ids=["default", "traced", "skipped", "skipped by argument"],
)
@pytest.mark.slow
def test_children_are_followed_as_asked(ours, real, client, flags, followed):
    for each in (ours, real):
        command = ["/bin/sh", "-c", f"{client} asks; exit 7"]
        result = each("--tool=cachegrind", "--cache-sim=no", *flags, *command, status=7)
        assert result.stdout == f"{int(followed)}\n"
        commands = {each.part(name).header["cmd"] for name in each.names()}
        assert commands == {" ".join(command)} | ({f"{client} asks"} if followed else set())


def test_a_signal_ends_it_as_it_ends_the_command(both, client):
    assert both(*CALLGRIND, client, "dies", status=-10)(work_by_part)["out"][0][2]
