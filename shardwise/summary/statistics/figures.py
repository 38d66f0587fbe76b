"""The exact figures that Shardwise adds to a feature's statistics, among its `custom_stats`.

Each `read` gives None where the figure does not apply, and for statistics of a release that did not have it.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.summary.statistics.histograms import Points, add_buckets

Described: TypeAlias = statistics_pb2.FeatureNameStatistics

PREFIX = "shardwise_"
MAX_COUNTED_VALUES = 1024
PLACEHOLDERS = ("__LARGE_BYTES__", "__BYTES_VALUE__")  # TFDV's, for a string that is too long or is not UTF-8.

_EXACT_IN_DOUBLE = 2**53


def custom_statistic(described: Described, name: str) -> statistics_pb2.CustomStatistic | None:
    return next((custom for custom in described.custom_stats if custom.name == PREFIX + name), None)


def add_custom_statistic(described: Described, name: str) -> statistics_pb2.CustomStatistic:
    return described.custom_stats.add(name=PREFIX + name)


def common_statistics(described: Described) -> statistics_pb2.CommonStatistics:
    return getattr(described, described.WhichOneof("stats") or "string_stats").common_stats


class ValueCounts(NamedTuple):
    """Every value in ascending order, and how often it occurs, for a feature with few distinct values.

    That is at most 1,024 numbers, of which NaN is not one, or 1,000 strings, all of them short UTF-8.
    """

    values: Sequence[int] | Sequence[float] | Sequence[str]
    counts: Sequence[int]

    @staticmethod
    def read(described: Described) -> "ValueCounts | None":
        if described.type == described.STRING:
            return _counts_of_strings(described.string_stats)
        if (custom := custom_statistic(described, "value_counts")) is None:
            return None
        return ValueCounts(*_read_points(custom, described.type == described.INT))

    @staticmethod
    def write(described: Described, points: Points) -> None:
        if len(points.values) <= MAX_COUNTED_VALUES:
            _write_points(add_custom_statistic(described, "value_counts"), points)


class Extremes(NamedTuple):
    """The least and the greatest finite number, and how many of the feature's values equal each."""

    least: float  # An int, for integers.
    at_least: int
    greatest: float
    at_greatest: int

    @staticmethod
    def read(described: Described) -> "Extremes | None":
        if (custom := custom_statistic(described, "extremes")) is None:
            return None
        (least, greatest), (at_least, at_greatest) = _read_points(custom, described.type == described.INT)
        return Extremes(least, at_least, greatest, at_greatest)

    @staticmethod
    def write(described: Described, finite: Points) -> None:
        ends = Points(finite.values[[0, -1]], finite.weights[[0, -1]])
        _write_points(add_custom_statistic(described, "extremes"), ends)


class PositionMoments(NamedTuple):
    """The finite numbers at each position, where every list that has values has the same 2 to 4,096."""

    counts: Sequence[float]
    means: Sequence[float]  # NaN where the count is 0.
    deviations: Sequence[float]

    @staticmethod
    def read(described: Described) -> "PositionMoments | None":
        rows = []
        for name in PositionMoments._fields:
            if (custom := custom_statistic(described, f"position_{name}")) is None:
                return None
            rows.append([bucket.sample_count for bucket in custom.histogram.buckets])
        return PositionMoments(*rows)

    def write(self, described: Described) -> None:
        edges = np.arange(len(self.counts) + 1)
        for name, row in zip(self._fields, self, strict=True):
            add_buckets(add_custom_statistic(described, f"position_{name}").histogram, edges[:-1], edges[1:], row)


def read_empty_strings(described: Described) -> int | None:
    """How many of the feature's values have no bytes."""
    custom = custom_statistic(described, "empty_strings")
    return None if custom is None else int(custom.num)


def write_empty_strings(described: Described, count: int) -> None:
    add_custom_statistic(described, "empty_strings").num = count


def _counts_of_strings(strings: statistics_pb2.StringStatistics) -> ValueCounts | None:
    """TFDV's ranks have them already, whenever there is a rank for every value."""
    if not strings.unique or strings.unique != len(strings.rank_histogram.buckets):
        return None
    counts = {bucket.label: int(bucket.sample_count) for bucket in strings.rank_histogram.buckets}
    if not counts.keys().isdisjoint(PLACEHOLDERS):
        return None
    values = sorted(counts)
    return ValueCounts(values, [counts[value] for value in values])


def _write_points(custom: statistics_pb2.CustomStatistic, points: Points) -> None:
    """Integers that a double would round are written as labels."""
    values, weights = points
    if values.dtype.kind == "f" or -_EXACT_IN_DOUBLE <= int(values[0]) <= int(values[-1]) <= _EXACT_IN_DOUBLE:
        add_buckets(custom.histogram, values, values, weights)
        return
    for rank, (value, count) in enumerate(zip(values.tolist(), weights.tolist(), strict=True)):
        custom.rank_histogram.buckets.add(low_rank=rank, high_rank=rank, label=str(value), sample_count=count)


def _read_points(custom: statistics_pb2.CustomStatistic, are_integers: bool) -> tuple[list[float], list[int]]:
    values: list[float]
    if buckets := custom.rank_histogram.buckets:
        values = [int(bucket.label) for bucket in buckets]
    else:
        buckets = custom.histogram.buckets
        values = [int(bucket.low_value) if are_integers else bucket.low_value for bucket in buckets]
    return values, [int(bucket.sample_count) for bucket in buckets]
