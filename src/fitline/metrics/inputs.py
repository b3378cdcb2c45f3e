"""Turning what callers pass into checked NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from fitline.design.arrays import Array, is_tensor, to_numpy
from fitline.errors import InputError
from fitline.metrics.passes import extremes


def as_array(values: Any, name: str) -> Array:
    """A vector or a matrix. A single column becomes a vector."""
    if is_tensor(values):
        values = values.detach()
        if values.is_floating_point() and values.element_size() < 4:  # NumPy has no bfloat16
            values = values.float()
    elif isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError(f"{name} has masked (missing) values. Drop those rows.")
    try:
        array = np.asarray(to_numpy(values))
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length. Give a rectangle.") from error
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise InputError(f"{name} has shape {array.shape}. Give a list, a column or a matrix.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def as_numbers(values: Any, name: str) -> Array:
    """Numbers in the type they came in, not yet checked for NaN."""
    if isinstance(values, list) and values and isinstance(values[0], float):
        with suppress(
            TypeError, ValueError, OverflowError
        ):  # faster than NumPy, which first inspects every item
            return np.fromiter(values, np.float64, len(values))
    array = as_array(values, name)
    if array.dtype.kind in "fiub":
        return array
    problem = f"{name} holds text, missing values or other things that are not real numbers."
    if array.dtype.kind == "O":
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError):
            pass
    raise InputError(f"{problem} Convert it to numbers and drop the rows that have none.")


def finite_range(values: Array, name: str) -> tuple[Any, Any]:
    """The least and greatest value, refusing NaN and infinity."""
    low, high = extremes(values)
    if not (math.isfinite(low) and math.isfinite(high)):
        first = tuple(np.argwhere(~np.isfinite(values))[0])
        what = "NaN (a missing value)" if np.isnan(values[first]) else "infinity"
        raise InputError(f"{name} contains {what} at row {first[0]}. Drop that row or fill it in.")
    return low, high


def as_scores(values: Any, name: str, n_rows: int) -> Array:
    scores = as_numbers(values, name)
    check_length(scores, name, n_rows)
    finite_range(scores, name)
    return scores


def as_probabilities(values: Any, name: str, n_rows: int) -> Array:
    probabilities = as_numbers(values, name)
    check_length(probabilities, name, n_rows)
    low, high = finite_range(probabilities, name)
    if low < 0 or high > 1:
        raise InputError(
            f"{name} runs from {low} to {high}, outside [0, 1]. Pass probabilities, not scores."
        )
    return probabilities


def as_weights(values: Any, n_rows: int) -> Array | None:
    if values is None:
        return None
    weights = as_numbers(values, "sample_weight")
    check_vector(weights, "sample_weight")
    check_length(weights, "sample_weight", n_rows)
    if finite_range(weights, "sample_weight")[0] < 0:
        raise InputError("sample_weight has negative values. Weights count rows: use 0 or more.")
    return weights


def check_length(values: Array, name: str, n_rows: int) -> None:
    if values.shape[0] != n_rows:
        raise InputError(
            f"Inconsistent numbers of samples: y_true has {n_rows} rows and {name} has "
            f"{values.shape[0]}. Pass one value for each row."
        )


def check_vector(values: Array, name: str) -> None:
    if values.ndim != 1:
        raise InputError(
            f"{name} has shape {values.shape}, but one value a row is needed. Pass one column "
            "(of two classes' probabilities, the positive class's: [:, 1])."
        )


def check_same_shape(true: Array, other: Array, name: str) -> None:
    check_length(other, name, true.shape[0])
    if true.shape != other.shape:
        raise InputError(
            f"y_true has shape {true.shape} and {name} has {other.shape}. Give both the same "
            "columns."
        )


def check_not_empty(total_weight: float) -> None:
    if not total_weight:
        raise InputError(
            "There is nothing to score: the input is empty or every weight is zero. Pass at "
            "least one row with a positive weight."
        )


def check_option(name: str, value: object, options: Collection[object]) -> None:
    if value not in options:
        raise InputError(f"{name}={value!r} is not possible here. Use one of {list(options)}.")
