"""The account of a classifier: which columns matter and how, and how often it is right."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpsmith._explain.account import BaseAccount
from gpsmith._explain.accuracy import beats
from gpsmith._explain.findings import Statement
from gpsmith._explain.held_out import how_grouped
from gpsmith._explain.narration.responses import ClassResponse
from gpsmith._explain.narration.statements import in_order, statements
from gpsmith._explain.summary import summary
from gpsmith._explain.words import percent
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._gp.problem import LEFT_OUT_ROWS
from gpsmith._runtime.arrays import Floats, Ints

_WEIGHED = 6  # classes, the commonest


class LeftOutClasses(NamedTuple):
    actual: Ints
    chances: Floats  # (rows, classes)
    how: str

    @property
    def shares(self) -> Floats:
        return np.bincount(self.actual, minlength=self.chances.shape[1]) / len(self.actual)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.chances.argmax(axis=1) == self.actual))


class ClassAccount(BaseAccount):
    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.dataset.schema.classes]

    @property
    def notes(self) -> list[str]:
        return self.dataset.notes() + self._search_notes

    @cached_property
    def left_out(self) -> LeftOutClasses:
        if self.dataset.groups is not None:
            rows, latent = self.member.unseen
            chances = self.member.likelihood.predictive(latent).mean()
            actual = self.dataset.observed.y[rows].astype(np.int64)
            return LeftOutClasses(actual, chances, how_grouped(self.dataset))
        parts = [posterior.left_out(LEFT_OUT_ROWS) for posterior in self.member.posteriors]
        observed = self.dataset.observed.take(parts[0].rows)
        mean, variance = (np.array([part[i] for part in parts]) for i in (1, 2))
        latent = Latent(mean, variance, self.member.noise(observed.X))
        chances = self.member.likelihood.predictive(latent).mean()
        return LeftOutClasses(observed.y.astype(np.int64), chances, parts[0].how)

    @cached_property
    def statements(self) -> list[Statement]:
        """The findings. With several classes, each follows the class that shows it best."""
        if not self._varies:
            return []
        counts = np.bincount(self.dataset.observed.y.astype(int))
        functions = np.argsort(-counts, kind="stable")[:_WEIGHED] if len(self.labels) > 2 else [0]
        found = []
        for k in functions:
            chance = ClassResponse(self.analysis(int(k)))
            subject = "" if len(functions) == 1 else f"{chance.name} "
            found += [
                each._replace(of_class=chance.of_class, subject=subject)
                for each in statements(chance)
            ]
        found.sort(key=lambda each: (each.finding.confidence, abs(each.finding.size)))
        return in_order(list({frozenset(each.columns): each for each in found}.values()))

    @property
    def summary(self) -> str:
        held, name = self.left_out, self.dataset.target_name
        usual, share = self.labels[held.shares.argmax()], percent(held.shares.max())
        left = "that are left out" if self.dataset.groups is None else "in groups that are left out"
        accuracy = (
            f"The likeliest class is right for {held.accuracy:.0%} of rows {left}, "
            f"where always answering “{usual}” is right for {share}."
        )
        if not self.has_structure:
            actual = np.eye(len(self.labels))[held.actual]
            errors = (np.linalg.norm(actual - p, axis=1) for p in (held.chances, held.shares))
            opening = f"{name} is “{usual}” in {share} of the rows"
            return f"{self._without_findings(opening, beats(*errors))} {accuracy}"
        subject = f"The chance that {name} is “{self.labels[1]}”"
        return summary(f"For {name}," if self.labels[2:] else subject, self.shown, accuracy)
