"""What reading a fitted GP yields."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpsmith._runtime.arrays import Floats

_LEAST_ENERGY = 16.0  # Σ(part/σ)² over the rows: four standard errors, for a part with one number
_LEAST_SHARE = 5e-5  # of the target's variance, for data with no noise to speak of


class Finding(NamedTuple):
    """One thing that a term does. Two findings agree if their values are within `slack`."""

    kind: str
    term: int
    text: str
    value: float = 0.0  # a trend's sign, or a period or place as the column encodes it
    slack: float = 0.0

    def resembles(self, other: "Finding") -> bool:
        """A growing cycle resembles a steady one of the same period."""
        same_family = self.kind.split()[-1] == other.kind.split()[-1]
        return same_family and abs(self.value - other.value) <= self.slack


@dataclass
class TermReading:
    findings: list[Finding] = field(default_factory=list)
    # For terms that take part in another term's finding, or in the noise.
    remarks: dict[int, str] = field(default_factory=dict)
    noise_terms: list[int] = field(default_factory=list)
    idle_cycles: list[int] = field(default_factory=list)  # terms whose PER stays within the noise


class Yardstick(NamedTuple):
    """Decides whether a part of the standardised target stands out from the noise."""

    n_rows: int
    noise_variance: float

    @property
    def least_variance(self) -> float:
        return max(_LEAST_ENERGY * self.noise_variance / self.n_rows, _LEAST_SHARE)

    def sees(self, part: Floats, times: float = 1.0) -> bool:
        """A part with many free numbers needs several `times` the evidence."""
        return bool(np.var(part) >= times * self.least_variance)
