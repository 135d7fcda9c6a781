"""Choose where a fit starts, by trying a few values for each part that is not inherited."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np

from gpsmith._gp.data import NOISE
from gpsmith._gp.fitting.bounded_starts import with_bounded_starts
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent, inherit, log_gains
from gpsmith._gp.fitting.priors import Prior
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.base import Role
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import terms_of
from gpsmith._runtime.arrays import Floats
from gpsmith._stats.spectrum import CLEAR_STRENGTH, NOISE_STRENGTH

# The entries of theta that a choice sets, and one row of values per option, the default first.
Choice = tuple[list[int], Floats]

_SHARP = math.log(0.4)  # the roughness of a wave with some five harmonics


def default_start(cov: Covariance, geometry: Geometry, prior: Prior) -> Floats:
    blank = np.full(cov.size + 1, np.nan)
    draft = _fill(blank, list(_choices(cov, geometry, blank)), prior)
    return prior.clip(draft - log_gains(cov, draft))


def screened_start(
    value: Callable[[Floats], float],
    cov: Covariance,
    geometry: Geometry,
    prior: Prior,
    parent: Parent | None = None,
    rng: np.random.Generator | None = None,
    deadline: float = math.inf,
) -> Floats:
    """Return the best start that one pass over the choices finds. `value` is the log likelihood.

    With `rng`, lengthscales, amplitudes and the like are drawn instead, for a different start.
    """

    def settle(draft: Floats) -> Floats:
        return prior.clip(draft - log_gains(cov, draft))

    def objective(draft: Floats) -> float:
        try:
            return value(settle(draft)) if time.time() < deadline else -math.inf
        except FitError:
            return -math.inf

    known = [np.full(cov.size + 1, np.nan)]
    if parent is not None:
        known = [inherit(cov, parent, order) for order in (1, -1)]
        known = known[: 1 if np.array_equal(known[0], known[1], equal_nan=True) else 2]
    best, best_objective = None, -math.inf
    for inherited in known:
        choices = list(_choices(cov, geometry, inherited))
        if rng is not None:
            choices = [_drawn(choice, cov, rng) for choice in choices]
        choices = [with_bounded_starts(*choice, cov, geometry, prior) for choice in choices]
        draft = _fill(inherited, choices, prior)
        if len(known) == 1 and not choices:
            return settle(draft)
        draft_objective = objective(draft)
        for indices, options in choices:
            for option in options[1:]:
                trial = draft.copy()
                trial[indices] = option
                if (trial_objective := objective(trial)) > draft_objective:
                    draft, draft_objective = trial, trial_objective
        if best is None or draft_objective > best_objective:
            best, best_objective = draft, draft_objective
    assert best is not None
    return settle(best)


def _fill(inherited: Floats, choices: list[Choice], prior: Prior) -> Floats:
    draft = np.where(np.isnan(inherited), prior.centre, inherited)
    for indices, options in choices:
        draft[indices] = options[0]
    return draft


def _drawn(choice: Choice, cov: Covariance, rng: np.random.Generator) -> Choice:
    indices, options = choice
    if indices[0] == cov.size or cov.parameters[indices[0]].role in ("period", "place"):
        return choice
    return indices, options[[rng.integers(len(options))]] + rng.normal(0, 0.3, len(indices))


def _choices(cov: Covariance, geometry: Geometry, inherited: Floats) -> Iterator[Choice]:
    """Yield the choices in the order to make them: periods and places, scales, amplitudes."""
    fresh = np.isnan(inherited)
    used = [inherited[i] for i, p in enumerate(cov.parameters) if p.role == "period"]
    steps_seen, n_plain = set(), 0
    for role in ("period", "place", "origin", "lengthscale"):
        for t, term in enumerate(cov.slots):
            n_cycles = 0
            for k, slots in enumerate(term):
                indices = slots.get(role, [])
                n_cycles += bool(indices)
                if not indices or not fresh[indices].all() or indices[0] in steps_seen:
                    continue
                columns = [cov.parameters[i].column for i in indices]
                if role == "period":
                    yield _cycle_choice(slots, columns, geometry, used, rank=n_cycles - 1)
                elif role == "place":
                    steps_seen.add(indices[0])
                    yield _step_choice(slots, columns[0], geometry)
                elif role == "origin":
                    origins = [0.0] if len(term) == 1 or len(columns) > 1 else [-3.0, 0.0, 3.0]
                    yield indices, np.outer(origins, np.ones(len(columns)))
                else:
                    is_lap = terms_of(cov.kernel)[t][k].name == "LAP" and len(columns) > 1
                    modulates = len(term) > 1 or not fresh[cov.variances[t]]
                    options = _lengthscales(columns, geometry, long_first=modulates)
                    options += is_lap * math.log(len(columns)) / 2
                    # Equal terms that start equal would stay equal.
                    yield indices, np.roll(options, 0 if modulates else n_plain, axis=0)
                    n_plain += not modulates
    noise = math.log(geometry.noise) if fresh[NOISE] else inherited[NOISE]
    for index in cov.variances[fresh[cov.variances]]:
        amplitudes = [-1.0, noise, 1.0] if fresh[NOISE] else [(noise - 1) / 2, noise - 1, 0.0]
        yield [index], np.array(amplitudes)[:, None]
    if fresh[NOISE] and geometry.fixed_noise is None:
        yield [cov.size], noise + np.array([[0.0], [2.0], [-2.0]])


def _lengthscales(columns: list[int], geometry: Geometry, long_first: bool) -> Floats:
    if len(columns) > 1:
        lengths = np.sqrt(len(columns)) * np.array([3.0, 1.0] if long_first else [1.0, 0.4, 3.0])
    else:
        shortest = min(max(1.5 * geometry.resolution[columns[0]], 1e-3), 0.5)
        lengths = np.array([4.0, 1.0, shortest**0.5, shortest])
        lengths = lengths if long_first else lengths[[1, 0, 3, 2]]
    return np.outer(np.log(lengths), np.ones(len(columns)))


def _cycle_choice(
    slots: dict[Role, list[int]],
    columns: list[int],
    geometry: Geometry,
    used: list[float],
    rank: int,
) -> Choice:
    """Offer the spectrum's peaks. The term's `rank` earlier cycles took the top ones."""
    d, slow = len(columns), np.log(geometry.span[columns])
    if d == 1:
        found = geometry.peaks[columns[0]]
        # A period that the parent fitted is sharper than the peak it came from.
        periods = [math.log(peak.period) for peak in found]
        periods = [next((u for u in used if abs(u - p) < 0.02), p) for p in periods]
        options = [[period, 0.0] for period in [*periods[rank:], *periods[:rank], slow[0] - 0.3]]
        if not rank and found and found[0].strength > CLEAR_STRENGTH and periods[0] not in used:
            # Before the rest is fitted, a wrong period can look the better, as a flexible curve.
            clear = [
                p for p, peak in zip(periods, found, strict=True) if peak.strength > NOISE_STRENGTH
            ]
            options = [[period, 0.0] for period in clear]
        options += [[period, _SHARP] for period, _ in options[:2]]
        return slots["period"] + slots["roughness"], np.array(options)
    # With long periods PER is a smooth kernel; a clear peak gives one column a true cycle.
    rows = [np.concatenate([slow + math.log(2), np.full(d, math.log(d) / 2)])]
    peaks = sorted((peak, k) for k, c in enumerate(columns) for peak in geometry.peaks[c][:1])
    for peak, k in peaks[-2:]:
        rows.append(rows[0].copy())
        rows[-1][[k, d + k]] = math.log(peak.period), 0.0
    return slots["period"] + slots["roughness"], np.array(rows)


def _step_choice(slots: dict[Role, list[int]], column: int, geometry: Geometry) -> Choice:
    places = geometry.quantiles(column, np.array([0.5, 0.15, 0.32, 0.68, 0.85]))
    options = [(place, math.log(geometry.span[column] / 30)) for place in places]
    options += [(p, math.log(geometry.resolution[column] / 3)) for p in geometry.jumps(column)]
    return slots["place"] + slots["width"], np.array(options)
