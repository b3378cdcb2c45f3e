"""Checking X, y and weights without copying or reading X. NaN is caught later, on the sums."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_array, validate_data

from fitline.design.arrays import Array, as_float64, is_dask, is_sparse, is_tensor, to_numpy
from fitline.design.columns import ColumnStack
from fitline.errors import InputError, warn
from fitline.metrics.labels import Labels, read_labels

_NUMERIC = "biuf"
_FEW_ROWS, _WIDE_TYPES = 16, ("Float64", "Int64")
_ENCODE = "Encode it as numbers, or use fitline.fit, which takes tables as they are."


def as_rows(X: Any) -> Array:
    """As `as_matrix`, but a tensor or a Dask collection stays where it is."""
    if type(X) is np.ndarray or not (is_tensor(X) or is_dask(X)):
        return as_matrix(X)
    if hasattr(X, "columns"):
        for name, dtype in X.dtypes.items():
            if dtype.kind not in _NUMERIC:
                raise InputError(f"Column {name!r} holds {dtype}, not numbers. {_ENCODE}")
        X = X.astype(np.float64)
    X = _as_numbers(X, "X")
    if X.ndim != 2 or not all(X.shape):
        raise InputError(f"X has the shape {tuple(X.shape)}. Pass at least one row and one column.")
    return X


def as_matrix(X: Any) -> Array:
    """A NumPy array of any numeric type and layout, a CSR matrix, or a frame's columns."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in _NUMERIC and X.size:
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2 and not shape[0]:
        raise InputError(f"X has no rows: 0 sample(s) (shape={shape}). Pass at least one row.")
    if hasattr(X, "columns") and len(shape) == 2 and shape[1]:
        return _from_frame(X)
    checked = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    if not is_sparse(checked):
        if checked.dtype.kind not in _NUMERIC:
            raise InputError(f"X holds {checked.dtype} values. Convert them to numbers first.")
        return checked
    from scipy.sparse import csr_array

    if not checked.has_canonical_format:
        checked = checked.copy()
        checked.sum_duplicates()
    return csr_array(checked)


def _from_frame(frame: Any) -> Array:
    if hasattr(frame, "iloc"):
        # pandas offers no public way to ask whether `to_numpy` would copy.
        if frame._mgr.is_single_block and (cells := frame.to_numpy()).dtype.kind in _NUMERIC:
            return cells
        if all(getattr(dtype, "fill_value", None) == 0 for dtype in frame.dtypes):
            return as_matrix(frame.sparse.to_coo())
        named = frame.items()
    elif hasattr(frame, "iter_columns"):
        is_few = len(frame) <= _FEW_ROWS and all(
            str(dtype) in _WIDE_TYPES for dtype in set(frame.dtypes)
        )
        if is_few:  # one small copy is quicker than a view of each column
            return np.array(frame.rows(), dtype=np.float64)
        named = zip(frame.columns, frame.iter_columns(), strict=True)
    else:
        named = zip(frame.column_names, frame.columns, strict=True)
    return ColumnStack([_as_numbers(column, f"Column {name!r}") for name, column in named])


def _as_numbers(values: Any, what: str) -> Array:
    if is_tensor(values) and not values.is_complex():
        return values.detach()
    if is_dask(values):
        from fitline.design.distributed import as_dask_array

        return as_dask_array(values)
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    is_series = hasattr(values, "iloc") or hasattr(values, "to_frame")
    array = np.asarray(values.to_numpy() if is_series else values)
    if array.dtype.kind in _NUMERIC:
        return array
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported. {what} must hold real numbers.")
    if array.dtype.kind in "OUS":
        try:
            if hasattr(values, "iloc"):
                return values.to_numpy(np.float64, na_value=np.nan)
            return array.astype(np.float64)
        except (TypeError, ValueError):
            pass
    raise InputError(
        f"{what} holds text or dates, such as {array.flat[0]!r}, not numbers. {_ENCODE}"
    )


