"""Weigh the forms of a series' model by how they would have forecast its latest rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gpsmith._discovery.structural.fitting import Form, conditioned
from gpsmith._discovery.structural.lessons import Finalist
from gpsmith._discovery.structural.likelihoods import label
from gpsmith._discovery.structural.rolling import calibrated, weights
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.training import Training

# The more rows have borne a trend out, the likelier it goes on. On the tuning series, even odds
# were best for 20 years; for 100 months, 3 to 1 lowered the MASE from 0.764 to 0.752.
_EVEN_ODDS_ROWS, _MOST_ODDS = 20, 4.0
# The chance that a far last row starts a change. Of 31 such rows within the tuning series, 14 did,
# and this share lowered their quantile loss by 14%.
_CHANGE = 0.35


def mix(forms: list[Form], believer: Form | None = None) -> tuple[Model, list[Finalist]]:
    """The forms have the same rows and columns. Past rows cannot weigh a `believer` in the last."""
    odds = np.clip(len(forms[0].fitter.training.rows) / _EVEN_ODDS_ROWS, 1, _MOST_ODDS)
    prior = np.array([odds if form.style == "drift" else 1.0 for form in forms])
    shares, members, finalists = weights([form.rolled for form in forms], prior), [], []
    for i in np.argsort(-shares, kind="stable"):
        form, share = forms[i], float(shares[i])
        shifts = {name: shift.tolist() for name, shift in form.shifts.items()}
        finalists.append(Finalist(form.style, label(form.fitter.likelihood), share, shifts))
        if share:
            members.append(calibrated(form.member, form.rolled, share))
    if believer:
        members = [replace(member, weight=member.weight * (1 - _CHANGE)) for member in members]
        members.append(calibrated(believer.member, believer.rolled, _CHANGE))
    return Model(_on_used_columns(members)), finalists


def on_columns(training: Training, used: Collection[str]) -> Training:
    kept = [column.name in used or bool(column.ignored) for column in training.columns]
    if all(kept):
        return training
    columns = tuple(column for column, keep in zip(training.columns, kept, strict=True) if keep)
    return replace(
        training, schema=replace(training.schema, columns=columns), X=training.X[:, kept]
    )


def _on_used_columns(members: list[Member]) -> tuple[Member, ...]:
    """Forget the calendar's columns that no part reads."""
    cov = members[0].cov
    used = {cov.columns[p.column] for p in cov.parameters if p.column >= 0}
    if (training := on_columns(members[0].training, used)) is members[0].training:
        return tuple(members)
    return tuple(conditioned(training, m.kernel, m.theta, m.likelihood, m.weight) for m in members)
