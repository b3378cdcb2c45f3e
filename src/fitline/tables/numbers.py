"""Numbers as people write them: 1,234.50  1.234,5  $ 12  (30)  7.5%."""

from __future__ import annotations

import re

import numpy as np
import pyarrow.compute as pc

from fitline.design.arrays import Floats
from fitline.tables.arrow import Column, from_numpy, matches, to_floats

MARKS = (".", ",")
MULTIPLIERS = frozenset({"%", "万", "万元", "亿元"})  # units that change what the figure means
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")

_GAP = "[ \xa0\u2009\u202f]"
_MONEY = r"(?:us|r|a|c|hk|nt)?\p{Sc}|usd|eur|gbp|cny|rmb|jpy|chf|kr\.?|zł|[万亿]?元|円"
_MEASURE = (
    "%|°[cf]|[mk]g|km/h|[mck]m[23]?|m[23]|ml|kwh?|lbs?|oz|sq ?ft|ft|mph"
    r"| [gml]\b|万|平方?米|公斤|公里|岁"
)
_UNIT = f"{_MONEY}|{_MEASURE}"
_SIGN = "[-+−–]"
_SHAPE = "[0-9.,'’ \xa0\u2009\u202f]*[0-9][.,]?(?:e[-+]?[0-9]+)?"
_BEFORE, _AFTER = f"(?:(?:{_MONEY}|%){_GAP}?)", f"(?:{_GAP}?(?:{_UNIT}))"
NUMBER = (
    f"(?:{_SIGN}?{_BEFORE}?|{_BEFORE}{_SIGN}){_SHAPE}{_AFTER}?"
    f"|{_BEFORE}?{_SHAPE}-"
    rf"|{_BEFORE}?\({_BEFORE}?{_SHAPE}{_AFTER}?\){_AFTER}?"
)


def spelt(cell: object) -> str:
    """A cell of a mixed column as text, in which a float cannot pass for thousands."""
    text = str(cell)
    if not isinstance(cell, float):
        return text
    return f"{text}0" if MAYBE_THOUSANDS.fullmatch(text) else text.removesuffix(".0")


def parse_numbers(texts: Column) -> tuple[dict[str, Floats], list[str]]:
    """Trimmed, lower-case texts under each decimal mark (NaN: no number), and their units."""
    shaped = matches(texts, NUMBER)
    if not shaped.any():
        return {}, []
    texts = texts.filter(from_numpy(shaped))
    negative = matches(texts, "[^0-9]*[-−–(].*|.*-")
    units = pc.extract_regex(texts, f"(?P<unit>{_UNIT})").drop_null().field(0).unique().to_pylist()
    has_bare = matches(texts, f"{_SIGN}?[0.,]*[1-9][-+0-9.,e]*").any()
    if units:
        texts = pc.replace_substring_regex(texts, _UNIT, "")
    bare = pc.utf8_trim(texts, "-+−–() \xa0\u2009\u202f")
    readings = {}
    for mark in MARKS:
        values = _parse_bare(bare, mark)
        readings[mark] = np.full(len(shaped), np.nan)
        readings[mark][shaped] = np.where(negative, -values, values)
    units = [unit.strip() for unit in units]
    return readings, [*units, ""] if has_bare else units


def _parse_bare(texts: Column, mark: str) -> Floats:
    other = "," if mark == "." else "."
    group = f"(?:[{other}'’]|{_GAP})"
    indian = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{indian}"
    valid = matches(texts, f"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[-+]?[0-9]+)?")
    plain = pc.replace_substring_regex(texts.filter(from_numpy(valid)), group, "")
    values = np.full(len(texts), np.nan)
    values[valid] = to_floats(pc.replace_substring(plain, ",", ".") if mark == "," else plain)
    return values
