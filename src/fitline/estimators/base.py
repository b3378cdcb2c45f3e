"""What every linear model shares: its common parameters, building the problem, and scoring rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from fitline.design.arrays import Array, Floats, is_dask, is_sparse
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.sources import source_for
from fitline.errors import InputError, warn
from fitline.estimators.inputs import as_rows, as_weights, match_columns
from fitline.estimators.parameters import NON_NEGATIVE, RULES, Rule, check_parameters, seed_from
from fitline.inference.covariance import CovType, Fitted
from fitline.inference.fitting import fit_unpenalised, is_optimum_of
from fitline.inference.summary import DESCENDED, PENALISED, Summary, coefficients_only, summarise
from fitline.objective.losses import Loss
from fitline.objective.penalty import ElasticNetShape
from fitline.solvers.choose import solve
from fitline.solvers.prediction import Finish, predict, quick_scores
from fitline.solvers.problem import DEFAULT_MAX_ITER, DEFAULT_TOL, Problem, Solution

C = TypeVar("C", bound=type)
F = TypeVar("F", bound=Callable[..., Any])


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def estimator(cls: C) -> C:
    """Turn a class's annotated attributes into the constructor that scikit-learn inspects."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)  # type: ignore[return-value]


def takes_rows(method: F) -> F:
    """For a method that takes X and values for its rows.

    If it fails the model stays as it was, not with new columns and old coefficients.
    """

    @wraps(method)
    def guarded(self: Any, *args: Any, **options: Any) -> Any:
        before = dict(vars(self))
        if is_dask(args[0] if args else options.get("X")):
            from fitline.design.distributed import in_one_order

            pinned = in_one_order([*args, *options.values()])
            args, options = (
                tuple(pinned[: len(args)]),
                dict(zip(options, pinned[len(args) :], strict=True)),
            )
        try:
            return method(self, *args, **options)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(F, guarded)


def positional(default: Any) -> Any:
    return field(default=default, kw_only=False)


