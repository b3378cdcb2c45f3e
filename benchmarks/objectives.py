"""Mean loss + αP in plain NumPy. It judges every entrant and shares no code with any."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.job import Data, Floats


class Fit(NamedTuple):
    coef: Any  # the last axis runs over columns, and a first one over α or classes
    intercept: Any
    alpha: float | None = None  # the one that cross-validation chose


def squared(scores: Floats, y: Floats) -> float:
    return float(np.mean((scores[:, 0] - y) ** 2) / 2)


def logistic(scores: Floats, y: Floats) -> float:
    if scores.shape[1] == 1:
        return float(np.mean(np.logaddexp(0, scores[:, 0]) - y * scores[:, 0]))
    own = scores[np.arange(len(y)), y.astype(int)]
    return float(np.mean(np.logaddexp.reduce(scores, axis=1) - own))


def penalised(
    loss: Callable[[Floats, Floats], float], l1_ratio: float = 0
) -> Callable[[Data, Fit], Floats]:
    """Scores a fit at each of the job's α, or at its chosen α with NaN for the others."""

    def score(data: Data, fit: Fit) -> Floats:
        places = np.arange(len(data.alphas))
        if fit.alpha is not None:
            places = np.abs(data.alphas - fit.alpha).argmin(keepdims=True)
        coefs = np.asarray(fit.coef, dtype=float).reshape(len(places), -1, data.X.shape[1])
        scores = coefs.reshape(-1, data.X.shape[1]) @ data.X.T + np.reshape(fit.intercept, (-1, 1))
        objective = np.full(len(data.alphas), np.nan)
        for place, w, z in zip(places, coefs, np.split(scores, len(places)), strict=True):
            penalty = l1_ratio * np.abs(w).sum() + (1 - l1_ratio) * (w * w).sum() / 2
            objective[place] = np.nan_to_num(
                loss(z.T, data.y) + data.alphas[place] * penalty, nan=np.inf
            )
        return objective

    return score
