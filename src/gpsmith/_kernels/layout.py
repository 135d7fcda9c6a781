"""A kernel bound to columns: what each of its parameters means, and the evaluator's tables."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from gpsmith._kernels import codes
from gpsmith._kernels.base import BASES, Role
from gpsmith._kernels.expression import Factor, Kernel, terms_of
from gpsmith._kernels.factor import pin_text, pointing
from gpsmith._kernels.pins import Pin, Units, roles_by_name, theta_limits
from gpsmith._runtime.arrays import Ints
from gpsmith._runtime.checks import suggestion

MAX_MIXED = 40  # columns of a MAP, which then has 821 parameters and takes a minute to fit


class Parameter(NamedTuple):
    """What one entry of theta means. `factor` counts within the term; −1 stands for none.

    A tied parameter has no column of its own, and a "mixing" has a `partner` beside it.
    """

    term: int
    factor: int
    role: Role
    column: int
    partner: int = -1


class KernelLayout:
    """Translates an expression into the arrays that one compiled evaluator interprets.

    A factor without columns spans all of `columns`; if `categorical` names some of them, CAT spans
    those and the other kernels the rest. `units` turn the values in its text into `limits`.
    """

    def __init__(
        self,
        kernel: Kernel,
        columns: Sequence[str],
        categorical: Collection[str] = (),
        units: Sequence[Units] = (),
    ):
        self.kernel, self.columns, self.categorical = kernel, tuple(columns), tuple(categorical)
        self.parameters: list[Parameter] = []
        # For each term and factor, the entries of theta that hold each role.
        self.slots: list[list[dict[Role, list[int]]]] = []
        self.limits: dict[int, tuple[float, float]] = {}  # the user's, by entry of theta
        self._position = {name: i for i, name in enumerate(self.columns)}
        self._steps: dict[tuple[int, int], list[int]] = {}
        self._maps: list[tuple[int, ...]] = []
        self._factors: list[tuple[int, ...]] = []
        self._n_features = len(self.columns)
        terms = []
        for t, term in enumerate(terms_of(kernel)):
            first, variance = len(self._factors), self._add(Parameter(t, -1, "variance", -1))
            self.slots.append([self._add_factor(t, k, factor) for k, factor in enumerate(term)])
            terms.append((first, len(self._factors), variance))
            for factor, slots in zip(term, self.slots[t], strict=True):
                for pin in factor.pins:
                    self._limit(factor, pin, slots, units)
        self.size = len(self.parameters)
        self.is_white = np.array([any(BASES[f.name].white for f in t) for t in terms_of(kernel)])
        self._term_table = np.array(terms, dtype=np.int64)
        self._tables = (
            np.array(self._factors, dtype=np.int64),
            np.array(self._maps, dtype=np.int64).reshape(-1, 5),
        )
        self._longest = max(map(len, self.slots))
        self.variances: Ints = self._term_table[:, 2]  # each term's entry of theta
        self._signal = self._term_table[~self.is_white]
        self._white = self._term_table[self.is_white]

    def _add(self, parameter: Parameter) -> int:
        self.parameters.append(parameter)
        return len(self.parameters) - 1

    def _add_factor(self, t: int, k: int, factor: Factor) -> dict[Role, list[int]]:
        base, first, first_map = BASES[factor.name], self._n_features, len(self._maps)
        slots: dict[Role, list[int]] = {role: [] for role in base.column_roles}
        for column in self.columns_of(factor):
            assert base.feature_map is not None
            indices = self._steps.get((column, factor.step)) if base.is_step else None
            if factor.tied and len(self._maps) > first_map:
                indices = [slots[role][0] for role in base.column_roles]
            if indices is None:
                own = -1 if factor.tied else column
                indices = [self._add(Parameter(t, k, role, own)) for role in base.column_roles]
            if base.is_step:
                self._steps[column, factor.step] = indices
            for role, index in zip(base.column_roles, indices, strict=True):
                slots[role].append(index)
            self._maps.append((base.feature_map, column, self._n_features, indices[0], indices[-1]))
            self._n_features += codes.FEATURES_PER_MAP[base.feature_map]
        if base.mixes:
            slots["mixing"] = []
            for pair in itertools.combinations(self._maps[first_map:], 2):
                index = self._add(Parameter(t, k, "mixing", *sorted(entry[1] for entry in pair)))
                slots["mixing"].append(index)
                for source, target in (pair, pair[::-1]):
                    self._maps.append((codes.MIXED, source[1], target[2], source[3], index))
        if factor.tied and base.profile == codes.DOT:
            slots["offset"] = [index := self._add(Parameter(t, k, "offset", -1))]
            self._maps.append((codes.OFFSET, 0, self._n_features, index, index))
            self._n_features += 1
        if base.has_alpha:
            slots["alpha"] = [self._add(Parameter(t, k, "alpha", -1))]
        alpha = slots.get("alpha", [0])[0]
        self._factors.append(
            (base.profile, first, self._n_features, alpha, first_map, len(self._maps))
        )
        return slots

    def _limit(
        self, factor: Factor, pin: Pin, slots: dict[Role, list[int]], units: Sequence[Units]
    ) -> None:
        """A pin on one column overrides the one on all. The two sides of a step must agree."""
        role = roles_by_name(factor.name, factor.tied)[pin.name]
        columns = {i: self.parameters[i].column for i in slots[role]}
        named = {other.column for other in factor.pins if other.name == pin.name}
        try:
            if pin.column not in (None, *(self.columns[j] for j in columns.values())):
                raise ValueError(f"{factor.name} does not read {pin.column!r}")
            for i, j in columns.items():
                if pin.column != (self.columns[j] if self.columns[j] in named else None):
                    continue
                low, high = theta_limits(pin, role, units[j] if units and j >= 0 else None)
                before = self.limits.get(i, (-math.inf, math.inf))
                self.limits[i] = low, high = max(low, before[0]), min(high, before[1])
                if low > high:
                    raise ValueError(f"The step already has another {pin.name}")
        except ValueError as error:
            text = str(self.kernel)
            place = text.index(pin_text(pin), text.index(str(factor)))
            raise pointing(f"{error},", text, place) from None

    def columns_of(self, factor: Factor) -> list[int]:
        """Return the positions of the columns that a factor reads."""
        base = BASES[factor.name]
        if base.feature_map is None:
            return []
        levels = base.feature_map == codes.LEVEL
        for name in factor.columns:
            if name not in self._position:
                raise ValueError(
                    f"{factor} names the column {name!r}, which the data lacks."
                    f"{suggestion(name, self.columns)} The columns are {list(self.columns)}."
                )
            if name in self.categorical and not levels:
                raise ValueError(f"{factor} needs numbers, but {name!r} is categorical. Use CAT.")
        names = factor.columns or self.columns
        if self.categorical and not factor.columns:
            names = tuple(name for name in names if (name in self.categorical) == levels)
        if base.is_step and len(names) != 1:
            raise ValueError(f"{factor} reads one column. Name it, as in {factor}(x0).")
        if base.mixes and len(names) > MAX_MIXED:
            raise ValueError(
                f"MAP would read {len(names)} columns, and its limit is {MAX_MIXED}. "
                "Name some, as in MAP(x0, x1, x2)."
            )
        return [self._position[name] for name in names]
