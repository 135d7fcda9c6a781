"""What `describe()` says, against what the data were made of."""

import re

import numpy as np
import pandas as pd
import pytest
from explain.samples import MONTHS, SEASON, STEPS, fit, noise, stated, table

from gpsmith import GPRegressor, KernelSearchRegressor
from gpsmith._explain.terms import Terms


def labels(model):
    return [finding.text.partition(":")[0] for finding in stated(model)]


def figures(pattern, model):
    """Return the numbers that stand in the place of each # in the pattern."""
    match = re.search(pattern.replace("#", r"(-?[\d,]+(?:\.\d+)?)"), model.describe())
    assert match, model.describe()
    return [float(text.replace(",", "")) for text in match.groups()]


def test_trend_cycle_and_noise_come_in_the_users_units_and_largest_first():
    model = fit("LIN + PER", MONTHS, 100 + 2 * STEPS + 10 * SEASON + 1.5 * noise())
    starts = [line.partition(":")[0] for line in model.describe().splitlines()[1:]]
    assert starts == ["Linear trend", "Yearly cycle", "Noise"]
    trend = figures("sales rises by about # per year, from # to #", model)
    assert trend == pytest.approx([24, 100, 338], rel=0.02)
    assert figures("repeats every year, .* of about #", model) == pytest.approx([20], rel=0.1)
    assert figures("scatter by about ±#", model) == pytest.approx([1.5], rel=0.2)
    assert all(component.description in model.describe() for component in model.components_)


def test_a_plain_cycle_under_a_logarithm_grows_with_the_level():
    y = 100 * np.exp(0.01 * STEPS + 0.2 * SEASON + 0.01 * noise())
    model = fit("LIN + PER", MONTHS, y, warping="log")
    assert figures("rises by about #% per year", model) == pytest.approx([12.75], rel=0.02)
    assert figures("grows with the level, from # to #", model) == pytest.approx([43, 125], rel=0.1)


@pytest.mark.parametrize(
    ("size", "verb"), [(2 + STEPS / 10, "grows,"), (14 - STEPS / 10, "shrinks,")]
)
def test_a_cycle_can_change_its_size_on_a_flat_level(size, verb):
    model = fit("LIN * PER", MONTHS, 50 + size * SEASON + 0.5 * noise())
    assert labels(model) == ["Yearly cycle"]
    assert verb in model.describe()


def test_one_term_can_hold_both_a_trend_and_a_cycle():
    model = fit("LIN * PER + C", MONTHS, (10 + STEPS) * (1 + 0.3 * SEASON) + noise())
    assert sorted(labels(model)) == ["Linear trend", "Yearly cycle"]
    assert figures("rises by about # per year", model) == pytest.approx([12], rel=0.03)


def test_the_slow_part_of_a_cycle_is_its_average_over_a_period():
    terms = Terms(fit("PER", STEPS[:, None], np.exp(SEASON) + 0.1 * noise())._model.lead)
    x = terms.lengths(0, "period")[0] * np.arange(200)[:, None] / 200
    slow, cyclic = terms.split(x)
    assert cyclic.std() > 0.5
    np.testing.assert_allclose(slow[0], (slow + cyclic).mean(), atol=1e-9)


@pytest.mark.parametrize("kernel", ["C + AFTER", "BEFORE + AFTER", "SE * BEFORE + SE * AFTER"])
def test_a_shift_has_its_date_and_size(kernel):
    model = fit(kernel, MONTHS, 30 - 8 * (STEPS >= 40) + 0.5 * noise())
    assert labels(model) == ["Shift"]
    shift = figures("drops by about #, from # to #, in May 2008", model)
    assert shift == pytest.approx([8, 30, 22], abs=0.4)


def test_a_smooth_term_is_described_by_what_it_does():
    assert labels(fit("SE", MONTHS, 0.1 * STEPS + noise())) == ["Linear trend"]
    arch = fit("SE", MONTHS, 30 - (STEPS - 60) ** 2 / 200 + 0.5 * noise())
    assert figures(
        "rises from # to # until around (?:.*ber 2009|.*ary 2010), then falls to #", arch
    ) == pytest.approx([12, 30, 12.6], abs=0.5)
    K = np.exp(-0.5 * (STEPS[:, None] - STEPS) ** 2 / 3**2) + 0.01 * np.eye(120)
    waves = fit("SE", MONTHS, np.linalg.cholesky(K) @ noise())
    assert labels(waves) == ["Smooth variation"]
    [spell] = figures("last about # months", waves)
    assert 3 * np.pi < spell < 2 * 3 * np.pi  # Rice's mean; a moment lies in a longer one


def test_a_term_that_explains_nothing_is_no_finding():
    model = fit("LIN + PER + SE", MONTHS, 5 * SEASON + noise())
    assert labels(model) == ["Yearly cycle"]
    assert len(model.describe().splitlines()) == 3
    assert all(component.description for component in model.components_)


def test_a_slight_but_clear_bend_is_not_called_linear():
    model = fit("SE", MONTHS, STEPS + STEPS**2 / 300 + 0.3 * noise())
    assert labels(model) == ["Curved trend"]
    assert "faster in the second half" in model.describe()


