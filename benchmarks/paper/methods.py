"""The strategies that the experiments compare."""

from functools import partial

from benchmarks.paper.additive import additive_dtergens
from benchmarks.paper.fixed_length import fixed_length
from gpsmith._search.strategies.dtergens.settings import Settings
from gpsmith._search.strategies.dtergens.strategy import dtergens
from gpsmith._search.strategies.registry import STRATEGIES

# These fit each candidate from a cold start, as the paper does, and so share one cache of fits.
PAPER = {
    "DTERGENS": dtergens,
    "random": STRATEGIES["random"].propose,
    "SVO": STRATEGIES["svo"].propose,
    **{f"L={length}": partial(fixed_length, length=length) for length in (2, 4, 8)},
}
ABLATIONS = {
    "frozen policy": partial(dtergens, settings=Settings(policy_rate=0)),
    "random θ": partial(dtergens, settings=Settings(guided=False)),
    "additive BO": additive_dtergens,
}
ABLATED = ("recover-7", "mauna_loa")
ROW_COUNTS = (5, 80)  # S, beside the default

# These start each fit from its parent's. The flag says whether the seed can change the path.
LIVE = {"greedy": (*STRATEGIES["greedy"], False), "auto": (*STRATEGIES["auto"], True)}


def with_rows(n_rows):
    return partial(dtergens, settings=Settings(n_rows=n_rows))
