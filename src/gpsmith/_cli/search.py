"""The commands search and demo."""

import dataclasses
import json
import re
import shlex
import sys
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpsmith._cli import options
from gpsmith._cli.printing import kernel_text, note, show
from gpsmith._cli.reading import TrainingReading, reads_files

if TYPE_CHECKING:
    from gpsmith import Candidate, KernelSearchRegressor
    from gpsmith._tables import TrainingData

_PARALLEL_ROWS = 250  # with fewer, starting the workers costs more than they save
_REPORT = typer.Option(metavar="HTML", help="Write a report in this file.")
_TIME = typer.Option(
    metavar="COL|none", help="The input that is time; none makes a table or curve."
)
_INCLUDE = typer.Option(
    metavar="KERNEL", help="Terms that every candidate has, as in 'PER(t, period=7)'."
)


@reads_files
def search(
    file: options.File,
    target: options.Target = None,
    columns: options.Columns = None,
    out: options.Out = None,
    report: Annotated[Path | None, _REPORT] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    strategy: options.Strategy = "auto",
    base_kernels: options.BaseKernels = None,
    max_time: options.MaxTime = None,
    max_evaluations: options.MaxEvaluations = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    batch_size: options.BatchSize = None,
    likelihood: options.Likelihood = None,
    bounds: options.Bounds = None,
    time: Annotated[str | None, _TIME] = None,
    include: Annotated[str | None, _INCLUDE] = None,
    groups: options.Groups = None,
    weights: options.Weights = None,
    full_kernels: options.FullKernels = False,
    *,
    reading: TrainingReading,
) -> None:
    """Find the kernel of a table or a time series, and say what it means."""
    from gpsmith._runtime.workers import cluster

    check_outputs(file, out, report, checkpoint)
    limits = read_bounds(bounds)
    labels = None if likelihood in (None, "auto") and limits is None else likelihood == "class"
    data = reading.training(file, target, columns, labels=labels, weights=weights, groups=groups)
    is_labelled = data.y.dtype == "category"
    if is_labelled and (limits is not None or reading.noise or time):
        raise ValueError("The target holds labels, so leave out --bounds, --noise and --time.")
    model = make_searcher(
        len(data.y),
        strategy=strategy,
        base_kernels=base_kernels,
        max_time=max_time,
        max_evaluations=max_evaluations,
        seed=seed,
        jobs=jobs,
        checkpoint=checkpoint,
        batch_size=batch_size,
        likelihood="class" if is_labelled else likelihood,
        bounds=limits,
        include=include,
    )
    if time is not None:
        is_none = time.lower() == "none" and time not in data.X
        model.set_params(time=False if is_none else data.input_named(time))
    if data.n_dropped:
        note("Row numbers below count only the rows that were kept.")
    with cluster(scheduler):
        noise = {} if is_labelled else {"noise": data.noise}
        model.fit(data.X, data.y, **noise, sample_weight=data.weights, groups=data.groups)
    try:
        if as_json:
            for line in model.summary_.notes:
                note(line)
            print(json.dumps(_summary(model, data), default=lambda moment: moment.isoformat()))
        else:
            show(f"{_ranking(model, full_kernels)}\n\n{model.describe()}")
    finally:  # a failure in the words must not cost the search
        _write_files(model, data, out, report)


def demo(report: Annotated[Path, _REPORT] = Path("gpsmith-demo.html")) -> None:
    """Search the bundled CO2 series from Mauna Loa, and write a report."""
    with resources.as_file(resources.files("gpsmith") / "_samples" / "co2.csv") as path:
        search(str(path), report=report, max_evaluations=60, seed=0)


def check_outputs(
    source: str, model: Path | None, report: Path | None = None, checkpoint: Path | None = None
) -> None:
    """Refuse, before the work starts, a path that cannot be written or would destroy another."""
    from gpsmith._runtime.files import check_writable

    taken = {Path(source).resolve()}
    for path, kind in (model, "model"), (report, "report"), (checkpoint, None):  # read when opened
        if path is None:
            continue
        if path.resolve() in taken:
            raise ValueError(f"{path} is named twice, and would be overwritten. Choose another.")
        check_writable(path, kind)
        taken.add(path.resolve())


