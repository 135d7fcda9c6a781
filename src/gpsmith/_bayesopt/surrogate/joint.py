"""Choose the kernel of the joint term by held-out trials (after Yun et al. 2026).

The population has a rough and a smooth base, each with and without the height. One step of the
search fits the neighbours of the present member, as a kernel search fits the edits of a parent.
"""

from gpsmith._bayesopt.surrogate.fitting import Accuracy, fit
from gpsmith._bayesopt.surrogate.held_out import log_densities
from gpsmith._bayesopt.surrogate.models import Joint, LayeredModel
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

BASES = ("MAT52", "SE")


def choose_joint(model: LayeredModel, X: Floats, z: Floats, effort: Accuracy) -> LayeredModel:
    """Return the fitted model, or a neighbour that predicts each value better from the others."""
    base, lifted = model.joint
    edits = [Joint(base, not lifted), *(Joint(other, lifted) for other in BASES if other != base)]
    data = model.observed(X, z)
    rivals = [fit(model.with_joint(joint), data, effort) for joint in edits]
    return max([model, *rivals], key=lambda m: log_densities(cholesky(m.gram(X))[0], z).sum())
