"""Draw the optimiser's graph of variables on a circle, with neighbours side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from gpsmith._report.charts.drawing import BLUE, GREY, INK, PLAIN, Panel, short

_MAX_NODES = 48
_MAX_LEVEL_LABELS = 12  # with more, the labels point outwards


def graph_panel(names: list[str], edges: list[tuple[str, str]], reach: dict[str, float]) -> Panel:
    """`reach` is the size of each variable's effect."""
    linked = {name for edge in edges for name in edge}
    nodes = sorted(names, key=lambda name: (name not in linked, -reach.get(name, 0.0)))[:_MAX_NODES]
    index = {name: i for i, name in enumerate(nodes)}
    pairs = [(index[a], index[b]) for a, b in edges if a in index and b in index]
    adjacent = np.zeros((len(nodes), len(nodes)))
    for i, j in pairs:
        adjacent[i, j] = adjacent[j, i] = 1
    places = np.argsort(reverse_cuthill_mckee(csr_array(adjacent), symmetric_mode=True))
    angles = 2 * np.pi * places / len(nodes)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    sizes = np.array([reach.get(name, 0.0) for name in nodes])
    is_crowded = len(nodes) > _MAX_LEVEL_LABELS

    def draw(ax: Axes) -> None:
        for i, j in pairs:
            bend = [points[i], 0.25 * (points[i] + points[j]), points[j]]
            arc = Path(np.array(bend), [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            ax.add_patch(PathPatch(arc, fill=False, color=BLUE, lw=1.5))
        areas = 12 + (50 if is_crowded else 140) * sizes / (sizes.max() or 1.0)
        colours = [BLUE if name in linked else GREY for name in nodes]
        ax.scatter(points[:, 0], points[:, 1], s=areas, c=colours, zorder=3)
        for name, (x, y), angle in zip(nodes, points, angles, strict=True):
            turn = np.degrees(angle) + 180 * (x < 0) if is_crowded else 0
            side = "center" if abs(x) < 0.1 and not is_crowded else "right" if x < 0 else "left"
            size = 7 if is_crowded else 9
            label = ax.text(1.14 * x, 1.16 * y, short(name, 14), color=INK, size=size, **PLAIN)
            label.set(ha=side, va="center", rotation=turn, rotation_mode="anchor")
        ax.set(aspect="equal", xlim=(-1.3, 1.3), ylim=(-1.3, 1.3))
        ax.set_axis_off()

    caption = ""
    if len(nodes) < len(names):
        caption = f"{len(nodes)} of {len(names)} variables, and {len(pairs)} of {len(edges)} lines."
    return Panel("The graph", caption, draw, True, 1.45 if is_crowded else 1.0)
