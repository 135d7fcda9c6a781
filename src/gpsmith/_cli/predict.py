"""The command predict."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpsmith._cli import options
from gpsmith._cli.printing import note
from gpsmith._cli.reading import Reading, reads_files
from gpsmith._cli.status import predict_from_study

if TYPE_CHECKING:
    import pandas as pd


@reads_files
def predict(
    model: Annotated[Path, typer.Argument(help="A model that 'search --out' saved, or a study.")],
    file: options.File,
    level: options.Level = 0.95,
    quantiles: options.Quantiles = None,
    of: Annotated[
        str, typer.Option(help="observation, or mean for the band of the curve without the noise.")
    ] = "observation",
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each input's contribution to the prediction.")
    ] = False,
    *,
    reading: Reading,
) -> None:
    """Predict each row of a file. Prints CSV: mean, lower, upper; or the label and each chance."""
    from gpsmith._predicting import open_for_prediction
    from gpsmith._runtime.checks import check_choice
    from gpsmith._tables import KnownColumn, prediction_inputs, write_csv

    check_level(level)
    levels = read_quantiles(quantiles)
    of_mean = check_choice("--of", of, ("observation", "mean")) == "mean"
    estimator = _for_explaining(model) if explain else open_for_prediction(model)
    if of_mean and (hasattr(estimator, "ask") or hasattr(estimator, "classes_")):
        raise ValueError(f"--of mean needs a model of numbers, and {model} is none. Leave it out.")
    if hasattr(estimator, "ask"):
        predict_from_study(model, reading.table(file), level, levels)
        return
    seen = estimator.summary_
    known = {
        name: KnownColumn(seen.levels.get(name, ()), seen.ranges.get(name, ()))
        for name in seen.inputs
    }
    frame, notes = prediction_inputs(reading.table(file), seen.inputs, known)
    if n_gaps := int(frame.isna().any(axis=1).sum()):
        notes.append(
            f"Rows with a missing input, filled in from similar training rows: {n_gaps:,}."
        )
    n_rows = frame.index[-1] + 1
    if n_rows > len(frame):
        notes.append(
            f"Blank rows and subtotals, left empty in the output: {n_rows - len(frame):,}."
        )
    for line in notes:
        note(line)
    table = prediction_table(estimator, frame, level, levels, of).set_axis(frame.index)
    if explain:
        table = table.join(_contributions(estimator, frame, table))
    write_csv(table.reindex(range(n_rows)), sys.stdout)


def prediction_table(
    estimator: Any, inputs: "pd.DataFrame", level: float, quantiles: Sequence[float], of: str
) -> "pd.DataFrame":
    """Predict from a frame of the columns in use, which may leave out those that are ignored."""
    import pandas as pd

    X = _as_fitted(estimator, inputs)
    if hasattr(estimator, "classes_"):
        if quantiles:
            raise ValueError(
                "This model predicts classes, which have no quantiles. Leave out --quantiles."
            )
        chances = estimator.predict_proba(X)
        table = pd.DataFrame(chances, columns=[f"p_{label}" for label in estimator.classes_])
        table.insert(0, "label", estimator.classes_[chances.argmax(axis=1)].astype(str))
        return table
    values = estimator.predict_quantiles(X, [(1 - level) / 2, (1 + level) / 2, *quantiles], of=of)
    table = pd.DataFrame(values, columns=["lower", "upper", *(f"q{q}" for q in quantiles)])
    table.insert(0, "mean", estimator.predict_mean(X))
    return table


def _as_fitted(estimator: Any, inputs: "pd.DataFrame") -> "pd.DataFrame":
    unnamed = [f"x{i}" for i in range(estimator.n_features_in_)]
    return inputs.reindex(columns=getattr(estimator, "feature_names_in_", unnamed))


def _for_explaining(model: Path) -> Any:
    from gpsmith import load

    if not hasattr(estimator := load(model), "explain"):
        raise ValueError(f"--explain needs a model that 'search --out' saved, and {model} is none.")
    return estimator


def _contributions(estimator: Any, inputs: "pd.DataFrame", table: "pd.DataFrame") -> "pd.DataFrame":
    """Explain the mean; or the chance of the second of two classes, or else of each row's label."""
    import pandas as pd

    X, classes = _as_fitted(estimator, inputs), getattr(estimator, "classes_", ())
    if len(classes) > 2:
        note("The contributions add up to the chance of each row's own label.")
        parts = [estimator.explain(rows, label) for label, rows in X.groupby(table.label)]
    else:
        note(f"The contributions add up to {table.columns[-1] if len(classes) else 'the mean'}.")
        parts = [estimator.explain(X)]
    if error := max(part.attrs["standard_error"] for part in parts):
        note(f"They are sampled, with standard errors of at most {error:.2g}.")
    found = pd.concat(parts)[["(base)", *estimator.summary_.inputs]]
    return found.rename(columns={name: f"from {name}" for name in estimator.summary_.inputs})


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
