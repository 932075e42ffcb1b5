"""What all commands share: the dispatch, bad usage, help and the version."""

import re

import pytest
from support.manual import commands, help_of
from support.run import ROOT, TALLY, run, tally
from support.terminal import on_terminal

VERSION = re.search(r"version: '(.*)'", (ROOT / "meson.build").read_text())[1]


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("stta", 2, "unknown command 'stta'; did you mean 'stat'?"),
        ("frobnicate", 2, "unknown command 'frobnicate'; see 'tally help'"),
        ("trace", 2, "perf's command 'trace' is not supported; see 'tally help'"),
        ("--verison", 2, "unknown option '--verison'; did you mean '--version'?"),
        ("help recrod", 2, "unknown command 'recrod'; did you mean 'record'?"),
        ("version now", 2, "unexpected argument 'now'; see 'tally version --help'"),
        ("stat --evnet=x ls", 125, "unknown option '--evnet'; did you mean '--event'?"),
        ("stat -dY ls", 125, "unknown option '-Y'; see 'tally stat --help'"),
        ("stat -e", 125, "-e needs a value: EVENTS"),
        ("stat --strict=1 ls", 125, "--strict takes no value"),
        ("stat --engine=fast ls", 125, "--engine: 'fast' is not auto, kernel or exact"),
        ("compare --runs 1e3", 2, "--runs: '1e3' is not a whole number"),
        ("compare -r0", 2, "-r: 0 is not between 1 and 100000"),
        ("record -c 99999999999999999999 ls", 125, "-c: 99999999999999999999 is too large"),
        ("record -c 0 ls", 125, "-c: 0 is less than 1"),
        ("compare --fail-above=nan", 2, "--fail-above: 'nan' is not a number such as 2 or 0.5"),
        ("stat --bpf-counters ls", 125, "perf's option --bpf-counters is not supported"),
        ("stat --\x1b[2J", 125, r"unknown option '--\x1b[2J'; see 'tally stat --help'"),
    ],
)
def test_bad_usage_gets_one_line(line, status, message):
    result = tally(*line.split())
    assert (result.returncode, result.stdout, result.stderr) == (status, "", f"tally: {message}\n")


@pytest.mark.parametrize(
    "line, said",
    [
        ("stat -r2 --repeat=3", "--repeat takes one value: '3' replaces '2'"),
        ("stat --pre=a --pre=b", "--pre takes one value: 'b' replaces 'a'"),
        ("record -C0 -C1", "-C takes one value: '1' replaces '0'"),
        ("record --call-graph=fp --call-graph=lbr", "--call-graph takes one value: 'lbr' rep"),
        ("report -e a -e b", "-e takes one value: 'b' replaces 'a'"),
        ("script -F comm -F pid", "-F: 'pid' replaces an earlier choice"),
        ("compare --save=a --save=b", "--save takes one value: 'b' replaces 'a'"),
        ("stat -r2 -r2 -e cs -e faults -dd", None),
        ("record -e cs -e faults -p1 -p2 -j any -j u", None),
        *((f"{each} --only-in=a --only-in=b", None) for each in ("stat", "record", "compare")),
        ("report -s comm -s dso -S a -S b", None),
        ("script -F comm -F +pid", None),
    ],
)
def test_a_second_use_adds_or_is_reported(line, said):
    result = tally(*line.split(), "--help")
    assert result.returncode == 0
    assert result.stderr.startswith(f"tally: {said}") if said else result.stderr == ""


def test_no_option_with_one_value_takes_a_second_in_silence():
    single = r"FILE|DIR|N|MS|HZ|SEP|PLACE|CHANNEL|LEVEL|PERCENT|TEXT|PID"
    found = [
        (command, option)
        for command in commands()
        for option in re.findall(
            rf"^ +(?:-\w, )?(--[\w-]+)\W+(?:{single})\b", help_of(command), re.M
        )
        if option != "--metrics-file"  # each one adds
    ]
    assert len(found) > 30
    for command, option in found:
        said = tally(command, f"{option}=1", f"{option}=2", "--help").stderr
        assert said == f"tally: {option} takes one value: '2' replaces '1'\n", command


def test_a_refused_letter_is_named_with_what_to_do():
    message = tally("stat", "-T", "ls").stderr
    assert message.startswith("tally: perf's option -T (--transaction) is not supported: ")


def test_an_ambiguous_beginning_lists_what_it_could_be():
    message = tally("stat", "--interval", "1", "ls").stderr
    assert message.startswith("tally: ambiguous option '--interval'; did you mean '--interval-")


def test_a_bad_variable_is_named():
    result = tally("stat", "true", env={"TALLY_ENGINE": "fast"})
    assert result.stderr == "tally: TALLY_ENGINE: 'fast' is not auto, kernel or exact\n"


@pytest.mark.parametrize("word", ["--version", "-v", "version"])
def test_the_version_is_the_projects(word):
    assert tally(word).stdout == f"tally version {VERSION}\n"


def test_a_link_named_perf_answers_as_its_callers_expect(tmp_path):
    perf = tmp_path / "perf"
    perf.symlink_to(TALLY)
    assert run(perf, "--version").stdout == f"perf version 6.1.0 (tally {VERSION})\n"
    features = run(perf, "version", "--build-options").stdout
    assert " zstd: [ on  ]" in features and " aio: [ OFF ]" in features
    assert "--switch-events" in run(perf, "record", "--help").stdout
    assert run(perf, "--no-pager", "stat", "-n", "sh", "-c", "exit 7").returncode == 7


def test_with_no_command_the_help_is_an_error():
    result = tally()
    assert (result.returncode, result.stdout, result.stderr) == (2, "", tally("--help").stdout)


def test_every_command_has_help_with_examples():
    assert {"stat", "record", "compare"} < set(commands())
    for name in commands():
        text = tally(name, "--help").stdout
        assert text == tally(name, "-h").stdout == tally("help", name).stdout
        prose, examples = text.split("\nExamples:\n")
        assert prose.startswith(f"usage: tally {name} ") and f"tally {name}" in examples
        assert max(map(len, prose.splitlines())) <= 80


def test_help_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        result = tally("help", stdout=full)
    assert result.returncode == 2 and "No space left on device" in result.stderr


@pytest.mark.parametrize(
    "variables, coloured",
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
@pytest.mark.parametrize("command", ["help", "doctor"])
def test_colour_follows_the_terminal(command, variables, coloured):
    assert bool(re.search(r"\x1b\[\d+m", on_terminal(TALLY, command, **variables))) == coloured
