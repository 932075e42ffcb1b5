"""A stop at any instruction of translated code changes no count, caller or scope."""

import tempfile

import pytest
from exact.jostling import (
    FEWEST_STOPS,
    MODES,
    WITH_SIGNALS,
    calm,
    check_signals,
    jostled,
    signalled,
    stops_in,
)
from support.run import TALLY, run

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture
def shell(program, tmp_path):
    for built in (
        program("exact/jostle.c", "-shared", "-fPIC"),
        program("exact/jostled.c", "-static"),
    ):
        (tmp_path / built.name).symlink_to(built)
    for name in ("tally", "valgrind"):
        (tmp_path / name).symlink_to(TALLY)

    def shell(command):
        settings = {"PATH": f"{tmp_path}:/usr/bin:/bin", "job": tempfile.mkdtemp(dir=tmp_path)}
        result = run("sh", "-ec", command, cwd=tmp_path, env=settings, timeout=800)
        assert result.returncode == 0, result.stderr
        return result

    return shell


@pytest.mark.parametrize("mode", MODES)
def test_stops_change_nothing(shell, mode):
    result = shell(jostled(MODES[mode]))
    assert stops_in(result.stderr) > FEWEST_STOPS
    assert result.stdout == shell(calm(MODES[mode])).stdout != ""


@pytest.mark.parametrize("command", WITH_SIGNALS.values(), ids=WITH_SIGNALS)
def test_signals_change_no_other_caller(shell, command):
    check_signals(shell(calm(command)).stdout, shell(signalled(command)).stdout)
