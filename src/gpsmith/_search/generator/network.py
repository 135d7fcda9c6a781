"""The trained network. For an edit it gives the log odds that the gain passes each of some marks.

It is the mean of a few perceptrons with ReLU layers. Their last hidden layers, side by side, are an
edit's traits, and the layer on top of those is θ₀.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from gpsmith._runtime.arrays import Floats

MARKS = np.array([-10.0, -4.0, -1.5, 0.0, 1.0, 2.5, 6.0, 15.0, 40.0, 100.0])
RAISED = MARKS.tolist().index(0.0)
# A typical gain below the first mark, between each two, and above the last.
_TYPICAL = np.array([-20.0, -6.3, -2.5, -0.75, 0.45, 1.6, 3.9, 9.5, 24.0, 62.0, 180.0])
_SMALL_GAIN = 2.0  # a gain's utility grows in proportion up to here, and then as its logarithm


class Network(NamedTuple):
    """All but the first two have a leading axis for the perceptrons."""

    centre: Floats  # of the features
    scale: Floats
    W1: Floats
    b1: Floats
    W2: Floats
    b2: Floats
    W3: Floats
    b3: Floats

    @classmethod
    def read(cls, file: object) -> Self:
        with np.load(file, allow_pickle=False) as arrays:  # type: ignore[arg-type]
            return cls(**arrays)

    def __call__(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the log odds, as (edits, marks), and the traits."""
        x = np.clip((features - self.centre) / self.scale, -6, 6)  # as far as training went
        hidden = np.maximum(np.maximum(x @ self.W1 + self.b1, 0) @ self.W2 + self.b2, 0)
        odds = (hidden @ self.W3 + self.b3).mean(axis=0)
        traits = hidden.transpose(1, 0, 2).reshape(len(x), -1)
        return np.minimum.accumulate(odds, axis=1).astype(float), traits.astype(float)


@cache
def shipped_network() -> Network:
    with files(__package__).joinpath("weights.npz").open("rb") as file:
        return Network.read(file)


def expected_utility(odds: Floats, gaps: Floats) -> Floats:
    """Return the expected utility of raising the best score, for parents `gaps` below it."""
    values = np.log1p(np.maximum(_TYPICAL - gaps[..., None], 0.0) / _SMALL_GAIN)
    # Among edits that cannot reach the best, the likelier to help still comes first.
    return (expit(odds) * (np.diff(values) + 1e-6)).sum(axis=-1)


def gain_quantile(odds: Floats, gain: float) -> float:
    """Return the chance of a smaller gain, which is uniform if the odds are true."""
    passing = np.concatenate([[1.0], expit(odds), [0.0]])
    place = int(np.searchsorted(MARKS, gain))
    return float(1 - passing[place : place + 2].mean())
