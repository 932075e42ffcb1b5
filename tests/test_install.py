"""An installed tally works with no checkout.

The tests that build everything again from the last commit take minutes, and so run only with
TALLY_TEST_RELEASE=1.
"""

import os
import shutil
from pathlib import Path

import pytest
from support.counting import needs_exact
from support.manual import commands
from support.run import BUILD, ROOT, json_rows, run

pytestmark = needs_exact
release = pytest.mark.skipif(
    not os.environ.get("TALLY_TEST_RELEASE"), reason="slow; set TALLY_TEST_RELEASE=1"
)


def must(*command, **options):
    result = run(*command, timeout=3000, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def check_installation(prefix, folder):
    def tally(*arguments):
        return must(prefix / "bin" / "tally", *arguments, cwd=folder)

    (row,) = json_rows(tally("stat", "--engine=exact", "-je", "instructions:u", "true").stderr)
    assert row["source"] == "exact" and row["count"] > 10000
    tally("record", "--engine=exact", "-c", "101", "-g", "true")
    graph = tally("report", "--format=flamegraph").stdout
    assert "<script>" in graph and "ld-linux" in graph

    files = {path.name.removesuffix(".gz") for path in prefix.rglob("*")}
    pages = {"tally.1", "libtally.3", *(f"tally-{name}.1" for name in commands())}
    assert {"_tally", "tally.fish", "tally.h", "tally.pc", "libtally.so.0", *pages} <= files
    assert (prefix / "share" / "bash-completion" / "completions" / "tally").is_file()
    assert "tally-manual" not in files


def test_meson_installs_all_parts(tmp_path):
    must("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path)
    check_installation(next(tmp_path.rglob("bin/tally")).parents[1], tmp_path)


@pytest.fixture
def clone(tmp_path):
    must("git", "clone", ROOT.as_uri(), tmp_path / "clone")
    return tmp_path / "clone"


def install_and_delete(source, prefix):
    must("meson", "setup", "out", f"--prefix={prefix}", cwd=source)
    must("meson", "install", "-C", "out", cwd=source)
    shutil.rmtree(source)


@release
@pytest.mark.timeout(3600)
def test_a_fresh_clone_installs(clone, tmp_path):
    install_and_delete(clone, tmp_path / "my préfix")
    check_installation(tmp_path / "my préfix", tmp_path)


@release
@pytest.mark.timeout(3600)
def test_the_tarball_installs(clone, tmp_path):
    must("meson", "setup", "out", cwd=clone)
    must("meson", "dist", "-C", "out", "--no-tests", cwd=clone)
    must("tar", "xf", *clone.glob("out/meson-dist/*.tar.xz"), cwd=tmp_path)
    shutil.rmtree(clone)
    install_and_delete(next(tmp_path.glob("tally-*")), tmp_path / "prefix")
    check_installation(tmp_path / "prefix", tmp_path)


@release
@pytest.mark.timeout(3600)
def test_the_debian_package_holds_a_whole_installation(clone, tmp_path):
    must("./dev", "package", cwd=clone)
    package = Path(shutil.move(*clone.glob("build/tally_*.deb"), tmp_path))
    shutil.rmtree(clone)
    assert "libzydis" in must("dpkg-deb", "--field", package, "Depends").stdout
    must("dpkg-deb", "--extract", package, tmp_path / "root")
    check_installation(tmp_path / "root" / "usr", tmp_path)
