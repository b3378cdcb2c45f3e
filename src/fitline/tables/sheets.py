"""Spreadsheets."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Column
from fitline.tables.numbers import spelt
from fitline.tables.pieces import HEADER_SEARCH_ROWS, Part, Piece, find_header, piece_rows
from fitline.tables.spelling import SPACES, listed, name_key, shown

MAX_SHEET_BYTES = 384 << 20
MAX_SHEET_CELLS = 20_000_000

_DECLARED_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>(?!</c>)')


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
    """A sheet is loaded whole, gaps included, and a small file can unpack to a vast one."""
    damaged = (BadZipFile, NotImplementedError, RuntimeError, UnicodeError, EOFError, zlib.error)
    with suppress(*damaged), ZipFile(path) as archive:
        for member in archive.infolist():
            if member.file_size > MAX_SHEET_BYTES:
                raise InputError(
                    f"A sheet of {label} unpacks to over {MAX_SHEET_BYTES >> 20} MB, which is the "
                    "limit. Save it as CSV, which can be of any length."
                )
            with archive.open(member) as xml:
                # The declared corner is quick to find, but it counts cells that are only coloured.
                if _is_vast(_DECLARED_CORNER.findall(head := xml.read(1 << 12))):
                    blocks = chain([head], iter(partial(xml.read, 1 << 20), b""))
                    if _is_vast(chain.from_iterable(map(_FILLED_CELL.findall, blocks))):
                        raise InputError(
                            f"A sheet of {label} spans over {MAX_SHEET_CELLS:,} cells, which is "
                            "the limit. Delete any stray cells far from the table, or save it as "
                            "CSV."
                        )


def _is_vast(cells: Iterable[tuple[bytes, bytes]]) -> bool:
    """Whether the rectangle from A1 that holds these column letters and rows is over the limit."""
    width = height = 0
    for letters, row in cells:
        width = max(width, reduce(lambda n, letter: 26 * n + letter - ord("@"), letters, 0))
        height = max(height, int(row))
        if width * height > MAX_SHEET_CELLS:
            return True
    return False


def _part(
    cells: CalamineSheet, label: str, wanted: Sequence[str], keep_blank: bool
) -> tuple[int, Part]:
    rows: list[list[Any]] = cells.to_python()
    above, left = cells.start or (0, 0)
    head = [list(map(spelt, row)) for row in rows[:HEADER_SEARCH_ROWS]]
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
    return arrow.from_texts(list(map(spelt, cells)))
