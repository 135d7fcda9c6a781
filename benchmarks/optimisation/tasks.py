"""Problems with constraints, several objectives, branches, noise or batches, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import moocore
import numpy as np
from scipy.optimize import minimize
from scipy.stats import ortho_group
from sklearn.datasets import make_friedman1
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from benchmarks.optimisation import problems


@dataclass(frozen=True)
class Task:
    """`function` gives the objectives, to minimise, and then the constraints, met at or below 0."""

    space: dict
    function: Callable[[dict], list[float]]
    evaluations: int
    optimum: float = 0.0  # the lowest value, or the largest hypervolume
    n_constraints: int = 0
    reference: tuple[float, ...] = ()  # of the hypervolume, if there are several objectives
    noise: float = 0.0
    batch: int = 1  # after the first ten trials

    @property
    def n_objectives(self):
        return len(self.reference) or 1

    def regret(self, true, seen):
        """Score the trials that look best. Arrays have a row for each trial."""
        feasible = (true[:, self.n_objectives :] <= 0).all(axis=1)
        if not feasible.any():
            return np.inf
        if self.reference:
            front = true[feasible, : self.n_objectives]
            return self.optimum - moocore.hypervolume(front, ref=self.reference)
        return true[feasible][seen[feasible, 0].argmin(), 0] - self.optimum


def on_cube(function, dimension, seed, *arguments, **options):
    """Reverse a random half of the axes."""
    flip = np.random.default_rng([seed, 1]).random(dimension) < 0.5

    def by_name(params):
        u = np.array([params[f"x{i}"] for i in range(dimension)])
        return np.atleast_1d(function(np.where(flip, 1 - u, u))).tolist()

    space = {f"x{i}": {"low": 0, "high": 1} for i in range(dimension)}
    return Task(space, by_name, *arguments, **options)


def gramacy(seed):
    def function(u):
        a, b = u
        wave = 1.5 - a - 2 * b - 0.5 * np.sin(2 * np.pi * (a * a - 2 * b))
        return a + b, wave, a * a + b * b - 1.5

    return on_cube(function, 2, seed, 40, 0.599788, n_constraints=2)


def pressure_vessel(seed):
    low, high = np.array([0.0625, 0.0625, 10, 10]), np.array([6.1875, 6.1875, 200, 200])

    def function(u):
        shell, head, r, length = low + u * (high - low)
        cost = 0.6224 * shell * r * length + 1.7781 * head * r**2
        cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * r
        volume = np.pi * r**2 * length + 4 / 3 * np.pi * r**3
        return cost, 0.0193 * r - shell, 0.00954 * r - head, 1_296_000 - volume

    return on_cube(function, 4, seed, 60, 5885.33, n_constraints=3)


def branin_currin(seed):
    def function(u):
        a, b = 15 * u[0] - 5, 15 * u[1]
        branin = (b - 5.1 / (4 * np.pi**2) * a * a + 5 / np.pi * a - 6) ** 2
        branin += 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10
        ratio = np.polyval([2300, 1900, 2092, 60], u[0]) / np.polyval([100, 500, 4, 20], u[0])
        return branin, (1 - np.exp(-0.5 / max(u[1], 1e-12))) * ratio

    return on_cube(function, 2, seed, 50, 59.3601, reference=(18, 6))


def model_choice(seed):
    """The error of one of three regressors on Friedman's first function. 0 is out of reach."""
    X, y = make_friedman1(600, n_features=5, noise=1.0, random_state=seed)
    branches = {
        "svr": {
            "C": {"low": 1e-2, "high": 1e3, "log": True},
            "gamma": {"low": 1e-4, "high": 1e2, "log": True},
            "epsilon": {"low": 1e-3, "high": 10, "log": True},
        },
        "tree": {
            "max_depth": {"low": 1, "high": 20, "type": "int"},
            "min_samples_leaf": {"low": 1, "high": 50, "type": "int"},
        },
        "knn": {
            "n_neighbors": {"low": 1, "high": 50, "type": "int"},
            "weights": {"choices": ["uniform", "distance"]},
        },
    }
    tree = partial(DecisionTreeRegressor, random_state=0)
    makers = {"svr": SVR, "tree": tree, "knn": KNeighborsRegressor}
    space = {"model": {"choices": list(branches)}}
    for model, variables in branches.items():
        space |= {name: v | {"when": {"model": [model]}} for name, v in variables.items()}

    def function(params):
        settings = dict(params)
        model = makers[settings.pop("model")](**settings).fit(X[:300], y[:300])
        return [float(np.sqrt(np.mean((model.predict(X[300:]) - y[300:]) ** 2)))]

    return Task(space, function, 80)


