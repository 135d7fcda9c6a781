"""How many candidates a search fits, and when each of its stages must end."""

import math
import time
from typing import NamedTuple, Self

import numpy as np

from gpsmith._gp.inference.protocol import SPEED
from gpsmith._gp.problem import Problem
from gpsmith._runtime import time_shares as shares
from gpsmith._search.loop import Ending

SEARCH_ROWS = 1000

_SERIES_FITS, _TABLE_FITS = (60, 40), (40, 24)  # on few rows, and on as many as a search sees
_FEW_ROWS = 300
_FINAL_STEPS, _MOST_FINAL_ROWS = 20, 4000  # of all the final fits; more rows get a cheaper method


def count_fits(problem: Problem, seconds: float, is_table: bool, is_sample: bool) -> int:
    """Return the default number of candidates. With a time limit, the search uses its time."""
    if math.isfinite(seconds):
        return 10_000
    fits = _TABLE_FITS if is_table else _SERIES_FITS
    # A sampled table's error rests on its final fits. Counts and heavy tails slow each fit.
    if is_table and (is_sample or problem.needs_refining):
        return fits[1]
    return int(np.interp(len(problem.observed.y), [_FEW_ROWS, SEARCH_ROWS], fits))


class Schedule(NamedTuple):
    """Deadlines, on the clock of `time.time`."""

    started: float
    seconds: float
    searched: float
    validated: float
    refitted: float  # what follows is a pass over the rows for each member

    @classmethod
    def of(cls, started: float, seconds: float, refitted_rows: int) -> Self:
        """The search leaves the final fits what they should need."""
        needed = _FINAL_STEPS * min(refitted_rows, _MOST_FINAL_ROWS) ** 3 / 4 / SPEED
        share = max(shares.MOST_SEARCH - needed / seconds, shares.LEAST_SEARCH)
        ends = share, share + shares.VALIDATION, (share + 2) / 3
        return cls(started, seconds, *(started + end * seconds for end in ends))

    @property
    def one_pass(self) -> float:
        """The seconds that a pass over all the rows may take."""
        return shares.ONE_PASS * self.seconds

    def ending_now(self) -> Self:
        return self._replace(validated=time.time(), refitted=time.time())


def unused_time_notes(started: float, seconds: float, ending: Ending) -> list[str]:
    """Say why much of the time is left."""
    used = (time.time() - started) / seconds
    if math.isinf(seconds) or used >= shares.USED or ending not in ("time", "exhausted"):
        return []
    why = "The final fits converged early" if ending == "time" else "No kernel was left to try"
    return [f"{why}, so this took {used:.0%} of the time allowed."]
