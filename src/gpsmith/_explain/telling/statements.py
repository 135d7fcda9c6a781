"""All that a reading has to say, the largest first."""

import math
from dataclasses import replace

import numpy as np

from gpsmith._explain.findings import LIKELY, Statement
from gpsmith._explain.telling import breaks, columns, cycles, joint, levels
from gpsmith._explain.telling.outcomes import Outcome
from gpsmith._explain.weighing.split import LEAST_ODDS

_MOST_INTERACTIONS = 4


def statements(outcome: Outcome) -> list[Statement]:
    reading, found = outcome.reading, list[Statement]()
    for claim in reading.claims("effect"):
        if reading.names[claim.columns[0]] in reading.hints.occasions:
            found += columns.occasions(outcome, claim)
        else:
            found.append(columns.effect(outcome, claim))
    pairs = [c for c in reading.claims("interaction") if reading.odds[c] > math.log(LEAST_ODDS)]
    pairs.sort(key=lambda claim: -reading.split.part(claim).var())
    found += [columns.interaction(outcome, claim) for claim in pairs[:_MOST_INTERACTIONS]]
    if outcome.influence:
        found += filter(None, [joint.beyond(outcome, found)])
    else:
        found += [levels.trend(reading, claim) for claim in reading.claims("trend")]
        found += [cycles.cycle(reading, claim) for claim in reading.claims("cycle")]
        yardstick = breaks.Yardstick(reading)
        shifts = list(breaks.shifts(reading, yardstick))
        found += [*shifts, *breaks.spikes(reading, yardstick), *levels.variation(reading, shifts)]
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
    """Those that are in doubt come last."""
    return sorted(found, key=lambda s: (s.finding.confidence < LIKELY, -np.var(s.part)))
