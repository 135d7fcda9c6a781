"""Name each row's series. "North" and "NORTH " mean the same one, as do 7, "7" and "007"."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpsmith._data.columns import label_key, respelt
from gpsmith._runtime.arrays import Ints


def name_rows(
    frame: pd.DataFrame, keys: Sequence[str], times: Any, known: Collection[Any]
) -> tuple[Ints, list[Any]]:
    """Return each row's place among the names of the series, and those by their first rows."""
    codes, columns = np.zeros(len(frame), dtype=np.int64), []
    if not any(key in frame for key in keys):
        return codes, [None]
    for j, key in enumerate(keys):
        if key not in frame:
            columns.append(np.full(len(frame), None))
            continue
        own, labels = pd.factorize(frame[key])
        if (own < 0).any():
            raise ValueError(
                f"Row {np.argmax(own < 0) + 1:,} has no {key!r}. Name its series, or remove it."
            )
        seen = {name[j] for name in known} if len(keys) > 1 else set(known)
        usual = other_spellings(frame[key], occasions(frame, keys, key, times), seen)
        spelt = pd.Series([usual.get(label, label) for label in labels.tolist()], dtype=object)
        columns.append(spelt.to_numpy()[own])
        codes = pd.factorize(codes * len(labels) + pd.factorize(spelt)[0][own])[0]
    firsts = np.unique(codes, return_index=True)[1]
    names = zip(*(column[firsts] for column in columns), strict=True)
    return codes, [name if len(keys) > 1 else name[0] for name in names]


def occasions(frame: pd.DataFrame, keys: Sequence[str], key: str, times: Any) -> Ints:
    """Number the rows by their time and their keys but for `key`."""
    codes = pd.factorize(times)[0]
    for other in (name for name in keys if name != key and name in frame):
        codes = pd.factorize(codes * len(frame) + pd.factorize(frame[other])[0])[0]
    return codes


def known_name(name: Any, known: Collection[Any]) -> Any:
    """Return the known series that `name` is a spelling of, or else `name`."""
    return name if name in known else respelt([name], known, _name_key).get(name, name)


def _name_key(name: Any) -> str:
    return "\0".join(map(label_key, name if isinstance(name, tuple) else [name]))


def title(name: Any) -> str:
    """Write a series' name for a reader."""
    return " / ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def other_spellings(names: pd.Series, times: Any, known: Collection[Any] = ()) -> dict[Any, Any]:
    """Map each other spelling of a series to the known one, or else to the commonest.

    Names that have a time in common are different series, however alike they look.
    """
    groups: dict[str, list[tuple[int, str, Any]]] = defaultdict(list)
    found: dict[Any, Any] = {}
    for name, count in names.value_counts(sort=False).items():
        groups[label_key(name)] += [(-count, repr(name), name)] * bool(count)
    for group in groups.values():
        twins = [name for *_, name in sorted(group)]
        if len(twins) > 1:
            rows = names.isin(twins).to_numpy()
            pairs = set(zip(pd.Index(times)[rows], names[rows], strict=True))
            if max(Counter(time for time, _ in pairs).values()) > 1:
                found |= respelt(twins, known, key=str)
                continue
        if twins:
            usual = next((name for name in twins if name in known), twins[0])
            found |= dict.fromkeys(twins, usual)
    lone = [name for name in set(found.values()) if name not in known]
    matched = respelt(lone, known)
    found = {name: matched.get(usual, usual) for name, usual in found.items()}
    return {name: usual for name, usual in found.items() if name != usual}
