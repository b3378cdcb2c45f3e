"""Regression on powers and products, exact however far from zero the columns lie."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.threads import serial_blas
from fitline.errors import InputError
from fitline.estimators.base import estimator, positional
from fitline.estimators.incremental import Tally
from fitline.estimators.linear import SingleRegressor
from fitline.features.polynomial import Polynomial, all_terms, count_terms, term_name
from fitline.inference.covariance import Fitted
from fitline.inference.evidence import of_least_squares
from fitline.inference.summary import PENALISED
from fitline.solvers.choose import uses_moments
from fitline.solvers.least_squares import least_squares
from fitline.solvers.problem import Problem, Solution

MOST_TERMS = 20_000


@estimator
class PolynomialRegression(SingleRegressor):
    """Minimises Σs·r² + α‖w‖² on the powers and products of the columns, up to `degree`.

    `coef_` is for the raw powers, in the order of `get_feature_names_out()`. Those cancel badly far
    from zero, so predictions use the same polynomial in powers of the centred columns.
    """

    degree: int = positional(2)
    alpha: float = positional(0.0)
    interaction_only: bool = False

    def _alpha(self, total_weight: float) -> float:
        return self.alpha / total_weight

    def _problem(
        self, X: Any, y: Any, sample_weight: Any, l1_ratio: float, reset: bool = True
    ) -> Problem:
        if reset:
            self._basis: Polynomial | None = None
            self._centred: Solution | None = None
        return super()._problem(X, y, sample_weight, l1_ratio, reset)

    def _design(self, rows: Block) -> Design:
        if self._basis is None:
            self._basis = Polynomial(self._terms(), np.zeros(self.n_features_in_))
        design = super()._design(rows)
        # The first terms are the columns themselves, so a bad cell turns up under its own name.
        return design.transformed(self._basis, design.names)

    def _terms(self) -> list[tuple[int, ...]]:
        count = count_terms(self.n_features_in_, self.degree, self.interaction_only)
        if count > MOST_TERMS:
            raise InputError(
                f"Degree {self.degree} on {self.n_features_in_} columns makes {count:,} terms, "
                f"past the limit of {MOST_TERMS:,}. Lower the degree, or use fewer columns."
            )
        return all_terms(self.n_features_in_, self.degree, self.interaction_only)

    def _fit(self, problem: Problem, alpha: float, start: Solution | None = None) -> None:
        if self.positive or self._descent(problem) or not uses_moments(problem):
            return super()._fit(problem, alpha, start)
        design = self._columns_to_tally(problem)
        self._fit_in_basis(problem, alpha, design, design.tiling.transforms[0])
        return self._keep(design)

    def _needs_raw_powers(self) -> bool:
        """A penalty or constraint on them, or no intercept, ties the fit to their basis."""
        return bool(self.alpha or self.positive or not self.fit_intercept)

    def _columns_to_tally(self, problem: Problem) -> Design:
        columns = Design(problem.design.source, names=vars(self).get("feature_names_in_"))
        mean = columns.column_moments.mean[: columns.n_columns]
        centre = np.zeros_like(mean) if self._needs_raw_powers() else mean
        return columns.transformed(Polynomial(self._terms(), centre))

    def _fit_tally(self, problem: Problem, alpha: float, tally: Tally) -> None:
        basis: Any = tally.transforms[0]
        if basis.terms != self._terms() or (self._needs_raw_powers() and basis.centre.any()):
            raise InputError("The parameters have changed since the first rows. Start a new model.")
        if not self.positive:
            return self._fit_in_basis(problem, alpha, problem.design, basis)
        self._basis, self._centred = basis, None
        return super()._fit(problem, alpha)

    def _fit_in_basis(self, problem: Problem, alpha: float, design: Design, basis: Any) -> None:
        mean = basis.centre + design.moments.mean[: len(basis.centre)]
        with serial_blas:
            l2 = alpha * problem.penalty.l2 if alpha else np.zeros(basis.n_columns)
            fit = least_squares(design, l2, self.fit_intercept, exact=True)
            self._basis = basis
            found = fit.solution(self._reported_units() if fit.relations else None)
            inference = PENALISED if alpha else Fitted(problem.loss, found, of_least_squares(fit))
        kept = [*range(basis.n_columns), -1]
        low = fit.regression.form[1][kept].T * (fit.relations is None)
        pair = np.column_stack([found.coef, found.intercept]), low

        def about(centre: Floats) -> Solution:
            rows = basis.recentred(pair, centre)
            return replace(found, coef=rows[:, :-1], intercept=rows[:, -1])

        self._basis = Polynomial(basis.terms, mean) if alpha else basis
        self._centred = about(self._basis.centre)
        self._adopt(about(np.zeros_like(mean)), inference)

    def _takes_as_it_is(self, X: Any, coef: Floats) -> bool:
        return False

    def _parameters(self) -> tuple[Floats, Floats]:
        if self._centred is None:
            return super()._parameters()
        return self._centred.coef, self._centred.intercept

    def _reported_units(self) -> Floats:
        assert self._basis is not None
        return self._basis.raw_units()

    def _term_names(self) -> list[str]:
        names = super()._term_names()
        return [term_name(term, names) for term in self._terms()]

    def get_feature_names_out(self) -> np.ndarray:
        """The term that each of `coef_` multiplies."""
        self._require_fitted()
        return np.array(self._term_names(), dtype=object)
