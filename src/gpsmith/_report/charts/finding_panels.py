"""A chart for each finding of a series: its level, its typical cycles, its holidays and columns."""

import numpy as np
from matplotlib.axes import Axes

from gpsmith._explain.account import Account
from gpsmith._explain.findings import Picture, Statement
from gpsmith._report.charts.drawing import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    Panel,
    curve,
    dots,
    finish,
    levels,
    name_ticks,
)
from gpsmith._report.page import Section

_LEVEL_KINDS = "trend", "drift", "shift", "event", "variation"
_LINE_POINTS = 1500
_DAY_WIDTH = 32  # characters; "the day before" takes 15 of them


def finding_sections(account: Account) -> list[Section]:
    stated = [each for each in account.statements if each.is_likely]
    of_time = [each for each in stated if not each.columns]
    level = [each.finding.text for each in of_time if each.finding.kind in _LEVEL_KINDS]
    panels = [Panel("The level", " ".join(level), _level(account, of_time), True)] if level else []
    panels += [
        Panel(each.picture.title, each.finding.text, picture_chart(each.picture))
        for each in of_time
        if each.picture and any(each is shown for shown in account.shown)
    ]
    effects = [
        Panel(
            each.picture.title,
            each.finding.text if each.finding.kind == "effect" else "Each against an ordinary day.",
            picture_chart(each.picture, is_change=each.finding.kind == "event"),
        )
        for each in stated
        if each.columns and each.picture
    ]
    text = "Each chart holds all else at its average. Bands are 95% ranges."
    caution = f"{text} These are patterns in the data, and need not be causes."
    sections = [
        Section("time", "Over time", [text], panels),
        Section(
            "effects", "The calendar and other columns", [caution], effects, is_expendable=True
        ),
    ]
    return [section for section in sections if section.panels]


def _level(account: Account, stated: list[Statement]) -> Chart:
    analysis = account.response.analysis
    x = analysis.timeline.local.to_numpy()
    kinds = [each.finding.kind for each in stated]
    parts = [each.part for each in stated if each.finding.kind in ("trend", "shift")]
    is_bare = all(claim.kind in ("trend", "shift") for claim in analysis.split.claims)
    named = sum((part - part.mean() for part in parts), np.full(len(x), analysis.level.mean()))
    y = analysis.restore(analysis.level + analysis.rows.y - analysis.signal)
    shown = np.unique(np.linspace(0, len(x) - 1, _LINE_POINTS).astype(int))
    events = [
        analysis.timeline.stamps.searchsorted(each.finding.at)
        for each in stated
        if each.finding.kind == "event"
    ]

    def draw(ax: Axes) -> None:
        if analysis.member.likelihood.fits_noise:
            dots(ax, x, y, GREY, label="data" if is_bare else "data, less the rest")
        if {"drift", "variation", "event"}.intersection(kinds):
            level = analysis.restore(analysis.level)[shown]
            ax.plot(x[shown], level, color=BLUE, lw=0.9, label="level", rasterized=True)
        if parts:
            label = " and ".join(["trend"] * ("trend" in kinds) + ["shifts"] * ("shift" in kinds))
            ax.plot(x[shown], analysis.restore(named)[shown], color=ORANGE, lw=1.8, label=label)
        if events:
            ax.plot(x[events], y[events], "o", mfc="none", color=ORANGE, ms=8, label="events")
        ax.margins(x=0.01)
        finish(ax, analysis.timeline.name, analysis.name)

    return draw


def picture_chart(picture: Picture, *, is_change: bool = False) -> Chart:
    def draw(ax: Axes) -> None:
        x, band = picture.x, picture.band
        if is_change:
            ax.barh(range(len(x)), band[1], height=0.65, color=BLUE, alpha=0.6)
            ax.hlines(range(len(x)), band[0], band[2], color=BLUE)
            name_ticks(ax.yaxis, x, _DAY_WIDTH)
            ax.set_ylim(max(len(x), 3) - 0.4, -0.6)
            finish(ax, picture.y_label, "")
            return
        if isinstance(x, list):
            levels(ax, x, band)
        else:
            curve(ax, x, band)
        finish(ax, picture.x_label, picture.y_label)
        if picture.ticks:
            ax.set_xticks(list(picture.ticks), list(picture.ticks.values()))

    return draw
