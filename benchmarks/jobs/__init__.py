"""Every job, by group."""

from collections.abc import Sequence

from benchmarks.job import Job
from benchmarks.jobs import (
    cluster,
    commands,
    dense,
    descent,
    device,
    features,
    judging,
    paths,
    sparse,
)
from benchmarks.sweep import Sweep

USUAL_GROUPS: dict[str, Sequence[Job | Sweep]] = {
    "dense": dense.JOBS,
    "paths": paths.JOBS,
    "sparse": sparse.JOBS,
    "descent": descent.JOBS,
    "features": features.JOBS,
    "judging": [*judging.JOBS, Sweep("metrics-small", "every metric on 100 rows", "5x each")],
    "csv": commands.CSV,
    "dask": cluster.JOBS,
    "start-up": commands.START_UP,
}
GROUPS: dict[str, Sequence[Job | Sweep]] = USUAL_GROUPS | {
    "stream": commands.STREAMING,
    "tensor": device.CPU,
    "gpu": device.GPU,
    "sweep": [
        Sweep("sweep-regressors", "regressors on many kinds of input"),
        Sweep("sweep-classifiers", "classifiers on many kinds of input"),
        Sweep("sweep-cv", "cross-validated models on many kinds of input"),
        Sweep("sweep-transformers", "transformers on many kinds of input"),
        Sweep("sweep-metrics", "metrics on many kinds of input"),
    ],
}
JOBS = {job.name: job for jobs in GROUPS.values() for job in jobs}
