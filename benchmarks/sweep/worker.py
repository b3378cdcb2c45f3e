"""Prints a sweep's cells as lines of JSON. Usage: python -m benchmarks.sweep.worker NAME THREADS"""

import json
import math
import signal
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.sweep import Cell
from benchmarks.sweep.subjects import SWEEPS, Call
from benchmarks.timing import timed, warm_time

PATIENCE = 20  # seconds for one call


def give_up(*_: object) -> None:
    raise TimeoutError(f"over {PATIENCE} s")


def attempt(call: Call, repeat_below: float = math.inf) -> tuple[float, Any]:
    """The time and the result, or infinity and the error."""
    signal.alarm(PATIENCE)
    try:
        first, result = timed(call)
        signal.alarm(0)
        return min(first, warm_time(call, 0.02)) if first < repeat_below else first, result
    except Exception as error:
        return math.inf, error
    finally:
        signal.alarm(0)


def flat(output: Any) -> np.ndarray:
    if isinstance(output, tuple):
        return np.concatenate([flat(part) for part in output])
    return np.ravel(output.data if sparse.issparse(output) else output)


def difference(ours: Any, theirs: Any, output: Callable[[Any], Any]) -> str:
    """Relative for numbers, and the share that differ for text."""
    for side, result in {"fitline": ours, "scikit-learn": theirs}.items():
        if isinstance(result, Exception):
            return f"{side} failed: {result!r:.120}"
    a, b = flat(output(ours)), flat(output(theirs))
    if a.shape != b.shape:
        return "shape"
    if b.dtype.kind in "OU":
        return f"{np.mean(a != b):.0e}"
    finite = np.isfinite(b)
    return f"{np.linalg.norm(a[finite] - b[finite]) / (np.linalg.norm(b[finite]) or 1):.0e}"


def main(name: str, threads: int) -> None:
    signal.signal(signal.SIGALRM, give_up)
    subjects, variants = SWEEPS[name]
    for variant in (v for v in variants if threads > 1 or v.one_thread):
        print(f"{name}: {variant}", file=sys.stderr)
        for subject in subjects:
            for call, ours, alternatives, output in subject.duels(variant):
                our_time, our_result = attempt(ours)  # always repeated: it may have been compiling
                peers = (attempt(peer, repeat_below=0.3) for peer in alternatives)
                their_time, their_result = min(peers, key=lambda peer: peer[0])
                note = difference(our_result, their_result, output)
                print(json.dumps(Cell(call, str(variant), threads, our_time, their_time, note)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
