"""Linear constraints on the variables, and the nearest point that meets them.

They are linear in the values, not in the codes. So the geometry is in t, each value's fraction of
the way from its lowest to its highest, where the rules read lower ≤ A t ≤ upper.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp, nnls

from gpsmith._bayesopt.spaces.variables import Choices, Interval, Variable
from gpsmith._runtime.arrays import Floats

_TOLERANCE = 1e-9  # of the sizes of a rule's terms, for rounding errors
_MARGIN = (
    1e-11  # in t: real values stay this far inside an inequality, so that they meet it exactly
)
# People round what they record. Three thirds written as 33% each miss their sum by this share.
_AS_RECORDED = 0.01
_SECONDS = 20.0  # for one integer programme


class LinearRule(NamedTuple):
    """lower ≤ Σ weight·value ≤ upper."""

    text: str
    weights: dict[str, float]
    lower: float
    upper: float


class Polytope:
    """The points that meet some rules. It is refused if there are none."""

    def __init__(
        self,
        variables: Mapping[str, Variable],
        rules: Sequence[LinearRule],
        conditional: Collection[str] = (),
    ):
        self._variables, self._rules = variables, rules
        self._names = [n for n in variables if any(n in rule.weights for rule in rules)]
        self.members = np.array([name in self._names for name in variables])
        for name in self._names:
            if isinstance(variables[name], Choices) or name in conditional:
                text = next(rule.text for rule in rules if name in rule.weights)
                raise ValueError(
                    f"The constraint {text!r} uses {name!r}, which has choices or a 'when'. Linear "
                    "constraints take ranges that are always active, with or without a step."
                )
        chosen: list[Any] = [variables[name] for name in self._names]
        self._real = np.array([isinstance(v, Interval) for v in chosen])
        self._gaps = np.array([1.0 if isinstance(v, Interval) else v.size - 1.0 for v in chosen])
        self._low, high = (np.array([v.decode(u) for v in chosen], dtype=float) for u in (0, 1))
        self._width = high - self._low
        scales = [getattr(v, "cells", v) for v in chosen]
        self._log = np.array([scale.log for scale in scales])
        self._start, end = (self._bent([getattr(s, e) for s in scales]) for e in ("low", "high"))
        self._span = end - self._start

        self._weights = np.array([[r.weights.get(n, 0.0) for n in self._names] for r in rules])
        self._ends = np.array([(rule.lower, rule.upper) for rule in rules]).T
        A = self._weights * self._width
        self._norms = np.linalg.norm(A, axis=1)
        self._A = A / self._norms[:, None]
        self._lower, self._upper = (self._ends - self._weights @ self._low) / self._norms
        self._witness = self._find_any()

    def broken(self, params: Mapping[str, Any]) -> LinearRule | None:
        """Return a rule that recorded values break by more than their rounding explains."""
        met = self._met_as_recorded(np.array([[params[n] for n in self._names]], dtype=float))[0]
        return None if met.all() else self._rules[int(np.argmin(met))]

    def holds(self, points: Floats) -> np.ndarray:
        """Mark the rows that meet the rules, as far as their rounding shows."""
        return np.all(self._met_as_recorded(self._values(points)), axis=1)

    def fixing(self, params: Mapping[str, Any]) -> "Polytope":
        """Return the part in which some variables have the given values."""
        pins = [
            LinearRule(f"{name} == {value}", {name: 1.0}, value, value)
            for name, value in params.items()
            if name in self._names
        ]
        return Polytope(self._variables, [*self._rules, *pins]) if pins else self

    def project(self, point: Floats) -> Floats:
        """Return the nearest point that meets the rules, as if every variable were real."""
        t = self._fractions(point)
        return self._placed(point, self._nearest(t, np.ones(len(t), dtype=bool), 0.0))

    def repair(self, point: Floats) -> Floats:
        """Return a nearby point that meets the rules, with each discrete variable on a step."""
        t = self._fractions(point)
        found = self._completed(t)
        if found is None:
            found = self._completed(self._nearest_on_steps(t, slice(None)))
        return self._placed(point, self._witness if found is None else found)

    def as_constraints(self, point: Floats, moving: np.ndarray) -> list[dict[str, Any]]:
        """Return the rules for SciPy's SLSQP, over the moving codes of `point`."""
        equal = self._lower == self._upper
        live = np.abs(self._A[:, moving[self.members]]).sum(axis=1) > 0

        def rows(kind: str, kept: np.ndarray, sign: float, ends: Floats) -> dict[str, Any]:
            A, b = sign * self._A[kept], sign * ends[kept]

            def values(codes: Floats) -> Floats:
                full = point.copy()
                full[moving] = codes
                return self._values(full)

            def slopes(codes: Floats) -> Floats:
                by_code = np.zeros((len(A), len(point)))
                stretch = np.where(self._log, values(codes), 1.0) * self._span / self._width
                by_code[:, self.members] = A * stretch
                return by_code[:, moving]

            def room(codes: Floats) -> Floats:
                return A @ ((values(codes) - self._low) / self._width) - b

            return {"type": kind, "fun": room, "jac": slopes}

        groups = [
            ("eq", live & equal, 1.0, self._lower),
            ("ineq", live & ~equal & np.isfinite(self._lower), 1.0, self._lower),
            ("ineq", live & ~equal & np.isfinite(self._upper), -1.0, self._upper),
        ]
        return [rows(*group) for group in groups if group[1].any()]

    def _find_any(self) -> Floats:
        middle = np.full(len(self._names), 0.5)
        found = self._completed(self._nearest_on_steps(middle, slice(None)))
        if found is not None:
            return found
        alone = [
            rule
            for i, rule in enumerate(self._rules)
            if self._nearest_on_steps(middle, slice(i, i + 1)) is None
        ]
        texts = " and ".join(repr(rule.text) for rule in alone[:1] or self._rules)
        raise ValueError(
            f"No point within the variables' ranges and steps meets {texts}. "
            "Loosen a constraint, or widen a range."
        )

    def _completed(self, t: Floats | None) -> Floats | None:
        """Round the discrete variables, and let the real ones make up for it, if they can."""
        if t is None:
            return None
        t = np.where(self._real, t, np.round(t * self._gaps) / self._gaps)
        for margin in (_MARGIN, 0.0):
            moved = self._nearest(t, self._real, margin)
            if self._met(self._low + moved * self._width).all():
                return moved
        return None

    def _nearest(self, t: Floats, free: np.ndarray, margin: float) -> Floats:
        """Find the shortest move s with G s ≥ h, by least squares (Lawson and Hanson, 1974)."""
        live = np.abs(self._A[:, free]).sum(axis=1) > 0
        A, level = self._A[live][:, free], self._A[live] @ t
        lower, upper = self._lower[live], self._upper[live]
        inset = margin * (lower < upper)
        h = np.concatenate([lower + inset - level, level - upper + inset, -t[free], t[free] - 1])
        if not free.any() or h.max() <= 0:
            return t
        box = np.eye(free.sum())
        E = np.column_stack([np.vstack([A, -A, box, -box]), h - 1e-15])[np.isfinite(h)].T
        aim = np.eye(len(E))[-1]
        try:
            residual = E @ nnls(E, aim)[0] - aim
        except RuntimeError:  # it went round in circles
            return t
        moved = t.copy()
        if residual[-1] < -1e-9:  # or else there is no such move
            moved[free] -= residual[:-1] / residual[-1]
        return np.where(moved < 1e-13, 0.0, np.where(moved > 1 - 1e-13, 1.0, moved))

    def _nearest_on_steps(self, t: Floats, rules: slice) -> Floats | None:
        """Solve an integer programme in the counts of steps and their distances from t."""
        k, A = len(t), self._A[rules] / self._gaps
        scale = 1 / np.abs(A).max(axis=1)  # the solver's tolerance is absolute
        near, box = np.diag(1 / self._gaps), np.eye(k)
        ends = scale * self._lower[rules], scale * self._upper[rules]
        found = milp(
            np.repeat([0.0, 1.0], k),
            integrality=np.append(~self._real, np.zeros(k)),
            bounds=Bounds(0, np.append(self._gaps, np.ones(k))),
            constraints=[
                LinearConstraint(np.hstack([scale[:, None] * A, 0 * A]), *ends),
                LinearConstraint(np.block([[near, box], [-near, box]]), np.append(t, -t)),
            ],
            options={"time_limit": _SECONDS, "mip_rel_gap": 0.2},
        )
        return None if found.x is None else np.clip(found.x[:k] / self._gaps, 0.0, 1.0)

    def _met(self, values: Floats, leeway: Floats | float = 0.0) -> np.ndarray:
        level = values @ self._weights.T
        slack = _TOLERANCE * (np.abs(values) @ np.abs(self._weights).T) + 1e-13 * self._norms
        return (self._ends[0] - slack - leeway <= level) & (level <= self._ends[1] + slack + leeway)

    def _met_as_recorded(self, values: Floats) -> np.ndarray:
        """No measured sum is exact, so an equality has leeway. A limit is a limit, and has only
        what the last written digits leave open."""
        weights = np.abs(self._weights * self._real).T
        leeway = np.abs(values) @ weights * (_AS_RECORDED / (1 - _AS_RECORDED))
        half_unit = np.zeros(values.shape)
        for digits in range(9, -1, -1):
            is_written = np.abs(np.round(values, digits) - values) <= _TOLERANCE * np.abs(values)
            half_unit[is_written & (values != 0)] = 0.5 * 10.0**-digits
        open_to = np.minimum(leeway, half_unit @ weights / 2)  # errors seldom all point one way
        is_sum = np.count_nonzero(self._weights, axis=1) > 1
        return self._met(values, is_sum * np.where(self._lower == self._upper, leeway, open_to))

    def _bent(self, values: Any) -> Floats:
        return np.log(values, out=np.array(values, dtype=float), where=self._log)

    def _values(self, point: Floats) -> Floats:
        bent = self._start + point[..., self.members] * self._span
        return np.exp(bent, out=bent, where=self._log)

    def _fractions(self, point: Floats) -> Floats:
        return np.clip((self._values(np.clip(point, 0.0, 1.0)) - self._low) / self._width, 0.0, 1.0)

    def _placed(self, point: Floats, t: Floats) -> Floats:
        point = point.copy()
        point[self.members] = (self._bent(self._low + t * self._width) - self._start) / self._span
        return np.clip(point, 0.0, 1.0)
