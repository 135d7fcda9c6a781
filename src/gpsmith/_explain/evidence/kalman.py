"""Solve with a background's covariance in time proportional to the rows.

The state is a random walk, a Matérn-1/2 process, and a Matérn-3/2 process with its slope. A row
sees the sum of the first three. With covariance Σ = LLᵀ, `whiten` applies L⁻¹ and `finish` L⁻ᵀ.
A row of `gains` holds the step's transition (3 numbers), the gain (4), and 1/√(its variance).
"""

import math

from gpsmith._kernels.compiler import compiled, inlined
from gpsmith._runtime.arrays import Floats


@inlined
def _carry(M: Floats, step: Floats, sign: float) -> None:
    """Apply the transition to the columns of M; with a `sign` of −1, its transpose."""
    rough, smooth, s = step[0], step[1], step[2]
    for j in range(M.shape[1]):
        value, slope = M[2, j], M[3, j]
        M[1, j] *= rough
        M[2, j] = smooth * ((1 + s) * value + sign * s * slope)
        M[3, j] = smooth * ((1 - s) * slope - sign * s * value)


@compiled
def factor(t: Floats, noise: Floats, shape: Floats, S: Floats, gains: Floats) -> None:
    """Fill `gains` with the Kalman gains, for a background of the five numbers `shape`.

    S, zero at first, is the covariance explained.
    """
    walk, rough, rough_length, smooth, smooth_length = shape
    last, a, e, s = -1.0, 1.0, 1.0, 0.0
    for i in range(len(t)):
        gap, g = t[i] - t[max(i - 1, 0)], gains[i]
        if abs(gap - last) > 1e-9 * gap:
            last, s = gap, math.sqrt(3.0) * gap / smooth_length
            a, e = math.exp(-gap / rough_length), math.exp(-s)
        g[0], g[1], g[2] = a, e, s
        _carry(S, g, 1.0)
        _carry(S.T, g, 1.0)
        g[3], g[4], g[5], g[6] = walk * t[i], rough, smooth, 0.0
        for j in range(4):
            g[3 + j] -= S[j, 0] + S[j, 1] + S[j, 2]
        variance = noise[i] + max(g[3] + g[4] + g[5], 0.0)
        for j in range(4):
            g[3 + j] /= variance
        for j in range(4):
            for k in range(4):
                S[j, k] += g[3 + j] * g[3 + k] * variance
        g[7] = 1 / math.sqrt(variance)


@compiled
def whiten(gains: Floats, Y: Floats, state: Floats, out: Floats) -> None:
    for i in range(len(Y)):
        g = gains[i]
        _carry(state, g, 1.0)
        for j in range(Y.shape[1]):
            innovation = Y[i, j] - state[0, j] - state[1, j] - state[2, j]
            out[i, j] = innovation * g[7]
            for k in range(4):
                state[k, j] += g[3 + k] * innovation


@compiled
def finish(gains: Floats, W: Floats, state: Floats, out: Floats) -> None:
    for i in range(len(W) - 1, -1, -1):
        g = gains[i]
        for j in range(W.shape[1]):
            u = W[i, j] * g[7]
            for k in range(4):
                u -= g[3 + k] * state[k, j]
            out[i, j] = u
            for k in range(3):
                state[k, j] += u
        _carry(state, g, -1.0)


@compiled
def precisions(gains: Floats, N: Floats, pull: Floats, out: Floats) -> None:
    """Give vᵀΣ⁻¹v for a spike v at each row, and for a step there (de Jong and Penzer 1998)."""
    for i in range(len(gains) - 1, -1, -1):
        g = gains[i]
        spike = g[7] ** 2
        for j in range(4):
            pull[j] = N[j, 0] * g[3] + N[j, 1] * g[4] + N[j, 2] * g[5] + N[j, 3] * g[6]
            spike += g[3 + j] * pull[j]
        for j in range(4):
            for k in range(4):
                N[j, k] += (j < 3) * (k < 3) * spike - (j < 3) * pull[k] - (k < 3) * pull[j]
        out[0, i], out[1, i] = spike, N[0, 0]
        _carry(N, g, -1.0)
        _carry(N.T, g, -1.0)
