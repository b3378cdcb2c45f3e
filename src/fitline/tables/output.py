"""Results beside the rows that they are for, as a file or as the caller's kind of table."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitline.design.threads import ordered_map
from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Column, Rows
from fitline.tables.batches import Batch
from fitline.tables.cells import cast_plain
from fitline.tables.files import StrPath, replacing
from fitline.tables.frames import library_of
from fitline.tables.numbers import NUMBER
from fitline.tables.spelling import name_key

Results = Iterable[tuple[Batch, Mapping[str, NDArray[Any]]]]

_FORMULA = r"(?s:(?:[\t\r]|\s*[-=+@]).*)"
_HARMLESS = rf"(?i: *(?:{NUMBER}|[-+]|--) *)"


def write_results(results: Results, out: StrPath | None, inputs: Iterable[Any] = ()) -> None:
    """Write each batch's input columns, then its results, in bounded memory.

    `results` pairs each batch with arrays by name, a value for each row: numbers (NaN is written
    as missing), booleans or strings. A name that the input has too gains `_2`, `_3`, ...
    `out` is None for CSV on standard output, or a .csv or .parquet path, which is written as by
    `replacing` and must not be one of `inputs`.
    """
    try:
        _write(_joined(results), out, inputs)
    finally:
        if isinstance(results, Generator):  # so that its progress line is gone before any message
            results.close()


def _write(tables: Iterator[Rows], out: StrPath | None, inputs: Iterable[Any]) -> None:
    if out is None:
        sys.stdout.flush()
        _write_csv(tables, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    suffix = Path(out).suffix.lower()
    if suffix in (".xlsx", ".xls", ".json", ".gz", ".tsv", ".zip"):
        raise InputError(f"Cannot write a {suffix} file. End the name in .csv or .parquet.")
    with replacing(out, inputs) as file:
        (_write_parquet if suffix in (".parquet", ".pq") else _write_csv)(tables, file)


def attach_results(data: Any, results: Results) -> Any:
    """A new table: `data` (as given to `read_batches`) and the results, as for `write_results`.

    A pandas frame keeps its index and types, a polars frame stays one, and anything else, files
    included, gives an Arrow table.
    """
    library = library_of(data)
    if not library and not isinstance(data, pa.Table | pa.RecordBatch):
        return pa.Table.from_batches(list(_alike(_joined(results))))
    parts = [columns for _, columns in results]
    taken = data.columns if library else data.column_names
    new = {
        free: np.concatenate([part[name] for part in parts])
        for name, free in zip(parts[0], _free_names(parts[0], taken), strict=True)
    }
    if library == "pandas":
        data = data.copy(deep=False)
        for name, values in new.items():
            data[name] = values
        return data
    table = pa.table({name: arrow.from_numpy(values) for name, values in new.items()})
    if library == "polars":
        return data.hstack(type(data)(table))
    for name in new:
        data = pa.table(data).append_column(name, table[name])
    return data


def _free_names(names: Iterable[str], taken: Iterable[Any]) -> list[str]:
    used = {name_key(str(name)) for name in taken}
    free = []
    for name in names:
        candidates = chain([name], (f"{name}_{n}" for n in count(2)))
        free.append(next(c for c in candidates if name_key(c) not in used))
        used.add(name_key(free[-1]))
    return free


def _joined(results: Results) -> Iterator[Rows]:
    names: list[str] = []
    for batch, columns in results:
        given = batch.rows.schema.names
        names = names or given + _free_names(columns, given)
        new = [arrow.from_numpy(np.asarray(values)) for values in columns.values()]
        yield pa.RecordBatch.from_arrays(batch.rows.columns + new, names)


def _alike(tables: Iterator[Rows]) -> Iterator[Rows]:
    """Batches in the types of the first; those of several files may differ."""
    first = next(tables)
    yield first
    for rows in tables:
        try:
            yield rows if rows.schema == first.schema else rows.cast(first.schema)
        except pa.ArrowException as error:
            raise InputError(
                f"A column changes its type part of the way through ({error}). Write CSV instead."
            ) from None


def _write_parquet(tables: Iterator[Rows], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = _alike(tables)
    first = next(tables)
    with ParquetWriter(file, first.schema) as writer:
        for rows in chain([first], tables):
            writer.write_batch(rows)


def _write_csv(tables: Iterator[Rows], file: BinaryIO) -> None:
    first = next(tables)
    header = _csv_cells(arrow.from_texts(first.schema.names)).to_pylist()
    file.write(f"{','.join(header)}\n".encode())
    for lines in ordered_map(_csv_lines, chain([first], tables)):
        file.write(lines)


def _csv_lines(rows: Rows) -> bytes:
    *cells, last = map(_csv_cells, rows.columns)
    last = _concatenated(last, "\n")
    return arrow.text_bytes(pc.binary_join_element_wise(*cells, last, arrow.text_scalar(",")))


def _csv_cells(column: Column) -> Column:
    """Quoted where needed, and with an apostrophe before what a spreadsheet would run."""
    texts = arrow.to_text(column)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return texts
    data = arrow.text_bytes(texts)
    if any(start in data for start in (b"=", b"+", b"-", b"@", b"\t", b"\r")):
        texts = _defused(texts)
    if any(special in data for special in (b",", b'"', b"\n", b"\r", b";", b"\t")):
        quoted = _concatenated('"', pc.replace_substring(texts, '"', '""'), '"')
        texts = pc.if_else(pc.match_substring_regex(texts, '[,"\n\r;\t]'), quoted, texts)
    return texts


def _defused(texts: Column) -> Column:
    if cast_plain(texts) is not None and b"n" not in arrow.text_bytes(texts).lower():  # as in -inf
        return texts
    formulas = arrow.matches(texts, _FORMULA) & ~arrow.matches(texts, _HARMLESS)
    return pc.if_else(arrow.from_numpy(formulas), _concatenated("'", texts), texts)


def _concatenated(*parts: Column | str) -> Column:
    values = (arrow.text_scalar(part) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*values)
