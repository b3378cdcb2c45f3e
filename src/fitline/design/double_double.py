"""Arithmetic on pairs (high, low) of float64 arrays, good to about 28 digits.

Sums and products follow Dekker (1971). Matrix products follow Ozaki, Ogita, Oishi and Rump (2012):
both sides are cut into slices so short that BLAS multiplies them without rounding.
"""

from __future__ import annotations

from fitline.design.arrays import Array, namespace

Pair = tuple[Array, Array]

_SPLITTER = 2.0**27 + 1
_TINY = 1e-300


def two_sum(a: Array, b: Array) -> Pair:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def two_product(a: Array, b: Array) -> Pair:
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def add(a: Pair, b: Pair) -> Pair:
    high, low = two_sum(a[0], b[0])
    return two_sum(high, low + (a[1] + b[1]))


def multiply(a: Pair, b: Pair) -> Pair:
    high, low = two_product(a[0], b[0])
    return two_sum(high, low + (a[0] * b[1] + a[1] * b[0]))


def _halves(a: Array) -> Pair:
    stretched = _SPLITTER * a
    high = stretched - (stretched - a)
    return high, a - high


class SlicedMatrix:
    """A matrix (plus an optional low part), ready for accurate products from either side."""

    def __init__(self, high: Array, low: Array = None) -> None:
        self._bits = (53 - max(high.shape).bit_length()) // 2
        self._unit, self._slices = _cut(high, low, self._bits)

    def times(self, columns: Pair) -> Pair:
        unit = self._unit[:, None]
        return self._product(self._slices, (columns[0] * unit, columns[1] * unit))

    def transposed_times(self, columns: Pair) -> Pair:
        high, low = self._product([part.T for part in self._slices], columns)
        return high * self._unit[:, None], low * self._unit[:, None]

    def _product(self, left: list[Array], columns: Pair) -> Pair:
        unit, right = _cut(*columns, self._bits)
        lower = right[1] + right[2]
        small = left[0] @ right[2] + left[1] @ lower + left[2] @ (right[0] + lower)
        high, low = two_sum(left[0] @ right[0], left[0] @ right[1] + left[1] @ right[0])
        high, low = two_sum(high, low + small)
        return high * unit, low * unit


def _cut(high: Array, low: Array, bits: int) -> tuple[Array, list[Array]]:
    """A power of two for each column, and three slices that add up to the column divided by it."""
    xp = namespace(high)
    largest = xp.maximum(xp.max(high, axis=0), -xp.min(high, axis=0)) + _TINY
    unit = largest / xp.frexp(largest)[0]
    rest = high / unit
    slices = []
    for grid in (bits, 2 * bits):
        rounder = 1.5 * 2.0 ** (52 - grid)
        part = rest + rounder
        part -= rounder
        rest -= part
        slices.append(part)
    if low is not None:
        rest += low / unit
    return unit, [*slices, rest]
