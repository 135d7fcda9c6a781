"""The command predict."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpsmith._cli import options
from gpsmith._cli.printing import note

if TYPE_CHECKING:
    import pandas as pd


def predict(
    model: Annotated[Path, typer.Argument(help="A model that 'search --out' saved.")],
    file: options.File,
    level: options.Level = 0.95,
    missing: options.Missing = None,
    date_format: options.DateFormat = None,
    decimal: options.Decimal = None,
    quantiles: options.Quantiles = None,
) -> None:
    """Predict each row of a file. Prints CSV: mean, lower, upper."""
    from gpsmith._tables import prediction_inputs, read_table, write_csv

    check_level(level)
    levels = read_quantiles(quantiles)
    estimator = load_model(model)
    table = read_table(file, missing=missing or (), date_format=date_format, decimal=decimal)
    frame, notes = prediction_inputs(table, estimator.summary_.inputs)
    if n_gaps := int(frame.isna().any(axis=1).sum()):
        notes.append(
            f"Rows with a missing input, filled in from similar training rows: {n_gaps:,}."
        )
    for line in notes:
        note(line)
    write_csv(prediction_table(estimator, frame, level, levels), sys.stdout)


def prediction_table(
    estimator: Any, inputs: "pd.DataFrame", level: float, quantiles: Sequence[float] = ()
) -> "pd.DataFrame":
    """Predict from a frame of the columns in use, which may leave out those that are ignored."""
    import pandas as pd

    unnamed = [f"x{i}" for i in range(estimator.n_features_in_)]
    X = inputs.reindex(columns=getattr(estimator, "feature_names_in_", unnamed))
    values = estimator.predict_quantiles(X, [(1 - level) / 2, (1 + level) / 2, *quantiles])
    table = pd.DataFrame(values, columns=["lower", "upper", *(f"q{q}" for q in quantiles)])
    table.insert(0, "mean", estimator.predict_mean(X))
    return table


def read_quantiles(text: str | None) -> list[float]:
    try:
        levels = [] if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        levels = [0.0]
    if not all(0 < level < 1 for level in levels):
        raise ValueError(f"--quantiles is {text!r}. Use numbers between 0 and 1, as in 0.1,0.9.")
    return list(dict.fromkeys(levels))


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"--level is {level:g}. Use a number between 0 and 1, such as 0.95.")


def load_model(path: Path) -> Any:
    from gpsmith import load

    estimator = load(path)
    if not hasattr(estimator, "predict"):
        raise ValueError(f"{path} holds an optimiser's study. Give a model from 'search --out'.")
    return estimator
