"""What a Forecaster knows that helps to describe a series, and the words for many series."""

from collections.abc import Callable
from typing import Any

from gpsmith._explain.account import Account
from gpsmith._explain.findings import LIKELY, Line
from gpsmith._explain.timeline import Hints
from gpsmith._explain.words import counted, listed
from gpsmith._forecasting import features
from gpsmith._forecasting.naming import title
from gpsmith._forecasting.series import ALL
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._gp.data import sample_rows

_READ_SERIES = 40  # of many, for a description; a share is then right to about 8 points
_LISTED, _LED = 12, 3  # patterns, in the lines and in the summary
_TOTALS = 6  # that get a line
_OCCASIONS: dict[str, tuple[str | None, list[str]]] = {
    features.HOLIDAY: (features.ORDINARY, [features.DAY_OFF]),
    features.NEAR_HOLIDAY: (features.ORDINARY, []),
    features.STRETCH: (features.ORDINARY, []),
    features.MONTH_END: (features.ORDINARY, []),
    features.DAY_OF_MONTH: (None, []),
}


def account_of(fitted: SeriesModel, periods: Any) -> Account:
    """`periods` is the Forecaster's setting."""
    inputs, clock, hints = fitted.inputs, fitted.clock, None
    if clock.calendar.local is not None:
        given = None if periods is None or isinstance(periods, str) else [*map(float, periods)]
        known = inputs.known(fitted.model.dataset.schema, clock, given)
        made = [*known.special_days, *known.calendar]
        hints = Hints(
            known.periods,
            (clock.places, clock.times),
            {name: features.TITLES[name] for name in made},
            {name: _OCCASIONS[name] for name in made if name in _OCCASIONS},
            {} if inputs.holidays is None else {"the holidays": features.OF_HOLIDAYS},
            {name: (inputs.roles.covariates[j].name, k) for name, (j, k) in inputs.delayed.items()},
            [name for name in made if name == features.MONTH_LENGTH],
            [(run, rows.stamps, rows.y) for run, rows in fitted.episodes],
        )
    return Account(fitted.model, [], [], hints)


def of_many(
    fits: dict[Any, SeriesModel], account: Callable[[Any], Account]
) -> tuple[str, list[Line]]:
    """Say what the grand total does, what the series share, and what the largest totals do."""
    roles = next(iter(fits.values())).inputs.roles
    summary, lines = _shared([name for name in fits if not roles.is_total(name)], account)
    totals = sorted(
        filter(roles.is_total, fits),
        key=lambda name: (-sum(roles.level(name)), -abs(fits[name].series.observed.y.mean())),
    )
    if totals and all(roles.level(totals[0])):
        summary = f"In all, {account(totals.pop(0)).gist} {summary}"
    for name in totals[:_TOTALS]:
        pairs = zip(roles.keys, roles.labels(name), strict=True)
        kept = listed([f"{key} {label}" for key, label in pairs if label != ALL])
        lines.append(Line(f"Total of {kept}: {account(name).gist}"))
    if rest := len(totals[_TOTALS:]):
        lines.append(Line(f"Left out here: {counted(rest, 'smaller total')}."))
    return summary, lines


def _shared(names: list[Any], account: Callable[[Any], Account]) -> tuple[str, list[Line]]:
    """Name the series that share each pattern; of very many, in a random sample."""
    holders = dict[str, list[str]]()
    read = [names[i] for i in sample_rows(len(names), _READ_SERIES)]
    for name in read:
        stated = [each for each in account(name).statements if each.finding.confidence >= LIKELY]
        for topic in dict.fromkeys(each.topic for each in stated):
            holders.setdefault(topic, []).append(title(name))
    whole = f"the {len(names):,} series"
    if len(read) < len(names):
        whole = f"{len(read)} series picked at random from the {len(names):,}"
    common = sorted(holders.items(), key=lambda item: -len(item[1]))[:_LISTED]
    led = [f"{len(own)} {'have' if own[1:] else 'has'} {topic}" for topic, own in common[:_LED]]
    summary = f"Of {whole}, {listed(led) or 'none has a clear pattern'}."
    lines = [
        Line(f"{topic[0].upper()}{topic[1:]}: {listed(own)}.", f"{len(own)} of {len(read)} series")
        for topic, own in common
    ]
    return f"{summary} Each has a model of its own.", lines
