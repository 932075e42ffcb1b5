"""report --tui, in tmux."""

import json
import re

import pytest
from support.recordings import record
from support.reports import CRUNCH, ODD_NAME, PARSE_CRUNCH, RENDER_CRUNCH, event, output, report
from support.run import TALLY, run, tally
from support.tmux import ENDED, in_tmux


def browsing(path, *options, **size):
    return in_tmux(TALLY, "report", "--tui", "-i", path, *options, **size)


def find(terminal, text):
    terminal.shows("? help")
    terminal.press("/", text, "Enter")
    return terminal.points_at(text)


def test_the_rows_are_the_text_report_s_at_80_columns(traced):
    rows = [line.split() for line in report(traced, "-q", "-g", "none").splitlines()]
    with browsing(traced) as terminal:
        title, heading, *lines = terminal.shows("? help")
        assert title.startswith(f"instructions:u: {event(traced)['count']} in")
        assert heading.split()[:3] == ["Children", "Self", "Command"]
        assert [line.split() for line in lines[:-1] if line] == rows
        terminal.press("o", "#")
        assert terminal.points_at(f" {CRUNCH} ").split()[-1] == "crunch"
        terminal.press("q")
        assert f"{ENDED} 0" in terminal.shows("\nicanon")


def test_sort_chooses_the_rows(traced):
    rows = [line.split() for line in report(traced, "-q", "-g", "none", "-s", "dso").splitlines()]
    with browsing(traced, "-s", "dso") as terminal:
        assert [line.split() for line in terminal.shows("? help")[2:-1] if line] == rows


def test_callers_and_callees_open_and_lead_on(traced):
    total = event(traced)["count"]
    with browsing(traced) as terminal:
        find(terminal, "crunch")
        terminal.press("Enter")
        assert [line.split() for line in terminal.shows("Callees: none")[2:5]] == [
            ["Callers"],
            [f"{PARSE_CRUNCH / total:.2%}", "+", "[.]", "parse"],
            [f"{RENDER_CRUNCH / total:.2%}", "+", "[.]", "render"],
        ]
        terminal.press("Down", "Right", "Down")
        assert terminal.points_at("main").split()[0] == f"{RENDER_CRUNCH / total:.2%}"
        terminal.press("Left", "Enter")
        screen = "\n".join(terminal.shows("%: [.] render"))
        assert re.search(r"Callees\n.* crunch\n.* grind\n.* tick \(inlined\)", screen)
        terminal.press("Left", "Left")
        terminal.shows("Shared Object")
        terminal.points_at("crunch")


def test_it_goes_down_to_instructions_and_source(traced):
    listing = output("annotate", "-i", traced, "--format=json", "render")
    counts = {
        each["address"][2:]: each["self"]
        for each in json.loads(listing)["events"][0]["functions"][0]["instructions"]
    }
    with browsing(traced, rows=60) as terminal:
        find(terminal, "tick")
        terminal.press("a", "#")
        screen = "\n".join(terminal.shows("Count  Instructions"))
        shown = re.findall(r"^ +(\d*) +([0-9a-f]+):  ", screen, re.M)
        assert {address: int(count or 0) for count, address in shown} == counts
        assert int(terminal.cursor().split()[0]) == max(counts.values())
        terminal.press("s")
        assert "%r" not in "\n".join(terminal.shows("Count  Source"))
        assert re.search(r"sink \+= i|for \(int i", terminal.cursor())
        find(terminal, "grind(GRIND)")
        terminal.press("Enter")
        terminal.shows("Count  Instructions")
        find(terminal, "<grind>")
        terminal.press("Enter")
        terminal.shows("grind in report_work")
        terminal.points_at("dec %rdi")
        terminal.press("Tab")
        terminal.points_at("jnz")


def test_an_instruction_sums_all_the_stacks_that_end_in_it(traced):
    with browsing(traced) as terminal:
        find(terminal, "crunch")
        terminal.press("a", "#")
        lines = terminal.shows("Count  Instructions")[2:-1]
        assert [line.split()[0] for line in lines if line] == ["4000", "4000", "2"]


