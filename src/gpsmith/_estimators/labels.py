"""Turn a target of labels into the positions of its classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._data.dataset import Dataset
from gpsmith._data.schema import Label
from gpsmith._estimators.arguments import as_column
from gpsmith._runtime.checks import suggestion

MAX_CLASSES = 100  # each costs as much as a regression


def as_labels(y: Any, n_rows: int) -> tuple[pd.Series, list[Label]]:
    """Return the positions, NaN where the label is missing, and the sorted classes."""
    # NumPy would spell a missing label among text as "nan".
    values = as_column(np.array(y, dtype=object) if isinstance(y, list | tuple) else y, n_rows)
    if isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype):
        values = pd.Series(list(y), dtype=object, name=values.name)  # whole numbers beside gaps
    known = values.dropna().infer_objects()
    if known.dtype.kind == "f" and (odd := ~np.isfinite(known) | (known != known.round())).any():
        row = odd.idxmax()
        raise ValueError(
            f"Unknown label type: continuous. In row {row + 1} (index {row}), {values.name} is "
            f"{known[row]:g}, which is no label. Use a regressor, or give the labels as text."
        )
    if known.dtype.kind not in "biuf":
        known = known.map(str)
    positions, classes = pd.factorize(known, sort=True)
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"{values.name} has {len(classes):,} classes, and the limit is {MAX_CLASSES}. Merge "
            "the rare ones, or check that this is the column to predict."
        )
    column = pd.Series(positions, known.index, float, values.name)
    return column.reindex(values.index), classes.tolist()


def among(known: Sequence[Label], y: Any, n_rows: int) -> pd.Series:
    """Return the positions of new rows' labels among a model's classes."""
    positions, classes = as_labels(y, n_rows)
    return positions.map(dict(enumerate(position_of(label, known) for label in classes)))


def position_of(label: Any, known: Sequence[Label]) -> int:
    """Find a class, also by its spelling in a file."""
    for i, each in enumerate(known):
        if each == label or str(each) == str(label):
            return i
    raise ValueError(
        f"{label!r:.80} is none of the model's classes, {list(known)!r:.200}."
        f"{suggestion(label, map(str, known))}"
    )


def with_classes(dataset: Dataset, classes: list[Label]) -> Dataset:
    """Keep the classes that a usable row has, of which there must be two."""
    present = np.unique(dataset.observed.y)
    if len(present) < 2:
        raise ValueError(
            f"{dataset.target_name} has only one class: from row {dataset.rows.min() + 1} on, "
            f"every usable row is {classes[int(present[0])]!r:.80}. Add rows of another class."
        )
    y = np.where(np.isin(dataset.y, present), np.searchsorted(present, dataset.y), np.nan)
    schema = replace(dataset.schema, classes=tuple(classes[int(k)] for k in present))
    return replace(dataset, schema=schema, y=y)
