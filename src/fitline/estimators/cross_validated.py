"""Estimators that choose their penalty by cross-validation, then refit on all rows.

Each keeps `cv_scores_`, a score for every α (or C) and fold, higher being better. An automatic grid
grows while its best value lies at an edge. `rule="one_se"` takes the strongest penalty whose score
is within one standard error of the best.
"""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.estimators.base import estimator, positional, takes_rows
from fitline.estimators.inputs import as_one_column
from fitline.estimators.kinds import Classifier, Regressor
from fitline.estimators.linear import solve_each_target
from fitline.estimators.parameters import RATIOS, RULES, STRENGTHS, Rule, optional
from fitline.estimators.searching import Search, stacked
from fitline.inference.summary import PENALISED
from fitline.selection.cross_validation import Validation, widened
from fitline.selection.grid import alpha_grid, ridge_grid
from fitline.selection.leave_one_out import left_out_errors, left_out_rows
from fitline.solvers.choose import measure
from fitline.solvers.problem import Problem, Solution


def _falling(values: Any) -> tuple[Floats, np.ndarray]:
    """The values from the largest down, and where each one went."""
    values = np.atleast_1d(np.asarray(values, dtype=np.float64))
    order = np.argsort(-values, kind="stable")
    return values[order], np.argsort(order)


@estimator
class LassoCV(Search, Regressor):
    """`Lasso`, with α chosen by mean squared error on 5 folds. `alphas` is a count or a list."""

    alphas: Any = 100
    eps: float = 1e-3
    # Taken so that scikit-learn scripts run; the answer does not depend on them.
    precompute: Any = "auto"
    selection: str = "cyclic"

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "l1_ratio": RATIOS,
        "alphas": optional(RULES["alphas"]),
    }

    @takes_rows
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """With `groups`, no group is split between training and validation rows."""
        if len(getattr(y, "shape", ())) == 2:
            y = as_one_column(y)
        problem, splits = self._splits(self._problem(X, y, sample_weight, 1.0), X, groups)
        ratios = np.atleast_1d(getattr(self, "l1_ratio", 1.0)).tolist()
        shaped = {r: replace(problem, shape=replace(problem.shape, l1_ratio=r)) for r in ratios}
        automatic = self.alphas is None or isinstance(self.alphas, Integral)
        grids = {
            ratio: alpha_grid(one, self.alphas or 100, self.eps)
            if automatic
            else _falling(self.alphas)[0]
            for ratio, one in shaped.items()
        }
        found, best, chosen = self._search(
            problem, splits, grids, sample_weight, self.scoring, summed=False, widen=automatic
        )
        several = slice(None) if len(found) > 1 else 0
        self.alphas_ = stacked([v.alphas for v in found])[several if automatic else 0]
        self.cv_scores_ = -stacked([v.errors for v in found])[several]
        if self.scoring in (None, "neg_mean_squared_error"):
            self.mse_path_ = -self.cv_scores_
        self.alpha_, self.l1_ratio_ = float(found[best].alphas[chosen]), list(grids)[best]
        self._fit(shaped[self.l1_ratio_], self.alpha_, found[best].consensus(chosen))
        return self


@estimator
class ElasticNetCV(LassoCV):
    """`ElasticNet`, with α chosen as in `LassoCV`, and `l1_ratio` too if it is a list."""

    l1_ratio: Any = 0.5


