"""A fitted expression's edits, each described by numbers that mean the same on any data."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gpsmith._gp.data import NOISE
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import log_gains
from gpsmith._kernels.base import Role
from gpsmith._kernels.expression import Factor, Kernel, Term, terms_of
from gpsmith._runtime.arrays import Floats
from gpsmith._search.edits import Edit
from gpsmith._search.generator.residuals import (
    N_ALONG,
    N_CYCLES,
    N_OVERALL,
    ColumnOrders,
    Residuals,
    squash,
)
from gpsmith._search.grammar import Grammar
from gpsmith._search.moves import MOVES, all_edits
from gpsmith._search.pruning import column_weights, reaches
from gpsmith._search.trials import Evaluation, Reader

# The weights were trained on these. A factor of any other kind has no place of its own.
KINDS = (
    *("LIN", "PER", "MAP", "RQ", "SE", "MAT52", "MAT32", "MAT12", "LAP"),
    *("CAT", "C", "WN", "BEFORE", "AFTER"),
)
_WIDTHS: tuple[Role, ...] = "lengthscale", "roughness", "closeness"
_IN_STEPS: tuple[Role, ...] = "lengthscale", "period", "width"
_AS_THEY_ARE: dict[Role, int] = {"period": 6, "alpha": 7, "origin": 8, "place": 8}
_N_SCALES, _N_FIT, _N_COLUMN = 9, 9, 3
# The leading features, which come from a GP's fit and so are 0 for a black box.
N_SEEN = (
    (_N_FIT + N_OVERALL + N_ALONG + N_CYCLES) + (2 + _N_SCALES) + _N_SCALES + N_ALONG + _N_COLUMN
)


@lru_cache(maxsize=4096)
def _kinds(factors: Term) -> Floats:
    """Count each kind of factor, the tied ones, and the columns that they name."""
    names = [factor.name for factor in factors]
    counts = [names.count(kind) for kind in KINDS]
    counts += [sum(f.tied for f in factors), sum(len(f.columns) for f in factors), len(factors)]
    return np.log1p(counts)


class Menu:
    """`features` has a row for each of `edits`."""

    def __init__(
        self,
        trial: Evaluation,
        grammar: Grammar,
        beginnings: Sequence[Kernel],
        sight: tuple[Reader, ColumnOrders] | None,
    ):
        self.trial, self._grammar = trial, grammar
        self.edits = all_edits(trial, grammar, beginnings)
        self.cov, self._terms = grammar.bind(trial.kernel), terms_of(trial.kernel)
        self._sizes: dict[Term, int] = {}
        self._size = sum(map(self._count, self._terms))
        seen = np.zeros((len(self.edits), N_SEEN))
        if sight is not None and not trial.failed and self.edits:
            seen = _FitReading(self, grammar, *sight).features()
        n_levels = len(grammar.categorical)
        whole = [
            *_kinds(sum(self._terms, ())),
            *np.log1p([len(self._terms), self._size, len(grammar.columns) - n_levels, n_levels]),
            math.log(len(grammar.X) / 200),
            grammar.chooses_columns,
            grammar.leads is not None,
            grammar.penalises_columns,
            len(grammar.factors) / 8,
            trial.outcome.status == "stopped",
        ]
        blocks = [seen, np.tile(whole, (len(seen), 1)), self._forms()] if self.edits else [seen]
        self.features = np.hstack(blocks, dtype=np.float32)

    def _count(self, term: Term) -> int:
        """Return roughly how many parameters the term has."""
        if term not in self._sizes:
            widths = (1 if f.tied else len(self.cov.columns_of(f)) for f in term)
            self._sizes[term] = 1 + sum(widths)
        return self._sizes[term]

    def _forms(self) -> Floats:
        """Describe what each edit does to the expression."""
        edits, own, named = self.edits, set(self._terms), self._grammar.column_penalty
        penalty, changes = named(self.trial.kernel), []
        for edit in edits:
            terms = terms_of(edit.kernel)
            changes.append(
                (
                    len(terms) - len(self._terms),
                    sum(map(len, terms)) - sum(map(len, self._terms)),
                    sum(map(self._count, terms)) - self._size,
                    len(terms) - len(set(terms)),
                    len(own.difference(terms)),
                    named(edit.kernel) - penalty if self._grammar.penalises_columns else 0.0,
                )
            )
        return np.hstack(
            [
                np.eye(len(MOVES))[[MOVES.index(edit.move) for edit in edits]],
                [
                    _kinds(sum(terms_of(e.kernel), ()) if e.move == "begin" else e.new)
                    for e in edits
                ],
                [_kinds(edit.subject) for edit in edits],
                [_kinds((edit.old,) if edit.old else ()) for edit in edits],
                squash(np.array(changes)),
            ]
        )


class _FitReading:
    """The fitted values and the residuals, as they bear on each edit."""

    def __init__(self, menu: Menu, grammar: Grammar, reader: Reader, orders: ColumnOrders):
        self._menu, self._grammar, self._reader, cov = menu, grammar, reader, menu.cov
        self._theta = theta = np.array(menu.trial.outcome.theta)
        self._residuals = Residuals(reader.residuals(cov, theta), orders)
        self._amplitudes = (theta + log_gains(cov, theta))[cov.variances]
        self._weights = column_weights(cov, theta)
        # Of equal terms, an edit is taken to change the weakest.
        self._places = {terms_of(cov.kernel)[t]: int(t) for t in np.argsort(-self._amplitudes)}
        self._scales = [
            [_scales(menu, theta, roles, reader.geometry) for roles in term] for term in cov.slots
        ]

    def features(self) -> Floats:
        edits, whole = self._menu.edits, self._whole()
        keys = [(edit.subject, edit.old, edit.columns or _named(edit)) for edit in edits]
        rows = {key: np.concatenate([whole, *self._of_edit(*key)]) for key in set(keys)}
        return np.array([rows[key] for key in keys])

    def _whole(self) -> Floats:
        cov, theta, reader = self._menu.cov, self._theta, self._reader
        periods = [math.exp(theta[i]) for i, p in enumerate(cov.parameters) if p.role == "period"]
        over_noise = self._amplitudes - theta[NOISE]
        scales = np.array([row for term in self._scales for row in term])
        fit = [
            theta[NOISE] / 4,
            (theta[NOISE] - math.log(reader.geometry.noise)) / 4,
            (self._menu.trial.outcome.evidence or 0.0) / len(self._grammar.X),
            over_noise.min() / 4,
            over_noise.max() / 4,
            scales[:, 0].min(),
            scales[:, 1].max(),
            reader.geometry.fixed_noise is not None,
            reader.criterion == "bic",
        ]
        cycles = self._residuals.cycles(self._grammar, reader.geometry, periods)
        return np.concatenate([fit, self._residuals.overall, self._residuals.along(()), cycles])

    def _of_edit(self, subject: Term, old: Factor | None, columns: tuple[str, ...]) -> list[Floats]:
        term, factor, column = np.zeros(2 + _N_SCALES), np.zeros(_N_SCALES), np.zeros(_N_COLUMN)
        cov, weights = self._menu.cov, self._weights
        if subject:
            t = self._places[subject]
            term[0] = (self._amplitudes[t] - self._theta[NOISE]) / 4
            term[1] = (self._amplitudes[t] - self._amplitudes.max()) / 4
            term[2:] = np.sum(self._scales[t], axis=0)
            if old:
                factor = self._scales[t][subject.index(old)]
                reach = reaches(cov, self._theta, cov.slots[t][subject.index(old)])
                column[2] = reach.get(columns[0], 0.0) / 2 if len(columns) == 1 else 0.0
        if shares := [
            weights[name] / (max(weights.values()) or 1) for name in columns if name in weights
        ]:
            column[:2] = np.log(np.array([min(shares), max(shares)]) + 1e-4) / 4 + 1
        return [term, factor, self._residuals.along(columns), column]


def _named(edit: Edit) -> tuple[str, ...]:
    return edit.old.columns if edit.old else ()


def _scales(menu: Menu, theta: Floats, roles: dict[Role, list[int]], geometry: Geometry) -> Floats:
    """Describe a factor's fitted values, on scales that do not depend on the data's size."""
    out, parameters = np.zeros(_N_SCALES), menu.cov.parameters
    for role in _WIDTHS:
        if indices := roles.get(role):
            values = theta[indices]
            out[:3] = values.min() / 2, values.max() / 2, np.mean(values > 3)  # which do nothing
    for place, role in enumerate(_IN_STEPS, 3):
        if indices := roles.get(role):
            i = indices[int(np.argmin(theta[indices]))]
            out[place] = (theta[i] - math.log(geometry.resolution[parameters[i].column])) / 4
    for role, place in _AS_THEY_ARE.items():
        if indices := roles.get(role):
            out[place] = squash(theta[indices].min())
    return out
