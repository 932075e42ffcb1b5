"""What call_stacks.c and call_exchanges.c spend in `leaf`, by its callers."""

import re
from collections import Counter

from exact.calls import leaf

VISITS = 72
ARRAYS = 5
PASSES = {
    "": 1,
    ";rebuilt": 1,
    ";catcher": 1,
    ";by_register;passer": 3,
    ";by_number;passer": 3,
    ";at_return;passer": 3,
}
REWINDS = {"": 4 * leaf(10), ";rewinder": leaf(1), ";visit;rewinder": leaf(1)}


def each(ways):
    common = {"drive": leaf(1000), "outer": 2 * leaf(10)}
    return {way: VISITS * cost for way, cost in (common | ways).items()}


CASES = {
    "returns": each({"outer;visit;inner": 2 * leaf(100)}),
    "throws": each({"outer;visit;inner": leaf(100)}),
    "catches": each(
        {
            "outer;visit;inner": 2 * leaf(100),
            "outer;visit;inner;catches;try_call;throws_from_afar": leaf(1),
            "outer;catches;try_call;throws_from_afar": leaf(1),
        }
    ),
    "nests": each(
        {"outer;visit;inner": 2 * leaf(100), "outer;visit;inner;nests;visit;innermost": 2 * leaf(1)}
    ),
    "swaps": each({"outer;visit;inner": 2 * leaf(100), "bystander": leaf(10000)}),
    "yields": each(
        {
            "outer;visit;inner": leaf(100),
            "outer;visit;inner;yields": leaf(1),
            "outer;resumes": leaf(10000),
        }
    ),
    "arrays": each(
        {
            "outer;visit;inner": 2 * leaf(100),
            "outer;visit;inner;arrays": ARRAYS * leaf(1),
            "outer;arrays": ARRAYS * leaf(1),
        }
    ),
    "passes": each(
        {"outer;visit;inner": 2 * leaf(100)}
        | {
            f"{caller};passes{way}": times * leaf(1)
            for caller in ("outer", "outer;visit;inner")
            for way, times in PASSES.items()
        }
    ),
    "rewinds": each(
        {"outer;visit;inner": 2 * leaf(100)}
        | {
            f"{caller};rewinds{way}": cost
            for caller in ("outer", "outer;visit;inner")
            for way, cost in REWINDS.items()
        }
    ),
    "lodges": each(
        {
            "outer;visit;inner": 2 * leaf(100),
            "outer;visit;inner;lodges;lets": leaf(1),
            "outer;lodges;lets": leaf(1),
            "lodger": 2 * leaf(10000),
        }
    ),
}


EXCHANGED = {"ping": 10 * leaf(100), "pong": 10 * leaf(1000), "holder": leaf(10)}


def costs_of_leaf(ways):
    costs = Counter()
    for way, cost in ways.items():
        own = re.sub(r"^.*start_thread;(drive;)?", "", way)
        own = re.sub(r"(;\w+_adapter|;\w+_passer)+", ";passer", own)
        costs[re.sub(r"(memory|register)_[a-z]+", "visit", own)] += cost
    return costs
