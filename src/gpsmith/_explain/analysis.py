"""A fitted model's rows, split into parts and weighed: what every sentence is made from."""

import math
from functools import cached_property

import numpy as np

from gpsmith._explain.evidence import rivals
from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.evidence.rows import Rows
from gpsmith._explain.evidence.search import Leads, weigh
from gpsmith._explain.findings import confidence
from gpsmith._explain.influence import Influence
from gpsmith._explain.terms import Terms
from gpsmith._explain.timeline import Hints, Timeline
from gpsmith._gp.data import sample_rows
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._model.model import Model
from gpsmith._model.noise import Hump, Noise
from gpsmith._runtime.arrays import Floats, Ints

_PROBES = 400  # rows at which the parts are compared with the model's function
_OFTEN = 8  # far rows; more than a reader wants listed
_LONGEST_NAME = 40  # characters; a longer one is a title, which only the summary repeats


def _straightened(warping: Warping) -> Warping:
    """Return the warping's tangent at its middle, so that spikes stay events to report."""
    middle = warping.unwarp(np.zeros(1))
    return Warping(centre=float(middle[0]), scale=float(1 / warping.slope(middle)[0]))


class ModelAnalysis:
    """Of one latent function. Without a `time`, `influence` ranks the columns."""

    def __init__(
        self,
        model: Model,
        terms: Terms,
        time: int | None,
        hints: Hints,
        influence: Influence | None,
        function: int = 0,
    ):
        self.model, self.terms, self.hints, self.function = model, terms, hints, function
        self.dataset, self.member, self.influence = model.dataset, model.lead, influence
        self.warping, self.name = self.member.likelihood.warping, self.dataset.target_name
        if len(self.name) > _LONGEST_NAME:
            self.name = "the value"
        if time is not None and self.warping.bend != Warping().bend:
            self.warping = _straightened(self.warping)
        self.names = [column.name for column in self.dataset.inputs]
        self._first = Rows.of(self.member, self.warping, time, function)
        self.verdict = weigh(self._first, self._leads(influence))
        self.split, self.rows = self.verdict.split, self.verdict.split.rows

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.dataset, self._first, self.hints)

    @cached_property
    def periods(self) -> dict[int, list[float]]:
        """The periods of all the members, by column, the chosen one's first."""
        periods: dict[int, list[float]] = {}
        for member, _ in self.model.gps:
            for parameter, value in zip(member.cov.parameters, member.kernel_theta, strict=True):
                if parameter.role == "period":
                    periods.setdefault(parameter.column, []).append(math.exp(value))
        return periods

    def _leads(self, influence: Influence | None) -> Leads:
        rows, inputs, names = self._first, self.dataset.inputs, self.names
        occasions = {}
        for name, (ordinary, beside) in self.hints.occasions.items():
            if name in names:
                levels = inputs[j := names.index(name)].levels
                code = levels.index(ordinary) if ordinary in levels else None
                occasions[j] = code, [names.index(other) for other in beside if other in names]
        taken = {rows.time, *occasions, *(j for _, beside in occasions.values() for j in beside)}
        ranked = influence.ranked if influence else np.argsort(-np.abs(rows.y @ rows.X)).tolist()
        has_cycles = rows.time is not None and not inputs[rows.time].knee
        return Leads(
            ranked=[j for j in ranked if j not in taken],
            categories=[j for j, column in enumerate(inputs) if column.kind == "category"],
            occasions=occasions,
            periods=self.periods,
            known_periods=list(self.timeline.periods.values()) if has_cycles else [],
            clock=self.timeline.clock if has_cycles else None,
        )

    @cached_property
    def far_humps(self) -> list[Hump]:
        """The noise's far components that have come often enough to be no events."""
        humps = (self.model.lead_member.noise or Noise()).far_humps
        return [hump for hump in humps if hump.share * self.dataset.n_usable >= _OFTEN]

    def claims(self, kind: str) -> list[Claim]:
        return [claim for claim in self.split.claims if claim.kind == kind]

    @cached_property
    def odds(self) -> dict[Claim, float]:
        """Each claim's log odds, against the strongest of its rivals."""
        odds, is_warped = dict(self.verdict.odds), self.warping.transform is not None
        for claim in self.claims("cycle"):
            odds[claim] = min(odds[claim], rivals.against_changes(self.split, claim))
            if not claim.is_known:
                odds[claim] = min(
                    rivals.against_neighbours(self.split, claim, odds[claim]),
                    rivals.against_spells(self.split, claim, self.wander),
                )
        if is_warped and self.member.likelihood.fits_noise and self.claims("interaction"):
            for claim, plain in rivals.unwarped(self.split, self.restore).items():
                odds[claim] = min(odds[claim], plain)
        return odds

    def confidence(self, claim: Claim) -> float:
        return confidence(self.odds[claim])

    def doubt(self, claim: Claim) -> float:
        """Return the standard error of a claim's swing, as a share of it."""
        part, blocks = self.split.part(claim), self.split.blocks(claim)
        contrast = np.concatenate([b.basis[part.argmax()] - b.basis[part.argmin()] for b in blocks])
        return float(self.split.contrast(blocks, contrast)[1]) / (float(np.ptp(part)) or 1.0)

    @cached_property
    def signal(self) -> Floats:
        """The rows without their noise."""
        return self.rows.y - (self.rows.noise + self.rows.extra) * self.split.alpha

    @cached_property
    def wander(self) -> Floats:
        """The part of the signal that no claim explains."""
        return self.signal - self.split.fit

    @cached_property
    def level(self) -> Floats:
        """The signal with its cycles and its columns' effects at their averages."""
        others = [self.split.part(c) for c in self.split.claims if c.kind not in ("trend", "shift")]
        return self.signal - sum((part - part.mean() for part in others), np.zeros(1))

    @cached_property
    def noise_variance(self) -> float:
        return self.split.scale * float(np.median(self.rows.noise))

    def restore(self, z: Floats | float) -> Floats:
        return self.warping.restore(np.asarray(z, dtype=np.float64))

    @cached_property
    def probes(self) -> Ints:
        rows = np.flatnonzero(self.terms.reads(self.rows.X))
        return rows[sample_rows(len(rows), _PROBES)]

    def held(self, parts: list[Floats]) -> Floats:
        """Return the share of each part that the model's function holds, by regression."""
        rows, own = self.probes, self.member.likelihood.warping
        function = self.terms.average(self.model, self.rows.X[rows])
        if own != self.warping:
            function = self.warping.standardise(own.unwarp(function))
        A = np.column_stack([np.ones(len(rows)), *(part[rows] for part in parts)])
        return np.linalg.lstsq(A, function)[0][1:]
