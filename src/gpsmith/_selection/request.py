"""What a user asks of the pipeline, once the settings have been checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.files import PathLike
from gpsmith._search.strategies.parts.catalogue import Knowledge
from gpsmith._search.strategies.parts.shared_priors import SharedPriors
from gpsmith._search.strategies.registry import STRATEGIES, Method


class Assumptions(NamedTuple):
    """What the user has said of the target."""

    likelihood: str = "gaussian"
    warping: str | None = "auto"
    low: float | None = None
    high: float | None = None
    are_implied: bool = False  # whether the bounds come from a percent sign, and not from the user


@dataclass(frozen=True, kw_only=True)
class Request:
    """Specs come from a given `kernel`, else from a series' `parts`, else from `strategy`."""

    assumed: Assumptions
    seed: int
    n_inducing: Any = "auto"
    seconds: float = math.inf

    kernel: Kernel | None = None
    max_iter: int = 100

    parts: Knowledge | None = None
    shared: SharedPriors | None = None

    strategy: Method = STRATEGIES["auto"]
    criterion: str = "auto"
    base_kernels: Sequence[Kernel] | None = None
    include: Kernel | None = None
    max_evaluations: int | None = None  # None for "auto"
    checkpoint: PathLike | None = None
    batch_size: int = 1
    n_jobs: int | None = None
    seed_is_given: bool = True
    verbose: bool = False

    @property
    def is_default(self) -> bool:
        return self.kernel is None and self.strategy.name == "auto" and self.base_kernels is None
