"""Shapley values of a model's predictions, against its training rows.

A coalition of columns is worth the mean prediction when they have the row's values and the others
a training row's. Members that are products over the columns have a closed form. The rest is
sampled: a walk turns one training row into the row, a column at a time, in one order and in its
reverse (Mitchell et al. 2022), with a quadratic as the control variate.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.stats.qmc import Sobol

from gpsmith._data.donors import N_DONORS
from gpsmith._explain.attribution.function import FittedFunction
from gpsmith._explain.attribution.products import ProductGame, product_games
from gpsmith._explain.attribution.quadratic import Quadratic
from gpsmith._gp.data import sample_rows
from gpsmith._runtime.arrays import Floats, Ints

_TOLERANCE = 0.004  # of the target's spread: a standard error of which 2% is five times
_FIRST_WALKS, _LEAST_WALKS, _MOST_WALKS = 32, 4, 4096  # pairs of them, for a row
_ROUNDING = 1e-7  # likewise; an error below it is none
_NARROW = 8  # columns, up to which a row gets all the walks that the tolerance asks for
# Predictions that the rows of a wider table share; beyond so many rows, each adds its part. On four
# tuning tables, a default search took as long as 90,000 to 170,000 predictions.
_BUDGET, _SHARING_ROWS = 40_000, 100
_CONTROL_ROWS = 3000
_EXACT_SECONDS = 1.0  # as planned, for the closed forms
_CHECKED_ROWS = 128  # at which the quick predictions are held against the true ones
_BLOCK_ENTRIES = 2**21  # of the walks held at once


class Contributions(NamedTuple):
    base: float
    values: Floats  # (rows, the user's columns)
    errors: Floats  # their standard errors


class ShapleyExplainer:
    """Of the prediction, or of the chance of the class `output`."""

    def __init__(self, function: FittedFunction, output: int = 0):
        self._function, self._output = function, output
        self._n_players, dataset = len(function.players), function.dataset
        y = dataset.observed.y
        self._spread = float(np.std(y == output if dataset.schema.classes else y))
        self._exact = self._closed_forms() if self._n_players > 1 else {}
        predictions, rest = self._averaged(function.rows)
        order = np.argsort(rest, kind="stable")  # so that an even sample of them is stratified
        self._gappy = float(np.isnan(function.rows).any(axis=1).mean())
        self._background, self._rest = function.rows[order], rest[order]
        checked = sample_rows(len(rest), _CHECKED_ROWS)
        misses = self._true(function.rows[checked]) - predictions[checked]
        self.base = float(predictions.mean() + misses.mean())

    def explain(self, X: Floats, budget: int | None = None) -> Contributions:
        """Explain standardised rows; with a `budget`, by about so many predictions at most."""
        d, totals = self._n_players, self._true(X) - self.base
        values, variances = np.zeros((2, len(X), d))
        if d > 1:
            predictions = (budget or _BUDGET) * max(len(X) / _SHARING_ROWS, 1.0)
            # To find a blank's donors takes about as long as a prediction, and a row with a blank
            # is the least sure, so it gets most of the walks.
            predictions /= 1 + min(2 * np.isnan(X).any(axis=1).mean() + self._gappy, 1.0)
            n_walks = int(predictions / (2 * (d - 1) * self._unlike))
            is_unhurried = d <= _NARROW and budget is None
            values, variances = self._sampled(X, _MOST_WALKS * len(X) if is_unhurried else n_walks)
        for share, games in self._exact.items():
            for game in games:
                exact = np.array([game.shapley(x) for x in np.nan_to_num(X)])
                values[:, game.players] += self._slope(share) * exact
        values += _apportioned(totals - values.sum(axis=1), np.abs(values))
        wide = np.zeros((2, len(X), len(self._function.names)))
        wide[:, :, self._function.players] = values, np.sqrt(variances)
        return Contributions(self.base, *wide)

    def _true(self, X: Floats) -> Floats:
        return self._function.model.mean(X).reshape(len(X), -1)[:, self._output]

    def _closed_forms(self) -> dict[int, list[ProductGame]]:
        """Return the games of the members whose function is in the user's units, by their place."""
        function, exact, left = self._function, {}, _EXACT_SECONDS
        for i, share in enumerate(function.shares):
            games = (
                product_games(share.gp, function.owners) if share.gp and share.is_linear else None
            )
            cost = math.inf if games is None else sum(g.cost(len(function.rows)) for g in games)
            if games is not None and cost < left:
                for game in games:
                    game.against(np.nan_to_num(function.rows))
                exact[i], left = games, left - cost
        return exact

    def _slope(self, i: int) -> float:
        share = self._function.shares[i]
        assert share.gp
        return share.weight * share.gp.warping.scale

    def _at(self, X: Floats, filled: Floats) -> Floats:
        """Return the predictions, and what the closed forms leave of them, as (2, rows)."""
        out, gaps = np.zeros((2, len(X))), np.isnan(X).any(axis=1)
        for i, share in enumerate(self._function.shares):
            mean, latent = share.predict(filled)
            out += share.weight * mean[:, self._output]
            if i in self._exact:
                if gaps.any():  # the closed forms take a blank for 0
                    latent[gaps] = share.predict(np.nan_to_num(X[gaps]))[1]
                out[1] -= self._slope(i) * latent
        return out

    def _averaged(self, X: Floats) -> Floats:
        """As `_at`, over every way to fill in the blanks."""
        gaps, out = np.isnan(X).any(axis=1), np.empty((2, len(X)))
        if not gaps.all():
            out[:, ~gaps] = self._at(X[~gaps], X[~gaps])
        if gaps.any():
            versions = self._function.dataset.completions(X[gaps])
            out[:, gaps] = np.mean([self._at(X[gaps], each) for each in versions], axis=0)
        return out

    def _drawn(self, X: Floats, donors: Ints) -> Floats:
        """Return what the closed forms leave, with each row's blanks from one of its donors."""
        filled, gaps = X.copy(), np.isnan(X).any(axis=1)
        if gaps.any():
            versions = self._function.dataset.completions(X[gaps])
            filled[gaps] = versions[donors[gaps] % N_DONORS, np.arange(gaps.sum())]
        return self._at(X, filled)[1]

    @cached_property
    def _control(self) -> tuple[Quadratic, Floats]:
        """The quadratic, and its description of the background."""
        function = self._function
        X = function.crossed(_CONTROL_ROWS)
        values = np.append(self._drawn(X, np.arange(len(X))), self._rest)
        quadratic = Quadratic(function, np.vstack([X, self._background]), values)
        return quadratic, quadratic.describe(self._background)

    @cached_property
    def _unlike(self) -> float:
        """The share of the steps that change a row, and so take time."""
        rows = self._function.rows
        others = rows[np.random.default_rng(0).permutation(len(rows))]
        return max(float(np.mean(~_alike(rows, others))), 0.1)

    @cached_property
    def _plan(self) -> tuple[Ints, Ints]:
        """Each walk's background row, and the step at which each player changes."""
        points = Sobol(self._n_players + 1, seed=0).random(_MOST_WALKS)
        steps = points[:, 1:].argsort(axis=1).argsort(axis=1)
        return (points[:, 0] * len(self._background)).astype(int), steps

    def _sampled(self, X: Floats, n_walks: int) -> tuple[Floats, Floats]:
        """Return the values of what the closed forms leave, and their variances."""
        (quadratic, described), d = self._control, self._n_players
        own, ends = quadratic.describe(X), self._averaged(X)[1]
        sums, squares = np.zeros((2, 2, len(X), d))  # without the control variate, and with it
        counts = np.zeros((len(X), 1), dtype=np.int64)
        more = np.full(len(X), np.clip(n_walks // (2 * len(X)), _LEAST_WALKS, _FIRST_WALKS))
        while more.any():
            rows = np.repeat(np.arange(len(X)), more)
            walks = counts[rows, 0] + np.arange(len(rows)) - (more.cumsum() - more)[rows]
            size = max(_BLOCK_ENTRIES // (2 * d * X.shape[1]), 1)
            for start in range(0, len(rows), size):
                i, w = rows[start : start + size], walks[start : start + size]
                gains = self._walk(X[i], ends[i], w)
                control = quadratic.shapley(own[i], described[self._plan[0][w]])
                for k, each in enumerate((gains, gains - control)):
                    np.add.at(sums[k], i, each)
                    np.add.at(squares[k], i, each**2)
            counts += more[:, None]
            plain, controlled = np.maximum(squares - sums**2 / counts, 0.0) / (counts**2 - counts)
            variances = np.minimum(plain, controlled)
            doubts = variances.max(axis=1) / ((_TOLERANCE * self._spread) ** 2 + 1e-300)
            more = _doubled(counts[:, 0], doubts, n_walks - int(counts.sum()))
        corrected = sums[1] / counts + quadratic.shapley(own, described.mean(axis=0))
        values = np.where(controlled < plain, corrected, sums[0] / counts)
        # The values' sum is known, which tells of their errors.
        values += _apportioned(ends - self._rest.mean() - values.sum(axis=1), variances)
        return values, np.where(variances > (_ROUNDING * self._spread) ** 2, variances, 0.0)

    def _walk(self, X: Floats, ends: Floats, walks: Ints) -> Floats:
        """Return what each player adds on the way to each row of X, averaged over both orders."""
        d, (starts, steps) = self._n_players, (each[walks] for each in self._plan)
        steps, first = np.array([steps, d - 1 - steps]), self._background[starts]
        taken = steps[:, :, None, self._function.owners] < np.arange(d + 1)[:, None]
        path = np.where(taken, X[:, None], first[:, None])  # (orders, walks, d + 1, inputs)
        is_new = np.ones(path.shape[:3], dtype=bool)
        is_new[..., 1:] = ~_alike(path[..., 1:, :], path[..., :-1, :]).all(axis=-1)
        has_arrived = _alike(path, X[:, None]).all(axis=-1)
        worths = np.where(has_arrived, ends[:, None], self._rest[starts, None])
        is_asked = is_new & ~has_arrived & (np.arange(d + 1) > 0)
        if is_asked.any():
            donors = np.broadcast_to(walks[:, None], is_asked.shape)[is_asked]
            worths[is_asked] = self._drawn(path[is_asked], donors)
        latest = np.maximum.accumulate(is_new * np.arange(d + 1), axis=-1)
        gains = np.diff(np.take_along_axis(worths, latest, axis=-1), axis=-1)
        return np.take_along_axis(gains, steps, axis=-1).mean(axis=0)


def _doubled(counts: Ints, doubts: Floats, room: int) -> Ints:
    """Return the further walks of each row: as many again for the least sure, while there is room.

    `doubts` are the rows' variances over the tolerated one.
    """
    doubts = np.where(counts < _MOST_WALKS, doubts, 0.0)
    order = np.argsort(-doubts, kind="stable")
    order = order[doubts[order] > max(1.0, doubts.max() / 2)]
    wanted, more = np.minimum(counts, _MOST_WALKS - counts)[order], np.zeros_like(counts)
    more[order] = np.clip(room - (wanted.cumsum() - wanted), 0, wanted)
    return more


def _alike(a: Floats, b: Floats) -> np.ndarray:
    return (a == b) | (np.isnan(a) & np.isnan(b))


def _apportioned(gaps: Floats, claims: Floats) -> Floats:
    """Share out each row's gap in proportion to the players' claims; evenly if there are none."""
    claims = np.where(claims.any(axis=1, keepdims=True), claims, 1.0)
    return gaps[:, None] * (claims / claims.sum(axis=1, keepdims=True))
