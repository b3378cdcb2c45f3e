"""What a caller may choose about descent."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, Self

from fitline.errors import InputError

_BATCH_SIZES = {"gd": None, "sgd": 1, "minibatch": 32}


@dataclass(repr=False, unsafe_hash=True)
class GradientDescent:
    """A `solver` for the linear and logistic models.

    batch_size: rows in each step; None for all of them.
    learning_rate: a number for the textbook's update on the columns as given, or "auto" for
        steps that need no tuning and no scaling.
    max_epochs, tol: None leaves them to the model's `max_iter` and `tol`. `tol=0` runs every epoch.
    """

    batch_size: int | None = None
    learning_rate: float | Literal["auto"] = "auto"
    max_epochs: int | None = None
    tol: float | None = None

    def __repr__(self) -> str:
        chosen = (f.name for f in fields(self) if getattr(self, f.name) != f.default)
        return f"GradientDescent({', '.join(f'{k}={getattr(self, k)!r}' for k in chosen)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `set_params`, this lets a grid search reach `solver__learning_rate`."""
        return dict(vars(self))

    def set_params(self, **values: Any) -> Self:
        vars(self).update(vars(replace(self, **values)))
        return self

    @property
    def name(self) -> str:
        return "gd" if self.batch_size is None else "sgd" if self.batch_size == 1 else "minibatch"

    def check(self) -> None:
        for name in ("batch_size", "max_epochs"):
            count = getattr(self, name)
            is_valid = count is None or (isinstance(count, Integral) and int(count) >= 1)
            self._require(is_valid, name, "a whole number of at least 1, or None")
        is_valid = self.learning_rate == "auto" or _as_float(self.learning_rate) > 0
        self._require(is_valid, "learning_rate", "a finite number above 0, or 'auto'")
        is_valid = self.tol is None or _as_float(self.tol) >= 0
        self._require(is_valid, "tol", "a finite number of at least 0, or None")

    def _require(self, is_valid: bool, name: str, allowed: str) -> None:
        if not is_valid:
            raise InputError(
                f"The {name!r} parameter of GradientDescent must be {allowed}; "
                f"got {getattr(self, name)!r}."
            )


def descent_named(solver: object) -> GradientDescent | None:
    """The descent that a `solver` stands for, if any."""
    if isinstance(solver, str):
        return GradientDescent(_BATCH_SIZES[solver]) if solver in _BATCH_SIZES else None
    return solver if isinstance(solver, GradientDescent) else None


def _as_float(value: object) -> float:
    return float(value) if isinstance(value, Real) and math.isfinite(value) else math.nan
