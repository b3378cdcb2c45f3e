"""Metrics of predicted labels."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from fitline.design.arrays import Array
from fitline.errors import InputError, warn
from fitline.metrics.counting import count_pairs, indicator_outcomes, read_pair
from fitline.metrics.counts import ClassCounts, class_counts, f_scores, mean_of_defined
from fitline.metrics.inputs import check_not_empty, check_option, check_vector
from fitline.metrics.labels import Labels, positions
from fitline.metrics.passes import total_weight


def accuracy_score(
    y_true: Any, y_pred: Any, *, normalize: bool = True, sample_weight: Any = None
) -> float:
    """The share of rows predicted wholly right, or with `normalize=False` their number."""
    counts = ClassCounts.from_labels(y_true, y_pred, sample_weight=sample_weight)
    share = counts.accuracy()
    return share if normalize else counts.correct


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
) -> Array:
    """Counts with a row for each true label and a column for each predicted one."""
    check_option("normalize", normalize, ("true", "pred", "all", None))
    true, predicted, weights = read_pair(y_true, y_pred, sample_weight)
    check_vector(true.codes, "y_true")
    check_not_empty(total_weight(weights, true.n_rows))
    if labels is None:
        matrix = count_pairs(true.codes, predicted.codes, weights, len(true.classes))
    else:
        matrix = _chosen_pairs(true, predicted, weights, labels)
    if weights is not None and weights.dtype.kind != "f":
        matrix = matrix.astype(np.int64)
    if labels is None and len(matrix) == 1:
        warn("A single label was found in y_true and y_pred. Pass labels to get the full matrix.")
    if normalize is None:
        return matrix
    totals = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    return matrix / np.where(totals, totals, 1)


def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1.0,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Precision, recall, F-score and support for each class, or their averages and None."""
    scorer = Scorer(y_true, y_pred, sample_weight, labels, average, pos_label)
    quiet = 0 if zero_division == "warn" else zero_division
    precision, recall, f_score = (
        scorer.score(b, average, zero_division if name in warn_for else quiet)
        for name, b in (("precision", 0), ("recall", math.inf), ("f-score", beta))
    )
    return precision, recall, f_score, scorer.support() if average is None else None


def fbeta_score(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
    zero_division: str | float = "warn",
) -> Any:
    """The harmonic mean of precision and recall, with recall counting β times as much."""
    scorer = Scorer(y_true, y_pred, sample_weight, labels, average, pos_label)
    return scorer.score(beta, average, zero_division)


def _at_beta(beta: float, name: str, description: str) -> Any:
    def score(
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        pos_label: Any = 1,
        average: str | None = "binary",
        sample_weight: Any = None,
        zero_division: str | float = "warn",
    ) -> Any:
        scorer = Scorer(y_true, y_pred, sample_weight, labels, average, pos_label)
        return scorer.score(beta, average, zero_division)

    score.__name__ = score.__qualname__ = name  # pickle finds a function by its name
    score.__doc__ = description
    return score


precision_score = _at_beta(0, "precision_score", "TP / (TP + FP): how often a positive is right.")
recall_score = _at_beta(math.inf, "recall_score", "TP / (TP + FN): the share of positives found.")
f1_score = _at_beta(1, "f1_score", "The harmonic mean of precision and recall.")


class Scorer:
    """One reading of the labels, from which any F-score and any average follows."""

    def __init__(
        self,
        y_true: Any,
        y_pred: Any,
        sample_weight: Any,
        labels: Any,
        average: str | None = None,
        pos_label: Any = 1,
    ) -> None:
        if average != "binary" and pos_label not in (None, 1):
            warn(f"pos_label is ignored with average={average!r}. Use labels=[{pos_label!r}].")
        self._true, self._predicted, self._weights = read_pair(y_true, y_pred, sample_weight)
        self._pos_label = pos_label
        self.found = self._true.classes
        self.counts = class_counts(self._true, self._predicted, self._weights)
        check_not_empty(self.counts.total)
        if labels is not None and average != "binary":
            self.counts = self.counts.select(labels)

    def score(self, beta: float, average: str | None, zero_division: str | float) -> Any:
        if average != "samples" or not self.counts.multilabel:
            return self.counts.fbeta(
                beta, average, pos_label=self._pos_label, zero_division=zero_division
            )
        columns = self.counts.labels
        outcomes = indicator_outcomes(self._true.codes, self._predicted.codes)
        rows = slice(None) if self._weights is None else self._weights > 0
        tp, fp, fn = (cells[:, columns].sum(axis=1)[rows] for cells in outcomes)
        weights = None if self._weights is None else self._weights[rows]
        return mean_of_defined(f_scores(tp, fp, fn, beta, zero_division), weights)

    def support(self) -> Array:
        return self.counts.support.astype(np.int64 if self._weights is None else np.float64)


def _chosen_pairs(true: Labels, predicted: Labels, weights: Array | None, labels: Any) -> Array:
    places = positions(labels, true.classes)[1]
    k = len(places)
    chosen = np.full(len(true.classes) + 1, k)  # every other label is counted at k, then dropped
    chosen[places] = np.arange(k)
    rows = chosen.take(true.codes)
    if rows.min() == k:
        raise InputError("None of labels is in y_true. Name at least one label that occurs.")
    return count_pairs(rows, chosen.take(predicted.codes), weights, k + 1)[:k, :k]
