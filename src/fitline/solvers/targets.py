"""Very many targets, a batch at a time: moments hold a product for every pair of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.block import Block
from fitline.objective.losses import Squared
from fitline.solvers.problem import History, Problem, Solution

_LEAST_BATCH = 128


def has_many_targets(problem: Problem) -> bool:
    design, loss = problem.design, problem.loss
    return (
        isinstance(loss, Squared) and loss.n_outputs > _batch(problem) and design.source.n_rows > 0
    )


def by_targets(problem: Problem) -> Iterator[Problem]:
    count, size = problem.loss.n_outputs, _batch(problem)
    for start in range(0, count, size):
        design = problem.design.with_rows(partial(_with_targets, slice(start, start + size)))
        yield replace(problem, design=design, loss=Squared(min(size, count - start)))


def side_by_side(parts: Sequence[Solution]) -> Solution:
    costs = [part.history.costs[-1] for part in parts if part.history]
    return replace(
        min(parts, key=lambda part: (part.converged, -part.suboptimality)),
        coef=np.vstack([part.coef for part in parts]),
        intercept=np.concatenate([part.intercept for part in parts]),
        history=History.of([sum(costs)]) if costs else None,
    )


def _batch(problem: Problem) -> int:
    """Each batch repeats the columns' own products, so it should be as wide as they are."""
    return max(_LEAST_BATCH, problem.design.n_columns)


def _with_targets(chosen: slice, block: Block) -> Block:
    return replace(block, y=block.y[:, chosen])
