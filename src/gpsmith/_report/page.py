"""Turn sections of text, charts and tables into one HTML file that needs nothing else."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from gpsmith._explain.findings import Line
from gpsmith._report.charts.drawing import SMALL, WIDE, Panel, as_address
from gpsmith._report.templating import render
from gpsmith._runtime.files import PathLike, write_atomically

_CHART_BYTES = 2_500_000  # of all the images in a page


class PageTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    fold: str = ""  # the words behind which it is folded away


class Section(NamedTuple):
    id: str
    title: str
    paragraphs: Sequence[str] = ()
    panels: Sequence[Panel] = ()
    tables: Sequence[PageTable] = ()
    points: Sequence[str] = ()
    code: str = ""
    is_expendable: bool = False  # its last charts give way if the page grows too large
    lines: Sequence[Line] = ()  # findings, on a page that opens with something else


def write_page(
    path: PathLike,
    title: str,
    subtitle: str,
    lines: list[Line],
    sections: list[Section],
    summary: str = "",
) -> None:
    images, room = {}, _CHART_BYTES
    for section in sorted(sections, key=lambda section: section.is_expendable):
        for i, panel in enumerate(section.panels):
            if panel.chart and (room > 0 or not section.is_expendable):
                # A wide chart is drawn again for phones, where its text would be too small.
                sizes = (WIDE, SMALL) if panel.is_wide else (SMALL,)
                images[section.id, i] = [
                    as_address(panel.chart, w, panel.stretch * h) for w, h in sizes
                ]
                room -= sum(map(len, images[section.id, i]))
    page = render(
        "report.html",
        title=title,
        subtitle=subtitle,
        summary=summary,
        lines=lines,
        sections=sections,
        images=images,
        version=version("gpsmith"),
    )
    write_atomically(path, page.encode(errors="replace"), "report")
