"""Dates as people write them, as days since 1970."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitline.design.arrays import Floats
from fitline.tables.arrow import Column, from_numpy, matches, to_floats

ORDERS = ("dmy", "mdy")

_DAY = 86_400
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, None)
} | {"sept": 9}
_NAME = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_ORDINAL = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"(?:[ \x{202f}]?(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
# `first` and `next` are the day and the month, in an order that only the whole column can tell.
_SPELLINGS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"(?P<first>\d\d?)[-/](?P<next>\d\d?)[-/]{_YEAR}",
    r"(?P<first>\d\d?)\. ?(?P<next>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<first>\d\d)\.(?P<next>\d\d)\.(?P<year>\d\d)",
    r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月(?: ?(?P<day>\d\d?) ?[日号])?",
    rf"{_ORDINAL}[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
    rf"{_NAME}[-/ ]{_ORDINAL}(?:, ?|[-/ ]){_YEAR}",
    rf"{_NAME}[-/ ](?P<year>\d{{4}})",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])",
)
_SHORT_NAMES = "|".join(name[:3] for name in _MONTHS.split())
_ROUGH_SHAPE = rf".{{0,24}}(?:\d[-/.] ?\d+[-/.] ?\d|\d{{4}}|(?:{_SHORT_NAMES}).*\d\d).{{0,40}}"


def native_days(column: Column) -> Floats:
    """From Arrow's own dates and timestamps."""
    if not pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[column.type.unit]
    return to_floats(column.cast(pa.int64())) / (ticks * _DAY)


def parse_dates(texts: Column, form: str | None) -> dict[str, Floats]:
    """Trimmed, lower-case texts under each order, and under `form` if given (NaN: no date)."""
    days = np.full((len(ORDERS), len(texts)), np.nan)
    left = np.flatnonzero(matches(texts, _ROUGH_SHAPE))
    for spelling in _SPELLINGS:
        if not len(left):
            break
        parts = pc.extract_regex(texts.take(from_numpy(left)), f"^{_WEEKDAY}{spelling}{_TIME}$")
        found = to_floats(parts.is_valid()) > 0
        if found.any():
            days[:, left[found]] = _days(parts.drop_null())
            left = left[~found]
    readings = dict(zip(ORDERS, days, strict=True))
    if form:
        readings[form] = _with_format(texts, form, readings)
    return {style: values for style, values in readings.items() if not np.isnan(values).all()}


def _days(parts: Column) -> list[Floats]:
    """The captured parts under each order."""
    part = {field.name: _part(parts.field(field.name)) for field in parts.type}
    year = part["year"]
    short = to_floats(pc.binary_length(parts.field("year"))) == 2
    year = np.where(short, year + np.where(year < 69, 2000, 1900), year)
    time = _time_of_day(part)
    if "first" in part:
        pairs = [(part["next"], part["first"]), (part["first"], part["next"])]
        return [_calendar_days(year, month, day) + time for month, day in pairs]
    day = np.nan_to_num(part.get("day", np.nan), nan=1)
    return [_calendar_days(year, part["month"], day) + time] * 2


def _part(texts: Column) -> Floats:
    """Digits and month names as numbers, "a" (m.) as 0, "p" as 12, and NaN where left out."""
    words = {"": np.nan, "a": 0, "p": 12, **_MONTH_NUMBERS}
    encoded = texts.dictionary_encode()
    values = [words.get(text, text) for text in encoded.dictionary.to_pylist()]
    return np.array(list(map(float, values)))[to_floats(encoded.indices).astype(np.intp)]


def _time_of_day(part: dict[str, Floats]) -> Floats:
    hour, minute, second, zone, zone_minute = (
        np.nan_to_num(part[name]) for name in ("hour", "minute", "second", "zone", "zone_minute")
    )
    valid = (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(np.isnan(part["half"]), hour, hour % 12 + part["half"])
    minutes = 60 * (hour - zone) + minute - np.copysign(zone_minute, zone)
    return np.where(valid, (60 * minutes + second) / _DAY, np.nan)


def _calendar_days(year: Floats, month: Floats, day: Any) -> Floats:
    months = (12 * (year - 1970) + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = (first.astype("datetime64[D]").astype(float) for first in (months, months + 1))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(valid, start + day - 1, np.nan)


def _with_format(texts: Column, form: str, readings: dict[str, Floats]) -> Floats:
    """`strptime` is slow, so it gets only what the usual spellings would miss or misread."""
    usual = re.match(r"%d\W%m\W%[yY]|%m\W%d\W%[yY]|%Y\W%m\W%d", form)
    days = readings["dmy" if form.find("%d") < form.find("%m") else "mdy"].copy()
    if not usual or form.startswith("%Y"):
        days[readings["dmy"] != readings["mdy"]] = np.nan
    pattern = re.sub("%.", ".+", re.sub(r"[^%\w]", ".+", form)).lower()
    rows = np.flatnonzero(matches(texts, pattern) & (np.isnan(days) | (not usual)))
    for row, text in zip(rows, texts.take(from_numpy(rows)).to_pylist(), strict=True):
        try:
            moment = datetime.strptime(text.upper(), form)
        except ValueError:
            continue
        days[row] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _DAY
    return days
