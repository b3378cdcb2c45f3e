"""Columns that give the target away, or that repeat one another."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Floats, Indices
from fitline.study.effects import rank_correlation
from fitline.study.prepared import Prepared
from fitline.study.rows import seed_for

_ROWS = 5_000
_SUSPECTS = 15
_MOST_COMPARED = 200
_LEAK = 0.95  # of the target's variation, explained by one column
# Less will do for a class under 10% of the rows, or for a column that has twice any other's share.
_RARE_LEAK, _LONE_LEAK = 0.5, 0.8
_ALIKE = 0.95  # correlation
_MOST_INFLATION = 100.0


def leaking_columns(data: Prepared, shares: Floats) -> list[tuple[str, float]]:
    """The important columns that nearly settle the target alone, and how much they explain."""
    rows, fields = data.sample.thinned(_ROWS, seed_for("leaks")).rows, data.encoding.fields
    if len(shares) < 2 or len(rows) < 20:
        return []
    n_classes = len(data.target.classes)
    y = np.eye(n_classes)[rows.y.astype(np.intp)] if n_classes else rows.y[:, None]
    found = []
    for column in (data.encoding.used[j] for j in np.argsort(-shares)[:_SUSPECTS]):
        values = rows.X[:, column]
        if fields[column].kind == "level":
            explained = _by_groups(np.nan_to_num(values, nan=-1), y, rows.weight)
        elif n_classes:
            explained = _by_groups(_runs(values, y, rows.weight), y, rows.weight)
        else:
            explained = _by_line(values, rows.y)
        found.append((fields[column].name, explained))
    found.sort(key=lambda pair: -pair[1])
    least = _LEAK if n_classes else (1 + _LEAK) / 2
    if n_classes and found[0][1] > 2 * found[1][1]:
        least = _LONE_LEAK
    if n_classes == 2 and 0 < (rows.weight @ y).min() < 0.1 * rows.weight.sum():
        least = _RARE_LEAK if y.sum(axis=0).min() >= 10 else least
    return [(name, explained) for name, explained in found if explained >= least]


def _by_groups(groups: Floats, y: Floats, weight: Floats) -> float:
    """Adjusted R² of the groups' means."""
    labels, codes = np.unique(groups, return_inverse=True)
    sums = np.array([np.bincount(codes, weight * each) for each in y.T])
    left = weight @ (y - (sums / np.bincount(codes, weight)).T[codes]) ** 2
    total = weight @ (y - np.average(y, axis=0, weights=weight)) ** 2
    spare = len(y) - len(labels)
    return (
        float(1 - left.sum() / total.sum() * (len(y) - 1) / spare) if spare and total.any() else 0.0
    )


def _runs(values: Floats, y: Floats, weight: Floats) -> Floats:
    """Groups between the cuts that best set each class apart. Missing values are one more."""
    order: Indices = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    ordered, cuts = values[order], np.empty(0)
    steps = np.flatnonzero(np.diff(ordered))
    if len(steps):
        below, hits = np.cumsum(weight[order]), np.cumsum(y[order] * weight[order, None], axis=0)
        excess = hits[steps] - np.outer(below[steps], hits[-1] / below[-1])
        gains = excess**2 / (below[steps] * (below[-1] - below[steps]))[:, None]
        cuts = np.unique(ordered[steps[gains.argmax(axis=0)]])
    return np.where(np.isnan(values), -1.0, cuts.searchsorted(values))


def _by_line(values: Floats, y: Floats) -> float:
    """The squared correlation of the values or of their ranks, over the share that has one."""
    has = ~np.isnan(values)
    pair = np.array([values[has], y[has]])
    if has.mean() < 0.5 or not np.ptp(pair, axis=1).all():
        return 0.0
    return float(max(np.corrcoef(pair)[0, 1] ** 2, rank_correlation(pair) ** 2))


def collinear_columns(data: Prepared, shares: Floats) -> list[str]:
    """The largest set of number columns that nearly repeat, or add up to, one another."""
    encoding, X = data.encoding, data.sample.thinned(_ROWS, seed_for("leaks")).rows.X
    ranked = (encoding.used[j] for j in np.argsort(-shares, kind="stable"))
    numbers = [column for column in ranked if encoding.fields[column].kind != "level"]
    numbers = numbers[: min(_MOST_COMPARED, max(2, len(X) // 5))]
    centred = np.nan_to_num(X[:, numbers] - [encoding.census.mean(column) for column in numbers])
    centred -= centred.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    correlations = centred.T @ centred
    np.fill_diagonal(correlations, 1.0)
    if len(numbers) < 2:
        return []
    alike = np.abs(correlations) > _ALIKE
    tied = alike[alike.sum(axis=1).argmax()]
    if tied.sum() < 2:
        tied = (
            np.linalg.inv(correlations + 1e-9 * np.eye(len(numbers))).diagonal() > _MOST_INFLATION
        )
    return (
        [encoding.fields[numbers[j]].name for j in np.flatnonzero(tied)] if tied.sum() > 1 else []
    )