@estimator
class LinearModel(BaseEstimator):
    fit_intercept: bool = True
    positive: bool = False
    standardize: bool = False
    penalty_factor: Any = None
    tol: float = DEFAULT_TOL
    max_iter: int | None = DEFAULT_MAX_ITER
    random_state: Any = None
    n_jobs: int | None = None
    # Taken so that scikit-learn scripts run. X is never changed, and nothing is logged.
    copy_X: bool = True
    verbose: int = 0

    _rules: ClassVar[dict[str, Rule]] = RULES

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "solution_" in vars(self)

    def _read_targets(
        self, y: Any, weight: Array, n_rows: int, reset: bool
    ) -> tuple[Array, Array, Loss]:
        """y as the loss takes it, the weights, and the loss."""
        raise NotImplementedError

    def _publish(self, solution: Solution) -> None:
        """Set `coef_` and `intercept_` in scikit-learn's shapes."""
        raise NotImplementedError

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, l1_ratio: float, reset: bool = True
    ) -> Problem:
        check_parameters(type(self).__name__, vars(self), self._rules)
        matrix = as_rows(X)
        match_columns(self, X, matrix, reset)
        weight = as_weights(sample_weight, matrix.shape[0])
        y, weight, loss = self._read_targets(y, weight, matrix.shape[0], reset)
        design = self._design(Block(matrix, y, weight))
        factor = (
            None if self.penalty_factor is None else np.asarray(self.penalty_factor, np.float64)
        )
        if factor is not None and factor.shape != (design.n_columns,):
            raise InputError(
                f"penalty_factor must have one number for each of the {design.n_columns} columns; "
                f"got the shape {factor.shape}."
            )
        shape = ElasticNetShape(l1_ratio, factor, self.standardize, self.positive)
        max_iter, seed = self.max_iter or DEFAULT_MAX_ITER, seed_from(self.random_state)
        return Problem(design, loss, shape, self.fit_intercept, self.tol, max_iter, seed)

    def _design(self, rows: Block) -> Design:
        return Design(source_for(rows, self.n_jobs), names=vars(self).get("feature_names_in_"))

    def _fit(self, problem: Problem, alpha: float, start: Solution | None = None) -> None:
        if alpha or self.positive:
            self._adopt(solve(problem, alpha, start), PENALISED)
        else:
            self._adopt(*fit_unpenalised(problem, start))

    def _adopt(self, solution: Solution, inference: Fitted | str) -> None:
        """`inference` is what standard errors need, or the reason why there are none."""
        self.solution_, self._inference = solution, inference
        self.n_iter_: Any = max(solution.n_iter, 1)
        self._publish(solution)
        if solution.warning:
            warn(solution.warning, ConvergenceWarning)

    def _require_fitted(self) -> None:
        if "coef_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _rows(self, X: Any) -> Design:
        self._require_fitted()
        matrix = as_rows(X)
        match_columns(self, X, matrix, reset="n_features_in_" not in vars(self))
        return self._design(Block(matrix))

    def _parameters(self) -> tuple[Floats, Floats]:
        """Those that apply to the design's columns. Users may have set `coef_` themselves."""
        coef = np.asarray(self.coef_, dtype=np.float64)
        return coef.reshape(-1, coef.shape[-1]), np.asarray(self.intercept_, np.float64).reshape(-1)

    def _predict(self, X: Any, finish: Finish) -> Array:
        self._require_fitted()
        coef, intercept = self._parameters()
        if (
            self._takes_as_it_is(X, coef)
            and (scores := quick_scores(X, coef, intercept)) is not None
        ):
            return finish(scores)
        return predict(self._rows(X), coef, intercept, finish)

    def _takes_as_it_is(self, X: Any, coef: Floats) -> bool:
        """Whether X needs no check or conversion, which would outlast a few rows' sums."""
        is_array = type(X) is np.ndarray or (is_sparse(X) and X.format in ("csr", "csc"))
        is_fitting = is_array and X.shape[1:] == coef.shape[1:] and X.dtype == np.float64
        return is_fitting and "feature_names_in_" not in vars(self)

    def _term_names(self) -> list[str]:
        names = vars(self).get("feature_names_in_")
        return [f"x{j}" for j in range(self.n_features_in_)] if names is None else list(names)

    @takes_rows
    def summary(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        cov_type: CovType = "nonrobust",
        level: float = 0.95,
        target: int = 0,
    ) -> Summary:
        """Coefficients with standard errors, tests and intervals, as text or in a notebook.

        Robust errors (`cov_type` "HC0" to "HC3") need the training rows again. With several
        targets, `target` picks one.
        """
        self._require_fitted()
        check_level(level)
        fitted, design, solution = self._inference, None, self.solution_
        classes = self.classes_.tolist() if hasattr(self, "classes_") else None
        self._check_target(target)
        if X is not None and fitted not in (PENALISED, DESCENDED):
            problem = self._problem(X, y, sample_weight, 0.0, reset=False)
            design, own = problem.design, Solution(*self._parameters(), "given")
            weight = design.total_weight if isinstance(fitted, str) else fitted.evidence.n
            is_same = np.isclose(design.total_weight, weight)
            if solution.converged and not (is_same and is_optimum_of(problem, own)):
                raise InputError("These are not the training rows. Pass those of fit, weights too.")
            if isinstance(fitted, str):
                fitted = fit_unpenalised(problem, own, whatever_it_costs=True)[1]
        if isinstance(fitted, str):
            names = self._term_names()
            return coefficients_only(solution, names, classes, self.fit_intercept, fitted, target)
        fitted = replace(fitted, target=target)
        names, units = self._term_names(), self._reported_units()
        return summarise(fitted, names, classes, level, cov_type, design, units, solution)

    def _check_target(self, target: int) -> None:
        if target not in range(1 if hasattr(self, "classes_") else len(self.solution_.coef)):
            raise InputError(f"target must be the number of a column of y; got {target!r}.")

    def _reported_units(self) -> Floats | None:
        """The map from the design's coefficients and intercept to those in `coef_`."""
        return None


def check_level(level: float) -> None:
    if not (NON_NEGATIVE[0](level) and 0 < level < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95; got {level!r}.")
