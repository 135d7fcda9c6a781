"""A fitted series in words: what time does, and then each holiday and covariate."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsmith._data.columns import Column
from gpsmith._discovery.structural.fitting import conditioned
from gpsmith._explain.account import Account, Line
from gpsmith._explain.words import number
from gpsmith._forecasting import features
from gpsmith._forecasting.fitted import Fitted
from gpsmith._gp.data import NOISE
from gpsmith._kernels.expression import Kernel, terms_of
from gpsmith._model.components import find_components
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats

_NAMED_LEVELS = 25
_SMALL = 0.3  # of the one-step error; an effect below it is not worth a number
_ENDS = 0.15  # the share of the rows at either end of a covariate, between which it is compared


class ColumnEffect(NamedTuple):
    """What a column adds to the target, in the target's units."""

    column: str
    values: Any  # labels, or the column's sorted values
    sizes: Floats
    text: str


def time_account(fitted: Fitted) -> Account:
    """Return the account of the terms that read only time, with the others' effects taken out."""
    member = fitted.model.members[0]
    own, others = _sorted_terms(member, fitted.inputs.roles.time.name)
    model = Model((replace(member, weight=1.0),))
    if own and others:
        model = Model((_time_alone(member, fitted.inputs.roles.time.name, own, others),))
    return Account(model, find_components(model.members[0]), [], [])


def _reads(member: Member, t: int) -> set[str]:
    return {
        member.cov.columns[j] for f in terms_of(member.kernel)[t] for j in member.cov.columns_of(f)
    }


def _sorted_terms(member: Member, time: str) -> tuple[list[int], list[int]]:
    terms = range(len(member.cov.variances))
    own = [t for t in terms if _reads(member, t) <= {time}]
    return own, [t for t in terms if t not in own]


def _time_alone(member: Member, time: str, own: list[int], others: list[int]) -> Member:
    training, cov = member.training, member.cov
    y = training.y.copy()
    y[training.rows] -= _added(member, others)
    if not member.likelihood.is_symmetric:
        y = np.maximum(np.rint(y), 0.0)
    y = np.where(member.likelihood.takes(y), y, training.y)
    place = [column.name for column in training.columns].index(time)
    schema = replace(training.schema, columns=(training.columns[place],)).with_time()
    training = replace(training, schema=schema, X=training.X[:, [place]], y=y)
    kept = [i for i, parameter in enumerate(cov.parameters) if parameter.term in own]
    kernel = Kernel(terms_of(member.kernel)[t] for t in own)
    return conditioned(training, kernel, member.theta[[*kept, NOISE]], member.likelihood)


def _added(member: Member, terms: list[int]) -> Floats:
    """Return what some terms add at each row in use, over what they add at a usual row."""
    data, warping = member.inference.data, member.likelihood.warping
    part = member.posterior.predict(data.X, variance=False, terms=terms)[0]
    fit = data.y
    if not member.likelihood.is_symmetric:
        fit = member.posterior.predict(data.X, variance=False)[0]
    return warping.restore(fit) - warping.restore(fit - part + np.median(part))


def effects(fitted: Fitted) -> list[ColumnEffect]:
    member, time = fitted.model.members[0], fitted.inputs.roles.time.name
    training, (own, others) = member.training, _sorted_terms(member, time)
    if not own:
        return []
    left_out = member.posterior.left_out()
    forecasts = member.likelihood.warping.restore(left_out.mean)
    least = _SMALL * float(np.abs(forecasts - training.observed.y[left_out.rows]).mean())
    found = []
    for column, x in zip(training.columns, training.X[training.rows].T, strict=True):
        if column.ignored or column.name in (time, features.DAY_OFF):
            continue
        group = (
            {column.name, features.DAY_OFF} if column.name == features.HOLIDAY else {column.name}
        )
        added = _added(member, [t for t in others if _reads(member, t) & group])
        describe = _by_label if column.kind == "category" else _by_value
        found.append(describe(column, x, added, least, training.target_name))
    return found


def _signed(size: float) -> str:
    return f"{'+' if size >= 0 else '−'}{number(abs(size), 2)}"


def _by_label(column: Column, x: Floats, added: Floats, least: float, target: str) -> ColumnEffect:
    means = pd.Series(added).groupby(column.decode(x).to_numpy(), observed=True).mean()
    title = f"Covariate {column.name}"
    if column.name in features.TITLES:
        title, means = features.TITLES[column.name], means.drop(features.ORDINARY, errors="ignore")
    means = means.iloc[np.argsort(-means.abs().to_numpy(), kind="stable")]
    large = means[means.abs() > least]
    text = f"{title}: no clear effect on {target}."
    if len(large):
        parts = [f"{label} {_signed(size)}" for label, size in large[:_NAMED_LEVELS].items()]
        parts += [f"{len(large) - _NAMED_LEVELS:,} smaller ones"] * (len(large) > _NAMED_LEVELS)
        text = f"{title}: against a usual row, {target} changes by {'; '.join(parts)}."
    return ColumnEffect(column.name, means.index.tolist(), means.to_numpy(), text)


def _by_value(column: Column, x: Floats, added: Floats, least: float, target: str) -> ColumnEffect:
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    x, added = x[order], added[order]
    low, high = np.quantile(x, [_ENDS, 1 - _ENDS])
    ends = (x <= low, x >= high) if low < high else (x == x[0], x == x[-1])
    change = float(added[ends[1]].mean() - added[ends[0]].mean())
    title = features.TITLES.get(column.name, f"Covariate {column.name}")
    text = f"{title}: no clear effect on {target}."
    if abs(change) > least:
        first, last = (number(float(x[end].mean()), 3) for end in ends)
        verb = "rises" if change > 0 else "falls"
        text = f"{title}: {target} {verb} by about {number(abs(change), 2)} from {first} to {last}."
    elif added.std() > least:
        text = f"{title}: it moves {target} up and down by about {number(float(added.std()), 2)}."
    return ColumnEffect(column.name, x, added, text)


def describe_one(
    fitted: Fitted, account: Account | None = None, found: list[ColumnEffect] | None = None
) -> list[Line]:
    lines = (account or time_account(fitted)).lines
    others = [Line(effect.text) for effect in (effects(fitted) if found is None else found)]
    if others and lines[0].text.startswith("No structure"):
        lines = lines[1:]
    return [*lines[:-1], *others, *lines[-1:]]


def describe_many(fits: dict[Any, Fitted]) -> list[Line]:
    """Count the series whose models have each part."""
    counts = Counter(name for fitted in fits.values() for name in set(fitted.experience.parts))
    parts = [f"{name} ({count:,})" for name, count in counts.most_common()]
    text = (
        f"Each of the {len(fits):,} series has a model of its own; see forecaster[name].describe()."
    )
    lines = [Line(text)]
    if parts:
        lines.append(
            Line(
                f"Beside a level and a trend, their parts are: {', '.join(parts[:_NAMED_LEVELS])}."
            )
        )
    return lines
