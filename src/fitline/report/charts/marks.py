"""The vocabulary of every chart: marks, axes, colours, and their assembly into a specification.

Fields are named after their channels and users' names are only ever values or titles, because
Vega-Lite reads a field called `a.b` or `x[0]` as a path. Styles are set in place, not in `config`,
so that charts can be joined to others.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fitline.design.arrays import Indices

Spec = dict[str, Any]

WIDTH, HEIGHT = 330, 230  # with its axes, a chart fits a phone
MOST_POINTS = 1000
INK, MUTED, FAINT, GRID = "#1c2733", "#566270", "#9aa5b1", "#e8ecf0"
BLUE, ORANGE = "#2563a8", "#d9661f"
PALETTE = (
    BLUE, ORANGE, "#1b9273", "#a4449b", "#c9a200", "#46a8d8", "#c4314b", "#6b5b45", "#7a6bd6",
    "#7fa31c", "#12355b", "#f2a56b", "#0d5948", "#e58fc2", "#806000", "#8fd0c4", "#7d1128",
    "#b3a089", "#b7aef0", "#707b87",
)  # fmt: skip

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Vega fails on a title that names a property of all JavaScript objects. It trims a trailing space.
_IN_EVERY_OBJECT = re.compile(
    r"constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf|__\w+__"
)
_LABELS = {"labelFontSize": 11, "labelColor": MUTED, "titleFontSize": 12, "titleColor": INK}
_AXIS = _LABELS | {"titleFontWeight": "normal", "titlePadding": 8, "labelPadding": 5}
_AXIS |= {"domain": False, "ticks": False, "gridColor": GRID, "aria": False}
# Years get no comma, and very large or small numbers no string of zeros.
_TICK = (
    "datum.label && format(datum.value, !datum.value ? 'd' : "
    "abs(datum.value) >= 1e9 || abs(datum.value) < 1e-4 ? '.9~e' : "
    "abs(datum.value) >= 1e4 ? ',.12~r' : '.12~r')"
)


class Mark(NamedTuple):
    style: Spec
    columns: Spec  # for each channel, an array or one value for all

    def styled(self, **style: Any) -> Mark:
        return Mark(self.style | style, self.columns)


def mark(kind: str, **columns: Any) -> Mark:
    return Mark({"type": kind, "color": BLUE, "aria": False}, columns)


def line(x: Any, y: Any, **columns: Any) -> Mark:
    """Through the points in the order given."""
    return mark("line", x=x, y=y, **columns).styled(order=False, strokeJoin="round")


def dots(x: Any, y: Any, **columns: Any) -> Mark:
    """The more there are, the smaller and fainter."""
    size, opacity = np.interp(np.size(x), (20, 600), (50, 18)), 0.45 if np.size(x) > 100 else 0.85
    return mark("circle", x=x, y=y, **columns).styled(size=float(size), opacity=opacity)


def guide(drawn: Mark) -> Mark:
    """A dashed line to compare with."""
    return drawn.styled(color=MUTED, strokeDash=[4, 4], strokeWidth=1)


def label(x: Any, y: Any, text: Any) -> Mark:
    return mark("text", x=x, y=y, text=text).styled(color=INK, fontSize=12)


def numbers(
    title: str, form: str = "", domain: Iterable[float] | None = None, **scale: Any
) -> Spec:
    """An axis. `form` is a d3 format, and `scale` holds Vega-Lite's scale properties."""
    axis = _AXIS | {"tickCount": 5, "labelOverlap": True, "labelSeparation": 10}
    if scale.get("type") == "log":
        axis["gridOpacity"] = {"expr": "datum.label ? 1 : 0"}
    axis |= {"titleLimit": HEIGHT + 40} | ({"format": form} if form else {"labelExpr": _TICK})
    reach = {"padding": 8, "nice": False} if domain is None else {"domain": list(domain)}
    scale = {"zero": False} | reach | scale
    return {"type": "quantitative", "title": title, "scale": scale, "axis": axis}


def shares(title: str) -> Spec:
    return numbers(title, ".0%", domain=[0, 1])


def categories(title: str, names: Sequence[str], **axis: Any) -> Spec:
    scale = {"domain": list(names)}
    return {"type": "nominal", "title": title, "scale": scale, "axis": _AXIS | axis}


def colours(names: Iterable[str], palette: Sequence[str] = PALETTE) -> Spec:
    """A colour for each name, with a legend if there are several, but not too many to tell."""
    names = list(names)
    longest = max(map(len, names))
    legend = _LABELS | {"orient": "bottom", "title": None, "labelLimit": WIDTH, "aria": False}
    legend |= {"columns": max(1, WIDTH // (36 + 6 * longest)), "columnPadding": 10 + longest}
    legend |= {"symbolOpacity": 1, "symbolSize": 80, "offset": 10}
    return {
        "type": "nominal",
        "scale": {"domain": names, "range": list(palette[: len(names)])},
        "legend": legend if 1 < len(names) <= len(palette) else None,
    }


def chart(
    title: str,
    marks: Iterable[Mark],
    note: str = "",
    size: tuple[float, float] = (WIDTH, HEIGHT),
    **channels: Spec,
) -> Spec:
    """One panel. `channels` says how each column of the marks is scaled and labelled."""
    channels = {"text": {"type": "nominal"}, "detail": {"type": "nominal"}} | channels
    heading = {"text": title, "anchor": "start", "fontSize": 14, "color": INK, "offset": 12}
    layers = [
        {
            "mark": style,
            "data": {"values": _records(columns)},
            "encoding": {name: {"field": name} | channels.get(name, {}) for name in columns},
        }
        for style, columns in marks
    ]
    spec = {
        "title": heading | ({"subtitle": note, "subtitleColor": MUTED} if note else {}),
        "description": title,
        "width": size[0],
        "height": size[1],
        "view": {"stroke": None},
        "layer": layers,
    }
    return dict(_drawable(spec))


def _drawable(value: Any) -> Any:
    """With every text made safe to draw. Characters that SVG forbids are spelled out."""
    if isinstance(value, dict):
        return {key: _drawable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_drawable, value))
    if isinstance(value, str):
        text = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], value)
        return f"{text} " if _IN_EVERY_OBJECT.fullmatch(text) else text
    return value


def _records(columns: Spec) -> list[Spec]:
    """JSON has no NaN or infinity, so rows with one are left out."""
    arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
    kept = np.ones(len(arrays[0]), bool)
    for array in arrays:
        if array.dtype.kind == "f":
            kept &= np.isfinite(array)
    rows = zip(*(array[kept].tolist() for array in arrays), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def some_rows(n_rows: int, most: int = MOST_POINTS) -> Indices:
    """All rows, or the same random few every time."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))


def sample_note(shown: int, n_rows: int) -> str:
    return f"{shown:,} of {n_rows:,} rows" if shown < n_rows else ""


def span(values: Any, margin: float = 0.0) -> tuple[float, float]:
    """The least and greatest finite values, moved apart by `margin` of their distance."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    room = margin * (high - low) if high > low else 0.1 * abs(high) or 1.0
    return float(low - room), float(high + room)
