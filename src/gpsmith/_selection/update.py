"""Take new rows into a model: the same path as a fit, from members that are already fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._model.gp_member import GPMember
from gpsmith._model.member import Forecasting
from gpsmith._model.model import Model
from gpsmith._selection.stacking import Offer, mix, mix_by_lead

# Weighing lead by lead is most of the cost, so it waits until this share of its rows is new.
_RENEWED = 1 / 4


def update_model(model: Model, dataset: Dataset, n_inducing: Any = "auto") -> Model:
    """Condition the members on `dataset`, which has the model's columns, and mix them again.

    A member whose likelihood cannot take a new value is dropped. If no GP can, raise ValueError.
    """
    y = dataset.observed.y
    entries = [entry for entry in model.entries if entry.member.takes(y).all()]
    if not any(isinstance(entry.member, GPMember) for entry in entries):
        entries = list(model.entries)
        low, high = model.lead.warping.bounds
        if len(outside := y[(y < low) | (y > high)]):
            raise ValueError(
                f"{dataset.target_name} is {outside[0]:.10g}, outside the bounds that the model "
                f"was fitted with, {low:g} to {high:g}. Correct it, or fit again."
            )
    entries = [e._replace(member=e.member.conditioned(dataset, n_inducing)) for e in entries]
    by_lead = [
        entry._replace(member=entry.member.conditioned(dataset, n_inducing))
        for entry in model.by_lead
        if entry.member.suits(dataset)
    ]
    if entries[0].prior is None or dataset.has_rows_of(model.dataset):
        return Model(tuple(entries), tuple(by_lead))
    mixed = mix([Offer(entry.member, entry.prior or 0.0) for entry in entries])
    if not any(_is_due(entry.member, model.dataset) for entry in by_lead):
        return replace(mixed, by_lead=tuple(by_lead))
    return mix_by_lead(mixed, [Offer(entry.member, entry.prior) for entry in by_lead])


def _is_due(member: Forecasting, before: Dataset) -> bool:
    """Say whether a time at which the member is weighed again has passed since `before`.

    Those times are fixed, so that it matters little whether rows come at once or one by one.
    """
    now, then = (each.observed.X[:, each.schema.time] for each in (member.dataset, before))
    interval = _RENEWED * (now[-1] - now[-len(np.unique(member.validation.forecasts[0]))])
    return bool(now[-1] // interval != then[-1] // interval)
