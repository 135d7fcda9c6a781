"""Version 2 of the model file, the one that is written. docs/formats.md describes it."""

from typing import Annotated, Any, Literal

import msgspec

from gpsmith._search.checkpoint import SavedTrial

LARGEST = 1e150

Number = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
Variance = Annotated[float, msgspec.Meta(ge=0)]
Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class ColumnV2(msgspec.Struct):
    name: str
    kind: Literal["number", "date", "category"]
    levels: tuple[str, ...] = ()
    timezone: str | None = None
    centre: float = 0.0
    scale: float = 1.0
    ignored: Literal["", "constant", "identifier"] = ""
    role: Literal["time", "input"] = "input"
    anchor: Number = 0.0
    knee: Annotated[float, msgspec.Meta(ge=0, le=LARGEST)] = 0.0


class WarpingV2(msgspec.Struct):
    transform: str | None
    centre: float
    scale: float
    floor: bool
    bend: tuple[Number, Annotated[float, msgspec.Meta(gt=0, le=LARGEST)]] = (0.0, 1.0)
    soft_floor: bool = False
    low: Number | None = None
    high: Number | None = None


class LikelihoodV2(msgspec.Struct):
    name: str
    warping: WarpingV2
    log_noise_variance: float
    shape: dict[str, Number | tuple[Number, ...]] = {}


class InferenceV2(msgspec.Struct):
    name: str
    state: dict[str, Any] = {}


class SitesV2(msgspec.Struct):
    """An entry for each row in use, once those are sorted by their contents."""

    y: list[Number]
    known_noise: list[Variance] | None
    noise_factor: list[Variance] | None


class MemberV2(msgspec.Struct):
    kernel: str
    theta: list[float]
    likelihood: LikelihoodV2
    inference: InferenceV2
    weight: Annotated[float, msgspec.Meta(ge=0, le=1)]
    sites: list[SitesV2] | None = None  # None if the likelihood's first sites are exact


class ModelV2(msgspec.Struct, kw_only=True):
    estimator: str
    settings: dict[str, Any]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    named: bool
    columns: Annotated[list[ColumnV2], msgspec.Meta(min_length=1, max_length=2000)]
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
