"""Weigh the forms of a series' model by how they would have forecast its latest rows."""

from dataclasses import replace

import numpy as np

from gpsmith._discovery.structural.fitting import Form, conditioned
from gpsmith._discovery.structural.lessons import Finalist
from gpsmith._discovery.structural.likelihoods import label
from gpsmith._discovery.structural.rolling import calibrated, weights
from gpsmith._model.member import Member
from gpsmith._model.model import Model


def mix(forms: list[Form]) -> tuple[Model, list[Finalist]]:
    """The forms have the same rows and columns."""
    shares, members, finalists = weights([form.rolled for form in forms]), [], []
    for i in np.argsort(-shares, kind="stable"):
        form, share = forms[i], float(shares[i])
        shifts = {name: shift.tolist() for name, shift in form.shifts.items()}
        finalists.append(Finalist(form.style, label(form.fitter.likelihood), share, shifts))
        if share:
            members.append(calibrated(form.member, form.rolled, share))
    return Model(_on_used_columns(members)), finalists


def _on_used_columns(members: list[Member]) -> tuple[Member, ...]:
    """Forget the calendar's columns that no part reads."""
    training, cov = members[0].training, members[0].cov
    used = {cov.columns[p.column] for p in cov.parameters if p.column >= 0}
    kept = [column.name in used or bool(column.ignored) for column in training.columns]
    if all(kept):
        return tuple(members)
    columns = tuple(column for column, keep in zip(training.columns, kept, strict=True) if keep)
    schema = replace(training.schema, columns=columns)
    training = replace(training, schema=schema, X=training.X[:, kept])
    return tuple(conditioned(training, m.kernel, m.theta, m.likelihood, m.weight) for m in members)
