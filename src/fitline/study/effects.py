"""Which columns move the prediction most, and how.

A column that is in a curve is measured by its accumulated local effect (Apley and Zhu, 2020):
each row is only nudged, because the model says nothing of combinations that never occur.
"""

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


class Influence:
    """What each of the formula's columns adds to the scores of some rows."""

    def __init__(self, model: Model, data: Prepared) -> None:
        formula, rows = model.formula, data.sample.rows
        size = np.clip(
            _MOST_VALUES // (len(formula.columns) * len(formula.intercept)), 50, _MOST_ROWS
        )
        chosen = np.argsort(uniform(rows.row_numbers(), seed_for("effects")))[:size]
        self._model, self._data = model, data
        self._X, self._weight = data.X[chosen], rows.weight[chosen]
        self._scores, self._parts = formula.scores(self._X), formula.contributions(self._X)
        self._curves: dict[int, tuple[Floats, Floats]] = {}
        for j in (formula.numbers[number].column for number in formula.curved):
            has = ~np.isnan(self._X[:, j])
            if has.any():
                self._curves[j] = self._accumulated(j, self._X[has])
                self._parts[j][:, has] = self._own_part(j, self._X[has, j])
        self.shares = self._shares()

    def _accumulated(self, j: int, X: Floats) -> tuple[Floats, Floats]:
        """Edges of bins, and outputs × edges of the summed mean steps across them."""
        edges = np.unique(np.quantile(X[:, j], np.linspace(0, 1, 41), method="nearest"))
        bins, ends = edges.searchsorted(X[:, j]).clip(1, len(edges) - 1), []
        for at in (bins, bins - 1):
            X[:, j] = edges[at]
            ends.append(self._model.formula.scores(X))
        counts = np.maximum(np.bincount(bins, minlength=len(edges)), 1)
        steps = [np.bincount(bins, step, len(edges)) / counts for step in ends[0] - ends[1]]
        curves = np.cumsum(steps, axis=1)
        return edges, curves - np.array([[np.interp(X[:, j].mean(), edges, c)] for c in curves])

    def _own_part(self, j: int, values: Floats) -> Floats:
        """Outputs × values."""
        if j in self._curves:
            edges, curves = self._curves[j]
            return np.array([np.interp(values, edges, curve) for curve in curves])
        rows = np.tile(self._X[:1], (len(values), 1))
        rows[:, j] = values
        return np.asarray(self._model.formula.contributions(rows)[j])

    def _shares(self) -> Floats:
        """By how far the predictions move when a column's part is replaced by its mean."""
        full, spreads = self._model.from_scores(self._scores), []
        for part in self._parts - np.average(self._parts, 2, self._weight)[..., None]:
            change = self._model.from_scores(self._scores - part) - full
            spreads.append(np.sqrt(np.sum(self._weight @ change**2)))
        return np.asarray(np.array(spreads) / (sum(spreads) or 1.0))

    def main_effects(self) -> list[Effect]:
        main = np.argsort(-self.shares, kind="stable")[:_MOST_EFFECTS].tolist()
        shown = ((j, _values_to_show(self._data, j)) for j in main if self.shares[j] > 1e-9)
        return [self._effect(j, values) for j, values in shown if len(values)]

    def _effect(self, j: int, values: Floats) -> Effect:
        model, field, few = self._model, self._model.formula.columns[j], slice(_BACKGROUND_ROWS)
        others = (self._scores - self._parts[j])[:, None, few]
        scores = (others + self._own_part(j, values)[..., None]).reshape(len(others), -1)
        estimates = model.from_scores(scores).reshape(len(values), others.shape[2], -1)
        means = np.average(estimates, axis=1, weights=self._weight[few])
        if model.positive is not None:
            means = means[:, [model.classes.index(model.positive)]]
        shown = [field.levels[int(v)] for v in values] if field.levels else values.tolist()
        assert field.kind in ("number", "date", "level")
        return Effect(field.name, field.kind, float(self.shares[j]), shown, means, self._trend(j))

    def _trend(self, j: int) -> float | None:
        part, has = self._parts[j, 0], ~np.isnan(self._X[:, j])
        if not has.all() and (not has.any() or part[has].var() * has.mean() < part.var() / 4):
            return None
        pair = np.array([self._X[has, j], part[has]])
        return rank_correlation(pair) if np.ptp(pair, axis=1).all() else 0.0


def rank_correlation(pair: Floats) -> float:
    ranks = np.array([np.sort(each).searchsorted(each) for each in pair])
    return float(np.asarray(np.corrcoef(ranks))[0, 1])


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
