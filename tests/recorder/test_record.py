"""tally record, with the kernel's sampling. perf is the reference for what the files hold."""

import os
import re
import resource
import signal
import stat
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.counting import eventually, needs_exact, needs_perf, needs_root, without_pmu
from support.recordings import (
    COMPRESSED,
    assert_same_as_perf,
    count_samples,
    perf_script,
    record,
    record_until_sampled,
    recorder,
    records_in,
    running,
    samples_written,
    script,
    wait_for_samples,
)
from support.run import TALLY, run, tally

CLOCK = ("-e", "cpu-clock:u")
EACH_MS = (*CLOCK, "-c", "1000000")


def symbols(path):
    return Counter(line.split()[1] for line in script(path, "-G", "-F", "ip,sym"))


def hottest(path):
    return symbols(path).most_common(1)[0][0]


def test_samples_fall_in_the_hot_function_and_are_all_in_the_file(spin, data):
    result = record(data, *EACH_MS, spin, 100)
    assert result.stdout == "spinning\n"
    assert samples_written(result) == count_samples(data.read_bytes()) == len(script(data))
    assert hottest(data) == "inner"


def test_the_file_is_private_and_is_perf_data_by_default(tmp_path):
    assert tally("record", "true", cwd=tmp_path).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["perf.data"]
    assert stat.S_IMODE((tmp_path / "perf.data").stat().st_mode) == 0o600


def test_a_period_samples_exactly_every_nth_software_event(spin, data):
    pin = ("taskset", "-c", min(os.sched_getaffinity(0)))
    events = "page-faults/period=1,name=all/u,page-faults/period=7,name=some/u"
    assert run(*pin, TALLY, "record", "-o", data, "-e", events, spin, 1).returncode == 0
    seen = Counter(tuple(line.split()) for line in script(data, "-F", "period,event"))
    assert seen == {("1", "all:"): seen["1", "all:"], ("7", "some:"): seen["1", "all:"] // 7}
    assert seen["1", "all:"] > 30


@needs_perf
@pytest.mark.parametrize(
    "options",
    [
        (),
        ("-z",),
        ("-z=9", "-g"),
        ("-g",),
        ("-c", "500000", "--sample-cpu"),
        ("-e", "page-faults:u", "-d"),
        ("-e", "{task-clock,page-faults}:uS", "-i"),
    ],
    ids=" ".join,
)
def test_perf_prints_the_same_lines_from_what_tally_writes(spin, data, options):
    record(data, *CLOCK, *options, spin, 60)
    assert "inner" in symbols(data)
    assert_same_as_perf(data)


@needs_perf
def test_perf_prints_the_same_lines_after_a_delay(spin, data):
    record_until_sampled(data, *CLOCK, "-D", "10", "-m", "256K", "-k", "mono", spin, "-")
    assert "inner" in symbols(data)
    assert_same_as_perf(data)


@needs_perf
def test_perf_prints_the_same_task_and_switch_records(data):
    record(data, *CLOCK, "--switch-events", "sh", "-c", "sleep 0.01; true")
    shown = ("--show-task-events", "--show-switch-events", "--show-mmap-events")
    lines = script(data, *shown, "-F", "tid,time")
    kinds = {kind for line in lines for kind in re.findall(r"PERF_RECORD_(\w+)", line)}
    assert kinds == {"COMM", "MMAP2", "FORK", "EXIT", "SWITCH"}
    assert lines == perf_script(data, *shown, "-F", "tid,time")


@needs_perf
@pytest.mark.parametrize("options", [(), ("-z",)])
def test_a_pipe_is_read_by_both_and_holds_none_of_the_commands_output(spin, data, options):
    with data.open("wb") as pipe:
        result = record("-", *CLOCK, *options, spin, 50, stdout=pipe)
    assert "spinning\n" in result.stderr
    piped = run("sh", "-c", 'cat "$1" | "$0" script -i -', TALLY, data)
    assert len(piped.stdout.splitlines()) == samples_written(result) > 0
    assert_same_as_perf(data, ours=piped.stdout.splitlines())


def test_compression_shrinks_the_file(spin, data):
    result = record(data, *CLOCK, "--call-graph", "dwarf", "-z", spin, 50)
    kinds = {kind for _, kind, _ in records_in(data.read_bytes())}
    assert COMPRESSED in kinds
    assert data.stat().st_size < samples_written(result) * 8192 / 10


def test_the_command_line_of_cargo_flamegraph_gives_whole_stacks(program, data):
    spin = program("record_spin.c", "-fomit-frame-pointer")
    record(data, "-F", "997", "--call-graph", "dwarf,64000", "-g", "-z=3", spin, 100)
    text = "\n".join(script(data, "--force", "--no-inline"))
    assert re.search(r" inner\+.*\n.* outer\S*\+.*\n.* main\+.*\n(.*\n)*?.* _start\+", text)


@needs_perf
def test_perf_unwinds_the_stacks_that_tally_copies(spin, data):
    record(data, *CLOCK, "--call-graph", "dwarf,64000", spin, 100)
    options = ("--no-inline", "-S", "inner", "--max-stack", "3")
    lines = script(data, *options)
    assert sum(" main+0x" in line for line in lines) > 50
    assert lines == perf_script(data, *options)
    assert data.stat().st_size < count_samples(data.read_bytes()) * 32000


def test_frame_pointer_stacks_declare_nothing_that_pprof_refuses(spin, data):
    record(data, *CLOCK, "-g", spin, 5)
    content = data.read_bytes()
    (attrs,) = struct.unpack_from("<Q", content, 24)
    (sample_type,) = struct.unpack_from("<Q", content, attrs + 24)
    assert sample_type & 1 << 5 and not sample_type & 1 << 13  # a call chain, and no user stack


def test_attaching_samples_every_thread_and_leaves_the_process_running(spin, data):
    with running(spin, 600000, 2) as target:
        target.stdout.readline()
        threads = set(os.listdir(f"/proc/{target.pid}/task"))
        with recorder(data, *CLOCK, "-p", target.pid) as recording:
            eventually(
                lambda: threads <= {*tally("script", "-i", data, "-F", "tid").stdout.split()}
            )
            recording.send_signal(signal.SIGINT)
            assert recording.wait() == 0
        assert target.poll() is None
    assert {line.strip() for line in script(data, "-F", "tid")} == threads
    assert hottest(data) == "inner"


def test_attaching_to_a_thread_samples_only_that_one(spin, data):
    with running(spin, 600000, 1) as target:
        target.stdout.readline()
        (other,) = set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}
        with recorder(data, *CLOCK, "-t", other) as recording:
            wait_for_samples(data, 20)
            target.kill()
            assert recording.wait() == 0
    assert {line.strip() for line in script(data, "-F", "pid,tid")} == {f"{target.pid}/{other}"}


