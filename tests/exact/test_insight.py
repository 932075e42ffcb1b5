"""`tally engine`: where the engine's time went, and a translation beside its original."""

import platform
import re

import pytest
from exact.cases import named
from exact.engine import measure, symbols
from support.run import run, tally


def times(*arguments):
    result = tally("engine", *arguments)
    rows = re.findall(r"^ *(\S.*?) +(\d+) +\d+\.\d\d$", result.stderr, re.MULTILINE)
    return result, {work: int(count) for work, count in rows}


def test_times_count_each_kind_of_stop_and_pass_the_status_on():
    line = "trap : USR1; /bin/true; /bin/true; kill -USR1 $$; exit 3"
    result, counts = times("--code-cache=none", "sh", "-c", line)
    assert result.returncode == 3
    assert (counts["stops at execve"], counts["stops at fork and clone"]) == (3, 2)
    assert counts["stops for signals"] == 3  # and SIGCHLD twice
    assert counts["saving images"] == counts["of that, loading kept images"] == 0


def test_warm_run_loads_what_the_cold_one_saved_and_translates_little(tmp_path):
    (_, cold), (_, warm) = (times(f"--code-cache={tmp_path}", "ls") for _ in range(2))
    assert warm["of that, loading kept images"] == cold["saving images"] >= 3
    assert warm["finding and translating code"] * 10 < cold["finding and translating code"]


def test_most_changes_of_code_stop_no_thread(program):
    command = named("memory.c", "large_rwx_mapping_is_rewritten").command(program, 200)
    _, counts = times(*command)
    assert counts["stops for signals"] < 10 and 0 < counts["other stops"] < 400 / 3


@pytest.mark.parametrize(
    "case, is_guarded",
    [("small_rwx_mapping_is_rewritten", False), ("reserved_area_grows_and_is_rewritten", True)],
)
def test_a_page_is_write_protected_only_as_part_of_a_large_area(program, case, is_guarded):
    _, counts = times(*named("memory.c", case).command(program))
    assert (counts["stops for signals"] > 0) == is_guarded


def test_a_busy_page_is_protected_again_and_again(program):
    case = named("memory.c", "busy_pages_have_code_and_data_written_in_turn")
    _, counts = times(*case.command(program, 40_000_000))
    assert counts["stops for signals"] >= 10


def test_a_jump_to_known_code_on_another_page_is_linked_with_no_request(program):
    case = named("memory.c", "many_jumps_lead_to_a_routine_that_is_rewritten")
    few, many = (times("--code-cache=none", *case.command(program, n))[1] for n in (100, 1100))
    # One to translate each jump, and one to link it again after the rewriting.
    assert many["finding and translating code"] - few["finding and translating code"] < 2500


def test_a_page_stays_protected_though_idle_arguments_of_a_call_point_to_it(program):
    _, counts = times(*named("memory.c", "idle_arguments_point_to_the_code").command(program))
    assert counts["stops for signals"] > 0


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86-64")
def test_calls_of_a_function_in_another_image_ask_for_it_once(program):
    case = named("memory.c", "generated_code_calls_the_program_from_many_places")
    few, many = (times("--code-cache=none", *case.command(program, n))[1] for n in (1, 1000))
    assert many["finding and translating code"] - few["finding and translating code"] < 100


@pytest.mark.skipif(platform.machine() != "x86_64", reason="lists x86-64 only")
def test_listing_has_each_instruction_of_the_original(program):
    executable = program("exact/million.S")
    listing = tally("engine", "--show=_start", executable).stdout
    listed = {int(address, 16) for address in re.findall(r"^ *([0-9a-f]{6}) ", listing, re.M)}
    dumped = re.findall(r"^ *([0-9a-f]+):\t", run("objdump", "-d", executable).stdout, re.M)
    assert symbols(executable)["_start"] in listed
    assert {int(address, 16) for address in dumped} <= listed
    assert "lea r10, [r10+" in listing


@pytest.mark.skipif(platform.machine() != "x86_64", reason="lists x86-64 only")
def test_padding_after_a_call_ends_the_unit_and_still_counts_where_it_runs(program):
    executable = program("exact/padding.S")
    listing = tally("engine", "--show=never_returns", executable).stdout
    assert "call" in listing and "fsin" not in listing
    assert measure(executable).instructions == 2009


@pytest.mark.skipif(platform.machine() != "x86_64", reason="lists x86-64 only")
@pytest.mark.parametrize("function", ["nested", "rotated", "two_latches", "scattered"])
def test_tight_loop_is_unrolled_and_keeps_its_registers(program, function):
    listing = tally("engine", f"--show={function}", program("exact/loops.S")).stdout
    translated = re.findall(r"^.*\d  (\w.*)$", listing, re.MULTILINE)
    marks = [at for at, line in enumerate(translated) if line == "bswap edx"]
    rounds = "\n".join(translated[marks[0] : marks[-1]])
    assert len(marks) >= 4 and translated.count("inc r10") in (0, len(marks))
    if function != "scattered":
        assert "jmp" not in rounds and "mov r10, gs:" not in rounds


def test_missing_function_is_named(program):
    result = tally("engine", "--show=nothing", program("exact/million.S"))
    assert result.returncode == 125 and "has no function 'nothing'" in result.stderr
