"""How a kernel search went."""

import numpy as np
from matplotlib.axes import Axes

from gpsmith._explain.account import BaseAccount
from gpsmith._explain.words import counted, percent
from gpsmith._kernels.expression import length
from gpsmith._report.charts.drawing import BLUE, GREY, ORANGE, Panel, dots, finish
from gpsmith._report.page import PageTable, Section
from gpsmith._runtime.arrays import Floats
from gpsmith._search.trials import rank_trials


def search_section(account: BaseAccount) -> Section:
    order = np.array([i for i, trial in enumerate(account.trials) if not trial.failed])
    trials = [account.trials[i] for i in order]
    scores = np.array([trial.score for trial in trials])
    sizes = np.array([length(trial.kernel) for trial in trials])
    n_failed = len(account.trials) - len(trials)
    text = (
        f"The search fitted {counted(len(account.trials), 'candidate')}"
        f"{f', of which {n_failed:,} failed' * bool(n_failed)}. A higher score is better. "
        "Predictions mix the candidates in the table, weighed by how they predict held-out rows."
    )
    score_of = {trial.kernel: trial.score for trial in reversed(rank_trials(trials))}
    rows = [
        [
            str(kernel),
            f"{score_of[kernel]:,.1f}" if kernel in score_of else "none",
            percent(weight) if weight < 1 else "100%",
        ]
        for kernel, weight in account.model.kernel_weights.most_common()
    ]
    panels = [_progress(order + 1, scores), _complexity(sizes, scores)]
    return Section(
        "search", "The search", [text], panels, [PageTable(["Kernel", "Score", "Weight"], rows)]
    )


def _zoom(ax: Axes, scores: Floats) -> None:
    """A few hopeless candidates would flatten the rest."""
    reach = scores.max() - np.quantile(scores, 0.1)
    if reach > 0:
        ax.set_ylim(scores.max() - 1.1 * reach, scores.max() + 0.08 * reach)
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _progress(order: np.ndarray, scores: Floats) -> Panel:
    def draw(ax: Axes) -> None:
        dots(ax, order, scores, GREY, label="candidate")
        ax.step(order, np.maximum.accumulate(scores), where="post", color=BLUE, label="best so far")
        _zoom(ax, scores)
        finish(ax, "candidates fitted", "score")

    caption = (
        "If the line still climbs at the end, a longer search may find more. The worst scores "
        "lie below the chart."
    )
    return Panel("Progress", caption, draw)


def _complexity(sizes: np.ndarray, scores: Floats) -> Panel:
    def draw(ax: Axes) -> None:
        dots(ax, sizes, scores, GREY)
        each = np.unique(sizes)
        ax.plot(each, [scores[sizes == size].max() for size in each], color=BLUE, label="best")
        ax.plot(sizes[scores.argmax()], scores.max(), "o", color=ORANGE, label="best score")
        _zoom(ax, scores)
        finish(ax, "base kernels in the candidate", "score")

    return Panel(
        "Score against complexity", "Where the line flattens, more parts add nothing.", draw
    )
