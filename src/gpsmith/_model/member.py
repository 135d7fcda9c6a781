"""What a model asks of its members. A member is fitted, and never changes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.distributions import Distribution, usable_mean
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp import GP
from gpsmith._model.validation import HeldOut, LeadByLead, Validation
from gpsmith._runtime.arrays import Floats, Ints


class Member(ABC):
    """A frozen dataclass that predicts in the user's units, from standardised rows.

    A model passes its `scale`, by which the member multiplies its variances.
    """

    kind: ClassVar[str]  # under which it is saved
    dataset: Dataset

    @classmethod
    def propose(cls, best: GP, deadline: float) -> list[Self]:
        """Return members of this kind to stand beside a default search's `best` GP, on its rows."""
        return []

    @property
    @abstractmethod
    def kernel(self) -> Kernel:
        """What stands for the member among the candidates."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """How many values were fitted to the rows that validation then holds out."""

    @property
    def n_rows(self) -> int:
        return len(self.dataset.rows)

    @abstractmethod
    def predictive(self, X: Floats, scale: float, noise: Floats | None = None) -> Distribution:
        """Return the distribution of a new observation, whose known variance may be `noise`.

        X is (completions, rows, inputs): several ways to fill in the blanks, or else one.
        """

    def mean(self, X: Floats, scale: float) -> Floats:
        return usable_mean(self.predictive(X, scale))

    @abstractmethod
    def sample(self, X: Floats, scale: float, size: int, rng: np.random.Generator) -> Floats:
        """Draw new observations jointly, as (rows, size)."""

    @abstractmethod
    def held_out(self, validation: Validation) -> HeldOut:
        """Predict the rows that `validation` names, each without those that it holds out."""

    def within(self) -> tuple["Member", Callable[[Floats], Floats]]:
        """Return the member that does the predicting, and the map from rows to its inputs."""
        return self, np.asarray

    def with_unrest(self, unrest: float) -> Self:
        """Return a member whose next rows vary so much more, if it can allow for that."""
        return self

    def takes(self, y: Floats) -> np.ndarray:
        """Say which new values the member can be conditioned on."""
        return np.ones(len(y), dtype=bool)

    @abstractmethod
    def conditioned(self, dataset: Dataset, n_inducing: Any) -> Self:
        """Return a member with the same hyperparameters on other rows of the same schema."""

    def on(self, dataset: Dataset) -> Self:
        """Return a copy without caches that holds `dataset`, which has the same rows."""
        return replace(self, dataset=dataset)  # type: ignore[type-var]

    def state(self) -> dict[str, Any]:
        """Return what a file must hold beside the rows, as plain JSON values."""
        raise NotImplementedError

    @classmethod
    def restore(cls, dataset: Dataset, state: dict[str, Any]) -> Self:
        raise NotImplementedError


class Forecasting(Member):
    """A member that can only continue its series, and is weighed lead by lead.

    The rows that it is given are the next steps, from the first on, up to its `reach`.
    """

    @property
    @abstractmethod
    def reach(self) -> int:
        """The longest lead that it forecasts."""

    @property
    @abstractmethod
    def validation(self) -> LeadByLead:
        """The forecasts by which it can be judged."""

    @abstractmethod
    def at_leads(self, X: Floats, leads: Ints, scale: float = 1.0) -> Distribution:
        """Return the distribution at some of the rows. One beyond its reach may have any."""

    def predictive(self, X: Floats, scale: float, noise: Floats | None = None) -> Distribution:
        return self.at_leads(X[0], 1 + np.arange(X.shape[1]), scale)

    @abstractmethod
    def held_out(self, validation: Validation | LeadByLead) -> HeldOut: ...

    @abstractmethod
    def describe(self) -> str:
        """Say what it is, as a noun phrase."""

    @abstractmethod
    def suits(self, dataset: Dataset) -> bool:
        """Say whether it can be conditioned on these rows."""
