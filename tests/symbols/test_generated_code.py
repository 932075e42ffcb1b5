"""Generated code has the name that was right at the time of the sample, or none and the reason."""

import os
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

import pytest
from support.counting import needs_exact, needs_perf, needs_root
from support.recordings import record, running, script
from support.reports import counts
from support.run import run

from symbols.test_symbols import CLOCK, hottest, must, remarks

pytestmark = needs_exact


@pytest.fixture
def jit(program):
    return program("names_jit.c")


def remove_lists(folder, pid):
    Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    (folder / f"jit-{pid}.dump").unlink(missing_ok=True)


def generated(path):
    """Samples in generated code, by the right name and the one given."""
    lines = (line.split() for line in script(path, "-G", "-F", "comm,ip,sym,dso"))
    return Counter((words[0], words[2]) for words in lines if "/perf-" in words[3])


def assert_never_wrong(path, *names):
    found = generated(path)
    assert {given for right, given in found if given != right} <= {"[unknown]"}, found
    assert all(found[name, name] for name in names), found
    return found


@pytest.mark.parametrize("form", ["map", "dump"])
@pytest.mark.slow
def test_functions_that_had_one_address_in_turn_are_told_apart_and_kept(jit, data, form):
    result = record(data, *CLOCK, jit, form, "first", "second", "third", cwd=data.parent)
    remove_lists(data.parent, int(result.stdout))
    assert_never_wrong(data, "third", *(["first", "second"] if form == "dump" else []))


def test_the_exact_engines_samples_are_named_by_their_time(jit, data):
    flags = ("--engine=exact", "-c", 1000003)
    result = record(data, *flags, jit, "dump", "first", "second", cwd=data.parent)
    remove_lists(data.parent, int(result.stdout))
    names = [line.split()[1] for line in script(data, "-F", "ip,sym,dso") if "/perf-" in line]
    assert names == sorted(names) and set(names) == {"first", "second"}


@pytest.mark.parametrize("form", ["map", "dump", "none"])
def test_exact_samples_come_in_batches_unless_a_list_needs_their_times(program, data, form):
    jit = program("names_jit.c", *["-DAT_EXIT"] * (form == "none"))
    result = record(data, "--engine=exact", "-c", 1000003, jit, form, "first", cwd=data.parent)
    remove_lists(data.parent, int(result.stdout))
    times = [float(line.strip(" :")) for line in script(data, "--ns", "-F", "time")]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert (median(gaps) < mean(gaps) / 30) == (form == "none")


@pytest.mark.parametrize("form", ["map", "dump"])
@pytest.mark.slow
def test_a_child_keeps_the_code_that_it_was_forked_with(jit, data, form):
    result = record(data, *CLOCK, jit, form, "first", "fork", "second", cwd=data.parent)
    remove_lists(data.parent, int(result.stdout))
    assert_never_wrong(data, "second", *(["first"] if form == "dump" else []))


def test_sums_over_time_get_no_name_where_the_code_was_replaced(jit, data):
    result = record(data, "--engine=exact", jit, "dump", "first", "second", cwd=data.parent)
    remove_lists(data.parent, int(result.stdout))
    assert counts(data).get("second", 0) < 0.9 * sum(counts(data).values())
    assert "first" in counts(data) or "several functions had their address" in remarks(data)


@needs_perf
@pytest.mark.slow
def test_a_map_that_nobody_watched_names_only_what_was_never_replaced(jit, data):
    for names, given in ((["only"], "only"), (["first", "second"], "[unknown]")):
        pid = int(must("perf", "record", "-N", *CLOCK, "-o", data, jit, "map", *names))
        try:
            assert {name for _, name in generated(data)} == {given}
            assert ("several functions" in remarks(data)) == (given == "[unknown]")
        finally:
            remove_lists(data.parent, pid)
    assert "no names for generated code: record with --runtime-names" in remarks(data)


@needs_perf
def test_perfs_recording_of_a_jitdump_is_read_before_and_after_inject(jit, data):
    options = dict(cwd=data.parent, env=os.environ | {"HOME": str(data.parent)})
    command = [jit, "dump", "first", "second"]
    must("perf", "record", "-N", "-k", "mono", *CLOCK, "-o", data, *command, **options)
    before = assert_never_wrong(data, "first", "second")
    must("perf", "inject", "--jit", "-i", data, "-o", "injected", **options)
    after = counts(data.with_name("injected"), column="self_samples")
    assert (after["first"], after["second"]) == (
        before["first", "first"],
        before["second", "second"],
    )
    assert remarks(data.with_name("injected")) == ""


def test_the_map_of_an_earlier_process_with_that_pid_is_not_used(jit, data):
    line = """map=/tmp/perf-$$.map; echo "0 7fffffffffff stale" >$map; touch -d yesterday $map
        exec "$0" dump '' """
    result = record(data, *CLOCK, "sh", "-c", line, jit, cwd=data.parent)
    try:
        assert "stale" not in counts(data)
        assert "an earlier process with that pid" in remarks(data)
    finally:
        remove_lists(data.parent, int(result.stdout))


@needs_root
def test_a_containers_map_outlives_the_container(jit, data):
    line = 'exec 3<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/3 map "$@"'
    container = ("unshare", "-mp", "--kill-child", "sh", "-c", line, jit)
    if run(*container).returncode:
        pytest.skip("no container can be made here")
    with running(*container, *["inside"] * 3000) as launcher:
        launcher.stdout.readline()
        pid = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().strip()
        record(data, *CLOCK, "-p", pid, jit, "dump", "outside", cwd=data.parent)
    assert hottest(data) == "inside"
