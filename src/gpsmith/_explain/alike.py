"""Tell together the days that do the same, so that a dozen holidays take one line."""

from dataclasses import replace

import numpy as np

from gpsmith._explain.findings import LIKELY, Statement, sureness
from gpsmith._explain.narration.statements import in_order
from gpsmith._explain.words import listed

_NAMED = 3  # days, in a summary's clause


def together(found: list[Statement]) -> list[Statement]:
    """Join the likely occasions of one column whose words differ only in the name."""
    groups: dict[object, list[Statement]] = {}
    for i, each in enumerate(found):
        is_joined = each.occasion and each.finding.confidence >= LIKELY
        key = each.columns, each.clause.removesuffix(each.occasion), sureness(each.finding)
        groups.setdefault(key if is_joined else i, []).append(each)
    return in_order([_joined(group) if group[1:] else group[0] for group in groups.values()])


def _joined(group: list[Statement]) -> Statement:
    first, names = group[0], [each.occasion for each in group]
    label, few = listed(names), names
    if len(names) > _NAMED:
        few = [*names[: _NAMED - 1], f"{len(names) - _NAMED + 1} more such days"]
    text = label[0].upper() + label[1:] + first.finding.text[len(first.occasion) :]
    return first._replace(
        finding=replace(first.finding, text=text),
        clause=first.clause.removesuffix(first.occasion) + listed(few),
        part=np.sum([each.part for each in group], axis=0),
    )
