"""The report of a fitted model, and its main figure."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from gpsmith._explain.account import Account, BaseAccount
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import counted, listed, percent
from gpsmith._model.model import Model
from gpsmith._report.charts import series_panels, table_panels
from gpsmith._report.charts.attribution_panels import explained_sections
from gpsmith._report.charts.check_panels import check_section
from gpsmith._report.charts.drawing import Panel
from gpsmith._report.charts.finding_panels import finding_sections
from gpsmith._report.charts.maps import map_sections
from gpsmith._report.charts.search_panels import search_section
from gpsmith._report.page import PageTable, Section, write_page
from gpsmith._runtime.files import PathLike, check_writable

_MAX_CHARTED_COMPONENTS = 30


def main_figure(account: Account) -> Figure:
    return figure_of(_overview(account)[: 1 if account.dataset.schema.is_curve else 2])


def figure_of(panels: list[Panel]) -> Figure:
    from matplotlib import pyplot  # picks a backend, which a report has no use for

    figure, axes = pyplot.subplots(
        1, len(panels), figsize=(9, 4), layout="constrained", squeeze=False
    )
    for panel, ax in zip(panels, axes[0], strict=True):
        assert panel.chart
        panel.chart(ax)
    return figure


def write_model_page(path: PathLike, account: Account, recipe: str, reading: Sequence[str]) -> None:
    """`recipe` is code that repeats the run, and `reading` says how the data file was read."""
    check_writable(path, "report")
    dataset = account.dataset
    sections = [Section("fit", "", panels=_overview(account))]
    if account.time is not None:
        sections += finding_sections(account)
    elif account.has_structure and not dataset.schema.is_curve:  # whose fit is its effect
        sections += _column_sections(account)
    sections.append(component_section(account))
    if np.ptp(dataset.observed.y):
        sections.append(check_section(account))
    inputs = listed([column.name for column in dataset.inputs])
    subtitle = f"{counted(len(dataset.rows), 'row')}, against {inputs}"
    if dataset.schema.is_curve:
        scale = Scale(dataset)
        subtitle += f" from {scale.point(scale.low)} to {scale.point(scale.high)}"
    title = f"What shapes “{dataset.target_name}”"
    sections += closing_sections(account, recipe, reading)
    write_page(path, title, subtitle, account.lines, sections, account.summary)


def _overview(account: Account) -> list[Panel]:
    if account.dataset.schema.is_curve:
        return series_panels.fit_panels(account)
    return table_panels.overview_panels(account)


def _column_sections(account: Account) -> list[Section]:
    name = account.dataset.target_name
    effects = (
        f"The average predicted {name} as one column moves and the others stay as they are, with a "
        "95% band for the curve's shape. Ticks mark the data. These are patterns in the data, and "
        "need not be causes."
    )
    maps = map_sections(account, lambda _: (account.response.average, name))
    panels = table_panels.effect_panels(account)
    sections = [Section("effects", "Each column's effect", [effects], panels)] if panels else []
    return [*sections, *maps, *explained_sections(account)]


def component_section(account: Account) -> Section:
    dataset, panels = account.dataset, []
    is_curve = dataset.schema.is_curve
    charts = series_panels if is_curve else table_panels
    for i, (t, component) in enumerate(account.components.items()):
        chart, remark = None, ""
        if account.terms.names(t) and i < _MAX_CHARTED_COMPONENTS:
            chart, remark = charts.component_chart(account, t)
        share = f"It has {percent(component.variance_share)} of the variance."
        title, caption = str(component.kernel), f"{component.description} {remark} {share}"
        panels.append(Panel(title, caption, chart, is_curve, 0.8 if is_curve else 1))
    whole = dataset.target_name
    if account.member.warping.transform:
        whole = f"the {account.member.warping.curve.words} of {whole}"
    text = f"These terms add up to {whole}. Curves are drawn about their averages, with 95% bands."
    return Section("components", "The kernel's terms", [text], panels, is_expendable=True)


def closing_sections(account: BaseAccount, recipe: str, reading: Sequence[str]) -> list[Section]:
    """Return those on the search, the data and the settings, which end any model's page."""
    dataset, tables = account.dataset, [model_table(account.model)]
    some = "all" if len(dataset.rows) == len(dataset.y) else f"{len(dataset.rows):,} of the"
    used = f"The model uses {some} {len(dataset.y):,} rows that it was given."
    text = "The same data, version and settings give the same result, unless a time limit is set."
    return [
        *([search_section(account)] if account.trials else []),
        Section("data", "The data", points=[*reading, used, *account.notes]),
        Section("settings", "To repeat this run", [text], tables=tables, code=recipe),
    ]


def model_table(model: Model) -> PageTable:
    member = model.lead
    rows = [
        ["Kernel", str(member.kernel)],
        ["Likelihood", member.likelihood.describe()],
        ["Warping of the target", member.warping.curve.words or "none"],
        ["Inference", member.inference.describe()],
    ]
    return PageTable([], rows)