def test_a_drift_that_variation_could_make_by_chance_is_no_trend():
    waves = 5 * np.sin(STEPS / 3) + 4 * np.sin(STEPS / 7.3) + 0.05 * noise()
    assert "trend" not in fit("LIN + SE", MONTHS, waves + 0.02 * STEPS).describe()
    assert "Linear trend" in fit("LIN + SE", MONTHS, waves + 0.3 * STEPS).describe()


def test_growing_noise_is_named():
    model = fit("PER + WN * LIN", MONTHS, 20 * SEASON + (0.3 + STEPS / 40) * noise())
    first, last = figures("scatter grows from ±# .* to ±#", model)
    assert first < 0.8
    assert last == pytest.approx(3.3, rel=0.3)


@pytest.mark.parametrize(
    ("name", "times", "phrase"),
    [
        ("time", 1950 + STEPS / 12, "Yearly cycle: sales repeats every year"),
        ("days", 2 * STEPS, "repeats every 24 days"),
        ("time", STEPS, "repeats every 12 units of time"),
        ("depth", 1950 + STEPS / 12, "repeats every unit of depth"),
        ("at", pd.date_range("2020", periods=120, freq="2h", tz="Asia/Tokyo"), "Daily cycle"),
        ("at", pd.date_range("2020", periods=120, freq="1min"), "every 12 minutes"),
    ],
)
def test_periods_follow_the_columns_unit(name, times, phrase):
    assert phrase in fit("PER", pd.DataFrame({name: times}), SEASON + 0.01 * noise()).describe()


@pytest.mark.parametrize("kernel", ["SE", "MAT12", "LIN + PER", "C", "WN"])
@pytest.mark.parametrize("columns", [1, 3])
def test_noise_has_no_structure_under_any_kernel(kernel, columns):
    X = np.random.default_rng(2).uniform(size=(120, columns))
    model = fit(kernel, X, 7 + 2 * noise())
    assert model.describe().startswith("No structure found")
    assert figures("scatter by about ±#", model) == pytest.approx([2], rel=0.15)


def test_columns_matter_alone_together_or_not_at_all():
    model = fit("SE + CAT", *table())
    lines = dict(line.split(": ", 1) for line in model.describe().splitlines() if ": " in line)
    matter = re.findall(r"(\w+) \(", next(v for k, v in lines.items() if "Sobol" in k))
    assert matter[0] == "a"
    assert set(matter) == {"a", "b", "c", "site"}
    assert [{*f.columns} for f in model.findings_ if f.kind == "interaction"] == [{"b", "c"}]
    assert lines["No clear effect"] == "idle."
    low, high, first, last = figures("as a goes from # to #, sales rises from # to #", model)
    assert (last - first) / (high - low) == pytest.approx(4, rel=0.05)


def test_a_fast_cycle_in_a_table_is_measured_without_aliasing():
    X = pd.DataFrame({"day": pd.date_range("2021", periods=280), "price": noise(280, 1)})
    y = X["price"] + 3 * np.sin(2 * np.pi * np.arange(280) / 7) + 0.2 * noise(280)
    model = fit("PER(day) + LIN(price)", X, y)
    assert figures("repeats every week, with .* of about #", model) == pytest.approx([6], rel=0.05)


def search(X, y):
    return KernelSearchRegressor(max_evaluations=16, random_state=0).fit(X, y)


def test_a_search_on_an_exact_line_says_linear():
    x = np.arange(10.0)
    assert search(x[:, None], x).describe().startswith("y rises by about 1 per unit of x0")


def test_a_search_on_noise_finds_no_structure():
    assert search(MONTHS, noise()).describe().startswith("No structure found")


def test_a_search_names_the_wild_row_and_keeps_the_season():
    y = 20 + 5 * SEASON + 0.5 * noise()
    y[50] *= 10
    y[3] = np.nan
    text = search(MONTHS, y).describe()
    assert re.search("Yearly cycle.*very likely", text)
    assert "row 51" in text
    assert "2009-03-01" in text
    assert "Dropped 1 row" in text


def test_the_summary_is_a_few_sentences_with_no_more_digits_than_are_known():
    model = fit("LIN + PER", MONTHS, 1000 + 2.345 * STEPS + 51.7 * SEASON + 20 * noise())
    assert re.fullmatch(
        r"sales rises by about \d\d per year, and repeats every year with a swing of about 1\d0\. "
        r"Two times in three, a forecast is off by less than \d\d up to 14 steps ahead\.",
        model.describe().splitlines()[0],
    )


def test_the_words_follow_an_update():
    model = GPRegressor("LIN", warping=None).fit(STEPS[:60, None], STEPS[:60] + 0.1 * noise(60))
    assert figures("from .* to #\\. The", model) == pytest.approx([59], abs=0.5)
    assert figures(
        "from .* to #\\. The", model.update(STEPS[60:, None], STEPS[60:])
    ) == pytest.approx([119], abs=1)
