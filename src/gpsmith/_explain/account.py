"""The account of a fitted model: what it found, how sure that is, and what it left out."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpsmith._explain.cycles import read_cycles
from gpsmith._explain.findings import Finding, TermReading
from gpsmith._explain.held_out import HeldOut, leave_one_out
from gpsmith._explain.influence import Influence
from gpsmith._explain.levels import read_levels
from gpsmith._explain.noise import noise_sentence, read_noise
from gpsmith._explain.scales import Scale
from gpsmith._explain.series import SeriesParts
from gpsmith._explain.table import column_sentences, read_table
from gpsmith._explain.terms import Terms
from gpsmith._explain.words import listed, percent, position
from gpsmith._model.components import Component
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.notes import model_notes
from gpsmith._search.trials import Evaluation

_LEAST_GAIN = 8.0  # n·ln(variance/error) on left-out rows, below which the mean does as well
_VERDICTS = ((0.95, "very likely"), (0.7, "likely"), (0.0, "uncertain"))


class Line(NamedTuple):
    text: str
    aside: str = ""  # its share of the variance, and how sure it is
    sentences: tuple[str, ...] = ()  # of `text`, if it has several

    def __str__(self) -> str:
        return f"{self.text} ({self.aside})" if self.aside else self.text


class Account:
    """Everything is worked out when first asked for, so that a fit does not wait for it."""

    def __init__(
        self,
        model: Model,
        components: dict[int, Component],
        trials: list[Evaluation],
        notes: list[str],
    ):
        self.model, self.trials, self._components = model, trials, components
        self.training, self.terms = model.training, Terms(model.members[0])
        self._search_notes = notes

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves out what has been worked out."""
        return type(self), (self.model, self._components, self.trials, self._search_notes)

    @property
    def notes(self) -> list[str]:
        guesses = Scale(self.training).assumption() if self.training.schema.is_curve else []
        return model_notes(self.model) + self._search_notes + guesses

    @cached_property
    def left_out(self) -> HeldOut:
        return leave_one_out(self.terms.member)

    @cached_property
    def influence(self) -> Influence:
        return Influence(self.terms)

    @cached_property
    def _reading(self) -> TermReading:
        if not np.ptp(self.training.data.y) or not np.ptp(self.training.data.X, axis=0).any():
            return TermReading()
        is_series = self.training.schema.is_curve
        reading = _read_series(self.terms) if is_series else read_table(self.influence)
        if -len(self.left_out.rows) * math.log(self.left_out.unexplained + 1e-300) < _LEAST_GAIN:
            kept = [finding for finding in reading.findings if finding.kind == "changing noise"]
            return TermReading(
                kept, noise_terms=list(self._components), idle_cycles=reading.idle_cycles
            )
        return reading

    @property
    def findings(self) -> list[Finding]:
        return self._reading.findings

    @property
    def has_structure(self) -> bool:
        return any(finding.kind != "changing noise" for finding in self.findings)

    @cached_property
    def components(self) -> dict[int, Component]:
        """The components by their term, the largest first, with their descriptions."""
        idle = self._reading.idle_cycles
        return {
            t: replace(c, description=self._description(t), periods=[] if t in idle else c.periods)
            for t, c in self._components.items()
        }

    def found_in(self, t: int) -> list[Finding]:
        return [finding for finding in self.findings if finding.term == t]

    def _description(self, t: int) -> str:
        if found := self.found_in(t):
            return " ".join(finding.text for finding in found)
        if not self.terms.names(t):
            return "A constant level."
        if t in self._reading.noise_terms:
            return "Part of the noise."
        return self._reading.remarks.get(t, "Too small to tell from the noise.")

    @cached_property
    def lines(self) -> list[Line]:
        lines = [] if self.has_structure else [self._nothing_found()]
        if self.has_structure and not self.training.schema.is_curve:
            first, *others = column_sentences(self.influence)
            lines += [Line(first, self._column_support()), *map(Line, others)]
        noise_share = 1.0
        for t, component in self.components.items():
            found, is_noise = self.found_in(t), t in self._reading.noise_terms
            noise_share -= 0.0 if is_noise else component.variance_share
            if found or t in self._reading.remarks:
                share = [] if is_noise else [f"{percent(component.variance_share)} of the variance"]
                aside = "; ".join(share + self._support(found))
                lines.append(Line(component.description, aside, tuple(f.text for f in found)))
        if np.ptp(self.training.data.y):
            noise = noise_sentence(self.terms, self._noise_terms())
            lines.append(Line(noise, f"{percent(noise_share)} of the variance"))
        return lines

    def _noise_terms(self) -> list[int]:
        """Return the terms whose prior variance is scatter between rows."""
        if self.has_structure:
            return self._reading.noise_terms
        return [t for t in self._reading.noise_terms if t not in self.terms.signal]

    def text(self) -> str:
        return "\n".join([*map(str, self.lines), *self.notes])

    def _nothing_found(self) -> Line:
        y = self.training.y[self.training.rows]
        level = position(float(self.training.warping.restore(np.zeros(1))[0]), float(np.ptp(y)))
        inputs = listed([column.name for column in self.training.inputs])
        name = self.training.target_name
        text = f"No structure found: {name} stays around {level}, whatever the value of {inputs}."
        if not self.training.schema.is_curve or not np.ptp(y) or not self._rivals:
            return Line(text)
        empty = [all(f.kind == "changing noise" for f in found) for found in self._rival_findings]
        return Line(text, self._verdict(empty))

    @cached_property
    def _rivals(self) -> list[Member]:
        """The other members, but for one that the search never scored and only helps forecasts."""
        tried = {trial.kernel for trial in self.trials}
        return [member for member in self.model.members[1:] if member.kernel in tried]

    @cached_property
    def _rival_findings(self) -> list[list[Finding]]:
        return [_read_series(Terms(member)).findings for member in self._rivals]

    def _support(self, found: list[Finding]) -> list[str]:
        """Say how far the other good candidates of a search agree with a series' findings."""
        if not self.trials or not self.training.schema.is_curve:
            return []
        phrases = []
        for finding in found:
            alike = [[f for f in rival if finding.resembles(f)] for rival in self._rival_findings]
            agrees = [bool(matches) for matches in alike]
            same = [any(f.kind == finding.kind for f in matches) for matches in alike]
            phrase = self._verdict(agrees)
            if self._weight(same) < 0.7 * self._weight(agrees):
                phrase += ", though not on whether its size changes"
            phrases.append(phrase)
        if len(set(phrases)) > 1:
            return [f"{f.kind} {phrase}" for f, phrase in zip(found, phrases, strict=True)]
        return phrases[:1]

    def _column_support(self) -> str:
        if not self.trials:
            return ""
        rivals = [set(Influence(Terms(member)).seen) for member in self._rivals]
        return self._verdict([seen.issuperset(self.influence.major) for seen in rivals])

    def _weight(self, agrees: list[bool]) -> float:
        weights = [member.weight for member in (self.model.members[0], *self._rivals)]
        return float(np.average([True, *agrees], weights=weights))

    def _verdict(self, agrees: list[bool]) -> str:
        if not agrees:
            return "no other good candidate to compare with"
        weight = self._weight(agrees)
        word = next(word for least, word in _VERDICTS if weight >= least)
        text = f"{word}: {1 + sum(agrees)} of {1 + len(agrees)} good candidates agree"
        return text if all(agrees) else f"{text}, with {percent(weight)} of the weight"


def _read_series(terms: Terms) -> TermReading:
    series, reading = SeriesParts(terms), TermReading()
    read_cycles(series, reading)
    read_levels(series, reading)
    read_noise(series, reading)
    return reading
