"""SVO (Lu, González, Dai and Lawrence 2018), reimplemented: BO in an autoencoder's latent space."""

from collections.abc import Iterator

import numpy as np

from gpsmith._bayesopt.acquisition.confidence import exploration_weight
from gpsmith._bayesopt.surrogate.ranked import Surrogate, candidate_pool
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._search.strategies.autoencoder import Autoencoder, Examples
from gpsmith._search.strategies.random_search import (
    MAX_FACTORS,
    STOP,
    TIMES,
    draw_sequences,
    read_sequence,
)
from gpsmith._search.trials import Context, Proposal

_N_EXAMPLES, _EPOCHS, _N_ROWS = 25_000, 20, 12
_N_INITIAL, _POOL, _MEMORY = 8, 512, 200
_PATIENCE = 5  # pools in a row with nothing new


def svo(context: Context, dimension: int = 5, exploration: float = 2.0) -> Iterator[list[Proposal]]:
    grammar, seen, rng, batch_size, _ = context
    sequences = draw_sequences(_N_EXAMPLES, len(grammar.factors), rng)
    sample = grammar.X[rng.permutation(len(grammar.X))[:_N_ROWS]]
    examples = describe(*sequences, grammar.base_grams(sample))
    autoencoder = Autoencoder(examples, dimension, rng)
    autoencoder.train(examples, _EPOCHS, rng)

    found: dict[Kernel, Floats] = {}
    misses = 0
    while misses < _PATIENCE:
        if len(found) < _N_INITIAL or misses:
            pool = rng.standard_normal((_POOL, dimension))
        else:
            scores = np.array([seen[kernel].score for kernel in found])
            kept = np.argsort(-scores, kind="stable")[:_MEMORY]
            Z, scores = np.array(list(found.values()))[kept], scores[kept]
            pool = candidate_pool(Z, scores, _POOL, rng)
            weight = exploration * exploration_weight(len(found))
            pool = pool[np.argsort(-Surrogate(Z, scores).upper_bound(pool, weight))]
        batch: list[Proposal] = []
        for z, factors, operators in zip(pool, *autoencoder.decode(pool), strict=True):
            kernel = grammar.build(read_sequence(factors, operators))
            if kernel not in found:
                batch.append(Proposal(kernel, iteration=len(found)))
                found[kernel] = z
                if len(batch) == batch_size:
                    break
        misses = 0 if batch else misses + 1
        yield batch


def describe(factors: Ints, operators: Ints, base_grams: Floats) -> Examples:
    """Encode sequences as one-hot blocks, and their Gram matrices' distances to each base's."""
    present = np.cumsum(operators == STOP, axis=1) - (operators == STOP) == 0
    base = base_grams.reshape(len(base_grams), -1)
    total, product = np.zeros((len(factors), base.shape[1])), np.ones((len(factors), base.shape[1]))
    for position in range(MAX_FACTORS):
        product *= base[factors[:, position]]
        ends = operators[:, position] != TIMES
        total += product * (ends & present[:, position])[:, None]
        product[ends] = 1.0
    distances = np.log1p(np.stack([np.linalg.norm(total - gram, axis=1) for gram in base], axis=1))
    return Examples(
        np.eye(len(base))[factors] * present[..., None],
        np.eye(3)[operators] * present[..., None],
        (distances - distances.mean(axis=0)) / np.maximum(distances.std(axis=0), 1e-12),
    )
