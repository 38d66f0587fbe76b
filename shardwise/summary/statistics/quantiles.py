"""Percentiles of a feature's numbers and lengths, kept among its custom statistics for later comparison."""

import bisect
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from shardwise.records.tally import Tally
from shardwise.summary.statistics.figures import Described, add_custom_statistic, custom_statistic
from shardwise.summary.statistics.histograms import add_buckets

Measure = Literal["values", "lengths", "steps"]
_Stored = Measure | Literal["rounded"]  # The last stands in for values that are withheld.

PERCENTILES = 100


class Quantiles(NamedTuple):
    """Distinct values in order, and the share of all that are no greater than each."""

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
        kept = sorted({exact.value_at(percent / PERCENTILES) for percent in range(PERCENTILES + 1)})
        return Quantiles(kept, list(map(exact.share_up_to, kept)))

    @staticmethod
    def read(described: Described, measure: _Stored) -> "Quantiles | None":
        if (custom := custom_statistic(described, f"{measure}_percentiles")) is None:
            return None
        buckets = custom.histogram.buckets
        counts = list(itertools.accumulate(bucket.sample_count for bucket in buckets))
        return Quantiles.of([bucket.high_value for bucket in buckets], counts)

    @staticmethod
    def write_sizes(described: Described, measure: Measure, tallies: Mapping[int, Tally]) -> None:
        Quantiles.of_sizes(tallies).write(described, measure, sum(tally.total for tally in tallies.values()))

    def write(self, described: Described, measure: _Stored, total: float) -> None:
        histogram = add_custom_statistic(described, f"{measure}_percentiles").histogram
        histogram.type = histogram.QUANTILES
        add_buckets(histogram, [self.values[0], *self.values[:-1]], self.values, np.diff([0, *self.shares]) * total)

    def value_at(self, share: float) -> float:
        return self.values[min(bisect.bisect_left(self.shares, share), len(self.values) - 1)]

    def share_up_to(self, value: float) -> float:
        place = bisect.bisect_right(self.values, value)
        return self.shares[place - 1] if place else 0.0
