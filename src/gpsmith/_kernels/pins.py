"""Values that the user gives to a factor's parameters, and the limits that they put on theta."""

import math
from typing import NamedTuple, Protocol

from gpsmith._kernels.base import BASES, Role

# A parameter's name in a kernel's text, which is also its name in `Component.parameters`.
_NAMES: dict[Role, str] = {
    "lengthscale": "lengthscale",
    "roughness": "lengthscale",
    "period": "period",
    "origin": "origin",
    "closeness": "correlation",
    "place": "place",
    "width": "width",
    "alpha": "alpha",
}
POINTS = ("origin", "place")  # which may be negative, or dates
_LENGTHS = ("lengthscale", "period", "width")
_FARTHEST = 1e6  # standard deviations, or their inverse; beyond, a covariance is all rounding
_CORRELATIONS = 1e-20, 1 - 1e-12  # that stand for 0 and 1, as theta is a logarithm

End = float | str | None  # text is an ISO date, and None is an open end


class Pin(NamedTuple):
    """A parameter's range in the user's units, on one `column` or on all. Equal ends fix it."""

    name: str
    column: str | None
    low: End
    high: End

    @property
    def value(self) -> str:
        low, high = map(_spelt, (self.low, self.high))
        return low if low == high else f"{low}..{high}"


class Units(Protocol):
    """How an input was standardised."""

    @property
    def unit(self) -> float:
        """The length of one standardised unit; 0 for a constant."""

    def locate(self, point: float | str) -> float:
        """Standardise a number or an ISO date. The wrong one of the two raises ValueError."""


def roles_by_name(base: str, tied: bool) -> dict[str, Role]:
    """Return the parameters that may be pinned. Tied columns have no common unit."""
    roles: list[Role] = [role for role in BASES[base].column_roles if role in _NAMES]
    if tied:
        roles = [role for role in roles if role == "closeness"]
    if BASES[base].has_alpha:
        roles.append("alpha")
    return {_NAMES[role]: role for role in roles}


def theta_limits(pin: Pin, role: Role, units: Units | None) -> tuple[float, float]:
    """Return the pin's ends on the scale of theta. Without `units`, the column is as it was."""
    if units is not None and not units.unit and role in (*_LENGTHS, *POINTS):
        return -math.inf, math.inf
    low = -math.inf if pin.low is None else _as_theta(pin.low, role, units)
    high = math.inf if pin.high is None else _as_theta(pin.high, role, units)
    return low, high


def _as_theta(value: float | str, role: Role, units: Units | None) -> float:
    if role in POINTS:
        theta = float(value) if units is None else units.locate(value)
        if abs(theta) > _FARTHEST:
            raise ValueError(f"{_spelt(value)} lies over {_FARTHEST:,.0f} spreads from the rows")
        return theta
    size = float(value)
    if role == "closeness":  # ρ = exp(−1/2ℓ²)
        return -0.5 * math.log(-2 * math.log(min(max(size, _CORRELATIONS[0]), _CORRELATIONS[1])))
    if units is not None and role in _LENGTHS:
        size /= units.unit
    if not _FARTHEST**-2 <= size <= _FARTHEST**2:
        raise ValueError(f"{_spelt(value)} is too {'small' if size < 1 else 'large'} for the rows")
    return math.log(size)


def _spelt(end: End) -> str:
    if isinstance(end, str):
        return f'"{end}"'
    return "" if end is None else repr(end).removesuffix(".0")
