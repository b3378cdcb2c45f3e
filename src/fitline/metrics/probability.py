"""Metrics of predicted probabilities."""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.design.arrays import Array, Floats, to_numpy
from fitline.errors import InputError, warn
from fitline.metrics.inputs import (
    as_probabilities,
    as_weights,
    check_not_empty,
    check_option,
    check_vector,
)
from fitline.metrics.labels import Labels, positions, positive_label, read_labels
from fitline.metrics.passes import over_pieces, row_sum, summed, total_weight

# Up to here, comparing with every edge beats a search, and twice a bin number fits in a byte.
_FEW_EDGES = 30


@dataclass(frozen=True, slots=True)
class LogLossSum:
    """The weighted sum behind log loss. Sums of separate rows merge with `+`."""

    weight: float = 0.0
    loss: float = 0.0

    @classmethod
    def from_probabilities(
        cls, y_true: Any, y_proba: Any, *, labels: Any = None, sample_weight: Any = None
    ) -> LogLossSum:
        """A column for each label in sorted order, or a vector for the second of two labels.

        Pass `labels` whenever some rows may lack a class.
        """
        true = read_labels(y_true, "y_true")
        probabilities = as_probabilities(y_proba, "y_proba", true.n_rows)
        weights = as_weights(sample_weight, true.n_rows)
        if not true.n_rows:
            return cls()
        floor = _precision(probabilities)

        def losses(probabilities: Array, codes: Array, weights: Array | None) -> Array:
            if probabilities.ndim == 1:
                chance = np.abs(np.subtract(codes == 0, probabilities, dtype=np.float64))
            elif codes.ndim == 1:
                chance = probabilities[np.arange(len(codes)), codes].astype(np.float64, copy=False)
            else:
                chance = np.where(codes, probabilities, 1).astype(np.float64, copy=False)
            np.minimum(np.maximum(chance, floor, out=chance), 1 - floor, out=chance)
            logs = np.log(chance, out=chance)
            return row_sum(logs if codes.ndim == 1 else (logs * codes).sum(axis=1), weights)

        loss = -summed(losses, probabilities, _columns(true, probabilities, labels), weights)
        return cls(total_weight(weights, true.n_rows), float(loss))

    def __add__(self, other: LogLossSum) -> LogLossSum:
        return LogLossSum(self.weight + other.weight, self.loss + other.loss)

    def log_loss(self) -> float:
        check_not_empty(self.weight)
        return self.loss / self.weight


def log_loss(
    y_true: Any,
    y_proba: Any = None,
    *,
    normalize: bool = True,
    sample_weight: Any = None,
    labels: Any = None,
    y_pred: Any = None,
) -> float:
    """The mean of −log(probability of the true label). `y_pred` is the old name of `y_proba`."""
    if (y_proba is None) == (y_pred is None):
        raise InputError("log_loss needs the probabilities once. Pass them as y_proba.")
    sums = LogLossSum.from_probabilities(
        y_true, y_pred if y_proba is None else y_proba, labels=labels, sample_weight=sample_weight
    )
    mean = sums.log_loss()
    return mean if normalize else sums.loss


