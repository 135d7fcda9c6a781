"""All that a reading has to say, the largest first."""

from dataclasses import replace

import numpy as np

from gpsmith._explain.findings import LIKELY, Statement
from gpsmith._explain.telling import columns, cycles, joint, levels
from gpsmith._explain.telling.outcomes import Outcome

_MOST_INTERACTIONS = 4


def statements(outcome: Outcome) -> list[Statement]:
    reading, found = outcome.reading, list[Statement]()
    for claim in reading.claims("effect"):
        if reading.names[claim.columns[0]] in reading.hints.occasions:
            found += columns.occasions(outcome, claim)
        else:
            found.append(columns.effect(outcome, claim))
    pairs = sorted(reading.claims("interaction"), key=lambda c: -reading.split.part(c).var())
    found += [columns.interaction(outcome, claim) for claim in pairs[:_MOST_INTERACTIONS]]
    if outcome.influence:
        found += filter(None, [joint.beyond(outcome, found)])
    else:
        found += [levels.trend(reading, claim) for claim in reading.claims("trend")]
        found += [cycles.cycle(reading, claim) for claim in reading.claims("cycle")]
        found += [*levels.shifts(reading), *levels.events(reading), *levels.variation(reading)]
        found = [_compared(outcome, each) for each in found]
    if pair := joint.coordinates(reading.training):
        parts = [each for each in found if each.columns and set(pair).issuperset(each.columns)]
        if {j for each in parts for j in each.columns} == set(pair):
            found = [each for each in found if all(each is not part for part in parts)]
            found.append(joint.field(outcome, pair, parts))
    return in_order(found)


def _compared(outcome: Outcome, statement: Statement) -> Statement:
    """Warn of a lasting pattern that the model does not predict."""
    finding = statement.finding
    if finding.kind in ("event", "variation") or finding.confidence < LIKELY:
        return statement
    if outcome.reading.is_followed(statement.part):
        return statement
    return statement._replace(finding=replace(finding, text=finding.text + columns.UNFOLLOWED))


def in_order(found: list[Statement]) -> list[Statement]:
    """Those that are in doubt come last. One without a part is of all that the model does."""
    return sorted(
        found,
        key=lambda s: (
            s.finding.confidence < LIKELY,
            -np.var(s.part) if s.part[1:].size else -np.inf,
        ),
    )
