"""The answers to `explain` and `sensitivity`, which keep what a second question can use again."""

from functools import cached_property

from gpsmith._explain.attribution.function import FittedFunction
from gpsmith._explain.attribution.shapley import ShapleyExplainer
from gpsmith._explain.attribution.sobol import Indices, sobol_indices
from gpsmith._model.model import Model


class Attribution:
    def __init__(self, model: Model):
        self.function = FittedFunction(model)
        self._explainers: dict[int, ShapleyExplainer] = {}

    def explainer(self, output: int = 0) -> ShapleyExplainer:
        if output not in self._explainers:
            self._explainers[output] = ShapleyExplainer(self.function, output)
        return self._explainers[output]

    @cached_property
    def indices(self) -> Indices:
        return sobol_indices(self.function)

    def totals(self, inputs: list[int]) -> list[tuple[str, float]]:
        """Return the columns of some inputs with their total indices, the largest first."""
        function, total = self.function, self.indices.total
        columns = sorted(set(function.players[function.owners[inputs]]), key=lambda j: -total[j])
        return [(function.names[j], float(total[j])) for j in columns]
