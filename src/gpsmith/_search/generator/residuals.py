"""What a fit has left unexplained, in a few numbers that are all near 0 for pure noise.

z holds each row's left-out residual, in its own standard deviations.
"""

import math
from collections.abc import Sequence

import numpy as np

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.grammar import Grammar
from gpsmith._stats.spectrum import NOISE_STRENGTH, Peak, find_periods, is_harmonic

N_ALONG, N_OVERALL, N_CYCLES = 9, 4, 8  # the lengths of the summaries
_BINS, _PAIR_BINS = 9, 3


def squash(x: Floats | float) -> Floats:
    """Keep the sign, and take the size by its logarithm."""
    return np.sign(x) * np.log1p(np.abs(x))


class ColumnOrders:
    """The rows sorted and binned along each column that edits may single out."""

    def __init__(self, grammar: Grammar):
        names = grammar.columns if grammar.leads is None else grammar.leads or grammar.columns[:1]
        self.places = {name: i for i, name in enumerate(names)}
        self.X = X = grammar.X.T[[grammar.columns.index(name) for name in names]]
        self.order = np.argsort(X, axis=1, kind="stable")
        self.is_number = np.array([name not in grammar.categorical for name in names])
        self.bins = np.array([_bins(*pair, _BINS) for pair in zip(X, self.is_number, strict=True)])
        self.coarse = np.where(self.is_number[:, None], self.bins * _PAIR_BINS // _BINS, self.bins)


def _bins(x: Floats, is_number: bool, count: int) -> Ints:
    if not is_number:
        return np.unique(x, return_inverse=True)[1]
    return np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)


class Residuals:
    def __init__(self, z: Floats, columns: ColumnOrders):
        spread = math.sqrt(np.mean(z**2)) or 1.0
        self._z, self._columns = (z - z.mean()) / spread, columns
        fourth, top = np.mean(self._z**4), np.abs(self._z).max()
        self.overall = squash(np.array([spread - 1, np.mean(self._z**3), fourth - 3, top]))
        self._along = self._along_columns()
        self._groups: dict[tuple[str, ...], Floats] = {}

    def _along_columns(self) -> Floats:
        """Measure trend, bumps, runs, jumps and changes of spread, as (columns, N_ALONG − 1)."""
        columns, n = self._columns, len(self._z)
        z = np.clip(self._z, -4, 4)  # one far row is no pattern
        sizes, root = np.abs(z) - np.abs(z).mean(), math.sqrt(n)
        Z, S = z[columns.order], sizes[columns.order]
        by_order = [
            np.abs(columns.X @ z) / root,
            np.einsum("ij,ij->i", Z[:, 1:], Z[:, :-1]) / root,
            np.einsum("ij,ij->i", Z[:, 2:], Z[:, :-2]) / root,
            np.abs(Z.cumsum(axis=1)).max(axis=1) / root,
            np.abs(np.diff(self._z[columns.order], axis=1)).max(axis=1)
            - math.sqrt(4 * math.log(n)),
            columns.X @ sizes / root,
            np.abs(S.cumsum(axis=1)).max(axis=1) / root,
        ]
        bumps = [_excess(bins, z) for bins in columns.bins]
        return squash(np.column_stack([bumps, *(row * columns.is_number for row in by_order)]))

    def along(self, names: tuple[str, ...]) -> Floats:
        """Return the strongest diagnostics along these columns, or any, and their interaction."""
        if names not in self._groups:
            columns = self._columns
            places = [columns.places[name] for name in names if name in columns.places]
            rows = self._along[places] if places else self._along
            strongest = rows[np.abs(rows).argmax(axis=0), np.arange(rows.shape[1])]
            joint = 0.0
            if len(places) == 2:
                first, second = columns.coarse[places]
                joint = _excess(first * (second.max() + 1) + second, self._z)
            self._groups[names] = np.append(strongest, squash(joint))
        return self._groups[names]

    def cycles(self, grammar: Grammar, geometry: Geometry, fitted: Sequence[float]) -> Floats:
        """Compare the spectral peaks of the residuals and the target with the `fitted` periods.

        A new cycle starts from one of the target's peaks, so it matters whether the two agree.
        """
        numbers = [name for name in grammar.columns if name not in grammar.categorical]
        if not any(factor.name == "PER" for factor in grammar.factors):
            numbers = list(grammar.periodic)
        if not numbers:
            return np.zeros(N_CYCLES)
        none = [Peak(0.0, 1.0)]
        j = max(map(grammar.columns.index, numbers), key=lambda j: (geometry.peaks[j] or none)[0])
        known = geometry.peaks[j]
        left = (find_periods(grammar.X[:, j], self._z, geometry.resolution[j], 1) or none)[0]
        free = [peak for peak in known if not _divides_any(peak.period, fitted)]
        best_free = max(free or none)
        return np.array(
            [
                math.log1p(left.strength / NOISE_STRENGTH),
                math.log1p(geometry.span[j] / left.period) / 3,
                _divides_any(left.period, fitted),
                _divides_any(left.period, [peak.period for peak in known]),
                math.log1p((known or none)[0].strength / NOISE_STRENGTH),
                math.log1p(best_free.strength / NOISE_STRENGTH),
                math.log1p(geometry.span[j] / best_free.period) / 3,
                sum(peak.strength > NOISE_STRENGTH for peak in free),
            ]
        )


def _excess(bins: Ints, z: Floats) -> float:
    """Return the χ² of the bins' means, in standard deviations above what noise gives."""
    counts = np.bincount(bins)
    used = np.count_nonzero(counts)
    return float(
        (np.bincount(bins, z) ** 2 @ (1 / np.maximum(counts, 1)) - used) / (2 * used) ** 0.5
    )


def _divides_any(period: float, of: Sequence[float]) -> bool:
    return any(is_harmonic(other / period, 1.0, error=0.02, highest=8) for other in of)
