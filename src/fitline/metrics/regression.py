"""Metrics of predicted numbers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fitline.design.arrays import Array
from fitline.errors import InputError
from fitline.metrics.inputs import (
    as_numbers,
    as_weights,
    check_not_empty,
    check_option,
    check_same_shape,
    finite_range,
)
from fitline.metrics.passes import PIECE, row_sum, summed, total_weight
from fitline.metrics.undefined import warn_undefined

_RUN = 4096


@dataclass(slots=True)
class ErrorSums:
    """The weighted sums behind R², RMSE and MAE. Sums of separate rows merge with `+`.

    The scores are floats, or arrays when the target has several columns.
    """

    n_rows: int = 0
    weight: float = 0.0
    squared: Array = 0.0
    absolute: Array = 0.0
    # The target's mean is origin + offset. The origin is one of its values, so that a constant
    # target has a scatter of exactly zero and a large one loses no digits.
    origin: Array = 0.0
    offset: Array = 0.0
    scatter: Array = 0.0

    @classmethod
    def from_predictions(cls, y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> ErrorSums:
        return _error_sums(y_true, y_pred, sample_weight, "squared", "absolute", "scatter")

    def __add__(self, other: ErrorSums) -> ErrorSums:
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        weight = heavy.weight + light.weight
        share = light.weight / weight if weight else 0.0
        gap = (light.origin - heavy.origin) + (light.offset - heavy.offset)
        return ErrorSums(
            self.n_rows + other.n_rows,
            weight,
            self.squared + other.squared,
            self.absolute + other.absolute,
            heavy.origin,
            heavy.offset + share * gap,
            self.scatter + other.scatter + heavy.weight * share * gap * gap,
        )

    def mse(self) -> Any:
        check_not_empty(self.weight)
        return _plain(self.squared / self.weight)

    def rmse(self) -> Any:
        return self.mse() ** 0.5

    def mae(self) -> Any:
        check_not_empty(self.weight)
        return _plain(self.absolute / self.weight)

    def r2(self, force_finite: bool = True) -> Any:
        """1 − Σ(y − prediction)² / Σ(y − mean)²."""
        check_not_empty(self.weight)
        if self.n_rows < 2:
            warn_undefined("R² is undefined with fewer than two samples, and is set to NaN.")
            return _plain(self.squared * np.nan)
        if np.count_nonzero(self.scatter) == np.size(self.scatter):
            return _plain(1 - self.squared / self.scatter)
        exact, wrong = (1, 0) if force_finite else (np.nan, -np.inf)
        warn_undefined(
            f"R² is undefined for a constant target. It is set to {exact} if the predictions are "
            f"exact and to {wrong} if not."
        )
        constant = self.scatter == 0
        scores = 1 - self.squared / np.where(constant, 1, self.scatter)
        return _plain(np.where(constant, np.where(self.squared, wrong, exact), scores))


def mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The mean of (y − prediction)²."""
    return _combined(_error_sums(y_true, y_pred, sample_weight, "squared").mse(), multioutput)


def root_mean_squared_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The square root of the mean squared error, in the target's units."""
    return _combined(_error_sums(y_true, y_pred, sample_weight, "squared").rmse(), multioutput)


def mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, multioutput: Any = "uniform_average"
) -> Any:
    """The mean of |y − prediction|."""
    return _combined(_error_sums(y_true, y_pred, sample_weight, "absolute").mae(), multioutput)


def r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: Any = None,
    multioutput: Any = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """The share of the target's variance that the predictions explain."""
    sums = _error_sums(y_true, y_pred, sample_weight, "squared", "scatter")
    scores = sums.r2(force_finite)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = sums.scatter if np.ndim(scores) and sums.scatter.any() else None
    return _combined(scores, multioutput)


def _error_sums(y_true: Any, y_pred: Any, sample_weight: Any, *wanted: str) -> ErrorSums:
    """The sums, with only the `wanted` fields filled in."""
    true, predicted = as_numbers(y_true, "y_true"), as_numbers(y_pred, "y_pred")
    check_same_shape(true, predicted, "y_pred")
    weights = as_weights(sample_weight, len(true))
    if not len(true):
        return ErrorSums()
    # Long pieces spread the overhead, but weights need more temporaries, which outgrow the cache.
    step = (4 * PIECE if weights is None else PIECE) // true[0].size + 1
    sums = summed(partial(_sum_piece, wanted), true, predicted, weights, step=step)
    if not np.isfinite(sums.absolute + sums.squared).all():
        finite_range(true, "y_true")
        finite_range(predicted, "y_pred")
    return sums


@np.errstate(invalid="ignore")  # infinities are refused once the sums show them
def _sum_piece(wanted: tuple[str, ...], true: Array, predicted: Array, weights: Array) -> ErrorSums:
    weights = None if weights is None else weights.astype(np.float64, copy=False)
    sums = ErrorSums(len(true), total_weight(weights, len(true)))
    work = true.astype(np.float64, order="F")  # NumPy is slow along short rows
    work -= predicted
    if "squared" in wanted:
        sums.squared = _sum_of_squares(work, weights)
    if "absolute" in wanted:
        sums.absolute = row_sum(np.abs(work, out=work), weights)
    if "scatter" in wanted and sums.weight:
        work[:] = true
        sums.origin = work[0 if weights is None else weights.argmax()].copy()
        work -= sums.origin
        sums.offset = row_sum(work, weights) / sums.weight
        work -= sums.offset
        sums.scatter = _sum_of_squares(work, weights)
    return sums


def _sum_of_squares(values: Array, weights: Array | None) -> Array:
    weighted = values if weights is None else (values.T * weights).T
    # BLAS is several times faster than NumPy here, and wakes no threads for runs this short.
    cut = len(values) - len(values) % _RUN
    rest = np.vecdot(values[cut:].T, weighted[cut:].T)
    if not cut:
        return rest
    runs = (array[:cut].T.reshape(*rest.shape, -1, _RUN) for array in (values, weighted))
    return rest + np.vecdot(*runs).sum(axis=-1)


def _plain(scores: Array) -> Any:
    return scores if scores.ndim else float(scores)


def _combined(scores: Any, multioutput: Any) -> Any:
    """One score from those of the outputs, unless the raw values are asked for."""
    if multioutput is None or isinstance(multioutput, str):
        check_option("multioutput", multioutput, ("raw_values", "uniform_average", None))
        if multioutput == "raw_values":
            return np.atleast_1d(scores)
        return scores if isinstance(scores, float) else float(scores.mean())
    weights = as_numbers(multioutput, "multioutput")
    finite_range(weights, "multioutput")
    if weights.shape != np.shape(scores) or not weights.sum():
        raise InputError(
            "multioutput weights need several outputs, one weight for each, and a sum that is "
            f"not zero. There are {np.size(scores)} outputs and {weights.size} weights."
        )
    return float(np.average(scores, weights=weights))
