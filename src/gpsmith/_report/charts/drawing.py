"""The look of every chart, and its way into a page. Users' text is never read as mathematics."""

import base64
import io
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpsmith._gp.data import sample_rows
from gpsmith._runtime.arrays import Floats

INK, GREY, FAINT, BLUE, ORANGE = "#1c2430", "#667080", "#e4e7ec", "#1f62b3", "#c8551b"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
WIDE, SMALL = (8.6, 3.3), (4.2, 3.0)  # inches

_MAX_DOTS = 4000
_LEGEND_WIDTH = 30  # characters, in one row of a small chart
_MAX_VECTOR_POINTS = 700  # beyond, a layer is a bitmap, whose size is bounded
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_SVG = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gpsmith",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
}

Chart = Callable[[Axes], None]


class Panel(NamedTuple):
    title: str
    caption: str = ""
    chart: Chart | None = None
    is_wide: bool = False
    stretch: float = 1.0  # of the usual height


def short(text: str, width: int = 40) -> str:
    text = _UNPRINTABLE.sub(" ", text)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def finish(ax: Axes, x_label: str, y_label: str) -> None:
    """Label and style axes whose data is drawn."""
    ax.set_xlabel(short(x_label), color=INK, **PLAIN)
    ax.set_ylabel(textwrap.fill(short(y_label, 52), 27), color=INK, **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(colors=GREY, labelsize=9)
    ax.set_axisbelow(True)
    ax.grid(color=FAINT, linewidth=0.7)
    is_small = ax.figure.bbox.width < 6 * ax.figure.dpi
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(axis.get_major_locator(), AutoDateLocator):
            least, most = (2, 6) if is_small else (3, 11)  # so that some interval always fits
            locator = AutoDateLocator(minticks=least, maxticks=most)
            axis.set_major_locator(locator)
            axis.set_major_formatter(ConciseDateFormatter(locator))
        elif isinstance(ticks := axis.get_major_locator(), MaxNLocator):
            ticks.set_params(nbins=6 if is_small or axis is ax.yaxis else 10, steps=[1, 2, 5, 10])
            ax.ticklabel_format(
                axis="x" if axis is ax.xaxis else "y", useOffset=False, scilimits=(-4, 7)
            )
    if len(labels := ax.get_legend_handles_labels()[1]) > 1:
        is_crowded = is_small and len("".join(labels)) > _LEGEND_WIDTH
        ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=2 if is_crowded else 3 if is_small else 4,
            frameon=False,
            fontsize=9,
            borderaxespad=0.2,
            columnspacing=1.2,
            handlelength=1.4,
        )


def name_ticks(axis: Any, names: Sequence[str], width: int = 20) -> None:
    labels = [short(name, width) for name in names]
    slanted = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 36
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(np.arange(len(labels)), labels, **slant, **PLAIN)


def dots(ax: Axes, x: Any, y: Floats, colour: str = INK, **style: Any) -> None:
    kept = sample_rows(len(y), _MAX_DOTS)
    size, alpha = (np.interp(len(kept), [100, 2000], ends) for ends in ([3.6, 2], [0.75, 0.35]))
    style = {"ms": size, "alpha": alpha, "rasterized": len(kept) > _MAX_VECTOR_POINTS, **style}
    ax.plot(x[kept], y[kept], "o", color=colour, mew=0, **style)


def curve(ax: Axes, x: Any, band: Floats, colour: str = BLUE, label: str | None = None) -> None:
    """Draw `band`, whose rows are the lower edge, the line and the upper edge."""
    many = len(x) > _MAX_VECTOR_POINTS
    ax.fill_between(x, band[0], band[2], color=colour, alpha=0.2, lw=0, rasterized=many)
    ax.plot(x, band[1], color=colour, lw=1.1 if len(x) > 500 else 1.6, label=label, rasterized=many)


def levels(ax: Axes, names: Sequence[str], band: Floats) -> None:
    """Like `curve`, for values without an order."""
    ax.vlines(np.arange(len(names)), band[0], band[2], color=BLUE, alpha=0.3, lw=7)
    ax.plot(band[1], "o", color=BLUE)
    ax.set_xlim(-0.6, len(names) - 0.4)
    name_ticks(ax.xaxis, names)


def as_address(chart: Chart, width: float, height: float) -> str:
    """Return the chart as a data address of an SVG image."""
    with mpl.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, image = Figure((width, height), layout="constrained"), io.BytesIO()
        chart(figure.subplots())
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
