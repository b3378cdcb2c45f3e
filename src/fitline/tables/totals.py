"""Noticing a row of totals at the foot of a table, which would pass for a case."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Rows
from fitline.tables.cells import Cell, Locate
from fitline.tables.pieces import blank_rows
from fitline.tables.spelling import MISSING, level_key
from fitline.tables.spread import Spread

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|[合总總小共] *[计計]|总和|汇总) ?[:：]?"
)
_AVERAGE = re.compile(r"(average|mean|平均值?) ?[:：]?")
_LABEL_COLUMNS = 10
_FOOT_ROWS = 3  # notes may follow the totals


class Label(NamedTuple):
    """A word such as "Total" that is the first text in its row."""

    cell: Cell
    position: int


Foot = list[Label | None]  # for each of the last rows that are not blank


def foot_of(rows: Rows, locate: Locate) -> Foot:
    last = np.flatnonzero(~blank_rows(rows))[-_FOOT_ROWS:].tolist()
    columns = [rows.column(j) for j in range(min(rows.num_columns, _LABEL_COLUMNS))]
    return [
        _label((arrow.to_text(c[row : row + 1])[0].as_py() for c in columns), row, locate)
        for row in last
    ]


def _label(texts: Iterable[str], row: int, locate: Locate) -> Label | None:
    for position, text in enumerate(texts):
        key = level_key(text)
        if _TOTAL.fullmatch(key) or _AVERAGE.fullmatch(key):
            return Label(Cell(text, row, locate), position)
        if key not in MISSING and any(map(str.isalpha, key)):
            break
    return None


def occurrences(label: Label, rows: Rows) -> tuple[int, int]:
    """How many of the rows have this label's text in its column, and how many there are."""
    found = pc.equal(arrow.to_text(rows.column(label.position)), arrow.text_scalar(label.cell.text))
    return found.true_count, len(rows)


def check_foot(foot: Foot, count: Callable[[Label], Iterable[tuple[int, int]]]) -> None:
    """Refuse a label that no other row has. `count` gives `occurrences` for the whole file."""
    for label in filter(None, foot[-_FOOT_ROWS:]):
        times = n_rows = 0
        for found, length in count(label):
            times, n_rows = times + found, n_rows + length
            if times > 1:
                break
        # "Average" is also a common level, which a few rows may well hold only once.
        if times == 1 and (n_rows > 30 or _TOTAL.fullmatch(level_key(label.cell.text))):
            raise totals_error(str(label.cell))


@np.errstate(all="ignore")
def adds_up(last: Floats, spread: Spread, numbers: list[int]) -> bool:
    """Whether most of the numbers in the last row are the sums of those above."""
    above = spread.mean * spread.count - last
    telling = (spread.count > 5) & (np.abs(last) > 0)
    # In a column of 0 and 1, or one with a single large value, a match is no surprise.
    stands_out = np.abs(last) > 1.5 * np.abs(spread.mean)
    stands_out &= spread.squares + spread.count * spread.mean**2 < 1.9 * last**2
    sums = (telling & stands_out & np.isclose(last, above, rtol=1e-5, atol=0))[numbers].sum()
    enough = 2 if not np.isnan(last).any() else 1
    return bool(sums >= enough and 2 * sums >= telling[numbers].sum())


def totals_error(where: str) -> InputError:
    return InputError(
        f"The table seems to end in a totals row ({where}). Remove it, or move it up if it is data."
    )
