"""DTERGENS around the trained generator, which edits the best expressions so far.

The generator's last layer is θ = θ₀ + Az. Each z of a pool, under a draw of the stopping policies,
favours one edit, and the surrogate chooses among those. It models how far the real gains have stood
from the generator's forecasts, so it starts by trusting them.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gpsmith._gp.data import split
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.edits import Edit
from gpsmith._search.generator.agenda import Agenda, Offers
from gpsmith._search.generator.menu import Menu
from gpsmith._search.generator.network import (
    RAISED,
    Network,
    expected_utility,
    gain_quantile,
    shipped_network,
)
from gpsmith._search.moves import NEW_FACTOR, NEW_TERM
from gpsmith._search.openings import first_kernels
from gpsmith._search.strategies.dtergens.memory import Memory, Observation, on_sphere, sampled_rows
from gpsmith._search.strategies.dtergens.policy import Policy, stop_logit
from gpsmith._search.strategies.dtergens.settings import DTERGENS
from gpsmith._search.strategies.guided import Batch, shortlist
from gpsmith._search.trials import Context, Proposal

_POOL = 24  # of z
_REACH = 0.5  # the spread of the change that Az makes to an edit's log odds
_TRUST = 0.5  # the change in log odds for one standard deviation of the surrogate's bound


class Choice(NamedTuple):
    edit: Edit
    menu: Menu
    odds: Floats  # as the trained weights gave them
    chance: float  # of raising the score, with what the policies have learnt
    traits: Floats
    z: Floats
    policies: Floats  # discretised


def trained_search(context: Context, settings: DTERGENS) -> Iterator[list[Proposal]]:
    editor = Editor(context, settings, shipped_network())
    seen, grammar = context.seen, context.grammar
    yield [Proposal(kernel, iteration=i) for i, kernel in enumerate(first_kernels(grammar))]
    while offers := editor.agenda.offers():
        choices = editor.choose(offers)
        yield [
            Proposal(choice.edit.kernel, choice.menu.trial.kernel, True, len(seen) + i)
            for i, choice in enumerate(choices)
        ]
        for choice in choices:
            editor.learn(choice)


class Editor:
    def __init__(self, context: Context, settings: DTERGENS, network: Network):
        self.context, self.settings, self._network = context, settings, network
        self.agenda, self._memory = Agenda(context), Memory(settings)
        n_traits = network.b2.size
        self._A = context.rng.standard_normal((n_traits, settings.n_embedding))
        self._rows, target = sampled_rows(context, settings.n_sampled_rows)
        # The generator already knows when growth pays, so only what a policy learns counts here.
        self._policies = {moves: Policy(n_traits, target, 0.5) for moves in (NEW_TERM, NEW_FACTOR)}
        self._scaling: tuple[Floats, float] | None = None

    def choose(self, offers: Offers) -> list[Choice]:
        odds, traits = self._network(offers.features)
        best = shortlist(expected_utility(odds, offers.gaps), self.context.batch_size)
        edits, odds, gaps = [offers.edits[i] for i in best], odds[best], offers.gaps[best]
        self._scaling = self._scaling or (traits.mean(axis=0), float(traits.std()) or 1.0)
        traits = (traits[best] - self._scaling[0]) / self._scaling[1]
        batch = Batch(traits)
        directions, shares, choices = batch.directions, batch.shares, list[Choice]()

        Z = on_sphere(self._memory.pool(_POOL, self.context.rng))
        thetas = Z @ self._A.T / math.sqrt(Z.shape[1])
        drawn, expected = self._reluctance(edits, thetas)
        favour = expected_utility(odds + (_REACH * thetas @ directions.T - drawn)[..., None], gaps)

        def objective(rows: Ints, bounds: Floats) -> Floats:
            shifted = odds[picks[rows]] + (changes[rows] + _TRUST * bounds)[:, None]
            return expected_utility(shifted, gaps[picks[rows]]) * shares[picks[rows]]

        while len(choices) < self.context.batch_size and shares.any():
            picks = np.where(shares > 0, favour * shares, -1.0).argmax(axis=1)
            changes = -expected[np.arange(len(Z)), picks]
            k, held = self._memory.best(
                traits[picks], Z, self._policies.values(), [thetas] * 2, objective
            )
            i = picks[k]
            chance = float(expit(odds[i, RAISED] + changes[k]))
            chosen, menu = edits[i]
            choices.append(Choice(chosen, menu, odds[i], chance, traits[i], Z[k], held))
            batch.take(i, edits)
        return choices

    def _reluctance(self, edits: list[tuple[Edit, Menu]], thetas: Floats) -> Floats:
        """Return how much likelier than at first the policies are to stop short of each edit.

        The shape is (2, thetas, edits): under one draw of w for each θ, and on average.
        """
        out = np.zeros((2, len(thetas), len(edits)))
        for moves, policy in self._policies.items():
            current = policy.at(thetas)
            w = current.draw(self.context.rng)
            for menu in dict.fromkeys(menu for _, menu in edits):
                if mine := [i for i, (e, m) in enumerate(edits) if m is menu and e.move in moves]:
                    K = self._gram(menu)
                    logits = np.array([stop_logit(w, K), current.mean_logit(K)])
                    out[:, :, mine] = (logits - policy.first.mean_logit(K))[..., None]
        return out

    def _gram(self, menu: Menu) -> Floats:
        if not menu.trial.outcome.theta:  # it failed
            return np.eye(len(self._rows))
        return menu.cov.gram(split(np.array(menu.trial.outcome.theta))[0], self._rows)

    def learn(self, choice: Choice) -> None:
        edit, menu, odds, chance, traits, z, held = choice
        gain = self.agenda.record(edit, menu.trial)
        self._memory.add(Observation(edit.kernel, gain_quantile(odds, gain), traits, z, held))
        for moves, policy in self._policies.items():
            if edit.move in moves:
                step = self.settings.policy_rate * ((gain > 0) - chance)
                policy.learn(self._A @ z, self._gram(menu), step)
