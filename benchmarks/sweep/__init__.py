"""Everything beside scikit-learn on many kinds of input, to find the slowest corners.

Cells are small and share a process. scikit-learn keeps its default tolerance, which favours it.
"""

import json
import math
import os
import subprocess
import sys
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.job import CHECKOUT
from benchmarks.tables import duration, markdown


class Cell(NamedTuple):
    call: str
    variant: str
    threads: int
    ours: float  # seconds; infinite where the call failed
    theirs: float
    note: str

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if math.isfinite(self.ours) else 0.0

    def row(self) -> list[str]:
        times = (duration(t) if math.isfinite(t) else "" for t in (self.ours, self.theirs))
        ratio = f"{self.ratio:.2f}x" if 0 < self.ratio < math.inf else ""
        return [ratio, self.call, self.variant, str(self.threads), *times, self.note]


@dataclass(frozen=True)
class Sweep:
    name: str
    title: str
    goal: str = "1x everywhere"

    def run(self) -> str:
        """A Markdown table, worst ratio first."""
        cells = sorted([*self._cells(1), *self._cells(2)], key=lambda cell: cell.ratio)
        header = [
            "Ratio",
            "Call",
            "Input",
            "Threads",
            "fitline",
            "scikit-learn",
            "Outputs differ by",
        ]
        table = markdown(header, (cell.row() for cell in cells))
        return f"### {self.name}: {self.title}\n\nGoal: {self.goal}.\n\n{table}\n"

    def _cells(self, threads: int) -> list[Cell]:
        limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}
        command = [
            sys.executable,
            "-W",
            "ignore",
            "-m",
            "benchmarks.sweep.worker",
            self.name,
            str(threads),
        ]
        lines = subprocess.check_output(command, cwd=CHECKOUT, env=os.environ | limits)
        return [Cell(*json.loads(line)) for line in lines.splitlines()]
