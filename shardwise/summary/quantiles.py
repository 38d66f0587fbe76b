"""A distribution of numbers, as a sketch's points and as percentiles."""

import bisect
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.tally import Tally
from shardwise.scanner import drawing

PERCENTILES = 100


class Points(NamedTuple):
    """Distinct values in ascending order, and the number or the weight of each."""

    values: NDArray[Any]
    weights: NDArray[np.float64]

    @staticmethod
    def unpack(packed: bytes, are_floats: bool = False) -> "Points":
        values = np.frombuffer(packed, np.float64 if are_floats else np.int64)[::2]
        return Points(values, np.frombuffer(packed, np.float64)[1::2])

    def with_infinities(self, negative: float, positive: float) -> "Points":
        if not (negative or positive):
            return self
        weights = np.concatenate([[negative], self.weights, [positive]])
        return Points(np.concatenate([[-np.inf], self.values, [np.inf]])[weights > 0], weights[weights > 0])

    def quantiles(self, count: int) -> tuple[list[float], list[float]]:
        """The `count + 1` values at even ranks from the least to the greatest, and the weight up to and with each."""
        return drawing.quantiles(*self, count)


class Quantiles(NamedTuple):
    """At most 101 distinct values in order, and the share of all that are no greater than each."""

    values: Sequence[float]
    shares: Sequence[float]

    @staticmethod
    def of(values: Iterable[float], cumulative: Sequence[float]) -> "Quantiles":
        points = dict(zip(values, cumulative, strict=True))
        return Quantiles(list(points), [count / cumulative[-1] for count in points.values()])

    @staticmethod
    def of_sizes(tallies: Mapping[int, Tally]) -> "Quantiles":
        sizes = sorted(tallies)
        exact = Quantiles.of(sizes, list(itertools.accumulate(tallies[size].total for size in sizes)))
        if len(sizes) == 1:
            return exact
        kept = sorted({exact.value_at(percent / PERCENTILES) for percent in range(PERCENTILES + 1)})
        return Quantiles(kept, list(map(exact.share_up_to, kept)))

    def value_at(self, share: float) -> float:
        return self.values[min(bisect.bisect_left(self.shares, share), len(self.values) - 1)]

    def share_up_to(self, value: float) -> float:
        place = bisect.bisect_right(self.values, value)
        return self.shares[place - 1] if place else 0.0

    def finite(self) -> "Quantiles | None":
        """The distribution of the finite values alone, if there are any."""
        if math.isfinite(self.values[0]) and math.isfinite(self.values[-1]):
            return self
        below = self.share_up_to(-math.inf)
        kept = {value: share - below for value, share in zip(*self, strict=True) if math.isfinite(value)}
        return Quantiles.of(kept, list(kept.values())) if kept else None
