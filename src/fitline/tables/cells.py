"""Every way to read one batch of one column, and the evidence for each.

A style is a decimal mark, a date order or a date format.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitline.design.arrays import Floats
from fitline.design.lazy import cached_property
from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Column, Mask
from fitline.tables.dates import ORDERS, native_days, parse_dates
from fitline.tables.numbers import MARKS, MAYBE_THOUSANDS, MULTIPLIERS, parse_numbers
from fitline.tables.schema import FEW_VALUES
from fitline.tables.spelling import MISSING_AS_TYPED, MISSING_IN_NUMBERS, SPACES, shown

Locate = Callable[[int], str]  # from a row of a batch to "line 7 of a.csv"; it may be slow

_MISSING = arrow.from_texts(sorted(MISSING_IN_NUMBERS))
_NULLS = arrow.from_texts(sorted(MISSING_AS_TYPED))
_C_NAN = r"[-+]?nan(\(\w*\))?"  # as C programs print it, and as Arrow's parser takes it
_NO_UNIT = frozenset({""})
_FIGURES = FEW_VALUES + 4


class Cell(NamedTuple):
    """An example for a message."""

    text: str
    row: int
    locate: Locate

    def __str__(self) -> str:
        return f"{shown(self.text)} at {self.locate(self.row)}"


@dataclass(slots=True)
class Evidence:
    """What some rows say of how their column is written. It merges in row order."""

    present: int = 0
    fits: dict[str, int] = field(default_factory=dict)  # the cells that each style can read
    misfits: dict[str, Cell] = field(default_factory=dict)  # the first that it cannot
    first: Cell | None = None
    two_ways: Cell | None = None  # the first that two styles read differently
    words: frozenset[str] = frozenset()  # a few distinct cells that no style reads
    figures: frozenset[str | float] = frozenset()  # and a few that some style does
    units: frozenset[str] = frozenset()  # "" for a number other than 0 that has none

    def add(self, other: Evidence) -> None:
        for style in self.fits.keys() ^ other.fits.keys():
            if cell := (other if style in self.fits else self).first:
                self.misfits.setdefault(style, cell)
        self.misfits = other.misfits | self.misfits
        self.present += other.present
        for style, count in other.fits.items():
            self.fits[style] = self.fits.get(style, 0) + count
        self.first = self.first or other.first
        self.two_ways = self.two_ways or other.two_ways
        self.units |= other.units
        if len(self.words) <= FEW_VALUES:
            self.words |= other.words
        if len(self.figures) <= FEW_VALUES:
            self.figures |= other.figures

    def rival_units(self) -> list[str]:
        """Those that cannot share a column. 12 beside $12 is no doubt, but 0.12 beside 12% is."""
        units = self.units if self.units & MULTIPLIERS else self.units - {""}
        return sorted(unit or "none" for unit in units) if len(units) > 1 else []

    def reads(self, style: str) -> bool:
        return self.fits.get(style, 0) == self.present


class Cells:
    """One batch of one column. Each distinct text is parsed once."""

    def __init__(self, column: Column, locate: Locate, date_format: str | None) -> None:
        self.is_categorical = pa.types.is_dictionary(column.type)  # as a data frame declares it
        if self.is_categorical:
            column = column.dictionary_decode()
        self._column, self._locate, self._date_format = column, locate, date_format

    @cached_property
    def distinct(self) -> tuple[Column, NDArray[Any]]:
        """The distinct texts in order of appearance, and each row's position among them."""
        encoded = arrow.to_text(self._column).dictionary_encode()
        return encoded.dictionary, arrow.view(encoded.indices, np.int32)

    def read(self) -> tuple[dict[str, Floats], Evidence]:
        """The values under each style that reads every cell, and the evidence."""
        kind = self._column.type
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            styles = (*ORDERS, self._date_format) if self._date_format else ORDERS
            return self._plainly(native_days(self._column), styles)
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            if not self._could_be_dates():
                return self._plainly(arrow.to_floats(self._column), MARKS)
        elif pa.types.is_decimal(kind):
            return self._plainly(arrow.to_floats(self._column.cast(pa.string())), MARKS)
        elif pa.types.is_duration(kind):
            moments = self._column.cast(pa.int64()).cast(pa.timestamp(kind.unit))
            return self._plainly(native_days(moments), MARKS)
        return self._plain_text() or self._any_text()

    def cell(self, row: int) -> Cell:
        return Cell(str(self._column[row]), row, self._locate)

    def _could_be_dates(self) -> bool:
        """Whether the date format is one like %Y%m%d, which whole numbers can match."""
        return bool(re.fullmatch(r"(%\w)+", self._date_format or ""))

    def _plainly(
        self, values: Floats, styles: tuple[str, ...]
    ) -> tuple[dict[str, Floats], Evidence]:
        missing = np.isnan(values)
        present = len(values) - int(np.count_nonzero(missing))
        if not present:
            return {}, Evidence()
        figures = frozenset(values[~missing][:_FIGURES].tolist())
        evidence = Evidence(
            present,
            dict.fromkeys(styles, present),
            first=self.cell(int(missing.argmin())),
            figures=figures,
            units=_NO_UNIT if any(figures) else frozenset(),
        )
        return dict.fromkeys(styles, values), evidence

    def _plain_text(self) -> tuple[dict[str, Floats], Evidence] | None:
        """The quick way, for numbers as programs write them."""
        if self._could_be_dates():
            return None
        texts = arrow.to_text(self._column)
        values = cast_plain(texts)
        if values is None or np.isinf(values).any():  # "INF" may be a level
            return None
        if b"." not in arrow.text_bytes(texts):
            return self._plainly(values, MARKS)
        for row, text in enumerate(map(str, texts[:32])):
            if re.search(r"[0-9]\.|\.[0-9]", text) and not MAYBE_THOUSANDS.fullmatch(text):
                readings, evidence = self._plainly(values, (".",))
                evidence.misfits[","] = self.cell(row)
                return readings, evidence
        return None

    def _any_text(self) -> tuple[dict[str, Floats], Evidence]:
        texts, codes = self.distinct
        keys = pc.utf8_lower(pc.utf8_trim(texts, SPACES))
        if not arrow.text_bytes(keys).isascii():
            keys = pc.replace_substring_regex(keys, "([0-9])([¹²³⁰-⁹])", r"\1^\2")  # not 10² as 102
            keys = pc.utf8_lower(pc.utf8_normalize(keys, "NFKC"))  # full-width digits and signs
        present = ~arrow.to_mask(pc.is_in(keys, _MISSING)) & ~arrow.matches(keys, _C_NAN)
        readings, units = self._parse(keys, present)
        unread = present & _unread(readings, len(keys))
        counts = np.bincount(codes, minlength=len(keys))
        evidence = Evidence(
            int(counts[present].sum()),
            first=self._first(present),
            two_ways=self._first(_differ(readings, MARKS) | _differ(readings, ORDERS)),
            words=_few(keys, unread),
            figures=_few(keys, present & ~unread),
            units=frozenset(units),
        )
        for style, values in readings.items():
            evidence.fits[style] = int(counts[~np.isnan(values)].sum())
            if misfit := self._first(present & np.isnan(values)):
                evidence.misfits[style] = misfit
        return {s: v[codes] for s, v in readings.items() if evidence.reads(s)}, evidence

    def _parse(self, keys: Column, present: Mask) -> tuple[dict[str, Floats], list[str]]:
        if not re.search(b"[0-9]", arrow.text_bytes(keys)):
            return {}, []
        readings, units = parse_numbers(keys)
        if self._date_format or (present & _unread(readings, len(keys))).any():
            readings |= parse_dates(keys, self._date_format)
        return readings, units

    def _first(self, among_distinct: Mask) -> Cell | None:
        if not among_distinct.any():
            return None
        return self.cell(int((self.distinct[1] == among_distinct.argmax()).argmax()))


