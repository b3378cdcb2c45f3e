"""Spreadsheets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Column
from fitline.tables.pieces import HEADER_SEARCH_ROWS, Part, Piece, find_header, piece_rows
from fitline.tables.spelling import SPACES, listed, name_key, shown

MAX_SHEET_BYTES = 1 << 29


def open_sheet(
    path: Path, label: str, sheet: str | None, wanted: Sequence[str], keep_blank: bool
) -> Part:
    """The sheet asked for, else the first that names the most of `wanted`."""
    _check_size(path, label)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [n for n in book.sheet_names if sheet is None or name_key(n) == name_key(sheet)]
        if not names:
            raise InputError(
                f"{label} has no sheet {shown(str(sheet))}. "
                f"--sheet can be {listed(book.sheet_names)}."
            )
        best: tuple[tuple[int, bool], Part] | None = None
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=True)
            named, part = _part(cells, f"{label}, sheet {shown(name)}", wanted, keep_blank)
            if best is None or (named, bool(part.header)) > best[0]:
                best = (named, bool(part.header)), part
            if named == len(wanted):
                break
    except CalamineError as error:
        raise InputError(
            f"Cannot read {label} as a spreadsheet ({error}). Save it again as xlsx or CSV, "
            "without any stray cells far from the table."
        ) from None
    assert best
    return best[1]


def _check_size(path: Path, label: str) -> None:
    """A sheet is loaded whole, and a small file can unpack to a vast one."""
    with suppress(BadZipFile, NotImplementedError, UnicodeError), ZipFile(path) as archive:
        if any(member.file_size > MAX_SHEET_BYTES for member in archive.infolist()):
            raise InputError(
                f"A sheet of {label} unpacks to over {MAX_SHEET_BYTES >> 20} MB, which is the "
                "limit. Save it as CSV, which can be of any length."
            )


def _part(
    cells: CalamineSheet, label: str, wanted: Sequence[str], keep_blank: bool
) -> tuple[int, Part]:
    rows: list[list[Any]] = cells.to_python()
    above, left = cells.start or (0, 0)
    head = [list(map(_text, row)) for row in rows[:HEADER_SEARCH_ROWS]]
    top, named, _ = find_header(head, wanted)
    header = head[top] if head else []
    # A cell that is merged downwards shows its value in each of its rows.
    for (first, column), (last, _) in cells.merged_cell_ranges or ():
        if first - above > top and 0 <= column - left < len(header):
            for row in rows[first - above + 1 : last - above + 1]:
                row[column - left] = rows[first - above][column - left]
    filled = [i for i in range(top + 1, len(rows)) if any(str(c).strip(SPACES) for c in rows[i])]
    if keep_blank and filled:
        filled = list(range(top + 1, filled[-1] + 1))

    def locate(start: int, row: int) -> str:
        return f"row {above + filled[start + row] + 1:,} of {label}"

    def pieces() -> Iterator[Piece]:
        if filled:
            columns = zip(*(rows[i] for i in filled), strict=True)
            table = pa.RecordBatch.from_arrays(list(map(_column, columns)), header)
            size = piece_rows(len(header))
            for start in range(0, len(filled), size):
                yield Piece.of(table[start : start + size], partial(locate, start))

    return named, Part(label, header, pieces)


def _column(cells: Sequence[Any]) -> Column:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return arrow.from_numpy(np.array([np.nan if c == "" else c for c in cells], float))
    return arrow.from_texts(list(map(_text, cells)))


def _text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
