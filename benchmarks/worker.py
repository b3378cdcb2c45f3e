"""Measures one entrant at one tolerance, in a process of its own. The runner starts it."""

import json
import resource
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import store
from benchmarks.job import Entrant, Job, NotInstalledError, excess
from benchmarks.jobs import JOBS


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def warm_time(call: Callable[[], Any], budget: float = 1.5) -> float:
    """The fastest of as many calls as the budget allows, since noise only ever adds time."""
    deadline = time.perf_counter() + budget
    best = timed(call)[0]
    while time.perf_counter() + best < deadline:
        best = min(best, timed(call)[0])
    return best


def watch_memory(process: int | str) -> Callable[[], int]:
    """Returns a function giving the peak of resident bytes above the present level (Linux)."""
    if process == "children":
        return lambda: resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024

    def high_water() -> int:
        return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024

    Path(f"/proc/{process}/clear_refs").write_text("5")  # lowers the mark to the present level
    start = high_water()
    return lambda: high_water() - start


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
    objective = np.atleast_1d(job.score(data, trial.read(result)))
    del result
    missed = best is not None and excess(objective, np.fmin(objective, best)) > job.accuracy
    once = missed or entrant is job.reference or cold > job.timeout / 2
    warm = None if once else warm_time(trial.run)
    return {"cold": cold, "warm": warm, "memory": memory, "objective": objective.tolist()}


def main(job: str, entrant: str, folder: str, report: str, **options: Any) -> None:
    chosen = JOBS[job]
    found = next(e for e in (*chosen.entrants, chosen.reference) if e and e.name == entrant)
    try:
        outcome = measure(chosen, found, Path(folder), **options)
    except NotInstalledError:
        outcome = {"failure": "not installed"}
    Path(report).write_text(json.dumps(outcome))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
