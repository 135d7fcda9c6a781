"""Find how the noise's variance varies, by forward selection among effects on its logarithm."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from gpsmith._data.dataset import Dataset
from gpsmith._model.noise import Noise, Places, VarianceEffect
from gpsmith._runtime.arrays import Floats
from gpsmith._selection.vocabulary import is_wide

_LEAST_ROWS = 20
_KNOTS, _MOST_LEVELS, _MOST_EFFECTS = 9, 100, 4
_SPREADS = (0.7, 2.0)  # of the prior on an effect: variances that differ twofold, or fiftyfold
_PENALTY = 2.5  # minus the log prior odds of any effect; then plain noise gets one 1 time in 50
_LARGEST_SQUARE = 9.0  # far rows are the shape's to explain
_DEGREES = 2.0  # of the t that judges effects. At 5, spikes in 150 rows hid a tenfold difference
_STEPS = 8


def fit_effects(
    dataset: Dataset,
    places: Places,
    errors: Floats,
    doubt: Floats,
    fitted: Floats,
    degrees: float = _DEGREES,
) -> Noise:
    """Fit errors ~ N(0, doubt + fitted·exp(Σ effects)), with a normal prior on each effect.

    An effect enters by its Bayes factor, which one step of Fisher scoring approximates.
    """
    if len(errors) < _LEAST_ROWS or not errors.any():
        return Noise()
    offered = _options(dataset, places, 2 * math.sqrt(np.median(doubt)))
    options = [(effect, effect.basis(places), root) for effect, root in offered]
    chosen: list[tuple[VarianceEffect, Floats]] = []
    design, weights = np.full((len(errors), 1), _SPREADS[-1]), np.zeros(1)
    while True:
        for _ in range(_STEPS):
            score, information = _score(errors, doubt, fitted * np.exp(design @ weights), degrees)
            H = np.eye(len(weights)) + design.T @ (information[:, None] * design)
            step = np.linalg.solve(H, design.T @ score - weights)
            weights = weights + step / max(1.0, np.abs(design @ step).max() / 1.5)
        if not options or len(chosen) == _MOST_EFFECTS:
            break
        score, information = _score(errors, doubt, fitted * np.exp(design @ weights), degrees)
        factors = [
            _log_bayes_factors(basis @ root, score, information) for _, basis, root in options
        ]
        i, k = np.unravel_index(np.argmax(factors), np.shape(factors))
        if factors[i][k] < _PENALTY + math.log(len(options)):
            break
        effect, basis, root = options.pop(i)
        chosen.append((effect, _SPREADS[k] * root))
        design = np.hstack([design, basis @ chosen[-1][1]])
        weights = np.append(weights, np.zeros(root.shape[1]))
    level, *parts = np.split(weights, np.cumsum([1, *(root.shape[1] for _, root in chosen)])[:-1])
    effects = (
        replace(effect, values=tuple((root @ part).tolist()))
        for (effect, root), part in zip(chosen, parts, strict=True)
    )
    if not chosen:
        return Noise()
    change = _normal_level(errors, doubt, fitted * np.exp(design @ weights))
    return Noise(tuple(effects), float(_SPREADS[-1] * level[0]) + change)


def _score(errors: Floats, doubt: Floats, noise: Floats, degrees: float) -> tuple[Floats, Floats]:
    """Return each row's quasi-score and information for its log noise, under Student's t.

    So a few spikes neither hide an effect nor pass for one.
    """
    share, squares = noise / (doubt + noise), errors**2 / (doubt + noise)
    pulls = (degrees + 1) * squares / (degrees + squares)
    slope = max(float(np.mean(pulls * degrees / (degrees + squares))), 0.1)
    spread = max(float(pulls.var()), 2 * slope**2)  # no row tells more than a normal one
    return share * (pulls - 1) * slope / spread, (share * slope) ** 2 / spread


def _normal_level(errors: Floats, doubt: Floats, noise: Floats) -> float:
    """Return the log of the factor that makes Student's scales the variances of a normal bulk."""
    level = 0.0
    for _ in range(_STEPS):
        totals = doubt + (varied := noise * math.exp(level))
        share, squares = varied / totals, np.minimum(errors**2 / totals, _LARGEST_SQUARE)
        level += float(np.clip(share @ (squares - 1) / (share @ share + 1), -1.5, 1.5))
    return level


def _log_bayes_factors(design: Floats, score: Floats, information: Floats) -> list[float]:
    design = design - information @ design / (information.sum() + 1e-300)
    curvatures, axes = np.linalg.eigh(design.T @ (information[:, None] * design))
    pulls, variances = (score @ design @ axes) ** 2, np.square(_SPREADS)[:, None]
    gains = variances * pulls / (1 + variances * curvatures) - np.log1p(variances * curvatures)
    return (gains.sum(axis=1) / 2).tolist()


def _options(
    dataset: Dataset, places: Places, spacing: float
) -> Iterator[tuple[VarianceEffect, Floats]]:
    """Yield each effect with a root of its prior covariance: a random walk along a curve.

    A series' latest errors already set its spread, so its time needs no effect.
    """
    assert places.mean is not None
    columns = [("mean", 0, places.mean)]
    for j, (column, x) in enumerate(zip(dataset.inputs, places.X.T, strict=True)):
        if column.role == "past":  # a forecast would not know it
            continue
        if column.kind == "category" and dataset.names_groups(j):  # nor would a new group
            continue
        if column.kind == "category":
            levels, counts = np.unique(x, return_counts=True)
            knots = levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
            yield VarianceEffect("levels", j, tuple(knots.tolist())), np.eye(len(knots))
        elif not is_wide(dataset) and not (dataset.schema.calendar and column.role == "time"):
            columns.append(("curve", j, x))
        if places.blanks is not None and places.blanks[:, j].any():
            yield VarianceEffect("blank", j, (1.0,)), np.ones((1, 1))
    for kind, j, x in columns:
        knots = np.unique(np.sort(x)[np.linspace(0, len(x) - 1, _KNOTS).astype(int)])
        if kind == "mean":
            knots = _apart(knots, spacing)
        if len(knots) > 1:
            walk = np.tri(len(knots), len(knots) - 1, -1) * 2 / math.sqrt(len(knots))
            yield VarianceEffect(kind, j, tuple(knots.tolist())), walk - walk.mean(axis=0)  # type: ignore[arg-type]


def _apart(knots: Floats, spacing: float) -> Floats:
    """Thin the knots. Within its own doubt, a left-out mean mirrors the row that it left out."""
    kept = [knots[0]]
    for knot in knots[1:]:
        if knot - kept[-1] > spacing:
            kept.append(knot)
    return np.array(kept)
