"""The forecast of a new series, from its own few rows and its siblings' models."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from gpsmith._forecasting.series import Series
from gpsmith._forecasting.series_model import SeriesModel, check_path
from gpsmith._forecasting.sibling_gp import SiblingGP
from gpsmith._forecasting.siblings import Loan
from gpsmith._gp.likelihoods.distributions import usable_mean
from gpsmith._runtime.arrays import Floats

_LATEST = 120  # rows of the new series that are read: enough for its level and its short cycles
_HARMONICS = 8
_FLOOR = 0.02  # of a sibling's mean, below which its curve is not followed
# Prior variances, on the scale of the logarithm.
_AMPLITUDE = 0.1  # of a factor on the siblings' mean curve
_OWN_CYCLE = 0.05  # of their swing, in a cycle of its own; and 1 / their number, times the next
_FEW_LENDERS = 0.5
_OWN_EFFECT = 0.01  # of a covariate's own effect, for each standard deviation
_SPREAD = 1.0
_GROWTH = 1.0


class Support(NamedTuple):
    """The values that a series can take."""

    low: float
    high: float
    is_whole: bool

    @classmethod
    def of(cls, fitted: SeriesModel) -> Self:
        lead = fitted.model.lead
        low, high = lead.warping.bounds
        low = max(low, 0.0) if fitted.series.observed.y.min() >= 0 else low
        return cls(low, high, lead.likelihood.name == "count")


@dataclass(frozen=True, eq=False)
class Borrower:
    """Forecasts the rows that it was made for, as a SeriesModel does. A value is unit × count."""

    series: Series
    gp: SiblingGP
    unit: float
    shift: float
    support: Support
    own: SeriesModel | None
    share: float  # of the GP, beside `own`

    def fresh(self) -> Self:
        return replace(self, own=self.own and self.own.fresh())

    def moments(self, rows: Series) -> tuple[Floats, Floats]:
        mean, variance = self.gp.moments()
        mean = np.clip(self.unit * mean - self.shift, *self.support[:2])
        if self.own is None:
            return mean, self.unit**2 * variance
        (other, its_variance), s = self.own.moments(rows), self.share
        within = s * self.unit**2 * variance + (1 - s) * its_variance
        return s * mean + (1 - s) * other, within + s * (1 - s) * (mean - other) ** 2

    def sample(self, rows: Series, n_samples: int, seed: int) -> Floats:
        check_path(rows)
        rng = np.random.default_rng([seed, zlib.crc32(ascii(self.series.name).encode()), 1])
        paths = np.clip(self.unit * self.gp.sample(n_samples, rng) - self.shift, *self.support[:2])
        if self.own is None:
            return paths
        is_borrowed = rng.random(n_samples) < self.share
        return np.where(is_borrowed, paths, self.own.sample(rows, n_samples, seed))


class Lending:
    """Makes borrowers. A sibling's curve is computed once for all that ask for the same rows."""

    def __init__(self, fits: dict[Any, SeriesModel]):
        self._fits = fits
        self._curves: dict[tuple[Any, bytes, bytes], Floats] = {}

    def borrower(self, series: Series, loan: Loan, ahead: Series) -> Borrower:
        past = series.observed.take(slice(-_LATEST, None))
        rows, n = past.joined(ahead), len(past.y)
        lenders = [self._fits[name] for name in loan.lenders]
        means, variances = np.stack([self._curve(each, rows, n) for each in lenders], axis=1)
        supports = [Support.of(each) for each in lenders]
        low = min(each.low for each in supports) if past.y.min() >= 0 else -np.inf
        high = max(past.y.max(), *(each.high for each in supports))
        shift = 0.0
        if low < 0:  # far from 0, a logarithm is straight, and the siblings' effects are added
            means = means - means[:, :n].mean(axis=1, keepdims=True) + past.y.mean()
            shift = 20 * (np.ptp(past.y) + np.sqrt(variances[:, n].max())) - past.y.min()
            shift += 20 * np.ptp(means[:, : n + 1], axis=1).max() + 1e-300
        of_counts = float(loan.weights @ [each.is_whole for each in supports])
        unit, is_whole = _unit(past.y + shift, of_counts)

        levels = (means + shift)[:, : n + 1].mean(axis=1, keepdims=True) + 1e-300
        curves = np.maximum((means + shift) / levels, _FLOOR)
        scatter = np.maximum(variances - means * [[each.is_whole] for each in supports], 0.0)
        scatter = scatter / (levels * curves) ** 2
        noise = np.exp(loan.weights @ np.log(np.median(scatter[:, :n], axis=1) + 1e-12))
        noise = float(np.clip(noise, 0.1 if is_whole else 1e-10, 1.0))
        gained = np.median(np.log1p(scatter[:, n:]) - np.log1p(scatter[:, n - 1 : n]), axis=0)

        clock, counts = lenders[0].clock, (past.y + shift) / unit
        steps = clock.place(rows.stamps) / clock.step
        steps -= steps[0]
        swing = loan.swing if low >= 0 else float(np.log(curves[:, : n + 1]).var() + noise)
        shape = np.log(loan.weights @ curves)
        features = [
            *_of_siblings(np.log(curves), shape, loan.weights),
            *_own_cycles(steps, loan, swing),
            *_own_effects(rows, n, lenders[0], swing),
        ]
        level = np.log((counts.sum() + 0.5) / np.exp(shape[:n]).sum())
        growth = _GROWTH * np.maximum.accumulate(np.maximum(gained, 0.0))
        gp = SiblingGP(counts, level + shape, np.column_stack(features), steps, growth, noise)
        own = self._fits.get(series.name) if loan.share < 1 else None
        return Borrower(series, gp, unit, shift, Support(low, high, is_whole), own, loan.share)

    def _curve(self, lender: SeriesModel, rows: Series, n: int) -> Floats:
        """Return its means and variances at the rows, as if it had their covariates."""
        rows = replace(rows, covariates=_in_its_range(rows.covariates, n, lender))
        stamps = np.asarray(getattr(rows.stamps, "asi8", rows.stamps)).tobytes()
        key = lender.series.name, stamps, rows.covariates[:, list(lender.covariates)].tobytes()
        if key not in self._curves:
            fresh = lender.fresh()
            self._curves[key] = fresh.model.summarise(
                fresh.at(rows), lambda d, _: np.column_stack([usable_mean(d), d.variance()])
            ).T
        return np.nan_to_num(self._curves[key], posinf=1e150)


