"""The likelihoods by name. To add one, list it here."""

from gpsmith._gp.likelihoods.classes import Classes
from gpsmith._gp.likelihoods.count import Count
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.indicators import Indicators
from gpsmith._gp.likelihoods.protocol import Likelihood
from gpsmith._gp.likelihoods.student import Student

LIKELIHOODS: dict[str, type[Likelihood]] = {
    kind.name: kind for kind in (Gaussian, Student, Count, Classes, Indicators)
}
