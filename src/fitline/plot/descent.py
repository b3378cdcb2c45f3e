"""Charts of gradient descent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitline.design.arrays import Floats
from fitline.errors import InputError
from fitline.objective.losses import Squared
from fitline.plot.chart import Chart
from fitline.plot.data import Data
from fitline.plot.models import earlier_steps, fitted, last_step, named, term_names
from fitline.report.charts import descent as charts
from fitline.report.charts.contours import Surface
from fitline.report.charts.marks import span
from fitline.solvers.choose import solve
from fitline.solvers.problem import History, Problem, linear_scores

_MOST_ROWS = 4000  # behind the contours of log loss


def cost_history(models: Any) -> Chart:
    """The cost J after each epoch, for one model or a dict of them."""
    runs = {name: _history(model) for name, model in named(models).items()}
    return Chart.of(charts.cost_history({name: (h.epochs, h.costs) for name, h in runs.items()}))


def cost_contours(
    models: Any, X: Any, y: Any, parameters: Sequence[int | str] | None = None
) -> Chart:
    """The first model's cost over two parameters, and the path of each model's descent.

    `parameters` are two terms, by name or position, or a term and `"b"`. By default they are the
    first two terms, or the only one and b. The others stay where the first model ended.
    """
    models = named(models)
    first = next(iter(models.values()))
    paths = {name: _path(model) for name, model in models.items()}
    terms, end = term_names(first), next(iter(paths.values()))[-1]
    if any(path.shape[1] != len(end) for path in paths.values()):
        raise InputError("These models have different terms. Draw each in a chart of its own.")
    pair = _positions(parameters, terms)
    paths = {name: path[:, pair] for name, path in paths.items()}
    problem, alpha = _objective(first, Data(X, y))
    steps, bottom = np.vstack(list(paths.values())), _bottom(problem, alpha, end)[pair]
    in_view = np.vstack([steps, bottom + (bottom - steps) / 2])  # and some of the far side
    a, b = (np.linspace(*span(values, 0.12), 90) for values in in_view.T)
    cost = Surface(a, b, _costs(problem, alpha, end, pair, np.meshgrid(a, b)))
    titles = [f"w ({terms[j]})" if j < len(terms) else "b" for j in pair]
    return Chart.of(charts.cost_contours(cost, paths, (titles[0], titles[1])))


def _history(model: Any) -> History:
    history: History | None = fitted(model, "solution_").history
    if history is None or len(history.costs) < 2:
        raise InputError(
            "This model was solved in one step. Fit it with solver='gd' to see a descent."
        )
    return history


def _path(model: Any) -> Floats:
    """A row of [w, b] for each step that was kept."""
    history = _history(model)
    if history.coefs is None or history.intercepts is None:
        raise InputError("This solver keeps no path. Fit the model with solver='gd'.")
    if history.coefs.shape[1] > 1:
        raise InputError("Contours are for one target or two classes. Use cost_history.")
    return np.hstack([history.coefs[:, 0], history.intercepts])


def _positions(parameters: Sequence[int | str] | None, terms: list[str]) -> list[int]:
    known = [*terms, "b"]
    given = (0, 1) if parameters is None else parameters
    pair = [known.index(str(p)) if p in known else p for p in given]
    if not (len(pair) == len(set(pair)) == 2 and all(p in range(len(known)) for p in pair)):
        raise InputError(f"parameters={parameters!r} is not possible. Pass two of {known[-20:]}.")
    return list(map(int, pair))


def _objective(model: Any, data: Data) -> tuple[Problem, float]:
    step, before = last_step(model), earlier_steps(model)
    X = data.X if before is None else before.transform(data.X)
    problem = step._problem(X, data.y, None, step._l1_ratio(), reset=False)
    return problem, step._alpha(problem.design.total_weight)


def _bottom(problem: Problem, alpha: float, end: Floats) -> Floats:
    """Log loss may fall for ever, so there the end of the path stands in for the optimum."""
    if not isinstance(problem.loss, Squared):
        return end
    best = solve(problem, alpha)
    return np.append(best.coef, best.intercept)


def _costs(
    problem: Problem, alpha: float, end: Floats, pair: list[int], grid: Sequence[Floats]
) -> Floats:
    """J with the parameters at `end`, but for those in `pair`, which range over `grid`."""
    design, penalty, rows = problem.design, problem.penalty * alpha, None
    if not isinstance(problem.loss, Squared) or design.is_sparse:
        rows = design.sample(_MOST_ROWS / design.total_weight)
    costs = []
    for values in zip(*grid, strict=True):
        trials = np.tile(end, (len(values[0]), 1))
        trials[:, pair] = np.column_stack(values)
        coef, intercept = trials[:, :-1], trials[:, -1]
        if rows is None:
            loss = design.moments.squared_error(coef[:, None], intercept[:, None])[0] / 2
        else:
            scores = linear_scores(rows.X, coef, intercept)
            losses = [problem.loss.evaluate(z[None], rows.y)[0] for z in scores]
            loss = np.average(losses, axis=1, weights=rows.weight)
        costs.append(loss + list(map(penalty.value, coef)))
    return np.array(costs)
