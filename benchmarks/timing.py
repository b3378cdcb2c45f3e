"""Time and memory of a call."""

import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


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


def watch_memory(process: int | str | None) -> Callable[[], int | None]:
    """Returns a function giving the peak of resident bytes above the present level (Linux)."""
    if process is None or not Path("/proc/self/clear_refs").exists():
        return lambda: None
    if process == "children":
        return lambda: resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024

    def high_water() -> int:
        return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024

    Path(f"/proc/{process}/clear_refs").write_text("5")  # lowers the mark to the present level
    start = high_water()
    return lambda: high_water() - start