@needs_root
@pytest.mark.slow
def test_one_cpu_is_sampled_whatever_runs_there(spin, data):
    cpu = max(os.sched_getaffinity(0))
    record(data, "-e", "cpu-clock", "-F", "500", "-C", cpu, "taskset", "-c", cpu, spin, 50)
    assert set(script(data, "-F", "cpu")) == {f"[{cpu:03}] "}
    assert "inner" in symbols(data)


@needs_root
@pytest.mark.slow
def test_all_cpus_names_processes_that_were_already_running(spin, data):
    with running(spin, 600000) as target:
        target.stdout.readline()
        record(data, *CLOCK, "-F", "500", "-a", spin, 200)
    lines = script(data, "--pid", target.pid, "-F", "comm,ip,sym")
    names = Counter((line.split()[0], line.split()[2]) for line in lines)
    assert names.most_common(1)[0][0] == ("record_spin", "inner")


def test_control_samples_only_between_enable_and_disable(spin, data, tmp_path):
    control, ack = tmp_path / "control", tmp_path / "ack"
    os.mkfifo(control)
    os.mkfifo(ack)
    steps = """say() { echo $1 >"$C"; read -r answer <"$A"; }
        before=$("$S" 20); say enable; "$S" 30 >/dev/null & echo $!; wait; say disable
        after=$("$S" 20)"""
    environment = os.environ | {"C": str(control), "A": str(ack), "S": str(spin)}
    options = ("-D", "-1", "--control", f"fifo:{control},{ack}", "--switch-events", "--sample-cpu")
    result = record(data, *CLOCK, *options, "sh", "-c", steps, env=environment)
    spinners = {line.split()[0] for line in script(data, "-F", "pid,ip,sym") if "inner" in line}
    assert spinners == {result.stdout.strip()}


def test_the_dialogue_of_hotspot_records_and_stops(spin, data):
    assert {"--switch-events", "--sample-cpu"} <= set(tally("record", "--help").stdout.split())
    control, ack = data.parent / "control", data.parent / "ack"
    os.mkfifo(control)
    os.mkfifo(ack)
    options = ("--control", f"fifo:{control},{ack}", "-D", "-1", "--mmap-pages", "256K")
    with recorder(data, *CLOCK, *options, "--call-graph", "dwarf", spin, 600000) as recording:
        with control.open("w", buffering=1) as commands, ack.open() as answers:
            commands.write("enable\n")
            assert answers.readline() == "ack\n"
            wait_for_samples(data, 20)
            commands.write("stop\n")
            assert recording.wait() == 0
    assert hottest(data) == "inner"


