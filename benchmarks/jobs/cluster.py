"""Unpenalised fits to Dask arrays that two local worker processes already hold."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.entrants import Ladder, estimator
from benchmarks.job import Data, Entrant, Job, Trial
from benchmarks.jobs.dense import EXACT_LEAST_SQUARES, EXACT_LOGISTIC
from benchmarks.objectives import logistic, penalised, squared

ROWS, WIDTH, PARTITIONS = 1_000_000, 50, 8


def on_cluster(name: str, home: str, tolerances: Ladder = (None,), **parameters: Any) -> Entrant:
    local = estimator(name, home, tolerances, **parameters)

    def prepare(arrays: Data, tolerance: float | None) -> Trial:
        import dask.array as da
        from distributed import Client, wait

        client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)

        def spread(array: Any) -> Any:
            parts = np.array_split(array, PARTITIONS)
            held = zip(client.scatter(parts, hash=False), parts, strict=True)
            return da.concatenate([da.from_delayed(f, p.shape, p.dtype) for f, p in held]).persist()

        X, y = spread(arrays.X), spread(arrays.y)
        wait([X, y])
        return replace(local.prepare(Data(X=X, y=y), tolerance), process=None)

    return replace(local, prepare=prepare)


def dask_ml(model: str) -> Entrant:
    home = f"dask_ml.linear_model.{model}"
    return on_cluster("dask-ml newton", home, [10, 0.5, 0.1, 0.01], solver="newton")


JOBS = [
    Job(
        "dask-least-squares",
        "LinearRegression, 1,000,000 × 50, on two workers",
        "5x",
        lambda _: data.with_alphas(data.dense(ROWS, WIDTH), 0),
        penalised(squared),
        [on_cluster("fitline", "fitline.LinearRegression"), dask_ml("LinearRegression")],
        EXACT_LEAST_SQUARES,
    ),
    Job(
        "dask-logistic",
        "LogisticRegression, 1,000,000 × 50, on two workers",
        "5x",
        lambda _: data.with_alphas(data.dense(ROWS, WIDTH, classes=2), 0),
        penalised(logistic),
        [
            on_cluster("fitline", "fitline.LogisticRegression", C=np.inf),
            dask_ml("LogisticRegression"),
        ],
        EXACT_LOGISTIC,
    ),
]
