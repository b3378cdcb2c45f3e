"""Connecting to a running Dask cluster, and saying what is wrong with it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fitline.errors import InputError

_PATIENCE_SECONDS = 5


@contextmanager
def connected(address: str, paths: Sequence[Path]) -> Iterator[None]:
    """Within the block, Dask's work goes to the cluster at `address`, which must see `paths`."""
    try:
        import dask.array  # noqa: F401
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError, get_address_host_port
    except ImportError:
        raise InputError("--scheduler needs Dask. Install fitline with its dask extra.") from None
    try:
        get_address_host_port(address)  # a client that is given nonsense hangs on being discarded
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check the address, which is "
            "like tcp://127.0.0.1:8786, and that 'dask scheduler' is running there."
        ) from None
    with client, client.as_current():
        _check_workers(client, address, paths)
        try:
            yield
        except KilledWorker:
            raise InputError(
                f"The workers at {address} died repeatedly on the same rows. See their logs: "
                "most likely they need more memory (--memory-limit)."
            ) from None
        except (CancelledError, CommClosedError):
            raise InputError(
                f"The Dask scheduler at {address} went away during the fit. Start it and fit again."
            ) from None


def _check_workers(client: Any, address: str, paths: Sequence[Path]) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise InputError(
            f"The Dask scheduler at {address} has no workers. Start some: dask worker {address}"
        ) from None
    ours = version("fitline")
    for worker, theirs in client.run(version, "fitline", on_error="return").items():
        if theirs != ours:
            raise InputError(f"The worker {worker} lacks fitline {ours}. Install it there.")
    files = [path.absolute() for path in paths if path.is_file()]
    sizes = _sizes(files)
    for worker, found in client.run(_sizes, files).items():
        for path, size, theirs in zip(files, sizes, found, strict=True):
            if theirs != size:
                raise InputError(
                    f"The worker {worker} cannot read {path}, or has another file there. Put the "
                    "data on a disk that all share under one path, or leave out --scheduler."
                )


def _sizes(paths: list[Path]) -> list[int | None]:
    return [path.stat().st_size if os.access(path, os.R_OK) else None for path in paths]
