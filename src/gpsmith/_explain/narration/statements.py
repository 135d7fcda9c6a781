"""All that an analysis has to say, the largest first."""

import math
from collections.abc import Iterator

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.evidence.breakdown import LEAST_ODDS
from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.findings import Statement
from gpsmith._explain.narration import breaks, columns, cycles, delays, joint, levels
from gpsmith._explain.narration.episodes import episodes
from gpsmith._explain.narration.responses import Response

_MOST_INTERACTIONS = 4


def statements(response: Response) -> list[Statement]:
    analysis, found = response.analysis, list(_effects(response))
    pairs = sorted(_standing(analysis, "interaction"), key=lambda c: -analysis.part(c).var())
    found += [columns.interaction(response, claim) for claim in pairs[:_MOST_INTERACTIONS]]
    found += [joint.between_groups(response, claim) for claim in analysis.claims("groups")]
    if response.influence:
        found += filter(None, [joint.beyond(response, found)])
    else:
        found += [cycles.cycle(analysis, claim) for claim in _standing(analysis, "cycle")]
        yardstick = breaks.Yardstick(analysis)
        shifts = breaks.visible(analysis, breaks.shifts(analysis, yardstick))
        found += [*shifts, *breaks.visible(analysis, breaks.spikes(analysis, yardstick))]
        found += levels.of_level(analysis, shifts)
        found = [*_compared(analysis, found), *episodes(analysis)]
    if pair := joint.coordinates(analysis.dataset):
        parts = [each for each in found if each.columns and set(pair).issuperset(each.columns)]
        if {j for each in parts for j in each.columns} == set(pair):
            found = [each for each in found if all(each is not part for part in parts)]
            found.append(joint.field(response, pair, parts))
    return in_order(found)


def _effects(response: Response) -> Iterator[Statement]:
    analysis, by_covariate = response.analysis, dict[str, dict[int, Claim]]()
    for claim in analysis.claims("effect"):
        name = analysis.names[claim.columns[0]]
        name, delay = analysis.hints.delays.get(name, (name, 0))
        by_covariate.setdefault(name, {})[delay] = claim
    for name, claims in by_covariate.items():
        if max(claims):
            yield delays.delayed(response, name, claims)
        elif name in analysis.hints.occasions:
            yield from columns.occasions(response, claims[0])
        else:
            yield columns.effect(response, claims[0])


def _standing(analysis: ModelAnalysis, kind: str) -> list[Claim]:
    """Return the claims that no later rival has beaten."""
    return [c for c in analysis.claims(kind) if analysis.odds[c] > math.log(LEAST_ODDS)]


def _compared(analysis: ModelAnalysis, found: list[Statement]) -> Iterator[Statement]:
    """Mark the lasting patterns that the model does not predict."""
    stated = [each for each in found if each.is_likely]
    for each, held in zip(stated, analysis.held([each.part for each in stated]), strict=True):
        is_lasting = each.finding.kind not in ("event", "drift", "variation")
        yield each._replace(is_missed=is_lasting and held < columns.FOLLOWED)
    yield from (each for each in found if not each.is_likely)


def in_order(found: list[Statement]) -> list[Statement]:
    """Sort the findings by size, with the uncertain ones last."""
    return sorted(found, key=lambda s: (not s.is_likely, -s.variance))
