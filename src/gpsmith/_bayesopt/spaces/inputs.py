"""The columns that a kernel sees: a point's codes, its choices' features, and its height.

A described choice keeps its own column, on which the kernel only asks whether two codes are equal.
So the kernel is a blend of one that follows the descriptors and one that takes the choices to be
unrelated, and the two lengthscales let the results decide between them.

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

# The squared distance between two described choices that a lengthscale is measured against: that
# of their being different, and on average that of their features. Unrelated choices are 1 apart.
# On the tables for tuning, trusting the features more, or less, found worse results.
_IN_OWN_TERMS, _IN_JOINT_TERM = (0.4, 0.4), (0.5, 0.5)
_STEEPNESS = 2.0  # a step at random then changes the height by about its own length, whatever D is


class ModelInputs:
    """For each column, the `variable` behind it and the `lengthscale` that it uses.

    The last column, at the index `height`, has neither.

    Principal components share a lengthscale. `stretch` and `joint_stretch` are added to its
    logarithm, in a term of few variables and in the term of all.
    """

    def __init__(self, variables: Sequence[Variable]):
        D = len(variables)
        variable, lengthscale = list(range(D)), list(range(D))
        distances = [np.ones(2)] * D
        self._features: dict[int, Floats] = {}
        for i, v in enumerate(variables):
            if isinstance(v, Choices) and v.descriptors and (F := features(v.descriptors)).size:
                self._features[i], count, first = F, F.shape[1], max(lengthscale) + 1
                variable += [i] * count
                is_few = len(v.descriptors[0]) <= FEW
                lengthscale += range(first, first + count) if is_few else [first] * count
                distances[i], of_features = np.transpose([_IN_OWN_TERMS, _IN_JOINT_TERM])
                distances += [of_features] * count
        self.variable, self.lengthscale = np.array(variable), np.array(lengthscale)
        self.n_lengthscales = max(lengthscale) + 1
        self.stretch, self.joint_stretch = -0.5 * np.log(distances).T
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
