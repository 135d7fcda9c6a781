"""What the pipeline returns, and a file holds."""

import math
from dataclasses import dataclass, field

from gpsmith._model.model import Model
from gpsmith._search.strategies.parts.shared_priors import Profile
from gpsmith._search.trials import Candidate, Evaluation, Outcome, rank_trials


@dataclass(frozen=True, eq=False)
class Selection:
    """A model, and how it was found."""

    model: Model
    seed: int
    trials: list[Evaluation] = field(default_factory=list)  # in the order tried
    notes: list[str] = field(default_factory=list)
    interrupted: bool = False
    profile: Profile = field(default_factory=Profile)  # of a sum of parts
    n_steps: int = 0  # of a given kernel's fit; they are not saved

    def ranked(self) -> list[Evaluation]:
        """Return a trial for each kernel that was tried or is a member, the best first."""
        trials = {trial.kernel: trial for trial in reversed(rank_trials(self.trials))}
        others = [kernel for kernel in self.model.kernel_weights if kernel not in trials]
        unscored = [Evaluation(kernel, Outcome(-math.inf), 0.0) for kernel in others]
        return rank_trials([*unscored, *reversed(trials.values())])

    def candidates(self) -> list[Candidate]:
        weights = self.model.kernel_weights
        return [trial.candidate(float(weights[trial.kernel])) for trial in self.ranked()]
