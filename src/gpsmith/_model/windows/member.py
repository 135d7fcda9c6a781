"""The GP on windows as a member. Its spread is that of its own past forecasts, lead by lead."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import msgspec
import numpy as np
from scipy.linalg import toeplitz
from scipy.ndimage import uniform_filter1d

from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.distributions import Distribution, Mixture
from gpsmith._gp.likelihoods.gaussian import WarpedNormal
from gpsmith._gp.likelihoods.warping import CURVES, Warping
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp import GP
from gpsmith._model.member import Forecasting
from gpsmith._model.validation import HeldOut, LeadByLead, Validation
from gpsmith._model.windows import regression
from gpsmith._model.windows.lattice import Lattice, drivers_of, filled, lattice_of
from gpsmith._model.windows.layout import Layout, Windows
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._stats.robust import robust_std

_LEAST_WINDOWS = 24  # half of them are needed to learn from, and a dozen to judge by
_MOST_BLOCKS = 8  # a week of days and one more; each costs a factorisation
_WINDOWS_A_BLOCK = 10  # so that a few forecasts of the last block fit end to end
_SCORED_WINDOWS, _SCORED_STEPS = 60, 1400  # the latest; the other members factorise so many rows
_WHOLE = 0.01  # of a step, within which a period is a whole number of them
_FAINT = 0.2  # of the greatest cycle's swing, as the hour's is beside the day's
_STRAIGHT = 2.0  # robust standard deviations, within which asinh leaves the target as it is
# Half-lives, in windows, of the memory of how large the errors have been: at each lead, and lately.
_BY_LEAD, _LATELY = 60.0, 4.0
# Shares and standard deviations of the noise's two normals, which are together much like Student's
# t with 5 degrees of freedom. Their mean size is 1.
_HUMPS = ((0.8, 1.0), (0.2, 2.27))


class _Block(NamedTuple):
    """Forecasts of one block of leads from every origin, as (windows, leads), when warped."""

    mean: Floats
    size: Floats  # the expected size of an error, as it was known at the origin
    scores: Floats  # the errors over that, for the windows that have ended


class _State(msgspec.Struct):
    layout: Layout
    warping: Warping
    theta: list[list[Annotated[float, msgspec.Meta(ge=-20, le=20)]]]


@dataclass(frozen=True, eq=False)
class WindowMember(Forecasting):
    kind = "windows"

    dataset: Dataset = field(repr=False)
    layout: Layout
    warping: Warping
    theta: tuple[Floats, ...]  # of the first block of leads, and of the later ones

    @classmethod
    def propose(cls, best: GP, deadline: float) -> list[Self]:
        """It takes the cycles from `best`, and needs a plain Gaussian noise."""
        dataset = best.dataset
        if best.problem.needs_refining or dataset.noise is not None:
            return []
        if (lattice := lattice_of(dataset)) is None or not np.ptp(dataset.observed.y):
            return []
        layout = _layout(best, lattice)
        member, *others = (cls(dataset, layout, warping, ()) for warping in _warpings(best))
        if (layout.stride == 1 and dataset.schema.is_curve) or not member.suits(dataset):
            return []
        if others:
            member = min(member, *others, key=cls._error_before_fitting)
        theta = []
        for block in sorted({0, member._n_blocks // 2}):
            windows, groups, Y = member._windows(block, None)
            known = [x[: len(Y)] for x in groups]
            theta.append(regression.fit(known, windows.basis[: len(Y)], Y, deadline))
        return [replace(member, theta=tuple(theta))]

    def _error_before_fitting(self) -> float:
        """Sum the later windows' errors in the first block, in the user's units."""
        windows, groups, _ = self._windows(0, None)
        pilot = replace(self, theta=(regression.prior_centre(len(groups)),))
        later = slice(len(windows.origins) // 2, -1)
        mean, slots = pilot._block(0, None).mean[later], windows.slots[later]
        errors = self.warping.restore(mean, mean) - self._lattice.y[slots]
        return float(np.sum(np.abs(errors), where=self._lattice.is_used[slots]))

    def suits(self, dataset: Dataset) -> bool:
        lattice = self._lattice if dataset is self.dataset else lattice_of(dataset)
        if lattice is None or dataset.noise is not None:
            return False
        is_long = len(self.layout.origins(len(lattice.y))) >= _LEAST_WINDOWS
        return is_long and bool(self.warping.takes(lattice.y[lattice.is_used]).all())

    @property
    def kernel(self) -> Kernel:
        return Kernel.parse("MAT32 + LIN")

    @property
    def n_parameters(self) -> int:
        return len(self.theta[0])

    @property
    def reach(self) -> int:
        return self._n_blocks * self.layout.stride

    @cached_property
    def _lattice(self) -> Lattice:
        return lattice_of(self.dataset)  # type: ignore[return-value]

    @cached_property
    def _origins(self) -> Ints:
        return self.layout.origins(len(self._lattice.y))

    @property
    def _n_blocks(self) -> int:
        return min(len(self._origins) // _WINDOWS_A_BLOCK, _MOST_BLOCKS)

    @cached_property
    def _z(self) -> Floats:
        lattice, z = self._lattice, np.zeros(len(self._lattice.y))
        z[lattice.is_used] = self.warping.standardise(lattice.y[lattice.is_used])
        return filled(z, lattice.is_used, self.layout.cycle)

    def _windows(self, block: int, future: Floats | None) -> tuple[Windows, list[Floats], Floats]:
        """Return the windows, their inputs, and the outputs of those that have ended.

        Without a `future`, the last window is not used, and any values will do for it.
        """
        past, n_ahead = self._lattice.X, (block + 1) * self.layout.stride
        future = past[-n_ahead:] if future is None else future
        drivers = drivers_of(self.dataset, past, future, n_ahead)
        windows = self.layout.windows(self._z, drivers, block)
        ended = slice(len(windows.origins) - 1 - block)
        Y = self._z[windows.slots[ended]] - windows.baseline[ended]
        return windows, regression.standardised(list(windows.groups.values()), len(Y)), Y

    def _block(self, block: int, future: Floats | None) -> _Block:
        windows, groups, Y = self._windows(block, future)
        ended = np.maximum(np.arange(len(windows.origins)) - block, 0)
        theta = self.theta[min(block, len(self.theta) - 1)]
        mean, variance = regression.forecast_rolling(groups, windows.basis, Y, theta, ended)
        errors, sd = Y - mean[: len(Y)], np.sqrt(variance)[:, None]
        size = sd * _sizes(np.abs(errors) / sd[: len(Y)], ended)
        return _Block(mean + windows.baseline, size, errors / size[: len(Y)])

    def _blocks(self, X: Floats) -> list[_Block]:
        """Return those that the rows reach into."""
        count = min(-(-len(X) // self.layout.stride), self._n_blocks)
        return [self._block(block, X) for block in range(count)]

    def _distribution(self, mean: Floats, size: Floats) -> Distribution:
        shares, widths = np.transpose(_HUMPS)
        return Mixture([WarpedNormal(self.warping, mean, (w * size) ** 2) for w in widths], shares)

    def at_leads(self, X: Floats, leads: Ints, scale: float = 1.0) -> Distribution:
        mean, size = np.hstack([[b.mean[-1], b.size[-1]] for b in self._blocks(X)])
        at = np.minimum(leads, len(mean)) - 1
        return self._distribution(mean[at], math.sqrt(scale) * size[at])

    def sample(self, X: Floats, scale: float, size: int, rng: np.random.Generator) -> Floats:
        """Leads move together as their past errors did, and a path has one of the two normals."""
        blocks = self._blocks(X)
        mean, sizes = np.hstack([[b.mean[-1], b.size[-1]] for b in blocks])[:, : len(X), None]
        scores = np.hstack([b.scores[: len(blocks[-1].scores)] for b in blocks])[:, : len(X)]
        scores = scores / (np.sqrt(np.mean(scores**2, axis=1, keepdims=True)) + 1e-100) + 1e-100
        z = (scores / np.linalg.norm(scores, axis=0)).T @ rng.standard_normal((len(scores), size))
        shares, widths = np.transpose(_HUMPS)
        widths = math.sqrt(scale) * rng.choice(widths, size, p=shares)
        return self.warping.restore(mean + sizes * widths * z, mean)

    @cached_property
    def validation(self) -> LeadByLead:
        lattice, stride = self._lattice, self.layout.stride
        count = min(len(self._origins) // 2, _SCORED_WINDOWS, max(_SCORED_STEPS // stride, 1))
        origins, steps = np.meshgrid(self._origins[-1 - count : -1], 1 + np.arange(self.reach))
        is_known = np.isin(origins + steps - 1, lattice.slots)
        return LeadByLead(lattice.slots, origins[is_known], steps[is_known], stride)

    def held_out(self, validation: Validation | LeadByLead) -> HeldOut:
        assert isinstance(validation, LeadByLead)
        blocks = [self._block(block, None) for block in range(self._n_blocks)]
        at = np.searchsorted(self._origins, validation.origins), validation.steps - 1
        mean, size = (np.hstack([block[i] for block in blocks])[at] for i in (0, 1))
        actual = self._lattice.y[validation.origins + validation.steps - 1]
        return HeldOut.of(self._distribution(mean, size), actual)

    def conditioned(self, dataset: Dataset, n_inducing: Any = "auto") -> Self:
        return replace(self, dataset=dataset)

    def describe(self) -> str:
        """Name the groups of inputs that the first block's kernel gives the most variance."""
        names, theta = list(self._windows(0, None)[0].groups), np.exp(self.theta[0])
        sizes = (
            3 * theta[-2] * theta[: len(names)] + theta[len(names) : -2]
        )  # MAT32's slope, and LIN
        first, second = (names[i] for i in np.argsort(-sizes)[:2])
        return f"a GP on windows of the recent past, which leans most on {first} and on {second}"

    def state(self) -> dict[str, Any]:
        theta = [each.tolist() for each in self.theta]
        return {"layout": asdict(self.layout), "warping": asdict(self.warping), "theta": theta}

    @classmethod
    def restore(cls, dataset: Dataset, state: dict[str, Any]) -> Self:
        saved = msgspec.convert(state, _State)
        layout, warping = saved.layout, saved.warping
        member = cls(dataset, layout, warping, tuple(map(np.array, saved.theta)))
        is_sound = layout.stride in (1, layout.cycle) and 0 < layout.cycle < len(dataset.y)
        is_sound &= all(period >= 1 for period in layout.periods) and warping.scale > 0
        is_sound &= warping.transform in (*CURVES, "link") and warping.bend[1] > 0
        if not (is_sound and member.suits(dataset)):
            raise ValueError("Its windows do not suit its rows.")
        if {len(theta) for theta in member.theta} != {2 * len(member._windows(0, None)[1]) + 2}:
            raise ValueError("The parameters of its windows do not suit its columns.")
        return member


