"""Counting a column's levels, batch by batch."""

from __future__ import annotations

from contextlib import suppress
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
        if self.overflowed:
            return None
        known, before = self._codes, len(self._codes)
        codes = np.array([known.setdefault(text, len(known)) for text in trimmed.to_pylist()])
        self._room -= int(lengths[codes >= before].sum())
        if len(known) > self._limit or self._room < 0:
            self.overflowed, self._codes = True, {}
            return None
        if len(known) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(known)))
        np.add.at(self._counts, codes, counts)
        return codes

    def profile(self, name: str, n_rows: int) -> tuple[Profile, Floats]:
        """Also each code's position among the levels; one more, for no code, is NaN."""
        levels, counts, recode = self._levels()
        present = self.n_present if self.overflowed else sum(counts)
        kind: Kind = "text" if self.overflowed else "level" if levels else "empty"
        return Profile(
            Field(name, kind, levels),
            present,
            n_rows - present,
            counts,
            distinct_share=1.0 if self.overflowed else len(levels) / max(1, present),
            mean_length=self.characters / max(1, self.n_present),
        ), recode

    def _levels(self) -> tuple[tuple[str, ...], tuple[int, ...], Floats]:
        spellings, self._codes = list(self._codes), {}
        places = _sorted_places(list(map(level_key, spellings)))
        kept = np.flatnonzero(places >= 0)
        counts = self._counts[kept]
        by_place = kept[np.lexsort((-counts, places[kept]))]
        commonest = by_place[np.diff(places[by_place], prepend=-1) > 0]
        return (
            tuple(spellings[code] for code in commonest),
            tuple(np.bincount(places[kept], counts).astype(np.int64).tolist()),
            np.append(np.where(places < 0, np.nan, places), np.nan),
        )


def _sorted_places(keys: list[str]) -> NDArray[Any]:
    """Each key's place among the sorted levels, or -1 for missing."""
    missing = NEVER_LEVELS if "+" in keys else MISSING
    ordered = sorted(key for key in dict.fromkeys(keys) if key not in missing)
    with suppress(ValueError):
        ordered = sorted(ordered, key=float)
    places = {key: place for place, key in enumerate(ordered)}
    return np.fromiter((places.get(key, -1) for key in keys), np.intp, len(keys))
