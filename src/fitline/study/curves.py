"""Which powers and products of the numbers to offer a model."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, combinations_with_replacement, islice

import numpy as np

from fitline.design.arrays import Floats
from fitline.design.block import Block
from fitline.errors import InputError
from fitline.features.polynomial import Term, count_terms
from fitline.objective.losses import Loss, Squared
from fitline.solvers.problem import Solution, linear_scores
from fitline.study.encoding import Encoding

AUTO_DEGREES = (2, 3)
MAX_ASKED_CURVES = 2000
_MOST_CANDIDATES = 400
_MOST_CURVES = 100
_MOST_CONTROLS = 300
_EXACT = 1e-20  # of the target's sum of squares: what is left beyond this is rounding
_LEAST_GAIN = 0.002  # of the error that is left


def highest_powers(encoding: Encoding, X: Floats, time: str | None) -> dict[int, int]:
    """For each number that may curve, its last power that differs from the lower ones."""
    powers = {}
    for j, column in enumerate(encoding.numbers):
        field = encoding.fields[column]
        if field.kind == "number" and field.name != time:
            values = np.unique(X[:, column])
            powers[j] = int(np.count_nonzero(~np.isnan(values))) - 1
    return {j: power for j, power in powers.items() if power > 0}


def every_curve(powers: dict[int, int], degree: int) -> tuple[Term, ...]:
    """All terms of degree 2 to `degree`."""
    count = count_terms(len(powers), degree) - len(powers)
    if count > MAX_ASKED_CURVES:
        raise InputError(
            f"--degree {degree} makes {count:,} powers and products of the {len(powers):,} number "
            f"columns, and the limit is {MAX_ASKED_CURVES:,}. Use --degree auto, which keeps the "
            "useful ones, a lower degree, or fewer columns."
        )
    terms = (t for d in range(2, degree + 1) for t in combinations_with_replacement(powers, d))
    return tuple(_possible(terms, powers))


def screen(
    encoding: Encoding, rows: Block, loss: Loss, straight: Solution, powers: dict[int, int]
) -> dict[int, tuple[Term, ...]]:
    """For each degree, the terms that explain more of the straight model's errors than chance.

    Terms are added one by one, each judged by its score test after the earlier ones, while that
    beats the extended BIC's penalty (Chen and Chen, 2008). `rows.weight` counts separate rows.
    """
    X = encoding(rows.X)
    effects = np.linalg.norm(straight.coef, axis=0) * X.std(axis=0)
    candidates = _with_factors(_candidates(sorted(powers, key=lambda j: -effects[j]), powers))
    root, residual = _working_residuals(X, rows, loss, straight)
    if not candidates or _is_exact(rows, loss, residual):
        return dict.fromkeys(AUTO_DEGREES, ())
    is_narrow = X.shape[1] <= min(_MOST_CONTROLS, len(rows) // 3)
    controls = slice(None) if is_narrow else sorted({j for term in candidates for j in term})
    basis = _orthonormal(X[:, controls].T, root)
    columns = encoding.curve_values(X, candidates)
    columns *= root
    sizes = np.einsum("ij,ij->i", columns, columns)
    for part in (columns, residual):
        part -= (part @ basis.T) @ basis
    n = float(rows.weight.sum())
    free_rows = n - len(basis) if isinstance(loss, Squared) else None
    found = {}
    for degree in AUTO_DEGREES:
        count = sum(len(term) <= degree for term in candidates)
        bar = math.log(max(n, 20)) + 2 * max(len(residual) - 2, 0)
        picks = _forward(columns[:count], sizes[:count], residual, free_rows, bar)
        found[degree] = _with_factors(candidates[i] for i in islice(picks, _MOST_CURVES))
    return found


def _possible(terms: Iterable[Term], powers: dict[int, int]) -> Iterator[Term]:
    return (t for t in terms if all(power <= powers[j] for j, power in Counter(t).items()))


def _candidates(ranked: list[int], powers: dict[int, int]) -> Iterator[Term]:
    """Squares, cubes, products of two, then of three; each among the strongest columns first."""

    def terms() -> Iterator[Term]:
        for degree in AUTO_DEGREES:
            yield from ((j,) * degree for j in ranked)
        for degree in AUTO_DEGREES:
            for i, last in enumerate(ranked):
                for others in combinations_with_replacement(ranked[: i + 1], degree - 1):
                    if set(others) != {last}:
                        yield tuple(sorted((*others, last)))

    return islice(_possible(terms(), powers), _MOST_CANDIDATES)


def _with_factors(terms: Iterable[Term]) -> tuple[Term, ...]:
    """With the lower terms that each contains, so that the model does not depend on the centre."""
    every = {part for t in terms for size in range(2, len(t) + 1) for part in combinations(t, size)}
    return tuple(sorted(every, key=lambda term: (len(term), term)))


def _working_residuals(X: Floats, rows: Block, loss: Loss, fit: Solution) -> tuple[Floats, Floats]:
    """The root of each row's weight in Newton's next step, and the residuals on that scale."""
    scores = linear_scores(X, fit.coef, fit.intercept)
    curvature = np.ones(len(rows))
    if not isinstance(loss, Squared):
        chances = loss.mean(scores)
        curvature = (chances * (1 - chances)).mean(axis=0)
        curvature += 0.05 * curvature.mean() + 1e-9  # so that no confident miss decides alone
    root = np.sqrt(rows.weight * curvature)
    return root, loss.evaluate(scores, rows.y)[1] * (root / curvature)


def _is_exact(rows: Block, loss: Loss, residual: Floats) -> bool:
    return isinstance(loss, Squared) and (residual**2).sum() <= _EXACT * (rows.weight @ rows.y**2)


def _orthonormal(columns: Floats, root: Floats) -> Floats:
    """Rows that span the constant and the columns, weighted."""
    centred = np.vstack([root, (columns - columns.mean(axis=1, keepdims=True)) * root])
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    values, vectors = np.linalg.eigh(centred @ centred.T)
    kept = values > 1e-10
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ centred)


def _forward(
    columns: Floats, sizes: Floats, residual: Floats, free_rows: float | None, bar: float
) -> Iterator[int]:
    """Pivoted Gram-Schmidt. Given `free_rows`, the noise is estimated from what is left."""
    left = start = float((residual**2).sum())
    pull, squares = columns @ residual.T, np.einsum("ij,ij->i", columns, columns)
    overlaps = np.empty((0, len(columns)))
    while len(columns) and left > 1e-12 * start:
        gains = (pull**2).sum(axis=1) / np.where(squares > 1e-8 * sizes, squares, np.inf)
        best = int(gains.argmax())
        evidence = gain = float(gains[best])
        if free_rows is not None:
            spare = free_rows - len(overlaps) - 2
            evidence = -spare * math.log(max(1 - gain / left, 1e-16))
        # Each real term makes the next more likely, so the price of the search falls.
        search = 2 * math.log(max(1.0, len(columns) / (len(overlaps) + 1) ** 2))
        if not (evidence > bar + search and gain > _LEAST_GAIN * left):
            return
        yield best
        length = math.sqrt(squares[best])
        overlap = (columns @ columns[best] - overlaps[:, best] @ overlaps) / length
        pull -= np.outer(overlap, pull[best] / length)
        squares, left = squares - overlap**2, left - gain
        overlaps = np.vstack([overlaps, overlap])
