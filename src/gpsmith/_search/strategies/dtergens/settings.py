"""DTERGENS's settings: those of the paper, which users may set."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from gpsmith._runtime.checks import check_count

_MOST_ROWS, _MOST_DIMENSIONS = 500, 1000  # the policies' work grows as the square of the rows


@dataclass(frozen=True, kw_only=True)
class DTERGENS:
    """The method of Hoang and Kingsford (2020) with its settings, to pass as `strategy=`.

    Parameters
    ----------
    trained : bool
        True edits good expressions by a generator that was trained beforehand. False is the paper's
        form, whose generator starts from nothing. It scores candidates by the sparse bound whenever
        `n_inducing` is a number.
    n_sampled_rows : int
        The rows on which the stopping policies see an expression's Gram matrix; the paper's S.
    n_embedding : int
        The dimension of the random embedding in which the generator's weights are searched.
    exploration : float
        The weight of the surrogate's doubt in choosing those weights.
    policy_rate : float
        How fast the stopping policies learn. 0 freezes them.

    Examples
    --------
    >>> from gpsmith import KernelSearchRegressor
    >>> search = KernelSearchRegressor(strategy=DTERGENS(trained=False), n_inducing=100)
    """

    trained: bool = True
    n_sampled_rows: int = 20
    n_embedding: int = 10
    exploration: float = 0.5
    policy_rate: float = 0.3

    def __post_init__(self) -> None:
        if not isinstance(self.trained, bool | np.bool_):
            raise ValueError(f"trained is {self.trained!r:.80}. Use True or False.")
        plain: dict[str, float] = {"trained": bool(self.trained)}
        for name, most in (("n_sampled_rows", _MOST_ROWS), ("n_embedding", _MOST_DIMENSIONS)):
            plain[name] = check_count(name, getattr(self, name))
            if plain[name] > most:
                raise ValueError(f"{name} is {plain[name]:,}. Use {most:,} at most.")
        for name in ("exploration", "policy_rate"):
            if not isinstance(value := getattr(self, name), Real) or not 0 <= float(value) <= 100:
                raise ValueError(f"{name} is {value!r:.80}. Use a number from 0 to 100.")
            plain[name] = float(value)
        for name, number in plain.items():
            object.__setattr__(self, name, number)
