"""Turn what users pass as X, y and noise into a frame with names, a series and an array."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsmith._data.columns import Column, own_columns
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import suggestion
from gpsmith._tables.frames import IN_PERCENT, as_kind, is_percentage


class GivenRows(NamedTuple):
    """What `fit` takes for each row beside its inputs, as the user gave it."""

    y: Any
    noise: Any = None
    sample_weight: Any = None
    groups: Any = None


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """Return X as a frame, and whether its columns came with names."""
    if isinstance(X, pd.Series | pd.Index):
        X = pd.Series(X).to_frame(X.name if isinstance(X.name, str) else 0)
    elif hasattr(X, "to_pandas"):  # Polars and Arrow
        X = pd.DataFrame(X.to_pandas())
    if not isinstance(X, pd.DataFrame):
        from sklearn.utils.validation import check_array  # slow to import

        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).infer_objects()
        for _, values in X.select_dtypes(object, exclude="string").items():
            if not all(pd.api.types.is_scalar(value) for value in values):
                raise TypeError("In X, each argument must be a string, a date or a number.")
    if not X.shape[1]:
        raise ValueError("X has no columns. Give at least one input.")
    named = any(isinstance(name, str) for name in X.columns)
    names = [str(name) if named else f"x{i}" for i, name in enumerate(X.columns)]
    if repeated := [
        name for name, twice in zip(names, pd.Index(names).duplicated(), strict=True) if twice
    ]:
        raise ValueError(f"X has two columns named {repeated[0]!r}. Rename or remove one.")
    return X.set_axis(names, axis=1), named


def matching_frame(X: Any, columns: Sequence[Column], by_name: bool, owner: str) -> pd.DataFrame:
    """Return a model's columns of X: by name if both have names, and else by position."""
    (frame, named), columns = as_frame(X), own_columns(columns)
    if named and by_name:
        for column in columns:
            if column.name not in frame and not column.ignored:
                raise ValueError(
                    f"X lacks the column {column.name!r}, which the model needs. It has "
                    f"{list(frame.columns)[:20]}.{suggestion(column.name, frame.columns)}"
                )
        frame = frame.reindex(columns=[column.name for column in columns])
        for column in columns:
            if not column.ignored:
                frame[column.name] = as_kind(frame[column.name], column.kind)
        return frame
    if frame.shape[1] != len(columns):
        raise ValueError(
            f"X has {frame.shape[1]} features, but {owner} is expecting {len(columns)} features "
            "as input."
        )
    return frame


def as_column(y: Any, n_rows: int) -> pd.Series:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    name = y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)
    if isinstance(y, pd.Series) and isinstance(y.dtype, np.dtype) and y.dtype.kind in "if":
        values = pd.Series(y.to_numpy())
    else:
        from sklearn.utils.validation import column_or_1d  # slow to import

        values = pd.Series(column_or_1d(y, warn=True))
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows and y has {len(values)}. Give one target per row.")
    values.name = name if isinstance(name, str) and name else "y"
    values.attrs = dict(y.attrs) if isinstance(y, pd.Series | pd.DataFrame) else {}
    return values


def as_target(y: Any, n_rows: int) -> pd.Series:
    values = as_column(y, n_rows)
    numbers = pd.to_numeric(as_kind(values, "number"), errors="coerce").astype(float)
    numbers.attrs = {IN_PERCENT: [values.name]} if is_percentage(values) else {}
    bad = (numbers.isna() & values.notna()) | (numbers.abs() > 1e150)
    if values.dtype.kind in "Mm" or bad.any():
        raise ValueError(
            f"Input y contains {values[bad].tolist()[0] if bad.any() else values[0]!r}. The target "
            "must be finite numbers; mark a missing value as NaN. For labels, use a "
            "classifier."
        )
    return numbers


def as_noise(noise: Any, y: pd.Series) -> Floats | None:
    if noise is None:
        return None
    variances = np.asarray(noise, dtype=np.float64)
    if variances.shape not in ((), (len(y),)):
        raise ValueError(f"noise has shape {variances.shape}. Give {len(y)} variances, or one.")
    variances = np.where(y.isna(), 0.0, variances)
    if not (np.isfinite(variances) & (variances >= 0)).all():
        raise ValueError("noise holds a negative or missing value. Give variances of 0 or more.")
    return variances


def as_weights(sample_weight: Any, n_rows: int) -> pd.Series | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(np.asarray(sample_weight), dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("sample_weight holds something that is no number. Correct it.") from None
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}. Give {n_rows} weights, or one.")
    weights = np.full(n_rows, weights)
    if (is_wrong := ~((weights >= 0) & (weights <= 1e150))).any():
        row = int(is_wrong.argmax())
        raise ValueError(
            f"In row {row + 1} (index {row}), sample_weight is {weights[row]:g}. Give a weight of "
            "0 or more."
        )
    if n_rows and not weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    return pd.Series(weights, name=_name(sample_weight))


def weighed(y: pd.Series, weights: pd.Series | None) -> pd.Series:
    """Return the target, missing in the rows that have no weight."""
    return y if weights is None else y.mask(weights == 0)


def as_groups(groups: Any, y: pd.Series) -> pd.Series | None:
    if groups is None:
        return None
    labels = np.asarray(groups, dtype=object)
    if labels.shape not in ((len(y),), (len(y), 1)):
        raise ValueError(
            f"groups has shape {labels.shape}. Give one label for each of the {len(y)} rows, as in "
            "groups=frame['patient']."
        )
    values = pd.Series(labels.ravel(), dtype=object, name=_name(groups))
    if (is_lacking := values.isna() & y.notna()).any():
        row = int(is_lacking.argmax())
        raise ValueError(f"Row {row + 1} (index {row}) has no group. Give it one, even its own.")
    return values


def _name(values: Any) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) else ""


def as_quantiles(quantiles: Any) -> list[float]:
    levels = np.atleast_1d(np.asarray(quantiles))
    is_numeric = levels.ndim == 1 and levels.size and levels.dtype.kind in "iuf"
    if not (is_numeric and ((levels > 0) & (levels < 1)).all()):
        raise ValueError(
            f"quantiles is {quantiles!r:.80}. Use numbers between 0 and 1, such as [0.1, 0.9]."
        )
    return levels.astype(float).tolist()


def as_level(level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level is {level!r}. Use a number between 0 and 1, such as 0.95.")
    return float(level)
