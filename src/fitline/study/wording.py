"""Numbers and names as people read them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import date, timedelta

SCORE_NAMES = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "Mean error (MAE)",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "macro_f1": "Macro F1",
    "micro_f1": "Micro F1",
}


def number(value: float, digits: int = 3) -> str:
    """Rounded for reading, with thousands marks, and an exponent only at the extremes."""
    if math.isnan(value):
        return "n/a"
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    """With a decimal near the ends, so that nearly all never reads as all."""
    if 0.9995 <= share < 1:
        return "over 99.9%"
    if 0 < share < 0.0005:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.9 < share < 1 else f"{share:.0%}"


def day(days: float) -> str:
    return (date(1970, 1, 1) + timedelta(days=math.floor(days))).isoformat()


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


def series(names: Sequence[str], most: int = 5) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    names = (
        list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    )
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def visible(text: str) -> str:
    """With control characters spelled out, so that users' text cannot steer a terminal."""
    return "".join(c if c.isprintable() or c in "\xa0\u3000" else repr(c)[1:-1] for c in text)
