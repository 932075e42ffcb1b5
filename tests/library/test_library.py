"""libtally, used through its installed header, pkg-config file and shared library."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from support.run import BUILD, PROGRAMS, ROOT, json_rows, run

NOBODY = dict(user=65534, group=65534, extra_groups=[], cwd="/")
USERS = [{}, pytest.param(NOBODY, marks=pytest.mark.skipif(os.geteuid(), reason="needs root"))]


@pytest.fixture(scope="module")
def root():
    """What `meson install` writes, where any user can read it."""
    folder = Path(tempfile.mkdtemp(prefix="tally-library-"))
    folder.chmod(0o755)
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder, check=True)
    yield folder
    shutil.rmtree(folder)


def installed(root, name):
    (path,) = [path for path in root.rglob(name) if path.is_file()]
    return path


def build(root, source, *compiler):
    search = {"PKG_CONFIG_PATH": installed(root, "tally.pc").parent, "PKG_CONFIG_SYSROOT_DIR": root}
    flags = run("pkg-config", "--cflags", "--libs", "tally", env=os.environ | search).stdout.split()
    flags += [f"-Wl,-rpath,{installed(root, 'libtally.so').parent}", "-Wl,-z,now"]
    output = root / f"{source.stem}-{compiler[0]}"
    result = run(*compiler, "-O2", "-Wall", "-Wextra", "-Werror", source, "-o", output, *flags)
    assert result.returncode == 0, result.stderr
    return output


@pytest.fixture(scope="module")
def example(root):
    return build(root, ROOT / "examples" / "count.c", "gcc")


@pytest.fixture(scope="module")
def user(root):
    return build(root, PROGRAMS / "library_user.c", "gcc", "-D_GNU_SOURCE", "-pthread")


def output(*command, **options):
    result = run(*command, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def readings(user, events, /, **options):
    """Those before the start and those after it. Each list ends with the index past the end."""
    keys = ["event", "status", "source", "cause", "detail", "fix"]
    lines = output(user, "readings", events, **options).splitlines()
    rows = [dict(zip(keys, (word or None for word in line.split("\t")))) for line in lines]
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


def test_the_example_counts_its_thousand_faults(example):
    cycles, instructions, faults = output(example).splitlines()
    assert re.fullmatch(r"cycles(:u)?: (\d+|[a-z-]+: .+)", cycles)
    assert re.fullmatch(r"instructions(:u)?: (\d+|[a-z-]+: .+)", instructions)
    assert re.fullmatch(r"page-faults(:u)?: 100[0-2]", faults)  # and the library's cold code


def test_the_example_builds_as_cpp(root):
    example = build(root, ROOT / "examples" / "count.c", "g++", "-x", "c++")
    assert re.fullmatch(r"page-faults:u: 100[0-2]\n", output(example, "page-faults:u"))


def test_counts_add_up_over_starts_and_leave_out_the_pauses(user):
    assert output(user, "windows") == "10 30 70\n"


def test_each_thread_counts_only_itself(user):
    assert output(user, "threads").split() == [str(100 * n) for n in range(1, 9)]


def test_a_set_counts_the_thread_that_opened_it_whoever_reads(user):
    assert 25 <= int(output(user, "onlooker")) < 100  # and those of starting the other thread


def test_opening_and_closing_leaks_nothing(user):
    """glibc counts the freed chunks in a thread's cache as in use, so that is turned off."""
    uncached = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    assert output(user, "leaks", env=uncached) == "0 descriptors, 0 bytes\n"


def test_a_set_that_has_not_run_is_idle(user):
    (before, _), (after, _) = readings(user, "page-faults:u")
    assert (before["status"], before["cause"]) == ("idle", "target-idle")
    assert (after["status"], after["source"], after["cause"]) == ("counted", "software", None)


def test_an_index_past_the_end_has_nothing(user):
    _, (_, past) = readings(user, "page-faults:u")
    assert {key: value for key, value in past.items() if value} == {"status": "unavailable"}


@pytest.mark.parametrize("who", USERS)
def test_readings_have_the_commands_names_statuses_and_causes(root, user, who):
    events = "{cycles,page-faults},instructions:u,task-clock,context-switches:u,minor-faults:k"
    command = [installed(root / "usr/local/bin", "tally"), "stat", "-j", "--engine=kernel"]
    rows = json_rows(run(*command, "-e", events, "true", **who).stderr)
    keys = ["event", "status", "source", "cause"]
    assert len(rows) == 6
    assert [[row[key] for key in keys] for row in readings(user, events, **who)[1][:-1]] == [
        [row.get(key) for key in keys] for row in rows
    ]


@pytest.mark.parametrize(
    "event, cause",
    [
        ("task-clock:u", "modifier-unsupported"),
        ("context-switches:u", "modifier-unsupported"),
        ("duration_time", "event-unsupported"),
        ("user_time", "event-unsupported"),
    ],
)
def test_what_the_kernel_would_miscount_is_unavailable(user, event, cause):
    _, (row, _) = readings(user, event)
    assert (row["status"], row["cause"]) == ("unavailable", cause)
    assert row["detail"] and row["fix"]


def test_a_group_takes_one_read(user):
    assert output(user, "reads", "{page-faults:u,minor-faults:u,task-clock}") == "1\n"
    assert output(user, "reads", "{page-faults:u,minor-faults:u},task-clock") == "2\n"


def test_running_out_of_descriptors_is_a_cause(example):
    lines = output("prlimit", "--nofile=8", example, ",".join(["page-faults:u"] * 8)).splitlines()
    assert re.fullmatch(r"page-faults:u: 100\d", lines[0])
    assert lines[-1].startswith("page-faults:u: fd-limit: ")


@pytest.mark.parametrize(
    "events, words",
    [("page-fualts", "did you mean 'page-faults'"), ("{cycles", "}"), ("", "event")],
)
def test_a_bad_list_gives_one_line(example, events, words):
    result = run(example, events)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


def symbols(root, which):
    table = output("nm", "-D", "--format=just-symbols", which, installed(root, "libtally.so"))
    return set(table.split())


def test_the_header_the_exports_and_the_manual_agree(root):
    declared = set(re.findall(r"\b(tally_\w+)\([a-z]", installed(root, "tally.h").read_text()))
    exported = {f"{name}@@TALLY_0.1" for name in declared} | {"TALLY_0.1"}
    assert symbols(root, "--defined-only") == exported
    manual = installed(root, "libtally.3").read_text()
    assert {name for name in declared if f"{name}(" not in manual} == set()


def test_the_library_cannot_print_exit_or_handle_signals(root):
    imported = {name.split("@")[0] for name in symbols(root, "--undefined-only")}
    forbidden = r"_?exit|abort|std(out|err)|(__)?f?printf.*|puts|perror|sig(nal|action)|raise|fork"
    assert "ioctl" in imported
    assert {name for name in imported if re.fullmatch(forbidden, name)} == set()
