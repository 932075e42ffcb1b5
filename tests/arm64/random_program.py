"""Seeded random programs for arm64, in the frame of random_frame_arm64.S."""

import struct
from dataclasses import dataclass, field
from types import SimpleNamespace

from arm64 import snippets
from arm64.machine import FEATURES, compile_for_arm64
from exact import random_program

ENGINES = [14, 15, 16, 17, 18]


class Generator(random_program.Generator):
    lines = snippets.LINES + [
        line for name, some in snippets.EXTENSION_LINES.items() if name in FEATURES for line in some
    ]
    conditions = "eq ne hs lo mi pl vs vc hi ls ge lt gt le".split()
    pieces = SimpleNamespace(
        FLAT=snippets.FLAT + (snippets.AUTHENTICATING if "paca" in FEATURES else []),
        ANY=snippets.ANY,
        DETOURS=snippets.DETOURS,
        TANGLE_START=snippets.TANGLE_START,
        FORWARD=snippets.FORWARD,
        BACKWARD=snippets.BACKWARD,
    )

    def operands(self):
        rng = self.rng
        others = [number for number in range(26) if number not in ENGINES]
        chosen = rng.sample(ENGINES + rng.sample(others, rng.choice([2, 6, 20])), 4)
        holes = dict(zip("xy", rng.sample([*range(8), *ENGINES], 2)))
        for name, number in zip("abcd", chosen):
            holes |= {name: f"x{number}", f"w{name}": f"w{number}"}
        return holes | {
            "m": f"[x27, {16 * rng.randrange(15)}]",
            "op": rng.choice(["add", "subs", "eor", "ands", "orn"]),
            "bit": rng.randrange(32),
            "i7": rng.getrandbits(7),
        }

    def random_pieces(self):
        return [self.body(250) for _ in range(14)] + [self.tangle(200) for _ in range(8)]

    def each_piece_once(self):
        flat = [*self.lines, self.pieces.DETOURS[0]]
        return super().each_piece_once() + [self.expand(line, 1) for line in flat]

    def program(self, pieces):
        enter, leave = "stp x29, x30, [sp, -16]!", "ldp x29, x30, [sp], 16; ret"
        parts = [f"body: {enter}", *pieces(self), "b save_registers"]
        parts += [f"{name}: {enter}; {code}; {leave}" for name, (_, code) in self.functions.items()]
        parts += [".balign 16", "literals:", "noise:"]
        parts += [f".quad {self.rng.getrandbits(64)}" for _ in range(64)]
        return "\n".join(parts).replace(";", "\n") + "\n"


def build(path, seed, pieces=Generator.random_pieces):
    """Odd seeds are linked at the usual low address, and even ones for any."""
    body = path.with_suffix(".inc")
    body.write_text(Generator(seed).program(pieces))
    place = ["-static"] if seed % 2 else ["-static-pie", "-Wl,--no-dynamic-linker"]
    flags = [f'-DBODY="{body}"', "-march=armv8.5-a+sve", "-nostdlib", *place]
    return compile_for_arm64("exact/random_frame_arm64.S", path, *flags)


def script(delays, alarms=0, checked=False):
    """Its input. A program that opens its memory for writing has each block checked as it runs."""
    path = b"/proc/self/mem" if checked else b"/dev/null"
    return struct.pack(f"<Q16s{len(delays)}Q", alarms, path, *delays)


@dataclass
class State:
    """What a random program writes out at its end."""

    alarms: int = field(compare=False)
    foreign_pcs: int
    retries: int = field(compare=False)
    digest: int
    fault_digest: int
    registers: bytes
    data: bytes
    interrupted: bytes = field(compare=False, repr=False)

    @classmethod
    def parse(cls, output):
        return cls(*struct.unpack("<5Q24x1024s1024s16384s", output))
