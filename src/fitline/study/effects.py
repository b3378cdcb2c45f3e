"""Which columns move the prediction most, and how."""

from __future__ import annotations

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.random import uniform
from fitline.study.model import Model
from fitline.study.prepared import Prepared
from fitline.study.result import Effect
from fitline.study.rows import seed_for

_MOST_EFFECTS = 12
_GRID = 25
_MOST_LEVELS = 20
_MOST_ROWS = 2_000
_MOST_VALUES = 1 << 21
_BACKGROUND_ROWS = 200


def importances(model: Model, data: Prepared) -> Floats:
    """Each of the formula's columns' share of the spread that they all give the scores."""
    size = _MOST_VALUES // (data.X.shape[1] * len(model.formula.intercept))
    X, weight = _some_rows(data, int(np.clip(size, 50, _MOST_ROWS)))
    parts = model.formula.contributions(X)
    parts -= np.average(parts, axis=2, weights=weight)[..., None]
    if parts.shape[1] > 1:
        parts -= parts.mean(axis=1, keepdims=True)
    spreads = np.sqrt((parts**2 @ weight).sum(axis=1))
    return np.asarray(spreads / (spreads.sum() or 1.0))


def main_effects(model: Model, data: Prepared, shares: Floats) -> list[Effect]:
    size = _MOST_VALUES // (4 * _GRID * data.X.shape[1] * len(model.formula.intercept))
    X, weight = _some_rows(data, int(np.clip(size, 4, _BACKGROUND_ROWS)))
    effects = []
    for j in np.argsort(-shares, kind="stable")[:_MOST_EFFECTS].tolist():
        field = model.formula.columns[j]
        values = _values_to_show(data, j)
        if not (shares[j] > 1e-9 and len(values)):
            continue
        rows = np.tile(X.T, len(values)).T
        rows[:, j] = np.repeat(values, len(X))
        estimates = model.estimates(rows).reshape(len(values), len(X), -1)
        means = np.average(estimates, axis=1, weights=weight)
        if model.positive is not None:
            means = means[:, [model.classes.index(model.positive)]]
        shown = [field.levels[int(v)] for v in values] if field.levels else values.tolist()
        assert field.kind in ("number", "date", "level")
        effects.append(Effect(field.name, field.kind, float(shares[j]), shown, means))
    return effects


def _some_rows(data: Prepared, size: int) -> tuple[Floats, Floats]:
    rows = data.sample.rows
    chosen = np.argsort(uniform(rows.row_numbers(), seed_for("effects")))[:size]
    return data.X[chosen], rows.weight[chosen]


def _values_to_show(data: Prepared, j: int) -> Floats:
    column = data.encoding.used[j]
    if (weights := data.encoding.census.levels.get((column, "level"))) is not None:
        commonest = np.argsort(-weights[:-1], kind="stable")[:_MOST_LEVELS]
        return np.sort(commonest[weights[commonest] > 0]).astype(np.float64)
    values = data.X[~np.isnan(data.X[:, j]), j]
    distinct = np.unique(values)
    if len(distinct) <= _GRID:
        return distinct
    # The far tails would take up the chart, and few rows vouch for the model there.
    low, high = np.quantile(values, [0.005, 0.995])
    low, high = (low, high) if low < high else (distinct[0], distinct[-1])
    grid: Floats = np.linspace(low, high, _GRID)
    if data.encoding.fields[column].kind == "date" and grid[-1] - grid[0] > 7 * _GRID:
        return np.asarray(grid[0] + np.floor((grid - grid[0]) / 7) * 7)  # all on one weekday
    return grid
