"""A chart with the words that go above it on the page."""

from __future__ import annotations

from dataclasses import dataclass

from fitline.report.charts.marks import Spec


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    caption: str
    spec: Spec
    wide: bool = False


def note_of(spec: Spec) -> str:
    """What a chart says that it left out."""
    return f"{note}." if (note := spec["title"].get("subtitle")) else ""
