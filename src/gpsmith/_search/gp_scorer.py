"""Score a kernel by fitting a GP with it."""

import math
from dataclasses import dataclass

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.fitting.fit import Engine, bic_score, fit
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.newton import Effort, Fit
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import is_flat, length
from gpsmith._search.grammar import Grammar
from gpsmith._search.trials import Job, Outcome

CRITERIA = ("auto", "bic", "holdout")

_FACTOR_PRICE = 1.0  # minus the log prior of an expression, per factor
_FLAT_ODDS = 2.0  # for "no structure", which faces the luckiest of all the other candidates
_STOP_MARGIN = 2.0  # a fit that can come this near its parent's evidence is worth finishing


@dataclass(frozen=True)
class GPScorer:
    """Scores are log probabilities of the standardised target.

    "auto" is the evidence with a price per factor, "bic" is −BIC/2, and "holdout" is the density of
    `held_out`, rows that the engine lacks.
    """

    engine: Engine
    grammar: Grammar
    geometry: Geometry
    criterion: str = "auto"
    held_out: Data | None = None

    def __call__(self, job: Job) -> Outcome:
        cov = self.grammar.bind(job.kernel)
        parent, bar = None, -math.inf
        if job.parent is not None:
            inherited = job.parent.outcome
            parent = Parent(self.grammar.bind(job.parent.kernel), np.array(inherited.theta))
            if job.may_stop and self.follows_evidence and inherited.evidence is not None:
                bar = inherited.evidence - _STOP_MARGIN
        effort = Effort(bar=bar, deadline=job.deadline)
        found = fit(self.engine, cov, self.geometry, effort, parent=parent, seed=job.seed)
        return Outcome(
            float(self.score(cov, found)),
            tuple(found.theta.tolist()),
            float(found.log_evidence),
            "ok" if found.finished else "stopped",
        )

    @property
    def follows_evidence(self) -> bool:
        """Whether a fit that falls short in evidence will also score badly."""
        return self.held_out is None

    def score(self, cov: Covariance, found: Fit) -> float:
        if self.criterion == "bic":
            return bic_score(found.log_likelihood, cov, len(self.engine.data.y))
        if self.held_out is None:
            price = _FACTOR_PRICE * length(cov.kernel) - _FLAT_ODDS * is_flat(cov.kernel)
            return found.log_evidence - price
        X, y, known = self.held_out
        posterior = self.engine.condition(cov, found.theta)
        mean, variance = posterior.predict(X)
        variance += posterior.noise(X) + (0.0 if known is None else known)
        return -0.5 * ((y - mean) ** 2 / variance + np.log(2 * math.pi * variance)).sum()
