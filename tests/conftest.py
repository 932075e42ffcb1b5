"""Fixtures that all tests share, and the closing line of a run."""

import functools
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from guest.host import Unavailable
from support.run import PROGRAMS, compile_program

pytest_plugins = ["support.counting", "support.reports", "support.sessions"]

# A shell starts a job in the background with SIGINT ignored, and children would inherit that.
# The workers of xdist are such children, and may run this on another thread.
if "PYTEST_XDIST_WORKER" not in os.environ:
    signal.signal(signal.SIGINT, signal.default_int_handler)

# No test asks a server for debug files, but for those that start their own.
os.environ.pop("DEBUGINFOD_URLS", None)

SLOW_FIXTURES = {"browser", "guest"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out what is marked slow")


def pytest_configure(config):
    if config.getoption("quick"):
        os.environ["TALLY_TEST_BUILD"] = "checked"


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        return item.get_closest_marker("slow") or SLOW_FIXTURES.intersection(item.fixturenames)

    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """A test skips if the machine cannot give it its guest."""
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(Unavailable):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], str(call.excinfo.value))


@pytest.fixture(scope="session")
def program():
    """program("NAME.c", *flags) builds tests/programs/NAME.c once, where any user can run it."""
    folder = Path(tempfile.mkdtemp(prefix="tally-programs-"))
    folder.chmod(0o755)

    @functools.cache
    def build(name, *flags):
        variant = Path(tempfile.mkdtemp(dir=folder))
        variant.chmod(0o755)
        return compile_program(PROGRAMS / name, variant / Path(name).stem, *flags)

    yield build
    shutil.rmtree(folder)


@pytest.fixture
def spin(program):
    """A program that uses CPU time in known functions, with frame pointers."""
    return program("record_spin.c", "-O0", "-fno-omit-frame-pointer")


@pytest.fixture
def data(tmp_path):
    """Where a test puts its recording."""
    return tmp_path / "perf.data"


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, broken, skipped = (
            len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")
        )
        print(f"{passed} passed, {failed + broken} failed, {skipped} skipped")
