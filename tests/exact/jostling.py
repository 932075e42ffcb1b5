"""Commands whose output no stop may change, for `jostled` with and without jostle.c."""

import re
import signal
from collections import Counter

from exact.calls import stacks_in

EVENTS = "--engine=exact -e instructions:u"
MODEL = f"{EVENTS},model/cycles/,model/branch-misses/,model/l1d-misses/,model/l1i-misses/"
FOLDED = "--format=folded --no-inline"
OWN_COSTS = "--stdio -g none --no-children --sort=symbol -n"
# With -g, a sample of the branch that ends a change of stack can have the callers of either side.
LEAPS = ";(throw_to|switch_by_.*|__longjmp|[a-z]+_memory) "
FEWEST_STOPS = 200
SIGRETURN = 2  # instructions, which count for the function that was interrupted


def stat(options):
    return f"$run tally stat -x, -o $job/out {options} ./jostled; grep . $job/out | cut -d, -f1-3"


def record(options, *views, case=""):
    reports = (f"; tally report -i $job/data {view}" for view in views)
    return f"$run tally record -q {EVENTS} -o $job/data {options} ./jostled {case}" + "".join(
        reports
    )


def callgrind(options):
    run = f"$run valgrind -q --tool=callgrind --callgrind-out-file=$job/cg {options} ./jostled"
    return f"{run}; cat $(ls -v $job/cg*) | grep ^totals"


MODES = {
    "samples": record("-c 7", OWN_COSTS),
    "sum": stat(EVENTS),
    "totals": stat(f"{EVENTS},branches:u"),
    "mix": stat(f"{EVENTS} --mix"),
    "scope": stat(f"{EVENTS} --only-in=empty --only-in=throws --only-in=jumps_out"),
    "scope-totals": stat(f"{EVENTS},branches:u --only-in=outer"),
    "model": stat(MODEL),
    "graph": record("--call-graph=exact", FOLDED, "--stdio -g none --sort=symbol"),
    "scoped-graph": record("--call-graph=exact --only-in=outer", FOLDED),
    "stacks": record("-g -c 1", f"{FOLDED} | grep -Ev '{LEAPS}'", OWN_COSTS),
    "moves": record("--call-graph=exact", FOLDED, case="moves"),
    "contexts": record("--call-graph=exact", FOLDED, case="contexts"),
    "toggles": callgrind("--toggle-collect=empty --toggle-collect=throws --toggle-collect=padded"),
    "dumps": callgrind("--dump-after=jumps_out --dump-before=empty"),
}
WITH_SIGNALS = {"leaps": record("--call-graph=exact", FOLDED), "moves": MODES["moves"]}


def calm(command):
    return f"run='setarch -R env -i PATH='$PATH; {command}"


def jostled(command, number=0):
    """On one CPU, the program does not spin for tally, which would take many steps."""
    pinned = "taskset -c $(cut -d' ' -f39 /proc/self/stat)"
    return calm(f'run="{pinned} $run JOSTLE_SIGNAL={number} LD_PRELOAD=./jostle"; {command}')


def signalled(command):
    return jostled(command, int(signal.SIGALRM))


def stops_in(errors):
    return sum(map(int, re.findall(r"^(\d+) stops$", errors, re.MULTILINE)))


def check_signals(calm_text, text):
    """Each stack has what it had, and the returns from the signals that came there."""
    before, after = stacks_in(calm_text), stacks_in(text)
    signals = sum(after.pop(stack) for stack in list(after) if stack.endswith(";tick"))
    assert signals > FEWEST_STOPS
    gains = Counter(after)
    gains.subtract(before)
    assert not {stack: gain for stack, gain in gains.items() if gain < 0 or gain % SIGRETURN}
    assert gains.total() == SIGRETURN * signals
