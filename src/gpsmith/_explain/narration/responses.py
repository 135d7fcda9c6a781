"""What columns move: the target, or the chance of one class."""

import numpy as np

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.words import about, from_to, level, number
from gpsmith._gp.likelihoods.classes import Classes
from gpsmith._gp.likelihoods.indicators import Indicators
from gpsmith._runtime.arrays import Floats


class Response:
    def __init__(self, analysis: ModelAnalysis):
        self.analysis, self.influence, self.name = analysis, analysis.influence, analysis.name

    def restore(self, z: Floats) -> Floats:
        return self.analysis.restore(z)

    def average(self, columns: list[int], points: Floats, rows: int) -> Floats:
        """Return what the model predicts on average, with `columns` set to each of `points`."""
        assert self.influence
        member, z = self.analysis.member, self.influence.outcomes(columns, points, rows)
        sd = np.sqrt(self.analysis.noise_variance) if member.likelihood.fits_noise else 0.0
        return (self.restore(z - sd) + self.restore(z + sd)).mean(axis=1) / 2  # the mean, if warped

    def value(self, value: float, error: float) -> str:
        return level(value, max(error, 1e-6 * abs(value)))

    def amount(self, value: float, error: float) -> str:
        return about(value, error)

    def change(self, value: float, error: float) -> str:
        return f"{'+' if value >= 0 else '−'}{self.amount(abs(value), error)}"

    def from_to(self, start: float, end: float, error: float) -> str:
        if self.analysis.warping.transform == "log" and min(start, end) < error:
            return f"from {number(start, 2)} to {number(end, 2)}"  # its errors are relative
        return from_to(start, end, error)

    def rate(self, slope: float, error: float) -> str:
        return f", or by about {about(slope, error)} for each unit"


class ClassResponse(Response):
    """Of two classes, the second's; of more, that of the analysis's function."""

    def __init__(self, analysis: ModelAnalysis):
        super().__init__(analysis)
        classes = analysis.dataset.schema.classes
        self.of_class = analysis.function if len(classes) > 2 else 1
        self.name = f"the chance of “{classes[self.of_class]}”"

    def restore(self, z: Floats) -> Floats:
        likelihood = self.analysis.member.likelihood
        assert isinstance(likelihood, Classes | Indicators)
        return likelihood.chance(self.analysis.function, z)

    def average(self, columns: list[int], points: Floats, rows: int) -> Floats:
        assert self.influence
        return self.influence.chances(columns, points, rows)[:, self.of_class]

    def value(self, value: float, error: float) -> str:
        return f"{value:.0%}"

    def amount(self, value: float, error: float) -> str:
        return f"{np.round(100 * value):.0f} points"

    def from_to(self, start: float, end: float, error: float) -> str:
        return f"from {start:.0%} to {end:.0%}"

    def rate(self, slope: float, error: float) -> str:
        return ""
