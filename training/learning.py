"""Turn logs into examples of edits and their gains, and fit the network to them."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from gpsmith import Kernel
from gpsmith._runtime.workers import one_thread
from gpsmith._search.generator.agenda import Agenda
from gpsmith._search.generator.menu import N_SEEN
from gpsmith._search.generator.network import MARKS, Network
from gpsmith._search.trials import Context
from training.tasks import make_task

LAYERS, PERCEPTRONS = (128, 48), 4
PENALTY, BATCH_ROWS = 0.03, 256
SCHEDULE = ((2e-3, 10), (4e-4, 3))  # learning rates, and epochs at each
BLIND_SHARE = 0.1  # of the examples, which are given again as a black box would see them


def replay(log):
    """Return the features that the generator had for each logged edit, and the edit's gain."""
    scorer, seen, features, gains = make_task(log.seed), {}, [], []
    agenda = Agenda(Context(scorer.grammar, seen, None, 1, scorer))
    for batch in log.batches:
        fits, made = [(text and Kernel.parse(text), saved.restore()) for text, saved in batch], []
        for parent, trial in fits:
            if parent and not seen[parent].failed:
                menu, keys = agenda.open(seen[parent])
                row = [edit.kernel for edit in menu.edits].index(trial.kernel)
                gap = max(other.score for other in seen.values()) - seen[parent].score
                features.append(agenda.describe(menu, keys, [row], gap)[0])
                made.append((menu.edits[row], seen[parent]))
        seen.update((trial.kernel, trial) for _, trial in fits)
        gains += [agenda.record(*edit) for edit in made]
    return features, gains


def _replay_alone(log):
    with one_thread():
        return replay(log)


def examples(logs, n_jobs):
    """Return features, gains, and the number of each example's log."""
    parts = Parallel(n_jobs)(map(delayed(_replay_alone), logs))
    tasks = np.repeat(np.arange(len(parts)), [len(gains) for _, gains in parts])
    features, gains = (np.array([row for part in parts for row in part[i]]) for i in (0, 1))
    return {"features": features, "gains": gains, "tasks": tasks}


def fit_network(features, gains, seed):
    rng = np.random.default_rng(seed)
    again = rng.random(len(gains)) < BLIND_SHARE
    blind = features[again]
    blind[:, :N_SEEN], blind[:, -1] = 0.0, 1.0
    X, passed = np.vstack([features, blind]), np.append(gains, gains[again])[:, None] > MARKS
    # A rare feature would otherwise be scaled up until its few examples are learnt by heart.
    centre, scale = X.mean(axis=0), np.maximum(X.std(axis=0), 0.3)
    X, members = np.clip((X - centre) / scale, -6, 6), []
    for state in rng.integers(2**31, size=PERCEPTRONS):
        member = MLPClassifier(
            LAYERS, alpha=PENALTY, batch_size=BATCH_ROWS, warm_start=True, random_state=state
        )
        for rate, epochs in SCHEDULE:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                member.set_params(learning_rate_init=rate, max_iter=epochs).fit(X, passed)
        members.append(member)
    layers = []
    for i in range(len(LAYERS) + 1):
        layers.append(np.array([member.coefs_[i] for member in members]))
        layers.append(np.array([member.intercepts_[i][None] for member in members]))
    # Weights that the penalty has all but removed would be slow to multiply, as subnormal numbers.
    layers = [np.where(np.abs(layer) < 1e-6, 0.0, layer) for layer in layers]
    return Network(*(array.astype(np.float32) for array in (centre, scale, *layers)))


def loss(network, features, gains):
    """Return the log loss of passing each mark."""
    chances = 1 / (1 + np.exp(-network(features)[0]))
    pairs = zip(MARKS, chances.T, strict=True)
    return np.array([log_loss(gains > mark, p, labels=[False, True]) for mark, p in pairs])
