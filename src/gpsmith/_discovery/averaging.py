"""Which candidates a search's predictions average, and with what weights."""

import numpy as np

from gpsmith._gp.problem import Problem
from gpsmith._kernels.expression import is_flat
from gpsmith._model.member import Member
from gpsmith._model.training import Training
from gpsmith._search.trials import Evaluation

_MANY, _FEW = 12, 3
# Scores are log probabilities under models that are all somewhat wrong, so they overstate the
# differences between them, and the more so the more rows there are.
_TEMPERATURE_PER_ROOT_ROW = 0.4
_LEAST_WEIGHT = 0.02  # of the best candidate's


def finalists(
    training: Training, problem: Problem, trials: list[Evaluation], *, few: bool
) -> list[Member]:
    """Return the good candidates, the best first. Ask for `few` if each needs another fit."""
    ranked = rank_trials(trials)
    temperature = max(1.0, _TEMPERATURE_PER_ROOT_ROW * np.sqrt(min(len(training.rows), 1000)))
    odds = np.array([(trial.score - ranked[0].score) / temperature for trial in ranked])
    weights = np.exp(odds - odds.max())
    if is_flat(ranked[0].kernel):  # where nothing was found, nothing is predicted
        weights[1:] = 0.0
    others = [i for i in np.argsort(-weights, kind="stable") if i and weights[i] >= _LEAST_WEIGHT]
    return [
        as_member(ranked[i], training, problem, float(weights[i]))
        for i in [0, *others][: _FEW if few else _MANY]
    ]


def as_member(trial: Evaluation, training: Training, problem: Problem, weight: float = 1) -> Member:
    return Member.of(training, trial.kernel, np.array(trial.outcome.theta), problem, weight)


def rank_trials(trials: list[Evaluation]) -> list[Evaluation]:
    """Sort by score, the best first, and so those that failed last."""
    return sorted(trials, key=lambda trial: -trial.score)