def test_a_call_graph_has_its_counts_at_their_instructions(report_work, data):
    record(data, "--call-graph=exact", "--only-in=main", report_work())
    with browsing(data) as terminal:
        find(terminal, "crunch")
        terminal.press("a", "#")
        lines = terminal.shows("Count  Instructions")[2:-1]
        assert [line.split()[0] for line in lines if line] == ["4000", "4000", "2"]


def test_it_follows_the_window_s_size(report_work, data):
    record(data, "--engine=exact", report_work())
    with browsing(data) as terminal:
        terminal.shows("? help")
        terminal.press("End", "Up", "PPage", "Home", *["Down"] * 20)
        chosen = report(data, "-q").splitlines()[20].split()
        terminal.points_at(chosen[-1])

        def is_filled(screen):
            lines = screen.split("\n")
            return len(lines) == rows and all(lines) and "Enter calls" in lines[-1]

        for columns, rows in (40, 6), (3, 2), (160, 50), (80, 24):
            terminal.resize(columns, rows)
            if rows > 2:
                terminal.until(is_filled)
                terminal.points_at(chosen[0])
        terminal.points_at(chosen[-1])


def test_a_search_that_finds_nothing_says_so_and_escape_stays_put(traced):
    with browsing(traced) as terminal:
        find(terminal, "grind")
        terminal.press("/", "CRUNCH")
        terminal.points_at("crunch")
        terminal.press("é")
        terminal.shows("No line has that text")
        terminal.press("BSpace")
        terminal.points_at("crunch")
        terminal.press("Escape")
        terminal.shows("? help")
        terminal.points_at("grind")
        terminal.press("?")
        terminal.shows("scroll sideways")


def test_a_name_stays_text_and_scrolls_under_its_numbers(traced_odd):
    with browsing(traced_odd) as terminal:
        numbers = find(terminal, "</script>")[:16]
        terminal.press(">", ">", ">")
        assert terminal.points_at(ODD_NAME[-20:].replace("\033", r"\x1b")).startswith(numbers)


def test_wide_characters_keep_the_columns(report_work, data):
    wide = data.parent / "計算計算計"
    assert run("cp", report_work(), wide).returncode == 0
    record(data, "--engine=exact", "--only-in=main", wide)
    with browsing(data, columns=60) as terminal:
        assert terminal.shows("crunch")[2].endswith("  計算計算計  計算計算計  [.] crunch")
        terminal.resize(48, 24)
        assert terminal.shows("~")[2].endswith("  計算計~   計算計~   [.] crunch")


def test_each_event_has_its_rows_and_its_notes(spin, data):
    record(data, "-e", "cpu-clock:u,page-faults/period=1/u", spin, 20)
    with browsing(data) as terminal:
        terminal.shows("cpu-clock:u, in ns")
        terminal.press("e", "i")
        terminal.shows("of event 'page-faults")


def test_a_recording_may_come_through_a_pipe(spin):
    before = f"{TALLY} record -q -e cpu-clock:u -o - {spin} 50 2>/dev/null |"
    with in_tmux(TALLY, "report", "--tui", before=before) as terminal:
        terminal.shows("? help")
        terminal.press("q")
        terminal.shows(f"{ENDED} 0")


def test_ctrl_c_gives_the_terminal_back(traced):
    with browsing(traced) as terminal:
        terminal.shows("? help")
        terminal.press("C-c")
        assert "Shared Object" not in "\n".join(terminal.shows("\nicanon"))


@pytest.mark.parametrize("name", ["dumb", "no-such-terminal"])
def test_a_terminal_that_it_cannot_use_is_named(traced, name):
    with browsing(traced, before=f"TERM={name}") as terminal:
        assert "--stdio" in "".join(terminal.shows(f"{ENDED} 2"))


def test_it_goes_with_no_other_output(traced):
    result = tally("report", "-i", traced, "--tui", "--format=json")
    assert result.returncode == 2 and "--tui cannot go with --format" in result.stderr
