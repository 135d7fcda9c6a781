"""The account of a fitted model: what it found, how sure that is, and what it left out."""

from functools import cached_property
from typing import Any

import numpy as np

from gpsmith._explain.accuracy import HeldOutAccuracy, accuracy
from gpsmith._explain.alike import together
from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.attribution.answers import Attribution
from gpsmith._explain.directions import direction_clauses
from gpsmith._explain.findings import Finding, Line, Statement, sureness
from gpsmith._explain.folding import folded
from gpsmith._explain.held_out import Check, leave_one_out
from gpsmith._explain.influence import Influence
from gpsmith._explain.narration.noise import noise
from gpsmith._explain.narration.responses import Response
from gpsmith._explain.narration.statements import statements
from gpsmith._explain.scales import Scale
from gpsmith._explain.summary import summary
from gpsmith._explain.term_words import described
from gpsmith._explain.terms import Terms
from gpsmith._explain.timeline import Hints, time_of
from gpsmith._explain.words import listed, percent, position
from gpsmith._model.components import Component, find_components
from gpsmith._model.model import Model
from gpsmith._model.notes import model_notes
from gpsmith._search.trials import Evaluation

_NAMED = 4  # of the findings that fold away
_LEAST_ROWS = 4  # with fewer, a level, a slope and the noise cannot be told apart


class BaseAccount:
    """Everything is worked out when first asked for, so that a fit does not wait for it."""

    def __init__(
        self, model: Model, trials: list[Evaluation], notes: list[str], hints: Hints | None = None
    ):
        self.model, self.trials, self._search_notes = model, trials, notes
        self.dataset, self.member = model.dataset, model.lead
        self.hints = hints or Hints()
        self.time = (
            None if self.dataset.schema.classes else time_of(self.dataset, self.member.kernel)
        )

    def __getstate__(self) -> dict[str, Any]:
        """Return the state to pickle, without the cached properties."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    @cached_property
    def attribution(self) -> Attribution:
        return Attribution(self.model)

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.member)

    def analysis(self, function: int = 0) -> ModelAnalysis:
        influence = self.influence if self.time is None else None
        return ModelAnalysis(self.model, self.terms, self.time, self.hints, influence, function)

    @cached_property
    def influence(self) -> Influence:
        return Influence(self.terms, self.model)

    @property
    def _varies(self) -> bool:
        observed = self.dataset.observed
        return len(observed.y) >= _LEAST_ROWS and bool(np.ptp(observed.y))

    @cached_property
    def statements(self) -> list[Statement]:
        """The findings with their words and parts, but for the noise."""
        raise NotImplementedError

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self.statements]

    @property
    def has_structure(self) -> bool:
        return any(each.is_likely for each in self.statements)

    @property
    def acting(self) -> list[int]:
        """The columns that a likely finding names, the most influential first."""
        named = {j for s in self.statements if s.is_likely for j in s.columns}
        return [j for j in self.influence.ranked if j in named]

    def effects(self, limit: int) -> list[Statement]:
        """Return the likely effects of single columns."""
        found = [each for each in self.statements if each.finding.kind == "effect"]
        return [each for each in found[:limit] if each.is_likely]

    @property
    def summary(self) -> str:
        raise NotImplementedError

    @cached_property
    def lines(self) -> list[Line]:
        """The lines that follow the summary."""
        return self._finding_lines(0.0)

    def _finding_lines(self, total: float) -> list[Line]:
        """Return the lines that list the findings, with shares of the variance `total` unless 0."""
        lines = []
        if self.time is None and len(self.acting) > 1:
            shares = [f"{name} ({percent(t)})" for name, t in self.attribution.totals(self.acting)]
            lead = "Columns that matter, by Sobol's total index (as if they were independent)"
            lines.append(Line(f"{lead}: {listed(shares)}."))
        major, minor = self._folded
        lines += [_line(each, total) for each in major]
        if minor:
            topics = listed(list(dict.fromkeys(each.topic for each in minor)), _NAMED)
            hidden = tuple(_line(each, total) for each in minor)
            lines.append(Line(f"Slight or uncertain: {topics}.", folded=hidden))
        if missed := [each.topic for each in major if each.is_missed and each.is_likely]:
            lines.append(
                Line(f"The model lacks: {listed(missed)}. Another kernel may predict better.")
            )
        if self.time is None and self.has_structure:
            clauses = [c for t in self.terms.signal for c in direction_clauses(self.terms, t)]
            lines += [Line(f"Directions: the model's prediction {c}.") for c in clauses[:1]]
        named = {self.time, *(j for each in self.statements for j in each.columns)}
        told = {name for each in self.statements for name in each.finding.columns}
        idle = [name for j, name in self._given.items() if j not in named and name not in told]
        idle += [what for what, made in self.hints.asked.items() if told.isdisjoint(made)]
        if idle and self.has_structure:
            lines.append(Line(f"No clear effect: {listed(idle)}."))
        return lines

    @cached_property
    def _noise(self) -> list[Statement]:
        return []

    @cached_property
    def _folded(self) -> tuple[list[Statement], list[Statement]]:
        return folded(together(self.statements), sum(each.variance for each in self._noise))

    @property
    def shown(self) -> list[Statement]:
        """Those that do not fold away, with like days joined."""
        return self._folded[0]

    @property
    def _given(self) -> dict[int, str]:
        """The names of the inputs that the user gave, by their place."""
        made = {*self.hints.titles, *self.hints.delays}
        inputs = enumerate(self.dataset.inputs)
        return {j: c.name for j, c in inputs if c.name not in made and c.blank_of is None}

    def _without_findings(self, usual: str, beats_mean: bool) -> str:
        """Return a summary's opening, where `usual` says what the target is on the whole."""
        inputs = listed(list(self._given.values()))
        if beats_mean:
            return f"No one pattern stands out, yet the model predicts from {inputs}: {usual}."
        return f"No structure found: {usual}, and the model predicts no better from {inputs}."

    @property
    def notes(self) -> list[str]:
        raise NotImplementedError

    def text(self) -> str:
        return "\n".join([self.summary, *map(str, self.lines), *self.notes])


