"""gpsmith's optimiser as an Optuna sampler. Needs `pip install gpsmith[optuna]`."""

import threading
from collections.abc import Iterable
from typing import Any

try:
    from optuna.distributions import BaseDistribution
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
from gpsmith._bayesopt.spaces.design import design_size
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.fitting import FITTERS
from gpsmith._bayesopt.surrogate.learning import Learnt
from gpsmith._optimizer.from_optuna import (
    Suggested,
    infer_space,
    read_context,
    read_history,
    to_optuna,
)
from gpsmith._runtime.checks import check_choice, check_count, resolve_seed

__all__ = ["AdditiveSampler"]


class AdditiveSampler(BaseSampler):
    """Sample with an additive Gaussian process that learns which parameters interact.

    It takes any number of directions, and reads the constraints of `trial.set_constraint`. It
    works out from the complete trials which parameters are conditional, and on what. It learns from
    a pruned trial's values so far, allows for parameters that are fixed from outside, and steers
    away from running trials and from where trials fail.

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
        # The latest fit, what it was for, and our suggestions. All else is read from the study.
        self._learnt: Learnt | None = None
        self._subject: Any = None
        self._suggested: dict[str, dict[int, Suggested]] = {}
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
        shared = intersection_search_space(_all_trials(study))
        return {name: values for name, values in shared.items() if not values.single()}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """Optuna asks here for a parameter that some trials lack. It was chosen with the others."""
        suggested = self._suggested.get(study.study_name, {}).get(trial.number)
        if suggested and param_name in suggested.params:
            return to_optuna(param_distribution, suggested.params[param_name])
        return self._independent.sample_independent(study, trial, param_name, param_distribution)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with self._mutex:
            others = [t for t in _all_trials(study) if t.number != trial.number]
            suggested = self._suggested.setdefault(study.study_name, {})
            shared = self.infer_relative_search_space(study, trial)
            if (space := infer_space(others, shared | search_space)) is None:
                suggested.clear()  # of an earlier study with this name
                return {}
            history, goal, constraints = read_history(others, study.directions, space, suggested)
            structure = self._structure
            if not isinstance(structure, str):
                structure = [pair for pair in structure if set(space.names) >= set(pair)]
            proposer = Proposer(
                space,
                goal,
                structure=read_structure(structure, space),
                fitter=self._fitter,
                expected_evaluations=self._expected,
                seed=self._seed,
            )
            if self._subject != (subject := (study.study_name, space.names, constraints)):
                self._subject, self._learnt = subject, None
            given = self._fixed(study, trial, {n: shared[n] for n in shared.keys() - search_space})
            part = space.fixing(read_context(space, given, others))
            point, run, self._learnt = proposer.propose(history, self._learnt, trial.number, part)
            params = part.params_at(point)
            suggested[trial.number] = Suggested(params, run)
        chosen = {n: to_optuna(d, params[n]) for n, d in search_space.items() if n in params}
        return _held(study, others, space, search_space) | chosen

    def _fixed(
        self, study: Study, trial: FrozenTrial, withheld: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Return what was enqueued or already drawn, and what a sampler round this one decides."""
        given = trial.system_attrs.get("fixed_params", {}) | trial.params
        if study.sampler is not self:
            for name in sorted(withheld.keys() - given.keys()):
                given[name] = study.sampler.sample_independent(study, trial, name, withheld[name])
        return given


def _all_trials(study: Study) -> list[FrozenTrial]:
    """Under Hyperband, the study's own method shows only the trials of one bracket."""
    return Study.get_trials(study, deepcopy=False)


def _held(
    study: Study, trials: list[FrozenTrial], space: Space, wanted: dict[str, BaseDistribution]
) -> dict[str, Any]:
    """Keep the parameters that await their turn at the best trial's, once the design is done."""
    waiting = wanted.keys() - set(space.names)
    done = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    if not waiting or len(done) < design_size(space):
        return {}
    sign = -1 if study.directions[0] == StudyDirection.MAXIMIZE else 1
    best = min(done, key=lambda trial: sign * trial.values[0])
    return {name: best.params[name] for name in waiting if name in best.params}
