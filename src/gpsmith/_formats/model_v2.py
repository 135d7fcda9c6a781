"""Version 2 of the model file. It is released, so these structs never change.

Those that it takes from version 3 may only gain fields that have defaults.
"""

from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from gpsmith._formats.model_v3 import (
    Index,
    ModelV3,
    Number,
    SavedColumn,
    SavedGP,
    SavedInference,
    SavedLikelihood,
    SavedMember,
    SavedSites,
    Variance,
)
from gpsmith._formats.restoring import restore_dataset
from gpsmith._formats.search import SavedTrial, upgrade_settings

_SAME = (
    *("estimator", "seed", "named", "columns", "target_name", "classes", "outliers", "copies"),
    *("notes", "trials", "X", "y", "noise"),
)


class MemberV2(msgspec.Struct):
    kernel: str
    theta: list[float]
    likelihood: SavedLikelihood
    inference: SavedInference
    weight: Annotated[float, msgspec.Meta(ge=0, le=1)]
    sites: list[SavedSites] | None = None  # None if the likelihood's first sites are exact


class ModelV2(msgspec.Struct, kw_only=True):
    estimator: str
    settings: dict[str, Any]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    named: bool
    columns: Annotated[list[SavedColumn], msgspec.Meta(min_length=1, max_length=2000)]
    target_name: str
    members: Annotated[list[MemberV2], msgspec.Meta(min_length=1, max_length=1000)]
    widened: bool
    pooled: bool
    outliers: list[Index]
    copies: list[Index] = []
    classes: list[str | int | float | bool] = []
    notes: list[str]
    trials: list[SavedTrial]
    X: list[list[Number | None]]  # by column; null where missing
    y: list[Number | None]
    noise: list[Variance] | None


def upgrade(old: ModelV2) -> ModelV3:
    """A `widened` model gave each member the scale (n + p)/(n − p), for p parameters.

    A `pooled` one put one normal distribution in place of the mixture, with the same moments.
    """
    new = ModelV3(
        settings=upgrade_settings(old.settings),
        members=[],
        interrupted=any(note.startswith("Interrupted after") for note in old.notes),
        **{name: getattr(old, name) for name in _SAME},
    )
    n_rows = len(restore_dataset(new).rows) if old.widened else 0
    for member in old.members:
        likelihood = member.likelihood
        if likelihood.warping.transform == "power":
            likelihood = replace(likelihood, warping=replace(likelihood.warping, transform="sqrt"))
        gp = SavedGP(member.kernel, member.theta, likelihood, member.inference, member.sites)
        share = min((len(member.theta) + 1) / n_rows, 1 / 3) if old.widened else 0.0
        prior = member.weight if old.trials else None
        new.members.append(SavedMember("gp", member.weight, (1 + share) / (1 - share), prior, gp))
    return new
