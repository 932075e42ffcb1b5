"""Job control, daemons, attaching and leaving."""

import contextlib
import os
import select
import signal
import time

import pytest
from exact.cases import named
from exact.engine import PASSED, TIMEOUT, Counts, Outcome, caches, children, eventually
from exact.engine import is_reading_input, measure, proc, session, started, status_field
from support.machine import skip_unless_may_attach

ECHO_START = Counts(4, 0)  # up to its first read
ECHO_ROUND = Counts(1_000_014, 500_002)  # from one read to the next
ECHO_END = Counts(6, 1)


def echo(process, pid, text=b"abc"):
    """Leaves the program at rest."""
    for byte in text:
        process.stdin.write(bytes([byte]))
        assert process.stdout.read(1) == bytes([byte])
    eventually(lambda: is_reading_input(pid))


def is_traced(pid):
    return status_field(pid, "TracerPid") != "0"


def test_ctrl_c_prints_the_counts_so_far(program):
    with session(program("exact/echo.S")) as tally:
        echo(tally.process, tally.command_pid)
        os.killpg(tally.process.pid, signal.SIGINT)
        tally.process.wait(TIMEOUT)
        measured = tally.finish()
    assert measured.outcome.status == 128 + signal.SIGINT
    assert measured.counts == ECHO_START + ECHO_ROUND * 3


@pytest.mark.parametrize("stop", [signal.SIGTSTP, signal.SIGSTOP], ids=["ctrl-z", "sigstop"])
def test_stopped_job_is_seen_by_the_shell_and_goes_on_after_fg(program, stop):
    with session(program("exact/echo.S")) as tally:
        job, pid = tally.process.pid, tally.command_pid
        for _ in range(5):
            echo(tally.process, pid, b"a")
            tally.process.stdin.write(b"b")
            os.killpg(job, stop)
            _, status = eventually(
                lambda: (seen := os.waitpid(job, os.WUNTRACED | os.WNOHANG))[0] and seen
            )
            assert os.WIFSTOPPED(status) and os.WSTOPSIG(status) == stop
            eventually(lambda: status_field(pid, "State") in "tT")
            os.killpg(job, signal.SIGCONT)
            assert tally.process.stdout.read(1) == b"b"
        measured = tally.finish()
    assert (measured.outcome, measured.counts) == (PASSED, ECHO_START + ECHO_ROUND * 10 + ECHO_END)


def test_killed_command_keeps_its_count(program):
    with session(program("exact/echo.S")) as tally:
        echo(tally.process, tally.command_pid)
        os.kill(tally.command_pid, signal.SIGKILL)
        tally.process.wait(TIMEOUT)
        measured = tally.finish()
    assert (measured.outcome.status, measured.counts) == (137, ECHO_START + ECHO_ROUND * 3)


def test_intervals_add_up_to_the_exact_count(program):
    command = named("tasks.c", "threads_in_one_loop_lose_no_count").command(program, 2_000_000)
    rows = measure(*command, flags=["-I", "10"]).rows
    parts = [row["count"] for row in rows if row["event"] == "instructions:u"]
    assert len(parts) > 1 and min(parts) >= 0
    assert sum(parts) == measure(*command).counts.instructions


def test_daemon_goes_on_natively(program):
    script = f"exec 3<&0; {program('exact/echo.S')} <&3 & read line <&$1"
    gate, opener = os.pipe()
    with session("bash", "-c", script, "bash", gate, pass_fds=[gate]) as tally:
        (daemon,) = eventually(lambda: children(tally.command_pid))
        echo(tally.process, daemon)
        assert is_traced(daemon) and caches(daemon)
        os.write(opener, b"\n")
        assert tally.process.wait(TIMEOUT) == 0
        assert not is_traced(daemon) and "memfd" not in proc(daemon, "maps")
        echo(tally.process, daemon)
        assert tally.finish().counts.instructions > (ECHO_ROUND * 3).instructions
    os.close(gate)
    os.close(opener)


@contextlib.contextmanager
def attached(pid):
    skip_unless_may_attach()
    with session("-p", pid) as tally:
        eventually(lambda: caches(pid) or tally.process.poll() is not None)
        assert tally.process.returncode is None, tally.finish().refusal
        yield tally


@contextlib.contextmanager
def echoing(program):
    with started(program("exact/echo.S")) as process:
        echo(process, process.pid)
        yield process


