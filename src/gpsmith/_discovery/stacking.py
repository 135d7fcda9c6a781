"""Weigh a table's members by how well their mixture predicts rows that are left out."""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from gpsmith._gp.likelihoods.distributions import Distribution
from gpsmith._model.member import Member
from gpsmith._runtime.arrays import Floats

# These were chosen on 31 small tables, where the test error moves by under 0.5% around them.
_DENSITY_SHARE = 0.2  # of the loss; the rest is the squared error of the mean
_PRIOR_STRENGTH = 5.0  # in nats, for each nat by which the weights diverge from their prior
_LEAST_WEIGHT = 0.03  # for which a member is worth its time in every prediction
# Nats by which each parameter flatters left-out rows, where sites leave no errors to widen. It was
# 0.25 to 0.5 on folds of a table of 34 columns.
_OPTIMISM = 0.5
_RAREST = 1e-15  # probability that a difference of two cumulative ones can show


def stack(members: list[Member], most: int) -> list[Member]:
    """Return the first member and the heaviest others. Their weights come in as the prior.

    The loss is the squared error and the log probability of the mixture, both in the user's units,
    so that warpings and likelihoods compete on equal terms.
    """
    if len(members) == 1:
        return members
    y = members[0].problem.observed.y[members[0].left_out[0]]
    beliefs = [_left_out(member) for member in members]
    n_classes = members[0].likelihood.n_classes
    share = 1.0 if n_classes else _DENSITY_SHARE  # a label has no error but its probability
    actual = np.eye(n_classes)[y.astype(int)] if n_classes else y
    errors = np.array([np.ravel(belief.mean() - actual) for belief in beliefs])
    errors /= np.abs(errors).max(axis=1).min() or 1.0
    reach = 0.5 * np.median(np.abs(beliefs[0].mean() - actual))
    probabilities = np.array([_probability(belief, y, reach) for belief in beliefs])
    prices = [_OPTIMISM * len(m.theta) * m.problem.needs_refining for m in members]
    prior = np.array([m.weight * handicap(p) for m, p in zip(members, prices, strict=True)])
    weights = stacking_weights(errors, probabilities, prior, share)
    heavy = [i for i in np.argsort(-weights, kind="stable") if i and weights[i] >= _LEAST_WEIGHT]
    kept = [0, *heavy[: most - 1]]
    weights = stacking_weights(errors[kept], probabilities[kept], prior[kept], share)
    return [
        replace(members[i], weight=float(weight)).knowing(members[i].left_out)
        for i, weight in zip(kept, weights, strict=True)
    ]


def handicap(nats: float) -> float:
    """Return the factor on a prior weight that adds so much to a member's loss."""
    return math.exp(-nats / _PRIOR_STRENGTH)


def stacking_weights(
    errors: Floats, probabilities: Floats, prior: Floats, share: float = _DENSITY_SHARE
) -> Floats:
    """Take each member's errors and probabilities at the left-out rows, as (members, rows)."""
    n, log_prior = probabilities.shape[1], np.log(prior / prior.sum())
    errors = np.nan_to_num(np.clip(errors, -1e100, 1e100), nan=1e100)

    def loss(logits: Floats) -> tuple[float, Floats]:
        logs = log_softmax(logits)
        w = np.exp(logs)
        error, probability, divergence = w @ errors, w @ probabilities, logs - log_prior
        squares = error @ error + 1e-300
        value = (1 - share) * n / 2 * np.log(squares) + _PRIOR_STRENGTH * w @ divergence
        value -= share * np.log(probability).sum()
        slope = (1 - share) * n * (errors @ error) / squares + _PRIOR_STRENGTH * divergence
        slope -= share * (probabilities / probability).sum(axis=1)
        return value, w * (slope - w @ slope)

    start = log_prior - np.log((errors**2).sum(axis=1) + 1e-300)
    return np.exp(log_softmax(minimize(loss, start, jac=True, method="L-BFGS-B").x))


def _left_out(member: Member) -> Distribution:
    """The parameters saw every row, so errors are widened as in Akaike's final prediction error."""
    rows, latent = member.left_out
    if not member.problem.needs_refining:
        y = member.inference.data.y[rows]
        share = min(len(member.theta) / len(member.inference.data.y), 1 / 3)
        latent = latent._replace(mean=y + (latent.mean - y) * np.sqrt(1 + 2 * share))
    return member.likelihood.predictive(latent)


def _probability(belief: Distribution, y: Floats, reach: float) -> Floats:
    """Take a short interval about each value, as a density is endless on a pile of equal ones."""
    if belief.is_discrete:
        return np.exp(belief.log_density(y)) + _RAREST
    return np.maximum(belief.cdf(y + reach) - belief.cdf(y - reach), 0.0) + _RAREST
