"""Parts beyond the catalogue: the terms that the trained generator would add to a fitted form."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from gpsmith._discovery.structural.fitting import Form
from gpsmith._discovery.structural.parts import Part, PartPrior
from gpsmith._discovery.vocabulary import make_grammar
from gpsmith._kernels.base import Role
from gpsmith._kernels.expression import Factor
from gpsmith._search.generator.agenda import Agenda
from gpsmith._search.generator.network import MARKS, shipped_network
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.moves import NEW_TERM
from gpsmith._search.trials import Context, Evaluation, Outcome

_PRICE = 2.5  # of a term that is picked from a dozen or more; it is one of the generator's marks
_LEAST_CHANCE = 0.1  # of gaining that much, for which a fit is worth its time
# Cycles and steps are left to the clues, which know where to put them.
_OWN_CLUES = ("PER", "AFTER", "BEFORE")
_BELIEFS: dict[Role, PartPrior] = {
    "variance": PartPrior(-3.0, 2.0),
    "lengthscale": PartPrior(0.0, 1.5, -7.0, 4.0),
    "alpha": PartPrior(0.0, 1.0, -3.0, 4.0),
    "closeness": PartPrior(math.log(0.1)),
}


def proposed_parts(form: Form) -> Iterator[Part]:
    """Yield the likeliest first, and none that would take the form off its lattice."""
    problem, kernel, geometry = form.problem, form.cov.kernel, form.fitter.geometry
    grammar = make_grammar(form.fitter.training, problem.observed.X, geometry, None, rich=True)
    outcome = Outcome(form.score, tuple(form.fit.theta.tolist()), form.fit.log_evidence)
    seen, reader = {kernel: Evaluation(kernel, outcome, 0.0)}, GPScorer(problem, grammar, geometry)
    if not (offers := Agenda(Context(grammar, seen, np.random.default_rng(0), 1, reader)).offers()):
        return
    chances = expit(shipped_network()(offers.features)[0][:, MARKS.tolist().index(_PRICE)])
    for i in np.argsort(-chances, kind="stable")[: np.sum(chances > _LEAST_CHANCE)]:
        edit = offers.edits[i][0]
        is_plain = edit.move in NEW_TERM and not any(f.name in _OWN_CLUES for f in edit.new)
        if is_plain and problem.inference.suits(grammar.bind(edit.kernel)):
            term = tuple(sorted(edit.new, key=Factor.order))
            yield Part(" * ".join(map(str, term)), term, _BELIEFS, _PRICE)
