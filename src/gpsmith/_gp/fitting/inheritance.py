"""Carry fitted values from one expression over to a similar one."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from gpsmith._gp.data import NOISE
from gpsmith._kernels.base import BASES
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Term, terms_of
from gpsmith._runtime.arrays import Floats


class Parent(NamedTuple):
    cov: Covariance
    theta: Floats


def log_gains(cov: Covariance, theta: Floats) -> Floats:
    """Return, at each term's variance, the log of the mean diagonal of its LIN factors.

    Adding it turns a variance into the term's amplitude, which stays put when the factors change.
    """
    gains = np.zeros(len(theta))
    for index, term in zip(cov.variances, cov.slots, strict=True):
        for slots in term:
            if slots.get("scale"):
                squares = (1 + theta[slots["origin"]] ** 2) * np.exp(-2 * theta[slots["scale"]])
                gains[index] += np.log(squares.sum())
    return gains


def inherit(cov: Covariance, parent: Parent, order: int = 1) -> Floats:
    """Return theta with amplitudes for variances, and NaN where the parent has no counterpart.

    Where the parent has parts of equal form, `order` (1 or −1) says which is matched first.
    """
    old = parent.theta + log_gains(parent.cov, parent.theta)
    theta = np.full(cov.size + 1, np.nan)
    theta[NOISE] = old[NOISE]
    terms, old_terms = terms_of(cov.kernel), terms_of(parent.cov.kernel)
    for t, s in _match_terms(terms, old_terms, order).items():
        theta[cov.variances[t]] = old[parent.cov.variances[s]]
        for k, j in _match_factors(terms[t], old_terms[s], order).items():
            for role, indices in cov.slots[t][k].items():
                sources = parent.cov.slots[s][j].get(role, [])
                known = {parent.cov.parameters[i][3:]: old[i] for i in sources}  # by column
                is_tied = terms[t][k].tied or old_terms[s][j].tied
                other = np.median(old[sources]) if is_tied and sources else np.nan
                theta[indices] = [known.get(cov.parameters[i][3:], other) for i in indices]
    return theta


def _match_terms(terms: tuple[Term, ...], old: tuple[Term, ...], order: int) -> dict[int, int]:
    def likeness(pair: tuple[int, int]) -> float:
        a, b = terms[pair[0]], old[pair[1]]
        shared = (Counter(a) & Counter(b)).total() + len(_match_factors(a, b, 1))
        return shared / (len(a) + len(b))

    pairs = [(t, s) for t in range(len(terms)) for s in range(len(old))[::order]]
    ranked = sorted(((likeness(pair), pair) for pair in pairs), key=lambda entry: -entry[0])
    matches: dict[int, int] = {}
    for share, (t, s) in ranked:
        # A change point splits a term in two, and both halves inherit from it.
        is_half = any(BASES[f.name].is_step and f not in old[s] for f in terms[t])
        if share and t not in matches and (is_half or s not in matches.values()):
            matches[t] = s
    return matches


def _match_factors(term: Term, old: Term, order: int) -> dict[int, int]:
    """Pair equal factors, and then those with the same kinds of parameter, such as SE and RQ."""
    matches: dict[int, int] = {}
    for exact in (True, False):
        for k, factor in enumerate(term):
            for j in range(len(old))[::order]:
                alike = BASES[factor.name].column_roles == BASES[old[j].name].column_roles
                fits = factor == old[j] if exact else alike and factor.step == old[j].step
                if fits and k not in matches and j not in matches.values():
                    matches[k] = j
    return matches
