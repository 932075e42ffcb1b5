"""Debian's ARM kernels and libraries, and tally cross-built against them, cached in build/arm."""

import contextlib
import fcntl
import re
import shutil
from dataclasses import dataclass

import pytest
from support.run import BUILD, ROOT, run

LIBRARIES = ["libelf-dev", "zlib1g-dev", "libzstd-dev", "libjansson-dev", "libpfm4-dev"]


@dataclass(frozen=True)
class Architecture:
    debian: str
    triplet: str
    family: str
    kernel: str  # the package that depends on the current kernel

    @property
    def folder(self):
        return BUILD / "arm" / self.debian

    @property
    def sysroot(self):
        return self.folder / "sysroot"

    @property
    def compiler(self):
        return f"{self.triplet}-gcc"


ARM64 = Architecture("arm64", "aarch64-linux-gnu", "aarch64", "linux-image-cloud-arm64")
ARMV7 = Architecture("armhf", "arm-linux-gnueabihf", "arm", "linux-image-armmp")


def must(*command, **options):
    result = run(*command, **({"timeout": 900} | options))
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"the ARM guests need {', '.join(missing)}")


@contextlib.contextmanager
def locked(path):
    """Keeps pytest's workers from making one thing twice."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def download(arch, folder):
    """apt with a state of its own, so that the machine learns of no foreign architecture."""
    (folder / "lists" / "partial").mkdir(parents=True)
    (folder / "status").touch()
    settings = [
        f"-oAPT::Architecture={arch.debian}",
        f"-oAPT::Architectures={arch.debian}",
        f"-oDir::State={folder}",
        f"-oDir::State::status={folder}/status",
        f"-oDir::Cache={folder}",
        "-oAcquire::Languages=none",
        "-oAcquire::Retries=2",
    ]
    update = run("apt-get", *settings, "-qq", "update", timeout=900)
    depends = run("apt-cache", *settings, "depends", arch.kernel).stdout
    kernel = re.search(r"Depends: (linux-image-\S+)", depends)
    if not kernel:
        pytest.skip(f"apt offers no {arch.kernel}: {update.stderr.strip()}")
    must("apt-get", *settings, "download", kernel[1], "busybox-static", *LIBRARIES, cwd=folder)
    return sorted(folder.glob("*.deb"))


def unpack(package, root):
    """Of a kernel's package, the modules are not needed."""
    members = "'./boot/*' '*/vexpress-v2p-ca9.dtb'" if "armmp" in package.name else "./boot"
    if package.name.startswith("linux-image"):
        extract = f'dpkg-deb --fsys-tarfile "$0" | tar -xC "$1" --wildcards {members}'
        must("sh", "-c", extract, package, root)
    else:
        must("dpkg-deb", "-x", package, root)


def make_sysroot(arch):
    stamp, wanted = arch.sysroot / "packages", " ".join([arch.kernel, *LIBRARIES])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    state = arch.folder / "apt"
    for folder in (state, arch.sysroot, arch.folder / "build"):
        shutil.rmtree(folder, ignore_errors=True)
    arch.sysroot.mkdir()
    for package in download(arch, state):
        unpack(package, arch.sysroot)
    shutil.rmtree(state)
    stamp.write_text(wanted)


def cross_file(arch):
    usr = arch.sysroot / "usr"
    cache = "'ccache', " if shutil.which("ccache") else ""
    return f"""
[binaries]
c = [{cache}'{arch.compiler}']
ar = '{arch.triplet}-ar'
strip = '{arch.triplet}-strip'
pkgconfig = 'pkg-config'
[properties]
sys_root = '{arch.sysroot}'
pkg_config_libdir = '{usr}/lib/{arch.triplet}/pkgconfig'
[built-in options]
c_args = ['-isystem{usr}/include', '-isystem{usr}/include/{arch.triplet}']
c_link_args = ['-L{usr}/lib/{arch.triplet}']
[host_machine]
system = 'linux'
cpu_family = '{arch.family}'
cpu = '{arch.family}'
endian = 'little'
"""


def cross_build(arch):
    """The path of tally for `arch`. Unoptimised, since the compiler's time is most of the cost."""
    require("apt-get", arch.compiler)
    build, settings = arch.folder / "build", arch.folder / "cross.ini"
    with locked(arch.folder / "lock"):
        make_sysroot(arch)
        if not (build / "build.ninja").exists():
            settings.write_text(cross_file(arch))
            options = ["-Danalysis=false", "-Dbuildtype=plain", "-Dwerror=true"]
            must("meson", "setup", f"--cross-file={settings}", *options, build, ROOT)
        must("ninja", "-C", build, "tally")
    return build / "tally"
