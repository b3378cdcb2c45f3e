"""Metrics of how well scores rank the classes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from fitline.design.arrays import Array, Floats, to_numpy
from fitline.errors import InputError
from fitline.metrics.areas import one_class, roc_area, roc_part
from fitline.metrics.inputs import (
    as_scores,
    as_weights,
    check_not_empty,
    check_option,
    check_same_shape,
    check_vector,
)
from fitline.metrics.labels import Labels, positive_label, read_labels
from fitline.metrics.passes import row_sum, total_weight
from fitline.metrics.probability import class_columns, rows_sum_to_one
from fitline.metrics.tally import over_tallies
from fitline.metrics.thresholds import ThresholdTable, tabulate

_AVERAGES = ("macro", "micro", "weighted", "samples", None)

_Area = Callable[[Array, Array, Array | None], float]


def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """False positive rates, true positive rates and falling thresholds."""
    return ThresholdTable.from_scores(
        y_true, y_score, pos_label=pos_label, sample_weight=sample_weight
    ).roc_curve(drop_intermediate)


def precision_recall_curve(
    y_true: Any,
    y_score: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    drop_intermediate: bool = False,
) -> tuple[Floats, Floats, Floats]:
    """Precisions, recalls and rising thresholds. The last point, (1, 0), has no threshold."""
    return ThresholdTable.from_scores(
        y_true, y_score, pos_label=pos_label, sample_weight=sample_weight
    ).precision_recall_curve(drop_intermediate)


def roc_auc_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    sample_weight: Any = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Any:
    """The chance that a positive outscores a negative, ties counting half.

    Of two labels, the greater is positive. Many classes need a probability for each, and
    `multi_class`: "ovr" sets each class against the rest, "ovo" against each other class.
    """
    check_option("multi_class", multi_class, ("raise", "ovr", "ovo"))
    true, scores, weights = _read(y_true, y_score, sample_weight, average)
    area = partial(_roc_auc, max_fpr=None if max_fpr == 1 else max_fpr)
    if true.is_multilabel:
        return _averaged(area, to_numpy(true.codes), scores, weights, average)
    if len(true.classes) <= 2 and (scores.ndim == 1 or scores.shape[1] == 2):
        check_vector(scores, "y_score")
        return area(true.equal_to(true.classes.item(-1)), scores, weights)
    check_option("max_fpr", max_fpr, (None, 1))
    check_option("multi_class", multi_class, ("ovr", "ovo"))
    check_option(
        "average", average, ("macro", "weighted", None) + ("micro",) * (multi_class == "ovr")
    )
    if scores.ndim == 1 or not rows_sum_to_one(scores, 1e-5):
        raise InputError(
            "With many classes, y_score needs a column of probabilities for each class, and rows "
            "that sum up to 1. Pass the result of predict_proba."
        )
    if labels is not None and list(labels) != sorted(set(labels)):
        raise InputError("labels must be unique and ordered. Sort them, and y_score's columns too.")
    codes = class_columns(true, scores.shape[1], labels)
    if multi_class == "ovo":
        return _one_against_one(codes, scores, weights, average)
    return _averaged(area, _indicators(codes, scores.shape[1]), scores, weights, average)


def average_precision_score(
    y_true: Any,
    y_score: Any,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Any = None,
) -> Any:
    """The area under the precision-recall curve, as steps, with no interpolation."""
    true, scores, weights = _read(y_true, y_score, sample_weight, average)
    if not true.is_multilabel and len(true.classes) <= 2:
        check_vector(scores, "y_score")
        positive = true.equal_to(positive_label(true.classes, pos_label))
        return _average_precision(positive, scores, weights)
    check_option("pos_label", pos_label, (1,))
    truth = (
        to_numpy(true.codes) if true.is_multilabel else _indicators(true.codes, len(true.classes))
    )
    return _averaged(_average_precision, truth, scores, weights, average)


def _read(
    y_true: Any, y_score: Any, sample_weight: Any, average: str | None
) -> tuple[Labels, Array, Array | None]:
    check_option("average", average, _AVERAGES)
    true = read_labels(y_true, "y_true")
    scores = as_scores(y_score, "y_score", true.n_rows)
    weights = as_weights(sample_weight, true.n_rows)
    check_not_empty(total_weight(weights, true.n_rows))
    return true, scores, weights


def _roc_auc(
    positive: Array, scores: Array, weights: Array | None, max_fpr: float | None = None
) -> float:
    if max_fpr is None:
        return roc_area(over_tallies(roc_part, positive, scores, weights))
    return tabulate(positive, scores, weights).roc_auc(max_fpr)


def _average_precision(positive: Array, scores: Array, weights: Array | None) -> float:
    return tabulate(positive, scores, weights).average_precision()


def _indicators(codes: Array, n_classes: int) -> Array:
    return (codes == np.arange(n_classes)[:, None]).T


def _averaged(
    area: _Area, truth: Array, scores: Array, weights: Array | None, average: str | None
) -> Any:
    """Average an area over the columns of an indicator matrix, or over its rows or cells."""
    check_same_shape(truth, scores, "y_score")
    if average == "micro":
        repeated = None if weights is None else weights.repeat(truth.shape[1])
        return area(truth.ravel(), scores.ravel(), repeated)
    shares = row_sum(truth, weights) if average == "weighted" else None
    if average == "samples":
        truth, scores, shares, weights = truth.T, scores.T, weights, None
    areas = np.array([area(t, s, weights) for t, s in zip(truth.T, scores.T, strict=True)])
    if average is None:
        return areas
    if shares is None:
        return float(areas.mean())
    return float(np.average(np.where(shares, areas, 0), weights=shares)) if shares.any() else 0.0


def _one_against_one(
    codes: Array, scores: Array, weights: Array | None, average: str | None
) -> float:
    """The mean over pairs of classes of both directions' areas (Hand and Till, 2001)."""
    check_option("average", average, ("macro", "weighted"))
    sizes = np.bincount(codes, weights)
    members = {code: np.flatnonzero(codes == code) for code in sizes.nonzero()[0]}
    if len(members) < 2:
        return one_class()
    areas, shares = [], []
    for a, b in combinations(members, 2):
        rows = np.concatenate([members[a], members[b]])
        is_a = np.arange(len(rows)) < len(members[a])
        some = None if weights is None else weights[rows]
        areas.append(_roc_auc(is_a, scores[rows, a], some) + _roc_auc(~is_a, scores[rows, b], some))
        shares.append(sizes[a] + sizes[b])
    return float(np.average(areas, weights=shares if average == "weighted" else None)) / 2
