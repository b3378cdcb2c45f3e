"""Reading a table to fit on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Protocol

from fitline.design.arrays import Floats, is_dask
from fitline.design.block import Source
from fitline.errors import InputError
from fitline.tables.inputs import Input
from fitline.tables.schema import Field, Profile, ReadOptions
from fitline.tables.spelling import find_name
from fitline.tables.store import Store
from fitline.tables.survey import Plan, Survey


class Keeper(Protocol):
    """Holds the parsed rows: in this process, or on Dask's workers."""

    def fill(self, plan: Plan) -> Survey | None:
        """Parse every row, in place of any held before. None if there are no rows."""

    def head(self, n_rows: int) -> Floats:
        """Columns × the first rows."""

    def source(self, columns: Sequence[int], fields: Sequence[Field]) -> Source: ...

    def close(self) -> None: ...


class Table(ExitStack):
    """A table that has been parsed once. Use it in a `with` block, which frees its scratch copy.

    Attributes:
        n_rows: at least 1. Blank rows are not counted; rows without a target are.
        target: the target's name as the header spells it.
        profiles: by name and in the table's order, every column but the dropped, target included.
        dropped: the dropped columns' names as the header spells them.
    """

    def __init__(
        self, target: str, dropped: list[str], profiles: list[Profile], keeper: Keeper
    ) -> None:
        super().__init__()
        self.n_rows = profiles[0].n_present + profiles[0].n_missing
        self.target = target
        self.dropped = dropped
        # A separator at the end of each line makes a column with neither name nor values.
        self.profiles = {
            p.name: p for p in profiles if p.n_present or not p.name.startswith("(column ")
        }
        self._places = {profile.name: j for j, profile in enumerate(profiles)}
        self._keeper = keeper

    def find(self, name: str) -> str:
        """The header's spelling of a name that a user typed; else an error with close names."""
        return find_name(name, self.profiles)

    def source(self, names: Sequence[str]) -> Source:
        """These columns (keys of `profiles`) in this order, as floats: see `Field`.

        Blocks have `X`, which is column-major, and `index`, a range of row numbers from 0.
        `whole()` is None for a large tall table. Keep the source: making one may copy the rows.
        """
        fields = [self.profiles[name].field for name in names]
        return self._keeper.source([self._places[name] for name in names], fields)


def read_table(
    data: Any,
    target: str,
    options: ReadOptions | None = None,
    *,
    categorical: Iterable[str] = (),
    drop: Iterable[str] = (),
    scheduler: str | None = None,
) -> Table:
    """Parse and profile `data` in one pass and bounded memory.

    Names are matched whatever their case and stray spaces, and an unknown one is an error. The
    header is the row that names `target`. Columns in `drop` are not looked at. Those in
    `categorical` have kind "level" (or "empty") whatever they hold, with up to 2,000,000 levels:
    list a group column there, and a target of class labels if it may mix numbers and words.

    The rows of a Dask data frame stay on its workers, and so do those of files given `scheduler`,
    the address of a running cluster.
    """
    options = options or ReadOptions()
    with ExitStack() as held, Input(data, [str(target)], options) as source:
        target, dropped, plan = _plan(source, target, options, list(categorical), list(drop))
        if scheduler is not None:
            from fitline.tables.scheduler import connected

            held.enter_context(connected(scheduler, source.paths))
        keeper = _keeper(source, on_dask=scheduler is not None or is_dask(data))
        held.callback(keeper.close)
        table = Table(target, dropped, _profiles(keeper, plan, source), keeper)
        table.push(held.pop_all())
        return table


def _plan(
    source: Input, target: str, options: ReadOptions, categorical: list[str], drop: list[str]
) -> tuple[str, list[str], Plan]:
    """Also the target and the dropped columns, as the header spells them."""
    names = source.names
    (target_at,) = source.find_each([target])
    dropped = {j for places in source.find(drop) for j in places}
    if target_at in dropped:
        raise InputError("The target cannot be dropped. Remove it from --drop.")
    kept = [j for j in range(len(names)) if j not in dropped]
    source.find_each([names[j] for j in kept])
    levels = frozenset(names[j] for found in source.find(categorical) for j in found)
    plan = Plan([names[j] for j in kept], kept, levels, options, source.english_marks)
    return names[target_at], [names[j] for j in sorted(dropped)], plan


def _keeper(source: Input, on_dask: bool) -> Keeper:
    if not on_dask:
        return Store(source)
    from fitline.tables.cluster import ClusterStore

    return ClusterStore(source)


def _profiles(keeper: Keeper, plan: Plan, source: Input) -> list[Profile]:
    """One pass, and another if the stored values do not agree with its verdict."""
    survey = keeper.fill(plan)
    if survey is None:
        raise InputError(f"{source.first.label} has a header but no rows. Add the rows below it.")
    survey.plan = replace(plan, english_marks=source.english_marks)
    fields = survey.fields()
    if not survey.holds(fields):
        survey = keeper.fill(survey.corrected(fields))
        assert survey
        fields = survey.fields()
    return survey.profiles(fields, keeper.head)
