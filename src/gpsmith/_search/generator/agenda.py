"""The edits that a search has open, with what earlier edits like them gained."""

import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from gpsmith._kernels.expression import Kernel, length
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.edits import Edit
from gpsmith._search.generator.menu import Menu
from gpsmith._search.generator.residuals import ColumnOrders, squash
from gpsmith._search.openings import openings
from gpsmith._search.trials import Context, Evaluation

# The leaders, whose edits are on offer: two, and one more for so many fits, up to a dozen.
_FIRST_LEADERS, _FITS_PER_LEADER, _MOST_LEADERS = 2, 16, 12
# Scores that are no log probabilities are scaled so that the best leads the median by this much,
# which is usual in the training logs.
_USUAL_LEAD = 8.0
_WORST_GAIN = -100.0  # stands for a failure


class Offers(NamedTuple):
    edits: list[tuple[Edit, Menu]]
    features: Floats
    gaps: Floats  # from the best score down to each one's parent


class Agenda:
    def __init__(self, context: Context):
        self._context, reader = context, context.reader
        self._sight = (reader, ColumnOrders(context.grammar)) if reader else None
        self._beginnings = openings(context.grammar)
        self._menus: dict[Kernel, tuple[Menu, Ints]] = {}
        self._keys: dict[Hashable, int] = {}
        self._records = np.zeros((0, 3))  # for each key: tries, and the mean and the latest gain

    def offers(self) -> Offers | None:
        """Return the leaders' edits that have not been scored."""
        seen, unit = self._context.seen, self._unit()
        ranked = sorted(seen.values(), key=lambda trial: (-trial.score, length(trial.kernel)))
        edits: list[tuple[Edit, Menu]] = []
        blocks, gaps = [], []
        for trial in ranked:
            menu, keys = self.open(trial)
            if left := [i for i, edit in enumerate(menu.edits) if edit.kernel not in seen]:
                gap = min(_difference(ranked[0], trial) / unit, -_WORST_GAIN)
                edits += [(menu.edits[i], menu) for i in left]
                blocks.append(self.describe(menu, keys, left, gap))
                gaps += [gap] * len(left)
            if len(blocks) == min(_FIRST_LEADERS + len(seen) // _FITS_PER_LEADER, _MOST_LEADERS):
                break
        kept = {trial.kernel for trial in ranked[: 2 * (ranked.index(trial) + 1)]}
        self._menus = {kernel: entry for kernel, entry in self._menus.items() if kernel in kept}
        return Offers(edits, np.vstack(blocks), np.array(gaps)) if edits else None

    def open(self, trial: Evaluation) -> tuple[Menu, Ints]:
        """Return a trial's menu, and the numbers of each edit's keys."""
        if trial.kernel not in self._menus:
            menu = Menu(trial, self._context.grammar, self._beginnings, self._sight)
            numbers = [self._numbers(edit, trial.kernel) for edit in menu.edits]
            self._menus[trial.kernel] = menu, np.array(numbers)
        return self._menus[trial.kernel]

    def describe(self, menu: Menu, keys: Ints, rows: list[int], gap: float) -> Floats:
        self._make_room()
        records = self._records[keys[rows]]
        records[..., 0] = np.log1p(records[..., 0])
        search = [math.log1p(gap), math.log(len(self._context.seen) / 20), self._sight is None]
        blocks = menu.features[rows], records.reshape(len(rows), -1), np.array([search] * len(rows))
        return np.hstack(blocks).astype(np.float32)

    def record(self, edit: Edit, parent: Evaluation) -> float:
        """Take note of a scored edit, and return its gain."""
        gain = _difference(self._context.seen[edit.kernel], parent) / self._unit()
        gain = float(np.clip(gain, _WORST_GAIN, 1e4))
        numbers = self._numbers(edit, parent.kernel)
        self._make_room()
        tries, mean, _ = self._records[numbers].T
        latest = np.full(len(numbers), squash(gain))
        self._records[numbers] = np.c_[tries + 1, mean + (latest - mean) / (tries + 1), latest]
        return gain

    def _numbers(self, edit: Edit, parent: Kernel) -> list[int]:
        """Return the indices of the seven groups of similar edits to which this one belongs."""
        _, move, new, subject, old, columns = edit
        kinds, own = tuple(factor.name for factor in new), self._number(parent)
        keys = (
            (0, move, new, subject, old),
            (1, move, new, columns),
            (2, subject, old, move == "multiply"),
            (3, move),
            (4, kinds),
            (5, own, move),
        )
        return [own, *map(self._number, keys)]

    def _number(self, key: Hashable) -> int:
        return self._keys.setdefault(key, len(self._keys))

    def _make_room(self) -> None:
        if len(self._keys) > len(self._records):
            self._records = np.vstack([self._records, np.zeros((len(self._keys), 3))])

    def _unit(self) -> float:
        if self._context.reader and self._context.reader.scores_evidence:
            return 1.0
        scores = np.array([t.score for t in self._context.seen.values() if not t.failed] or [0.0])
        lead = scores.max() - np.median(scores) or np.ptp(scores) or 1.0
        return float(lead) / _USUAL_LEAD


def _difference(trial: Evaluation, other: Evaluation) -> float:
    return 0.0 if trial.failed and other.failed else trial.score - other.score
