"""The base kernels: each one's definition in NumPy, and its translation for the evaluator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from gpsmith._kernels import codes
from gpsmith._runtime.arrays import Floats

# "origin", "place" and "mixing" are held as they are, and the others as logarithms. A "roughness"
# is the lengthscale of PER, and a "closeness" ℓ stands for CAT's ρ = exp(−1/2ℓ²); neither has a
# unit. MAP has a "mixing" for each pair of its columns, and a tied LIN an "offset".
Role = Literal[
    "variance",
    "lengthscale",
    "alpha",
    "roughness",
    "period",
    "scale",
    "origin",
    "closeness",
    "place",
    "width",
    "mixing",
    "offset",
]
LINEAR_ROLES = ("origin", "place", "mixing")


@dataclass(frozen=True)
class Base:
    """A base kernel.

    `formula(x, z, **parameters)` is the readable definition, and the tests' oracle. x and z
    broadcast against each other, with columns on the last axis.
    """

    formula: Callable[..., Floats]
    profile: int = codes.GAUSSIAN
    feature_map: int | None = None  # None for a kernel that reads no column
    column_roles: tuple[Role, ...] = ()  # the map's a and b, once per column
    has_alpha: bool = False
    white: bool = False  # nonzero only between an observation and itself

    @property
    def is_step(self) -> bool:
        return "place" in self.column_roles

    @property
    def mixes(self) -> bool:
        return self.feature_map == codes.OWN

    @property
    def can_tie(self) -> bool:
        """Say whether one value of each parameter can serve for all columns."""
        return self.feature_map in (codes.SCALED, codes.ALONG, codes.CENTRED, codes.LEVEL)


def _distance(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    return np.sqrt((((x - z) / lengthscale) ** 2).sum(-1))


def _se(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    return np.exp(-(_distance(x, z, lengthscale) ** 2) / 2)


def _rq(x: Floats, z: Floats, lengthscale: Floats, alpha: Floats) -> Floats:
    return (1 + _distance(x, z, lengthscale) ** 2 / (2 * alpha)) ** -alpha


def linear_map(lengthscale: Floats, mixing: Floats) -> Floats:
    """Return A = (I + S) diag(1/ℓ), where S is symmetric with `mixing` above its zero diagonal.

    Without mixing it is the usual scaling. The columns' order does not matter, and a column with a
    long lengthscale still drops out.
    """
    S = np.zeros((len(lengthscale),) * 2)
    S[np.triu_indices(len(S), 1)] = mixing
    return (np.eye(len(S)) + S + S.T) / lengthscale


def _map(x: Floats, z: Floats, lengthscale: Floats, mixing: Floats, alpha: Floats) -> Floats:
    A = linear_map(lengthscale, mixing)
    return _rq(x @ A.T, z @ A.T, np.ones(1), alpha)


def _per(x: Floats, z: Floats, roughness: Floats, period: Floats) -> Floats:
    # A product over columns: on Euclidean distance it would not be a covariance.
    return np.exp(-2 * ((np.sin(np.pi * (x - z) / period) / roughness) ** 2).sum(-1))


def _lin(
    x: Floats, z: Floats, scale: Floats, origin: Floats, offset: Floats | float = 0.0
) -> Floats:
    return ((x - origin) * (z - origin) / scale**2).sum(-1) + offset**2


def _mat12(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    return np.exp(-_distance(x, z, lengthscale))


def _lap(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    """The Laplacian kernel, a product of one MAT12 for each column. It follows the axes."""
    return np.exp(-np.abs((x - z) / lengthscale).sum(-1))


def _mat32(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    r = np.sqrt(3) * _distance(x, z, lengthscale)
    return (1 + r) * np.exp(-r)


def _mat52(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    r = np.sqrt(5) * _distance(x, z, lengthscale)
    return (1 + r + r**2 / 3) * np.exp(-r)


def _one(x: Floats, z: Floats) -> Floats:
    return np.ones_like((x - z).sum(-1))


def _cat(x: Floats, z: Floats, closeness: Floats) -> Floats:
    return np.where(x == z, 1.0, np.exp(-0.5 / closeness**2)).prod(-1)


def _after(x: Floats, z: Floats, place: Floats, width: Floats) -> Floats:
    return (expit((x - place) / width) * expit((z - place) / width)).sum(-1)


def _before(x: Floats, z: Floats, place: Floats, width: Floats) -> Floats:
    return _after(-x, -z, -place, width)


# The order is that of factors in a printed product.
BASES = {
    "LIN": Base(_lin, codes.DOT, codes.CENTRED, ("scale", "origin")),
    "PER": Base(_per, codes.GAUSSIAN, codes.CIRCLE, ("roughness", "period")),
    "MAP": Base(_map, codes.RATIONAL, codes.OWN, ("lengthscale",), has_alpha=True),
    "RQ": Base(_rq, codes.RATIONAL, codes.SCALED, ("lengthscale",), has_alpha=True),
    "SE": Base(_se, codes.GAUSSIAN, codes.SCALED, ("lengthscale",)),
    "MAT52": Base(_mat52, codes.MATERN_52, codes.SCALED, ("lengthscale",)),
    "MAT32": Base(_mat32, codes.MATERN_32, codes.SCALED, ("lengthscale",)),
    "MAT12": Base(_mat12, codes.MATERN_12, codes.SCALED, ("lengthscale",)),
    "LAP": Base(_lap, codes.MANHATTAN, codes.ALONG, ("lengthscale",)),
    "CAT": Base(_cat, codes.MISMATCH, codes.LEVEL, ("closeness",)),
    "C": Base(_one),
    "WN": Base(_one, white=True),
    "BEFORE": Base(_before, codes.DOT, codes.FALLING, ("place", "width")),
    "AFTER": Base(_after, codes.DOT, codes.RISING, ("place", "width")),
}
