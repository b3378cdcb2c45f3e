"""Logistic regression on word counts."""

from benchmarks import data
from benchmarks.entrants import adelie, by_column, estimator, glmnet, ladder, liblinear
from benchmarks.job import Entrant, Job
from benchmarks.jobs.dense import classifier, exact_classifier, sklearn
from benchmarks.objectives import logistic, penalised

ROWS = 150_000


def word_counts(l1_ratio: int, C: float, goal: str, reference: Entrant, *peers: Entrant) -> Job:
    norm = "L1" if l1_ratio else "L2"
    return Job(
        f"sparse-{norm.lower()}",
        f"{norm} LogisticRegression(C={C}), 150,000 × 50,000, 50 words a row",
        goal,
        lambda _: data.with_alphas(data.words(ROWS, 50_000, 50), 1 / (C * ROWS)),
        penalised(logistic, l1_ratio),
        [classifier("fitline", "fitline", l1_ratio=l1_ratio), *peers],
        reference,
        accuracy=1e-4,
    )


JOBS = [
    word_counts(
        0,
        1,
        "5x",
        exact_classifier("newton-cg"),
        sklearn("newton-cg", ladder(4, 7)),
        liblinear(0, ladder(3, 5)),
        glmnet("binomial", ladder(4, 8), l1_ratio=0),
        adelie("binomial", ladder(4, 8), l1_ratio=0),
    ),
    word_counts(
        1,
        0.1,
        "3x",
        classifier(
            "reference",
            "sklearn.linear_model",
            [1e-6],
            l1_ratio=1,
            solver="liblinear",
            intercept_scaling=100,
        ),
        sklearn("liblinear", ladder(2, 5), l1_ratio=1, intercept_scaling=10),
        liblinear(6, ladder(3, 5)),
        estimator(
            "skglm",
            "skglm.SparseLogisticRegression",
            ladder(4, 7),
            layout=by_column,
            alpha=lambda d: d.alphas[0],
        ),
        adelie("binomial", ladder(2, 5)),
        glmnet("binomial", ladder(2, 5)),
    ),
]
