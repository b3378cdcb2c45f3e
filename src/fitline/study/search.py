"""Choosing the curves, the kind of penalty and its strength, from given folds alone."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from fitline.design.threads import ordered_map
from fitline.features.polynomial import Term, count_terms
from fitline.study.curves import AUTO_DEGREES, every_curve, highest_powers, screen
from fitline.study.folds import Split
from fitline.study.options import Options
from fitline.study.prepared import Prepared
from fitline.study.rows import seed_for
from fitline.study.trials import VERY_MANY_TERMS, Family, Trial, Trials

_ROWS_PER_TERM = 50
_LEAST_ROWS = 20_000
_MOST_VALUES = 1 << 24
_SCREENING_ROWS = 6_000
_MANY_TERMS = 500
_ENOUGH_HELD_OUT = 1_000  # rows to choose by, not counting those of the commonest class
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
    def __init__(self, data: Prepared, options: Options) -> None:
        encoding, target, degree = data.encoding, data.target, options.fixed_degree
        size = max(_LEAST_ROWS, _ROWS_PER_TERM * encoding.n_columns * target.loss.n_outputs)
        size = min(size, max(_MOST_VALUES // encoding.n_columns, _SCREENING_ROWS))
        sample = data.sample
        if data.strays:  # the error of one such row would decide every choice
            ordinary = np.delete(np.arange(len(sample.rows)), [row for row, _ in data.strays])
            sample = replace(sample, rows=sample.rows[ordinary])
        sample = sample.thinned(size, seed_for("search", options.seed))
        self._data, self._options = data, options
        self._screened = sample.thinned(_SCREENING_ROWS, seed_for("screen", options.seed))
        self._powers = (
            {} if degree == 1 else highest_powers(encoding, sample.rows.X, data.roles.time)
        )
        if degree is None:  # a curve would swing freely in the gap before a stray value
            gappy = {column for _, column in data.strays}
            self._powers = {
                j: p for j, p in self._powers.items() if encoding.numbers[j] not in gappy
            }
        self._first = Family(every_curve(self._powers, degree or 1), options.fixed_l1_ratio or 0.0)
        self._n_terms = encoding.n_columns + len(self._first.curves)
        self._curves = cache(self._screen)
        rows = replace(sample.rows, y=target.fitted(sample.rows.y))
        self.trials = Trials(replace(sample, rows=rows), encoding, target.loss, options)

    def choose(self, folds: frozenset[int]) -> Recipe:
        """No row outside `folds` has a say. A more complex model must beat a simpler one."""
        splits, options = self._splits(folds), self._options
        if not splits or (options.fixed_alpha is not None and options.fixed_degree):
            return self._untried(folds)
        families = [self._first]
        if self._is_worth_a_lasso(folds):
            families.append(replace(self._first, l1_ratio=1.0))
        best = _best([self.trials.run(f, [(f, split) for split in splits]) for f in families])
        by_degree = {} if options.fixed_degree or not self._powers else self._curved(best, folds)
        best = _best([best, *by_degree.values()])
        return Recipe(best.family, best.best, best, by_degree)

    def _splits(self, folds: frozenset[int]) -> list[Split]:
        """A classifier or a model of many terms pays for each split, so it takes only enough."""
        evidence, rows = self.trials.evidence, self._data.sample.rows
        splits = [
            split
            for split in self._data.folds.within(folds)
            if evidence(split.training) and evidence(frozenset([split.held_out]))
        ]
        if not splits or not (self._data.target.classes or self._n_terms > _MANY_TERMS):
            return splits
        telling = evidence(folds) / len(splits)
        if self._data.target.classes:
            telling *= (
                1 - np.bincount(rows.y.astype(np.intp), rows.weight).max() / rows.weight.sum()
            )
        needed = _ENOUGH_HELD_OUT / telling
        size = (self._n_terms + 1) * self._data.target.loss.n_outputs
        if size > VERY_MANY_TERMS and needed < 2.5:
            return splits[-1:]
        return splits[-max(2, int(np.ceil(needed))) :]

    def _is_worth_a_lasso(self, folds: frozenset[int]) -> bool:
        return (
            self._options.fixed_l1_ratio is None
            and self._n_terms >= _LASSO_LEAST_TERMS
            and self.trials.evidence(folds) < _LASSO_MOST_ROWS_PER_TERM * self._n_terms
        )

    def _curved(self, straight: Trial, folds: frozenset[int]) -> dict[int, Trial]:
        """Curves are screened again in each split, or they would be judged on their own rows."""

        def family(training: frozenset[int], degree: int) -> Family:
            curves = self._curves(straight.family, straight.best, training)[degree]
            return replace(straight.family, curves=curves)

        trials, splits = {1: straight}, [split for _, split in straight.rounds]
        for degree in AUTO_DEGREES:
            trials[degree] = trials[degree - 1]
            if degree in map(len, family(folds, degree).curves):
                found = ordered_map(partial(family, degree=degree), [s.training for s in splits])
                rounds = list(zip(found, splits, strict=True))
                trials[degree] = self.trials.run(family(folds, degree), rounds)
        return trials

    def _screen(
        self, straight: Family, step: int, folds: frozenset[int]
    ) -> dict[int, tuple[Term, ...]]:
        rows, target = self._screened.in_folds(folds), self._data.target
        weight = rows.weight * self._screened.evidence(1.0)
        rows = replace(rows, y=target.fitted(rows.y), weight=weight)
        fit = self.trials.fit(straight, folds, step)
        return screen(self._data.encoding, rows, target.loss, fit, self._powers)

    def _untried(self, folds: frozenset[int]) -> Recipe:
        """No penalty if the rows determine a line, else that of one row's worth of doubt."""
        grid, rows = self.trials.alphas(self._first.l1_ratio), self.trials.evidence(folds)
        if rows > self._n_terms + 0.5 and not self._data.target.classes:
            return Recipe(self._exact_family(folds, len(grid) - 1), len(grid) - 1)
        wanted = 1 / rows * (grid[0] if self._first.l1_ratio else 1.0)
        return Recipe(self._first, int(np.abs(grid - wanted).argmin()))

    def _exact_family(self, folds: frozenset[int], step: int) -> Family:
        """With nothing to validate on, a curve must pass through every row with two to spare."""
        if self._options.fixed_degree or self._options.fixed_l1_ratio or self._data.folds.count:
            return self._first
        spare = self._data.distinct.max() + 1 - (self._n_terms + 1) - 2
        for degree in (1, *AUTO_DEGREES):
            if count_terms(len(self._powers), degree) - len(self._powers) > spare:
                break
            family = Family(every_curve(self._powers, degree))
            (error,), (rounding,) = self.trials.errors(family, folds, folds, slice(step, step + 1))
            if error <= rounding:
                return family
        return self._first

    def is_overdetermined(self, curves: tuple[Term, ...]) -> bool:
        """Whether the columns have more values than these curves could fit whatever the target."""
        return all(t.count(j) < max(self._powers[j], 2) for t in curves for j in t)


def _best(trials: list[Trial]) -> Trial:
    """Of trials from the simplest up."""
    best = trials[0]
    for trial in trials[1:]:
        best = trial if trial.beats(best) else best
    return best
