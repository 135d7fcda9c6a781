"""The likelihoods that a table's members may have, since one pilot fit must not settle that."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpsmith._discovery.pilot import Assumptions, pilot_kernel, run_pilot, warpings
from gpsmith._discovery.vocabulary import is_wide
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._model.training import Training

_FAR = 2.0  # spreads of the target, by which a value must miss its prediction to mislead a search


class Options(NamedTuple):
    """The same rows under several likelihoods."""

    chosen: Training  # by the pilot, and so the first member's
    searched: Training  # that candidates are compared under
    others: list[Training]


def likelihood_options(chosen: Training, assumed: Assumptions, deadline: float) -> Options:
    """Offer the other warpings and, if heavy tails were our own choice, Gaussian noise.

    That makes a search three times as quick, so candidates use it unless some values are far off.
    """
    own = chosen.likelihood
    if not own.fits_noise:
        return Options(chosen, chosen, [])
    base = Gaussian() if assumed.likelihood == "auto" else own
    trainings = {
        warping.transform: chosen.under(replace(base, warping=warping))
        for warping in warpings(chosen.observed.y, assumed)
    }
    alike = trainings.pop(own.warping.transform)
    if base.name == own.name:
        return Options(chosen, chosen, [*trainings.values()])
    pilot = run_pilot(alike, pilot_kernel(alike, is_wide(alike)), deadline)
    if pilot is not None:
        misses = np.abs(alike.data.y[pilot.judged] - pilot.left_out.mean[0]) * alike.warping.scale
        if misses.max() < _FAR * own.warping.scale:
            return Options(chosen, alike, [*trainings.values()])
    return Options(chosen, chosen, [alike, *trainings.values()])
