"""Sorting rows by score and counting each class down the order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fitline.design.arrays import Array, Floats
from fitline.design.threads import ordered_map, thread_count
from fitline.metrics.passes import PIECE, mapped

T = TypeVar("T")

_FEW_ROWS = 1000


class Tally(NamedTuple):
    """Distinct scores, falling, with the weight of each class at or above them."""

    scores: Array
    tp: Floats
    fp: Floats


def tally_weights(scores: Array, positives: Array, negatives: Array) -> Tally:
    """Tally rows that each carry a weight for either class."""
    order = _falling_order(scores)
    scores, tp, fp = (mapped(a.take, a.dtype, order) for a in (scores, positives, negatives))
    last = _last_of_ties(scores)
    return Tally(scores[last], tp.cumsum(dtype=float)[last], fp.cumsum(dtype=float)[last])


def over_tallies(
    function: Callable[[Tally], T], positive: Array, scores: Array, weights: Array | None
) -> Iterable[T]:
    """`function` of the tally of each range of scores, highest first. Each counts from zero."""
    if weights is not None and not weights.all():
        kept = weights.nonzero()
        positive, scores, weights = positive[kept], scores[kept], weights[kept]
    if not len(scores):
        return ()
    if weights is not None:
        return (function(tally_weights(scores, weights * positive, weights * ~positive)),)
    if len(scores) < _FEW_ROWS or not _fits_float64(scores):
        return (function(tally_weights(scores, positive, ~positive)),)
    if scores.dtype != np.float32:
        scores = scores.astype(np.float64, copy=False)
    ranges = _sorted_ranges(positive, scores)
    run = ordered_map if len(scores) > 4 * PIECE else map
    return run(lambda keys_and_sign: function(_tally_keys(*keys_and_sign)), ranges)


def _fits_float64(scores: Array) -> bool:
    if scores.dtype.kind == "f":
        return bool(scores.itemsize <= 8)
    return max(int(scores.max()), -int(scores.min())) <= 2**53


def _sorted_ranges(positive: Array, scores: Array) -> list[tuple[Array, int]]:
    """Sorted keys in pieces that split no tie, each with its scores' sign.

    Sorting values is many times faster than sorting row numbers. A key is the bits of |score|,
    which rise with it, followed by one bit for the class; the two signs are sorted apart.
    """
    unsigned = np.dtype(f"u{scores.itemsize}")
    keys = mapped(lambda s, p: (s.view(unsigned) << 1) | p, unsigned, scores, positive)
    below = mapped(lambda s: s < 0, bool, scores)
    if below.any():
        upper, lower = _on_threads(keys.compress, [~below, below], len(keys))
    else:
        upper, lower = keys, keys[:0]
    _sort(upper)
    _sort(lower)
    return [(k[::-1], 1) for k in _pieces(upper)[::-1]] + [(k, -1) for k in _pieces(lower)]


def _pieces(keys: Array) -> list[Array]:
    cuts = sorted({0, *keys.searchsorted(keys[PIECE::PIECE] >> 1 << 1).tolist(), len(keys)})
    return [keys[start:stop] for start, stop in pairwise(cuts)]


def _tally_keys(keys: Array, sign: int) -> Tally:
    sizes = (keys >> 1).view(f"f{keys.itemsize}")
    last = _last_of_ties(sizes)
    tp = (keys & 1).view(f"i{keys.itemsize}").cumsum()[last].astype(np.float64)
    seen = np.arange(1.0, len(keys) + 1) if isinstance(last, slice) else last + 1
    return Tally(sizes[last] if sign > 0 else -sizes[last], tp, seen - tp)


def _last_of_ties(scores: Array) -> Any:
    """An index of the last row of each run of equal scores."""
    last = np.empty(len(scores), bool)
    np.not_equal(scores[1:], scores[:-1], out=last[:-1])
    last[-1] = True
    return slice(None) if np.count_nonzero(last) == len(last) else last.nonzero()[0]


def _sort(keys: Array) -> None:
    """Sort in place: split at medians until every thread has a part."""
    parts = [keys]
    while len(parts[0]) > 4 * PIECE and len(parts) < thread_count():
        parts = [half for halves in ordered_map(_halves, parts) for half in halves]
    _on_threads(np.ndarray.sort, parts, len(keys))


def _halves(keys: Array) -> tuple[Array, Array]:
    middle = len(keys) // 2
    keys.partition(middle)
    return keys[:middle], keys[middle:]


def _on_threads(function: Callable[[Array], T], items: list[Array], size: int) -> list[T]:
    return list((ordered_map if size > 4 * PIECE else map)(function, items))


def _falling_order(scores: Array) -> Array:
    """Row numbers by falling score; tied rows keep their order."""
    if len(scores) < _FEW_ROWS or not _fits_float64(scores):
        return len(scores) - 1 - scores[::-1].argsort(kind="stable")[::-1]
    # Sort the leading bits of each score with its row number, then mend the few near-ties.
    row_mask = (1 << len(scores).bit_length()) - 1

    def key(scores: Array, rows: Array) -> Array:
        bits = np.subtract(0.0, scores, dtype=np.float64).view(np.int64)
        return ((bits ^ ((bits >> 63) & (2**63 - 1))) & ~row_mask) | rows

    order = mapped(key, np.int64, scores, np.arange(len(scores)))
    _sort(order)
    order &= row_mask
    rising = mapped(lambda rows: np.negative(scores.take(rows), dtype=float), float, order)
    return order[rising.argsort(kind="stable")] if (rising[1:] < rising[:-1]).any() else order
