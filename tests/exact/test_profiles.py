"""Exact profiles hold what the single-stepper saw, and what the programs are known to do."""

import re
import shutil
import struct
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

import pytest
from exact import random_program
from exact.engine import natively
from support.counting import needs_perf, without_pmu
from support.recordings import (
    SAMPLE,
    perf_script,
    record,
    recorder,
    records_in,
    running,
    script,
    wait_for_file,
)
from support.run import PROGRAMS, TALLY, peak_of_tally, tally

EXACT_IP = 1 << 14


class Sample(NamedTuple):
    ip: int
    pid: int
    tid: int
    time: int
    period: int


def samples_in(path):
    data = path.read_bytes()
    offsets = [offset for offset, kind, _ in records_in(data) if kind == SAMPLE]
    assert all(struct.unpack_from("<H", data, offset + 4)[0] & EXACT_IP for offset in offsets)
    return [Sample(*struct.unpack_from("<QiiQQ", data, offset + 8)) for offset in offsets]


def profile(data, *arguments, **options):
    outcome = natively(TALLY, "record", "-q", "--engine=exact", "-o", data, *arguments, **options)
    assert outcome.status == 0
    return samples_in(data)


def totals(path, *fields, read=script):
    """The sum of the periods for each combination of the fields."""
    sums = Counter()
    for line in read(path, "-G", "-F", ",".join(["period", "ip", *fields])):
        period, _, *place = line.split()
        sums[" ".join(place)] += int(period)
    return sums


def stacks(path):
    """The names in each sample's stack, innermost first."""
    blocks = "\n".join(script(path, "--no-inline", "-F", "ip,sym")).strip().split("\n\n")
    return [[line.split()[1] for line in block.strip().splitlines()] for block in blocks]


@pytest.fixture
def calls(program):
    return program("record_calls.c", "-fomit-frame-pointer")


@pytest.mark.parametrize("seed", [101, 102, 103])
def test_profiles_of_a_random_program_are_the_steppers_trace(step, data, seed):
    executable = random_program.build(data.parent, seed)
    orders = random_program.settings() + random_program.rounds(1)
    trace = [each.pc for each in step(executable, input=orders).steps]
    for environment in ({}, {"TALLY_CACHE_KB": "64"}):
        sums = Counter()
        for sample in profile(data, executable, env=environment, input=orders):
            sums[sample.ip] += sample.period
        assert sums == Counter(trace)
    for period, options in ((1, ()), (7, ("-g",)), (1000, ())):
        samples = profile(data, "-c", period, *options, executable, input=orders)
        assert [sample.ip for sample in samples] == trace[period - 1 :: period]
        assert {sample.period for sample in samples} == {period}


def test_the_periods_of_a_real_program_sum_to_its_count(data):
    result = record(data, "--engine=exact", "sh", "-c", "ls -l /usr/bin | sort | gzip >/dev/null")
    count = int(re.search(r"(\d+) instructions, each counted at its address", result.stderr)[1])
    assert sum(sample.period for sample in samples_in(data)) == count > 1000000
    assert "([unknown])" not in totals(data, "dso")


@pytest.mark.parametrize(
    "case, expected",
    [("recursion", 10001), ("threads", 400002), ("fork", 10001), ("signal", 10001)],
)
def test_a_function_gets_its_exact_count_in_any_task(calls, data, case, expected):
    profile(data, calls, case)
    assert totals(data, "sym")["leaf"] == expected


def test_a_program_that_is_killed_keeps_its_counts(calls, data):
    assert tally("record", "--engine=exact", "-o", data, calls, "crash").returncode == 137
    assert totals(data, "sym")["leaf"] == 10001


def test_counts_before_and_after_exec_go_to_their_own_programs(program, data):
    first = program("record_calls.c", "-no-pie")
    second = shutil.copy(first, data.parent / "second")
    profile(data, first, "exec", second)
    sums = totals(data, "sym", "dso")
    assert (sums[f"leaf ({first})"], sums[f"leaf ({second})"]) == (1401, 10001)


@pytest.mark.parametrize("read", [script, pytest.param(perf_script, marks=needs_perf)])
@pytest.mark.parametrize("options", [(), ("-c", "1")])
def test_libraries_that_share_an_address_keep_their_own_counts(program, calls, data, options, read):
    plugin = program("record_plugin.c", "-shared")
    first, second = (shutil.copy(plugin, data.parent / name) for name in ("a.so", "b.so"))
    arguments = ("--start-at=plugins", calls, "plugins", first, second, first)
    result = record(data, "--engine=exact", *options, *arguments)
    assert len(set(result.stdout.split())) == 1
    sums = totals(data, "sym", "dso", read=read)
    assert (sums[f"entry ({first})"], sums[f"entry ({second})"]) == (2001 + 8001, 4001)