def read_bounds(text: str | None) -> tuple[float | None, float | None] | None:
    if text is None:
        return None
    try:
        words = [word.strip().lower() for word in text.split(",")]
        low, high = (None if word in ("", "none") else float(word) for word in words)
    except ValueError:
        raise ValueError(
            f"--bounds is {text!r}. Use LOW,HIGH, as in 0,100; leave an open end empty, as in '0,'."
        ) from None
    return low, high


def make_searcher(n_rows: int, **flags: Any) -> Any:
    from gpsmith import KernelSearchClassifier, KernelSearchRegressor

    kind = KernelSearchClassifier if flags.get("likelihood") == "class" else KernelSearchRegressor
    return kind(**search_settings(n_rows, **flags))


def search_settings(
    n_rows: int,
    *,
    base_kernels: str | None,
    max_evaluations: int | None,
    seed: int | None,
    jobs: int | None,
    batch_size: int | None = None,
    likelihood: str | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    **same: Any,
) -> dict[str, Any]:
    """Translate flags to the estimator's arguments; those in `same` need no translation."""
    if likelihood != "class":
        same |= {"likelihood": likelihood or "auto", "bounds": bounds}
    return dict(
        base_kernels=None if base_kernels is None else re.split(r",(?![^(]*\))", base_kernels),
        max_evaluations=max_evaluations or "auto",
        batch_size=batch_size or "auto",
        n_jobs=jobs if jobs is not None or n_rows < _PARALLEL_ROWS else -1,
        random_state=seed,
        verbose=1,
        **same,
    )


def _write_files(
    model: "KernelSearchRegressor", data: "TrainingData", out: Path | None, report: Path | None
) -> None:
    if data.n_dropped:  # the model never saw these rows, and its report must account for them
        model.add_note(data.summary)
    if out:
        model.save(out)
        note(f"Saved the model in {out}.")
    if report:
        flags = [] if model.random_state is not None else ["--seed", str(model.summary_.seed)]
        command = shlex.join(["gpsmith", *sys.argv[1:], *flags])
        ignored = [repr(name) for name in data.X if name not in model.summary_.inputs]
        notes = [line for line in data.notes if not any(name in line for name in ignored)]
        model.report(report, command=command, notes=notes)  # which may quote a column's cells
        note(f"Wrote the report to {report}.")


def _chosen(model: "KernelSearchRegressor") -> "Candidate":
    return next(c for c in model.candidates_ if c.kernel == model.kernel_)


def _ranking(model: "KernelSearchRegressor", is_full: bool) -> str:
    """List the best expression at each complexity, up to a little past the chosen one."""
    chosen = _chosen(model)
    best = {c.complexity: c for c in reversed(model.candidates_) if c.status != "failed"}
    longest = max(chosen.complexity, model.candidates_[0].complexity)
    shown = [best[size] for size in sorted(best)[: sorted(best).index(longest) + 3]]
    shown = sorted({*shown, chosen}, key=lambda c: (c.complexity, -c.score))
    lines = [
        f"{'>' if c == chosen else ' '} {c.complexity:7d} {c.score:10.1f} "
        f"{c.weight:7.0%}  {kernel_text(c.kernel, is_full)}"
        for c in shown
    ]
    return "\n".join(["  Factors      Score  Weight  Kernel (> marks the weightiest)", *lines])


def _summary(model: "KernelSearchRegressor", data: "TrainingData") -> dict[str, Any]:
    summary, warping = model.summary_, getattr(model, "warping_", None)
    classes = {"classes": model.classes_.tolist()} if hasattr(model, "classes_") else {}
    return {
        "kernel": str(model.kernel_),
        "score": _chosen(model).score,
        "target": summary.target,
        "columns": list(summary.inputs),
        "warping": warping,
        "likelihood": getattr(model, "likelihood_", "class"),
        **classes,
        "n_rows": summary.n_rows,
        "n_dropped": data.n_dropped + len(data.y) - summary.n_rows,
        "outliers": summary.outliers,
        "n_evaluations": sum(candidate.seconds > 0 for candidate in model.candidates_),
        "findings": [dataclasses.asdict(finding) for finding in model.findings_],
        "components": [
            {**dataclasses.asdict(c), "kernel": str(c.kernel)}
            for c in getattr(model, "components_", ())
        ],
    }
