"""What strategies, the loop and scorers pass to each other."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel, length
from gpsmith._model.spec import Spec, kernel_of
from gpsmith._runtime.arrays import Floats
from gpsmith._search.grammar import Grammar

Status = Literal["ok", "stopped", "failed"]
Key = Spec | Kernel


@dataclass(frozen=True)
class Candidate:
    """A kernel that a search tried, or that its mixture holds.

    Attributes
    ----------
    kernel : Kernel
    score : float
        Higher is better; −inf if it failed or has no score.
    complexity : int
        The number of base kernels in it.
    status : str
        "ok"; "stopped" if its fit was given up as hopeless or ran out of time; or "failed".
    seconds : float
        The time that its fit took; 0 for a member that the search did not propose.
    weight : float
        Its share of the mixture that predicts, which is 0 for most.
    """

    kernel: Kernel
    score: float
    complexity: int
    status: Status
    seconds: float
    weight: float = 0.0


class Outcome(NamedTuple):
    """A scorer's verdict on one spec."""

    score: float
    theta: tuple[float, ...] = ()
    evidence: float | None = None  # the fit's own measure, whatever the score is
    status: Status = "ok"
    message: str = ""  # why it failed


class Evaluation(NamedTuple):
    spec: Key
    outcome: Outcome
    seconds: float
    iteration: int = 0

    @property
    def kernel(self) -> Kernel:
        return kernel_of(self.spec)

    @property
    def score(self) -> float:
        return self.outcome.score

    @property
    def failed(self) -> bool:
        return self.outcome.status == "failed"

    def candidate(self, weight: float = 0.0) -> Candidate:
        kernel, status = self.kernel, self.outcome.status
        return Candidate(kernel, self.score, length(kernel), status, self.seconds, weight)


def rank_trials(trials: Iterable[Evaluation]) -> list[Evaluation]:
    """Sort by score, the best first, and so those that failed last."""
    return sorted(trials, key=lambda trial: -trial.score)


def failure(message: str) -> Outcome:
    return Outcome(-math.inf, status="failed", message=message)


class Proposal(NamedTuple):
    spec: Key
    parent: Key | None = None  # a scored spec to start the fit from
    may_stop: bool = False  # give the fit up once it looks unable to match its parent
    iteration: int = 0  # of the strategy, for plots


class Job(NamedTuple):
    spec: Key
    parent: Evaluation | None = None
    may_stop: bool = False
    seed: int = 0
    deadline: float = math.inf  # on the clock of `time.time`

    @property
    def kernel(self) -> Kernel:
        return kernel_of(self.spec)


class CandidateLog(Protocol):
    """Where a search keeps its finished candidates."""

    trials: dict[Key, Evaluation]
    warm_starts: dict[Key, Evaluation]  # whose scores are of other rows or another likelihood

    def append(self, trial: Evaluation) -> None: ...


class Reader(Protocol):
    """What a strategy may learn of the data, where the candidates are GPs that are fitted to it."""

    @property
    def geometry(self) -> Geometry: ...

    @property
    def criterion(self) -> str: ...

    @property
    def scores_evidence(self) -> bool:
        """Whether scores are log probabilities."""

    @property
    def target(self) -> Floats:
        """On the grammar's rows, and on the function's scale."""

    def residuals(self, cov: Covariance, theta: Floats) -> Floats:
        """Return each row's error when it is left out, in its own standard deviations."""


class Context(NamedTuple):
    """All that a strategy may know. It must not depend on the budget, so that runs can continue."""

    grammar: Grammar
    seen: Mapping[Any, Evaluation]  # by spec; it grows between batches, in the order proposed
    rng: np.random.Generator
    batch_size: int
    reader: Reader | None = None  # a black box has none


Scorer = Callable[[Job], Outcome]

# A strategy yields batches. When it resumes, their results are in `seen`. It returns when it has
# nothing new to propose.
Strategy = Callable[[Context], Iterator[list[Proposal]]]
