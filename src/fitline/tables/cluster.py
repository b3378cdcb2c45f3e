"""A table whose rows are parsed and kept by Dask's workers, a share of them to each task."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import dask
import numpy as np
from distributed import as_completed, default_client, futures_of

from fitline.design.arrays import Floats
from fitline.design.block import Block, Source
from fitline.design.distributed import DaskSource
from fitline.design.progress import progress_line
from fitline.errors import InputError
from fitline.tables.inputs import Input, Task, run_tasks
from fitline.tables.levels import level_positions, recoded
from fitline.tables.pieces import Pieces, Plain
from fitline.tables.schema import Field
from fitline.tables.survey import Plan, Survey, survey_batches
from fitline.tables.totals import Foot, Label, check_foot, occurrences

Parsed = tuple[Survey | None, Foot, list[Floats]]


class ClusterStore:
    """A cluster keeps the parsed rows between passes. Without one, each pass computes them anew."""

    def __init__(self, source: Input) -> None:
        self._files = _shares(source)
        self._recipes: list[Any] = []
        self._kept: list[Any] = []
        self._sizes: list[int] = []

    def fill(self, plan: Plan) -> Survey | None:
        self._recipes = [
            _task(_parse, plan, order)(share) for order, shares in self._files for share in shares
        ]
        self._kept = _kept_on_workers(self._recipes)
        reports = iter(_compute([parsed[:2] for parsed in self._kept]))
        survey, self._sizes = None, []
        for order, shares in self._files:
            foot: Foot = []
            for _ in shares:
                part, its_foot = next(reports)
                self._sizes.append(part.n_rows if part else 0)
                survey = survey.merge(part) if survey and part else survey or part
                foot += its_foot
            check_foot(foot, partial(_count_on_workers, order, shares))
        return survey

    def head(self, n_rows: int) -> Floats:
        starts = accumulate(self._sizes, initial=0)
        heads = [
            _task(_head, n_rows - start)(parsed)
            for parsed, size, start in zip(self._kept, self._sizes, starts, strict=False)
            if size and start < n_rows
        ]
        return np.concatenate(_compute(heads), axis=1)

    def source(self, columns: Sequence[int], fields: Sequence[Field]) -> Source:
        levels = dask.delayed([field.levels for field in fields], traverse=False)
        arrays = _kept_on_workers(
            [_task(_recoded_columns, columns)(parsed, levels) for parsed in self._kept]
        )
        self._kept = self._recipes  # so that the workers hold the rows once, not twice
        numbers = [range(*ends) for ends in pairwise(accumulate(self._sizes, initial=0))]
        parts = list(zip(arrays, numbers, strict=True))
        return DaskSource(parts, self._sizes, len(columns), _block)

    def close(self) -> None:
        self._kept = []


def _shares(source: Input) -> list[tuple[list[int] | None, list[Any]]]:
    """For each file, where its columns are and its shares. Workers find where to cut it."""
    orders, cuts = [], []
    for part, order in map(source.part, range(max(1, len(source.paths)))):
        if part.shares is None:
            raise InputError(
                f"{part.label} can be read only in this process. Leave out --scheduler, or give "
                "CSV or Parquet files, or a Dask data frame."
            )
        orders.append(order)
        cuts.append(part.shares)
    found = _compute([_task(cut)() for cut in cuts]) if source.paths else [cuts[0]()]
    return list(zip(orders, found, strict=True))


def _task(function: Callable[..., Any], *bound: Any) -> Any:
    """Dask would take bound data classes and lists apart, in search of other tasks."""
    return dask.delayed(partial(function, *bound), traverse=False)


def _compute(tasks: list[Any]) -> tuple[Any, ...]:
    return tuple(dask.compute(*tasks, optimize_graph=False))


def _kept_on_workers(tasks: list[Any]) -> list[Any]:
    try:
        client = default_client()
    except ValueError:
        return tasks
    kept = list(client.persist(tasks, optimize_graph=False))
    with progress_line("Reading on the workers") as show:
        for done, future in enumerate(as_completed(futures_of(kept)), 1):
            if future.status == "error":
                future.result()
            show(done / len(kept))
    return kept


def _tasks(order: list[int] | None, share: Pieces) -> Iterator[Task]:
    return (Task(0, order, piece) for piece in share())


def _parse(plan: Plan, order: list[int] | None, share: Pieces) -> Parsed:
    foot: Foot = []
    values: list[Floats] = []

    def each(function: Callable[..., Any], plain: Callable[[], Plain]) -> Iterator[Any]:
        for _, its_foot, result in run_tasks(_tasks(order, share), function, plain, threads=1):
            foot.extend(its_foot)
            yield result

    return survey_batches(each, plan, values.append), foot, values


def _count_on_workers(order: list[int] | None, shares: list[Any], label: Label) -> list[Any]:
    def count(share: Pieces) -> list[tuple[int, int]]:
        return [occurrences(label, task.load(Plain())) for task in _tasks(order, share)]

    return [pair for pairs in _compute(list(map(_task(count), shares))) for pair in pairs]


def _head(n_rows: int, parsed: Parsed) -> Floats:
    return np.concatenate(parsed[2], axis=1)[:, :n_rows].copy()


def _recoded_columns(
    columns: Sequence[int], parsed: Parsed, levels: list[tuple[str, ...]]
) -> Floats:
    """Levels are matched by spelling here, so a share that is parsed again still agrees."""
    survey, _, batches = parsed
    if survey is None:
        return np.empty((len(columns), 0))
    values = np.empty((len(columns), survey.n_rows))
    for at, j in enumerate(columns):
        np.concatenate([batch[j] for batch in batches], out=values[at])
        if j in survey.tallies:
            places = level_positions(survey.tallies[j].spellings(), levels[at])
            values[at] = recoded(values[at], places)
    return values


def _block(part: tuple[Floats, range]) -> Block:
    return Block(part[0].T, index=part[1])
