"""What a user should know of how a model took the rows."""

import re

import numpy as np

from gpsmith._model.gp import FAR, GP
from gpsmith._model.model import Model

_NAMED_ROWS = 5
_FEW = 1 / 3  # of the rows; so many are no outliers, but lie about a core that is fitted exactly
_SHARE_NAME = re.compile(r"percent|pct|%|share|proportion|fraction|probability", re.IGNORECASE)
_NEAR_THE_TOP = 0.85  # of 1 or of 100, where a target of any name may be a share


def far_rows(member: GP) -> list[int]:
    """Return the rows that heavy-tailed noise has all but set aside, the farthest first."""
    excess = member.problem.excess_noise
    n_far = int(np.sum(excess > FAR))
    if n_far > _FEW * len(excess):
        return []
    return member.dataset.rows[np.argsort(-excess)[:n_far]].tolist()


def model_notes(model: Model) -> list[str]:
    dataset, far = model.dataset, far_rows(model.lead)
    notes = dataset.notes() + bounds_hint(model.lead)
    notes += [
        f"Gave almost no weight to {dataset.describe_row(row)}, an outlier."
        for row in far[:_NAMED_ROWS]
    ]
    if len(far) > _NAMED_ROWS:
        notes.append(f"There are {len(far):,} such outliers in all.")
    return notes


def bounds_hint(member: GP) -> list[str]:
    dataset, likelihood = member.dataset, member.likelihood
    y = dataset.observed.y
    if np.isin(y, (0, 1)).all() and np.ptp(y) and not likelihood.n_classes:
        return [
            f"{dataset.target_name} holds only 0 and 1. For their chances, give --likelihood "
            "class, or use KernelSearchClassifier in Python."
        ]
    if likelihood.warping.has_bounds or not likelihood.fits_noise or y.min() < 0 or not np.ptp(y):
        return []
    top = 1 if y.max() <= 1 else 100
    if y.max() > top or not (
        _SHARE_NAME.search(dataset.target_name) or y.max() >= _NEAR_THE_TOP * top
    ):
        return []
    return [
        f"Every value of {dataset.target_name} lies between 0 and {top}, but predictions may "
        f"not. If they must, give --bounds 0,{top}, or bounds=(0, {top}) in Python."
    ]
