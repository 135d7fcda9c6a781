import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpsmith._search.grammar import PAPER_FACTORS, Grammar, parse_factors
from gpsmith._search.strategies.dtergens.divergence import discretise, policy_correlation
from gpsmith._search.strategies.dtergens.generator import Generator
from gpsmith._search.strategies.dtergens.policy import (
    Policy,
    PolicyDistribution,
    policy_loss,
    update_policies,
)
from gpsmith._search.strategies.dtergens.rollouts import (
    CHANCE_SHAPE,
    MAX_TERM_LENGTH,
    MAX_TERMS,
    gram_at,
    prefixes,
    walk,
)
from gpsmith._search.strategies.dtergens.settings import Settings


def make_generator(rng):
    settings = Settings()
    return Generator(4, settings.dimension, settings.gain, settings.bias, rng)


def setting(seed):
    rng = np.random.default_rng(seed)
    grammar = Grammar(parse_factors(PAPER_FACTORS), rng.normal(size=(60, 2)), ("a", "b"))
    generator, z = make_generator(rng), rng.normal(size=(1, Settings().dimension))
    thetas = tuple(theta[0] for theta in generator.weights(z))
    return (
        rng,
        grammar.base_grams(20, rng),
        generator.grids(z, MAX_TERMS, MAX_TERM_LENGTH)[0],
        thetas,
    )


def shape_of(*sizes):
    return np.pad(sizes, (0, MAX_TERMS - len(sizes)))


def test_the_cells_have_the_stated_layers():
    assert sum(make_generator(np.random.default_rng(0)).sizes) == 959


def test_random_generators_are_nearly_as_varied_as_uniform_draws():
    rng = np.random.default_rng(0)
    grids = make_generator(rng).grids(rng.normal(size=(1000, Settings().dimension)), 3, 3)

    def distinct(grids):
        return len({str(sorted(sorted(g[t, :n]) for t, n in enumerate((3, 2, 2)))) for g in grids})

    assert distinct(grids) > 0.7 * distinct(rng.integers(4, size=grids.shape))


def test_a_walk_stops_by_the_quadratic_form():
    rng, grams, grid, _ = setting(0)
    for _ in range(20):
        primary, secondary = rng.normal(0, 0.5, (2, 21)) - 0.5 * (np.arange(21) == 20)
        chance = rng.logistic(size=CHANCE_SHAPE)
        shape, K = walk(grams, grid, primary, secondary, chance)
        assert_allclose(K, gram_at(grams, grid, shape))
        for part in prefixes(shape):
            t, G = np.count_nonzero(part) - 1, gram_at(grams, grid, part)
            stops = [p[:-1] @ G @ p[:-1] / G.trace() + p[-1] for p in (secondary, primary)]
            ends = stops[0] > chance[t, part[t] - 1] or part[t] == MAX_TERM_LENGTH
            assert ends == (part[t] == shape[t])
            if part[t] == shape[t]:
                assert (stops[1] > chance[t, -1]) == (part == shape).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target_shape", [(1,), (2,) * 8], ids=["short", "long"])
def test_the_policy_update_lowers_its_loss_and_moves_towards_the_target(seed, target_shape):
    rng, grams, grid, thetas = setting(seed)
    policies = tuple(Policy(len(theta), 20, 0.4) for theta in thetas)
    target = gram_at(grams, grid, shape_of(*target_shape))

    def loss_and_length():
        fixed = np.random.default_rng(9)
        draws = [
            p.at(t).draw(fixed.normal(size=(400, 21)))
            for p, t in zip(policies, thetas, strict=True)
        ]
        shapes, K = walk(grams, grid, *draws, fixed.logistic(size=(400, *CHANCE_SHAPE)))
        return policy_loss(K, target).mean(), np.median(shapes.sum(axis=1))

    loss, length = loss_and_length()
    for _ in range(60):
        update_policies(policies, thetas, grams, grid, target, Settings().policy_rate, rng)
    new_loss, new_length = loss_and_length()
    assert new_loss < 0.95 * loss
    assert abs(new_length - sum(target_shape)) < abs(length - sum(target_shape))


def test_the_policy_factor_is_a_correlation_matrix():
    rng = np.random.default_rng(0)
    P = discretise(PolicyDistribution(rng.normal(size=(40, 5)), rng.normal(-1, 0.5, (40, 5))))
    C = policy_correlation(P, P, 1.0)
    assert_allclose(C.diagonal(), 1.0)
    assert C[0, 1] < 0.9
    assert np.linalg.eigvalsh(C)[0] > -1e-10
