"""Single fits with a smooth objective on dense rows."""

from typing import Any

import numpy as np

from benchmarks import data
from benchmarks.entrants import Ladder, estimator, glum, inverse_strengths, ladder
from benchmarks.job import Entrant, Job
from benchmarks.objectives import logistic, penalised, squared

UNITS = {False: "standardised", True: "raw units"}
CHOLESKY: dict[str, Any] = {"home": "sklearn.linear_model.Ridge", "solver": "cholesky"}
EXACT_LEAST_SQUARES = estimator("reference", **CHOLESKY, alpha=0)
EXACT_LOGISTIC = estimator(
    "reference",
    "sklearn.linear_model.LogisticRegression",
    [1e-10],
    solver="newton-cholesky",
    C=np.inf,
)


def classifier(name: str, module: str, tolerances: Ladder = (None,), **options: Any) -> Entrant:
    home = f"{module}.LogisticRegression"
    return estimator(name, home, tolerances, C=lambda d: inverse_strengths(d)[0], **options)


def sklearn(solver: str, tolerances: Ladder, name: str = "scikit-learn", **options: Any) -> Entrant:
    module = "sklearnex.linear_model" if name == "oneDAL" else "sklearn.linear_model"
    return classifier(
        f"{name} {solver}", module, tolerances, solver=solver, max_iter=10_000, **options
    )


def exact_classifier(solver: str = "newton-cholesky") -> Entrant:
    return sklearn(solver, [1e-10], "reference")


def least_squares(name: str, model: str, raw: bool, **penalty: Any) -> Job:
    rows, alpha = 1_000_000, penalty.get("alpha", 0)
    return Job(
        name + "-raw" * raw,
        f"{model}, 1,000,000 × 100, {UNITS[raw]}",
        "2x, 10% memory",
        lambda _: data.with_alphas(data.dense(rows, 100, raw=raw), alpha / rows),
        penalised(squared),
        [
            estimator("fitline", f"fitline.{model}", **penalty),
            estimator("oneDAL", f"sklearnex.linear_model.{model}", **penalty),
            estimator("scikit-learn cholesky", **CHOLESKY, alpha=alpha),
            glum("normal", [None]),
        ],
        estimator("reference", **CHOLESKY, alpha=alpha),
    )


def classification(
    name: str,
    goal: str,
    shape: tuple[int, int],
    *peers: Entrant,
    classes: int = 2,
    raw: bool = False,
) -> Job:
    rows, width = shape
    return Job(
        name,
        f"LogisticRegression, {rows:,} × {width}, {classes} classes, {UNITS[raw]}",
        goal,
        lambda _: data.with_alphas(data.dense(rows, width, classes, raw=raw), 1 / rows),
        penalised(logistic),
        [classifier("fitline", "fitline"), *peers],
        exact_classifier(),
    )


def onedal(rows: int) -> Entrant:
    """Its tolerance is on the gradient of the summed loss, so it grows with the rows."""
    return sklearn("lbfgs", [rows * 10.0**-digits for digits in range(4, 8)], "oneDAL")


NEWTON = sklearn("newton-cholesky", ladder(2, 6))
NEWTON_CG = sklearn("newton-cg", ladder(4, 7))
GLUM = glum("binomial", ladder(1, 6))
TALL, SMALL, MEDIUM = (1_000_000, 100), (500, 10), (100_000, 50)

JOBS = [
    least_squares("least-squares", "LinearRegression", raw=False),
    least_squares("least-squares", "LinearRegression", raw=True),
    least_squares("ridge", "Ridge", raw=False, alpha=1.0),
    least_squares("ridge", "Ridge", raw=True, alpha=1.0),
    classification("logistic", "6x, 10% memory", TALL, NEWTON, GLUM, onedal(TALL[0])),
    classification("logistic-raw", "8x, 10% memory", TALL, NEWTON, GLUM, raw=True),
    classification(
        "logistic-small",
        "3x",
        SMALL,
        NEWTON,
        GLUM,
        sklearn("lbfgs", ladder(4, 6)),
        onedal(SMALL[0]),
    ),
    classification("logistic-small-raw", "3x", SMALL, NEWTON, GLUM, raw=True),
    classification("multinomial", "5x", MEDIUM, NEWTON_CG, onedal(MEDIUM[0]), classes=10),
    classification("multinomial-raw", "5x", MEDIUM, NEWTON, classes=10, raw=True),
]