@pytest.mark.parametrize("line, status", [("exit 3", 3), ("kill -SEGV $$", 139)])
def test_the_exit_status_is_the_commands(data, line, status):
    assert tally("record", "-o", data, "sh", "-c", line, cwd=data.parent).returncode == status
    script(data)


def test_a_signal_reaches_the_command_and_the_file_is_whole(spin, data):
    with recorder(data, *CLOCK, spin, 600000) as recording:
        wait_for_samples(data, 100)
        recording.terminate()
        assert recording.wait() == 128 + signal.SIGTERM
    assert hottest(data) == "inner"


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["no-such-command"], 127, "no-such-command"),
        (["./plain"], 126, "./plain"),
        (["./no-interpreter"], 127, "interpreter"),
        (["-e", "cycels", "true"], 125, "did you mean 'cycles'"),
        (["-e", "duration_time", "true"], 125, "duration_time cannot be sampled"),
        (["-p", "2147483647"], 125, "2147483647"),
        (["-c", "5", "-F", "5", "true"], 125, "-c and -F cannot go together"),
        (["-C", "8000", "true"], 125, "CPU 8000 is not online"),
        (["--call-graph", "dwarf,70000", "true"], 125, "65528"),
        (["--strict", "-F", "2000000000", "true"], 125, "perf_event_max_sample_rate"),
        (["--overwrite", "true"], 125, "--overwrite"),
        (["--engine=exact", "-a", "true"], 125, "the exact engine cannot record with -a"),
        (["--engine=exact", "-e", "cycles", "true"], 125, "records only instructions"),
        (["--engine=kernel", "--only-in=main", "true"], 125, "need --engine=exact"),
        (["-e", "cpu-clock", "-b", "true"], 125, "not with branch records"),
        (["-o", "missing/perf.data", "true"], 125, "cannot write missing/perf.data"),
        ([], 125, "nothing to record"),
    ],
)
def test_a_failed_start_says_why_and_keeps_the_earlier_file(data, arguments, status, message):
    data.write_text("earlier")
    (data.parent / "plain").write_text("")
    (data.parent / "no-interpreter").write_text("#!/no/such/shell\n")
    (data.parent / "no-interpreter").chmod(0o755)
    before = set(data.parent.iterdir())
    result = tally("record", "-q", *arguments, cwd=data.parent)
    assert (result.returncode, result.stderr.count("\n")) == (status, 1)
    assert message in result.stderr
    assert (data.read_text(), set(data.parent.iterdir())) == ("earlier", before)


def test_a_new_recording_keeps_the_earlier_one_as_old(data):
    data.write_text("earlier")
    record(data, "true")
    assert Path(f"{data}.old").read_text() == "earlier"


def assert_readable_and_said_to_be_cut(data):
    result = tally("script", "-i", data, "-F", "ip,sym")
    assert result.returncode == 2
    assert "the recording was cut off" in result.stderr
    assert " inner\n" in result.stdout
    assert result.stdout.count("\n") == count_samples(data.read_bytes())
    result = tally("report", "-i", data)
    assert result.returncode == 2 and "the recording was cut off" in result.stderr
    assert f"# Samples: {count_samples(data.read_bytes())} " in result.stdout


def test_what_was_written_before_kill_9_is_readable(spin, data):
    with recorder(data, *CLOCK, spin, 600000, start_new_session=True) as recording:
        try:
            wait_for_samples(data, 100)
        finally:
            os.killpg(recording.pid, signal.SIGKILL)
    assert_readable_and_said_to_be_cut(data)


