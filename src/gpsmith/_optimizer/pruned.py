"""What a trial that was stopped early would have come to."""

from collections.abc import Mapping, Sequence

import numpy as np

Curve = Mapping[int, float]  # the values so far by step; lower is better


def projected(pruned: Sequence[Curve], complete: Sequence[tuple[Curve, float]]) -> list[float]:
    """Return a final value for each pruned curve, or NaN if it has no finite last value.

    A trial is taken to keep its rank among the complete ones, from its last step to the end.
    Behind them all, it stays as far behind as it was. So early and late values become comparable,
    and they need not be in the objective's units.
    """
    finals = []
    for curve in pruned:
        step = max(curve, default=0)
        last = curve.get(step, np.nan)
        pairs = [(_at(other, step), final) for other, final in complete if other]
        pairs = [pair for pair in pairs if np.isfinite(pair).all()]
        if not np.isfinite(last) or not pairs:
            finals.append(last if np.isfinite(last) and not complete else np.nan)
            continue
        then, at_end = np.sort(pairs, axis=0).T
        behind = max(last - then[-1], 0.0) * _exchange_rate(complete)
        finals.append(float(np.interp(last, then, at_end) + behind))
    return finals


def _at(curve: Curve, step: int) -> float:
    return curve[step] if step in curve else curve[min(curve, key=lambda s: abs(s - step))]


def _exchange_rate(complete: Sequence[tuple[Curve, float]]) -> float:
    """Return the units of the objective for one unit of the curves: 1 if they are the same."""
    ends = np.array([(curve[max(curve)], final) for curve, final in complete if curve])
    ends = ends[np.isfinite(ends).all(axis=1)]
    of_curves, of_finals = np.ptp(ends, axis=0) if len(ends) else (0.0, 0.0)
    return float(of_finals / of_curves) if of_curves and of_finals else 1.0
