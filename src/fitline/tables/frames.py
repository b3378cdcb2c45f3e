"""Tables whose columns have types already: Parquet, pandas, polars and Arrow."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from fitline.design.arrays import is_dask
from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Column, Rows
from fitline.tables.numbers import spelt
from fitline.tables.pieces import SHARE_BYTES, Part, Piece, Pieces, piece_rows


def library_of(data: Any) -> str:
    """The word "pandas" or "polars" for their tables, found without importing either."""
    modules = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return next(iter(modules & {"pandas", "polars"}), "")


def open_frame(data: Any, label: str = "the table") -> Part:
    library = library_of(data)
    if is_dask(data) and hasattr(data, "columns") and data.ndim == 2:
        return _open_dask(data)
    if library == "pandas" and data.ndim == 2:
        header = list(map(str, data.columns))
        return _sliced(label, header, len(data), lambda a, b: _from_pandas(data.iloc[a:b]))
    if library == "polars" and hasattr(data, "height"):
        return _sliced(
            label, data.columns, len(data), lambda a, b: _one_batch(data[a:b].to_arrow())
        )
    if isinstance(data, pa.Table | pa.RecordBatch):
        table = pa.table(data)
        return _sliced(label, table.column_names, len(table), lambda a, b: _one_batch(table[a:b]))
    raise InputError(
        f"Cannot read a {type(data).__name__} as a table. "
        "Give a file's path, a pandas, polars or Dask DataFrame, or an Arrow Table."
    )


def _sliced(label: str, header: list[str], n_rows: int, rows: Callable[[int, int], Rows]) -> Part:
    def pieces() -> Iterator[Piece]:
        size = piece_rows(len(header))
        for start in range(0, n_rows, size):
            load = partial(lambda start, _: rows(start, start + size), start)
            yield Piece(load, partial(_locate, label, start), min(1, (start + size) / n_rows))

    return Part("The table", header, pieces)


def _open_dask(data: Any) -> Part:
    import dask

    def shares() -> list[Any]:
        opened = dask.delayed(_open_partition)
        return [opened(part, number) for number, part in enumerate(data.to_delayed())]

    def pieces() -> Iterator[Piece]:
        for share in shares():
            yield from share.compute()()

    return Part("The table", list(map(str, data.columns)), pieces, shares)


def _open_partition(frame: Any, number: int) -> Pieces:
    return open_frame(frame, f"partition {number}").pieces


def _from_pandas(frame: Any) -> Rows:
    columns = [_pandas_column(series) for _, series in frame.items()]
    return pa.RecordBatch.from_arrays(columns, list(map(str, frame.columns)))


def _pandas_column(series: Any) -> Column:
    try:
        column = pa.array(series)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # mixed objects
        column = None
    if column is None or isinstance(column.type, pa.BaseExtensionType):
        cells = zip(series, series.isna(), strict=True)
        return arrow.from_texts(["" if missing else spelt(cell) for cell, missing in cells])
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _one_batch(table: Any) -> Rows:
    return table.combine_chunks().to_batches()[0]


def open_parquet(path: Path, label: str) -> Part:
    from pyarrow.parquet import ParquetFile

    with _reading(label), ParquetFile(path) as file:
        header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
    starts = list(accumulate(sizes, initial=0))

    def pieces(groups: list[int]) -> Iterator[Piece]:
        start = starts[min(groups, default=0)]
        with _reading(label), ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            for rows in file.iter_batches(piece_rows(len(header)), groups, header):
                progress = (start + len(rows)) / max(1, starts[-1])
                yield Piece.of(rows, partial(_locate, label, start), progress)
                start += len(rows)

    def shares() -> list[Pieces]:
        runs = groupby(range(len(sizes)), lambda i: 8 * len(header) * starts[i] // SHARE_BYTES)
        return [partial(pieces, list(groups)) for _, groups in runs]

    return Part(label, header, partial(pieces, list(range(len(sizes)))), shares)


@contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {label} as Parquet; it may be damaged: {error}") from None


def _locate(label: str, start: int, row: int) -> str:
    return f"row {start + row + 1:,} of {label}"
