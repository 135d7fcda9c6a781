"""The likelihoods by name. To add one, list it here."""

from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.protocol import Likelihood

LIKELIHOODS: dict[str, type[Likelihood]] = {kind.name: kind for kind in (Gaussian,)}
