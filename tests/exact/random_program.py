"""Seeded random programs: a body made of snippets.py, in the frame of random_frame.S."""

import itertools
import random
import re
import struct
from dataclasses import dataclass, field
from pathlib import Path

from exact import snippets
from support.run import PROGRAMS, compile_program

REGISTERS = [(f"r{x}x", f"e{x}x", f"{x}x", f"{x}l") for x in "abd"]
REGISTERS += [(f"r{x}", f"e{x}", x, f"{x}l") for x in ("si", "di", "bp")]
REGISTERS += [(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 14)]
CONDITIONS = "o no b ae z nz be a s ns p np l ge le g".split()
CPU_FLAGS = re.search(r"^flags.*|$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[0].split()
LINES = snippets.LINES + [
    line for name, lines in snippets.EXTENSION_LINES.items() if name in CPU_FLAGS for line in lines
]
NESTING = re.compile(r"\{(line|tangle|flat|body|function)\}")
DETOUR_COST = 150
FAR = 0x7FE00000
NOWHERE = 0x2000  # a breakpoint here is never reached


class Generator:
    """A budget is roughly the number of instructions that the code may execute."""

    lines, conditions, pieces = LINES, CONDITIONS, snippets

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.labels = itertools.count()
        self.functions = {}  # name: (budget, code)

    def operands(self):
        rng = self.rng
        holes = {"x": rng.randrange(16), "y": rng.randrange(16), "bit": rng.randrange(32)}
        for name, parts in zip("ab", rng.sample(REGISTERS, 2)):
            holes |= {name + width: part for width, part in zip(("", "32", "16", "8"), parts)}
        place = rng.choice(["[rip + nearby + %d]", "[rip + above + %d]", "[rip + below + %d]"])
        return holes | {
            "m": rng.choice([place, place, "fs:[%d]"]) % (16 * rng.randrange(28)),
            "op": rng.choice(["add", "sub", "xor", "cmp", "adc", "sbb", "or", "and"]),
            "overflow": rng.choice("oc"),
            **{f"i{bits}": rng.getrandbits(bits) for bits in (7, 31, 64)},
        }

    def expand(self, snippet, budget):
        repeats = self.rng.randint(1, max(1, min(int(budget**0.6), 200)))
        share = budget // (repeats if "{n}" in snippet else 1)
        share //= len(NESTING.findall(snippet)) or 1
        code = snippet.replace("@", f".L{next(self.labels)}_").replace(":.", ": .")
        code = re.sub(r"\{cc\}", lambda _: self.rng.choice(self.conditions), code)
        code = NESTING.sub(r"<\1>", code).format(n=repeats, **self.operands())
        return re.sub(r"<(\w+)>", lambda hole: getattr(self, hole[1])(share), code)

    def line(self, _budget):
        chosen = self.rng.choices(self.lines, k=self.rng.randint(1, 3))
        return "\n".join(self.expand(line, 1) for line in chosen)

    def tangle(self, budget):
        rng, pieces = self.rng, self.pieces
        labels = [*(f"@{i}" for i in range(rng.randint(1, 5))), "@out"]
        parts = [pieces.TANGLE_START, rng.choice(pieces.FORWARD) % rng.choice(labels[:-1])]
        for at, label in enumerate(labels[:-1]):
            to = rng.randrange(len(labels))
            branch = rng.choice(pieces.FORWARD if to > at else pieces.BACKWARD) % labels[to]
            parts.append(f"{label}: {rng.choice(['{line}; ', ''])}{branch}")
        return self.expand("; ".join([*parts, "@out:"]), budget)

    def sequence(self, choices, budget):
        if budget < 6:
            return self.line(budget)
        shares = [budget // 4] * 3 if budget > 40 else [budget // 2]
        code = [self.expand(self.rng.choice(choices), share) for share in shares]
        if budget > DETOUR_COST and self.rng.random() < 0.3:
            code.append(self.expand(self.rng.choice(self.pieces.DETOURS), 1))
        self.rng.shuffle(code)
        return "\n".join([*code, self.line(1)] if self.rng.random() < 0.7 else code)

    def flat(self, budget):
        return self.sequence(self.pieces.FLAT, budget)

    def body(self, budget):
        return self.sequence(
            self.rng.choice([self.pieces.ANY, self.pieces.ANY, self.pieces.FLAT]), budget
        )

    def function(self, budget):
        """Often an old one, so that a function has several callers."""
        old = [name for name, (cost, _) in self.functions.items() if cost <= budget]
        if old and self.rng.random() < 0.6:
            return self.rng.choice(old)
        code = self.body(budget)
        name = f"function{len(self.functions)}"
        self.functions[name] = (budget, code)
        return name

    def random_pieces(self):
        return [self.body(600) for _ in range(30)] + self.tangles()

    def tangles(self):
        return [self.tangle(200) for _ in range(40)]

    def each_piece_once(self):
        return [self.expand(piece, 4) for piece in self.pieces.FLAT + self.pieces.ANY]

    def some_detours(self):
        return [self.expand(piece, 1) for piece in self.pieces.DETOURS[:3]]

    def new_code_each_round(self):
        lines = [f"lea {a}, [{a} + {b}]" for a in ("rax", "r10") for b in ("rcx", "r11")]
        return [self.expand(snippets.NEVER_TWICE % line, 1) for line in lines]

    def code_that_changes(self):
        return [self.expand(snippets.CHANGING % flags, 1) for flags in ("0", "STATUS_FLAGS")]

    def program(self, pieces):
        parts = ["body:", *pieces(self), "jmp save_registers"]
        parts += [f"{name}: {code}\nret" for name, (_, code) in self.functions.items()]
        parts += [".section .rodata", "modulo_4: .fill 64, 4, 0x03020100", "noise:"]
        parts += [f".quad {self.rng.getrandbits(64)}" for _ in range(192)]
        return "\n".join(parts).replace("; ", "\n") + "\n"


def build(folder, seed, pieces=Generator.random_pieces):
    """Odd seeds are linked at the usual low address, and even ones high."""
    body = folder / "body.inc"
    body.write_text(Generator(seed).program(pieces))
    text = 0x400000 if seed % 2 else 0x123400000000
    below = text + 0x1000000 if seed % 2 else text - FAR
    flags = [f'-DBODY="{body}"', "-march=native"]
    flags += [f"-Wl,-Ttext-segment={text:#x}", f"-Wl,--section-start=.above={text + FAR:#x}"]
    flags += [f"-Wl,--section-start=.below={below:#x}"]
    return compile_program(PROGRAMS / "exact" / "random_frame.S", folder / "random", *flags)


def settings(alarms=0, breakpoint=False, checked=False):
    """A program that opens its memory for writing has each block checked before it runs."""
    timer = struct.pack("<24xQQ", alarms > 0, alarms)
    attribute = struct.pack("<II8xQ16xQ4xIQQ56x", 5, 128, 1, 0x60, 4, NOWHERE, 8)
    path = b"/proc/self/mem" if checked else b"/dev/null"
    return timer + path.ljust(16, b"\0") + (attribute if breakpoint else b"\xff" * 128)


def rounds_at(addresses):
    return b"".join(address.to_bytes(8, "little") for address in addresses)


def rounds(count):
    return rounds_at([NOWHERE] * count)


@dataclass
class State:
    """What a random program writes out at its end."""

    alarms: int = field(compare=False)
    foreign_pcs: int
    digest: int
    fault_digest: int
    registers: bytes
    stack: bytes  # all of it is dead by then, so only a translator that writes there changes it
    vectors: bytes
    data: bytes

    @classmethod
    def parse(cls, output):
        head = struct.Struct("<4Q128s8192s1024s")
        return cls(*head.unpack_from(output), output[head.size :])
