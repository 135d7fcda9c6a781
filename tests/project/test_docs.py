"""The manual's examples do what it says, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

import gpsmith

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/likelihoods.md", "docs/optimisation.md", "docs/forecasting.md"]
)
def test_the_python_examples_print_what_their_comments_say(page, capsys):
    script = "".join(blocks(page, "python"))
    exec(script, {})
    printed = capsys.readouterr().out.splitlines()
    assert printed
    assert printed == re.findall(r"print\(.*  # (.*)", script)


def test_the_study_file_loads(tmp_path):
    [content] = blocks("docs/optimisation.md", "json")
    (tmp_path / "study").write_text(content)
    assert [trial.value for trial in gpsmith.load(tmp_path / "study").trials] == [2.75, None]


def test_the_svc_example_classifies_well(capsys):
    runpy.run_path(ROOT / "examples" / "svc.py")
    assert float(capsys.readouterr().out.split()[-1]) > 0.88


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
