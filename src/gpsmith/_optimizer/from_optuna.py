"""Read an Optuna study as a space, a goal and a history. Only `gpsmith.optuna` imports this."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from gpsmith._bayesopt.history import Goal, History, Limit
from gpsmith._bayesopt.spaces.reading import Condition
from gpsmith._bayesopt.spaces.space import MAX_VARIABLES, Space
from gpsmith._bayesopt.spaces.variables import Choices, Integers, Interval, Steps, Variable
from gpsmith._optimizer.pruned import projected

_TURN = (
    50  # trials for which one part of the parameters is modelled: a design, and a search from it
)


class Suggested(NamedTuple):
    """What the sampler proposed for a trial, which shows its parameters only one by one."""

    params: dict[str, Any]  # with a choice as its position
    run: int


def infer_space(
    trials: Sequence[FrozenTrial], shared: Mapping[str, BaseDistribution]
) -> Space | None:
    """Take every parameter of the complete trials, and find which others decide when it is used.

    Parameters beyond the limit of a space take turns in it.
    """
    complete = _informative(trials)
    seen: dict[str, list[BaseDistribution]] = {}
    for trial in complete:
        for name, distribution in trial.distributions.items():
            seen.setdefault(name, []).append(distribution)
    found = {name: _spanning(distributions) for name, distributions in seen.items()}
    found |= {name: _variable(distribution) for name, distribution in shared.items()}
    variables = {
        name: v
        for name, v in sorted(found.items())
        if (v.low < v.high if isinstance(v, Interval) else v.size > 1)
    }
    if len(variables) > MAX_VARIABLES:
        names = np.roll(list(variables), -MAX_VARIABLES * (len(trials) // _TURN)).tolist()
        variables = {name: variables[name] for name in sorted(names[:MAX_VARIABLES])}
    values = [_values(trial) for trial in complete]
    conditions = {
        name: condition
        for name in variables
        if name not in shared and (condition := _condition(name, values, variables))
    }
    return Space(variables, conditions) if variables else None


def _informative(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """Return the complete trials or, while there is none, the pruned ones that reported a value."""
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    return complete or [t for t in trials if t.state == TrialState.PRUNED and t.intermediate_values]


def _spanning(distributions: list[Any]) -> Variable:
    """Return a variable of the latest range or, if that keeps changing, spanning them all."""
    latest = distributions[-1]
    since = distributions[distributions.index(latest) :]
    variable = _variable(latest)
    if isinstance(variable, Choices) or (set(since) == {latest} and len(since) > 1):
        return variable
    ranges = [d for d in distributions if type(d) is type(latest) and d.log == latest.log]
    return replace(variable, low=min(d.low for d in ranges), high=max(d.high for d in ranges))


def _condition(
    name: str, values: list[dict[str, Any]], variables: Mapping[str, Variable]
) -> Condition:
    """Find a discrete parameter, used wherever this one is and elsewhere too, whose value tells."""
    having, lacking = ([v for v in values if (name in v) == has] for has in (True, False))
    options = []
    for parent, variable in variables.items():
        if not isinstance(variable, Interval) and all(parent in v for v in having):
            on, off = {v[parent] for v in having}, {v[parent] for v in lacking if parent in v}
            if off and on.isdisjoint(off):
                options.append((len(on | off), variable.size, parent, sorted(on)))
    # An integer with many values can tell them apart by chance, so the simplest account wins.
    return {min(options)[2]: min(options)[3]} if options else {}


def read_history(
    trials: Sequence[FrozenTrial],
    directions: Sequence[StudyDirection],
    space: Space,
    suggested: Mapping[int, Suggested],
) -> tuple[History, Goal, list[str]]:
    """Return the history, the goal and the constraints' names.

    A pruned trial has the value that it was heading for, or has failed if it reported none.
    """
    signs = [-1.0 if direction == StudyDirection.MAXIMIZE else 1.0 for direction in directions]
    names = sorted({n for t in trials if t.state == TrialState.COMPLETE for n in t.constraints})
    always = set(space.names) - space.conditions.keys()
    rows, waiting, heading = [], [], _heading_for(trials, signs[0])
    for trial in trials:
        params, run = suggested.get(trial.number, Suggested({}, 0))
        is_complete = trial.state == TrialState.COMPLETE
        params = _values(trial) if is_complete else params | _values(trial)
        if params.keys().isdisjoint(space.names) or not (is_complete or always <= params.keys()):
            continue
        try:
            point = space.encode(params)
        except (ValueError, AssertionError):  # such as an enqueued 0 on a log scale
            continue
        point = space.rest_inactive(point[None])[0]
        if not trial.state.is_finished():
            waiting.append((point, run))
            continue
        y, limits = np.full(len(signs) + len(names), math.nan), trial.constraints
        if is_complete:
            y[:] = *np.multiply(signs, trial.values), *(limits.get(n, math.nan) for n in names)
        elif trial.number in heading:
            y[:] = heading[trial.number], *(limits.get(n, math.nan) for n in names)
        failed = not np.isfinite(y[: len(signs)]).all() or np.isposinf(y).any()
        rows.append(
            (point, np.where(np.isfinite(y), y, np.nan), failed, not space.breach(params), run)
        )

    def column(records: list[Any], k: int, kind: type, *width: int) -> np.ndarray:
        return np.array([record[k] for record in records], dtype=kind).reshape(-1, *width)

    history = History(
        column(rows, 0, float, space.dimension),
        column(rows, 1, float, len(signs) + len(names)),
        column(rows, 2, bool),
        column(rows, 3, bool),
        column(rows, 4, int),
        column(waiting, 0, float, space.dimension),
        column(waiting, 1, int),
    )
    bounds = tuple(Limit(len(signs) + k, 0.0) for k in range(len(names)))
    return history, Goal(len(signs), bounds), names


def _heading_for(trials: Sequence[FrozenTrial], sign: float) -> dict[int, float]:
    """Return each pruned trial's projected value, by number. Only one objective can be pruned."""

    def curve(trial: FrozenTrial) -> dict[int, float]:
        return {step: sign * value for step, value in trial.intermediate_values.items()}

    pruned = [t for t in trials if t.state == TrialState.PRUNED and t.intermediate_values]
    if not pruned:
        return {}
    complete = [(curve(t), sign * t.values[0]) for t in trials if t.state == TrialState.COMPLETE]
    finals = projected(list(map(curve, pruned)), complete)
    return {trial.number: final for trial, final in zip(pruned, finals, strict=True)}


