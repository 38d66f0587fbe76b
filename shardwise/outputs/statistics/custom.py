"""Writes the figures of a summary that TFDV has no field for, as the custom statistics in docs/outputs.md."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.outputs.statistics.protos import PREFIX, Described
from shardwise.scanner.drawing import buckets
from shardwise.summary.feature import FeatureSummary, NumberCounts
from shardwise.summary.quantiles import Quantiles

_EXACT_IN_DOUBLE = 2**53


def add_custom(described: Described, name: str) -> statistics_pb2.CustomStatistic:
    return described.custom_stats.add(name=PREFIX + name)


def write_values(described: Described, summary: FeatureSummary) -> None:
    if summary.kind == "bytes" and summary.total:
        add_custom(described, "empty_strings").num = summary.empty_strings
    if summary.numbers:
        write_quantiles(described, "values", summary.numbers, summary.total)
    if isinstance(counts := summary.counts, NumberCounts):
        _write_points(add_custom(described, "value_counts"), *counts.ascending)
    if extremes := summary.extremes:
        _write_points(add_custom(described, "extremes"), np.array(extremes[::2]), np.array(extremes[1::2]))
    if moments := summary.positions:
        edges = np.arange(len(moments.counts) + 1)
        for name, row in zip(moments._fields, moments, strict=True):
            add_custom(described, f"position_{name}").histogram.MergeFromString(buckets(edges[:-1], edges[1:], row))


def write_sizes(described: Described, summary: FeatureSummary) -> None:
    """Only those that vary."""
    for name, sizes, total in (("lengths", summary.lengths, summary.lists), ("steps", summary.steps, summary.present)):
        if sizes and len(sizes.values) > 1:
            write_quantiles(described, name, sizes, total)


def write_quantiles(described: Described, name: str, quantiles: Quantiles, total: float) -> None:
    values, shares = quantiles
    histogram = add_custom(described, f"{name}_percentiles").histogram
    histogram.type = histogram.QUANTILES
    counts = [(high - low) * total for low, high in itertools.pairwise([0, *shares])]
    histogram.MergeFromString(buckets([values[0], *values[:-1]], values, counts))


def _write_points(custom: statistics_pb2.CustomStatistic, values: NDArray[Any], counts: NDArray[Any]) -> None:
    """Integers that a double would round are written as labels."""
    if values.dtype.kind == "f" or -_EXACT_IN_DOUBLE <= int(values[0]) <= int(values[-1]) <= _EXACT_IN_DOUBLE:
        custom.histogram.MergeFromString(buckets(values, values, counts))
        return
    for rank, (value, count) in enumerate(zip(values.tolist(), counts.tolist(), strict=True)):
        custom.rank_histogram.buckets.add(low_rank=rank, high_rank=rank, label=str(value), sample_count=count)
