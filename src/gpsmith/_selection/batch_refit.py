"""Carry a table's finalists over to all its rows, for one factorisation each."""

import math
import time
from dataclasses import replace
from typing import cast

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.sites import fit_problem, settle_sites
from gpsmith._gp.inference.batches import Batches
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.problem import Problem
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.problems import pose
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.including import completed
from gpsmith._selection.stacking import Offer, mix

_WORK = 2e8  # rows × (rows of a batch)², so 580 rows are one batch, and 3,000 are twelve
_FINALISTS = 4
_STEPS, _TOLERANCE, _SWEEPS = 12, 0.5, 4


def on_batches(offers: list[Offer], scorer: GPScorer, deadline: float) -> list[Offer]:
    """Return a few of the offers, which a sample of the rows has fitted, as exact GPs on them all.

    They are the weightiest kernels, as validated on batches, and the one that follows the axes.
    That errs in other places than the round ones do, and gains most from further rows.
    """
    gps = [cast(GPMember, offer.member).gp for offer in offers]
    batches, fitted = _batches(pose(gps[0].dataset, gps[0].likelihood, None), gps[0]), list[GP]()
    try:
        judged = [
            Offer(GPMember(_settled(gp, batches, deadline).calibrated()), offer.prior)
            for i, (gp, offer) in enumerate(zip(gps, offers, strict=True))
            if not i or time.time() < deadline
        ]
        ranked = [gp for gp, _ in mix(judged).gps]
        firsts: dict[Kernel, GP] = {}
        for gp in ranked:
            firsts.setdefault(gp.kernel, gp)
        rough = [gp for kernel, gp in firsts.items() if _is_rough(kernel, scorer)][:1]
        for gp in dict.fromkeys([ranked[0], *rough, *firsts.values()]):
            if len(fitted) < _FINALISTS and (not fitted or time.time() < deadline):
                fitted.append(_refitted(gp, scorer.geometry, deadline))
    except KeyboardInterrupt:  # keep those that are done, or the search's own hyperparameters
        fitted = fitted or [gps[0].conditioned(gps[0].dataset, None)]
    return [Offer(GPMember(gp)) for gp in fitted]


def _is_rough(kernel: Kernel, scorer: GPScorer) -> bool:
    return kernel in (completed(Kernel.parse(k), scorer.grammar) for k in ("LAP", "LAP * CAT"))


def _batches(problem: Problem, gp: GP) -> Batches:
    data = problem.inference.data
    return Batches.nearby(data, round(math.sqrt(_WORK / len(data.y))), gp.cov, gp.theta)


def _settled(gp: GP, batches: Batches, deadline: float) -> GP:
    """Return the GP on all the rows, in batches."""
    problem = pose(gp.dataset, gp.likelihood, None)
    problem = replace(problem, inference=batches.on(problem.inference.data))
    problem = settle_sites(problem, gp.cov, gp.theta, learn=True, sweeps=_SWEEPS, deadline=deadline)
    return GP.of(gp.dataset, gp.cov, gp.theta, problem)


def _refitted(gp: GP, geometry: Geometry, deadline: float) -> GP:
    """Return the exact GP, with the hyperparameters and the sites that its own batches give."""
    cov, effort = gp.cov, Effort(_STEPS, _TOLERANCE, deadline=deadline)
    problem = replace(gp.problem, inference=_batches(gp.problem, gp))
    found, problem = fit_problem(problem, cov, geometry, effort, parent=Parent(cov, gp.theta))
    problem = settle_sites(problem, cov, found.theta, sweeps=_SWEEPS, deadline=deadline)
    problem = replace(problem, inference=Exact(problem.inference.data))
    return GP.of(gp.dataset, cov, found.theta, settle_sites(problem, cov, found.theta, sweeps=1))