def test_each_thread_is_sampled_at_its_own_every_nth_instruction(calls, data):
    samples = profile(data, "-c", "10000", "--only-in=leaf", calls, "threads")
    assert sorted(Counter(sample.tid for sample in samples).values()) == [10, 30]


@pytest.mark.parametrize(
    "case, callers",
    [
        ("recursion", "recurse recurse recurse recurse main"),
        ("deep", "recurse " * 1001 + "main"),
        ("tail", "main"),
        ("longjmp", "recurse main"),
        ("after-signal", "recurse main"),
        ("signal", r"handler .*raise.* main"),
        ("fork", "child main"),
        ("threads", r"worker \S+ \S+$"),
    ],
    ids=lambda value: value[:20],
)
def test_stacks_are_true_without_frame_pointers(calls, data, case, callers):
    profile(data, "-c", "997", "-g", calls, case)
    in_leaf = [" ".join(names[1:]) for names in stacks(data) if names[0] == "leaf"]
    assert len(in_leaf) >= 10 and len(set(in_leaf)) == 1
    assert re.match(callers, in_leaf[0])
    assert case == "threads" or in_leaf[0].endswith(" _start")


@needs_perf
@pytest.mark.parametrize("options", [(), ("-z",), ("-c", "101"), ("-c", "101", "-g")], ids=" ".join)
def test_perf_prints_the_same_lines(calls, data, options):
    record(data, "--engine=exact", *options, "--only-in=recurse", calls, "recursion")
    lines = script(data)
    assert any(" leaf+0x" in line for line in lines)
    assert lines == perf_script(data)


@needs_perf
def test_perf_report_gives_the_exact_total_from_a_pipe(calls, data):
    with data.open("wb") as pipe:
        record("-", "--engine=exact", "--only-in=leaf", calls, "recursion", stdout=pipe)
    report = natively("perf", "report", "-f", "--stdio", "-i", data).output.decode()
    assert "Event count (approx.): 10001\n" in report
    assert re.search(r"100.00% +record_calls +record_calls +\[\.\] leaf", report)


def test_a_running_process_is_profiled_and_goes_on(calls, data):
    with running(calls, "wait", stdin=subprocess.PIPE) as target:
        target.stdout.readline()
        with recorder(data, "--engine=exact", "-p", target.pid) as recording:
            wait_for_file(data, recording)
            target.stdin.close()
            assert (target.wait(), recording.wait()) == (0, 0)
    assert totals(data, "sym")["leaf"] == 10001


@without_pmu
def test_precise_instructions_with_no_pmu_use_the_engine_and_say_so(calls, data):
    result = record(data, "--strict", "-e", "instructions:pp", "-c", "1000", calls, "recursion")
    assert "recording instructions:u with the exact engine (no-pmu" in result.stderr
    assert len(samples_in(data)) > 100
    header = tally("script", "--header-only", "-i", data).stdout
    assert "sampled at exact instruction counts" in header and "instructions:pp" in header


def test_threads_can_fill_the_room_for_their_counters_and_then_get_a_cause(program, data):
    idle = program(PROGRAMS.parents[1] / "bench/programs/idle_threads.c", "-pthread")
    record(data, "--strict", "--call-graph=exact", "--only-in=main", idle, 1200)
    result = tally("record", "-o", data, "--call-graph=exact", "--only-in=main", idle, 1500)
    assert "no room for another thread's counters" in result.stderr


def test_the_counters_that_a_thread_never_steps_take_no_memory(data):
    """They are read twice a second. Python has 500 kB of them, and these threads run none of it."""
    sleepers = """import ctypes, sys, time
libc, thread = ctypes.CDLL(None), ctypes.c_void_p()
for _ in range(int(sys.argv[1])):
    assert not libc.pthread_create(ctypes.byref(thread), None, libc.pause, None)
time.sleep(1.5)"""
    command = "record", "--engine=exact", "--code-cache=none", "-o", data, sys.executable, "-c"
    few, many = (peak_of_tally(*command, sleepers, threads) for threads in (10, 410))
    assert (many - few) / 400 < 200
