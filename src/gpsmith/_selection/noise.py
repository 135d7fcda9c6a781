"""Give the finalists their model of the noise, and let held-out rows say how much of it to keep."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from gpsmith._gp.likelihoods.student import Student
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember, LeftOutRows
from gpsmith._model.model import Model
from gpsmith._model.noise import Noise
from gpsmith._model.validation import LeaveOneOut, independent_rows, validation_for
from gpsmith._search.rows import is_toeplitz
from gpsmith._selection.noise_shape import find_blunders, fit_humps
from gpsmith._selection.noise_variance import fit_effects
from gpsmith._selection.request import Request
from gpsmith._selection.stacking import Offer, crps, mix

_TURNS = 2  # of fitting the variance and conditioning under it (Kersting et al. 2007)
_MOST_REWEIGHED = 1000  # rows; with more, those turns would double the time of a whole fit


def counting_copies(gp: GP, n_inducing: Any = "auto") -> GPMember:
    """Return the GP as a member, with its likelihood's noise, in which every row counts."""
    member = GPMember(gp.calibrated(), Noise())
    return member.conditioned(gp.dataset, n_inducing) if gp.dataset.copies else member


def with_noise(offers: list[Offer], request: Request, deadline: float = math.inf) -> list[Offer]:
    """Return the offers with a noise that may vary and, under "auto", have another shape.

    If a series' first finalist needs none of that, nor do the others, which are much like it.
    """
    found, is_plain, shapes = list[Offer](), False, request.assumed.likelihood == "auto"
    for offer in offers:
        member, left_out = offer.member, offer.left_out
        assert isinstance(member, GPMember)
        gp = member.gp
        if gp.dataset.copies and gp.rows is None:
            gp, left_out = counting_copies(gp, request.n_inducing).gp, None
        member = GPMember(gp.calibrated(left_out), Noise(), is_modest=True)
        is_table = isinstance(validation_for(member.dataset), LeaveOneOut)
        if is_plain or (found and not left_out and time.time() > deadline):
            found.append(Offer(member, offer.prior))
            continue
        residuals = member.residuals(left_out)
        member = fitted(member, residuals, shapes=shapes)
        is_plain = not (is_table or found) and member.noise == Noise()
        is_judged = is_table and gp.dataset.groups is None  # or else `mix` holds out other rows
        found.append(Offer(member, offer.prior, member.judged(residuals) if is_judged else None))
    return found


def fitted(member: GPMember, residuals: LeftOutRows, *, shapes: bool) -> GPMember:
    """Return the member with the noise that its left-out residuals show."""
    likelihood, dataset = member.gp.likelihood, member.dataset
    y, latent = dataset.y[residuals.rows], residuals.latent
    if not likelihood.fits_noise or likelihood.warping.side(y).any():  # no residual is known
        return member
    errors = likelihood.warping.standardise(y) - latent.mean[0]
    doubt = latent.variance[0] + residuals.known
    kept = ~find_blunders(errors / np.sqrt(doubt + latent.noise))
    if dataset.groups is not None:  # or one group's own level would pass for a pattern in the noise
        rows = np.flatnonzero(kept)
        rows = rows[independent_rows(errors[rows], dataset.groups.codes[residuals.rows[rows]])]
        kept = np.isin(np.arange(len(kept)), rows)
    places, errors, doubt = residuals.places.take(kept), errors[kept], doubt[kept]
    base, is_heavy = latent.noise[kept], isinstance(likelihood, Student)
    bulk = ~np.isin(residuals.rows[kept], dataset.outliers)
    noise = fit_effects(dataset, places.take(bulk), errors[bulk], doubt[bulk], base[bulk])
    if is_heavy and noise.effects:  # whose scale is no standard deviation
        noise = changed(
            noise, log_level=noise.log_level - float(np.log(noise.factor(places)).mean())
        )
    # A logarithm's inverse of Student's t has no mean, so there the rows' own tails stand in.
    needs_humps = is_heavy and not likelihood.warping.is_straight
    if shapes or needs_humps:
        varied = base * noise.factor(places)
        own = likelihood.degrees if isinstance(likelihood, Student) else None
        humps = fit_humps(errors, doubt, varied, base, own, is_needed=needs_humps)
        noise = changed(noise, humps=humps)
    if noise.effects:
        noise = changed(noise, reach=float(np.abs(errors).max()))
    return replace(member, noise=changed(noise, weights=member.noise and member.noise.weights))


def reweighed(model: Model, request: Request, deadline: float) -> Model:
    """Condition the members under their varying noise, if the weightiest then predicts better.

    Quiet rows then count for more. That is no gain where the variance only stands for a misfit.
    """
    lead, shapes = model.lead_member, request.assumed.likelihood == "auto"
    effects = lead.noise.effects if lead.noise else ()
    is_quick = lead.n_rows <= _MOST_REWEIGHED and not is_toeplitz(lead.gp.problem)
    may_weigh = lead.gp.inference.is_exact and is_quick
    if not may_weigh or all(effect.kind == "mean" for effect in effects) or time.time() > deadline:
        return model

    def weighed(member: GPMember) -> GPMember:
        for _ in range(_TURNS):
            if member.noise and member.noise.effects:
                weights = Noise(member.noise.effects, member.noise.log_level)
                member = replace(member, noise=Noise(weights=weights))
                member = member.conditioned(member.dataset, request.n_inducing)
                member = fitted(member, member.residuals(), shapes=shapes)
        return member

    validation, better = validation_for(lead.dataset), weighed(lead)
    if crps(better.held_out(validation)) >= crps(lead.held_out(validation)):
        return model
    offers = []
    for member, _, _, prior in model.entries:
        if isinstance(member, GPMember):
            member = better if member is lead else weighed(member)
        offers.append(Offer(member, prior or 0.0))
    return mix(offers, len(offers))
