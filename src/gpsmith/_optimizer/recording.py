"""Record the rows of a table, each as the trial that it stands for.

So a table can be added again once it has grown or been mended.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpsmith._optimizer.events import Added, Cancelled, Corrected, Told
from gpsmith._optimizer.study import Study
from gpsmith._optimizer.trial import Trial

_SAME = 1e-6  # in codes: a spreadsheet saves about nine digits
_ROUNDED = 0.05  # and a person two. With its id too, such a row replaces the pending trial
_MOST_CITED = 5


class Row(NamedTuple):
    params: dict[str, Any]
    outcomes: dict[str, float]  # NaN if it failed; an empty cell is absent
    id: str  # as the table has it, if it does
    where: str


class Recording:
    """Matches rows to trials, the surest matches first. A trial stands for one row at most."""

    def __init__(self, study: Study, rows: Sequence[Row], source: str):
        self._study, self._source = study, source
        self.counts, self.notes = Counter[str](), list[str]()
        space, known = study.space, list(study.trials.values())
        codes = np.reshape([space.encode(t.params) for t in known], (-1, space.dimension))
        self._here, self._near = [], []
        for row in rows:
            gaps = np.abs(codes - space.encode(row.params)).max(axis=1)
            self._here.append([known[i] for i in np.flatnonzero(gaps <= _SAME)])
            self._near.append([known[i] for i in np.flatnonzero(gaps <= _ROUNDED)])
        self._rows, self._matches = rows, dict[int, Trial]()
        self._results = {
            e.id: e.value for e in study.events if isinstance(e, Told | Added | Corrected)
        }
        self._match(lambda row, trial: self._is_named(row, trial) and self._holds(row, trial))
        self._match(self._is_named)
        self._match(self._holds)
        self._match(lambda row, trial: trial.status == "pending")
        self._match(self._completes)

    def record(self) -> None:
        changed, replicates, replaced, outside = [], [], [], 0
        for k, row in enumerate(self._rows):
            if (trial := self._matches.get(k)) is None:
                pending = [t for t in self._near[k] if str(t.id) == row.id and self._is_open(t)]
                label = row.id and (row.id if pending else f"{self._source}: {row.id}")
                self._record(
                    Added(self._study.next_id(), row.params, self._result(row), label), "added"
                )
                outside += self._study.space.breach(row.params) is not None
                for each in pending:
                    self._study.record(Cancelled(each.id))
                    replaced.append(row.id)
                if twins := [
                    t for t in self._here[k] if t.status == "complete" and self._is_free(t)
                ]:
                    replicates.append(
                        f"The result in {row.where} is kept beside that of trial {twins[0].id}, "
                        "whose settings it has. If it corrects that trial, cancel the trial."
                    )
            elif self._holds(row, trial):
                self.counts["already in the study"] += 1
            elif trial.status == "pending":
                self._record(Told(trial.id, self._result(row)), "told to pending trials")
            else:
                what = "completed" if self._completes(row, trial) else "corrected"
                self._record(Corrected(trial.id, self._result(row, trial)), what)
                changed += [
                    f"Trial {trial.id} now has {name} {value:g}, not {trial.outcomes[name]:g}."
                    for name, value in row.outcomes.items()
                    if name in trial.outcomes and not _agree(value, trial.outcomes[name])
                ]
        self.notes += [cited(changed), cited(replicates)]
        if replaced:
            self.notes.append(
                f"Pending trials that rows with rounded settings replace: {', '.join(replaced)}."
            )
        if outside:
            self.notes.append(
                f"Added rows outside the space, which only inform the model: {outside:,}."
            )

    def _match(self, fits: Callable[[Row, Trial], bool]) -> None:
        taken = {trial.id for trial in self._matches.values()}
        for k, row in enumerate(self._rows):
            for trial in self._here[k]:
                if k not in self._matches and trial.id not in taken and fits(row, trial):
                    self._matches[k] = trial
                    taken.add(trial.id)
        self._taken = taken

    def _is_free(self, trial: Trial) -> bool:
        return trial.id not in self._taken

    def _is_open(self, trial: Trial) -> bool:
        return self._is_free(trial) and self._study.trials[trial.id].status == "pending"

    def _is_named(self, row: Row, trial: Trial) -> bool:
        """A user's own ids count only within a table of that name, as plates are numbered alike."""
        label = getattr(self._study.origins[trial.id], "label", "")
        return bool(row.id) and (
            row.id in (str(trial.id), label) or label == f"{self._source}: {row.id}"
        )

    def _holds(self, row: Row, trial: Trial) -> bool:
        """Say whether the trial has the row's result, or had it when it was withdrawn."""
        if trial.id not in self._results:
            return False
        held = self._study.aims.check(self._results[trial.id])
        return all(_agree(value, held.get(name)) for name, value in row.outcomes.items())

    def _completes(self, row: Row, trial: Trial) -> bool:
        held = {n: v for n, v in trial.outcomes.items() if n in self._study.aims.names}
        is_part = trial.status == "failed" and bool(held)
        return is_part and all(_agree(row.outcomes.get(n, v), v) for n, v in held.items())

    def _result(self, row: Row, trial: Trial | None = None) -> Any:
        """An empty cell leaves the trial's outcome as it is."""
        blank = dict.fromkeys(self._study.aims.names, math.nan)
        return self._study.result(blank | (trial.outcomes if trial else {}) | row.outcomes)

    def _record(self, event: Added | Told | Corrected, what: str) -> None:
        self._study.record(event)
        self.counts[what] += 1


def cited(lines: list[str]) -> str:
    more = f"\nAnd {len(lines) - _MOST_CITED:,} more rows." if len(lines) > _MOST_CITED else ""
    return "\n".join(lines[:_MOST_CITED]) + more


def own_column(name: str, study: Study) -> str:
    """Return what `to_frame` calls its column "id" or "status": the user's names come first."""
    while name in (*study.space.names, *study.aims.names):
        name += "_"
    return name


def _agree(read: float, held: float | None) -> bool:
    if held is None:
        return not math.isfinite(read)
    return math.isclose(read, held, rel_tol=1e-8)
