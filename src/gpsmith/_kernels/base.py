"""The base kernels: each one's definition in NumPy, and its translation for the evaluator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from gpsmith._kernels import codes
from gpsmith._runtime.arrays import Floats

# "origin" and "place" are held as they are, and the others as logarithms. A "roughness" is the
# lengthscale of PER, and a "closeness" ℓ stands for CAT's ρ = exp(−1/2ℓ²); neither has a unit.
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
]
LINEAR_ROLES = ("origin", "place")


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


def _distance(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    return np.sqrt((((x - z) / lengthscale) ** 2).sum(-1))


def _se(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    return np.exp(-(_distance(x, z, lengthscale) ** 2) / 2)


def _rq(x: Floats, z: Floats, lengthscale: Floats, alpha: Floats) -> Floats:
    return (1 + _distance(x, z, lengthscale) ** 2 / (2 * alpha)) ** -alpha


def _per(x: Floats, z: Floats, roughness: Floats, period: Floats) -> Floats:
    # A product over columns: on Euclidean distance it would not be a covariance.
    return np.exp(-2 * ((np.sin(np.pi * (x - z) / period) / roughness) ** 2).sum(-1))


def _lin(x: Floats, z: Floats, scale: Floats, origin: Floats) -> Floats:
    return ((x - origin) * (z - origin) / scale**2).sum(-1)


def _mat12(x: Floats, z: Floats, lengthscale: Floats) -> Floats:
    return np.exp(-_distance(x, z, lengthscale))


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
    "RQ": Base(_rq, codes.RATIONAL, codes.SCALED, ("lengthscale",), has_alpha=True),
    "SE": Base(_se, codes.GAUSSIAN, codes.SCALED, ("lengthscale",)),
    "MAT52": Base(_mat52, codes.MATERN_52, codes.SCALED, ("lengthscale",)),
    "MAT32": Base(_mat32, codes.MATERN_32, codes.SCALED, ("lengthscale",)),
    "MAT12": Base(_mat12, codes.MATERN_12, codes.SCALED, ("lengthscale",)),
    "CAT": Base(_cat, codes.MISMATCH, codes.LEVEL, ("closeness",)),
    "C": Base(_one),
    "WN": Base(_one, white=True),
    "BEFORE": Base(_before, codes.DOT, codes.FALLING, ("place", "width")),
    "AFTER": Base(_after, codes.DOT, codes.RISING, ("place", "width")),
}
