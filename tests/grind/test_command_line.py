"""Options, files and refusals of tally under the name valgrind."""

import os
import re

import pytest
from support.counting import needs_exact, needs_x86
from support.grinding import needs_valgrind
from support.run import run

pytestmark = needs_exact


def test_version_says_that_it_is_tally(ours):
    assert re.fullmatch(r"valgrind-3\.19\.0 \(tally [\d.]+\)\n", ours("--version").stdout)
    assert "--toggle-collect" in ours("--help").stdout


@pytest.mark.parametrize(
    "flags, words",
    [
        ("", "the default tool, memcheck, is not supported"),
        ("--tool=dhat", "the tool 'dhat' is not supported"),
        ("--tool=massif --version", "the tool 'massif' is not supported"),
        ("--tool=callgrind --leak-check=full", "unknown option: --leak-check=full"),
        ("--tool=callgrind --dump-lines=no", "--dump-line'"),
        ("--tool=callgrind --cycle-estimation=yes", "--cycle-estimation=yes: not supported"),
        ("--tool=callgrind --obj-skip=libc.so", "--obj-skip=libc.so: not supported"),
        ("--tool=callgrind --collect-jumps=yes", "--collect-jumps=yes: not supported"),
        ("--tool=cachegrind --toggle-collect=f", "it is an option of callgrind"),
        ("--tool=cachegrind --cache-sim=maybe", "--cache-sim=maybe: expected yes|no"),
        ("--tool=cachegrind --cache-sim", "expected '=' and a value"),
        ("--tool=cachegrind --D1=32768,8", "expected SIZE,WAYS,LINE"),
        ("--tool=cachegrind --D1=32768,8,63", "a line is a power of two"),
        ("--tool=cachegrind --log-file=%q{NOT_SET}", "'NOT_SET' is not set"),
        ("--tool=cachegrind --log-file=a%", "expected p, n, q or % after %"),
    ],
)
def test_refusals_name_their_cause_and_run_nothing(ours, flags, words):
    assert words in ours(*flags.split(), "touch", "ran", status=1).stderr
    assert not ours.names()


@pytest.mark.parametrize("flag", ["--log-file", "--callgrind-out-file"])
def test_a_file_that_cannot_be_written_is_known_before_the_run(ours, flag):
    result = ours("--tool=callgrind", f"{flag}=no/file", "touch", "ran", status=125)
    assert "no/file" in result.stderr
    assert not ours.names()


def test_a_missing_program_leaves_no_file(ours):
    assert "no-such-program" in ours("--tool=callgrind", "no-such-program", status=127).stderr
    assert not ours.names()


def test_defaults_come_from_the_environment_and_a_file(ours):
    (ours.folder / ".valgrindrc").write_text("\ufeff--memcheck:leak-check=full\r\n-q\r\n")
    (ours.folder / ".valgrindrc").chmod(0o644)
    options = "--tool=cachegrind --cachegrind:cache-sim=no --cachegrind-out-file=%q{NAME}.%%"
    assert not ours("--", "true", env=os.environ | {"VALGRIND_OPTS": options, "NAME": "a"}).stderr
    assert ours.part("a.%").events == ["Ir"]


def test_a_command_that_is_not_followed_is_named(ours):
    assert "see --trace-children" in ours("-q", "--tool=callgrind", "env", "true").stderr


def test_a_line_break_in_an_argument_stays_in_its_line(ours):
    ours("--tool=callgrind", "--callgrind-out-file=out", "true", "a\nevents: X")
    assert ours.part("out").events == ["Ir"]


def test_a_process_that_outlives_the_command_is_marked(ours):
    script = "exec 3<&0; read line <&3 >/dev/null 2>&1 & true"
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "w"):
        script = f"exec >/dev/null 2>&1; {script}"
        result = ours("-q", "--tool=callgrind", "sh", "-c", script, stdin=stdin)
    assert "still running when the command ended" in result.stderr
    assert sorted("Incomplete" in ours.part(name).header for name in ours.names()) == [False, True]


@needs_valgrind
def test_a_forked_child_has_its_own_costs_and_log(ours, client):
    ours("--tool=callgrind", "--log-file=log.%p", client, "forks", "3", status=3)
    writes = {}
    for name in ours.names()[:2]:
        part = ours.part(name)
        log = (ours.folder / f"log.{part.header['pid']}").read_text()
        assert f"Collected : {part.total['Ir']}\n" in log
        writes[part.own["work"]["Ir"]] = (part.header["pid"], re.findall(r"PID: (\d+)", log)[0])
    parent, child = (writes[cost] for cost in sorted(writes))
    assert child[1] == parent[0]


@needs_valgrind
def test_a_request_that_is_not_served_is_named(ours, client):
    assert "VALGRIND_PRINTF is not supported" in ours("--tool=callgrind", client, "prints").stderr


@needs_x86
def test_a_refusal_by_the_engine_leaves_no_profile(ours, program):
    executable = program("exact/exit32.S", "-m32")
    if run("sh", "-c", executable).returncode == 126:
        pytest.skip("this kernel runs no 32-bit programs")
    flags = ["--tool=callgrind", "--trace-children=yes"]
    result = ours(*flags, "sh", "-c", f"/bin/true; {executable}; echo went on", status=125)
    assert "32-bit" in result.stderr and "refs" not in result.stderr
    assert (result.stdout, ours.names()) == ("went on\n", [])


@needs_x86
def test_calls_of_two_coroutines_end_out_of_turn(ours, program):
    built = program("exact/call_graph.c", "-O2", "-no-pie", "-pthread", "-Wl,-z,now")
    flags = ["--dump-after=resumer", "--dump-after=yielder", "--combine-dumps=yes"]
    ours("--tool=callgrind", "--callgrind-out-file=out", *flags, built, "coroutine")
    ended = re.findall(r"Trigger: --dump-after=(\w+)", (ours.folder / "out").read_text())
    assert ended[:19] == ["resumer"] + ["yielder", "resumer"] * 9
