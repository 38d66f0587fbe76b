"""Opens TFDV's protos as summaries. A figure that the proto's writer did not have keeps its default."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.outputs.statistics.protos import PREFIX, TYPES, Described, StatisticsList, by_feature, common_statistics
from shardwise.records.columns import Kind
from shardwise.state.dataset import DatasetProfile
from shardwise.summary.feature import Extremes, FeatureSummary, NumberCounts, PositionMoments, SplitSummary
from shardwise.summary.quantiles import Quantiles
from shardwise.summary.summarizing import PLACEHOLDERS, completed, with_ranks

_Custom: TypeAlias = Mapping[str, statistics_pb2.CustomStatistic]  # By name, without the prefix.

_KINDS: dict[int, Kind] = {code: kind for kind, code in TYPES.items()}


def read_split(dataset: DatasetProfile, split: str, statistics: StatisticsList) -> SplitSummary:
    """The summary of a split whose profile is at hand."""
    sketched = {feature: read_feature(described) for feature, described in by_feature(statistics)}
    return completed(dataset, split, sketched, slices=[part.name for part in statistics.datasets[1:]])


def read_feature(described: Described) -> FeatureSummary:
    """The fields that come from the sketches, with `lists`, and with `lengths` and `steps` where those vary."""
    custom = {each.name.removeprefix(PREFIX): each for each in described.custom_stats if each.name.startswith(PREFIX)}
    common = common_statistics(described)
    innermost = (common.presence_and_valency_stats or [common])[-1]
    summary = FeatureSummary(
        lists=innermost.num_non_missing,
        lengths=_quantiles(custom, "lengths"),
        steps=_quantiles(custom, "steps"),
        kind=_KINDS.get(described.type, "bytes"),
        covered=common.num_non_missing,
        total=innermost.tot_num_values,
    )
    if summary.total:
        summary = (_with_strings if summary.kind == "bytes" else _with_numbers)(summary, described, custom)
    return _with_stand_ins(summary, custom) if "withheld" in custom else summary


def _with_strings(summary: FeatureSummary, described: Described, custom: _Custom) -> FeatureSummary:
    strings, as_bytes = described.string_stats, described.bytes_stats
    summary = replace(
        summary,
        distinct=strings.unique or as_bytes.unique,
        mean_size=strings.avg_length or as_bytes.avg_num_bytes,
        empty_strings=int(custom["empty_strings"].num) if "empty_strings" in custom else 0,
    )
    if described.HasField("bytes_stats"):
        return replace(summary, blobs=summary.total, unlisted=summary.total)
    return with_ranks(summary, ((bucket.label, bucket.sample_count) for bucket in strings.rank_histogram.buckets))


def _with_numbers(summary: FeatureSummary, described: Described, custom: _Custom) -> FeatureSummary:
    numbers, are_integers = described.num_stats, summary.kind == "int64"
    nans = max((histogram.num_nan for histogram in numbers.histograms), default=0)
    standard = numbers.histograms[0].buckets if numbers.histograms else ()
    summary = replace(
        summary,
        total=summary.total - nans,
        unlisted=summary.total - nans,
        nans=nans,
        infinities=(
            round(sum(bucket.sample_count for bucket in standard if bucket.high_value == -math.inf)),
            round(sum(bucket.sample_count for bucket in standard if bucket.low_value == math.inf)),
        ),
        zeros=numbers.num_zeros,
        numbers=_quantiles(custom, "values"),
        mean=numbers.mean,
        deviation=numbers.std_dev,
    )
    if "value_counts" in custom:
        counts = NumberCounts(*_points(custom["value_counts"], are_integers))
        summary = replace(summary, counts=counts, unlisted=0, distinct=len(counts))
    if "extremes" in custom:
        (least, greatest), (at_least, at_greatest) = (row.tolist() for row in _points(custom["extremes"], are_integers))
        summary = replace(summary, extremes=Extremes(least, at_least, greatest, at_greatest))
    if "position_counts" in custom:
        rows = (custom[f"position_{name}"].histogram.buckets for name in PositionMoments._fields)
        moments = PositionMoments(*(np.array([bucket.sample_count for bucket in row]) for row in rows))
        summary = replace(summary, positions=moments)
    return summary


def _with_stand_ins(summary: FeatureSummary, custom: _Custom) -> FeatureSummary:
    buckets = custom["tagged_counts"].rank_histogram.buckets if "tagged_counts" in custom else ()
    return replace(
        summary,
        is_withheld=True,
        tags=[(bucket.label, int(bucket.sample_count)) for bucket in buckets if bucket.label not in PLACEHOLDERS],
        blobs=summary.blobs or int(sum(bucket.sample_count for bucket in buckets if bucket.label in PLACEHOLDERS)),
        rounded=_quantiles(custom, "rounded"),
    )


def _quantiles(custom: _Custom, name: str) -> Quantiles | None:
    if (found := custom.get(f"{name}_percentiles")) is None:
        return None
    buckets = found.histogram.buckets
    counts = list(itertools.accumulate(bucket.sample_count for bucket in buckets))
    return Quantiles.of([bucket.high_value for bucket in buckets], counts)


def _points(custom: statistics_pb2.CustomStatistic, are_integers: bool) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Integers that a double would round are stored as labels."""
    if buckets := custom.rank_histogram.buckets:
        values = [int(bucket.label) for bucket in buckets]
    else:
        buckets = custom.histogram.buckets
        values = [bucket.low_value for bucket in buckets]
    counts = np.array([bucket.sample_count for bucket in buckets], np.int64)
    return np.array(values, np.int64 if are_integers else np.float64), counts
