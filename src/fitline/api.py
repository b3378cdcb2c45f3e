"""`fit` and `load`, and the objects that they return."""

from __future__ import annotations

import warnings
from html import escape
from typing import TYPE_CHECKING, Any

from fitline.design.arrays import is_dask
from fitline.study.applying import Evaluation, Novelties, evaluate, predict_batches
from fitline.study.model import Model
from fitline.study.model_file import load_model, model_bytes
from fitline.study.options import Options
from fitline.study.result import Coefficients, Finding, Result, Scores
from fitline.study.sql import to_sql
from fitline.study.text import describe
from fitline.tables import ReadOptions, attach_results, input_paths, replacing
from fitline.tables.files import StrPath

if TYPE_CHECKING:
    from pathlib import Path

    from fitline.inference.summary import Summary


class FittedModel:
    """Takes tables as they come. `reading` is `encoding`, `decimal`, `date_format` or `sheet`."""

    def __init__(self, model: Model, inputs: list[Path] | None = None) -> None:
        self._model, self._inputs = model, inputs or []

    def predict(self, data: Any, **reading: Any) -> Any:
        """A new table of the caller's kind (Arrow for a file): its columns, then the results.

        Unseen levels and values outside the training range are counted in a warning.
        """
        if is_dask(data) and hasattr(data, "columns"):
            meta = self.predict(data._meta, **reading)
            return data.map_partitions(self.predict, meta=meta, **reading)
        novelties = Novelties(self._model)
        batches = predict_batches(self._model, data, ReadOptions(**reading), novelties)
        table = attach_results(data, batches)
        if notes := novelties.notes():
            warnings.warn(" ".join(notes), stacklevel=2)
        return table

    def evaluate(self, data: Any, **reading: Any) -> Evaluation:
        """Scores on a table that has the target."""
        return evaluate(self._model, data, ReadOptions(**reading))

    def to_sql(self, dialect: str, table: str = "data") -> str:
        """One SELECT for "duckdb", "postgres" or "sqlite"."""
        return to_sql(self._model, dialect, table)

    def save(self, path: StrPath) -> None:
        with replacing(path, self._inputs) as file:
            file.write(model_bytes(self._model))

    def __repr__(self) -> str:
        return f"<fitline {self._model.task} model of {self._model.target.name!r}>"


class Study:
    """A validated model with what was learnt about it. `result` holds every detail."""

    def __init__(self, result: Result, inputs: list[Path]) -> None:
        self.result, self._inputs = result, inputs
        self.model = FittedModel(result.model, inputs)
        self.task, self.rows_used = result.task, result.rows.used
        self.verdict: str = result.verdict
        self.findings: list[Finding] = result.findings
        self.coefficients: Coefficients | dict[str, Coefficients] = result.coefficients
        self.summary: Summary | None = result.summary
        # From held-out rows; NaN where there were too few to hold any out.
        self.scores: Scores = result.held_out("scores")
        self.spread: Scores = result.held_out("spread")
        self.baseline: Scores = result.held_out("baseline")

    def report(self, path: StrPath = "report.html") -> None:
        """Write the report: one file that needs no network."""
        page = self._page().encode()
        with replacing(path, self._inputs) as file:
            file.write(page)

    def _page(self) -> str:
        from fitline.report.page import render

        return render(self.result)

    def __repr__(self) -> str:
        return describe(self.result)

    def _repr_html_(self) -> str:
        style, page = "width:100%;height:700px;border:0", escape(self._page())
        return f'<iframe title="fitline report" style="{style}" srcdoc="{page}"></iframe>'


def fit(data: Any, target: str, **options: Any) -> Study:
    """Choose, validate and fit a model that predicts the column `target` from the others.

    `data` is a path, a glob, a list of them, or a pandas, polars, Arrow or Dask table. The options
    are those of `fitline fit`, with underscores: `drop=["id"]`, `log_target=True`, `cost_fn=5`.
    """
    from fitline.study.run import run_study

    return Study(run_study(data, Options(str(target), **options)), input_paths(data))


def load(path: StrPath) -> FittedModel:
    """The model in a file that `fitline fit` or `save` wrote."""
    return FittedModel(load_model(path))
