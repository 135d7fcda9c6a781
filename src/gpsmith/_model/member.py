"""One fitted GP."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gpsmith._gp.data import NOISE, fitted_noise, join, split
from gpsmith._gp.inference.protocol import Inference, Posterior
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Member:
    """Its posteriors are computed when first needed."""

    training: Training = field(repr=False)
    kernel: Kernel
    kernel_theta: Floats
    problem: Problem = field(repr=False)  # on all the rows of `training`
    weight: float = 1.0

    @classmethod
    def of(
        cls, training: Training, kernel: Kernel, theta: Floats, problem: Problem, weight: float = 1
    ) -> Self:
        """Share a fit's theta out between the kernel and the likelihood."""
        likelihood = replace(problem.likelihood, log_noise_variance=float(theta[NOISE]))
        problem = replace(problem, likelihood=likelihood)
        return cls(training, kernel, split(theta)[0], problem, weight)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the posteriors, whose size is the square of the rows'."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def likelihood(self) -> Likelihood:
        return self.problem.likelihood

    @property
    def inference(self) -> Inference:
        return self.problem.inference

    @cached_property
    def theta(self) -> Floats:
        """The parameters as inference takes them."""
        return join(self.kernel_theta, self.likelihood.log_noise_variance)

    @cached_property
    def cov(self) -> Covariance:
        return self.training.bind(self.kernel)

    @cached_property
    def posteriors(self) -> list[Posterior]:
        return self.problem.condition(self.cov, self.theta)

    @property
    def posterior(self) -> Posterior:
        """That of the first latent function, which is the only one but for several classes."""
        return self.posteriors[0]

    @cached_property
    def left_out(self) -> tuple[Ints, Latent]:
        """Some rows, the same for every member, and the belief about each from the others."""
        return self.problem.left_out(self.cov, self.theta, self.posteriors)

    def knowing(self, left_out: tuple[Ints, Latent]) -> Self:
        """Return a copy whose `left_out` is given, and so needs no factorisation."""
        other = replace(self)
        vars(other)["left_out"] = left_out
        return other

    def noise(self, X: Floats) -> Floats:
        """Return the variance of the Gaussian noise at each row."""
        return fitted_noise(self.cov, self.theta, X)

    def latent(self, X: Floats, *, variance: bool = True) -> Latent:
        parts = np.array([each.predict(X, variance=variance) for each in self.posteriors])
        return Latent(parts[:, 0], parts[:, 1], self.noise(X))
