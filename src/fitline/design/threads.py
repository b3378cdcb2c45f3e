"""One pool of threads, with BLAS held to a single thread while fitline works."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MAX_THREADS = 256
_this_thread = threading.local()


def thread_count(n_jobs: int | None = None) -> int:
    """`n_jobs` (−1 is every core), else OMP_NUM_THREADS, else the usable cores."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if n_jobs:
        return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(asked) if asked.isdecimal() and int(asked) else cores


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], n_jobs: int | None = None
) -> Iterator[R]:
    """Like `map`, on threads, looking only a few items ahead so that memory stays bounded."""
    single = isinstance(items, Sized) and len(items) <= 1
    # A worker that waited for other workers could deadlock the pool, so nested maps run inline.
    threads = 1 if single or hasattr(_this_thread, "is_worker") else thread_count(n_jobs)
    if threads == 1:
        yield from map(function, items)
        return
    pool = _pool(min(threads, _MAX_THREADS))
    pending: deque[Future[R]] = deque()
    with serial_blas:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "fitline", setattr, (_this_thread, "is_worker", True))


@cache
def _blas_libraries(scipy_is_loaded: bool) -> list[Any]:
    """Scanning is slow, so it is repeated only once SciPy has brought its own BLAS."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _SerialBlas:
    """BLAS's thread count is process-wide: the first user lowers it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: list[int] = []
        self._counts: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            for library in _blas_libraries("scipy.linalg" in sys.modules):
                if library.filepath not in self._counts:
                    self._counts[library.filepath] = library, library.get_num_threads()
                    library.set_num_threads(1)
            self._users.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            user = threading.get_ident()
            self._users.pop(self._users.index(user) if user in self._users else -1)
            self._restore_if_unused()

    def forget_other_threads(self) -> None:
        self._lock = threading.Lock()
        self._users = [user for user in self._users if user == threading.get_ident()]
        self._restore_if_unused()

    def _restore_if_unused(self) -> None:
        while self._counts and not self._users:
            library, count = self._counts.popitem()[1]
            library.set_num_threads(count)


serial_blas = _SerialBlas()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=serial_blas.forget_other_threads)
