"""Kinds of input. Each departs from an ordinary table in one respect."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import data


def one_hot(X: Any) -> Any:
    """Four numbers, then indicators of levels whose counts fall from thousands to a handful."""
    level = np.random.default_rng(1).geometric(0.15, len(X)) % (X.shape[1] - 3)
    return np.column_stack([X[:, :4], level[:, None] == np.arange(1, X.shape[1] - 3)])


def frame(library: str) -> Callable[[Any], Any]:
    return lambda X: resolve_name(f"{library}.DataFrame")({f"x{j}": x for j, x in enumerate(X.T)})


@dataclass(frozen=True)
class Variant:
    label: str = ""
    rows: int = 20_000
    width: int = 40
    values: Callable[[Any], Any] = np.asarray  # applied before the target is drawn
    container: Callable[[Any], Any] = lambda X: X
    weighted: bool = False
    labels: Callable[[Any], Any] | None = None  # a variant for classes alone
    positives: float | None = None
    words: int = 0  # entries in a sparse row
    one_thread: bool = False  # also run with a single thread

    def table(self, classes: int) -> tuple[Any, Any, Any]:
        """X, y and the sample weights."""
        X, y, weights = self._draw(classes)
        return self.container(X), self._labelled(y), weights

    def outputs(self, kind: str) -> tuple[Any, Any, Any]:
        """The truth, a model's "numbers", "probabilities" or "labels", and the sample weights."""
        X, y, weights = self._draw(0 if kind == "numbers" else 2)
        guess = X[:, 0] if kind == "numbers" else 1 / (1 + np.exp(-X[:, 0]))
        guess = self._labelled((guess > 0.5).astype(int)) if kind == "labels" else guess
        return self.container(self._labelled(y)), self.container(guess), weights

    def suits(self, classes: int) -> bool:
        return classes == 2 if self.positives else bool(classes or not self.labels)

    def __str__(self) -> str:
        return f"{self.rows:,} × {self.width:,} {self.label}".strip()

    def _labelled(self, y: Any) -> Any:
        return self.labels(y) if self.labels else y

    def _draw(self, classes: int) -> tuple[Any, Any, Any]:
        rng = np.random.default_rng(0)
        if self.words:
            X = data.words(self.rows, self.width, self.words)["X"]
        else:
            X = self.values(data.columns(rng, self.rows, self.width))
        y = data.target(rng, X, 0 if self.positives else classes, active=40)
        if self.positives:
            y = (y > np.quantile(y, 1 - self.positives)).astype(int)
        return X, y, rng.uniform(0.5, 2, self.rows) if self.weighted else None


def as_text(y: Any) -> Any:
    return np.array(["no", "yes", "maybe", "never", "always"], dtype=object)[y]


TABLES = [
    Variant(one_thread=True),
    Variant(rows=100, width=2),
    Variant(rows=1_000, width=15, one_thread=True),
    Variant(rows=3_000, width=400, one_thread=True),
    Variant(rows=100, width=20_000),
    Variant(rows=300_000, width=12, one_thread=True),
    Variant(rows=10_000_000, width=2),
    Variant("Fortran", container=np.asfortranarray),
    Variant("float32", container=lambda X: X.astype(np.float32)),
    Variant("integers", values=lambda X: (3 * X).astype(int)),
    Variant("pandas", container=frame("pandas")),
    Variant("polars", container=frame("polars")),
    Variant("pandas", rows=200, width=8, container=frame("pandas")),
    Variant("CSR", rows=10_000, width=2_000, words=20),
    Variant("CSC", rows=10_000, width=2_000, words=20, container=sparse.csc_matrix),
    Variant("weights", weighted=True),
    Variant("one-hot with rare levels", values=one_hot),
    Variant("text labels", labels=as_text),
    Variant("1% positives", positives=0.01),
]
COLUMN = partial(Variant, rows=50_000, width=1)  # for metrics, X is the model's output
HUNDRED_ROWS = [COLUMN(rows=100)]
COLUMNS = [
    COLUMN(rows=3_000),
    COLUMN(rows=500_000, one_thread=True),
    COLUMN("float32", container=lambda x: x.astype(np.float32)),
    COLUMN("tied scores", values=lambda x: x.round(1)),
    COLUMN("pandas", container=lambda x: resolve_name("pandas.Series")(x)),
    COLUMN("polars", container=lambda x: resolve_name("polars.Series")(x)),
    COLUMN("weights", weighted=True),
    COLUMN("text labels", labels=as_text),
    COLUMN("1% positives", positives=0.01),
]
