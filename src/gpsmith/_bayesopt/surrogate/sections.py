"""k(x, X) as a function of x: its gradient, and its terms on grids. The engine offers neither."""

import numpy as np
from scipy.sparse import csr_array

from gpsmith._bayesopt.acquisition.zooming import Grid
from gpsmith._bayesopt.space import Space
from gpsmith._bayesopt.surrogate.terms import TermSum
from gpsmith._runtime.arrays import Floats


class Sections:
    """The terms are SE, but for at most one MAT52, which spans every variable.

    A choice enters through a squared distance of 0 or 1, which makes SE equal to CAT.
    """

    def __init__(self, space: Space, kernel: TermSum, weights: Floats, X: Floats):
        count = len(kernel.terms)
        self._terms, self._categorical = kernel.terms, space.categorical
        self._choices = np.flatnonzero(space.categorical)
        self._columns = np.ascontiguousarray(X.T)
        self._variances, rates = np.exp(weights[:count]), np.exp(-2 * weights[count:])  # 1/ℓ²
        self._rates = np.split(rates, np.searchsorted(kernel.owner, np.arange(1, count)))
        self._by_term = csr_array((rates, (kernel.owner, kernel.member)), (count, X.shape[1]))
        self._by_variable = self._by_term.T.tocsr()
        self._matern = [t for t, term in enumerate(kernel.terms) if term.base == "MAT52"]

    def with_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """Return k(x, X), and its derivatives by x, of shape (D, n). Choices have slope 0."""
        gaps = x[:, None] - self._columns
        squares = gaps * gaps
        if len(self._choices):
            squares[self._choices], gaps[self._choices] = gaps[self._choices] != 0, 0.0
        distances = self._by_term @ squares
        # −2·∂k_t/∂r² for each term t, which for SE is k_t itself.
        pulls = np.exp(-0.5 * distances) * self._variances[:, None]
        k = pulls.sum(axis=0)
        for t in self._matern:
            ordered = (self._rates[t] * ~self._categorical) @ squares
            r = np.sqrt(5 * ordered)
            decay = self._variances[t] * np.exp(-r - 0.5 * (distances[t] - ordered))
            k += decay * (1 + r + r * r / 3) - pulls[t]
            pulls[t] = decay * (1 + r) * (5 / 3)
        return k, -gaps * (self._by_variable @ pulls)

    def change_on_grid(self, t: int, anchor: Floats, grid: Grid) -> Floats:
        """Return k_t(x, X) − k_t(anchor, X), with a leading axis for each member in `grid`."""
        here = there = np.full(self._columns.shape[1], self._variances[t])
        for i, rate in zip(self._terms[t].scope, self._rates[t], strict=True):
            gaps = np.append(anchor[i], grid.get(i, []))[:, None] - self._columns[i]
            R = np.exp(-0.5 * rate * (gaps != 0 if self._categorical[i] else gaps * gaps))
            here = here * R[0]
            there = there[..., None, :] * R[1:] if i in grid else there * R[0]
        return there - here
