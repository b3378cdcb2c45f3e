"""Cross-validated errors of one kind of model along its grid of α."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.matrix import Design
from fitline.design.threads import ordered_map, thread_count
from fitline.features.polynomial import Term
from fitline.objective.losses import Loss, Squared
from fitline.objective.penalty import ElasticNetShape
from fitline.selection.cross_validation import path_errors
from fitline.solvers.choose import measure, solve_path
from fitline.solvers.problem import Problem, Solution
from fitline.study.encoding import Encoding
from fitline.study.folds import N_FOLDS, Split
from fitline.study.options import Options
from fitline.study.rows import Sample

UNUSABLE = 1e300  # the error of a fit that failed, such as an unpenalised one of separated classes
VERY_MANY_TERMS = 1_000
_TOLERANCE = 1e-5
_STRIDE = 3  # how many α an iterative solver takes before the errors are looked at
_WEAKEST = 1e-6
_THREADED_TERMS = range(100, 2500)  # fewer gain nothing, and more take too much memory
_TRIFLE = 0.01  # of the error


@dataclass(frozen=True)
class Family:
    """A kind of model, short of its α."""

    curves: tuple[Term, ...] = ()
    l1_ratio: float = 0.0


@dataclass(frozen=True)
class Trial:
    """One way of choosing curves, which gives `family` here and its like within each split."""

    family: Family
    rounds: Sequence[tuple[Family, Split]]
    errors: Floats  # α × rounds, as far down the grid as was worth going
    ties: Floats  # for each α: errors that differ by less than this are equal

    @property
    def best(self) -> int:
        """The strongest α that ties with the best."""
        mean = self.errors.mean(axis=1)
        least = int(mean.argmin())
        return int(np.argmax(mean <= mean[least] + self.ties[least]))

    def beats(self, simpler: Trial) -> bool:
        """By more than rounding, than the difference's standard error, and than a trifle."""
        gains = simpler.errors[simpler.best] - self.errors[self.best]
        doubt = gains.std() / np.sqrt(max(len(gains) - 1, 1))
        doubt = max(doubt, _TRIFLE * simpler.errors[simpler.best].mean())
        return bool(gains.mean() > max(doubt, self.ties[self.best] + simpler.ties[simpler.best]))


