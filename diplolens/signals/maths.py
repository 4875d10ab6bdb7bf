"""Moving between probabilities and log-odds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
CERTAIN = 8.0
"""Beyond these log-odds, a model's extra confidence means nothing."""


def bounded(log_odds: float) -> float:
    return min(max(log_odds, -CERTAIN), CERTAIN)


def sigmoid(log_odds: float) -> float:
    return 0.5 * (1 + math.tanh(log_odds / 2))


def logit(probability: float) -> float:
    bounded = min(max(probability, 1e-9), 1 - 1e-9)
    return math.log(bounded / (1 - bounded))
