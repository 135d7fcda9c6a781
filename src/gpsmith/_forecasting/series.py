"""A target against time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gpsmith._estimators.regression import Regression
from gpsmith._forecasting.calendar import Calendar, find_calendar
from gpsmith._runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class Series:
    """Rows in order of time, with nothing missing. Several may share a time."""

    X: pd.DataFrame  # one column
    y: pd.Series
    noise: Floats | None = None

    @classmethod
    def of(cls, X: pd.DataFrame, y: pd.Series, noise: Floats | None = None) -> "Series":
        _check_inputs(X)
        rows = np.flatnonzero(X.iloc[:, 0].notna().to_numpy() & y.notna().to_numpy())
        return cls(X, y, noise).take(rows[X.iloc[rows, 0].argsort(kind="stable")])

    @classmethod
    def learnt_by(cls, model: Regression) -> "Series":
        """Return the rows that a model was given, outliers included."""
        training = model._model.training
        columns = zip(training.columns, training.X.T, strict=True)
        X = pd.DataFrame({c.name: c.decode(x) for c, x in columns if not c.ignored})
        return cls.of(X, pd.Series(training.y, name=training.target_name), training.noise)

    def take(self, rows: Ints | slice) -> "Series":
        return Series(
            self.X.iloc[rows], self.y.iloc[rows], None if self.noise is None else self.noise[rows]
        )

    @cached_property
    def times(self) -> pd.Index:
        """The distinct times."""
        return pd.Index(self.X.iloc[:, 0]).unique()

    @cached_property
    def starts(self) -> Ints:
        """The first row at each distinct time, and then the number of rows."""
        return np.append(self.X.iloc[:, 0].searchsorted(self.times), len(self.y))

    @cached_property
    def calendar(self) -> Calendar:
        return find_calendar(self.times)


def _check_inputs(X: pd.DataFrame) -> None:
    dates, numbers = (list(X.select_dtypes(k)) for k in (["datetime", "datetimetz"], "number"))
    if X.shape[1] > 1:
        listed = ", ".join(map(repr, X.columns[:10])) + (", …" if X.shape[1] > 10 else "")
        raise ValueError(
            f"A forecast takes one input, the time, but there are {X.shape[1]:,}: {listed}. Give "
            f"the data file with --columns {(dates or numbers or ['NAME'])[0]!r} to use the time "
            "alone. To use all the inputs, run 'gpsmith search', then 'gpsmith predict' on a file "
            "of their future values."
        )
    if not (dates or numbers):
        raise ValueError(
            f"Column {X.columns[0]!r} holds text such as {X.iloc[0, 0]!r:.80}, and a forecast "
            "needs dates or numbers. Give --date-format, or name the time with --columns."
        )
