"""What callers say about a table, and what they learn of its columns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from fitline.errors import InputError

Kind = Literal["number", "date", "level", "text", "empty"]

MAX_COLUMNS = 100_000
MAX_LEVELS = 10_000  # a column of words with more is free text
MAX_ASKED_LEVELS = 2_000_000  # for a column that was asked for as categorical
FEW_VALUES = 12


@dataclass(frozen=True)
class ReadOptions:
    """How a file is written, where it cannot say so itself."""

    encoding: str | None = None  # a codec name; None is UTF-8
    decimal: str | None = None  # "." or ","
    date_format: str | None = None  # as for `datetime.strptime`
    sheet: str | None = None  # None is the first sheet that has the header

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        try:
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding {self.encoding!r} is not a text encoding. "
                "Common ones are utf-8, cp1252, gb18030 and utf-16."
            ) from None
        if self.date_format is not None and not _is_date_format(self.date_format):
            raise InputError(
                f"--date-format {self.date_format!r} is not a date format. "
                "Write it like '%d/%m/%Y' or '%m/%d/%y %H:%M'."
            )

    def style_of(self, kind: Kind) -> str | None:
        return self.decimal if kind == "number" else self.date_format


def _is_date_format(form: str) -> bool:
    day = datetime(2001, 2, 3, tzinfo=UTC)
    try:
        return datetime.strptime(day.strftime(form), form).year == day.year
    except Exception:  # a repeated directive raises the regular expression module's error
        return False


@dataclass(frozen=True)
class Field:
    """All that is needed to read a column again from another table. A model should keep it.

    As a float, a "number" is itself, a "date" is days since 1970-01-01 (the time of day is the
    fraction; a time with a zone is taken in UTC), and a "level" is its position in `levels`.
    Missing is NaN. A "text" column has too many levels to list, and an "empty" one has no values:
    both are all NaN.
    """

    name: str  # as in the header, without stray spaces
    kind: Kind
    levels: tuple[str, ...] = ()  # sorted (as numbers if all are), in their commonest spelling
    style: str = ""  # the decimal mark or date order learnt; it settles a cell that reads two ways
    # Of a number. They show when another table measures it on another scale.
    unit: str = ""  # the sign written beside it, such as "%" or "kg"
    largest: float = 0.0  # in absolute value


@dataclass(frozen=True)
class Profile:
    """One column, described without a look at any other. Counts are over all rows."""

    field: Field
    n_present: int
    n_missing: int
    # Levels (booleans are the levels "false" and "true") and the few values of a number or date.
    counts: tuple[int, ...] = ()  # the rows that hold each of `levels`, or each of `values`
    values: tuple[float, ...] = ()  # sorted; empty if there are more than 12. One: a constant
    # Numbers and dates. They are finite: an infinite cell is an error.
    minimum: float = math.nan
    maximum: float = math.nan
    mean: float = math.nan
    sd: float = math.nan  # divided by n, not n - 1
    whole: bool = False  # no value has a fraction (for dates: no time of day)
    increasing: bool = False  # none is missing and each exceeds the last, as row numbers do
    # Distinct values per value present, near 1 for ids and free text. It is exact for levels, and
    # taken from the first 10,000 rows for numbers and dates; for "text" it is 1.
    distinct_share: float = 0.0
    mean_length: float = 0.0  # of levels and text, in characters

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def kind(self) -> Kind:
        return self.field.kind

    @property
    def levels(self) -> tuple[str, ...]:
        return self.field.levels
