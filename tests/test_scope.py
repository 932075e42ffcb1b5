"""--start-at, --only-in and regions. Page faults stand in for hardware events, being as exact."""

import os
import platform
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.run import PROGRAMS, TALLY, compile_program, json_rows, run, tally

KERNEL = ["--engine=kernel", "-e", "page-faults:u"]
EXACT = ["--engine=exact", "-e", "instructions:u"]
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the exact engine is x86-64")


def stat(*arguments, status=0, **options):
    """The row of totals, and the row of each region by its name."""
    result = tally("stat", "-j", *arguments, **options)
    assert result.returncode == status, result.stderr
    return split_rows(result.stderr)


def split_rows(text):
    rows = json_rows(text)
    (total,) = [row for row in rows if "region" not in row]
    return total, {row["region"]: row for row in rows if "region" in row}


def counts(regions):
    return {name: (row["count"], row["entries"]) for name, row in regions.items()}


@pytest.fixture(scope="module")
def scenario(program):
    return program("scope.c")


@pytest.fixture(scope="module")
def cpp(program):
    return program("scope_names.cc")


@pytest.fixture(scope="module")
def plugin(program):
    return program("scope_plugin.c", "-DPLUGIN", "-shared", "-fPIC")


@pytest.mark.parametrize(
    "function, name, faults",
    [
        ("work", "calls", 60),
        ("callee", "calls", 30),
        ("descend", "recursion", 20),
        ("pong", "mutual", 23),
        ("work", "threads", 200),
        ("work", "escape-elsewhere", 60),
        ("descend", "escape-elsewhere", 20),
    ],
)
def test_only_in_counts_calls_with_their_callees_once(scenario, function, name, faults):
    total, _ = stat(*KERNEL, "--only-in", function, scenario, name)
    assert (total["status"], total["count"]) == ("counted", faults)


@pytest.mark.parametrize("flags", [["-static"], ["-no-pie"], ["-O0"]])
def test_only_in_works_however_the_program_is_linked(program, flags):
    assert stat(*KERNEL, "--only-in=work", program("scope.c", *flags), "calls")[0]["count"] == 60


def test_a_call_that_exits_counts_to_the_end(scenario):
    total, _ = stat(*KERNEL, "--only-in=quit", scenario, "quit", status=7)
    assert 30 <= total["count"] <= 33  # _exit's own pages may be cold


def test_a_child_forked_in_a_call_counts_until_it_returns(scenario):
    total, _ = stat(*KERNEL, "--only-in=split", scenario, "forks")
    assert 1000 <= total["count"] < 1100  # and the pages that each side copies on writing


def test_only_in_follows_a_shell_into_its_children(scenario):
    line = f"{scenario} calls; {scenario} calls & {scenario} threads; wait"
    assert stat(*KERNEL, "--only-in=work", "sh", "-c", line)[0]["count"] == 320


def test_start_at_and_only_in_combine(scenario):
    total, _ = stat(*KERNEL, "--start-at=callee", "--only-in=work", scenario, "calls")
    assert total["count"] == 50
    total, _ = stat(*KERNEL, "--start-at=work", "--only-in=work", scenario, "calls")
    assert total["count"] == 60


def test_later_starts_count_less(scenario):
    exec_, entry, main, work = (
        stat(*KERNEL, "--start-at", start, scenario, "calls")[0]["count"]
        for start in ("exec", "entry", "main", "work")
    )
    assert exec_ > entry >= main >= work + 100
    assert 360 <= work < 380  # and the first run of the code that exits


def test_after_the_start_the_program_is_untraced_and_its_children_count(scenario, tmp_path):
    plain = tmp_path / "plain"
    run("objcopy", "--remove-section=.note.tally", scenario, plain, check=True)
    assert 5000 <= stat(*KERNEL, "--start-at=split", plain, "forks")[0]["count"] < 5100
    result = tally("stat", *KERNEL, "--start-at=entry", "grep", "TracerPid", "/proc/self/status")
    assert result.stdout == "TracerPid:\t0\n"


def test_a_program_with_no_markers_is_not_traced():
    result = tally("stat", *KERNEL, "grep", "TracerPid", "/proc/self/status")
    assert result.stdout == "TracerPid:\t0\n"


