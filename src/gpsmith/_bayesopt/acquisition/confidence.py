"""The weight of the standard deviation in a confidence bound."""

import math


def exploration_weight(iteration: int) -> float:
    """Return √β_t with β_t = ½ ln 2t, for t = 1, 2, …"""
    return math.sqrt(0.5 * math.log(2 * iteration))
