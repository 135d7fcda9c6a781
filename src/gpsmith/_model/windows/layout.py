"""Cut an evenly spaced series into windows: what is known at an origin, and what came next.

Origins lie a stride apart and end with the series, so where the stride is the main cycle they all
have the phase of the coming forecast. Leads come in blocks of a stride.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpsmith._runtime.arrays import Floats, Ints

MOST_WINDOWS = 600  # the latest; a step of their fit then takes about 30 ms
_LEAST_MEMORY = 7  # steps that a window looks back, where the cycle is shorter
_USUAL = 7  # cycles, whose mean is the usual one: a week of days
_LONG_RUN = 28  # cycles, to whose mean the level may return; 2% less error a week ahead
_ECHOES = 4  # of a longer cycle, such as the week, that are averaged
_DELAYS = 7  # steps by which a column without a future may lead the target
_DETAIL = 24  # values that stand for a cycle; finer steps are averaged
_FADES = (1 / 12, 1 / 3, 1.0)  # in cycles, over which the latest surprise may fade


class Driver(NamedTuple):
    """A covariate or a column of the calendar, with NaN where its future is not known."""

    name: str
    values: Floats  # (slots, features), standardised
    has_future: bool


class Windows(NamedTuple):
    """One block of leads from each origin, the earliest first. The last is the forecast's own."""

    origins: Ints  # the slot of lead 1
    slots: Ints  # (windows, leads)
    baseline: Floats  # (windows, leads): the usual cycle at the recent level
    groups: dict[str, Floats]  # the kernel's inputs, each (windows, features)
    basis: Floats  # (windows, leads, features), on which all leads have the same slopes


@dataclass(frozen=True)
class Layout:
    """Lengths are in steps."""

    cycle: int  # the main one, or 1
    stride: int  # the cycle; or 1, where that would leave too few windows
    periods: tuple[float, ...] = ()  # the other cycles

    @property
    def memory(self) -> int:
        return self.cycle * -(-_LEAST_MEMORY // self.cycle)

    def origins(self, n_slots: int) -> Ints:
        return np.arange(n_slots, 2 * self.memory - 1, -self.stride)[:MOST_WINDOWS][::-1]

    def windows(self, z: Floats, drivers: list[Driver], block: int) -> Windows:
        """`z` has no gaps. The drivers go on beyond it, to the end of the block."""
        origins, cycle = self.origins(len(z)), self.cycle
        leads = block * self.stride + np.arange(self.stride)
        slots, recent = origins[:, None] + leads, origins[:, None] + np.arange(-self.memory, 0)
        alike = origins[:, None] + leads % cycle - cycle  # the latest slots at the same phases
        level = z[recent].mean(axis=1, keepdims=True)
        usual = _usual(z, alike, cycle)
        usual_level = _usual(z, recent, cycle).mean(axis=1, keepdims=True)
        baseline = usual - usual_level + level
        surprise = z[recent] - _usual(z, recent - cycle, cycle)
        surprise -= surprise.mean(axis=1, keepdims=True)
        groups = {
            "the last cycle": _coarse(z[recent] - level),
            "the last values": z[recent[:, -2:]] - level,
            "the usual cycle": _coarse(baseline - level),
            "the recent level": np.hstack([level, level - usual_level]),
            "the time of the origin": origins[:, None] * 1.0,
        }
        basis = [z[alike] - baseline, baseline - level, level - usual_level + 0 * baseline]
        basis.append(_long_run(z, origins, _LONG_RUN * self.memory) - level + 0 * baseline)
        basis += [surprise[:, -1:] * np.exp(-leads / (fade * self.memory)) for fade in _FADES]
        for period in [*self.periods, *([cycle] if cycle > self.stride else [])]:
            is_short = period <= _USUAL * max(self.stride, 2)  # so that each phase is well known
            turns = np.outer(slots[:, 0] / period, [1, 2, 3] if is_short else [1])
            groups[f"the phase in a cycle of {period:.6g} steps"] = np.hstack(
                [np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]
            )
            if is_short and period > cycle:
                backs = round(period) * (leads[-1] // round(period) + 1 + np.arange(_ECHOES))
                echoes = [z[np.where(slots >= back, slots - back, alike)] for back in backs]
                thens = [z[np.where(recent >= back, recent - back, recent)] for back in backs]
                groups[f"the values {period:.6g} steps before"] = _coarse(echoes[0] - level)
                for count in 1, _ECHOES:
                    then = np.mean(thens[:count], axis=(0, 2))[:, None] - level
                    basis += [np.mean(echoes[:count], axis=0) - baseline, then + 0 * baseline]
        for column, x, has_future in drivers:
            name = repr(column)
            groups[f"the past of {name}"] = _coarse(x[recent])
            if not has_future:
                groups[f"the latest of {name}"] = _coarse(x[recent[:, -2:]])
                for delay in range(1, _DELAYS + 1):
                    late = x[np.minimum(slots - delay, len(z) - 1)]
                    basis += _features(np.where((leads < delay)[:, None], late, 0))
                continue
            known = ~np.isnan(x[slots[-1]]).any(axis=1)  # a forecast may end within the block
            ahead, before = x[slots[:, known]], x[slots[:, known] - self.stride]
            groups[f"the future of {name}"] = _coarse(ahead)
            groups[f"the change in {name}"] = _coarse(ahead - before)
            for f in (x, x**2) if len(np.unique(x[: len(z)])) > 2 else (x,):
                basis += _features(f[slots] - f[alike]) + _features(
                    f[slots] - _usual(f, alike, cycle)
                )
        return Windows(origins, slots, baseline, groups, np.stack(basis, axis=-1))


def _usual(x: Floats, slots: Ints, cycle: int) -> Floats:
    """Average the slots with those at the same phase in the cycles before, as far as they go."""
    earlier = (slots - k * cycle for k in range(_USUAL))
    return np.mean([x[np.where(each >= 0, each, slots)] for each in earlier], axis=0)


def _long_run(z: Floats, origins: Ints, length: int) -> Floats:
    """Return the mean of so many slots before each origin, as a column."""
    sums, starts = np.append(0.0, z.cumsum()), np.maximum(origins - length, 0)
    return ((sums[origins] - sums[starts]) / (origins - starts))[:, None]


def _features(values: Floats) -> list[Floats]:
    """Split (windows, leads, features) into those of a basis. What is not known counts as 0."""
    return list(np.moveaxis(np.nan_to_num(values), -1, 0))


def _coarse(values: Floats) -> Floats:
    """Return (windows, features) from (windows, steps, ...), with runs of fine steps averaged."""
    n_steps = values.shape[1]
    if n_steps > _DETAIL:
        starts = np.linspace(0, n_steps, _DETAIL, endpoint=False).astype(int)
        values = np.add.reduceat(values, starts, axis=1) * _DETAIL / n_steps
    return values.reshape(len(values), -1)
