"""Which findings a reader should see at first, and which hardly matter."""

import math

import numpy as np

from gpsmith._explain.findings import Statement

_MOST_SHOWN = 8
_SLIGHT, _SLIGHT_IF_UNSURE = 0.05, 0.3  # of the largest finding's swing
_SWING = 3.0  # standard deviations, between the usual highs and lows of what scatters


def folded(found: list[Statement], noise: float) -> tuple[list[Statement], list[Statement]]:
    """Split findings, which come in order, into those to show and those to fold away.

    A likely one is shown if it stands out from the `noise`, a variance, however it compares with
    the largest: a season matters beside any trend.
    """
    swings = [float(np.ptp(each.part)) + _SWING * math.sqrt(each.apart) for each in found]
    most, has_drift = max(swings, default=0.0), any(each.is_plain for each in found)
    least = min(_SLIGHT * most, _SWING * math.sqrt(noise) or math.inf)
    major, minor = list[Statement](), list[Statement]()
    for each, swing in zip(found, swings, strict=True):
        if each.is_likely:
            is_shown = swing >= least or not major
        else:  # a drift has told what an uncertain trend or shift would
            is_told = has_drift and each.finding.kind in ("trend", "shift")
            is_shown = swing >= _SLIGHT_IF_UNSURE * most and not is_told
        (major if is_shown and len(major) < _MOST_SHOWN else minor).append(each)
    return major, minor
