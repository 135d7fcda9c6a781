"""What every way of computing a GP offers. Nothing above this package asks which one runs.

A method must define `offer`, `at` and `condition`, and its posterior `expansions` and `left_out`.
The rest has defaults, which suit a method that is exact on a few thousand rows.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

SPEED = 4e9  # of rows × inducing², or rows³/4, per second; a slow core's, for planning only


class Effort(NamedTuple):
    """When a fit may stop."""

    max_iter: int = 100
    tolerance: float = 0.02  # the gain in log posterior that is not worth another step
    bar: float = -math.inf  # give up if the evidence is unlikely to reach this
    deadline: float = math.inf  # on the clock of `time.time`
    n_functions: int = 1  # that are fitted together, as classes' are

    @property
    def work(self) -> float:
        """What there is time for, in the unit of SPEED."""
        return SPEED * max(self.deadline - time.time(), 0.0)


class Needs(NamedTuple):
    """What a method is chosen by, beside the data."""

    n_inducing: int | str | None = "auto"  # the user's setting
    time: int | None = None  # the input that is time, by which the rows are then sorted
    cov: Covariance | None = None  # None while a search has yet to find it
    seconds: float = math.inf  # that one pass over the rows may take
    kept: str = ""  # the name of a method that left-out rows have already chosen


class LeftOut(NamedTuple):
    """The function, without noise, at training rows that are each predicted from the others."""

    rows: Ints
    mean: Floats
    variance: Floats
    how: str  # a sentence for the report
    innovations: Floats | None = None  # surprises, when each row is predicted from those before it


class Score(Protocol):
    """The log likelihood, or a bound on it, at one theta. Derivatives wait until asked for."""

    theta: Floats
    value: float

    def gradient(self) -> Floats: ...

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        """Add a positive semidefinite stand-in for −Hessian. Needed if `has_information`."""
        raise NotImplementedError


class ScoreSum:
    """The score of independent parts that share theta."""

    def __init__(self, scores: Sequence[Score]):
        self._scores, self.theta = scores, scores[0].theta
        self.value = sum(score.value for score in scores)

    def gradient(self) -> Floats:
        return np.sum([score.gradient() for score in self._scores], axis=0)

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        pairs = [score.gradient_and_information() for score in self._scores]
        gradient, information = (np.sum(each, axis=0) for each in zip(*pairs, strict=True))
        return gradient, information


class Posterior(ABC):
    """A conditioned GP: near any point, a weighted sum of kernels. Variances leave out noise."""

    cov: Covariance
    theta: Floats

    @abstractmethod
    def expansions(self, X: Floats) -> Iterator[tuple[np.ndarray | slice, Expansion]]:
        """Split the rows of X into groups, each with the expansion that predicts it."""

    @abstractmethod
    def left_out(self, limit: int | None = None) -> LeftOut:
        """Leave out each training row in turn; where that is slow, about `limit` of them."""

    def regions(self, X: Floats) -> Ints:
        """Number the groups of `expansions`, if each costs a factorisation, in order of place."""
        return np.zeros(len(X), dtype=np.int64)

    def around(self, x: Floats) -> Expansion:
        """Return an expansion for the whole region of the point x, of shape (1, columns)."""
        return next(self.expansions(x))[1]

    def whole(self) -> Expansion | None:
        """Return the one expansion that serves everywhere, which other libraries can compute."""
        return None

    def predict(
        self, X: Floats, *, variance: bool = True, terms: Sequence[int] | None = None
    ) -> tuple[Floats, Floats]:
        """Return the mean and the variance (0 if not asked for); with `terms`, of their part."""
        out = np.empty((2, len(X)))
        for rows, expansion in self.expansions(X):
            out[:, rows] = expansion.predict(X[rows], variance=variance, terms=terms)
        return out[0], out[1]

    def term_means(self, X: Floats) -> Floats:
        """Return each term's part of the mean, as (terms, rows)."""
        out = np.empty((len(self.cov.variances), len(X)))
        for rows, expansion in self.expansions(X):
            out[:, rows] = expansion.term_means(X[rows])
        return out

    def covariance(self, X: Floats) -> Floats:
        """Return the joint covariance at X. Different groups are taken as independent."""
        K, numbers = np.zeros((len(X), len(X))), np.arange(len(X))
        for rows, expansion in self.expansions(X):
            K[np.ix_(numbers[rows], numbers[rows])] = expansion.covariance(X[rows])
        return K


class GlobalPosterior(Posterior):
    """A posterior with one expansion for all points."""

    def __init__(self, data: Data, expansion: Expansion):
        self.data, self.cov, self.theta = data, expansion.cov, expansion.theta
        self._expansion = expansion

    def expansions(self, X: Floats) -> Iterator[tuple[slice, Expansion]]:
        yield slice(None), self._expansion

    def whole(self) -> Expansion:
        return self._expansion


@dataclass(frozen=True, eq=False)
class Inference(ABC):
    """A method on one data set, for any covariance. Building one must cost next to nothing.

    A saved model holds `name` and the other fields, which are numbers, None or arrays.
    """

    name: ClassVar[str]
    has_information: ClassVar[bool] = True  # and so takes Newton steps
    is_exact: ClassVar[bool] = True  # and so has nothing to settle once a kernel is fitted
    rounds: ClassVar[int] = 1  # of a final fit, each of which starts by settling again

    data: Data

    @classmethod
    @abstractmethod
    def offer(cls, data: Data, needs: Needs) -> Self | None:
        """Return this method on the data, or None if it does not suit them."""

    @abstractmethod
    def at(self, cov: Covariance, theta: Floats) -> Score: ...

    @abstractmethod
    def condition(self, cov: Covariance, theta: Floats) -> Posterior: ...

    def value(self, cov: Covariance, theta: Floats) -> float:
        return self.at(cov, theta).value

    def value_and_gradient(self, cov: Covariance, theta: Floats) -> tuple[float, Floats]:
        score = self.at(cov, theta)
        return score.value, score.gradient()

    def on(self, data: Data) -> Self:
        """Return the same method on fewer rows, on more, or on other targets and noise."""
        return replace(self, data=data)

    def settled(self, cov: Covariance, theta: Floats) -> Self:
        """Make the choices that depend on the kernel, such as the inducing rows."""
        return self

    def suits(self, cov: Covariance) -> bool:
        """Say whether this kernel takes no more time than the method was chosen for."""
        return True

    def for_fitting(self, effort: Effort) -> tuple[Ints, "Inference", Effort]:
        """Return the rows that a final fit has use and time for, its method and its effort."""
        return np.arange(len(self.data.y)), self, effort

    def forecast(
        self, cov: Covariance, theta: Floats, known: Ints, X: Floats
    ) -> tuple[Floats, Floats]:
        """Predict the function at X from the `known` rows alone. Every hold-out comes here."""
        return self.on(self.data.take(known)).condition(cov, theta).predict(X)

    def check(self, needs: Needs) -> None:  # noqa: B027
        """Raise ValueError if the fields, which a file gave, do not suit the data."""

    def matrix_size(self) -> int:
        """Return the side of the largest square matrix that the method holds."""
        return 0

    def describe(self) -> str:
        return self.name

    def state(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "data"}
