"""One series with its fitted model: forecasts, sample paths and updates."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from gpsmith._discovery.structural.lessons import Experience
from gpsmith._discovery.structural.rolling import calibrated, roll
from gpsmith._discovery.updating import with_training
from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.series import Series, spell
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats
from gpsmith._search.loop import was_interrupted
from gpsmith._search.trials import Evaluation

MAX_PATH = 10_000  # steps in a sample path, whose covariance is held whole

_PATHS = 4000  # behind the quantiles of a running total: a 95% bound is then right to 0.04 sd
_LEAST_SHARE = 0.01  # of a member, below which it hardly moves a 95% interval


@dataclass(frozen=True, eq=False)
class Fitted:
    series: Series
    inputs: Inputs
    model: Model
    seed: int
    notes: list[str] = field(default_factory=list)
    trials: list[Evaluation] = field(default_factory=list)  # of a free search
    experience: Experience = field(default_factory=Experience)

    @property
    def covariates(self) -> dict[int, str]:
        """Those that the model reads, by their place among all."""
        used = {column.name for column in self.model.training.inputs}
        return {j: c.name for j, c in enumerate(self.inputs.roles.covariates) if c.name in used}

    @property
    def upcoming(self) -> Series:
        """The rows after the last one that has a target."""
        return self.series.take(slice(np.flatnonzero(~np.isnan(self.series.y))[-1] + 1, None))

    @property
    def was_interrupted(self) -> bool:
        return was_interrupted(self.notes)

    def ahead(self, horizon: int, future: Series | None = None) -> Series:
        """Return the next rows, with the covariates that `future` or the series' own rows give."""
        series, clock, given = self.series, self.series.clock, self.upcoming
        if future is not None:
            given = given.joined(future)
        given = given.take(given.stamps > clock.times[-1]) if len(given.y) else given
        times = clock.future(horizon)
        if not clock.calendar.is_even and len(given.times) >= horizon:
            times = given.times[:horizon]
        covariates = np.full((len(times), series.covariates.shape[1]), np.nan)
        if len(given.y) and covariates.size:
            near = None if clock.has_dates else 1e-3 * clock.step  # numbers may have been rounded
            found = given.times.get_indexer(times, "nearest" if near else None, tolerance=near)
            covariates[found >= 0] = given.covariates[given.starts[1:] - 1][found[found >= 0]]
        return Series(series.name, times, np.full(len(times), np.nan), covariates)

    def check(self, rows: Series) -> Series:
        for j, name in self.covariates.items():
            if (missing := np.isnan(rows.covariates[:, j])).any():
                raise ValueError(
                    f"The covariate {name!r} has no value for {spell(rows.stamps[missing][0])}. "
                    "Give it for each time of the forecast, in future= or --future, or leave the "
                    "column out."
                )
        return rows

    def at(self, rows: Series) -> Floats:
        schema = self.model.training.schema
        return schema.standardise(self.inputs.encoded(schema, rows, self.series.clock))

    def summarise(self, rows: Series, levels: Sequence[float], cumulative: bool = False) -> Floats:
        """Return the mean and then the quantiles, as (rows, 1 + levels)."""
        X = self.at(rows)
        if not cumulative:
            return self.model.summarise(
                X, lambda d, _: np.column_stack([d.mean(), d.quantiles(levels)])
            )
        totals = self.sample(rows, _PATHS, 0).cumsum(axis=0)
        quantiles = np.quantile(totals, levels, axis=1, method="inverted_cdf")
        return np.c_[self.model.mean(X).cumsum(), quantiles.T]

    def sample(self, rows: Series, n_samples: int, seed: int) -> Floats:
        if len(rows.y) > MAX_PATH:
            raise ValueError(
                f"horizon is {len(rows.y):,}. Sample paths and running totals take {MAX_PATH:,} "
                "steps at most."
            )
        rng = np.random.default_rng([seed, zlib.crc32(ascii(self.series.name).encode())])
        return self.model.sample(self.at(rows), n_samples, rng)

    def released(self) -> Self:
        """Forget the factorisations, which thousands of series could not all keep."""
        for member in self.model.members:
            vars(member).pop("posteriors", None)
        return self

    def updated(self, new: Series, inputs: Inputs) -> Self:
        """Take rows, keeping the parts and their parameters; only the intervals' scale moves.

        A member whose likelihood cannot take a new value is dropped. If all are, raise ValueError.
        """
        series, old, y = self.series.joined(new), self.model.training, new.observed.y
        if not len(y):
            return replace(self, series=series, inputs=inputs)
        members = [m for m in self.model.members if m.likelihood.takes(y).all()]
        if not inputs.is_plain and len({m.likelihood.name for m in members}) > 1:
            members = self._judged(members, new.observed)
        training = inputs.training(series, old.schema)
        model = replace(self.model, members=tuple(members or self.model.members))
        model = with_training(model, _with_outliers(training, old, inputs.roles.time.name))
        if not inputs.is_plain:
            members = [calibrated(m, roll(m), m.weight) for m in model.members]
            model = replace(model, members=tuple(members))
        return replace(self, series=series, inputs=inputs, model=model)

    def _judged(self, members: list[Member], new: Series) -> list[Member]:
        """The rows after a far one weigh the members that doubted it and that believed it."""
        new = new.take(new.stamps > self.series.clock.times[-1])
        if not len(new.y):
            return members
        X, alone = self.at(new), (Model((replace(m, weight=1.0),)) for m in members)
        logs = np.array([model.log_density(X, new.y).sum() for model in alone])
        shares = softmax(np.log([m.weight for m in members]) + logs.clip(min=-1e300))
        shares[shares < _LEAST_SHARE] = 0.0
        pairs = zip(members, shares / shares.sum(), strict=True)
        return [replace(member, weight=float(share)) for member, share in pairs if share]


def _with_outliers(training: Training, old: Training, name: str) -> Training:
    """Mark the same rows as before, unless they have been corrected."""
    time = [column.name for column in old.columns].index(name)
    rows = list(old.outliers)
    keys = (np.round(t.X[:, time], 7) + 1j * t.y for t in (training, old))
    found = np.flatnonzero(np.isin(next(keys), next(keys)[rows]))
    return replace(training, outliers=tuple(found.tolist()))
