"""The strategies by name. To add one, write a generator of proposals and list it here."""

from typing import NamedTuple

from gpsmith._search.strategies.auto.strategy import auto_search
from gpsmith._search.strategies.dtergens.strategy import dtergens
from gpsmith._search.strategies.greedy import greedy_search
from gpsmith._search.strategies.random_search import random_search
from gpsmith._search.strategies.svo import svo
from gpsmith._search.trials import Strategy


class Entry(NamedTuple):
    propose: Strategy
    batch_size: int  # by default. It is fixed, so that the number of workers changes no result.


STRATEGIES = {
    "auto": Entry(auto_search, 6),
    "dtergens": Entry(dtergens, 4),
    "greedy": Entry(greedy_search, 8),
    "random": Entry(random_search, 8),
    "svo": Entry(svo, 4),
}
