"""Version 1 of a forecaster's file and of its checkpoint. These structs never change."""

import hashlib
import math
from collections import namedtuple
from typing import Annotated, Any

import msgspec
import pandas as pd

from gpsmith._data.calendar.clock import Calendar, Clock
from gpsmith._formats import model_v2
from gpsmith._formats.forecaster_v2 import (
    ForecasterFields,
    ForecasterV2,
    SavedSeries,
    SeriesFields,
    restore_times,
)
from gpsmith._formats.model_v2 import ModelV2
from gpsmith._formats.model_v3 import SavedSelection
from gpsmith._formats.search import SavedTrial
from gpsmith._search.strategies.parts.shared_priors import Profile, Variant


class ExperienceV1(msgspec.Struct):
    parts: list[str] = []
    periods: list[float] = []
    finalists: list[Variant] = []


class FitV1(msgspec.Struct):
    model: ModelV2
    is_plain: bool  # the model reads the time as it is, and not by the calendar's clock
    experience: ExperienceV1


class SeriesV1(SeriesFields):
    fit: FitV1


class ForecasterV1(ForecasterFields, kw_only=True):
    series: Annotated[list[SeriesV1], msgspec.Meta(min_length=1)]


def upgrade(old: ForecasterV1) -> ForecasterV2:
    series = []
    for each in old.series:
        if len(each.times) != len(each.y):
            raise ValueError("The columns of a series differ in size.")
        stamps = restore_times(each.times, old.time)[[y is not None for y in each.y]]
        fit = upgrade_fit(each.fit, stamps.unique().sort_values())
        series.append(SavedSeries(each.name, each.times, each.y, each.covariates, each.noise, fit))
    is_cut = any(note.startswith("Interrupted after") for note in old.notes)
    is_cut |= any(each.fit.interrupted for each in series)
    fields: dict[str, Any] = {"series": series, "interrupted": is_cut}
    return ForecasterV2(**msgspec.structs.asdict(old) | fields)


def upgrade_fit(old: FitV1, times: pd.Index) -> SavedSelection:
    """Version 1 inferred the calendar anew from the `times`, and kept no scores for its parts."""
    new, calendar = model_v2.upgrade(old.model), Clock.of(times).calendar
    new.calendar = Calendar(calendar.grid) if old.is_plain else calendar
    for variant in old.experience.finalists:
        variant.likelihood = variant.likelihood.replace("power", "sqrt")
    new.profile = Profile(*msgspec.structs.astuple(old.experience))
    for member in () if old.is_plain else new.members:
        gp, member.prior = member.gp, member.weight
        assert gp is not None
        gp.names = tuple(gp.kernel.split(" + "))
        theta = (*gp.theta, gp.likelihood.log_noise_variance)
        score = math.log(member.weight + 1e-300)
        new.trials.append(SavedTrial(gp.kernel, "ok", 0.0, score, theta))
    return new


def digests(settings: dict[str, Any], rows: bytes) -> list[str]:
    """Return the keys that a checkpoint may have for a series that was searched in full.

    It hashed the `repr` of that version's classes, which these tuples spell.
    """

    def spelt(name: str, /, **fields: Any) -> Any:
        return namedtuple(name, fields)(**fields)  # type: ignore[misc]

    def column(name: str, kind: str, levels: Any, timezone: Any) -> Any:
        names = "centre", "scale", "ignored", "role", "anchor", "knee"
        fields = dict(zip(names, (0.0, 1.0, "", "input", 0.0, 0.0), strict=True))
        return spelt("Column", name=name, kind=kind, levels=levels, timezone=timezone, **fields)

    roles = spelt(
        "Roles",
        time=column(*settings["time"]),
        target=settings["target"],
        series=settings["series"],
        covariates=tuple(column(*each) for each in settings["covariates"]),
        noise=settings["noise"],
        wide=settings["wide"],
    )
    days = settings["holidays"]
    days = days and spelt("Holidays", code=days[0], listed=days[1])
    inputs = spelt("Inputs", roles=roles, holidays=days, is_plain=False)
    low, high = settings["bounds"]
    assumed = spelt(
        "Assumptions", likelihood=settings["likelihood"], transform="auto", low=low, high=high
    )
    searches: list[Any] = [None]
    if settings["search"]:  # as the user spelt it
        strategy, factors, batch_size = settings["search"]
        searches = [[strategy, factors, batch_size], [strategy, factors, "auto"]]
    shared = inputs, settings["periods"], assumed, settings["fits"] or math.inf
    texts = (repr((shared, search)).encode(errors="replace") for search in searches)
    return [hashlib.sha256(text + b"null" + rows).hexdigest()[:32] for text in texts]