@pytest.mark.parametrize("option", ["--start-at", "--only-in"])
def test_a_function_that_is_never_reached_reads_zero_with_the_cause(scenario, option):
    total, _ = stat(*KERNEL, option, "never", scenario, "calls")
    assert (total["status"], total["count"], total["cause"]) == ("idle", 0, "scope-not-reached")


def test_a_call_left_by_longjmp_gives_a_cause_and_no_number(scenario):
    total, _ = stat(*KERNEL, "--only-in=leap", scenario, "escape")
    assert (total["count"], total["cause"]) == (None, "scope-unsupported")


def test_a_call_left_by_a_throw_gives_a_cause_and_no_number(cpp):
    assert stat(*KERNEL, "--only-in=shop::refuse", cpp)[0]["count"] == 2
    total, _ = stat(*KERNEL, "--only-in=shop::refuse", cpp, "throw")
    assert (total["count"], total["cause"]) == (None, "scope-unsupported")


@pytest.mark.parametrize(
    "name, faults",
    [
        ("shop::add", 210),
        ("shop::add(int)", 10),
        (" shop::add( double ) ", 200),
        ("_ZN4shop3addEi", 10),
        ("shop::fill<3>", 3),
    ],
)
def test_cpp_names_match_as_they_are_written(cpp, name, faults):
    assert stat(*KERNEL, "--only-in", name, cpp)[0]["count"] == faults


@needs_x86
def test_more_functions_than_breakpoints_gives_a_cause(cpp):
    total, _ = stat(*KERNEL, "--only-in=shop::fill", cpp)
    assert total["cause"] == "scope-unsupported"
    assert total["detail"] == "shop::fill names 5 functions, too many for the hardware breakpoints"


@pytest.mark.parametrize("option", ["--start-at", "--only-in"])
def test_an_unknown_name_is_refused_with_the_nearest(scenario, option):
    result = tally("stat", option, "descnd", scenario, "quit")
    assert result.returncode == 125
    assert result.stderr == (
        f"tally: {option}: no function 'descnd' in {scenario} or its libraries;"
        " did you mean 'descend'?\n"
    )


def test_a_cpp_name_is_suggested_with_its_namespace(cpp):
    assert "'shop::refuse'" in tally("stat", "--only-in=refuse", cpp).stderr


@needs_x86
def test_a_function_picked_at_load_time_is_refused(scenario):
    result = tally("stat", "--only-in=strspn", scenario)
    assert result.returncode == 125
    assert "'strspn' only picks one of several functions at load time" in result.stderr


def test_functions_and_markers_are_found_in_a_needed_library(program, plugin):
    linked = program("scope_plugin.c", "-DLINKED", str(plugin))
    assert counts(stat(*KERNEL, linked)[1]) == {"plugin": (50, 1)}
    assert stat(*KERNEL, "--only-in=plugin_work", linked)[0]["count"] == 50


def test_a_library_that_is_loaded_twice_is_followed(program, plugin):
    loader = program("scope_plugin.c")
    total, regions = stat(*KERNEL, "--only-in=plugin_work", loader, plugin, plugin)
    assert (total["count"], counts(regions)) == (100, {"plugin": (100, 2)})


def test_regions_nest_and_count_once_within_themselves(scenario):
    assert counts(stat(*KERNEL, scenario, "nested")[1]) == {"outer": (70, 1), "inner": (60, 6)}


def test_a_region_counts_only_its_own_thread(scenario):
    assert counts(stat(*KERNEL, scenario, "threads")[1]) == {"thread": (500, 100)}


def test_markers_work_in_cpp_templates(cpp):
    assert counts(stat(*KERNEL, cpp)[1]) == {"fill": (15, 5)}


def test_markers_survive_stripping_and_a_path_with_spaces(tmp_path):
    output = tmp_path / "mon été"
    compile_program(PROGRAMS / "scope.c", output, "-s", "-ffunction-sections", "-Wl,--gc-sections")
    assert counts(stat(*KERNEL, "env", output, "nested")[1])["outer"] == (70, 1)


@pytest.mark.parametrize("engine", [KERNEL, pytest.param(EXACT, marks=needs_x86)])
def test_unbalanced_markers_are_reported(scenario, engine):
    _, regions = stat(*engine, scenario, "unbalanced")
    assert {name for name, row in regions.items() if row.get("cause") == "region-unbalanced"} == {
        "never begun",
        "never ended",
    }
    assert regions["whole"]["status"] == "counted"


