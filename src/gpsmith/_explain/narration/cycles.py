"""A cycle's period, its size, how that changes, and its typical shape."""

import math
from calendar import day_name, month_name
from typing import NamedTuple

import numpy as np

from gpsmith._data.calendar.frequency import DAYS
from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.evidence.breakdown import Breakdown
from gpsmith._explain.evidence.claims import NEAR, Claim
from gpsmith._explain.evidence.cycles import correction, drifts, with_lower_harmonics
from gpsmith._explain.findings import Clause, Finding, Picture, Statement, band_of, worded
from gpsmith._explain.words import about, digits_for, from_to, listed
from gpsmith._runtime.arrays import Floats, Ints

_RHYTHMS = {"hour": "Hourly", "day": "Daily", "week": "Weekly", "year": "Yearly"}
_WINDOWS, _PHASES = 24, 366
_GROWTH = 1.5  # the ratio of sizes that counts as a change
_CLEAR = 0.12  # the doubt in a swing, below which its peak is named
_TIED = 3.5  # standard errors; the range of five equal days stays within it nine times in ten
_DAYS_OF_WEEK, _MONTHS = [*day_name], [*month_name][1:]


class _Shape(NamedTuple):
    """The part of a cycle that never changes, at one row for each phase."""

    rows: Ints
    phases: Floats
    curve: Floats
    errors: Floats


def _name(analysis: ModelAnalysis, claim: Claim) -> str:
    periods = analysis.timeline.periods.items()
    return next((name for name, p in periods if analysis.rows.span / p == claim.place), "")


def _phases(analysis: ModelAnalysis, name: str, frequency: float) -> Floats:
    """Return each row's phase in [0, 1): for dates, from midnight, Monday or January."""
    time = analysis.timeline
    if time.has_dates and name in DAYS:
        days = time.local.to_numpy("M8[s]").astype(np.int64) / 86400
        if name == "year":
            return (time.local.day_of_year.to_numpy() - 1 + days % 1) / 366
        return ((days + 3 * (name == "week")) / DAYS[name] + 1e-9) % 1  # 1970 began on a Thursday
    origin = time.scale.value(time.scale.low) / time.scale.column.scale / analysis.rows.span
    return ((analysis.rows.t + origin) * frequency + 1e-9) % 1


def _shape(split: Breakdown, claims: list[Claim], phases: Floats) -> _Shape | None:
    blocks = [block for claim in claims for block in split.blocks(claim) if block.name == "shape"]
    if not blocks:
        return None
    rows = np.unique((phases * _PHASES).astype(int), return_index=True)[1]
    B = np.hstack([block.basis[rows] for block in blocks])
    return _Shape(rows, phases[rows], *split.contrast(blocks, B))


def cycle(analysis: ModelAnalysis, claim: Claim) -> Statement:
    time, split, sure = analysis.timeline, analysis.split, analysis.confidence(claim)
    blocks, part = split.blocks(claim), analysis.part(claim)
    order = math.gcd(*(k for block in blocks for k in block.harmonics))  # as of a half-year alone
    name, frequency = _name(analysis, claim) if order == 1 else "", order * claim.place
    length = analysis.rows.span / frequency
    period, every = length * time.scale.column.scale, time.scale.every(length)
    if _name(analysis, claim) in _RHYTHMS and time.scale.days:
        period = DAYS[_name(analysis, claim)] / time.scale.days / order
        every = time.scale.every(period / time.scale.column.scale)
    elif not claim.is_known:
        roughly = drifts(split, claim)
        digits = 2 if roughly else digits_for(claim.place, correction(split, claim)[1], 4)
        every = time.scale.every(length, max(digits, 2), roughly=roughly)
    elif analysis.member.cov.limits:  # the user's own value
        every = time.scale.every(length, 6)
    phases = _phases(analysis, name, frequency)
    shape = _shape(split, [claim], phases)
    levels, sizes = _sizes(analysis, claim, frequency, shape)
    doubt, size = _doubt(analysis, claim, shape), float(np.median(sizes))
    swing, label = _swing(levels, sizes, doubt), "Cycle"
    sentence = f"{analysis.name} repeats {every}, with a swing from trough to peak {swing}"
    if shape and doubt < _CLEAR:
        sentence += _peaks(analysis, name, claim, shape)
    if name in _RHYTHMS:
        label = f"{_RHYTHMS[name]} cycle"
    elif _follows_weekdays(analysis, period):
        label, sentence = "Trading days", f"{sentence}, as the weekdays in a month do"
    finding = Finding("cycle", [time.name], worded(label, sentence, sure), size, sure, period)
    clause = Clause(
        "repeats",
        f"{every} with a swing {swing.replace(' with the level', '').replace(', from', ' from')}",
    )
    topic = f"a cycle of {time.length(1 / frequency)}"
    topic = f"a {_RHYTHMS[name].lower()} cycle" if name in _RHYTHMS else topic
    topic = "an effect of trading days" if label == "Trading days" else topic
    picture = _picture(analysis, claim, name, period, phases)
    return Statement(finding, clause, part, picture, topic=topic)


