"""Unpenalised fits to float64 PyTorch tensors that are already on the device."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.entrants import estimator, ladder
from benchmarks.job import Data, Entrant, Job, Trial
from benchmarks.jobs.dense import EXACT_LEAST_SQUARES, EXACT_LOGISTIC
from benchmarks.objectives import Fit, logistic, penalised, squared


def on_device(entrant: Entrant, device: str) -> Entrant:
    def prepare(arrays: Data, tolerance: float | None) -> Trial:
        import torch

        X, y = (torch.asarray(a, device=device, dtype=torch.float64) for a in (arrays.X, arrays.y))
        trial = entrant.prepare(Data(X=X, y=y), tolerance)

        def run() -> Any:
            result = trial.run()
            torch.get_device_module(device).synchronize()
            return result

        def read(result: Any) -> Fit | None:
            fit = trial.read(result)
            return fit and Fit(*(torch.as_tensor(part).detach().cpu().numpy() for part in fit[:2]))

        return Trial(run, read, process=None)

    return replace(entrant, prepare=prepare)


def array_api(model: str, **options: Any) -> Entrant:
    plain = estimator("scikit-learn array API", f"sklearn.linear_model.{model}", **options)

    def prepare(arrays: Data, tolerance: float | None) -> Trial:
        import sklearn

        sklearn.set_config(array_api_dispatch=True)
        return plain.prepare(arrays, tolerance)

    return replace(plain, prepare=prepare, environment={"SCIPY_ARRAY_API": "1"})


def lstsq(arrays: Data, _: float | None) -> Trial:
    import torch

    X = torch.nn.functional.pad(arrays.X, (0, 1), value=1)
    return Trial(
        lambda: torch.linalg.lstsq(X, arrays.y[:, None]).solution[:, 0],
        lambda w: Fit(w[:-1], w[-1]),
    )


def lbfgs(arrays: Data, tolerance: float | None) -> Trial:
    import torch

    def run() -> Fit:
        w = arrays.X.new_zeros(arrays.X.shape[1] + 1, requires_grad=True)
        optimiser = torch.optim.LBFGS(
            [w], max_iter=1000, tolerance_grad=tolerance, line_search_fn="strong_wolfe"
        )

        def loss() -> Any:
            optimiser.zero_grad()
            value = torch.nn.BCEWithLogitsLoss()(arrays.X @ w[:-1] + w[-1], arrays.y)
            value.backward()
            return value

        optimiser.step(loss)
        return Fit(w[:-1], w[-1])

    return Trial(run)


READ_ONCE = Entrant(
    "reading the data once", "torch", lambda d, _: Trial(d.X.sum, lambda _: None), is_yardstick=True
)
LEAST_SQUARES = [
    estimator("fitline", "fitline.LinearRegression"),
    Entrant("torch.linalg.lstsq", "torch", lstsq),
    array_api("Ridge", alpha=0, solver="svd"),
]
LOGISTIC = [
    estimator("fitline", "fitline.LogisticRegression", C=np.inf),
    Entrant("torch.optim.LBFGS", "torch", lbfgs, ladder(3, 6)),
    array_api("LogisticRegression", tolerances=ladder(3, 6), C=np.inf, max_iter=1000),
]


def tensor_jobs(group: str, device: str, rows: int, goals: tuple[str, str]) -> list[Job]:
    def make(classes: int, _: Path) -> dict[str, Any]:
        import torch

        if not torch.get_device_module(device).is_available():
            sys.exit(
                f"The {group} jobs need a {device} device; the tensor jobs run on any machine."
            )
        return data.with_alphas(data.dense(rows, 100, classes), 0)

    models = [
        ("least-squares", 0, squared, LEAST_SQUARES, EXACT_LEAST_SQUARES),
        ("logistic", 2, logistic, LOGISTIC, EXACT_LOGISTIC),
    ]
    return [
        Job(
            f"{group}-{name}",
            f"{name}, {rows:,} × 100, {device} tensors",
            goal,
            partial(make, classes),
            penalised(loss),
            [on_device(entrant, device) for entrant in (*entrants, READ_ONCE)],
            reference,
            timeout=120,
        )
        for (name, classes, loss, entrants, reference), goal in zip(models, goals, strict=True)
    ]


GPU = tensor_jobs("gpu", "cuda", 10_000_000, ("within 5 readings", "within 20 readings"))
CPU = tensor_jobs("tensor", "cpu", 100_000, ("", ""))
