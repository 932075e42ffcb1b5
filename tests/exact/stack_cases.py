"""What call_stacks.c spends in `leaf`, by its callers from `outer` on."""

import re
from collections import Counter

from exact.calls import leaf

VISITS = 72
ARRAYS = 5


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
}


def costs_of_leaf(ways):
    costs = Counter()
    for way, cost in ways.items():
        own = re.sub(r"^(\w*context;)?(?=bystander)|^.*start_thread;(drive;)?", "", way)
        costs[re.sub(r"(memory|register)_[a-z]+", "visit", own)] += cost
    return costs
