"""All that an analysis has to say, the largest first."""

import math
from dataclasses import replace

import numpy as np

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.evidence.breakdown import LEAST_ODDS
from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.findings import LIKELY, Statement
from gpsmith._explain.narration import breaks, columns, cycles, joint, levels
from gpsmith._explain.narration.responses import Response

_MOST_INTERACTIONS = 4


def statements(response: Response) -> list[Statement]:
    analysis, found = response.analysis, list[Statement]()
    for claim in analysis.claims("effect"):
        if analysis.names[claim.columns[0]] in analysis.hints.occasions:
            found += columns.occasions(response, claim)
        else:
            found.append(columns.effect(response, claim))
    pairs = sorted(_standing(analysis, "interaction"), key=lambda c: -analysis.split.part(c).var())
    found += [columns.interaction(response, claim) for claim in pairs[:_MOST_INTERACTIONS]]
    if response.influence:
        found += filter(None, [joint.beyond(response, found)])
    else:
        found += [levels.trend(analysis, claim) for claim in analysis.claims("trend")]
        found += [cycles.cycle(analysis, claim) for claim in _standing(analysis, "cycle")]
        yardstick = breaks.Yardstick(analysis)
        shifts = list(breaks.shifts(analysis, yardstick))
        found += [*shifts, *breaks.spikes(analysis, yardstick), *levels.variation(analysis, shifts)]
        found = list(map(_compared, found, analysis.held([each.part for each in found])))
    if pair := joint.coordinates(analysis.dataset):
        parts = [each for each in found if each.columns and set(pair).issuperset(each.columns)]
        if {j for each in parts for j in each.columns} == set(pair):
            found = [each for each in found if all(each is not part for part in parts)]
            found.append(joint.field(response, pair, parts))
    return in_order(found)


def _standing(analysis: ModelAnalysis, kind: str) -> list[Claim]:
    """Return the claims that no later rival has beaten."""
    return [c for c in analysis.claims(kind) if analysis.odds[c] > math.log(LEAST_ODDS)]


def _compared(statement: Statement, held: float) -> Statement:
    """Warn of a lasting pattern that the model does not predict."""
    finding = statement.finding
    is_lasting = finding.kind not in ("event", "variation") and finding.confidence >= LIKELY
    if held >= columns.FOLLOWED or not is_lasting:
        return statement
    return statement._replace(finding=replace(finding, text=finding.text + columns.UNFOLLOWED))


def in_order(found: list[Statement]) -> list[Statement]:
    """Sort the findings by size, with the uncertain ones last."""
    return sorted(found, key=lambda s: (not s.is_likely, -np.var(s.part)))
