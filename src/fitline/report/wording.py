"""Numbers as a reader wants them."""

from __future__ import annotations

import math


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, but every digit before the point."""
    if not math.isfinite(value):
        return "–"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}".replace("-", "−")
    return f"{value + 0.0:,.{digits}g}".replace("-", "−")


def signed(value: float) -> str:
    return "+" * bool(value > 0) + number(value)
