"""Read and write a forecaster's file, and its checkpoint of finished series."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from gpsmith._formats import forecaster_v1, search
from gpsmith._formats.forecaster_v1 import FitV1, ForecasterV1, upgrade_fit
from gpsmith._formats.forecaster_v2 import ForecasterV2
from gpsmith._formats.model import Versions, read_newest, save_selection, write_checked
from gpsmith._formats.model_v3 import SavedSelection
from gpsmith._formats.restoring import restore_selection
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.files import (
    PathLike,
    document_kind,
    encode_document,
    is_document,
    read_saved,
)
from gpsmith._runtime.journal import Journal
from gpsmith._search.result import Selection

_VERSIONS: Versions = ((ForecasterV1, forecaster_v1.upgrade), (ForecasterV2, None))
_JOURNAL_VERSION = 2


def write_forecaster_file(
    path: PathLike, body: ForecasterV2, restore: Callable[[bytes, PathLike], Any]
) -> None:
    write_checked(path, encode_document("forecaster", len(_VERSIONS), body), restore)


def read_forecaster_file(content: bytes, path: PathLike) -> ForecasterV2:
    return read_newest(content, path, "forecaster", _VERSIONS)


def holds_candidates(path: PathLike | None) -> bool:
    """Say whether a checkpoint is that of a kernel search, and not one of finished series."""
    if path is None or not is_document(path):
        return False
    return document_kind(read_saved(path).partition(b"\n")[0], path) == search.KIND


class SeriesRows(NamedTuple):
    """Those of a series that have a target."""

    stamps: pd.Index
    y: Floats
    covariates: Floats
    noise: Floats | None

    def __bytes__(self) -> bytes:
        parts = getattr(self.stamps, "asi8", self.stamps), *self[1:]
        return b"".join(np.ascontiguousarray(part).tobytes() for part in parts if part is not None)


class _Header(msgspec.Struct):
    version: int = _JOURNAL_VERSION


class _Line(msgspec.Struct, omit_defaults=True):
    digest: str
    model: SavedSelection | None = None
    fit: FitV1 | None = None  # in its place, in a line of version 1


class Finished:
    """A journal of fitted series, each under a digest of its rows and of the `settings`."""

    def __init__(self, path: PathLike, settings: dict[str, Any]):
        self.path, self._settings = path, settings
        self._key = msgspec.json.encode(settings, order="sorted")
        self._journal: Journal[_Header, _Line]
        self._journal = Journal(path, "forecasts", _JOURNAL_VERSION, _Header, _Line)
        if not self._journal.exists():
            self._journal.write(_Header())
        self._header, self._lines = self._journal.read()

    def find(self, panel: list[SeriesRows]) -> list[Selection | None]:
        """Return each series' model, if the journal has one."""
        models = {line.digest: line.model for line in self._lines if line.model}
        old = self._of_version_1(panel)
        found = (models.get(self._digest(rows), old.get(i)) for i, rows in enumerate(panel))
        return [restore_selection(model) if model else None for model in found]

    def keep(self, rows: SeriesRows, selection: Selection) -> None:
        if self._header.version < _JOURNAL_VERSION:
            self._header = _Header()
            self._journal.write(self._header, self._lines)
        self._journal.append(_Line(self._digest(rows), save_selection(selection)))

    def _digest(self, rows: SeriesRows) -> str:
        return hashlib.sha256(self._key + bytes(rows)).hexdigest()[:32]

    def _of_version_1(self, panel: list[SeriesRows]) -> dict[int, SavedSelection]:
        """Match the lines of version 1 with their series.

        Only the digests of full searches can be made again. The series that shared their priors
        follow them, and are known by their values, until a series comes again in another run.
        """
        lines = [(line.digest, line.fit) for line in self._lines if line.fit]
        if not lines:
            return {}
        by_digest = {
            digest: i
            for i, rows in enumerate(panel)
            for digest in forecaster_v1.digests(self._settings, bytes(rows))
        }
        by_values = {rows.y.tobytes(): i for i, rows in enumerate(panel)}
        found, is_ours = dict[int, SavedSelection](), False
        for digest, fit in lines:
            i = by_digest.get(digest, by_values.get(np.array(fit.model.y, float).tobytes()))
            is_ours = digest in by_digest or (is_ours and i not in found)
            if i is not None and is_ours:
                found[i] = upgrade_fit(fit, panel[i].stamps.unique())
        return found
