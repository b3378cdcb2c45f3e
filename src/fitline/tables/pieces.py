"""What every kind of input gives: a header, and pieces of rows that threads can load."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Mask, Rows
from fitline.tables.cells import Locate
from fitline.tables.schema import MAX_COLUMNS
from fitline.tables.spelling import SPACES, name_key

HEADER_SEARCH_ROWS = 200
SHARE_BYTES = 1 << 26


class Plain(NamedTuple):
    """Columns that are expected to hold plain numbers, which a text file can parse at once."""

    positions: frozenset[int] = frozenset()
    mark: str = "."


@dataclass(frozen=True)
class Piece:
    load: Callable[[Plain], Rows]
    locate: Locate
    progress: float = 1.0  # the share of its file that ends here

    @classmethod
    def of(cls, rows: Rows, locate: Locate, progress: float = 1.0) -> Piece:
        return cls(lambda _: rows, locate, progress)


Pieces = Callable[[], Iterator[Piece]]


@dataclass(frozen=True)
class Part:
    """One file or data frame."""

    label: str
    header: list[str]
    pieces: Pieces
    # Cuts the rows into long runs that other processes can load; None if only this one can.
    shares: Callable[[], list[Pieces]] | None = None
    # If no cell shows the decimal mark, 1.234 or 1,234 is read the English way if its mark is here.
    english_marks: str = "."
    is_padded: bool = False  # blank rows at its end may be no more than a spreadsheet's leavings

    def __post_init__(self) -> None:
        check_width(len(self.header), self.label)


def check_width(n_columns: int, label: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{label} has over {MAX_COLUMNS:,} columns, which is the limit. "
            "Keep fewer, or check that each row is on a line of its own."
        )


def piece_rows(n_columns: int) -> int:
    """Few enough rows to stay near the cache, and enough to repay the work done per column."""
    n_columns = max(n_columns, 1)
    return min(1 << 16, max((1 << 20) // n_columns, min(2048, (1 << 22) // n_columns)))


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[int, int, int]:
    """The row that names most of `wanted`, how many it names, and its number of filled cells.

    A title may name one too, so a row far narrower than another that does is passed over.
    """
    keys = {name_key(name) for name in wanted}
    named = [len(keys.intersection(map(name_key, set(row)))) for row in rows]
    filled = [sum(1 for cell in row if cell.strip(SPACES)) for row in rows]
    most = max(named, default=0)
    widest = max((n for n, count in zip(filled, named, strict=True) if count == most), default=0)
    for row, (count, width) in enumerate(zip(named, filled, strict=True)):
        if count == most and 2 * width > widest:
            under_a_full_row = width > 1 and max(filled[:row], default=0) >= width
            if most and under_a_full_row and _is_data(rows[row:], keys):
                return find_header(rows, [])
            return row, count, width
    return 0, 0, 0


def _is_data(rows: Sequence[Sequence[str]], keys: set[str]) -> bool:
    """Whether the name in the first row is a level: it recurs, or stands beside a fraction."""
    first, *below = rows
    places = [j for j, cell in enumerate(first) if name_key(cell) in keys]
    recurs = any(row[j : j + 1] == first[j : j + 1] for row in below for j in places[:1])
    return recurs or any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in first)


def blank_rows(rows: Rows) -> Mask:
    """Rows of nothing but separators and spaces. With one column, those are missing values."""
    blank = np.full(len(rows), rows.num_columns > 1)
    for position in range(rows.num_columns):
        if not blank.any():
            break
        column = rows.column(position)
        if column.type == pa.string():
            blank &= arrow.to_floats(pc.binary_length(pc.utf8_trim(column, SPACES))) == 0
        else:
            blank &= arrow.to_mask(column.is_null())
    return blank
