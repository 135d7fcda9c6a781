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
