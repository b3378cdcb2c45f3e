"""Profiling in one pass: each batch is summarised alone, and the summaries are added in order.

A batch is converted in the style that its own cells suggest. If the whole column later proves
that wrong, which is rare, the survey is repeated with what it learnt.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.tables.arrow import Column, Rows
from fitline.tables.cells import Cells, Evidence, Locate, check_finite
from fitline.tables.dates import ORDERS
from fitline.tables.levels import LevelTally
from fitline.tables.numbers import MARKS
from fitline.tables.pieces import Plain
from fitline.tables.schema import MAX_ASKED_LEVELS, MAX_LEVELS, Field, Kind, Profile, ReadOptions
from fitline.tables.spelling import NEVER_LEVELS, level_key, shown
from fitline.tables.spread import Spread, count_distinct
from fitline.tables.totals import adds_up, totals_error
from fitline.tables.verdict import PAIRS, agreed_style, choose_style, likely_kind, proven_style

LEVELS = "levels"  # in place of a style
_SAMPLE_ROWS = 10_000
_SAMPLE_VALUES = 1 << 22


@dataclass(frozen=True)
class Plan:
    """The columns to survey, and what is known of them."""

    names: list[str]
    positions: list[int]  # in a batch
    categorical: frozenset[str]
    options: ReadOptions
    english_marks: str = "."  # as for `Part`
    hints: dict[str, str] = field(default_factory=dict)  # by name: the style to try first


@dataclass
class Summary:
    """One batch. Its level columns hold positions in `texts` until `Survey.add` recodes them."""

    values: Floats  # columns × rows
    spread: Spread
    evidence: list[Evidence]
    styles: list[set[str]]  # for each column, the styles that would give its `values`
    texts: dict[int, tuple[Column, NDArray[Any]]]  # distinct texts and their counts
    locate: Locate


def summarise(rows: Rows, locate: Locate, plan: Plan) -> Summary:
    """Depends on nothing but its arguments, so it can run on any thread or worker."""
    options = plan.options
    values = np.empty((len(plan.names), len(rows)))
    evidence, styles, texts, codes = [], [], {}, {}
    for j, (name, position) in enumerate(zip(plan.names, plan.positions, strict=True)):
        cells = Cells(rows.column(position), locate, options.date_format)
        declared = name in plan.categorical or cells.is_categorical
        readings, seen = ({}, Evidence(present=len(rows))) if declared else cells.read()
        hint = plan.hints.get(name)
        evidence.append(seen)
        if readings and hint != LEVELS:
            preferred = (hint, options.date_format, options.decimal, *readings)
            values[j] = chosen = next(readings[style] for style in preferred if style in readings)
            styles.append({style for style, other in readings.items() if _same(other, chosen)})
            continue
        values[j] = np.nan
        distinct, places = cells.distinct
        if seen.present or hint == LEVELS:
            texts[j], codes[j] = (distinct, np.bincount(places, minlength=len(distinct))), places
            styles.append({LEVELS})
        else:  # missing throughout, unless words such as "None" turn out to be levels
            blank = NEVER_LEVELS.issuperset(map(level_key, distinct.to_pylist()))
            styles.append({*MARKS, *ORDERS, options.date_format or "", LEVELS if blank else ""})
    spread = Spread(values)
    check_finite(values, np.isinf(spread.minimum) | np.isinf(spread.maximum), plan.names, locate)
    for j, places in codes.items():
        values[j] = places
    return Summary(values, spread, evidence, styles, texts, locate)


def _same(one: Floats, other: Floats) -> bool:
    return one is other or np.array_equal(one, other, equal_nan=True)


class Survey:
    """The summaries so far, starting from the first. It holds no rows but the last."""

    def __init__(self, plan: Plan, first: Summary) -> None:
        self.plan = plan
        self.n_rows = 0
        self.spread, self._evidence, self._styles = first.spread, first.evidence, first.styles
        self.tallies: dict[int, LevelTally] = {}
        self.assumed: set[tuple[int, str]] = set()  # positions parsed as `Plain`, with its mark
        self._last: tuple[Floats, Callable[[], str]]  # the last row, and where it is
        self._take_rows(first)

    def add(self, summary: Summary) -> None:
        """Merge the next batch, and give its level columns codes that hold across batches."""
        self._weigh(summary.spread, summary.evidence, summary.styles)
        self._take_rows(summary)

    def merge(self, later: Survey) -> Survey:
        """Take in a survey of the rows that follow. Their codes stay those of its own tallies."""
        self._weigh(later.spread, later._evidence, later._styles)
        for j, tally in later.tallies.items():
            self._tally(j).merge(tally)
            self._check_levels(j)
        self.assumed |= later.assumed
        self.n_rows, self._last = self.n_rows + later.n_rows, later._last
        return self

    def _weigh(self, spread: Spread, evidence: list[Evidence], styles: list[set[str]]) -> None:
        self.spread.add(spread)
        for j, (seen, its_styles) in enumerate(zip(evidence, styles, strict=True)):
            self._evidence[j].add(seen)
            self._styles[j] &= its_styles

    def _take_rows(self, summary: Summary) -> None:
        for j, (texts, counts) in summary.texts.items():
            codes, values = self._tally(j).add(texts, counts), summary.values[j]
            self._check_levels(j)
            values[:] = np.nan if codes is None else codes[values.astype(np.intp)]
        n_rows = summary.values.shape[1]
        self._last = summary.values[:, -1].copy(), partial(summary.locate, n_rows - 1)
        self.n_rows += n_rows

    def _tally(self, j: int) -> LevelTally:
        if j not in self.tallies:
            asked = self.plan.names[j] in self.plan.categorical
            self.tallies[j] = LevelTally(MAX_ASKED_LEVELS if asked else MAX_LEVELS)
        return self.tallies[j]

    def _check_levels(self, j: int) -> None:
        if self.tallies[j].overflowed and (name := self.plan.names[j]) in self.plan.categorical:
            raise InputError(
                f"Column {shown(name)} has more levels than the limit of {MAX_ASKED_LEVELS:,}, "
                "or very long ones. Use a coarser column, or leave it out with --drop."
            )

    def _kinds(self) -> list[Kind]:
        return [likely_kind(seen, self.plan.options) for seen in self._evidence]

    def _ties(self, kinds: list[Kind]) -> list[str]:
        """For each column, the style that the rest of the table suggests."""
        columns = list(zip(kinds, self._evidence, strict=True))
        agreed = {
            kind: agreed_style((seen for its_kind, seen in columns if its_kind == kind), pair)
            for kind, pair in PAIRS.items()
        }
        return [
            _english_mark(seen, self.plan.english_marks)
            if kind == "number" and agreed[kind] is None
            else agreed.get(kind) or ""
            for kind, seen in columns
        ]

    def with_guesses(self) -> Plan:
        """The plan, with the styles that look likeliest so far as its hints."""
        kinds, hints = self._kinds(), {}
        columns = zip(self.plan.names, kinds, self._evidence, self._ties(kinds), strict=True)
        for name, kind, seen, tie in columns:
            if kind == "level":
                hints[name] = LEVELS
            elif kind in PAIRS:
                asked = self.plan.options.style_of(kind)
                hints[name] = asked or proven_style(seen, PAIRS[kind]) or tie
        return replace(self.plan, hints=hints | self.plan.hints)

    def plain_columns(self, plan: Plan) -> Plain:
        """Those that have held only numbers without units or thousands marks."""
        hints = [plan.hints.get(name) for name in plan.names]
        mark = max(MARKS, key=hints.count)
        is_plain = re.compile(f"[-+0-9e{mark}]+").fullmatch
        positions = frozenset(
            position
            for position, hint, seen in zip(plan.positions, hints, self._evidence, strict=True)
            if hint == mark and not any(seen.units)
            if all(is_plain(figure) for figure in seen.figures if isinstance(figure, str))
        )
        return Plain(positions, mark)

    def fields(self) -> list[Field]:
        """The verdict on each column, as yet without its levels. It may be an `InputError`."""
        kinds, options = self._kinds(), self.plan.options
        columns = zip(self.plan.names, kinds, self._evidence, self._ties(kinds), strict=True)
        fields = [
            Field(name, kind, (), choose_style(name, kind, seen, options, tie))
            if kind in PAIRS
            else Field(name, kind)
            for name, kind, seen, tie in columns
        ]
        last, where = self._last
        if adds_up(last, self.spread, [j for j, kind in enumerate(kinds) if kind == "number"]):
            raise totals_error(f"{where()} holds the sums of the rows above")
        return fields

    def corrected(self, fields: list[Field]) -> Plan:
        return replace(self.plan, hints={f.name: _style(f) for f in fields})

    def holds(self, fields: list[Field]) -> bool:
        """Whether every batch was converted as `fields` says."""
        marks = {position: f.style for position, f in zip(self.plan.positions, fields, strict=True)}
        return all(marks[position] == mark for position, mark in self.assumed) and all(
            f.kind == "empty" or _style(f) in styles
            for f, styles in zip(fields, self._styles, strict=True)
        )

    def profiles(self, fields: list[Field], head: Callable[[int], Floats]) -> list[Profile]:
        """`head` gives up to so many of the first rows' values."""
        sample = head(min(_SAMPLE_ROWS, _SAMPLE_VALUES // len(fields)))
        shares = count_distinct(sample) / np.maximum(1, (~np.isnan(sample)).sum(axis=1))
        profiles = []
        for j, f in enumerate(fields):
            if f.kind not in PAIRS:
                profiles.append((self.tallies.get(j) or LevelTally(0)).profile(f.name, self.n_rows))
                continue
            present, figures = int(self.spread.count[j]), self.spread.describe(j)
            if f.kind == "number":
                largest = max(-figures["minimum"], figures["maximum"])
                f = replace(f, unit=max(self._evidence[j].units, default=""), largest=largest)
            figures["distinct_share"] = float(shares[j])
            profiles.append(Profile(f, present, self.n_rows - present, **figures))
        return profiles


def survey_batches(
    each: Callable[..., Iterator[Summary]], plan: Plan, keep: Callable[[Floats], None]
) -> Survey | None:
    """One pass. `each` is as `Input.map`, and `keep` gets each batch's values. None if no rows."""
    survey, plain = None, Plain()

    def by_latest_plan(rows: Rows, locate: Locate) -> Summary:
        return summarise(rows, locate, plan)

    for summary in each(by_latest_plan, lambda: plain):  # noqa: B023
        if survey:
            survey.add(summary)
            survey.assumed.update((position, plain.mark) for position in plain.positions)
        else:
            survey, is_repeat = Survey(plan, summary), bool(plan.hints)
            plan = survey.with_guesses()
            plain = plain if is_repeat else survey.plain_columns(plan)
        keep(summary.values)
    return survey


def _style(f: Field) -> str:
    return f.style or (PAIRS[f.kind][0] if f.kind in PAIRS else LEVELS)


def _english_mark(seen: Evidence, english_marks: str) -> str:
    """The point, if the kind of file vouches for it, or a currency that goes with it does."""
    mark = "," if seen.two_ways and "," in seen.two_ways.text else "."
    return "." if mark in english_marks or (mark == "," and seen.units & set("$£¥元")) else ""
