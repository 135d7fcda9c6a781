"""gpsmith's optimiser as an Optuna sampler. Needs `pip install gpsmith[optuna]`."""

import math
import threading
from collections.abc import Iterable
from typing import Any

import numpy as np

try:
    from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
    from optuna.samplers import BaseSampler, RandomSampler
    from optuna.search_space import intersection_search_space
    from optuna.study import Study, StudyDirection
    from optuna.trial import FrozenTrial, TrialState
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "gpsmith.optuna needs Optuna. Install it with: pip install 'gpsmith[optuna]'"
    ) from error

from gpsmith._bayesopt.graphs.structure import STRUCTURES, name_pairs, read_structure
from gpsmith._bayesopt.proposer import Proposer
from gpsmith._bayesopt.space import Space
from gpsmith._bayesopt.surrogate.fitting import FITTERS
from gpsmith._bayesopt.surrogate.learning import Learnt
from gpsmith._bayesopt.variables import Choices, Integers, Interval, Variable
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import check_choice, check_count, resolve_seed

__all__ = ["AdditiveSampler"]


class AdditiveSampler(BaseSampler):
    """Sample with an additive Gaussian process that learns which parameters interact.

    It models the parameters that every complete trial shares, and draws the others at random.
    It steers away from failed, pruned and running trials. One objective only, and it does not
    read constraints.

    Parameters
    ----------
    structure, fitter, expected_evaluations
        As for `gpsmith.Optimizer`. Edges between parameters that are not modelled are skipped.
    seed : int, optional
        Makes a serial study repeatable.

    Examples
    --------
    >>> import optuna
    >>> study = optuna.create_study(sampler=AdditiveSampler(seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_float("x", -2, 3) - 1) ** 2, n_trials=20)
    >>> round(study.best_params["x"], 1)
    1.0
    """

    def __init__(
        self,
        *,
        structure: str | Iterable[tuple[str, str]] = "auto",
        fitter: str = "auto",
        expected_evaluations: int = 200,
        seed: int | None = None,
    ):
        self._structure = (
            check_choice("structure", structure, STRUCTURES)
            if isinstance(structure, str)
            else name_pairs(structure)
        )
        self._fitter = check_choice("fitter", fitter, FITTERS)
        self._expected = check_count("expected_evaluations", expected_evaluations)
        self._seed = resolve_seed(seed)
        self._independent = RandomSampler(self._seed % 2**32)
        # The latest fit and what it was for. Everything else is read from the study each time.
        self._learnt: Learnt | None = None
        self._subject: Any = None
        self._proposed: dict[int, dict[str, float]] = {}
        self._mutex = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_mutex"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _mutex=threading.Lock())

    def reseed_rng(self) -> None:
        self._seed = resolve_seed(None)
        self._independent.reseed_rng()

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        shared = intersection_search_space(study.get_trials(deepcopy=False))
        return {name: values for name, values in shared.items() if not values.single()}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        _check_one_objective(study)
        return self._independent.sample_independent(study, trial, param_name, param_distribution)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        _check_one_objective(study)
        if not search_space:
            return {}
        space = Space({name: _variable(values) for name, values in search_space.items()})
        structure = self._structure
        if not isinstance(structure, str):
            structure = [pair for pair in structure if search_space.keys() >= set(pair)]
        proposer = Proposer(
            space,
            structure=read_structure(structure, space),
            fitter=self._fitter,
            expected_evaluations=self._expected,
            seed=self._seed,
        )
        with self._mutex:
            if self._subject != (study.study_name, search_space):
                self._subject, self._learnt = (study.study_name, dict(search_space)), None
            history = _history(study, trial, search_space, space, self._proposed)
            point, self._learnt = proposer.propose(*history, learnt=self._learnt, turn=trial.number)
            params = {n: _to_optuna(search_space[n], v) for n, v in space.decode(point).items()}
            # A running trial shows its parameters only one by one, so tell other workers now.
            proposed = {n: search_space[n].to_internal_repr(v) for n, v in params.items()}
            self._proposed[trial.number] = proposed
        return params


def _check_one_objective(study: Study) -> None:
    if len(study.directions) > 1:
        raise ValueError("AdditiveSampler takes one objective. Use another sampler.")


def _history(
    study: Study,
    asking: FrozenTrial,
    distributions: dict[str, BaseDistribution],
    space: Space,
    proposed: dict[int, Any],
) -> tuple[Floats, Floats, Floats]:
    """Return the finished points, their values to minimise (NaN if none), and the running ones."""
    sign = -1.0 if study.direction == StudyDirection.MAXIMIZE else 1.0
    finished, values, running = [], [], []
    for trial in study.get_trials(deepcopy=False):
        params = _parameters(trial, distributions, proposed.get(trial.number, {}))
        if params is None or trial.number == asking.number:
            continue
        if trial.state.is_finished():
            finished.append(space.encode(params))
            value = trial.value if trial.state == TrialState.COMPLETE else None
            values.append(math.nan if value is None else sign * value)
        else:
            running.append(space.encode(params))
    shape = (-1, space.dimension)
    return np.reshape(finished, shape), np.array(values), np.reshape(running, shape)


def _parameters(
    trial: FrozenTrial, distributions: dict[str, Any], proposed: dict[str, float]
) -> dict[str, Any] | None:
    """Return a trial's values of our variables, or None if it does not lie in their space."""
    params = {}
    for name, distribution in distributions.items():
        if trial.distributions.get(name) == distribution:
            internal = distribution.to_internal_repr(trial.params[name])
        elif name in proposed and name not in trial.params:
            internal = proposed[name]
        else:
            return None
        # An enqueued value may lie outside the range.
        if (
            not getattr(distribution, "low", 0)
            <= internal
            <= getattr(distribution, "high", math.inf)
        ):
            return None
        if _is_stepped(distribution):
            internal = round((internal - distribution.low) / distribution.step)
        params[name] = internal
    return params


def _is_stepped(distribution: Any) -> bool:
    """Say whether our variable counts steps from the low end, rather than holding the value."""
    return getattr(distribution, "step", None) is not None and not distribution.log


def _variable(distribution: Any) -> Variable:
    if isinstance(distribution, CategoricalDistribution):
        return Choices(tuple(range(len(distribution.choices))))
    if _is_stepped(distribution):
        return Integers(0, round((distribution.high - distribution.low) / distribution.step))
    kind = Integers if isinstance(distribution, IntDistribution) else Interval
    return kind(distribution.low, distribution.high, distribution.log)


def _to_optuna(distribution: Any, value: Any) -> Any:
    if _is_stepped(distribution):
        return min(distribution.low + value * distribution.step, distribution.high)
    return distribution.to_external_repr(value)
