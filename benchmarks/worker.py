"""Measures one entrant at one tolerance, in a process of its own. The runner starts it."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import store
from benchmarks.job import NOT_INSTALLED, Entrant, Job, NotInstalledError, excess
from benchmarks.jobs import JOBS
from benchmarks.timing import timed, warm_time, watch_memory


def measure(
    job: Job, entrant: Entrant, folder: Path, tolerance: float | None, best: list[float] | None
) -> dict[str, Any]:
    if not find_spec(entrant.package):
        raise NotInstalledError
    data = store.load(folder)
    trial = entrant.prepare(data, tolerance)
    peak = watch_memory(trial.process)
    cold, result = timed(trial.run)
    memory = peak()
    answer = trial.read(result)
    objective = np.atleast_1d([] if entrant.is_yardstick else job.score(data, answer))
    del result, answer
    missed = best and objective.size and excess(objective, np.fmin(objective, best)) > job.accuracy
    once = missed or entrant is job.reference or cold > job.timeout / 3
    warm = None if once else warm_time(trial.run)
    return {"cold": cold, "warm": warm, "memory": memory, "objective": objective.tolist()}


def main(job: str, entrant: str, folder: str, report: str, **options: Any) -> None:
    chosen = JOBS[job]
    assert isinstance(chosen, Job)
    found = next(e for e in (*chosen.entrants, chosen.reference) if e and e.name == entrant)
    try:
        outcome = measure(chosen, found, Path(folder), **options)
    except NotInstalledError:
        outcome = {"failure": NOT_INSTALLED}
    Path(report).write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
