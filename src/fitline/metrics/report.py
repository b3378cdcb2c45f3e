"""Precision, recall and F1 of every class, as a table."""

from __future__ import annotations

import math
from typing import Any

from fitline.errors import InputError, warn
from fitline.metrics.classification import Scorer

_HEADINGS = ("precision", "recall", "f1-score", "support")
_BETAS = (0, math.inf, 1)

_Row = tuple[str, tuple[Any, ...]]


def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Each class's scores and their averages, as text or as nested dictionaries."""
    scorer = Scorer(y_true, y_pred, sample_weight, labels)
    counts, support = scorer.counts, scorer.support()
    shown = counts.labels.tolist()
    names = [str(name) for name in (shown if target_names is None else target_names)]
    if len(names) != len(shown):
        mismatch = f"There are {len(shown)} classes but {len(names)} target_names."
        if labels is None:
            raise InputError(f"{mismatch} Name each class, or choose classes with labels.")
        warn(mismatch)
    columns = [scorer.score(beta, None, zero_division) for beta in _BETAS]
    classes = list(zip(names, zip(*columns, support, strict=True), strict=False))
    averages: list[_Row] = [
        (f"{how} avg", (*(scorer.score(b, how, zero_division) for b in _BETAS), support.sum()))
        for how in ["micro", "macro", "weighted"] + ["samples"] * counts.multilabel
    ]
    accuracy = None
    if not counts.multilabel and set(shown) >= set(scorer.found.tolist()):
        accuracy = averages.pop(0)[1][2]  # over all classes, each micro average is the accuracy
    if output_dict:
        overall = {} if accuracy is None else {"accuracy": accuracy}
        return _as_dict(classes) | overall | _as_dict(averages)
    if accuracy is not None:
        averages.insert(0, ("accuracy", (None, None, accuracy, support.sum())))
    return _as_text(classes, averages, digits)


def _as_dict(rows: list[_Row]) -> dict[str, Any]:
    return {name: dict(zip(_HEADINGS, map(float, cells), strict=True)) for name, cells in rows}


def _as_text(classes: list[_Row], averages: list[_Row], digits: int) -> str:
    width = max(digits, *(len(name) for name, _ in classes + averages))

    def line(name: str, cells: Any) -> str:
        return name.rjust(width) + " " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def lines(rows: list[_Row]) -> str:
        return "".join(
            line(name, [*("" if s is None else f"{s:.{digits}f}" for s in scores), support])
            for name, (*scores, support) in rows
        )

    return "\n".join([line("", _HEADINGS), lines(classes), lines(averages)])
