"""Saying that a metric has no value on this data."""

from __future__ import annotations

import sys
from functools import cache

from fitline.errors import warn


class UndefinedMetricWarning(UserWarning):
    """A metric has no value here, and a conventional one was returned in its place."""


def warn_undefined(message: str) -> None:
    exceptions = sys.modules.get("sklearn.exceptions")
    warn(message, _also(getattr(exceptions, "UndefinedMetricWarning", UserWarning)))


@cache
def _also(theirs: type[Warning]) -> type[Warning]:
    """A category that filters written for scikit-learn's warning catch too."""
    return type("UndefinedMetricWarning", (UndefinedMetricWarning, theirs), {})
