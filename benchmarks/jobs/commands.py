"""Whole processes: a large CSV, files beyond memory, and start-up."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.job import CHECKOUT, Data, Entrant, Job, Trial

FITLINE = Path(sys.executable).with_name("fitline")
PENGUINS = CHECKOUT / "examples" / "penguins.csv"
PIECE = 100_000  # rows made at a time


def run(*command: str | Path, **environment: str) -> None:
    subprocess.run(command, env=os.environ | environment, stdout=subprocess.DEVNULL, check=True)


def table_piece(seed: int) -> Any:
    """26 number columns in raw units, 3 text columns and a target that is linear in them all."""
    import pyarrow as pa

    truth, rng = np.random.default_rng(0), np.random.default_rng(seed)
    X = data.columns(rng, PIECE, 26)
    y = X @ truth.standard_normal(26) + 2 * rng.standard_normal(PIECE)
    raw = (X + truth.uniform(0, 5, 26)) * 10 ** truth.uniform(0, 3, 26)
    columns = {f"x{j}": column.round(4) for j, column in enumerate(raw.T)}
    for name, count in {"kind": 4, "region": 12, "shop": 30}.items():
        level = rng.integers(count, size=PIECE)
        columns[name] = np.array([f"{name}{i}" for i in range(count)])[level]
        y += truth.standard_normal(count)[level]
    return pa.table({**columns, "y": y.round(4)})


def write_tables(folder: Path, rows: int) -> dict[str, Any]:
    """Writes train.csv and fresh.csv, and returns the target of the fresh rows."""
    from pyarrow import csv

    fresh, options = table_piece(1), csv.WriteOptions(quoting_style="none")
    csv.write_csv(fresh.drop_columns("y"), folder / "fresh.csv", options)
    with csv.CSVWriter(folder / "train.csv", fresh.schema, write_options=options) as writer:
        for piece in range(rows // PIECE):
            writer.write_table(table_piece(2 + piece))
    return {"y": fresh["y"].to_numpy()}


def fitline_fit(*options: str) -> Entrant:
    def prepare(arrays: Data, _: float | None) -> Trial:
        out = Path(mkdtemp())

        def predict(_: None) -> Any:
            from pyarrow import csv

            predictions = out / "predictions.csv"
            run(
                FITLINE,
                "predict",
                out / "model.json",
                arrays.folder / "fresh.csv",
                "--out",
                predictions,
            )
            return csv.read_csv(predictions)["prediction"].to_numpy()

        command = ["fit", arrays.folder / "train.csv", "--target", "y", "--out", out, *options]
        return Trial(lambda: run(FITLINE, *command), predict, "children")

    return Entrant("fitline", "fitline", prepare)


def pandas_fit(arrays: Data, _: float | None) -> Trial:
    script, model = CHECKOUT / "benchmarks" / "pandas_pipeline.py", Path(mkdtemp(), "model")

    def predict(_: None) -> Any:
        import pandas as pd

        return pickle.loads(model.read_bytes()).predict(pd.read_csv(arrays.folder / "fresh.csv"))

    return Trial(
        lambda: run(sys.executable, "-P", script, arrays.folder / "train.csv", model),
        predict,
        "children",
    )


def table_job(name: str, goal: str, rows: int, *entrants: Entrant) -> Job:
    return Job(
        name,
        f"the whole command on a CSV of {rows:,} × 30, scored on fresh rows",
        goal,
        lambda folder: write_tables(folder, rows),
        lambda arrays, predictions: np.mean((predictions - arrays.y) ** 2),
        entrants,
        accuracy=0.01,
        timeout=rows / 20_000,
    )


def start_up(name: str, title: str, goal: str, prepare: Callable[[], Callable[[], Any]]) -> Job:
    entrant = Entrant("fitline", "fitline", lambda *_: Trial(prepare(), process=None))
    return Job(name, title, goal, lambda _: {}, lambda *_: 1.0, [entrant], timeout=60)


def fit_penguins(**environment: str) -> Path:
    out = Path(mkdtemp())
    run(FITLINE, "fit", PENGUINS, "--target", "body_mass_g", "--out", out, **environment)
    return out / "model.json"


def first_fit() -> None:
    fit_penguins(NUMBA_CACHE_DIR=mkdtemp(), XDG_CACHE_HOME=mkdtemp())


CSV = [
    table_job(
        "csv-500mb",
        "4x, under 1 GB",
        2_000_000,
        fitline_fit("--no-report"),
        Entrant("pandas and scikit-learn", "pandas", pandas_fit),
    )
]
STREAMING = [
    table_job("stream-1gb", "under 1.5 GB", 4_000_000, fitline_fit()),
    table_job("stream-10gb", "under 1.5 GB, at most 12 × stream-1gb", 40_000_000, fitline_fit()),
]
START_UP = [
    start_up(
        "import",
        "import fitline",
        "0.15 s",
        lambda: partial(run, sys.executable, "-c", "import fitline"),
    ),
    start_up("help", "fitline --help", "0.15 s", lambda: partial(run, FITLINE, "--help")),
    start_up("penguins", "the penguins fit with its report", "3 s", lambda: fit_penguins),
    start_up("penguins-first", "the same with empty caches", "8 s", lambda: first_fit),
    start_up(
        "predict",
        "fitline predict on the penguins",
        "1 s",
        lambda: partial(run, FITLINE, "predict", fit_penguins(), PENGUINS),
    ),
]
