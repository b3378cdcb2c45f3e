"""Counting a column's levels, batch by batch."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitline.design.arrays import Floats
from fitline.tables import arrow
from fitline.tables.arrow import Column
from fitline.tables.schema import Field, Kind, Profile
from fitline.tables.spelling import MISSING, NEVER_LEVELS, SPACES, level_key

_MISSING = arrow.from_texts(sorted(MISSING))
_MOST_CHARACTERS = 1 << 25  # in a column's distinct texts, beyond 50 for each level allowed


class LevelTally:
    """Gives each spelling a code in order of appearance, until there are more than `limit`."""

    def __init__(self, limit: int) -> None:
        self.overflowed = False
        self.n_present = 0
        self.characters = 0
        self._limit = limit
        self._room = _MOST_CHARACTERS + 50 * limit
        self._codes: dict[str, int] = {}
        self._counts = np.zeros(0, np.int64)

    def add(self, texts: Column, counts: NDArray[Any]) -> NDArray[Any] | None:
        """Count a batch's distinct texts, and return their codes."""
        trimmed = pc.utf8_trim(texts, SPACES)
        present = counts * ~arrow.to_mask(pc.is_in(pc.ascii_lower(trimmed), _MISSING))
        lengths = arrow.view(pc.utf8_length(trimmed), np.int32)
        self.n_present += int(present.sum())
        self.characters += int(present @ lengths)
        return None if self.overflowed else self._count(trimmed.to_pylist(), counts)

    def merge(self, other: LevelTally) -> None:
        self.n_present += other.n_present
        self.characters += other.characters
        if self.overflowed or other.overflowed:
            self.overflowed, self._codes = True, {}
        else:
            self._count(other.spellings(), other._counts[: len(other._codes)])

    def spellings(self) -> list[str]:
        """In the order of their codes."""
        return list(self._codes)

    def _count(self, texts: list[str], counts: NDArray[Any]) -> NDArray[Any] | None:
        known, before = self._codes, len(self._codes)
        codes = np.array([known.setdefault(text, len(known)) for text in texts], np.intp)
        self._room -= sum(map(len, islice(reversed(known), len(known) - before)))
        if len(known) > self._limit or self._room < 0:
            self.overflowed, self._codes = True, {}
            return None
        if len(known) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(known)))
        np.add.at(self._counts, codes, counts)
        return codes

    def profile(self, name: str, n_rows: int) -> Profile:
        levels, counts = self._levels()
        present = self.n_present if self.overflowed else sum(counts)
        kind: Kind = "text" if self.overflowed else "level" if levels else "empty"
        return Profile(
            Field(name, kind, levels),
            present,
            n_rows - present,
            counts,
            distinct_share=1.0 if self.overflowed else len(levels) / max(1, present),
            mean_length=self.characters / max(1, self.n_present),
        )

    def _levels(self) -> tuple[tuple[str, ...], tuple[int, ...]]:
        spellings = self.spellings()
        places = _sorted_places(list(map(level_key, spellings)))
        kept = np.flatnonzero(places >= 0)
        counts = self._counts[kept]
        by_place = kept[np.lexsort((-counts, places[kept]))]
        commonest = by_place[np.diff(places[by_place], prepend=-1) > 0]
        return (
            tuple(spellings[code] for code in commonest),
            tuple(np.bincount(places[kept], counts).astype(np.int64).tolist()),
        )


def level_positions(spellings: Sequence[str], levels: Sequence[str]) -> Floats:
    """Each spelling's position among the levels, or NaN; then one more NaN, for no spelling."""
    places = {level_key(level): place for place, level in enumerate(levels)}
    return np.array([*(places.get(level_key(text), np.nan) for text in spellings), np.nan])


def recoded(codes: Floats, positions: Floats) -> Floats:
    """A column of a tally's codes as `level_positions`."""
    return positions.take(np.fmax(codes, -1).astype(np.intp), mode="wrap")


def _sorted_places(keys: list[str]) -> NDArray[Any]:
    """Each key's place among the sorted levels, or -1 for missing."""
    missing = NEVER_LEVELS if "+" in keys else MISSING
    ordered = sorted(key for key in dict.fromkeys(keys) if key not in missing)
    with suppress(ValueError):
        ordered = sorted(ordered, key=float)
    places = {key: place for place, key in enumerate(ordered)}
    return np.fromiter((places.get(key, -1) for key in keys), np.intp, len(keys))
