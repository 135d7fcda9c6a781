"""Distances on a map, and the range over which a model takes places to be alike."""

import math
import re

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._explain.words import number
from gpsmith._gp.data import embed, sample_rows
from gpsmith._model.gp import GP
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats

_KM_PER_DEGREE = 111.2
_LATITUDE = re.compile(r"(.*[ _])?(lat|latitude)([ _].*)?", re.IGNORECASE)
_UNIT = re.compile(r".*[ _(](k?m)\)?", re.IGNORECASE)
_ROWS, _DISTANCES = 40, 40
_WAYS = "east to west", "north-east to south-west", "north to south", "north-west to south-east"
_PRACTICAL = 0.95  # of the sill, as geostatistics defines the practical range
_UNEVEN = 2.5  # the ratio of two directions' ranges from which it is told


def ground_lengths(dataset: Dataset, pair: tuple[int, ...]) -> tuple[Floats, str]:
    """Return the length on the ground of one unit of each coordinate, and that length's unit."""
    east, north = (dataset.inputs[j] for j in pair)
    latitudes = north.restore(dataset.observed.X[:, pair[1]])
    if _LATITUDE.fullmatch(north.name) and np.abs(latitudes).max() <= 90:
        narrowing = max(math.cos(math.radians(latitudes.mean())), 0.01)
        return _KM_PER_DEGREE * np.array([narrowing, 1.0]), "km"
    named = _UNIT.fullmatch(east.name)
    return np.ones(2), named[1].lower() if named else f"units of {east.name} and {north.name}"


def range_clause(model: Model, pair: tuple[int, ...]) -> str:
    """Say how far apart places are still alike, or nothing if the model does not read them.

    That is where the variogram nearly reaches its sill, its mean between any two of the places.
    """
    dataset, (lengths, unit) = model.dataset, ground_lengths(model.dataset, pair)
    X = dataset.observed.X[sample_rows(len(dataset.rows), _ROWS)]
    columns = [dataset.inputs[j] for j in pair]
    places = np.column_stack([c.restore(X[:, j]) for c, j in zip(columns, pair, strict=True)])
    extent = float(np.hypot(*(lengths * np.ptp(places, axis=0))))
    if not extent:
        return ""
    distances, angles = np.geomspace(extent / 1000, extent, _DISTANCES), np.arange(4) * math.pi / 4
    steps = np.c_[np.cos(angles), np.sin(angles)][:, None] * distances[:, None] / lengths
    moves = np.broadcast_to(places, (len(X), *places.shape)), places[:, None] + steps.reshape(-1, 2)
    targets = np.concatenate(moves, axis=1)  # of each row: every place, and then its steps
    moved = np.repeat(X[:, None], targets.shape[1], axis=1)
    for k, (j, column) in enumerate(zip(pair, columns, strict=True)):
        moved[..., j] = (column.warp(targets[..., k]) - column.centre) / column.scale
    halves = np.sum([weight * _variogram(gp, X, moved) for gp, weight in model.gps], axis=0)
    sill, curves = halves[: len(X)].mean(), halves[len(X) :].reshape(len(angles), -1)
    if sill < 1e-9:
        return ""

    def reached(curve: Floats) -> float:
        return float(np.interp(_PRACTICAL * sill, np.maximum.accumulate(curve), distances))

    clause = (
        f"; places are alike up to about {number(reached(curves.mean(axis=0)), 2)} {unit} apart"
    )
    ranges = list(map(reached, curves))
    if max(ranges) > _UNEVEN * min(ranges):
        clause += f", and furthest from {_WAYS[int(np.argmax(ranges))]}"
    return clause


def _variogram(gp: GP, X: Floats, moved: Floats) -> Floats:
    """Return half the prior's mean squared change from the rows X to each of their moves."""
    total = np.zeros(moved.shape[1])
    for x, others in zip(X, moved, strict=True):
        A, B = embed(gp.cov, gp.theta, x[None]), embed(gp.cov, gp.theta, others)
        total += (gp.cov.diagonal(A) + gp.cov.diagonal(B)) / 2 - gp.cov.matrix(A, B)[0]
    return total / len(X)
