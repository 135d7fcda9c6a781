"""DTERGENS with gpsmith's additive optimiser in place of its own surrogate's choice of θ."""

import numpy as np

from gpsmith import DTERGENS, Optimizer
from gpsmith._search.strategies.dtergens.untrained import Learner, batches

DRAWS = 32  # of the policies, for one θ
PATIENCE = 10  # θ in a row that give nothing new


def additive_dtergens(context):
    yield from batches(AdditiveLearner(context, DTERGENS(trained=False)))


class AdditiveLearner(Learner):
    """The policies and the choice of prefixes are as in DTERGENS. It needs batches of one."""

    def __init__(self, context, settings):
        super().__init__(context, settings)
        space = {f"z{i}": {"low": -1, "high": 1} for i in range(settings.n_embedding)}
        self.optimizer = Optimizer(space, expected_evaluations=60, random_state=context.rng)

    def choose(self):
        for _ in range(PATIENCE):
            self.trial = self.optimizer.ask()
            z = np.array(list(self.trial.params.values()))
            if z.any() and (trajectory := self.choose_among(np.tile(z, (DRAWS, 1)))):
                return trajectory
            self.optimizer.tell(self.trial, None)
        return None

    def learn(self, trajectory, shapes, described, scores):
        self.optimizer.tell(self.trial, -np.nanmax(scores))
        super().learn(trajectory, shapes, described, scores)