def _layout(best: GP, lattice: Lattice) -> Layout:
    """The main cycle is the shortest that is a whole number of steps, unless it is faint."""
    periods = sorted({round(period / lattice.step, 6) for period in best.periods()})
    whole = [round(period) for period in periods if abs(period - round(period)) < _WHOLE] or [1]
    often = [each for each in whole if _LEAST_WINDOWS * each < len(lattice.y)] or whole[:1]
    swings = np.array([_swing(lattice, each) for each in often])
    cycle = often[np.argmax(swings >= _FAINT * swings.max())]
    others = tuple(period for period in periods if abs(period - cycle) >= _WHOLE)
    layout = Layout(cycle, cycle, others)
    if len(layout.origins(len(lattice.y))) < _LEAST_WINDOWS:
        return Layout(cycle, 1, others)
    return layout


def _swing(lattice: Lattice, cycle: int) -> float:
    """Return the standard deviation of the means at each phase."""
    phases = np.unique(lattice.slots % cycle, return_inverse=True)[1]
    return float(np.std(np.bincount(phases, lattice.y[lattice.slots]) / np.bincount(phases)))


def _warpings(best: GP) -> list[Warping]:
    """Return the curve that `best` has, if any, and asinh, which tames spikes in both directions.

    On one market's prices, asinh had 3.5% less loss than the square root that suited the parts.
    """
    own, y = best.warping, best.dataset.observed.y
    width = _STRAIGHT * (robust_std(y - np.median(y), 0.5) or y.std())
    tamed = replace(own, transform="asinh", bend=(float(np.median(y)), float(width)))
    warpings = [own] * (not own.is_straight) + [tamed] * (not own.has_bounds)
    return [warping.scaled_to(y) for warping in warpings]


def _sizes(errors: Floats, ended: Ints) -> Floats:
    """Return the size of error to expect in each window, from the sizes in those that had ended.

    It is the long-run mean at each lead and its neighbours. Where all leads have lately been off by
    more or less than that, it goes halfway with them.
    """
    near = 2 * (errors.shape[1] // 12) + 1  # two hours to either side, in a day
    by_lead = _running_mean(uniform_filter1d(errors, near, axis=1, mode="nearest"), _BY_LEAD)
    by_lead = np.maximum(by_lead, 1e-9)
    lately = _running_mean(np.mean(errors / by_lead, axis=1, keepdims=True), _LATELY)
    return (by_lead * (1 + lately) / 2)[np.maximum(ended - 1, 0)]


def _running_mean(values: Floats, half_life: float) -> Floats:
    ages = np.arange(len(values))
    weights = toeplitz(0.5 ** (ages / half_life), 1.0 * (ages == 0))
    return weights @ values / weights.sum(axis=1, keepdims=True)
