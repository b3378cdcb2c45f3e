"""Gradient descent for a fixed number of epochs."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.entrants import estimator
from benchmarks.job import Data, Entrant, Job, Trial
from benchmarks.objectives import Fit, logistic, penalised, squared

TWO_EPOCHS: dict[str, Any] = {"penalty": None, "max_iter": 2, "tol": None, "random_state": 0}
BATCH, BATCH_RATE = 32, 0.01
COSINE_EPOCHS, COSINE_RATE = 1_000_000, 0.1


def descent(model: str, **settings: Any) -> Entrant:
    def solver(_: Data) -> Any:
        return resolve_name("fitline.GradientDescent")(tol=0, **settings)

    unpenalised: dict[str, Any] = {"C": np.inf} if model == "LogisticRegression" else {}
    return estimator("fitline", f"fitline.{model}", solver=solver, random_state=0, **unpenalised)


def torch_loop(arrays: Data, _: float | None) -> Trial:
    import torch

    torch.set_num_threads(1)  # more only slow such small batches
    X, y = torch.tensor(arrays.X).float(), torch.tensor(arrays.y).float()

    def run() -> Fit:
        torch.manual_seed(0)
        w, b = torch.zeros(X.shape[1], requires_grad=True), torch.zeros(1, requires_grad=True)
        optimiser = torch.optim.SGD([w, b], lr=BATCH_RATE)
        for _ in range(2):
            order = torch.randperm(len(y))
            for rows, labels in zip(X[order].split(BATCH), y[order].split(BATCH), strict=True):
                optimiser.zero_grad()
                torch.nn.BCEWithLogitsLoss()(rows @ w + b, labels).backward()
                optimiser.step()
        return Fit(w.detach().numpy(), b.item())

    return Trial(run)


def cosine(_: Path) -> dict[str, Any]:
    x = np.arange(20.0)
    powers = x[:, None] ** np.arange(1, 14)
    X = (powers - powers.mean(axis=0)) / powers.std(axis=0)
    return data.with_alphas({"X": X, "y": np.cos(x / 2)}, 0)


def numpy_loop(arrays: Data, _: float | None) -> Trial:
    X, y, step = arrays.X, arrays.y, COSINE_RATE / len(arrays.y)

    def run() -> Fit:
        w, b = np.zeros(X.shape[1]), 0.0
        for _ in range(COSINE_EPOCHS):
            error = X @ w + b - y
            w -= step * (error @ X)
            b -= step * error.sum()
        return Fit(w, b)

    return Trial(run)


JOBS = [
    Job(
        "sgd",
        "two epochs of SGD, least squares, 1,000,000 × 100",
        "4x",
        lambda _: data.with_alphas(data.dense(1_000_000, 100), 0),
        penalised(squared),
        [
            descent("LinearRegression", batch_size=1, max_epochs=2),
            estimator("scikit-learn", "sklearn.linear_model.SGDRegressor", eta0=1e-3, **TWO_EPOCHS),
        ],
        accuracy=0.03,
    ),
    Job(
        "sgd-logistic",
        "two epochs of SGD, logistic, 1,000,000 × 100",
        "4x",
        lambda _: data.with_alphas(data.dense(1_000_000, 100, classes=2), 0),
        penalised(logistic),
        [
            descent("LogisticRegression", batch_size=1, max_epochs=2),
            estimator(
                "scikit-learn",
                "sklearn.linear_model.SGDClassifier",
                loss="log_loss",
                learning_rate="invscaling",
                power_t=0.25,
                eta0=0.01,
                **TWO_EPOCHS,
            ),
        ],
        accuracy=0.03,
    ),
    Job(
        "minibatch",
        "two epochs in batches of 32, logistic, 200,000 × 50",
        "20x",
        lambda _: data.with_alphas(data.dense(200_000, 50, classes=2), 0),
        penalised(logistic),
        [
            descent("LogisticRegression", batch_size=BATCH, learning_rate=BATCH_RATE, max_epochs=2),
            Entrant("PyTorch loop", "torch", torch_loop),
        ],
        accuracy=0.03,
    ),
    Job(
        "cosine",
        "a million epochs of batch descent, 13 powers of 20 points",
        "30x",
        cosine,
        penalised(squared),
        [
            descent("LinearRegression", learning_rate=COSINE_RATE, max_epochs=COSINE_EPOCHS),
            Entrant("NumPy loop", "numpy", numpy_loop),
        ],
    ),
]
