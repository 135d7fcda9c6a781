"""The columns that a kernel sees: a point's codes, its choices' features, and its height.

A described choice keeps its own column, on which the kernel only asks whether two codes are equal.
So the kernel is a blend of one that follows the descriptors and one that takes the choices to be
unrelated. The number of choices sets the prior, and two lengthscales let the results decide.

The height is the squared distance of the numbers from their centre, so it lifts the box onto a
paraboloid. There a kernel with long lengthscales is nearly linear, and stands for a bowl whose
bottom may be anywhere: D + 2 unknowns in place of the D²/2 of a quadratic.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from gpsmith._bayesopt.spaces.descriptors import FEW, features
from gpsmith._bayesopt.spaces.variables import Choices, Variable
from gpsmith._runtime.arrays import Floats

# A few choices can each be tried, so little is lost by taking them to be unrelated, while of
# hundreds only the descriptors can tell. With this many, the two views have equal shares of the
# squared distance. On the tables for tuning, a fixed share predicted worse at one end or the other.
_EVEN_CHOICES = 20
_BY_FEATURES = 0.4  # shrinks their share: on libraries of molecules, 1 predicted worse
_STEEPNESS = 2.0  # a step at random then changes the height by about its own length, whatever D is


class ModelInputs:
    """For each column, the `variable` behind it and the `lengthscale` that it uses.

    The last column, at the index `height`, has neither.

    Principal components share a lengthscale. Each column's `stretch` is added to the logarithm.
    """

    def __init__(self, variables: Sequence[Variable]):
        D = len(variables)
        variable, lengthscale = list(range(D)), list(range(D))
        distances = [1.0] * D  # squared, on average, between two choices
        self._features: dict[int, Floats] = {}
        for i, v in enumerate(variables):
            if isinstance(v, Choices) and v.descriptors and (F := features(v.descriptors)).size:
                self._features[i], count, first = F, F.shape[1], max(lengthscale) + 1
                variable += [i] * count
                is_few = len(v.descriptors[0]) <= FEW
                lengthscale += range(first, first + count) if is_few else [first] * count
                distances[i] = _EVEN_CHOICES / (_EVEN_CHOICES + v.size)
                distances += [_BY_FEATURES * (1 - distances[i])] * count
        self.variable, self.lengthscale = np.array(variable), np.array(lengthscale)
        self.n_lengthscales = max(lengthscale) + 1
        self.stretch = -0.5 * np.log(distances)
        is_choice = [isinstance(v, Choices) and not v.ordered for v in variables]
        self.height = len(variable)
        self.categorical = np.append(is_choice, np.zeros(self.height + 1 - D, dtype=bool))
        self._steepness = _STEEPNESS * ~self.categorical[:D]
        self._columns = [np.flatnonzero(self.variable == i).tolist() for i in range(D)]

    def __call__(self, points: Floats) -> Floats:
        """Return the columns of one point, or of each row."""
        extra = [self._described(i, points[..., i]) for i in self._features]
        height = (points - 0.5) ** 2 @ self._steepness[:, None]
        return np.concatenate([points, *extra, height], axis=-1)

    def pull_back(self, x: Floats, slopes: Floats) -> Floats:
        """Turn derivatives by the columns at one point, a row for each, into those by its codes."""
        return slopes[: len(x)] + np.outer(2 * self._steepness * (x - 0.5), slopes[self.height])

    def columns(self, scope: Iterable[int]) -> list[int]:
        return sorted(column for i in scope for column in self._columns[i])

    def correlation(self, index: int, log_lengthscales: Floats, a: Floats, b: Floats) -> Floats:
        """Return one variable's SE kernel between codes, given a lengthscale for each column."""
        own, *others = self._columns[index]
        gaps = a[:, None] - b
        squares = gaps != 0 if self.categorical[index] else gaps * gaps
        exponent = squares * math.exp(-2 * log_lengthscales[own])
        if others:
            A, B = (self._described(index, c) / np.exp(log_lengthscales[others]) for c in (a, b))
            exponent += ((A[:, None] - B) ** 2).sum(axis=2)
        return np.exp(-0.5 * exponent)

    def _described(self, index: int, codes: Floats) -> Floats:
        F = self._features[index]
        return F[np.clip(np.asarray(codes * len(F), dtype=int), 0, len(F) - 1)]
