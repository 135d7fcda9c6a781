"""Charts of a forecast and of its backtest."""

from typing import Any

from matplotlib.axes import Axes

from gpsmith._report.charts.drawing import BLUE, INK, Chart, curve, dots, finish
from gpsmith._runtime.arrays import Floats


def forecast_chart(
    x: Any, y: Floats, ahead: Any, band: Floats | None, time: str, target: str
) -> Chart:
    def draw(ax: Axes) -> None:
        ax.plot(x, y, color=INK, lw=0.9, label="Data")
        if band is not None:
            curve(ax, ahead, band, label="Forecast")
            if len(ahead) == 1:
                ax.errorbar(ahead, band[1], abs(band[[0, 2]] - band[1]), fmt="o", color=BLUE)
        finish(ax, time, target)

    return draw


def backtest_chart(
    x: Any, y: Floats, runs: list[tuple[Any, Floats]], time: str, target: str
) -> Chart:
    def draw(ax: Axes) -> None:
        for i, (times, band) in enumerate(runs):
            curve(ax, times, band, label=None if i else "Forecasts")
            if len(times) == 1:
                ax.vlines(times, band[0], band[2], color=BLUE, alpha=0.3, lw=7)
        dots(ax, x, y, label="What happened")
        finish(ax, time, target)

    return draw
