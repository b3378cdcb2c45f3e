"""When two names or two levels are the same, and which cells mean "missing"."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable

from fitline.errors import InputError

SPACES = " \t\r\n\xa0\u2009\u202f\u3000\u200b\ufeff"

# Both hold level keys. A key that is among a column's known levels is that level, not missing.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)"}
    | {"\\n", "?", ".", "-", "--", "–", "—", "#div/0!", "#value!", "#ref!", "#num!", "#null!"}
)
# A dash is a level beside a plus, and otherwise a way to leave a cell empty.
NEVER_LEVELS = MISSING - {"-"}
MISSING_IN_NUMBERS = MISSING | {"none", "nil", "missing", "无", "缺失"}  # and in dates

MISSING_AS_TYPED = frozenset(  # for the quick paths, which compare exactly
    case(key) for key in MISSING_IN_NUMBERS for case in (str.lower, str.upper, str.title)
)

_INNER_SPACES = re.compile("[ \xa0]+")
_WHOLE_WITH_POINT = re.compile(r"-?[0-9]+\.0")


def level_key(text: str) -> str:
    """Equal keys are one level. The steps, in order:

    1. trim `SPACES` from both ends;
    2. make each run of spaces and no-break spaces (U+00A0) one space;
    3. lower the case, and join accents to their letters (NFC);
    4. write a whole number such as "3.0" as "3".
    """
    key = text.strip(SPACES).lower()
    if "  " in key or not key.isascii():
        key = unicodedata.normalize("NFC", _INNER_SPACES.sub(" ", key))
    return key[:-2] if key.endswith(".0") and _WHOLE_WITH_POINT.fullmatch(key) else key


def name_key(name: str) -> str:
    """Equal keys are one column name, whatever the letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).strip(SPACES).lower().split())


def find_name(name: str, names: Iterable[str]) -> str:
    """The one of `names` that the user means by `name`; else an error that offers close ones."""
    names = list(names)
    if name in names:
        return name
    key = name_key(str(name))
    for candidate in names:
        if name_key(candidate) == key:
            return candidate
    raise no_such_columns([name], names, "The table")


def no_such_columns(wanted: list[str], names: list[str], table: str) -> InputError:
    by_key = {name_key(name): name for name in names if len(name) < 200}
    close = difflib.get_close_matches(name_key(str(wanted[0])), by_key)
    hint = f" Did you mean {listed([by_key[key] for key in close], ' or ')}?" if close else ""
    return InputError(
        f"{table} has no column {listed(wanted)}.{hint} Its columns are {listed(names)}."
    )


def shown(text: str) -> str:
    """Quoted, cut short and free of control characters, for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: list[str], separator: str = ", ") -> str:
    more = f" and {len(texts) - 12:,} more" if len(texts) > 12 else ""
    return separator.join(shown(str(text)) for text in texts[:12]) + more
