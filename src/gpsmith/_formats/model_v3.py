"""Version 3 of the model file, the one that is written. docs/formats.md describes it."""

from typing import Annotated, Any, Literal

import msgspec

from gpsmith._data.calendar.clock import Calendar
from gpsmith._formats.search import SavedTrial
from gpsmith._model.noise import Noise
from gpsmith._search.strategies.parts.shared_priors import Profile

LARGEST = 1e150

Number = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
Variance = Annotated[float, msgspec.Meta(ge=0)]
Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class SavedColumn(msgspec.Struct):
    name: str
    kind: Literal["number", "date", "category"]
    levels: tuple[str, ...] = ()
    timezone: str | None = None
    centre: float = 0.0
    scale: float = 1.0
    ignored: Literal["", "constant", "identifier"] = ""
    role: Literal["time", "input", "timeless", "past"] = "input"
    anchor: Number = 0.0
    knee: Annotated[float, msgspec.Meta(ge=0, le=LARGEST)] = 0.0
    blank_of: Annotated[int, msgspec.Meta(ge=0)] | None = None


class SavedWarping(msgspec.Struct):
    transform: str | None
    centre: float
    scale: float
    floor: bool
    bend: tuple[Number, Annotated[float, msgspec.Meta(gt=0, le=LARGEST)]] = (0.0, 1.0)
    soft_floor: bool = False
    low: Number | None = None
    high: Number | None = None


class SavedLikelihood(msgspec.Struct):
    name: str
    warping: SavedWarping
    log_noise_variance: float
    shape: dict[str, Number | tuple[Number, ...]] = {}


class SavedInference(msgspec.Struct):
    name: str
    state: dict[str, Any] = {}


class SavedSites(msgspec.Struct):
    """An entry for each row in use, once those are sorted by their contents."""

    y: list[Number]
    known_noise: list[Variance] | None
    noise_factor: list[Variance] | None


class SavedGP(msgspec.Struct):
    kernel: str
    theta: list[float]
    likelihood: SavedLikelihood
    inference: SavedInference
    sites: list[SavedSites] | None = None  # None if the likelihood's first sites are exact
    names: tuple[str, ...] = ()
    noise: Noise | None = None
    is_modest: bool = False
    unrest: Annotated[float, msgspec.Meta(ge=1, le=1e6)] = 1.0


class SavedMember(msgspec.Struct, omit_defaults=True):
    kind: str
    weight: Annotated[float, msgspec.Meta(ge=0, le=1)]
    scale: Annotated[float, msgspec.Meta(gt=0, le=1e6)]
    prior: Annotated[float, msgspec.Meta(ge=0, le=LARGEST)] | None
    gp: SavedGP | None = None
    state: dict[str, Any] = {}  # of any other kind


class SavedByLead(msgspec.Struct):
    """A member that can only forecast, with its share of the forecast at some leads."""

    kind: str
    leads: Annotated[tuple[Annotated[float, msgspec.Meta(ge=1)], ...], msgspec.Meta(min_length=1)]
    weights: tuple[Annotated[float, msgspec.Meta(ge=0, le=1)], ...]
    prior: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    state: dict[str, Any]


class SavedWeights(msgspec.Struct):
    name: str
    values: list[Annotated[float, msgspec.Meta(ge=0, le=LARGEST)]]
    usual: Annotated[float, msgspec.Meta(gt=0, le=LARGEST)]


class SavedGroups(msgspec.Struct):
    name: str
    labels: tuple[str, ...]
    codes: list[Annotated[int, msgspec.Meta(ge=-2, lt=2**31)]]  # negative in a row without one


class SavedRun(msgspec.Struct, kw_only=True):
    """The rows and the search, as every version holds them. It may gain only optional fields."""

    seed: Annotated[int, msgspec.Meta(ge=0)]
    columns: Annotated[list[SavedColumn], msgspec.Meta(min_length=1, max_length=2000)]
    target_name: str
    classes: list[str | int | float | bool] = []
    calendar: Calendar | None = None
    outliers: list[Index]
    copies: list[Index] = []
    notes: list[str]
    trials: list[SavedTrial]
    X: list[list[Number | None]]  # by column; null where missing
    y: list[Number | None]
    noise: list[Variance] | None
    weights: SavedWeights | None = None
    groups: SavedGroups | None = None


class SavedSelection(SavedRun, kw_only=True):
    """A model with its rows. A forecaster holds one for each series."""

    members: Annotated[list[SavedMember], msgspec.Meta(min_length=1, max_length=1000)]
    by_lead: Annotated[list[SavedByLead], msgspec.Meta(max_length=10)] = []
    interrupted: bool = False
    profile: Profile = msgspec.field(default_factory=Profile)


class ModelV3(SavedSelection, kw_only=True):
    estimator: str
    settings: dict[str, Any]
    named: bool
