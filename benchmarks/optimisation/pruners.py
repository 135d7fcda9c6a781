"""Tune a network on scikit-learn's digits under Optuna's pruners.

python -m benchmarks.optimisation.pruners

The seed splits the rows and seeds the sampler. The score is the held-out log loss of the best
complete trial.
"""

import argparse
import itertools
import warnings
from functools import partial

import numpy as np
import optuna
from optuna.pruners import HyperbandPruner, MedianPruner
from optuna.samplers import RandomSampler, TPESampler
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

from benchmarks.store import Store, markdown
from gpsmith.optuna import AdditiveSampler

TRIALS, EPOCHS, TRAINING_ROWS = 60, 15, 600
PRUNERS = {"median": MedianPruner, "hyperband": partial(HyperbandPruner, max_resource=EPOCHS)}
SAMPLERS = {
    "gpsmith": AdditiveSampler,
    "tpe": partial(TPESampler, multivariate=True),
    "tpe-independent": partial(TPESampler, multivariate=False),
    "random": RandomSampler,
}


def network(seed):
    X, y = load_digits(return_X_y=True)
    train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [TRAINING_ROWS])
    X = (X / 16).astype(np.float32)

    def curve(trial):
        model = MLPClassifier(
            (trial.suggest_int("width", 8, 128, log=True),) * trial.suggest_int("depth", 1, 2),
            activation=trial.suggest_categorical("activation", ["relu", "tanh", "logistic"]),
            alpha=trial.suggest_float("alpha", 1e-6, 1, log=True),
            batch_size=trial.suggest_int("batch", 32, 256, log=True),
            learning_rate_init=trial.suggest_float("rate", 1e-4, 0.3, log=True),
            beta_1=trial.suggest_float("momentum", 0.5, 0.99),
            random_state=seed,
        )
        for epoch in range(EPOCHS):
            model.partial_fit(X[train], y[train], classes=None if epoch else range(10))
            chances = model.predict_proba(X[test])[np.arange(len(test)), y[test]]
            yield float(-np.log(np.maximum(chances, 1e-15)).mean())

    return curve


def run(sampler, pruner, seed, problem=network):
    curve = problem(seed)

    def objective(trial):
        for epoch, loss in enumerate(curve(trial)):
            trial.report(loss, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    study = optuna.create_study(  # Hyperband draws its brackets from the name
        study_name=str(seed), sampler=SAMPLERS[sampler](seed=seed), pruner=PRUNERS[pruner]()
    )
    study.optimize(objective, TRIALS)
    return study.best_value, sum(len(trial.intermediate_values) for trial in study.trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=["gpsmith", "tpe"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10))
    options, store, rows = parser.parse_args(), Store("optimisation/pruners"), []
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    for pruner, sampler in itertools.product(PRUNERS, options.samplers):
        keys = [(sampler, pruner, seed) for seed in options.seeds]
        losses, epochs = np.transpose([store.get(key, partial(run, *key)) for key in keys])
        mean = f"{losses.mean():.4f} ± {losses.std(ddof=1) / len(losses) ** 0.5:.4f}"
        rows.append([pruner, sampler, f"{np.median(losses):.4f}", mean, f"{epochs.mean():.0f}"])
    print(markdown(["Pruner", "Sampler", "Median log loss", "Mean", "Epochs"], rows))


if __name__ == "__main__":
    main()
