"""Batch, stochastic and mini-batch gradient descent, for every loss and penalty."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fitline.design.progress import progress_line
from fitline.design.threads import serial_blas
from fitline.solvers.absent_classes import lacks_a_class, without_absent_classes
from fitline.solvers.descent.automatic import automatic
from fitline.solvers.descent.objective import Objective
from fitline.solvers.descent.record import Record
from fitline.solvers.descent.settings import GradientDescent, descent_named
from fitline.solvers.descent.textbook import textbook
from fitline.solvers.problem import Problem, Solution

__all__ = ["GradientDescent", "descend", "descent_named"]


def descend(
    problem: Problem, alpha: float, settings: GradientDescent, start: Solution | None = None
) -> Solution:
    """Minimise mean loss + α·P by descent, on any source of rows."""
    settings.check()
    tol = problem.tol if settings.tol is None else settings.tol
    problem = replace(problem, tol=tol, max_iter=settings.max_epochs or problem.max_iter)
    is_automatic = settings.learning_rate == "auto"
    if is_automatic and problem.fit_intercept and lacks_a_class(problem):
        return without_absent_classes(problem, lambda rest: [descend(rest, alpha, settings)], 1)[0]
    with serial_blas, np.errstate(all="ignore"), progress_line("Gradient descent") as show:
        objective = Objective(problem, alpha)
        theta = None if start is None else objective.feasible(start)
        record = Record(settings.name, problem.max_iter, show)
        return (automatic if is_automatic else textbook)(objective, settings, theta, record)
