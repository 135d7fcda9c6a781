"""Version 1 of a forecaster's file and of its checkpoint. docs/formats.md describes them."""

from typing import Annotated, Any

import msgspec

from gpsmith._formats.model_v2 import ColumnV2, ModelV2, Number, Variance

KIND, VERSION = "forecaster", 1


class FitV1(msgspec.Struct):
    model: ModelV2
    is_plain: bool  # the model reads the time as it is, and not by the calendar's clock
    experience: dict[str, Any]


class SeriesV1(msgspec.Struct):
    name: str | bool | int | float | None
    times: Annotated[list[int | float], msgspec.Meta(min_length=2)]  # dates as microseconds, in UTC
    y: list[Number | None]
    covariates: list[list[Number | None]]  # by column
    noise: list[Variance] | None
    fit: FitV1


class ForecasterV1(msgspec.Struct, kw_only=True):
    settings: dict[str, Any]
    time: ColumnV2
    target: str
    series_column: str | None
    covariates: list[ColumnV2]
    noise: str | None
    wide: list[str]
    holidays: str | list[tuple[int, str]] | None  # a code, or days since 1970 and their names
    notes: list[str]
    series: Annotated[list[SeriesV1], msgspec.Meta(min_length=1)]


class CheckpointV1(msgspec.Struct):
    """The journal's first line, which has only the format's name and version."""


class FinishedV1(msgspec.Struct):
    digest: str
    fit: FitV1
