"""The rows that users pass: arrays, sparse matrices or data frames, handed on in the same kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import narwhals as nw
import numpy as np

from fitline.design.arrays import Array, Floats, Indices, is_sparse, to_numpy
from fitline.errors import InputError
from fitline.report.charts.marks import sample_note, some_rows

_MOST_CELLS = 1 << 22


class Data:
    def __init__(self, X: Any, y: Any) -> None:
        self._X = nw.from_native(X, eager_only=True, pass_through=True)
        self._is_frame = isinstance(self._X, nw.DataFrame)
        if not self._is_frame:
            matrix = X.tocsr() if is_sparse(X) else np.asarray(to_numpy(X))
            self._X = matrix[:, None] if matrix.ndim == 1 else matrix
        self.y, self.target = as_vector(y), target_name(y)
        if len(self._X.shape) != 2 or not 0 < self._X.shape[0] == len(self.y):
            raise InputError(
                f"X has the shape {self._X.shape} and y has {len(self.y)} values. Pass a table "
                "with a row for each value of y."
            )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def X(self) -> Any:
        return self._X.to_native() if self._is_frame else self._X

    @property
    def names(self) -> list[str]:
        if self._is_frame:
            return [str(name) for name in self._X.columns]
        return [f"x{j}" for j in range(self._X.shape[1])]

    def take(self, rows: Indices) -> Data:
        X = self._X[rows]
        return Data(X.to_native() if self._is_frame else X, self.y[rows])

    def sample(self) -> tuple[Data, str]:
        """Few enough rows to draw, and a note if they are not all."""
        rows = some_rows(len(self))
        return self.take(rows), sample_note(len(rows), len(self))

    def position(self, column: int | str) -> int:
        names = self.names
        if column in names:
            return names.index(str(column))
        if isinstance(column, int | np.integer) and 0 <= column < len(names):
            return int(column)
        raise InputError(f"X has no column {column!r}. Pass one of {names[:20]}, or its position.")

    def column(self, j: int) -> Floats:
        try:
            return np.asarray(self._values(j), np.float64)
        except (TypeError, ValueError):
            raise InputError(
                f"The column {self.names[j]!r} does not hold numbers. Choose one that does."
            ) from None

    def predicted(self, predict: Callable[[Any], Array], values: Mapping[int, Floats]) -> Array:
        """Predictions for these values of some columns, the others being held at typical ones."""
        size = max(1, _MOST_CELLS // self._X.shape[1])
        starts = range(0, len(next(iter(values.values()))), size)
        pieces = ({j: each[at : at + size] for j, each in values.items()} for at in starts)
        return np.concatenate([predict(self._typical_but(piece)) for piece in pieces])

    def _typical_but(self, values: Mapping[int, Floats]) -> Any:
        n_rows = len(next(iter(values.values())))
        if not self._is_frame:
            X = np.tile(np.asarray(self._X.mean(axis=0), np.float64).ravel(), (n_rows, 1))
            X[:, list(values)] = np.column_stack(list(values.values()))
            return X
        columns = []
        for j, series in enumerate(self._X.iter_columns()):
            if j in values or series.dtype.is_float():
                held = values[j] if j in values else np.full(n_rows, float(series.mean()))
                columns.append(nw.new_series(series.name, held, backend=series.implementation))
            elif series.dtype.is_integer():  # perhaps codes, so it must be a value that occurs
                ordered = series.drop_nulls().sort()
                columns.append(ordered[np.full(n_rows, len(ordered) // 2)])
            else:
                columns.append(series.drop_nulls().mode()[np.zeros(n_rows, np.intp)])
        by_name = {series.name: nw.maybe_reset_index(series) for series in columns}
        return nw.from_dict(by_name).to_native()

    def _values(self, j: int) -> Array:
        if self._is_frame:
            return self._X[:, j].to_numpy()
        return self._X[:, [j]].toarray()[:, 0] if is_sparse(self._X) else self._X[:, j]


def as_vector(values: Any) -> Array:
    vector = np.asarray(to_numpy(values))
    if vector.ndim == 0 or vector.size != len(vector):
        raise InputError(
            f"A chart shows one target, not the shape {vector.shape}. Pass one column."
        )
    return vector.reshape(-1)


def target_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"


def held_note(note: str, data: Data, n_shown: int) -> str:
    held = "other columns held at typical values" * (len(data.names) > n_shown)
    return "; ".join(filter(None, (note, held))).capitalize()
