"""Join the findings of days that do the same, so that a dozen holidays take one line."""

from dataclasses import replace

import numpy as np

from gpsmith._explain.findings import Statement, sureness
from gpsmith._explain.narration.statements import in_order
from gpsmith._explain.words import listed

_NAMED = 3  # days, in a summary's clause


def together(found: list[Statement]) -> list[Statement]:
    """Join the likely occasions of one column whose words differ only in the name."""
    groups: dict[object, list[Statement]] = {}
    for i, each in enumerate(found):
        key: object = i
        if each.occasion and each.is_likely:
            key = each.columns, each.occasion.change, sureness(each.finding)
        groups.setdefault(key, []).append(each)
    return in_order([_joined(group) if group[1:] else group[0] for group in groups.values()])


def _joined(group: list[Statement]) -> Statement:
    first, days = group[0], [each.occasion for each in group if each.occasion]
    names = few = [day.name for day in days]
    if len(names) > _NAMED:
        few = [*names[: _NAMED - 1], f"{len(names) - _NAMED + 1} more such days"]
    text = days[0]._replace(name=listed(names)).text(first.finding.confidence)
    return first._replace(
        finding=replace(first.finding, text=text),
        clause=days[0]._replace(name=listed(few)).clause(),
        part=np.sum([each.part for each in group], axis=0),
    )
