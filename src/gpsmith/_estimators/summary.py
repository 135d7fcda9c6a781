"""What a fitted estimator tells of the data that it was given."""

from dataclasses import dataclass
from typing import Any

from gpsmith._model.notes import far_rows, model_notes
from gpsmith._search.result import Selection


@dataclass(frozen=True)
class FitSummary:
    """The data as a fit used them.

    Attributes
    ----------
    target : str
        The target's name.
    inputs : dict
        The kind of each column in use, by name: "number", "date" or "category".
    levels : dict
        The labels of each category, by name.
    ranges : dict
        The least and the greatest value of each other input, by name.
    n_rows : int
        The rows that have a target and an input.
    outliers : list of int
        Those of them that the fit left out or gave almost no weight, counted from 0.
    seed : int
        The seed that repeats the fit.
    groups, weights : str or None
        The names that the rows' groups and weights came with, if there are any; "" for no name.
    notes : list of str
        What was dropped, filled in or chosen, in words.
    """

    target: str
    inputs: dict[str, str]
    levels: dict[str, list[str]]
    ranges: dict[str, tuple[Any, Any]]
    n_rows: int
    outliers: list[int]
    seed: int
    notes: list[str]
    groups: str | None = None
    weights: str | None = None


def summarise(selection: Selection) -> FitSummary:
    model = selection.model
    dataset = model.dataset
    return FitSummary(
        target=dataset.target_name,
        inputs=dataset.kinds(),
        levels=dataset.levels(),
        ranges=dataset.ranges(),
        n_rows=dataset.n_usable,
        outliers=sorted([*dataset.outliers, *far_rows(model.lead)]),
        seed=selection.seed,
        notes=model_notes(model) + selection.notes,
        groups=dataset.groups.name if dataset.groups else None,
        weights=dataset.weights.name if dataset.weights else None,
    )
