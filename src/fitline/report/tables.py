"""The report's tables, as text. Each is bounded, however wide the data."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fitline.metrics import ClassCounts
from fitline.study.result import Result
from fitline.study.wording import SCORE_NAMES, number, percent, series

_MOST_ROWS, _MOST_NAMES, _MOST_CLASSES = 500, 5000, 20
_FEW_COLUMNS, _FEW_NAMES = 20, 5
_MEANINGS = {
    "mae": "How far off a prediction is, on average. Lower is better.",
    "r2": "The share of the variation that the model explains. 1 is perfect.",
    "rmse": "The typical error, with large misses counting extra. Lower is better.",
    "accuracy": "The share of rows given the right class.",
    "roc_auc": "How well rows are ranked. 1 is perfect, and 0.5 is a coin toss.",
    "log_loss": "How wrong the probabilities are. Lower is better.",
    "average_precision": "How few false alarms it takes to find the cases. 1 is perfect.",
    "macro_f1": "Precision and recall in one number, each class counting equally. 1 is perfect.",
    "micro_f1": "The same, each row counting equally.",
}
_PLAIN_NAMES = SCORE_NAMES | {
    "r2": "Variation explained (R²)",
    "rmse": "Typical error (RMSE)",
    "roc_auc": "Ranking (ROC AUC)",
}
_ROLES = {
    "target": "Predicted",
    "weight": "Row weights",
    "group": "Groups, for testing",
    "time": "Time order, for testing",
}


class Score(NamedTuple):
    name: str
    meaning: str
    training: str
    held_out: str = ""
    spread: str = ""
    baseline: str = ""


class Table(NamedTuple):
    heads: list[str]
    rows: list[list[str]]
    note: str = ""


def scores(result: Result) -> list[Score]:
    """The easiest to grasp come first."""
    found, rows = result.validation, []
    for key in (key for key in _MEANINGS if key in result.training):
        show = partial(_score_text, key)
        row = Score(_PLAIN_NAMES[key], _MEANINGS[key], show(result.training[key]))
        if found:
            spread = found.spread[key]
            row = row._replace(
                held_out=show(found.scores[key]),
                spread=f"± {show(spread)}" if np.isfinite(spread) else "",
                baseline=show(found.baseline[key]),
            )
        rows.append(row)
    return rows


def by_class(result: Result) -> Table | None:
    matrix = result.validation.confusion if result.validation else None
    if matrix is None or len(matrix) <= 2:
        return None
    right = matrix.diagonal()
    counts = ClassCounts(right, matrix.sum(axis=0) - right, matrix.sum(axis=1) - right)
    shares = [rate(None, zero_division=np.nan) for rate in (counts.recall, counts.precision)]
    rows = [
        [result.classes[k], number(counts.support[k])]
        + ["n/a" if np.isnan(share[k]) else percent(share[k]) for share in shares]
        for k in np.argsort(-counts.support, kind="stable")[:_MOST_ROWS]
    ]
    heads = ["Class", "Rows", "Found (recall)", "Right when predicted (precision)"]
    return Table(heads, rows, _rest(len(matrix), "rarer classes"))


def columns(result: Result) -> Table:
    """In a wide table, columns that were treated alike share a row. Those left out come first.

    A row holds a few names, the role, a note and, if there are many names, the full list.
    """
    wide, groups = len(result.columns) > _FEW_COLUMNS, defaultdict(list)
    for use in sorted(result.columns, key=lambda u: (u.role != "target", u.role != "left out")):
        role = _ROLES.get(use.role, use.role.capitalize())
        groups[role, use.note, "" if wide else use.name].append(use.name)
    most = max(_MOST_NAMES // len(groups), _FEW_COLUMNS)
    rows = [
        [series(names, _FEW_NAMES), role, note, series(names, most) * (len(names) > _FEW_NAMES + 1)]
        for (role, note, _), names in groups.items()
    ]
    return Table(["Column", "Used as", "Notes"], rows[:_MOST_ROWS], _rest(len(rows), "columns"))


def coefficients(result: Result) -> Table:
    given: dict[str, Any] = result.coefficients
    maps = given if len(result.classes) > 2 else {"Coefficient": given}
    shown, summary = dict(islice(maps.items(), _MOST_CLASSES)), result.summary
    terms = list(next(iter(shown.values())))
    rows = [[term, *(number(of[term], 4) for of in shown.values())] for term in terms[:_MOST_ROWS]]
    heads = ["Term", *shown]
    if summary and summary.lower is not None and summary.upper is not None and len(maps) == 1:
        bounds = dict(
            zip(summary.terms, zip(summary.lower, summary.upper, strict=True), strict=True)
        )
        heads += [f"{summary.level:.0%} interval: from", "to"]
        for row in rows:
            row += [number(bound, 4) for bound in bounds.get(row[0], (np.nan, np.nan))]
    cut = len(terms) > _MOST_ROWS or len(maps) > _MOST_CLASSES
    return Table(heads, rows, "These are only the first. fitline fit --json lists them all." * cut)


def _score_text(key: str, score: float) -> str:
    if key == "accuracy":
        return percent(score)
    return f"{score:z.3f}" if abs(score) < 10 and key not in ("mae", "rmse") else number(score)


def _rest(count: int, what: str) -> str:
    return f"{count - _MOST_ROWS:,} more {what} are not shown." if count > _MOST_ROWS else ""
