"""A small variational autoencoder of expressions, in NumPy.

Its input is one-hot blocks for the factors and the operators, followed by real features. The
decoder has a softmax per block and a unit Gaussian per real feature.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from gpsmith._runtime.arrays import Floats, Ints

_HIDDEN, _BATCH, _RATE = 96, 250, 4e-3


class Examples(NamedTuple):
    factors: Floats  # (n, positions, kinds); all zero after the expression's end
    operators: Floats  # (n, positions, 3), likewise
    features: Floats  # (n, any)

    def flat(self) -> Floats:
        return np.hstack([part.reshape(len(part), -1) for part in self])


class Autoencoder:
    def __init__(self, examples: Examples, dimension: int, rng: np.random.Generator):
        self._shapes = examples.factors.shape[1:], examples.operators.shape[1:]
        width, self._dimension = examples.flat().shape[1], dimension
        sizes = [
            [width, _HIDDEN, _HIDDEN, 2 * dimension],
            [dimension, _HIDDEN, _HIDDEN, width],
        ]
        # One matrix per layer, the biases in its first row: three to encode, three to decode.
        self.layers = [
            rng.standard_normal((a + 1, b)) / np.sqrt(a + b)
            for net in sizes
            for a, b in pairwise(net)
        ]

    def train(self, examples: Examples, epochs: int, rng: np.random.Generator) -> None:
        """Run Adam in single precision, with a falling rate and a rising weight on the prior."""
        X = examples.flat().astype(np.float32)
        self.layers = [layer.astype(np.float32) for layer in self.layers]
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in self.layers]
        batches = [
            rows
            for _ in range(epochs)
            for rows in np.array_split(rng.permutation(len(X)), max(1, len(X) // _BATCH))
        ]
        for step, rows in enumerate(batches, start=1):
            done = step / len(batches)
            noise = rng.standard_normal((len(rows), self._dimension), dtype=np.float32)
            gradients = self.loss(X[rows], noise, prior_weight=min(1.0, 2 * done) * 0.5)[1]
            rate = _RATE * (1.05 - done) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            for layer, (first, second), g in zip(self.layers, moments, gradients, strict=True):
                first += 0.1 * (g - first)
                second += 0.001 * (g * g - second)
                layer -= rate * first / (np.sqrt(second) + 1e-8)

    def loss(
        self, X: np.ndarray, noise: np.ndarray, prior_weight: float
    ) -> tuple[float, list[Floats]]:
        """Return the mean negative variational bound, and its gradient by each layer."""
        encoded = _forward(self.layers[:3], X)
        mean, log_std = np.hsplit(encoded[-1], 2)
        std = np.exp(log_std)
        decoded = _forward(self.layers[3:], mean + std * noise)
        outputs, targets = self._split(decoded[-1]), self._split(X)
        loss, errors = 0.5 * ((outputs[2] - targets[2]) ** 2).sum(), []
        for logits, hot in zip(outputs[:2], targets[:2], strict=True):
            p = softmax(logits, axis=-1)
            loss -= (hot * np.log(p + 1e-30)).sum()
            errors.append((p * hot.sum(axis=-1, keepdims=True) - hot).reshape(len(X), -1))
        loss += prior_weight * (0.5 * (mean**2 + std**2 - 1) - log_std).sum()
        error = np.hstack([*errors, outputs[2] - targets[2]])
        by_z, decoder = _backward(self.layers[3:], decoded, error)
        error = np.hstack(
            [by_z + prior_weight * mean, by_z * std * noise + prior_weight * (std**2 - 1)]
        )
        encoder = _backward(self.layers[:3], encoded, error)[1]
        return float(loss) / len(X), [gradient / len(X) for gradient in encoder + decoder]

    def encode(self, examples: Examples) -> Floats:
        return _forward(self.layers[:3], examples.flat())[-1][:, : self._dimension]

    def decode(self, Z: Floats) -> tuple[Ints, Ints]:
        """Return the likeliest factor and operator at each position."""
        factors, operators, _ = self._split(_forward(self.layers[3:], Z)[-1])
        return factors.argmax(axis=-1), operators.argmax(axis=-1)

    def _split(self, X: Floats) -> Examples:
        a, b, features = np.hsplit(X, np.cumsum([np.prod(shape) for shape in self._shapes]))
        return Examples(a.reshape(-1, *self._shapes[0]), b.reshape(-1, *self._shapes[1]), features)


def _forward(layers: list[Floats], x: Floats) -> list[Floats]:
    """Return the input and every layer's output. All but the last pass through a ReLU."""
    activations = [x]
    for i, layer in enumerate(layers, start=1):
        x = x @ layer[1:] + layer[0]
        x = np.maximum(x, 0) if i < len(layers) else x
        activations.append(x)
    return activations


def _backward(
    layers: list[Floats], activations: list[Floats], error: Floats
) -> tuple[Floats, list[Floats]]:
    gradients: list[Floats] = []
    for i in reversed(range(len(layers))):
        gradients.insert(0, np.vstack([error.sum(axis=0), activations[i].T @ error]))
        error = error @ layers[i][1:].T
        if i:
            error *= activations[i] > 0
    return error, gradients
