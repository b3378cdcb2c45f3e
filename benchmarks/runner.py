"""Runs a job: makes its data once, then tightens each entrant until it is accurate."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import store
from benchmarks.job import CHECKOUT, NOT_INSTALLED, Entrant, Floats, Job, excess


@dataclass
class Result:
    tolerance: float | None
    failure: str | None = None
    cold: float = np.nan
    warm: float | None = None  # None where one call had to do
    memory: int | None = None
    objective: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return min(self.cold, self.warm or np.inf)


class Contest:
    """One job's results, and the best objective known for its data."""

    def __init__(self, job: Job, folder: Path, pythons: Sequence[str]) -> None:
        self.job, self.folder, self.pythons = job, folder, pythons
        self.results: dict[str, Result] = {}
        self.best: Floats | None = None

    def run(self, entrants: Sequence[Entrant]) -> None:
        self._make_data()
        self.size = store.size(self.folder)
        ladders = {entrant.name: list(entrant.tolerances) for entrant in entrants}
        # A later entrant can lower the best objective, which sends earlier ones back to work.
        while waiting := [e for e in entrants if ladders[e.name] and not self._settled(e)]:
            entrant = waiting[0]
            self.results[entrant.name] = self._attempt(entrant, ladders[entrant.name].pop(0))

    def excess(self, result: Result) -> float:
        if not result.objective or self.best is None:
            return np.inf
        return excess(np.array(result.objective), self.best)

    def is_accurate(self, result: Result) -> bool:
        return self.excess(result) <= self.job.accuracy

    def _settled(self, entrant: Entrant) -> bool:
        result = self.results.get(entrant.name)
        return result is not None and (bool(result.failure) or self.is_accurate(result))

    def _make_data(self) -> None:
        finished = self.folder / "reference.json"
        if not finished.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            store.save(self.folder, self.job.make(self.folder))
            finished.write_text(json.dumps(self._reference_objective()))
        objective = json.loads(finished.read_text())
        self.best = np.array(objective) if objective else None

    def _reference_objective(self) -> list[float]:
        """Empty where the job has no reference, or it is not installed: entrants then set it."""
        if not (reference := self.job.reference):
            return []
        result = self._attempt(reference, reference.tolerances[-1])
        if result.failure not in (None, NOT_INSTALLED):
            sys.exit(f"{self.job.name}: the reference {result.failure}")
        return result.objective

    def _attempt(self, entrant: Entrant, tolerance: float | None) -> Result:
        print(f"{self.job.name}: {entrant.name} {tolerance or ''}", file=sys.stderr)
        request = {
            "job": self.job.name,
            "entrant": entrant.name,
            "folder": str(self.folder),
            "tolerance": tolerance,
            "best": None if self.best is None else self.best.tolist(),
        }
        timeout = None if entrant is self.job.reference else self.job.timeout
        for python in self.pythons:
            result = Result(tolerance, **_ask_worker(python, request, entrant.environment, timeout))
            if result.failure != NOT_INSTALLED:
                break
        if self.job.minimised and result.objective:
            objective = np.array(result.objective)
            self.best = objective if self.best is None else np.fmin(self.best, objective)
        return result


def _ask_worker(
    python: str, request: dict[str, Any], environment: dict[str, str], timeout: float | None
) -> dict[str, Any]:
    with TemporaryDirectory() as scratch, Path(scratch, "log").open("w") as log:
        report = Path(scratch, "report.json")
        argument = json.dumps({**request, "report": str(report)})
        worker = subprocess.Popen(
            [python, "-m", "benchmarks.worker", argument],
            cwd=CHECKOUT,
            env={**os.environ, **environment, "TMPDIR": scratch},
            stdout=log,
            stderr=log,
            process_group=0,
        )
        try:
            worker.wait(timeout)
        except subprocess.TimeoutExpired:
            return {"failure": f"timed out after {timeout:g} s"}
        finally:
            with suppress(ProcessLookupError):  # the group holds R and Dask processes too
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()
        if report.exists():
            return dict(json.loads(report.read_text()))
        lines = Path(log.name).read_text().strip().splitlines() or [f"exit {worker.returncode}"]
        cause = next((line for line in lines if re.match(r"[\w.]*Error:", line)), lines[-1])
        return {"failure": f"failed: {cause[:200]}"}
