"""Cross-validated errors of one kind of model along its grid of α."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.matrix import Design
from fitline.design.memory import MemorySource
from fitline.features.polynomial import Term
from fitline.objective.losses import Loss, Squared
from fitline.objective.penalty import ElasticNetShape
from fitline.selection.cross_validation import path_errors
from fitline.solvers.choose import solve_path
from fitline.solvers.problem import Problem, Solution
from fitline.study.encoding import Encoding
from fitline.study.folds import Split
from fitline.study.options import Options
from fitline.study.rows import Sample

_TOLERANCE = 1e-5
_STRIDE = 4  # how many α an iterative solver takes before the errors are looked at
_WEAKEST = 1e-6


@dataclass(frozen=True)
class Family:
    """A kind of model, short of its α."""

    curves: tuple[Term, ...] = ()
    l1_ratio: float = 0.0

    def problem(self, design: Design, loss: Loss, seed: int) -> Problem:
        return Problem(design, loss, ElasticNetShape(self.l1_ratio, standardize=True), seed=seed)


@dataclass(frozen=True)
class Trial:
    family: Family
    splits: Sequence[Split]
    errors: Floats  # α × splits, as far down the grid as was worth going
    ties: Floats  # for each α: errors that differ by less than this are equal

    @property
    def best(self) -> int:
        """The strongest α that ties with the best."""
        mean = self.errors.mean(axis=1)
        least = int(mean.argmin())
        return int(np.argmax(mean <= mean[least] + self.ties[least]))

    def beats(self, simpler: Trial) -> bool:
        """By more than rounding, and than the standard error of the difference."""
        gains = simpler.errors[simpler.best] - self.errors[self.best]
        doubt = gains.std() / np.sqrt(max(len(gains) - 1, 1))
        return bool(gains.mean() > max(doubt, self.ties[self.best] + simpler.ties[simpler.best]))


class Trials:
    """Paths are kept, so that outer folds share those of the inner splits that they have in common."""

    def __init__(self, sample: Sample, encoding: Encoding, loss: Loss, options: Options) -> None:
        """`sample.rows.y` is as the solver takes it."""
        self._sample, self._encoding, self._loss, self._options = sample, encoding, loss, options
        self._rows = sample.rows[np.argsort(sample.rows.fold, kind="stable")]
        self._weights = np.bincount(self._rows.fold, self._rows.weight)
        self._designs: dict[tuple[Term, ...], Design] = {}
        self._paths: dict[tuple[Family, frozenset[int]], list[Solution]] = {}

    def weight(self, folds: frozenset[int]) -> float:
        return float(sum(self._weights[k] for k in folds if k < len(self._weights)))

    def share(self, folds: frozenset[int]) -> float:
        """Of the table's information, in these folds of the sample."""
        return self._sample.share * self.weight(folds) / float(self._weights.sum())

    def alphas(self, family: Family, share: float) -> Floats:
        """The grid for a fit that has this share of the table: fewer rows need more penalty."""
        if self._options.fixed_alpha is not None:
            return np.array([self._options.fixed_alpha], dtype=np.float64)
        rows, ratio, is_squared = self._rows, family.l1_ratio, isinstance(self._loss, Squared)
        if ratio:  # no standardised column pulls harder than the target's spread
            spread = np.sqrt(np.cov(rows.y, aweights=rows.weight, ddof=0)) if is_squared else 0.5
            grid = spread / max(ratio, 1e-3) * np.geomspace(1, _WEAKEST, 37 if is_squared else 25)
        else:
            width = max(1.0, self._encoding.n_columns / self.evidence(None))
            top, step = (
                np.ceil(np.log10(width)) + (3 if is_squared else 1),
                0.25 if is_squared else 0.5,
            )
            grid = 10 ** np.arange(top, np.log10(_WEAKEST) - step / 2, -step)
            grid = np.append(grid, [0.0] * (self._options.fixed_l1_ratio is None))
        return np.asarray(grid * (self._sample.share / share) ** (1 - ratio / 2))

    def evidence(self, folds: frozenset[int] | None) -> float:
        return self._sample.evidence(self._weights.sum() if folds is None else self.weight(folds))

    def run(self, family: Family, splits: Sequence[Split]) -> Trial:
        """Down the grid until the error has clearly passed its lowest."""
        size = len(self.alphas(family, 1.0))
        is_direct = isinstance(self._loss, Squared) and not family.l1_ratio
        stride = size if is_direct else _STRIDE
        # A gain of a quarter of a row's worth of likelihood does not justify a weaker penalty.
        slack = 0.0 if isinstance(self._loss, Squared) else 0.25 / self.evidence(None)
        found = np.empty((2, 0, len(splits)))
        for start in range(0, size, stride):
            steps = slice(start, min(start + stride, size))
            new = [self.errors(family, s.training, frozenset([s.held_out]), steps) for s in splits]
            found = np.concatenate([found, np.stack(new, axis=2)], axis=1)
            mean = found[0].mean(axis=1)
            if (
                mean[-2:].min() > mean.min() * 1.001
                or np.ptp(mean[-3:]) < slack < mean[0] - mean[-1]
            ):
                break
        return Trial(family, splits, found[0], found[1].mean(axis=1) + slack)

    def errors(
        self, family: Family, training: frozenset[int], scored: frozenset[int], steps: slice
    ) -> Floats:
        """The errors at these steps of the grid, and their rounding."""
        path = self.path(family, training, steps.stop)[steps]
        errors, rounding = path_errors(self._problem(family, scored), path)
        # Separated classes have no unpenalised fit.
        usable = np.isfinite(errors) & [
            fit.converged or len(path) == 1 == steps.stop for fit in path
        ]
        return np.array([np.where(usable, errors, 1e300), np.where(usable, rounding, 0.0)])

    def path(self, family: Family, training: frozenset[int], length: int) -> list[Solution]:
        path = self._paths.setdefault((family, training), [])
        if len(path) < length:
            alphas = self.alphas(family, self.share(training))[len(path) : length]
            problem = replace(self._problem(family, training), tol=_TOLERANCE)
            path += solve_path(problem, alphas, path[-1] if path else None)
        return path[:length]

    def design(self, curves: tuple[Term, ...]) -> Design:
        """The sample's terms are stored, for the straight model and the latest curves only."""
        if curves not in self._designs:
            self._designs = {key: kept for key, kept in self._designs.items() if not key}
            encoding = self._encoding.with_curves(curves)
            rows = self._rows.with_columns(encoding(self._rows.X))
            self._designs[curves] = Design(MemorySource(rows), names=encoding.names())
        return self._designs[curves]

    def _problem(self, family: Family, folds: frozenset[int]) -> Problem:
        design = self.design(family.curves).in_folds(folds)
        return family.problem(design, self._loss, self._options.seed)