def test_what_fitted_a_full_disk_is_readable_and_the_command_finishes(spin, data):
    """The mappings are in the last CPU's ring, and the samples in the first's."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    command = ("sh", "-c", '"$0" 400 moved; echo finished', spin)
    result = tally("record", "-o", data, *CLOCK, *command, preexec_fn=limit)
    assert (result.returncode, result.stdout) == (125, "spinning\nfinished\n")
    assert f"cannot write {data}: File too large" in result.stderr
    assert count_samples(data.read_bytes()) > 150
    assert_readable_and_said_to_be_cut(data)


def test_lost_samples_are_counted_and_shown_by_record_and_script(spin, data):
    stall = 'kill -STOP $PPID; "$0" 800; kill -CONT $PPID'  # each CPU's ring holds about 100
    result = record(data, *CLOCK, "-m", "1", "sh", "-c", stall, spin)
    lost = int(re.search(r"lost (\d+) records", result.stderr)[1])
    assert lost > 100
    assert "mostly in" not in result.stderr and "too short" not in result.stderr
    assert re.search(rf"\b{lost}\b.* lost|lost {lost}\b", tally("script", "-i", data).stderr)


def test_a_large_group_that_ran_is_not_called_idle(data):
    result = record(data, "-i", "-e", "{" + ",".join(["faults"] * 100) + "}:uS", "true")
    assert "target-idle" not in result.stderr


def test_a_short_run_is_named_as_the_reason_for_few_samples(data):
    result = record(data, *CLOCK, "-F", "10", "true")
    assert "cpu-clock:u has 0 samples (too-few-samples): too short a run" in result.stderr


def test_a_frequency_above_the_kernels_limit_is_lowered_aloud(data):
    limit = Path("/proc/sys/kernel/perf_event_max_sample_rate")  # a PMU's slow interrupts lower it
    before = int(limit.read_text())
    said = re.search(
        r"sampling at (\d+) Hz", record(data, *CLOCK, "-F", 2 * 10**9, "true").stderr
    )
    assert before >= int(said[1]) >= int(limit.read_text())


def test_precision_on_a_software_event_blames_the_event(data):
    result = record(data, "-e", "cpu-clock:upp", "true")
    assert "cpu-clock:u in place of cpu-clock:upp (precise-event-unsupported)" in result.stderr


@without_pmu
@pytest.mark.parametrize("events, asked", [((), "cycles"), (("-e", "cycles:pp"), "cycles:pp")])
def test_the_clock_stands_in_for_cycles_aloud_and_not_under_strict(spin, data, events, asked):
    result = record(data, *events, spin, 20)
    assert re.search(rf"recording cpu-clock(:u)? in place of {asked} \(no-pmu", result.stderr)
    assert "no-pmu" in tally("script", "-i", data).stderr
    strict = tally("record", "-o", data, "--strict", *events, "echo", "ran")
    assert (strict.returncode, strict.stdout) == (125, "")
    assert f"cannot record {asked} (no-pmu" in strict.stderr


@without_pmu
@needs_exact
def test_precision_with_no_pmu_names_the_event_that_would_work(data):
    assert "-e instructions:pp is precise" in record(data, "-e", "cycles:pp", "true").stderr


@without_pmu
def test_an_event_that_cannot_open_is_left_out_aloud(spin, data):
    result = record(data, "-e", "cache-misses,cpu-clock:u", spin, 20)
    assert "cannot record cache-misses (no-pmu" in result.stderr
    assert {line.strip() for line in script(data, "-F", "event")} == {"cpu-clock:u:"}
    assert "could not record cache-misses (no-pmu" in tally("script", "-i", data).stderr


@needs_perf
def test_the_file_has_the_build_id_of_what_ran_even_if_it_is_replaced(program, spin, data):
    copy = data.parent / "spin"
    copy.write_bytes(spin.read_bytes())
    copy.chmod(0o755)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", spin).stdout)[1]
    replace = '"$0" -; rm "$0"; cp "$1" "$0"'
    record_until_sampled(data, *CLOCK, "sh", "-c", replace, copy, program("record_spin.c", "-O1"))
    assert f"{build_id} {copy}" in run("perf", "buildid-list", "-f", "-i", data).stdout
    ours = [line for line in script(data, "-F", "ip,sym,dso") if str(copy) in line]
    assert any(" inner " in line for line in ours)


@needs_root
@needs_perf
@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_tracepoints_print_their_fields_as_perf_does(data, output):
    mounted = 'T=/sys/kernel/tracing; [ -d $T/events ] || mount -t tracefs nodev $T && exec "$@"'
    in_namespace = ("unshare", "-m", "sh", "-c", mounted, "sh")
    if run(*in_namespace, "test", "-d", "/sys/kernel/tracing/events/sched").returncode:
        pytest.skip("tracefs cannot be mounted here")
    events = "sched:sched_process_exec,sched:sched_process_fork"
    command = (TALLY, "record", "-o", output, "-e", events, "sh", "-c", "/bin/true; /bin/true; :")
    with data.open("wb") as file:
        stdout = file if output == "-" else subprocess.DEVNULL
        assert run(*in_namespace, *command, cwd=data.parent, stdout=stdout).returncode == 0
    assert sum("filename=/bin/true" in line for line in script(data)) == 2
    assert script(data) == perf_script(data)
