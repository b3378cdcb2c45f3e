"""`predict`, `evaluate` and `export`, none of which loads a solver."""

from __future__ import annotations

from typing import Any

import click

from fitline.cli.printing import harmless_on_a_terminal, print_json, print_utf8
from fitline.study.applying import Novelties, evaluate, predict_batches
from fitline.study.model_file import load_model, model_path
from fitline.study.sql import to_sql
from fitline.study.text import describe_evaluation
from fitline.study.wording import series, visible
from fitline.tables import ReadOptions, write_results


def write_predictions(
    path: str, data: tuple[str, ...], out: str | None, reading: dict[str, Any]
) -> None:
    model = load_model(path)
    novelties = Novelties(model)
    batches = predict_batches(model, data, ReadOptions(**reading), novelties)
    with harmless_on_a_terminal():
        write_results(batches, None if out == "-" else out, [data, model_path(path)])
    for note in novelties.notes():
        click.echo(visible(note), err=True)


def print_evaluation(
    path: str, data: tuple[str, ...], as_json: bool, reading: dict[str, Any]
) -> None:
    evaluation = evaluate(load_model(path), data, ReadOptions(**reading))
    if as_json:
        print_json(evaluation)
    else:
        print(describe_evaluation(evaluation))


def print_sql(path: str, dialect: str, table: str) -> None:
    model = load_model(path)
    print_utf8(to_sql(model, dialect, table))
    if dressed := [c.name for c in model.formula.columns if c.unit or c.style == ","]:
        note = (
            f"Store {series(dressed)} as plain numbers: the query reads no unit or decimal comma."
        )
        click.echo(visible(note), err=True)
