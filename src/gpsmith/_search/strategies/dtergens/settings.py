"""DTERGENS's constants. The defaults are the method; other values serve the experiments."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    n_rows: int = 20  # S
    dimension: int = 10  # of the embedding
    gain: float = 2.0
    bias: float = 0.1
    n_initial: int = 10  # scores before the surrogate has a say
    exploration: float = 0.5
    policy_rate: float = 2.0  # 0 freezes the policies
    policy_scale: float = 4.0  # λ
    stop_chances: tuple[float, float] = (0.3, 0.55)  # of the expression and a term, at the start
    n_prefixes: int = 2  # the most steps on the way to an expression that are fitted
    factor_price: float = 0.02  # off the bound, since a long expression is slow to fit
    share: float = 0.3  # of the surrogate's covariance, that depends on θ and the policies
    guided: bool = True  # False draws θ at random
