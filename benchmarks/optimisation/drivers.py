"""Each method behind one call: drive(task, evaluate, seed), where evaluate(params) gives outcomes.

All start from the centre of the space, and nine more points of their own choice.
"""

import warnings
from functools import partial

from benchmarks.optimisation.schedule import rounds


def with_gpsmith(task, evaluate, seed):
    """Return what the model recommends."""
    import gpsmith

    objectives = {f"f{i}": "min" for i in range(task.n_objectives)}
    limited = [f"c{i}" for i in range(task.n_constraints)]
    optimizer = gpsmith.Optimizer(
        task.space,
        objectives=objectives,
        constraints=[f"{name} <= 0" for name in limited],
        expected_evaluations=task.evaluations,
        random_state=seed,
    )
    for size in rounds(task):
        for trial in optimizer.ask_batch(size):
            outcomes = zip([*objectives, *limited], evaluate(trial.params), strict=True)
            optimizer.tell(trial, dict(outcomes))
    return optimizer.recommend() if task.noise else None


def with_optuna(sampler, task, evaluate, seed, **options):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    study = optuna.create_study(
        sampler=getattr(optuna.samplers, sampler)(seed=seed, **options),
        directions=["minimize"] * task.n_objectives,
    )
    study.enqueue_trial(_centre(task.space))
    for size in rounds(task):
        asked = [(trial := study.ask(), _suggest(trial, task.space)) for _ in range(size)]
        for trial, params in asked:
            outcomes = evaluate(params)
            for i, value in enumerate(outcomes[task.n_objectives :]):
                trial.set_constraint(f"c{i}", value)
            study.tell(trial, outcomes[: task.n_objectives])


def _centre(space):
    if not any("when" in fields for fields in space.values()):
        return dict.fromkeys(space, 0.5)
    return {"model": "tree", "max_depth": 10, "min_samples_leaf": 26}


def _suggest(trial, space):
    params = {}
    for name, fields in space.items():
        if all(params[parent] in values for parent, values in fields.get("when", {}).items()):
            if "choices" in fields:
                params[name] = trial.suggest_categorical(name, fields["choices"])
            else:
                draw = trial.suggest_int if fields.get("type") == "int" else trial.suggest_float
                params[name] = draw(name, fields["low"], fields["high"], log="log" in fields)
    return params


def with_gp_sampler(task, evaluate, seed):
    with_optuna("GPSampler", task, evaluate, seed, deterministic_objective=not task.noise)


def with_torch(name, task, evaluate, seed):
    from benchmarks.optimisation import torch_peers  # torch is slow to import

    getattr(torch_peers, name)(task, evaluate, seed)


DRIVERS = {
    "gpsmith": with_gpsmith,
    "gp": with_gp_sampler,
    "botorch": partial(with_torch, "with_botorch"),
    "turbo": partial(with_torch, "with_turbo"),
    "tpe": partial(with_optuna, "TPESampler", multivariate=True, group=True, constant_liar=True),
    "random": partial(with_optuna, "RandomSampler"),
}


def applies(method, task):
    """BoTorch and TuRBO have no conditional variables, and TuRBO has one objective."""
    if method in ("botorch", "turbo") and any("when" in v for v in task.space.values()):
        return False
    return method != "turbo" or task.n_objectives == 1