def brier_score_loss(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared distance from the probabilities to the truth; halved for two classes."""
    check_option("scale_by_half", scale_by_half, ("auto", True, False))
    true = read_labels(y_true, "y_true")
    probabilities = as_probabilities(y_proba, "y_proba", true.n_rows)
    weights = as_weights(sample_weight, true.n_rows)
    total = total_weight(weights, true.n_rows)
    check_not_empty(total)
    if probabilities.ndim == 1:
        numeric = true.classes.dtype.kind in "iuf"
        if pos_label is None and numeric and true.classes.tolist() not in ([0], [-1]):
            pos_label = true.classes[-1]
        codes = _positives(true, pos_label)
    else:
        codes = _columns(true, probabilities, labels)

    def squares(probabilities: Array, codes: Array, weights: Array | None) -> Array:
        truth = codes if codes.ndim == probabilities.ndim else codes[:, None] == columns
        gaps = np.subtract(probabilities, truth, dtype=np.float64)
        return row_sum(np.square(gaps, out=gaps), weights).sum()

    columns = np.arange(2 if probabilities.ndim == 1 else probabilities.shape[1])
    mean = float(summed(squares, probabilities, codes, weights)) / total
    if probabilities.ndim == 1:
        mean *= 2  # the other class is off by as much
    halve = len(columns) == 2 if scale_by_half == "auto" else scale_by_half
    return mean / 2 if halve else mean


def calibration_curve(
    y_true: Any,
    y_prob: Any,
    *,
    pos_label: Any = None,
    n_bins: int = 5,
    strategy: str = "uniform",
    sample_weight: Any = None,
) -> tuple[Floats, Floats]:
    """The share of positives, and the mean probability, in each bin that has rows."""
    true = read_labels(y_true, "y_true")
    probabilities = as_probabilities(y_prob, "y_prob", true.n_rows)
    check_vector(probabilities, "y_prob")
    weights = as_weights(sample_weight, true.n_rows)
    check_not_empty(total_weight(weights, true.n_rows))
    edges = _inner_edges(probabilities, weights, n_bins, strategy)

    def bin_sums(probabilities: Array, positive: Array, weights: Array | None) -> Array:
        bins = _bin_numbers(probabilities, edges)
        mass = (
            probabilities if weights is None else np.multiply(probabilities, weights, dtype=float)
        )
        by_class = np.bincount(2 * bins + positive, weights, 2 * n_bins)
        return np.array([by_class[::2], by_class[1::2], np.bincount(bins, mass, n_bins)])

    sums = summed(bin_sums, probabilities, _positives(true, pos_label), weights)
    negatives, positives, mass = sums[:, sums[0] + sums[1] > 0]
    return positives / (negatives + positives), mass / (negatives + positives)


def _inner_edges(probabilities: Array, weights: Array | None, n_bins: int, strategy: str) -> Array:
    check_option("strategy", strategy, ("uniform", "quantile"))
    if not isinstance(n_bins, numbers.Integral) or n_bins < 1:
        raise InputError(f"n_bins={n_bins!r} is not possible. Use a whole number, 1 or more.")
    shares = np.arange(1, n_bins) * (1 / n_bins)
    if strategy == "uniform":
        return shares
    if weights is not None:
        return np.quantile(probabilities, shares, weights=weights, method="inverted_cdf")
    # np.percentile's edges, to the last bit, in a fraction of its time.
    ordered = np.sort(probabilities)
    beyond, rows = np.modf((len(ordered) - 1) * (shares * 100 / 100))
    low, high = (ordered.take(rows.astype(int) + i, mode="clip").astype(float) for i in (0, 1))
    return np.where(beyond < 0.5, low + (high - low) * beyond, high - (high - low) * (1 - beyond))


def _bin_numbers(probabilities: Array, edges: Floats) -> Array:
    if len(edges) > _FEW_EDGES:
        return edges.searchsorted(probabilities)
    return (probabilities > edges[:, None]).view(np.int8).sum(axis=0, dtype=np.int8)


def _positives(true: Labels, pos_label: Any) -> Array:
    if true.is_multilabel or len(true.classes) > 2:
        raise InputError(
            "y_true has more than two classes, but one probability a row describes a binary "
            "target. Score one class against the rest: y_true == label."
        )
    return true.equal_to(positive_label(true.classes, pos_label))


def _columns(true: Labels, probabilities: Array, labels: Any) -> Array:
    """Each row's column of `probabilities`, which must add up to one."""
    if probabilities.ndim == 2 and not rows_sum_to_one(
        probabilities, _precision(probabilities) ** 0.5
    ):
        warn("The rows of y_proba do not sum to one. Make sure to pass probabilities.")
    return class_columns(true, 2 if probabilities.ndim == 1 else probabilities.shape[1], labels)


def class_columns(true: Labels, n_columns: int, labels: Any) -> Array:
    """Each row's column, where the columns stand for the labels in sorted order."""
    classes = true.classes
    if labels is not None:
        given, places = positions(labels, true.classes)
        if not np.bincount(places + 1, minlength=len(classes) + 1)[1:].all():
            raise InputError(f"y_true has values that are not in labels={given}. List them all.")
        classes = np.array(sorted(set(given.tolist())), given.dtype)
        if classes.tolist() != given.tolist():
            warn(f"The columns are taken to be in sorted order, {classes}, not that of labels.")
    if len(classes) != n_columns:
        found = "only one label" if len(classes) == 1 else f"{len(classes)} labels"
        raise InputError(
            f"{'y_true' if labels is None else 'labels'} has {found}, but the probabilities are "
            f"for {n_columns} classes. Give a column for each class, and list them all in labels."
        )
    return to_numpy(true.codes) if true.is_multilabel else true.within(classes)


def rows_sum_to_one(probabilities: Array, tolerance: float) -> bool:
    def worst(piece: Array) -> float:
        return float(np.abs(np.einsum("ij->i", piece, dtype=np.float64) - 1).max(initial=0))

    return max(over_pieces(worst, probabilities)) <= tolerance + 1e-8


def _precision(probabilities: Array) -> float:
    return float(np.finfo(probabilities.dtype if probabilities.dtype.kind == "f" else float).eps)
