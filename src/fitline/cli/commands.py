"""The commands and their options. The work is imported only once it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., None]


def _auto_or(kind: type) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return kind(text)
        except ValueError:
            return text  # "auto", or something that the study's own check explains

    return convert


def _reading(command: Command) -> Command:
    for name, metavar, text in (
        ("--sheet", "NAME", "The worksheet of an xlsx file."),
        ("--date-format", "F", "How dates are written, such as '%d/%m/%Y'."),
        ("--decimal", "CHAR", "The decimal mark, where numbers can be read two ways."),
        ("--encoding", "NAME", "Of text that is not UTF-8, such as gb18030 or cp1252."),
    ):
        command = click.option(name, metavar=metavar, help=text)(command)
    return command


_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object, not text.")
_data = click.argument("data", nargs=-1, required=True, metavar="DATA")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="fitline")
def fitline() -> None:
    """From a table to a linear or logistic model that you can trust and ship.

    \b
    Start with:  fitline fit houses.csv --target price
    """


# fmt: off
@fitline.command()
@_data
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option("--out", metavar="DIR", help="Where to write model.json and report.html. [STEM-fit]")
@_json
@click.option("--task", type=click.Choice(["regression", "classification"]),
              help="By default a number means regression, unless it has two values.")
@click.option("--drop", multiple=True, metavar="COL", help="Leave a column out. Repeatable.")
@click.option("--categorical", multiple=True, metavar="COL",
              help="Treat a column's values as labels. Repeatable.")
@click.option("--weight", metavar="COL", help="How many rows each row counts for.")
@click.option("--penalty", type=click.Choice(["auto", "none", "ridge", "lasso", "elastic-net"]),
              default="auto", help="With none, standard errors and p-values are printed. [auto]")
@click.option("--alpha", type=float, metavar="A",
              help="The penalty's strength on standardised columns. [cross-validated]")
@click.option("--l1-ratio", type=float, metavar="R", help="The elastic net's share of L1. [0.5]")
@click.option("--degree", type=_auto_or(int), metavar="auto|N",
              help="Of powers and products. [auto; 1 with --penalty none, --alpha or --solver]")
@click.option("--log-target", is_flag=True,
              help="Fit the target's logarithm; results stay in its own units.")
@click.option("--solver", type=click.Choice(["auto", "gd", "sgd", "minibatch"]), default="auto",
              help="Fit by batch, stochastic or mini-batch gradient descent. [auto]")
@click.option("--learning-rate", type=_auto_or(float), metavar="A", help="Descent's step. [auto]")
@click.option("--batch-size", type=int, metavar="N", help="Rows in each mini-batch.")
@click.option("--epochs", type=int, metavar="N", help="The most passes that descent may make.")
@click.option("--group", metavar="COL", help="Hold out whole groups, such as customers.")
@click.option("--time", metavar="COL", help="Validate by predicting later rows from earlier ones.")
@click.option("--positive", metavar="LABEL",
              help="The class to detect. [1, true or yes, else the rarer]")
@click.option("--cost-fp", type=float, metavar="C", help="The cost of a false alarm. [1]")
@click.option("--cost-fn", type=float, metavar="C", help="The cost of a miss. [1]")
@click.option("--seed", type=int, default=0, metavar="N", help="For folds and samples. [0]")
@_reading
@click.option("--scheduler", metavar="ADDRESS",
              help="Use a running Dask cluster whose workers can read DATA.")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
def fit(
    data: tuple[str, ...], out: str | None, as_json: bool, no_report: bool, **options: Any
) -> None:
    """Choose, validate and save a model.

    DATA is a CSV, TSV, Parquet or xlsx file, or several with the same columns.
    """
    from fitline.cli.fitting import fit_and_save

    fit_and_save(data, out, as_json, not no_report, options)
# fmt: on


@fitline.command()
@click.argument("model")
@_data
@click.option("--out", metavar="FILE", help="A .csv or .parquet file. [CSV on standard output]")
@_reading
def predict(model: str, data: tuple[str, ...], out: str | None, **reading: Any) -> None:
    """Add a saved model's predictions to a table."""
    from fitline.cli.shipping import write_predictions

    write_predictions(model, data, out, reading)


@fitline.command()
@click.argument("model")
@_data
@_json
@_reading
def evaluate(model: str, data: tuple[str, ...], as_json: bool, **reading: Any) -> None:
    """Score a saved model on a table that has the target."""
    from fitline.cli.shipping import print_evaluation

    print_evaluation(model, data, as_json, reading)


@fitline.command()
@click.argument("model")
@click.option(
    "--sql",
    "dialect",
    required=True,
    type=click.Choice(["duckdb", "postgres", "sqlite"]),
)
@click.option("--table", default="data", metavar="NAME", help="The table to predict for. [data]")
def export(model: str, dialect: str, table: str) -> None:
    """Print a saved model as one SQL query."""
    from fitline.cli.shipping import print_sql

    print_sql(model, dialect, table)
