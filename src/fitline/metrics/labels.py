"""Labels of any type as small whole numbers."""

from __future__ import annotations

import numbers
import sys
from typing import Any, NamedTuple

import numpy as np

from fitline.design.arrays import Array, is_sparse
from fitline.errors import InputError
from fitline.metrics.inputs import as_array, check_vector, finite_range
from fitline.metrics.passes import PIECE, mapped, over_pieces

_SAMPLE = 2048
_FEW_ROWS = 300


class Labels(NamedTuple):
    """Row i has the label `classes[codes[i]]`. Classes are sorted.

    For an indicator matrix, `codes` is the matrix and `classes` numbers its columns.
    """

    classes: Array
    codes: Array

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[0])

    @property
    def is_multilabel(self) -> bool:
        return bool(self.codes.ndim == 2)

    def within(self, classes: Array) -> Array:
        """The codes as positions in sorted `classes`, which hold all of these."""
        if len(classes) == len(self.classes):
            return self.codes
        return _recoded(self.codes, classes.searchsorted(self.classes))

    def equal_to(self, label: Any) -> Array:
        """Which rows have this label."""
        known = self.classes.tolist()
        if label not in known:
            return np.zeros(self.n_rows, bool)
        code = known.index(label)
        return mapped(lambda codes: codes == code, bool, self.codes)


def read_labels(values: Any, name: str) -> Labels:
    """A vector of labels, or a 0/1 matrix with a column for each label."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], str):
        return _from_objects(values, name)
    if not isinstance(values, np.ndarray):
        if is_sparse(values) and values.ndim == 2 and values.shape[1] > 1:
            matrix = sys.modules["scipy.sparse"].csr_array(values)
            _check_indicator(matrix.data, name)
            return Labels(np.arange(matrix.shape[1]), matrix.astype(bool))
        if (labels := _from_series(values, name)) is not None:
            return labels
    array = as_array(values, name)
    if array.ndim == 2:
        _check_indicator(array, name)
        return Labels(np.arange(array.shape[1]), array.astype(bool, copy=False))
    if not len(array):
        return Labels(array, np.zeros(0, np.intp))
    if array.dtype.kind in "biuf":
        return _from_numbers(array, name)
    if array.dtype.kind in "US" and isinstance(values, np.ndarray):
        return _by_lookup(array)
    # NumPy would have turned the numbers of a mixed list into text.
    return _from_objects(np.asarray(values, object).ravel().tolist(), name)


def read_single_labels(values: Any, name: str) -> Labels:
    labels = read_labels(values, name)
    check_vector(labels.codes, name)
    return labels


def union(ours: Array, theirs: Array, names: str) -> Array:
    """The sorted classes of both."""
    if not len(theirs) or ours.tolist() == theirs.tolist():
        return ours
    if not len(ours):
        return theirs
    check_comparable(ours, theirs, names)
    return np.array(sorted({*ours.tolist(), *theirs.tolist()}), np.result_type(ours, theirs))


def positions(wanted: Any, classes: Array) -> tuple[Array, Array]:
    """The labels asked for, and where each is in `classes`: −1 if it is absent."""
    wanted = as_array(list(wanted) if isinstance(wanted, set | range) else wanted, "labels")
    if not len(wanted):
        raise InputError("labels is empty. Name at least one label.")
    if len(set(wanted.tolist())) < len(wanted):
        raise InputError("labels names a label more than once. List each just once.")
    check_comparable(wanted, classes, "labels and y_true")
    place = {label: i for i, label in enumerate(classes.tolist())}
    return wanted, np.array([place.get(label, -1) for label in wanted.tolist()])


def check_comparable(ours: Array, theirs: Array, names: str) -> None:
    if len(ours) and len(theirs) and _kind(ours.item(0)) != _kind(theirs.item(0)):
        raise InputError(
            f"Mix of label types: {names} hold {_kind(ours.item(0))} labels and "
            f"{_kind(theirs.item(0))} labels, which never match. Convert one to the other's type."
        )


def positive_label(classes: Array, pos_label: Any) -> Any:
    """The positive class: 1 among 0/1 or −1/1, otherwise the one that the caller names.

    It may be absent, as from a block of a longer table, unless there are exactly two classes.
    """
    known = classes.tolist()
    if pos_label is None:
        if not (set(known) <= {0, 1} or set(known) <= {-1, 1}):
            raise InputError(
                f"y_true has the labels {known[:10]} and pos_label is not specified. Say which "
                "label is positive with pos_label."
            )
        return 1
    if len(known) == 2 and pos_label not in known:
        raise InputError(f"pos_label={pos_label!r} is not a valid label. Use one of {known}.")
    check_comparable(np.array([pos_label]), classes, "pos_label and y_true")
    return pos_label


def _kind(label: object) -> str:
    if isinstance(label, str):
        return "text (string)"
    return "number" if isinstance(label, numbers.Number | np.bool_) else type(label).__name__


def _check_indicator(cells: Array, name: str) -> None:
    if cells.dtype != bool and not all(over_pieces(lambda c: ((c == 0) | (c == 1)).all(), cells)):
        raise InputError(
            f"{name} has several columns, with values other than 0 and 1. Pass one label a row "
            "(for probabilities, the most probable class), or a 0/1 column for each label."
        )


def _from_numbers(values: Array, name: str) -> Labels:
    low, high = finite_range(values, name)
    if values.dtype.kind == "f" and any(over_pieces(lambda v: (v != np.rint(v)).any(), values)):
        raise InputError(
            f"{name} holds continuous values, not class labels. Apply a threshold to scores "
            "first, or use a regression metric."
        )
    low, high = int(low), int(high)
    span = high - low + 1
    if span > max(len(values), _SAMPLE) or max(high, -low) > 2**53:
        return _by_lookup(values)
    if low == 0 and values.dtype.kind == "i":
        codes = values
    else:
        codes = mapped(lambda v: v.astype(np.intp, copy=False) - low, _code_type(span), values)
    classes = np.arange(low, high + 1).astype(values.dtype, copy=False)
    if span <= 2 or np.count_nonzero(np.bincount(codes[: _SAMPLE + 20 * span])) == span:
        return Labels(classes, codes)
    present = np.zeros(span, bool)
    list(over_pieces(lambda piece: present.put(piece, True), codes))
    return Labels(classes[present], _recoded(codes, present.cumsum() - present))


def _by_lookup(values: Array) -> Labels:
    """Look rows up among the classes of a sample, and sort only those that are not found."""
    classes = np.unique(values[:: len(values) // _SAMPLE + 1])
    if len(values) < _SAMPLE:
        return Labels(classes, classes.searchsorted(values))
    slots = np.zeros(1 << 16, np.intp)
    slots[_hashed(classes)] = np.arange(len(classes))
    codes = mapped(lambda piece: slots.take(_hashed(piece)), np.intp, values)
    missed = mapped(lambda v, c: classes.take(c) != v, bool, values, codes)
    if not missed.any():
        return Labels(classes, codes)
    rare, rare_codes = np.unique(values[missed], return_inverse=True)
    everything = np.union1d(classes, rare)
    codes = Labels(classes, codes).within(everything).astype(np.intp, copy=False)
    codes[missed] = everything.searchsorted(rare)[rare_codes]
    return Labels(everything, codes)


def _hashed(values: Array) -> Array:
    """Sixteen bits from each value's bytes."""
    word = np.uint8 if values.itemsize % 4 else np.uint32
    words = np.ascontiguousarray(values).view(word).reshape(len(values), -1)
    factors = np.full(words.shape[1], 0x9E3779B1, np.uint32).cumprod(dtype=np.uint32)
    return (words @ factors) >> 16


