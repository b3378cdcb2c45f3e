"""The passes that compare true labels with predicted ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from fitline.design.arrays import Array, is_sparse
from fitline.metrics.inputs import as_weights, check_same_shape
from fitline.metrics.labels import Labels, read_labels, union
from fitline.metrics.passes import PIECE, row_sum, summed

# Beyond this, a confusion matrix outgrows the cache and each class is counted on its own.
_FEW_CLASSES = 200

Counted = tuple[Array, float, float]


def read_pair(y_true: Any, y_pred: Any, sample_weight: Any) -> tuple[Labels, Labels, Array | None]:
    """True and predicted labels, numbered alike, and the weights."""
    true, predicted = read_labels(y_true, "y_true"), read_labels(y_pred, "y_pred")
    check_same_shape(true.codes, predicted.codes, "y_pred")
    classes = union(true.classes, predicted.classes, "y_true and y_pred")
    weights = as_weights(sample_weight, true.n_rows)
    return (
        Labels(classes, true.within(classes)),
        Labels(classes, predicted.within(classes)),
        weights,
    )


def count_pairs(true: Array, predicted: Array, weights: Array | None, k: int) -> Array:
    """The k × k confusion matrix of codes."""

    def count(true: Array, predicted: Array, weights: Array | None) -> Array:
        cells = np.multiply(true, k, dtype=np.intp)
        cells += predicted
        return np.bincount(cells, weights, k * k)

    return summed(count, true, predicted, weights, step=max(PIECE, 4 * k * k)).reshape(k, k)


def count_classes(true: Labels, predicted: Labels, weights: Array | None) -> Counted:
    """Rows of TP, FP and FN; the weight of all rows; and that of the wholly right ones."""
    k = len(true.classes)
    if true.is_multilabel:
        return _count_indicators(true, predicted, weights)
    if k <= _FEW_CLASSES:
        matrix = count_pairs(true.codes, predicted.codes, weights, k).astype(np.float64)
        tp = matrix.diagonal().copy()
        matrix.flat[:: k + 1] = 0
        counts = tp, matrix.sum(axis=0), matrix.sum(axis=1)
    else:

        def count(true: Array, predicted: Array, weights: Array | None) -> Array:
            shift = (true != predicted) * k  # hits fill the first k bins and misses the rest
            tp, fn = np.bincount(true + shift, weights, 2 * k).reshape(2, k)
            return np.array([tp, np.bincount(predicted + shift, weights, 2 * k)[k:], fn], float)

        counts = summed(count, true.codes, predicted.codes, weights, step=max(PIECE, 8 * k))
    correct = float(counts[0].sum())
    return counts, correct + float(counts[2].sum()), correct


def indicator_outcomes(true: Array, predicted: Array) -> tuple[Array, Array, Array]:
    """Which cells of two indicator matrices, dense or sparse, are TP, FP and FN."""
    if is_sparse(true) != is_sparse(predicted):
        true, predicted = (m.toarray() if is_sparse(m) else m for m in (true, predicted))
    return true * predicted, predicted > true, true > predicted


def _count_indicators(true: Labels, predicted: Labels, weights: Array | None) -> Counted:
    outcomes = indicator_outcomes(true.codes, predicted.codes)
    weights = np.ones(true.n_rows) if weights is None else weights.astype(np.float64)
    counts = [weights @ m if is_sparse(m) else summed(row_sum, m, weights) for m in outcomes]
    right = (outcomes[1] + outcomes[2]).sum(axis=1) == 0
    return counts, float(weights.sum()), float(row_sum(right, weights))
