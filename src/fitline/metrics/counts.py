"""True and false positives and negatives for each class."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fitline.design.arrays import Array, Floats
from fitline.errors import InputError
from fitline.metrics.counting import count_classes, read_pair
from fitline.metrics.inputs import check_not_empty, check_option
from fitline.metrics.labels import Labels, positions, positive_label, union
from fitline.metrics.passes import row_sum
from fitline.metrics.undefined import warn_undefined

_AVERAGES = ("binary", "micro", "macro", "weighted", None)
_UNDEFINED = {
    "precision": "Precision is undefined where nothing is predicted",
    "recall": "Recall is undefined where there are no true samples",
    "f-score": "F-score is undefined where there are neither true nor predicted samples",
}


class ClassCounts:
    """Weighted counts for each of `labels`. Counts of separate rows merge with `+`.

    Numbers describe one class, the positive one; lists describe a class each.
    """

    labels: Array
    tp: Floats
    fp: Floats
    fn: Floats
    multilabel = False
    # The weight of all rows and of the wholly right ones: NaN where the counts do not tell.
    total = math.nan
    correct = math.nan

    def __init__(self, tp: Any, fp: Any, fn: Any, tn: Any = None, *, labels: Any = None) -> None:
        counts = _read_counts([tp, fp, fn] if tn is None else [tp, fp, fn, tn])
        self.tp, self.fp, self.fn = counts[:3]
        n_classes = counts.shape[1]
        default = np.arange(n_classes) if n_classes > 1 else [1]
        self.labels = np.atleast_1d(default if labels is None else labels)
        if not len(set(self.labels.tolist())) == len(self.labels) == n_classes:
            raise InputError(f"The counts are for {n_classes} classes. Give each its own label.")
        if tn is not None:
            totals = counts.sum(axis=0)
            if not np.allclose(totals, totals[0], atol=0):
                raise InputError("TP + FP + FN + TN differs between classes. Leave tn out.")
            self.total = float(totals[0])
        if n_classes == 1:
            self.correct = self.total - float(self.fp[0] + self.fn[0])
        elif math.isclose(self.fp.sum(), self.fn.sum()):  # as when each row has one label
            self.correct = float(self.tp.sum())
            if tn is None:
                self.total = float(self.support.sum())
            elif not math.isclose(self.total, self.support.sum()):
                self.correct = math.nan

    @classmethod
    def from_labels(cls, y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> ClassCounts:
        """Count label vectors, or indicator matrices with a column for each label."""
        return class_counts(*read_pair(y_true, y_pred, sample_weight))

    @property
    def support(self) -> Floats:
        return self.tp + self.fn

    @property
    def tn(self) -> Floats:
        return self.total - self.tp - self.fp - self.fn

    def __add__(self, other: ClassCounts) -> ClassCounts:
        labels = union(self.labels, other.labels, "the two counts")
        counts = self._counts_of(labels) + other._counts_of(labels)
        total, correct = self.total + other.total, self.correct + other.correct
        return _assembled(labels, counts, total, correct, self.multilabel or other.multilabel)

    def __repr__(self) -> str:
        return f"ClassCounts(tp={self.tp}, fp={self.fp}, fn={self.fn}, labels={self.labels})"

    def select(self, labels: Any) -> ClassCounts:
        """The counts of these labels, in this order. A label never seen counts zero."""
        labels, places = positions(labels, self.labels)
        if self.multilabel and places.min() < 0:
            raise InputError(f"labels must be column numbers, from 0 to {len(self.labels) - 1}.")
        return _assembled(labels, self._at(places), self.total, self.correct, self.multilabel)

    def accuracy(self) -> float:
        """The share of rows that are wholly right."""
        if math.isnan(self.correct):
            raise InputError(
                "These counts do not determine accuracy. Give tn for a single class, or count "
                "from labels."
            )
        check_not_empty(self.total)
        return self.correct / self.total

    def precision(self, average: str | None = "binary", **options: Any) -> Any:
        """TP / (TP + FP). The options are those of `fbeta`."""
        return self.fbeta(0.0, average, **options)

    def recall(self, average: str | None = "binary", **options: Any) -> Any:
        """TP / (TP + FN). The options are those of `fbeta`."""
        return self.fbeta(math.inf, average, **options)

    def f1(self, average: str | None = "binary", **options: Any) -> Any:
        """2TP / (2TP + FP + FN). The options are those of `fbeta`."""
        return self.fbeta(1.0, average, **options)

    def fbeta(
        self,
        beta: float,
        average: str | None = "binary",
        *,
        pos_label: Any = 1,
        zero_division: str | float = "warn",
    ) -> Any:
        """The F-score: a float, or with `average=None` a value for each class."""
        check_option("average", average, _AVERAGES)
        check_not_empty(self.total)
        tp, fp, fn = self.tp, self.fp, self.fn
        if average == "binary":
            tp, fp, fn = self._positive_class(pos_label)
        elif average == "micro":
            tp, fp, fn = tp.sum(keepdims=True), fp.sum(keepdims=True), fn.sum(keepdims=True)
        scores = f_scores(tp, fp, fn, beta, zero_division)
        if average is None:
            return scores
        return mean_of_defined(scores, self.support if average == "weighted" else None)

    def _positive_class(self, pos_label: Any) -> Array:
        if self.multilabel or len(self.labels) > 2:
            raise InputError(
                f"The target is {'multilabel' if self.multilabel else 'multiclass'} but "
                "average='binary'. Choose 'macro', 'micro', 'weighted' or None."
            )
        label, known = positive_label(self.labels, pos_label), self.labels.tolist()
        return self._at([known.index(label) if label in known else -1])

    def _counts_of(self, labels: Array) -> Array:
        return self._at(positions(labels, self.labels)[1] if len(labels) else [])

    def _at(self, places: Any) -> Array:
        """Rows of TP, FP and FN, with zeros at place −1."""
        counts = np.zeros((3, len(self.labels) + 1))
        counts[:, :-1] = self.tp, self.fp, self.fn
        return counts.take(places, axis=1)


def f_scores(tp: Array, fp: Array, fn: Array, beta: float, zero_division: str | float) -> Array:
    """Precision at β = 0, recall at β = ∞, and their weighted harmonic mean between."""
    if not beta >= 0:
        raise InputError(f"beta={beta} is not possible. Use 0 or more.")
    if zero_division == zero_division:
        check_option("zero_division", zero_division, ("warn", 0, 1, math.nan))
    if beta == 0:
        name, hits, chances = "precision", tp, tp + fp
    elif beta == math.inf:
        name, hits, chances = "recall", tp, tp + fn
    else:
        hits = (1 + beta**2) * tp
        name, chances = "f-score", hits + beta**2 * fn + fp
    scores = np.zeros(len(tp))
    if np.count_nonzero(chances) == len(chances):
        return np.divide(hits, chances, out=scores)
    if zero_division == "warn":
        warn_undefined(f"{_UNDEFINED[name]}, and is set to 0. Choose the value with zero_division.")
    else:
        scores[:] = zero_division
    return np.divide(hits, chances, out=scores, where=chances != 0)


def mean_of_defined(scores: Floats, weights: Array | None) -> float:
    """The mean of the scores that are not NaN; unweighted if they have no weight."""
    if len(scores) == 1:
        return float(scores[0])
    if math.isnan(scores.sum()):
        defined = ~np.isnan(scores)
        scores, weights = scores[defined], None if weights is None else weights[defined]
    if weights is not None and (total := weights.sum(dtype=np.float64)):
        return float(row_sum(scores, weights) / total)
    return float(scores.sum() / len(scores)) if len(scores) else math.nan


def class_counts(true: Labels, predicted: Labels, weights: Array | None) -> ClassCounts:
    """The counts for labels that are already read."""
    return _assembled(true.classes, *count_classes(true, predicted, weights), true.is_multilabel)


def _assembled(
    labels: Array, counts: Any, total: float, correct: float, multilabel: bool
) -> ClassCounts:
    made = ClassCounts.__new__(ClassCounts)
    made.tp, made.fp, made.fn = counts
    made.labels, made.multilabel = labels, multilabel
    made.total, made.correct = float(total), correct
    return made


def _read_counts(given: list[Any]) -> Floats:
    remedy = "Give tp, fp and fn as numbers of 0 or more, or as lists of them of one length."
    try:
        counts = np.array([np.atleast_1d(count) for count in given], np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The counts are not numbers of one shape. {remedy}") from error
    if counts.ndim != 2 or not counts.size or not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError(f"The counts are empty, nested, negative or not finite. {remedy}")
    return counts
