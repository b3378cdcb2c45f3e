"""A line of progress on a terminal, for work that turns out to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0


@contextmanager
def progress_line(task: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share done. The line is wiped at the end."""
    start, line = time.monotonic(), ""
    task = "".join(filter(str.isprintable, task))[:60]

    def show(share: float) -> None:
        nonlocal line
        if time.monotonic() - start >= _QUIET_SECONDS and sys.stderr and sys.stderr.isatty():
            line = f"{task}: {share:.0%}"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if line:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