class Account(BaseAccount):
    """Of a regression."""

    @property
    def notes(self) -> list[str]:
        guesses = [] if self.time is None else Scale(self.dataset, self.time).assumption()
        return model_notes(self.model) + self._search_notes + guesses

    @cached_property
    def unworded(self) -> dict[int, Component]:
        return find_components(self.member)

    @cached_property
    def left_out(self) -> Check:
        return leave_one_out(self.model.lead_member, self.model.group_scale)

    @cached_property
    def response(self) -> Response:
        return Response(self.analysis())

    @cached_property
    def statements(self) -> list[Statement]:
        return statements(self.response) if self._varies else []

    @cached_property
    def _noise(self) -> list[Statement]:
        if not self._varies:
            return []
        is_split = self._is_along_time or self.dataset.groups is not None
        is_modelled = self.has_structure and not is_split
        return [noise(self.response.analysis, self.left_out if is_modelled else None)]

    @property
    def _is_along_time(self) -> bool:
        """Whether the split holds all that the model does, which in a table it need not."""
        return self.time is not None and self.time == self.dataset.schema.axis

    @cached_property
    def accuracy(self) -> HeldOutAccuracy:
        return accuracy(self.model)

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in (*self.statements, *self._noise)]

    @cached_property
    def components(self) -> dict[int, Component]:
        """The components by their term, the largest first, with their descriptions."""
        response = self.response if self._varies else None
        return described(self.unworded, self.terms, response, self.statements)

    @property
    def gist(self) -> str:
        """The summary's patterns alone."""
        name = self.dataset.target_name
        return (
            summary(name, self.shown, "") if self.has_structure else f"{name} has no clear pattern."
        )

    @property
    def summary(self) -> str:
        name, y = self.dataset.target_name, self.dataset.observed.y
        if self.has_structure:
            return summary(name, self.shown, self.accuracy.sentence)
        usual = f"{name} is {position(float(np.median(y)), 3 * float(np.ptp(y)))}"
        if not np.ptp(y):
            return f"No structure found: {usual} throughout."
        usual = usual.replace(f"{name} is ", f"{name} is around ", 1)
        if not self._varies:
            return f"The rows are too few to say more than that {usual}."
        return f"{self._without_findings(usual, self.accuracy.beats_mean)} {self.accuracy.sentence}"

    @cached_property
    def lines(self) -> list[Line]:
        total = 0.0
        if self._is_along_time:
            has_rest = any(each.finding.kind in ("drift", "variation") for each in self.statements)
            counted = [each for each in self.statements if each.is_likely or not has_rest]
            total = sum(each.variance for each in (*counted, *self._noise))
        of_noise = [Line(each.finding.text, _share(each, total)) for each in self._noise]
        return self._finding_lines(total) + of_noise


def _line(statement: Statement, total: float) -> Line:
    aside = _share(statement, total), sureness(statement.finding)
    return Line(statement.finding.text, "; ".join(filter(None, aside)))


def _share(statement: Statement, total: float) -> str:
    """An uncertain finding has none, as the variation holds it too."""
    is_shared = total and statement.is_likely
    return f"{percent(statement.variance / total)} of the variance" if is_shared else ""
