"""Campaigns on tables of real experiments: descriptors, candidates, contexts and failures.

python -m benchmarks.optimisation.laboratory DATA

DATA/optimisation holds arylation.csv, with arylation_bases.csv, arylation_ligands.csv and
arylation_solvents.csv, and crossed_barrel.csv. The result is a table's last column.
"""

import argparse
import logging
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import gpsmith
from benchmarks.store import Store, markdown
from gpsmith._optimizer.optimizer import analysis_of

RUNS, EARLIER, LATER = 50, 60, 10


@cache
def read(folder, name):
    table = pd.read_csv(Path(folder) / "optimisation" / f"{name}.csv")
    return table.rename(columns={table.columns[-1]: "result"})


def grid(table, descriptors=None):
    """Return the space of every combination of a table's levels."""
    space = {}
    for name, column in table.drop(columns="result").items():
        space[name] = {"choices": sorted(set(column)), "ordered": column.dtype.kind in "if"}
        if descriptors and name in descriptors:
            space[name]["descriptors"] = descriptors[name]
    return space


def start(seed, space=None, **options):
    return gpsmith.Optimizer(space, objectives={"result": "max"}, random_state=seed, **options)


def campaign(study, table, runs, batch=1, lose=None, **fixed):
    """Return each run's result. A point that is not in the table fails."""
    results = dict(zip(table.iloc[:, :-1].itertuples(index=False), table["result"], strict=True))
    found = []
    while len(found) < runs:
        for trial in study.ask_batch(batch, **fixed):
            found.append(results.get(tuple(trial.params.values()), np.nan))
            if lose and lose(study, trial):
                found[-1] = np.nan
            else:
                study.tell(trial, found[-1])
    return np.array(found)


def bests(found):
    return {"after 30": np.nanmax(found[:30]), "after 50": np.nanmax(found)}


def with_outlook(study, table, batch=1):
    """Return the bests, and after 30 runs the expected gain in all beside the true one."""
    found = campaign(study, table, 30, batch)
    recommended = next(t.value for t in study.trials if t.params == study.recommend())
    gains = {
        "expected gain": analysis_of(study).outlook.in_all,
        "true gain": table["result"].max() - recommended,
    }
    return bests(np.append(found, campaign(study, table, RUNS - 30, batch))) | gains


def reagents(folder):
    names = ("base", "ligand", "solvent")
    files = (Path(folder) / "optimisation" / f"arylation_{name}s.csv" for name in names)
    return {n: pd.read_csv(file, index_col=0) for n, file in zip(names, files, strict=True)}


def arylation(folder, seed, described=True):
    table = read(folder, "arylation")
    study = start(seed, grid(table, reagents(folder) if described else None))
    scores = with_outlook(study, table, batch=5)
    pairs = {frozenset(pair) for pair in study.graph}
    true = frozenset(("ligand", "solvent"))
    return scores | {"names ligand with solvent": true in pairs, "other pairs": len(pairs - {true})}


def barrel(folder, seed):
    table = read(folder, "crossed_barrel")
    return with_outlook(start(seed, candidates=table), table)


def barrel_as_grid(folder, seed):
    """Half of the grid is not in the table, in a checkerboard."""
    table = read(folder, "crossed_barrel")
    return bests(campaign(start(seed, grid(table)), table, RUNS))


def lost_runs(folder, seed, cancelled=False):
    """A quarter of the runs are lost at random, and are told as failures or else cancelled."""
    table, luck = read(folder, "arylation"), np.random.default_rng(seed)

    def lose(study, trial):
        if is_lost := luck.random() < 0.25:
            study.cancel(trial) if cancelled else study.tell(trial, None)
        return is_lost

    return bests(campaign(start(seed, grid(table)), table, RUNS, lose=lose))


def new_ligand(folder, seed):
    """Each ligand in turn is new, after random results with another. The seed picks that one."""
    table, rng = read(folder, "arylation"), np.random.default_rng(seed)
    ligands, scores = sorted(set(table["ligand"])), []
    for ligand in ligands:
        other = rng.choice([name for name in ligands if name != ligand])
        cold, warm = start(seed, grid(table)), start(seed, grid(table))
        warm.add(table[table["ligand"] == other].sample(EARLIER, random_state=rng))
        runs = partial(campaign, table=table, runs=LATER, fixed={"ligand": ligand})
        scores.append([runs(cold).max(), runs(warm).max()])
    cold, warm = np.mean(scores, axis=0)
    return {"from cold": cold, "with 60 earlier": warm, "gain": warm - cold}


TASKS = {
    "arylation": arylation,
    "arylation-plain": partial(arylation, described=False),
    "barrel": barrel,
    "barrel-as-grid": barrel_as_grid,
    "lost-runs": lost_runs,
    "cancelled-runs": partial(lost_runs, cancelled=True),
    "new-ligand": new_ligand,
}


def run(task, folder, seed):
    return {name: float(score) for name, score in TASKS[task](folder, seed).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=40, help="how many, from 0")
    options, store, rows = parser.parse_args(), Store("optimisation/laboratory"), []
    logging.disable(logging.WARNING)
    for task in options.tasks:
        seeds = range(options.seeds)
        runs = pd.DataFrame(
            store.get((task, s), partial(run, task, options.data, s)) for s in seeds
        )
        rows += [[task, name, f"{c.mean():.2f} ± {c.sem():.2f}"] for name, c in runs.items()]
    print(markdown(["Task", "Score", "Mean"], rows))


if __name__ == "__main__":
    main()
