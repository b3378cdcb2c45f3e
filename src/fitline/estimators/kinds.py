"""Regressors and classifiers: how each reads its targets and what each predicts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from fitline import metrics
from fitline.design.arrays import Array, class_totals, look_up, namespace
from fitline.design.sources import joined_to
from fitline.errors import InputError
from fitline.estimators.base import LinearModel, check_level, estimator, takes_rows
from fitline.estimators.inputs import as_labels, as_targets
from fitline.metrics.labels import Labels
from fitline.objective.losses import Logistic, Loss, Squared, class_loss
from fitline.solvers.problem import Solution

MOST_CLASSES = 10_000


@estimator
class Regressor(RegressorMixin, LinearModel):
    def _read_targets(
        self, y: Any, weight: Array, n_rows: int, reset: bool
    ) -> tuple[Array, Array, Loss]:
        y = as_targets(y, n_rows, type(self).__name__)
        if reset:
            self._flat_target = y.ndim == 1
        return y, weight, Squared(1 if y.ndim == 1 else y.shape[1])

    def _publish(self, solution: Solution) -> None:
        self.coef_ = solution.coef[0] if self._flat_target else solution.coef
        self.intercept_ = solution.intercept[0] if self._flat_target else solution.intercept

    def predict(self, X: Any) -> Array:
        """The prediction for each row: a number, or one for each target."""
        self._require_fitted()
        return self._predict(X, (lambda z: z[0]) if np.ndim(self.coef_) == 1 else (lambda z: z.T))

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: Literal["prediction", "confidence"] = "prediction",
        target: int = 0,
    ) -> Array:
        """Rows × (lower, upper): for a new row's target, or with "confidence" for its mean."""
        design = self._rows(X)
        check_level(level)
        if kind not in ("prediction", "confidence"):
            raise InputError(f"kind must be 'prediction' or 'confidence'; got {kind!r}.")
        if isinstance(self._inference, str):
            raise InputError(f"Intervals need standard errors. {self._inference}")
        if self._inference.df_residual <= 0:
            raise InputError("Intervals need more rows (or total weight) than coefficients.")
        self._check_target(target)
        fitted = replace(self._inference, target=target)
        bounds = fitted.interval(design, level, for_new_rows=kind == "prediction")
        design.require_finite(bounds)
        return bounds

    @takes_rows
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        return float(metrics.r2_score(y, self.predict(X), sample_weight=sample_weight))


@estimator
class Classifier(ClassifierMixin, LinearModel):
    class_weight: Any = None
    penalty: str | None = "auto"  # scikit-learn's older spelling; "auto" leaves it to l1_ratio

    def _read_targets(
        self, y: Any, weight: Array, n_rows: int, reset: bool
    ) -> tuple[Array, Array, Loss]:
        labels = as_labels(y, n_rows, type(self).__name__)
        if reset:
            self.classes_, codes = labels
        else:
            codes = self._known_codes(labels)
        n_classes, weight = len(self.classes_), joined_to(weight, codes)
        if n_classes > MOST_CLASSES:
            raise InputError(
                f"y has {n_classes:,} classes, past the limit of {MOST_CLASSES:,}. "
                "If it is a quantity, use a regressor; otherwise merge the rare classes."
            )
        if self.class_weight is not None:
            by_row = look_up(self._class_factors(codes, weight), codes)
            weight = by_row if weight is None else by_row * weight
        present = self.classes_
        if reset and weight is not None:
            present = present[class_totals(codes, weight, n_classes) > 0]
        if len(present) < 2:
            raise InputError(
                "A classifier needs rows of at least 2 classes, but the rows that have weight hold "
                f"only one class: {present.tolist()}. Add rows of another class."
            )
        return codes, weight, class_loss(n_classes)

    def _known_codes(self, labels: Labels) -> Array:
        if unknown := set(labels.classes.tolist()) - set(self.classes_.tolist()):
            raise InputError(
                f"y has the labels {sorted(unknown)}, which are not among the model's classes "
                f"{self.classes_.tolist()}. Fit again with every class."
            )
        return look_up(self.classes_.searchsorted(labels.classes), labels.codes)

    def _class_factors(self, codes: Array, weight: Array) -> Array:
        classes = self.classes_.tolist()
        if self.class_weight == "balanced":
            totals = class_totals(codes, weight, len(classes))
            return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        unknown = [label for label in self.class_weight if label not in classes]
        if unknown and not all(label in self.class_weight for label in classes):
            raise InputError(f"class_weight names {unknown}, but the classes are {classes}.")
        return np.array([self.class_weight.get(label, 1.0) for label in classes], dtype=np.float64)

    def _l1_ratios(self, given: Any) -> Any:
        if self.penalty == "elasticnet" and given is None:
            raise InputError("penalty='elasticnet' needs an l1_ratio from 0 to 1.")
        return {"l1": 1.0, "l2": 0.0}.get(self.penalty or "l2", 0.0 if given is None else given)

    def _publish(self, solution: Solution) -> None:
        self.coef_, self.intercept_ = solution.coef, solution.intercept

    def decision_function(self, X: Any) -> Array:
        """Each row's log-odds of the second class or, with many classes, a score for each."""
        return self._predict(X, lambda z: z[0] if len(z) == 1 else z.T)

    def predict(self, X: Any) -> Array:
        """Each row's most probable class."""
        self._require_fitted()
        classes = np.asarray(self.classes_)
        return self._predict(X, lambda z: look_up(classes, _most_probable(z)))

    def predict_proba(self, X: Any) -> Array:
        """Rows × classes, in the order of `classes_`."""
        return self._predict(X, _probabilities)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, finite however small the probability."""
        return self._predict(X, _log_probabilities)

    @takes_rows
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predictions."""
        return float(metrics.accuracy_score(y, self.predict(X), sample_weight=sample_weight))


def _most_probable(z: Array) -> Array:
    if len(z) == 1:
        return z[0] > 0
    if not isinstance(z, np.ndarray) or len(z) > 32 or z.shape[1] < 1000:
        return z.argmax(0)
    # NumPy's argmax down short columns is slow. Count the classes that come before the best.
    before = z[:-1] < z.max(axis=0)
    for k in range(1, len(before)):
        before[k] &= before[k - 1]
    return before.sum(axis=0, dtype=np.uint8)


def _probabilities(z: Array) -> Array:
    if len(z) == 1:
        return Logistic().mean(namespace(z).concat([-z, z])).T
    return class_loss(len(z)).mean(z).T


def _log_probabilities(z: Array) -> Array:
    xp = namespace(z)
    z = xp.concat([xp.zeros_like(z), z]) if len(z) == 1 else z
    lowered = z - xp.max(z, axis=0)
    is_top = lowered == 0
    others = xp.where(is_top, 0.0, xp.exp(lowered)).sum(0) + (is_top.sum(0) - 1)
    return (lowered - xp.log1p(others)).T
