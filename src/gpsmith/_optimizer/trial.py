"""One evaluation of the user's function."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Trial:
    """A point of the space, and its result as of the moment the trial was handed out.

    Attributes
    ----------
    id : int
        Its position in `Optimizer.trials`.
    params : dict
        A value for each active variable, by name.
    value : float or None
        The first objective, as it was told. None unless the trial is complete.
    status : {"pending", "complete", "failed", "cancelled"}
        A trial has failed if an objective or a bounded outcome has no finite value.
    outcomes : dict
        Each finite outcome that was told, by name.
    """

    id: int
    params: dict[str, Any]
    value: float | None = None
    status: Literal["pending", "complete", "failed", "cancelled"] = "pending"
    outcomes: dict[str, float] = field(default_factory=dict)
