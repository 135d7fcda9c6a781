"""How much a point is worth evaluating."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx, log_ndtr

from gpsmith._bayesopt.acquisition.zooming import zoom
from gpsmith._bayesopt.graphs.graph import Clique
from gpsmith._bayesopt.surrogate.belief import Belief
from gpsmith._runtime.arrays import Floats

_DOUBT = 0.15  # of the gap: a smooth model of a sharp border is surer than it should be
_TABLE_ENTRIES = 100  # the aim for one term's table
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def lowest_bound(
    belief: Belief, moving: set[int], weight: float, rng: np.random.Generator
) -> Floats:
    """Move some variables of the anchor to minimise Σ_G [mean − weight·sd] of each term's change.

    The term over all variables, if there is one, cannot be split and is left out.
    """
    scopes: dict[int, Clique] = {}
    for t, term in enumerate(belief.model.kernel.terms):
        if term.base == "SE" and (scope := tuple(i for i in term.scope if i in moving)):
            scopes[t] = scope
    widest = max(map(len, scopes.values()))
    cells = int(np.clip(_TABLE_ENTRIES ** (1 / widest) - 1, 2, 8))
    codes = zoom(
        lambda grid: [mean - weight * sd for mean, sd in belief.term_changes(list(scopes), grid)],
        list(scopes.values()),
        belief.model.space,
        rng,
        cells=cells,
        levels=math.ceil(6 / math.log2(cells)),
        start=belief.anchor,
    )
    point = belief.anchor.copy()
    point[list(codes)] = list(codes.values())
    return point


def caution(succeeded: np.ndarray) -> float:
    """Return the power of the chance of success, given each trial's outcome in order.

    Improvement spans so many magnitudes that a fixed power either smothers it or is ignored. So
    the power rises tenfold for each recent failure, but only for three turns after the last one:
    failures that are mere bad luck then delay the search without ending it.
    """
    recent = 0 if succeeded[-3:].all() else int((~succeeded[-20:]).sum())
    return 5.0 * 10.0**recent


@dataclass(frozen=True)
class Hazard:
    """A belief about an indicator of failure, and its value halfway between the two outcomes."""

    belief: Belief
    threshold: float
    gap: float  # between the two outcomes
    caution: float  # the power of the chance of success, by which the improvement is multiplied

    def margin(self, mean: Floats | float, sd: Floats | float) -> tuple[Floats, Floats]:
        """Return t, where Φ(t) is the chance of success, and the deviation that scales it."""
        spread = np.sqrt(sd**2 + self.belief.noise_variance + (_DOUBT * self.gap) ** 2)
        return (self.threshold - self.belief.anchor_mean - mean) / spread, spread


@dataclass(frozen=True)
class Improvement:
    """The log of the expected improvement on the anchor, less a penalty for likely failure."""

    belief: Belief
    hazard: Hazard | None
    boldness: float = 1.0  # multiplies the standard deviation

    def __call__(self, points: Floats) -> Floats:
        mean, sd = self.belief.change(points)
        sd = sd * self.boldness
        worth = np.log(sd) + _log_unit_improvement(-mean / sd)[0]
        if self.hazard:
            worth += self.hazard.caution * log_ndtr(
                self.hazard.margin(*self.hazard.belief.change(points))[0]
            )
        return worth

    def loss(self, x: Floats) -> tuple[float, Floats]:
        """Return minus the worth of one point, and its gradient."""
        mean, sd, by_mean, by_sd = self.belief.change_with_gradients(x)
        sd, by_sd = sd * self.boldness, by_sd * self.boldness
        t = -mean / sd
        value, slope = _log_unit_improvement(t)
        worth, gradient = math.log(sd) + value, (by_sd * (1 - slope * t) - slope * by_mean) / sd
        if self.hazard:
            mean, sd, by_mean, by_sd = self.hazard.belief.change_with_gradients(x)
            u, spread = self.hazard.margin(mean, sd)
            worth += self.hazard.caution * log_ndtr(u)
            gradient -= (
                self.hazard.caution * (by_mean + u * sd * by_sd / spread) / (spread * _mills(u))
            )
        return -float(worth), -gradient


def _mills(t: Floats | float) -> Floats:
    """Return Φ(t)/φ(t), which stops growing where Φ is 1 to every digit."""
    return math.sqrt(math.pi / 2) * erfcx(np.minimum(t, 30.0) * -math.sqrt(0.5))


def _log_unit_improvement(t: Floats | float) -> tuple[Floats, Floats]:
    """Return ln(φ(t) + tΦ(t)) and its derivative, without underflow."""
    near = np.minimum(t, 30.0)  # beyond this, the improvement is t
    ratio = _mills(near)
    # Far below zero, 1 + tΦ/φ cancels, and 1/(t² + 3) is both a lower bound and its limit.
    factor = np.maximum(1 + near * ratio, 1 / (near * near + 3))
    beyond = np.maximum(t, 30.0) / 30.0
    return np.log(factor * beyond) - 0.5 * near * near - _LOG_ROOT_TWO_PI, ratio / factor / beyond
