"""Gradient descent, for those who ask for it with `--solver`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.block import Transform
from fitline.solvers.descent import descend, descent_named
from fitline.solvers.problem import Problem, Solution
from fitline.study.options import Options


@dataclass(frozen=True)
class _Standardised(Transform):
    mean: Floats
    scale: Floats

    @property
    def n_columns(self) -> int:
        return len(self.mean)

    def __call__(self, X: Floats) -> Floats:
        return (X - self.mean) / self.scale


def descend_standardised(problem: Problem, alpha: float, options: Options) -> Solution:
    """A learning rate applies to z-scored terms, and the solution is in their own units."""
    settings, design = descent_named(options.solver), problem.design
    assert settings is not None
    settings.batch_size = options.batch_size or settings.batch_size
    settings.max_epochs = options.epochs
    if not isinstance(options.learning_rate, str | None):
        settings.learning_rate = options.learning_rate
    moments, p = design.column_moments, design.n_columns
    mean, scale = moments.mean[:p], np.sqrt(np.where(moments.variance, moments.variance, 1.0))[:p]
    design = design.transformed(_Standardised(mean, scale), design.names)
    found = descend(replace(problem, design=design), alpha, settings)
    coef = found.coef / scale
    if not found.converged:
        found = replace(
            found,
            warning=f"Descent had not converged after {found.n_iter:,} epochs. "
            "Raise --epochs, change --learning-rate, or leave out --solver.",
        )
    return replace(found, coef=coef, intercept=found.intercept - coef @ mean)