def fingerprint(pid):
    masks = [status_field(pid, name) for name in ("SigBlk", "SigIgn", "SigCgt", "TracerPid")]
    return masks, proc(pid, "maps"), proc(pid, "limits"), os.listdir(f"/proc/{pid}/fd")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=["sigint", "sigterm"])
def test_attached_process_is_counted_and_left_intact(program, ending):
    with echoing(program) as process:
        before = fingerprint(process.pid)
        with attached(process.pid) as tally:
            echo(process, process.pid)
            tally.process.send_signal(ending)
            assert tally.finish().counts == ECHO_ROUND * 3
        assert fingerprint(process.pid) == before
        echo(process, process.pid)
        assert process.communicate()[0] == b"" and process.returncode == 0


def test_attached_process_is_counted_to_its_exit(program):
    with echoing(program) as process, attached(process.pid) as tally:
        process.communicate(b"ab", timeout=TIMEOUT)
        assert (process.returncode, tally.finish().counts) == (0, ECHO_ROUND * 2 + ECHO_END)


def test_zombie_is_gone_and_not_idle():
    skip_unless_may_attach()
    with started("true") as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        with session("-p", process.pid) as tally:
            assert tally.finish().refusal.startswith("target-gone")


def test_stopped_process_stays_stopped(program):
    skip_unless_may_attach()
    with echoing(program) as process:
        process.send_signal(signal.SIGSTOP)
        eventually(lambda: status_field(process.pid, "State") == "T")
        process.stdin.write(b"x")
        with session("-p", process.pid) as tally:
            eventually(lambda: status_field(process.pid, "State") == "t")
            tally.process.send_signal(signal.SIGINT)
            row = tally.finish().row("instructions:u")
        assert (row["count"], row["source"]) == (0, "exact")
        eventually(lambda: status_field(process.pid, "State") == "T")
        assert not is_traced(process.pid) and not select.select([process.stdout], [], [], 0)[0]
        process.send_signal(signal.SIGCONT)
        assert process.stdout.read(1) == b"x"
        echo(process, process.pid)


@pytest.mark.slow
def test_busy_threads_survive_many_visits(program):
    with started(program("exact/busy.c"), env={"GLIBC_TUNABLES": ""}) as process:
        assert process.stdout.read(1) == b"!"
        for visit in range(30):
            with attached(process.pid) as tally:
                time.sleep(visit / 1000)
                tally.process.send_signal(signal.SIGINT)
                assert tally.finish().refusal is None
            assert not caches(process.pid)
            assert process.poll() is None, process.stdout.read()
        output, _ = process.communicate(timeout=TIMEOUT)
    assert Outcome.of(process.returncode, output) == PASSED


def test_process_whose_threads_keep_executing_survives_visits(program):
    skip_unless_may_attach()
    with started(*named("tasks.c", "executes_from_a_thread_for_ever").command(program)) as process:
        for _ in range(3):
            with session("-p", process.pid, "sleep", "0.005") as tally:
                tally.process.wait(TIMEOUT)
            assert process.poll() is None


@pytest.mark.parametrize(
    "name, words",
    [
        ("waits_under_a_deadly_filter", "seccomp"),
        ("waits_under_a_harmless_filter", None if os.geteuid() == 0 else "seccomp"),
    ],
)
def test_process_under_seccomp_survives_a_visit(program, name, words):
    skip_unless_may_attach()
    if status_field("self", "Seccomp") != "0":
        pytest.skip("the tests are under a filter themselves")
    with started(*named("refusals.c", name).command(program)) as process:
        eventually(lambda: is_reading_input(process.pid))
        sleeps = status_field(process.pid, "voluntary_ctxt_switches")
        with session("-p", process.pid) as tally:
            # A visit can be too brief to see, but it wakes the process.
            eventually(lambda: status_field(process.pid, "voluntary_ctxt_switches") != sleeps)
            eventually(lambda: caches(process.pid) or not is_traced(process.pid))
            tally.process.send_signal(signal.SIGINT)
            refusal = tally.finish().refusal
        assert process.communicate(timeout=TIMEOUT)[0] == b"" and process.returncode == 0
    assert words in refusal if words else refusal is None


def test_process_with_restartable_sequences_is_left_alone(program):
    with started(program("exact/echo.S", "-DRESTARTABLE")) as process:
        echo(process, process.pid)
        with session("-p", process.pid, "true") as tally:
            assert "restartable sequences" in tally.finish().refusal
        echo(process, process.pid)
