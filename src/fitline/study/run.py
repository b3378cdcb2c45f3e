"""A study from start to end."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from msgspec import structs

from fitline.design.threads import serial_blas
from fitline.study.accounts import count_rows, describe_columns
from fitline.study.choice import describe_choice
from fitline.study.effects import Influence
from fitline.study.findings import Case, find_all
from fitline.study.fitting import Fitter
from fitline.study.model import Model
from fitline.study.options import Options
from fitline.study.prepared import prepare
from fitline.study.result import Coefficients, Result
from fitline.study.scoring import baseline_estimates, skill, tally
from fitline.study.validation import hold_out, interval, validate
from fitline.study.verdict import unvalidated, verdict
from fitline.study.wording import series
from fitline.tables import Table, read_table
from fitline.tables.files import StrPath


def run_study(data: Any, options: Options) -> Result:
    categorical = [*options.categorical, *filter(None, [options.group])]
    categorical += [options.target] * (options.task == "classification")
    with read_table(
        data,
        options.target,
        options.reading,
        categorical=categorical,
        drop=options.drop,
        scheduler=options.scheduler,
    ) as table:
        given = data if isinstance(data, list | tuple) else [data]
        paths = [_printable(path) for path in given if isinstance(path, str | os.PathLike)]
        with serial_blas:
            return _study(table, options, paths)


def _printable(path: StrPath) -> str:
    return os.fsencode(path).decode(errors="replace")


def _study(table: Table, options: Options, paths: list[str]) -> Result:
    data = prepare(table, options)
    fitter = Fitter(data, options)
    held_out = hold_out(data, fitter)
    fit = fitter.on_everything()
    model, rows = fit.model, data.sample.rows
    validation, opening = None, unvalidated(data.folds.method)
    if held_out is not None:
        validation = validate(held_out, model, data.folds.method)
        opening = verdict(model, validation.scores, validation.baseline, validation.beats_baseline)
        if not model.classes:
            model = structs.replace(model, interval=interval(held_out, data.target.log))
    training, baseline = (
        tally(model, rows.y, estimates, rows.weight).scores()
        for estimates in (model.estimates(data.X), baseline_estimates(model, len(rows)))
    )
    influence = Influence(model, data)
    shares, effects = influence.shares, influence.main_effects()
    gain = skill(training, baseline)
    case = Case(
        data, options, table.profiles, fit, held_out, validation, training, gain, shares, effects
    )
    return Result(
        source=series([Path(path).name for path in paths], 2) or "the table",
        command=options.command(paths or ["DATA"]),
        model=model,
        cost_fp=options.costs[0],
        cost_fn=options.costs[1],
        verdict=opening,
        findings=find_all(case),
        validation=validation,
        training=training,
        effects=effects,
        coefficients=_coefficients(model),
        summary=fit.summary,
        choice=describe_choice(fit, fitter.search.trials, data, options),
        rows=count_rows(table, data),
        columns=describe_columns(table, data, model),
    )


def _coefficients(model: Model) -> Coefficients | dict[str, Coefficients]:
    terms = model.formula.coefficients()
    maps = [
        {name: float(outputs[k]) for name, outputs in terms.items()}
        for k in range(len(model.formula.intercept))
    ]
    return maps[0] if len(maps) == 1 else dict(zip(model.classes, maps, strict=True))
