"""Repeat a model's fit on its earlier rows, for a backtest."""

from typing import Any

from gpsmith._forecasting.backtest import LEAST_TIMES, roll_forward, split_times
from gpsmith._forecasting.series import Series
from gpsmith._search.loop import was_interrupted


def retest(
    model: Any,
    searcher: Any,
    given: list[str],
    series: Series,
    horizon: int,
    level: float,
    deadline: float,
    seconds: float | None,
) -> str:
    """Repeat the model's fit on the earlier rows, under the flags `given`, and report on it."""

    if len(series.times) < LEAST_TIMES:
        return f"No backtest, which needs {LEAST_TIMES} different times. The forecast is untested."
    if model is searcher and was_interrupted(model._search_notes):
        return "No backtest, because the search was interrupted."
    split = split_times(len(series.times), horizon)
    early = series.take(slice(series.starts[split.origins[0]]))
    rival = _unfitted(model, searcher, given, len(early.y), seconds)
    try:
        if was_interrupted(rival.fit(early.X, early.y, early.noise)._search_notes):
            raise KeyboardInterrupt
        lines = roll_forward(rival, series, split, level, deadline).report(series, level)
    except KeyboardInterrupt:
        return "No backtest, because it was interrupted."
    if split.horizon < horizon:
        lines.append(f"The series is too short to test all {horizon:,} steps.")
    if not hasattr(rival, "strategy"):
        lines.append("The kernel is the model's own. If all the rows chose it, this flatters it.")
    return "\n".join(lines)


def _unfitted(
    model: Any, searcher: Any, given: list[str], n_rows: int, seconds: float | None
) -> Any:
    """Return an estimator with the model's settings, which has seen none of its rows."""
    settings = {**model.get_params(), "random_state": model._seed}
    if "strategy" in settings:
        flags = searcher.get_params()
        names = ["random_state" if name == "seed" else name for name in given]
        settings |= {name: flags[name] for name in (*names, "n_jobs", "verbose")}
        # The number of rows depends on the horizon, so it is part of the name.
        settings["checkpoint"] = flags["checkpoint"] and f"{flags['checkpoint']}.backtest{n_rows}"
        settings["max_time"] = seconds or settings["max_time"]
    return type(model)(**settings)
