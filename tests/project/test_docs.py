"""The manual's examples do what it says, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import gpsmith
from docs.draw import run_page

ROOT = Path(__file__).parents[2]
GUIDES = [ROOT / f"docs/{name}.md" for name in ("likelihoods", "optimisation", "forecasting")]
GUIDES.append(ROOT / "README.md")
NUMBER = re.compile(
    r"""
    (?P<exact>
        '[^']*'                                 # a name, such as 'q0.1'
        | \d{4}(?:-\d\d)+ | \d\d(?::\d\d)+      # a date or a time
        | (?:1[6-9]|2[01])\d\d(?!\.?\d)         # a year
        | (?<=\bof\ )\d+                        # a total, as in "91 of 100"
    )
    | \d+(?:\.\d+)?
    """,
    re.VERBOSE,
)
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))


def agrees(printed, said):
    """Whether two lines are the same, but for 5% in each number that is an estimate.

    Another processor rounds differently, and a search may then take another path.
    """

    def text(line):
        return NUMBER.sub(lambda match: match["exact"] or "#", line)

    def estimates(line):
        return [float(match[0]) for match in NUMBER.finditer(line) if not match["exact"]]

    is_near = estimates(printed) == pytest.approx(estimates(said), rel=0.05)
    return is_near and text(printed) == text(said)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [*GUIDES, *TUTORIALS], ids=lambda page: page.name)
def test_the_python_examples_print_what_their_comments_say(page, capsys, tmp_path):
    expected = run_page(page, tmp_path)
    plt.close("all")
    assert expected
    for printed, said in zip(capsys.readouterr().out.splitlines(), expected, strict=True):
        assert agrees(printed, said)
    assert (tmp_path / f"{page.stem}.png").exists() == (page in TUTORIALS)


@pytest.mark.parametrize(
    ("printed", "said", "expected"),
    [
        ("2002-12: 371 ppm", "2002-12: 374 ppm", True),
        ("2002-12: 371 ppm", "2002-12: 410 ppm", False),
        ("2002-12: 371 ppm", "1910-12: 371 ppm", False),
        ("2020-11-30 08:58", "2020-11-30 08:59", False),
        ("since 2002.", "since 1910.", False),
        ("1600.0 1700.0", "1610.0 1690.0", True),
        ("129 of 142", "131 of 142", True),
        ("129 of 142", "129 of 143", False),
        ("['q0.95']", "['q0.99']", False),
    ],
)
def test_only_estimates_may_differ_from_the_manual(printed, said, expected):
    assert agrees(printed, said) == expected


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: gpsmith\.(\w+)$", (ROOT / "docs/reference.md").read_text(), re.M)
    assert sorted(listed) == sorted(gpsmith.__all__)


def test_the_study_file_loads(tmp_path):
    [content] = blocks("docs/optimisation.md", "json")
    (tmp_path / "study").write_text(content)
    assert [trial.value for trial in gpsmith.load(tmp_path / "study").trials] == [2.75, None]


def test_the_svc_example_classifies_well(capsys):
    runpy.run_path(ROOT / "examples" / "svc.py")
    assert float(capsys.readouterr().out.split()[-1]) > 0.88


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
