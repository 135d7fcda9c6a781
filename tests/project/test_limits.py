"""The limits are those that the docs state, and what passes one is refused at once."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from cli.running import run

import gpsmith
from gpsmith._bayesopt.spaces import candidates, descriptors, forbidden, reading, space
from gpsmith._data import columns, dataset
from gpsmith._data.calendar.grid import MAX_HORIZON
from gpsmith._estimators import labels, predicting, requests
from gpsmith._gp.inference import choice
from gpsmith._kernels import factor, parser
from gpsmith._optimizer import aims, optimizer
from gpsmith._runtime import files as _files
from gpsmith._runtime import workers as _workers
from gpsmith._search import grammar
from gpsmith._tables.limits import LIMITS

STATED = {
    "File size, packed or unpacked": f"{LIMITS['bytes'] // 2**30} GiB",
    "Rows in a file": LIMITS["rows"],
    "Columns in a file": LIMITS["columns"],
    "Cells in a file": LIMITS["cells"],
    "Characters in a line": LIMITS["characters"],
    "Categories in a file's column, unless it names the series": LIMITS["categories"],
    "Rows of `X`": dataset.MAX_ROWS,
    "Columns of `X`": columns.MAX_COLUMNS,
    "Rows in one call of `sample_y`": predicting._MAX_SAMPLED_ROWS,
    "Size of a model file or a checkpoint": f"{_files.MAX_BYTES // 2**30} GiB",
    "Steps in a forecast": MAX_HORIZON,
    "Characters in a kernel": parser.MAX_CHARACTERS,
    "Depth of brackets": parser.MAX_DEPTH,
    "Factors, once brackets are multiplied out": factor.MAX_FACTORS,
    "Factors in a search's candidate": grammar.MAX_LENGTH,
    "Candidates in a batch": requests.MAX_BATCH,
    "Classes": labels.MAX_CLASSES,
    "Local workers": _workers.MAX_JOBS,
    "Variables in a space": space.MAX_VARIABLES,
    "Choices for a variable": reading.MAX_CHOICES,
    "Descriptors of a choice": descriptors.MAX_DESCRIPTORS,
    "Rows of candidates": candidates.MAX_CANDIDATES,
    "Cells of candidates": candidates.MAX_CELLS,
    "Forbidden combinations": forbidden.MAX_FORBIDDEN,
    "Trials in one `ask_batch`": optimizer.MAX_BATCH,
    "Objectives": aims.MAX_OBJECTIVES,
    "Objectives and bounded outcomes together": aims.MAX_OUTCOMES,
}


@pytest.mark.parametrize("what", STATED)
def test_the_docs_state_the_limit(what):
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    limit = STATED[what]
    assert f"| {what} | {limit if isinstance(limit, str) else f'{limit:,}'} |" in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SE + " * 10**6, "characters long"),
        ("(" * 10**5 + "SE" + ")" * 10**5, "nest more than"),
        (" * ".join(["(SE + PER)"] * 80), "multiplied out"),
    ],
    ids=["long", "deep", "2^80 terms"],
)
def test_a_huge_kernel(text, message):
    with pytest.raises(ValueError, match=message):
        gpsmith.Kernel.parse(text)


def test_a_huge_file_is_not_read():
    Path("huge").touch()
    os.truncate("huge", _files.MAX_BYTES + 1)  # a hole, which takes no space
    assert run("search", "huge").refuses("the limit")
    assert run("predict", "huge", "sales.csv").refuses("the limit")


def test_too_many_columns():
    with pytest.raises(ValueError, match="limits are"):
        gpsmith.GPRegressor().fit(np.zeros((3, columns.MAX_COLUMNS + 1)), [1, 2, 3])


def test_an_exact_gp_beyond_the_memory_names_the_remedy(monkeypatch):
    x = np.sqrt(np.arange(200.0))
    gpsmith.GPRegressor("LIN", n_inducing=None).fit(x[:, None], x).save("model.json")
    assert (
        json.loads(Path("model.json").read_text())["members"][0]["gp"]["inference"]["name"]
        == "exact"
    )
    monkeypatch.setattr(choice, "memory_limit", lambda: 1e5)
    with pytest.raises(ValueError, match=r"exact GP on 200 rows.*n_inducing"):
        gpsmith.KernelSearchRegressor(n_inducing=None).fit(x[:, None], x)
    with pytest.raises(ValueError, match="exact GP on 200 rows"):
        gpsmith.load("model.json")
