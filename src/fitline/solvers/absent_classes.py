"""Rows that lack a class, as a training fold may. Its intercept would run off to −∞."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.arrays import Indices, beside
from fitline.design.block import Block
from fitline.objective.losses import ClassLoss, Multinomial
from fitline.solvers.problem import Problem, Solution

_ABSENT_SCORE = -36.0  # a probability of about 2⁻⁵²


def lacks_a_class(problem: Problem) -> bool:
    loss = problem.loss
    return (
        isinstance(loss, ClassLoss) and 0 in problem.design.class_weights(loss.n_classes).tolist()
    )


def without_absent_classes(
    problem: Problem, solve_path: Callable[[Problem], list[Solution]], n_alphas: int
) -> list[Solution]:
    design, loss = problem.design, problem.loss
    assert isinstance(loss, ClassLoss)
    present = design.class_weights(loss.n_classes) > 0
    if present.sum() == 1:
        scores = np.where(present, 0.0, _ABSENT_SCORE)
        intercept = np.diff(scores) if loss.n_outputs == 1 else scores - scores.mean()
        return [
            Solution(np.zeros((loss.n_outputs, design.n_columns)), intercept, "none")
        ] * n_alphas
    recoded = design.with_rows(partial(_recode, np.maximum(np.cumsum(present) - 1, 0)))
    path = solve_path(replace(problem, design=recoded, loss=Multinomial(int(present.sum()))))

    def with_every_class(found: Solution) -> Solution:
        coef = np.zeros((len(present), design.n_columns))
        intercept = np.full(len(present), _ABSENT_SCORE)
        coef[present], intercept[present] = found.coef, found.intercept
        return replace(found, coef=coef, intercept=intercept - intercept.mean())

    return [with_every_class(found) for found in path]


def _recode(codes: Indices, block: Block) -> Block:
    return replace(block, y=beside(codes, block.y)[block.y])
