"""The pieces that random programs are made of, as tests/exact/snippets.py has them for x86-64.

{a} {b} {c} {d}   different general registers, often the engine's ({wa} and so on: their low halves)
{x} {y}           the numbers of two vector registers
{m}               memory

x27 points to data. x29 counts loops, and whoever needs it otherwise saves it. x30 is free. An
exclusive store that fails costs RETRY, and adds 1 to x26.
"""

from exact.engine import Counts

RETRY = Counts(7, 2)
RETRYING = "add x26, x26, x30; cbnz w30, @again; @out:"
PUSH, POP = "str x29, [sp, -16]!", "ldr x29, [sp], 16"

LINES = [
    "{op} {a}, {b}, {c}",
    "{op} {wa}, {wa}, {wb}, lsl {bit}",
    "adds {a}, {b}, {i7}",
    "adcs {a}, {b}, {c}",
    "ccmp {a}, {b}, 5, {cc}",
    "csinc {a}, {b}, {c}, {cc}",
    "madd {a}, {b}, {c}, {d}",
    "extr {a}, {b}, {c}, {bit}",
    "movk {a}, {i7}, lsl 32",
    "rev {a}, {b}",
    "fold {a}",
    "ldr {a}, {m}",
    "str {wa}, {m}",
    "ldp {a}, {b}, {m}",
    "stp {a}, {b}, {m}",
    "and {b}, {b}, 0xf8; ldr {a}, [x27, {b}]",
    "mov {b}, x27; ldrsh {a}, [{b}], 2",
    "mov {b}, x27; stlr {a}, [{b}]",
    "mrs {a}, nzcv",
    "adr {a}, .",
    "adr {a}, _start + 1",
    "adr xzr, .",
    "adrp {a}, nearby",
    "adrp {a}, _start",
    "adrp {a}, far; ldr {b}, [{a}, :lo12:far]",
    "ldr {a}, literals + 8",
    "ldrsw {a}, literals + 4",
    "ldr {wa}, _start",
    "ldr q{x}, literals",
    "ldr s{x}, literals + 12",
    "prfm pldl1keep, literals",
    "dup v{x}.2d, {a}",
    "umov {a}, v{x}.d[1]",
    "fmov {a}, d{x}",
    "scvtf d{x}, {a}",
    "fcvtzs {a}, d{x}",
    "add v{x}.4s, v{x}.4s, v{y}.4s",
    "mov {a}, x27; mov {b}, 16; ld1 {{v{x}.16b}}, [{a}], {b}",
    "clrex",
    "bti jc",
    "hint 8; hint 12",  # signs x17 with x16, and authenticates it
]
# By their names in /proc/cpuinfo.
EXTENSION_LINES = {
    "crc32": ["crc32x {wa}, {wb}, {c}"],
    "atomics": [
        "ldaddal {a}, {b}, [x27]",
        "swp {wa}, {wb}, [x27]",
        "cas {a}, {b}, [x27]",
        "casp x16, x17, x18, x19, [x27]",
    ],
    "paca": ["mov {a}, x27; pacda {a}, {b}; autda {a}, {b}"],
    "sve": [
        "and {a}, {a}, 3; whilelo p1.d, xzr, {a}; index z{x}.d, {b}, 3; uaddv d{y}, p1, z{x}.d",
        "ptrue p2.b; ld1b z{x}.b, p2/z, [x27]; lastb {a}, p2, z{x}.d",
        "dup z{y}.d, {b}; movprfx z{x}, z{y}; insr z{x}.d, {a}",
    ],
}
FLAT = [
    "b.{cc} @skip; {flat}; @skip:",
    "b.al @skip; {line}; @skip:",
    "cbz {a}, @skip; {line}; @skip:",
    "and {a}, {a}, 1; cbnz {wa}, @skip; {flat}; @skip:",
    "tbz {a}, {bit}, @else; {flat}; b @end; @else: {flat}; @end:",
    "add x14, x14, x16; tbnz x15, {bit}, @skip; eor x15, x14, x17; @skip: add x14, x14, 1",
    "add x17, x17, x16; tbnz x18, {bit}, @skip; eor x16, x16, x17; @skip: add x16, x16, 1",
    "b @second; @first: {line}; b @end; @second: {line}; b @first; @end:",
    "adr {a}, @there; br {a}; udf 0; @there: {line}",
    "adr {a}, @there; ret {a}; @there:",
    "adr x30, @there; ret; .word 0xffffffff; @there:",
    "bl @here; @here: fold x30",
    "{tangle}",
    "and {a}, {a}, 1; adr {b}, @table; add {b}, {b}, {a}, lsl 2; br {b};"
    "@table: b @end; {line}; @end:",
    "@again: cbz x27, @out; ldxr {a}, [x27]; add {a}, {a}, {b}; nop; stxr w30, {a}, [x27];"
    + RETRYING,
    "@again: ldaxrh {wa}, [x27]; cbz x27, @out; eor {a}, {a}, {b}; nop; stlxrh w30, {wa}, [x27];"
    + RETRYING,
    "@again: ldxp {a}, {b}, [x27]; adr {c}, .; cbz x27, @out; nop; stxp w30, {b}, {a}, [x27];"
    + RETRYING,
]
ANY = [
    f"{PUSH}; mov x29, {{n}}; @loop: {{body}}; sub x29, x29, 1; cbnz x29, @loop; {POP}",
    f"{PUSH}; mov x29, {{n}}; @loop: {{line}}; subs x29, x29, 1; b.ne @loop; {POP}",
    f"{PUSH}; mov x29, {{n}}; @loop: tbnz x29, 63, @end; {{line}}; sub x29, x29, 1; b @loop;"
    f"@end: {POP}",
    "mov x15, {n}; @loop: add x14, x14, x15; sub x15, x15, 1; cbnz x15, @loop",
    "mov x18, {n}; @loop: add x17, x17, x18; sub x18, x18, 1; cbnz x18, @loop",
    "bl {function}",
    "adr {a}, {function}; blr {a}",
    "adr x30, {function}; blr x30",
    "adr x30, @back; b {function}; @back:",
    "bl @stub; b @end; @stub: adrp x16, nearby; adr x17, {function}; br x17; @end:",
    "bl @signs; b @end; @signs: hint 25; hint 29; ret; @end:",
]
TANGLE_START = "mov x30, {n}"
FORWARD = ["b.{cc} %s", "tbz x30, 0, %s", "tst x30, 6; b.ne %s", "b %s"]
BACKWARD = [
    "subs x30, x30, 1; b.gt %s",
    "sub x30, x30, 1; tbz x30, 63, %s",
    "subs x30, x30, 1; b.mi @out; b %s",
]
AUTHENTICATING = [
    "adr {a}, @there; pacia {a}, {b}; braa {a}, {b}; @there: xpaci {a}",
    "adr {a}, @there; pacizb {a}; blrabz {a}; @there: xpaci {a}",
    "adr {a}, @there; pacib {a}, sp; blrab {a}, sp; @there: xpaci {a}",
    "bl @signs; xpaclri; b @end; @signs: paciasp; retaa; @end:",
]


def faulting(code):
    return f"{PUSH}; adr x29, @after; {code}; @after: {POP}"


DETOURS = [
    "mov x8, 173; svc 0; mov x0, 0",  # getppid
    "mov x8, 215; mov x0, 1; svc 0",  # a munmap that fails
    faulting("mov {a}, 8; ldr {b}, [{a}]"),
    faulting("udf 7"),
    faulting("brk 7"),
    faulting("mov {a}, 16; blr {a}"),
    faulting("mov {a}, 64; ldxr {b}, [{a}]"),
]