class Trials:
    """Paths are kept, so that outer folds share those of the inner splits they have in common."""

    def __init__(self, sample: Sample, encoding: Encoding, loss: Loss, options: Options) -> None:
        """`sample.rows.y` is as the solver takes it."""
        self._sample, self._encoding, self._loss, self._options = sample, encoding, loss, options
        self._rows = sample.rows[np.argsort(sample.rows.fold, kind="stable")]
        self._weights = dict(enumerate(np.bincount(self._rows.fold, self._rows.weight).tolist()))
        self._all = frozenset(self._weights)
        # One eigendecomposition gives a whole ridge path, but takes far more memory than one α.
        side = min(encoding.n_columns, len(self._rows))
        self._is_diagonalised = isinstance(loss, Squared) and side <= VERY_MANY_TERMS
        self._paths: dict[tuple[Family, frozenset[int]], list[Solution]] = {}
        self.design = lru_cache(N_FOLDS + 1)(self._design)

    def evidence(self, folds: frozenset[int]) -> float:
        """About how many separate rows these folds of the sample hold."""
        return self._sample.evidence(sum(self._weights.get(k, 0.0) for k in folds))

    def alphas(self, l1_ratio: float, share: float = 1.0) -> Floats:
        """The grid for a fit that has this share of the table: fewer rows need more penalty."""
        if self._options.fixed_alpha is not None:
            return np.array([self._options.fixed_alpha], dtype=np.float64)
        rows, is_squared = self._rows, isinstance(self._loss, Squared)
        if l1_ratio:  # no standardised column pulls harder than the target's spread
            spread = np.sqrt(np.cov(rows.y, aweights=rows.weight, ddof=0)) if is_squared else 0.5
            grid = (
                spread / max(l1_ratio, 1e-3) * np.geomspace(1, _WEAKEST, 37 if is_squared else 25)
            )
        else:
            width = max(1.0, self._encoding.n_columns / self.evidence(self._all))
            top, step = (3, 0.25) if self._is_diagonalised else (1 + is_squared, 0.5)
            top += round(np.log10(width))
            grid = 10 ** np.arange(top, np.log10(_WEAKEST) - step / 2, -step)
            grid = np.append(grid, [0.0] * (self._options.fixed_l1_ratio is None))
        return np.asarray(grid * (self._sample.share / share) ** (1 - l1_ratio / 2))

    def problem(self, family: Family, design: Design) -> Problem:
        factor = None
        if self._options.fixed_l1_ratio is None:  # a penalty that was asked for is the plain one
            encoding = self._encoding.with_curves(family.curves)
            factor = encoding.rarities() ** (1 - family.l1_ratio / 2)
        shape = ElasticNetShape(family.l1_ratio, factor, standardize=True)
        return Problem(design, self._loss, shape, seed=self._options.seed)

    def run(self, family: Family, rounds: Sequence[tuple[Family, Split]]) -> Trial:
        """Down the grid until the error has clearly passed its lowest."""
        size, is_squared = len(self.alphas(family.l1_ratio)), isinstance(self._loss, Squared)
        stride = _STRIDE
        if is_squared and not family.l1_ratio:
            stride = size if self._is_diagonalised else 1
        # A gain of a quarter of a row's worth of likelihood does not justify a weaker penalty.
        slack = 0.0 if is_squared else 0.25 / self.evidence(self._all)
        found, threads = np.empty((2, 0, len(rounds))), 1
        if self._encoding.n_columns in _THREADED_TERMS:
            measure(self.problem(rounds[0][0], self.design(rounds[0][0].curves)))
            threads = thread_count()
        for start in range(0, size, stride):
            steps = slice(start, min(start + stride, size))
            new = list(ordered_map(partial(self._play, steps), rounds, threads))
            found = np.concatenate([found, np.stack(new, axis=2)], axis=1)
            mean = found[0].mean(axis=1)
            has_risen = mean[-1] > mean.min() * (1.05 if mean.argmin() == len(mean) - 2 else 1.001)
            level = 1e-3 * mean[-1] if stride == 1 else slack
            has_settled = np.ptp(mean[-3:]) < level < mean[0] - mean[-1]
            if has_risen or has_settled:
                break
        return Trial(family, rounds, found[0], found[1].mean(axis=1) + slack)

    def _play(self, steps: slice, pair: tuple[Family, Split]) -> Floats:
        family, split = pair
        return self.errors(family, split.training, frozenset([split.held_out]), steps)

    def errors(
        self, family: Family, training: frozenset[int], scored: frozenset[int], steps: slice
    ) -> Floats:
        """The errors at these steps of the grid, and their rounding."""
        path = self.path(family, training, steps.stop)[steps]
        errors, rounding = path_errors(self._on_folds(family, scored), path)
        is_fixed = self._options.fixed_alpha is not None
        usable = np.isfinite(errors) & [fit.converged or is_fixed for fit in path]
        return np.array([np.where(usable, errors, UNUSABLE), np.where(usable, rounding, 0.0)])

    def path(self, family: Family, training: frozenset[int], length: int) -> list[Solution]:
        path = self._paths.setdefault((family, training), [])
        if len(path) < length:
            path += self._solve(
                family, training, slice(len(path), length), path[-1] if path else None
            )
        return path[:length]

    def fit(self, family: Family, training: frozenset[int], step: int) -> Solution:
        """At one step of the grid, without the path to it unless that is known."""
        known = self._paths.get((family, training), [])[step : step + 1]
        return (known or self._solve(family, training, slice(step, step + 1), None))[0]

    def _solve(
        self, family: Family, training: frozenset[int], steps: slice, start: Solution | None
    ) -> list[Solution]:
        share = self._sample.share * self.evidence(training) / self.evidence(self._all)
        problem = replace(self._on_folds(family, training), tol=_TOLERANCE)
        return solve_path(problem, self.alphas(family.l1_ratio, share)[steps], start)

    def _design(self, curves: tuple[Term, ...]) -> Design:
        is_classifier = not isinstance(self._loss, Squared)
        return self._encoding.with_curves(curves).design(self._rows, may_be_sparse=is_classifier)

    def _on_folds(self, family: Family, folds: frozenset[int]) -> Problem:
        return self.problem(family, self.design(family.curves).in_folds(folds))
