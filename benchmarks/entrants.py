"""Adapters that put each library to a penalised fit at the job's `alphas`.

A peer gets its preferred layout of X for free. fitline gets X as it was made, and its defaults.
"""

import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from shutil import which
from tempfile import mkdtemp
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.job import Data, Entrant, Floats, NotInstalledError, Trial
from benchmarks.objectives import Fit

Ladder = Sequence[float | None]
FOLDS = 5


def ladder(loosest: int, tightest: int) -> Ladder:
    """Tolerances from 10^−loosest to 10^−tightest."""
    return [10.0**-digits for digits in range(loosest, tightest + 1)]


def inverse_strengths(data: Data) -> Floats:
    """scikit-learn's C for each α."""
    return np.asarray(1 / (data.alphas * len(data.y)))


def by_column(X: Any) -> Any:
    return X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)


def read_model(model: Any) -> Fit:
    return Fit(model.coef_, model.intercept_)


def estimator(
    name: str,
    home: str,
    tolerances: Ladder = (None,),
    *,
    layout: Callable[[Any], Any] = lambda X: X,
    read: Callable[[Any], Any] = read_model,
    tolerance_name: str = "tol",
    **parameters: Any,
) -> Entrant:
    """The scikit-learn-style class at `home`. A callable parameter is a function of the data."""

    def prepare(data: Data, tolerance: float | None) -> Trial:
        build, X = resolve_name(home), layout(data.X)
        options = {key: v(data) if callable(v) else v for key, v in parameters.items()}
        if tolerance:
            options[tolerance_name] = tolerance
        return Trial(lambda: build(**options).fit(X, data.y), read)

    return Entrant(name, home.partition(".")[0], prepare, tolerances)


def glum(family: str, tolerances: Ladder) -> Entrant:
    return estimator(
        "glum",
        "glum.GeneralizedLinearRegressor",
        tolerances,
        tolerance_name="gradient_tol",
        family=family,
        l1_ratio=0,
        alpha=lambda data: data.alphas[0],
    )


def fitline_path(loss: str) -> Entrant:
    def prepare(data: Data, _: float | None) -> Trial:
        regularization_path = resolve_name("fitline.regularization_path")
        return Trial(
            lambda: regularization_path(data.X, data.y, loss=loss, alphas=data.alphas),
            lambda path: Fit(path.coefs, path.intercepts),
        )

    return Entrant("fitline", "fitline", prepare)


def centred_path(name: str, home: str, tolerances: Ladder, **options: Any) -> Entrant:
    """A function like `lasso_path`, which has no intercept and so is handed centred data."""

    def prepare(data: Data, tolerance: float | None) -> Trial:
        path, means, mean = resolve_name(home), data.X.mean(axis=0), data.y.mean()
        X, y = by_column(data.X - means), data.y - mean
        return Trial(
            lambda: path(X, y, alphas=data.alphas, tol=tolerance, **options)[1],
            lambda coefs: Fit(coefs.T, mean - means @ coefs),
        )

    return Entrant(name, home.partition(".")[0], prepare, tolerances)


def liblinear(solver: int, tolerances: Ladder) -> Entrant:
    """LIBLINEAR's own package, which unlike scikit-learn's copy can leave the intercept free."""

    def prepare(data: Data, tolerance: float | None) -> Trial:
        from liblinear.liblinearutil import parameter, problem, train

        rows = problem(data.y, sparse.csr_matrix(data.X), bias=1)
        options = f"-q -R -B 1 -s {solver} -c {inverse_strengths(data)[0]} -e {tolerance}"
        return Trial(
            lambda: train(rows, parameter(options)),
            lambda model: Fit(*model.get_decfun(model.get_labels().index(1))),
        )

    return Entrant("LIBLINEAR", "liblinear", prepare, tolerances)


def adelie(family: str, tolerances: Ladder, threads: int = 1, l1_ratio: float = 1) -> Entrant:
    def prepare(data: Data, tolerance: float | None) -> Trial:
        import adelie as ad

        X, glm = by_column(data.X), getattr(ad.glm, family)(data.y.astype(float))
        matrix = (ad.matrix.sparse if sparse.issparse(X) else ad.matrix.dense)(X, n_threads=threads)
        options = {"alpha": l1_ratio, "tol": tolerance, "n_threads": threads, "early_exit": False}
        if family != "gaussian":
            options["irls_tol"] = tolerance
        return Trial(
            lambda: ad.grpnet(matrix, glm, lmda_path=data.alphas, progress_bar=False, **options),
            lambda state: Fit(state.betas.toarray(), state.intercepts),
        )

    return Entrant(f"adelie, {threads} thread{'s' * (threads > 1)}", "adelie", prepare, tolerances)


def glmnet(family: str, tolerances: Ladder, l1_ratio: float = 1, folds: int = 0) -> Entrant:
    """R's glmnet in a process that holds the data and fits on request."""

    def prepare(data: Data, tolerance: float | None) -> Trial:
        if not which("Rscript") or subprocess.call(["Rscript", "-e", "library(glmnet)"]):
            raise NotInstalledError
        folder, X = Path(mkdtemp()), by_column(data.X)
        parts = {"x": X.data, "i": X.indices, "p": X.indptr} if sparse.issparse(X) else {"x": X.T}
        for name, part in {**parts, "y": data.y, "lambda": data.alphas}.items():
            np.asarray(part, dtype=float).tofile(folder / name)
        script = Path(__file__).with_name("glmnet.R")
        command = ["Rscript", *map(str, (script, family, l1_ratio, tolerance, folds))]
        r = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def ask(request: str) -> bytes:
            assert r.stdin
            assert r.stdout
            r.stdin.write(f"{request}\n".encode())
            r.stdin.flush()
            return r.stdout.readline() or sys.exit("glmnet stopped")

        def read(_: bytes) -> Fit:
            alpha = float(ask("write"))
            rows = np.fromfile(folder / "coef").reshape(-1, 1 + X.shape[1])
            return Fit(rows[:, 1:], rows[:, 0], alpha if folds else None)

        ask("are you ready")
        return Trial(lambda: ask("fit"), read, r.pid)

    return Entrant("glmnet", "numpy", prepare, tolerances)
