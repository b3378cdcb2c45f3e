"""The report: one HTML file that needs no network."""

from __future__ import annotations

import re
from html import escape

import jinja2

from fitline.report import figures, tables
from fitline.report.drawing import draw
from fitline.report.slider import slider
from fitline.study import wording
from fitline.study.result import Result

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fitline.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _with_options(text: str) -> str:
    """HTML in which a line cannot break inside an option such as --cost-fn."""
    return re.sub(r"(?<!\S)--[a-z0-9-]{2,20}", r"<code>\g<0></code>", escape(text))


_TEMPLATES.filters.update(
    number=wording.number, counted=wording.counted, with_options=_with_options
)


def render(result: Result) -> str:
    """The whole page. Its size does not depend on the number of rows."""
    sections = figures.by_section(result)
    shown = [figure for section in sections.values() for figure in section]
    pictures = draw([figure.spec | {"title": None} for figure in shown])
    return _TEMPLATES.get_template("page.html").render(
        result=result,
        figures=sections,
        pictures=pictures and dict(zip(shown, pictures, strict=True)),
        scores=tables.scores(result),
        by_class=tables.by_class(result),
        columns=tables.columns(result),
        coefficients=tables.coefficients(result),
        slider=slider(result),
    )
