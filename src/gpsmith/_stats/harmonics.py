"""Rank periods by how well a wave of any shape, and of slowly changing size, fits a series.

A periodogram's top peak is often not the period. It may be a harmonic, or lie to one side, as when
the wave's size passes through 0. So each period near a peak, or near a multiple of one, is scored
by a regression on its harmonics times polynomials, with errors that drift.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy  # which imports its parts when they are first used

from gpsmith._runtime.arrays import Floats
from gpsmith._stats.spectrum import Peak, is_harmonic, main_stretch

_HARMONICS, _ENVELOPES = 6, 3
_MULTIPLES = 4
_SLOW = 16  # cycles in all. Slower peaks crowd each other, so every slower period is tried.
_STEP = 1 / 12  # of a cycle over the span, which is half a cycle of the last harmonic
_LEAST_ROWS = 24
_MOST_ROWS = 1500  # beyond them the periodogram sees far more than a sample does
_SAMPLE = 300  # rows of the regressions, which then take about 50 ms
_MOST_PAIRS = 300_000  # of rows and frequencies in a least-squares periodogram; 20 ms
_RIDGE = 1e-4  # of a feature's sum of squares


class _Wave(NamedTuple):
    cycles: float  # over the span
    evidence: float  # the log of its Bayes factor
    fitted: Floats


def best_periods(x: Floats, y: Floats, resolution: float, peaks: list[Peak]) -> list[Peak]:
    """Return the best two periods together, and then the others of the periodogram's `peaks`."""
    rows = main_stretch(x)
    if not _LEAST_ROWS <= len(rows) <= _MOST_ROWS:
        return peaks
    span = np.ptp(x[rows])
    rows = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:_SAMPLE])]
    t, fastest = (x[rows] - x[rows[0]]) / span, span / resolution / 2
    tops = [span / peak.period for peak in peaks] + _least_squares_peaks(t, y[rows], fastest)
    cycles = _shortlist(tops, fastest)
    if not len(cycles):
        return peaks
    gains, scales = _local_level(t, y[rows])
    plain = _innovations(np.column_stack([y[rows], np.vander(2 * t - 1, 3)]), gains, scales)
    trend = np.linalg.qr(plain[:, 1:])[0]
    z = plain[:, 0] - trend @ (trend.T @ plain[:, 0])
    waves = _innovations(_waves(t, cycles, fastest).reshape(len(t), -1), gains, scales)
    trend = trend.astype(np.float32)
    waves -= trend @ (trend.T @ waves)
    waves = np.ascontiguousarray(waves.T).reshape(len(cycles), -1, len(t))
    regressions, pairs = _Regressions(waves, cycles), []
    # A wave of changing size can stand in for two steady ones, so each kind gets to go first.
    for first in regressions.best(z, cycles > 0):
        others = regressions.best(z - first.fitted, np.abs(cycles - first.cycles) > 1)
        pairs.append([first, max(others, key=lambda wave: wave.evidence)])
    pair = max(pairs, key=lambda pair: sum(wave.evidence for wave in pair))
    # In bits, the evidence is about a lone peak's power over the median.
    found = [Peak(w.evidence / math.log(2), float(span / w.cycles)) for w in pair if w.evidence > 0]

    def is_new(peak: Peak) -> bool:
        count, others = span / peak.period, (span / other.period for other in found)
        return not any(
            is_harmonic(count, of, resolution=1, error=_STEP, highest=_HARMONICS) for of in others
        )

    return found + list(filter(is_new, peaks))


def _least_squares_peaks(t: Floats, y: Floats, fastest: float) -> list[float]:
    """Return the cycles of the best sinusoid, and of the best in what it leaves.

    Rows that come in clumps, as a night's do, hide from a Fourier transform a period near theirs.
    """
    cycles, found = np.arange(2, min(fastest, _MOST_PAIRS / len(t) / 4), 0.25), list[float]()
    basis = np.vander(t, 2)
    for _ in range(2 if len(cycles) and np.ptp(np.diff(t)) > 1 / fastest else 0):
        left = y - basis @ np.linalg.lstsq(basis, y)[0]
        power = scipy.signal.lombscargle(t, left, 2 * np.pi * cycles, floating_mean=True)
        found.append(float(cycles[power.argmax()]))
        angles = 2 * np.pi * found[-1] * t
        basis = np.column_stack([basis, np.cos(angles), np.sin(angles)])
    return found


