"""Version 1 of the model file. It is released, so these structs never change."""

from typing import Annotated, Any, Literal

import msgspec

from gpsmith._formats import model_v2
from gpsmith._formats.model_v3 import Index, SavedInference, SavedLikelihood, SavedRun, SavedWarping
from gpsmith._formats.restoring import restore_dataset

_COMMON = ("n_inducing", "transform", "random_state")
_SETTINGS = {
    "GPRegressor": (*_COMMON, "kernel", "max_iter"),
    "KernelSearchRegressor": (
        *(*_COMMON, "strategy", "criterion", "base_kernels", "max_evaluations", "max_time"),
        *("checkpoint", "batch_size", "n_jobs", "verbose"),
    ),
}


class TargetV1(msgspec.Struct):
    transform: Literal["log", "power"] | None = None
    centre: float = 0.0
    scale: float = 1.0
    floor: bool = False


class MemberV1(msgspec.Struct):
    kernel: str
    theta: Annotated[list[float], msgspec.Meta(min_length=2)]  # the log noise variance is last
    inference: Literal["exact", "windowed"] | Annotated[list[Index], msgspec.Meta(min_length=1)]
    weight: Annotated[float, msgspec.Meta(ge=0, le=1)]


class ModelV1(SavedRun, kw_only=True):
    estimator: Literal["GPRegressor", "KernelSearchRegressor"]
    settings: dict[str, Any]
    named: bool
    target: TargetV1
    members: Annotated[list[MemberV1], msgspec.Meta(min_length=1, max_length=1000)]


def upgrade(old: ModelV1) -> model_v2.ModelV2:
    """Version 1 has Gaussian noise, pools its members, and widens those of a search."""
    # It labelled every subclass a search, and saved the subclass's own settings too.
    estimator = old.estimator if old.trials else "GPRegressor"
    inputs = [column for column in old.columns if not column.ignored]
    if len(inputs) == 1 and inputs[0].kind != "category":
        inputs[0].role = "time"
    new = model_v2.ModelV2(
        estimator=estimator,
        settings={name: old.settings[name] for name in _SETTINGS[estimator] if name in old.settings}
        | {"likelihood": "gaussian"},
        members=[_member(member, old.target) for member in old.members],
        widened=bool(old.trials),
        pooled=True,
        **model_v2.kept_fields(old),
    )
    X = None
    for before, after in zip(old.members, new.members, strict=True):
        if not isinstance(before.inference, str):  # positions among the sorted rows in use
            X = restore_dataset(old).observed.X if X is None else X
            if max(before.inference) >= len(X):
                raise ValueError("An inducing row is not among its rows.")
            after.inference.state["Z"] = X[before.inference].tolist()
    return new


def _member(old: MemberV1, target: TargetV1) -> model_v2.MemberV2:
    *theta, log_noise_variance = old.theta
    warping = SavedWarping(**msgspec.structs.asdict(target))
    likelihood = SavedLikelihood("gaussian", warping, log_noise_variance)
    inference = SavedInference(old.inference if isinstance(old.inference, str) else "sparse")
    return model_v2.MemberV2(old.kernel, theta, likelihood, inference, weight=old.weight)
