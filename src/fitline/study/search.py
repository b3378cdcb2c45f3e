"""Choosing the curves, the kind of penalty and its strength, from given folds alone."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from fitline.objective.losses import Squared
from fitline.study.curves import AUTO_DEGREES, every_curve, highest_powers, screen
from fitline.study.encoding import Encoding
from fitline.study.folds import Folds, Split
from fitline.study.options import Options
from fitline.study.rows import Sample
from fitline.study.target import Target
from fitline.study.trials import Family, Trial, Trials

_ROWS_PER_TERM = 50
_LEAST_ROWS = 20_000
_MOST_VALUES = 1 << 24
_SCREENING_ROWS = 6_000
_ENOUGH_HELD_OUT = 1_500  # rows of the smallest class, to choose by
# The lasso is tried where columns are many, and rows for each of them few.
_LASSO_LEAST_TERMS = 10
_LASSO_MOST_ROWS_PER_TERM = 20


@dataclass(frozen=True)
class Recipe:
    family: Family
    step: int  # in the grid of α
    trial: Trial | None = None  # None where nothing could be tried
    by_degree: dict[int, Trial] = field(default_factory=dict)

    @property
    def degree(self) -> int:
        return max(map(len, self.family.curves), default=1)


class Search:
    def __init__(
        self, sample: Sample, encoding: Encoding, target: Target, folds: Folds, options: Options
    ) -> None:
        size = max(_LEAST_ROWS, _ROWS_PER_TERM * encoding.n_columns * target.loss.n_outputs)
        size = min(size, max(_MOST_VALUES // encoding.n_columns, _SCREENING_ROWS))
        sample = sample.thinned(size, options.seed + 2)
        self._screened = sample.thinned(_SCREENING_ROWS, options.seed + 3)
        self._encoding, self._target, self._folds, self._options = encoding, target, folds, options
        degree = options.fixed_degree
        self._powers = {} if degree == 1 else highest_powers(encoding, sample.rows.X, folds.time)
        self._first = Family(every_curve(self._powers, degree or 1), options.fixed_l1_ratio or 0.0)
        rows = replace(sample.rows, y=target.fitted(sample.rows.y))
        self.trials = Trials(replace(sample, rows=rows), encoding, target.loss, options)
        self._rarest = 1.0
        if target.classes:
            weights = np.bincount(rows.y, rows.weight)
            self._rarest = weights[weights > 0].min() / weights.sum()

    def alpha(self, recipe: Recipe, share: float) -> float:
        """For a fit on this share of the table."""
        return float(self.trials.alphas(recipe.family, share)[recipe.step])

    def choose(self, folds: frozenset[int]) -> Recipe:
        """No row outside `folds` has a say. A more complex model must clearly beat a simpler one."""
        splits = self._splits(folds)
        is_fixed = self._options.fixed_alpha is not None and self._options.fixed_degree is not None
        if is_fixed or not splits:
            return self._untried(folds)
        best = self.trials.run(self._first, splits)
        if self._is_worth_a_lasso(folds):
            best = _better(best, self.trials.run(replace(best.family, l1_ratio=1.0), splits))
        by_degree = (
            {} if self._options.fixed_degree or not self._powers else self._curved(best, folds)
        )
        for trial in by_degree.values():
            best = _better(best, trial)
        return Recipe(best.family, best.best, best, by_degree)

    def _splits(self, folds: frozenset[int]) -> list[Split]:
        """Each split costs a classifier a path, so it takes no more than it needs."""
        weight = self.trials.weight
        splits = [
            split
            for split in self._folds.within(folds)
            if weight(split.training) and weight(frozenset([split.held_out]))
        ]
        if not (splits and self._target.classes):
            return splits
        each = self._rarest * self.trials.evidence(folds) / len(splits)
        return splits[-max(2, int(np.ceil(_ENOUGH_HELD_OUT / each))) :]

    def _is_worth_a_lasso(self, folds: frozenset[int]) -> bool:
        terms = self._encoding.n_columns + len(self._first.curves)
        return (
            self._options.fixed_l1_ratio is None
            and terms >= _LASSO_LEAST_TERMS
            and self.trials.evidence(folds) < _LASSO_MOST_ROWS_PER_TERM * terms
        )

    def _curved(self, straight: Trial, folds: frozenset[int]) -> dict[int, Trial]:
        rows = self._screened.in_folds(folds)
        weight = rows.weight * self._screened.evidence(1.0)
        rows = replace(rows, y=self._target.fitted(rows.y), weight=weight)
        fit = self.trials.path(straight.family, folds, straight.best + 1)[-1]
        curves = screen(self._encoding, rows, self._target.loss, fit, self._powers)
        trials = {1: straight}
        for degree in AUTO_DEGREES:
            family, lower = replace(straight.family, curves=curves[degree]), trials[degree - 1]
            is_new = degree in map(len, family.curves)
            trials[degree] = self.trials.run(family, straight.splits) if is_new else lower
        return trials

    def _untried(self, folds: frozenset[int]) -> Recipe:
        """No penalty if the rows determine a line, else that of one row's worth of doubt."""
        grid, rows = self.trials.alphas(self._first, 1.0), self.trials.evidence(folds)
        determined = rows > self._encoding.n_columns + len(self._first.curves) + 0.5
        if determined and isinstance(self._target.loss, Squared):
            return Recipe(self._first, len(grid) - 1)
        wanted = 1 / rows * (grid[0] if self._first.l1_ratio else 1.0)
        return Recipe(self._first, int(np.abs(grid - wanted).argmin()))


def _better(simpler: Trial, other: Trial) -> Trial:
    return other if other.beats(simpler) else simpler
