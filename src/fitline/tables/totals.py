"""Noticing a row of totals at the foot of a table, which would pass for a case."""

from __future__ import annotations

import re
from collections.abc import Container

import numpy as np

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Rows
from fitline.tables.cells import Cell, Locate
from fitline.tables.spelling import MISSING, level_key
from fitline.tables.spread import Spread

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|[合总總小共] *[计計]|总和|汇总) ?[:：]?"
)
_AVERAGE = re.compile(r"(average|mean|平均值?) ?[:：]?")
_LABEL_COLUMNS = 10
_FOOT_ROWS = 3  # notes may follow the totals


def totals_label(rows: Rows, locate: Locate, levels: Container[str]) -> Cell | None:
    """A word such as "Total" that is the first text in one of the last rows, and in no other."""
    start = max(0, len(rows) - _FOOT_ROWS)
    columns = [rows.column(j) for j in range(min(rows.num_columns, _LABEL_COLUMNS))]
    foot = [arrow.to_text(column[start:]).to_pylist() for column in columns]
    for row, texts in enumerate(zip(*foot, strict=True), start):
        for column, text in zip(columns, texts, strict=True):
            key = level_key(text)
            # "Average" is also a common level, which a few rows may well hold only once.
            label = _TOTAL.fullmatch(key) or (len(rows) > 30 and _AVERAGE.fullmatch(key))
            if label and key not in levels and arrow.to_text(column).to_pylist().count(text) == 1:
                return Cell(text, row, locate)
            if key not in MISSING and any(map(str.isalpha, key)):
                break
    return None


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
