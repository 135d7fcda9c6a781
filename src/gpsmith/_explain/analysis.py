"""A fitted model's rows, split into parts and weighed: what every sentence is made from."""

import math
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gpsmith._explain.evidence import rivals
from gpsmith._explain.evidence.breakdown import Breakdown
from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.evidence.cycles import drifts
from gpsmith._explain.evidence.rows import Rows
from gpsmith._explain.evidence.search import Leads, weigh
from gpsmith._explain.evidence.sustained import sustained
from gpsmith._explain.findings import LIKELY, confidence
from gpsmith._explain.influence import Influence, entries
from gpsmith._explain.terms import Terms
from gpsmith._explain.timeline import Hints, Timeline
from gpsmith._gp.data import sample_rows
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._model.model import Model
from gpsmith._model.noise import Hump, Noise
from gpsmith._runtime.arrays import Floats, Ints

_PROBES = 400  # rows at which the parts are compared with the model's function
_CLEAR = 2.0  # standard errors
_SAME_PERIOD = 0.002  # as a share, so that 365 days are the calendar's year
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

    def _known_periods(self) -> list[float]:
        """Return the calendar's periods, and the others that the user fixed in the kernel."""
        known, cov = list(self.timeline.periods.values()), self.member.cov
        for i, (low, high) in cov.limits.items():
            is_cycle = (cov.parameters[i].role, cov.parameters[i].column) == (
                "period",
                self._first.time,
            )
            if (
                is_cycle
                and low == high
                and all(abs(math.log(p) - low) > _SAME_PERIOD for p in known)
            ):
                known.append(math.exp(low))
        return known

    def _leads(self, influence: Influence | None) -> Leads:
        rows, inputs, names = self._first, self.dataset.inputs, self.names
        occasions = {}
        for name, (ordinary, beside) in self.hints.occasions.items():
            if name in names:
                levels = inputs[j := names.index(name)].levels
                code = levels.index(ordinary) if ordinary in levels else None
                occasions[j] = code, [names.index(other) for other in beside if other in names]
        taken = {rows.time, *occasions, *(j for _, beside in occasions.values() for j in beside)}
        taken |= {j for j, name in enumerate(names) if name in self.hints.seasonal}
        ranked = influence.ranked if influence else np.argsort(-np.abs(rows.y @ rows.X)).tolist()
        has_cycles = rows.time is not None and not inputs[rows.time].knee
        return Leads(
            ranked=[j for j in ranked if j not in taken],
            categories=[j for j, column in enumerate(inputs) if column.kind == "category"],
            occasions=occasions,
            entries=[{*pair} for pair in entries(self.dataset).items()],
            periods=self.periods,
            known_periods=self._known_periods() if has_cycles else [],
            clock=self.timeline.clock if has_cycles else None,
        )

    @cached_property
    def far_humps(self) -> list[Hump]:
        """The noise's far components that have come often enough to be no events."""
        humps = (self.model.lead_member.noise or Noise()).far_humps
        return [hump for hump in humps if hump.share * self.dataset.n_usable >= _OFTEN]

    @cached_property
    def _sustained(self) -> Breakdown:
        if self.rows.time is None or not (days := (scale := self.timeline.scale).days):
            return self.split
        return sustained(self.split, scale.span * scale.column.scale * days)

    def split_for(self, kind: str) -> Breakdown:
        """Return the split that says which claims of this kind there are, and how large."""
        return self._sustained if kind == "effect" else self.split

    def claims(self, kind: str) -> list[Claim]:
        return [claim for claim in self.split_for(kind).claims if claim.kind == kind]

    def part(self, claim: Claim) -> Floats:
        return self.split_for(claim.kind).part(claim) + self._swells.get(claim, 0.0)

    @cached_property
    def _swells(self) -> dict[Claim, Floats]:
        """The wandering that is as quick as a strong cycle whose period drifts, by that cycle.

        The split leaves such a cycle's high and low repeats to its background. A reader does not.
        """
        loose = [c for c in self.claims("cycle") if not c.is_known and drifts(self.split, c)]
        if not (loose := [claim for claim in loose if self.confidence(claim) >= LIKELY]):
            return {}
        claim, rest = (
            max(loose, key=lambda c: self.split.part(c).var()),
            self.signal - self.split.fit,
        )
        quick = rest - gaussian_filter1d(rest, len(rest) / claim.place / 3)  # it keeps a ninth
        return {claim: quick} if self.split.part(claim).var() > quick.var() / 2 else {}

    @cached_property
    def odds(self) -> dict[Claim, float]:
        """Each claim's log odds, against the strongest of its rivals."""
        odds, is_warped = dict(self.verdict.odds), self.warping.transform is not None
        for claim in self.claims("effect") if (own := self._sustained) is not self.split else ():
            odds[claim] = own.log_odds(own.blocks(claim)) - claim.penalty
        for claim in self.claims("cycle"):
            odds[claim] = min(odds[claim], rivals.against_changes(self.split, claim))
            if not claim.is_known:
                wander = self.signal - self.split.fit
                odds[claim] = min(
                    rivals.against_neighbours(self.split, claim, odds[claim]),
                    rivals.against_spells(self.split, claim, wander),
                    rivals.against_model(self.split, claim, wander, self._frequencies),
                )
        if is_warped and self.member.likelihood.fits_noise and self.claims("interaction"):
            for claim, plain in rivals.unwarped(self.split, self.restore).items():
                odds[claim] = min(odds[claim], plain)
        return odds

    @property
    def _frequencies(self) -> list[float]:
        """Of the model's own cycles, in repeats over the span."""
        return [self.rows.span / period for period in self.periods.get(self.rows.time or 0, ())]

    def confidence(self, claim: Claim) -> float:
        return confidence(self.odds[claim])

    def doubt(self, claim: Claim) -> float:
        """Return the standard error of a claim's swing, as a share of it."""
        split = self.split_for(claim.kind)
        part, blocks = split.part(claim), split.blocks(claim)
        contrast = np.concatenate([b.basis[part.argmax()] - b.basis[part.argmin()] for b in blocks])
        return float(split.contrast(blocks, contrast)[1]) / (float(np.ptp(part)) or 1.0)

    @cached_property
    def signal(self) -> Floats:
        """The rows without their noise."""
        return self.rows.y - (self.rows.noise + self.rows.extra) * self.split.alpha

    @cached_property
    def wander(self) -> Floats:
        """The part of the signal that no claim explains."""
        first = (self.split.part(claim) for claim in self.split.claims if claim.kind == "effect")
        resized = sum(map(self.part, self.claims("effect"))) - sum(first, np.zeros(1))
        return (
            self.signal - self.split.fit - (resized - resized.mean()) - sum(self._swells.values())
        )

    @cached_property
    def level(self) -> Floats:
        """The signal with its cycles and its columns' effects at their averages."""
        kinds = "cycle", "effect", "interaction", "groups"
        others = [self.part(claim) for kind in kinds for claim in self.claims(kind)]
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

    @cached_property
    def left_out_errors(self) -> tuple[Floats, Floats, Floats]:
        """The inputs of left-out rows, the model's errors there and their noise's variances."""
        member, (rows, latent) = self.member, self.member.left_out
        data = member.problem.sites[self.function]
        if member.likelihood.fits_noise:
            data = member.likelihood.first_sites(member.problem.observed)[0]
        data = data._replace(noise_factor=None).take(rows)
        return data.X, data.y - latent.mean[self.function], data.noise(latent.noise)

    def is_left_over(self, claim: Claim) -> bool:
        """Say whether the model's errors on left-out rows still hold a column's effect."""
        (X, errors, noise), claims = self.left_out_errors, self.claims("effect")
        A = np.ones((len(X), len(claims) + 1))
        for i, each in enumerate(claims):
            x, first = np.unique(self.rows.X[:, each.columns[0]], return_index=True)
            A[:, i] = np.interp(X[:, each.columns[0]], x, self.part(each)[first])
        weights = np.linalg.pinv(A / np.sqrt(noise)[:, None])[claims.index(claim)]
        errors = errors / np.sqrt(noise)
        return bool(weights @ errors > _CLEAR * np.linalg.norm(weights * errors))

    def held(self, parts: list[Floats]) -> Floats:
        """Return the share of each part that the model's function holds, by regression."""
        rows, own = self.probes, self.member.likelihood.warping
        function = self.terms.average(self.model, self.rows.X[rows])
        if own != self.warping:
            function = self.warping.standardise(own.unwarp(function))
        A = np.column_stack([np.ones(len(rows)), *(part[rows] for part in parts)])
        return np.linalg.lstsq(A, function)[0][1:]
