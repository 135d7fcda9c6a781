"""Version 2 of the model file. It is released, so these structs never change.

Those that it takes from version 3 may only gain fields that have defaults.
"""

from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from gpsmith._formats.model_v3 import ModelV3, SavedGP, SavedMember, SavedRun
from gpsmith._formats.restoring import restore_dataset
from gpsmith._formats.search import upgrade_settings


class MemberV2(SavedGP, kw_only=True):
    weight: Annotated[float, msgspec.Meta(ge=0, le=1)]


class ModelV2(SavedRun, kw_only=True):
    estimator: str
    settings: dict[str, Any]
    named: bool
    members: Annotated[list[MemberV2], msgspec.Meta(min_length=1, max_length=1000)]
    widened: bool
    pooled: bool


def kept_fields(old: SavedRun) -> dict[str, Any]:
    """Return the fields that pass from one version to the next as they are."""
    return {name: getattr(old, name) for name in (*SavedRun.__struct_fields__, "named")}


def upgrade(old: ModelV2) -> ModelV3:
    """A `widened` model gave each member the scale (n + p)/(n − p), for p parameters.

    A `pooled` one put one normal distribution in place of the mixture, with the same moments.
    """
    new = ModelV3(
        estimator=old.estimator,
        settings=upgrade_settings(old.settings),
        members=[],
        interrupted=any(note.startswith("Interrupted after") for note in old.notes),
        **kept_fields(old),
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