def _shortlist(peaks: list[float], fastest: float) -> Floats:
    """Return the numbers of cycles to try. A changing size moves a peak by up to one."""
    around = np.arange(-1, 1 + _STEP / 2, _STEP)
    multiples = range(1, _MULTIPLES + 1)
    fast = np.concatenate([(peak + around[::k]) / k for peak in peaks for k in multiples])
    cycles = np.append(np.arange(2, _SLOW, _STEP), fast[fast >= _SLOW])
    return cycles[cycles <= fastest]


def _waves(t: Floats, cycles: Floats, fastest: float) -> Floats:
    """Return (rows, cycles, harmonics, envelopes, 2). Harmonics that would be aliases are 0."""
    turn = np.exp(2j * np.pi * np.outer(t, cycles)).astype(np.complex64)[..., None]
    harmonics = np.cumprod(np.broadcast_to(turn, (*turn.shape[:2], _HARMONICS)), axis=2)
    harmonics *= np.outer(cycles, np.arange(1, _HARMONICS + 1)) <= fastest * 1.01
    envelopes = np.polynomial.legendre.legvander(2 * t - 1, _ENVELOPES - 1).astype(np.float32)
    return np.ascontiguousarray(harmonics[..., None] * envelopes[:, None, None]).view(np.float32)


def _local_level(t: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the Kalman gains and the innovations' scales of the likeliest random walk in noise."""
    rates = len(t) * np.geomspace(1e-4, 30, 8)  # of the walk's variance, over the noise's
    totals, variance = np.empty((len(t), len(rates))), np.full(len(rates), 1e6)
    for i, gap in enumerate(np.diff(t, prepend=t[0])):
        totals[i] = variance + rates * gap + 1
        variance = 1 - 1 / totals[i]
    gains, scales = 1 - 1 / totals, np.sqrt(totals)
    z = _innovations(np.tile(y[:, None], len(rates)), gains, scales)
    best = np.argmin(len(t) * np.log(np.sum(z**2, axis=0) + 1e-300) + np.log(totals).sum(axis=0))
    return gains[:, best], scales[:, best]


def _innovations(values: Floats, gains: Floats, scales: Floats) -> Floats:
    """Whiten each column, in place."""
    level = np.zeros_like(values[0])
    gains, scales = gains.astype(values.dtype), scales.astype(values.dtype)
    for row, gain, scale in zip(values, gains, scales, strict=True):
        row -= level
        level += gain * row
        row /= scale
    return values


class _Regressions:
    """For each period, the regressions on its first harmonics times its first envelopes."""

    def __init__(self, waves: Floats, cycles: Floats):
        self._waves, self._cycles, self._nests = waves, cycles, []
        gram = (waves @ waves.transpose(0, 2, 1)).astype(float)
        places = np.arange(gram.shape[1]).reshape(_HARMONICS, _ENVELOPES, 2)
        for count in range(1, _ENVELOPES + 1):
            own = places[:, :count].ravel()
            part = gram[:, own[:, None], own]
            sizes = np.einsum("kii->ki", part)
            ridge = _RIDGE * sizes + 1e-9
            L = np.linalg.cholesky(part + ridge[..., None] * np.eye(len(own)))
            ranks = np.cumsum(np.einsum("kii->ki", L) ** 2 > 10 * ridge, axis=1)
            # An envelope that changes within a cycle would let any period fit anything.
            self._nests.append((own, L, ranks, 2 * count, cycles >= 1.5 * count))

    def best(self, z: Floats, is_open: np.ndarray) -> list[_Wave]:
        """Return the best wave for each number of envelopes.

        The coefficients have Zellner's prior, with the scale that suits them best.
        """
        n, products, options = len(z) - 3, self._waves @ z.astype(np.float32), []
        for own, L, ranks, step, is_slow_enough in self._nests:
            scores = products[:, own].astype(float)
            for i in range(len(own)):  # forward substitution, for all the periods at once
                scores[:, i] -= np.einsum("kj,kj->k", L[:, i, :i], scores[:, :i])
                scores[:, i] /= L[:, i, i]
            m = np.clip(ranks[:, step - 1 :: step], 1, n - 1)
            share = np.cumsum(scores**2, axis=1)[:, step - 1 :: step] / (z @ z + 1e-300)
            share = np.clip(share, m / n, 1 - 1e-9)
            evidence = m * np.log(m / n / share) + (n - m) * np.log((1 - m / n) / (1 - share))
            evidence *= (2 * m < n) * (is_slow_enough & is_open)[:, None] / 2
            k, h = np.unravel_index(evidence.argmax(), evidence.shape)
            used = step * (h + 1)
            weights = np.linalg.solve(L[k, :used, :used].T, scores[k, :used])
            fitted = weights @ self._waves[k, own[:used]]
            options.append(_Wave(float(self._cycles[k]), float(evidence[k, h]), fitted))
        return options
