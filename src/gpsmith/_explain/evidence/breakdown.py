"""A Bayesian linear model: the target as a sum of some claims' blocks, a background and noise.

Block b has weights from N(0, σ²λ_b). Its score is the log marginal likelihood at the best λ and σ,
less the penalties. Everything is computed from the Gram matrix G of the whitened blocks and target.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from gpsmith._explain.evidence.background import Background
from gpsmith._explain.evidence.claims import Block, Claim
from gpsmith._runtime.arrays import Floats, Ints

LEAST_ODDS = 0.25  # of a claim that is kept; it is then true once in five times
_SLACK = -math.log(LEAST_ODDS)
_UPDATES, _MOVES, _TRIED = 3, 60, 3  # of the variances; of the blocks; additions that are tried
_RIDGE = 1e-12  # relative, so that blocks may repeat one another

Variances = dict[Block, float]


class ClaimPool:
    """The claims on offer. The columns are a constant, their blocks, and the target."""

    def __init__(
        self, claims: Sequence[Claim], background: Background, basis: Floats | None = None
    ):
        self.claims, self.background, self.rows = list(claims), background, background.rows
        self.owners = {block: claim for claim in claims for block in claim.blocks}
        self.edges = np.cumsum([1, *(block.basis.shape[1] for block in self.owners)])
        self.places = {b: np.arange(*self.edges[i : i + 2]) for i, b in enumerate(self.owners)}
        if basis is None:
            ends = np.ones((len(self.rows), 1)), self.rows.y[:, None]
            basis = np.hstack([ends[0], *(block.basis for block in self.owners), ends[1]])
        self.basis = basis
        W = background.whiten(basis)
        self.G = W.T @ W

    def under(self, background: Background) -> "ClaimPool":
        return ClaimPool(self.claims, background, self.basis)


class Breakdown:
    def __init__(self, pool: ClaimPool, variances: Variances, updates: int = _UPDATES):
        self.pool, self.rows, self.background = pool, pool.rows, pool.background
        blocks = [block for block in pool.owners if block in variances]
        self.used: Ints = np.concatenate([[0], *(pool.places[block] for block in blocks)])
        sizes = np.array([1, *(block.basis.shape[1] for block in blocks)])
        starts, G = np.cumsum(sizes) - sizes, pool.G[np.ix_(self.used, self.used)]
        self._slots = {
            b: np.arange(k) + i for b, i, k in zip(blocks, starts[1:], sizes[1:], strict=True)
        }
        lam = np.array([np.inf, *map(variances.__getitem__, blocks)])
        for update in range(updates + 1):
            precision = G + np.diag(np.repeat(1 / lam, sizes) + _RIDGE * G.diagonal())
            L = dpotrf(precision, lower=True)[0]
            self._root = dtrtri(L, lower=True)[0]  # the weights' covariance is σ²·rootᵀroot
            self._v = self._root @ pool.G[self.used, -1]
            self.weights = self._root.T @ self._v
            self.squares = max(float(pool.G[-1, -1] - self._v @ self._v), 0.0)
            self.scale = self.rows.scale(self.squares)
            if update < updates:  # MacKay (1992)
                known = sizes - np.add.reduceat((self._root**2).sum(axis=0), starts) / lam
                energy = np.add.reduceat(self.weights**2, starts) / self.scale
                lam[1:] = (energy / np.maximum(known, 1e-6))[1:] + 1e-30
        self.variances: Variances = dict(zip(blocks, lam[1:].tolist(), strict=True))
        self.claims = list(dict.fromkeys(pool.owners[block] for block in blocks))
        volume = 2 * np.log(np.abs(L.diagonal())).sum() + sizes[1:] @ np.log(lam[1:])
        self.score = (
            self.rows.log_likelihood(self.squares)
            - 0.5 * float(volume + self.background.log_determinant)
            - self.background.penalty
            - sum(block.penalty for block in blocks)
            - sum(claim.penalty for claim in self.claims)
        )
        self.objective = self.score + _SLACK * len(self.claims)  # what the search climbs

    def blocks(self, claim: Claim) -> list[Block]:
        return [block for block in claim.blocks if block in self.variances]

    def weights_of(self, block: Block) -> Floats:
        return self.weights[self._slots[block]]

    def part(self, claim: Claim, name: str = "") -> Floats:
        """Return what a claim adds at each row; with a `name`, only by its blocks of that name."""
        blocks = [block for block in self.blocks(claim) if name in ("", block.name)]
        return sum((b.basis @ self.weights_of(b) for b in blocks), np.zeros(len(self.rows)))

    def contrast(self, blocks: Sequence[Block], B: Floats) -> tuple[Floats, Floats]:
        """Return each row of B times these blocks' weights, and the standard error of that."""
        slots = np.concatenate([self._slots[block] for block in blocks])
        variance = self.scale * ((B @ self._root[:, slots].T) ** 2).sum(axis=-1)
        return B @ self.weights[slots], np.sqrt(variance)

    @cached_property
    def fit(self) -> Floats:
        return self.pool.basis[:, self.used] @ self.weights

    @cached_property
    def alpha(self) -> Floats:
        """Σ⁻¹ times the residuals. A function's product with it is the score for adding it."""
        return self.background.solve((self.rows.y - self.fit)[:, None])[:, 0]

    @cached_property
    def _leverage(self) -> Floats:
        return self.background.solve(self.pool.basis[:, self.used] @ self._root.T)

    def information(self, B: Floats) -> Floats:
        """Return the variance of the score of each column of B, over σ²."""
        whole = (self.background.whiten(B) ** 2).sum(axis=0)
        return np.maximum(whole - ((B.T @ self._leverage) ** 2).sum(axis=1), 1e-9 * whole + 1e-300)

    @cached_property
    def informations(self) -> Floats:
        """The `information` of a spike at each row, and of a step from each row on."""
        whole, V = self.background.precisions, self._leverage
        taken = [(each**2).sum(axis=1) for each in (V, np.cumsum(V[::-1], axis=0)[::-1])]
        return np.maximum(whole - taken, 1e-6 * np.abs(whole) + 1e-300)

    def dropping(self, blocks: Collection[Block]) -> "Breakdown":
        return Breakdown(
            self.pool, {b: lam for b, lam in self.variances.items() if b not in blocks}
        )

    def adding(self, claim: Claim) -> "Breakdown":
        return Breakdown(self.pool, self.variances | self.expected_gain(claim)[1])

    def log_odds(self, blocks: Sequence[Block]) -> float:
        """Return the log Bayes factor for these blocks less their penalties, all else fixed."""
        slots = np.concatenate([self._slots[block] for block in blocks])
        R, w = self._root[:, slots], self.weights[slots]
        C = R.T @ R
        L = dpotrf(C + _RIDGE * np.diag(C.diagonal()), lower=True)[0]
        v = dtrtri(L, lower=True)[0] @ w
        prior = sum(block.basis.shape[1] * math.log(self.variances[block]) for block in blocks)
        held, bare = (self.rows.log_likelihood(self.squares + lost) for lost in (0.0, v @ v))
        volume = 0.5 * prior - float(np.log(np.abs(L.diagonal())).sum())
        return held - bare - volume - sum(block.penalty for block in blocks)

    @cached_property
    def offers(self) -> dict[Block, tuple[float, float]]:
        """Each unused block's gain and variance, as if its functions were orthogonal."""
        pool, starts = self.pool, self.pool.edges[:-1]
        if not len(starts):
            return {}
        V, sizes = self._root @ pool.G[self.used, :-1], np.diff(pool.edges)
        whole = pool.G.diagonal()[:-1]
        s = np.add.reduceat(np.maximum(whole - (V**2).sum(axis=0), 1e-9 * whole), starts) / sizes
        q = np.add.reduceat((pool.G[-1, :-1] - self._v @ V) ** 2, starts) / sizes
        ratios = np.maximum(q / (s + 1e-300) / self.scale, 1.01)
        gains, lams = 0.5 * sizes * (ratios - 1 - np.log(ratios)), (ratios - 1) / (s + 1e-300)
        offers = zip(pool.owners, gains.tolist(), lams.tolist(), strict=True)
        return {b: (gain - b.penalty, lam) for b, gain, lam in offers if b not in self.variances}

    def expected_gain(self, claim: Claim) -> tuple[float, Variances]:
        """Estimate the gain from a claim's best unused blocks, and return their variances too."""
        offers = {block: self.offers[block] for block in claim.blocks if block in self.offers}
        good = {b: offer for b, offer in offers.items() if offer[0] > 0}
        good = good or dict(sorted(offers.items(), key=lambda item: -item[1][0])[:1])
        penalty = 0.0 if claim in self.claims else claim.penalty - _SLACK
        gain = sum(gain for gain, _ in good.values()) - penalty if good else -math.inf
        return gain, {block: lam for block, (_, lam) in good.items()}

    def _moves(self, kept: Claim | None, banned: Collection[Claim]) -> Iterator["Breakdown"]:
        losses = []
        for claim in self.claims:
            blocks = self.blocks(claim)
            if claim is not kept:
                losses.append((self.log_odds(blocks) - claim.penalty + _SLACK, blocks))
            if len(blocks) > 1:
                losses += [(self.log_odds([block]), [block]) for block in blocks]
        losses = sorted((each for each in losses if each[0] < 0), key=lambda each: each[0])
        yield from (self.dropping(blocks) for _, blocks in losses[:_TRIED])
        gains = [
            self.expected_gain(claim)
            for claim in self.pool.claims
            if claim not in banned and not any(map(claim.overlaps, self.claims))
        ]
        for gain, added in sorted(gains, key=lambda each: -each[0])[:_TRIED]:
            if gain > -1:  # the gain is only an estimate
                yield Breakdown(self.pool, self.variances | added)
                if len(added) > 1:
                    best = max(added, key=self.offers.__getitem__)
                    yield Breakdown(self.pool, self.variances | {best: added[best]})

    def settled(self, kept: Claim | None = None, banned: Collection[Claim] = ()) -> "Breakdown":
        """Drop and add blocks greedily, for as long as that raises the objective."""
        split = self
        for _ in range(_MOVES):
            tried = split._moves(kept, banned)
            better = next((each for each in tried if each.objective > split.objective + 0.05), None)
            if better is None:
                break
            split = better
        return split

    def refitted(self, kept: Claim | None = None, banned: Collection[Claim] = ()) -> "Breakdown":
        """Refit the background to the residuals, or drop it, and select the blocks again."""
        if self.rows.time is None:
            return self.settled(kept, banned)
        named = [part / np.ptp(part) for part in map(self.part, self.claims) if np.ptp(part)]
        parts = np.column_stack([np.ones(len(self.rows)), *named, self.rows.y - self.fit])
        fitted, plain = self.background.refitted(parts), Background(self.rows)
        if fitted.log_likelihood(parts) - fitted.penalty < plain.log_likelihood(parts):
            fitted = plain
        pool = self.pool if fitted.logs is self.background.logs else self.pool.under(fitted)
        best = max(self, Breakdown(pool, self.variances), key=lambda split: split.objective)
        return best.settled(kept, banned)

    def among(self, claims: Sequence[Claim]) -> "Breakdown":
        return Breakdown(ClaimPool(claims, self.background), self.variances)
