"""As tests/exact/test_stops.py."""

import os

import pytest
from arm64.machine import IS_NATIVE, compile_for_arm64, run_jobs
from exact import jostling
from exact.jostling import MODES, WITH_SIGNALS, calm, jostled

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3000)]
if not IS_NATIVE and os.environ.get("TALLY_CASES") != "all":
    pytest.skip("each takes minutes in a guest; TALLY_CASES=all runs them", allow_module_level=True)


@pytest.fixture
def run(tmp_path):
    compile_for_arm64("exact/jostle.c", tmp_path / "jostle", "-shared", "-fPIC")
    compile_for_arm64("exact/jostled.c", tmp_path / "jostled", "-static")

    def run(*commands):
        results = run_jobs(tmp_path, dict(enumerate(commands)), job_seconds=2800).values()
        return [
            {name: each.files[name].decode() for name in ("stdout", "stderr")} for each in results
        ]

    return run


@pytest.mark.parametrize("mode", MODES)
def test_stops_change_nothing(run, mode):
    stopped, alone = run(jostled(MODES[mode]), calm(MODES[mode]))
    assert jostling.stops_in(stopped["stderr"]) > jostling.FEWEST_STOPS
    assert stopped["stdout"] == alone["stdout"] != ""


@pytest.mark.parametrize("command", WITH_SIGNALS.values(), ids=WITH_SIGNALS)
def test_signals_change_no_other_caller(run, command):
    stopped, alone = run(jostling.signalled(command), calm(command))
    jostling.check_signals(alone["stdout"], stopped["stdout"])