def read_context(
    space: Space, given: Mapping[str, Any], trials: Sequence[FrozenTrial]
) -> dict[str, Any]:
    """Return the values that were fixed from outside, as the space has them, if it holds them."""
    latest = {n: d for trial in trials for n, d in trial.distributions.items() if n in given}
    context = {}
    for name, variable in zip(space.names, space.variables, strict=True):
        if name in latest:
            with suppress(ValueError):
                is_choice = isinstance(latest[name], CategoricalDistribution)
                value = (
                    int(latest[name].to_internal_repr(given[name])) if is_choice else given[name]
                )
                context[name] = variable.check(name, value, strict=False)
    return context


def to_optuna(distribution: Any, value: Any) -> Any:
    """Return the nearest value that the distribution holds."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.to_external_repr(value)
    variable = _variable(distribution)
    value = min(max(value, distribution.low), distribution.high)
    value = value if variable.holds(value) else variable.decode(variable.encode(value))
    return int(value) if isinstance(distribution, IntDistribution) else float(value)


def _values(trial: FrozenTrial) -> dict[str, Any]:
    distributions = trial.distributions
    return {
        name: int(d.to_internal_repr(value))
        if isinstance(d := distributions[name], CategoricalDistribution)
        else value
        for name, value in trial.params.items()
    }


def _variable(distribution: Any) -> Variable:
    if isinstance(distribution, CategoricalDistribution):
        return Choices(tuple(range(len(distribution.choices))))
    low, high, step, log = distribution.low, distribution.high, distribution.step, distribution.log
    if isinstance(distribution, IntDistribution) and step == 1:
        return Integers(low, high, log)
    return Interval(low, high, log) if step is None else Steps(low, high, step)
