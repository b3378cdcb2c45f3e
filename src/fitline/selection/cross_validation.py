"""Validation errors along a path of α, and the choice of α from them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fitline.design.arrays import Floats, namespace, to_numpy
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.threads import ordered_map, serial_blas
from fitline.objective.losses import Squared
from fitline.selection.folds import Split
from fitline.selection.grid import freeing_alpha
from fitline.solvers.choose import measure, solve_path, uses_moments
from fitline.solvers.problem import Problem, Solution, linear_scores

Rule = Literal["best", "one_se"]
Scorer = Callable[[int, list[Solution]], Floats]  # a split's number and path → an error for each α

_MAX_WIDENINGS, _MOST_GROWTH = 3, 6
_WORTH_WIDENING = 1e-5  # the least relative gain in error over the grid's last step


@dataclass(frozen=True)
class Validation:
    """For each α, from the strongest down, its error on each split. Lower is better."""

    alphas: Floats
    errors: Floats  # α × splits
    rounding: Floats  # for each α: errors that differ by less than this are tied
    paths: list[list[Solution]]  # splits × α
    standard_errors: Floats  # of each α's mean error

    @property
    def mean(self) -> Floats:
        return np.asarray(self.errors.mean(axis=1))

    def choose(self, rule: Rule = "best") -> int:
        """The strongest α that ties with the best, or is within one standard error of it."""
        mean = np.nan_to_num(self.mean, nan=np.inf)
        best = int(np.argmin(mean))
        slack = self.rounding[best] + (self.standard_errors[best] if rule == "one_se" else 0.0)
        return int(np.argmax(mean <= mean[best] + slack))

    def consensus(self, chosen: int) -> Solution:
        """The mean of the splits' solutions, which is very near that of all the rows."""
        found = [path[chosen] for path in self.paths]
        coef, intercept = (
            np.mean([s.coef for s in found], 0),
            np.mean([s.intercept for s in found], 0),
        )
        return Solution(coef, intercept, "given")

    def joined(self, weaker: Validation) -> Validation:
        return Validation(
            np.concatenate([self.alphas, weaker.alphas]),
            np.concatenate([self.errors, weaker.errors]),
            np.concatenate([self.rounding, weaker.rounding]),
            [first + second for first, second in zip(self.paths, weaker.paths, strict=True)],
            np.concatenate([self.standard_errors, weaker.standard_errors]),
        )


def cross_validate(
    problem: Problem,
    splits: Sequence[Split],
    alphas: Floats,
    scorer: Scorer | None = None,
    convert: Callable[[int, Floats], Floats] | None = None,
    summed: bool = False,
    widen: bool = False,
) -> Validation:
    """Fit a path on each split. The default error is mean squared error, or log loss.

    `convert` turns a split's default errors into others that rise with them.
    With `summed`, α weighs the penalty against the summed loss, not the mean. With `widen`, the
    geometric grid grows past an edge for as long as the best α lies there.
    """

    design = problem.design
    # Passes over tall rows use every thread already, and each fold can then guide the next.
    is_tall = design.n_rows > design.n_columns and not design.is_sparse
    in_turn = bool(scorer) or not design.in_memory or (is_tall and not uses_moments(problem))

    def validate(alphas: Floats, stronger: Validation | None = None) -> Validation:
        def run(number: int) -> tuple[list[Solution], Floats, Floats]:
            training, validation = splits[number].training, splits[number].validation
            scaled = alphas / training.total_weight if summed else alphas
            start = None if stronger is None else stronger.paths[number][-1]
            path = solve_path(replace(problem, design=training, guide=guide), scaled, start)
            if in_turn:
                guide[:] = path
            if scorer is not None:
                return path, scorer(number, path), np.zeros(len(path))
            errors, rounding = path_errors(replace(problem, design=validation), path)
            if convert is None:
                return path, errors, rounding
            converted = convert(number, errors)
            return path, converted, convert(number, errors + rounding) - converted

        guide: list[Solution] = []
        results = ordered_map(run, range(len(splits)), 1 if in_turn else design.n_jobs)
        paths, errors, rounding = zip(*results, strict=True)
        spread = np.std(errors, axis=0) / np.sqrt(max(len(splits) - 1, 1))
        return Validation(
            alphas, np.array(errors).T, np.mean(rounding, axis=0), list(paths), spread
        )

    with serial_blas:
        measure(problem)  # one pass for every fold, before the splits go their own ways
        if not widen:
            return validate(alphas)
        freeing = freeing_alpha(problem) * (problem.design.total_weight if summed else 1.0)
        return widened(validate, alphas, summed or not problem.shape.l1_ratio, freeing)


def widened(
    validate: Callable[[Floats, Validation | None], Validation],
    alphas: Floats,
    upwards: bool,
    freeing: float = np.inf,
) -> Validation:
    """A lasso's grid starts where every coefficient is zero, so only ridge's may grow `upwards`.

    Above the α that is `freeing` the smallest column, a level score says nothing of those below.
    """
    found = validate(alphas, None)
    if len(alphas) < 2 or not alphas[1] < alphas[0]:
        return found
    steps = (alphas[1] / alphas[0]) ** np.arange(1, max(2, len(alphas) // 3) + 1)
    probe = found
    while probe.alphas[-1] > freeing and len(probe.alphas) < _MOST_GROWTH * len(alphas):
        probe = probe.joined(validate(probe.alphas[-1] * steps, probe))
    if probe.choose() >= len(alphas):
        found = probe
    for _ in range(_MAX_WIDENINGS):
        best, mean = found.choose(), found.mean
        enough = _WORTH_WIDENING * abs(mean[best])
        if best == len(mean) - 1 and mean[-2] - mean[-1] > enough:
            found = found.joined(validate(found.alphas[-1] * steps, found))
        elif best == 0 and upwards and mean[1] - mean[0] > enough:
            found = validate(found.alphas[0] / steps[::-1], None).joined(found)
        else:
            break
    return found


def path_errors(problem: Problem, path: Sequence[Solution]) -> tuple[Floats, Floats]:
    """Each solution's mean squared error or log loss on the problem's rows, and its rounding."""
    coefs, intercepts = np.array([s.coef for s in path]), np.array([s.intercept for s in path])
    if uses_moments(problem):
        return problem.design.moments.squared_error(coefs, intercepts)
    loss, n_outputs = problem.loss, problem.loss.n_outputs
    used = np.flatnonzero(coefs.any(axis=(0, 1)))
    design: Design = problem.design
    if 0 < len(used) < design.n_columns // 4:
        design, coefs = design.select(used), coefs[:, :, used]
    stacked = coefs.reshape(-1, design.n_columns)

    def sums(tile: Block) -> Floats:
        xp = namespace(tile.X)
        scores = linear_scores(tile.X, stacked, intercepts.ravel())
        by_model = scores.reshape(len(coefs), n_outputs, len(tile))
        losses = xp.stack([loss.evaluate(z, tile.y)[0] for z in by_model])
        return np.asarray(to_numpy(losses.sum(1) if tile.weight is None else losses @ tile.weight))

    errors = design.reduce(sums, tile_scale=2) / design.total_weight
    if isinstance(loss, Squared):
        errors *= 2 / n_outputs
    return errors, 1e-12 * errors
