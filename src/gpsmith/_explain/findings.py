"""What a model found, as data. The words, the JSON and the reports are all made from these."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit

from gpsmith._runtime.arrays import Floats

Kind = Literal[
    "trend", "drift", "cycle", "shift", "event", "variation", "effect", "interaction", "noise"
]

VERY_LIKELY, LIKELY = 0.95, 0.7
Z95 = 1.959964
_SUREST = 0.999  # no account of the rows is so complete as to promise more


@dataclass(frozen=True)
class Finding:
    """One thing that the data show.

    Attributes
    ----------
    kind : str
        "trend", "drift", "cycle", "shift", "event", "variation", "effect", "interaction" or
        "noise". A drift is a course that the level took, which may or may not be a trend.
    columns : list of str
        The columns that it concerns.
    text : str
        The finding in words, which may change between releases.
    size : float
        In the target's units, and for classes a probability. It is the signed change of a trend, a
        drift, a shift, an event or an effect that goes one way; the swing of a cycle, an
        interaction or any other effect; and the standard deviation of variation and of noise.
    confidence : float
        The probability that it is real, against the best account of the data without it.
    period : float or None
        Of a cycle, in the column's unit, and in days for dates.
    at : timestamp, float or None
        When a shift happens, or a single event starts.
    """

    kind: Kind
    columns: list[str]
    text: str
    size: float
    confidence: float
    period: float | None = None
    at: Any = None


class Picture(NamedTuple):
    """A curve to draw. The rows of `band` are its lower edge, the line and its upper edge."""

    title: str
    x: Any  # an array of numbers or dates, or a list of labels
    band: Floats
    x_label: str
    y_label: str
    ticks: dict[float, str] | None = None


def band_of(mean: Floats, sd: Floats) -> Floats:
    """Return the 95% band of a normal curve, as `Picture` holds it."""
    return mean + Z95 * sd * np.array([[-1], [0], [1]])


class Clause(NamedTuple):
    """Words for the summary, to follow the target's name. A verb that matters there is apart."""

    verb: str
    rest: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.rest}" if self.rest else self.verb


class Occasion(NamedTuple):
    """The effect of a holiday or the like."""

    name: str
    target: str
    change: str  # as in "about 200 lower"

    def text(self, confidence: float) -> str:
        label = self.name[0].upper() + self.name[1:]
        return worded(label, f"{self.target} is {self.change} than usual", confidence)

    def clause(self) -> Clause:
        return Clause("is", f"{self.change} on {self.name}")


class Statement(NamedTuple):
    """A finding, with what the description and the report need beside it."""

    finding: Finding
    clause: Clause
    part: Floats = np.zeros(1)  # its share of the standardised target, at each row
    picture: Picture | None = None
    columns: tuple[int, ...] = ()  # but for time
    topic: str = ""  # the same for its like in another series, as in "a weekly cycle"
    of_class: int = 1  # the class whose chance it follows
    subject: str = ""  # of the clause, where that is not the summary's
    occasion: Occasion | None = None
    apart: float = 0.0  # the variance of what `part` does not hold
    outlook: str = ""  # for the summary: whether the forecast goes on like this
    is_plain: bool = False  # that it happened; its confidence is that it lasts
    is_missed: bool = False  # the rows show it, and the model does not predict it

    @property
    def variance(self) -> float:
        return float(self.part.var()) + self.apart

    @property
    def is_likely(self) -> bool:
        return self.finding.confidence >= LIKELY


class Line(NamedTuple):
    text: str
    aside: str = ""  # its share of the variance, and how sure it is
    folded: tuple["Line", ...] = ()  # findings that hardly matter, which `text` only names

    def __str__(self) -> str:
        return f"{self.text} ({self.aside})" if self.aside else self.text


def confidence(log_odds: float) -> float:
    return min(round(float(expit(log_odds)), 3), _SUREST)


def sureness(finding: Finding) -> str:
    if finding.confidence < LIKELY:
        return "uncertain: the data cannot tell it from chance"
    return "very likely" if finding.confidence >= VERY_LIKELY else "likely"


def worded(label: str, sentence: str, confidence: float) -> str:
    """Return "label: sentence.", with "perhaps" after the label if the finding is uncertain."""
    return f"{label}{', perhaps' * (confidence < LIKELY)}: {sentence}."
