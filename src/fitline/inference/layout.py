"""A summary as aligned text, and as HTML for notebooks."""

from __future__ import annotations

import math
import textwrap
from html import escape
from typing import NamedTuple

from rich.cells import cell_len

from fitline.design.arrays import Floats

_LABELS = {
    "rows": "Rows",
    "df_residual": "Residual degrees of freedom",
    "r_squared": "R²",
    "adjusted_r_squared": "Adjusted R²",
    "pseudo_r_squared": "McFadden's R²",
    "residual_sd": "Residual standard deviation",
    "f": "F",
    "f_p_value": "p-value of F",
    "chi_squared": "Likelihood-ratio χ²",
    "chi_squared_p_value": "p-value of χ²",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}


class Table(NamedTuple):
    caption: str
    terms: list[str]
    columns: dict[str, Floats]

    def cells(self) -> list[list[str]]:
        digits = {name: 3 if name in ("t", "z", "p", "VIF") else 5 for name in self.columns}
        return [["", *self.columns]] + [
            [term, *(_number(values[i], digits[name]) for name, values in self.columns.items())]
            for i, term in enumerate(self.terms)
        ]


def as_text(title: str, tables: list[Table], statistics: dict[str, float], notes: list[str]) -> str:
    parts = [_visible(title)]
    for table in tables:
        caption = f"{_visible(table.caption)}\n" if table.caption else ""
        parts.append(caption + _aligned(table.cells()))
    if statistics:
        parts.append(_aligned(_statistic_cells(statistics)))
    return "\n\n".join(parts + [textwrap.fill(_visible(note), 100) for note in notes])


def as_html(title: str, tables: list[Table], statistics: dict[str, float], notes: list[str]) -> str:
    parts = [f"<p><strong>{escape(title)}</strong></p>"]
    parts += [_html_table(table.cells(), table.caption, header=True) for table in tables]
    if statistics:
        parts.append(_html_table(_statistic_cells(statistics), "", header=False))
    parts += [f"<p>{escape(note)}</p>" for note in notes]
    # The class keeps notebooks from reading dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _number(value: float, digits: int) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e10 else f"{value + 0.0:.{digits}g}"


def _statistic_cells(statistics: dict[str, float]) -> list[list[str]]:
    return [
        [label, _number(statistics[key], 6)] for key, label in _LABELS.items() if key in statistics
    ]


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _aligned(cells: list[list[str]]) -> str:
    cells = [[_visible(cell) for cell in row] for row in cells]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0] + " " * (widths[0] - cell_len(row[0])), *map(str.rjust, row[1:], widths[1:])]
        ).rstrip()
        for row in cells
    )


def _html_table(cells: list[list[str]], caption: str, header: bool) -> str:
    rows = []
    for number, (name, *values) in enumerate(cells):
        tag = "th" if header and not number else "td"
        numbers = "".join(f'<{tag} style="text-align:right">{escape(v)}</{tag}>' for v in values)
        rows.append(f'<tr><th style="text-align:left">{escape(name)}</th>{numbers}</tr>')
    return f"<table><caption>{escape(caption)}</caption>{''.join(rows)}</table>"
