"""The map between the user's target and the standardised one that the GP models."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpsmith._runtime.arrays import Floats

Transform = Literal["log", "power"] | None

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(24)


@dataclass(frozen=True)
class Target:
    """z = (warp(y) − centre)/scale, where the warp is none, ln y or ("power") √y."""

    transform: Transform = None
    centre: float = 0.0
    scale: float = 1.0
    floor: bool = False  # predictions stop at 0

    @classmethod
    def learn(cls, y: Floats, transform: Transform, floor: bool = False) -> "Target":
        warped = cls(transform).warp(y)
        if np.ptp(warped) == 0:  # the intervals of a constant are then a hair wide
            return cls(transform, float(warped[0]), 1e-9 * (abs(float(warped[0])) or 1.0), floor)
        return cls(transform, float(warped.mean()), float(warped.std()), floor)

    def warp(self, y: Floats) -> Floats:
        if self.transform is None:
            return y
        if self.transform not in allowed_transforms(y):
            raise ValueError(
                f"The target holds {y.min():g}, which the {self.transform} transform cannot take. "
                "Fit again with transform='auto' or None."
            )
        return np.log(y) if self.transform == "log" else np.sqrt(y)

    def standardise(self, y: Floats) -> Floats:
        return (self.warp(y) - self.centre) / self.scale

    def slope(self, y: Floats) -> Floats:
        """Return dz/dy. At 0 under a root, it is taken halfway to the least positive value."""
        if self.transform is None:
            return np.full(len(y), 1 / self.scale)
        y = np.maximum(y, y[y > 0].min(initial=np.inf) / 2)
        return (1 / y if self.transform == "log" else 0.5 / np.sqrt(y)) / self.scale

    def restore(self, z: Floats) -> Floats:
        warped = self.centre + self.scale * z
        if self.transform == "log":
            return np.exp(np.minimum(warped, 340.0))
        if self.transform == "power":
            return np.maximum(warped, 0.0) ** 2
        return np.maximum(warped, 0.0) if self.floor else warped

    def restore_std(self, mean: Floats, variance: Floats) -> Floats:
        if self.transform is None:
            return self.scale * np.sqrt(variance)
        y = self.restore(mean[:, None] + np.sqrt(variance)[:, None] * _NODES)
        weights = _WEIGHTS / _WEIGHTS.sum()
        return np.sqrt((y - (y @ weights)[:, None]) ** 2 @ weights)


def allowed_transforms(y: Floats) -> list[Transform]:
    if y.min() > 0:
        return [None, "power", "log"]
    return [None, "power"] if y.min() == 0 else [None]


def rests_on_zero(y: Floats) -> bool:
    """Say whether a target is never negative and piles up at its low end, as amounts do."""
    return bool(len(y) >= 10 and y.min() >= 0 and np.median(y) - y.min() < 0.4 * np.ptp(y))