def match_columns(estimator: Any, given: Any, X: Array, reset: bool) -> None:
    """Learn the number and names of the columns, or check them against those of the fit."""
    learnt = vars(estimator)
    if type(given) is np.ndarray and "feature_names_in_" not in learnt:
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if estimator.n_features_in_ == X.shape[1]:
            return
    names, seen = getattr(given, "columns", None), learnt.get("feature_names_in_")
    if not reset and names is not None and seen is not None:
        names = list(names)
        if names == seen.tolist():
            return
        if sorted(map(str, names)) == sorted(seen):
            j = next(j for j, name in enumerate(names) if name != seen[j])
            raise InputError(
                "The feature names should match those that were passed during fit.\n"
                "Feature names must be in the same order as they were in fit.\n"
                f"Column {j} is {names[j]!r}, not {seen[j]!r}. "
                "Pass X[list(model.feature_names_in_)]."
            )
    try:
        validate_data(estimator, _heading(given, X), reset=reset, skip_check_array=True)
    except ValueError as error:
        raise InputError(
            f"{error}\nPass the columns that the model was fitted on.".lstrip()
        ) from None


def _heading(given: Any, X: Array) -> Any:
    """Something with the input's columns that scikit-learn can read without touching its rows."""
    if not hasattr(given, "columns"):
        return np.empty((0, X.shape[1]))
    return given._meta if is_dask(given) else given


def as_targets(y: Any, n_rows: int, owner: str) -> Array:
    _require_target(y, owner)
    if is_sparse(y):
        raise InputError("y is sparse. Pass y.toarray().")
    y = as_float64(_as_numbers(y, "y"))
    if y.ndim not in (1, 2) or (y.ndim == 2 and not y.shape[1]):
        raise InputError(
            f"y has the shape {y.shape}. Pass one number, or one row of them, per row."
        )
    check_length("y", len(y), n_rows)
    return y


def as_labels(y: Any, n_rows: int, owner: str) -> Labels:
    _require_target(y, owner)
    if is_tensor(y) or is_dask(y):
        y = _as_numbers(y, "y")
    elif not hasattr(y, "shape") and not isinstance(y, list | tuple):
        y = np.asarray(y)
    if len(np.shape(y[:1]) if isinstance(y, list | tuple) else y.shape) != 1:
        y = as_one_column(y)
    try:
        labels = _read_labels(y)
    except InputError as error:
        prefix = "Unknown label type: " if "continuous" in str(error) else "Input "
        raise InputError(f"{prefix}{error}") from None
    check_length("y", labels.n_rows, n_rows)
    return labels


def _read_labels(y: Any) -> Labels:
    if is_tensor(y):
        found, codes = y.unique(return_inverse=True)
        return Labels(read_labels(to_numpy(found), "y").classes, codes)
    if is_dask(y):
        from fitline.design.distributed import distinct

        classes = read_labels(distinct(y), "y").classes
        if y.dtype.kind == "i" and classes.tolist() == list(range(len(classes))):
            return Labels(classes, y)
        return Labels(classes, y.map_blocks(classes.searchsorted, dtype=np.intp))
    classes, codes = read_labels(y, "y")
    return Labels(classes, codes.astype(np.intp, copy=False))


def as_one_column(y: Any) -> Array:
    y = _as_numbers(y, "y") if is_tensor(y) or is_dask(y) else np.asarray(y)
    if y.shape[1:] != (1,):
        raise InputError(f"y should be a 1d array, but has the shape {y.shape}. Pass one column.")
    warn(
        "A column-vector y was passed when a 1d array was expected. Pass y.ravel().",
        DataConversionWarning,
    )
    return y[:, 0]


def as_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return None
    weight = as_float64(_as_numbers(sample_weight, "sample_weight"))
    weight = np.full(n_rows, float(weight)) if weight.ndim == 0 else weight
    if weight.ndim != 1:
        raise InputError(f"sample_weight has the shape {weight.shape}. Pass one number per row.")
    check_length("sample_weight", len(weight), n_rows)
    least, most = float(weight.min()), float(weight.max())
    if not (least >= 0 and most < np.inf):
        weight = to_numpy(weight)
        row = int(np.argmin((weight >= 0) & (weight < np.inf)))
        raise InputError(
            f"sample_weight is {weight[row]} at row {row}, but a weight cannot be negative, NaN or "
            "infinite. Use 0 to leave a row out."
        )
    if most == 0:
        raise InputError("Every sample_weight is zero. Give at least one row a non-zero weight.")
    return weight


def check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise InputError(
            f"Found inconsistent numbers of samples: X has {n_rows} rows but {name} has {length}. "
            f"Pass one {name} for each row."
        )


def _require_target(y: Any, owner: str) -> None:
    if y is None:
        raise InputError(f"{owner} requires y to be passed, but the target y is None.")
