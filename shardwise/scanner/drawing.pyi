from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

Numbers: TypeAlias = Sequence[float] | NDArray[Any]  # An array holds float64 or int64.

def quantiles(values: Numbers, weights: Numbers, count: int) -> tuple[list[float], list[float]]:
    """The `count + 1` of the ascending values at even ranks, and the weight up to and with each."""

def buckets(lows: Numbers, highs: Numbers, counts: Numbers) -> bytes:
    """A serialized Histogram with these buckets."""

def equal_shares(values: Numbers, weights: Numbers, count: int) -> bytes:
    """The same, with buckets between the quantiles of ascending values."""

def equal_widths(values: Numbers, weights: Numbers, count: int) -> bytes:
    """The same, with buckets of one width, and one more for each infinity."""