@estimator
class RidgeCV(MultiOutputMixin, Search, Regressor):
    """`Ridge`, with α chosen by exact leave-one-out error or, given `cv`, by R² on its folds.

    With `alphas=None` the grid follows the sizes of the columns.
    """

    alphas: Any = positional(None)
    store_cv_results: bool = False
    alpha_per_target: bool = False
    gcv_mode: str | None = None  # taken so that scikit-learn scripts run

    _rules: ClassVar[dict[str, Rule]] = RULES | {"alphas": optional(STRENGTHS)}

    @takes_rows
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """With `groups`, no group is split between training and validation rows."""
        problem, splits = self._problem(X, y, sample_weight, 0.0), None
        if self.cv is not None or groups is not None or self.positive:
            if self.store_cv_results or self.alpha_per_target:
                raise InputError(
                    "store_cv_results and alpha_per_target need leave-one-out: cv=None."
                )
            problem, splits = self._splits(problem, X, groups)
        elif problem.design.n_rows < 2:
            raise InputError("Leave-one-out needs 2 rows, but X has 1 sample. Use Ridge.")
        measure(problem)
        automatic = self.alphas is None
        alphas, places = _falling(ridge_grid(problem) if automatic else self.alphas)
        if splits:
            scoring = self.scoring or "r2"
            found = self._search(
                problem, splits, {0.0: alphas}, sample_weight, scoring, True, automatic
            )[0]
        else:
            found = self._leave_one_out(problem, alphas, automatic)
        order = slice(None) if automatic else places
        self.alphas_, self.cv_scores_ = (
            found[0].alphas[order],
            -np.hstack([v.errors for v in found])[order],
        )
        choices = [(v, v.choose(self.rule)) for v in found]
        alpha, score = np.array([(v.alphas[i], -v.mean[i]) for v, i in choices]).T
        if self.store_cv_results:
            self.cv_results_ = self._results_by_row(problem)
        if len(found) > 1:
            self.alpha_, self.best_score_ = alpha, score
            self._adopt(solve_each_target(problem, alpha), PENALISED)
        else:
            self.alpha_, self.best_score_ = float(alpha[0]), float(score[0])
            self._fit(problem, self.alpha_ / problem.design.total_weight)
        return self

    def _publish(self, solution: Solution) -> None:
        self._flat_target = len(solution.coef) == 1
        super()._publish(solution)

    def _leave_one_out(self, problem: Problem, alphas: Floats, widen: bool) -> list[Validation]:
        """One validation, or one for each target."""
        if not alphas.all():
            raise InputError("Leave-one-out needs every alpha to be above 0. Drop 0, or pass cv=5.")
        n_targets = problem.loss.n_outputs
        each = (
            [[k] for k in range(n_targets)] if self.alpha_per_target else [list(range(n_targets))]
        )

        def validate(alphas: Floats) -> list[Validation]:
            if self.scoring not in (None, "neg_mean_squared_error"):
                return [self._scored(problem, alphas, targets) for targets in each]
            errors, spreads = left_out_errors(problem, alphas)
            return [
                Validation(
                    alphas, errors[:, k].mean(1)[:, None], 0 * alphas, [], spreads[:, k].mean(1)
                )
                for k in each
            ]

        if widen and len(each) == 1:
            return [widened(lambda grid, _: validate(grid)[0], alphas, upwards=True)]
        return validate(alphas)

    def _scored(self, problem: Problem, alphas: Floats, targets: list[int]) -> Validation:
        """A scorer sees the left-out predictions through a model that passes its input on."""
        from sklearn.metrics import check_scoring

        y, weight = problem.design.targets(), problem.design.weights()
        y = y.reshape(len(y), -1)[:, targets]
        predictions = y[:, None] + left_out_rows(problem, alphas)[:, :, targets]
        relay = self._with(Solution(np.eye(len(targets)), np.zeros(len(targets)), "given"))
        relay.n_features_in_ = len(targets)
        score, extra = (
            check_scoring(self, self.scoring),
            {} if weight is None else {"sample_weight": weight},
        )
        truth = y[:, 0] if len(targets) == 1 else y
        scores = [score(relay, predictions[:, i], truth, **extra) for i in range(len(alphas))]
        return Validation(alphas, -np.array(scores)[:, None], 0 * alphas, [], 0 * alphas)

    def _results_by_row(self, problem: Problem) -> Floats:
        """Weighted squared errors or, with a scorer, predictions: rows × (targets ×) α."""
        y, weight = problem.design.targets(), problem.design.weights()
        results = left_out_rows(problem, self.alphas_).transpose(0, 2, 1)
        if self.scoring is not None:
            results += y.reshape(len(y), -1, 1)
        else:
            results = results**2 * (1.0 if weight is None else weight[:, None, None])
        return results[:, 0] if y.ndim == 1 else results


@estimator
class LogisticRegressionCV(Search, Classifier):
    """`LogisticRegression`, with C chosen by log loss on 5 stratified folds.

    `Cs` is a count or a list. `use_legacy_attributes` picks between scikit-learn's two sets of
    shapes for `C_`, `l1_ratio_`, `scores_` and `coefs_paths_`.
    """

    Cs: Any = 10
    l1_ratios: Any = None
    use_legacy_attributes: bool = True
    solver: str = "auto"  # taken so that scikit-learn scripts run, as is `refit`
    refit: bool = True

    @takes_rows
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """With `groups`, no group is split between training and validation rows."""
        problem, splits = self._splits(self._problem(X, y, sample_weight, 0.0), X, groups)
        automatic = isinstance(self.Cs, Integral)
        Cs = np.logspace(-4, 4, self.Cs) if automatic else np.atleast_1d(self.Cs).astype(np.float64)
        alphas, places = _falling(1 / Cs)
        grids = dict.fromkeys(np.atleast_1d(self._l1_ratios(self.l1_ratios)).tolist(), alphas)
        found, best, chosen = self._search(
            problem,
            splits,
            grids,
            sample_weight,
            self.scoring,
            summed=True,
            widen=automatic and len(grids) == 1,
        )
        order = slice(None) if automatic else places
        self.Cs_, self.l1_ratios_ = 1 / found[0].alphas if automatic else Cs, np.array(list(grids))
        C = float(self.Cs_[chosen] if automatic else Cs[places == chosen][0])
        shape, start = (
            replace(problem.shape, l1_ratio=list(grids)[best]),
            found[best].consensus(chosen),
        )
        self._fit(replace(problem, shape=shape), 1 / (C * problem.design.total_weight), start)
        scores = -np.array([v.errors[order] for v in found])
        self.cv_scores_ = scores if len(found) > 1 else scores[0]
        columns = slice(None) if self.fit_intercept else slice(-1)
        paths = np.array(
            [
                [[np.column_stack([s.coef, s.intercept]) for s in path] for path in v.paths]
                for v in found
            ]
        )
        self._set_search_attributes(
            C,
            shape.l1_ratio,
            scores.transpose(2, 0, 1),
            paths.swapaxes(0, 1)[:, :, order, :, columns],
        )
        return self

    def _set_search_attributes(
        self, C: float, l1_ratio: float, scores: Floats, paths: Floats
    ) -> None:
        """`scores` are folds × l1_ratios × Cs, and `paths` add classes × coefficients."""
        self.C_: Any = C
        self.l1_ratio_: Any = l1_ratio
        self.scores_: Any = scores
        self.coefs_paths_: Any = paths
        if self.use_legacy_attributes:
            labels = self.classes_[-len(self.coef_) :].tolist()
            ratios = slice(None) if scores.shape[1] > 1 else 0
            self.C_, self.l1_ratio_ = np.full(len(labels), C), np.full(len(labels), l1_ratio)
            self.scores_ = dict.fromkeys(labels, scores.swapaxes(1, 2)[:, :, ratios])
            self.coefs_paths_ = {
                label: paths.swapaxes(1, 2)[:, :, ratios, k] for k, label in enumerate(labels)
            }
