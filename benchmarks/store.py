"""A job's arrays on disk, in formats that every environment's NumPy and SciPy can read."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.job import Data


def save(folder: Path, arrays: dict[str, Any]) -> None:
    for name, array in arrays.items():
        if sparse.issparse(array):
            sparse.save_npz(folder / name, array, compressed=False)
        else:
            np.save(folder / name, array)


def load(folder: Path) -> Data:
    dense = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    compressed = {path.stem: sparse.load_npz(path) for path in folder.glob("*.npz")}
    return Data(folder=folder, **dense, **compressed)


def size(folder: Path) -> int:
    """Bytes of input: the arrays, and the table that a command fits."""
    return sum(path.stat().st_size for path in [*folder.glob("*.np[yz]"), *folder.glob("train.*")])
