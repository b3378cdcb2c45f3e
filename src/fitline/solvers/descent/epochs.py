"""One pass of stochastic steps over the rows, in a random order, from any source."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.design.arrays import Floats, Indices, is_sparse, shifted
from fitline.design.block import Block
from fitline.design.threads import ordered_map
from fitline.design.tiles import join
from fitline.solvers.descent.kernels import Rows, Rule, dense_steps, sparse_steps
from fitline.solvers.descent.metric import Metric
from fitline.solvers.descent.objective import Objective, Point

Schedule = Callable[[float], float]  # the share of the epoch that is done → the rate

_RATES_PER_EPOCH = 16
_CHAINS, _LEAST_CHAIN_ROWS_PER_COLUMN = 4, 25
_RUN_ROWS, _PARTS = 64, 16
_LEAST_ROWS_FOR_RUNS = 1 << 16
_COPIED_VALUES = 1 << 18
_BUFFERED_VALUES = 1 << 22
_MOST_PIECE_VALUES = 1 << 24  # between chances to stop on Ctrl-C


def shuffled(n_rows: int, random: np.random.Generator) -> Indices:
    """A random order. Many rows go in short runs, which memory serves twice as fast. Runs from
    every part of the table are dealt out in turn, so that sorted rows are still well mixed."""
    if n_rows < _LEAST_ROWS_FOR_RUNS:
        return random.permutation(n_rows)
    runs = np.arange(-(-n_rows // (_RUN_ROWS * _PARTS)) * _PARTS).reshape(_PARTS, -1)
    runs = random.permuted(random.permuted(runs, axis=1), axis=0).T
    order: Indices = (runs[:, None, :] * _RUN_ROWS + np.arange(_RUN_ROWS)[:, None]).ravel()
    return order[order < n_rows]


@dataclass
class Epochs:
    objective: Objective
    batch_size: int
    random: np.random.Generator

    def plain(self, theta: Floats, rate: float) -> Floats:
        """The textbook's steps."""
        problem, penalty = self.objective.problem, self.objective.penalty
        pace = np.append(np.ones(len(penalty.l1)), problem.fit_intercept)
        l1, l2, theta = np.append(penalty.l1, 0.0), np.append(penalty.l2, 0.0), theta.copy()
        is_squared = self.objective.is_squared
        rule = Rule(pace, l1, l2, bool(penalty.positive), is_squared, 0.0, theta[:0], 0 * theta)
        self._run(theta, rule, np.zeros(len(penalty.l1)), None, lambda _: rate, 1)
        return theta

    def scaled(
        self, theta: Floats, metric: Metric, rates: Schedule, anchor: Point, reach: float
    ) -> Floats:
        """Steps on the scaled or whitened columns, none of which overshoots its row.

        Where the anchor's gradient is known, rows supply only the change in gradient since, so the
        noise vanishes at the optimum (SVRG: Johnson and Zhang, 2013). Whitening mixes the columns
        of an L1 penalty, so that acts as a fixed slope, and then by one proximal step as long as
        `reach`, the sum of the rates (ProxSkip: Mishchenko et al., 2022).
        """
        penalty, centre, p = metric.penalty, metric.centre, len(metric.centre)
        pace, l1, l2, basis = 1 / metric.diagonal, penalty.l1, penalty.l2, None
        drift, sign = np.zeros_like(theta), np.zeros((len(theta), p))
        if anchor.gradient is not None:
            drift[:, -1] = anchor.gradient[:, -1]
            drift[:, :-1] = anchor.gradient[:, :-1] - drift[:, -1:] * centre
        both = np.concatenate([theta, anchor.theta])
        both[:, -1] += both[:, :-1] @ centre
        if metric.matrix is not None:
            if anchor.gradient is not None and not penalty.is_smooth:
                coef, slope = anchor.theta[:, :-1], metric.slope(anchor.theta, anchor.gradient)
                sign = -slope - metric.times(metric.minimise(coef, slope, 1.0) - coef)
            pace, l1, (basis, l2) = np.ones(p), np.zeros(p), metric.whitening
            both[:, :-1] = metric.times(both[:, :-1]) @ basis
            drift[:, :-1] = (drift[:, :-1] + sign) @ basis
        inner, fixed = both[: len(theta)].copy(), both[len(theta) :]
        rule = Rule(
            np.append(pace, 1 / metric.curvature),
            np.append(l1, 0.0),
            np.append(l2, 0.0),
            bool(penalty.positive) and basis is None,
            self.objective.is_squared,
            self.objective.steepest,
            fixed[:0] if anchor.gradient is None else fixed,
            drift,
        )
        self._run(inner, rule, centre, basis, rates, _RATES_PER_EPOCH)
        change, coef = inner - both[: len(theta)], inner[:, :-1]
        if basis is not None:
            coef = theta[:, :-1] + change[:, :-1] @ basis.T
            coef = coef if penalty.is_smooth else metric.minimise(coef, -sign, min(1.0, reach))
        return metric.moved(theta, coef, change[:, -1])

    def _run(
        self,
        theta: Floats,
        rule: Rule,
        centre: Floats,
        basis: Floats | None,
        rates: Schedule,
        least_pieces: int,
    ) -> None:
        design, done = self.objective.design, 0
        n_rows, mean_weight = design.n_rows, design.total_weight / design.n_rows
        many = _CHAINS * _LEAST_CHAIN_ROWS_PER_COLUMN * design.n_columns * self.batch_size
        origin = centre if basis is None else 0 * centre
        for rows, order in self._pieces(centre, basis, -(-n_rows // least_pieces)):
            if not done or len(order) == len(rows):
                y = np.array(rows.y, np.float64, order="C").reshape(len(rows), -1)
                weight = np.empty(0) if rows.weight is None else rows.weight / mean_weight
            piece = Rows(order, y, weight, int(self.batch_size))
            rate, X = float(rates((done + len(order) / 2) / n_rows)), rows.X
            if is_sparse(X):
                unsigned = X.indices.view(f"u{X.indices.itemsize}"), X.indptr.astype(np.uintp)
                sparse_steps(theta, (X.data, *unsigned), piece, rule, rate)
            elif rule.steepest and basis is None and len(order) >= many:
                theta[:] = self._mean_of_chains(theta, X, origin, piece, rule, rate)
            else:
                dense_steps(theta, X, origin, piece, rule, rate)
            done += len(order)

    def _mean_of_chains(
        self, theta: Floats, X: Floats, centre: Floats, piece: Rows, rule: Rule, rate: float
    ) -> Floats:
        """With steps to spare, chains share out the rows and run side by side (Stich, 2019).

        Their number is fixed, so that the number of threads cannot change the result.
        """

        def chain(order: Indices) -> Floats:
            own = theta.copy()
            dense_steps(own, X, centre, piece._replace(order=order), rule, rate)
            return own

        shares = np.array_split(piece.order, _CHAINS)
        return sum(ordered_map(chain, shares, self.objective.design.n_jobs), 0 * theta) / _CHAINS

    def _pieces(
        self, centre: Floats, basis: Floats | None, size: int
    ) -> Iterator[tuple[Block, Indices]]:
        """Rows that the loops can read, with the order in which to visit some of them."""
        design = self.objective.design
        whole, tiling, width = design.source.whole(), design.tiling, design.n_columns
        ready = partial(_ready, centre, basis)
        if whole is None:
            for rows in self._buffers():
                for order in self._cut(len(rows), size):
                    yield ready(rows[order])
            return
        as_given = basis is None and not tiling.transforms and tiling.folds is None
        if as_given and _is_readable(whole, centre):
            size = size if design.is_sparse else min(size, _MOST_PIECE_VALUES // width)
            yield from ((whole, order) for order in self._cut(len(whole), size))
            return
        if not design.is_sparse or basis is not None or tiling.transforms:
            size = min(size, _COPIED_VALUES // width)
        # Other threads copy, transform and whiten the next rows while this one steps.
        n_jobs = design.n_jobs if len(whole) * width > 4 * _COPIED_VALUES else 1
        cuts = self._cut(len(whole), size)
        pieces = ordered_map(lambda order: ready(tiling.apply(whole[order])), cuts, n_jobs)
        yield from (piece for piece in pieces if len(piece[1]))

    def _cut(self, n_rows: int, size: int) -> list[Indices]:
        order = shuffled(n_rows, self.random)
        size = max(1, -(-size // self.batch_size)) * self.batch_size
        return [order[start : start + size] for start in range(0, n_rows, size)]

    def _buffers(self) -> Iterator[Block]:
        """Rows that are not at hand come in order, and are shuffled a few megabytes at a time."""
        design, tiles, count = self.objective.design, [], 0
        for tile in design.map(lambda tile: join([tile])):
            tiles.append(tile)
            count += len(tile)
            if count >= max(_BUFFERED_VALUES // design.n_columns, self.batch_size):
                yield join(tiles)
                tiles, count = [], 0
        if count:
            yield join(tiles)


def _is_readable(rows: Block, centre: Floats) -> bool:
    X = rows.X
    if is_sparse(X):
        return X.dtype == np.float64 and not centre.any()
    return isinstance(X, np.ndarray) and X.flags.c_contiguous and X.dtype in ("f4", "f8")


def _ready(centre: Floats, basis: Floats | None, rows: Block) -> tuple[Block, Indices]:
    X = rows.X
    if basis is not None:
        X = X @ basis - centre @ basis if is_sparse(X) else (X - centre) @ basis
    X = shifted(X, centre) if is_sparse(X) else np.ascontiguousarray(X)
    return rows.with_columns(X), np.arange(len(rows))
