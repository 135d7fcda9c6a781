"""A fitted series, measured: the ground on which cycles, trends and shifts are judged."""

import math

import numpy as np

from gpsmith._explain.findings import Yardstick
from gpsmith._explain.scales import Scale
from gpsmith._explain.terms import Terms

_NOISE_REACH = 0.6  # gaps between rows; with a shorter lengthscale, neighbours hardly correlate


class SeriesParts:
    """`slow` and `cyclic` hold each term's parts at the standardised times `x`."""

    def __init__(self, terms: Terms):
        training = terms.member.training
        self.terms, self.scale = terms, Scale(training)
        self.warping, self.name = training.warping, training.target_name
        X = training.data.X[terms.rows]
        self.x = X[:, 0]
        self.slow, self.cyclic = terms.split(X)
        self.noise_terms = [
            t
            for t in range(len(terms.factors))
            if t not in terms.signal or self.memory(t) < _NOISE_REACH * self.scale.gap
        ]
        self.signal = [t for t in terms.signal if t not in self.noise_terms]
        floor = np.full(len(X), terms.member.likelihood.noise_variance)
        self.noise = sum((terms.own_variance(t, X) for t in self.noise_terms), floor)
        self.yardstick = Yardstick(len(training.rows), float(self.noise.mean()))

    def memory(self, t: int) -> float:
        return min(self.terms.lengths(t, "lengthscale"), default=math.inf)

    def active(self, t: int) -> np.ndarray:
        start, end = self.terms.window(t)
        return (start <= self.x) & (self.x <= end)

    def when(self, start: float, end: float) -> str:
        """Return a phrase such as " until 1990", or nothing for the whole series."""
        place, starts, ends = self.scale.place, start > self.scale.low, end < self.scale.high
        if starts and ends:
            return f" between {place(start)} and {place(end)}"
        return f" from {place(start)} on" if starts else f" until {place(end)}" if ends else ""