def _unit(y: Floats, share_of_counts: float) -> tuple[float, bool]:
    """Return the size of a sale: 1 among counts, a small one beside zeros, or next to nothing."""
    if not (y % 1).any() and (share_of_counts > 0.5 or y.min() == 0):
        return 1.0, True
    if y.min() == 0:
        return float(np.quantile(y[y > 0], 0.1)), False
    return 1e-8 * float(y.mean()), False


def _in_its_range(covariates: Floats, n: int, lender: SeriesModel) -> Floats:
    """Move a number such as a price to the lender's usual one, unless it has seen the like."""
    moved = covariates.copy()
    for j in lender.covariates:
        mine, its = (x[~np.isnan(x)] for x in (moved[:n, j], lender.series.covariates[:, j]))
        is_number = lender.inputs.roles.covariates[j].kind == "number"
        if is_number and len(mine) and len(its) and not its.min() <= mine.mean() <= its.max():
            if min(mine.min(), its.min()) > 0:
                moved[:, j] *= its.mean() / mine.mean()
            else:
                moved[:, j] += its.mean() - mine.mean()
    return moved


def _of_siblings(curves: Floats, shape: Floats, weights: Floats) -> Sequence[Floats]:
    """Return the features of a level, of the mean curve's size, and of the curves' spread."""
    spread = np.sqrt(_SPREAD * weights)[:, None] * (curves - weights @ curves)
    return [np.ones(len(shape)), np.sqrt(_AMPLITUDE) * shape, *spread]


def _own_cycles(steps: Floats, loan: Loan, swing: float) -> Sequence[Floats]:
    features = []
    variance = swing * (_OWN_CYCLE + _FEW_LENDERS * loan.weights @ loan.weights)
    for length in loan.cycles:
        harmonics = np.arange(1, min(length // 2, _HARMONICS) + 1)[:, None]
        sd = np.sqrt(variance / harmonics / np.sum(1 / harmonics))
        angles = 2 * np.pi * harmonics * steps / length
        features += [*(sd * np.cos(angles)), *(sd * np.sin(angles))]
    return features


def _own_effects(rows: Series, n: int, lender: SeriesModel, swing: float) -> Sequence[Floats]:
    features = []
    for j in lender.covariates:
        x = rows.covariates[:, j]
        is_label = lender.inputs.roles.covariates[j].kind == "category"
        for column in np.unique(x[:n])[:, None] == x if is_label else [x]:
            if len(np.unique(seen := column[:n][~np.isnan(column[:n])])) > 1:
                scores = np.nan_to_num(column - seen.mean()) / seen.std()
                features.append(np.sqrt(min(_OWN_EFFECT, swing)) * np.clip(scores, -4, 4))
    return features
