"""Reading new rows against the fields that a model was fitted on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.tables import arrow
from fitline.tables.arrow import Mask, Rows
from fitline.tables.cells import Cells, Evidence, Locate, check_finite
from fitline.tables.inputs import Input
from fitline.tables.pieces import blank_rows
from fitline.tables.schema import Field, ReadOptions
from fitline.tables.spelling import MISSING, level_key, shown
from fitline.tables.verdict import PAIRS, agreed_style, check_scale, choose_style

UNSEEN = -1.0  # in `Batch.X`, a level that is not among the field's


@dataclass(frozen=True)
class Batch:
    X: Floats  # rows × fields, as `Field` describes; `UNSEEN` for a new level, NaN for missing
    index: range  # the rows' numbers, from 0
    rows: Rows  # every input column as an Arrow record batch; those of a text file as typed
    positions: list[int]  # where each field is in `rows`

    def texts(self, field: int, rows: Sequence[int]) -> list[str]:
        """How some rows of this batch spell the field at this position, for a message."""
        column = self.rows.column(self.positions[field])
        return [str(column[int(row)]) for row in rows]


def read_batches(
    data: Any, fields: Sequence[Field], options: ReadOptions | None = None
) -> Iterator[Batch]:
    """Stream `data` in order and in bounded memory. A table without rows gives one empty batch.

    Columns are matched by name, whatever their case, stray spaces and order; absent ones are an
    error. To evaluate, put the target's field among `fields`. Nothing is read until the first
    batch is asked for, and a bad cell raises only when its batch is reached. A row of empty cells
    counts, so that results line up with the input, unless it only pads the end of a text file.
    """
    options = options or ReadOptions()
    names = [field.name for field in fields]
    with Input(data, names, options, keep_blank=True) as source:
        converter = Converter(fields, source.find_each(names), options)
        source.levels = {key for codes in converter.codes.values() for key in codes}
        batches = _converted(source, converter)
        yield from _held_back(batches, lambda rows: blank_rows(rows) & source.first.is_padded)


def _converted(source: Input, converter: Converter) -> Iterator[Batch]:
    header, start = source.first.header, 0
    for rows, locate, columns in source.map(lambda *batch: (*batch, converter.read(*batch))):
        X, index = converter.settle(columns, len(rows), locate), range(start, start + len(rows))
        yield Batch(X, index, rows.rename_columns(header), converter.positions)
        start = index.stop
    if not start:
        nothing = pa.RecordBatch.from_arrays([arrow.from_texts([])] * len(header), header)
        yield Batch(np.empty((0, len(converter.positions))), range(0), nothing, converter.positions)


def _held_back(batches: Iterator[Batch], is_padding: Callable[[Rows], Mask]) -> Iterator[Batch]:
    """Without the blank rows at the end. A fault in a short table comes before any output."""
    held: list[Batch] = []
    for batch in batches:
        if not is_padding(batch.rows).all():
            yield from held
            held = []
        held.append(batch)
    last = held[0]
    end = np.flatnonzero(~is_padding(last.rows)).max(initial=-1) + 1
    yield Batch(last.X[:end], last.index[:end], last.rows[:end], last.positions)


Readings = tuple[dict[str, Floats], Evidence]


class Converter:
    """`read` can run on any thread or worker; `settle` takes its results in row order."""

    def __init__(self, fields: Sequence[Field], positions: list[int], options: ReadOptions) -> None:
        self.positions = positions
        self.codes = {
            j: dict.fromkeys(MISSING, np.nan)
            | {level_key(level): float(code) for code, level in enumerate(field.levels)}
            for j, field in enumerate(fields)
            if field.kind == "level"
        }
        self._fields, self._options = fields, options
        self._evidence = {j: Evidence() for j, field in enumerate(fields) if field.kind in PAIRS}
        self._relied_on: dict[int, str] = {}
        self._largest = np.zeros(len(fields))

    def read(self, rows: Rows, locate: Locate) -> list[Readings]:
        columns: list[Readings] = []
        for j, (field, position) in enumerate(zip(self._fields, self.positions, strict=True)):
            learnt = field.style if "%" in field.style else None
            date_format = (self._options.date_format or learnt) if field.kind == "date" else None
            cells = Cells(rows.column(position), locate, date_format)
            if j in self.codes:
                texts, places = cells.distinct
                codes = [self.codes[j].get(level_key(text), UNSEEN) for text in texts.to_pylist()]
                columns.append(({"": np.array(codes)[places]}, Evidence()))
            else:
                columns.append(cells.read() if j in self._evidence else ({}, Evidence()))
        return columns

    def settle(self, columns: list[Readings], n_rows: int, locate: Locate) -> Floats:
        for j, evidence in self._evidence.items():
            evidence.add(columns[j][1])
        changed = {kind: self._changed_style(kind) for kind in PAIRS}
        values = np.full((len(columns), n_rows), np.nan)
        for j, (field, (readings, _)) in enumerate(zip(self._fields, columns, strict=True)):
            style = self._style(j, changed[field.kind]) if j in self._evidence else ""
            if readings:
                values[j] = readings[style]
                if field.kind == "number":
                    self._check_scale(j, values[j])
        check_finite(values, np.isinf(values).any(axis=1), [f.name for f in self._fields], locate)
        return values.T

    def _check_scale(self, j: int, values: Floats) -> None:
        field, seen = self._fields[j], self._evidence[j]
        if max(seen.units, default="") != field.unit:
            self._largest[j] = np.fmax.reduce(np.abs(values), initial=self._largest[j])
            check_scale(field, seen, self._largest[j])

    def _changed_style(self, kind: str) -> str | None:
        """The style that this table proves in columns that were learnt with another or none."""
        same_kind = [(self._fields[j], seen) for j, seen in self._evidence.items()]
        changed = (seen for f, seen in same_kind if f.kind == kind and not seen.reads(f.style))
        return agreed_style(changed, PAIRS[kind])

    def _style(self, j: int, changed: str | None) -> str:
        field, seen = self._fields[j], self._evidence[j]
        tie = field.style if changed is None else changed
        style = choose_style(field.name, field.kind, seen, self._options, tie)
        if seen.two_ways and self._relied_on.setdefault(j, style) != style:
            raise InputError(
                f"Column {shown(field.name)} is written in another way than when the model was "
                f"fitted, so {seen.two_ways} can be read two ways. Give --decimal or --date-format."
            )
        return style or PAIRS[field.kind][0]
