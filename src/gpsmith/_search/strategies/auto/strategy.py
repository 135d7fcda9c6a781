"""Order the edits of the leading expressions by their odds, which the results keep correcting."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator

import numpy as np

from gpsmith._kernels.expression import Kernel, length
from gpsmith._runtime.arrays import Floats
from gpsmith._search.edits import Edit
from gpsmith._search.strategies.auto.moves import weighted_edits
from gpsmith._search.strategies.auto.openings import openings
from gpsmith._search.strategies.dtergens.strategy import dtergens
from gpsmith._search.trials import Context, Evaluation, Proposal

_N_LEADERS = 5
_RANK_COST = 1.6  # in log odds, times ln(1 + rank)
_REPEAT_BONUS, _REPEAT_COST = 1.5, 0.9  # for an edit that helped or failed on another expression
_CROWDING = 0.35  # for each edit of the same kind already in the batch
_MATERIAL = 0.04  # the least gain that counts, as a part of the best score's lead over the median
_STALL = 30  # candidates without such a gain, after which DTERGENS gets a place in each batch


def auto_search(context: Context, stall: float = _STALL) -> Iterator[list[Proposal]]:
    seen, agenda = context.seen, _Agenda(context)
    yield [Proposal(k, iteration=i) for i, k in enumerate(openings(context.grammar))]
    explorer = dtergens(context._replace(batch_size=1))
    while True:
        scores = np.array([trial.score for trial in seen.values()])
        margin = _margin(scores)
        stalled = len(scores) - np.argmax(scores >= scores.max() - margin) > stall
        leaps = next(explorer, []) if stalled else []
        chosen = agenda.choose(context.batch_size - len(leaps) or 1, margin)
        if not (chosen or leaps or (leaps := next(explorer, []))):
            return
        batch = [Proposal(edit.kernel, parent.kernel, may_stop=True) for edit, parent in chosen]
        yield [p._replace(iteration=len(seen) + i) for i, p in enumerate(batch + leaps)]
        for edit, parent in chosen:
            agenda.learn(edit, helped=_merit(seen[edit.kernel], margin) > _merit(parent, margin))


def _margin(scores: Floats) -> float:
    finite = scores[np.isfinite(scores)]
    return _MATERIAL * float(finite.max() - np.median(finite)) if len(finite) else 0.0


def _merit(trial: Evaluation, margin: float) -> float:
    """A factor must earn its place, or the search would pile up those that gain by chance."""
    return trial.score - margin * length(trial.kernel)


class _Agenda:
    def __init__(self, context: Context):
        self._context = context
        self._edits: dict[Kernel, list[tuple[Edit, float]]] = {}
        self._history: dict[Hashable, float] = {}  # of each very edit
        self._tries: Counter[Hashable] = Counter()  # of each kind of edit
        self._wins: Counter[Hashable] = Counter()

    def choose(self, count: int, margin: float) -> list[tuple[Edit, Evaluation]]:
        options = [
            (odds + self._learnt(edit) - _RANK_COST * math.log(1 + rank), edit, leader)
            for rank, leader in enumerate(self._leaders(margin))
            for edit, odds in self._edits[leader.kernel]
        ]
        chosen: list[tuple[Edit, Evaluation]] = []
        while options and len(chosen) < count:
            _, edit, leader = max(options, key=lambda option: option[0])
            chosen.append((edit, leader))
            options = [
                (odds - _CROWDING * (e.move == edit.move) - 2 * (e[1:] == edit[1:]), e, t)
                for odds, e, t in options
                if e.kernel != edit.kernel
            ]
        return chosen

    def learn(self, edit: Edit, *, helped: bool) -> None:
        if edit.move != "prune":
            earlier = min(self._history.get(edit[1:], 0.0), 0.0)
            self._history[edit[1:]] = _REPEAT_BONUS if helped else earlier - _REPEAT_COST
        self._tries[_kind(edit)] += 1
        self._wins[_kind(edit)] += helped

    def _learnt(self, edit: Edit) -> float:
        rate = (1 + 4 * self._wins[_kind(edit)]) / (1 + 0.6 * self._tries[_kind(edit)])
        return self._history.get(edit[1:], 0.0) + 0.5 * math.log(rate)

    def _leaders(self, margin: float) -> list[Evaluation]:
        """Return the best trials that have edits left, and forget the edits since scored."""
        seen, leaders = self._context.seen, []
        for trial in sorted(seen.values(), key=lambda t: (-_merit(t, margin), length(t.kernel))):
            if trial.kernel not in self._edits:
                self._edits[trial.kernel] = weighted_edits(trial, self._context.grammar)
            left = [entry for entry in self._edits[trial.kernel] if entry[0].kernel not in seen]
            self._edits[trial.kernel] = left
            leaders += [trial] if left else []
            if len(leaders) == _N_LEADERS:
                break
        return leaders


def _kind(edit: Edit) -> Hashable:
    return edit.move, edit.factor and edit.factor.name
