"""Check what the user says of the target, and that the target bears it out."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._gp.likelihoods.registry import LIKELIHOODS
from gpsmith._runtime.checks import check_choice
from gpsmith._selection.request import Assumptions

_OF_CLASSES = ("class", "indicators")


def read_assumptions(likelihood: Any, warping: Any, bounds: Any) -> Assumptions:
    if isinstance(likelihood, str) and likelihood == "class":
        raise ValueError(
            "likelihood is 'class', but this predicts numbers. Use KernelSearchClassifier or "
            "GPClassifier."
        )
    check_choice(
        "likelihood",
        likelihood,
        ["auto", *(name for name in LIKELIHOODS if name not in _OF_CLASSES)],
    )
    if not isinstance(warping, str | None) or warping not in ("auto", "log", "sqrt", "link", None):
        raise ValueError(f"warping is {warping!r}. Use 'auto', 'log', 'sqrt' or None.")
    if likelihood == "count" and warping not in ("auto", "log", None):
        raise ValueError(
            f"warping is {warping!r}, but counts are not warped. Leave it out, or use "
            "likelihood='gaussian'."
        )
    limits = _read_bounds(bounds)
    if warping == "link" and limits == (None, None):
        raise ValueError("warping is 'link', which needs bounds. Give them, as in bounds=(0, 100).")
    return Assumptions(likelihood, warping, *limits)


def within_percent(assumed: Assumptions, y: np.ndarray) -> Assumptions:
    """Bound a target that is written in percent, unless its values show that it is no share."""
    y = y[~np.isnan(y)]
    is_share = len(y) and y.min() >= 0 and y.max() <= 100
    return assumed._replace(low=0.0, high=100.0, are_implied=True) if is_share else assumed


def _read_bounds(bounds: Any) -> tuple[float | None, float | None]:
    if bounds is None:
        return None, None
    is_pair = (
        isinstance(bounds, tuple | list | np.ndarray)
        and np.ndim(np.array(bounds, object)) == 1
        and len(bounds) == 2
    )
    if is_pair and all(end is None or isinstance(end, Real) for end in bounds):
        low = -math.inf if bounds[0] is None else float(bounds[0])
        high = math.inf if bounds[1] is None else float(bounds[1])
        if low < high:
            return low if low > -1e150 else None, high if high < 1e150 else None
    raise ValueError(
        f"bounds is {bounds!r:.80}. Use (low, high) with low below high, such as (0, 100) or "
        "(0, None)."
    )


def check_target(y: pd.Series, assumed: Assumptions) -> None:
    """Name the first row that the assumptions rule out. Missing values pass."""
    values, low, high = y.to_numpy(), assumed.low, assumed.high
    faults = []
    if assumed.likelihood == "count":
        remedy = "but a count is a whole number of 0 or more. Correct it, or use another likelihood"
        faults.append(((values < 0) | (values % 1 > 0), f"{remedy}, such as 'auto'"))
    if low is not None:
        faults.append((values < low, f"below the bound {low:g}. Correct it, or widen the bounds"))
    if high is not None:
        faults.append((values > high, f"above the bound {high:g}. Correct it, or widen the bounds"))
    for is_wrong, words in faults:
        if is_wrong.any():
            row = int(is_wrong.argmax())
            raise ValueError(
                f"In row {row + 1} (index {row}), {y.name} is {values[row]:.10g}, {words}."
            )
