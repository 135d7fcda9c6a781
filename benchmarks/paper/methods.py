"""The strategies that the experiments compare.

All fit each candidate from a cold start, as the paper does, and so share one cache of fits.
"""

from functools import partial

from benchmarks.paper.additive import additive_dtergens
from benchmarks.paper.controls import uniform_expressions
from benchmarks.paper.fixed_length import fixed_length
from gpsmith import DTERGENS
from gpsmith._search.strategies.registry import find_method


def dtergens(**settings):
    return find_method(DTERGENS(**settings)).propose


MAIN = {
    "trained": dtergens(),
    "untrained": dtergens(trained=False),
    "SVO": find_method("svo").propose,
    "random": find_method("random").propose,
}
LENGTHS = {f"L={length}": partial(fixed_length, length=length) for length in (2, 4, 8)}
ABLATIONS = {
    "trained": {
        "trained, frozen": dtergens(policy_rate=0),
        "θ₀ alone": find_method("auto").propose,
    },
    "untrained": {
        "frozen": dtergens(trained=False, policy_rate=0),
        "uniform": uniform_expressions,
        "additive BO": additive_dtergens,
    },
}
ROWS_TASK, ROW_COUNTS = "mauna_loa", (5, 80)  # S, beside the default
SLOW_TASKS = ("diabetes", "protein")  # whose fits take ten times as long
ABLATED_TASKS = ("recover-7", "mauna_loa")


def seeds_for(method):
    """The side experiments have half the seeds."""
    is_side = method in (*LENGTHS, "random", "additive BO") or method.startswith("S=")
    return range(5 if is_side else 10)


def methods_for(task):
    if task in SLOW_TASKS:
        return MAIN
    counts = ROW_COUNTS if task == ROWS_TASK else ()
    rows = {f"S={s}": dtergens(trained=False, n_sampled_rows=s) for s in counts}
    ablations = ABLATIONS["untrained"] if task in ABLATED_TASKS else {}
    return MAIN | ABLATIONS["trained"] | ablations | LENGTHS | rows
