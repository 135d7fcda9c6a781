"""Tell which names mean the same series: "North" and "NORTH ", or 7, "7" and "007"."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import pandas as pd

from gpsmith._data.columns import label_key, respelt


def known_name(name: Any, known: Collection[Any]) -> Any:
    """Return the known series that `name` is a spelling of, or else `name`."""
    return name if name in known else respelt([name], known).get(name, name)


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
