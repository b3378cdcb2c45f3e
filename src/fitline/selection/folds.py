"""Splits of a design into training and validation rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.design.arrays import Array, Indices
from fitline.design.matrix import Design


@dataclass(frozen=True)
class Split:
    training: Design
    validation: Design


def each_fold_out(design: Design) -> list[Split]:
    """One split for each fold of the design. They all share one pass for their moments."""
    folds = set(design.fold_sizes)
    return [Split(design.in_folds(folds - {k}), design.in_folds({k})) for k in sorted(folds)]


def splits_at(
    design: Design, pairs: Sequence[tuple[Indices, Indices]]
) -> tuple[Design, list[Split]]:
    """Splits from (training, validation) row numbers, and the design that shares their moments."""
    n_rows = design.n_rows
    if sum(len(validation) for _, validation in pairs) == n_rows:
        fold = np.full(n_rows, -1, dtype=np.int32)
        for k, (_, validation) in enumerate(pairs):
            fold[validation] = k
        if fold.min() == 0 and all(
            _is_all_but(k, rows, fold, len(out)) for k, (rows, out) in enumerate(pairs)
        ):
            design = design.relabelled(fold=fold)
            return design, each_fold_out(design)
    return design, [Split(*(_rows_of(design, rows) for rows in pair)) for pair in pairs]


def _is_all_but(k: int, rows: Indices, fold: Array, n_out: int) -> bool:
    present = np.zeros(len(fold), dtype=np.bool_)
    present[rows] = True
    return len(rows) + n_out == len(fold) and n_out > 0 and bool((present == (fold != k)).all())


def _rows_of(design: Design, rows: Indices) -> Design:
    """A row that is listed twice, as in a bootstrap, counts twice."""
    counts = np.bincount(rows, minlength=design.n_rows)
    repeats = counts.astype(np.float64) if counts.max() > 1 else None
    return design.relabelled(fold=(counts > 0).astype(np.int8), repeats=repeats).in_folds({1})
