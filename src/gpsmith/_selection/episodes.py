"""Episodes: stretches, such as a lockdown or a boom, in which a series is not its usual self.

One that has ended is made a gap, so that it neither comes back as a season nor widens the
intervals. One that goes on may pass, last or grow, and the mixture is offered each.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.fft import dct

from gpsmith._data.dataset import Dataset
from gpsmith._gp.linalg import FitError
from gpsmith._model.gp import GP
from gpsmith._model.spec import Part, Spec
from gpsmith._runtime.arrays import Floats
from gpsmith._search.strategies.parts.catalogue import SHIFT, Catalogue, with_part
from gpsmith._search.strategies.parts.departures import LEAST_LENGTH, Departure
from gpsmith._search.strategies.parts.diagnostics import find_turn
from gpsmith._search.strategies.parts.scorer import DENSE_ROWS, PartsScorer

_MOST_EPISODES = 3  # where more stretches stand out, they are the series' nature
_PENALTY = 3.0  # as for a jump; and the log of the number of places for each of its two ends
_RECENT = 1 / 4  # of the span; a change that has lasted longer is taken to stay
# The spectra that an episode may have. An exponent of 2 is a random walk's.
_EXPONENTS, _HEIGHTS = np.arange(5.0), np.geomspace(1e-5, 1, 16)


class Gapped(NamedTuple):
    """The fit to the rows that are no episode."""

    spec: Spec
    scorer: PartsScorer
    gain: float  # in log posterior, for each row


def without_episodes(
    spec: Spec, scorer: PartsScorer, departures: Sequence[Departure], deadline: float
) -> Gapped | None:
    """Make gaps of those departures that the evidence takes for episodes."""
    member = scorer.members[spec]
    dataset, n = member.dataset, len(member.dataset.rows)
    ended = [each for each in departures if each.stop <= n - LEAST_LENGTH]
    if not ended or member.problem.needs_refining:
        return None
    x, step = _times(dataset), np.ptp(_times(dataset)) / n
    found, first, credit = None, _log_posterior(spec, member), 0.0
    for start, stop in ended[:_MOST_EPISODES]:
        if time.time() > deadline:
            break
        y = member.dataset.y.copy()
        y[dataset.rows[start:stop]] = np.nan
        within = x[start] - LEAST_LENGTH * step, x[stop - 1] + LEAST_LENGTH * step
        kept = (p for p in spec.parts if not (_is_shift(p) and within[0] < _place(p) < within[1]))
        rest, gapped = replace(spec, parts=tuple(kept)), scorer.on(replace(dataset, y=y))
        with suppress(FitError):
            gp = gapped.fit(rest, spec, deadline, before=member)
            X, values = (part[start:stop] for part in dataset.observed[:2])
            own = _log_density(gp, X, values) - _PENALTY - 2 * math.log(n)
            gain = (_log_posterior(rest, gp) + credit + own - first) / n
            if gain > (found.gain if found else 0.0):
                found, credit, spec, member = Gapped(rest, gapped, gain), credit + own, rest, gp
    return found


def passing(
    spec: Spec, member: GP, catalogue: Catalogue, departures: Sequence[Departure]
) -> Spec | None:
    """If a recent shock still holds, return the spec in which it fades away."""
    x, shifts = catalogue.x, sorted(filter(_is_shift, spec.parts), key=_place)
    recent = x[-1] - _RECENT * catalogue.span
    if shifts and _place(shifts[-1]) > recent:
        sizes = member.posterior.term_means(member.dataset.observed.X[-1:])[:, 0]
        sizes = np.array([sizes[spec.parts.index(part)] for part in shifts])
        i = int(np.argmax(np.abs(sizes) * [_place(part) > recent for part in shifts]))
        undone = max(-sizes[i] * sizes[j] for j in range(len(sizes))) / (sizes[i] ** 2 + 1e-300)
        if undone > 1 / 2:  # it ended an earlier shock, or has been ended
            return None
        rest = replace(spec, parts=tuple(part for part in spec.parts if part is not shifts[i]))
        return with_part(rest, catalogue.episode(_place(shifts[i]), is_sudden=True))
    for start, stop in departures:
        if stop == len(x) and x[start] > recent:
            return with_part(spec, catalogue.episode(x[start], is_sudden=False))
    return None


def turning(
    spec: Spec, member: GP, catalogue: Catalogue, departures: Sequence[Departure], caution: float
) -> Spec | None:
    """If the latest rows are leaving the series' course, return the spec in which they go on."""
    x = catalogue.x
    if len(x) > DENSE_ROWS or member.problem.needs_refining:  # as no lattice can hold a turn
        return None
    shifts = map(_place, filter(_is_shift, spec.parts))
    if any(place > x[-1] - _RECENT * catalogue.span for place in shifts):
        return None  # what follows a sudden shock is its lasting or its passing
    ages = [stop - start for start, stop in departures if stop == len(x)]
    age = find_turn(member, int(_RECENT * len(x)), caution) or min(ages, default=None)
    return with_part(spec, catalogue.turn(x[-age])) if age else None


def _times(dataset: Dataset) -> Floats:
    return dataset.observed.X[:, dataset.schema.time]


def _is_shift(part: Part) -> bool:
    return part.name.startswith(SHIFT) and part.term[0].name == "AFTER"


def _place(shift: Part) -> float:
    return dict(shift.priors)["place"].centre


def _log_posterior(spec: Spec, gp: GP) -> float:
    """Return the log likelihood of all the rows, in the user's units, less the parts' penalties."""
    gp = gp if gp.rows is None else gp.conditioned(gp.dataset)
    log_jacobian = gp.likelihood.log_jacobian(gp.problem.observed.y)
    penalty = sum(part.penalty for part in spec.parts)
    return gp.inference.value(gp.cov, gp.theta) + log_jacobian - penalty


def _log_density(gp: GP, X: Floats, y: Floats) -> float:
    """Return that of an episode's rows, whose distance from the usual course has its own model.

    That is a level and a power-law spectrum beside the usual noise, from white to very smooth. A
    cosine transform makes its values about independent (Whittle 1953), and lets the ends be sudden.
    """
    distances = gp.warping.standardise(y) - gp.latent(X, variance=False).mean[0]
    powers, noise = dct(distances, norm="ortho") ** 2, gp.noise(X).mean()
    shapes = np.arange(1, len(y)) ** -_EXPONENTS[:, None]
    spectra = noise + powers.sum() * _HEIGHTS[:, None, None] * shapes
    misfit = np.min(np.sum(np.log(spectra) + powers[1:] / spectra, axis=-1))
    misfit += math.log(powers[0] + noise) + 1
    return gp.likelihood.log_jacobian(y) - (misfit + len(y) * math.log(2 * math.pi)) / 2