def _follows_weekdays(analysis: ModelAnalysis, period: float) -> bool:
    """Say whether a period is the week, as monthly rows see it or its second harmonic."""
    time, weeks = analysis.timeline, DAYS["month"] / DAYS["week"]
    if not 27 < time.days_apart < 32:
        return False
    aliases = np.abs((weeks * np.array([1, 2]) + 0.5) % 1 - 0.5)  # in repeats a month
    return bool(
        np.isclose(DAYS["month"] / (period * (time.scale.days or 1.0)), aliases, NEAR).any()
    )


def _doubt(analysis: ModelAnalysis, claim: Claim, shape: _Shape | None) -> float:
    if shape is None or not np.ptp(shape.curve):
        return analysis.doubt(claim)
    ends = shape.errors[[shape.curve.argmin(), shape.curve.argmax()]]
    return float(np.hypot(*ends) / np.ptp(shape.curve))


def _sizes(analysis: ModelAnalysis, claim: Claim, frequency: float, shape: _Shape | None) -> Floats:
    """Return the level and the swing, in stretches of whole repeats."""
    split, t = analysis.split, analysis.rows.t
    part, steady = analysis.part(claim), split.part(claim, "shape")
    windows = _stretches(np.minimum(t * frequency // 1, max(frequency // 1 - 1, 0)))
    found = []
    for window in np.unique(windows):
        rows = windows == window
        ends = np.array([part[rows].min(), part[rows].max()])
        if shape and (usual := steady[rows].std()):  # the rows may miss the peak
            ends = np.array([shape.curve.min(), shape.curve.max()]) * part[rows].std() / usual
        level = analysis.level[rows].mean()
        found.append((analysis.restore(level), np.ptp(analysis.restore(level + ends))))
    return np.array(found, dtype=np.float64).T


def _stretches(repeats: Floats) -> Floats:
    """Join the rows' repeats into stretches with about equal numbers of rows."""
    middles = np.searchsorted(repeats, repeats) + np.searchsorted(repeats, repeats, "right")
    return _WINDOWS * middles // (2 * len(repeats))


def _swing(levels: Floats, sizes: Floats, doubt: float) -> str:
    ends = max(1, len(sizes) // 8)
    first, last = float(sizes[:ends].mean()), float(sizes[-ends:].mean())
    low, middle, high = np.quantile(sizes, [0.1, 0.5, 0.9])
    error = max(doubt, 0.03) * middle  # a stretch's own is less sure than the whole's
    is_steady = max(first, last) < _GROWTH * min(first, last) or abs(last - first) < 4 * error
    if not is_steady and abs(_correlation(np.arange(float(len(sizes))), sizes)) > 0.8:
        verb = "grows" if last > first else "shrinks"
        cause = " with the level" if _follows(levels, sizes) else ""
        return f"that {verb}{cause}, {from_to(first, last, 2 * error)}"
    if high > 2 * low and high - low > 4 * error:
        return f"that varies between {about(low, error, 2)} and {about(high, error, 2)}"
    return f"of about {about(middle, doubt * middle, 2)}"


def _follows(levels: Floats, sizes: Floats) -> bool:
    """Say whether the size is about proportional to a power of the level, from 0.4 to 2."""
    if min(levels.min(), sizes.min()) <= 0 or _correlation(levels, sizes) < 0.9:
        return False
    return bool(0.4 <= np.log(sizes).std() / np.log(levels).std() <= 2)


def _correlation(a: Floats, b: Floats) -> float:
    spread = a.std() * b.std()
    return float(np.mean((a - a.mean()) * (b - b.mean())) / spread) if spread else 0.0


def _peaks(analysis: ModelAnalysis, name: str, claim: Claim, shape: _Shape) -> str:
    time = analysis.timeline
    if name == "year" and (time.has_dates or time.scale.holds_years):
        top, bottom = (time.season(shape.rows[f(shape.curve)]) for f in (np.argmax, np.argmin))
        return f"; it is highest {top} and lowest {bottom}" if top != bottom else ""
    if not time.has_dates or name not in ("day", "week"):
        return ""
    stamps, curve = time.local[shape.rows], shape.curve
    if name == "week" and len(curve) > 14:
        days = stamps.day_of_week.to_numpy()
        groups = [curve[days == day] for day in np.unique(days)]
        spreads = np.array([group.std() for group in groups])
        odd = np.unique(days)[spreads > 1.5 * np.median(spreads)]
        if len(odd) and np.mean(spreads**2) > curve.var() / 3:
            return f"; the day's shape differs on {listed([_DAYS_OF_WEEK[day] for day in odd])}"
    if name == "week":
        return _days(stamps.day_of_week.to_numpy(), shape)
    high, low = (f"{stamp:%H:%M}" for stamp in stamps[[curve.argmax(), curve.argmin()]])
    return f"; it is highest around {high} and lowest around {low}" if high != low else ""


def _days(days: Ints, shape: _Shape) -> str:
    """Name the highest and the lowest days, each with those that cannot be told from it."""
    known = np.unique(days)
    means = np.array([shape.curve[days == day].mean() for day in known])
    error = shape.errors.mean() / math.sqrt(len(days) / len(known))
    tie, told = min(_TIED * error, np.ptp(means) / 2), []
    for word, gaps in (("highest", means.max() - means), ("lowest", means - means.min())):
        tied = known[gaps < tie].tolist()
        if tied == [0, 1, 2, 3, 4]:
            told.append(f"{word} on weekdays")
        elif 0 < len(tied) <= 3:
            told.append(f"{word} on {listed([_DAYS_OF_WEEK[day] for day in tied])}")
    return f"; it is {(', and ' if ' and ' in ''.join(told) else ' and ').join(told)}" * bool(told)


def _picture(
    analysis: ModelAnalysis, claim: Claim, name: str, period: float, phases: Floats
) -> Picture | None:
    """Return the curve of one typical cycle. A week is drawn with its daily cycle."""
    time = analysis.timeline
    days = [c for c in analysis.claims("cycle") if name == "week" and _name(analysis, c) == "day"]
    split = with_lower_harmonics(analysis.split, claim) if name else analysis.split
    if (shape := _shape(split, [claim, *days], phases)) is None:
        return None
    band = analysis.restore(band_of(analysis.level.mean() + shape.curve, shape.errors))
    ticks = {
        "day": {h / 24: f"{h:02}:00" for h in range(0, 25, 6)},
        "week": {i / 7: day[:3] for i, day in enumerate(_DAYS_OF_WEEK)},
        "year": {i / 12: month[0] for i, month in enumerate(_MONTHS)},
    }.get(name if time.has_dates or (name == "year" and time.scale.holds_years) else "")
    if ticks:
        return Picture(f"A typical {name}", shape.phases, band, "", analysis.name, ticks)
    label = "days into the cycle" if time.has_dates else f"{time.name}, within the cycle"
    title = f"A typical {name if name in _RHYTHMS else 'cycle'}"
    return Picture(title, shape.phases * period, band, label, analysis.name)
