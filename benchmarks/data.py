"""Seeded data with correlated columns."""

from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.job import Floats


def columns(rng: np.random.Generator, rows: int, width: int) -> Floats:
    """Unit variance. Neighbours correlate at 0.72 and distant columns, through a factor, at 0.3."""
    X = rng.standard_normal((rows, width))
    for block in np.array_split(X, 1 + rows // 4096):
        for j in range(1, width):
            block[:, j] = 0.6 * block[:, j - 1] + 0.8 * block[:, j]
        block[:] = 0.7**0.5 * block + 0.3**0.5 * rng.standard_normal((len(block), 1))
    return X


def target(
    rng: np.random.Generator, X: Any, classes: int = 0, active: int | None = None
) -> np.ndarray:
    """Numbers with R² = 0.8, or noisy class labels, driven by `active` of the columns."""
    width = X.shape[1]
    weights = rng.standard_normal((width, classes if classes > 2 else 1))
    weights[rng.permutation(width)[active or width :]] = 0
    scores = X @ weights
    scores = 2 * (scores - scores.mean(axis=0)) / scores.std(axis=0)
    if classes > 2:
        return np.asarray((scores + rng.gumbel(size=scores.shape)).argmax(axis=1))
    if classes == 2:
        return np.asarray(scores[:, 0] + rng.logistic(size=len(scores)) > 0.5, dtype=int)
    return np.asarray(3 + scores[:, 0] + rng.standard_normal(len(scores)))


def dense(
    rows: int, width: int, classes: int = 0, active: int | None = None, raw: bool = False
) -> dict[str, Any]:
    """In `raw` units the spreads run from 0.1 to 1,000 and means lie up to 5 spreads from zero."""
    rng = np.random.default_rng(0)
    X = columns(rng, rows, width)
    y = target(rng, X, classes, active)
    if raw:
        X += rng.uniform(0, 5, width)
        X *= 10 ** rng.uniform(-1, 3, width)
    return {"X": X, "y": y}


def words(rows: int, width: int, per_row: int, classes: int = 2) -> dict[str, Any]:
    """Counts of `per_row` words a row, drawn with Zipf–Mandelbrot frequencies."""
    rng = np.random.default_rng(0)
    frequency = 1 / (10 + rng.permutation(width))
    drawn = rng.choice(width, rows * per_row, p=frequency / frequency.sum())
    starts = np.arange(rows + 1) * per_row
    X = sparse.csr_matrix((np.ones(drawn.size), drawn, starts), shape=(rows, width))
    X.sum_duplicates()
    return {"X": X, "y": target(rng, X, classes, active=width // 10)}


def with_alphas(arrays: dict[str, Any], alphas: Any) -> dict[str, Any]:
    """Adds the strengths, as the α of mean loss + αP."""
    return {**arrays, "alphas": np.array(alphas, dtype=float, ndmin=1)}


def with_lasso_grid(arrays: dict[str, Any], down_to: float) -> dict[str, Any]:
    """Adds 100 strengths, from the least that zeroes every coefficient."""
    X, y = arrays["X"], arrays["y"]
    top = np.abs(X.T @ (y - y.mean())).max() / len(y)
    return with_alphas(arrays, top * np.geomspace(1, down_to, 100))
