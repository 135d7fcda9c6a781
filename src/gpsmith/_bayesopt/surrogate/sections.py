"""k(x, X) as a function of x: its gradient, and its terms on grids. The engine offers neither."""

import math

import numpy as np

from gpsmith._bayesopt.acquisition.zooming import Grid
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.terms import TermSum
from gpsmith._kernels.compiler import compiled
from gpsmith._runtime.arrays import Floats, Ints

Layout = tuple[Floats, Ints, Ints, Floats, np.ndarray, int]


class Sections:
    """The terms are SE, but for at most one MAT52, which spans every variable.

    A choice enters through a squared distance of 0 or 1, which makes SE equal to CAT.
    """

    def __init__(self, space: Space, kernel: TermSum, weights: Floats, X: Floats):
        count = len(kernel.terms)
        self._terms, self._inputs, self._members = kernel.terms, space.inputs, kernel.member
        self._columns, self._log_lengthscales = (
            np.ascontiguousarray(space.inputs(X).T),
            weights[count:],
        )
        self._variances, self._rates = np.exp(weights[:count]), np.exp(-2 * weights[count:])  # 1/ℓ²
        self._starts = np.searchsorted(kernel.owner, np.arange(count + 1))  # of each term's members
        matern = next((t for t, term in enumerate(kernel.terms) if term.base == "MAT52"), -1)
        terms = self._starts, kernel.member, self._rates
        self._layout = self._columns, *terms, space.inputs.categorical, matern

    def with_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """Return k(x, X), and its derivatives by x, of shape (D, n). Choices have slope 0."""
        n, here = self._columns.shape[1], np.ascontiguousarray(self._inputs(x))
        decays, r = np.zeros((len(self._terms), n)), np.zeros(n)
        _exponents(here, self._layout, decays, r)
        np.exp(decays, out=decays)  # NumPy's is vectorised
        k, slopes = np.zeros(n), np.zeros(self._columns.shape)
        _gather(here, self._layout, self._variances, decays, r, k, slopes)
        return k, self._inputs.pull_back(x, slopes)

    def change_on_grid(self, t: int, anchor: Floats, grid: Grid) -> Floats:
        """Return k_t(x, X) − k_t(anchor, X), with a leading axis for each member in `grid`."""
        here = there = np.full(self._columns.shape[1], self._variances[t])
        own, by_column = slice(*self._starts[t : t + 2]), np.zeros(len(self._columns))
        by_column[self._members[own]] = self._log_lengthscales[own]
        for i in self._terms[t].scope:
            codes = np.append(anchor[i], grid.get(i, []))
            R = self._inputs.correlation(i, by_column, codes, self._columns[i])
            here = here * R[0]
            there = there[..., None, :] * R[1:] if i in grid else there * R[0]
        return there - here


@compiled
def _exponents(
    x: Floats,
    layout: Layout,
    exponents: Floats,
    r: Floats,
) -> None:
    """Add up each term's exponent. The Matérn term's is −r, with r² = 5 Σ (x_i − X_i)²/ℓ_i²."""
    columns, starts, members, rates, categorical, matern = layout
    for t in range(len(exponents)):
        for m in range(starts[t], starts[t + 1]):
            i = members[m]
            here, rate, column, exponent = x[i], rates[m], columns[i], exponents[t]
            if categorical[i]:
                for a in range(len(r)):
                    exponent[a] -= 0.5 * rate * (here != column[a])
            else:
                total, factor = (r, 5 * rate) if t == matern else (exponent, -0.5 * rate)
                for a in range(len(r)):
                    total[a] += factor * (here - column[a]) ** 2
    if matern >= 0:
        for a in range(len(r)):
            r[a] = math.sqrt(r[a])
            exponents[matern, a] -= r[a]


@compiled
def _gather(
    x: Floats,
    layout: Layout,
    variances: Floats,
    decays: Floats,
    r: Floats,
    k: Floats,
    slopes: Floats,
) -> None:
    columns, starts, members, rates, categorical, matern = layout
    for t in range(len(decays)):
        pull, variance = decays[t], variances[t]  # becomes −2·∂k_t/∂(distance²): for SE, k_t
        if t == matern:
            for a in range(len(k)):
                k[a] += variance * pull[a] * (1 + r[a] + r[a] * r[a] / 3)
                pull[a] *= variance * (1 + r[a]) * (5 / 3)
        else:
            for a in range(len(k)):
                pull[a] *= variance
                k[a] += pull[a]
        for m in range(starts[t], starts[t + 1]):
            i = members[m]
            if not categorical[i]:
                here, rate, column, slope = x[i], rates[m], columns[i], slopes[i]
                for a in range(len(k)):
                    slope[a] -= rate * (here - column[a]) * pull[a]
