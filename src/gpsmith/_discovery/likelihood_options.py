"""The likelihoods that a table's members may have, since one pilot fit must not settle that."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpsmith._discovery.pilot import Assumptions, pilot_kernel, run_pilot, warpings
from gpsmith._discovery.vocabulary import is_wide
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Ints

_FAR = 2.0  # spreads of the target, by which a value must miss its prediction to mislead a search


class Options(NamedTuple):
    """The same rows under several likelihoods."""

    chosen: Training  # by the pilot, and so the first member's
    searched: Training  # that candidates are compared under
    others: list[Training]
    far: Ints = np.empty(0, dtype=np.int64)  # rows that candidates are compared without


def likelihood_options(chosen: Training, assumed: Assumptions, deadline: float) -> Options:
    """Offer the other warpings and, if heavy tails were our own choice, Gaussian noise.

    That makes a search several times as quick, so candidates use it, without the far values.
    """
    own = chosen.likelihood
    if not own.fits_noise:
        return Options(chosen, chosen, [])
    base = Gaussian() if assumed.likelihood == "auto" else own
    trainings = {
        warping.transform: chosen.under(replace(base, warping=warping))
        for warping in warpings(chosen.observed.y, assumed)
    }
    others = [each for name, each in trainings.items() if name != own.warping.transform]
    if base.name == own.name:
        return Options(chosen, chosen, others)
    pilot = run_pilot(chosen, pilot_kernel(chosen, is_wide(chosen)), deadline)
    if pilot is None:
        return Options(chosen, chosen, others)
    misses = np.abs(chosen.data.y[pilot.judged] - pilot.left_out.mean[0])
    searched = chosen.with_likelihood(Gaussian(own.warping))  # on a scale that far values leave be
    return Options(chosen, searched, others, pilot.judged[misses > _FAR])
