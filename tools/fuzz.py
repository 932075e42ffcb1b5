"""Runs the libFuzzer targets of tests/fuzz, one at a time, from what earlier runs have found."""

import argparse
import os
import random
import shutil
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "tests" / "fuzz"
BUILD = ROOT / "build" / "fuzz"
TALLY = ROOT / "build" / "tally"
TARGETS = sorted(path.name.removesuffix("_fuzz") for path in BUILD.glob("tests/fuzz/*_fuzz"))
# An input of a few kilobytes that needs more than this is a fault.
CAPS = ["-timeout=20", "-rss_limit_mb=2048", "-malloc_limit_mb=512", "-max_len=32768"]
RECORDINGS = {
    "plain": ["-g", "-d", "--sample-cpu"],
    "compressed": ["-z", "--switch-events"],
    "dwarf": ["--call-graph=dwarf,256", "-e", "minor-faults:u"],
    "waits": ["--off-cpu"],
}


def record_seeds(folder: Path) -> None:
    """Small recordings by tally and by perf, in file and pipe form."""
    for recorder in filter(shutil.which, [str(TALLY), "perf"]):
        for name, flags in RECORDINGS.items():
            seed = folder / f"{Path(recorder).name}-{name}"
            command = [recorder, "record", "-e", "page-faults:u", "-c", "20", *flags]
            if recorder == "perf" and "--off-cpu" in flags:
                continue
            if recorder == "perf":
                command += ["--no-bpf-event", "--no-buildid-cache"]
            subprocess.run([*command, "-o", seed, "true"], capture_output=True)
            piped = subprocess.run([*command, "-o", "-", "true"], capture_output=True)
            seed.with_suffix(".pipe").write_bytes(piped.stdout)
    for name, flag in {"complete": "--engine=exact", "calls": "--call-graph=exact"}.items():
        command = [str(TALLY), "record", flag, "--only-in=exit", "-o", str(folder / name), "true"]
        subprocess.run(command, capture_output=True)


def code_seeds(folder: Path) -> None:
    """Pieces of tally's own machine code, each after random settings."""
    text = folder / "text"
    subprocess.run(["objcopy", "-Obinary", "-j.text", TALLY, text], check=True)
    code, chance = text.read_bytes(), random.Random(1)
    text.unlink()
    for number in range(24):
        start = chance.randrange(len(code) // 16) * 16
        (folder / f"code-{number}").write_bytes(chance.randbytes(8) + code[start : start + 200])


def arm64_code_seeds(folder: Path) -> None:
    """The same of the cross compiler's libc."""
    code, chance = Path("/usr/aarch64-linux-gnu/lib/libc.so.6").read_bytes(), random.Random(1)
    for number in range(24):
        start = chance.randrange(len(code) // 32, len(code) // 8) * 4
        (folder / f"code-{number}").write_bytes(chance.randbytes(8) + code[start : start + 200])


def elf_seeds(folder: Path) -> None:
    """Small libraries, whole and stripped, and one for each kind of table that tally parses."""
    programs = ROOT / "tests" / "programs"
    small = ["-shared", "-fPIC", "-O1", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro"]
    forms = {"debug": ["-g", "-gz"], "stripped": ["-s"], "go": ["-s", f"{SOURCES}/go_table.S"]}
    for name, flags in forms.items():
        source = programs / "names_shapes.c"
        subprocess.run(["gcc", *small, *flags, source, "-o", folder / name], check=True)
    frames = [*small, "-fexceptions", f"{programs}/names_frames.c", "-o"]
    for command in (
        ["gcc", "-Wa,--gsframe", *frames, "sframe"],
        ["objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", "sframe"],
        ["arm-linux-gnueabihf-gcc", *frames, "exidx"],
        ["gcc", "-gdwarf-4", "-gsplit-dwarf", f"-ffile-prefix-map={folder}=.", *frames, "split"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    add_own_package(folder / "split")


def add_own_package(library: Path) -> None:
    """Gives a library the sections of its .dwp file."""
    package, piece = library.with_suffix(".dwp"), library.with_suffix(".section")
    subprocess.run(["dwp", "-e", library, "-o", package], cwd=library.parent, check=True)
    for name in ("cu_index", "info.dwo", "abbrev.dwo", "str.dwo", "str_offsets.dwo"):
        subprocess.run(["objcopy", f"--dump-section=.debug_{name}={piece}", package], check=True)
        subprocess.run(["objcopy", f"--add-section=.debug_{name}={piece}", library], check=True)


def code_list_seeds(folder: Path) -> None:
    load = struct.pack("=IIQIIQQQQ", 0, 64, 5, 1, 1, 4096, 4096, 16, 1) + b"parse\0\0\0"
    move = struct.pack("=IIQIIQQQQQ", 1, 64, 9, 1, 1, 8192, 4096, 8192, 16, 1)
    (folder / "dump").write_bytes(struct.pack("=6IQQ", 0x4A695444, 1, 40, *[0] * 5) + load + move)
    (folder / "map").write_text("1000 10 parse\n0x1008 0x20 JS:*render a.js:1:2\r\n1000 8 last")


SEEDERS = {
    "code_list": code_list_seeds,
    "elf": elf_seeds,
    "image_file": code_seeds,
    "perfdata": record_seeds,
    "translator": code_seeds,
    "translator_arm64": arm64_code_seeds,
}


def fuzz(target: str, corpus: Path, *flags: str) -> int:
    """Gives libFuzzer's status. It keeps an input that fails beside the corpus."""
    if not corpus.exists():
        corpus.mkdir(parents=True)
        if target in SEEDERS:
            SEEDERS[target](corpus)
    seeds = [folder for folder in [SOURCES / "seeds" / target] if folder.exists()]
    program = BUILD / "tests" / "fuzz" / f"{target}_fuzz"
    environment = os.environ | {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}
    command = [str(program), *CAPS, f"-artifact_prefix={corpus}-", *flags]
    return subprocess.run([*command, corpus, *seeds], cwd=ROOT, env=environment).returncode


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("seconds", nargs="?", type=int, default=600, help="for each target")
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--corpus", type=Path, default=BUILD / "corpus", help="its folder")
    parser.add_argument("--runs", type=int, help="stop after so many inputs, with a fixed seed")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    flags = [f"-max_total_time={arguments.seconds}", "-print_final_stats=1"]
    flags += ["-print_funcs=0", "-entropic=0"]
    if arguments.runs:
        flags += [f"-runs={arguments.runs}", "-seed=1"]
    statuses = {
        target: fuzz(target, arguments.corpus.resolve() / target, *flags)
        for target in arguments.targets or TARGETS
    }
    for target, status in statuses.items():
        print(f"{target}: {'FAILED' if status else 'nothing found'}")
    return any(statuses.values())


if __name__ == "__main__":
    sys.exit(main())
