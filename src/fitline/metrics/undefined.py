"""Saying that a metric has no value on this data."""

from __future__ import annotations

import sys
import warnings
from functools import cache


class UndefinedMetricWarning(UserWarning):
    """A metric has no value here, and a conventional one was returned in its place."""


def warn_undefined(message: str) -> None:
    exceptions = sys.modules.get("sklearn.exceptions")
    warn(message, _also(getattr(exceptions, "UndefinedMetricWarning", UserWarning)))


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@cache
def _also(theirs: type[Warning]) -> type[Warning]:
    """A category that filters written for scikit-learn's warning catch too."""
    return type("UndefinedMetricWarning", (UndefinedMetricWarning, theirs), {})
