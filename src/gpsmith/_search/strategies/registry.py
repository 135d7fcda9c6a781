"""The strategies by name. To add one, write a generator of proposals and list it here."""

from functools import partial
from typing import Any, NamedTuple

from gpsmith._runtime.checks import check_choice
from gpsmith._search.strategies.dtergens.settings import DTERGENS
from gpsmith._search.strategies.dtergens.trained import trained_search
from gpsmith._search.strategies.dtergens.untrained import untrained_search
from gpsmith._search.strategies.greedy import greedy_search
from gpsmith._search.strategies.guided import guided_search
from gpsmith._search.strategies.random_search import random_search
from gpsmith._search.strategies.svo import svo
from gpsmith._search.trials import Strategy


class Method(NamedTuple):
    name: str  # which tells one search's checkpoint from another's
    propose: Strategy
    batch_size: int  # by default. It is fixed, so that the number of workers changes no result.
    is_literal: bool = False  # candidates are scored by the inference asked for, however slow


def _dtergens(settings: DTERGENS) -> Method:
    name = "dtergens" if settings == DTERGENS() else repr(settings)
    search = trained_search if settings.trained else untrained_search
    return Method(name, partial(search, settings=settings), 4, not settings.trained)


STRATEGIES = {
    method.name: method
    for method in (
        Method("auto", guided_search, 4),  # on every factor that suits the data
        _dtergens(DTERGENS()),
        Method("greedy", greedy_search, 8),
        Method("random", random_search, 8),
        Method("svo", svo, 4),
    )
}


def find_method(strategy: Any) -> Method:
    if isinstance(strategy, DTERGENS):
        return _dtergens(strategy)
    return STRATEGIES[check_choice("strategy", strategy, STRATEGIES)]
