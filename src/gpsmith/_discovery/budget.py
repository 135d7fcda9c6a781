"""How many candidates a search fits, and how it shares out a time limit."""

import math
import time
from typing import NamedTuple, Self

import numpy as np

from gpsmith._discovery.preparing import SEARCH_ROWS
from gpsmith._gp.inference.protocol import SPEED
from gpsmith._gp.problem import Problem
from gpsmith._search.loop import Ending

_SERIES_FITS, _TABLE_FITS = (60, 40), (40, 24)  # on few rows, and on as many as a search sees
_FEW_ROWS = 300
_FINAL_STEPS, _MOST_FINAL_ROWS = 20, 4000  # of all the final fits; more rows get a cheaper method
_SEARCH_SHARE = 0.55, 0.88  # of the time limit: the least, and the most
_WEIGHING, _ONE_PASS, _USED = 0.07, 0.04, 0.85  # likewise


def budget(problem: Problem, seconds: float, is_table: bool, is_large: bool) -> int:
    """With a time limit, the search uses its time."""
    if math.isfinite(seconds):
        return 10_000
    fits = _TABLE_FITS if is_table else _SERIES_FITS
    # A large table's error rests on its final fits. Counts and heavy tails take turns for each fit.
    if is_large or (is_table and problem.needs_refining and not problem.likelihood.n_classes):
        return fits[1]
    count = np.interp(len(problem.observed.y), [_FEW_ROWS, SEARCH_ROWS], fits)
    # Each of several classes costs a factorisation. This shares the loss between time and breadth.
    return max(int(count / math.sqrt(len(problem.sites))), fits[1])


class Schedule(NamedTuple):
    """When each stage must end, on the clock of `time.time`."""

    started: float
    seconds: float
    searched: float
    weighed: float
    refitted: float  # what follows is a pass over the rows for each member

    @classmethod
    def of(cls, started: float, seconds: float, refitted_rows: int) -> Self:
        """The search leaves the final fits what they should need."""
        needed = _FINAL_STEPS * min(refitted_rows, _MOST_FINAL_ROWS) ** 3 / 4 / SPEED
        share = max(_SEARCH_SHARE[1] - needed / seconds, _SEARCH_SHARE[0])
        shares = share, share + _WEIGHING, (share + 2) / 3
        return cls(started, seconds, *(started + each * seconds for each in shares))

    @property
    def one_pass(self) -> float:
        """The seconds that a pass over all the rows may take."""
        return _ONE_PASS * self.seconds

    def ending_now(self) -> Self:
        return self._replace(weighed=time.time(), refitted=time.time())

    def notes(self, ending: Ending) -> list[str]:
        """Say why much of the time is left."""
        used = (time.time() - self.started) / self.seconds
        if math.isinf(self.seconds) or used >= _USED or ending not in ("time", "exhausted"):
            return []
        why = "The final fits converged early" if ending == "time" else "No kernel was left to try"
        return [f"{why}, so this took {used:.0%} of the time allowed."]
