"""The account of a classifier: which columns matter and how, and how often it is right."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpsmith._explain.account import Line
from gpsmith._explain.influence import Influence
from gpsmith._explain.scales import Scale
from gpsmith._explain.table import ranking_sentences
from gpsmith._explain.terms import Terms
from gpsmith._explain.words import percent
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.trials import Evaluation

_ROWS = 4000  # left out, where that is slow
_LEAST_GAIN = 4.0  # in log probability over the classes' shares, which chance seldom gives
_DESCRIBED_COLUMNS = 3
_POINTS, _BACKGROUND = 16, 60  # along a column, and the rows that each averages over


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

    @property
    def gain(self) -> float:
        """The log probability, over that of always giving the classes' shares."""
        given = self.chances[np.arange(len(self.actual)), self.actual]
        return float(np.log((given + 1e-300) / self.shares[self.actual]).sum())


class ClassAccount:
    """Everything is worked out when first asked for, and concerns the chosen candidate."""

    def __init__(self, model: Model, trials: list[Evaluation], notes: list[str]):
        self.model, self.trials, self._search_notes = model, trials, notes
        self.training, self.member = model.training, model.members[0]
        self.labels = [str(label) for label in self.training.schema.classes]
        self._curves: dict[int, tuple[Floats, Floats]] = {}

    @property
    def notes(self) -> list[str]:
        return self.training.notes() + self._search_notes

    @cached_property
    def left_out(self) -> LeftOutClasses:
        parts = [posterior.left_out(_ROWS) for posterior in self.member.posteriors]
        observed = self.training.observed.take(parts[0].rows)
        mean, variance = (np.array([part[i] for part in parts]) for i in (1, 2))
        latent = Latent(mean, variance, self.member.noise(observed.X))
        chances = self.member.likelihood.predictive(latent).mean()
        return LeftOutClasses(observed.y.astype(np.int64), chances, parts[0].how)

    @cached_property
    def influence(self) -> Influence:
        return Influence(Terms(self.member))

    @property
    def has_structure(self) -> bool:
        return self.left_out.gain >= _LEAST_GAIN and bool(self.influence.seen)

    def curves(self, j: int) -> tuple[Floats, Floats]:
        """Return points along a column, and the average chances there as (points, classes)."""
        if j not in self._curves:
            grid = self.influence.grid(j, _POINTS)
            X = self.influence.scenarios([j], grid, _BACKGROUND)
            chances = self.member.likelihood.predictive(
                self.member.latent(np.vstack(list(X)))
            ).mean()
            self._curves[j] = grid, chances.reshape(*X.shape[:2], -1).mean(axis=1)
        return self._curves[j]

    def column_sentence(self, j: int) -> str:
        """Follow the class whose chance the column moves most; of two, the second."""
        (grid, chances), scale = self.curves(j), Scale(self.training, j)
        k = int(np.ptp(chances, axis=0).argmax()) if len(self.labels) > 2 else 1
        y, chance = chances[:, k], f"the chance of “{self.labels[k]}”"
        if scale.column.kind != "category" and abs(y[-1] - y[0]) >= 0.7 * np.ptp(y) > 0:
            return (
                f"As {scale.name} goes from {scale.point(grid[0])} to {scale.point(grid[-1])}, "
                f"{chance} {'rises' if y[-1] > y[0] else 'falls'} from {y[0]:.0%} to {y[-1]:.0%} "
                "on average."
            )
        return (
            f"On average, {chance} is highest ({y.max():.0%}) where {scale.name} is "
            f"{scale.point(grid[y.argmax()])}, and lowest ({y.min():.0%}) where it is "
            f"{scale.point(grid[y.argmin()])}."
        )

    @cached_property
    def lines(self) -> list[Line]:
        held, name = self.left_out, self.training.target_name
        usual, share = self.labels[held.shares.argmax()], percent(held.shares.max())
        if not self.has_structure:
            return [
                Line(
                    f"No structure found: whatever the inputs, {name} is “{usual}” in {share} of "
                    "the rows."
                )
            ]
        first, *others = ranking_sentences(self.influence)
        effects = map(self.column_sentence, self.influence.major[:_DESCRIBED_COLUMNS])
        accuracy = (
            f"Accuracy: the likeliest class is right for {held.accuracy:.0%} of rows that are "
            f"left out, where always answering “{usual}” is right for {share}."
        )
        return [Line(text) for text in (first, *effects, *others, accuracy)]

    def text(self) -> str:
        return "\n".join([*map(str, self.lines), *self.notes])