def plain(make, evaluations, seed, **options):
    problem = make(seed)
    shape = problem.function, problem.dimension
    return on_cube(*shape, seed, evaluations, problem.minimum(), **options)


def on_a_bound(seed):
    return on_cube(lambda u: u[0] + (u[1] - 0.5) ** 2, 2, seed, 34, batch=8)


def _bound_styblinski_tang(x):
    value = 0.5 * np.sum(x**4 - 16 * x**2 + 5 * x)
    return np.array([value, np.mean(x**2) - 7, np.mean(x[::2] * x[1::2]) - 3])


@cache
def _lowest_bound_styblinski_tang(dimension):
    """The pairs are alike, so try each number of pairs whose signs differ. Both bounds bind."""
    met = {"type": "ineq", "fun": lambda x: -_bound_styblinski_tang(x)[1:]}
    starts = np.full((dimension // 2, dimension), -2.6)
    for k, start in enumerate(starts):
        start[: 2 * k : 2] = 2.6
    found = [minimize(lambda x: _bound_styblinski_tang(x)[0], x, constraints=met) for x in starts]
    return min((f for f in found if f.success), key=lambda f: f.fun)


def bound_styblinski_tang(dimension, evaluations, seed):
    def function(u):
        return _bound_styblinski_tang(10 * u - 5)

    lowest = _lowest_bound_styblinski_tang(dimension).fun
    return on_cube(function, dimension, seed, evaluations, lowest, n_constraints=2)


def zdt(power, dimension, evaluations, seed):
    """ZDT1 has the power 1/2, and ZDT2 the power 2."""

    def function(u):
        g = 1 + 9 * u[1:].mean()
        return u[0], g * (1 - (u[0] / g) ** power)

    largest = 0.21 + 1 / (1 + power)
    return on_cube(function, dimension, seed, evaluations, largest, reference=(1.1, 1.1))


def rotated_ackley(dimension, evaluations, seed):
    optimum = problems.off_centre(dimension, seed)
    rotation = ortho_group.rvs(dimension, random_state=seed)

    def function(u):
        x = rotation @ (15 * (u - optimum))
        radius = np.sqrt(np.mean(x**2))
        value = 20 + np.e - 20 * np.exp(-0.2 * radius) - np.exp(np.mean(np.cos(2 * np.pi * x)))
        return value, x.sum(), radius - 3

    return on_cube(function, dimension, seed, evaluations, n_constraints=2)


_HARTMANN = partial(problems.hartmann, 6)
SMALL = {
    "gramacy": gramacy,
    "pressure-vessel": pressure_vessel,
    "branin-currin": branin_currin,
    "model-choice": model_choice,
    "hartmann": partial(plain, _HARTMANN, 80),
    "hartmann-noisy": partial(plain, _HARTMANN, 100, noise=0.3),
    "batches-on-a-bound": on_a_bound,
    "batches-hartmann": partial(plain, _HARTMANN, 74, batch=8),
}
LARGE = {
    "hartmann-300": partial(plain, _HARTMANN, 300),
    "bound-styblinski-tang-30": partial(bound_styblinski_tang, 30, 200),
    "zdt1-30": partial(zdt, 0.5, 30, 200),
    "rotated-ackley-30": partial(rotated_ackley, 30, 200),
}
# Defaults are chosen on these and on the small tasks, with seeds from 100 up.
TUNING = {
    "bound-styblinski-tang-20": partial(bound_styblinski_tang, 20, 130),
    "zdt2-20": partial(zdt, 2, 20, 130),
    "rotated-ackley-20": partial(rotated_ackley, 20, 130),
}
TASKS = SMALL | LARGE | TUNING
