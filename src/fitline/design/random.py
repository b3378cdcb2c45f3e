"""Random numbers that depend on a seed and a row's number alone, never on block boundaries."""

from __future__ import annotations

from fitline.design.arrays import Array, as_float64

_GOLDEN = 0x9E3779B97F4A7C15
_MIXERS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def uniform(numbers: Array, seed: int) -> Array:
    """One value in [0, 1) for each int64 of `numbers`: SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = (numbers + _signed((seed + 1) * _MIXERS[0][1])) * _signed(_GOLDEN)
    for shift, multiplier in _MIXERS:
        state ^= _top_bits(state, 64 - shift)
        state *= _signed(multiplier)
    return as_float64(_top_bits(state, 53)) * 2.0**-53


def _signed(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63


def _top_bits(state: Array, count: int) -> Array:
    return (state >> (64 - count)) & ((1 << count) - 1)
