"""Numbers with long tails, where one far value would make a straight line's prediction wild."""

from __future__ import annotations

import re

import numpy as np
from msgspec import structs

from fitline.design.arrays import Floats, Indices
from fitline.study.census import Census
from fitline.study.encoding import Encoding
from fitline.study.formula import Formula

_ROWS = 4_000
_LONG = 10.0  # times the width of the middle 80%
_MOST_STRAYS = 2  # at each end of a column
_LEAST_ROWS = 20
_MARGIN = 0.25  # of a range: how far beyond it is still near
_CLOSE = 0.01  # of the target's variance, left unexplained
_BENT = 3.0  # standard errors


def long_tailed(encoding: Encoding, X: Floats) -> Indices:
    """Positions in `encoding.numbers`."""
    columns, census = encoding.numbers, encoding.census
    low, high = _middle(X[_every(len(X)), columns])
    return np.flatnonzero((census.high - census.low)[columns] > _LONG * (high - low))


def stray_cells(X: Floats, columns: Indices) -> list[tuple[int, int]]:
    """The row and column of values that lie well beyond the rest, the furthest first."""
    cells = []
    for column in columns.tolist():
        values = X[:, column]
        known = np.sort(values[~np.isnan(values)])
        if len(known) >= _LEAST_ROWS and known[_MOST_STRAYS] < known[-1 - _MOST_STRAYS]:
            low, high = known[_MOST_STRAYS], known[-1 - _MOST_STRAYS]
            beyond = np.maximum(values - high, low - values) / (high - low)
            cells += [(-beyond[i], i, column) for i in np.flatnonzero(beyond > _MARGIN).tolist()]
    return [cell[1:] for cell in sorted(cells)[: max(_MOST_STRAYS, len(X) // 50)]]


def missing_codes(X: Floats, census: Census, columns: Indices) -> list[tuple[int, float]]:
    """Columns that end in a value such as -999, set apart by more than the others' range."""
    found = []
    for column in columns.tolist():
        for end in (census.low[column], census.high[column]):
            if re.fullmatch(r"-?99+\.0", str(end)):
                rest = np.abs(X[:, column] - end)
                rest = rest[rest > 0]
                if len(rest) >= _LEAST_ROWS and rest.min() > np.ptp(rest) > 0:
                    found.append((column, float(end)))
    return found


def tail_margins(
    formula: Formula, tailed: Indices, X: Floats, residuals: Floats
) -> dict[int, float]:
    """How many ranges beyond its own each number's line may go, judged on the training rows `X`.

    A line is left free if those rows have a long tail that follows it. If the middle of the rows
    has another slope than the tail, the line is not to be trusted far.
    """
    numbers = [formula.numbers[j] for j in tailed]
    whole = X[:, [number.column for number in numbers]]
    values, residuals = whole[_every(len(X))], residuals[:, _every(len(X))]
    low, high = _middle(values)
    is_long = np.fmax.reduce(whole) - np.fmin.reduce(whole) > _LONG * (high - low)
    values = np.where(np.isnan(values), (low + high) / 2, values)
    line, bend = _unit(values), _unit(np.clip(values, low, high))
    bend = _unit(bend - line * (bend * line).sum(axis=0))
    is_bent = np.abs(_unit(residuals.T).T @ bend).max(axis=0) * np.sqrt(len(values)) > _BENT
    margins = zip(tailed.tolist(), is_long, is_bent, strict=True)
    return {j: _MARGIN if bent else 1.0 for j, long, bent in margins if bent or not long}


def curve_margins(formula: Formula, unexplained: float) -> dict[int, float]:
    """Only a curve that fits closely may go a little beyond the range."""
    return dict.fromkeys(formula.curved, _MARGIN if unexplained < _CLOSE else 0.0)


def with_holds(formula: Formula, margins: dict[int, float], training: Floats | None) -> Formula:
    """Each number in `margins` is held within that many ranges of its range.

    The range is that of the `training` rows, or else the one that the formula records.
    """
    numbers = list(formula.numbers)
    for j, margin in margins.items():
        low, high = numbers[j].low, numbers[j].high
        if training is not None:
            values = training[:, numbers[j].column]
            low, high = np.fmin.reduce(values, initial=high), np.fmax.reduce(values, initial=low)
        held = _widened(min(low, high), max(low, high), margin)
        numbers[j] = structs.replace(numbers[j], held=held)
    return structs.replace(formula, numbers=tuple(numbers))


def _every(n_rows: int) -> slice:
    return slice(None, None, -(-n_rows // _ROWS))


def _middle(X: Floats) -> tuple[Floats, Floats]:
    """Each column's 10th and 90th percentiles, without its missing values."""
    ordered, each = np.sort(X, axis=0), np.arange(X.shape[1])
    counts = (~np.isnan(ordered)).sum(axis=0)
    return ordered[counts // 10, each], ordered[counts * 9 // 10, each]


def _unit(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-150))


def _widened(low: float, high: float, margin: float) -> tuple[float, float]:
    return float(low - margin * (high - low)), float(high + margin * (high - low))
