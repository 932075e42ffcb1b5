"""What a reading through libtally costs, beside a bare read of the same counter."""

from bench.harness import PROGRAMS, ROOT, Bench, compiled, execute

LIBRARY = ROOT / "build" / "src" / "library"


def run(bench: Bench) -> None:
    execute(["ninja", "-C", ROOT / "build", "src/library/libtally.so.0.1.0"])
    flags = [f"-I{ROOT / 'include'}", f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-ltally"]
    program = compiled(PROGRAMS / "library_read.c", *flags)
    for event in ("page-faults:u", "instructions:u"):
        words = execute([program, event]).split()
        if len(words) == 1:
            print(f"{event}: not measured ({words[0]})")
            continue
        library, bare = map(float, words)
        bench.figure(f"{event}, tally_read()", library, " ns")
        bench.figure(f"{event}, a bare read()", bare, " ns")
        bench.figure(f"{event}, tally_read() over read()", library / bare, "x")
