"""Generated series: trends, cycles, shifts and noise, of sizes that run from hidden to obvious."""

import numpy as np
from scipy.signal import lfilter

PERIODS = (4, 7, 12, 12, 24, 52.18)


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit(values):
    return (values - values.mean()) / (values.std() or 1.0)


def drift(rng, n, memory):
    """Noise that forgets over `memory` rows, and is rough or smooth."""
    values = rng.normal(size=2 * n)
    for _ in range(rng.integers(1, 4)):
        values = lfilter([1.0], [1.0, -np.exp(-1 / memory)], values)
    return unit(values[n:])


def trend(rng, n):
    s, steps = np.linspace(0, 1, n), rng.normal(size=n)
    shapes = [
        s,
        (s - rng.uniform(-0.5, 1.5)) ** 2,
        np.exp(rng.uniform(-5, 4) * s),
        np.tanh(rng.uniform(3, 12) * (s - rng.uniform(0.2, 0.8))),
        np.cumsum(steps + rng.normal(0, 0.15)),
        np.cumsum(np.cumsum(steps)),
        np.cumsum(steps[np.cumsum(rng.random(n) < 3 / n)]),
        drift(rng, n, n * log_uniform(rng, 0.03, 0.5)),
    ]
    return unit(shapes[rng.integers(len(shapes))]) * rng.choice([-1, 1])


def cycle(rng, n, period):
    t, orders = np.arange(n), np.arange(1, 1 + rng.choice([1, 2, 4, 8]))[:, None]
    if rng.random() < 0.15:  # it keeps no steady beat
        t = t + period * log_uniform(rng, 0.05, 0.5) * drift(rng, n, 3 * period)
    sizes = rng.normal(size=(2, *orders.shape)) * np.ones(n)
    if rng.random() < 0.45:  # its shape changes
        memory, change = period * log_uniform(rng, 1, 30), log_uniform(rng, 0.1, 1)
        sizes += change * np.array([[drift(rng, n, memory) for _ in orders] for _ in sizes])
    angles = 2 * np.pi * orders * t / period
    waves = (sizes[0] * np.cos(angles) + sizes[1] * np.sin(angles)) / orders ** rng.uniform(0.3, 2)
    shape = unit(waves.sum(axis=0))
    shape = unit(np.exp(shape)) if rng.random() < 0.15 else shape
    return shape * (np.linspace(1, rng.uniform(0.2, 3), n) if rng.random() < 0.3 else 1.0)


def generated_series(rng, n):
    """Return times and values."""
    t, y = np.arange(n), np.zeros(n)
    for chance in (0.8, 0.25):
        if rng.random() < chance:
            y += log_uniform(rng, 0.3, 30) * trend(rng, n)
    period = rng.choice(PERIODS) if rng.random() < 0.6 else log_uniform(rng, 3, n / 3)
    for chance in (0.65, 0.35, 0.15):
        if rng.random() > chance or period > n / 2:
            break
        wave = log_uniform(rng, 0.3, 10) * cycle(rng, n, period)
        y += wave * (t > rng.uniform(0.2, 0.8) * n if rng.random() < 0.08 else 1.0)
        period *= rng.choice([7, log_uniform(rng, 1.5, 30)])
    if rng.random() < 0.5:
        y += log_uniform(rng, 0.3, 5) * drift(rng, n, log_uniform(rng, 0.5, 15))
    while rng.random() < 0.2:
        width = log_uniform(rng, 0.05, n / 30)
        y += rng.normal(0, 3) * np.tanh((t - rng.uniform(0.05, 0.95) * n) / width)
    noise = rng.standard_t(rng.choice([3, 8, 100, 100]), n) * log_uniform(rng, 0.3, 1.5)
    spreads = [1.0, np.linspace(0.3, 2, n), np.where(t > rng.uniform(0.1, 0.9) * n, 2.0, 0.7)]
    spread = spreads[rng.choice(3, p=[0.76, 0.12, 0.12])]
    y += noise * (np.flip(spread) if rng.random() < 0.4 else spread)
    y = np.exp(unit(y) * rng.uniform(0.2, 0.8)) if rng.random() < 0.2 else y
    if rng.random() < 0.12:  # uneven times
        kept = rng.random(n) < 0.7
        return (t + rng.uniform(-0.02, 0.02, n))[kept], y[kept]
    return t.astype(float), y
