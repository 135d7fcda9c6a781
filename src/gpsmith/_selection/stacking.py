"""The one rule that weighs members and sets their spread, from their held-out predictions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import erf, log_softmax, logsumexp

from gpsmith._gp.likelihoods.gaussian import log_normal
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._model.gp_member import GPMember
from gpsmith._model.member import Forecasting, Member
from gpsmith._model.model import ByLead, Model, Weighted
from gpsmith._model.unrest import unrest
from gpsmith._model.validation import (
    HeldOut,
    LeaveOneOut,
    RollingOrigins,
    Validation,
    validation_for,
)
from gpsmith._runtime.arrays import Floats, Ints

# Of an independent held-out prediction, against one nat of the weights' prior. Cross-validation
# within tables' training rows had 1% less error at 0.6 than at 0.35; the tuning series were level.
_ROW_WEIGHT = 0.6
# So few that it only rules out a curve that is worse in nearly every row. More columns let a fit
# flatter that score: within ten tables' training rows, 1 gave 3% less error than 5.
_LOG_SCORE_ROWS = 5
_LEAST_WEIGHT = 0.03  # for which a member is worth its time in every prediction
_USUAL_ROWS = 10  # the fitted spread counts for so many held-out rows
_LARGEST_SCORE = 4.0  # so that one blunder does not widen every interval
_MEAN_SIZE = math.sqrt(2 / math.pi)  # of a standard normal
_MOST_FITTED = 1 / 3  # parameters for each row; beyond that, their priors hold them


class Offer(NamedTuple):
    member: Member
    prior: float = 1.0  # its weight before any row is held out
    held_out: HeldOut | None = None  # if a worker has already validated it
    left_out: tuple[Ints, Latent] | None = None  # of its GP, likewise


def odds_against(nats: float) -> float:
    """Return the factor on a prior weight that offsets so much of the held-out log score."""
    return math.exp(-_ROW_WEIGHT * nats)


def mix(offers: Sequence[Offer], most: int | None = None) -> Model:
    """Validate the members, and return their mixture.

    With `most`, it keeps at most so many, and none whose weight is too small to matter.
    """
    validation = validation_for(offers[0].member.dataset)
    members, held_out, scales = [], [], []
    for member, _, held, _ in offers:
        held = held or member.held_out(validation)
        if isinstance(validation, RollingOrigins) and len(held.scores):
            scores = held.scores[validation.forecasts[1] == 1]
            member = member.with_unrest(unrest(scores, _usual_size(held, validation) * _MEAN_SIZE))
        members.append(member)
        held, scale = calibrate(held, validation, member.n_parameters / member.n_rows)
        held_out.append(held)
        scales.append(scale)
    priors = np.array([offer.prior for offer in offers])
    is_table = isinstance(validation, LeaveOneOut)
    if is_table:  # a series' priors already follow its evidence
        priors = priors * _relative_odds(held_out, len(offers[0].member.dataset.inputs))
    n_independent = validation.n_independent(held_out[0]) * _evenness(held_out)
    weigh = partial(stack, n_independent=n_independent, scores_mean=is_table)
    kept, weights = list(range(len(offers))), weigh(held_out, priors)
    if most is not None:
        ranked = np.argsort(-weights, kind="stable").tolist()
        lead = next(i for i in ranked if isinstance(offers[i].member, GPMember))
        kept = [lead, *(i for i in ranked if i != lead and weights[i] >= _LEAST_WEIGHT)][:most]
        weights = weights[kept]
        if len(kept) < len(offers):
            weights = weigh([held_out[i] for i in kept], priors[kept])
    entries = (
        Weighted(members[i], float(weight), scales[i], offers[i].prior)
        for i, weight in zip(kept, weights, strict=True)
    )
    return Model(tuple(entries))


def alone(member: GPMember) -> Model:
    """Return the model of one GP. It is as it was fitted, unless groups are there to check it."""
    return mix([Offer(member)]) if member.dataset.groups else Model.of(member)


def mix_by_lead(model: Model, offers: Sequence[Offer]) -> Model:
    """Add members that can only forecast. Each is weighed against the model, lead by lead.

    The weightiest GP stands for the model, whose other members are much like it.
    """
    lead, by_lead = model.lead_member, []
    scale = next(entry.scale for entry in model.entries if entry.member is lead)
    for member, prior, *_ in offers:
        assert isinstance(member, Forecasting)
        validation = member.validation
        own = lead.held_out(validation)
        own = own._replace(sd=own.sd * math.sqrt(scale))
        pair = own, member.held_out(validation)
        leads, weights = [], []
        for band in validation.bands():
            held_out = [h._replace(errors=h.errors[:, band], sd=h.sd[:, band]) for h in pair]
            n_independent = validation.n_independent(band, pair[1].scores)
            found = stack(held_out, np.array([1 - prior, prior]), n_independent)
            leads.append(float(validation.steps[band].mean()))
            weights.append(float(found[1]))
        if max(weights) >= _LEAST_WEIGHT:
            by_lead.append(ByLead(member, tuple(leads), tuple(weights), prior))
    return replace(model, by_lead=tuple(by_lead))


def _relative_odds(held_out: Sequence[HeldOut], n_inputs: int) -> Floats | float:
    """Return odds from the mean log score, which sees what the CRPS cannot: the small values."""
    if not held_out[0].sd.size:
        return 1.0
    with np.errstate(all="ignore"):
        parts = ((log_normal(h.errors, h.sd**2 + 1e-300), h.shares[:, None]) for h in held_out)
        logs = np.nan_to_num([logsumexp(each, 0, shares) for each, shares in parts], nan=-1e300)
        gaps = np.maximum(logs - logs.max(axis=0), -_LARGEST_SCORE)
    return np.exp(max(_LOG_SCORE_ROWS / n_inputs, 1) * gaps.mean(axis=1))


def _evenness(held_out: Sequence[HeldOut]) -> float:
    """Return the share of the rows that count, where a few hold most of the error (Kish 1965)."""
    if not held_out[0].sd.size:
        return 1.0
    sizes = np.median([held.shares @ np.hypot(held.errors, held.sd) for held in held_out], axis=0)
    sizes = np.nan_to_num(sizes / (np.nanmax(sizes) or 1.0), nan=1.0)
    return float(sizes.mean() ** 2 / np.mean(sizes**2)) if sizes.any() else 1.0


def optimism(fitted_share: float) -> float:
    """Return how much larger squared errors are on new rows, by Akaike's final prediction error.

    The hyperparameters saw the held-out rows. `fitted_share` is their number for each row.
    """
    share = min(fitted_share, _MOST_FITTED)
    return (1 + share) / (1 - share)


def calibrate(held: HeldOut, validation: Validation, fitted_share: float) -> tuple[HeldOut, float]:
    """Return the predictions as they should be on new rows, and the scale of their variances."""
    factor, scale = optimism(fitted_share), 1.0
    if len(held.scores):
        scale = factor * _usual_size(held, validation) ** 2
    errors, sd = held.errors * math.sqrt(factor), held.sd * math.sqrt(scale)
    return held._replace(errors=errors, sd=sd), float(scale)


def _usual_size(held: HeldOut, validation: Validation) -> float:
    """Return the scores' mean size over a normal's, as that is what a quantile loses."""
    weights = validation.nearest(len(held.scores))
    sizes = np.fmin(np.abs(held.scores), _LARGEST_SCORE) / _MEAN_SIZE
    return float((weights @ sizes + _USUAL_ROWS) / (weights.sum() + _USUAL_ROWS))


def stack(
    held_out: Sequence[HeldOut], prior: Floats, n_independent: float, *, scores_mean: bool = False
) -> Floats:
    """Return the mixture weights that minimise the CRPS of the held-out predictions.

    Its logarithm is traded against the weights' divergence from `prior`, so with few independent
    predictions they stay near that. For classes the score is Brier's. The CRPS hardly sees a thin
    tail that carries the mean away, so `scores_mean` gives half the say to the mean's RMSE.
    """
    if len(held_out) == 1:
        return np.ones(1)
    errors, sd = (np.vstack([h[i].reshape(len(h.shares), -1) for h in held_out]) for i in (0, 1))
    unit = np.nan_to_num(np.abs(errors), nan=np.inf).max(axis=1).min() or 1.0
    errors, sd = (np.nan_to_num(np.clip(x / unit, -1e30, 1e30), nan=1e30) for x in (errors, sd))
    shares = block_diag(*(held.shares for held in held_out))
    squares = shares @ errors @ errors.T @ shares.T
    forms = [(shares @ _crps_form(errors, sd) @ shares.T, 1.0)] if sd.size else []
    forms += [(squares, 0.5)] if scores_mean or not sd.size else []  # a root halves a logarithm
    strength = _ROW_WEIGHT * n_independent / len(forms)
    log_prior = np.log(prior / prior.sum() + 1e-300)

    def loss(logits: Floats) -> tuple[float, Floats]:
        logs = log_softmax(logits)
        w, divergence = np.exp(logs), logs - log_prior
        value, slope = w @ divergence, divergence
        for Q, power in forms:
            score = max(w @ Q @ w, 0.0) + 1e-300
            value += strength * power * math.log(score)
            slope = slope + 2 * strength * power * Q @ w / score
        return value, w * (slope - w @ slope)

    start = log_prior - 2 * sum(np.log(np.abs(Q.diagonal()) + 1e-300) for Q, _ in forms)
    return np.exp(log_softmax(minimize(loss, start, jac=True, method="L-BFGS-B").x))


def crps(held: HeldOut) -> float:
    """Return the mean continuous ranked probability score of one member's predictions."""
    return float(held.shares @ _crps_form(held.errors, held.sd) @ held.shares)


def _crps_form(errors: Floats, sd: Floats) -> Floats:
    """Return Q such that wᵀQw is the CRPS of a mixture of normals, E|X − y| − ½E|X − X′|."""
    misses, Q = _mean_size(errors, sd), np.empty((len(errors),) * 2)
    for i in range(len(errors)):
        gaps = _mean_size(errors[i] - errors[i:], np.hypot(sd[i], sd[i:]))
        Q[i, i:] = Q[i:, i] = (misses[i] + misses[i:] - gaps) / 2
    return Q


def _mean_size(mean: Floats, sd: Floats) -> Floats:
    """Return E|X| of normal variables, averaged over the last axis."""
    z = mean / (math.sqrt(2) * sd + 1e-100)
    return np.mean(mean * erf(z) + math.sqrt(2 / math.pi) * sd * np.exp(-z * z), axis=-1)
