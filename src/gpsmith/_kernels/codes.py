"""The instruction set of the fused evaluator.

A factor maps each row to a few features u, and turns a pair of rows into a covariance by a
profile. Only the profile costs time per pair. An expression is three integer tables:

    terms    first factor, end factor, index of the log variance
    factors  profile, first feature, end feature, index of ln α, first map, end map
    maps     kind, column, first feature, index of a, index of b

Features are held as (blocks, features, WIDTH). The first of them are the columns themselves.
"""

# Feature maps of one column x, with parameters a and b.
SCALED = 0  # x/ℓ, with a = ln ℓ
CENTRED = 1  # (x − b)/ℓ
CIRCLE = 2  # two features, (cos, sin)(2πx/p)/ℓ, with b = ln p
LEVEL = 3  # no feature: MISMATCH reads the column
RISING = 4  # the sigmoid of (x − a)/w, with b = ln w
FALLING = 5  # one minus that sigmoid
OWN = 6  # x/ℓ, to which other columns are then added
MIXED = 7  # no feature of its own: it adds b·x/ℓ to another column's
OFFSET = 8  # exp(a), whatever the row
ALONG = 9  # x/ℓ, for MANHATTAN

FEATURES_PER_MAP = {SCALED: 1, CENTRED: 1, CIRCLE: 2, LEVEL: 0, RISING: 1, FALLING: 1, OWN: 1}
FEATURES_PER_MAP[ALONG] = 1

# Profiles. Each is exp(e) of a statistic s, and from MATERN_32 on that times a polynomial.
# Unless it says otherwise, s = |u − v|².
GAUSSIAN = 0  # exp(−s/2)
MANHATTAN = 1  # exp(−s/2), where s = 2 Σ|u − v|
MISMATCH = 2  # exp(−s/2), where s sums 1/ℓ² over the columns that differ
RATIONAL = 3  # (1 + s/2α)^−α
MATERN_12 = 4
MATERN_32 = 5
MATERN_52 = 6
DOT = 7  # s = u·v

# How the weights of a derivative are laid out.
FULL = 0  # W[i, j]
UPPER = 1  # a symmetric W, of which the upper triangle is read
BY_ROW = 2  # W[0, i], the same for every j
DIAGONAL = 3  # W[0, j] where i = j, and 0 elsewhere
BY_SET = 4  # W[s, i] for the i-th row of set s, the same for every j of that set, and 0 elsewhere
