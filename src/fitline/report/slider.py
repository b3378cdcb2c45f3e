"""What the threshold slider shows. Every stop is worked out here; the page only looks it up."""

from __future__ import annotations

from typing import Any

from fitline.metrics import OperatingPoint
from fitline.report.charts.marks import WIDTH
from fitline.study.result import Result
from fitline.study.wording import number, percent

_STEPS = 100


def slider(result: Result) -> dict[str, Any] | None:
    table = result.validation.thresholds if result.validation else None
    if table is None or result.model.threshold is None:
        return None
    return {
        "stops": [_readings(table.at(k / _STEPS), result) for k in range(_STEPS + 1)],
        "saved": _readings(table.at(result.model.threshold), result),
        "chart_width": WIDTH,
    }


def _readings(point: OperatingPoint, result: Result) -> dict[str, str]:
    counts = {name: number(getattr(point, name)) for name in ("threshold", "tp", "fp", "fn", "tn")}
    return counts | {
        "precision": percent(point.counts.precision()) if point.tp + point.fp else "n/a",
        "recall": percent(point.counts.recall()) if point.tp + point.fn else "n/a",
        "cost": number(point.cost(result.cost_fp, result.cost_fn)),
    }
