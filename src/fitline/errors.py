"""Telling the caller what is wrong."""

import sys
import warnings


class InputError(ValueError):
    """Bad data or a bad option. The message names the cause and the remedy."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into fitline."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fitline."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