def test_stops_are_not_counted_as_context_switches(scenario):
    if os.geteuid():
        pytest.skip("only root sees context switches")
    _, regions = stat("--engine=kernel", "-e", "context-switches", scenario, "threads")
    assert regions["thread"]["disturbed"]
    assert regions["thread"]["count"] < 100  # at least one for each entry otherwise


def test_the_programs_own_sigtrap_reaches_it(scenario):
    total, _ = stat(*KERNEL, "--only-in=work", scenario, "own-trap", status=signal.SIGTRAP)
    assert total["count"] == 60


def serving(*command):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen([str(word) for word in command], bufsize=0, **pipes)


def ask(server):
    server.stdin.write(b"x")
    assert server.stdout.read(1) == b"x"


def wait_for_status(pid, line, present=True):
    while (line in Path(f"/proc/{pid}/status").read_text()) != present:
        time.sleep(0.005)


def test_a_daemon_goes_on_without_its_breakpoints(scenario):
    with serving(TALLY, "stat", *KERNEL, "--only-in=work", scenario, "daemonize") as command:
        assert command.wait() == 0
        ask(command)
        ask(command)


def test_an_attached_process_is_counted_and_left_intact(scenario):
    with serving(scenario, "serve") as server:
        ask(server)
        with serving(TALLY, "stat", "-j", *KERNEL, "--only-in=work", "-p", server.pid) as counter:
            wait_for_status(server.pid, "TracerPid:\t0\n", present=False)
            for _ in range(6):
                ask(server)
            counter.send_signal(signal.SIGINT)
            total, _ = split_rows(counter.communicate()[1].decode())
        assert total["count"] in (100, 120)  # the first request may come before the breakpoints
        ask(server)


def test_a_traced_command_can_be_stopped_and_continued(scenario):
    with serving(TALLY, "stat", "-j", *KERNEL, scenario, "serve") as counter:
        ask(counter)
        (pid,) = Path(f"/proc/{counter.pid}/task/{counter.pid}/children").read_text().split()
        os.kill(int(pid), signal.SIGSTOP)
        wait_for_status(pid, "State:\tt")
        os.kill(int(pid), signal.SIGCONT)
        ask(counter)
        _, regions = split_rows(counter.communicate()[1].decode())
    assert counts(regions) == {"request": (40, 2)}


@needs_x86
def test_exact_only_in_counts_to_the_instruction(program):
    total, _ = stat(*EXACT, "--only-in=spin", program("scope_loop.c"))
    assert total["count"] == 2001 + 1000001


@needs_x86
def test_an_exact_region_is_within_ten_instructions(program):
    _, regions = stat(*EXACT, program("scope_loop.c"))
    assert 1000001 <= regions["loop"]["count"] <= 1000011


@needs_x86
def test_exact_starts_differ_by_the_instructions_between_them(program):
    exec_, entry, main, spin = (
        stat(*EXACT, "--reproducible", "--start-at", start, program("scope_loop.c"))[0]["count"]
        for start in ("exec", "entry", "main", "spin")
    )
    assert exec_ > entry + 10000 and entry > main > spin > 1002002
    assert main - spin <= 4  # a frame, the argument and the call


@needs_x86
def test_exact_calls_cost_the_same_in_any_thread_or_depth(scenario):
    def inside(function, name):
        return stat(*EXACT, "--only-in", function, scenario, name)[0]["count"]

    assert inside("descend", "recursion") == inside("descend", "escape-elsewhere") > 0
    assert inside("work", "threads") % 100 == 0 < inside("work", "threads")
    assert 0 < inside("leap", "escape") < 2000  # touch(100), after the longjmp, is outside


@needs_x86
def test_exact_regions_nest_and_belong_to_threads(scenario):
    _, regions = stat(*EXACT, scenario, "nested")
    assert (regions["outer"]["entries"], regions["inner"]["entries"]) == (1, 6)
    assert regions["outer"]["count"] > regions["inner"]["count"] > 60
    _, regions = stat(*EXACT, scenario, "threads")
    assert (regions["thread"]["entries"], regions["thread"]["count"] % 100) == (100, 0)
