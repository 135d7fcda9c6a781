"""The two recurrent cells, whose weights θ define an endless grid of factors."""

import math

import numpy as np

from gpsmith._runtime.arrays import Floats, Ints

_STATE, _HIDDEN = 5, (10, 20)
_GAIN, _BIAS = 2.0, 0.1  # docs/dtergens.md has the measurement


class Cells:
    """Maps a point z of a random embedding (REMBO) to weights θ = Az, and θ to its grid.

    Every entry of θ has unit variance. A layer's weights are θ times a gain/√inputs, and its biases
    are small: at ordinary scales the cells fall to a fixed point and repeat one factor.
    """

    def __init__(self, n_kinds: int, dimension: int, rng: np.random.Generator):
        trunk = [(_STATE, _HIDDEN[0]), _HIDDEN]
        # The last layer of each cell holds its two heads side by side.
        self._primary = [*trunk, (_HIDDEN[1], 2 * _STATE)]
        self._secondary = [*trunk, (_HIDDEN[1], _STATE + n_kinds)]
        self.sizes = tuple(
            sum((fan_in + 1) * fan_out for fan_in, fan_out in cell)
            for cell in (self._primary, self._secondary)
        )
        self._A = rng.standard_normal((sum(self.sizes), dimension))

    def weights(self, Z: Floats) -> tuple[Floats, Floats]:
        """Return θ_p and θ_s for each row of Z. Only a row's direction counts."""
        theta = (Z / np.linalg.norm(Z, axis=1, keepdims=True)) @ self._A.T
        return theta[:, : self.sizes[0]], theta[:, self.sizes[0] :]

    def grids(self, Z: Floats, n_terms: int, n_factors: int) -> Ints:
        """Return the corner of each row's grid, as (rows, n_terms, n_factors)."""
        theta_p, theta_s = self.weights(Z)
        primary = self._cell(self._primary, theta_p)
        secondary = self._cell(self._secondary, theta_s)
        state, firsts = np.ones((len(Z), 1, _STATE)), []
        for _ in range(n_terms):
            heads = np.tanh(_apply(primary, state))
            state = heads[..., :_STATE]
            firsts.append(heads[..., _STATE:])
        state, factors = np.concatenate(firsts, axis=1), []
        for _ in range(n_factors):
            heads = _apply(secondary, state)
            state = np.tanh(heads[..., :_STATE])
            factors.append(heads[..., _STATE:].argmax(axis=-1))  # the mode of the softmax
        return np.stack(factors, axis=-1)

    def _cell(self, shapes: list[tuple[int, int]], theta: Floats) -> list[tuple[Floats, Floats]]:
        layers: list[tuple[Floats, Floats]] = []
        start = 0
        for fan_in, fan_out in shapes:
            end = start + (fan_in + 1) * fan_out
            block = theta[:, start:end].reshape(len(theta), fan_in + 1, fan_out)
            W = block[:, 1:] * (_GAIN / math.sqrt(fan_in))
            if layers:  # a ReLU's outputs are all positive, which would favour some units for good
                W = W - W.mean(axis=1, keepdims=True)
            layers.append((W, block[:, :1] * _BIAS))
            start = end
        return layers


def _apply(layers: list[tuple[Floats, Floats]], x: Floats) -> Floats:
    for W, b in layers[:-1]:
        x = np.maximum(x @ W + b, 0.0)
    return x @ layers[-1][0] + layers[-1][1]
