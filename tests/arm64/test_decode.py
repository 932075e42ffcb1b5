"""The arm64 decoder, built for this machine, agrees with binutils on random words."""

import random
import re
import struct

import pytest
from arm64 import plain_model
from guest.debian import ARM64
from guest.host import must, require
from support.run import ROOT, compile_program, run

SOURCES = "decode", "operands"
BRANCH, LOAD, STORE = 1, 32, 64
BRANCHES = re.compile(r"b|bl|bc?\..*|[ct]bn?z|(br|blr|ret)(a[ab]z?)?")
# What runs in user mode and is left out on purpose: SME, MOPS and the 64-byte accesses.
REFUSED = re.compile(r".*\b(za\w*|svcr\w*)\b.*|(cpy|set)[a-z]*\s.*|(ld|st)64b.*|sms.*|hint #0x27")
PRIVILEGED = re.compile(r"(hvc|smc|hlt|dcps.|eret..|eret|drps|sysl?|t[a-z]+|at|dc|ic|msr|mrs)\b.*")


def decode(folder, words, *arguments):
    """For each word that binutils knows: its mnemonic, its operands, and the decoder's answer."""
    objdump = f"{ARM64.triplet}-objdump"
    require(objdump)
    data = struct.pack(f"<{len(words)}I", *words)
    (folder / "words").write_bytes(data)
    flags = [f"-I{ROOT}/src", *(ROOT / f"src/exact/isa/arm64/{name}.c" for name in SOURCES)]
    program = compile_program(ROOT / "tests/arm64/decode_words.c", folder / "decode", *flags)
    answers = run(program, *arguments, input=data, text=False).stdout.decode().splitlines()
    listing = must(objdump, "-Dz", "-bbinary", "-maarch64", folder / "words")
    texts = re.findall(r"^ *\w+:\t\w{8} \t(\S+)\t?(.*?)(?: *//.*)?$", listing, re.MULTILINE)
    assert len(texts) == len(answers) == len(words)
    return [
        (name, operands, None if answer == "-" else [int(word) for word in answer.split()])
        for (name, operands), answer in zip(texts, answers)
        if name != ".inst"
    ]


@pytest.fixture(scope="module")
def decoded(tmp_path_factory):
    chance = random.Random(1)
    words = [chance.getrandbits(32) for _ in range(60_000)]
    words += [0xD4000000 | chance.getrandbits(26) for _ in range(20_000)]
    words += [top << 16 | low << 10 | 0x23F for top in range(0xD600, 0xD800) for low in range(4)]
    words += [0xD5032000 | chance.getrandbits(13) | 31 for _ in range(500)]
    words += [0x0C000000 | chance.getrandbits(32) & 0x41DFFFFF for _ in range(2000)]
    return decode(tmp_path_factory.mktemp("decode"), words)


def known(decoded):
    return [(name, operands, *answer[:3]) for name, operands, answer in decoded if answer]


def test_every_register_that_an_instruction_names_is_listed(decoded):
    assert not [
        (name, operands)
        for name, operands, _, _, registers in known(decoded)
        if any(not registers >> int(n) & 1 for n in re.findall(r"\b[xw](\d+)\b", operands))
    ]


def test_branches_and_no_others_are_branches(decoded):
    assert not [
        (name, operands)
        for name, operands, _, facts, _ in known(decoded)
        if bool(facts & BRANCH) != bool(BRANCHES.fullmatch(name))
    ]


def test_whatever_names_an_address_is_rewritten(decoded):
    assert not [
        (name, operands)
        for name, operands, form, facts, _ in known(decoded)
        if re.search(r"(^|, )0x\w+\s*$", operands) and not form and not facts & BRANCH
    ]


def test_loads_load_and_stores_store(decoded):
    wanted = {"ld": LOAD, "st": STORE, "pr": 0}
    assert not [
        (name, operands)
        for name, operands, _, facts, _ in known(decoded)
        if name[:2] in wanted and facts not in (wanted[name[:2]], LOAD | STORE)
    ]


def test_only_the_documented_classes_are_unknown(decoded):
    unknown = {f"{name} {operands}" for name, operands, answer in decoded if not answer}
    assert not [text for text in unknown if not (REFUSED.match(text) or PRIVILEGED.match(text))]


def access_of(registers, vector, base, index, extend, scale, displacement, size, scalable, in_code):
    values = [*registers[:32], *[0] * 224]
    factor = vector // 16 if scalable else 1
    offset = plain_model.extended(values[index], plain_model.EXTENDS[extend]) * scale
    return (values[base] + offset + displacement * factor) % 2**64, size * factor


def test_each_access_has_its_address_and_size(decoded):
    chance, wrong, checked = random.Random(2), [], set()
    registers = [chance.getrandbits(64) for _ in range(32)]
    for name, operands, answer in decoded:
        if not answer or len(answer) == 5 or not answer[3] or "[" not in operands:
            continue
        checked.add(name)
        if access_of(registers, 64, *answer[5:]) != plain_model.access(
            registers, 64, name, operands
        ):
            wrong.append((name, operands, answer))
    assert not wrong
    assert len(checked) > 200


def test_only_gathers_and_scatters_cannot_be_modelled(decoded):
    assert not [
        (name, operands)
        for name, operands, answer in decoded
        if answer and answer[1] & (LOAD | STORE)
        if bool(re.search(r"\[[^]]*\bz\d", operands)) == bool(answer[3])
    ]


def test_every_register_that_an_access_changes_is_listed(decoded):
    def changed(name, operands):
        results, _, address = operands.rpartition("[")
        loaded = re.findall(r"\b[xw](\d+)\b", results) if name.startswith("ld") else []
        base = re.match(r"x?(\w+)", address)[1].replace("sp", "31")
        return map(int, loaded + [base] * (not address.endswith("]")))

    assert not [
        (name, operands)
        for name, operands, answer in decoded
        if answer and len(answer) > 5 and "[" in operands
        if any(not answer[4] >> number & 1 for number in changed(name, operands))
    ]


def stack_change_in(name, operands):
    if added := re.fullmatch(r"sp, sp, #(\w+)(, lsl #12)?", operands):
        sign = {"add": 1, "sub": -1}.get(name, 0)
        return sign * int(added[1], 0) << (12 if added[2] else 0)
    indexed = re.search(r"\[sp(?:, #(-?\d+)\]!|\], #(-?\d+))$", operands)
    return int(indexed[1] or indexed[2]) if indexed else 0


def test_changes_of_the_stack_pointer_are_known(tmp_path):
    """But for those by the loads and stores of vector structures, which no frame is made with."""
    chance = random.Random(2)
    words = [chance.getrandbits(32) | chance.choice([0x3E0, 0x3FF]) for _ in range(20_000)]
    changes = [
        (name, operands, answer[0], stack_change_in(name, operands))
        for name, operands, answer in decode(tmp_path, words, "stack")
        if answer and not operands.startswith("{")
    ]
    assert {"add", "sub", "ldp", "str"} <= {name for name, _, found, _ in changes if found}
    assert not [change for change in changes if change[2] != change[3]]
