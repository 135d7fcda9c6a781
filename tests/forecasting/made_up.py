"""Series whose truth is known."""

import numpy as np
import pandas as pd


def noise(n, size=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, size, n)


def series(y, freq="D", start="2021-01-01", **options):
    return pd.Series(y, pd.date_range(start, periods=len(y), freq=freq, **options))


def shops(count, n=36):
    """Return a long table of monthly sales with one shape, each at a level of its own."""
    t, months = np.arange(n), pd.date_range("2018-01-01", periods=n, freq="MS")
    shape = 1 + 0.2 * np.sin(2 * np.pi * t / 12)
    frames = (
        pd.DataFrame({"shop": f"s{i}", "month": months, "sales": 100 * (i + 1) * shape})
        for i in range(count)
    )
    table = pd.concat(frames, ignore_index=True)
    return table.assign(sales=table["sales"] * (1 + noise(len(table), 0.01)))


def priced(n=110):
    """Return daily sales that fall by 8 for each unit of price, and rise by 30 in a promotion."""
    rng = np.random.default_rng(0)
    price, offer = rng.uniform(1, 5, n), rng.choice(["plain", "promotion"], n, p=[0.8, 0.2])
    sales = 100 - 8 * price + 30 * (offer == "promotion") + noise(n, 0.5)
    days = pd.date_range("2023-01-01", periods=n)
    return pd.DataFrame({"day": days, "price": price, "offer": offer, "sales": sales})


def business(n=48, seed=0):
    """Return monthly sales of two items in three shops. Each item has a season of its own.

    Most of the noise is shared by all the series.
    """
    rng, t = np.random.default_rng(seed), np.arange(n)
    months, common = pd.date_range("2019-01-01", periods=n, freq="MS"), rng.normal(0, 0.04, n)
    frames = [
        pd.DataFrame({"region": region, "shop": shop, "item": item, "month": months}).assign(
            sales=size * (1 + sign * 0.4 * np.cos(t * np.pi / 6) + common + rng.normal(0, 0.01, n))
        )
        for region, shop, size in [("N", "a", 100), ("N", "b", 200), ("S", "c", 300)]
        for item, sign in [("tea", 1), ("ice", -1)]
    ]
    return pd.concat(frames, ignore_index=True)


def receipts(n_days=84, rates=(("bolt", 6.0), ("pin", 0.15)), seed=0):
    """Return a row for each sale of one unit, with its time of day. It starts on a Monday."""
    rng, frames = np.random.default_rng(seed), []
    for item, rate in rates:
        days = np.repeat(np.arange(n_days), rng.poisson(rate, n_days))
        seconds = 86_400 * days + rng.integers(9 * 3600, 18 * 3600, len(days))
        times = pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")
        frames.append(pd.DataFrame({"item": item, "time": times, "units": 1}))
    return pd.concat(frames).sort_values("time", ignore_index=True)
