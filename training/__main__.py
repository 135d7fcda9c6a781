"""Remake the generator's weights: `make weights`. Stop it at any time, and it goes on from there.

Each round runs searches with the network that the earlier rounds' logs gave. Some edits are
drawn at random, or the network would learn only about what it already likes.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from gpsmith._runtime.workers import one_thread
from gpsmith._search.generator.network import Network
from training.gathering import at_random, gather, guided
from training.learning import examples, fit_network, loss
from training.logs import read_logs

ROUNDS = ((400, 32, 1.0), (350, 36, 0.3), (350, 40, 0.15))  # tasks, fits, share of random edits
WEIGHTS = Path(__file__).parents[1] / "src/gpsmith/_search/generator/weights.npz"


def save(path, arrays):
    with (part := path.with_suffix(".part")).open("wb") as file:
        np.savez_compressed(file, **arrays)
    part.replace(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--folder", type=Path, default=Path("build/training"))
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--share", type=float, default=1.0, help="of the tasks, for a trial")
    args = parser.parse_args()
    folder = args.folder / f"seed-{args.seed}-share-{args.share:g}"
    folder.mkdir(parents=True, exist_ok=True)
    network, known = None, []
    for r, (n_tasks, fits, share) in enumerate(ROUNDS):
        logs, made, fitted = (folder / name for name in (f"{r}.jsonl", f"{r}.npz", f"net-{r}.npz"))
        if not made.exists():
            strategy = partial(guided, network=network, share=share) if network else at_random
            seeds = [[args.seed, r, i] for i in range(round(args.share * n_tasks))]
            gather(logs, strategy, seeds, fits, args.jobs)
            save(made, examples(read_logs(logs), args.jobs))
        known.append(dict(np.load(made)))
        features, gains = known[-1]["features"], known[-1]["gains"]
        print(f"Round {r}: {len(gains):,} edits, and {np.mean(gains > 0.5):.1%} gained over 0.5.")
        if network:
            losses = loss(network, features, gains)
            print(f"  The last network's log loss on them: {losses.mean():.4f}")
        if not fitted.exists():
            columns = (np.concatenate([part[c] for part in known]) for c in ("features", "gains"))
            with one_thread():
                save(fitted, fit_network(*columns, args.seed)._asdict())
        network = Network.read(fitted)
    save(args.output, network._asdict())


if __name__ == "__main__":
    main()