def check_finite(values: Floats, suspects: Mask, names: list[str], locate: Locate) -> None:
    """`values` is columns × rows."""
    for j in np.flatnonzero(suspects):
        row = int(np.isinf(values[j]).argmax())
        raise InputError(
            f"Column {shown(names[j])} has an infinite number at {locate(row)}. "
            "Correct or empty that cell, or leave the column out with --drop."
        )


def cast_plain(texts: Column) -> Floats | None:
    """Texts as numbers, if each is missing or as a program would write it."""
    # A failing cast is slow, so the first cells decide which to try.
    head = texts[:8].to_pylist()
    filled = [text for text in head if text not in MISSING_AS_TYPED]
    with suppress(ValueError):  # Arrow's error is one too
        list(map(float, filled))
        if len(texts) < 4096 and len(filled) == len(head):
            with suppress(ValueError):
                return arrow.to_floats(texts)
        return arrow.to_floats(arrow.nullify(texts, _NULLS))
    return None


def _unread(readings: dict[str, Floats], size: int) -> Mask:
    unread = np.ones(size, bool)
    for values in readings.values():
        unread &= np.isnan(values)
    return unread


def _differ(readings: dict[str, Floats], pair: tuple[str, str]) -> Any:
    one, other = (readings.get(style, np.nan) for style in pair)
    return np.less(one, other) | np.greater(one, other)


def _few(texts: Column, chosen: Mask) -> frozenset[str]:
    rows = np.flatnonzero(chosen)[: FEW_VALUES + 1]
    return frozenset(texts.take(arrow.from_numpy(rows)).to_pylist())
