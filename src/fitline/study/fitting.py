"""Fitting a chosen recipe, and making a model of the solution."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.matrix import Design
from fitline.metrics import ErrorSums
from fitline.objective.penalty import ElasticNetShape
from fitline.solvers.choose import measure, solve
from fitline.solvers.problem import Problem, Solution
from fitline.study.encoding import Encoding
from fitline.study.model import LogScale, Model
from fitline.study.options import Options
from fitline.study.prepared import Prepared
from fitline.study.scoring import baseline_of
from fitline.study.search import Recipe, Search
from fitline.study.tails import curve_margins, tail_margins, with_holds

if TYPE_CHECKING:
    from fitline.inference.summary import Summary

# With this many rows for each coefficient, a model's error is within 0.5% of that from all rows.
_AMPLE_ROWS_PER_TERM = 200
_MOST_HEADROOM = 20.0
# Of the target's variance: what a line, and a curve, may leave and be trusted however far they go.
_NEARLY_EXACT, _EXACT = 1e-3, 1e-12


@dataclass(frozen=True)
class Fit:
    recipe: Recipe
    alpha: float
    solution: Solution
    model: Model
    summary: Summary | None = None


class Fitter:
    def __init__(self, data: Prepared, options: Options) -> None:
        self._data, self._options = data, options
        self.search = Search(data, options)
        # Sparse terms speed a classifier's many passes, but a summary and descent take dense ones.
        is_plain = options.solver == "auto" and options.fixed_alpha != 0
        self._sparse = is_plain and bool(data.target.classes)

    def on_folds(self, trainings: list[frozenset[int]]) -> list[Fit]:
        """For each set of folds, a model that is chosen and fitted on its rows alone."""
        data, sample = self._data, self._data.sample
        recipes = [self.search.choose(folds) for folds in trainings]
        curves = sorted(
            {term for r in recipes for term in r.family.curves}, key=lambda t: (len(t), t)
        )
        encoding = data.encoding.with_curves(curves)
        ample = _AMPLE_ROWS_PER_TERM * encoding.n_columns * data.target.loss.n_outputs
        whole = sample.evidence(sample.rows.weight.sum()) < ample
        design = data.design(encoding, whole, self._sparse)
        for l1_ratio in {
            recipe.family.l1_ratio for recipe in recipes
        }:  # one pass serves every fold
            measure(Problem(design, data.target.loss, ElasticNetShape(l1_ratio)))
        fits = []
        for folds, recipe in zip(trainings, recipes, strict=True):
            own = [encoding.n_straight + curves.index(term) for term in recipe.family.curves]
            part = design.in_folds(folds)
            if len(own) < len(curves):
                part = part.select(np.array([*range(encoding.n_straight), *own]))
            weights = sample.rows.weight
            share = weights[np.isin(sample.rows.fold, list(folds))].sum() / weights.sum()
            fits.append(self._fit(recipe, part, folds, share * (1.0 if whole else sample.share)))
        return fits

    def on_everything(self) -> Fit:
        data, folds = self._data, self._data.folds.everything
        recipe = self.search.choose(folds)
        encoding = data.encoding.with_curves(recipe.family.curves)
        design = data.design(encoding, whole=True, may_be_sparse=self._sparse, folded=False)
        if self._options.fixed_alpha != 0 or self._options.solver != "auto":
            return self._fit(recipe, design, folds, 1.0)
        solution, summary = self._with_summary(
            self.search.trials.problem(recipe.family, design), encoding
        )
        return Fit(recipe, 0.0, solution, self._model(recipe, solution, folds), summary)

    def _fit(self, recipe: Recipe, design: Design, folds: frozenset[int], share: float) -> Fit:
        trials, options = self.search.trials, self._options
        alpha = float(trials.alphas(recipe.family.l1_ratio, share)[recipe.step])
        problem = trials.problem(recipe.family, design)
        if options.solver != "auto":
            from fitline.study.descent import descend_standardised

            solution = descend_standardised(problem, alpha, options)
        else:
            solution = solve(problem, alpha)
            if not (alpha or solution.converged) and options.fixed_alpha is None:
                return self._fit(replace(recipe, step=recipe.step - 1), design, folds, share)
        return Fit(recipe, alpha, solution, self._model(recipe, solution, folds))

    def _with_summary(self, problem: Problem, encoding: Encoding) -> tuple[Solution, Summary]:
        from fitline.inference.fitting import fit_unpenalised
        from fitline.inference.summary import coefficients_only, summarise

        target = self._data.target
        solution, fitted = fit_unpenalised(problem, whatever_it_costs=True)
        classes = sorted(target.classes, key=lambda label: label == target.positive) or None
        units, raw = None, solution
        if encoding.curves:
            units = encoding.to_raw_powers()
            theta = np.column_stack([solution.coef, solution.intercept]) @ units.T
            raw = replace(solution, coef=theta[:, :-1], intercept=theta[:, -1])
        if isinstance(fitted, str):
            return solution, coefficients_only(raw, encoding.names(), classes, True, fitted)
        return solution, summarise(fitted, encoding.names(), classes, units=units, reported=raw)

    def _model(self, recipe: Recipe, solution: Solution, folds: frozenset[int]) -> Model:
        data, target, (cost_fp, cost_fn) = self._data, self._data.target, self._options.costs
        encoding = data.encoding.with_curves(recipe.family.curves)
        formula = encoding.formula(solution.coef, solution.intercept)
        kept = np.flatnonzero(np.isin(data.sample.rows.fold, list(folds)))
        y, weight = data.sample.rows.y[kept], data.sample.rows.weight[kept]
        has_tails = len(data.tailed) and self._options.fixed_alpha is None
        scale = None
        if target.log or has_tails or formula.curves:
            X, margins = data.X.T[:, kept].T, {}
            scores, fitted = formula.scores(X), target.fitted(y)
            unexplained = 1.0 if target.classes else _unexplained(fitted, scores[0], weight)
            if has_tails and unexplained > _NEARLY_EXACT:
                residuals = target.loss.evaluate(scores, fitted)[1]
                margins = tail_margins(formula, data.tailed, X, residuals)
            is_law = unexplained < _EXACT and self.search.is_overdetermined(recipe.family.curves)
            if not (is_law or self._options.fixed_degree):
                margins |= curve_margins(formula, unexplained)
            formula = with_holds(formula, margins, None if folds == data.folds.everything else X)
            scale = _log_scale(scores[0], y, weight, unexplained) if target.log else None
        return Model(
            target=target.field,
            classes=target.classes,
            positive=target.positive,
            # Where probabilities are calibrated, calling a row positive pays from here on.
            threshold=None if target.positive is None else cost_fp / (cost_fp + cost_fn),
            log_target=scale,
            baseline=baseline_of(y, weight, len(target.classes)),
            formula=formula,
        )


def _unexplained(y: Floats, scores: Floats, weight: Floats) -> float:
    errors = ErrorSums.from_predictions(y, scores, sample_weight=weight)
    return float(errors.squared / errors.scatter) if errors.scatter else 1.0


def _log_scale(scores: Floats, y: Floats, weight: Floats, unexplained: float) -> LogScale:
    """The factor makes the mean prediction the mean target, which exp(mean log) falls short of.

    The exponential magnifies errors, so predictions may pass the largest target only by a margin
    that grows as the fit nears perfection.
    """
    ceiling = math.log(y.max()) + min(_MOST_HEADROOM, 0.01 / max(unexplained, 1e-9))
    return LogScale(float(weight @ y / (weight @ np.exp(np.minimum(scores, ceiling)))), ceiling)
