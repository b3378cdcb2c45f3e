"""`partial_fit`: learning from one chunk of rows after another."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from fitline.design.block import Transform
from fitline.design.matrix import Design
from fitline.design.moments import Moments
from fitline.errors import InputError
from fitline.estimators.base import estimator, takes_rows
from fitline.estimators.inputs import as_labels, as_rows, match_columns
from fitline.estimators.kinds import Classifier, Regressor
from fitline.estimators.single import SingleFit
from fitline.solvers.choose import MOST_MATRIX_SIDE
from fitline.solvers.descent import GradientDescent, descent_named
from fitline.solvers.descent.online import Experience, learn
from fitline.solvers.problem import Problem, Solution

_MOST_KEPT_COLUMNS = 1000
_FEW_COLUMNS = 100
_CHEAP_FLOPS = 2e8


class Tally(NamedTuple):
    """The moments of every row so far, on the columns that these transforms make."""

    transforms: tuple[Transform, ...]
    moments: Moments


@estimator
class IncrementalRegressor(SingleFit, Regressor):
    @takes_rows
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add these rows. The model is then exactly that of one `fit` on all rows so far."""
        is_first = not self.__sklearn_is_fitted__()
        problem = self._problem(X, y, sample_weight, self._l1_ratio(), reset=is_first)
        if problem.design.n_columns > MOST_MATRIX_SIDE:
            raise InputError(
                f"partial_fit keeps a product for each pair of columns, so its limit is "
                f"{MOST_MATRIX_SIDE:,} columns, not {problem.design.n_columns:,}. Use fit."
            )
        if is_first:
            design = self._columns_to_tally(problem)
            tally = Tally(design.tiling.transforms, design.moments)
        else:
            tally = self._tally_with(problem.design)
        merged = replace(problem, design=Design.of_moments(tally.moments))
        self._fit_tally(merged, self._alpha(tally.moments.weight), tally)
        self._tally: Tally | None = tally
        return self

    def _columns_to_tally(self, problem: Problem) -> Design:
        return problem.design

    def _fit_tally(self, problem: Problem, alpha: float, tally: Tally) -> None:
        self._fit(problem, alpha)

    def _tally_with(self, chunk: Design) -> Tally:
        if self._tally is None:
            raise InputError(
                "partial_fit cannot continue from this fit, which was too large to keep a summary "
                "of its rows. Pass every chunk to partial_fit, the first one too."
            )
        transforms, before = self._tally
        added = Design(chunk.source, transforms, chunk.names).moments
        if len(added.origin) != len(before.origin):
            now, then = (len(m.origin) - m.n_columns for m in (added, before))
            raise InputError(f"y has {now} target(s) but had {then} before. Pass the same targets.")
        return Tally(transforms, before + added)

    def _fit(self, problem: Problem, alpha: float, start: Solution | None = None) -> None:
        super()._fit(problem, alpha, start)
        self._keep(problem.design)

    def _keep(self, design: Design) -> None:
        """Let `partial_fit` continue from these rows, if that costs the fit next to nothing."""
        p, is_known = design.n_columns, "moments" in vars(design)
        width = p + len(self.solution_.coef)
        is_cheap = width <= _FEW_COLUMNS and design.n_rows * width**2 <= _CHEAP_FLOPS
        keeps = is_cheap or (is_known and p <= _MOST_KEPT_COLUMNS)
        self._tally = Tally(design.tiling.transforms, design.moments) if keeps else None


@estimator
class IncrementalClassifier(SingleFit, Classifier):
    @takes_rows
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One epoch of stochastic steps on these rows. The first call must list all `classes`."""
        if isinstance(self.class_weight, str):
            raise InputError(
                "class_weight='balanced' needs all rows at once. For partial_fit, pass a dict from "
                "each class to its weight, as sklearn.utils.compute_class_weight gives."
            )
        is_first = not self.__sklearn_is_fitted__()
        self._match_classes(classes, is_first)
        if is_first:
            match_columns(self, X, as_rows(X), reset=True)
        problem = self._problem(X, y, sample_weight, self._l1_ratio(), reset=False)
        if not problem.design.total_weight:
            return self
        self._experience: Experience
        past = Experience() if is_first else self._experience
        start = None if is_first else Solution(*self._parameters(), "given")
        settings = descent_named(self.solver) or GradientDescent(batch_size=1)
        alpha = self._alpha(past.weight + problem.design.total_weight)
        solution, self._experience = learn(problem, alpha, settings, start, past)
        self._adopt_descent(solution, alpha)
        return self

    def _match_classes(self, classes: Any, is_first: bool) -> None:
        if classes is None:
            if is_first:
                raise InputError(
                    "classes must be passed on the first call to partial_fit, as a chunk may lack "
                    "some. Pass classes=np.unique(all_labels)."
                )
            return
        given = as_labels(list(classes), len(classes), type(self).__name__).classes
        if is_first:
            self.classes_ = given
        elif not np.array_equal(given, self.classes_):
            raise InputError(
                f"classes={given.tolist()} is not the same as on the first call, "
                f"{self.classes_.tolist()}. Start a new model to change the classes."
            )

    def _fit(self, problem: Problem, alpha: float, start: Solution | None = None) -> None:
        super()._fit(problem, alpha, start)
        self._experience = Experience(problem.design.total_weight)
