"""A table made ready to learn from: its usable rows, a sample of them, their folds and terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fitline.design.arrays import Indices
from fitline.design.block import Block, Source
from fitline.design.lazy import cached_property
from fitline.design.matrix import Design
from fitline.design.relabelled import MappedSource
from fitline.design.tiles import join
from fitline.errors import InputError
from fitline.study.census import Census
from fitline.study.encoding import Encoding, plan_encoding
from fitline.study.folds import Folds, make_folds
from fitline.study.options import Options
from fitline.study.roles import Roles, assign_roles, nothing_to_learn_from
from fitline.study.rows import (
    Labeller,
    Sample,
    distinct_rows,
    draw,
    in_pieces,
    is_frequency_table,
    sampling_rates,
    seed_for,
)
from fitline.study.tails import long_tailed, stray_cells
from fitline.study.target import Target, describe_target, no_variety, positive_class
from fitline.study.wording import number
from fitline.tables import Table

MAX_TERMS = 4_000  # unless the rows are as few
_SAMPLE_ROWS = 200_000
_SAMPLE_VALUES = 1 << 24


@dataclass(frozen=True)
class Prepared:
    roles: Roles
    target: Target
    encoding: Encoding
    folds: Folds
    sample: Sample
    distinct: Indices  # for each row of the sample, a number that its copies share
    source: Source | None  # every usable row; None if the sample holds them all
    stride: int  # a sample row's number divided by this is its row of the table

    def design(
        self, encoding: Encoding, whole: bool, may_be_sparse: bool, folded: bool = True
    ) -> Design:
        """Of the `whole` table or of the sample."""
        target, folds = self.target, self.folds
        if whole and self.source is not None:

            def labelled(rows: Block) -> Block:
                rows = folds.applied(rows) if folded else rows
                return replace(rows, y=target.fitted(rows.y))

            source = MappedSource(self.source, labelled)
            source.n_rows = encoding.census.n_rows
            return Design(source, [encoding], encoding.names())
        rows = self.sample.rows
        rows = replace(rows, y=target.fitted(rows.y), fold=rows.fold if folded else None)
        return encoding.design(rows, may_be_sparse)

    @cached_property
    def tailed(self) -> Indices:
        return long_tailed(self.encoding, self.sample.rows.X)

    @cached_property
    def strays(self) -> list[tuple[int, int]]:
        return stray_cells(self.sample.rows.X, self.encoding.numbers[self.tailed])

    @cached_property
    def X(self) -> np.ndarray:
        """The sample's columns as a formula reads them."""
        used, X = self.encoding.used, self.sample.rows.X
        return np.asarray(X[:, : len(used)] if used[-1] < len(used) else X[:, used])


def prepare(table: Table, options: Options) -> Prepared:
    profile = table.profiles[table.target]
    target, roles = describe_target(profile, options), assign_roles(table, options)
    extras = (roles.group, roles.time, roles.target, roles.weight)
    names = roles.features + [name for name in extras if name is not None]
    _check_size(len(roles.features), profile.n_present)
    source = MappedSource(table.source(names), Labeller(target, roles.weight is not None))
    fields = [table.profiles[name].field for name in roles.features]
    counts = np.array(profile.counts if target.classes else [profile.n_present], np.float64)
    size = min(_SAMPLE_ROWS, max(_SAMPLE_VALUES // len(names), MAX_TERMS))
    rates = sampling_rates(counts, size)
    census, rows = _survey(
        source, partial(Census.of, fields), partial(draw, rates, seed_for("sample", options.seed))
    )
    target = _settled(target, rows, options)
    encoding = plan_encoding(fields, census, pool_rare=options.fixed_alpha != 0)
    roles = _without_constants(roles, encoding)
    _check_size(encoding.n_columns, census.n_rows)
    distinct, whole, stride = distinct_rows(rows), len(rows) == census.n_rows, 1
    n_rows, is_split_by_row = census.n_rows, roles.group is None and roles.time is None
    if whole and is_split_by_row and is_frequency_table(rows, distinct):
        rows, stride = in_pieces(rows, size)  # or a fold would lack a whole combination
        distinct, n_rows = distinct_rows(rows), len(rows)
    n_groups = 0 if roles.group is None else len(table.profiles[roles.group].levels)
    folds = make_folds(
        rows, distinct, whole, roles, len(target.classes), n_groups, seed_for("folds", options.seed)
    )
    separate = (distinct.max() + 1) / len(rows) if folds.copies else 1.0
    count = separate * n_rows / census.weight
    sample = Sample(folds.applied(rows), len(rates), float(rates.max()), count)
    rest = None if whole else source
    return Prepared(roles, target, encoding, folds, sample, distinct, rest, stride)


def _survey(
    source: Source, count: Callable[[Block], Census], sample: Callable[[Block], Block]
) -> tuple[Census, Block]:
    census, drawn = None, []
    for part, rows in source.map(lambda block: (count(block), sample(block))):
        census = part if census is None else census + part
        drawn.append(rows)
    assert census is not None
    rows = join(drawn)
    return census, rows.with_columns(np.asfortranarray(rows.X))


def _settled(target: Target, rows: Block, options: Options) -> Target:
    if not len(rows):
        raise InputError("No row has both a target and a weight above 0. Check --weight.")
    if target.classes:
        weights = np.bincount(rows.y.astype(np.intp), rows.weight, len(target.classes))
        if np.count_nonzero(weights) < 2:
            raise no_variety(target.field.name, target.classes[weights.argmax()])
        return replace(target, positive=positive_class(target.classes, weights, options.positive))
    if not np.ptp(rows.y):
        raise no_variety(target.field.name, number(rows.y[0]))
    if np.ptp(rows.y) < 1e-145:
        raise InputError("The target's values are too small to square. Use smaller units.")
    return target


def _without_constants(roles: Roles, encoding: Encoding) -> Roles:
    left_out, used = dict(roles.left_out), set(encoding.used)
    for j, field in enumerate(encoding.fields):
        if j not in used:
            varies = encoding.census.high[j] > encoding.census.low[j]
            left_out[field.name] = "all its levels are rare" if varies else "constant"
    if not used:
        raise nothing_to_learn_from(left_out)
    return replace(roles, left_out=left_out)


def _check_size(n_terms: int, n_rows: int) -> None:
    if min(n_terms, n_rows) > MAX_TERMS:
        raise InputError(
            f"The model would have {n_terms:,} terms, and with more than {MAX_TERMS:,} rows the "
            f"limit is {MAX_TERMS:,}. Use fewer columns, or the estimators, which have no limit."
        )
