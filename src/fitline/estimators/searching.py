"""What the cross-validated estimators share: scikit-learn's splitters and scorers on our paths."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from fitline.design.arrays import Floats, to_numpy
from fitline.design.matrix import Design
from fitline.errors import InputError, warn
from fitline.estimators.base import LinearModel, estimator
from fitline.estimators.inputs import as_weights, check_length
from fitline.selection.cross_validation import Rule, Scorer, Validation, cross_validate
from fitline.selection.folds import Split, each_fold_out, splits_at
from fitline.solvers.choose import measure
from fitline.solvers.problem import Problem, Solution

# Scores that follow from the mean squared error, and so need no further pass over the rows.
_FROM_SQUARED_ERROR = ("neg_mean_squared_error", "neg_root_mean_squared_error", "r2")


@estimator
class Search(LinearModel):
    cv: Any = None
    scoring: Any = None
    rule: Rule = "best"

    def _splits(self, problem: Problem, X: Any, groups: Any) -> tuple[Problem, list[Split]]:
        design, splitter = problem.design, self._splitter(groups)
        is_plain = type(splitter) is model_selection.KFold and not splitter.shuffle
        if is_plain and groups is None and splitter.n_splits <= design.n_rows:
            # Folds from the rows' numbers need no lists of rows, however many rows there are.
            design = design.in_even_folds(splitter.n_splits)
            splits = each_fold_out(design)
        else:
            design, splits = splits_at(design, self._row_lists(splitter, design, X, groups))
        measure(replace(problem, design=design))
        if not all(
            split.training.total_weight and split.validation.total_weight for split in splits
        ):
            raise InputError("A fold's sample weights are all zero. Drop those rows, or shuffle.")
        return replace(problem, design=design), splits

    def _splitter(self, groups: Any) -> Any:
        splitter = model_selection.check_cv(self.cv)
        if not (self.cv is None or isinstance(self.cv, int | np.integer)):
            return splitter
        kind = "Stratified" * is_classifier(self) + "Group" * (groups is not None) + "KFold"
        return getattr(model_selection, kind)(splitter.get_n_splits())

    def _row_lists(self, splitter: Any, design: Design, X: Any, groups: Any) -> list[Any]:
        if groups is not None:
            groups = to_numpy(groups)
            check_length("groups", len(groups), design.n_rows)
        X = X if design.in_memory else np.empty((design.n_rows, 0))
        y = self._targets_as_given(design.targets())
        pairs = [tuple(map(_positions, pair)) for pair in splitter.split(X, y, groups)]
        if not pairs or not all(len(rows) for pair in pairs for rows in pair):
            raise InputError("cv gave no splits, or one without rows. Check the splitter.")
        if not all(0 <= rows.min() <= rows.max() < len(y) for pair in pairs for rows in pair):
            raise InputError(f"cv names rows outside 0 to {len(y) - 1}. Check the splitter.")
        if groups is not None and not set(groups[pairs[0][0]]).isdisjoint(groups[pairs[0][1]]):
            raise InputError("cv splits the groups. Pass a count, or a splitter like GroupKFold.")
        return pairs

    def _targets_as_given(self, y: Any) -> Any:
        return self.classes_[y] if is_classifier(self) else y

    def _search(
        self,
        problem: Problem,
        splits: Sequence[Split],
        grids: dict[float, Floats],
        sample_weight: Any,
        scoring: Any,
        summed: bool,
        widen: bool,
    ) -> tuple[list[Validation], int, int]:
        """A validation for each l1_ratio of `grids`, the chosen one's number, and that of its α."""
        scorer, convert = self._scorer(problem, splits, sample_weight, scoring)
        found = []
        for l1_ratio, alphas in grids.items():
            shaped = replace(problem, shape=replace(problem.shape, l1_ratio=l1_ratio))
            found.append(cross_validate(shaped, splits, alphas, scorer, convert, summed, widen))
        best = int(np.argmin([validation.mean[validation.choose()] for validation in found]))
        chosen = found[best].choose(self.rule)
        if not np.isfinite(found[best].mean[chosen]):
            raise InputError("No setting has a score on every fold. Change cv or scoring.")
        for warning in {path[chosen].warning for path in found[best].paths} - {None}:
            warn(f"In cross-validation: {warning}", ConvergenceWarning)
        return found, best, chosen

    def _scorer(
        self, problem: Problem, splits: Sequence[Split], sample_weight: Any, scoring: Any
    ) -> tuple[Scorer | None, Callable[[int, Floats], Floats] | None]:
        """Errors from a scikit-learn scorer, or else a conversion of the built-in ones."""
        if is_classifier(self):
            if scoring is None or (scoring == "neg_log_loss" and self.class_weight is None):
                return None, None
        elif scoring in (None, _FROM_SQUARED_ERROR[0]):
            return None, None
        elif scoring in _FROM_SQUARED_ERROR and problem.loss.n_outputs == 1:
            if scoring != "r2":
                return None, lambda _, errors: np.sqrt(errors)
            return None, lambda k, errors: errors / _target_variance(splits[k]) - 1
        from sklearn.metrics import check_scoring

        score, weight = (
            check_scoring(self, scoring),
            as_weights(sample_weight, problem.design.n_rows),
        )

        def errors(number: int, path: list[Solution]) -> Floats:
            rows = splits[number].validation.collect()
            extra = (
                {} if weight is None else {"sample_weight": to_numpy(weight)[rows.row_numbers()]}
            )
            y = self._targets_as_given(rows.y)
            return -np.array([score(self._with(solution), rows.X, y, **extra) for solution in path])

        return errors, None

    def _with(self, solution: Solution) -> LinearModel:
        model = copy.copy(self)
        model.__dict__.pop("feature_names_in_", None)
        model.solution_ = solution
        model._publish(solution)
        return model


def _positions(rows: Any) -> Any:
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == np.bool_ else rows


def _target_variance(split: Split) -> float:
    return float(split.validation.column_moments.variance[-1]) or 1.0


def stacked(rows: Sequence[Floats]) -> Floats:
    """One array, padded with NaN where some grids were widened more than others."""
    longest = max(map(len, rows))
    padding = [[(0, longest - len(row))] + [(0, 0)] * (row.ndim - 1) for row in rows]
    return np.array(
        [np.pad(r, pad, constant_values=np.nan) for r, pad in zip(rows, padding, strict=True)]
    )