def _from_objects(values: Any, name: str) -> Labels:
    try:
        distinct = list(set(values))
    except TypeError as error:
        raise InputError(f"{name} holds lists or the like. Pass one label a row.") from error
    place = {label: i for i, label in enumerate(distinct)}
    codes = np.fromiter(map(place.__getitem__, values), np.intp, len(values))
    return _from_distinct(distinct, codes, name)


def _from_series(series: Any, name: str) -> Labels | None:
    """A data frame library numbers its own text and categories faster than Python can."""
    if len(getattr(series, "shape", ())) != 1 or len(series) < _FEW_ROWS:
        return None
    if hasattr(series, "factorize") and series.dtype.kind == "O":
        codes, distinct = series.factorize()
        return _from_distinct(distinct.tolist() + [None] * int(codes.min() < 0), codes, name)
    polars = sys.modules.get("polars")
    if polars and isinstance(series, polars.Series):
        is_text = series.dtype in (polars.String, polars.Categorical, polars.Enum)
        if is_text and not series.null_count():
            distinct = series.unique().to_list()
            codes = series.cast(polars.Enum(distinct)).to_physical().to_numpy()
            return _from_distinct(distinct, codes, name)
    return None


def _from_distinct(distinct: list[Any], codes: Array, name: str) -> Labels:
    kinds = {_kind(label) for label in distinct}
    if kinds == {"number"}:
        classes = np.array(distinct)
        if classes.dtype.kind == "f":
            _from_numbers(classes.take(codes), name)  # refuses NaN and fractions
        return _sorted(classes, codes)
    if kinds & {"NoneType", "NAType", "NaTType"} or any(label != label for label in distinct):
        raise InputError(f"{name} contains missing labels (None or NaN). Drop those rows.")
    if len(kinds) > 1:
        raise InputError(f"{name} is a mix of label types {sorted(kinds)}. Convert them to one.")
    return _sorted(np.fromiter(distinct, object), codes)


def _sorted(classes: Array, codes: Array) -> Labels:
    order = classes.argsort()
    return Labels(classes[order], _recoded(codes, order.argsort()))


def _recoded(codes: Array, new_codes: Array) -> Array:
    if len(codes) <= PIECE:
        return new_codes.take(codes)
    return mapped(new_codes.take, _code_type(new_codes.max() + 1), codes)


def _code_type(n_classes: int) -> type:
    return np.int8 if n_classes < 128 else np.intp
