"""Reading a table to fit on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self

from fitline.design.arrays import Floats
from fitline.design.block import Source
from fitline.design.memory import MemorySource
from fitline.errors import InputError
from fitline.tables.arrow import Rows
from fitline.tables.cells import Locate
from fitline.tables.inputs import Input
from fitline.tables.pieces import Plain
from fitline.tables.schema import Field, Profile, ReadOptions
from fitline.tables.spelling import find_name
from fitline.tables.store import Store, StoreSource
from fitline.tables.survey import Plan, Summary, Survey, summarise
from fitline.tables.totals import adds_up, totals_error


class Table:
    """A table that has been parsed once. Use it in a `with` block, which frees its scratch copy.

    Attributes:
        n_rows: at least 1. Blank rows are not counted; rows without a target are.
        target: the target's name as the header spells it.
        profiles: by name and in the table's order, every column but the dropped, target included.
        dropped: the dropped columns' names as the header spells them.
    """

    def __init__(
        self,
        target: str,
        dropped: list[str],
        profiles: list[Profile],
        recodes: dict[int, Floats],
        store: Store,
    ) -> None:
        self.n_rows = store.n_rows
        self.target = target
        self.dropped = dropped
        # A separator at the end of each line makes a column with neither name nor values.
        self.profiles = {
            p.name: p for p in profiles if p.n_present or not p.name.startswith("(column ")
        }
        self._places = {profile.name: j for j, profile in enumerate(profiles)}
        self._recodes, self._store = recodes, store

    def find(self, name: str) -> str:
        """The header's spelling of a name that a user typed; else an error with close names."""
        return find_name(name, self.profiles)

    def source(self, names: Sequence[str]) -> Source:
        """These columns (keys of `profiles`) in this order, as floats: see `Field`.

        Blocks have `X`, which is column-major, and `index`, a range of row numbers from 0.
        `whole()` is None for a large tall table. Keep the source: making one may copy the rows.
        """
        columns = [self._places[name] for name in names]
        recodes = {at: self._recodes[j] for at, j in enumerate(columns) if j in self._recodes}
        source = StoreSource(self._store, columns, recodes)
        return MemorySource(source.loaded) if self._store.is_small else source

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_table(
    data: Any,
    target: str,
    options: ReadOptions | None = None,
    *,
    categorical: Iterable[str] = (),
    drop: Iterable[str] = (),
) -> Table:
    """Parse and profile `data` in one pass and bounded memory.

    Names are matched whatever their case and stray spaces, and an unknown one is an error. The
    header is the row that names `target`. Columns in `drop` are not looked at. Those in
    `categorical` have kind "level" (or "empty") whatever they hold, with up to 2,000,000 levels:
    list a group column there, and a target of class labels if it may mix numbers and words.
    """
    options = options or ReadOptions()
    with Input(data, [str(target)], options) as source:
        names = source.names
        (target_at,) = source.find_each([target])
        dropped = {j for places in source.find(list(drop)) for j in places}
        if target_at in dropped:
            raise InputError("The target cannot be dropped. Remove it from --drop.")
        kept = [j for j in range(len(names)) if j not in dropped]
        source.find_each([names[j] for j in kept])
        levels = frozenset(names[j] for found in source.find(list(categorical)) for j in found)
        plan = Plan([names[j] for j in kept], kept, levels, options, source.first.english_marks)
        store = Store()
        try:
            survey, fields, sound = _survey(source, plan, store)
            if not sound:
                store.close()
                store = Store()
                survey, fields, _ = _survey(source, survey.corrected(fields), store)
            left_out = [names[j] for j in sorted(dropped)]
            return Table(names[target_at], left_out, *survey.profiles(fields), store)
        except BaseException:
            store.close()
            raise


def _survey(source: Input, plan: Plan, store: Store) -> tuple[Survey, list[Field], bool]:
    """One pass, its verdict, and whether the stored values agree with that verdict."""
    survey, plain = None, Plain()

    def plain_now() -> Plain:
        return plain

    def summary(rows: Rows, locate: Locate) -> Summary:
        return summarise(rows, locate, plan)

    for last in source.map(summary, plain_now):
        if survey:
            survey.add(last)
        else:
            survey, is_repeat = Survey(plan, last), bool(plan.hints)
            plan = survey.with_guesses()
            plain = plain if is_repeat else survey.plain_columns(plan)
        store.append(last.values)
    if survey is None:
        raise InputError(f"{source.first.label} has a header but no rows. Add the rows below it.")
    fields = survey.fields()
    numbers = [j for j, field in enumerate(fields) if field.kind == "number"]
    if adds_up(last.values[:, -1], survey.spread, numbers):
        where = last.locate(last.values.shape[1] - 1)
        raise totals_error(f"{where} holds the sums of the rows above")
    parsed_rightly = all(
        field.style == plain.mark
        for field, position in zip(fields, plan.positions, strict=True)
        if position in plain.positions and len(store.rows) > 1
    )
    return survey, fields, parsed_rightly and survey.holds(fields)
